"""What database servers share as sources: how their catalog is identified and how references find it."""

from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import StringConstraints

from bridge.model import Reference
from bridge.model.settings import Namespace
from bridge.sources.base import SourceSettings


class ServerSettings(SourceSettings):
    namespace: Namespace
    """The text after @ in qualified names. Give each catalog its own."""
    catalog_id: Annotated[str, StringConstraints(min_length=1)] | None = None
    """Set this after a move to a new server, to the catalog that the sync's error names as the one in Atlas."""

    def identity(self, catalog: str) -> str:
        """A catalog that is synced under two namespaces counts as two."""
        return f"{catalog.removesuffix('@' + self.namespace)}@{self.namespace}"

    def reference(self, system: str, *path: str) -> Reference:
        """A reference from the catalog to itself. It outlives a change of host or of key in the config."""
        return Reference(system, f"@{self.namespace}", path)


def is_same_server(place: str, host: str, ports: Collection[int], default_port: int | None) -> bool:
    """Whether `HOST[:PORT]`, or one in a list of them, is this server."""
    wanted = {f"{spelling}:{port}" for spelling in (host.lower(), f"[{host.lower()}]") for port in ports}
    candidates = (candidate.strip() for candidate in place.lower().split(","))
    return any(candidate in wanted or f"{candidate}:{default_port}" in wanted for candidate in candidates)


def is_among(place: str, addresses: Iterable[str], default_port: int) -> bool:
    """Whether a reference's place is one of the addresses, each written `[PROTOCOL://]HOST[:PORT]`."""
    for address in addresses:
        authority = address.strip().rpartition("://")[2]
        host, colon, port = authority.rpartition(":")
        if not (colon and port.isdecimal()):
            host, port = authority, str(default_port)
        if is_same_server(place, host, [int(port)], default_port):
            return True
    return False
