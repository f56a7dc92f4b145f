import contextvars
import gc
import threading
from datetime import UTC, datetime

import pymongo
import pytest

from bridge.model import Gone, Reference, SourceError, Unreadable
from tests.support.mongodb import mongodb_server
from tests.support.reading import ask, column_types, open_source, read_tables, remarks, synced

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def mongo():
    with mongodb_server() as server:
        yield server


@pytest.fixture
def shop(mongo):
    database = mongo.new_database()
    person = {"email": "secret@example.com", "birthday": datetime(2000, 1, 1, tzinfo=UTC), "tags": ["secret"]}
    database.people.insert_many(
        {**person, "age": age, "visits": {f"secret{age}@example.com": {"count": 1}}} for age in (1, 2.5, None)
    )
    return database


@pytest.fixture
def source(mongo, shop):
    return lambda **more: open_source({"type": "mongodb", "namespace": "docs", "url": mongo.url(shop.name), **more})


def test_fields_from_a_sample(shop, source, caplog):
    caplog.set_level("DEBUG")
    people = read_tables(source(), shop.name)["people"]
    assert column_types(people) == {
        "_id": "objectId",
        "age": "double | int | null",
        "birthday": "date",
        "email": "string",
        "tags": "array<string>",
        "visits": "object",
        "visits.*": "object",
        "visits.*.count": "int",
    }
    assert not people.all_columns
    assert "secret" not in repr(people) + caplog.text
    assert remarks(source()) == ["1 database"]


def test_a_small_collection_says_that_it_withholds_names(shop, source):
    shop.probes.insert_many({"salinity": number} for number in range(3))
    guessed = ask(source(), shop.name, "probes")
    stated = ask(source(records=f"{shop.name}/probes/"), shop.name, "probes")
    assert (set(column_types(guessed)), set(column_types(stated))) == ({"_id"}, {"_id", "salinity"})
    assert f"{shop.name}/probes/ under `records`" in guessed.warnings[0]
    assert stated.warnings == ask(source(), shop.name, "people").warnings == ()


def test_the_sample_is_bounded_repeatable_and_sees_new_fields(shop, source):
    shop.big.insert_many({"_id": n, "old" if n < 5 else "new" if n >= 495 else "middle": 1} for n in range(500))
    first = ask(source(sample=10), shop.name, "big")
    assert set(column_types(first)) == {"_id", "old", "new"}
    assert ask(source(sample=10), shop.name, "big") == first
    assert not ask(source(sample=0), shop.name, "big").columns


@pytest.mark.parametrize("closed", [True, False])
def test_fields_from_a_validator(shop, source, closed):
    state = {"bsonType": "string", "enum": ["secret"], "description": "Where it stands"}
    properties = {"_id": {"bsonType": "objectId"}, "state": state, "bsonType": {"bsonType": ["long", "null"]}}
    schema = {"bsonType": "object", "properties": properties, "additionalProperties": not closed}
    shop.create_collection("orders", validator={"$jsonSchema": schema})
    orders = ask(source(), shop.name, "orders")
    assert column_types(orders) == {"_id": "objectId", "bsonType": "long | null", "state": "string"}
    assert (orders.all_columns, orders.columns[-1].description) == (closed, "Where it stands")
    assert "secret" not in repr(orders)


def test_a_view_has_lineage(shop, source):
    join = {"$lookup": {"from": "a.b", "localField": "x", "foreignField": "y", "as": "z"}}
    shop.command("create", "joined", viewOn="people", pipeline=[{"$match": {"email": {"$ne": "secret"}}}, join])
    tables = read_tables(source(), shop.name)
    assert set(tables) == {"people", "joined"}
    (flow,) = tables["joined"].flows
    assert all(map(source().owns, flow.inputs))
    assert [source().address(found.path) for found in flow.inputs] == [(shop.name, "a.b"), (shop.name, "people")]
    assert "secret" not in repr(tables)


def test_an_error_does_not_quote_a_value(shop, source):
    shop.command("create", "broken", viewOn="people", pipeline=[{"$project": {"n": {"$toInt": "$email"}}}])
    assert ask(source(), shop.name, "broken") == Unreadable("broken", "MongoDB refused find: ConversionFailure.")


def test_lost_access_is_not_deletion(mongo, shop, source):
    mongo.let_read(shop.name)
    assert source().databases() == []
    assert "denied listCollections" in ask(source(), shop.name, "people").cause
    with pytest.raises(SourceError, match="denied"):
        source().database(shop.name)


def test_what_is_dropped_is_gone(shop, source):
    shop.people.drop()
    assert (ask(source(), shop.name, "people"), source().database(shop.name)) == (Gone("people"), Gone(shop.name))


def test_openlineage_names(mongo, source):
    assert source().owns(Reference("mongodb", f"127.0.0.1:{mongo.port}", ("a", "b")))
    assert not source().owns(Reference("mongodb", "127.0.0.1", ("a", "b")))


@pytest.mark.parametrize("password", ["se/cret", "cret?se", "se@cret"])
def test_a_bad_url_is_not_quoted(source, password):
    with pytest.raises(SourceError, match="Percent-encode") as error:
        source(url=f"mongodb://reader:{password}@127.0.0.1:1").identity()
    assert "cret" not in str(error.value)


def test_in_atlas_a_field_outlives_the_sample(mongo, shop, atlas, atlas_settings, namespace):
    docs = {"type": "mongodb", "namespace": namespace, "url": mongo.url(shop.name)}
    synced(atlas_settings, docs=docs)
    shop.people.update_many({}, {"$rename": {"email": "contact"}})
    synced(atlas_settings, docs=docs)
    people = atlas.get("mongodb_collection", f"{shop.name}.people@{namespace}")
    assert {"email", "contact", "visits.*.count"} <= set(atlas.column_names(people, "fields"))
    assert not synced(atlas_settings, docs=docs).changes


def test_in_atlas_a_view_has_lineage(mongo, shop, atlas, atlas_settings, namespace):
    shop.command("create", "adults", viewOn="people", pipeline=[])
    synced(atlas_settings, docs={"type": "mongodb", "namespace": namespace, "url": mongo.url(shop.name)})
    people, adults = (f"{shop.name}.{name}@{namespace}" for name in ("people", "adults"))
    assert atlas.lineage(atlas.get("mongodb_collection", adults)) == {(people, adults)}


def test_collecting_a_source_does_not_wait_for_its_server(source, monkeypatch):
    close, closed, closers = pymongo.MongoClient.close, threading.Event(), []

    def record(client):
        closers.append(threading.current_thread())
        close(client)
        closed.set()

    monkeypatch.setattr(pymongo.MongoClient, "close", record)
    source().databases()

    gc.collect()

    assert closed.wait(30)
    assert threading.current_thread() not in closers


def test_collecting_a_source_does_not_disturb_a_call_under_way(shop, source):
    def drop_a_source_and_collect_it_after(allocations):
        garbage = source()
        garbage.databases()
        garbage.cycle = garbage
        with pymongo.timeout(30):
            del garbage
            gc.set_threshold(gc.get_count()[0] + allocations)
            gc.enable()
        assert shop.people.count_documents({}) == 3

    thresholds = gc.get_threshold()
    try:
        for allocations in range(8):
            gc.disable()
            contextvars.Context().run(drop_a_source_and_collect_it_after, allocations)
            gc.collect()
    finally:
        gc.set_threshold(*thresholds)
        gc.enable()
