"""What a run does about tasks that are slow or wrong. tests/tasks has the same on an Atlas that really has tasks."""

import json
import re

import pytest

from bridge.atlas.connection import Atlas
from bridge.events import batch
from bridge.events.outcomes import Verdict
from bridge.events.routing import Work
from bridge.model import Column, Scope
from bridge.sync import Options
from tests.support.proxy import Fault, Reply
from tests.sync.builders import tags

TAG = "Spreading"
RAW = Scope("mem", "db", "raw", exact=True)


@pytest.fixture
def lake(lake):
    lake.add_view("v", "SELECT email AS x, sha256(email) AS hashed, id FROM raw", "x", "hashed", "id")
    lake.add_view("w", "SELECT x, id FROM v", "x", "id")
    return lake


def tag_id(lake):
    lake.add("raw", *(Column(name, "string", tags=tags(pii="yes")) for name in ("email", "id")))


def untag(lake):
    lake.add("raw", "email", "id")


class LostTask:
    """Hides the copies on some entities, until their classification is sent again while `is_repairable`."""

    def __init__(self, *entities):
        self.guids = {entity["guid"] for entity in entities}
        self.is_repairable = True

    def __call__(self, request):
        if request.method == "PUT" and request.path.endswith("/classifications") and self.is_repairable:
            self.guids = set()
        if request.method != "GET" or not request.path.endswith("entity/bulk"):
            return None
        reply = request.forward().json()
        for entity in reply["entities"]:
            if entity["guid"] in self.guids:
                entity["classifications"] = []
        return Reply(200, reply)


def test_the_main_story_holds_when_tasks_change_the_edges(lake, proxy):
    lake.sync()
    assert [lake.inherited(name) for name in ("v.x", "w.x", "v.hashed")] == [{TAG}, {TAG}, set()]
    proxy.clear()
    lake.sync()
    assert proxy.writes == []

    lake.add("raw", Column("email", "string", tags=tags(pii="yes"), partition_key=True), "id")
    lake.sync()
    assert [lake.inherited(name) for name in ("v.x", "w.x", "v.hashed")] == [{TAG}, {TAG}, set()]

    lake.add_view("v", "SELECT id AS x, id FROM raw", "x", "id")
    report = lake.sync()
    assert (lake.inherited("v.x"), lake.inherited("w.x"), report.warnings) == (set(), set(), [])
    assert lake.edges("raw.email") == set()


@pytest.mark.parametrize("is_stuck", [False, True], ids=["pending", "stuck"])
def test_a_classification_is_removed_despite_its_task(lake, later, proxy, is_stuck):
    untag(lake)
    lake.sync()
    later.lag, later.tasks_are_stuck = 1.0, is_stuck
    tag_id(lake)
    lake.sync(RAW)
    untag(lake)

    lake.sync(RAW)

    assert 406 in {request.status for request in proxy.requests}
    assert (lake.atlas.classifications(lake.entity("raw.id")), lake.inherited("w.id")) == ({}, set())


def test_an_event_that_a_task_holds_up_waits_and_does_not_fail(lake, later):
    lake.sync()
    untag(lake)
    refusal = Reply(406, {"errorCode": "ATLAS-406-00-001", "errorMessage": "propagation is in progress"})
    later.hook = lambda request: refusal if "/classification/" in request.path else None
    lake.atlas_settings["retries"] = 0
    config = lake.load_config()

    _, (outcome,) = batch.apply(config, Atlas(config.atlas), [Work(scopes={RAW: None})], Options())

    assert outcome.verdict is Verdict.WAITING


def test_a_missing_copy_is_asked_for_again(lake, later):
    lake.sync()
    later.hook = lost = LostTask(lake.entity("w.id"))
    tag_id(lake)

    lake.sync()

    assert lost.guids == set()


@pytest.mark.parametrize("scopes", [(), (RAW,)], ids=["sync", "event"])
def test_what_cannot_be_repaired_in_time_is_named_and_the_next_run_finishes(lake, later, proxy, scopes):
    lake.sync()
    later.hook = lost = LostTask(lake.entity("v.id"), lake.entity("w.id"))
    lost.is_repairable, lake.atlas_settings["max_wait"] = False, "2s"
    tag_id(lake)

    for _ in range(2):
        report = lake.sync(*scopes, expect=1)
        (failure,) = report.failures
        assert f"not yet propagated {TAG} to {lake.name('db.v.id')}, {lake.name('db.w.id')}." in failure.cause
        assert report.unfinished == list(scopes or [Scope("mem")])

    lost.is_repairable = True
    lake.sync(*scopes)
    assert lost.guids == set()
    proxy.clear()
    lake.sync(*scopes)
    assert proxy.writes == []


