"""Gives an entity its qualified name, even one that a deleted entity still holds.

If an entity is renamed just as it is deleted, Atlas goes on finding it by that name. A create then only updates the
deleted entity, and a rename is refused. A purge is no cure: every read of the name may then fail for good.
"""

from collections.abc import Collection, Iterable, Sequence

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import Depth, by_guid, holders
from bridge.atlas.stored import Json, Stored, is_placeholder
from bridge.state.names import parked


def park(client: AtlasClient, entity: Stored) -> None:
    writing.set_attribute(client, entity.guid, "qualifiedName", parked(entity.qualified_name, entity.guid))


def rename(client: AtlasClient, type_name: str, guid: str, name: str) -> Stored | None:
    """Returns the live duplicate that has the name, if that prevents it."""
    holder = next(holders(client, type_name, [name], Depth.LINKS), None)
    if holder and not holder.active:
        entities = [entity.restated() for entity in by_guid(client, [guid], Depth.LINKS)]
        _upsert_past(client, [holder], [_named(entity, name) for entity in entities])
    elif holder and holder.guid != guid and (holder.type, holder.qualified_name) == (type_name, name):
        return holder
    else:
        writing.set_attribute(client, guid, "qualifiedName", name)
    return None


def upsert(client: AtlasClient, entities: Sequence[Json], new: Iterable[Json]) -> writing.Upserted:
    """`writing.upsert`, which sees to it that the `new` ones end up live. If all goes well it is one request."""
    result = _upsert_renaming(client, entities)
    met = {guid: entity for entity in new if (guid := result.guids[entity["guid"]]) not in result.created}
    blocked = {met[each.guid]["guid"]: each for each in _deleted_holders(client, met.values()) if each.guid in met}
    if not blocked:
        return result
    # Only a rename can take such a name, so these are created under another.
    aside = [_named(e, parked(_name(e), blocked[e["guid"]].guid)) if e["guid"] in blocked else e for e in entities]
    second = writing.upsert(client, aside)
    created = {*result.created, *second.created}
    for placeholder, holder in blocked.items():
        if rename(client, holder.type, second.guids[placeholder], _name(met[holder.guid])):
            created.discard(second.guids[placeholder])  # Another writer was faster.
    return writing.Upserted(second.guids, created)


def _upsert_renaming(client: AtlasClient, entities: Sequence[Json]) -> writing.Upserted:
    try:
        return writing.upsert(client, entities)
    except AtlasError as error:
        existing = [entity for entity in entities if not is_placeholder(entity["guid"])]
        if error.status != 500 or not (deleted := _deleted_holders(client, existing)):
            raise
    return _upsert_past(client, deleted, entities)


def _upsert_past(client: AtlasClient, deleted: Iterable[Stored], entities: Sequence[Json]) -> writing.Upserted:
    """Lets the entities take the names of the deleted: Atlas doubts its index for those that a transaction updates."""
    # The status keeps Atlas from skipping an update that changes nothing.
    return writing.upsert(client, [*(entity.restated() | {"status": "DELETED"} for entity in deleted), *entities])


def _deleted_holders(client: AtlasClient, entities: Collection[Json]) -> list[Stored]:
    found: list[Stored] = []
    for type_name in {entity["typeName"] for entity in entities}:
        wanted = (_name(entity) for entity in entities if entity["typeName"] == type_name)
        found += holders(client, type_name, wanted, Depth.LINKS)
    return [holder for holder in found if not holder.active]


def _name(entity: Json) -> str:
    return str(entity["attributes"]["qualifiedName"])


def _named(entity: Json, name: str) -> Json:
    return entity | {"attributes": entity["attributes"] | {"qualifiedName": name}}
