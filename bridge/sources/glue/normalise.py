"""Glue's definitions of databases and tables, as the model's records. Nothing here does I/O."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from bridge.common.secrets import MASK, redact_patterns, without_login
from bridge.model import Container, Flow, Part, Query, Reference, Table, Unreadable
from bridge.model.records import NOBODY
from bridge.model.shape import HIVE_STORAGE
from bridge.sources.glue.catalog import child, from_arn
from bridge.sources.glue.columns import read_columns
from bridge.sources.glue.parameters import Parameters, as_tags, row_count, shown
from bridge.sources.glue.views import View, read_view
from bridge.sources.shared.aws import Json
from bridge.sql.masking import mask_credentials, mask_values

MALFORMED = (LookupError, TypeError, AttributeError, ValueError)  # What a definition of the wrong shape raises here.
LINK_TYPE = "RESOURCE_LINK"
_S3_TABLES_TYPES = ("customer", "aws")  # These say who manages the table, and not what kind it is.
_FORMATS = ("iceberg", "delta", "hudi")
_VIEW_MARKERS = ("Presto View", "Presto Materialized View")


def database_record(definition: Json, namespace: str, also_shown: tuple[str, ...] = ()) -> Container:
    parameters = definition.get("Parameters") or {}
    return Container(
        definition["Name"],
        _text(definition.get("Description") or parameters.get("comment")),
        tags=as_tags(parameters),
        attributes={
            "clusterName": namespace,
            "location": location(definition.get("LocationUri")),
            "parameters": shown(parameters, also_shown) or None,
        },
    )


def table_record(
    definition: Json, home: Reference, also_shown: tuple[str, ...] = (), registered: Sequence[Json] = ()
) -> Table:
    """A table or view of the database `home`. `registered` are its columns in the Schema Registry, if it has any."""
    parameters = definition.get("Parameters") or {}
    storage = definition.get("StorageDescriptor") or {}
    kind, table_format = _kind(definition), _table_format(parameters, storage)
    view = read_view(definition) if kind != "table" else None
    schema = read_columns(definition, table_format, view.columns if view else registered)
    comment = parameters.get("comment")
    place, created = _storage_location(storage), epoch_millis(definition.get("CreateTime"))
    declared = "EXTERNAL_TABLE" if definition.get("TableType") in _S3_TABLES_TYPES else definition.get("TableType")
    table = Table(
        definition["Name"],
        schema.columns,
        kind,
        _text(definition.get("Description") or (None if comment in _VIEW_MARKERS else comment)),
        None if definition.get("Owner") == NOBODY else _text(definition.get("Owner")),
        as_tags(parameters),
        attributes={
            "tableType": {"view": "VIRTUAL_VIEW", "materialized_view": "MATERIALIZED_VIEW"}.get(kind)
            or _text(declared),
            "createTime": created,
            "retention": definition.get("Retention") or None,
            "parameters": _table_parameters(parameters, table_format, also_shown) or None,
        },
        parts=(_storage(storage, place, also_shown),) if place or (storage and not view) else (),
        all_columns=schema.complete,
        incarnation=str(created) if created else None,
        revision=None if storage.get("SchemaReference") else _revision(definition),
        stable_id=_iceberg_folder(parameters) if table_format == "iceberg" else None,
        location=None if kind == "view" or not place or MASK in place else place,
        warnings=schema.warnings,
    )
    return _as_view(table, view, definition, home) if view else table


def as_link(link: Table, home: Reference, target: Reference, shared: Table | None) -> Table:
    """A resource link, with what its target holds if that could be read."""
    label = f"{target.path[-2]}.{target.path[-1]}"
    created = link.attributes.get("createTime")
    link = link._replace(
        kind="link",
        attributes={"createTime": created, "tableType": LINK_TYPE, "parameters": {"link_target": str(target)}},
        # Glue shows the target's storage and SQL through a link, but they and their lineage are the target's.
        parts=(),
        stable_id=None,
        location=None,
        query=None,
        flows=(own_flow(home, link.name, "LINK", f"link to {label}", (target,)),),
    )
    if shared is None:
        return link._replace(columns=(), all_columns=False, all_tags=False)
    return link._replace(
        columns=shared.columns,
        all_columns=shared.all_columns,
        description=link.description or shared.description,
        tags=tuple(dict.fromkeys((*link.tags, *shared.tags))),
        inherited=shared.inherited,
        # Iceberg's field ids start again when the target is rebuilt, though the link stays.
        incarnation=f"{link.incarnation}/{shared.incarnation}",
        revision=shared.revision and f"{link.revision}/{shared.revision}",
        warnings=shared.warnings,
    )


def malformed(name: str, error: Exception) -> Unreadable:
    """Names only the kind of error, whose text may quote the definition."""
    return Unreadable(name, f"Its definition in Glue is malformed ({type(error).__name__}).")


def own_flow(home: Reference, table: str, operation: str, name: str, inputs: tuple[Reference, ...]) -> Flow:
    """Lineage that belongs to one table."""
    output = child(home, table)
    return Flow(f"{operation.lower()}:{output}", name, operation, inputs, (output,))


def location(text: str | None) -> str | None:
    """One spelling for a URI, without credentials. Anything else, such as a table's ARN, stays as written."""
    if not text or not text.strip():
        return None
    safe = redact_patterns(without_login(text.strip()))
    return str(Reference.from_uri(safe) or safe)


