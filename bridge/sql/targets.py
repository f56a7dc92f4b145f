"""Matches a query's output to the columns of the table that it fills."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bridge.model.flows import ANY_COLUMN, Untraced
from bridge.sql.dialects import Dialect
from bridge.sql.records import ColumnEdge, Location, Name, Use, Write
from bridge.sql.relations import Relation
from bridge.sql.values import NOTHING, Column, Origin, Value, mixed, untraced


def by_position(output: Relation, names: Sequence[str], unknown: str) -> Relation:
    """No origins, unless the counts agree: the table may have changed since. `unknown` says why there are no names."""
    if not output.unknown and not output.as_value().origins:
        return Relation(tuple(Column(name, NOTHING) for name in names))
    if not names:
        return Relation(unknown=unknown)
    if output.no_positions or len(output.columns) != len(names):
        cause = output.no_positions or "it fills another number of columns than the table has now; list them"
        return Relation(tuple(Column(name, untraced(cause)) for name in names))
    return output.renamed(names)


def as_defined(output: Relation, target: Relation, dialect: Dialect) -> Relation:
    """Give a view's outputs the catalog's names, which may come from a column list or be made up, like `_col1`.

    That goes by position, and only if no name says otherwise.
    """
    if output.no_positions or target.no_positions or len(output.columns) != len(target.columns):
        return output
    for (name, _), (declared, _) in zip(output.columns, target.columns, strict=True):
        repeated = len(output.named(name, dialect)) > 1
        if dialect.key(name) != dialect.key(declared) and target.named(name, dialect) and not repeated:
            return output
    return output.renamed([name for name, _ in target.columns])


def by_name(output: Relation, target: Relation, dialect: Dialect, *, fills_all: bool = False) -> Relation:
    """The outputs that a name identifies. Any other may be what fills the target's other columns.

    With `fills_all`, as for a view, the target has no column that the query leaves empty.
    """
    named, unknown = [], output.unknown
    for column in output.columns:
        is_unique = column.name and len(set(output.named(column.name, dialect))) == 1
        if is_unique and (target.unknown or target.named(column.name, dialect)):
            named.append(column)
        elif column.value.origins or fills_all:
            unknown = unknown or "the query gives no column of that name; name its outputs with AS"
    if fills_all and not target.unknown:
        has_sources = output.unknown or output.as_value().origins
        unknown = (unknown or "Atlas has no column of that name for the tables it reads") if has_sources else ""
    return replace(output, columns=tuple(named), unknown=unknown)


def build_write(
    operation: str, name: Name, edges: Iterable[tuple[str, Value]], reads: Iterable[Name | Location], uses: set[Use]
) -> Write:
    origins: dict[str, set[Origin]] = {}
    causes: dict[str, str] = {}
    for column, value in edges:
        origins.setdefault(column, set()).update(o for o in value.origins if o.table and o[:2] != (name, column))
        if unknown := [origin.column for origin in value.origins if not origin.table]:
            causes.setdefault(column, min(unknown))
    columns = tuple(
        ColumnEdge(column, tuple(sorted({origin[:2] for origin in found})), all(origin.masked for origin in found))
        for column, found in origins.items()
        if found
    )
    feeding = {source for edge in columns for source in edge.sources}
    sources = (set(reads) - {name}) | {table for table, _ in feeding}
    gaps = tuple(Untraced(*item) for item in causes.items())
    return Write(operation, name, in_order(sources), columns, gaps, only_used(uses, feeding))


def only_used(uses: set[Use], feeding: set[tuple[Name, str]]) -> tuple[Use, ...]:
    """The uses of the columns that feed no edge. That a subquery selects a column is told only if nothing else is."""
    unfed = [use for use in uses if use[:2] not in feeding]
    with_purpose = {use[:2] for use in unfed if use.clause != "select"}
    return tuple(sorted(use for use in unfed if use.clause != "select" or use[:2] not in with_purpose))


def in_order(sources: Iterable[Name | Location]) -> tuple[Name | Location, ...]:
    return tuple(sorted(sources, key=lambda source: (1, source.uri) if isinstance(source, Location) else (0, source)))


def checked(assigned: Relation, target: Relation, dialect: Dialect) -> Iterator[tuple[str, Value]]:
    """Each assignment under the catalog's spelling, with its nested fields. Of an unknown table, as written."""
    for name, value in assigned.columns:
        if target.unknown:
            yield name, mixed([value])
        elif found := target.named(name, dialect):
            yield from _with_fields(found[0], value, dialect)
        elif "." in name:
            top, *path = name.split(".")
            for parent in target.named(top, dialect):
                yield from _with_fields(parent.at(path, dialect), value, dialect)
    if assigned.unknown and target.unknown:
        yield ANY_COLUMN, untraced(assigned.unknown)
    elif assigned.unknown:
        for name, declared in target.columns:
            if not assigned.named(name, dialect):
                yield from _with_fields(declared, untraced(assigned.unknown), dialect)


def _with_fields(declared: Value, value: Value, dialect: Dialect) -> Iterator[tuple[str, Value]]:
    """A field's sources go to the field of the target, or to its parent if the catalog does not list that."""
    content = value.map_values() if value.is_map else value
    lines_up = len(declared.fields) == len(content.fields)
    if len(declared.origins) == 1:  # a catalog column is its own only origin
        yield next(iter(declared.origins)).column, value if lines_up and not value.is_map else mixed([value])
    for position, (name, field) in enumerate(declared.fields):
        yield from _with_fields(field, content.field_at(position) if lines_up else content.at([name], dialect), dialect)
