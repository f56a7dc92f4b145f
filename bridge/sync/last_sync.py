"""Leaves in Atlas, for `status`, how a full run ended for each of its sources."""

from collections.abc import Collection, Mapping

from bridge.common.text import shortened
from bridge.config import Config
from bridge.context.report import Report
from bridge.context.run import Run
from bridge.state import last_sync
from bridge.state.digests import digest, token
from bridge.state.last_sync import LastSync, LineageCheck, Slot

REWRITE_SECONDS = 3600
MOST_CAUSES = 5
LONGEST_CAUSE = 500
# Configs that share an Atlas may use one key for different sources. These settings tell them apart.
_PLACE = {"type", "namespace", "include", "projects", "region", "account"}


def configured_key(key: str) -> str:
    """A discovered source, `KEY:NAME`, counts as part of the source through which it was found."""
    return key.partition(":")[0]


def record_key(config: Config, key: str) -> str:
    place = config.sources[key].model_dump(mode="json", include=_PLACE, exclude_defaults=True)
    return token(key, config.path_namespace, digest(place))


def stored_records(run: Run, keys: frozenset[str]) -> dict[Slot, LastSync]:
    return last_sync.read(run.client, (_slot(run, key) for key in sorted(keys)))


def record_last_sync(run: Run, catalogs: Mapping[str, Collection[str]], check: LineageCheck | None) -> None:
    """`catalogs` has the key of each source that was to be read in full, with the catalogs that it reached."""
    slots = {key: _slot(run, key) for key in catalogs}
    stored, now = run.early.take(stored_records, run, frozenset(catalogs)), run.client.clock.now()
    due = []
    for key, slot in slots.items():
        earlier = stored.get(slot)
        current = _outcome(run.report, key, slot, now)._replace(catalogs=tuple(sorted(catalogs[key])))
        if earlier and not current.is_complete:
            known = tuple(sorted({*earlier.catalogs, *current.catalogs}))
            current = current._replace(completed=earlier.completed, catalogs=known)
        if slot == min(slots.values()):  # One record holds it for all.
            current = current._replace(lineage=check or (earlier.lineage if earlier else None))
        is_news = not earlier or current.outcome != earlier.outcome
        is_check_new = earlier and run.has_written and current.lineage not in (None, earlier.lineage)
        if is_news or is_check_new or (earlier and abs(now - earlier.ended) >= REWRITE_SECONDS):
            due.append(current)
    last_sync.write(run.client, due)


def _slot(run: Run, key: str) -> Slot:
    return Slot(record_key(run.config, key), *run.options.shard)


def _outcome(report: Report, key: str, slot: Slot, now: float) -> LastSync:
    """A run is complete if it reached its end, and nothing larger than a table failed."""
    failures = [problem for problem in report.failures if configured_key(problem.scope.source) == key]
    causes = [f"{problem.scope}: {problem.cause}" for problem in failures]
    if any(configured_key(scope.source) == key for scope in report.unfinished):
        causes.insert(0, "The run was stopped before its end.")
    is_complete = len(causes) == len(failures) and all(problem.scope.table for problem in failures)
    return LastSync(
        slot,
        now,
        is_complete,
        completed=now if is_complete else None,
        held=sum(held.count for held in report.held if configured_key(held.source) == key),
        failures=len(causes),
        causes=tuple(shortened(cause, LONGEST_CAUSE) for cause in causes[:MOST_CAUSES]),
    )
