"""Promises 4 and 5: not readable is not gone, and deletes are slow on purpose."""

import time
from email.utils import formatdate

import pytest

from bridge.model import Column, Container, Scope, SourceError, Tag
from tests.support.memory import MemorySource
from tests.sync.builders import table, tags

TAGGED = table("users", Column("email", "string", tags=tags(pii="email")), incarnation="first")


def test_a_dropped_table_is_marked_and_deleted_six_hours_later(catalog, atlas, entity, proxy, clock):
    catalog.config = {}
    catalog.put("shop", TAGGED, table("kept"))
    catalog.sync()
    del catalog.tables["shop"]["users"]

    assert catalog.sync().counts["tables_missing"] == 1
    assert atlas.business_metadata(entity("shop.users"))["atlas_bridge"]["missing_since"]
    clock(5.9)
    proxy.clear()
    catalog.sync()
    assert proxy.writes == []
    clock(0.2)

    assert catalog.sync().counts["tables_deleted"] == 1
    assert entity("shop.users") is None and entity("shop.kept")


@pytest.mark.parametrize("seen_missing", [True, False])
def test_a_rebuilt_table_keeps_its_guid_and_for_six_hours_its_tags(catalog, atlas, entity, proxy, clock, seen_missing):
    catalog.config = {}
    catalog.put("shop", TAGGED)
    catalog.sync()
    guid = entity("shop.users")["guid"]
    if seen_missing:
        catalog.tables["shop"] = {}
        catalog.sync()

    for hour in range(0, 12, 4):  # Each rebuild starts the six hours again.
        catalog.put("shop", table("users", "email", incarnation=f"hour {hour}"))
        catalog.sync()
        proxy.clear()
        catalog.sync()
        assert proxy.writes == []
        assert "tag_pii" in atlas.classifications(entity("shop.users.email"))
        clock(4)
    catalog.sync()
    assert "tag_pii" in atlas.classifications(entity("shop.users.email"))
    clock(2.01)
    catalog.sync()

    assert entity("shop.users")["guid"] == guid
    assert atlas.classifications(entity("shop.users.email")) == {}


def test_a_table_that_comes_back_after_its_delete_keeps_its_tags_too(catalog, atlas, entity):
    catalog.put("shop", TAGGED)
    catalog.sync()
    catalog.tables["shop"] = {}
    catalog.sync()
    catalog.config = {}
    catalog.put("shop", table("users", "email", incarnation="second"))

    catalog.sync()

    assert "tag_pii" in atlas.classifications(entity("shop.users.email"))


def test_a_mass_delete_is_held_until_it_is_allowed(catalog, atlas, entity):
    catalog.put("shop", *(table(f"t{number}") for number in range(20)))
    catalog.sync()
    catalog.tables["shop"] = {"new": table("new")} | dict(list(catalog.tables["shop"].items())[11:])

    for options in ({"dry_run": True}, {}, {"allow_deletes": 10}):
        report = catalog.sync(expect=3, **options)
        assert (report.held_count, report.counts["tables_deleted"]) == (11, 0)
    assert entity("shop.t0") and entity("shop.new")

    assert catalog.sync(allow_deletes=11).counts["tables_deleted"] == 11
    assert len(atlas.names("hive_table", f"@{catalog.namespace}")) == 10


@pytest.mark.parametrize("columns_left", [("email",), ()], ids=["untagged", "hidden"])
def test_a_mass_removal_of_a_tag_is_held(catalog, atlas, entity, proxy, columns_left):
    catalog.put("shop", *(TAGGED._replace(name=f"t{number}") for number in range(11)))
    catalog.sync()
    catalog.put("shop", *(table(f"t{number}", *columns_left, "added", incarnation="first") for number in range(11)))

    assert "tag_pii" in catalog.sync(expect=3).held[0].reason
    assert "tag_pii" in atlas.classifications(entity("shop.t0.email"))
    assert entity("shop.t0.added")
    proxy.clear()
    catalog.sync(expect=3)
    assert proxy.writes == []

    catalog.sync(allow_deletes=11)
    assert [atlas.classifications(column) for column in atlas.columns(entity("shop.t0"))] == [{}] * (
        len(columns_left) + 1
    )


