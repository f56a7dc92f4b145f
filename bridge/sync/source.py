"""Syncs one source: chooses its databases, works through them side by side, and retries what a pass has left."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bridge.atlas.stored import Stored, Summary
from bridge.common.errors import suggestion
from bridge.model import Scope, Unreadable
from bridge.model.scope import is_glob
from bridge.sources.base import Hints
from bridge.state.group import is_ours
from bridge.state.ownership import ownership_of, ownerships_in
from bridge.sync.database import DatabaseSync
from bridge.sync.parts import SourceParts
from bridge.sync.passes import Leftovers, Pass
from bridge.sync.planning.losses import Allowed

PLANNED_AT_ONCE = 4  # A dry run waits for no write, so more databases at once would only cost memory.
MOST_RETRIES = 4  # Of a table that another writer keeps changing.


class SourceSync:
    database_type = DatabaseSync

    def __init__(self, parts: SourceParts) -> None:
        self.parts, self._run, self._source = parts, parts.run, parts.source
        self.left = Leftovers()  # The sum of what its passes have returned.
        self._listed: list[str] = []

    def sync(self, scopes: Sequence[Scope], *, is_single_table: bool) -> None:
        self._source.hints = Hints(scopes, self.parts.lookup.attributes)
        first, work = Pass(is_first=True, is_single_table=is_single_table), self._select(scopes)
        self._run.count_once("databases_found", self._source, map(self._database_key, work))
        if any(scope.database is None for scope in scopes) and self._run.options.shard.takes(""):
            self.database_type(self.parts, first, "").root_guid()
        self.left.add(self._each(work, first, self._sync_database))
        if not self._run.options.dry_run:
            self._retry(replace(first, is_first=False))

    def carry_out(self, allowed: Mapping[Scope, Allowed]) -> None:
        """Read these scopes again, since much time may have passed, and remove what is still to be removed."""
        for scope in [scope for scope in allowed if self.left.waiting[scope].change.action == "delete"]:
            del self.left.waiting[scope]  # The next pass reports it, if it is still gone.
        self.left.retry |= allowed.keys()
        self._retry(Pass(allowed=allowed))

    def compare_again(self, entities: Iterable[Stored]) -> None:
        """Those of these tables and databases that this source has written."""
        for entity in entities:
            held = ownership_of(entity.group, self._source.reader)
            is_covered = held and held.database and self._source.covers(held.database, held.table)
            if held and is_covered and is_ours(entity.group, self.parts.identity):
                self.left.retry.add(self.parts.scope(held.database, held.table))
        self._retry(Pass())

    def hint(self, scope: Scope) -> str:
        return suggestion(scope.database, self._listed) if scope.database and not scope.table else ""

    def _retry(self, this_pass: Pass) -> None:
        def sync_again(database: DatabaseSync, scopes: list[Scope]) -> None:
            database.sync_again(dict.fromkeys(scope.table for scope in scopes))

        for _ in range(MOST_RETRIES + bool(this_pass.allowed)):
            work: defaultdict[str, list[Scope]] = defaultdict(list)
            for scope in sorted(self.left.retry, key=str):
                work[scope.database or ""].append(scope)
            work.pop("", None)  # The server itself has nothing to lose.
            self.left.retry = set()
            if not work:
                return
            current = replace(this_pass, waiting=set(self.left.waiting), contended=set(self.left.contended))
            self.left.add(self._each(work, current, sync_again))
        self._run.report.unfinished.extend(self.left.retry)
        self.left.retry = set()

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
        stored, is_complete = self._run.readers.submit(self._stored_databases), False
        with self._run.failing_only(*scopes):
            is_complete = self._list_databases()
        held = self.parts.databases = {entity.qualified_name: entity for entity in stored.result()}
        names = dict.fromkeys(self._listed)
        for entity in (*held.values(), *self.parts.lookup.deleted_with_tables(held)) if is_complete else ():
            with self._run.failing_only(*scopes):
                names |= {each.database: None for each in ownerships_in(entity.group).values() if each.database}
        return list(names)

    def _list_databases(self) -> bool:
        """Returns whether all could be read."""
        is_complete = True
        for item in self._source.databases():
            if isinstance(item, Unreadable):
                self._run.fail(self.parts.scope(item.name), item.cause)
                is_complete = False
            else:
                self._listed.append(item)
        return is_complete

    def _stored_databases(self) -> Sequence[Summary]:
        if not self._run.options.backfill:
            self.parts.drift.read_early()
        self.parts.merger.roots(self.parts.lookup.roots())
        databases = self.parts.merger.databases(self.parts.lookup.databases())
        if databases and not self._run.options.backfill:
            self.parts.drift.start()
        return databases

    def _each(
        self, work: Mapping[str, list[Scope]], this_pass: Pass, task: Callable[[DatabaseSync, list[Scope]], None]
    ) -> Leftovers:
        """One pass over these databases."""

        def attempt(name: str) -> Leftovers:
            database = self.database_type(self.parts, this_pass, name)
            scopes = [scope._replace(source=self._source.name, database=name) for scope in work[name]]
            with self._run.failing_only(*(scope._replace(exact=scope.exact or not scope.table) for scope in scopes)):
                self._run.checkpoint()
                task(database, scopes)
            return database.left

        at_once, left = self._source.parallel_databases, Leftovers()
        at_once = min(at_once, PLANNED_AT_ONCE) if self._run.options.dry_run else at_once
        with ThreadPoolExecutor(at_once, "database") as pool:
            try:
                for each in pool.map(attempt, work):
                    left.add(each)
            except BaseException:  # After Ctrl-C in a Python caller, the threads must not work on.
                self._run.interrupted = True
                raise
        return left

    def _sync_database(self, database: DatabaseSync, scopes: list[Scope]) -> None:
        tables = [self._literal(scope, scope.table) for scope in scopes]
        if None in tables:
            database.sync_listing(scopes)
        else:
            database.sync_named([table for table in dict.fromkeys(tables) if table and database.covers(table)])
        self._run.count_once("databases_read", self._source, [self._database_key(scopes[0].database or "")])

    def _database_key(self, name: str) -> tuple[str, str]:
        return self.parts.shape.database.type, self._source.naming.qualified_name(name)
