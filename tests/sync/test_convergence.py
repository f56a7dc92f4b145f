"""Promises 1, 2, 6 and 7: Atlas converges, a killed run resumes, nothing is written twice, a bad item costs itself."""

import threading

import pytest

from bridge.model import Column, Container, Level, Link, Part, Scope, Shape, Table, Target
from bridge.model.shape import HIVE_STORAGE
from bridge.sync import Shard
from tests.support.memory import MemoryCatalog
from tests.support.proxy import Fault, Reply
from tests.sync.builders import assert_curated, curate, table, tags

ORDERS = table(
    "orders",
    Column("id", "bigint", "The order's number"),
    Column("email", "string", tags=tags(pii="email")),
    Column("day", "date", partition_key=True),
    description="One row an order",
    owner="sales",
    tags=tags(tier="gold"),
    parts=(Part(HIVE_STORAGE, "storage", {"compressed": False, "location": "hdfs:/orders"}),),
)


def test_first_load_writes_everything(catalog, atlas, entity):
    catalog.put("shop", ORDERS)
    catalog.containers["shop"] = Container("shop", "The shop", tags=tags(env="prod"))

    report = catalog.sync()

    orders = entity("shop.orders")
    assert atlas.column_names(orders) == ["id", "email"]
    assert atlas.column_names(orders, "partitionKeys") == ["day"]
    assert (orders["attributes"]["description"], orders["attributes"]["owner"]) == ("One row an order", "sales")
    assert entity("shop.orders.id")["attributes"]["comment"] == "The order's number"
    assert atlas.related(orders, "sd")[0]["attributes"]["qualifiedName"] == catalog.name("shop.orders") + "_storage"
    assert atlas.related(orders, "db")[0]["guid"] == entity("shop")["guid"]
    assert atlas.classifications(entity("shop")) == {"tag_env": {"value": "prod"}}
    assert atlas.classifications(orders) == {"tag_tier": {"value": "gold"}}
    assert atlas.classifications(entity("shop.orders.email")) == {"tag_pii": {"value": "email"}}
    assert (report.counts["tables_added"], report.counts["columns_added"], report.counts["tags_added"]) == (1, 3, 3)


@pytest.mark.parametrize("backfill", [False, True])
def test_an_unchanged_run_writes_nothing_and_reads_in_bulk(catalog, atlas, proxy, backfill):
    catalog.put("shop", *(ORDERS._replace(name=f"orders{number}") for number in range(20)))
    catalog.sync()
    proxy.clear()

    report = catalog.sync(backfill=backfill)

    assert proxy.writes == []
    assert report.changes == []
    assert len(proxy.requests) < 16 + atlas.has_tasks  # There it also looks for propagation that a run has left.


def test_plan_tells_what_sync_then_does_and_writes_nothing(catalog, proxy, entity):
    catalog.put("shop", ORDERS, table("old", "a"))
    catalog.sync()
    changed = table(
        "orders", Column("id", "string"), Column("total", "double", tags=tags(unit="eur")), tags=tags(tier="x")
    )
    catalog.tables["shop"] = {"orders": changed, "new": table("new", "a")}
    proxy.clear()

    planned = catalog.sync(dry_run=True)
    assert proxy.writes == []
    done = catalog.sync()

    def told(report):
        return {
            (change.action, change.scope.table): {detail[:4] for detail in change.details} for change in report.changes
        }

    assert told(planned) == told(done)
    assert told(done).keys() == {("change", "orders"), ("add", "new"), ("delete", "old")}
    assert told(done)["change", "orders"] >= {
        ("change", "type", "type", "id"),
        ("add", "column", "total", None),
        ("add", "tag", "tag_unit", "total"),
        ("change", "tag", "tag_tier", None),
        ("remove", "column", "email", None),
        ("remove", "column", "day", None),
        ("remove", "attribute", "owner", None),
    }
    assert entity("shop.orders.email") is None
    assert not entity("shop.orders")["attributes"]["owner"]
    proxy.clear()
    catalog.sync(backfill=True)
    assert proxy.writes == []


