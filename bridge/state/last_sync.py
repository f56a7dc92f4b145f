"""How a source's last full run ended. Each shard has a record of its own, so that shards never write one entity.

The records have the internal type of `bridge.state.runs`, so writing one causes no Kafka notification.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import by_guid, by_name, search_any
from bridge.atlas.stored import Stored
from bridge.atlas.types import TypeRegistry
from bridge.state.codec import DAMAGE, FLAG, NUMBER, TEXT, many, pack, record, unpack
from bridge.state.types import RUN


class Slot(NamedTuple):
    """Whose record it is."""

    key: str  # A token that stands for the source.
    shard: int = 1
    shards: int = 1

    @property
    def name(self) -> str:
        return f"last sync {self.key} {self.shard}/{self.shards}"


class LineageCheck(NamedTuple):
    """What a sync of everything has looked at, and the next one need not."""

    tables: str = ""  # A digest of the tables for which all flow records at rest were up to date.
    until: float = 0  # When they are to be looked at all the same.
    since: float = 0  # No entity that lineage wrote before this is a duplicate.
    written: int = 0  # How many it had written since then, all of which were looked at too.


class LastSync(NamedTuple):
    slot: Slot
    ended: float
    is_complete: bool
    completed: float | None = None  # When this run, or else an earlier one, was complete.
    held: int = 0
    failures: int = 0
    causes: tuple[str, ...] = ()  # Of the first few failures.
    catalogs: tuple[str, ...] = ()  # Those that the source was reading, as `catalog_name` spells them.
    lineage: LineageCheck | None = None

    @property
    def outcome(self) -> object:
        """It leaves out the causes, whose wording may differ from run to run."""
        return self.is_complete, self.held, self.failures, self.catalogs


_CODEC = record(
    LastSync,
    slot=record(Slot, key=TEXT, shard=NUMBER, shards=NUMBER),
    ended=NUMBER,
    is_complete=FLAG,
    completed=NUMBER,
    held=NUMBER,
    failures=NUMBER,
    causes=many(TEXT),
    catalogs=many(TEXT),
    lineage=record(LineageCheck, tables=TEXT, until=NUMBER, since=NUMBER, written=NUMBER),
)


def catalog_name(identity: str, suffix: str) -> str:
    """A catalog's identity with its namespace, since one catalog may have been synced under two."""
    return identity.removesuffix(suffix) + suffix


def is_defined(types: TypeRegistry) -> bool:
    return types.exists(RUN) and "lastSync" in types.attributes(RUN)


def read(client: AtlasClient, slots: Iterable[Slot]) -> dict[Slot, LastSync]:
    return _decoded(by_name(client, RUN, (slot.name for slot in slots)).values())


def read_all(client: AtlasClient, keys: Collection[str]) -> list[LastSync]:
    """The records of every shard of these sources. Those without shards are found even if the search index lags."""
    guids = [header["guid"] for header in search_any(client, RUN, "syncKey", keys)]
    return list((_decoded(by_guid(client, guids)) | read(client, map(Slot, keys))).values())


def write(client: AtlasClient, records: Iterable[LastSync]) -> None:
    attributes = (
        {"qualifiedName": each.slot.name, "syncKey": each.slot.key, "lastSync": pack(_CODEC.encode(each))}
        for each in records
    )
    if entities := [{"typeName": RUN, "attributes": values} for values in attributes]:
        writing.upsert(client, entities)


def _decoded(entities: Iterable[Stored]) -> dict[Slot, LastSync]:
    """A damaged record counts as none, and the next run replaces it. That costs only reads."""
    records: list[LastSync] = []
    for entity in entities:
        with suppress(*DAMAGE):
            records.append(_CODEC.decode(unpack(entity.attributes["lastSync"])))
    return {each.slot: each for each in sorted(records, key=lambda each: each.ended)}
