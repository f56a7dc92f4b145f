"""Data marts: a view and the table that it fills, paired by their names."""

from collections.abc import Iterable, Mapping, Sequence

from bridge.sources.clickhouse import ddl
from bridge.sources.clickhouse.settings import MART_NAME
from bridge.sources.clickhouse.system import TableRow


def table_names(patterns: Sequence[str], view: str) -> list[str]:
    """The tables that a view of this name could fill."""
    names = []
    for pattern in patterns:
        prefix, _, suffix = pattern.partition(MART_NAME)
        if view.startswith(prefix) and view.endswith(suffix) and len(view) > len(prefix + suffix):
            names.append(view.removeprefix(prefix).removesuffix(suffix))
    return names


def with_partners(patterns: Sequence[str], names: Iterable[str]) -> set[str]:
    """The names to read so as to know which of these belong to a mart."""
    found = set(names)
    found |= {pattern.replace(MART_NAME, name) for name in found for pattern in patterns}
    return found | {table for name in found for table in table_names(patterns, name)}


def filled_tables(patterns: Sequence[str], tables: Mapping[str, TableRow]) -> dict[str, str]:
    """By the name of each mart's view, its table."""
    filled: dict[str, str] = {}
    for view in tables.values():
        for name in table_names(patterns, view.name):
            if name in tables and _fills(view, tables[name]):
                filled.setdefault(view.name, name)
    return filled


def _fills(view: TableRow, table: TableRow) -> bool:
    if view.engine == "MaterializedView":
        return ddl.view_target(view.ddl) == (table.database, table.name)
    return view.engine == "View" and not table.engine.endswith("View")
