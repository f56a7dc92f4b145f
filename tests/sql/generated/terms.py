"""Seeded expressions, each with the source columns that it names for each part of its value."""

from typing import NamedTuple

from tests.sql.generated.tables import FIELDS, ROW_TYPE

WIDTH = {"text": 1, "texts": 1, "row": 3, "rows": 3, "map": 4}


class Term(NamedTuple):
    sql: str
    kind: str
    named: tuple[frozenset[str], ...]  # One set for each of the kind's leaves.

    @property
    def all_named(self):
        return frozenset().union(*self.named)


def one_of(sql, terms, *helpers):
    """A value that is any of `terms`. The helpers choose, and count as named for every part."""
    chosen_by = frozenset().union(*(helper.all_named for helper in helpers))
    return Term(
        sql, terms[0].kind, tuple(chosen_by.union(*sets) for sets in zip(*(t.named for t in terms), strict=True))
    )


def text_from(sql, *terms):
    return Term(sql, "text", (frozenset().union(*(term.all_named for term in terms)),))


class Terms:
    """Builds expressions from the terms in `visible`."""

    def __init__(self, rng, dialect, visible, subquery=None):
        self.rng, self.dialect, self.visible, self.subquery = rng, dialect, visible, subquery
        self.is_trino = dialect == "trino"

    def of(self, kind, depth=2):
        plain = [term for term in self.visible if term.kind == kind]
        if plain and (depth <= 0 or self.rng.random() < 0.4):
            return self.rng.choice(plain)
        if depth > 0 and self.rng.random() < 0.15:
            return self._choice(kind, depth - 1)
        if kind == "text" and depth <= 0:
            return text_from(f"CAST('none' AS {'varchar' if self.is_trino else 'text'})")
        return self.rng.choice(getattr(self, f"_{kind}_forms")())(depth - 1)

    def condition(self, depth=0):
        left, right = self.of("text", depth), self.of("text", 0)
        form = self.rng.choice(["{} <> {} || '.'", "{} IS DISTINCT FROM {}", "({} IS NOT NULL OR {} LIKE '<%')"])
        return text_from(form.format(left.sql, right.sql), left, right)

    def window(self, kind):
        value, key, order = self.of(kind, 1), self.of("text", 0), self.of("text", 0)
        function = self.rng.choice(["first_value({})", "last_value({})", "lag({}, 0)", "nth_value({}, 1)"])
        return value._replace(sql=f"{function.format(value.sql)} OVER (PARTITION BY {key.sql} ORDER BY {order.sql})")

    def aggregate(self, kind):
        order, test = self.of("text", 0), self.condition()
        if kind in ("texts", "rows"):
            value = self.of(kind[:-1], 1)
            return Term(f"array_agg({value.sql} ORDER BY {order.sql})", kind, value.named)
        if kind == "map":
            value = self.of("row", 1)
            return Term(f"map_agg({order.sql}, {value.sql})", kind, order.named + value.named)
        value = self.of(kind, 1)
        if self.is_trino and self.rng.random() < 0.4:
            return one_of(f"max_by({value.sql}, {order.sql})", [value], order)
        forms = ["max({})", "min(DISTINCT {})"] if kind == "text" else []
        form = self.rng.choice([*forms, "arbitrary({})" if self.is_trino else "any_value({})"])
        return value._replace(sql=form.format(value.sql) + self.rng.choice(["", f" FILTER (WHERE {test.sql})"]))

    def _choice(self, kind, depth):
        first, second, test = self.of(kind, depth), self.of(kind, depth), self.condition()
        if self.rng.random() < 0.4:
            return one_of(f"coalesce({first.sql}, {second.sql})", [first, second])
        forms = ["CASE WHEN {} THEN {} ELSE {} END", "CASE WHEN NOT ({}) THEN {} ELSE {} END"]
        form = self.rng.choice(forms + ["if({}, {}, {})"] * self.is_trino)
        return one_of(form.format(test.sql, first.sql, second.sql), [first, second], test)

    def _text_forms(self):
        forms = [self._joined, self._joined, self._call, self._field, self._field, self._anonymous_field]
        return [*forms, self._of_texts, self._flattened, *[self._scalar] * bool(self.subquery)]

    def _joined(self, depth):
        is_key = self.rng.random() < 0.05
        parts = [self.of("text", 0 if is_key else depth) for _ in range(self.rng.randrange(18, 60) if is_key else 2)]
        return text_from(f"({' || '.join(part.sql for part in parts)})", *parts)

    def _call(self, depth):
        first, second = self.of("text", depth), self.of("text", 0)
        forms = ["lower({})", "trim({})", "CAST({} AS varchar)", "substring({} FROM 1)", "concat({}, {})"]
        form = self.rng.choice([*forms, "greatest({}, {})", "replace('-', '-', {})", "nullif({}, '')"])
        return text_from(form.format(first.sql, second.sql), *[first, second][: form.count("{}")])

    def _field(self, depth):
        row, at = self.of("row", depth), self.rng.randrange(3)
        is_name = row.sql.replace(".", "").isalnum() and self.is_trino
        return Term(f"{row.sql if is_name else f'({row.sql})'}.{FIELDS[at]}", "text", (row.named[at],))

    def _anonymous_field(self, depth):
        parts, at = [self.of("text", depth), self.of("text", 0)], self.rng.randrange(2)
        row = f"ROW({parts[0].sql}, {parts[1].sql})"
        return parts[at]._replace(sql=f"{row}[{at + 1}]" if self.is_trino else f"({row}).f{at + 1}")

    def _of_texts(self, depth):
        array = self.of("texts", depth)
        forms = ["element_at({}, 1)", "array_join({}, '')", "reduce({}, '', (a, b) -> a || b, k -> k)"]
        forms = forms if self.is_trino else ["({})[1]", "array_to_string({}, '')"]
        return text_from(self.rng.choice(forms).format(array.sql), array)

    def _flattened(self, depth):
        value = self.of(self.rng.choice(["row", "rows"]), depth)
        form = "json_format(CAST({} AS JSON))" if self.is_trino else "CAST(to_jsonb({}) AS text)"
        return text_from(form.format(value.sql), value)

    def _scalar(self, _depth):
        return self.subquery(self.visible)

    def _row_forms(self):
        return [self._built_row, self._row_of_rows, *[self._row_of_map] * self.is_trino]

    def _built_row(self, depth):
        parts = [self.of("text", depth) for _ in FIELDS]
        sql = f"CAST(ROW({', '.join(part.sql for part in parts)}) AS {ROW_TYPE[self.dialect]})"
        return Term(sql, "row", tuple(part.all_named for part in parts))

    def _row_of_rows(self, depth):
        rows = self.of("rows", depth) if depth > 0 or self._sees("rows") else self._array("row", depth)
        form = self.rng.choice(["element_at({}, 1)", "try(({})[1])"]) if self.is_trino else "({})[1]"
        return Term(form.format(rows.sql), "row", rows.named)

    def _row_of_map(self, depth):
        if depth <= 0 and not self._sees("map"):
            return self._built_row(depth)
        whole = self.of("map", depth)
        return Term(f"element_at(map_values({whole.sql}), 1)", "row", whole.named[1:])

    def _texts_forms(self):
        return [lambda depth: self._array("text", depth), lambda depth: self._rearranged("texts", depth), self._picked]

    def _rows_forms(self):
        return [lambda depth: self._array("row", depth), lambda depth: self._rearranged("rows", depth)]

    def _array(self, kind, depth):
        make = self._built_row if kind == "row" and depth < 0 and not self._sees("row") else lambda d: self.of(kind, d)
        items = [make(depth) for _ in range(self.rng.randint(1, 2))]
        return one_of(f"ARRAY[{', '.join(item.sql for item in items)}]", items)._replace(kind=kind + "s")

    def _rearranged(self, kind, depth):
        if depth < 0:
            return self._array(kind[:-1], depth)
        first, second = self.of(kind, depth), self.of(kind, 0)
        if self.rng.random() < 0.4:
            return one_of(f"({first.sql} || {second.sql})", [first, second])
        forms = ["reverse({})", "slice({}, 1, 2)", "filter({}, b -> b IS NOT NULL)", "flatten(ARRAY[{}])"]
        form = self.rng.choice(forms if self.is_trino else ["({})[1:2]", "array_remove({}, NULL)", "trim_array({}, 0)"])
        return one_of(form.format(first.sql), [first], *[first] * form.startswith("filter"))

    def _picked(self, depth):
        """One field of each row of an array."""
        rows, at = self.of("rows", depth), self.rng.randrange(3)
        form = "transform({}, r -> r.{})" if self.is_trino else "ARRAY(SELECT un.{1} FROM unnest({0}) un)"
        return Term(form.format(rows.sql, FIELDS[at]), "texts", (rows.named[at],))

    def _map_forms(self):
        return [self._built_map]

    def _built_map(self, depth):
        key, row = self.of("text", 0), self.of("row", depth) if depth > 0 else self._built_row(depth)
        return Term(f"MAP(ARRAY[coalesce({key.sql}, '')], ARRAY[{row.sql}])", "map", key.named + row.named)

    def _sees(self, kind):
        return any(term.kind == kind for term in self.visible)
