"""What `information_schema` shows, as the records that the Glue source would make of it. Nothing here does I/O."""

from bridge.model import Column, Query, Reference, Table
from bridge.sources.athena.information_schema import ColumnRow, Listed
from bridge.sources.glue import normalise as glue
from bridge.sources.glue.columns import read_columns
from bridge.sources.shared.aws import Json
from bridge.sql.masking import mask_credentials, mask_values
from bridge.sql.types import hive_type_from_trino

_SPARK_PLACEHOLDER = [("col", "array<string>")]
_VIEW_TEXTS = ("viewOriginalText", "viewExpandedText")


def table_record(listed: Listed, home: Reference) -> Table:
    """A table or view of the database `home`."""
    columns = _columns(listed)
    table = Table(
        listed.name,
        columns,
        "view" if listed.is_view else "table",
        initial={"tableType": "VIRTUAL_VIEW" if listed.is_view else "EXTERNAL_TABLE"},
        all_columns=bool(columns),
        flows=() if columns and not listed.is_view else None,
        warnings=() if columns else ("Athena shows no columns for it; any in Atlas are kept.",),
    )
    if not listed.view_text:
        return table
    text = mask_credentials(listed.view_text.strip())
    attributes = {"viewOriginalText": mask_values(text, "trino")}
    return table._replace(attributes=attributes, query=Query(text, "trino", home), flows=())


def with_glue(table: Table, definition: Json, home: Reference) -> Table:
    """With what only Glue knows: versions, Iceberg's field ids, where a view's bare names point, and Hive's SQL."""
    known = glue.table_record(definition, home)
    shown, in_glue = [column.name for column in table.columns], [column.name for column in known.columns]
    # Delta and Avro tables keep their columns elsewhere, and can lose one while Glue's version stays.
    table = table._replace(revision=known.revision if shown == in_glue else None)
    if ids := {column.name: column.stable_id for column in known.columns if column.stable_id}:
        columns = tuple(column._replace(stable_id=ids.get(column.name)) for column in table.columns)
        table = table._replace(columns=columns, incarnation=known.incarnation)
    if definition.get("TargetTable"):
        table = table._replace(initial={"tableType": glue.LINK_TYPE})
    if table.kind == "table":
        return table
    return table._replace(
        kind=known.kind,
        attributes={name: known.attributes.get(name) for name in _VIEW_TEXTS},
        all_columns=table.all_columns and {*in_glue} <= {*shown},  # No grant trims a view's encoded definition.
        query=known.query,
        flows=known.flows,
    )


def _columns(listed: Listed) -> tuple[Column, ...]:
    data = [_as_in_glue(row) for row in listed.columns if not row.partition_key]
    # Spark keeps the real columns in parameters that Athena does not read.
    if not data or [(column["Name"], column["Type"]) for column in data] == _SPARK_PLACEHOLDER:
        return ()
    keys = [_as_in_glue(row) for row in listed.columns if row.partition_key]
    return read_columns({"StorageDescriptor": {"Columns": data}, "PartitionKeys": keys}, None).columns


def _as_in_glue(row: ColumnRow) -> Json:
    return {"Name": row.name, "Type": hive_type_from_trino(row.type) if row.type else None, "Comment": row.comment}
