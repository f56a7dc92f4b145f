"""What lineage leaves behind as time passes, and what a sync pays for it."""

import pytest

from bridge.model import Scope
from bridge.state.names import parked
from bridge.sync import run
from tests.lineage.lake import PUSHED, SECRET, at
from tests.support.proxy import Reply


def folders(lake):
    names = lake.atlas.names("aws_s3_v2_directory", f"@{lake.namespace}")
    return {name.removeprefix("s3://lake/").partition("/@")[0] for name in names}


def folder(lake, path):
    return lake.atlas.get("aws_s3_v2_directory", f"s3://lake/{path}/@{lake.namespace}")


def statements(lake):
    return [record for record in lake.records() if record.ran_at]


def test_a_run_that_drew_nothing_expires_although_its_table_keeps_changing(lake):
    lake.add("a", "x")
    lake.flows = [lake.query("CREATE TABLE never AS SELECT * FROM a", at(1))]
    lake.sync()
    lake.flows = []

    for days, left in ((15, 1), (29, 1), (31, 0)):
        lake.add("a", "x", *(f"c{number}" for number in range(days // 10)))
        with lake.days_later(days):
            lake.sync()
        assert len(statements(lake)) == left


def test_a_run_waits_30_days_from_the_loss_of_its_table(lake):
    lake.add("a", "x")
    lake.add("b", "x")
    lake.flows = [lake.query("INSERT INTO b SELECT * FROM a", at(1))]
    lake.sync()
    lake.flows = []
    del lake.tables["db"]["b"]

    for days, left in ((20, 1), (45, 1), (51, 0)):
        with lake.days_later(days):
            lake.sync()
        assert len(statements(lake)) == left


def test_a_dropped_table_takes_the_folders_that_only_it_needed(lake):
    for name, path in (("one", "deep/down/one"), ("two", "shared/two"), ("three", "shared/three")):
        lake.add(name, location=f"s3://lake/{path}")
    lake.sync()
    on_database = lake.atlas.business_metadata(lake.atlas.get("hive_db", lake.name("db")))
    one = lake.tables["db"].pop("one")
    del lake.tables["db"]["two"]

    lake.sync()

    assert folders(lake) == {"shared", "shared/three"}
    assert len(folder(lake, "shared")["relationshipAttributes"]["contained"]) == 1
    assert lake.atlas.business_metadata(lake.atlas.get("hive_db", lake.name("db"))) == on_database
    lake.put("db", one)
    lake.sync()
    assert lake.edges("one") == {("s3://lake/deep/down/one/", "one")}


def test_a_table_is_dropped_even_if_its_folder_may_not_be(lake, proxy):
    lake.add("old", location="s3://lake/old")
    lake.add("other")
    lake.sync()
    guid = folder(lake, "old")["guid"]
    del lake.tables["db"]["old"]
    denial = Reply(403, {"errorCode": "ATLAS-403-00-001"})
    proxy.hook = lambda request: denial if request.method == "DELETE" and guid in request.target else None

    lake.sync()

    assert (lake.entity("old"), folders(lake)) == (None, {"old"})


def test_a_folder_stays_for_its_children_edges_classifications_and_peoples_work(lake, atlas):
    names = ("parent", "shared", "read", "tagged", "labelled", "described", "plain")
    for name in names:
        lake.add(name, location=f"s3://lake/{name}")
    lake.add("child", location="s3://lake/parent/child")
    lake.add_secret("twin", location="s3://lake/shared")
    lake.flows = [lake.job("job", ["s3://lake/read"], "twin")]
    lake.sync()
    atlas.add_classification(folder(lake, "tagged"), SECRET)
    atlas.add_label(folder(lake, "labelled"), "checked")
    atlas.set_user_description(folder(lake, "described"), "Ask before you empty this.")

    for name in names:
        del lake.tables["db"][name]
    lake.sync(allow_deletes=len(names))

    assert folders(lake) == {*names, "parent/child"} - {"plain"}


@pytest.mark.parametrize("path", ["old", "old/below"])
def test_a_table_that_arrives_just_as_its_folder_goes_keeps_its_edge(lake, proxy, path):
    lake.add("old", location="s3://lake/old")
    lake.add("other")
    lake.sync()
    guid = folder(lake, "old")["guid"]
    del lake.tables["db"]["old"]

    def arrive(request):
        if request.method == "DELETE" and guid in request.target:
            proxy.hook = None
            lake.add("new", location=f"s3://lake/{path}")
            lake.sync(Scope("mem", "db", "new", exact=True))

    proxy.hook = arrive
    lake.sync()

    assert (proxy.hook, lake.edges("new")) == (None, {(f"s3://lake/{path}/", "new")})


def test_a_process_is_not_named_like_its_table_or_column(lake):
    lake.add("a", "email")
    lake.add("b", "email")
    lake.add_view("v", "SELECT email FROM a", "email")
    lake.sync()

    lake.sync(PUSHED, pushed_flows={"mem": [lake.job("b", ["a"], "b", email="a.email")]})

    names = [lake.writers(name)[0]["attributes"]["name"] for name in ("v", "v.email", "b", "b.email")]
    assert names == ["CREATE_VIEW v", "CREATE_VIEW v: email", "JOB b", "JOB b: email"]


def one_offs(lake):
    """Each has edges of its own, or writes a table that Atlas never sees."""
    drawing = [f"INSERT INTO t0 ({target}) SELECT {source} FROM t1" for target in "abcde" for source in "abcde"]
    passing = [f"CREATE TABLE gone{number} AS SELECT a FROM t2" for number in range(100)]
    return [lake.query(sql, at(1)) for sql in (*drawing, *passing)]


def idle_cost(lake, proxy):
    """The requests of a sync that finds no change, and the bytes of their replies."""
    lake.atlas.await_search()
    proxy.clear()
    lake.sync()
    assert proxy.writes == []
    return len(proxy.requests_of_the_run), sum(request.reply_bytes for request in proxy.requests_of_the_run)


def test_an_idle_sync_does_not_pay_for_past_statements(lake, proxy):
    for number in range(9):
        lake.add(f"t{number}", *"abcde", location=f"s3://lake/t{number}")
    lake.add_view("v", "SELECT a FROM t3", "a")
    lake.sync()
    lake.add("other")
    lake.sync()
    requests, size = idle_cost(lake, proxy)
    lake.flows = one_offs(lake)
    lake.add_view("v", "SELECT b AS a FROM t3", "a")
    assert lake.sync().counts["processes_added"] == 25
    lake.flows = []

    later_requests, later_size = idle_cost(lake, proxy)

    assert later_requests <= requests + 3
    assert later_size <= size * 1.2


def start_at_rest(lake, proxy):
    lake.add_secret("a", "x")
    lake.flows = [lake.query("INSERT INTO b SELECT * FROM a", at(1))]
    lake.sync()
    lake.flows = []
    lake.atlas.await_search()
    assert not reads_the_statement(lake, proxy)


def reads_the_statement(lake, proxy):
    (record,) = statements(lake)
    proxy.clear()
    lake.sync()
    return any(record.name in request.target for request in proxy.requests)


def test_a_statement_at_rest_gets_its_table_from_a_run_that_was_killed(lake, proxy):
    lake.atlas_settings = {**lake.atlas_settings, "retries": 0}
    start_at_rest(lake, proxy)
    lake.add("b", "p")
    proxy.hook = lambda request: Reply(503) if request.is_write and b"atlas_bridge_process" in request.body else None
    assert run(lake.load_config()).error
    proxy.hook = None

    lake.sync()

    assert lake.inherited("b.p") == {SECRET}


def test_statements_at_rest_follow_a_change_of_the_config(lake, proxy):
    lake.add("b", "p")
    start_at_rest(lake, proxy)
    lake.source_settings = {"column_lineage": False}

    lake.sync()

    assert (lake.edges("b"), lake.edges("b.p")) == ({("a", "b")}, set())


def test_after_an_event_statements_rest_again_within_an_hour_and_for_a_week_at_most(lake, proxy):
    start_at_rest(lake, proxy)
    lake.add("other")
    lake.sync(Scope("mem", "db", "other", exact=True))

    for days, expected in ((0, [True]), (0.05, [True, False]), (6, [False]), (8, [True, False])):
        with lake.days_later(days):
            assert [reads_the_statement(lake, proxy) for _ in expected] == expected
        assert proxy.writes == []


def test_a_merge_that_a_stopped_sync_did_not_reach_is_left_to_the_next(lake, atlas, proxy):
    lake.add("a", location="s3://lake/a")
    lake.sync(Scope("mem", "db", "a", exact=True))
    guid = folder(lake, "a")["guid"]
    atlas.call("PUT", f"entity/guid/{guid}", parked(f"s3://lake/a/@{lake.namespace}", guid), name="qualifiedName")
    atlas.await_search()
    proxy.clear()

    def is_tidying():
        return any(b"__timestamp" in request.body and b".lineage" in request.body for request in proxy.requests)

    assert lake.sync(expect=None, should_stop=is_tidying).unfinished

    assert lake.sync().counts["duplicates_merged"] == 1


def test_the_renames_of_a_name_are_forgotten_after_30_days(lake):
    lake.add("a", "x")
    lake.flows = [lake.query("ALTER TABLE a_20260304 RENAME TO a", at(1))]
    lake.sync()
    lake.flows = []

    for days, left in ((29, 2), (31, 0)):
        with lake.days_later(days):
            lake.sync()
        assert sum(bool(record.parts) for record in lake.records()) == left
