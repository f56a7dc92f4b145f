"""Any database, through SQLAlchemy's reflection. A subclass adds what its system can tell beyond that."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine, Inspector, NullPool, bindparam, create_engine, inspect, text
from sqlalchemy.engine.reflection import ObjectKind, ObjectScope
from sqlalchemy.exc import CompileError, SAWarning, SQLAlchemyError, StatementError

from bridge.model import Container, SourceError
from bridge.sources.sql.definitions import (
    MATERIALIZED_VIEW,
    TABLE,
    VIEW,
    ColumnDefinition,
    Definition,
    ForeignKey,
    Index,
)
from bridge.sources.sql.settings import BaseSqlSettings

CONNECT_SECONDS = 10
LOCK_SECONDS = 2  # A table that a load has locked must not hold up the others.
_DEFAULT_PORTS = {"mssql": 1433, "oracle": 1521}

Definitions = dict[str, Definition]


class Catalog:
    system_schemas: ClassVar[frozenset[str]] = frozenset({"information_schema", "sys"})
    synonyms: ClassVar[frozenset[str]] = frozenset({"sqlserver"})  # Other names of the system in references.
    index_options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, url: URL, settings: BaseSqlSettings) -> None:
        self.url = url
        self.settings = settings
        self.system = url.get_backend_name()
        self.default_port = _DEFAULT_PORTS.get(self.system)
        self.database = url.database  # What stands before the schema in a name of three parts.
        self.engine = self.create_engine()
        # These quote DDL that reflection passed over, default values and all.
        warnings.filterwarnings("ignore", category=SAWarning)

    def create_engine(self, url: URL | None = None, **options: Any) -> Engine:
        return create_engine(url or self.url, poolclass=NullPool, hide_parameters=True, **options)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection in a transaction that is never committed."""
        try:
            with self.engine.connect() as connection:
                self.begin(connection)
                yield connection
        except SQLAlchemyError as error:
            raise SourceError(cause(error)) from None

    def begin(self, connection: Connection) -> None:
        """Make the transaction read-only and bound its waits, where the system can."""

    def catalog_id(self) -> str:
        return f"{self.system}:{self.server_id}/{self.url.database or self.url.query.get('service_name', '*')}"

    @cached_property
    def server_id(self) -> str:
        """What tells this server from others. By default its address, which a failover leaves as it is."""
        if not (self.host or self.url.database):
            raise SourceError("`url` names no host or database to know this catalog by. Set `catalog_id` to any name")
        return ":".join(map(str, filter(None, (self.host, self.port))))

    def signs(self) -> Sequence[str]:
        """What tells this server from another that has the same id."""
        return ()

    @property
    def host(self) -> str:
        return (self.url.host or ",".join(self.url.normalized_query.get("host", ()))).lower()

    @property
    def port(self) -> int | None:
        return self.url.port or self.default_port

    def sql_dialect(self) -> str:
        return self.system

    def product(self) -> str:
        return self.system

    def only_schema(self) -> str | None:
        """The schema to which the URL confines this source, if it does."""
        return None

    def schemas(self, connection: Connection) -> dict[str, Container]:
        return {name: Container(name) for name in inspect(connection).get_schema_names()}

    def is_system_schema(self, name: str) -> bool:
        return name.lower() in self.system_schemas

    def listing(self, connection: Connection, schema: str) -> dict[str, str]:
        """The type of each table that can be seen."""
        inspector = inspect(connection)
        listers = {
            TABLE: inspector.get_table_names,
            VIEW: inspector.get_view_names,
            MATERIALIZED_VIEW: inspector.get_materialized_view_names,
        }
        return {name: kind for kind, lister in listers.items() for name in _if_supported(lister, schema) or ()}

    def confirm_gone(self, connection: Connection, schema: str, table: str | None = None) -> None:
        """Raise unless it is certain that this, which is not listed, does not exist."""
        if not self.settings.sees_everything:
            raise SourceError(
                f"it is not listed, but {self.product()} also hides what is not granted. If this user sees every "
                "table and column, set sees_everything: true"
            )

    def describe(self, connection: Connection, schema: str, types: Mapping[str, str]) -> Definitions:
        """The definitions of listed tables. One that has been dropped since is left out."""
        inspector = inspect(connection)
        tables = {}
        for name, columns in reflect(inspector.get_multi_columns, schema, list(types)):
            tables[name] = table = Definition(name, types[name], all_columns=self.settings.sees_everything)
            table.columns = [self._reflected_column(column) for column in columns]
            if table.type != TABLE:
                table.view_sql = _if_supported(inspector.get_view_definition, name, schema)
        for name, comment in reflect(inspector.get_multi_table_comment, schema, list(tables)):
            tables[name].comment = comment["text"]
        self.add_keys(inspector, schema, tables)
        self.add_indexes(inspector, schema, tables)
        return tables

    def add_keys(self, inspector: Inspector, schema: str, tables: Definitions) -> None:
        names = [name for name, table in tables.items() if table.type != VIEW]
        for name, key in reflect(inspector.get_multi_pk_constraint, schema, names):
            tables[name].primary_key = key["constrained_columns"]
        for name, keys in reflect(inspector.get_multi_foreign_keys, schema, names):
            tables[name].foreign_keys = [
                ForeignKey(
                    key["name"],
                    key["constrained_columns"],
                    key["referred_schema"] or schema,
                    key["referred_table"],
                    key["referred_columns"],
                )
                for key in keys
            ]

    def add_indexes(self, inspector: Inspector, schema: str, tables: Definitions) -> None:
        names = [name for name, table in tables.items() if table.type != VIEW]
        for name, indexes in reflect(inspector.get_multi_indexes, schema, names, **self.index_options):
            tables[name].indexes = [
                Index(index["name"], list(filter(None, index["column_names"])), bool(index["unique"]), _method(index))
                for index in indexes
                if index["name"]
            ]

    def _reflected_column(self, column: Mapping[str, Any]) -> ColumnDefinition:
        try:
            type_name = column["type"].compile(self.engine.dialect)
        except CompileError:
            type_name = "unknown"
        return ColumnDefinition(column["name"], type_name, column["nullable"], column["default"], column.get("comment"))


def reflect(method: Callable[..., Any], schema: str, names: list[str], **options: Any) -> list[tuple[str, Any]]:
    """One of the inspector's bulk answers, by table name."""
    if not names:  # An empty filter would mean every table.
        return []
    answer = _if_supported(method, schema, filter_names=names, kind=ObjectKind.ANY, scope=ObjectScope.ANY, **options)
    return [(name, value) for (_, name), value in (answer or {}).items()]


def select(connection: Connection, sql: str, **parameters: Any) -> Sequence[Any]:
    """Rows of a catalog query. A list parameter fills an IN clause."""
    lists: list[Any] = [bindparam(name, expanding=True) for name in parameters if isinstance(parameters[name], list)]
    return connection.execute(text(sql).bindparams(*lists), parameters).all()


def cause(error: Exception) -> str:
    """The driver's own words, without the statement that SQLAlchemy appends."""
    original = error.orig if isinstance(error, StatementError) and error.orig else error
    return str(original).strip().partition("\n")[0] or type(original).__name__


def _if_supported(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return method(*arguments, **options)
    except NotImplementedError:
        return None


def _method(index: Mapping[str, Any]) -> str | None:
    options = index.get("dialect_options") or {}
    return next((value.lower() for key, value in options.items() if key.endswith(("_using", "_prefix"))), None)
