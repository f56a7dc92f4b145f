"""The lineage that a table's engine states outright."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from bridge.model import ColumnEdge, Field, Flow, Query, Reference, Untraced
from bridge.model.flows import ANY_COLUMN
from bridge.model.paths import outline
from bridge.sources.clickhouse import ddl
from bridge.sources.clickhouse.settings import BaseClickHouseSettings
from bridge.sources.clickhouse.system import TableRow
from bridge.sql.names import locations
from bridge.sql.records import Unparsed

SYSTEM = "clickhouse"
_FILE_ENGINES = ("S3", "S3Queue", "GCS", "HDFS")
_LAKE_ENGINES = re.compile(r"(?:Iceberg|DeltaLake|Hudi)(?:S3|HDFS)?")
_REMOTE_SYSTEMS = {"mysql": "mysql", "postgresql": "postgres", "mongodb": "mongodb"}
_DEFAULT_PORTS = {"mysql": 3306, "postgres": 5432, "mongodb": 27017, SYSTEM: 9000}
# Formats that name their columns. ClickHouse reads any other, such as CSV, by position.
_NAMING_FORMAT = re.compile(
    r"Parquet|ORC|Avro\w*|Arrow\w*|Native|Protobuf\w*|CapnProto|TSKV|BSONEachRow|NDJSON|\w+WithNames\w*"
    r"|JSON(?:L|Lines|(?:Strings|Object)?EachRow|Columns\w*)?",
    re.IGNORECASE,
)
_BY_POSITION = Untraced(ANY_COLUMN, "its format does not name its columns")
_NAMING_EXTENSIONS = (".parquet", ".orc", ".avro")
_KAFKA_ARGUMENTS = ("kafka_broker_list", "kafka_topic_list", "kafka_group_name", "kafka_format")
_HOST = re.compile(r"[\w.-]+(?::\d+)?")

# From a database, whether that is a pattern, and a pattern for names: the tables, or None if some may be hidden.
FindTables = Callable[[str, bool, str], Sequence[tuple[str, str]] | None]


class ClickHouseLineage:
    def __init__(self, settings: BaseClickHouseSettings, find_tables: FindTables) -> None:
        self._settings = settings
        self._find_tables = find_tables

    def query(self, table: TableRow) -> Query | None:
        sql = table.select
        if table.engine == "Dictionary":
            kind, options = ddl.dictionary_source(table.ddl)
            sql = options.get("query", "") if kind == SYSTEM and _is_local(options) else ""
        return Query(sql, SYSTEM, self._local(table.database)) if sql else None

    def flows(self, table: TableRow, fills: str | None) -> tuple[Flow, ...] | None:
        """`fills` is the table of the data mart whose view this is. None means that the lineage is unknown."""
        flows = self._engine_flows(table, fills)
        return None if flows is None else (*flows, *self._computed(table))

    def _computed(self, table: TableRow) -> tuple[Flow, ...]:
        """A column with a DEFAULT, MATERIALIZED or ALIAS expression holds what the columns in that expression hold."""
        names = [column.name for column in table.columns]
        computed = [c for c in table.columns if any(name in c.default_expression for name in names)]
        if not computed:
            return ()
        from bridge.sql.lineage import view_lineage

        this, edges = self._local(table.database, table.name), []
        for column in computed:
            with suppress(Unparsed):
                sql = f"SELECT {column.default_expression} AS value FROM own"
                write = view_lineage(
                    sql, SYSTEM, ("",), ("", "computed"), lambda name: names if name[-1] == "own" else None
                )
                edges += [
                    ColumnEdge(Field(this, column.name), tuple(Field(this, n) for _, n in edge.sources), edge.masked)
                    for edge in write.columns
                ]
        name = f"{table.database}.{table.name}"
        return (Flow(f"computed:{name}", name, "COMPUTE", (this,), (this,), tuple(edges)),) if edges else ()

    def _engine_flows(self, table: TableRow, fills: str | None) -> tuple[Flow, ...] | None:
        this = self._local(table.database, table.name)
        if table.engine == "MaterializedView" and (target := ddl.view_target(table.ddl)):
            return (self._flow(table, "MATERIALIZE", [this], self._local(*target)),)
        if fills:
            return (self._flow(table, "DATA_MART", [this], self._local(table.database, fills)),)
        inputs = self._inputs(table)
        if inputs is None:
            return None
        return (self._flow(table, table.engine.upper(), inputs, this),) if inputs else ()

    def _flow(self, table: TableRow, operation: str, inputs: Sequence[Reference], output: Reference) -> Flow:
        """Columns that a table works out for itself come from nowhere."""
        edges = tuple(
            ColumnEdge(Field(output, column.name), tuple(Field(source, column.name) for source in inputs))
            for column in (table.columns if _reads_by_name(table) else ())
            if table.engine == "Distributed" or column.default_kind not in ("ALIAS", "MATERIALIZED")
        )
        name = f"{table.database}.{table.name}"
        flow = Flow(f"{operation.lower()}:{name}", f"{name} ({table.engine})", operation, (*inputs,), (output,), edges)
        return flow if _reads_by_name(table) else flow._replace(untraced=(_BY_POSITION,))

    def _inputs(self, table: TableRow) -> Sequence[Reference] | None:
        engine = table.engine
        arguments = ddl.engine_arguments(engine, table.engine_full)
        if engine == "Dictionary":
            return self._dictionary_inputs(table, arguments)
        if engine in _FILE_ENGINES or _LAKE_ENGINES.fullmatch(engine):
            return self._folders(arguments)
        if engine == "Kafka":
            return _topics(_engine_settings(table))
        if engine == "Distributed" and len(arguments) >= 3:
            return [self._local(arguments[1] or table.database, arguments[2])]
        if engine == "Buffer" and len(arguments) >= 2 and arguments[1]:
            return [self._local(arguments[0] or table.database, arguments[1])]
        if engine == "Merge" and len(arguments) >= 2:
            return self._merged(table, *arguments[:2])
        if engine.lower() in _REMOTE_SYSTEMS and len(arguments) >= 3:
            schema = arguments[5] if len(arguments) > 5 else ""
            return _remote(_REMOTE_SYSTEMS[engine.lower()], arguments[0], arguments[1], schema, arguments[2])
        return []

    def _folders(self, arguments: Sequence[str]) -> list[Reference]:
        uri = "".join(arguments[:1])
        for endpoint in (f"{url.rstrip('/')}/" for url in self._settings.s3_endpoints):
            if uri.startswith(endpoint):
                uri = "s3://" + uri.removeprefix(endpoint).partition("?")[0]
        place = next((Reference.from_uri(location.uri) for location in locations([uri])), None)
        if place is None or place.system in ("http", "https"):
            return []
        return [place._replace(path=outline(place.path))]

    def _merged(self, table: TableRow, database: str, pattern: str) -> Sequence[Reference] | None:
        expression = ddl.engine_arguments("REGEXP", database)
        found = self._find_tables(
            expression[0] if expression else database or table.database, bool(expression), pattern
        )
        return None if found is None else [self._local(*name) for name in found if name != (table.database, table.name)]

    def _dictionary_inputs(self, table: TableRow, arguments: Sequence[str]) -> Sequence[Reference]:
        if arguments:  # A table that shows a dictionary.
            return [self._local(*(table.database, *arguments[0].split(".", 1))[-2:])]
        kind, options = ddl.dictionary_source(table.ddl)
        name = options.get("table") or options.get("collection")
        database = options.get("db") or options.get("database")
        if name and kind == SYSTEM and _is_local(options):
            return [self._local(database or table.database, name)]
        system = SYSTEM if kind == SYSTEM else _REMOTE_SYSTEMS.get(kind)
        if not (system and name and database and "host" in options):
            return []
        place = f"{options['host']}:{options.get('port', _DEFAULT_PORTS[system])}"
        return _remote(system, place, database, options.get("schema", ""), name)

    def _local(self, *path: str) -> Reference:
        return self._settings.reference(SYSTEM, *path)


def _engine_settings(table: TableRow) -> dict[str, str]:
    """Kafka takes its first settings as arguments too."""
    arguments = ddl.engine_arguments("Kafka", table.engine_full)
    stated = ddl.options(table.engine_full.partition(" SETTINGS ")[2])
    return dict(zip(_KAFKA_ARGUMENTS, arguments, strict=False)) | stated


def _reads_by_name(table: TableRow) -> bool:
    if table.engine not in (*_FILE_ENGINES, "Kafka"):
        return True
    settings = _engine_settings(table)
    if settings.get("input_format_with_names_use_header") in ("0", "false"):
        return False
    if table.engine == "Kafka":
        return bool(_NAMING_FORMAT.fullmatch(settings.get("kafka_format", "")))
    # The format's place depends on which credentials stand before it.
    uri, *others = ddl.engine_arguments(table.engine, table.engine_full)
    formats = (ddl.options(argument).get("format", argument) for argument in others)
    return uri.endswith(_NAMING_EXTENSIONS) or any(map(_NAMING_FORMAT.fullmatch, formats))


def _is_local(options: Mapping[str, str]) -> bool:
    """A named collection may lead anywhere."""
    return "name" not in options and options.get("host", "localhost") in ("localhost", "127.0.0.1", "::1")


def _remote(system: str, replicas: str, database: str, schema: str, table: str) -> list[Reference]:
    place = replicas.partition("|")[0].lower()
    if not _HOST.fullmatch(place) or " = " in database:  # A URI, which may hold a password, or a named collection.
        return []
    path = (database, schema or "public", table) if system == "postgres" else (database, table)
    return [Reference(system, place if ":" in place else f"{place}:{_DEFAULT_PORTS[system]}", path)]


def _topics(given: Mapping[str, str]) -> list[Reference]:
    broker = given.get("kafka_broker_list", "").split(",")[0].rpartition("://")[2].strip()
    topics = [topic.strip() for topic in given.get("kafka_topic_list", "").split(",")]
    if ":" not in broker or not _HOST.fullmatch(broker):
        return []
    return [Reference("kafka", broker, (topic,)) for topic in topics if re.fullmatch(r"[\w.-]+", topic)]
