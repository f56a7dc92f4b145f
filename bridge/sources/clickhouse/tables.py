"""Rows of the system tables as records of the `clickhouse_*` types."""

import re
from functools import lru_cache
from typing import Any, Literal

from bridge.model import Column, Level, Link, Shape, Table
from bridge.sources.clickhouse import ddl
from bridge.sources.clickhouse.lineage import SYSTEM
from bridge.sources.clickhouse.system import NO_UUID, ColumnRow, TableRow
from bridge.sources.shared.data_names import view_column_name
from bridge.sql.masking import mask_credentials, mask_literals

CLICKHOUSE = Shape(
    root=Level("clickhouse_instance", own={"hostname": "string", "port": "int"}),
    database=Level(
        "clickhouse_database",
        Link("clickhouse_instance_databases", "instance", "databases"),
        own={"engine": "string"},
    ),
    table=Level(
        "clickhouse_table",
        Link("clickhouse_database_tables", "database", "tables"),
        own={
            "engine": "string",
            "definition": "string",
            "partitionKey": "string",
            "sortingKey": "string",
            "primaryKey": "string",
            "samplingKey": "string",
            "dataMart": "string",
            "dataVersion": "string",
            "rowCount": "long",
            "sizeBytes": "long",
            "lastDataChange": "date",
        },
    ),
    column=Level(
        "clickhouse_column",
        Link("clickhouse_table_columns", "table", "columns"),
        own={
            "type": "string",
            "position": "int",
            "isNullable": "boolean",
            "defaultKind": "string",
            "defaultExpression": "string",
            "isInPartitionKey": "boolean",
            "isInSortingKey": "boolean",
            "isInPrimaryKey": "boolean",
        },
    ),
)

_KINDS: dict[str, Literal["view", "materialized_view"]] = {"View": "view", "MaterializedView": "materialized_view"}
_NULLABLE = ("Nullable(", "LowCardinality(Nullable(")
# Engines whose secrets are known by place or name. Any other shows no literal at all.
_KNOWN_ENGINES = re.compile(r"\w*MergeTree|\w*Log|Memory|Distributed|Merge|Buffer|S3|MySQL|PostgreSQL|Kafka")


def to_table(row: TableRow, mart: str | None) -> Table:
    """Without its lineage."""
    uuid = None if row.uuid == NO_UUID else row.uuid
    hidden = ddl.declared_columns(row.ddl) > len(row.columns)
    attributes: dict[str, Any] = {
        "engine": row.engine,
        "definition": _definition(row) or None,
        "partitionKey": ddl.without_strings(row.partition_key) or None,
        "sortingKey": ddl.without_strings(row.sorting_key) or None,
        "primaryKey": ddl.without_strings(row.primary_key) or None,
        "samplingKey": ddl.without_strings(row.sampling_key) or None,
        "dataMart": mart,
    }
    columns = tuple(map(_column, row.columns))
    if row.engine == "View":
        columns = tuple(column._replace(name=view_column_name(column.name, n)) for n, column in enumerate(columns, 1))
    measures = {}
    if found := row.statistics:
        attributes["dataVersion"] = found.version
        measures = {"rowCount": found.rows, "sizeBytes": found.size, "lastDataChange": found.changed}
    return Table(
        row.name,
        columns,
        _KINDS.get(row.engine, "table"),
        description=row.comment or None,
        attributes=attributes,
        measures=measures,
        all_columns=bool(row.columns) and not hidden,  # A parameterized view lists none.
        incarnation=uuid,
        stable_id=uuid,
        warnings=("some of its columns are hidden; grant SHOW COLUMNS on the whole table",) if hidden else (),
        existed_at=row.defined_at * 1000,
    )


def _definition(row: TableRow) -> str:
    if row.select:
        return mask_literals(row.select, SYSTEM)
    if row.engine == "Dictionary" and not row.engine_full:
        return mask_literals(ddl.first_list(row.ddl)[1], SYSTEM)
    return _masked_engine(row.engine, row.engine_full)


@lru_cache(maxsize=1024)
def _masked_engine(engine: str, text: str) -> str:
    # A TTL rule can compare with, or set, a data value.
    if not _KNOWN_ENGINES.fullmatch(engine) or " WHERE " in text or " SET " in text:
        return mask_literals(text, SYSTEM)
    text = mask_credentials(text)
    if not text.startswith(f"{engine}("):
        return ddl.without_strings(text)
    # Only a whole argument is a name or an address. A string in an expression may be a salt.
    arguments, clauses = ddl.first_list(text)
    shown = ", ".join(item if item.startswith("'") else ddl.without_strings(item) for item in arguments)
    return f"{engine}({shown}) {ddl.without_strings(clauses)}".rstrip()


def _column(row: ColumnRow) -> Column:
    return Column(
        row.name,
        row.type,
        row.comment or None,
        attributes={
            "isNullable": row.type.startswith(_NULLABLE),
            "defaultKind": row.default_kind or None,
            "defaultExpression": mask_literals(row.default_expression, SYSTEM) if row.default_expression else None,
            "isInPartitionKey": bool(row.in_partition_key),
            "isInSortingKey": bool(row.in_sorting_key),
            "isInPrimaryKey": bool(row.in_primary_key),
        },
    )
