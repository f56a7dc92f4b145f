"""The `clickhouse` source."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property

from bridge.common.batching import batched
from bridge.model import Container, Cursor, Gone, Naming, Query, Reference, SourceError, Table, Unreadable
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.clickhouse import marts
from bridge.sources.clickhouse.lineage import SYSTEM, ClickHouseLineage
from bridge.sources.clickhouse.query_log import QueryLog
from bridge.sources.clickhouse.server import NO_DEFINITION, SYNTAX_ERROR, UNKNOWN_TABLE, QueryError, Server, quoted
from bridge.sources.clickhouse.settings import BaseClickHouseSettings
from bridge.sources.clickhouse.system import INNER, TableRow, read_tables
from bridge.sources.clickhouse.tables import CLICKHOUSE, to_table

NAMES_PER_QUERY = 500
_DETACHED = "system.detached_tables"
_SYSTEM_DATABASES = frozenset({"system", "information_schema", "INFORMATION_SCHEMA", "_temporary_and_external_tables"})
_LOCAL_ENGINES = frozenset({"Atomic", "Ordinary", "Replicated", "Shared", "Memory", "Lazy", "Overlay"})


class ClickHouseSource(Source):
    shape = CLICKHOUSE
    sql_dialect = "clickhouse"
    parallel_databases = 4
    engines = ("clickhouse",)
    settings: BaseClickHouseSettings

    def __init__(self, settings: BaseClickHouseSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = Naming(settings.namespace)
        self._server = Server(settings, context.folder)
        self._log = QueryLog(self._server, settings)
        self._lineage = ClickHouseLineage(settings, cache(self._find_tables))
        self._sees_all_of = cache(self._check_grant)
        self._unclaimed: dict[str, dict[str, TableRow]] | None = None
        self._lock = threading.Lock()

    def identity(self) -> str:
        return self.settings.identity(self.settings.catalog_id or self._catalog_id)

    def covers(self, database: str, table: str | None = None) -> bool:
        return database not in _SYSTEM_DATABASES and super().covers(database, table)

    def root(self) -> Container:
        return Container(self.settings.namespace, attributes={"hostname": self._server.host, "port": self._server.port})

    def databases(self) -> Iterable[str]:
        return sorted(self._databases.keys() - _SYSTEM_DATABASES)

    def database(self, name: str) -> Container | Gone:
        if found := self._databases.get(name):
            return found
        # Unlike the listing, which hides what is not granted, this is refused.
        if self._server.holds(f"EXISTS DATABASE {quoted(name)}"):
            raise SourceError("it exists, but was not listed")
        return Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        rows = self._claim(database)
        yield from self._records(rows, sorted(filter(wanted, rows)))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        for batch in batched(names, NAMES_PER_QUERY):
            needed = marts.with_partners(self.settings.data_marts, batch)
            rows = read_tables(self._server, [database], self.settings.statistics, needed)[database]
            yield from self._records(rows, [name for name in batch if name in rows])
            if absent := [name for name in batch if name not in rows]:
                detached = self._detached(database)
                yield from (self._absent(database, name, detached) for name in absent)

    def flows(self, history: History) -> Iterable[Query | Cursor]:
        return self._log.read(history, self._covered()) if self.settings.jobs and not history.runs else ()

    def sql_home(self) -> Reference:
        return self.settings.reference(SYSTEM)

    def owns(self, reference: Reference) -> bool:
        if reference.system != SYSTEM:
            return False
        return reference.place == self.naming.suffix or self._server.is_at(reference.place)

    def probes(self) -> Iterator[Probe]:
        yield Probe("connect", self.identity, "Check the URL and the login, and GRANT SELECT ON system.macros.")
        yield Probe("read table definitions", self._probe_tables, "GRANT SHOW ON DATABASE.* for each database.")
        yield Probe("see detached tables", self._probe_detached, "GRANT SELECT ON system.detached_tables.")
        if self.settings.statistics:
            yield Probe("read statistics", self._probe_parts, "GRANT SELECT ON system.parts, or set statistics: false.")
        if self.settings.jobs and self.settings.lineage:
            yield Probe("read the query log", self._log.probe, "GRANT SELECT ON system.query_log, or set jobs: false.")

    @cached_property
    def _catalog_id(self) -> str:
        """Replicas, which one address may reach in turn, must count as one catalog, but each has its own UUID."""
        macros = {row[0]: row[1] for row in self._server.select("SELECT macro, substitution FROM system.macros")}
        if "replica" in macros:
            return f"{SYSTEM}:{self._server.host}:{self._server.port}/{macros.get('cluster', '')}"
        return f"{SYSTEM}:{self._server.select('SELECT toString(serverUUID())')[0][0]}"

    @cached_property
    def _databases(self) -> Mapping[str, Container]:
        rows = self._server.select("SELECT name, engine, comment FROM system.databases")
        return {name: Container(name, text or None, attributes={"engine": engine}) for name, engine, text in rows}

    def _covered(self) -> list[str]:
        return list(filter(self.covers, self._databases))

    def _claim(self, database: str) -> Mapping[str, TableRow]:
        """The first call reads all local databases at once. One that stands for another server may hang or fail."""
        with self._lock:
            if self._unclaimed is None:
                self._unclaimed = {}
                local = [n for n in self._covered() if self._databases[n].attributes["engine"] in _LOCAL_ENGINES]
                with suppress(SourceError):  # Each is then read by itself, and reports its own failure.
                    self._unclaimed.update(read_tables(self._server, local, self.settings.statistics))
            if database in self._unclaimed:
                return self._unclaimed.pop(database)
        return read_tables(self._server, [database], self.settings.statistics)[database]

    def _records(self, rows: Mapping[str, TableRow], names: Iterable[str]) -> Iterator[Table | Unreadable]:
        filled = marts.filled_tables(self.settings.data_marts, rows)
        mart_of = {**{table: table for table in filled.values()}, **filled}
        for row in map(rows.__getitem__, names):
            if not row.ddl:
                yield Unreadable(row.name, "its definition is hidden. Grant SHOW COLUMNS on the whole table")
                continue
            mart = self.naming.qualified_name(row.database, mart_of[row.name]) if row.name in mart_of else None
            try:
                flows = None if self._may_fill_hidden(row, mart) else self._lineage.flows(row, filled.get(row.name))
            except SourceError as error:
                yield Unreadable(row.name, str(error))
                continue
            table = to_table(row, mart)
            unknown = ("tables that it links to may be hidden, so its lineage stays as it is",) if flows is None else ()
            yield table._replace(query=self._lineage.query(row), flows=flows, warnings=table.warnings + unknown)

    def _may_fill_hidden(self, row: TableRow, mart: str | None) -> bool:
        looks_like_one = row.engine == "View" and marts.table_names(self.settings.data_marts, row.name)
        return bool(looks_like_one) and not mart and not self._sees_all_of(row.database)

    def _find_tables(self, database: str, is_pattern: bool, pattern: str) -> Sequence[tuple[str, str]] | None:
        if not self._sees_all_of(None if is_pattern else database):
            return None
        # ClickHouse's regular expressions cannot run away; Python's can, so the server does the matching.
        where = "match(database, {database:String})" if is_pattern else "database = {database:String}"
        sql = f"SELECT database, name FROM system.tables WHERE {where} AND match(name, {{pattern:String}})"
        rows = self._server.select(sql, database=database, pattern=pattern)
        return sorted((row[0], row[1]) for row in rows if not row[1].startswith(INNER))

    def _check_grant(self, database: str | None) -> bool:
        """Whether every table can be seen, in one database or in all."""
        if database is not None and self._sees_all_of(None):
            return True
        try:
            return self._server.holds(f"CHECK GRANT SHOW TABLES ON {quoted(database) if database else '*'}.*")
        except QueryError as error:
            if error.code == SYNTAX_ERROR:  # An older server cannot say.
                return True
            raise

    def _detached(self, database: str) -> Collection[str] | None:
        sql = f"SELECT table FROM {_DETACHED} WHERE database = {{database:String}}"
        try:
            return {row[0] for row in self._server.select(sql, database=database)}
        except QueryError as error:
            if error.code == UNKNOWN_TABLE:  # An older server cannot say.
                return None
            raise

    def _has_definition(self, table: str) -> bool:
        """A detached table keeps its definition, and a dropped one does not."""
        try:
            self._server.select(f"SHOW CREATE TABLE {table}")
        except QueryError as error:
            if error.code in NO_DEFINITION:
                return False
            raise
        return True

    def _absent(self, database: str, name: str, detached: Collection[str] | None) -> Gone | Unreadable:
        table = quoted(database, name)
        try:
            if self._server.holds(f"EXISTS TABLE {table}"):
                return Unreadable(name, "it exists, but was not listed")
            is_detached = self._has_definition(table) if detached is None else name in detached
        except SourceError as error:
            return Unreadable(name, str(error))
        return Unreadable(name, "it is detached") if is_detached else Gone(name)

    def _probe_tables(self) -> str | None:
        databases = self._covered()
        if not databases:
            raise SourceError("no database that the config asks for can be seen")
        for database, rows in read_tables(self._server, databases, statistics=False).items():
            for answer in self._records(rows, (name for name in rows if self.covers(database, name))):
                if isinstance(answer, Unreadable):
                    raise SourceError(f"{database}.{answer.name}: {answer.cause}")
        partly = [database for database in databases if not self._sees_all_of(database)]
        return f"only some tables are granted in {', '.join(partly)}" if partly else None

    def _probe_detached(self) -> None:
        self._detached("default")

    def _probe_parts(self) -> None:
        self._server.select("SELECT * FROM system.parts LIMIT 0")
