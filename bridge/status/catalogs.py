"""Finds the catalogs that were synced to Atlas, and that no source of the config covers. It asks no source."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from bridge.atlas.connection import Atlas
from bridge.atlas.reading import UNREADABLE, by_guid, search
from bridge.atlas.stored import GROUP
from bridge.config import Config
from bridge.model.scope import matches
from bridge.sources.base import Source
from bridge.state.group import readers_in
from bridge.state.last_sync import catalog_name
from bridge.status.sources import SourceStatus
from bridge.sync.last_sync import configured_key

# A disabled source is not opened, so only its type is known. Most types write under a reader of their own name.
_READER_OF_TYPE = {"datacatalog": "dataplex"}


@dataclass
class Catalog:
    name: str
    identity: str
    namespace: str | None
    readers: set[str] = field(default_factory=set)
    types: set[str] = field(default_factory=set)  # Of its servers and databases, with their supertypes.


def uncovered(config: Config, atlas: Atlas, statuses: Iterable[SourceStatus]) -> list[Catalog]:
    """In doubt a catalog counts as covered, since `forget` can delete one that is not."""
    recorded = {status.source: status.catalogs for status in statuses}
    disabled = {_READER_OF_TYPE.get(each.type, each.type) for each in config.sources.values() if not each.enabled}
    sources = config.open_sources()
    return [
        catalog
        for catalog in _catalogs(atlas)
        if not catalog.readers & disabled
        and not any(catalog.name in names for names in recorded.values())
        and not any(_may_cover(source, catalog, recorded[configured_key(source.name)]) for source in sources)
    ]


def _may_cover(source: Source, catalog: Catalog, recorded: Collection[str]) -> bool:
    """Until a run has recorded which catalog a source reads in its namespace, it may be any of its kind there."""
    shape, naming = source.own_shape, source.naming
    if not shape or any(name.endswith(naming.suffix) for name in recorded):
        return False
    is_of_its_kind = any(level.type in catalog.types for level in (shape.root, shape.database) if level)
    return is_of_its_kind and matches(naming.namespace or "", catalog.namespace or "")


def _catalogs(atlas: Atlas) -> list[Catalog]:
    if not atlas.types.has_metadata(GROUP, "catalog_key"):
        return []
    # Only servers and databases have both attributes.
    criteria = [{"attributeName": f"{GROUP}.{name}", "operator": "not_null"} for name in ("catalog_key", "catalog")]
    filters = {"condition": "AND", "criterion": criteria}
    query = {"typeName": "Referenceable", "excludeDeletedEntities": True, "entityFilters": filters}
    guids = [header["guid"] for header in search(atlas.client, query) if header["guid"] != UNREADABLE]
    found: dict[str, Catalog] = {}
    for entity in by_guid(atlas.client, guids):
        if entity.active and (identity := entity.group.get("catalog")):
            _, at, namespace = entity.qualified_name.rpartition("@")
            name = catalog_name(identity, at and at + namespace)
            catalog = found.setdefault(name, Catalog(name, identity, namespace if at else None))
            catalog.readers.update(readers_in(entity.group))
            catalog.types |= atlas.types.ancestry(entity.type)
    return [found[name] for name in sorted(found)]
