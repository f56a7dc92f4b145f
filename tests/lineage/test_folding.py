"""Statements that differ in their text, but not in their edges."""

from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from bridge.lineage import folding, runner
from bridge.lineage.batch import RecordBatch
from bridge.model import Column
from bridge.sync import run
from tests.lineage.lake import PUSHED, SECRET, at
from tests.support.proxy import Reply

STAR = "INSERT INTO b SELECT * FROM a"


def inserts(lake, numbers):
    texts = {n: f"INSERT INTO b (p, q) SELECT t{n}.x, upper(y) FROM a t{n}" for n in numbers}
    return [lake.query(text, at(1) + timedelta(minutes=n)) for n, text in texts.items()]


def process_guids(lake):
    return [[process["guid"] for process in lake.writers(name)] for name in ("b", "b.p", "b.q")]


def sync_without_folding(lake):
    """As the first release did, whose records never rest."""
    with (
        patch.object(folding, "outline", lambda _: None),
        patch.object(runner, "outline", lambda _: None),
        patch.object(RecordBatch, "_may_rest", lambda *_: False),
    ):
        lake.sync()
    lake.atlas.await_search()


@pytest.fixture
def lake(lake):
    lake.add_secret("a", "x", "y")
    lake.add("b", "p", "q")
    return lake


def test_200_inserts_with_the_same_edges_are_one_set_of_processes(lake, proxy):
    lake.flows = inserts(lake, range(199))
    counts = lake.sync().counts
    assert (counts["processes_added"], counts["column_edges_added"]) == (1, 2)
    first = process_guids(lake)

    lake.sync(PUSHED, pushed_flows={"mem": inserts(lake, [199])})
    proxy.clear()
    lake.sync()

    assert (process_guids(lake), proxy.writes) == (first, [])
    assert "FROM a t199" in lake.writers("b")[0]["attributes"]["queryText"]
    assert lake.inherited("b.q") == {SECRET}


def test_other_edges_or_a_hash_keep_a_statement_apart(lake):
    selected = ("x, y", "x, lower(y)", "y, x", "x, md5(y)")
    lake.flows = [lake.query(f"INSERT INTO b SELECT {each} FROM a", at(1)) for each in selected]

    assert lake.sync().counts["processes_added"] == 3

    assert lake.edges("b.p") == {("a.x", "b.p"), ("a.y", "b.p")}


def test_a_name_that_has_passed_to_another_column_is_another_edge(lake):
    lake.add("a", Column("x", "string", stable_id="1"), Column("y", "string", stable_id="2"))
    lake.flows = inserts(lake, [0])
    lake.sync()
    lake.add("a", *(Column(name, "string", stable_id=key) for name, key in (("old", "1"), ("y", "2"), ("x", "3"))))
    lake.flows = inserts(lake, [1])

    lake.sync()

    assert lake.edges("b.p") == {("a.old", "b.p"), ("a.x", "b.p")}


@pytest.mark.parametrize("hour", [0, 2], ids=["first", "last"])
def test_a_statement_whose_edges_change_leaves_those_of_the_others(lake, proxy, hour):
    lake.flows = [lake.query(STAR, at(hour)), *inserts(lake, [0])]
    lake.sync()
    lake.add_secret("a", "y", "x")
    lake.sync(backfill=True)
    assert lake.edges("b.p") == {("a.x", "b.p")}

    lake.flows = [lake.query(STAR, at(3))]
    lake.sync()
    proxy.clear()
    lake.sync()

    assert (lake.edges("b.p"), proxy.writes) == ({("a.x", "b.p"), ("a.y", "b.p")}, [])


def test_each_statement_may_be_heard_of_before_the_change_that_it_followed(lake):
    now = datetime.now(UTC)
    named = "INSERT INTO b (p, q) SELECT x, y FROM a"
    lake.flows = [lake.query(STAR, now - timedelta(minutes=1)), lake.query(named, now)]
    assert lake.sync().counts["processes_added"] == 1
    lake.flows = []
    lake.add_secret("a", "x", "y", "z")
    lake.add("b", "p", "q", "r")

    lake.sync()

    assert (lake.edges("b.p"), lake.inherited("b.r")) == ({("a.x", "b.p")}, {SECRET})


