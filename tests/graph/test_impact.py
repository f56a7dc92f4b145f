import pytest

from bridge.graph.impact import Dependents
from bridge.model import Column
from bridge.sync.impact import BY_TABLE
from tests.graph.sketches import sketch
from tests.lineage.lake import Lake
from tests.support.proxy import Reply


def affected(graph, name):
    return [(item.asset.guid, item.distance, item.certain) for item in Dependents(graph).of(name)]


def test_a_column_affects_what_it_feeds_and_not_what_its_neighbours_feed():
    graph = sketch("a>b", "a>c", "b>d", "a.x>b.x", "a.y>c.y", "b.x>d.x")
    assert affected(graph, "a.x") == [("b.x", 1, True), ("d.x", 2, True)]
    assert affected(graph, "a") == [("b", 1, True), ("c", 1, True), ("d", 2, True)]


def test_without_column_lineage_it_falls_back_to_tables_at_any_distance():
    graph = sketch("a>b", "a.x>b.x", "b>export", "export>report", "report>b")
    assert affected(graph, "a.x") == [("b.x", 1, True), ("export", 2, False), ("report", 3, False)]


def test_a_column_that_only_filters_is_found_in_the_sql():
    graph = sketch("a>b", "a.x>b.x", "a.day", "a.da", sql="select x from a where DAY > ?")
    assert affected(graph, "a.day") == [("b", 1, False)]
    assert affected(graph, "a.da") == []


@pytest.fixture
def lake(atlas, atlas_settings, namespace, proxy):
    return Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)


def told(lake, report):
    impact = [
        (str(item.scope), item.change, [(d.name.removesuffix(f"@{lake.namespace}"), d.owner) for d in item.dependents])
        for item in report.impact
    ]
    return sorted(impact)


def test_plan_and_sync_name_what_breaks_with_owners(lake):
    lake.add("orders", Column("id", "int"), "email", Column("note", "string", stable_id="3"), "day", "unused")
    lake.add("old", "id")
    lake.add("archive", "id", owner="records")
    lake.add("export", "id", owner="partners")
    sql = "select id, email, note from orders where day > ''"
    view = {"kind": "view", "query": lake.query(sql), "attributes": {"viewOriginalText": sql}}
    lake.add("mart", "id", "email", "note", owner="analytics", **view)
    lake.add("contacts", "address")
    lake.flows = [
        lake.job("archive", ["old"], "archive"),
        lake.job("contacts", ["mart"], "contacts", address="mart.email"),
        lake.job("export", ["contacts"], "export"),
    ]
    lake.sync()
    lake.add("orders", Column("id", "date"), Column("remark", "string", stable_id="3"))
    del lake.tables["db"]["old"]
    expected = [
        ("mem/db/old", "dropped", [("db.archive", "records")]),
        (
            "mem/db/orders/day",
            "dropped",
            [("db.mart", "analytics"), ("db.contacts", None), ("db.export", "partners")],
        ),
        ("mem/db/orders/email", "dropped", [("db.mart.email", "analytics"), ("db.contacts.address", None)]),
        ("mem/db/orders/email", f"dropped{BY_TABLE}", [("db.export", "partners")]),
        ("mem/db/orders/id", "retyped from int to date", [("db.mart.id", "analytics")]),
        ("mem/db/orders/note", "renamed to remark", [("db.mart.note", "analytics")]),
    ]
    assert told(lake, lake.sync(dry_run=True, fail_on="breaking", expect=1)) == expected
    assert told(lake, lake.sync("mem/db/orders", "mem/*/o*", "mem")) == expected
    assert lake.sync().impact == []


def test_it_costs_nothing_when_nothing_breaks_and_little_when_much_does(lake, proxy, monkeypatch):
    def added_requests():
        counts = []
        for is_on in (True, False):
            with monkeypatch.context() as patch:
                if not is_on:
                    patch.setattr("bridge.sync.chunk.assess_impact", lambda *_: None)
                proxy.clear()
                lake.sync(dry_run=True)
                counts.append(len(proxy.requests))
        return counts[0] - counts[1]

    names = [f"t{number}" for number in range(5)]
    for name in names:
        lake.add(name, "id", "x")
        lake.add_view(f"v_{name}", f"select x from {name}", "x")
    lake.sync()
    lake.add("t0", "id", "x", "new")
    assert added_requests() == 0
    for name in names:
        lake.add(name, "id")
    assert 0 < added_requests() <= 4
    assert len(lake.sync(dry_run=True).impact) == len(names)


def test_it_reads_no_further_than_the_column_reaches(lake, proxy):
    lake.add("v0", "id", "near", "far")
    for step in range(1, 7):
        kept = ["far", "near"] if step == 1 else ["far"]
        lake.add_view(f"v{step}", f"select {', '.join(kept)} from v{step - 1}", *kept)
    lake.sync()
    last = lake.entity("v6")["guid"]
    for dropped, kept, reach in (("near", "far", 1), ("far", "near", 6)):
        lake.add("v0", "id", kept)
        proxy.clear()
        (impact,) = lake.sync("mem/db/v0", dry_run=True).impact
        assert [d.name for d in impact.dependents] == [f"db.v{n + 1}.{dropped}@{lake.namespace}" for n in range(reach)]
        in_full = [request.target for request in proxy.requests if "minExtInfo=false" in request.target]
        assert any(last in target for target in in_full) == (reach == 6)


def test_a_failure_to_work_it_out_does_not_stop_the_sync(lake, proxy):
    lake.add("orders", "id", "email")
    lake.add_view("mart", "select email from orders", "email")
    lake.sync()
    [process] = lake.writers("mart")
    lake.add("orders", "id")
    proxy.clear()
    proxy.hook = lambda request: Reply(403) if process["guid"] in request.target and not proxy.writes else None
    report = lake.sync("mem/db/orders")
    assert sum("could not be worked out" in warning.cause for warning in report.warnings) == 1
    assert lake.atlas.column_names(lake.entity("orders")) == ["id"]
