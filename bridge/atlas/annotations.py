"""Reads annotations off a stored entity, and writes them as Atlas wants them."""

from collections.abc import Collection, Iterable, Mapping

from bridge.atlas.stored import GROUP, Json, Stored, pointer
from bridge.model.annotations import Annotation

# What people may write on any asset through the UI.
_EDITABLE_ATTRIBUTES = ("userDescription", "displayName", "description", "comment", "owner")
_KEPT_OF_CLASSIFICATION = ("typeName", "attributes", "propagate", "removePropagationsOnEntityDelete", "validityPeriods")


def assignments(stored: Stored) -> dict[str, Json]:
    """An entity's term assignments by the term's guid. On a deleted entity they are all marked as deleted."""
    ends = stored.related("meanings", live=stored.active)
    return {end["guid"]: end for end in ends if end.get("entityStatus") != "DELETED"}


def annotation_on(stored: Stored, annotation_id: str, term_guids: Mapping[str, str]) -> Annotation | None:
    kind, _, name = annotation_id.partition(":")
    if kind == "tag" and (found := stored.classifications.get(name)):
        values = {key: value for key, value in (found.get("attributes") or {}).items() if value}
        return Annotation("tag", name, values, bool(found.get("propagate")))
    if kind == "term" and term_guids.get(name) in assignments(stored):
        return Annotation("term", name, {})
    group, _, attribute = name.partition(".")
    if kind == "metadata" and (value := (stored.business_metadata.get(group) or {}).get(attribute)) is not None:
        return Annotation("metadata", name, {"value": str(value)})
    return None


def annotation_ids_on(stored: Stored, term_guids: Mapping[str, str]) -> set[str]:
    """A term that is not among `term_guids` goes by its guid."""
    ids = {f"tag:{name}" for name in stored.classifications}
    if assigned := assignments(stored):
        names = {guid: name for name, guid in dict(term_guids).items()}
        ids.update(f"term:{names.get(guid, guid)}" for guid in assigned)
    groups = {group: values for group, values in stored.business_metadata.items() if group != GROUP}
    return ids | {f"metadata:{group}.{name}" for group, values in groups.items() for name in values}


def classification(annotation: Annotation) -> Json:
    # Left out, `propagate` would mean true.
    return {
        "typeName": annotation.name,
        "attributes": annotation.values,
        "propagate": annotation.propagate,
        "removePropagationsOnEntityDelete": annotation.propagate,
    }


def with_annotations(entity: Json, annotations: Iterable[Annotation], term_guids: Mapping[str, str]) -> Json:
    """Put annotations inline on an entity, which Atlas accepts only when it creates it."""
    for annotation in annotations:
        if annotation.kind == "tag":
            entity.setdefault("classifications", []).append(classification(annotation))
        elif annotation.kind == "term":
            relationships = entity.setdefault("relationshipAttributes", {})
            relationships.setdefault("meanings", []).append(pointer(term_guids[annotation.name]))
        else:
            group, _, attribute = annotation.name.partition(".")
            entity.setdefault("businessAttributes", {}).setdefault(group, {})[attribute] = annotation.values["value"]
    return entity


def peoples_work(old: Stored, without: Collection[str], ours: Collection[str], term_guids: Mapping[str, str]) -> Json:
    """What a successor takes over from an entity, as the inline fields of a new one.

    It is everything that was added to it, but for the annotations in `without` and the attributes in `ours`.
    """
    left_terms = {term_guids.get(annotation.removeprefix("term:")) for annotation in without}
    metadata = {
        group: {name: value for name, value in values.items() if f"metadata:{group}.{name}" not in without}
        for group, values in old.business_metadata.items()
        if group != GROUP
    }
    terms = [pointer(guid) for guid in assignments(old) if guid not in left_terms]
    fields = {
        "attributes": {n: old.attributes[n] for n in _EDITABLE_ATTRIBUTES if old.attributes.get(n) and n not in ours},
        "classifications": [
            {key: tag[key] for key in _KEPT_OF_CLASSIFICATION if key in tag}
            for name, tag in old.classifications.items()
            if f"tag:{name}" not in without
        ],
        "labels": old.raw.get("labels"),
        "customAttributes": old.raw.get("customAttributes"),
        "businessAttributes": {group: values for group, values in metadata.items() if values},
        "relationshipAttributes": {"meanings": terms} if terms else None,
    }
    return {name: value for name, value in fields.items() if value}


def copy_of(held: Json, *, propagate: bool) -> Json:
    """A classification to attach, with the values of one that an entity has."""
    values = {key: held[key] for key in _KEPT_OF_CLASSIFICATION if key in held}
    return values | {"propagate": propagate, "removePropagationsOnEntityDelete": True}


def unchanged(held: Json) -> Json:
    """An update that leaves a classification as it is. Atlas 2.2 fails on one that lacks `propagate`."""
    return {key: held[key] for key in ("typeName", "propagate", "validityPeriods") if key in held}
