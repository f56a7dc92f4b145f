"""Lineage from the nodes of a visual Glue job. Job arguments and node options, which hold secrets, are never read."""

from collections.abc import Callable, Iterator, Mapping

from bridge.model import Flow, Reference
from bridge.sources.glue.catalog import child
from bridge.sources.glue.crawlers import storage_path
from bridge.sources.shared.aws import Json, dig
from bridge.sources.shared.jdbc import Server

Servers = Callable[[str], Server | None]  # By the connection's name.
Node = tuple[str, Json]  # Its type and its settings.


def job_flows(job: Json, catalog: Reference, servers: Servers) -> Iterator[Flow]:
    """One flow for each target, from the sources that are connected to it."""
    holders = job.get("CodeGenConfigurationNodes") or {}
    nodes = {node_id: node for node_id, holder in holders.items() for node in holder.items()}
    for node_id, node in nodes.items():
        if not node[0].endswith("Target"):
            continue
        outputs = _data_sets(node, catalog, servers)
        inputs = {one for source in _sources_of(node_id, nodes) for one in _data_sets(source, catalog, servers)}
        if inputs and outputs:
            key = f"job:{catalog.place}:{job['Name']}:{node_id}"
            yield Flow(key, job["Name"], "JOB", tuple(sorted(inputs)), tuple(outputs))


def _sources_of(target: str, nodes: Mapping[str, Node]) -> Iterator[Node]:
    seen, pending = {target}, [target]
    while pending:
        node = nodes[pending.pop()]
        if node[0].endswith("Source"):
            yield node
        inputs = {node_id for node_id in node[1].get("Inputs") or () if node_id in nodes} - seen
        seen |= inputs
        pending += inputs


def _data_sets(node: Node, catalog: Reference, servers: Servers) -> list[Reference]:
    kind, settings = node
    if kind == "DirectJDBCSource":
        server = servers(settings["ConnectionName"])
        return [server.table(f"{settings['Database']}.{settings['Table']}")] if server else []
    if kind == "DirectKafkaSource":
        return _topics(settings.get("StreamingOptions") or {})
    # Redshift nodes keep their choices apart, as labelled options.
    database = settings.get("Database") or dig(settings, "Data", "CatalogDatabase", "Value")
    table = settings.get("Table") or dig(settings, "Data", "CatalogTable", "Value")
    policy = settings.get("SchemaChangePolicy") or {}  # Where a target with a path names the table that it keeps.
    if not table and policy.get("EnableUpdateCatalog", True):
        database, table = policy.get("Database"), policy.get("Table")
    if database and table:
        return [child(catalog, database.lower(), table.lower())]
    if kind.startswith("AmazonRedshift"):
        return _redshift_tables(settings.get("Data") or {}, servers)
    paths = map(storage_path, settings.get("Paths") or [settings.get("Path") or ""])
    return [path for path in paths if path]


def _topics(options: Json) -> list[Reference]:
    broker = (options.get("BootstrapServers") or "").split(",")[0].strip()
    topics = filter(None, map(str.strip, (options.get("TopicName") or "").split(",")))
    return [Reference("kafka", broker, (topic,)) for topic in topics] if broker else []


def _redshift_tables(options: Json, servers: Servers) -> list[Reference]:
    connection, schema, table = (dig(options, key, "Value") for key in ("Connection", "Schema", "Table"))
    server = servers(connection) if connection and schema and table else None
    return [server.table(f"{server.database}.{schema}.{table}")] if server and server.database else []
