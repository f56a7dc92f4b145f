"""Gives an entity a qualified name that a deleted one still holds.

If an entity is renamed just as it is deleted, Atlas goes on finding it by that name. A create then only updates the
deleted entity, and a rename is refused.
"""

from collections.abc import Sequence

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasDenied
from bridge.atlas.reading import by_guid, holder_of
from bridge.atlas.stored import Json, Stored

PARKED = "~merging"  # Ends the name of an entity that is about to take the name without it.


def true_name(qualified_name: str) -> str:
    return qualified_name.removesuffix(PARKED)


def is_blocked(client: AtlasClient, type_name: str, name: str) -> bool:
    holder = holder_of(client, type_name, name)
    return holder is not None and not holder.active


def free(client: AtlasClient, type_name: str, name: str) -> Stored | None:
    """Take the name from a deleted entity. Returns the live one that has it, if any."""
    holder = holder_of(client, type_name, name)
    if holder and not holder.active:
        # Any new name releases the old one, unless only Atlas's index knows that one.
        for passing in (f"{name}#{holder.guid}", holder.qualified_name):
            writing.set_attribute(client, holder.guid, "qualifiedName", passing)
        holder = holder_of(client, type_name, name)
    if holder and not holder.active and not writing.purge(client, [holder.guid]):
        raise AtlasDenied(
            f"Atlas keeps the name {name} for the deleted entity {holder.guid}. "
            "Purge that entity, or grant this user admin-purge."
        )
    return holder if holder and holder.active else None


def upsert(client: AtlasClient, entities: Sequence[Json]) -> writing.Upserted:
    """`writing.upsert`, for entities whose placeholders stand for new ones.

    One that meets a deleted entity is created under its parked name first, so that a purge loses nothing handed on.
    """
    result = writing.upsert(client, entities)
    blocked = _blocked(client, entities, result)
    if not blocked:
        return result
    for entity in blocked.values():
        free(client, entity["typeName"], _name(entity) + PARKED)
    second = writing.upsert(client, [_parked(entity) if entity["guid"] in blocked else entity for entity in entities])
    for placeholder, entity in blocked.items():
        free(client, entity["typeName"], _name(entity))
        writing.set_attribute(client, second.guids[placeholder], "qualifiedName", _name(entity))
    return writing.Upserted(second.guids, {*result.created, *second.created})


def _blocked(client: AtlasClient, entities: Sequence[Json], result: writing.Upserted) -> dict[str, Json]:
    """By placeholder. It costs no request if all were created."""
    new = {entity["guid"]: entity for entity in entities if writing.is_placeholder(entity["guid"])}
    met = {guid: new[each] for each, guid in result.guids.items() if each in new and guid not in result.created}
    deleted = [met[found.guid] for found in by_guid(client, met) if not found.active]
    return {entity["guid"]: entity for entity in deleted if is_blocked(client, entity["typeName"], _name(entity))}


def _name(entity: Json) -> str:
    return str(entity["attributes"]["qualifiedName"])


def _parked(entity: Json) -> Json:
    return entity | {"attributes": entity["attributes"] | {"qualifiedName": _name(entity) + PARKED}}
