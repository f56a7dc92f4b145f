"""What types Atlas has, and adding those that it lacks."""

import json
import threading
from collections.abc import Iterable

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.stored import GROUP, Json
from bridge.atlas.typedefs import SERVICE_TYPE, TypeChange

_LISTS = {
    "ENTITY": "entityDefs",
    "CLASSIFICATION": "classificationDefs",
    "RELATIONSHIP": "relationshipDefs",
    "BUSINESS_METADATA": "businessMetadataDefs",
}
RACES_TOLERATED = 3


class TypeRegistry:
    """Atlas's definitions, read in one request. With `pretend`, additions are remembered but never sent."""

    def __init__(self, client: AtlasClient, *, pretend: bool = False) -> None:
        self._client = client
        self._pretend = pretend
        self._lock = threading.RLock()
        self._definitions: dict[str, Json] = {}
        self._attributes: dict[str, frozenset[str]] = {}
        self._pretended: dict[str, Json] = {}
        self._pretended_attributes: set[tuple[str, str]] = set()

    def reload(self) -> None:
        with self._lock:
            lists = self._client.get("v2/types/typedefs").values()
            self._definitions = {item["name"]: item for items in lists for item in items} | self._pretended
            self._attributes = {}

    def load(self) -> None:
        with self._lock:
            if not self._definitions:
                self.reload()

    def get(self, name: str) -> Json | None:
        with self._lock:
            self.load()
            return self._definitions.get(name)

    def exists(self, name: str) -> bool:
        """Whether Atlas really has the type, so that it can be asked for entities of it."""
        return self.get(name) is not None and "guid" in self._definitions[name]

    def can_search(self, name: str) -> bool:
        """Whether the type can be searched by our group. A plan defines neither, and Atlas refuses what it lacks."""
        return self.exists(name) and self.exists(GROUP)

    def names(self, category: str) -> list[str]:
        self.load()
        return [name for name, found in self._definitions.items() if found["category"] == category]

    def ancestry(self, name: str) -> set[str]:
        """The type and all its supertypes."""
        return {name}.union(*map(self.ancestry, (self.get(name) or {}).get("superTypes") or ()))

    def attributes(self, name: str) -> frozenset[str]:
        """Inherited ones too. Atlas drops any other without a word."""
        if name not in self._attributes:
            definitions = filter(None, map(self.get, self.ancestry(name)))
            self._attributes[name] = frozenset(a["name"] for found in definitions for a in found["attributeDefs"])
        return self._attributes[name]

    def allows(self, classification: str, entity_type: str) -> bool:
        """A classification, and each of its parents, can be restricted to some entity types."""
        limits = ((self.get(name) or {}).get("entityTypes") for name in self.ancestry(classification))
        return all(not self.ancestry(entity_type).isdisjoint(limit) for limit in limits if limit)

    def has_restricted_classifications(self) -> bool:
        return any(self._definitions[name].get("entityTypes") for name in self.names("CLASSIFICATION"))

    def is_data_set(self, name: str) -> bool:
        """Only a data set, such as a table, a column or a path, can be at the end of a process."""
        return "DataSet" in self.ancestry(name)

    def mandatory(self, name: str) -> list[str]:
        """The attributes that Atlas wants in every request for an entity of this type."""
        definitions = filter(None, map(self.get, self.ancestry(name)))
        return [a["name"] for found in definitions for a in found["attributeDefs"] if not a["isOptional"]]

    def metadata_attribute(self, group: str, name: str) -> Json | None:
        return next((a for a in (self.get(group) or {}).get("attributeDefs", ()) if a["name"] == name), None)

    def has_metadata(self, group: str, name: str) -> bool:
        """Whether Atlas really has the attribute, so that it can be searched."""
        return self.metadata_attribute(group, name) is not None and (group, name) not in self._pretended_attributes

    def metadata_fits(self, full_name: str, entity_type: str) -> bool:
        group, _, name = full_name.partition(".")
        options = (self.metadata_attribute(group, name) or {}).get("options") or {}
        return not self.ancestry(entity_type).isdisjoint(json.loads(options.get("applicableEntityTypes") or "[]"))

    def ensure(self, wanted: Iterable[Json]) -> list[TypeChange]:
        """Create what is missing in one request, and add missing attributes to definitions that are ours."""
        definitions = list({definition["name"]: definition for definition in wanted}.values())
        with self._lock:
            for attempt in range(RACES_TOLERATED + 1):
                new, grown = self._lacking(definitions)
                try:
                    self._send("POST", new)
                    self._send("PUT", grown)
                    break
                except AtlasError:
                    # Another process may have got there first, which fails the whole request.
                    if attempt == RACES_TOLERATED:
                        raise
                    self.reload()
        return [TypeChange(item["name"], item["category"], item in new) for item in (*new, *grown)]

    def _lacking(self, wanted: list[Json]) -> tuple[list[Json], list[Json]]:
        new, grown = [], []
        for definition in wanted:
            name, found = definition["name"], self.get(definition["name"])
            if found is None:
                new.append(definition)
                continue
            ours = found.get("serviceType") == SERVICE_TYPE
            # A classification that people defined is theirs to shape, and ours to use.
            if found["category"] != definition["category"] or not (ours or found["category"] == "CLASSIFICATION"):
                raise AtlasError(
                    f"Atlas already has a different type named {name} ({found['category'].lower()}), "
                    "which atlas-bridge did not define. Nothing was changed; remove or rename that type."
                )
            added = [item for item in definition["attributeDefs"] if item["name"] not in self.attributes(name)]
            if added and ours:
                grown.append({**found, "attributeDefs": [*found["attributeDefs"], *added]})
        return new, grown

    def _send(self, method: str, definitions: list[Json]) -> None:
        if not definitions:
            return
        if self._pretend:
            wanted = ((d["name"], attribute["name"]) for d in definitions for attribute in d["attributeDefs"])
            self._pretended_attributes |= {pair for pair in wanted if not self.metadata_attribute(*pair)}
            self._pretended.update({definition["name"]: definition for definition in definitions})
        else:
            body = {key: [d for d in definitions if d["category"] == category] for category, key in _LISTS.items()}
            reply = self._client.write(method, "v2/types/typedefs", body)
            definitions = [definition for items in reply.values() for definition in items]
        self._definitions.update({definition["name"]: definition for definition in definitions})
        self._attributes = {}
