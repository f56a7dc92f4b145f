"""People's edits survive in the attributes that a source sets too: descriptions, the owner and parameters."""

import pytest

from bridge.model import Column, Scope
from tests.sync.builders import table

BY_NAME = Scope("mem", "shop", "users", exact=True)


def users(text="From the source", owner="crm", parameters=None):
    attributes = {"parameters": parameters}
    return table("users", Column("email", "string", text), description=text, owner=owner, attributes=attributes)


@pytest.fixture
def sync(catalog, entity, proxy):
    """Returns the table's attributes afterwards. A second comparison must find nothing to write."""

    def sync(record):
        catalog.put("shop", record)
        catalog.sync(BY_NAME)  # By name, so that it is compared in full.
        proxy.clear()
        catalog.sync(BY_NAME)
        assert proxy.writes == []
        return entity("shop.users")["attributes"]

    return sync


def test_a_typed_description_moves_aside_for_the_sources(sync, atlas, entity):
    sync(users())
    assert sync(users("Changed"))["userDescription"] is None
    atlas.set_attribute(entity("shop.users"), "description", "Typed")
    atlas.set_attribute(entity("shop.users.email"), "comment", "Typed too")
    atlas.set_user_description(entity("shop.users.email"), "Checked")

    found = sync(users("Changed again"))

    assert (found["description"], found["userDescription"]) == ("Changed again", "Typed")
    assert atlas.user_description(entity("shop.users.email")) == "Checked\n\nTyped too"


def test_what_was_typed_stays_when_the_source_has_none_and_returns_with_its_table(sync, catalog, atlas, entity):
    sync(users(parameters={"format": "orc"}))
    theirs = {"description": "Typed", "owner": "steward", "parameters": {"format": "orc", "hook": "1"}}
    atlas.create("hive_table", catalog.name("shop.users"), short_name="users", **theirs)
    catalog.tables["shop"] = {}
    catalog.sync()

    for record in (users(None), users(None, None)):
        found = sync(record)
        assert [found[name] for name in ("description", "comment", "owner")] == ["Typed", None, "steward"]
        assert found["parameters"] == {"hook": "1"}


def test_what_was_typed_returns_with_a_table_that_a_hook_created_again(sync, catalog, atlas, entity):
    sync(users())
    atlas.set_attribute(entity("shop.users"), "description", "Typed")
    atlas.set_attribute(entity("shop.users"), "owner", "steward")
    atlas.delete(entity("shop.users"))
    database = {"db": {"guid": entity("shop")["guid"]}}
    atlas.create("hive_table", catalog.name("shop.users"), database, short_name="users", owner="hive")

    found = sync(users())

    assert (found["userDescription"], found["owner"]) == ("Typed", "steward")


def test_a_stewards_owner_stays_until_the_sources_own_changes(sync, atlas, entity):
    sync(users())
    atlas.set_attribute(entity("shop.users"), "owner", "steward")

    assert sync(users("Changed"))["owner"] == "steward"
    assert [sync(users(owner=owner))["owner"] for owner in ("sales", None)] == ["sales", None]


def test_adoption_keeps_the_text_the_owner_and_foreign_parameters(sync, catalog, atlas):
    database = {"db": {"guid": atlas.create("hive_db", catalog.name("shop"), clusterName="emr")["guid"]}}
    theirs = {"description": "Typed", "owner": "steward", "parameters": {"hook": "1", "format": "csv"}}
    atlas.create("hive_table", catalog.name("shop.users"), database, **theirs)

    found = sync(users(parameters={"format": "orc", "codec": "zlib"}))

    assert [found[name] for name in ("description", "userDescription", "owner")] == [
        "From the source",
        "Typed",
        "steward",
    ]
    assert found["parameters"] == {"hook": "1", "format": "orc", "codec": "zlib"}
    assert sync(users(parameters={"format": "orc"}))["parameters"] == {"hook": "1", "format": "orc"}
