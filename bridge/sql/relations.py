"""Rows of values, and which names are visible where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from bridge.sql.dialects import Dialect
from bridge.sql.records import Location, Name, Use
from bridge.sql.values import Column, Value, either, mixed, struct, untraced

_NO_ORDER = "it takes columns by position, and Atlas keeps no order for this table's columns; name them"


@dataclass(frozen=True)
class Relation:
    """The columns of a table or a query."""

    columns: tuple[Column, ...] = ()
    unknown: str = ""  # if it has more columns than these, why they are not known
    is_ordered: bool = True

    @property
    def no_positions(self) -> str:
        """Why its columns cannot be taken by position. It is empty if they can."""
        return self.unknown or ("" if self.is_ordered else _NO_ORDER)

    def named(self, name: str, dialect: Dialect) -> list[Value]:
        found = self._by_lower_name.get(name.lower(), [])
        return [value for spelling, value in found if not dialect.case_sensitive_columns or spelling == name]

    def beside(self, other: "Relation") -> "Relation":
        unknown = self.unknown or other.unknown
        return Relation(self.columns + other.columns, unknown, self.is_ordered and other.is_ordered)

    def renamed(self, names: Sequence[str]) -> "Relation":
        if not names:
            return self
        if self.no_positions or len(names) > len(self.columns):
            cause = self.no_positions or "it names more columns than Atlas has for its tables"
            return Relation(tuple(Column(name, untraced(cause)) for name in names), self.no_positions)
        first = (Column(name, value) for name, (_, value) in zip(names, self.columns, strict=False))
        return Relation((*first, *self.columns[len(names) :]))

    def doubted(self, cause: str) -> "Relation":
        """Each column may have more sources."""
        doubt = untraced(cause)
        return replace(self, columns=tuple(Column(name, either([value, doubt])) for name, value in self.columns))

    def as_value(self) -> Value:
        """The whole row."""
        row = struct(self.columns)
        return mixed([row, untraced(self.unknown)]) if self.unknown else row

    @cached_property
    def _by_lower_name(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        groups: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(column.name.lower(), []).append(column)
            group, dot, member = column.name.partition(".")
            if dot:
                groups.setdefault(group, []).append(Column(member, column.value))
        # ClickHouse lists a Nested column only as its members, `n.a` and `n.b`.
        for group, members in groups.items():
            index.setdefault(group.lower(), [Column(group, struct(members))])
        return index


class Derived(NamedTuple):
    """A CTE or a temporary table: its columns, and the real data that was read to make it."""

    relation: Relation
    reads: frozenset[Name | Location] = frozenset()
    uses: frozenset[Use] = frozenset()


class Source(NamedTuple):
    """One item of a FROM clause. `name` is its alias, or else its table's full name."""

    name: Name
    relation: Relation
    element: Value | None = None  # what the alias itself means, for BigQuery's UNNEST


@dataclass
class Scope:
    """The names that one SELECT can see."""

    dialect: Dialect
    outer: "Scope | None" = None
    sources: dict[str, list[Source]] = field(default_factory=dict)
    row: Relation = field(default_factory=Relation)  # what * expands to
    ctes: dict[str, Derived] = field(default_factory=dict)
    with_aliases: dict[str, exp.Expr] = field(default_factory=dict)  # unlike the others, they reach subqueries
    aliases: dict[str, exp.Expr] = field(default_factory=dict)
    alias_values: dict[str, Value | None] = field(default_factory=dict)  # None while it is being worked out
    is_bracket: bool = False  # it is only a join in brackets, inside the FROM clause of `outer`

    def child(self) -> "Scope":
        return Scope(self.dialect, self, with_aliases=self.with_aliases)

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def around_select(self) -> "Scope":
        """What a subquery in this FROM clause sees, unless it is LATERAL."""
        select = next(scope for scope in self.outwards() if not scope.is_bracket)
        return select.outer or Scope(self.dialect)

    def cte(self, name: str) -> Derived | None:
        key = self.dialect.key(name)
        return next((scope.ctes[key] for scope in self.outwards() if key in scope.ctes), None)

    def add(self, source: Source) -> None:
        if source.name:
            self.sources.setdefault(self.dialect.key(source.name[-1]), []).append(source)

    def source(self, qualifier: Name) -> Source | None:
        keys = [self.dialect.key(part) for part in qualifier]
        for source in self.sources.get(keys[-1], []):
            if [self.dialect.key(part) for part in source.name[-len(keys) :]] == keys:
                return source
        return None

    def find(self, path: Name) -> Value | None:
        """The value of a dotted reference to this SELECT's own FROM clause, if it is one."""
        for length in range(min(len(path) - 1, 3), 0, -1):
            if source := self.source(path[:length]):
                if source.element is not None:
                    return source.element.at(path[length:], self.dialect)
                found = self._column(source.relation, path[length:])
                if found is not None or source.relation.unknown:
                    return found or untraced(source.relation.unknown)
        found = self._column(self.row, path)
        source = self.source(path) if len(path) == 1 else None
        if source and found is None and self.dialect.name in ("bigquery", "postgres"):  # the whole row
            return source.element or source.relation.as_value()
        return found

    def _column(self, relation: Relation, path: Name) -> Value | None:
        for length in range(len(path), 0, -1):
            if values := relation.named(".".join(path[:length]), self.dialect):
                # Only ClickHouse accepts an ambiguous name: it takes the leftmost.
                if len(values) > 1 and len(set(values)) > 1 and self.dialect.name != "clickhouse":
                    return untraced(f"several of its tables have a column {path[0]!r}; qualify it")
                return values[0].at(path[length:], self.dialect)
        return None
