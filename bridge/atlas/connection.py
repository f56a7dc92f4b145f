"""One Atlas, as a long-lived caller holds it between runs."""

import re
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

    @property
    def has_cheap_commits(self) -> bool:
        """From 2.2 on, a write does not wait for Solr to commit. Atlas does not tell, but tasks came with that."""
        return self.defers_propagation

    @cached_property
    def can_spare_a_task(self) -> bool:
        """An update of a classification queues a task if it names `propagate`. Before 2.3, one that does not fails."""
        if not self.defers_propagation:
            return False
        version = re.findall(r"\d+", str(self.client.get("admin/version").get("Version")))
        return [int(number) for number in version[:2]] >= [2, 3]

    def link(self, guid: str) -> str:
        """An entity's page in the UI."""
        return f"{self.client.url}/index.html#!/detailPage/{guid}"
