"""What is removed in Atlas by hand, and the source still has, comes back with the next sync."""

import pytest

from bridge.model import Column, Container
from tests.support.proxy import Reply
from tests.sync.builders import table, tags

ID = Column("id", "int", tags=tags(level="high"))
USERS = table("users", ID, Column("email", "string", tags=tags(pii="email")), tags=tags(tier="gold"))


@pytest.fixture
def synced(catalog):
    catalog.config["tags"] = {
        "define": {"PII": {}},
        "rules": [{"key": "pii", "classification": "PII", "propagate": True}],
    }
    catalog.containers["shop"] = Container("shop", tags=tags(env="prod"))
    catalog.put("shop", *(USERS._replace(name=name) for name in "abcde"))
    catalog.sync()


def test_plan_shows_it_and_sync_restores_and_reports_it(catalog, atlas, entity, proxy, synced):
    atlas.add_label(entity("shop.b.email"), "gold")
    atlas.add_classification(entity("shop.e.id"), "Reviewed", {"by": "stewards"})
    atlas.remove_classification(entity("shop.e.id"), "Reviewed")
    atlas.remove_classification(entity("shop"), "tag_env")
    atlas.remove_classification(entity("shop.a.email"), "PII")
    atlas.delete(entity("shop.b.email"))
    atlas.remove_classification(entity("shop.c"), "tag_tier")
    path = f"entity/guid/{entity('shop.d.email')['guid']}/classifications"
    atlas.call("PUT", path, [{"typeName": "PII", "propagate": False}], status=204)
    path = f"entity/guid/{entity('shop.e.id')['guid']}/classifications"
    atlas.call("PUT", path, [{"typeName": "tag_level", "attributes": {"value": "low"}, "propagate": False}], status=204)
    atlas.await_search()

    planned, done = catalog.sync(dry_run=True), catalog.sync()

    for report in (planned, done):
        assert {str(scope): cause.rpartition(": ")[2] for scope, cause in report.warnings} == {
            "mem/shop": "tag_env",
            "mem/shop/a": "PII on email",
            "mem/shop/b": "column email",
            "mem/shop/c": "tag_tier",
            "mem/shop/d": "PII on email",
            "mem/shop/e": "tag_level on id",
        }
    assert {change.scope: change.details for change in planned.changes} == {c.scope: c.details for c in done.changes}
    assert all(entity(f"shop.{name}.email")["classifications"][0]["propagate"] for name in "abd")
    assert atlas.labels(entity("shop.b.email")) == {"gold"}
    assert atlas.classifications(entity("shop")) and atlas.classifications(entity("shop.c"))
    assert atlas.classifications(entity("shop.e.id")) == {"tag_level": {"value": "high"}}
    proxy.clear()
    assert (catalog.sync().warnings, proxy.writes) == ([], [])
    # Only the table with a deleted column is read with its columns.
    in_full = [each.query["guid"] for each in proxy.requests if "minExtInfo=false" in each.target]
    assert in_full == [[entity("shop.b")["guid"]]]
    assert len(proxy.requests) <= 16 + atlas.has_tasks


def test_a_tag_that_a_person_added_first_and_the_source_has_comes_back_as_ours(catalog, atlas, entity):
    catalog.put("shop", table("users", "id", "email"))
    catalog.sync()
    atlas.add_classification(entity("shop.users.email"), "tag_pii", {"value": "email"})
    catalog.put("shop", USERS)
    catalog.sync()
    atlas.remove_classification(entity("shop.users.email"), "tag_pii")
    atlas.await_search()

    catalog.sync()

    assert atlas.classifications(entity("shop.users.email")) == {"tag_pii": {"value": "email"}}


