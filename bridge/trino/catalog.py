"""Brings the twins in one Trino catalog into step. All is added before anything is removed, even across tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from bridge.atlas.batches import halving
from bridge.atlas.errors import AtlasError
from bridge.atlas.stored import Stored
from bridge.common.batching import batched
from bridge.context.report import Change
from bridge.context.run import Run
from bridge.model import Scope
from bridge.model.trino import TrinoCatalog
from bridge.sources.base import Source
from bridge.trino.changes import foresee
from bridge.trino.entities import Path
from bridge.trino.journal import Journal
from bridge.trino.plan import Step, View, plan
from bridge.trino.reading import Reader
from bridge.trino.selection import Selection, select
from bridge.trino.writing import Writer

TABLES_AT_ONCE = 50
MOST_READINGS = 4  # Of twins that other writers keep creating.


class CatalogSync:
    """`sources` are all that name this catalog, and they share one namespace."""

    def __init__(self, run: Run, catalog: TrinoCatalog, sources: Sequence[Source]) -> None:
        self._run, self._sources = run, sources
        self._reader = Reader(run, sources[0].naming, catalog)
        self._writer = Writer(run, catalog)
        self._journal = Journal(run, catalog, self._scope_of)
        self._changes: defaultdict[Path, list[Change]] = defaultdict(list)
        # These three go by the path of a table, or of a database for its own twin.
        self._steps: dict[Path, list[Step]] = {}  # What is left to do once all has been added.
        self._failed: set[Path] = set()
        self._related: set[Path] = set()  # The earlier and later names of the tables that were read.
        self._inherited: dict[Path, dict[str, Stored]] = {}

    def sync(
        self, scopes: Sequence[Scope], changes: Iterable[Change], downstream: Iterable[Path], *, has_written: bool
    ) -> None:
        for change in changes:
            self._changes[tuple(name.lower() for name in change.scope[1:3] if name)].append(change)
        paths = filter(None, (*self._changes, *downstream))
        chosen = select(self._run, self._reader, scopes, paths, has_written=has_written)
        try:
            self._add_all(chosen)
            self._finish_all()
        finally:
            self._journal.report()

    def _add_all(self, chosen: Mapping[str, Selection]) -> None:
        """A rename leads on to the table's other name, and people's work has its new twin planned again."""
        successors: set[Path] = set()
        while chosen := {name: selection for name, selection in chosen.items() if self._covers((name,))}:
            list(self._run.writers.map(self._add_database, chosen, chosen.values()))
            steps = [step for some in self._steps.values() for step in some]
            for step in steps:
                if step.successor and step.twin and step.twin.work:
                    self._inherited.setdefault(step.successor, {}).setdefault(step.twin.guid, step.twin.work)
            due = self._related - self._steps.keys() | {path[:2] for path in self._inherited.keys() - successors}
            successors, self._related, chosen = set(self._inherited), set(), defaultdict(Selection)
            for path in (path for path in due if self._covers(path) and self._failed.isdisjoint((path, path[:1]))):
                chosen[path[0]].tables.update(path[1:])

    def _add_database(self, name: str, selection: Selection) -> None:
        path = (name,)
        self._failed.add(path)  # Until its tables have been chosen and tried.
        with self._run.failing_only(self._scope_of(path)):
            self._run.checkpoint()
            held = self._reader.tables_in(name) if selection.listed else ()
            listed = {table for table in held if any(scope.admits(name, table) for scope in selection.listed)}
            tables = list(filter(self._covers, ((name, table) for table in sorted(listed | selection.tables))))
            for batch in batched(tables, TABLES_AT_ONCE):
                halving(batch, self._add_tables, self._refused)
            may_be_empty = any(s.delete and s.path == table for table in tables for s in self._steps.get(table, ()))
            if selection.schema or selection.listed or may_be_empty:
                self._add([path], lambda: self._read_database(name, with_link=True))
            self._failed.discard(path)

    def _read_database(self, name: str, *, with_link: bool = False) -> View:
        return self._foreseen(self._reader.database(name, with_link=with_link), [(name,)])

    def _add_tables(self, paths: Sequence[Path]) -> None:
        def read() -> View:
            database, (view, former) = self._read_database(paths[0][0]), self._reader.tables(paths)
            self._related.update(former)
            view.originals |= database.originals
            view.twins |= database.twins
            return self._foreseen(view, paths)

        self._run.checkpoint()
        self._add(paths, read)

    def _add(self, paths: Sequence[Path], read: Callable[[], View]) -> None:
        inherited = {path: list(works.values()) for path, works in self._inherited.items()}
        for _ in range(MOST_READINGS):
            steps = plan(read(), inherited)
            own = [step for step in steps if step.path[:2] in paths]
            # Of a table's schema, only its existence matters here.
            parents = [Step(s.path, s.twin, None) if s.twin else s for s in steps if s.path[:2] not in paths]
            if self._run.options.dry_run or self._writer.add(parents + own):
                self._journal.added(parents + own)
                self._steps.update({path: [] for path in paths})
                for step in own:
                    self._related.update([step.successor[:2]] if step.successor else ())
                    self._steps[step.path[:2]] += [step] if step.twin and not step.is_idle else []
                return
        raise AtlasError("another run keeps creating its Trino entities. Sync again")

    def _finish_all(self) -> None:
        def finish(database: Path, paths: list[Path]) -> None:
            with self._run.failing_only(self._scope_of(database)):
                for batch in batched(paths, TABLES_AT_ONCE):
                    halving(batch, self._finish, self._refused)

        by_database: defaultdict[Path, list[Path]] = defaultdict(list)
        for path, steps in sorted(self._steps.items(), reverse=True):  # A schema comes after its tables.
            # A renamed table keeps its old twin as it is until the new one is complete.
            needed = {
                name[:length] for name in (path, *(s.successor for s in steps if s.successor)) for length in (1, 2)
            }
            if steps and self._failed.isdisjoint(needed):
                by_database[path[:1]].append(path)
        list(self._run.writers.map(finish, by_database, by_database.values()))

    def _finish(self, paths: Sequence[Path]) -> None:
        self._run.checkpoint()
        steps = [step for path in paths for step in self._steps.get(path, ())]
        if self._run.options.dry_run:
            # Whether a schema's twin would be left empty is not known.
            deleted = [step.twin.guid for step in steps if step.twin and step.delete and len(step.path) > 1]
        else:
            deleted = list(self._writer.finish(steps))
        for step in steps:
            self._journal.finished(step, is_deleted=bool(step.twin and step.twin.guid in deleted))

    def _foreseen(self, view: View, paths: Iterable[Path]) -> View:
        if self._run.options.dry_run:
            foresee(view, {path: self._changes.get(path, ()) for path in paths})
        return view

    def _refused(self, path: Path, error: Exception) -> None:
        self._failed.add(path)
        self._run.fail(self._scope_of(path), f"its Trino entities could not be brought up to date: {error}")

    def _covers(self, path: Path) -> bool:
        return self._run.options.shard.takes(path[0]) and any(source.covers(*path[:2]) for source in self._sources)

    def _scope_of(self, path: Path) -> Scope:
        source = next((source for source in self._sources if source.covers(*path[:2])), self._sources[0])
        return Scope(source.name, path[0], path[1] if len(path) > 1 else None, exact=True)
