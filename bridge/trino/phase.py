"""The last phase of a run: the twins of what is in scope, and of what lies downstream of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from bridge.atlas import typedefs
from bridge.atlas.stored import GROUP, Json
from bridge.atlas.types import TypeRegistry
from bridge.context.run import Run
from bridge.model import Scope
from bridge.model.trino import TrinoCatalog
from bridge.sources.base import Source
from bridge.state import trino_records, trino_types
from bridge.trino.catalog import CatalogSync
from bridge.trino.changes import Changes
from bridge.trino.entities import Path
from bridge.trino.selection import downstream


class TwinPhase:
    """It is created at the start of a run, so that it hears of every change."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._changes = Changes(dry_run=run.options.dry_run)
        run.listeners += [self._changes.note] if any(source.trino_catalogs for source in run.sources) else []

    def sync(self, scopes: Mapping[Source, Sequence[Scope]], jobs: Collection[str], *, has_lost_edges: bool) -> None:
        """Called once the Hive entities are final and their classifications have propagated.

        `jobs` names the lineage records of the jobs and queries that the run has read.
        """
        run, has_written = self._run, self._run.has_written
        catalogs: defaultdict[TrinoCatalog, list[Source]] = defaultdict(list)
        for source in run.sources:
            for catalog in source.trino_catalogs:
                catalogs[catalog].append(source)
        everything = list(dict.fromkeys(scope for some in scopes.values() for scope in some))
        changed = dict(self._changes.by_scope)
        # An edge that a job has lost may be purged, and then nothing leads to the tables that lay behind it.
        lost_edges = bool(jobs and has_lost_edges) or any(
            change[:2] == ("delete", "process") for scope in changed if scope.table is None for change in changed[scope]
        )

        @cache
        def reached() -> list[tuple[str, Path]]:
            starts = {
                s: [*scopes.get(s, ()), *(scope for scope in changed if scope.source == s.name)] for s in run.sources
            }
            return list(downstream(run, starts, jobs, [change for some in changed.values() for change in some]))

        for catalog, sources in catalogs.items():
            with run.failing_only(*everything):
                run.checkpoint()
                run.define(needed_types(run.types))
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


def needed_types(types: TypeRegistry) -> Iterator[Json]:
    """What to define before twins are written. A Trino type that Atlas has is used as it is, whoever defined it."""
    yield from (definition for definition in trino_types.DEFINITIONS if not types.get(definition["name"]))
    if not types.metadata_attribute(GROUP, trino_records.ATTRIBUTE):
        yield typedefs.metadata_group(
            GROUP, {trino_records.ATTRIBUTE: "The classifications that atlas-bridge has applied to this Trino entity."}
        )