def test_backfill_repairs_an_attribute_that_sync_trusts(catalog, atlas, entity):
    catalog.put("shop", ORDERS)
    catalog.sync()
    atlas.set_attribute(entity("shop.orders.id"), "type", "int")

    assert catalog.sync().changes == []
    catalog.sync(backfill=True)

    assert entity("shop.orders.id")["attributes"]["type"] == "bigint"


def test_a_wide_table_is_split_and_resumed(catalog, atlas, entity, proxy):
    columns = [Column(f"c{number}", "int", tags=tags(pii="yes")) for number in range(130)]
    catalog.put("shop", table("wide", *columns))
    catalog.atlas_settings["retries"] = 0
    proxy.hook = lambda request: Fault.RESET if b".c60@" in (request.body or b"") else None

    catalog.sync(expect=1)
    assert 0 < len(atlas.columns(entity("shop.wide"))) < 130
    proxy.hook = None
    catalog.sync()

    assert atlas.column_names(entity("shop.wide")) == [column.name for column in columns]
    assert all(column["classifications"][0]["typeName"] == "tag_pii" for column in atlas.columns(entity("shop.wide")))
    assert max(len(write.json()["entities"]) for write in proxy.writes if b'"entities"' in write.body) <= 70


@pytest.mark.parametrize("writes_before_death", range(1, 7))
def test_a_run_that_dies_after_any_write_is_undone_by_the_next(catalog, atlas, entity, proxy, writes_before_death):
    catalog.put("shop", ORDERS)
    catalog.sync()
    curate(atlas, entity("shop.orders.day"))
    catalog.put("shop", table("orders", Column("id", "int", tags=tags(pii="id")), "email", "day", tags=tags(tier="x")))
    catalog.atlas_settings["retries"] = 0
    proxy.clear()
    proxy.hook = lambda request: Fault.RESET if len(proxy.writes) > writes_before_death else None
    catalog.sync(expect=1)
    proxy.hook = None

    catalog.put("shop", ORDERS)  # The source goes back to what the old fingerprint says.
    catalog.sync()

    assert entity("shop.orders.id")["attributes"]["type"] == "bigint"
    assert atlas.classifications(entity("shop.orders.id")) == {}
    assert atlas.classifications(entity("shop.orders.email")) == {"tag_pii": {"value": "email"}}
    assert atlas.classifications(entity("shop.orders")) == {"tag_tier": {"value": "gold"}}
    assert atlas.column_names(entity("shop.orders"), "partitionKeys") == ["day"]
    assert_curated(atlas, entity("shop.orders.day"))


def test_an_older_reading_written_in_between_does_not_stick(catalog, atlas_settings, entity, proxy):
    catalog.put("shop", table("orders", "id", description="first"))
    catalog.sync()
    laggard = MemoryCatalog(atlas_settings, catalog.namespace)
    laggard.put("shop", table("orders", "id", description="second"))
    catalog.put("shop", table("orders", "id", description="third"))

    def write_in_between(request):
        if request.is_write and request.path.endswith("entity/bulk"):
            proxy.hook = None
            reply = request.forward()
            laggard.sync()
            return reply
        return None

    proxy.hook = write_in_between
    catalog.sync()

    assert entity("shop.orders")["attributes"]["description"] == "third"


def test_a_table_that_atlas_refuses_costs_only_itself(catalog, entity):
    bad = Table("bad", attributes={"retention": "not a number"})
    catalog.put("shop", table("a", "x"), bad, table("b", "x"))

    report = catalog.sync(expect=1)

    assert [(str(failure.scope), "retention" in failure.cause) for failure in report.failures] == [
        ("mem/shop/bad", True)
    ]
    assert entity("shop.a") and entity("shop.b") and not entity("shop.bad")


