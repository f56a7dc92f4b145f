"""What a value is made of: the catalog columns behind it, and behind each of its fields."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bridge.sql.dialects import Dialect
from bridge.sql.records import Name

_MAX_FIELDS = 10_000  # a larger struct is traced as one value
_KEYS, _VALUES = "\0keys", "\0values"  # a map is a struct of these two fields, which no SQL can name


class Origin(NamedTuple):
    """A catalog column. Without a table it stands for a source that is unknown, and `column` says why."""

    table: Name
    column: str
    masked: bool = False


class Column(NamedTuple):
    name: str  # empty when the query gives it none
    value: "Value"


class Value(NamedTuple):
    """A struct and an array of structs both have `fields`."""

    origins: frozenset[Origin] = frozenset()
    fields: tuple[Column, ...] = ()
    size: int = 1
    arrays: int | None = None  # how many arrays are around the fields; the catalog does not say
    is_blurred: bool = False  # it was computed from structs, so a field of it cannot be told from the others

    @property
    def is_map(self) -> bool:
        return self.arrays == 0 and bool(self.fields) and self.fields[0].name == _KEYS

    def at(self, path: Iterable[str], dialect: Dialect) -> "Value":
        """A nested field, by name or, as ClickHouse has it, by number."""
        value = self
        for part in path:
            key = dialect.key(part)
            named = (inner for name, inner in value.fields if dialect.key(name) == key)
            if value.is_map:
                value = value.map_values()
            elif part.isdecimal() and dialect.name == "clickhouse":
                value = value.field_at(int(part) - 1)
            else:
                value = next(named, None) or value.any_field()
        return value

    def field_at(self, position: int) -> "Value":
        return self.fields[position].value if 0 <= position < len(self.fields) else self.any_field()

    def any_field(self) -> "Value":
        """A field that is not among `fields`. A catalog column stands for those that the catalog does not list."""
        if self.is_blurred or (self.fields and self.arrays is not None):
            return untraced("the sources of one field of a computed struct cannot be told from those of the others")
        return self.outline()

    def outline(self) -> "Value":
        """Without the content of its fields, as its length or the keys of a map are."""
        return Value(self.origins)

    def element(self) -> "Value":
        """Of an array or a map."""
        if self.is_map:
            return self.map_values()
        return self._replace(arrays=self.arrays - 1) if self.arrays else self

    def in_array(self) -> "Value":
        return self if self.arrays is None else self._replace(arrays=self.arrays + 1)

    def map_keys(self) -> "Value":
        return self.fields[0].value if self.is_map else self.any_field()

    def map_values(self) -> "Value":
        if self.is_map:
            return self.fields[1].value
        return self.any_field() if self.is_blurred else self

    def spread(self, count: int) -> list["Value"]:
        """The columns that unnesting gives: an element, the fields of an element, or a key and a value."""
        element = self if self.is_map else self.element()
        if count == 1:
            return [element]
        if len(element.fields) == count:
            return [value for _, value in element.fields]
        return self.entry() if count == 2 else [mixed([self]).any_field()] * count

    def entry(self) -> list["Value"]:
        """The key and the value of a map."""
        return [self.map_keys(), self.map_values()]

    def depending_on(self, others: Iterable["Value"]) -> "Value":
        """The same fields, in a value that the others have helped to choose."""
        return self._replace(origins=self.origins | mixed(others).origins)

    def masked(self) -> "Value":
        return Value(frozenset(Origin(table, column, True) for table, column, _ in mixed([self]).origins))


NOTHING = Value()


def untraced(cause: str) -> Value:
    return Value(frozenset({Origin((), cause)}))


def mixed(values: Iterable[Value]) -> Value:
    """A value computed from others, and so from all their fields."""
    origins: set[Origin] = set()
    is_blurred = False
    pending = list(values)
    while pending:
        value = pending.pop()
        origins |= value.origins
        is_blurred = is_blurred or value.is_blurred or len(value.fields) > 1
        pending += [inner for _, inner in value.fields]
    return Value(frozenset(origins), is_blurred=is_blurred)


def struct(fields: Sequence[Column]) -> Value:
    values = [value for _, value in fields]
    size = 1 + sum(value.size for value in values)
    return mixed(values)._replace(is_blurred=True) if size > _MAX_FIELDS else Value(_own(values), (*fields,), size, 0)


def mapping(keys: Value, values: Value) -> Value:
    return struct([Column(_KEYS, keys), Column(_VALUES, values)])


def either(values: Iterable[Value]) -> Value:
    """A value that is one of several, as in a UNION. Structs line up by position."""
    known = [value for value in values if value.origins or value.fields]
    if len(known) == 1:
        return known[0]
    if any(value.is_map for value in known):  # then the catalog's fields are those of a map's values
        known = [mapping(*value.entry()) if value.arrays is None else value for value in known]
    structs = [value for value in known if value.fields]
    if len({(len(value.fields), value.fields[0].name == _KEYS) for value in structs}) != 1:
        return mixed(known)
    shapeless = [value.any_field() for value in known if not value.fields]
    fields = []
    for row in zip(*(value.fields for value in structs), strict=True):
        name = next((name for name, _ in row if name), "")
        fields.append(Column(name, either([*(value for _, value in row), *shapeless])))
    arrays = max((value.arrays for value in structs if value.arrays is not None), default=None)
    return Value(_own(known), tuple(fields), 1 + sum(value.size for _, value in fields), arrays)


def _own(values: Iterable[Value]) -> frozenset[Origin]:
    return frozenset().union(*(value.origins for value in values))