@pytest.mark.parametrize("loss", ["untagged", "dropped"])
def test_events_do_not_carry_out_what_a_full_sync_has_held(catalog, atlas, entity, proxy, monkeypatch, loss):
    def event(name, **options):
        return catalog.sync(Scope("mem", "shop", name, exact=True), **options)

    def is_intact(name):
        return bool(entity(f"shop.{name}") and atlas.classifications(entity(f"shop.{name}.email")))

    monkeypatch.setattr("bridge.sync.planning.guard.ALWAYS_BELIEVED", 2)
    tagged = {name: TAGGED._replace(name=name) for name in ("a", "b", "c")}
    lost = {name: table(name, "email", incarnation="first") for name in tagged if loss == "untagged"}
    catalog.tables["shop"] = tagged
    catalog.sync()
    catalog.tables["shop"] = lost
    catalog.sync(expect=3)

    proxy.clear()
    for name in tagged:
        assert "an earlier run held this" in event(name, expect=3).held[0].reason
    assert proxy.writes == [] and all(map(is_intact, tagged))

    event("a", allow_deletes=1)
    assert not is_intact("a")
    catalog.tables["shop"] = tagged  # The hold ends by itself, and a later loss is judged afresh.
    catalog.sync()
    catalog.tables["shop"] = lost
    event("b")
    assert not is_intact("b")


def test_a_table_that_was_seen_again_is_missing_afresh_even_if_it_was_unreadable(catalog, entity, clock):
    by_name = Scope("mem", "shop", "users", exact=True)
    catalog.config = {}
    catalog.put("shop", TAGGED)
    catalog.sync()
    catalog.tables["shop"] = {}
    catalog.sync()
    catalog.denied = {"shop/users"}
    catalog.sync(by_name, expect=1)
    catalog.denied = set()
    clock(24)

    assert catalog.sync().counts["tables_missing"] == 1
    assert entity("shop.users")


def test_a_writer_with_a_slow_clock_does_not_shorten_the_grace_period(catalog, atlas, entity, proxy, clock):
    def seven_hours_ahead(request):
        reply = request.forward()
        reply.headers["Date"] = formatdate(time.time() + 7 * 3600, usegmt=True)
        return reply

    catalog.config = {}
    catalog.put("shop", TAGGED, table("dropped"))
    catalog.sync()
    catalog.tables["shop"] = {"users": table("users", "email", incarnation="second")}
    proxy.hook = seven_hours_ahead
    catalog.sync()
    proxy.hook = None

    clock(7 + 5.9)
    assert catalog.sync().changes == []
    clock(0.2)
    assert catalog.sync().counts.items() >= {("tables_deleted", 1), ("tags_removed", 1)}


def test_a_new_column_waits_while_a_key_is_hidden(catalog, atlas, entity):
    pii = (Tag("pii", "yes", "lf-tag"),)
    catalog.put("shop", table("users", Column("email", "string", tags=pii)))
    catalog.sync()
    catalog.put("shop", table("users", "email", "ssn"))
    catalog.visible_tag_keys = set()

    for dry_run in (True, False):
        report = catalog.sync(expect=3, dry_run=dry_run)
        assert "new columns (ssn) are not synced yet" in report.warnings[0].cause and not report.counts["columns_added"]
    assert entity("shop.users.ssn") is None

    catalog.put("shop", table("users", *(Column(name, "string", tags=pii) for name in ("email", "ssn"))))
    catalog.visible_tag_keys = {"pii"}
    catalog.sync()
    assert "tag_pii" in atlas.classifications(entity("shop.users.ssn"))


def test_a_tag_that_columns_inherit_counts_once(catalog, atlas, entity):
    gold = tags(tier="gold")
    catalog.put("shop", table("wide", *(Column(f"c{number}", "int", tags=gold) for number in range(12)), tags=gold))
    catalog.sync()
    catalog.put("shop", table("wide", *(Column(f"c{number}", "int") for number in range(12))))

    assert catalog.sync(Scope("mem", "shop", "wide", exact=True)).counts["tags_removed"] == 13
    assert atlas.classifications(entity("shop.wide.c3")) == {}