def test_a_table_whose_write_always_times_out_costs_only_itself(catalog, entity, proxy, monkeypatch):
    monkeypatch.setattr("bridge.atlas.client.FIRST_BACKOFF_SECONDS", 0.005)
    catalog.put("shop", table("a", "x"), table("slow", "x"), table("b", "x"))
    proxy.hook = lambda request: Reply(504) if request.is_upsert and b"shop.slow@" in request.body else None

    report = catalog.sync(expect=1)

    ((scope, cause),) = report.failures
    assert (str(scope), report.error, report.unfinished) == ("mem/shop/slow", None, [])
    assert "atlas.timeout" in cause
    assert entity("shop.a") and entity("shop.b")


def test_a_reply_lost_after_the_commit_makes_no_duplicate(catalog, atlas, proxy):
    catalog.put("shop", ORDERS)
    faults = [Reply(503), Fault.DROP_REPLY]
    proxy.hook = lambda request: faults.pop(0) if faults and b"hive_column" in (request.body or b"") else None

    catalog.sync()

    assert faults == []
    assert atlas.names("hive_table", f"@{catalog.namespace}") == [catalog.name("shop.orders")]


def test_scopes_patterns_and_shards_choose_what_is_read(catalog, atlas):
    for database in ("sales", "hr", "ops", "web"):
        catalog.put(database, table("a"), table("tmp_b"))
    catalog.source_settings = {"exclude": ["*/tmp_*", "web"]}

    def loaded():
        return {name.partition("@")[0] for name in atlas.names("hive_table", f"@{catalog.namespace}")}

    catalog.sync("MEM/Sal*/A")
    assert loaded() == {"sales.a"}
    shards = [catalog.sync(shard=Shard(number, 2)).counts["tables_read"] for number in (1, 2)]
    assert loaded() == {"sales.a", "hr.a", "ops.a"}
    assert sum(shards) == 3
    assert "Did you mean 'sales'" in catalog.sync("mem/salse").warnings[0].cause


@pytest.mark.parametrize("drops", [False, True])
def test_one_changed_table_costs_five_requests_and_a_sixth_before_a_drop(catalog, atlas, proxy, entity, drops):
    catalog.put("shop", ORDERS)
    catalog.sync()
    catalog.put(
        "shop", ORDERS._replace(columns=(Column("new", "int", tags=tags(pii="x")), *ORDERS.columns[:: 1 + drops]))
    )
    proxy.clear()

    catalog.sync(Scope("mem", "shop", "orders", exact=True))

    assert entity("shop.orders.new") and bool(entity("shop.orders.email")) != drops
    assert len(proxy.requests_of_the_run) == 5 + drops + atlas.has_tasks


def test_names_with_dots_do_not_collide(catalog, atlas):
    catalog.put("a", table("b.c", "d"), table("b", "c.d"))
    catalog.put("a.b", table("c", "d"))

    catalog.sync()

    assert len(set(atlas.names("hive_column", f"@{catalog.namespace}"))) == 3


def test_two_catalogs_cannot_claim_one_name(catalog, atlas_settings, entity):
    catalog.put("shop", table("orders", "id"))
    catalog.sync()
    rival = MemoryCatalog(atlas_settings, catalog.namespace)
    rival.identity = "memory:elsewhere"
    rival.put("shop", table("orders", "other"))

    for scope in ("mem", Scope("mem", "shop", "orders", exact=True)):
        assert f"already belongs to the catalog {catalog.identity}" in rival.sync(scope, expect=1).failures[0].cause

    assert entity("shop.orders.id") and not entity("shop.orders.other")


def test_a_newer_format_is_refused(catalog, atlas, entity):
    catalog.put("shop", table("orders", "id"))
    catalog.sync()
    atlas.set_business_metadata(entity("shop.orders"), "atlas_bridge", {"format": "3"})
    catalog.put("shop", table("orders", "other"))

    assert "newer atlas-bridge" in catalog.sync(expect=1).failures[0].cause
    assert entity("shop.orders.id")


