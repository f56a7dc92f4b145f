"""Aspects and Data Catalog tags as the model's tags, and on the columns that they belong to."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from bridge.model import PARAMETER, Column, Tag, Unmasked
from bridge.sources.dataplex.catalog import ASPECT, Marks
from bridge.sources.shared.free_tags import free_tags


def aspect_tags(type_id: str, data: Mapping[str, Any]) -> tuple[Tag, ...]:
    """One tag for the aspect, and for rules to match, one parameter `type.field` for each value in it.

    The key is the type's id alone. Google spells the type's project now as an id and now as a number, and the same
    type is often made once in each location.
    """
    parameters = free_tags(dict.fromkeys(_values("", data)), PARAMETER)
    fields: dict[str, list[str]] = {}
    for parameter in parameters:
        fields.setdefault(parameter.key.replace(".", "_"), []).append(parameter.value)
    joined = {name: ", ".join(texts) for name, texts in fields.items()}
    value = joined.pop("value", "")  # Every classification made from a tag has this attribute already.
    unmasked = next((parameter.unmasked for parameter in parameters if parameter.key == "value"), Unmasked())
    return (
        Tag(type_id, value, ASPECT, tuple(joined.items()), unmasked),
        *(parameter._replace(key=f"{type_id}.{parameter.key}") for parameter in parameters),
    )


def _values(path: str, value: Any) -> Iterator[tuple[str, str]]:
    match value:
        case Mapping():
            for name in sorted(value):
                yield from _values(f"{path}.{name}" if path else name, value[name])
        case list():
            for item in value:
                yield from _values(path, item)
        case bool():
            yield path, str(value).lower()
        case float() | int():  # Every number arrives as a float.
            yield path, str(value).removesuffix(".0")
        case str():
            yield path, value


class Marked(NamedTuple):
    own: Marks
    columns: tuple[Column, ...]
    strays: tuple[str, ...]  # The dotted paths of marked columns that the schema lacks.


def place(marks: Iterable[Marks], columns: Iterable[Column]) -> Marked:
    """Put each mark on its column. A path in another letter case counts if no column has that very name."""
    by_path = {column.path: column for column in columns}
    exact = {".".join(path): path for path in by_path}
    folded = {name.lower(): path for name, path in exact.items()}
    own, strays = Marks(""), set()
    for mark in marks:
        name = mark.column.replace("`", "")
        if not name:
            own = Marks("", _union(own.tags, mark.tags), _union(own.terms, mark.terms))
        elif path := exact.get(name) or folded.get(name.lower()):
            old = by_path[path]
            by_path[path] = old._replace(tags=_union(old.tags, mark.tags), terms=_union(old.terms, mark.terms))
        else:
            strays.add(name)
    return Marked(own, tuple(by_path.values()), tuple(sorted(strays)))


def _union(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sorted({*first, *second}))
