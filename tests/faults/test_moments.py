"""Exact moments and histories that random schedules reach too seldom."""

import pytest

from bridge.model import Column
from tests.faults.users import BY_NAME, EMAIL, ID, USERS, is_upsert, with_columns
from tests.support.proxy import Fault, Reply
from tests.sync.builders import tags


def test_a_wide_table_that_returns_and_dies_halfway_keeps_peoples_work(load, die, atlas, entity, monkeypatch):
    monkeypatch.setattr("bridge.atlas.batches.NEW_ENTITIES_PER_REQUEST", 1)
    load(USERS)
    atlas.add_label(entity("shop.users.email"), "gold")
    load(None)

    die(USERS, lambda request: is_upsert(request) and b"users.email@" in request.body)
    assert entity("shop.users") and not entity("shop.users.email")
    load(USERS)

    assert atlas.labels(entity("shop.users.email")) == {"gold"}


def test_a_rename_that_dies_before_it_is_sent_is_finished(load, die, entity):
    load(USERS)
    guid = entity("shop.users")["guid"]

    die(USERS._replace(name="people"), is_upsert)
    load(USERS._replace(name="people"))

    assert (entity("shop.people")["guid"], entity("shop.users")) == (guid, None)


def test_a_table_whose_rename_died_after_it_was_sent_can_still_be_deleted(load, die, entity, proxy):
    load(USERS)
    proxy.clear()

    die(USERS._replace(name="people"), lambda _: any(map(is_upsert, proxy.requests[:-1])))
    assert entity("shop.people")
    load(None)

    assert entity("shop.people") is None


def test_a_renamed_table_whose_old_name_was_deleted_first_keeps_peoples_work(load, atlas, entity):
    load(USERS)
    atlas.add_label(entity("shop.users.email"), "gold")

    load(USERS._replace(name="people"), BY_NAME)
    assert entity("shop.users") is None
    load(USERS._replace(name="people"))

    assert atlas.labels(entity("shop.people.email")) == {"gold"}


def test_an_edit_just_before_a_column_becomes_a_key_is_carried_over(load, meanwhile, atlas, entity):
    load(USERS)
    meanwhile(lambda: atlas.add_label(entity("shop.users.email"), "gold"), lambda request: request.method == "DELETE")

    load(with_columns(ID, EMAIL._replace(partition_key=True)))

    assert atlas.labels(entity("shop.users.email")) == {"gold"}


def test_cloud_tags_of_a_deleted_column_do_not_return_as_peoples_work(load, atlas, entity, proxy):
    load(USERS)
    load(with_columns(ID._replace(name="email")))
    load(with_columns(ID))

    load(with_columns(ID, Column("email", "string", stable_id="3")))

    assert atlas.classifications(entity("shop.users.email")) == {}
    proxy.clear()
    load(with_columns(ID, Column("email", "string", stable_id="3")), backfill=True)
    assert proxy.writes == []


def test_a_name_that_two_deleted_columns_had_goes_to_the_one_deleted_last(load, atlas, entity):
    key = Column("key", "int", stable_id="3")
    load(with_columns(key, ID))
    load(with_columns(key, ID, EMAIL))
    atlas.add_label(entity("shop.users.id"), "gold")
    load(with_columns(key, ID._replace(name="email")))
    load(with_columns(key))

    load(with_columns(key, Column("email", "string", stable_id="4")))

    assert atlas.labels(entity("shop.users.email")) == {"gold"}


def test_tags_stay_ours_when_a_hook_creates_the_table_just_before_us(load, meanwhile, atlas, entity, catalog):
    load(None)
    meanwhile(lambda: atlas.create("hive_table", catalog.name("shop.users"), {"db": {"guid": entity("shop")["guid"]}}))
    load(USERS)

    load(with_columns(ID, EMAIL._replace(tags=())))

    assert atlas.classifications(entity("shop.users.email")) == {}


