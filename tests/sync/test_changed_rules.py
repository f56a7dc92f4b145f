"""A loss that comes from the config waits, however small. What people set on our classification stays."""

import pytest

from bridge.model import Column, Scope
from tests.sync.builders import table, tags

BY_NAME = Scope("mem", "shop", "users", exact=True)


def users(**values):
    return table("users", "id", Column("email", "string", tags=tags(**values)))


@pytest.fixture
def rule(catalog, atlas, namespace):
    """The one rule, after a first sync. Its classification has an attribute for people to fill in."""
    name = f"Personal{namespace}"
    reason = {"name": "reason", "typeName": "string", "isOptional": True, "cardinality": "SINGLE"}
    atlas.call("POST", "types/typedefs", {"classificationDefs": [{"name": name, "attributeDefs": [reason]}]})
    rule = {"key": "sensitivity", "value": "pii", "classification": name, "propagate": True}
    catalog.config["tags"] = {"rules": [rule]}
    catalog.put("shop", users(sensitivity="pii"))
    catalog.sync()
    return rule


@pytest.fixture
def held(entity):
    """The classification of this name on the column, or None."""
    return lambda name: {each["typeName"]: each for each in entity("shop.users.email").get("classifications", ())}.get(
        name
    )


def edit(atlas, entity, classification, **fields):
    atlas.call("PUT", f"entity/guid/{entity['guid']}/classifications", [classification | fields], status=204)
    atlas.await_tasks(entity)


@pytest.mark.parametrize("scopes", [[], [BY_NAME]], ids=["full sync", "event"])
@pytest.mark.parametrize("mistake", ["mistyped", "deleted", "ignored"])
def test_a_classification_that_only_the_rules_give_up_waits(catalog, rule, held, scopes, mistake):
    rules = {"mistyped": [rule | {"value": "pi"}], "deleted": [], "ignored": [{"key": "sens*", "ignore": True}, rule]}
    catalog.config["tags"] = {"rules": rules[mistake]}

    for _ in range(2):
        (reason,) = catalog.sync(*scopes, expect=3).held
        assert (reason.count, "config's rules" in reason.reason) == (1, True)
        assert held(rule["classification"])

    catalog.sync(*scopes, allow_deletes=1)
    assert not held(rule["classification"])


def test_a_corrected_rule_leaves_nothing_held(catalog, rule, held):
    rule["value"] = "pi"
    catalog.sync(expect=3)
    rule["value"] = "pii"

    catalog.sync(allow_deletes=1)  # The mistyped rule had let the tag become tag_sensitivity.

    assert held(rule["classification"]) and not held("tag_sensitivity")
    assert catalog.sync().changes == []


@pytest.mark.parametrize("values", [{}, {"sensitivity": "public"}], ids=["untagged", "another value"])
def test_what_the_source_has_changed_goes_at_once_even_after_a_change_of_the_rules(catalog, rule, held, values):
    catalog.config["tags"]["rules"].append({"key": "aws:*", "ignore": True})
    catalog.put("shop", users(**values))

    catalog.sync()

    assert not held(rule["classification"])


def test_a_rule_that_stops_propagating_waits(catalog, rule, held, proxy):
    rule["propagate"] = False

    catalog.sync(expect=3)
    proxy.clear()
    (reason,) = catalog.sync(expect=3).held
    assert ("the propagation of" in reason.reason, proxy.writes) == (True, [])
    assert held(rule["classification"])["propagate"]

    planned, done = (catalog.sync(allow_deletes=1, dry_run=dry_run) for dry_run in (True, False))
    assert planned.counts["tags_changed"] == done.counts["tags_changed"] == 1
    assert not held(rule["classification"])["propagate"]


def test_a_stewards_attribute_stays(catalog, atlas, entity, rule, held):
    name = rule["classification"]
    edit(atlas, entity("shop.users.email"), held(name), attributes={"reason": "GDPR"})
    catalog.put("shop", users(sensitivity="pii")._replace(description="Changed"))

    catalog.sync()

    assert held(name)["attributes"] == {"reason": "GDPR"}


def test_propagation_that_a_steward_turned_on_stays_while_the_sources_value_wins(catalog, atlas, entity, held):
    catalog.put("shop", users(level="low"))
    catalog.sync()
    mine = {"propagate": True, "removePropagationsOnEntityDelete": False}
    edit(atlas, entity("shop.users.email"), held("tag_level"), attributes={"value": "typed"}, **mine)

    for value in ("high", "", "low"):
        catalog.put("shop", users(level=value))
        catalog.sync()
        assert held("tag_level").items() >= mine.items()
        assert (held("tag_level")["attributes"]["value"] or "") == value


def test_a_rules_propagation_wins(catalog, atlas, entity, rule, held):
    edit(atlas, entity("shop.users.email"), held(rule["classification"]), propagate=False)

    catalog.sync(backfill=True)

    assert held(rule["classification"])["propagate"]
