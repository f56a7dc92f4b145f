"""Syncs one source: chooses its databases, works through them side by side, and returns to what was left over."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from bridge.atlas import claims
from bridge.atlas.stored import Stored
from bridge.model import Scope, Shape, Unreadable
from bridge.model.errors import suggestion
from bridge.model.scope import is_glob
from bridge.sources.base import Source
from bridge.sync.context import Run
from bridge.sync.database import Catalog, DatabaseSync
from bridge.sync.deletes import WHOLE_ENTITY
from bridge.sync.lineage import Lineage
from bridge.sync.outcome import Permit
from bridge.sync.reconcile import Reconciler

PLANNED_AT_ONCE = 4  # A dry run waits for no write, so more databases at once would only cost memory.
MOST_RETURNS = 4  # To a table that another writer keeps changing.


class SourceSync:
    def __init__(self, run: Run, source: Source, shape: Shape, lineage: Lineage) -> None:
        self._run = run
        self._source = source
        self.reconciler = Reconciler(run, source, shape)
        self._catalog = Catalog(self.reconciler, lineage)
        self.unmappable = self._catalog.unmappable
        self._listed: list[str] = []
        self.matched = False

    def sync(self, scopes: Sequence[Scope]) -> None:
        work = self._select(scopes)
        self._run.count("databases_found", len(work))
        if any(scope.database is None for scope in scopes) and self._run.options.shard.takes(""):
            self._catalog.root_guid()
        self._each(work, self._sync_database)
        self.reconciler.first_pass = False
        if not self._run.options.dry_run:
            self._return_to_unsettled()

    def carry_out(self, permits: Mapping[Scope, Permit]) -> None:
        """Read these once more, since much time may have passed, and remove what is still to be removed."""
        self.reconciler.permits = permits
        self._each(_by_database(permits), self._revisit)
        self._return_to_unsettled()

    def compare_again(self, entities: Iterable[Stored]) -> None:
        """Those of these tables and databases that this source has written."""
        for entity in entities:
            claim = claims.claim_of(entity.group, self._source.reader)
            is_ours = claims.is_ours(entity.group, self.reconciler.identity)
            if is_ours and claim and claim.database and self._source.covers(claim.database, claim.table):
                self.reconciler.again.add(self.reconciler.scope(claim.database, claim.table))
        self._return_to_unsettled()

    def _return_to_unsettled(self) -> None:
        for attempt in range(MOST_RETURNS + 1):
            work, self.reconciler.again = _by_database(self.reconciler.again), set()
            if not work:
                return
            if attempt < MOST_RETURNS:
                self._each(work, self._revisit)
        self._run.report.unfinished.extend(scope for scopes in work.values() for scope in scopes)

    def hint(self, scope: Scope) -> str:
        return suggestion(scope.database, self._listed) if scope.database and not scope.table else ""

    def _select(self, scopes: Sequence[Scope]) -> dict[str, list[Scope]]:
        work: defaultdict[str, list[Scope]] = defaultdict(list)
        patterns = []
        for scope in scopes:
            if (name := self._literal(scope, scope.database)) is None:
                patterns.append(scope)
            else:
                table = self._literal(scope, scope.table)
                work[name].append(scope._replace(database=name, table=scope.table if table is None else table))
        for name in self._all_databases(patterns) if patterns else ():
            work[name].extend(scope for scope in patterns if scope.admits(name))
        takes, covers = self._run.options.shard.takes, self._source.covers
        return {name: chosen for name, chosen in work.items() if chosen and covers(name) and takes(name)}

    def _literal(self, scope: Scope, name: str | None) -> str | None:
        """The one name that a part of a scope stands for, if that is certain without a listing."""
        naming = self._source.naming
        is_certain = name is not None and (scope.exact or (naming.folds_case and not is_glob(name)))
        return naming.fold(name or "") if is_certain else None

    def _all_databases(self, scopes: Sequence[Scope]) -> list[str]:
        """Those that the source lists and, if its list is complete, those that only Atlas still has."""
        reconciler = self.reconciler
        with ThreadPoolExecutor(1, "atlas-reader") as reader:
            ours = reader.submit(list if reconciler.shape.annotates else reconciler.lookup.databases)
            complete = False
            with self._run.costing(*scopes):
                listing = []
                for item in self._source.databases():
                    listing.append(item)
                    if isinstance(item, Unreadable):
                        self._run.fail(reconciler.scope(item.name), item.cause)
                    else:
                        self._listed.append(item)
                complete = len(listing) == len(self._listed)
            self._catalog.databases = {entity.qualified_name: entity for entity in ours.result()}
        names = dict.fromkeys(self._listed)
        if complete:
            held = self._catalog.databases
            for entity in (*held.values(), *reconciler.lookup.deleted_with_tables(held)):
                with self._run.costing(*scopes):
                    records = claims.claims_in(entity.group).values()
                    names.update(dict.fromkeys(claim.database for claim in records if claim.database))
        return list(names)

    def _each(self, work: Mapping[str, list[Scope]], task: Callable[[str, list[Scope]], None]) -> None:
        def attempt(name: str) -> None:
            scopes = [scope._replace(source=self._source.name, database=name) for scope in work[name]]
            with self._run.costing(*(self._as_reported(scope) for scope in scopes)):
                self._run.checkpoint()
                task(name, scopes)

        at_once = self._source.parallel_databases
        with ThreadPoolExecutor(
            min(at_once, PLANNED_AT_ONCE) if self._run.options.dry_run else at_once, "database"
        ) as pool:
            tasks = [pool.submit(attempt, name) for name in work]
            try:
                wait(tasks)
            except BaseException:  # Such as Ctrl-C in a Python caller: the threads must not work on.
                self._run.interrupted = True
                raise

    @staticmethod
    def _as_reported(scope: Scope) -> Scope:
        return scope._replace(exact=True) if scope.table is None else scope

    def _sync_database(self, name: str, scopes: list[Scope]) -> None:
        database = DatabaseSync(self._catalog, name)
        tables = [self._literal(scope, scope.table) for scope in scopes]
        if None in tables:
            database.sync_listing(scopes)
        else:
            database.sync_named([table for table in dict.fromkeys(tables) if table and database.covers(table)])
        self.matched |= database.matched
        self._run.count("databases_read")

    def _revisit(self, name: str, scopes: list[Scope]) -> None:
        database = DatabaseSync(self._catalog, name)
        tables = {scope.table: WHOLE_ENTITY in self.reconciler.permits.get(scope, ()) for scope in scopes}
        database.sync_named([table for table, deleting in tables.items() if table and not deleting])
        if doomed := [table for table, deleting in tables.items() if table and deleting]:
            database.delete_tables(doomed)
        if None in tables:
            database.sync_container()


def _by_database(scopes: Iterable[Scope]) -> dict[str, list[Scope]]:
    work: defaultdict[str, list[Scope]] = defaultdict(list)
    for scope in scopes:
        if scope.database is not None:
            work[scope.database].append(scope)
    return work