@pytest.mark.parametrize("scope", ["mem", Scope("mem", "shop", "users", exact=True)], ids=["listed", "named"])
def test_one_removal_is_held_if_its_key_has_vanished(catalog, atlas, entity, scope):
    catalog.put("shop", table("users", Column("email", "string", tags=(Tag("pii", "email", "lf-tag"),))))
    catalog.sync()
    catalog.put("shop", table("users", "email"))

    catalog.visible_tag_keys = {"other"}
    assert "'pii' is no longer visible" in catalog.sync(scope, expect=3).held[0].reason
    assert "tag_pii" in atlas.classifications(entity("shop.users.email"))
    catalog.visible_tag_keys = {"pii"}
    catalog.sync(scope)
    assert atlas.classifications(entity("shop.users.email")) == {}


def test_what_cannot_be_read_or_is_filtered_out_stays(catalog, atlas, entity):
    catalog.put("shop", TAGGED, table("excluded"), TAGGED._replace(name="partly"))
    catalog.containers["shop"] = Container("shop", tags=tags(env="prod"))
    catalog.sync()
    catalog.denied = {"shop/users"}
    catalog.source_settings = {"exclude": "*/excluded"}
    del catalog.tables["shop"]["excluded"]
    catalog.containers["shop"] = Container("shop", tags_error="no right to read tags")
    catalog.put("shop", table("partly", all_columns=False, all_tags=False, incarnation="first"))

    report = catalog.sync(expect=1)

    assert {(str(scope), cause) for scope, cause in report.failures} == {
        ("mem/shop/users", "access denied"),
        ("mem/shop", "no right to read tags"),
    }
    assert entity("shop.excluded")
    assert "tag_env" in atlas.classifications(entity("shop"))
    assert all("tag_pii" in atlas.classifications(entity(f"shop.{name}.email")) for name in ("users", "partly"))


def test_a_listing_that_fails_halfway_deletes_nothing(catalog, entity, monkeypatch):
    catalog.put("shop", table("old"))
    catalog.sync()
    catalog.tables["shop"] = {}

    def halfway(*_):
        yield table("new")
        raise SourceError("throttled")

    monkeypatch.setattr(MemorySource, "tables", halfway)

    assert catalog.sync(expect=1).failures[0].cause == "throttled"
    assert entity("shop.old") and entity("shop.new")


def test_only_what_we_wrote_is_deleted_and_never_a_database_with_tables(catalog, atlas, entity):
    catalog.put("shop", table("ours"))
    catalog.sync()
    atlas.create("hive_table", catalog.name("shop.theirs"), {"db": {"guid": entity("shop")["guid"]}})
    catalog.tables = {}

    catalog.sync()
    catalog.sync(Scope("mem", "shop", "theirs", exact=True))

    assert entity("shop.ours") is None
    assert entity("shop") and entity("shop.theirs")


def test_a_table_that_returns_before_the_end_of_the_run_is_not_deleted(catalog, entity, monkeypatch):
    catalog.put("shop", TAGGED)
    catalog.sync()
    catalog.tables["shop"] = {}
    answer = MemorySource.tables_named

    def gone_then_back(source, database, names):
        yield from answer(source, database, names)
        catalog.put("shop", TAGGED)

    monkeypatch.setattr(MemorySource, "tables_named", gone_then_back)

    assert catalog.sync().counts["tables_deleted"] == 0
    assert entity("shop.users")


@pytest.mark.parametrize("is_known", [True, False], ids=["hidden", "unknown"])
def test_a_column_that_the_source_may_hide_stays_until_it_says_otherwise(catalog, entity, is_known):
    def unknown(names):
        raise SourceError("the grants cannot be read")

    catalog.put("shop", table("users", "id", "email", revision="1"))
    catalog.sync()
    catalog.put("shop", table("users", "id", "name", revision="2"))
    catalog.hidden_columns = list if is_known else unknown

    (failure,) = catalog.sync(expect=1).failures

    assert "(email)" in failure.cause and ("cannot be read" in failure.cause) != is_known
    assert entity("shop.users.email") and entity("shop.users.name")
    catalog.hidden_columns = lambda names: ()
    catalog.sync()
    assert entity("shop.users.email") is None


def test_a_table_that_moved_out_of_a_deleted_database_is_not_looked_for_there(catalog, entity):
    users = table("users", "id", stable_id="uuid")
    for tables in ({"shop": {"users": users}}, {"crm": {"users": users}}, {"crm": {"users": users}}):
        catalog.tables = tables
        catalog.sync()
    assert entity("shop") is None
    catalog.put("shop")
    catalog.denied = {"shop/users"}

    assert catalog.sync().failures == []
    assert entity("crm.users")
