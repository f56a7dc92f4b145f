"""Definitions as records of Atlas's stock `rdbms_*` types."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from bridge.model import Column, Level, Link, Part, Query, Reference, Shape, Table, Target
from bridge.sources.sql.definitions import MATERIALIZED_VIEW, VIEW, ColumnDefinition, Definition
from bridge.sql.dialects import DIALECTS
from bridge.sql.masking import mask_literals

_COMMENT = ("description", "comment")
INDEX = Level("rdbms_index", Link("rdbms_table_indexes", "table", "indexes"))
FOREIGN_KEY = Level("rdbms_foreign_key", Link("rdbms_table_foreign_key", "table", "foreign_keys"))
RDBMS = Shape(
    root=Level("rdbms_instance"),
    database=Level("rdbms_db", Link("rdbms_instance_databases", "instance", "databases")),
    table=Level("rdbms_table", Link("rdbms_db_tables", "db", "tables"), description=_COMMENT),
    column=Level(
        "rdbms_column",
        Link("rdbms_table_columns", "table", "columns"),
        description=_COMMENT,
        data_type="data_type",
        position=None,
    ),
    parts=(INDEX, FOREIGN_KEY),
)

_KINDS: dict[str, Literal["view", "materialized_view"]] = {VIEW: "view", MATERIALIZED_VIEW: "materialized_view"}
_LENGTH = re.compile(r"[a-z ]*(?:char|character|varying|binary)\((\d{1,9})\)", re.IGNORECASE)
_CODE = re.compile(r'current_\w+|local(?:time|timestamp)|[^"]*\([^"]*', re.IGNORECASE)


def to_table(definition: Definition, schema: str, dialect: str, home: Reference) -> Table:
    kind = _KINDS.get(definition.type)
    sql = definition.view_sql if dialect in DIALECTS else None
    columns = [_column(column, column.name in definition.primary_key, dialect) for column in definition.shown_columns()]
    return Table(
        definition.name,
        tuple(columns),
        kind or "table",
        description=definition.comment or None,
        owner=definition.owner,
        attributes={"type": definition.type, "name_path": f"{schema}.{definition.name}"},
        parts=(*_indexes(definition, schema), *_foreign_keys(definition, schema)),
        all_columns=definition.all_columns,
        incarnation=definition.object_id,
        stable_id=definition.object_id,
        query=Query(sql, dialect, home, layouts=definition.layouts) if sql else None,
        flows=None if kind and not sql else (),
        warnings=("its definition cannot be read, so its lineage stays as it is",) if kind and not sql else (),
    )


def _column(column: ColumnDefinition, in_primary_key: bool, dialect: str) -> Column:
    return Column(
        column.name,
        column.type,
        column.comment or None,
        stable_id=None if column.number is None else str(column.number),
        attributes={
            "isNullable": column.nullable and not in_primary_key,
            "isPrimaryKey": in_primary_key,
            "length": _length(column.type),
            "default_value": _masked_default(column.default, dialect) if column.default else None,
        },
    )


@lru_cache(maxsize=1024)
def _length(type_name: str) -> int | None:
    match = _LENGTH.match(type_name)
    return int(match[1]) if match else None


def _masked_default(sql: str, dialect: str) -> str | None:
    """Only what is surely code is shown: SQLite takes a bare or double-quoted word for a value."""
    if sql.upper() == "NULL":
        return None
    masked = mask_literals(sql, dialect)
    return masked if _CODE.fullmatch(masked) else "?"


def _indexes(table: Definition, schema: str) -> Iterator[Part]:
    for index in sorted(table.indexes, key=lambda index: index.name):
        columns = tuple(Target(schema, table.name, column) for column in dict.fromkeys(index.columns))
        yield Part(INDEX, index.name, {"isUnique": index.unique, "index_type": index.method}, {"columns": columns})


def _foreign_keys(table: Definition, schema: str) -> Iterator[Part]:
    # SQLite lets a key go without a name, or share one.
    names = [key.name for key in table.foreign_keys]
    named = {
        key.name
        if key.name and names.count(key.name) == 1
        else f"({', '.join(key.columns)}) -> {key.table}({', '.join(key.referred_columns)})": key
        for key in table.foreign_keys
    }
    for name, key in sorted(named.items()):
        yield Part(
            FOREIGN_KEY,
            name,
            points_to={
                "key_columns": tuple(Target(schema, table.name, column) for column in key.columns),
                "references_table": Target(key.schema, key.table),
                "references_columns": tuple(Target(key.schema, key.table, column) for column in key.referred_columns),
            },
        )
