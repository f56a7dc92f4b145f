"""Which server a JDBC URL or a Glue connection leads to. Only its host, port and database are ever kept."""

import re
from typing import NamedTuple

from bridge.model import Reference
from bridge.sources.shared.aws import Json

# By URL scheme or connection type: the system as references name it, its default port, and the parts of a table's name.
_ENGINES = {
    "postgresql": ("postgres", 5432, 3),
    "redshift": ("redshift", 5439, 3),
    "mysql": ("mysql", 3306, 2),
    "mariadb": ("mysql", 3306, 2),
    "sqlserver": ("sqlserver", 1433, 3),
    "oracle": ("oracle", 1521, 3),
    "mongodb": ("mongodb", 27017, 2),
    "documentdb": ("mongodb", 27017, 2),
}
_SCHEME = re.compile(r"(?:jdbc:)?([a-z]+)", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:]+\]|[\w.-]+)(?::(\d{1,5}))?(?:/([\w-]+)$|[/,:]|$)", re.IGNORECASE | re.ASCII)


class Server(NamedTuple):
    system: str
    place: str
    name_parts: int
    database: str | None = None  # The one that the connection opens.

    def table(self, dotted: str) -> Reference:
        """The table that a crawler calls `database.schema.table`, or `database.table`."""
        return Reference(self.system, self.place, tuple(dotted.split(".", self.name_parts - 1)))


def server_of(connection: Json) -> Server | None:
    properties = connection.get("ConnectionProperties") or {}
    url = properties.get("JDBC_CONNECTION_URL") or properties.get("CONNECTION_URL")
    if not url:
        port = f":{properties['PORT']}" if properties.get("PORT") else ""
        url = f"{connection.get('ConnectionType')}://{properties.get('HOST', '')}{port}"
    scheme = _SCHEME.match(url.strip())
    engine = _ENGINES.get(scheme[1].lower()) if scheme else None
    # Options and credentials may hold any character, so cut them off before looking for the host.
    address = re.split(r"[?;]", url.strip(), maxsplit=1)[0]
    host = _HOST.match(address.rpartition("@")[2].lstrip("/") if "@" in address else address.partition("://")[2])
    if not engine or not host or (not host[2] and host[0].endswith(":")):
        return None
    system, default_port, name_parts = engine
    return Server(
        system, f"{host[1].lower()}:{host[2] or default_port}", name_parts, host[3] or properties.get("DATABASE")
    )
