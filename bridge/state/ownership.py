"""A reader's ownership record: what it has applied to a table or database, and so may remove again."""

import json
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bridge.atlas.stored import Json, Stored
from bridge.model import BridgeError, Naming
from bridge.model.records import NOTHING
from bridge.state import codec, format_1
from bridge.state.group import Group, edited, readers_in

DELETED = "deleted:"  # With a guid, it is the key of a deleted member once another has taken its name.
PROPAGATE = "propagate"


class Owned(NamedTuple):
    """What one reader has put on one entity."""

    attributes: tuple[str, ...] = ()
    # "tag:NAME", "term:GLOSSARY/NAME" or "metadata:GROUP.NAME", each with the cloud tags and rules behind it.
    annotations: Mapping[str, tuple[str, ...]] = NOTHING
    # By classification, what we have set on it: attributes, and "propagate". The rest of it is people's.
    settings: Mapping[str, tuple[str, ...]] = NOTHING
    found: tuple[str, ...] = ()  # The annotations that the source asks for, and that people had applied first.
    written: tuple[str, ...] = ()  # Hashes of its descriptions, its owner and the keys of its parameters.

    def only(self, annotations: Collection[str]) -> "Owned":
        """What it has on record for these annotations."""
        settings = {name: self.settings[name] for name in annotations if name in self.settings}
        return Owned((), {name: self.annotations[name] for name in annotations}, settings)

    def __or__(self, other: "Owned") -> "Owned":
        settings = {
            name: tuple(sorted({*self.settings.get(name, ()), *other.settings.get(name, ())}))
            for name in (*self.settings, *other.settings)
        }
        return Owned(
            tuple(sorted({*self.attributes, *other.attributes})),
            {**self.annotations, **other.annotations},
            settings,
            tuple(sorted({*self.found, *other.found})),
            tuple(sorted({*self.written, *other.written})),
        )


class Place(NamedTuple):
    database: str
    table: str


@dataclass(frozen=True)
class Ownership:
    """One reader's record of a database, or of a table and its members."""

    database: str | None = None
    table: str | None = None
    owned: Mapping[str, Owned] = field(default_factory=dict)  # By member key; "" is the entity itself.
    ids: Mapping[str, str] = field(default_factory=dict)  # The columns' stable ids, by member key.
    renaming: Mapping[str, str] = field(default_factory=dict)  # Member keys by guid, while a write is under way.
    # The same once the write is done, for members with a stable id. A concurrent run may have renamed them unnoticed.
    pinned: Mapping[str, str] = field(default_factory=dict, compare=False)
    incarnation: str | None = None
    rebuilt_at: float | None = None
    renamed_at: Mapping[str, float] = field(default_factory=dict, compare=False)  # By member key, for recent renames.
    grace_since: Mapping[str, float] = field(default_factory=dict)  # By annotation that is kept after either.
    inherited: tuple[str, ...] = ()  # The origins of the tags that the table has only from its database.
    dropped: tuple[str, ...] = ()  # The keys in `owned` whose members the source no longer has.
    former: tuple[Place, ...] = ()  # The table's latest earlier names.
    # Member keys by guid, of dropped columns that stayed with an earlier name or a deleted predecessor of the table.
    left_behind: Mapping[str, str] = field(default_factory=dict)
    lineage: str = ""  # A digest of the lineage that the table's definition states.
    sections: tuple[str, ...] = field(default=(), compare=False)  # Of a wide table. They count with its fingerprint.
    revision: str | None = field(default=None, compare=False)  # It changes often, so it is never a reason to write.
    written_at: float = field(default=0, compare=False)  # The reading of the source behind it is older than this.
    lock: str = field(default="", compare=False)  # That of the write which stored this record.

    @property
    def places(self) -> list[Place]:
        """Each name that the table may have in Atlas, since a rename may have been cut short."""
        return [Place(self.database, self.table), *self.former] if self.database and self.table else []

    def place(self, qualified_name: str, naming: Naming) -> tuple[str | None, str | None]:
        """The database and table that the entity is named after now."""
        key = naming.key(qualified_name)
        named = (place for place in self.places if naming.key(naming.qualified_name(*place)) == key)
        return next(named, (self.database, self.table))

    def record_of(self, key: str, entity: Stored, *, leaving: bool = False) -> Owned:
        """What is on record for an entity that has, or last had, this key."""
        by_key = self.owned.get(key, Owned())
        return by_key if entity.active and not leaving else self.owned.get(DELETED + entity.guid, by_key)

    def uniting(self, other: "Ownership") -> "Ownership":
        """This record with the other's too. Its lock is new, so no fingerprint counts any more."""
        keys = dict.fromkeys((*self.owned, *other.owned))
        both = {key: other.owned.get(key, Owned()) | self.owned.get(key, Owned()) for key in keys}
        return replace(
            self, owned=both, revision=None, written_at=max(self.written_at, other.written_at), lock=new_lock()
        )

    def encode(self) -> str:
        """The lock and `renamed` stand beside the packed record, since every run reads them of every table."""
        values = {"lock": self.lock, "renamed": bool(self.former), "record": codec.pack(_RECORD.encode(self))}
        return json.dumps({key: value for key, value in values.items() if value}, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str, attribute: str) -> "Ownership":
        """`attribute` is the one that holds the text."""
        outer = envelope(text)
        try:
            values = codec.unpack(outer["record"]) if "record" in outer else format_1.ownership(outer)
            return replace(_RECORD.decode(values), lock=outer.get("lock", ""))  # type: ignore[no-any-return]
        except codec.DAMAGE:
            raise BridgeError(edited(attribute)) from None


