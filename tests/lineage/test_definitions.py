"""Storage and views, read back through Atlas's lineage API."""

from bridge.atlas.connection import Atlas
from bridge.lineage.locations import tables_at
from bridge.model import Reference, Scope
from bridge.sources.sql.tables import RDBMS
from tests.lineage.lake import unpacked_records


def one(name):
    return Scope("mem", "db", name, exact=True)


def test_storage_and_views_are_drawn_once(lake, proxy):
    lake.add_view("v", "SELECT id, upper(email) AS mail FROM orders", "id", "mail")
    lake.add("orders", "id", "email", location="s3a://lake/raw/orders")
    planned = lake.sync(dry_run=True)
    assert (proxy.writes, planned.counts["processes_added"]) == ([], 2)

    report = lake.sync()

    assert (report.counts["processes_added"], report.counts["lineage_parsed"], report.warnings) == (2, 1, [])
    assert lake.edges("v") == {("s3://lake/raw/orders/", "orders"), ("orders", "v")}
    assert lake.edges("v.mail") == {("orders.email", "v.mail")}
    proxy.clear()
    assert (lake.sync().counts["lineage_parsed"], proxy.writes) == (0, [])
    assert (lake.sync(backfill=True).changes, proxy.writes) == ([], [])


def test_a_changed_definition_leaves_only_the_current_edges(lake, proxy):
    lake.add("a", "x", location="s3://lake/old")
    lake.add("b", "x")
    lake.add_view("v", "SELECT x FROM a", "x")
    lake.sync()
    lake.add("a", "x", location="s3://lake/new")
    lake.add_view("v", "SELECT x FROM b", "x")
    proxy.clear()
    planned = lake.sync(dry_run=True).counts
    assert (planned["processes_added"], planned["processes_deleted"], proxy.writes) == (2, 2, [])

    lake.sync(one("a"))
    lake.sync(one("v"))

    assert (lake.edges("a"), lake.edges("v")) == ({("s3://lake/new/", "a")}, {("b", "v")})
    assert (lake.edges("a.x"), lake.edges("v.x")) == (set(), {("b.x", "v.x")})
    del lake.tables["db"]["v"]
    lake.add("a", "x")
    proxy.clear()
    assert (lake.sync(dry_run=True).counts["processes_deleted"], proxy.writes) == (2, [])
    assert lake.sync().counts["processes_deleted"] == 2
    assert lake.edges("a") == lake.edges("b") == lake.edges("b.x") == set()


def test_an_input_may_arrive_later_change_its_columns_and_be_recreated(lake):
    lake.add_view("v", "SELECT * FROM t", "x", "y")
    first = lake.sync()
    assert (first.counts["lineage_unresolved"], "db/t" in first.warnings[0].cause) == (1, True)

    lake.add("t", "x")
    lake.sync(one("t"))
    assert (lake.edges("v"), lake.edges("v.x"), lake.edges("v.y")) == ({("t", "v")}, {("t.x", "v.x")}, set())

    lake.add("t", "y")
    lake.sync()
    assert (lake.edges("v.x"), lake.edges("v.y")) == (set(), {("t.y", "v.y")})

    lake.add("t", "x", "y")
    lake.sync(one("t"))
    assert lake.edges("v.x") == {("t.x", "v.x")}

    del lake.tables["db"]["t"]
    lake.sync(one("t"))
    assert lake.edges("v") == lake.edges("v.x") == set()
    lake.add("t", "x", "y")
    lake.sync()
    assert (lake.edges("v"), lake.edges("v.x")) == ({("t", "v")}, {("t.x", "v.x")})


def test_what_is_unknown_keeps_its_lineage_and_what_is_unparsable_is_parsed_once(lake):
    lake.add("t", "x")
    lake.add_view("v", "SELECT x FROM t", "x")
    lake.sync()

    lake.add("v", "x", kind="view", flows=None)
    lake.sync()
    assert lake.edges("v.x") == {("t.x", "v.x")}
    lake.add_view("v", "SELECT x FROM (", "x")
    broken, again = lake.sync(), lake.sync()

    assert "could not be parsed" in broken.warnings[0].cause
    assert (again.counts["lineage_unparsed"], again.counts["lineage_parsed"]) == (1, 0)


def test_peoples_work_on_a_process_passes_to_the_one_that_replaces_it(lake, atlas):
    lake.add("a", "x")
    lake.add("b", "x")
    lake.add_view("v", "SELECT x FROM a", "x")
    lake.sync()
    (old,) = lake.writers("v")
    atlas.add_label(old, "gold")
    atlas.set_user_description(old, "Checked by the stewards")
    lake.add_view("v", "SELECT x FROM b", "x")

    lake.sync()

    (new,) = lake.writers("v")
    assert new["guid"] != old["guid"]
    assert (atlas.labels(new), atlas.user_description(new)) == ({"gold"}, "Checked by the stewards")


