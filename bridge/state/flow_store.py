"""Reads flow records from Atlas, by name or through the search index."""

from collections.abc import Iterable, Iterator, Sequence

from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import by_name, search, search_any
from bridge.atlas.stored import Json
from bridge.atlas.types import TypeRegistry
from bridge.common.batching import chunks
from bridge.state.flows import HAS_GAPS, FlowRecord, record_of, table_record_name
from bridge.state.types import RECORD


class FlowStore:
    def __init__(self, client: AtlasClient, types: TypeRegistry) -> None:
        self._client = client
        self._types = types

    def named(self, names: Iterable[str]) -> dict[str, FlowRecord]:
        found = by_name(self._client, RECORD, names) if self._types.exists(RECORD) else {}
        return {name: record_of(entity) for name, entity in found.items()}

    def with_gaps(self) -> Iterator[FlowRecord]:
        for names in chunks(self.find("mentions", [HAS_GAPS])):
            yield from (record for record in self.named(names).values() if record.gaps)

    def names_for(self, type_name: str, qualified_name: str) -> list[str]:
        """The names that a stored table's record may have. It goes by the source's type, which may be a supertype."""
        types = self._types.ancestry(type_name) - self._types.ancestry("DataSet")
        return [table_record_name(each, qualified_name) for each in sorted(types)]

    def changed_since(self, keys: Sequence[str], since: float) -> Iterator[str]:
        """The names of the records that have one of these recheck keys, and were written at that time or later."""
        watchers = [{"attributeName": "watcher", "operator": "eq", "attributeValue": key} for key in keys]
        criteria = [{"condition": "OR", "criterion": watchers}, at_or_after("__modificationTimestamp", since)]
        filters = {"condition": "AND", "criterion": criteria}
        query = {"typeName": RECORD, "excludeDeletedEntities": True, "entityFilters": filters}
        return _names(search(self._client, query))

    def find(self, attribute: str, tokens: Sequence[str]) -> Iterator[str]:
        """The names of the records that hold one of the tokens. It goes through the search index, which may lag."""
        if not self._types.exists(RECORD):
            return iter(())
        operator = "contains" if attribute == "mentions" else "eq"
        return _names(search_any(self._client, RECORD, attribute, tokens, operator))


def at_or_after(attribute: str, seconds: float) -> Json:
    return {"attributeName": attribute, "operator": "gte", "attributeValue": str(int(seconds * 1000))}


def _names(headers: Iterable[Json]) -> Iterator[str]:
    return filter(None, ((header.get("attributes") or {}).get("qualifiedName") for header in headers))
