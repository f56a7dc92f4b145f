"""The tree that all schema formats are read into, and the limits on it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from bridge.model import SourceError
from bridge.model.settings import as_list
from bridge.sql.types import hive_type_from_spark

MAX_LENGTH = 4_000_000
MAX_DEPTH = 100  # Each record, array, map, union and reference is a level.
MAX_TYPES = 50_000  # A named type counts each time it is used.
MAX_NAME_LENGTH = 255


class SchemaError(SourceError):
    """A schema is invalid or past a limit. The message names types and fields, and never quotes a value."""


class Member(NamedTuple):
    name: str
    type: "Type"
    doc: str | None = None
    records: frozenset[str] = frozenset()  # The full names of those that declare it.


class Type(NamedTuple):
    name: str  # As its own format spells it.
    hive: str = "string"
    fields: tuple[Member, ...] = ()
    inner: tuple["Type", ...] = ()  # An array's items, a map's values or a union's branches.
    doc: str | None = None
    is_union: bool = False
    tags: frozenset[str] = frozenset()  # Confluent's, of the field that has this type.

    def tagged(self, tags: Iterable[str]) -> "Type":
        return self._replace(tags=self.tags.union(tags))


NULL = Type("null", "void")


class Expansion:
    """Counts the work on one schema: a few named types that use each other can expand to billions of fields."""

    def __init__(self) -> None:
        self._types = 0
        self._depth = 0

    @contextmanager
    def level(self) -> Iterator[None]:
        self._types += 1
        self._depth += 1
        if self._types > MAX_TYPES:
            raise SchemaError(f"the schema expands to more than the limit of {MAX_TYPES:,} types")
        if self._depth > MAX_DEPTH:
            raise too_deep()
        yield
        self._depth -= 1


def too_deep() -> SchemaError:
    return SchemaError(f"the schema is nested deeper than the limit of {MAX_DEPTH} levels")


def record(name: str, fields: Iterable[Member], doc: str | None = None) -> Type:
    members = merged(field._replace(records=frozenset([name])) for field in fields)
    if any(len(member.name) > MAX_NAME_LENGTH for member in members):
        raise SchemaError(f"the schema has a field name longer than the limit of {MAX_NAME_LENGTH} characters")
    if not members:
        return Type(name, doc=doc)
    inside = ",".join(f"{_hive_field(member.name)}:{member.type.hive}" for member in members)
    return Type(name, f"struct<{inside}>", members, doc=doc)


def _hive_field(name: str) -> str:
    if name.isidentifier():
        return name
    spelled = hive_type_from_spark({"type": "struct", "fields": [{"name": name, "type": "int"}]})
    return spelled.removeprefix("struct<").removesuffix(":int>")


def array(items: Type) -> Type:
    return Type(f"array<{items.name}>", f"array<{items.hive}>", inner=(items,), tags=items.tags)


def mapping(keys: Type, values: Type) -> Type:
    return Type(f"map<{keys.name}, {values.name}>", f"map<{keys.hive},{values.hive}>", inner=(values,)).tagged(
        values.tags
    )


def union(branches: Sequence[Type]) -> Type:
    flat = [leaf for branch in branches for leaf in (branch.inner if branch.is_union else (branch,))]
    tags = frozenset(tag for branch in branches for tag in branch.tags)
    if len(flat) == 1:
        return flat[0].tagged(tags)
    names = sorted(dict.fromkeys(branch.name for branch in flat), key=lambda name: name == NULL.name)
    hives = list(dict.fromkeys(branch.hive for branch in flat if branch.hive != NULL.hive)) or [NULL.hive]
    hive = hives[0] if len(hives) == 1 else f"uniontype<{','.join(hives)}>"
    return Type(" | ".join(names), hive, inner=tuple(flat), is_union=True, tags=tags)


def merged(fields: Iterable[Member]) -> tuple[Member, ...]:
    """One field for each name, since the branches of a union may each have it."""
    by_name: dict[str, list[Member]] = {}
    for field in fields:
        by_name.setdefault(field.name, []).append(field)
    return tuple(
        Member(
            name,
            union([field.type for field in same]),
            next((field.doc for field in same if field.doc), None),
            frozenset(record for field in same for record in field.records),
        )
        for name, same in by_name.items()
    )


def doc_of(node: dict[str, Any], key: str) -> str | None:
    doc = node.get(key)
    return doc.strip() or None if isinstance(doc, str) else None


def tags_of(node: dict[str, Any]) -> list[str]:
    return [tag for tag in as_list(node.get("confluent:tags")) if isinstance(tag, str)]


def decode(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"), strict=False)
    except ValueError as error:
        raise SchemaError(f"the schema is not valid JSON: {error}") from None
