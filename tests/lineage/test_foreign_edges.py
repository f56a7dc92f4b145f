"""A column that becomes a partition key is created again. What others drew to it must follow, with what it carried."""

import pytest

from bridge.model import Column
from tests.support.proxy import Reply

DAY = Column("day", "string", stable_id="2")


@pytest.fixture(params=[None, "2"], ids=["by name", "by id"])
def move(request, lake, atlas):
    """A hook has drawn a.day -> b.day -> c.day, and a.day is PII. Calling it makes b.day a key at the source."""
    day = DAY._replace(stable_id=request.param)
    for name in "abc":
        lake.add(name, "id", day)
    lake.sync()
    for start, end in (("a.day", "b.day"), ("b.day", "c.day")):
        ends = {side: [{"guid": lake.entity(name)["guid"]}] for side, name in (("inputs", start), ("outputs", end))}
        atlas.create("Process", f"{end}.job@{lake.namespace}", ends)
    atlas.add_classification(lake.entity("a.day"), "PII", propagate=True)
    atlas.await_tasks(lake.entity("a.day"))
    return lambda: lake.add("b", "id", day._replace(partition_key=True))


def assert_moved(lake, atlas):
    (key,) = atlas.related(lake.entity("b"), "partitionKeys")
    assert key["guid"] == lake.entity("b.day")["guid"]
    assert len(atlas.related(lake.entity("b"), "columns")) == 1
    assert len(lake.writers("b.day")) == len(atlas.related(lake.entity("b.day"), "inputToProcesses")) == 1
    assert lake.inherited("b.day") == lake.inherited("c.day") == {"PII"}


def test_the_new_key_has_the_edges_and_the_classification(lake, atlas, proxy, move):
    move()

    lake.sync()

    assert_moved(lake, atlas)
    proxy.clear()
    lake.sync()
    assert proxy.writes == []


@pytest.mark.parametrize("refused", ["entity/bulk", "relationship"])
def test_a_move_that_is_cut_short_is_finished(lake, atlas, proxy, move, refused):
    move()

    def refuse(sent):
        is_ours = sent.method == "POST" and b"atlas_bridge_run" not in sent.body
        return Reply(400) if is_ours and sent.path.endswith(refused) else None

    proxy.hook = refuse
    lake.sync(expect=1)
    proxy.hook = None

    lake.sync()

    assert_moved(lake, atlas)


def test_an_edge_that_a_steward_closed_stays_closed(lake, atlas, move):
    (end,) = lake.entity("b.day")["relationshipAttributes"]["inputToProcesses"]
    atlas.stop_propagation(end["relationshipGuid"])
    move()

    lake.sync()

    assert (lake.inherited("b.day"), lake.inherited("c.day")) == ({"PII"}, set())


def test_an_edge_is_closed_again_if_the_task_for_that_is_lost(lake, atlas, proxy, move):
    (end,) = lake.entity("b.day")["relationshipAttributes"]["inputToProcesses"]
    atlas.stop_propagation(end["relationshipGuid"])
    move()

    def lose_the_first(sent):
        if sent.method == "PUT" and sent.path.endswith("relationship"):
            proxy.hook = None
            return Reply(200, atlas.call("GET", f"relationship/guid/{sent.json()['guid']}")["relationship"])
        return None

    proxy.hook = lose_the_first
    lake.sync()

    assert (proxy.hook, lake.inherited("c.day")) == (None, set())
