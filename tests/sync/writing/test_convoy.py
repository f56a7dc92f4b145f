"""Tables that change in the same run share requests, and still succeed or fail one by one."""

import pytest

from bridge.model import Container, Scope
from tests.support.proxy import Fault, Reply
from tests.sync.builders import table, tags

SHOP = Scope("mem", "shop", exact=True)
NAMES = [f"t{number}" for number in range(6)]
ENTITIES = 1 + 3 * len(NAMES)
DENIED = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "bridge is not authorized to perform this"})


def adds(request):
    return request.path.endswith("bulk/classification")


@pytest.fixture
def tag_all(catalog, proxy):
    """Loads a database, and returns a call that gives all of it these tags at the source."""

    def put(**values):
        catalog.containers["shop"] = Container("shop", tags=tags(**values))
        columns = [column._replace(tags=tags(**values)) for column in table("any", "id", "email").columns]
        catalog.put("shop", *(table(name, *columns, tags=tags(**values)) for name in NAMES))
        proxy.clear()

    put()
    catalog.sync()
    return put


@pytest.fixture
def tiers(atlas, entity):
    """By table, the values of the tag on it and on its columns."""

    def read(name):
        found = entity(f"shop.{name}")
        return {atlas.classifications(each).get("tag_tier", {}).get("value") for each in (found, *atlas.columns(found))}

    return lambda: {name: read(name) for name in NAMES}


def test_a_new_tag_costs_two_requests_a_table(catalog, atlas, proxy, tag_all, tiers):
    tag_all(tier="raw")

    catalog.sync(SHOP)

    assert tiers() == {name: {"raw"} for name in NAMES}
    assert len(proxy.requests_of_the_run) <= 2 * len(NAMES) + 16 + atlas.has_tasks, proxy.requests
    assert len([request for request in proxy.writes if "typedefs" not in request.path]) == 2 * (len(NAMES) + 1) + 2


def test_a_tag_is_changed_and_removed_by_name_with_one_request_an_entity(catalog, atlas, proxy, entity, tag_all, tiers):
    tag_all(tier="raw")
    catalog.sync(SHOP)
    atlas.add_classification(entity("shop.t1.email"), "Reviewed", {"by": "stewards"})

    for values, method in (({"tier": "gold"}, "PUT"), ({}, "DELETE")):
        tag_all(**values)
        catalog.sync(SHOP, allow_deletes=ENTITIES)

        assert tiers() == {name: {values.get("tier")} for name in NAMES}
        calls = [request for request in proxy.writes if "lassification" in request.path]
        assert [request.method for request in calls] == [method] * ENTITIES
        assert len(proxy.requests_of_the_run) <= ENTITIES + 2 * len(NAMES) + 25
    assert atlas.classifications(entity("shop.t1.email")) == {"Reviewed": {"by": "stewards"}}


def test_a_new_value_queues_no_task_where_atlas_allows_that(catalog, atlas, proxy, entity):
    for value in ("raw", "gold"):
        catalog.put("shop", table("orders", tags=tags(tier=value)))
        catalog.sync()

    (update,) = (request.json()[0] for request in proxy.writes if request.path.endswith("/classifications"))
    (held,) = entity("shop.orders")["classifications"]
    assert (held["attributes"]["value"], held["propagate"]) == ("gold", False)
    assert ("propagate" in update) == atlas.call("GET", "admin/version")["Version"].startswith(("2.1.", "2.2."))


def test_a_table_that_may_not_be_classified_costs_only_itself(catalog, proxy, entity, tag_all, tiers):
    guid = entity("shop.t2.email")["guid"].encode()
    proxy.hook = lambda request: DENIED if adds(request) and guid in request.body else None
    tag_all(tier="raw")

    report = catalog.sync(expect=1)

    assert [failure.scope.table for failure in report.failures] == ["t2"]
    assert tiers() == {name: {None if name == "t2" else "raw"} for name in NAMES}
    proxy.hook = None
    assert catalog.sync().counts["tables_changed"] == 1


def test_a_column_that_was_classified_meanwhile_costs_one_more_write(catalog, atlas, proxy, entity, tag_all, tiers):
    waiting = [entity("shop.t2.email")]

    def steward(request):
        if adds(request) and waiting and waiting[0]["guid"].encode() in request.body:
            atlas.add_classification(waiting.pop(), "tag_tier", {"value": "raw"})

    proxy.hook = steward
    tag_all(tier="raw")
    catalog.sync()

    assert tiers() == {name: {"raw"} for name in NAMES}
    assert [request.status for request in proxy.requests if adds(request)] == [204, 400, 204]


@pytest.mark.parametrize("writes_before_death", [6, 10, 13], ids=["opening", "added", "finishing"])
def test_what_a_dead_run_has_added_is_ours_to_remove(catalog, atlas, proxy, tag_all, tiers, writes_before_death):
    atlas.define_classification("tag_tier", ["value"])
    catalog.atlas_settings["retries"] = 0
    proxy.hook = lambda _: Fault.RESET if len(proxy.writes) > writes_before_death else None
    tag_all(tier="raw")
    catalog.sync(SHOP, expect=1)
    proxy.hook = None
    assert ({"raw"} in tiers().values()) == (writes_before_death >= 10)

    tag_all()
    catalog.sync(allow_deletes=ENTITIES)

    assert tiers() == {name: {None} for name in NAMES}