@pytest.mark.parametrize("change", ["classification", "edge"])
def test_the_next_run_verifies_for_one_that_was_killed(lake, later, proxy, change):
    lake.add("copy", "x")
    lake.sync()
    if change == "edge":
        lake.flows = [lake.job("job", ["raw"], "copy", x="raw.email")]
    else:
        tag_id(lake)
    lake.atlas_settings["retries"] = 0
    later.hook = lambda request: Fault.RESET if re.search(b'"attributeName":"namespaceKey"', request.body) else None
    lake.sync(expect=1)
    later.await_search()
    later.hook = lost = LostTask(lake.entity("copy.x" if change == "edge" else "w.id"))

    lake.sync()

    assert lost.guids == set()


def test_an_edge_that_never_stops_propagating_gets_no_input(lake, later):
    lake.atlas_settings["max_wait"] = "2s"

    def lose_the_task(request):
        if request.method == "PUT" and request.path.endswith("v2/relationship"):
            return Reply(200, json.loads(request.body) | {"propagateTags": "ONE_TO_TWO"})
        return None

    later.hook = lose_the_task
    report = lake.sync(expect=1)
    assert "have not changed the propagation of a relationship" in report.failures[0].cause
    assert lake.inherited("v.hashed") == set()

    later.hook = None
    lake.sync()
    assert (lake.inherited("v.hashed"), lake.inherited("w.x")) == (set(), {TAG})


def test_an_edge_that_people_have_closed_is_not_a_fault(lake, atlas, proxy):
    lake.sync()
    (end,) = lake.entity("w.id")["relationshipAttributes"]["outputFromProcesses"]
    atlas.stop_propagation(end["relationshipGuid"])
    tag_id(lake)
    proxy.clear()

    lake.sync()

    assert (lake.inherited("v.id"), lake.inherited("w.id")) == ({TAG}, set())
    assert not [write for write in proxy.writes if write.method == "PUT"]


def test_a_classification_that_only_columns_may_have_is_followed_through_processes(lake, atlas, later):
    atlas.create_typedefs(classificationDefs=[{"name": "ColumnsOnly", "entityTypes": ["hive_column"]}])
    lake.sync()
    later.hook = lost = LostTask(lake.entity("w.id"))
    lake.config["tags"]["rules"].append({"key": "narrow", "classification": "ColumnsOnly", "propagate": True})
    lake.add("raw", lake.tables["db"]["raw"].columns[0], Column("id", "string", tags=tags(narrow="yes")))

    lake.sync()

    assert (lost.guids, lake.inherited("w.id")) == (set(), {"ColumnsOnly"})


def test_a_copy_that_no_input_of_its_process_has_is_removed_and_no_other(lake, atlas, namespace):
    lake.sync()
    origin, process = lake.entity("raw.email"), lake.writers("v.id")[0]
    atlas.add_classification(origin, "Lasting", propagate=True)
    # A purged entity leaves behind what a late task would: a copy, and no trace of its path.
    middle = atlas.create("hdfs_path", f"middle@{namespace}", path="/middle")
    ends = {"inputs": [{"guid": origin["guid"]}], "outputs": [{"guid": middle["guid"]}]}
    atlas.create("Process", f"feeder@{namespace}", ends)
    atlas.await_tasks(middle)
    tie = {"typeName": "dataset_process_inputs", "end1": {"guid": process["guid"]}, "end2": {"guid": middle["guid"]}}
    atlas.call("POST", "relationship", tie)
    atlas.await_tasks(process)
    atlas.delete(middle)
    atlas.call("PUT", "admin/purge", [middle["guid"]])
    assert "Lasting" in lake.inherited("w.id")
    tag_id(lake)

    lake.sync()

    assert (lake.inherited("w.id"), lake.inherited("w.x")) == ({TAG}, {TAG, "Lasting"})
    assert lake.edges("w.id") == {("raw.id", "v.id"), ("v.id", "w.id")}
