"""SQLite. Whoever can open the file sees all of it."""

import os
import re
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine, inspect

from bridge.model import ConfigError, SourceError
from bridge.sources.sql.catalog import Catalog, Definitions, select
from bridge.sources.sql.definitions import ColumnDefinition, Definition, ForeignKey
from bridge.sources.sql.settings import BaseSqlSettings

_COLUMNS = 'SELECT name, type, "notnull", dflt_value FROM pragma_table_xinfo(:name) WHERE hidden != 1 ORDER BY cid'
_PRIMARY_KEY = "SELECT name FROM pragma_table_info(:name) WHERE pk ORDER BY pk"
_VIEWS = "SELECT name, sql FROM sqlite_master WHERE type = 'view' AND name IN :names"
_VIEW_HEAD = re.compile(r"""(?>"[^"]*"|'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|\w+|\W)*?\bAS\b""", re.I | re.S)
_STAR = re.compile(r"\*\s*(?:,|FROM\b)", re.IGNORECASE)


class Sqlite(Catalog):
    index_options: ClassVar[Mapping[str, Any]] = {"include_auto_indexes": True}  # Those of UNIQUE constraints.

    def __init__(self, url: URL, settings: BaseSqlSettings, folder: Path) -> None:
        if not url.database or url.database == ":memory:":
            raise ConfigError("url: name the file, as in sqlite:///shop.db")
        name = url.database.removeprefix("file:") if "uri" in url.query else url.database
        self._path = (folder / Path(name).expanduser()).absolute()
        super().__init__(url, settings)
        self.database = None

    def create_engine(self, url: URL | None = None, **options: Any) -> Engine:
        return super().create_engine(URL.create("sqlite"), creator=self._open)

    def _open(self) -> sqlite3.Connection:
        # Any other program that was given this path by mistake has left an empty file, which is no empty database.
        if not self._path.is_file() or not self._path.stat().st_size:
            raise SourceError(f"{self._path} does not exist or is empty")
        return sqlite3.connect(
            f"{self._path.as_uri()}?mode=ro", uri=True, timeout=self.settings.timeout.total_seconds()
        )

    def begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")  # One snapshot for all the questions about a table.

    def catalog_id(self) -> str:
        return f"sqlite:{os.path.normpath(self._path)}"

    def product(self) -> str:
        return "SQLite"

    def confirm_gone(self, connection: Connection, schema: str, table: str | None = None) -> None:
        """What is not listed is gone."""

    def describe(self, connection: Connection, schema: str, types: Mapping[str, str]) -> Definitions:
        views = {row.name: row.sql for row in select(connection, _VIEWS, names=list(types))}
        tables = {}
        for name, kind in types.items():
            # Reflection would turn a declared type that it does not know, such as MONEY, into its affinity.
            columns = [
                ColumnDefinition(column, type_name or "ANY", not required, default)
                for column, type_name, required, default in select(connection, _COLUMNS, name=name)
            ]
            if columns:
                tables[name] = Definition(name, kind, view_sql=views.get(name), columns=columns)
        inspector = inspect(connection)
        self.add_keys(inspector, schema, tables)
        self.add_indexes(inspector, schema, tables)
        for table in tables.values():
            table.view_sql = table.view_sql and _with_column_names(table, table.view_sql)
            table.foreign_keys = [_with_referred_columns(connection, key) for key in table.foreign_keys]
        return tables


def _with_column_names(view: Definition, sql: str) -> str:
    """Atlas does not keep the order of these columns, so lineage finds one without an alias only by this list."""
    head = _VIEW_HEAD.match(sql)
    return view.create_view(sql[head.end() :].strip()) if head and not _STAR.search(sql) else sql


def _with_referred_columns(connection: Connection, key: ForeignKey) -> ForeignKey:
    """A key that names no column means the primary key. Reflection misses that if the table is in another case."""
    columns = key.referred_columns or [row.name for row in select(connection, _PRIMARY_KEY, name=key.table)]
    return key._replace(referred_columns=columns)