def own_shape(prefix):
    key = Level(f"{prefix}_key", Link(f"{prefix}_keys", "table", "keys"), own={"target": f"array<{prefix}_column>"})
    return Shape(
        root=Level(f"{prefix}_server", own={}),
        database=Level(f"{prefix}_db", Link(f"{prefix}_dbs", "server", "databases"), own={}),
        table=Level(f"{prefix}_table", Link(f"{prefix}_tables", "db", "tables"), own={"rows": "long"}),
        column=Level(f"{prefix}_column", Link(f"{prefix}_columns", "table", "columns"), own={}),
        parts=(key,),
    )


def test_own_types_are_defined_and_parts_find_targets_that_arrive_later(catalog, atlas, proxy):
    catalog.shape = shape = own_shape("toy")
    key = Part(shape.parts[0], "fk", points_to={"target": (Target("b", "parent", "id"), Target("a", "child", "id"))})
    catalog.put("a", table("child", "id", parts=(key,), attributes={"rows": 3}))
    catalog.put("b", table("parent", "id"))

    catalog.sync()

    child = atlas.get("toy_table", catalog.name("a.child"))
    targets = {end["guid"] for end in atlas.related(child, "keys")[0]["attributes"]["target"]}
    assert targets == {atlas.get("toy_column", catalog.name(name))["guid"] for name in ("b.parent.id", "a.child.id")}
    assert [end["guid"] for end in child["attributes"]["columns"]] == [atlas.columns(child)[0]["guid"]]
    proxy.clear()
    catalog.sync(backfill=True)
    assert proxy.writes == []


def test_a_foreign_type_under_our_name_changes_nothing(catalog, atlas, namespace):
    atlas.create_typedefs(entityDefs=[{"name": f"{namespace}_table", "superTypes": ["DataSet"]}])
    catalog.shape = own_shape(namespace)
    catalog.put("a", table("t", "id"))

    assert f"different type named {namespace}_table" in catalog.sync(expect=1).failures[0].cause
    assert atlas.typedef(f"{namespace}_db") is None


def test_the_schema_tab_shows_descriptions_though_a_column_has_none(catalog, atlas, entity, proxy):
    catalog.put("shop", table("later", "id", "email"))
    catalog.sync()
    catalog.put("shop", *(table(name, "id", Column("email", "string", "Where to write")) for name in ("later", "new")))

    report = catalog.sync()

    for name in ("later", "new"):
        as_the_ui_reads = atlas.call("GET", f"entity/guid/{entity(f'shop.{name}')['guid']}", minExtInfo="true")
        columns = as_the_ui_reads["referredEntities"].values()
        assert {column["attributes"]["description"] for column in columns} == {"", "Where to write"}
    assert not any(detail.column == "id" for change in report.changes for detail in change.details)
    proxy.clear()
    catalog.sync(backfill=True)
    assert proxy.writes == []


def test_an_unchanged_run_waits_for_no_more_round_trips_than_its_tables_and_lineage_need(catalog, atlas, proxy):
    """Each of the run's own checks is answered only once a request that it should overlap has arrived."""
    catalog.put("shop", ORDERS._replace(tags=tags(tier="gold")))
    catalog.sync()
    tables_asked, lineage_asked, late = threading.Event(), threading.Event(), []
    checks = {
        tables_asked: ("admin/session", "first+classifications", "drift+checked", "last+sync"),
        lineage_asked: ("due_key", "namespaceKey"),
    }
    ending = threading.Semaphore(0)

    def overlap(request):
        if "minExtInfo" in request.target:
            tables_asked.set()
        if '"watcher"' in request.text:
            late.extend("the end" for _ in range(1 + atlas.has_tasks) if not ending.acquire(timeout=10))
            lineage_asked.set()
        for event, marks in checks.items():
            if any(mark in request.text for mark in marks):
                if event is lineage_asked:
                    ending.release()
                late.extend([] if event.wait(10) else [request.target])

    proxy.clear()
    proxy.hook = overlap
    catalog.sync()

    assert (late, proxy.writes) == ([], [])
    assert len(proxy.requests) == 14 + atlas.has_tasks
