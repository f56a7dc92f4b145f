"""Killed runs, missing rights and racing writers."""

import itertools
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from bridge.model import Scope
from bridge.sync import Options, run
from tests.lineage.lake import PUSHED
from tests.support.proxy import Reply


def start_with_view_of(lake, name):
    lake.atlas_settings = {**lake.atlas_settings, "retries": 0}
    lake.add("a", "x")
    lake.add("b", "x")
    lake.add_view("v", f"SELECT x FROM {name}", "x")
    lake.sync()


def test_a_run_killed_at_any_write_is_finished_by_the_next(lake, proxy):
    start_with_view_of(lake, "b")
    scope = Scope("mem", "db", "v", exact=True)

    for allowed, name in enumerate(itertools.cycle("ab")):
        lake.add_view("v", f"SELECT x FROM {name}", "x")
        proxy.clear()
        proxy.hook = lambda _, allowed=allowed: Reply(503) if len(proxy.writes) > allowed else None
        killed = run(lake.load_config(), [scope])
        proxy.hook = None
        lake.sync(scope)
        assert (lake.edges("v"), lake.edges("v.x")) == ({(name, "v")}, {(f"{name}.x", "v.x")})
        if not killed.error:
            break
    assert allowed >= 6


def test_a_definition_that_comes_back_after_a_killed_run_has_its_edges(lake, proxy):
    start_with_view_of(lake, "a")
    lake.add_view("v", "SELECT x FROM b", "x")
    proxy.hook = lambda request: Reply(503) if request.method == "DELETE" else None
    assert run(lake.load_config()).error
    proxy.hook = None

    lake.add_view("v", "SELECT x FROM a", "x")
    lake.sync()

    assert (lake.edges("v"), lake.edges("v.x")) == ({("a", "v")}, {("a.x", "v.x")})


def test_without_the_right_to_purge_processes_are_deleted_and_it_is_said_once(lake, proxy):
    for name in ("a", "b"):
        lake.add(f"{name}.t", location=f"s3://lake/{name}/old")
    lake.sync()
    for name in ("a", "b"):
        lake.add(f"{name}.t", location=f"s3://lake/{name}/new")
    proxy.hook = lambda request: Reply(403, {"errorCode": "ATLAS-403-00-001"}) if "purge" in request.path else None

    (warning,) = lake.sync().warnings

    assert "may not purge" in warning.cause
    assert lake.atlas.lineage(lake.entity("t", "a")) == {(f"s3://lake/a/new/@{lake.namespace}", lake.name("a.t"))}


def test_other_processes_are_left_alone_and_a_backfill_restores_ours(lake, atlas):
    lake.add("a")
    lake.add("t", location="s3://lake/t")
    lake.sync()
    atlas.delete(lake.writers("t")[0])
    ends = {side: [{"guid": lake.entity(name)["guid"]}] for side, name in (("inputs", "a"), ("outputs", "t"))}
    theirs = atlas.create("Process", lake.name("by_hand"), ends)

    lake.sync(backfill=True)
    assert len(lake.writers("t")) == 2
    lake.add("t")
    lake.sync()

    assert [process["guid"] for process in lake.writers("t")] == [theirs["guid"]]


def test_names_that_atlas_cannot_hold_cost_only_their_own_edge(lake, proxy):
    lake.add("a")
    lake.add("b")
    odd = ["x" * 20_000, "\ud800", "s3://lake/" + "d/" * 100, "s3://lake/\ud800", "s3:///nowhere"]
    lake.flows = [lake.job("odd \ud800", [*odd, "a"], "b")]

    assert lake.sync().counts["lineage_unresolved"] == len(odd)

    proxy.clear()
    lake.sync()
    assert (lake.edges("b"), proxy.writes) == ({("a", "b")}, [])


