"""The attributes of the `atlas_bridge` business metadata group. docs/architecture.md describes the format."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from bridge.model import BridgeError, Naming
from bridge.state.digests import token

Group = Mapping[str, Any]

FORMAT = 2
SHARED_ATTRIBUTES = {
    "format": "The version of this group's layout.",
    "catalog": "The catalog that this entity mirrors.",
    "missing_since": "When the source first said that this no longer exists.",
    "last_data": "When data last arrived under this table's location.",
    "kept": "The classifications that stay although the edge that brought them is gone, and where they came from.",
    "due_key": "Finds the entities whose kept classifications wait to be removed in the search index.",
    "lineage": "Finds the paths and processes that lineage created in the search index.",
    "catalog_key": "Finds a catalog's entities in the search index.",
    "container_key": "Finds a bucket's entities in the search index.",
    "name_key": "Finds a deleted predecessor in the search index.",
    "stable_key": "Finds a renamed table in the search index.",
}
# Each follows a reader's name. Atlas cannot rename an attribute, so these keep the words of format 1.
FINGERPRINT, LOCK, ANNOUNCEMENT = "_fingerprint", "_turn", "_adding"
HELD = "_held"
EDITED = "its atlas_bridge business metadata was edited and cannot be read; remove that group from the entity"


def reader_attributes(reader: str) -> dict[str, str]:
    """Each reader has attributes of its own, so that two never overwrite each other's record."""
    return {
        reader: f"What the {reader} source applied.",
        reader + FINGERPRINT: f"What the {reader} source last finished writing.",
        reader + LOCK: f"The write that the {reader} source last began.",
        reader + ANNOUNCEMENT: f"What the {reader} source is about to apply.",
        reader + HELD: f"The losses that the guard has held for the {reader} source.",
    }


def readers_in(group: Group) -> list[str]:
    names = (name for name in group if group[name] and name not in SHARED_ATTRIBUTES)
    return [name for name in names if not name.endswith((FINGERPRINT, LOCK, ANNOUNCEMENT, HELD))]


def is_ours(group: Group, identity: str) -> bool:
    """Whether this catalog wrote the entity, in a format that this release reads."""
    return group.get("catalog") == identity and group.get("format") in [str(n) for n in range(1, FORMAT + 1)]


def check_format(version: str | None) -> None:
    if int(version or FORMAT) > FORMAT:
        raise BridgeError(f"it was written in format {version} by a newer atlas-bridge; upgrade this one")


def check_catalog(group: Group, identity: str) -> None:
    """Refuse an entity that a newer release, or another catalog, has written."""
    check_format(group.get("format"))
    if (group.get("catalog") or identity) != identity:
        other = group["catalog"]
        advice = f"if this is the same server after a move, set its catalog_id to {other}"
        if identity.startswith(("glue:", "athena:")):  # These cannot move, and have no catalog_id.
            advice = (
                "if this source should read that one, correct its `region` or `account`. If that one was synced by "
                f"mistake, run `atlas-bridge forget SOURCE --catalog {other}`"
            )
        raise BridgeError(
            f"its qualified name already belongs to the catalog {other}, not {identity}; "
            f"give each catalog a namespace of its own or, {advice}"
        )


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def missing_since(group: Group) -> float | None:
    try:
        return datetime.fromisoformat(group["missing_since"]).timestamp() if group.get("missing_since") else None
    except ValueError:
        raise BridgeError(EDITED) from None


def name_key(identity: str, naming: Naming, qualified_name: str) -> str:
    return token(identity, naming.key(qualified_name))


def catalog_key(identity: str, naming: Naming) -> str:
    return token(identity, naming.suffix)
