"""Clients that do only what no loader can avoid, to show how much of the time is Atlas's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.baselines import list_catalog, open_session
from benchmarks.entities import Json, by_guid, by_name, database_entity, table_entities
from benchmarks.stage import fresh_namespace
from bridge.common.batching import batched

THREADS = 4
Requests = Callable[[list[Json], Json, str], Iterable[Sequence[Json]]]


def whole_tables(atlas: dict[str, str], tables_a_request: int) -> None:
    def requests(definitions: list[Json], database: Json, namespace: str) -> Iterator[list[Json]]:
        for some in batched(definitions, tables_a_request):
            tables = (table_entities(definition, database, namespace, by_guid) for definition in some)
            yield [entity for table, storage, columns in tables for entity in (table, storage, *columns)]

    _load(atlas, requests)


def columns_apart(atlas: dict[str, str], entities_a_request: int) -> None:
    def requests(definitions: list[Json], database: Json, namespace: str) -> Iterator[Sequence[Json]]:
        tables = [table_entities(definition, database, namespace, by_name) for definition in definitions]
        yield from batched((table for table, _, _ in tables), entities_a_request)
        members = (member for _, storage, columns in tables for member in (storage, *columns))
        yield from batched(members, entities_a_request)

    _load(atlas, requests)


def _load(atlas: dict[str, str], requests: Requests) -> None:
    """A thread for each database, since creates under one database conflict."""
    session, namespace = open_session(atlas), fresh_namespace()

    def post(entities: Sequence[Json]) -> Json:
        reply = session.post(f"{atlas['url']}/api/atlas/v2/entity/bulk", json={"entities": entities})
        reply.raise_for_status()
        return reply.json()["guidAssignments"]

    def load_database(database: Json, definitions: list[Json]) -> None:
        for entities in requests(definitions, database, namespace):
            post(entities)

    catalog = dict(list_catalog())
    databases = [database_entity(name, namespace) for name in catalog]
    guids = post(databases)
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(load_database, [{**each, "guid": guids[each["guid"]]} for each in databases], catalog.values()))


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