def test_a_checkpoint_shortens_the_search_and_forgets_nothing(catalog, atlas, entity, proxy, synced, monkeypatch):
    monkeypatch.setattr("bridge.sync.drift.CHECKPOINT_FROM", 5)
    monkeypatch.setattr("bridge.sync.drift.IN_FLIGHT_MILLISECONDS", -1)
    atlas.remove_classification(entity("shop.a.email"), "PII")
    catalog.source_settings = {"exclude": "shop/a"}
    catalog.put("shop", USERS._replace(name="b", columns=USERS.columns[1:]))
    atlas.await_search()
    catalog.sync()
    catalog.source_settings = {}
    atlas.remove_classification(entity("shop.c.email"), "PII")
    atlas.await_search()
    listed = []

    def count(request):
        reply = request.forward()
        if b'"operator":"gte"' in request.body:
            listed.extend(header["attributes"]["qualifiedName"] for header in reply.json().get("entities", ()))
        return reply

    proxy.hook = count
    report = catalog.sync(dry_run=True)

    assert {change.scope.table for change in report.changes} == {"a", "c"}
    assert catalog.name("shop.c.email") in listed and catalog.name("shop.e.email") not in listed
    assert entity("shop.b")["businessAttributes"]["atlas_bridge"]["memory_fingerprint"]  # Our own drop is no drift.


def test_an_edit_that_was_checked_is_not_checked_again_but_the_next_one_is(
    catalog, atlas, entity, proxy, synced, monkeypatch
):
    monkeypatch.setattr("bridge.sync.drift.CHECKPOINT_FROM", 5)
    monkeypatch.setattr("bridge.sync.drift.IN_FLIGHT_MILLISECONDS", 3_600_000)
    atlas.add_classification(entity("shop.a.email"), "Reviewed", {"by": "stewards"})
    catalog.put("shop", USERS._replace(name="new"))
    atlas.await_search()
    catalog.sync()
    atlas.await_search()
    edited, untouched = entity("shop.a")["guid"], entity("shop.b")["guid"]
    proxy.clear()

    catalog.sync()
    read = [guid for request in proxy.requests for guid in request.query.get("guid", ())]
    atlas.remove_classification(entity("shop.a.email"), "PII")
    atlas.await_search()
    catalog.sync()

    assert read.count(edited) == read.count(untouched) == 1
    assert "PII" in atlas.classifications(entity("shop.a.email"))


@pytest.mark.parametrize(("is_in_scope", "with_columns"), [(True, True), (False, True), (False, False)])
def test_a_table_that_could_not_be_checked_is_not_forgotten(
    catalog, atlas, entity, proxy, synced, monkeypatch, is_in_scope, with_columns
):
    monkeypatch.setattr("bridge.sync.drift.CHECKPOINT_FROM", 5)
    monkeypatch.setattr("bridge.sync.drift.IN_FLIGHT_MILLISECONDS", -1)
    atlas.remove_classification(entity("shop.a.email"), "PII")
    catalog.put("shop", USERS._replace(name="new"))
    catalog.source_settings = {} if is_in_scope else {"exclude": "shop/a"}
    atlas.await_search()
    guid = entity("shop.a")["guid"]

    def refuse(request):
        is_refused = guid in request.query.get("guid", ()) and ("minExtInfo=false" in request.target) == with_columns
        return Reply(500, {"errorCode": "ATLAS-500-00-002"}) if is_refused else None

    proxy.hook = refuse
    report = catalog.sync(expect=None)
    proxy.hook, catalog.source_settings = None, {}
    catalog.sync()

    assert "PII" in atlas.classifications(entity("shop.a.email"))
    assert [failure.scope.table for failure in report.failures] == ["a"] * is_in_scope


def test_a_partition_key_gets_its_classification_back(catalog, atlas, entity):
    catalog.put("shop", table("a", "id", Column("day", "date", partition_key=True, tags=tags(level="high"))))
    catalog.sync()
    atlas.remove_classification(entity("shop.a.day"), "tag_level")
    atlas.await_search()

    catalog.sync()

    assert atlas.classifications(entity("shop.a.day")) == {"tag_level": {"value": "high"}}
