"""Propagation tasks that really are lost. It needs Atlas 2.2 or later: see `make tasks`."""

import threading
from contextlib import contextmanager, suppress

import pytest

from bridge.model import Column
from tests.lineage.lake import Lake
from tests.support.atlas import AtlasRefusal
from tests.sync.builders import tags

TAG = "Spreading"
VIEWS = [f"v{number}" for number in range(12)]


@pytest.fixture
def lake(atlas, atlas_settings, namespace, proxy):
    assert atlas.has_tasks, "Set ATLAS_BRIDGE_TEST_ATLAS to an Atlas 2.2 or later, with atlas.tasks.enabled on."
    lake = Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    lake.config["tags"] = {"define": {TAG: {}}, "rules": [{"key": "pii", "classification": TAG, "propagate": True}]}
    raw(lake)
    for view, source in zip(VIEWS, ["raw", *VIEWS[:3], *["raw"] * 8], strict=True):
        lake.add_view(view, f"SELECT email, sha256(email) AS hashed, id FROM {source}", "email", "hashed", "id")
    return lake


def raw(lake, *, tagged=True, **fields):
    lake.add("raw", Column("email", "string", tags=tags(pii="yes") if tagged else (), **fields), "id")


def holders(lake):
    return {
        f"{view}.{column}" for view in VIEWS for column in ("email", "hashed") if lake.inherited(f"{view}.{column}")
    }


EVERY_EMAIL = {f"{view}.email" for view in VIEWS}


def keep_the_executor_busy(lake):
    filler = {"typeName": "Filler", "propagate": True}
    paths = [{"qualifiedName": f"{n}@{lake.namespace}", "name": "filler", "path": "/"} for n in range(150)]
    entities = [{"typeName": "hdfs_path", "attributes": path, "classifications": [filler]} for path in paths]
    lake.atlas.call("POST", "entity/bulk", {"entities": entities})


@contextmanager
def losing_tasks(lake, proxy, is_struck):
    """The tasks of the first request that `is_struck` accepts are cancelled while others keep the executor busy."""
    atlas, lost = lake.atlas, []
    atlas.define_classification("Filler")

    def lose(request):
        if lost or not (request.is_write and is_struck(request)):
            return None
        before = {task["guid"] for task in atlas.call("GET", "admin/tasks")}
        keep_the_executor_busy(lake)
        reply = request.forward()
        tasks = (task for task in atlas.call("GET", "admin/tasks") if task["guid"] not in before)
        lost.extend(task["guid"] for task in tasks if task["parameters"].get("classificationName") != "Filler")
        atlas.call("DELETE", "admin/tasks", guids=lost, status=204)
        return reply

    proxy.hook = lose
    yield
    proxy.hook = None
    assert lost


def retag(lake):
    raw(lake)


def untag(lake):
    raw(lake, tagged=False)


def drop(lake):
    lake.add("raw", "id")


def stop_propagating(lake):
    lake.config["tags"]["rules"][0]["propagate"] = False


@pytest.mark.parametrize(
    ("change", "is_struck", "expected"),
    [
        (retag, lambda request: request.path.endswith("bulk/classification"), EVERY_EMAIL),
        (untag, lambda request: "/classification/" in request.path, set()),
        (drop, lambda request: b'"hive_table"' in request.body, set()),
        (stop_propagating, lambda request: request.path.endswith("/classifications"), set()),
    ],
    ids=["added", "removed", "dropped", "switched off"],
)
def test_a_lost_task_of_a_classification_is_made_up_for(lake, proxy, change, is_struck, expected):
    raw(lake, tagged=change is not retag)
    lake.sync()
    change(lake)

    with losing_tasks(lake, proxy, is_struck):
        lake.sync(allow_deletes=100)

    assert holders(lake) == expected


@pytest.mark.parametrize("marker", [b'"propagateTags"', b'"inputs"'], ids=["closing an edge", "new edges"])
def test_a_lost_task_of_an_edge_is_made_up_for(lake, proxy, marker):
    with losing_tasks(lake, proxy, lambda request: marker in request.body):
        lake.sync()

    assert holders(lake) == EVERY_EMAIL


def test_a_late_task_leaves_nothing_behind_an_edge_that_goes(lake, proxy):
    """v0 begins to read the tagged column just as v1 stops reading v0."""
    lake.add_view("v0", "SELECT NULL AS email, id AS hashed, id FROM raw", "email", "hashed", "id")
    lake.sync()
    lake.atlas.define_classification("Filler")
    struck = []

    def let_it_run_just_before_the_delete(request):
        if request.is_write and b'"inputs"' in request.body and not struck:
            struck.append("new edge")
            keep_the_executor_busy(lake)
        if request.method == "DELETE" and "entity/bulk" in request.path:
            struck.append("delete")
            for process in lake.atlas.related(lake.entity("v0.email"), "outputFromProcesses"):
                lake.atlas.await_tasks(process)

    lake.add_view("v0", "SELECT email, id AS hashed, id FROM raw", "email", "hashed", "id")
    lake.add_view("v1", "SELECT id AS email, id AS hashed, id FROM v0", "email", "hashed", "id")
    proxy.hook = let_it_run_just_before_the_delete
    lake.sync()

    assert struck[:2] == ["new edge", "delete"]
    assert holders(lake) == EVERY_EMAIL - {"v1.email", "v2.email", "v3.email"}


def test_every_run_is_right_while_listing_the_tasks_deadlocks_them(lake):
    done = threading.Event()

    def harass():
        while not done.wait(0.01):
            with suppress(AtlasRefusal):
                lake.atlas.call("GET", "admin/tasks")

    thread = threading.Thread(target=harass)
    thread.start()
    try:
        lake.sync()
        assert holders(lake) == EVERY_EMAIL
        lake.add_view("v1", "SELECT id AS email, id AS hashed, id FROM v0", "email", "hashed", "id")
        raw(lake, partition_key=True)
        lake.sync()
        assert holders(lake) == EVERY_EMAIL - {"v1.email", "v2.email", "v3.email"}
        raw(lake, tagged=False, partition_key=True)
        lake.sync(allow_deletes=100)
        assert holders(lake) == set()
    finally:
        done.set()
        thread.join()
