"""BigQuery's JSON as model records. No I/O, but for the policy tag look-up that the caller passes in."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from bridge.model import Column, Container, Flow, Query, Reference, Table, Tag
from bridge.model.paths import path_without_people
from bridge.sources.bigquery.storage import storage_paths, without_query
from bridge.sources.shared.free_tags import free_tags
from bridge.sources.shared.google.names import BIGQUERY, is_family, table_name, table_reference
from bridge.sql.masking import mask_values

Json = Mapping[str, Any]
PolicyTagLookup = Callable[[str], Tag | str]  # It gives the tag, or why that has no name.

MAX_LISTED_URIS = 20
UNNAMED_POLICY_TAG = "policy_tag"  # In place of its taxonomy's name.
_KINDS: dict[str, Literal["view", "materialized_view"]] = {"VIEW": "view", "MATERIALIZED_VIEW": "materialized_view"}
_SQL_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_BASE_TABLES = {"SNAPSHOT": "snapshotDefinition", "CLONE": "cloneDefinition"}


def dig(document: Json, *keys: str) -> Any:
    """The value at a path, or None if any step is absent."""
    value: Any = document
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def reference(table: Json) -> Reference:
    return table_reference(table["projectId"], table["datasetId"], table["tableId"])


def is_legacy_sql(sql: str, use_legacy_sql: bool | None) -> bool:
    """The API's default is legacy SQL, and a first line can overrule the flag."""
    opening = sql.lstrip()[:12].lower()
    return opening.startswith("#legacysql") or (use_legacy_sql is not False and opening != "#standardsql")


def to_container(name: str, dataset: Json) -> Container:
    linked = dig(dataset, "linkedDatasetSource", "sourceDataset")
    attributes = {
        "project": dataset["datasetReference"].get("projectId"),
        "location": dataset.get("location"),
        "datasetType": dataset.get("type"),
        "friendlyName": dataset.get("friendlyName"),
        "linkedDataset": linked and f"{linked.get('projectId')}.{linked.get('datasetId')}",
        "createTime": _number(dataset.get("creationTime")),
    }
    return Container(name, dataset.get("description") or None, tags=_tags(dataset), attributes=_present(attributes))


def to_table(table: Json, policy_tag: PolicyTagLookup | None) -> Table:
    """With no look-up, policy tags count as unread. A date shard stands for its whole family."""
    name = table_name(table["tableReference"]["tableId"])
    policy_names = {policy for _, field in _fields(table) for policy in _policy_names(field)}
    answers = {policy: policy_tag(policy) for policy in policy_names if policy_tag}
    unnamed = {policy: cause for policy, cause in answers.items() if isinstance(cause, str)}
    policies = {policy: tag for policy, tag in answers.items() if isinstance(tag, Tag)}
    all_tags = policies.keys() == policy_names
    policies |= {policy: Tag(UNNAMED_POLICY_TAG, policy, "policy-tag") for policy in unnamed}
    columns = tuple(_columns(table, policies))
    record = Table(
        name,
        columns,
        kind=_KINDS.get(table.get("type", ""), "table"),
        description=table.get("description") or None,
        tags=_tags(table),
        attributes=_present(_definition(table) | (_family(table) if is_family(name) else _size(table))),
        all_columns=bool(columns),  # An external table may have no stored schema.
        all_tags=all_tags,
        # For a family of few shards, a new one counts as a rebuild, which gives it time to be tagged.
        incarnation=table["tableReference"]["tableId"] if is_family(name) else table.get("creationTime"),
        warnings=tuple(sorted({f"columns are classified by a policy tag's id: {cause}" for cause in unnamed.values()})),
    )
    return _with_lineage(record, table)


def _tags(resource: Json) -> tuple[Tag, ...]:
    labels = free_tags((resource.get("labels") or {}).items(), "label")
    return tuple(sorted(labels + _namespaced(resource.get("resourceTags"), "tag")))


