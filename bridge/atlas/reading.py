"""Reads entities in bulk: from the graph wherever the answer must be exact, from the search index otherwise."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar
from urllib.parse import quote_plus

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.limits import URL_BUDGET, is_findable
from bridge.atlas.stored import Json, Stored
from bridge.common.batching import batched
from bridge.model import Link
from bridge.model.spelling import spellings

Row = TypeVar("Row")

SEARCH_PAGE = 5000
FALLBACK_PAGE = 100  # What Atlas silently uses for a limit over its atlas.search.maxlimit.
SEARCH_ALTERNATIVES = 50
UNKNOWN_GUID = "ATLAS-404-00-005"
UNREADABLE = "-1"  # The guid in a search result that this user may not read.
_WORD = re.compile(r"[A-Za-z0-9]+")
# The index answers this, whereas a search for the classification `_CLASSIFIED` reads every entity of the type.
IS_CLASSIFIED = {
    "condition": "OR",
    "criterion": [
        {"attributeName": name, "operator": "not_null"}
        for name in ("__classificationNames", "__propagatedClassificationNames")
    ],
}


class Depth(Enum):
    """How much of an entity to read."""

    BARE = ("ignoreRelationships", "true")
    LINKS = ("minExtInfo", "true")  # Its relationships too. The most to ask of a container, which may own a whole tree.
    WHOLE = ("minExtInfo", "false")  # And the members that it owns, in full.


def within_url(values: Iterable[str], overhead: int) -> Iterator[list[str]]:
    """Split values into runs that fit one query string."""
    run: list[str] = []
    length = 0
    for value in values:
        cost = overhead + len(quote_plus(value))
        if run and length + cost > URL_BUDGET:
            yield run
            run, length = [], 0
        run.append(value)
        length += cost
    if run:
        yield run


def by_name(client: AtlasClient, type_name: str, names: Iterable[str], depth: Depth = Depth.BARE) -> dict[str, Stored]:
    """The live entities with these qualified names, in whichever spelling they are stored."""
    asked = {name: spellings(type_name, name) for name in names}
    found = holders(client, type_name, (spelling for some in asked.values() for spelling in some), depth)
    live = {entity.qualified_name: entity for entity in found if entity.active}
    return {name: live[each] for name, some in asked.items() for each in reversed(some) if each in live}


def holders(client: AtlasClient, type_name: str, names: Iterable[str], depth: Depth) -> Iterator[Stored]:
    """The entities that creates of these names would update. After a race one may be deleted."""
    for run in within_url(filter(is_findable, dict.fromkeys(names)), overhead=len("&attr_100%3AqualifiedName=")):
        params = [(f"attr_{index}:qualifiedName", name) for index, name in enumerate(run)]
        reply = client.get(f"v2/entity/bulk/uniqueAttribute/type/{type_name}", [*params, depth.value])
        yield from _entities(client, reply, depth)


def by_guid(client: AtlasClient, guids: Iterable[str], depth: Depth = Depth.BARE) -> Iterator[Stored]:
    """These entities, deleted ones too. Purged ones are left out."""
    for run in within_url(dict.fromkeys(guids), overhead=len("&guid=")):
        yield from _by_guid(client, run, depth)


def _by_guid(client: AtlasClient, guids: list[str], depth: Depth) -> list[Stored]:
    try:
        reply = client.get("v2/entity/bulk", [*(("guid", guid) for guid in guids), depth.value])
        return _entities(client, reply, depth)
    except AtlasError as error:
        if error.code != UNKNOWN_GUID:
            raise
    half = len(guids) // 2
    return _by_guid(client, guids[:half], depth) + _by_guid(client, guids[half:], depth) if half else []


def complete_members(client: AtlasClient, entities: Sequence[Stored], links: Iterable[Link]) -> None:
    """Fetch the members that Atlas did not send along: it sends only those that an entity owns."""
    attributes = [link.down for link in links]
    absent = [
        (entity, end["guid"])
        for entity in entities
        for attribute in attributes
        for end in entity.related(attribute, live=False)
        if end["guid"] not in entity.members
    ]
    fetched = {member.guid: member for member in by_guid(client, (guid for _, guid in absent), Depth.WHOLE)}
    for entity, guid in absent:
        if guid in fetched:
            entity.members[guid] = fetched[guid]


def reread(client: AtlasClient, entity: Stored, links: Iterable[Link]) -> Stored:
    """The entity as it is now, with its members."""
    (entity,) = by_guid(client, [entity.guid], Depth.WHOLE)
    complete_members(client, [entity], links)
    return entity


def search(client: AtlasClient, query: Mapping[str, Any]) -> Iterator[Json]:
    """The headers that a basic search finds. The index may lag, so what it does not return may exist all the same."""

    def page(window: Json) -> list[Json]:
        return client.request("POST", "v2/search/basic", body={**query, **window}).get("entities") or []

    return _paged(page)


def near_namespace(namespace: str | None) -> list[Json]:
    """Criteria that the names in a namespace meet. The index holds words, so it cannot match across punctuation."""
    return _containing(sorted(_WORD.findall(namespace or ""), key=len, reverse=True)[:1])


def _containing(words: Iterable[str]) -> list[Json]:
    return [{"attributeName": "qualifiedName", "operator": "contains", "attributeValue": word} for word in words]


def were_deleted(client: AtlasClient, type_name: str, names: Sequence[str]) -> bool:
    """Whether the search index has a deleted entity of one of these qualified names.

    Asked for a whole name, Atlas 2.1 reads and locks every entity that shares a word with it.
    """
    deleted = {"attributeName": "__state", "operator": "eq", "attributeValue": "DELETED"}
    for some in batched(names, SEARCH_ALTERNATIVES):
        each = [{"condition": "AND", "criterion": [deleted, *_containing(_WORD.findall(name))]} for name in some]
        query = {"typeName": type_name, "entityFilters": {"condition": "OR", "criterion": each}}
        found = search(client, query | {"excludeDeletedEntities": False})
        if any((header.get("attributes") or {}).get("qualifiedName") in some for header in found):
            return True
    return False


def search_namespace(
    client: AtlasClient, type_name: str, namespace: str, criteria: Sequence[Json], shown: Sequence[str] = ()
) -> Iterator[Stored]:
    """Headers with their classifications. Some may be of other namespaces."""
    query: Json = {"typeName": type_name, "excludeDeletedEntities": True, "includeClassificationAttributes": True}
    criteria = [*criteria, *near_namespace(namespace)]
    query |= {
        "attributes": shown,
        "entityFilters": {"condition": "AND", "criterion": criteria} if criteria else None,
    }
    # A header that this user may not read is scrubbed to the guid -1.
    return (Stored(header) for header in search(client, query) if header["guid"] != UNREADABLE)


def scan(client: AtlasClient, type_name: str, suffix: str) -> Iterator[str]:
    """The qualified names of the live entities that end in `suffix`.

    A DSL query walks the graph, so it finds what the search index has lost. Atlas 2.1 compiles a script for each.
    From 2.2 on it drops repeated rows from a page, which would then look like the last, so each row has its guid.
    """
    query = f"from `{type_name}` where __state = 'ACTIVE' select qualifiedName, __guid"

    def page(window: Json) -> list[list[str]]:
        reply = client.get("v2/search/dsl", {"query": query, **window})
        return (reply.get("attributes") or {}).get("values") or []

    return (row[0] for row in _paged(page) if row and row[0] and row[0].endswith(suffix))


def _paged(page: Callable[[Json], list[Row]]) -> Iterator[Row]:
    offset = 0
    while True:
        rows = page({"limit": SEARCH_PAGE, "offset": offset})
        yield from rows
        if len(rows) not in (SEARCH_PAGE, FALLBACK_PAGE):
            return
        offset += len(rows)


def search_any(
    client: AtlasClient,
    type_name: str,
    attribute: str,
    values: Iterable[str],
    operator: str = "eq",
    *,
    deleted_too: bool = False,
    showing: Sequence[str] = (),
) -> Iterator[Json]:
    """The headers of the entities whose attribute matches one of the values. `showing` adds attributes to them."""
    for some in batched(values, SEARCH_ALTERNATIVES):
        alternatives = [{"attributeName": attribute, "operator": operator, "attributeValue": value} for value in some]
        filters = {"condition": "OR", "criterion": alternatives}
        query = {"typeName": type_name, "excludeDeletedEntities": not deleted_too, "entityFilters": filters}
        # A header that this user may not read is scrubbed to the guid -1.
        yield from (
            found for found in search(client, {**query, "attributes": list(showing)}) if found["guid"] != UNREADABLE
        )


def _entities(client: AtlasClient, reply: Json | None, depth: Depth) -> list[Stored]:
    reply = reply or {}
    referred = reply.get("referredEntities") or {}
    entities = [Stored(raw) for raw in reply.get("entities") or ()]
    # One that is owned by an earlier entity of the same request comes back as a stub.
    if depth is Depth.LINKS and (stubs := [e.guid for e in entities[1:] if "relationshipAttributes" not in e.raw]):
        return [entity for entity in entities if entity.guid not in stubs] + _by_guid(client, stubs, depth)
    for entity in entities if referred else ():
        for attribute in entity.raw.get("relationshipAttributes") or ():
            ends = entity.related(attribute, live=False)
            entity.members.update(
                {end["guid"]: Stored(referred[end["guid"]]) for end in ends if end["guid"] in referred}
            )
    return entities