def test_no_literal_reaches_atlas_even_packed(lake, proxy):
    lake.add_view("v", "SELECT * FROM t WHERE x = 'ann@example.org' LIMIT 7", "x")
    lake.flows = [lake.query("INSERT INTO t SELECT x FROM u WHERE x = 'ann@example.org'")]
    lake.sync()
    lake.add("t", "x")
    lake.sync(one("t"))

    texts = unpacked_records(proxy)
    assert b"FROM t WHERE" in texts
    assert b"FROM u WHERE" in texts
    assert b"ann@" not in texts + b"".join(request.body for request in proxy.requests)
    assert lake.edges("v.x") == {("t.x", "v.x")}


def test_one_changed_table_costs_no_request_for_lineage(lake, proxy):
    lake.add("t", "x", location="s3://lake/t", flows=(lake.job("crawler", ["s3://lake/t"], "t"),))
    lake.sync()
    assert len(lake.writers("t")) == 2
    lake.add("t", "x", "y", location="s3://lake/t", flows=lake.tables["db"]["t"].flows)
    proxy.clear()

    lake.sync(one("t"))

    assert len(proxy.requests_of_the_run) <= 5 + lake.atlas.has_tasks
    proxy.clear()
    lake.sync(one("t"))
    assert proxy.writes == []


def test_requests_do_not_grow_with_the_tables(lake, proxy):
    for number in range(40):
        lake.add(f"t{number}", location=f"s3://lake/t{number}")
    lake.sync()
    assert len([request for request in proxy.writes if "typedefs" not in request.path]) < 14
    proxy.clear()

    lake.sync()

    assert (proxy.writes, len(proxy.requests) <= 18 + lake.atlas.has_tasks) == ([], True)


def test_lineage_and_column_lineage_can_be_switched_off(lake):
    lake.add("t", "x", location="s3://lake/t")
    lake.add_view("v", "SELECT x FROM t", "x")
    lake.flows = [lake.job("export", ["t"], "s3://lake/out")]
    lake.source_settings = {"lineage": False}
    lake.sync()
    assert lake.edges("t") == set()

    lake.source_settings = {"column_lineage": False}
    lake.sync()
    assert (len(lake.edges("t")), lake.edges("v.x")) == (3, set())

    lake.source_settings = {}
    lake.sync()
    assert lake.edges("v.x") == {("t.x", "v.x")}


def test_a_definition_may_feed_another_table(lake):
    lake.add("feed", "x", flows=(lake.job("materialize", ["feed"], "target", x="feed.x", absent="feed.x"),))
    lake.add("target", "x")
    lake.sync()
    assert lake.edges("target.x") == {("feed.x", "target.x")}

    del lake.tables["db"]["feed"]
    lake.sync()
    assert lake.edges("target") == lake.edges("target.x") == set()


def test_tables_are_found_by_the_longest_location(lake):
    build = "0b5c7a52-1111-4222-8333-44445555666"
    lake.add("outer", location="s3://lake/raw")
    lake.add("inner", location="s3://lake/raw/inner/")
    lake.add("ctas", location=f"s3://lake/tables/{build}1")
    lake.add("sales", location="s3://lake/sales/region=eu")
    lake.sync()
    expected = {
        "sales/region=eu/part-0": ["sales"],
        "sales/region=us/part-0": [],
        "raw/inner/dt=2026-03-04/part-0.parquet": ["inner"],
        "raw/innermost/a.csv": ["outer"],
        f"tables/{build}1/part-0": ["ctas"],
        f"tables/{build}2/part-0": [],
    }
    keys = {key: Reference.from_uri(f"s3://lake/{key}") for key in expected}
    atlas = Atlas(lake.load_config().atlas)

    found = tables_at(atlas.client, atlas.types, lake.namespace, keys.values())

    atlas.client.close()
    assert {key: [home.table for home in found.get(place, ())] for key, place in keys.items()} == expected


def test_nothing_is_matched_by_position_where_atlas_keeps_no_order(lake):
    lake.shape = RDBMS
    lake.add("t", "x", "y")
    lake.add_view("listed", "CREATE VIEW listed (p, q) AS SELECT * FROM t", "p", "q")
    lake.add_view("unnamed", "SELECT lower(x), upper(y) FROM t", "p", "q")
    lake.add_view("named", "SELECT * FROM t", "x", "y")

    assert lake.sync().counts["column_edges_added"] == 2

    column = lake.atlas.get("rdbms_column", lake.name("db.named.y"))
    assert lake.atlas.lineage(column) == {(lake.name("db.t.y"), lake.name("db.named.y"))}
