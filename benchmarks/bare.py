"""Clients that do only what no loader can avoid, to show how much of the time is Atlas's."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.baselines import list_catalog, list_tags, open_session
from benchmarks.entities import (
    Json,
    by_guid,
    by_name,
    classification,
    database_entity,
    path_entities,
    plain_process,
    qualified_name,
    table_entities,
)
from benchmarks.stage import fresh_namespace
from bridge.atlas.reading import IS_CLASSIFIED
from bridge.common.batching import batched

THREADS = 4
Requests = Callable[[list[Json], Json], Iterable[Sequence[Json]]]


def whole_tables(atlas: dict[str, str], tables_a_request: int) -> None:
    """Each table goes in one request with its tags, its folder and the process between the two, if it has any."""
    namespace, catalog = fresh_namespace(), dict(list_catalog())
    tags, parents = list_tags(namespace), dict[str, Json]()
    for definition in (definition for tables in catalog.values() for definition in tables):
        if location := definition["StorageDescriptor"].get("Location"):
            path_entities(location.rstrip("/").rpartition("/")[0], namespace, parents)

    def entities(definition: Json, database: Json) -> Iterator[Json]:
        table, storage, columns = table_entities(definition, database, namespace, by_guid)
        for entity in (table, storage, *columns):
            yield entity | {"classifications": [classification(*tag) for tag in tags.get(qualified_name(entity), ())]}
        if location := definition["StorageDescriptor"].get("Location"):
            folder = path_entities(location, namespace, dict(parents))[-1]
            yield from (folder, plain_process(folder, table))

    def requests(definitions: list[Json], database: Json) -> Iterator[list[Json]]:
        for some in batched(definitions, tables_a_request):
            yield [entity for definition in some for entity in entities(definition, database)]

    _load(atlas, namespace, catalog, requests, parents.values())


def columns_apart(atlas: dict[str, str], entities_a_request: int) -> None:
    namespace = fresh_namespace()

    def requests(definitions: list[Json], database: Json) -> Iterator[Sequence[Json]]:
        tables = [table_entities(definition, database, namespace, by_name) for definition in definitions]
        yield from batched((table for table, _, _ in tables), entities_a_request)
        members = (member for _, storage, columns in tables for member in (storage, *columns))
        yield from batched(members, entities_a_request)

    _load(atlas, namespace, dict(list_catalog()), requests)


def _load(
    atlas: dict[str, str],
    namespace: str,
    catalog: Mapping[str, list[Json]],
    requests: Requests,
    folders: Iterable[Json] = (),
) -> None:
    """The parents come first. Then each database has a thread, since creates under one parent conflict."""
    session = open_session(atlas)

    def post(entities: Sequence[Json]) -> Json:
        reply = session.post(f"{atlas['url']}/api/atlas/v2/entity/bulk", json={"entities": entities})
        reply.raise_for_status()
        return reply.json()["guidAssignments"]

    def load_database(database: Json, definitions: list[Json]) -> None:
        for entities in requests(definitions, database):
            post(entities)

    databases = [database_entity(name, namespace) for name in catalog]
    guids = post(parents := [*databases, *folders])
    for parent in parents:
        parent["guid"] = guids[parent["guid"]]
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(load_database, databases, catalog.values()))


def fingerprint_reader(atlas: dict[str, str], namespace: str) -> Callable[[], object]:
    """Lists Glue while it fetches the tables from Atlas's graph. It knows their guids already, and parses nothing."""
    session, api = open_session(atlas), f"{atlas['url']}/api/atlas/v2/entity"
    guids = []
    for name, _ in list_catalog():
        wanted = {"attr:qualifiedName": f"{name}@{namespace}", "minExtInfo": "true"}
        database = session.get(f"{api}/uniqueAttribute/type/hive_db", params=wanted).json()["entity"]
        guids += [table["guid"] for table in database["relationshipAttributes"]["tables"]]

    def fetch(some: Sequence[str]) -> None:
        session.get(f"{api}/bulk", params={"guid": some, "ignoreRelationships": "true"}).raise_for_status()

    def read() -> object:
        with ThreadPoolExecutor(THREADS) as pool:
            fetched = pool.map(fetch, batched(guids, 100))
            return list(list_catalog()), list(fetched)

    return read


def comparing_reader(atlas: dict[str, str], namespace: str) -> Callable[[], object]:
    """The least that can tell whether anything has changed: it finds the tables, parses them, and hashes Glue's."""
    session, api = open_session(atlas), f"{atlas['url']}/api/atlas/v2/entity"

    def stored(name: str) -> list[Json]:
        wanted = {"attr:qualifiedName": f"{name}@{namespace}", "minExtInfo": "true"}
        database = session.get(f"{api}/uniqueAttribute/type/hive_db", params=wanted).json()["entity"]
        guids = batched((table["guid"] for table in database["relationshipAttributes"]["tables"]), 100)
        replies = (session.get(f"{api}/bulk", params={"guid": some, "ignoreRelationships": "true"}) for some in guids)
        return [table for reply in replies for table in reply.json()["entities"]]

    def read() -> object:
        with ThreadPoolExecutor(THREADS) as pool:
            both = [
                (pool.submit(stored, name), [hash(json.dumps(table, default=str)) for table in tables])
                for name, tables in list_catalog()
            ]
            return [(found.result(), hashes) for found, hashes in both]

    return read


def twin_searcher(atlas: dict[str, str], namespace: str) -> Callable[[], object]:
    """Lists the classified columns and their Trino twins side by side, and parses nothing."""
    session = open_session(atlas)

    def search(kind: str) -> None:
        filters = {"attributeName": "qualifiedName", "operator": "contains", "attributeValue": namespace}
        criteria = [filters, IS_CLASSIFIED]
        query = {"typeName": kind, "entityFilters": {"condition": "AND", "criterion": criteria}, "limit": 10_000}
        query |= {"includeClassificationAttributes": True}
        session.post(f"{atlas['url']}/api/atlas/v2/search/basic", json=query).raise_for_status()

    def read() -> object:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(search, ("hive_column", "trino_column")))

    return read
