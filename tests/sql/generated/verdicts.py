"""Holds the edges that are traced from a stored view against the markers that came out of it."""

from typing import NamedTuple

from bridge.lineage.naming import ITSELF
from bridge.lineage.parsing import with_view
from bridge.sql.records import Unordered
from bridge.state.flows import FlowRecord
from tests.sql.generated.tables import MARKER, catalog_names, leaves, tables


class Verdict(NamedTuple):
    """Each is a set of (the view's column, `table.column`)."""

    arrived: set
    wrong: set  # From a column that the query does not name for that output, or from another field than it names.
    missing: set
    silent: set  # Missing, and not reported.
    causes: set


def verdict(dialect, query, stored):
    outputs = [(column.name, column.term.kind) for column in query.columns]
    arrived = _arrived(dialect, outputs, stored.rows)
    record = traced(stored.query, outputs)
    if record.problem:
        return Verdict(arrived, set(), arrived, set(), {record.problem})
    edges = edges_of(record.derived)
    missing, causes = arrived - edges, dict(record.derived.untraced)
    read = {table.path[-1] for table in record.derived.inputs}
    told = {(target, source) for target, source in missing if target in causes and source.partition(".")[0] in read}
    wrong = edges - _named(dialect, query)
    return Verdict(arrived, wrong, missing, missing - told, {causes[target] for target, _ in told})


def traced(query, outputs):
    """The view's record, given the columns that Atlas would have."""

    def columns_of(table):
        columns = outputs if table == ITSELF else tables(query.dialect).get(table.path[-1], {}).items()
        names = catalog_names(columns, query.dialect)
        return names if query.dialect == "trino" else Unordered(sorted(names))

    return with_view(FlowRecord("v"), query, columns_of)


def edges_of(flow):
    return {(edge.output.column, f"{table.path[-1]}.{name}") for edge in flow.columns for table, name in edge.inputs}


def _named(dialect, query):
    named = set()
    for _, name, term in query.columns:
        for leaf, sources in zip(leaves(name, term.kind, dialect), term.named, strict=True):
            # A struct may stand for its field, on either side.
            with_parents = sources | {".".join(source.split(".")[:2]) for source in sources}
            named |= {(target, source) for target in (leaf, name) for source in with_parents}
    return named


def _arrived(dialect, outputs, rows):
    return {
        (leaf, marker)
        for row in rows
        for (name, kind), value in zip(outputs, row, strict=True)
        for leaf, text in _texts(name, kind if dialect == "trino" else "text", value)
        for marker in MARKER.findall(text)
    }


def _texts(name, kind, value):
    """The text that each leaf of a value holds."""
    if value is None:
        return
    if kind in ("text", "texts"):
        yield name, str(value)
    elif kind == "row":
        yield from zip(leaves(name, kind, "trino"), map(str, value), strict=True)
    else:
        if kind == "map":
            yield name, str(list(value))
        for row in value.values() if kind == "map" else value:
            yield from _texts(name, "row", row)