def _namespaced(tags: Json | None, kind: str) -> tuple[Tag, ...]:
    """Keys come as `PARENT/key`, where the parent is an organisation's number or a project."""
    return free_tags(((key.rpartition("/")[2], value) for key, value in (tags or {}).items()), kind)


def _fields(table: Json) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each field with the names around it, a record before its members."""

    def walk(parents: tuple[str, ...], holder: Json) -> Iterator[tuple[tuple[str, ...], Json]]:
        for field in holder.get("fields") or ():
            yield parents, field
            yield from walk((*parents, field["name"]), field)

    return walk((), table.get("schema") or {})


def _policy_names(field: Json) -> list[str]:
    return dig(field, "policyTags", "names") or []


def _data_policies(field: Json) -> list[Tag]:
    """Those that mask or guard the column without a policy tag. The list, where there is one, outranks the other."""
    policies = field.get("dataPolicyList", field).get("dataPolicies") or ()
    return sorted({Tag("data_policy", policy["name"].rpartition("/")[2], "data-policy") for policy in policies})


def _columns(table: Json, policies: Mapping[str, Tag]) -> Iterator[Column]:
    primary_key = {name.lower() for name in dig(table, "tableConstraints", "primaryKey", "columns") or ()}
    partition_keys = {name.lower() for name in _partition_columns(table)}
    for parents, field in _fields(table):
        top_level_name = None if parents else field["name"].lower()
        governance = _namespaced(dig(field, "dataGovernanceTagsInfo", "dataGovernanceTags"), "governance-tag")
        yield Column(
            field["name"],
            _sql_type(field),
            field.get("description") or None,
            tags=(*filter(None, map(policies.get, _policy_names(field))), *governance, *_data_policies(field)),
            partition_key=top_level_name in partition_keys,
            parents=parents,
            attributes={
                "mode": field.get("mode") or "NULLABLE",
                "isPrimaryKey": top_level_name in primary_key,
                "isPartitionKey": top_level_name in partition_keys,
            },
        )


def _sql_type(field: Json) -> str:
    """As GoogleSQL spells it. A struct's members are columns of their own."""
    name = field["type"].upper()
    name = _SQL_NAMES.get(name, name)
    if size := [str(field[key]) for key in ("maxLength", "precision", "scale") if field.get(key)]:
        name += f"({', '.join(size)})"
    if element := dig(field, "rangeElementType", "type"):
        name += f"<{element}>"
    return f"ARRAY<{name}>" if field.get("mode") == "REPEATED" else name


def _partition_columns(table: Json) -> list[str]:
    column = dig(table, "timePartitioning", "field") or dig(table, "rangePartitioning", "field")
    return [column] if column else dig(table, "externalDataConfiguration", "hivePartitioningOptions", "fields") or []


def _partitioning(table: Json) -> str | None:
    if (time := table.get("timePartitioning")) is not None:
        return f"{time.get('type', 'DAY')}({time.get('field', '_PARTITIONTIME')})"
    if numbers := table.get("rangePartitioning"):
        bounds = [str(dig(numbers, "range", key)) for key in ("start", "end", "interval")]
        return f"RANGE({', '.join([numbers['field'], *bounds])})"
    columns = _partition_columns(table)
    return f"HIVE({', '.join(columns)})" if columns else None


def _foreign_key(key: Json) -> str:
    pairs = key.get("columnReferences") or ()
    ours = ", ".join(pair["referencingColumn"] for pair in pairs)
    theirs = ", ".join(pair["referencedColumn"] for pair in pairs)
    return f"({ours}) REFERENCES {'.'.join(reference(key['referencedTable']).path)}({theirs})"


def _view_sql(table: Json) -> str | None:
    sql: str | None = dig(table, "view", "query") or dig(table, "materializedView", "query")
    return sql


