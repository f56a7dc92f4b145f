"""Finds the Trino twins of the tables and databases that are forgotten, even if the config no longer has `trino`."""

from collections.abc import Iterator, Sequence

from bridge.atlas.reading import Depth, by_guid, by_name, search_any
from bridge.atlas.stored import GROUP, Stored
from bridge.common.batching import chunks
from bridge.context.run import Run
from bridge.forget.survey import Item
from bridge.model.shape import HIVE
from bridge.state import trino_records
from bridge.state.group import readers_in
from bridge.state.trino_types import PARENT_LINKS, TWIN_TYPES
from bridge.trino.entities import Path, Twin, path_of


def twins_of(run: Run, items: Sequence[Item]) -> Iterator[Item]:
    """Columns come first and schemas last. A twin is deleted only with its Hive entity, and if it is ours alone."""
    if not run.types.can_search(TWIN_TYPES[0]):
        return
    owners: dict[str, dict[Path, Item]] = {}
    for item in items:
        if item.readers and item.source.shape and item.source.shape.table is HIVE.table:
            path = tuple(name.lower() for name in item.scope[1:3] if name)
            owners.setdefault(item.source.naming.namespace or "", {})[path] = item
    for namespace, by_path in owners.items():
        leaving: set[str] = set()
        for entity in sorted(_recorded(run, namespace, by_path), key=lambda entity: -len(path_of(entity))):
            path = path_of(entity)[1:]
            owner = by_path.get(path[:2]) or by_path.get(path[:1])
            if not owner or set(readers_in(owner.entity.group)) - owner.readers:
                continue  # Another source goes on describing it.
            children = {end["guid"] for link in PARENT_LINKS[len(path) :] for end in entity.related(link.down)}
            delete = owner.delete and children <= leaving and Twin.of(entity, namespace).is_disposable
            leaving.update([entity.guid] * delete)
            reason = "people or Atlas's Trino extractor use it too" if owner.delete and not delete else None
            yield Item("trino_entity", owner.scope, entity.summary, owner.source, delete=delete, kept_because=reason)


def _recorded(run: Run, namespace: str, owners: dict[Path, Item]) -> list[Stored]:
    """The search finds the twins in any catalog, and a read by name those that the index does not show yet."""
    key = trino_records.search_key(namespace)
    headers = (header for kind in TWIN_TYPES for header in search_any(run.client, kind, f"{GROUP}.catalog_key", [key]))
    guids = [header["guid"] for header in headers]
    for length, kind in enumerate(TWIN_TYPES[:2], 1):
        wanted = ((path, item) for path, item in owners.items() if len(path) == length)
        names = [catalog.qualified_name(*path) for path, item in wanted for catalog in item.source.trino_catalogs]
        for entity in by_name(run.client, kind, names, Depth.LINKS).values():
            guids += [entity.guid, *(end["guid"] for end in entity.related(PARENT_LINKS[2].down))]
    found = run.readers.map(lambda some: list(by_guid(run.client, some, Depth.LINKS)), chunks(dict.fromkeys(guids)))
    return [entity for some in found for entity in some if entity.active and entity.group.get("catalog_key") == key]
