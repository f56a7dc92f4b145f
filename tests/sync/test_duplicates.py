"""Racing writers make duplicates, and the next run merges them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError, Event

import pytest

from bridge.model import Column
from bridge.sync import run
from tests.support.atlas import AtlasRefusal
from tests.support.proxy import Fault
from tests.sync.builders import assert_curated, curate, table, tags

USERS = table("users", "id", Column("email", "string", tags=tags(pii="email")))


def released_together(name):
    """A hook that holds the first three requests that create `name`, until all have come."""
    met = Event()
    barrier = Barrier(3, action=met.set)

    def hold(request):
        if request.is_write and f'"{name}"'.encode() in request.body and not met.is_set():
            with suppress(BrokenBarrierError):
                barrier.wait(timeout=5)

    return hold


def race(catalog, atlas, proxy, type_name, change):
    """Let three runs meet until Atlas holds a duplicate, and return the guids of its copies."""
    for attempt in range(40):
        name = change(attempt)
        proxy.hook = released_together(name)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda config: run(config), [catalog.load_config() for _ in range(3)]))
        proxy.hook = None
        copies = [item["guid"] for item in atlas.active(type_name, name) if item["attributes"]["qualifiedName"] == name]
        if len(copies) > 1:
            return name, copies
    raise AssertionError("forty races made no duplicate")


@pytest.fixture
def no_merging(monkeypatch):
    """Keeps the racing runs from tidying up after each other. Call it to allow merging again."""
    monkeypatch.setattr("bridge.sync.merging.find_duplicates", lambda _: [])
    return monkeypatch.undo


@pytest.mark.parametrize("dies_at_delete", [False, True])
def test_duplicate_tables_become_one_with_all_that_people_added(catalog, atlas, proxy, no_merging, dies_at_delete):
    catalog.put("shop", USERS)
    catalog.sync()

    def add_table(attempt):
        catalog.put("shop", USERS._replace(name=f"users{attempt}"))
        return catalog.name(f"shop.users{attempt}")

    name, copies = race(catalog, atlas, proxy, "hive_table", add_table)
    curate(atlas, copies[0])
    curate(atlas, atlas.columns(copies[1])[1])
    no_merging()
    if dies_at_delete:
        catalog.atlas_settings["retries"] = 0
        proxy.hook = lambda request: Fault.DROP_REPLY if request.method == "DELETE" else None
        catalog.sync(expect=1)
        proxy.hook = None

    assert catalog.sync().counts["duplicates_merged"] >= 1

    email = atlas.get("hive_column", name.replace("@", ".email@"))
    assert atlas.names("hive_table", name) == [name]
    assert atlas.column_names(atlas.get("hive_table", name)) == ["id", "email"]
    assert_curated(atlas, atlas.get("hive_table", name))
    assert_curated(atlas, email)
    assert atlas.classifications(email)["tag_pii"] == {"value": "email"}
    proxy.clear()
    catalog.sync(backfill=True)
    assert proxy.writes == []


def test_duplicate_databases_become_one_with_all_their_tables(catalog, atlas, proxy, no_merging):
    def add_database(attempt):
        catalog.tables = {f"shop{attempt}": {"users": USERS}}
        return catalog.name(f"shop{attempt}")

    catalog.config = {}
    name, copies = race(catalog, atlas, proxy, "hive_db", add_database)
    for number, guid in enumerate(copies):
        atlas.create("hive_table", name.replace("@", f".hooked{number}@"), {"db": {"guid": guid}})
    curate(atlas, copies[1])
    no_merging()

    catalog.sync()

    assert atlas.names("hive_db", name) == [name]
    assert_curated(atlas, atlas.get("hive_db", name))
    assert len(atlas.related(atlas.get("hive_db", name), "tables")) == len(copies) + 1


def link_twice(atlas, column, owner, other, live_edges):
    """Move a column away and back, which leaves a dead edge. Threads that move it at once leave several live ones."""

    def move(to):
        attributes = {name: column["attributes"][name] for name in ("qualifiedName", "name", "type")}
        entity = {"typeName": "hive_column", "guid": column["guid"], "attributes": attributes}
        with suppress(AtlasRefusal):
            atlas.call("POST", "entity", {"entity": entity | {"relationshipAttributes": {"table": {"guid": to}}}})

    for _ in range(100):
        move(other["guid"])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(move, [owner["guid"]] * (1 if live_edges == 1 else 4)))
        if atlas.column_names(atlas.by_guid(owner)).count(column["attributes"]["name"]) >= live_edges:
            return
    pytest.fail("the writers never met")


@pytest.mark.parametrize("live_edges", [1, 2])
def test_a_column_that_is_linked_twice_outlives_the_drop_of_another(catalog, atlas, live_edges):
    catalog.put("shop", table("users", *USERS.columns, "old"), table("other", "id"))
    catalog.sync()
    users, other = (atlas.get("hive_table", catalog.name("shop", name)) for name in ("users", "other"))
    email = atlas.get("hive_column", catalog.name("shop.users.email"))
    link_twice(atlas, email, users, other, live_edges)

    catalog.put("shop", USERS)
    catalog.sync()

    assert atlas.by_guid(email)["status"] == "ACTIVE"
    assert set(atlas.column_names(atlas.by_guid(users))) == {"id", "email"}
    assert atlas.classifications(atlas.by_guid(email)).keys() == {"tag_pii"}

    catalog.put("shop", table("users", "id"))
    catalog.sync()
    assert atlas.column_names(users) == ["id"]
