"""What a catalog's `information_schema` says, asked so that a broken table costs only itself."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bridge.common.batching import batched
from bridge.sources.athena.queries import Queries, QueryFailed, Row

# The engine opens only the named tables for up to this many names. Past that it opens all, broken ones included.
MOST_NAMES = 100
MOST_FAILED_QUERIES = 100

# `SELECT *` would leave out the last two.
_COLUMN_FIELDS = "ordinal_position, column_name, data_type, comment, extra_info"


class ColumnRow(NamedTuple):
    position: int
    name: str
    type: str | None
    comment: str | None
    partition_key: bool


class Listed(NamedTuple):
    """One table or view. With an `error`, the rest of it could not be read."""

    name: str
    is_view: bool
    columns: tuple[ColumnRow, ...] = ()
    view_text: str | None = None
    error: str | None = None


class InformationSchema:
    def __init__(self, queries: Queries) -> None:
        self._queries = queries

    def databases(self) -> list[str]:
        rows = self._queries.rows("SELECT schema_name FROM information_schema.schemata")
        return sorted(name for (name,) in rows if name and name != "information_schema")

    def names(self, database: str) -> dict[str, bool]:
        """Each table that is shown, and whether it is a view. No table is opened for this."""
        rows = self._queries.rows(_select("tables", "table_type", database))
        return {name: "VIEW" in (kind or "") for name, kind in rows if name}

    def describe(self, database: str, shown: dict[str, bool], names: Collection[str]) -> list[Listed]:
        """These of the tables that `names` showed, in two queries if none is broken."""
        errors: dict[str, str] = {}
        by_name = len(names) < len(shown)
        columns = self._by_table("columns", _COLUMN_FIELDS, database, sorted(names), by_name, errors)
        views = sorted(name for name in names if shown[name] and name not in errors)
        texts = self._by_table("views", "view_definition", database, views, by_name, errors)
        return [
            Listed(
                name,
                shown[name],
                tuple(sorted(map(_column, columns[name]), key=lambda column: column.position)),
                texts[name][0][0] if texts[name] else None,
                errors.get(name),
            )
            for name in sorted(names)
        ]

    def _by_table(
        self, view: str, fields: str, database: str, names: list[str], by_name: bool, errors: dict[str, str]
    ) -> defaultdict[str | None, list[Row]]:
        """Rows by table. A failure may not name its table, so the names are halved until it stands alone."""
        rows: defaultdict[str | None, list[Row]] = defaultdict(list)
        pending = [(names, by_name and len(names) <= MOST_NAMES)] if names else []
        failures = 0
        while pending:
            group, named = pending.pop()
            try:
                for name, *values in self._queries.rows(_select(view, fields, database, group if named else ())):
                    rows[name].append(tuple(values))
            except QueryFailed as error:
                failures += 1
                if named and len(group) == 1:
                    errors[group[0]] = str(error)
                elif failures > MOST_FAILED_QUERIES:
                    errors.update(dict.fromkeys(group, f"Too many tables here are broken to try each one. {error}"))
                else:
                    size = min(MOST_NAMES, (len(group) + 1) // 2)
                    pending += [(part, True) for part in batched(group, size)]
        return rows


def _select(view: str, fields: str, database: str, tables: Sequence[str] = ()) -> str:
    sql = f"SELECT table_name, {fields} FROM information_schema.{view} WHERE table_schema = {_literal(database)}"
    return f"{sql} AND table_name IN ({', '.join(map(_literal, tables))})" if tables else sql


def _literal(text: str) -> str:
    """A quote is the only character with a meaning inside a Trino string."""
    return "'" + text.replace("'", "''") + "'"


def _column(row: Row) -> ColumnRow:
    position, name, kind, comment, extra = row
    return ColumnRow(int(position or 0), name or "", kind, comment, extra == "partition key")
