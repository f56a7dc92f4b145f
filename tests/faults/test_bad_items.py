"""Odd text arrives as it is, and an item that is really bad costs only itself."""

import pytest

from bridge.model import Column, Container, Scope, Tag
from tests.support.proxy import Reply
from tests.sync.builders import table

ODD = ["a&b=c+d%20e%", ' it\'s "x"\\;#?/ ', "名前😀\t\n\0"]


@pytest.fixture(autouse=True)
def no_lineage(catalog):
    catalog.source_settings = {"lineage": False}


def failed(report):
    return [failure.scope[1:3] for failure in report.failures]


def test_odd_names_and_tags_are_loaded_left_alone_and_removed(catalog, atlas, proxy, entity):
    odd_tags = (*(Tag("odd " + text, text) for text in ODD), Tag("odd\ud800", "\ud800" + "é" * 40_000))
    tables = [table(text, Column(text, text, text + "\ud800")) for text in ODD]
    catalog.put("shop", *tables, table("tagged", tags=odd_tags))
    assert catalog.sync().counts["tables_added"] == 4
    assert len(atlas.classifications(entity("shop.tagged"))) == 4
    proxy.clear()

    catalog.sync(backfill=True)
    catalog.sync(*(Scope("mem", "shop", text, exact=True) for text in ODD))
    assert proxy.writes == []

    catalog.tables["shop"] = {"tagged": table("tagged")}
    assert catalog.sync().counts["tables_deleted"] == 3
    assert atlas.classifications(entity("shop.tagged")) == {}


@pytest.mark.parametrize(
    "bad",
    [table("lone\ud800"), table("名" * 3000), table("t", "lone\ud800"), table("t", "c" * 31_000)],
    ids=["surrogate", "too long for a URL", "surrogate in a column", "long column"],
)
def test_a_name_that_atlas_cannot_hold_costs_only_its_table(catalog, entity, bad):
    catalog.put("shop", bad, table("good", "id"))

    report = catalog.sync(expect=1)

    assert failed(report) == [("shop", bad.name)]
    assert "name" in report.failures[0].cause
    assert entity("shop.good.id")


def test_an_event_for_an_impossible_name_does_not_stop_a_delete(catalog, entity):
    catalog.put("shop", table("old"))
    catalog.sync()
    catalog.tables["shop"] = {}

    catalog.sync(*(Scope("mem", "shop", name, exact=True) for name in ("lone\ud800", "名" * 3000, "old")))

    assert entity("shop.old") is None


@pytest.mark.parametrize("scopes", [(), [Scope("mem", "shop", name, exact=True) for name in ("bad", "good")]])
def test_a_table_that_atlas_cannot_read_costs_only_itself(catalog, entity, proxy, scopes):
    catalog.put("shop", table("bad"), table("good"))
    catalog.sync()
    catalog.put("shop", table("good", "id"))
    guid = entity("shop.bad")["guid"]
    refusal = Reply(400, {"errorCode": "ATLAS-400-00-029", "errorMessage": "Unreadable vertex"})
    proxy.hook = lambda request: refusal if guid in request.target or "shop.bad" in request.target else None

    assert ("shop", "bad") in failed(catalog.sync(*scopes, expect=1))
    assert entity("shop.good.id") and entity("shop.bad")


def test_a_database_that_cannot_be_updated_does_not_cost_its_tables(catalog, entity):
    catalog.put("shop")
    catalog.sync()
    catalog.containers["shop"] = Container("shop", attributes={"ownerType": "no such type"})
    catalog.put("shop", table("new"))

    assert failed(catalog.sync(expect=1)) == [("shop", None)]
    assert entity("shop.new")


def test_an_edited_claim_costs_only_its_table(catalog, atlas, entity):
    catalog.put("shop", table("bad", stable_id="1"))
    catalog.sync()
    atlas.set_business_metadata(entity("shop.bad"), "atlas_bridge", {"memory": "{"})
    catalog.tables["shop"] = {}
    catalog.put("shop", table("renamed", stable_id="1"), table("good", stable_id="2"))

    catalog.sync(expect=1)

    assert entity("shop.bad") and entity("shop.good")