def test_tags_stay_ours_when_a_writer_with_a_newer_reading_overtakes(load, meanwhile, rival, atlas, entity, catalog):
    newer = with_columns(ID._replace(tags=tags(pii="id")), EMAIL)
    load(USERS)
    meanwhile(lambda: (catalog.put("shop", newer), rival(newer)))
    load(USERS._replace(description="Older"))

    load(USERS)

    assert atlas.classifications(entity("shop.users.id")) == {}


def test_a_fingerprint_is_not_written_over_another_writers_content(load, meanwhile, rival, entity):
    load(USERS._replace(incarnation="first"))
    meanwhile(lambda: rival(with_columns(ID._replace(type="date"), EMAIL)))
    load(USERS._replace(incarnation="second"))

    load(USERS._replace(incarnation="second"))

    assert entity("shop.users.id")["attributes"]["type"] == "int"


def test_what_an_older_reading_added_while_we_planned_is_removed(load, rival, proxy, atlas, entity):
    def overtake(request):
        if "minExtInfo=false" not in request.target:
            return None
        proxy.hook, reply = None, request.forward()
        rival(USERS._replace(description="Outdated", tags=tags(tier="raw")))
        return reply

    load(USERS)
    proxy.hook = overtake

    load(USERS._replace(owner="crm"))

    assert proxy.hook is None
    assert (entity("shop.users")["attributes"]["description"], atlas.classifications(entity("shop.users"))) == (
        None,
        {},
    )


def test_a_column_that_an_older_reading_put_back_is_not_taken_as_hidden(load, die, entity, proxy):
    load(with_columns(ID, revision="2"))
    proxy.clear()
    die(with_columns(ID, EMAIL, revision="1"), lambda _: any(map(is_upsert, proxy.requests[:-1])))

    load(with_columns(ID, revision="2"))

    assert entity("shop.users.email") is None


def test_a_table_that_is_contended_to_the_end_is_reported(load, rival, proxy):
    load(USERS)

    def undo(request):
        if not is_upsert(request):
            return None
        reply = request.forward()
        rival(USERS._replace(description="The rival's"))
        return reply

    proxy.hook = undo

    assert load(USERS._replace(description="Ours"), expect=1).unfinished == [BY_NAME]


def test_a_session_that_ends_with_an_outage_logs_in_again(load, proxy, entity):
    replies = [Reply(503), Reply(401)]
    proxy.hook = lambda request: replies.pop(0) if request.is_write and replies else None

    load(USERS)

    assert replies == [] and entity("shop.users")


@pytest.mark.parametrize("method", ["POST", "PUT"], ids=["assign", "unassign"])
def test_a_lost_reply_about_a_term_is_no_failure(load, proxy, atlas, entity, namespace, method):
    states = [USERS, USERS._replace(terms=((namespace, "Customer"),))][:: 1 if method == "POST" else -1]
    load(states[0])
    atlas.add_term(entity("shop.users.id"), f"{namespace}/Customer")  # Atlas answers differently if others have it.
    faults = [Fault.DROP_REPLY]
    proxy.hook = lambda r: faults.pop() if faults and (r.method, r.path[-8:]) == (method, "Entities") else None

    load(states[1])

    assert faults == []
    assert len(atlas.related(entity("shop.users"), "meanings")) == len(states[1].terms)


def test_a_term_that_was_taken_away_does_not_return_with_its_column(load, atlas, entity, namespace):
    load(with_columns(ID, EMAIL._replace(terms=((namespace, "Customer"),))))
    load(USERS)

    load(with_columns(ID, EMAIL._replace(partition_key=True)))

    assert atlas.terms(entity("shop.users.email")) == set()


