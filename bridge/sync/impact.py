"""Names what lies downstream of a run's breaking changes."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from bridge.common.errors import describe
from bridge.context.report import Change, Dependent, Impact
from bridge.context.run import Run
from bridge.graph.impact import Affected, Dependents
from bridge.graph.model import Asset
from bridge.graph.reader import GraphReader
from bridge.model import Scope

BY_TABLE = " (no column lineage shows whether these tables use it)"

# Two sources may describe one entity, and a table may be read twice in a run.
_told: WeakKeyDictionary[Run, set[tuple[str, str]]] = WeakKeyDictionary()
_lock = threading.Lock()


class _Break(NamedTuple):
    guid: str  # Of the table or the column.
    scope: Scope
    what: str


def assess_impact(run: Run, planned: Iterable[Change]) -> None:
    """Adds to `run.report.impact`. It is called from several threads, before these changes are written."""
    if not (changes := [change for change in planned if change.breaks]):
        return
    try:
        impacts = list(_impacts(run, changes))
    except Exception as error:  # It is advice, and must not keep Atlas from being brought up to date.
        for change in changes:
            run.warn(change.scope, f"the impact downstream could not be worked out: {describe(error)}")
        return
    with _lock:
        told = _told.setdefault(run, set())
        for guid, impact in impacts:
            if (guid, impact.change) not in told:
                told.add((guid, impact.change))
                run.report.impact.append(impact)


def _impacts(run: Run, changes: Sequence[Change]) -> Iterator[tuple[str, Impact]]:
    reader = GraphReader(run.client, run.types)
    shapes = {source.name: source.own_shape for source in run.sources if source.own_shape}
    types = {
        change.guid: shapes[change.scope.source].table_level(change.scope.table or "").type
        for change in changes
        if change.guid and change.scope.source in shapes
    }
    tables = {table.guid: table for table in reader.load(types)}
    breaks = [item for change in changes if change.guid in tables for item in _breaks(change, tables[change.guid])]
    dependents = Dependents.read(reader, [item.guid for item in breaks])
    for guid, scope, what in breaks:
        affected = dependents.of(guid)
        for certain, remark in ((True, ""), (False, BY_TABLE)):
            if listed := tuple(_dependent(item) for item in affected if item.certain is certain):
                yield guid, Impact(scope, what + remark, listed)


def _dependent(item: Affected) -> Dependent:
    return Dependent(item.asset.qualified_name, item.asset.type, item.owner, item.distance)


def _breaks(change: Change, table: Asset) -> Iterator[_Break]:
    if change.action in ("missing", "delete", "rename"):
        what = f"renamed from {table.name}" if change.action == "rename" else "dropped"
        yield _Break(table.guid, change.scope, what)
    for detail in change.breaking:
        column, what = detail.breakage()
        if detail.guid and detail.guid in table.columns:
            yield _Break(detail.guid, change.scope._replace(column=column), what)
