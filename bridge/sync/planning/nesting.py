"""The nested fields that a column's Hive type spells out."""

from collections.abc import Iterable, Iterator

from bridge.model import Column, Shape
from bridge.sql.types import nested_fields


def fields_in(columns: Iterable[Column], shape: Shape) -> Iterator[tuple[int, Column]]:
    """Each with its place among its column's fields, depth first. There are none unless the shape has a field type."""
    for position, column in enumerate(columns if shape.field and not shape.annotates else ()):
        if column.type and "<" in column.type:
            attributes = {"position": position}  # That of its column, so that it is listed beside it.
            for ordinal, (path, data_type) in enumerate(nested_fields(column.type)):
                # Glue has no ids for Iceberg's nested fields, but they can follow a rename of their column.
                stable_id = column.stable_id and ".".join((column.stable_id, *path)).lower()
                field = Column(path[-1], data_type, parents=(column.name, *path[:-1]))
                yield ordinal, field._replace(stable_id=stable_id, attributes=attributes)