@pytest.mark.parametrize("days", [None, 1, 40], ids=["alone", "beside an old one", "beside a forgotten one"])
def test_edges_that_were_drawn_before_the_change_that_they_followed_are_corrected(lake, days):
    now = datetime.now(UTC)
    lake.flows = [lake.query(STAR, now - timedelta(minutes=1)), lake.query(f"{STAR} WHERE x > 1", now)]
    lake.flows += [lake.query(f"{STAR} WHERE y > 1", now - timedelta(days=days))] if days else []
    assert lake.sync().counts["processes_added"] == 1
    lake.flows = []
    lake.add_secret("a", "y", "x")

    lake.sync()

    assert lake.edges("b.p") == {("a.y", "b.p"), *([("a.x", "b.p")] if days else [])}


def test_the_columns_that_any_of_them_filters_on_are_remembered(lake):
    lake.add("a", "x", "y", "day", "shop")
    lake.flows = [lake.query(f"INSERT INTO b SELECT x, y FROM a WHERE {c} > 1", at(1)) for c in ("day", "shop")]

    lake.sync()

    (record,) = (record for record in lake.records() if record.derived)
    assert {use.field.column for use in record.derived.uses} == {"day", "shop"}


@pytest.mark.parametrize("is_killed", [False, True])
def test_what_was_drawn_apart_is_folded_without_a_loss(lake, atlas, proxy, is_killed):
    lake.atlas_settings = {**lake.atlas_settings, "retries": 0}
    lake.flows = inserts(lake, range(3))
    sync_without_folding(lake)
    for number, process in enumerate(lake.writers("b.p")):
        atlas.add_label(process, f"label{number}")
    lake.flows = []
    if is_killed:
        proxy.hook = lambda request: Reply(503) if request.path.endswith("admin/purge") else None
        assert run(lake.load_config()).error
        proxy.hook = None

    lake.sync()

    assert list(map(len, process_guids(lake))) == [1, 1, 1]
    assert set(atlas.labels(lake.writers("b.p")[0])) == {"label0", "label1", "label2"}
    assert (lake.edges("b.p"), lake.inherited("b"), lake.inherited("b.p")) == ({("a.x", "b.p")}, {SECRET}, {SECRET})
    assert not atlas.classifications(lake.entity("b.p"))
    lake.flows = inserts(lake, range(3))
    proxy.clear()
    lake.sync()
    assert proxy.writes == []


def test_no_edge_ends_with_the_age_of_one_statement(lake):
    lake.flows = [lake.query(STAR, at(1) - timedelta(days=90)), *inserts(lake, [0])]
    lake.sync()
    lake.flows, first = [], process_guids(lake)

    with lake.days_later(40):
        lake.sync()

    assert (process_guids(lake), lake.inherited("b.p")) == (first, {SECRET})


def test_statements_that_waited_for_their_table_are_folded_when_it_arrives(lake):
    table = lake.tables["db"].pop("b")
    lake.flows = inserts(lake, range(3))
    lake.sync()
    lake.flows = []
    lake.put("db", table)

    lake.sync()

    assert (list(map(len, process_guids(lake))), lake.inherited("b.p")) == ([1, 1, 1], {SECRET})


def test_what_is_folded_later_goes_on_following_a_renamed_table(lake):
    lake.add("a", "x", "y", stable_id="1")
    lake.flows = inserts(lake, range(8))
    sync_without_folding(lake)
    lake.flows = []
    del lake.tables["db"]["a"]
    lake.add("retired", "x", "y", stable_id="1")
    sync_without_folding(lake)
    lake.add("a", "x", "y", stable_id="2")

    lake.sync()

    assert (len(lake.writers("b")), lake.edges("b.p")) == (1, {("retired.x", "b.p")})


def test_all_their_edges_follow_a_table_that_history_renames(lake):
    lake.flows = [lake.query(STAR, at(0)), *inserts(lake, [0])]
    lake.sync()
    lake.add_secret("a", "y", "x")
    lake.flows = [lake.query(STAR, at(2))]
    lake.sync()
    lake.add("c", "p", "q")
    lake.flows = [lake.query("ALTER TABLE b RENAME TO c", at(3))]

    lake.sync()

    assert lake.edges("c.p") >= {("a.x", "c.p"), ("a.y", "c.p")}
