"""A run keeps the meaning that it had when it ran. A view follows today's names."""

from datetime import UTC, datetime, timedelta

import pytest

from bridge.model import Column
from tests.lineage.lake import at

STAR = "INSERT INTO b SELECT * FROM a"


def created(days_later):
    return {"attributes": {"createTime": int((at(1) + timedelta(days=days_later)).timestamp() * 1000)}}


def test_an_old_insert_keeps_the_columns_of_its_day_until_it_runs_again(lake, proxy):
    lake.add("a", "x", "y")
    lake.add("b", "p", "q")
    lake.flows = [lake.query(STAR, at(1))]
    lake.sync()
    lake.add("a", "y", "x", "z")
    lake.add("b", "p", "q", "r")

    lake.sync()
    proxy.clear()
    lake.sync(backfill=True)

    assert (lake.edges("b.p"), lake.edges("b.r"), proxy.writes) == ({("a.x", "b.p")}, set(), [])
    lake.flows = [lake.query(STAR, at(2))]
    lake.sync()
    assert (lake.edges("b.p"), lake.edges("b.r")) == ({("a.y", "b.p")}, {("a.z", "b.r")})


def test_a_statement_may_be_heard_of_before_the_change_that_it_followed(lake):
    lake.add("a", "x")
    lake.add("b", "p")
    lake.flows = [lake.query(STAR, datetime.now(UTC))]
    lake.sync()
    lake.flows = []
    lake.add("a", "x", "y")
    lake.add("b", "p", "q")

    lake.sync()

    assert lake.edges("b.q") == {("a.y", "b.q")}


def test_an_old_statement_follows_a_renamed_column(lake):
    lake.add("a", Column("x", "string", stable_id="1"))
    lake.add("b", "p")
    lake.flows = [lake.query("INSERT INTO b SELECT x FROM a", at(1))]
    lake.sync()
    lake.add("a", Column("renamed", "string", stable_id="1"))

    lake.sync()

    assert lake.edges("b.p") == {("a.renamed", "b.p")}


def created_in(days):
    return created((datetime.now(UTC) - at(1)).days + days)


def test_a_first_load_joins_a_weekly_run_to_tables_that_were_rebuilt_since(lake, proxy):
    lake.add("nightly", "x", **created(5))
    lake.add("report", "p", **created(5))
    lake.flows = [
        lake.query("INSERT INTO report SELECT * FROM nightly", at(1)),
        lake.job("j", ["report"], "late", at(1)),
    ]
    lake.sync()
    lake.add("late", **created(5))  # As from another shard.

    lake.sync()
    proxy.clear()
    lake.sync()

    assert (lake.edges("report"), proxy.writes) == ({("nightly", "report"), ("report", "late")}, [])
    assert lake.edges("report.p") == {("nightly.x", "report.p")}


def test_a_run_does_not_reach_a_table_created_long_after_its_name_was_found_free(lake):
    lake.add("a", "x")
    lake.flows = [lake.query(STAR, at(1)), lake.job("write", ["a"], "s3://lake/crawled", at(1))]
    lake.sync()
    lake.add("b", "x", **created_in(3))
    lake.add("crawled", "x", location="s3://lake/crawled", **created_in(3))

    assert lake.sync().counts["lineage_unresolved"] == 1

    assert lake.edges("a") == {("a", "crawled")}


@pytest.mark.parametrize("was_deleted", [False, True])
def test_a_rebuilt_table_keeps_an_old_edge_and_a_new_one_of_that_name_does_not(lake, was_deleted):
    lake.add("a", "x", **created(-5))
    lake.add("b", "p", **created(-5))
    lake.flows = [lake.query(STAR, at(1))]
    lake.sync()
    if was_deleted:
        del lake.tables["db"]["a"]
        lake.sync()
    lake.add("a", "x", **created_in(9))

    lake.sync()

    assert lake.edges("b.p") == (set() if was_deleted else {("a.x", "b.p")})


def test_a_run_follows_a_renamed_table_and_a_view_follows_the_name(lake):
    lake.add("a", "x", stable_id="1")
    lake.add("b", "p")
    lake.add_view("v", "SELECT x FROM a", "x")
    lake.flows = [lake.query(STAR, at(1))]
    lake.sync()
    del lake.tables["db"]["a"]
    lake.add("retired", "x", stable_id="1")

    lake.sync()
    assert (lake.edges("v"), lake.edges("v.x"), lake.edges("b")) == (set(), set(), {("retired", "b")})

    lake.add("a", "x", stable_id="2")
    lake.sync()
    assert (lake.edges("v"), lake.edges("b")) == ({("a", "v")}, {("retired", "b")})

    lake.flows = [lake.query(STAR, at(2))]
    lake.sync()
    assert lake.edges("b") == {("a", "b")}


def test_columns_that_literals_name_keep_their_edges_when_the_statement_is_parsed_again(lake):
    lake.add("a", "id", "q", "amount")
    lake.add("o", "id", "x", "y")
    sql = "CREATE TABLE o AS SELECT * FROM (SELECT id, q, amount FROM a) PIVOT(SUM(amount) FOR q IN ('x', 'y'))"
    lake.flows = [lake.query(sql, at(1))._replace(dialect="spark")]
    lake.sync()
    drawn = lake.edges("o.x")
    lake.flows = []
    lake.add("o", "id", "x", "y", "later")

    assert lake.sync().counts["lineage_parsed"] == 1

    assert lake.edges("o.x") == drawn >= {("a.amount", "o.x")}
