"""The last phase of a run: the twins of what is in scope, and of what lies downstream of it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from bridge.atlas import trino_types
from bridge.model import Scope
from bridge.model.trino import TrinoCatalog
from bridge.sources.base import Source
from bridge.sync.context import Run
from bridge.sync.trino.catalog import CatalogSync
from bridge.sync.trino.entities import Path
from bridge.sync.trino.selection import downstream


def sync_twins(run: Run, scopes: Mapping[Source, Sequence[Scope]], jobs: Collection[str], *, has_written: bool) -> None:
    """Called once the Hive entities are final and their classifications have propagated.

    `jobs` names the lineage records of the jobs and queries that the run has read.
    """
    catalogs: defaultdict[TrinoCatalog, list[Source]] = defaultdict(list)
    for source in run.sources:
        for catalog in source.trino_catalogs:
            catalogs[catalog].append(source)
    everything = list(dict.fromkeys(scope for some in scopes.values() for scope in some))
    changed = dict(run.changes.by_scope)
    # An edge that a job has lost may be purged, and then nothing leads to the tables that lay behind it.
    lost_edges = bool(jobs and run.report.counts["column_edges_removed"]) or any(
        change[:2] == ("delete", "process") for scope in changed if scope.table is None for change in changed[scope]
    )

    @cache
    def reached() -> list[tuple[str, Path]]:
        starts = {s: [*scopes.get(s, ()), *(scope for scope in changed if scope.source == s.name)] for s in run.sources}
        return list(downstream(run, starts, jobs))

    for catalog, sources in catalogs.items():
        with run.costing(*everything):
            run.checkpoint()
            run.define(trino_types.needed(run.types))
            naming = sources[0].naming
            # Another source may write the same entities without naming the Trino catalog.
            peers = {source.name for source in run.sources if source.shape and source.naming == naming}
            own = [scope for scope in everything if scope.source in peers and scope.runs is None]
            own += [Scope(sources[0].name)] if lost_edges else []
            is_whole = any(scope.is_whole_source for scope in own)
            below = [] if is_whole else [path for namespace, path in reached() if namespace == naming.namespace]
            changes = [change for scope in changed if scope.source in peers for change in changed[scope]]
            writes_before = run.client.writes
            CatalogSync(run, catalog, sources).sync(own, changes, below, has_written=has_written)
            if is_whole and run.client.writes > writes_before:
                run.search.catch_up()  # The next run finds by search a twin whose classification was removed.
