"""MySQL and MariaDB. Their information_schema hides whatever is not granted, down to single columns."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from sqlalchemy import URL, Connection, Engine, inspect
from sqlalchemy.exc import DBAPIError

from bridge.model import SourceError
from bridge.sources.sql.catalog import CONNECT_SECONDS, LOCK_SECONDS, Catalog, Definitions, reflect, select
from bridge.sources.sql.constants import set_view_query
from bridge.sources.sql.definitions import TABLE, VIEW, ColumnDefinition, Definition
from bridge.sources.sql.settings import BaseSqlSettings

_LOCAL_HOST = re.compile(r"|localhost|127\.[\d.]+|::1")
_NO_SUCH_DATABASE = 1049
_NO_SUCH_TABLE = 1146
_WHERE = "WHERE table_schema = :schema AND table_name IN :names"
_LISTING = """
    SELECT table_name, table_type FROM information_schema.tables
    WHERE table_schema = :schema AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')"""
_COMMENTS = f"SELECT table_name, table_comment FROM information_schema.tables {_WHERE}"
_VIEWS = f"SELECT table_name, view_definition FROM information_schema.views {_WHERE}"
_COLUMNS = f"""
    SELECT table_name, column_name, column_type, is_nullable, column_default, extra, column_comment
    FROM information_schema.columns {_WHERE} ORDER BY ordinal_position"""


class MySql(Catalog):
    system_schemas = frozenset({"information_schema", "mysql", "performance_schema", "sys"})
    synonyms = frozenset({"mariadb"})

    def __init__(self, url: URL, settings: BaseSqlSettings) -> None:
        super().__init__(url, settings)
        self.system = "mysql"
        self.default_port = 3306
        self.database = None

    def create_engine(self, url: URL | None = None, **options: Any) -> Engine:
        if self.url.get_driver_name() in ("pymysql", "mysqldb"):
            waits = {"connect_timeout": CONNECT_SECONDS, "read_timeout": int(self.settings.timeout.total_seconds())}
            url = self.url.set(query={"charset": "utf8mb4", **{k: str(v) for k, v in waits.items()}, **self.url.query})
        return super().create_engine(url, **options)

    def begin(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SET SESSION lock_wait_timeout = {LOCK_SECONDS}")
        connection.exec_driver_sql("START TRANSACTION READ ONLY")

    @cached_property
    def server_id(self) -> str:
        """A server's own id changes with a failover, so it serves only where a tunnel or socket hides the address."""
        if not _LOCAL_HOST.fullmatch(self.host):
            return super().server_id
        with self.connect() as connection:
            own_id = "CONCAT(@@hostname, ':', @@port)" if _is_mariadb(connection) else "@@server_uuid"
            return str(select(connection, f"SELECT {own_id}")[0][0])

    def product(self) -> str:
        with self.connect() as connection:
            return "MariaDB" if _is_mariadb(connection) else "MySQL"

    def only_schema(self) -> str | None:
        return self.url.database or None

    def listing(self, connection: Connection, schema: str) -> dict[str, str]:
        return {name: VIEW if kind == VIEW else TABLE for name, kind in select(connection, _LISTING, schema=schema)}

    def confirm_gone(self, connection: Connection, schema: str, table: str | None = None) -> None:
        """Privileges are checked first, so "does not exist" is said only to those who would have seen it."""
        name = ".".join(map(connection.dialect.identifier_preparer.quote_identifier, filter(None, (schema, table))))
        try:
            connection.exec_driver_sql(f"SHOW CREATE {'TABLE' if table else 'DATABASE'} {name}")
        except DBAPIError as error:
            code = getattr(error.orig, "errno", None) or next(iter(getattr(error.orig, "args", ())), None)
            if code in (_NO_SUCH_DATABASE, _NO_SUCH_TABLE):
                return
            raise
        raise SourceError("it exists, but is not listed under this name")

    def describe(self, connection: Connection, schema: str, types: Mapping[str, str]) -> Definitions:
        where = {"schema": schema, "names": list(types)}
        # These comparisons ignore letter case, although table names do not.
        tables = {
            name: Definition(name, types[name], comment if types[name] == TABLE else None)
            for name, comment in select(connection, _COMMENTS, **where)
            if name in types
        }
        for name, column, type_name, nullable, default, extra, comment in select(connection, _COLUMNS, **where):
            if name in tables:
                sql = _default_sql(default, extra, _is_mariadb(connection))
                tables[name].columns.append(ColumnDefinition(column, type_name, nullable == "YES", sql, comment))
        for name, sql in select(connection, _VIEWS, **where):
            if name in tables and sql:
                # MySQL leaves the names that CREATE VIEW gave to the columns out of the definition.
                set_view_query(tables[name], sql)
        inspector = inspect(connection)
        # Reflection reads SHOW CREATE TABLE, which shows every column or is refused.
        declared = dict(reflect(inspector.get_multi_columns, schema, list(tables)))
        for name, table in tables.items():
            if name not in declared or not table.columns:
                raise SourceError("its columns cannot be listed: a grant is missing, or it is a view that is broken")
            if len(table.columns) < len(declared[name]):
                raise SourceError("some of its columns are hidden. Grant REFERENCES or SELECT on the whole table")
        self.add_keys(inspector, schema, tables)
        self.add_indexes(inspector, schema, tables)
        return tables


def _is_mariadb(connection: Connection) -> bool:
    return bool(getattr(connection.dialect, "is_mariadb", False))


def _default_sql(default: str | None, extra: str, mariadb: bool) -> str | None:
    """MariaDB reports a default as SQL. MySQL reports the bare value, which masking would take for code."""
    if default is None or mariadb:
        return default
    return default if "DEFAULT_GENERATED" in extra and "'" not in default else "?"
