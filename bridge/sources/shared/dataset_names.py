"""From OpenLineage's names of data sets to references."""

import re
from collections.abc import Iterable, Iterator

from bridge.common.secrets import redact_patterns
from bridge.model import Reference
from bridge.model.flows import SCHEME_ALIASES
from bridge.model.paths import FILE_SYSTEMS, without_people
from bridge.sources.shared.google.names import table_reference
from bridge.sql.dialects import DIALECTS

STORAGE = frozenset({*FILE_SYSTEMS, *SCHEME_ALIASES})
ENGINES = ("trino", "presto")  # One server shows the tables of many systems, each as a catalog.

_SYSTEM_ALIASES = {"postgresql": "postgres", "mariadb": "mysql", "thrift": "hive", "mongodb+srv": "mongodb"}
_FILE_SERVERS = ("ftp", "ftps", "sftp", "smb", "http", "https")
_GLUE = re.compile(r"(?:arn:)?aws[\w-]*:glue:([\w-]+):(\d*)(?::catalog(?:/(.+))?)?")
_ATHENA_HOST = re.compile(r"athena(?:-fips)?\.([\w-]+)\..*")
_SERVER = re.compile(r"(?:[\w.-]+|\[[\w:]+\])(?::\d+)?(?=[/?;,]|$)")
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|([^.]+)')


def reference(namespace: str, name: str) -> Reference:
    """Every name gives a reference; one of a system that no source reads is later counted as unresolved."""
    if glue := _GLUE.fullmatch(namespace):
        region, account, catalog = glue.groups()
        path = _glue_path(name)
        return Reference("glue", f"{region}:{account}", (catalog, *path) if catalog and len(path) == 2 else path)
    scheme, _, address = namespace.removeprefix("jdbc:").partition(":")
    system = _SYSTEM_ALIASES.get(scheme.lower(), scheme.lower())
    if system in STORAGE:
        return _location(system, address, name)
    # From the right, since a domain-scoped project holds a dot.
    if system == "bigquery" and len(parts := name.replace("`", "").rsplit(".", 2)) == 3:
        return table_reference(*parts)
    if system == "pubsub" and name.startswith("topic:"):
        return Reference(system, "", tuple(name.removeprefix("topic:").rsplit(":", 1)))
    place = _host(address)
    name = redact_patterns(name)
    if "/" in name or system in _FILE_SERVERS:
        name = "/".join(without_people(name.split("/")))
    if system in ("http", "https"):  # Only the host tells that a path is a webhook's secret.
        name = redact_patterns(f"{system}://{place}/{name}").removeprefix(f"{system}://{place}/")
    if system == "awsathena" and (athena := _ATHENA_HOST.fullmatch(place)):
        path = dotted(name)
        is_default = len(path) == 3 and path[0].lower() == "awsdatacatalog"
        return Reference("glue", f"{athena[1]}:", path[1:] if is_default else path)
    if system in ("kafka", "pubsub"):
        return Reference(system, place, (name,))
    return Reference(system, place, tuple(name.split(".", 1)) if system == "mongodb" else dotted(name))


def table_behind(namespace: str, name: str) -> Reference | None:
    """The table that a symlink names, if it says in which catalog.

    Without a metastore address Spark gives the warehouse folder as the namespace. `sales.customers` could then be a
    table of any catalog, so the location, which is unique, stays the name.
    """
    table = reference(namespace, name)
    return None if table.system in STORAGE or not (table.place or table.system == "bigquery") else table


def _location(scheme: str, address: str, name: str) -> Reference:
    if "://" in name and (whole := Reference.from_uri(name.partition("?")[0])):
        return whole
    uri = f"{scheme}:{address if address.startswith('//') else '///' + address}/{redact_patterns(name)}"
    return Reference.from_uri(uri) or Reference(scheme, "", (name,))


def _host(address: str) -> str:
    """`HOST:PORT` of the first server, without a login or options."""
    address = address.lstrip("/")
    # An @ may end a login, or stand in an option.
    server = _SERVER.match(address) or _SERVER.match(address.rpartition("@")[2])
    return server[0].lower() if server else ""


def _glue_path(name: str) -> tuple[str, ...]:
    if not name.startswith("table/"):
        return dotted(name)
    return tuple(name.removeprefix("table/").rsplit("/", 2))


def dotted(name: str) -> tuple[str, ...]:
    return tuple(part for part, _ in name_parts(name))


def name_parts(name: str) -> list[tuple[str, bool]]:
    """Each part of a dotted name without its quotes, and whether it had any."""
    parts = _NAME_PART.findall(name)
    return [(quoted.replace('""', '"') or ticked or bare, not bare) for quoted, ticked, bare in parts]


def places_of(namespaces: Iterable[str]) -> set[tuple[str, str]]:
    """The system and the lower-case place that each namespace stands for."""
    found = (reference(namespace, "table") for namespace in namespaces)
    return {(system, place.lower()) for system, place, _ in found}


def catalogs_of(namespaces: Iterable[str]) -> Iterator[tuple[tuple[str, str], str]]:
    """Each one's system and place, with the catalog that follows them, as in `trino://trino:8080/hive`, or ""."""
    for namespace in namespaces:
        (place,) = places_of([namespace])
        yield place, namespace.partition("://")[2].partition("/")[2].strip("/").lower() if place[0] in ENGINES else ""


def dialect_of(system: str) -> str:
    """The SQL of a system, as far as we can trace it, or ""."""
    dialect = {"glue": "athena", "presto": "trino", **_SYSTEM_ALIASES}.get(system, system)
    return dialect if dialect in DIALECTS else ""
