"""The `sql` source: one database's schemas and tables."""

import re
import string
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from bridge.common.batching import batched
from bridge.common.text import counted
from bridge.model import Container, Gone, Naming, Reference, SourceError, Table, Unreadable
from bridge.model.settings import is_resolved
from bridge.sources.base import Context, Probe, Source
from bridge.sources.shared.servers import is_same_server
from bridge.sources.sql.catalog import Catalog, cause
from bridge.sources.sql.settings import BaseSqlSettings
from bridge.sources.sql.sqlite import Sqlite
from bridge.sources.sql.tables import RDBMS, to_table
from bridge.sources.sql.urls import REDSHIFT_PORT, open_catalog
from bridge.sql.dialects import DIALECTS

TABLES_PER_QUERY = 1000
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# OpenLineage names a cluster or a workgroup `NAME.REGION`.
_REDSHIFT_HOST = re.compile(r"\A([\w-]+)\.[\w-]+\.([\w-]+)\.redshift(?:-serverless)?\.amazonaws\.com(?:\.cn)?\Z", re.I)
_DEFAULT_SCHEMAS = {"postgres": "public", "mssql": "dbo"}


class _SqliteNaming(Naming):
    def fold(self, name: str) -> str:
        """Views and keys may spell a name in any case, but only ASCII letters count as the same."""
        return name.translate(_ASCII_LOWER)


