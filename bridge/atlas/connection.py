"""One Atlas, as a long-lived caller holds it between runs."""

from functools import cached_property

from bridge.atlas.client import AtlasClient
from bridge.atlas.settings import AtlasSettings
from bridge.atlas.types import TypeRegistry


class Atlas:
    """Keeps the connections, the login and the type definitions warm. Creating it does no I/O."""

    def __init__(self, settings: AtlasSettings) -> None:
        self.client = AtlasClient(settings)
        self.types = TypeRegistry(self.client)

    @cached_property
    def defers_propagation(self) -> bool:
        """Whether tasks propagate classifications after a write, as is the default from 2.2 on."""
        return bool(self.client.get("admin/session").get("atlas.tasks.enabled"))

    def link(self, guid: str) -> str:
        """An entity's page in the UI."""
        return f"{self.client.url}/index.html#!/detailPage/{guid}"
