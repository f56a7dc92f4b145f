"""The attributes of the `atlas_bridge` business metadata group. docs/architecture.md describes the format."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from bridge.atlas.stored import GROUP
from bridge.model import BridgeError, Naming
from bridge.state.digests import token

Group = Mapping[str, Any]

FORMAT = 2
# Atlas's Properties tab shows no descriptions, only names and values, so one attribute explains the rest.
NOTICE = {"DO_NOT_EDIT": "atlas-bridge keeps its sync state here, such as which classifications it has applied."}
SHARED_ATTRIBUTES = {
    **dict.fromkeys(NOTICE, "Says what this business metadata is for."),
    "format": "The version of the layout of this business metadata.",
    "catalog": "The catalog from which this entity is synced.",
    "missing_since": "When the source first said that this entity no longer exists.",
    "last_data": "When data last arrived under this table's location.",
    "kept": "The classifications that stay although the lineage that brought them is gone, and where they came from.",
    "due_key": "A search key for the entities whose kept classifications wait to be removed.",
    "origin_keys": "Search keys for the entities that keep a classification from one origin.",
    "lineage": "A search key for the paths and processes that atlas-bridge created for lineage.",
    "catalog_key": "A search key for the entities of one catalog.",
    "container_key": "A search key for the entities of one bucket.",
    "name_key": "A search key for deleted entities that had the same name.",
    "stable_key": "A search key that finds a table after it was renamed at the source.",
}
# Each follows a reader's name. Atlas cannot rename an attribute, so these keep the words of format 1.
FINGERPRINT, LOCK, ANNOUNCEMENT = "_fingerprint", "_turn", "_adding"
HELD = "_held"


def reader_attributes(reader: str) -> dict[str, str]:
    """Each reader has attributes of its own, so that two never overwrite each other's record."""
    return {
        reader: f"The attributes, classifications and terms that the {reader} source has applied.",
        reader + FINGERPRINT: f"A hash of what the {reader} source last finished writing.",
        reader + LOCK: f"The id of the write that the {reader} source last began.",
        reader + ANNOUNCEMENT: f"The classifications and terms that the {reader} source is about to apply.",
        reader + HELD: f"The deletes and removals of the {reader} source that wait for --allow-deletes.",
    }


def edited(attribute: str, entity: str = "this entity") -> str:
    """The message for a value that cannot be read."""
    return f"{GROUP}.{attribute} was edited in Atlas and cannot be read. {_remedy(attribute, entity)}"


def _remedy(attribute: str, entity: str = "this entity") -> str:
    return f"Remove `{attribute}` from the business metadata of {entity}, and sync again. Its classifications stay."


def readers_in(group: Group) -> list[str]:
    names = (name for name in group if group[name] and name not in SHARED_ATTRIBUTES)
    return [name for name in names if not name.endswith((FINGERPRINT, LOCK, ANNOUNCEMENT, HELD))]


def is_ours(group: Group, identity: str) -> bool:
    """Whether this catalog wrote the entity, in a format that this release reads."""
    return group.get("catalog") == identity and group.get("format") in [str(n) for n in range(1, FORMAT + 1)]


def has_values(group: Group, values: Group) -> bool:
    return all(group.get(name) == value for name, value in values.items())


def check_format(version: str | None) -> None:
    if int(version or FORMAT) > FORMAT:
        raise BridgeError(f"a newer atlas-bridge wrote it, in format {version}. Upgrade this one.")


def check_group_format(group: Group) -> None:
    """No release writes anything but a number, so any other value is an edit, which the next write undoes."""
    try:
        with suppress(ValueError):
            check_format(group.get("format"))
    except BridgeError as error:
        raise BridgeError(f"{error} Or was the value edited in Atlas? {_remedy('format')}") from None


def check_catalog(group: Group, identity: str) -> None:
    """Refuse an entity that a newer release, or another catalog, has written."""
    check_group_format(group)
    if (group.get("catalog") or identity) != identity:
        other = group["catalog"]
        advice = f"If this is the same server after a move, set its catalog_id to {other}."
        if identity.startswith(("glue:", "athena:")):  # These cannot move, and have no catalog_id.
            advice = (
                "If this source should read that catalog, correct its `region` or `account`. If that catalog was "
                f"synced by mistake, run `atlas-bridge forget SOURCE --catalog {other}`."
            )
        raise BridgeError(
            f"its qualified name already belongs to the catalog {other}, not {identity}. Give each catalog a namespace "
            f"of its own. {advice} Or was the value edited in Atlas? {_remedy('catalog')}"
        )


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def missing_since(group: Group) -> float | None:
    """A time that has been edited and cannot be read counts as none, so the wait before a delete begins again."""
    try:
        return datetime.fromisoformat(group.get("missing_since") or "").timestamp()
    except ValueError:
        return None


def name_key(identity: str, naming: Naming, qualified_name: str) -> str:
    return token(identity, naming.key(qualified_name))


def catalog_key(identity: str, naming: Naming) -> str:
    return token(identity, naming.suffix)
