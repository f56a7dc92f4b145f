"""Finds the flow records that belong to no table: jobs, past statements, open runs, moves and cursors."""

from collections.abc import Iterable, Iterator

from bridge.atlas.reading import by_guid
from bridge.context.run import Run
from bridge.lineage.context import LineageContext
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.flows import FlowRecord, cursor_name, record_of, resting_key
from bridge.state.store import find_by_key
from bridge.state.types import RECORD


def jobs_in_namespace(run: Run, source: Source) -> list[FlowRecord]:
    return list(_jobs_in(run, [LineageContext(run).namespace(source)]))


def jobs_of_catalog(run: Run, source: Source, identity: str) -> list[FlowRecord]:
    """Those that a source of this kind recorded for a catalog, whatever its key in the config was."""
    context = LineageContext(run)
    key = context.recheck_key(source, identity)
    # A catalog without a namespace has its records under the storage namespace, which may have changed since.
    searched = context.records.named(context.records.find("watcher", [key, resting_key(key)])).values()
    ours, others, unsigned = list[FlowRecord](), set[str](), []
    for record in _jobs_in(run, {context.namespace(source), *(record.namespace for record in searched)}):
        if record.recheck_key == key or record.name == cursor_name(key, record.source):
            ours.append(record)
        elif record.parts:
            unsigned.append(record)
        else:
            others.add(record.source)
    # Open runs and moves do not name their catalog, so they go only if all else under their source's key does.
    keys = {record.source for record in ours} - others
    return ours + [record for record in unsigned if record.source in keys]


def _jobs_in(run: Run, namespaces: Iterable[str]) -> Iterator[FlowRecord]:
    keys = [token(namespace) for namespace in namespaces]
    found = find_by_key(run.client, RECORD, "lineage", keys) if run.types.can_search(RECORD) else []
    records = map(record_of, by_guid(run.client, (entity.guid for entity in found)))
    return (record for record in records if record.home is None)
