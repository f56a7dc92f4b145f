"""What the system tables say, for many databases in one query each."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.sources.clickhouse.server import Server

NO_UUID = "00000000-0000-0000-0000-000000000000"  # In databases of the old Ordinary engine, and external ones.
INNER = (".inner.", ".inner_id.", ".tmp.inner")  # Where a materialized view without TO keeps its rows.

_TABLES = """
    SELECT database, name, toString(uuid), engine, engine_full, create_table_query, as_select, comment,
           partition_key, sorting_key, primary_key, sampling_key, toUnixTimestamp(metadata_modification_time)
    FROM system.tables WHERE {where} AND NOT is_temporary"""
_COLUMNS = """
    SELECT database, table, name, type, default_kind, default_expression, comment,
           is_in_partition_key, is_in_sorting_key, is_in_primary_key
    FROM system.columns WHERE {where} ORDER BY database, table, position"""
# An insert or a mutation raises a partition's highest block number, and a merge never does.
_PARTS = """
    SELECT database, table, sum(row_count), sum(size), toUnixTimestamp(max(changed)) * 1000,
           hex(sum(cityHash64(partition_id, block)))
    FROM (
        SELECT database, table, partition_id, sum(rows) AS row_count, sum(bytes_on_disk) AS size,
               max(modification_time) AS changed, max(greatest(max_block_number, toInt64(data_version))) AS block
        FROM system.parts WHERE {where} AND active AND rows > 0 GROUP BY database, table, partition_id
    ) GROUP BY database, table"""
# Only engines that count at no cost: asking an external table for its size would reach out to its storage.
_TOTALS = """
    SELECT database, name, total_rows, total_bytes, NULL, toString(total_rows) FROM system.tables
    WHERE {where} AND engine IN ('Log', 'TinyLog', 'StripeLog', 'Memory', 'Set', 'Join')"""


class ColumnRow(NamedTuple):
    name: str
    type: str
    default_kind: str
    default_expression: str
    comment: str
    in_partition_key: int
    in_sorting_key: int
    in_primary_key: int


class Statistics(NamedTuple):
    rows: int | None
    size: int | None
    changed: int | None
    version: str | None  # Changes with the data, but not with a merge.


@dataclass
class TableRow:
    database: str
    name: str
    uuid: str
    engine: str
    engine_full: str
    ddl: str
    select: str
    comment: str
    partition_key: str
    sorting_key: str
    primary_key: str
    sampling_key: str
    defined_at: int = 0  # In epoch seconds.
    columns: list[ColumnRow] = field(default_factory=list)
    statistics: Statistics | None = None


def read_tables(
    server: Server, databases: Collection[str], statistics: bool, names: Collection[str] | None = None
) -> Mapping[str, dict[str, TableRow]]:
    """The tables that can be seen, by database and name. Inner tables are folded into their views."""

    def select(sql: str, name_column: str, only: Collection[str] | None) -> Sequence[Sequence[Any]]:
        where = "database IN {databases:Array(String)}"
        parameters = {"databases": list(databases)}
        if only is not None:
            where += f" AND {name_column} IN {{names:Array(String)}}"
            parameters["names"] = list(only)
        return server.select(sql.format(where=where), **parameters)

    tables = {(row[0], row[1]): TableRow(*row) for row in select(_TABLES, "name", names)}
    for row in select(_COLUMNS, "table", names):
        if table := tables.get((row[0], row[1])):
            table.columns.append(ColumnRow(*row[2:]))
    if statistics:
        stores = None if names is None else [store for table in tables.values() for store in _stores(table)]
        rows = [*select(_PARTS, "table", stores), *select(_TOTALS, "name", stores)]
        measured = {(row[0], row[1]): Statistics(*row[2:]) for row in rows}
        for table in tables.values():
            found = (measured.get((table.database, store)) for store in _stores(table))
            empty = Statistics(0, 0, None, "0") if table.engine.endswith("MergeTree") else None
            table.statistics = next(filter(None, found), empty)
    by_database: dict[str, dict[str, TableRow]] = defaultdict(dict)
    for table in tables.values():
        if not table.name.startswith(INNER):
            by_database[table.database][table.name] = table
    return {database: by_database[database] for database in databases}


def _stores(table: TableRow) -> tuple[str, ...]:
    """The names under which a table's rows may be kept."""
    if table.engine == "MaterializedView":
        return f".inner_id.{table.uuid}", f".inner.{table.name}"
    return (table.name,)
