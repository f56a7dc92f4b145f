"""What a pipeline's source and sink stages read and write. Only names are kept: properties also hold passwords."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bridge.common.secrets import without_credentials
from bridge.model import Reference
from bridge.sources.shared.google.names import table_reference
from bridge.sources.shared.jdbc import Server, server_of

MADE_UP = ":"  # In `pipeline:stage`, our name for a stage without a reference name. No name of CDAP's holds it.
_SOURCES = ("batchsource", "streamingsource")
_SINKS = ("batchsink", "sparksink")
_MACRO = "${"
_DEFAULT_SCHEMAS = {"postgres": "public", "redshift": "public", "sqlserver": "dbo"}
_DIALECTS = {"sqlserver": "tsql"}
_URL_SCHEMES = {"postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql", "sqlserver": "sqlserver"}

Properties = Mapping[str, str]


class Stage(NamedTuple):
    dataset: str  # The reference name, under which CDAP keeps its lineage.
    is_sink: bool
    places: tuple[Reference, ...]  # Empty if the properties do not tell.
    plugin: str
    schema: str | None
    name: str
    upstream: frozenset[str]  # The names of the stages that lead to it.


def stages_of(pipeline: str, configuration: str, project: str | None) -> Iterator[Stage]:
    """Raises ValueError, LookupError or TypeError for a configuration of another layout."""
    content = json.loads(configuration)
    feeding = defaultdict(set)
    for connection in content.get("connections") or ():
        feeding[connection["to"]].add(connection["from"])
    for stage in content["stages"]:
        plugin = stage["plugin"]
        if plugin["type"] not in (*_SOURCES, *_SINKS):
            continue
        properties = {key: text for key, text in dict(plugin.get("properties") or {}).items() if isinstance(text, str)}
        # A macro gets its value at run time.
        known = {key: text.strip() for key, text in properties.items() if _MACRO not in text}
        dataset = known.get("referenceName") or known.get("name") or f"{pipeline}{MADE_UP}{stage['name']}"
        places = _places(plugin["name"].lower(), properties, known, project)
        schema, upstream = known.get("schema") or _schema(stage), [stage["name"]]
        for name in upstream:  # It grows.
            upstream += feeding[name].difference(upstream)
        is_sink = plugin["type"] in _SINKS
        yield Stage(dataset, is_sink, places, plugin["name"], schema, stage["name"], frozenset(upstream[1:]))


def _schema(stage: Mapping[str, Any]) -> str | None:
    match stage.get("outputSchema") or stage.get("inputSchema"):
        case str(text) | [{"schema": str(text)}, *_] if text and _MACRO not in text:
            return text
    return None


def _places(plugin: str, written: Properties, known: Properties, project: str | None) -> tuple[Reference, ...]:
    if plugin == "bigquerytable":
        stated = (written.get(key) for key in ("datasetProject", "project"))
        home = next((name for name in stated if name and name != "auto-detect"), project)
        if home and _MACRO not in home and known.get("dataset") and known.get("table"):
            return (table_reference(home, known["dataset"], known["table"]),)
    elif plugin.startswith("kafka"):
        brokers = known.get("kafkaBrokers") or known.get("brokers")
        if brokers and known.get("topic"):
            return (Reference("kafka", brokers.split(",")[0].strip(), (known["topic"],)),)
    elif "path" in written:
        return _storage(written["path"])
    elif server := _server(plugin, known):
        return _tables(server, known)
    return ()


def _storage(path: str) -> tuple[Reference, ...]:
    """The folders before a macro, which is usually the day."""
    fixed, macro, _ = without_credentials(path.strip()).partition(_MACRO)
    place = Reference.from_uri(fixed.rpartition("/")[0] if macro else fixed)
    return (place,) if place and place.system in ("s3", "gs") and place.place and (place.path or not macro) else ()


def _server(plugin: str, known: Properties) -> Server | None:
    if url := known.get("connectionString"):
        return server_of({"ConnectionProperties": {"JDBC_CONNECTION_URL": url, "DATABASE": known.get("database")}})
    if plugin in _URL_SCHEMES and known.get("host"):
        address = {"HOST": known["host"], "PORT": known.get("port"), "DATABASE": known.get("database")}
        return server_of({"ConnectionType": _URL_SCHEMES[plugin], "ConnectionProperties": address})
    return None


def _tables(server: Server, known: Properties) -> tuple[Reference, ...]:
    schema = known.get("dbSchemaName") or _DEFAULT_SCHEMAS.get(server.system)
    home = tuple(filter(None, (server.database, schema)))[: server.name_parts - 1]
    if len(home) != server.name_parts - 1:
        return ()
    if query := known.get("importQuery"):
        names = _tables_in(query.replace("$CONDITIONS", "1 = 1"), server.system, home)
    elif table := known.get("tableName"):
        parts = tuple(table.split("."))
        names = [(*home, "")[: -len(parts)] + parts]
    else:
        return ()
    return tuple(Reference(server.system, server.place, name) for name in names)


def _tables_in(query: str, system: str, home: tuple[str, ...]) -> list[tuple[str, ...]]:
    from bridge.sql.lineage import tables_in
    from bridge.sql.records import Unparsed

    try:
        return sorted(tables_in(query, _DIALECTS.get(system, system), home))
    except Unparsed:
        return []
