"""The entity that stands for a run while it needs one: as a beacon in the search index, or to leave work to the next.

Its type is internal, so Atlas shows it to nobody, notifies nobody of it, and deletes it without a trace.
"""

import threading
import uuid

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.stored import Json, placeholder
from bridge.atlas.types import TypeRegistry
from bridge.state.types import RUN, RUN_TYPE


class RunEntity:
    """Thread-safe. It is created by its first write."""

    def __init__(self, client: AtlasClient, types: TypeRegistry, namespace_key: str) -> None:
        self._client, self._types = client, types
        self._attributes: Json = {"qualifiedName": uuid.uuid4().hex, "namespaceKey": namespace_key}
        self._lock = threading.Lock()
        self.namespace_key = namespace_key
        self.guid: str | None = None

    def write(self, **attributes: str) -> None:
        """Every attribute goes along, since another run may have taken this one for dead and deleted its entity."""
        with self._lock:
            self._types.ensure([RUN_TYPE])
            self._attributes |= attributes
            entity = {"typeName": RUN, "guid": (new := placeholder()), "attributes": self._attributes}
            self.guid = writing.upsert(self._client, [entity]).guids[new]

    def write_off(self) -> None:
        """Nothing is unverified any more."""
        self._attributes["unverified"] = None

    def delete(self) -> None:
        """It stays if it has work for the next run."""
        if self.guid and not self._attributes.get("unverified"):
            writing.delete(self._client, [self.guid])
            self.guid = None
