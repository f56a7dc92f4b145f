"""From Google's fully qualified names to references."""

from bridge.model import Reference
from bridge.sources.shared.google.names import BIGQUERY, QualifiedName, bigquery_address, split_database

# A data set that only Google's catalog can place. The path is its fully qualified name alone.
CATALOG_ENTRY = "dataplex"

_STORAGE = {"gcs": "gs", "s3": "s3", "hdfs": "hdfs"}
_SERVERS = {
    "hive_metastore": "hive",
    "postgresql": "postgres",
    **{name: name for name in ("mysql", "kafka", "oracle", "sqlserver", "db2", "trino", "snowflake", "cassandra")},
}


def reference_for(fully_qualified_name: str) -> Reference:
    name = QualifiedName.parse(fully_qualified_name)
    return (name and _reference(name)) or Reference(CATALOG_ENTRY, "", (fully_qualified_name,))


def _reference(name: QualifiedName) -> Reference | None:
    if (address := bigquery_address(name)) and address[1]:
        return Reference(BIGQUERY, "", (*split_database(address[0]), address[1]))
    match name.system, name.segments:
        case system, (bucket, *path) if system in _STORAGE:
            # Not every producer quotes a path that holds dots, or keeps it apart from the bucket.
            separator = "." if "/" in bucket else "/"
            return Reference.from_uri(f"{_STORAGE[system]}://{bucket}" + (separator + ".".join(path) if path else ""))
        case "pubsub:topic", (project, topic):
            return Reference("pubsub", "", (project, topic))
        case "aws_glue:table", (region, account, database, table):
            return Reference("glue", f"{region}:{account}", (database, table))
        case "athena", (catalog, region, database, table):
            is_default = catalog.lower() == "awsdatacatalog"
            return Reference("glue", f"{region}:", (database, table) if is_default else (catalog, database, table))
        case "redshift", (cluster, region, port, *path) if path:
            return Reference("redshift", f"{cluster}.{region}:{port}", tuple(path))
        case system, (server, *path) if system in _SERVERS and path:
            return Reference(_SERVERS[system], server.rpartition("@")[2].lower(), tuple(path))
    return None