def _encode_owned(owned: Mapping[str, Owned]) -> list[Json]:
    """Columns that inherit their tags all have the same entry, so it is written once, with their keys."""
    shared: dict[tuple[Any, ...], Json] = {}
    for key, entry in owned.items():
        identity = tuple(each if isinstance(each, tuple) else tuple(each.items()) for each in entry)
        if identity not in shared:
            shared[identity] = {"owned": _OWNED.encode(entry), "keys": []}
        shared[identity]["keys"].append(key)
    return list(shared.values())


def _decode_owned(entries: list[Json]) -> dict[str, Owned]:
    shared = ((entry["keys"], _OWNED.decode(entry["owned"])) for entry in entries)
    return {key: owned for keys, owned in shared for key in keys}


_TEXTS, _TEXT_BY_KEY = codec.many(codec.TEXT), codec.by_key(codec.TEXT)
_OWNED = codec.record(
    Owned,
    attributes=_TEXTS,
    annotations=codec.by_key(_TEXTS),
    settings=codec.by_key(_TEXTS),
    found=_TEXTS,
    written=_TEXTS,
)
_RECORD = codec.record(
    Ownership,
    database=codec.TEXT,
    table=codec.TEXT,
    owned=codec.Codec(_encode_owned, _decode_owned),
    ids=_TEXT_BY_KEY,
    renaming=_TEXT_BY_KEY,
    pinned=_TEXT_BY_KEY,
    incarnation=codec.TEXT,
    rebuilt_at=codec.NUMBER,
    grace_since=codec.by_key(codec.NUMBER),
    former=codec.many(codec.record(Place, database=codec.TEXT, table=codec.TEXT)),
    left_behind=_TEXT_BY_KEY,
    lineage=codec.TEXT,
    revision=codec.TEXT,
    renamed_at=codec.by_key(codec.NUMBER),
    inherited=_TEXTS,
    dropped=_TEXTS,
    written_at=codec.NUMBER,
    sections=_TEXTS,
)


def new_lock() -> str:
    return secrets.token_hex(4)


def envelope(text: str | None) -> Json:
    """What can be read of a record without unpacking it. Decoding one that is damaged raises."""
    try:
        return {**json.loads(text or "{}")}
    except codec.DAMAGE:
        return {"record": None}


def ownership_of(group: Group, reader: str) -> Ownership | None:
    return Ownership.decode(group[reader], reader) if group.get(reader) else None


def ownerships_in(group: Group) -> dict[str, Ownership]:
    return {reader: Ownership.decode(group[reader], reader) for reader in readers_in(group)}


def ownership_if_readable(group: Group, reader: str) -> Ownership:
    """For a hint about another entity than the one in hand. Planning that entity reports the damage."""
    try:
        return ownership_of(group, reader) or Ownership()
    except BridgeError:
        return Ownership()


def returning(group: Group, reader: str, now: float) -> dict[str, str | None]:
    """What to store for a missing table that is back, and cannot be written yet. Its grace period starts now."""
    record = ownership_if_readable(group, reader)
    rebuilt = {reader: replace(record, rebuilt_at=now, lock=new_lock()).encode()} if record.table else {}
    return {"missing_since": None, **rebuilt}


def was_renamed(group: Group, reader: str) -> bool:
    outer = envelope(group.get(reader))
    return bool(outer.get("renamed") or format_1.was_renamed(outer))