def epoch_millis(time: datetime | float | None) -> int | None:
    if not time:
        return None
    return round((time.timestamp() if isinstance(time, datetime) else time) * 1000)


def _revision(definition: Json) -> str | None:
    """Version numbers start again in a table that is created again."""
    times = (epoch_millis(definition.get(name)) for name in ("CreateTime", "UpdateTime"))
    return ":".join(map(str, (definition["VersionId"], *times))) if definition.get("VersionId") else None


def _iceberg_folder(parameters: Parameters) -> str | None:
    """A rename creates a new Glue table, whose metadata stays where it was. Glue does not hold Iceberg's UUID."""
    return location(parameters.get("metadata_location", "").rpartition("/")[0])


def _text(value: str | None) -> str | None:
    return redact_patterns(value) if value else None


def _kind(definition: Json) -> Literal["table", "view", "materialized_view"]:
    declared, text = (definition.get("TableType") or "").upper(), definition.get("ViewOriginalText") or ""
    if definition.get("IsMaterializedView") or declared == "MATERIALIZED_VIEW":
        return "materialized_view"
    if text.startswith("/* Presto Materialized View"):
        return "materialized_view"
    is_view = declared.endswith("VIEW") or definition.get("ViewDefinition") or (text and not declared)
    return "view" if is_view else "table"


def _table_format(parameters: Parameters, storage: Json) -> str | None:
    for name in ("table_type", "spark.sql.sources.provider", "classification"):
        if (value := parameters.get(name, "").lower()) in _FORMATS:
            return value
    return "hudi" if "hoodie" in (storage.get("InputFormat") or "").lower() else None


def _table_parameters(parameters: Parameters, table_format: str | None, also_shown: tuple[str, ...]) -> dict[str, str]:
    kept = shown(parameters, also_shown)
    if table_format:
        kept["table_format"] = table_format
    # Where an Iceberg writer keeps a count, it does so on every commit.
    if table_format != "iceberg" and (rows := row_count(parameters)):
        kept["numRows"] = rows
    return kept


def _storage_location(storage: Json) -> str | None:
    text = storage.get("Location") or ""
    if not text or text.rstrip("/").endswith("-__PLACEHOLDER__"):
        text = ((storage.get("SerdeInfo") or {}).get("Parameters") or {}).get("path") or ""
    # S3 Tables keeps each table in a bucket that nobody else can list or name.
    return None if re.match(r"s3a?://[^/]+--table-s3(/|$)", text) else location(text)


def _storage(storage: Json, place: str | None, also_shown: tuple[str, ...]) -> Part:
    serde = storage.get("SerdeInfo") or {}
    library, buckets = _text(serde.get("SerializationLibrary")), storage.get("NumberOfBuckets") or 0
    options = shown(serde.get("Parameters") or {}, also_shown)
    attributes: dict[str, Any] = {
        "location": place,
        "inputFormat": _text(storage.get("InputFormat")),
        "outputFormat": _text(storage.get("OutputFormat")),
        "compressed": bool(storage.get("Compressed")),
        "numBuckets": buckets if buckets > 0 else None,
        "bucketCols": storage.get("BucketColumns") or None,
        "serdeInfo": _struct("hive_serde", serializationLib=library, parameters=options) if library else None,
        "sortCols": [
            _struct("hive_order", col=order["Column"], order=order["SortOrder"])
            for order in storage.get("SortColumns") or ()
        ]
        or None,
    }
    return Part(HIVE_STORAGE, "storage", attributes)


def _struct(type_name: str, **attributes: Any) -> Json:
    return {"typeName": type_name, "attributes": attributes}


def _as_view(table: Table, view: View, definition: Json, home: Reference) -> Table:
    arns = map(from_arn, (definition.get("ViewDefinition") or {}).get("SubObjects") or ())
    inputs = tuple(sorted({arn[1] for arn in arns if arn and arn[0] == "table"}))
    if view.damaged:
        table = table._replace(warnings=(*table.warnings, "The view's encoded definition is damaged."))
    if not view.text:
        flows = (own_flow(home, table.name, "CREATE_VIEW", table.name, inputs),) if inputs else None
        return table._replace(flows=flows)
    text = mask_credentials(view.text)
    expanded = mask_credentials(view.expanded) if view.expanded else None
    catalog = view.catalog or home.path[0]
    # Each Trino cluster has its own name for the view's catalog. Only a name with a slash is one of Glue's own.
    is_own = catalog != home.path[0] and "/" not in catalog
    catalogs = ((catalog, home._replace(path=home.path[:1])),) if is_own else ()
    query_home = home._replace(path=(catalog, view.database or home.path[-1]))
    attributes = {
        "viewOriginalText": mask_values(text, view.dialect),
        "viewExpandedText": expanded and mask_values(expanded, view.dialect),
    }
    return table._replace(
        attributes={**table.attributes, **attributes},
        query=Query(expanded or text, view.dialect, query_home, known_inputs=inputs, catalogs=catalogs),
    )
