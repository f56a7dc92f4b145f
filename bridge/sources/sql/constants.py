"""MySQL names the column of `SELECT 'x'` as if it were `AS x`, so the value has become a name."""

import re
from contextlib import suppress

from bridge.model.flows import ANY_COLUMN
from bridge.sources.sql.definitions import Definition
from bridge.sql.records import Unparsed

_IDENTIFIER = r"`(?:[^`]|``)*+`"
# The server stores a view with an alias for every column. The last branch only skips what is quoted.
_ALIASED = re.compile(rf"(?:'((?:[^'\\]|\\.)*+)'|(?<!\w)(\d{{5,}}(?:\.\d+)?))(?: AS ({_IDENTIFIER}))?|{_IDENTIFIER}")
_QUALIFIED = re.compile(rf"({_IDENTIFIER})\.(?=({_IDENTIFIER}))")


def set_view_query(view: Definition, query: str) -> None:
    """Gives the view its SQL, and hides each name that only repeats a value, there and among its columns."""
    values = _values_as_names(query)
    view.view_sql = view.create_view(query)
    if not values:
        return
    constant = _constant_columns(view)
    for position, column in enumerate(view.columns, 1):
        # In a UNION, a heading may name a column of real data, and policies know the column by that name.
        if f"`{column.name.replace('`', '``')}`" in values and column.name in constant:
            view.columns[position - 1] = column._replace(name=f"? ({position})")
    aliases = {name: f"`?{number}`" for number, name in enumerate(values, 1)}
    view.view_sql = view.create_view(re.sub(_IDENTIFIER, lambda name: aliases.get(name[0], name[0]), query))


def _values_as_names(query: str) -> list[str]:
    """Quoted. A name that a table or one of its columns has too is no secret."""
    found = ((text or number, alias) for text, number, alias in _ALIASED.findall(query) if alias)
    names = (alias for value, alias in found if re.sub(r"\\(.)", r"\1", value).strip() == _unquoted(alias).strip())
    pairs = _QUALIFIED.findall(query)
    real = {name for table, name in pairs if not _is_subquery(table, query)} | {table for table, _ in pairs}
    return [name for name in dict.fromkeys(names) if name not in real]


def _is_subquery(name: str, query: str) -> bool:
    return f") {name}" in query or bool(re.search(rf"[ ,]`?{re.escape(name[1:-1])}`? as \(", query))


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`")


def _constant_columns(view: Definition) -> set[str]:
    """Those that no table feeds. If that cannot be told, only a UNION could mix data with a value."""
    from bridge.sql.lineage import view_lineage

    sql, names = view.view_sql or "", {column.name for column in view.columns}
    with suppress(Unparsed):
        write = view_lineage(sql, "mysql", ("",), ("", view.name), lambda _: None)
        fed = {edge.target for edge in write.columns} | {each.column for each in write.untraced}
        if ANY_COLUMN not in fed:
            return names - fed
    return set() if " union " in sql else names