def _definition(table: Json) -> dict[str, Any]:
    sql = _view_sql(table)
    uris = dig(table, "externalDataConfiguration", "sourceUris") or ()
    return {
        "tableType": "CLONE" if "cloneDefinition" in table else table.get("type"),
        "friendlyName": table.get("friendlyName"),
        "partitioning": _partitioning(table),
        "requirePartitionFilter": table.get("requirePartitionFilter"),
        "clusteringFields": dig(table, "clustering", "fields"),
        "primaryKey": dig(table, "tableConstraints", "primaryKey", "columns"),
        "foreignKeys": [_foreign_key(key) for key in dig(table, "tableConstraints", "foreignKeys") or ()],
        "viewQuery": sql and mask_values(sql, "bigquery"),
        "sourceFormat": dig(table, "externalDataConfiguration", "sourceFormat"),
        "sourceUris": [path_without_people(without_query(uri)) for uri in uris[:MAX_LISTED_URIS]],
    }


def _size(table: Json) -> dict[str, Any]:
    # Views and external tables store nothing here, and report 0 or nothing.
    counted = () if table.get("type") in ("VIEW", "EXTERNAL") else ("numRows", "numBytes")
    figures = {key: _number(table.get(key)) for key in (*counted, "lastModifiedTime", "expirationTime")}
    return figures | {"createTime": _number(table.get("creationTime"))}


def _family(newest: Json) -> dict[str, Any]:
    """One shard's size and age say nothing of the family, so they are left out."""
    return {"newestShard": newest["tableReference"]["tableId"]}


def _with_lineage(record: Table, table: Json) -> Table:
    itself = reference(table["tableReference"])
    if sql := _view_sql(table):
        if "view" in table and is_legacy_sql(sql, table["view"].get("useLegacySql")):
            warning = "this view is in legacy SQL, so its lineage is not read"
            return record._replace(flows=None, warnings=(*record.warnings, warning))
        return record._replace(query=Query(sql, "bigquery", Reference(BIGQUERY, "", itself.path[:2])))
    if record.kind != "table":  # A view from a linked data set hides its SQL.
        return record._replace(flows=None)
    for operation, key in _BASE_TABLES.items():
        if (base := dig(table, key, "baseTableReference")) and reference(base) != itself:
            return record._replace(flows=(to_flow(operation, (reference(base),), (itself,)),))
    places = storage_paths(_data_uris(table))
    if len(places) > 1:
        return record._replace(flows=(to_flow("EXTERNAL", places, (itself,)),))
    return record._replace(location=str(places[0])) if places else record


def as_link(record: Table, dataset: tuple[str, str], publisher: tuple[str, str] | None) -> Table:
    """A table of a linked data set is its publisher's. The publisher's own table has the lineage of its definition."""
    if publisher is None:
        return record._replace(flows=record.flows or None)
    flow = to_flow("LINK", (table_reference(*publisher, record.name),), (table_reference(*dataset, record.name),))
    return record._replace(flows=(flow,), query=None, location=None)


def _data_uris(table: Json) -> list[str]:
    external = table.get("externalDataConfiguration") or {}
    options = table.get("externalCatalogTableOptions") or {}
    in_catalog = dig(options, "storageDescriptor", "locationUri") or dig(options, "parameters", "metadata_location")
    managed = dig(table, "biglakeConfiguration", "storageUri") or in_catalog
    root = managed or dig(external, "hivePartitioningOptions", "sourceUriPrefix")
    return [root] if root else external.get("sourceUris") or []


def to_flow(operation: str, inputs: tuple[Reference, ...], outputs: tuple[Reference, ...]) -> Flow:
    """Keyed by its ends, since job ids are new on each run and several loads may feed one table."""
    key = " ".join([operation, *map(str, inputs), ">", *map(str, outputs)])
    target = outputs[0]
    name = ".".join(target.path) if target.system == BIGQUERY else str(target)
    return Flow(key, f"{operation.lower()} {name}", operation, inputs, outputs)


def _number(text: str | None) -> int | None:
    return None if text is None else int(text)


def _present(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value not in (None, "", [])}