@pytest.mark.chance
@pytest.mark.parametrize("twice", ["aws_s3_v2_directory", "atlas_bridge_process"])
def test_what_racing_writers_created_twice_becomes_one(lake, atlas, proxy, twice):
    """Exact scopes do not look for duplicates, so the racing runs leave theirs behind."""
    config, suffix, meeting = lake.load_config(), f"@{lake.namespace}", threading.Barrier(3)

    def meet(request):
        if request.is_write and twice.encode() in request.body:
            with suppress(threading.BrokenBarrierError):
                meeting.wait(2)

    def repeated(type_name):
        return [name for name, count in Counter(atlas.names(type_name, suffix)).items() if count > 1]

    for attempt in range(40):
        start, end = (f"s3://{side}{attempt}/data/" for side in ("in", "out"))
        if twice == "atlas_bridge_process":
            lake.sync(PUSHED, pushed_flows={"mem": [lake.job(f"first{attempt}", [start], end)]})
        options = Options(pushed_flows={"mem": [lake.job(f"job{attempt}", [start], end)]})
        meeting.reset()
        proxy.hook = meet
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(run, [config] * 3, [[PUSHED]] * 3, [options] * 3))
        proxy.hook = None
        if repeated(twice):
            break
    else:
        raise AssertionError("forty races made no duplicate")

    assert lake.sync().counts["duplicates_merged"] >= 1

    assert not any(map(repeated, ("aws_s3_v2_bucket", "aws_s3_v2_directory", "Process")))
    folder = atlas.get("aws_s3_v2_directory", end + suffix)
    assert atlas.lineage(folder) == {(start + suffix, end + suffix)}
    names = [process["attributes"]["name"] for process in atlas.related(folder, "outputFromProcesses")]
    assert (names.count(f"job{attempt}"), lake.sync().changes) == (1, [])


@pytest.mark.parametrize("is_storage", [False, True], ids=["job", "storage"])
def test_a_process_that_an_overwritten_record_named_is_removed(lake, atlas, proxy, is_storage):
    lake.add("a")
    lake.add("b")
    lake.add("out", location="s3://lake/out" if is_storage else None)
    lake.flows = [] if is_storage else [lake.job("job", ["a"], "out")]
    lake.sync()
    ends = {side: [{"guid": lake.entity(name)["guid"]}] for side, name in (("inputs", "b"), ("outputs", "out"))}
    (ours,) = lake.writers("out")
    drawn = lake.edges("out") if is_storage else {("a", "out")}
    attributes = {"qualifiedName": f"process:lost@{lake.namespace}", "name": "job", "flow": ours["attributes"]["flow"]}
    stray = {"typeName": ours["typeName"], "attributes": attributes, "relationshipAttributes": ends}
    atlas.call("POST", "entity", {"entity": {**stray, "businessAttributes": ours["businessAttributes"]}})
    assert len(lake.writers("out")) == 2
    assert lake.edges("out") == drawn | {("b", "out")}
    atlas.await_search()

    lake.sync()

    assert lake.edges("out") == drawn
    assert [process["guid"] for process in lake.writers("out")] == [ours["guid"]]
    proxy.clear()
    lake.sync()
    assert proxy.writes == []


def test_the_parser_is_not_loaded_with_the_engine():
    code = "import sys, bridge.sync; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_table_that_may_not_be_read_costs_only_the_statements_that_name_it(lake, proxy):
    for name in ("a", "b", "hidden", "c"):
        lake.add(name, "x")
    lake.flows = [lake.query("INSERT INTO c SELECT x FROM hidden")]
    lake.sync()
    lake.flows.append(lake.query("INSERT INTO b SELECT x FROM a"))
    guid = lake.entity("hidden")["guid"]

    def deny(request):
        reply = request.forward()
        is_denied = not request.is_write and "entity" in request.path and guid in str(reply.json().get("entities"))
        return Reply(403, {"errorCode": "ATLAS-403-00-001"}) if is_denied else reply

    proxy.hook = deny
    (failure,) = lake.sync(Scope("mem", runs=("any",), exact=True), expect=1).failures

    assert "FROM hidden" in failure.cause
    assert (lake.edges("b.x"), lake.edges("c.x")) == ({("a.x", "b.x")}, {("hidden.x", "c.x")})
