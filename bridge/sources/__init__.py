"""The table of source types. Other packages add theirs under the entry point group `atlas_bridge.sources`."""

from importlib.metadata import EntryPoint, entry_points

from bridge.sources.base import SourceSettings

ENTRY_POINT_GROUP = "atlas_bridge.sources"
BUILT_IN = {
    "glue": "bridge.sources.glue:GlueSettings",
    "athena": "bridge.sources.athena:AthenaSettings",
    "s3": "bridge.sources.s3:S3Settings",
    "bigquery": "bridge.sources.bigquery:BigQuerySettings",
    "dataplex": "bridge.sources.dataplex:DataplexSettings",
    "datacatalog": "bridge.sources.datacatalog:DataCatalogSettings",
    "datalineage": "bridge.sources.datalineage:DataLineageSettings",
    "openlineage": "bridge.sources.openlineage:OpenLineageSettings",
    "dbt": "bridge.sources.dbt:DbtSettings",
    "clickhouse": "bridge.sources.clickhouse:ClickHouseSettings",
    "sql": "bridge.sources.sql:SqlSettings",
    "kafka": "bridge.sources.kafka:KafkaSettings",
    "mongodb": "bridge.sources.mongodb:MongoSettings",
    "redis": "bridge.sources.redis:RedisSettings",
    "cdap": "bridge.sources.cdap:CdapSettings",
    "kubeflow": "bridge.sources.kubeflow:KubeflowSettings",
    "file": "bridge.sources.file:FileSettings",
}


def source_types() -> list[str]:
    return [*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - BUILT_IN.keys())]


def settings_class(source_type: str) -> type[SourceSettings]:
    """Raises KeyError for an unknown type. Loading settings needs no extra."""
    if source_type in BUILT_IN:
        entry = EntryPoint(source_type, BUILT_IN[source_type], ENTRY_POINT_GROUP)
    else:
        entry = entry_points(group=ENTRY_POINT_GROUP)[source_type]
    loaded: type[SourceSettings] = entry.load()
    return loaded
