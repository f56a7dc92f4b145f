"""The nested fields that a column's Hive type spells out."""

from collections.abc import Iterable, Iterator

from bridge.model import Column, Shape
from bridge.sql.types import nested_fields

COLUMN_POSITION = "position"  # A field has that of its column, so that it is listed beside it.


def fields_of(column: Column, shape: Shape) -> Iterator[Column]:
    """Each follows the field around it. There are none unless the shape has a type for them."""
    if shape.field and not shape.annotates and column.type and "<" in column.type:
        for path, data_type in nested_fields(column.type):
            # Glue has no ids for Iceberg's nested fields, but they can follow a rename of their column.
            stable_id = column.stable_id and ".".join((column.stable_id, *path)).lower()
            yield Column(path[-1], data_type, parents=(column.name, *path[:-1]), stable_id=stable_id)


def with_fields(columns: Iterable[Column], shape: Shape) -> Iterator[Column]:
    for column in columns:
        yield column
        yield from fields_of(column, shape)
