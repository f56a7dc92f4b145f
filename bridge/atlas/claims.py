"""The `atlas_bridge` business metadata group: all the state there is. docs/architecture.md describes the format."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bridge.atlas.stored import Stored
from bridge.model import BridgeError, Naming
from bridge.model.records import NOTHING

FORMAT = 1
SHARED_ATTRIBUTES = {
    "format": "The version of this group's layout.",
    "catalog": "The catalog that this entity mirrors.",
    "missing_since": "When the source first said that this no longer exists.",
    "last_data": "When data last arrived under this table's location.",
    "lineage": "Finds the paths and processes that lineage created in the search index.",
    "catalog_key": "Finds a catalog's entities in the search index.",
    "container_key": "Finds a bucket's entities in the search index.",
    "name_key": "Finds a deleted predecessor in the search index.",
    "stable_key": "Finds a renamed table in the search index.",
}
DELETED = "deleted:"  # With a guid, the key of a deleted member's record once another has taken its name.
_FINGERPRINT, _TURN, _ADDING = "_fingerprint", "_turn", "_adding"
_EDITED = "its atlas_bridge business metadata was edited and cannot be read; remove that group from the entity"


class Applied(NamedTuple):
    """What one reader put on one entity, and so may take away."""

    attributes: tuple[str, ...] = ()
    # "tag:NAME", "term:GLOSSARY/NAME" or "metadata:GROUP.NAME", each with the cloud tags ("KIND:KEY") behind it.
    marks: Mapping[str, tuple[str, ...]] = NOTHING

    def __or__(self, other: "Applied") -> "Applied":
        return Applied(tuple(sorted({*self.attributes, *other.attributes})), {**self.marks, **other.marks})


@dataclass(frozen=True)
class Claim:
    """One reader's record of a database or table and its members."""

    database: str | None = None
    table: str | None = None
    applied: Mapping[str, Applied] = field(default_factory=dict)  # By member key; "" is the entity itself.
    ids: Mapping[str, str] = field(default_factory=dict)  # Stable column ids, by member key.
    renaming: Mapping[str, str] = field(default_factory=dict)  # Guid to member key, while a write is under way.
    # The same once a write is done, for members with a stable id: a rival may have renamed them unnoticed.
    pinned: Mapping[str, str] = field(default_factory=dict, compare=False)
    incarnation: str | None = None
    rebuilt_at: float | None = None
    lingering: Mapping[str, float] = field(default_factory=dict)  # Marks kept after a rebuild, and since when.
    former: list[list[str]] = field(default_factory=list)  # Its latest earlier names, as [database, table].
    # Guid to member key, for dropped columns that stayed with an earlier name or a deleted predecessor of the table.
    left_behind: Mapping[str, str] = field(default_factory=dict)
    lineage: str = ""  # A digest of the lineage that its definition states.
    revision: str | None = field(default=None, compare=False)  # It churns, so it is never a reason to write.
    turn: str = field(default="", compare=False)  # Each writer takes a new one; a fingerprint counts only for its own.

    @property
    def places(self) -> list[list[str]]:
        """Each [database, table] that a table may be named after, since a rename may have been cut short."""
        return [[self.database, self.table], *self.former] if self.database and self.table else []

    def place(self, qualified_name: str, naming: Naming) -> tuple[str | None, str | None]:
        """The database and table that the entity is named after now."""
        key = naming.key(qualified_name)
        named = ((d, t) for d, t in self.places if naming.key(naming.qualified_name(d, t)) == key)
        return next(named, (self.database, self.table))

    def record_of(self, key: str, entity: Stored, *, leaving: bool = False) -> Applied:
        """What is on record for an entity that has, or last had, this key."""
        by_key = self.applied.get(key, Applied())
        return by_key if entity.active and not leaving else self.applied.get(DELETED + entity.guid, by_key)

    def uniting(self, other: "Claim") -> "Claim":
        """With the other's records too, and under a turn that is nobody's, which voids every fingerprint."""
        keys = dict.fromkeys((*self.applied, *other.applied))
        both = {key: other.applied.get(key, Applied()) | self.applied.get(key, Applied()) for key in keys}
        return replace(self, applied=both, revision=None, turn=new_turn())

    def encode(self) -> str:
        # Columns that inherit their tags all have one record, so it is written once.
        sharing: dict[str, list[str]] = {}
        for key, applied in self.applied.items():
            sharing.setdefault(json.dumps([applied.attributes, dict(applied.marks)], sort_keys=True), []).append(key)
        values = {**vars(self), "applied": [[*json.loads(record), keys] for record, keys in sharing.items()]}
        return json.dumps({name: value for name, value in values.items() if value}, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> "Claim":
        try:
            values = json.loads(text)
            applied = {}
            for attributes, marks, keys in values.get("applied", ()):
                record = Applied(tuple(attributes), {mark: tuple(origins) for mark, origins in marks.items()})
                applied.update(dict.fromkeys(keys, record))
            return cls(**{**values, "applied": applied})
        except (ValueError, TypeError, AttributeError):
            raise BridgeError(_EDITED) from None


def reader_attributes(reader: str) -> dict[str, str]:
    """Each reader has attributes of its own, so that two never overwrite each other's record."""
    return {
        reader: f"What the {reader} source applied.",
        reader + _FINGERPRINT: f"What the {reader} source last finished writing.",
        reader + _TURN: f"The write that the {reader} source last began.",
        reader + _ADDING: f"What the {reader} source is about to apply.",
    }


def readers_in(group: Mapping[str, Any]) -> list[str]:
    names = (name for name in group if group[name] and name not in SHARED_ATTRIBUTES)
    return [name for name in names if not name.endswith((_FINGERPRINT, _TURN, _ADDING))]


def claim_of(group: Mapping[str, Any], reader: str) -> Claim | None:
    return Claim.decode(group[reader]) if group.get(reader) else None


def claim_or_empty(group: Mapping[str, Any], reader: str) -> Claim:
    """One that cannot be read counts as empty too: it is reported when its own entity is planned."""
    try:
        return claim_of(group, reader) or Claim()
    except BridgeError:
        return Claim()


def claims_in(group: Mapping[str, Any]) -> dict[str, Claim]:
    return {reader: Claim.decode(group[reader]) for reader in readers_in(group)}


def was_renamed(group: Mapping[str, Any], reader: str) -> bool:
    """Saves decoding the claim. Encoded text escapes its quotes, so this can only match a field."""
    return '"former":[[' in (group.get(reader) or "")


def new_turn() -> str:
    return secrets.token_hex(4)


def opening(reader: str, turn: str, adding: Mapping[str, Applied]) -> dict[str, str]:
    """What a writer's first request sets besides its claim. A rival's last request overwrites neither."""
    return {reader + _TURN: turn} | ({reader + _ADDING: Claim(applied=adding, turn=turn).encode()} if adding else {})


def closing(group: Mapping[str, Any], reader: str) -> dict[str, None]:
    return {reader + _ADDING: None} if announcement_of(group, reader) else {}


def clears_announcement(written: Mapping[str, Any], reader: str) -> bool:
    return written.get(reader + _ADDING, "") is None


def announcement_of(group: Mapping[str, Any], reader: str) -> str | None:
    """The marks that a writer is about to apply, as an encoded Claim."""
    return group.get(reader + _ADDING)


def seal(reader: str, fingerprint: str, turn: str) -> dict[str, str]:
    return {reader + _FINGERPRINT: f"{fingerprint}:{turn}"}


def seal_of(group: Mapping[str, Any], reader: str) -> str | None:
    return group.get(reader + _FINGERPRINT)


def sealed_fingerprint(group: Mapping[str, Any], reader: str) -> str | None:
    """None unless the last writer to start also finished."""
    fingerprint, _, turn = (seal_of(group, reader) or "").partition(":")
    # Encoded text escapes its quotes, so this can only match the claim's own field.
    is_last = (group.get(reader) or "").endswith(f'"turn":"{turn}"}}') and (group.get(reader + _TURN) or turn) == turn
    return fingerprint if is_last and not announcement_of(group, reader) else None


def is_ours(group: Mapping[str, Any], identity: str) -> bool:
    """Whether this catalog wrote it, in this format."""
    return (group.get("catalog"), group.get("format")) == (identity, str(FORMAT))


def check_ownership(group: Mapping[str, Any], identity: str) -> None:
    """Refuse an entity that a newer release, or another catalog, has written."""
    if int(group.get("format") or FORMAT) > FORMAT:
        raise BridgeError(f"it was written in format {group['format']} by a newer atlas-bridge; upgrade this one")
    if (group.get("catalog") or identity) != identity:
        raise BridgeError(
            f"its qualified name already belongs to the catalog {group['catalog']}, not {identity}; "
            "give each catalog a namespace of its own or, if this is the same server after a move, set its catalog_id "
            f"to {group['catalog']}"
        )


def token(*parts: str) -> str:
    """One word that the search index matches whole, whatever the parts hold."""
    return "k" + hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def missing_since(group: Mapping[str, Any]) -> float | None:
    try:
        return datetime.fromisoformat(group["missing_since"]).timestamp() if group.get("missing_since") else None
    except ValueError:
        raise BridgeError(_EDITED) from None
