"""Runs that follow each other faster than the search index takes their writes."""

import pytest

from bridge.model import Scope
from tests.lineage.lake import PUSHED, at
from tests.support.proxy import Fault


@pytest.fixture(autouse=True)
def slow_index(later):
    later.lag = 1.0


def event(table, database="db"):
    return Scope("mem", database, table, exact=True)


def killed_after_its_write(lake, later, scope):
    """A run that ends well waits for the index itself, so only a killed one leaves the next to meet the lag."""
    later.hook = lambda request: Fault.RESET if b"beacon" in request.body and lake.entity(scope.table) else None
    lake.atlas_settings["retries"] = 0
    lake.sync(scope, expect=1)
    later.hook = None


def test_a_table_that_is_renamed_at_once_keeps_its_guid(lake, later):
    lake.add("before", "x", stable_id="7")
    killed_after_its_write(lake, later, event("before"))
    guid = lake.entity("before")["guid"]
    del lake.tables["db"]["before"]
    lake.add("other.after", "x", stable_id="7")

    lake.sync(event("after", "other"))

    assert lake.entity("after", "other")["guid"] == guid


def test_a_job_finds_the_table_that_was_just_put_at_its_location(lake, later):
    lake.sync()
    lake.add("stored", "x", location="s3://lake/stored")
    killed_after_its_write(lake, later, event("stored"))

    lake.sync(PUSHED, pushed_flows={"mem": [lake.job("job", ["raw"], "s3://lake/stored/day=1", at(1))]})

    assert ("raw", "stored") in lake.edges("stored")


def test_a_table_completes_the_job_that_was_just_heard_of(lake):
    lake.sync()
    lake.sync(PUSHED, pushed_flows={"mem": [lake.job("job", ["raw"], "late", at(1), x="raw.email")]})
    lake.add("late", "x")

    lake.sync(event("late"))

    assert (lake.edges("late"), lake.inherited("late.x")) == ({("raw", "late")}, {"Spreading"})


def test_an_index_that_never_catches_up_leaves_the_table_to_the_next_run(lake, later):
    later.lag, lake.atlas_settings["max_wait"] = 60, "1s"
    lake.add("new", "x", stable_id="7")

    report = lake.sync(event("new"), expect=1)

    assert "search index is over 1 s behind" in report.failures[0].cause
    assert (report.unfinished, report.error, lake.entity("new")) == ([event("new")], None, None)


def test_no_beacon_stays_in_atlas(lake, proxy, atlas):
    lake.sync()

    (name,) = {w.json()["entities"][0]["attributes"]["qualifiedName"] for w in proxy.writes if b'"beacon":' in w.body}
    assert atlas.get("atlas_bridge_run", name) is None
