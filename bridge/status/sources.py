"""Adds up the records that a source's shards have left."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bridge.atlas.connection import Atlas
from bridge.config import Config
from bridge.state import last_sync
from bridge.state.last_sync import LastSync
from bridge.sync.last_sync import configured_key, record_key


class SourceStatus(NamedTuple):
    source: str
    completed: float | None = None  # With shards, when the one that has waited longest was last complete.
    ended: float | None = None  # The end of the latest full run, complete or not.
    shards: int = 1
    waiting_for: tuple[int, ...] = ()  # The shards that have never been complete.
    held: int = 0
    failures: int = 0
    causes: tuple[str, ...] = ()
    catalogs: frozenset[str] = frozenset()


def statuses(config: Config, atlas: Atlas) -> list[SourceStatus]:
    """One for each enabled source that the config names."""
    enabled = [key for key, settings in config.sources.items() if settings.enabled and key == configured_key(key)]
    keys = {key: record_key(config, key) for key in enabled}
    records = last_sync.read_all(atlas.client, keys.values()) if last_sync.is_defined(atlas.types) else []
    return [summed(key, [each for each in records if each.slot.key == keys[key]]) for key in enabled]


def summed(source: str, records: Sequence[LastSync]) -> SourceStatus:
    """The number of shards may have changed, and a person may have run a sync without any."""
    if not records:
        return SourceStatus(source)
    by_total: defaultdict[int, list[LastSync]] = defaultdict(list)
    for each in sorted(records):
        by_total[each.slot.shards].append(each)
    times = {total: {e.slot.shard: e.completed for e in some if e.completed} for total, some in by_total.items()}
    completed = max((min(some.values()) for total, some in times.items() if len(some) == total), default=None)
    latest = max(records, key=lambda each: each.ended)
    total = latest.slot.shards
    current = [each for each in by_total[total] if each.ended >= (completed or 0)]
    return SourceStatus(
        source,
        completed,
        latest.ended,
        total,
        waiting_for=tuple(shard for shard in range(1, total + 1) if shard not in times[total]),
        held=sum(each.held for each in current),
        failures=sum(each.failures for each in current),
        causes=tuple(dict.fromkeys(cause for each in current for cause in each.causes)),
        catalogs=frozenset(name for each in (current or [latest]) for name in each.catalogs),
    )
