"""Finds the unchanged tables in which others have changed the classifications of a nested column or field."""

import threading

from bridge.atlas.reading import IS_CLASSIFIED, search_namespace
from bridge.atlas.stored import Json
from bridge.context.run import Run
from bridge.model import Level, Shape
from bridge.sync.planning.fields import families, relatives, shared
from bridge.sync.planning.mapping import Asset, classifications_of

_IS_NESTED: Json = {
    "condition": "OR",
    "criterion": [
        {"attributeName": "type", "operator": "contains", "attributeValue": word} for word in ("struct", "uniontype")
    ],
}


class NestedClassifications:
    """One for each source in a run. Thread-safe. It makes two searches, and none for a source without nested fields."""

    def __init__(self, run: Run, shape: Shape, namespace: str) -> None:
        self._run, self._shape, self._namespace = run, shape, namespace
        self._found: dict[str, set[str]] | None = None
        self._lock = threading.Lock()

    def differ(self, asset: Asset) -> bool:
        """Whether a nested column or field has other classifications than this source asks for."""
        if not (keys := relatives(families(asset.members, self._shape))):
            return False
        found, members = self._searched(), shared(asset, self._shape, {}, self._run.types.allows).members
        return any(
            found.get(node.attributes["qualifiedName"], set()) != {each.name for each in classifications_of(node)}
            for node in members
            if node.key in keys
        )

    def _searched(self) -> dict[str, set[str]]:
        """The names of the classifications, direct or propagated, by qualified name."""
        with self._lock:
            if self._found is None:
                searches = ((self._shape.field, [IS_CLASSIFIED]), (self._shape.column, [IS_CLASSIFIED, _IS_NESTED]))
                fields, columns = self._run.readers.map(lambda search: self._search(*search), searches)
                self._found = fields | columns
            return self._found

    def _search(self, level: Level | None, criteria: list[Json]) -> dict[str, set[str]]:
        if level is None or not self._run.types.exists(level.type):
            return {}
        found = search_namespace(self._run.client, level.type, self._namespace, criteria)
        return {entity.qualified_name: {each["typeName"] for each in entity.all_classifications} for entity in found}
