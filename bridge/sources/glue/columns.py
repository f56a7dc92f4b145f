"""A table's real columns, which are not always the ones that Glue lists."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bridge.model import Column
from bridge.sources.glue.parameters import Parameters, as_tags
from bridge.sources.shared.aws import Json
from bridge.sources.shared.schemas import SchemaError, hive_columns
from bridge.sql.types import hive_type, hive_type_from_spark

_SPARK_SCHEMA = "spark.sql.sources.schema"
_AVRO_SCHEMA = "avro.schema.literal"
_SERDE_COMMENT = "from deserializer"  # Hive's filler for a column without a comment.


class Schema(NamedTuple):
    columns: tuple[Column, ...]
    complete: bool = True
    warnings: tuple[str, ...] = ()


def read_columns(definition: Json, table_format: str | None, stated: Sequence[Json] = ()) -> Schema:
    """Data columns, then partition keys. `stated` are those of a view's definition or of a registered schema."""
    storage = definition.get("StorageDescriptor") or {}
    listed, keys = storage.get("Columns"), definition.get("PartitionKeys") or ()
    parameters = definition.get("Parameters") or {}
    if stated:
        return Schema(_merged(_annotated(stated, listed or ()), keys))
    if avro := _avro_schema(storage, parameters):
        return _from_avro(avro, listed or (), keys)
    by_spark = "spark.sql.sources.provider" in parameters or any(name.startswith(_SPARK_SCHEMA) for name in parameters)
    if (by_spark or table_format) and (not listed or _is_only(listed, "col", "array<string>")):
        return _from_spark(parameters, keys)
    if listed and "presto_view" in parameters and _is_only(listed, "dummy", "string"):
        return Schema((), complete=False)
    is_elsewhere = storage.get("SchemaReference") or "avro.schema.url" in parameters
    complete = bool(listed) or (listed is not None and not is_elsewhere)
    return Schema(_merged(listed or (), keys), complete)


def _is_only(listed: Sequence[Json], name: str, kind: str) -> bool:
    return len(listed) == 1 and listed[0].get("Name") == name and hive_type(listed[0].get("Type") or "") == kind


def _annotated(stated: Sequence[Json], listed: Iterable[Json]) -> list[Json]:
    """Comments and parameters that people added in Glue still count."""
    by_name = {column["Name"].lower(): column for column in listed}
    pairs = ((column, by_name.get(column["Name"].lower(), {})) for column in stated)
    return [
        {**column, "Comment": twin.get("Comment") or column.get("Comment"), "Parameters": twin.get("Parameters")}
        for column, twin in pairs
    ]


def _avro_schema(storage: Json, parameters: Parameters) -> str | None:
    """Hive and Trino take an Avro table's columns from here, the table's property before the SerDe's."""
    serde = storage.get("SerdeInfo") or {}
    text = parameters.get(_AVRO_SCHEMA) or (serde.get("Parameters") or {}).get(_AVRO_SCHEMA)
    return text if (serde.get("SerializationLibrary") or "").endswith("AvroSerDe") and text != "none" else None


def _from_avro(text: str, listed: Sequence[Json], keys: Sequence[Json]) -> Schema:
    try:
        fields = [{"Name": c.name, "Type": c.type, "Comment": c.description} for c in hive_columns(text, "AVRO")]
    except SchemaError as error:
        return Schema(
            _merged(listed, keys), False, (f"Correct its {_AVRO_SCHEMA}; until then, columns are kept: {error}",)
        )
    return Schema(_merged(_annotated(fields, listed) or listed, keys))


def _from_spark(parameters: Parameters, keys: Sequence[Json]) -> Schema:
    try:
        text = parameters.get(_SPARK_SCHEMA) or "".join(_numbered(parameters, "numParts", "part"))
        fields = [_from_spark_field(field) for field in json.loads(text)["fields"]] if text else []
        by_name = {field["Name"].lower(): field for field in fields}
        keys = keys or [by_name[name.lower()] for name in _numbered(parameters, "numPartCols", "partCol")]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Schema(_merged((), keys), False, ("The Spark schema in its parameters is damaged; columns are kept.",))
    if not fields:
        return Schema(_merged((), keys), False, ("Glue does not hold its columns; any in Atlas are kept.",))
    return Schema(_merged(fields, keys))


def _numbered(parameters: Parameters, count: str, item: str) -> list[str]:
    total = int(parameters.get(f"{_SPARK_SCHEMA}.{count}", 0))
    return [parameters[f"{_SPARK_SCHEMA}.{item}.{number}"] for number in range(total)]


def _from_spark_field(field: Json) -> Json:
    metadata = field.get("metadata") or {}
    kind = metadata.get("__CHAR_VARCHAR_TYPE_STRING") or hive_type_from_spark(field.get("type"))
    return {"Name": field["name"], "Type": kind, "Comment": metadata.get("comment")}


def _merged(data: Iterable[Json], keys: Iterable[Json]) -> tuple[Column, ...]:
    """Each name once. One that is in both lists is a partition key."""
    columns, partition_keys = _current(data, False), _current(keys, True)
    for name, key in partition_keys.items():
        if twin := columns.pop(name, None):
            key = key._replace(description=key.description or twin.description, tags=key.tags or twin.tags)
        columns[name] = key
    return tuple(columns.values())


def _current(listed: Iterable[Json], partition_key: bool) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for column in listed:
        name, kind, comment = column["Name"].lower(), column.get("Type"), column.get("Comment")
        parameters = column.get("Parameters")
        # Iceberg leaves dropped and renamed fields in Glue.
        if name in columns or (parameters and parameters.get("iceberg.field.current", "").lower() == "false"):
            continue
        columns[name] = Column(
            name,
            hive_type(kind) if kind else None,
            comment if comment and comment != _SERDE_COMMENT else None,
            as_tags(parameters) if parameters else (),
            partition_key,
            (),
            parameters.get("iceberg.field.id") if parameters else None,
        )
    return columns
