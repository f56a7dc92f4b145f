"""Seeded queries for Trino and PostgreSQL: joins in any brackets, CTEs, set operations, UNNEST, windows and stars."""

import random
from collections import Counter
from itertools import count
from typing import NamedTuple

from tests.sql.generated.tables import FIELDS, leaves, tables
from tests.sql.generated.terms import Term, Terms, one_of

_NAMES = ("a", "b", "c", "d", "k", "p", "q", "r", "x", "y", "xs", "t0")  # Most are the names of other things too.


class Column(NamedTuple):
    table: str  # Its qualifier, if it has one.
    name: str
    term: Term


class Piece(NamedTuple):
    """A query, or a part of a FROM clause."""

    sql: str
    columns: tuple[Column, ...]
    is_join: bool = False


def generated_query(dialect, seed):
    return _Queries(dialect, seed).query(2, {})


class _Queries:
    def __init__(self, dialect, seed):
        self.rng, self.dialect, self.is_trino = random.Random(f"{dialect} {seed}"), dialect, dialect == "trino"
        self.numbers = count()
        self.tables = {
            table: tuple(
                Column(
                    table,
                    name,
                    Term(name, kind, tuple(frozenset({f"{table}.{leaf}"}) for leaf in leaves(name, kind, dialect))),
                )
                for name, kind in columns.items()
            )
            for table, columns in tables(dialect).items()
        }

    def query(self, depth, ctes, kinds=None):
        """Its columns have distinct names, and the given kinds."""
        if depth > 0 and self._chance(0.2):
            name = self.rng.choice([*self.tables, self._fresh("w"), self._fresh("w")])
            cte = self.query(depth - 1, ctes)
            listed, columns = self._listed(cte.columns, 0.3)
            body = self._set_operation(depth - 1, ctes | {name: columns}, kinds)
            return body._replace(sql=f"WITH {name}{listed} AS ({cte.sql}) {body.sql}")
        return self._set_operation(depth, ctes, kinds)

    def _set_operation(self, depth, ctes, kinds):
        if depth <= 0 or not self._chance(0.2):
            return self._select(depth, ctes, kinds)
        branch = self._set_operation if self.is_trino else self.query  # Trino takes no WITH there.
        left = branch(depth - 1, ctes, kinds)
        right = branch(depth - 1, ctes, [column.term.kind for column in left.columns])
        operator = self.rng.choice(["UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT"])
        pairs = zip(left.columns, right.columns, strict=True)
        both = tuple(a if operator == "EXCEPT" else a._replace(term=one_of("", [a.term, b.term])) for a, b in pairs)
        return Piece(f"({left.sql}) {operator} ({right.sql})", both)

    def _select(self, depth, ctes, kinds):
        items = [self._from(depth, ctes, 2) for _ in range(2 if self._chance(0.15) else 1)]
        source = Piece(", ".join(item.sql for item in items), tuple(c for item in items for c in item.columns))
        terms = self._terms(source.columns, lambda visible: self._scalar(visible, ctes))
        where = f" WHERE {self._terms(source.columns).condition(1).sql}" if self._chance(0.3) else ""
        if kinds is None and self._chance(0.25) and (star := self._star(source.columns)):
            return star._replace(sql=f"SELECT {star.sql} FROM {source.sql}{where}")
        choices = ["text"] * 6 + ["texts", "row", "rows"] + ["map"] * self.is_trino
        kinds = kinds or [self.rng.choice(choices) for _ in range(self.rng.randint(1, 4))]
        plain, tail = self._terms(source.columns), ""
        if self._chance(0.15):
            outputs = [plain.aggregate(kind) for kind in kinds]
            keys = [term.sql for term in plain.visible if term.kind == "text"]
            tail = f" GROUP BY {self.rng.choice(keys)}" if keys else ""
        else:
            outputs = [plain.window(kind) if self._chance(0.08) else terms.of(kind) for kind in kinds]
        names = self.rng.sample(_NAMES, len(kinds))
        listed = ", ".join(f"{term.sql} AS {name}" for term, name in zip(outputs, names, strict=True))
        columns = tuple(Column("", name, term) for name, term in zip(names, outputs, strict=True))
        return Piece(f"SELECT {listed} FROM {source.sql}{where}{tail}", columns)

    def _star(self, columns):
        """`*` or `table.*`, if the names that it gives are distinct."""
        # After USING, the engines differ in whether `table.*` has the shared column.
        table = self.rng.choice(columns).table if all(c.table for c in columns) and self._chance(0.5) else ""
        given = tuple(column for column in columns if table in ("", column.table))
        is_distinct = len({column.name for column in given}) == len(given)
        return Piece(f"{table}.*" if table else "*", given) if is_distinct else None

    def _scalar(self, outer, ctes):
        inner = self._table(ctes)
        own = Terms(self.rng, self.dialect, self._terms(inner.columns).visible)
        value = own.of("text", 1)
        qualified = [term.sql for term in outer if term.kind == "text" and "." in term.sql]
        where = f" WHERE {own.of('text', 0).sql} <> {self.rng.choice(qualified)}" if qualified else ""
        return value._replace(sql=f"(SELECT max({value.sql}) FROM {inner.sql}{where})")

    def _from(self, depth, ctes, joins):
        if joins > 0 and self._chance(0.3 + 0.1 * joins):
            joined = self._join(depth, ctes, joins - 1)
            if self._chance(0.1):
                return self._aliased(f"({joined.sql})", joined.columns, 1)
            brackets = self.rng.choice([0, 0, 1, 1, 2])
            return joined._replace(sql="(" * brackets + joined.sql + ")" * brackets, is_join=not brackets)
        if depth > 0 and self._chance(0.4):
            inner = self.query(depth - 1, ctes)
            return self._aliased(f"({inner.sql})", inner.columns, 0.25)
        return self._matched(ctes) if self.is_trino and self._chance(0.04) else self._table(ctes)

    def _table(self, ctes):
        name = self.rng.choice([*self.tables, *ctes, *ctes, *ctes])
        return self._aliased(name, (self.tables | ctes)[name], 0.2 if name in ctes else 0.02)

    def _join(self, depth, ctes, joins):
        left = self._from(depth, ctes, joins)
        if self._chance(0.35):
            right = self._lateral(left.columns)
            return Piece(f"{left.sql} CROSS JOIN {right.sql}", left.columns + right.columns)
        right = self._from(depth - 1, ctes, joins)
        is_bare = right.is_join and "CROSS" not in right.sql and self._chance(0.5)  # a JOIN b JOIN c ON ... ON ...
        right_sql = f"({right.sql})" if right.is_join and not is_bare else right.sql
        side = self.rng.choice(["", "", "LEFT ", "RIGHT ", "FULL "])
        first, second = _unique_texts(left.columns), _unique_texts(right.columns)
        if (shared := sorted(first.keys() & second.keys())) and self._chance(0.5):
            name = "k" if "k" in shared else shared[0]
            merged = Column("", name, one_of("", [first[name].term, second[name].term]))
            rest = (column for column in left.columns + right.columns if column.name != name)
            return Piece(f"{left.sql} {side}JOIN {right_sql} USING ({name})", (merged, *rest))
        keys = [[f"{c.table}.{c.name}" for c in found.values() if c.table] for found in (first, second)]
        test = (" = " if side else " <> ").join(map(self.rng.choice, keys)) if all(keys) else "true"
        return Piece(f"{left.sql} {side}JOIN {right_sql} ON {test}", left.columns + right.columns)

    def _lateral(self, columns):
        terms, alias = self._terms(columns, only_qualified=True), self._fresh("u")
        if self._chance(0.25):
            made = [terms.of(self.rng.choice(["text", "text", "texts", "row"]), 1) for _ in range(2)]
            sql = f"LATERAL (SELECT {made[0].sql}, {made[1].sql})"
        elif not self.is_trino and self._chance(0.1):
            value = terms.of("text", 1)
            listed = "COLUMNS (p text PATH '$', n FOR ORDINALITY)"
            sql = f"JSON_TABLE(jsonb_build_array({value.sql}), '$[*]' {listed}) {alias}"
            return Piece(f"LATERAL (SELECT {alias}.p FROM {sql}) {alias}", (Column(alias, "p", value),))
        else:
            kinds = ["texts", "texts", "rows", *["map"] * self.is_trino]
            arrays = [terms.of(self.rng.choice(kinds), 1) for _ in range(2 if self._chance(0.2) else 1)]
            made = [term for array in arrays for term in _unnested(array)]
            sql = f"UNNEST({', '.join(array.sql for array in arrays)})"
        names = self.rng.sample(_NAMES, len(made))
        columns = tuple(Column(alias, name, term) for name, term in zip(names, made, strict=True))
        return Piece(f"{sql} {alias} ({', '.join(names)})", columns)

    def _matched(self, ctes):
        inner = self._table(ctes)
        texts = list(_unique_texts(inner.columns).values())
        if not texts:
            return inner
        key, measured = self.rng.choice(texts), self.rng.choice(texts)
        clauses = f"PARTITION BY {key.name} MEASURES LAST(v.{measured.name}) AS last_one PATTERN (v+) DEFINE v AS true"
        columns = (key, measured._replace(name="last_one"))
        return self._aliased(f"{inner.sql} MATCH_RECOGNIZE ({clauses})", columns, 0)

    def _aliased(self, sql, columns, chance_of_list):
        alias = self._fresh("s")
        listed, columns = self._listed(columns, chance_of_list)
        return Piece(f"{sql} {alias}{listed}", tuple(column._replace(table=alias) for column in columns))

    def _listed(self, columns, chance):
        """Perhaps a list that gives the columns other names."""
        if not self._chance(chance):
            return "", columns
        names = self.rng.sample([*_NAMES, *(f"n{number}" for number in range(len(columns)))], len(columns))
        return f" ({', '.join(names)})", tuple(c._replace(name=name) for c, name in zip(columns, names, strict=True))

    def _terms(self, columns, subquery=None, only_qualified=False):
        uses = Counter(column.name for column in columns)
        visible = []
        for table, name, term in columns:
            if uses[name] == 1 and not only_qualified and (not table or self._chance(0.4)):
                visible.append(term._replace(sql=name))
            elif table:
                visible.append(term._replace(sql=f"{table}.{name}"))
        return Terms(self.rng, self.dialect, visible, subquery)

    def _fresh(self, letter):
        return f"{letter}{next(self.numbers)}"

    def _chance(self, probability):
        return self.rng.random() < probability


def _unique_texts(columns):
    uses = Counter(column.name for column in columns)
    return {column.name: column for column in columns if uses[column.name] == 1 and column.term.kind == "text"}


def _unnested(array):
    if array.kind == "map":
        return [Term("", "text", array.named[:1]), Term("", "row", array.named[1:])]
    return [Term("", "text", (named,)) for named in array.named[: len(FIELDS)]]