class SqlSource(Source):
    shape = RDBMS
    parallel_databases = 4
    lookalike = "another server, and one of the two is a physical copy"
    settings: BaseSqlSettings

    def __init__(self, settings: BaseSqlSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._context = context
        self._has_login = is_resolved(settings.url, settings.password)
        is_sqlite = self._has_login and isinstance(self.catalog, Sqlite)
        self.naming = _SqliteNaming(settings.namespace, folds_case=True) if is_sqlite else Naming(settings.namespace)
        if self._has_login and self.catalog.system in DIALECTS:
            self.sql_dialect = self.catalog.system
        self.engines = ("postgres", "redshift") if self._has_login and self.catalog.system == "postgres" else ()

    @cached_property
    def catalog(self) -> Catalog:
        return open_catalog(self.settings, self._context)

    def identity(self) -> str:
        return self.settings.identity(self.settings.catalog_id or self.catalog.catalog_id())

    def signs(self) -> Iterable[str]:
        return () if self.settings.catalog_id else self.catalog.signs()

    def covers(self, database: str, table: str | None = None) -> bool:
        catalog = self.catalog if self._has_login else None
        if catalog and (catalog.is_system_schema(database) or catalog.only_schema() not in (None, database)):
            return False
        return super().covers(database, table)

    def root(self) -> Container:
        host, port, product = self.catalog.url.host, self.catalog.port, self.catalog.product()
        attributes = {"rdbms_type": product, "platform": product, "hostname": host, "port": port}
        return Container(self.settings.namespace, attributes=attributes)

    def databases(self) -> Iterable[str]:
        return sorted(name for name in self._schemas if not self.catalog.is_system_schema(name))

    def database(self, name: str) -> Container | Gone:
        with self.catalog.connect() as connection:
            if found := self.catalog.schemas(connection).get(name):
                return found
            self.catalog.confirm_gone(connection, name)
        return Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        with self.catalog.connect() as connection:
            listed = self.catalog.listing(connection, database)
        yield from self._read(database, {name: listed[name] for name in sorted(listed) if wanted(name)})

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        with self.catalog.connect() as connection:
            listed = self.catalog.listing(connection, database)
            spelled = {self.naming.fold(name): name for name in listed}
            present = [spelled[key] for key in map(self.naming.fold, names) if key in spelled]
            absent = [self._absent(connection, database, n) for n in names if self.naming.fold(n) not in spelled]
        yield from absent
        answers = {answer.name: answer for answer in self._read(database, {name: listed[name] for name in present})}
        for name in present:
            yield answers.get(name) or Unreadable(name, "it was dropped or replaced while it was being read")

    def owns(self, reference: Reference) -> bool:
        if reference.system != self.catalog.system and reference.system not in self.catalog.synonyms:
            return False
        host, port = self.catalog.host, self.catalog.port
        default_port = REDSHIFT_PORT if reference.system == "redshift" else self.catalog.default_port
        hosts = (host or "", _REDSHIFT_HOST.sub(r"\1.\2", host or ""))
        here = reference.place == self.naming.suffix or bool(
            host and port and any(is_same_server(reference.place, each, [port], default_port) for each in hosts)
        )
        return here and self._is_in_reach(reference.path)

    def sql_home(self) -> Reference:
        return self.settings.reference(self.catalog.system)

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        if not self._is_in_reach(path):
            return None
        schema, table = path[-2:]
        # JDBC jobs write `database.table` for a table in the default schema.
        if len(path) == 2 and schema == self.catalog.database and schema not in self._schemas:
            schema = _DEFAULT_SCHEMAS.get(self.catalog.system, schema)
        return schema, table

    def probes(self) -> Iterable[Probe]:
        return (
            Probe("connect", self._probe_connection, "Check the URL, the password and that the user may connect."),
            Probe("read table definitions", self._probe_tables, "Grant what docs/sources/sql.md lists."),
        )

    @cached_property
    def _schemas(self) -> Collection[str]:
        with self.catalog.connect() as connection:
            return self.catalog.schemas(connection).keys()

    def _is_in_reach(self, path: tuple[str, ...]) -> bool:
        """Whether the path can name one of our tables, and not one of another database on the same server."""
        if len(path) not in (2, 3) or self.catalog.only_schema() not in (None, path[-2]):
            return False
        return len(path) == 2 or self.catalog.database in (None, path[0])

    def _absent(self, connection: Connection, schema: str, name: str) -> Gone | Unreadable:
        try:
            self.catalog.confirm_gone(connection, schema, name)
        except (SQLAlchemyError, SourceError) as error:
            self._begin_again(connection)
            return Unreadable(name, cause(error))
        return Gone(name)

    def _begin_again(self, connection: Connection) -> None:
        connection.rollback()
        self.catalog.begin(connection)

    def _read(self, schema: str, types: Mapping[str, str]) -> Iterator[Table | Unreadable]:
        """No transaction stays open while the caller writes to Atlas: it would hold up the database's own DDL."""
        for names in batched(types, TABLES_PER_QUERY):
            with self.catalog.connect() as connection:
                batch = list(self._describe(connection, schema, names, types))
            yield from batch

    def _describe(
        self, connection: Connection, schema: str, names: list[str], types: Mapping[str, str]
    ) -> Iterator[Table | Unreadable]:
        """One table that is denied, locked or broken fails a bulk query, so halve the batch until it stands alone."""
        dialect = self.catalog.sql_dialect()
        home = self.settings.reference(self.catalog.system, *filter(None, (self.catalog.database, schema)))
        deadline = time.monotonic() + self.settings.timeout.total_seconds()
        pending = [names]
        while pending:
            batch = pending.pop()
            try:
                found = self.catalog.describe(connection, schema, {name: types[name] for name in batch})
            except (SQLAlchemyError, SourceError) as error:
                self._begin_again(connection)
                if len(batch) > 1 and time.monotonic() < deadline:
                    pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
                else:
                    yield from (Unreadable(name, cause(error)) for name in batch)
            else:
                yield from (to_table(found[name], schema, dialect, home) for name in batch if name in found)

    def _probe_connection(self) -> str:
        schemas = [name for name in self.databases() if self.covers(name)]
        if not schemas:
            raise SourceError("no schema that the config asks for can be seen")
        return f"{self.identity()}, {counted(len(schemas), 'schema')}"

    def _probe_tables(self) -> str | None:
        """Tables and views need different grants, so try one of each in every schema."""
        seen = 0
        for schema in filter(self.covers, self.databases()):
            with self.catalog.connect() as connection:
                listed = self.catalog.listing(connection, schema)
            samples = {kind: name for name, kind in listed.items() if self.covers(schema, name)}
            seen += len(samples)
            for answer in self.tables_named(schema, samples.values()):
                if isinstance(answer, Unreadable):
                    raise SourceError(f"{schema}.{answer.name}: {answer.cause}")
        return None if seen else "no table can be seen"
