"""The record of the classifications that a table or column keeps, now that the edge which brought them is gone."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bridge.atlas.stored import Carried, Json, Stored
from bridge.model import BridgeError
from bridge.state import codec
from bridge.state.digests import token
from bridge.state.group import Group, edited

KEPT, DUE_KEY, ORIGIN_KEYS = "kept", "due_key", "origin_keys"
MOST_ORIGINS = 10  # A daily job that reads the next dated table adds one each day.


class Kept(NamedTuple):
    """An entry counts only while the entity has that classification directly, so a person can end it."""

    origins: tuple[str, ...]  # The qualified names of the entities to which the classification was attached.
    since: float  # Data that was written before this time may be classified.
    due: str = ""  # Why the classification is to go. If this is set, it stays only until the guard allows that.
    is_held: bool = False  # The guard has held its removal among too many, so that waits in every run.
    # The guids of the origins. An empty one stands for any that has left the list, and so is never untagged.
    guids: tuple[str, ...] = ("",)

    def then(self, later: "Kept") -> "Kept":
        origins = tuple(dict.fromkeys((*self.origins, *later.origins)))[-MOST_ORIGINS:]
        guids, due = latest_guids((*self.guids, *later.guids)), self.due and later.due
        return Kept(origins, max(self.since, later.since), due, bool(due) and self.is_held, guids)


def latest_guids(guids: Iterable[str]) -> tuple[str, ...]:
    """As many as `Kept.guids` may hold."""
    distinct = tuple(dict.fromkeys(guids))
    return ("", *distinct[1 - MOST_ORIGINS :]) if len(distinct) > MOST_ORIGINS else distinct


_TEXTS = codec.many(codec.TEXT)
_KEPT = codec.by_key(
    codec.record(Kept, origins=_TEXTS, since=codec.NUMBER, due=codec.TEXT, is_held=codec.FLAG, guids=_TEXTS)
)


def kept_in(group: Group, qualified_name: str) -> dict[str, Kept]:
    """By the classification's name. An error names the entity, which may be far from the table that is being synced."""
    try:
        return _KEPT.decode(json.loads(group[KEPT])) if group.get(KEPT) else {}
    except codec.DAMAGE:
        raise BridgeError(edited(KEPT, qualified_name)) from None


def kept_on(entity: Stored) -> dict[str, Kept]:
    """The entries that still count."""
    entries = kept_in(entity.group, entity.qualified_name)
    return {name: entry for name, entry in entries.items() if name in entity.classifications}


def due_key(namespace: str) -> str:
    return token("due", namespace)


def origin_key(carried: Carried) -> str:
    return token("origin", *carried)


def kept_attributes(entries: Mapping[str, Kept], namespace: str) -> Json:
    return _attributes(entries, due_key(namespace))


def united_kept(duplicates: Iterable[Stored]) -> Json:
    """The attributes for the one that remains. It holds the data of all, so it has the origins of all."""
    entries: dict[str, Kept] = {}
    key = None
    for entity in duplicates:
        key = entity.group.get(DUE_KEY) or key
        for name, entry in kept_on(entity).items():
            entries[name] = entries[name].then(entry) if name in entries else entry
    return _attributes(entries, key) if entries else {}


def _attributes(entries: Mapping[str, Kept], key_if_due: str | None) -> Json:
    origins = (Carried(name, guid) for name, entry in entries.items() for guid in entry.guids if guid)
    return {
        KEPT: json.dumps(_KEPT.encode(entries)) if entries else None,
        DUE_KEY: key_if_due if any(entry.due for entry in entries.values()) else None,
        ORIGIN_KEYS: " ".join(map(origin_key, origins)) or None,
    }


def for_successor(group: Group) -> Json:
    """The attributes that pass to a successor along with the classifications."""
    return {name: group[name] for name in (KEPT, DUE_KEY, ORIGIN_KEYS) if group.get(name)}