def test_a_key_that_was_also_filed_as_a_column_survives_the_next_change(load, atlas, entity, catalog):
    day = Column("day", "date", partition_key=True)
    load(with_columns(ID, day))
    atlas.add_label(entity("shop.users.day"), "gold")
    both = [
        {"guid": entity(f"shop.users.{name}")["guid"], "relationshipType": "hive_table_columns"}
        for name in ("id", "day")
    ]
    atlas.create("hive_table", catalog.name("shop.users"), {"columns": both}, short_name="users")
    assert atlas.column_names(entity("shop.users")) == ["id", "day"]

    load(with_columns(ID, EMAIL, day))

    assert atlas.column_names(entity("shop.users")) == ["id", "email"]
    assert atlas.column_names(entity("shop.users"), "partitionKeys") == ["day"]
    assert atlas.labels(entity("shop.users.day")) == {"gold"}


def test_a_rename_that_dies_before_its_lineage_leaves_no_old_edge(load, die, atlas, entity, catalog, namespace):
    catalog.source_settings = {}
    moved = USERS._replace(name="people", location=f"s3://{namespace}/new/")
    load(USERS._replace(location=f"s3://{namespace}/old/"))

    die(moved, lambda request: "atlas_bridge_flow" in request.path)
    assert entity("shop.people")
    load(moved)

    assert atlas.lineage(entity("shop.people")) == {(f"{moved.location}@{namespace}", catalog.name("shop.people"))}


def test_a_column_whose_rename_never_happened_is_known_by_its_old_name(load, die, atlas, entity):
    load(USERS._replace(incarnation="first"))
    guid = entity("shop.users.email")["guid"]
    die(with_columns(ID, EMAIL._replace(name="contact"), incarnation="first"), is_upsert)

    load(with_columns(ID, EMAIL._replace(tags=()), incarnation="second"))

    assert entity("shop.users.email")["guid"] == guid
    assert atlas.classifications(guid) == {}


def test_backfill_deletes_a_dropped_database_that_the_index_has_lost(load, catalog, proxy, entity):
    load(USERS)
    catalog.tables = {}
    proxy.hook = lambda request: Reply(200, {}) if request.path.endswith("search/basic") else None

    catalog.sync(backfill=True)

    assert (entity("shop"), entity("shop.users")) == (None, None)


def test_a_held_column_moves_with_its_table_and_is_not_taken_by_a_namesake(load, die, atlas, entity, proxy):
    people = with_columns(ID)._replace(name="people")
    load(USERS)
    tagged = entity("shop.users.email")["guid"]
    proxy.clear()

    die(people, lambda _: any(map(is_upsert, proxy.requests[:-1])))

    assert (entity("shop.people.email")["guid"], entity("shop.users.email")) == (tagged, None)


def test_a_new_table_tags_a_column_that_atlas_had_already(load, atlas, entity, catalog):
    load(None)
    other = atlas.create("hive_table", catalog.name("shop.other"))
    atlas.create("hive_column", catalog.name("shop.users.email"), {"table": {"guid": other["guid"]}}, type="string")

    load(USERS)

    assert set(atlas.classifications(entity("shop.users.email"))) == {"tag_pii"}


def test_a_column_renamed_while_it_waits_to_become_a_key_keeps_peoples_work(load, die, atlas, entity):
    load(USERS)
    atlas.add_label(entity("shop.users.email"), "gold")
    die(with_columns(ID, EMAIL._replace(partition_key=True)), is_upsert)
    assert entity("shop.users.email") is None

    load(with_columns(EMAIL._replace(name="id", partition_key=True)))

    assert atlas.labels(entity("shop.users.id")) == {"gold"}


def test_a_tag_that_never_reached_its_table_does_not_delay_the_drop_of_a_column(load, die, atlas, entity):
    gold = tags(tier="gold")
    load(USERS)
    die(
        with_columns(ID, EMAIL._replace(tags=EMAIL.tags + gold), tags=gold),
        lambda request: request.path.endswith("classification"),
    )

    load(with_columns(ID, revision="2"))

    assert atlas.column_names(entity("shop.users")) == ["id"]
