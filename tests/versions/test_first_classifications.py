"""The first classifications of an Atlas, which concurrent writes can damage."""

import json
import threading
import time

import pytest

from bridge.atlas.first_use import FirstUses
from bridge.atlas.reading import IS_CLASSIFIED
from bridge.model import Column
from bridge.sync.repair.first_classifications import NOTE
from tests.support.proxy import Reply
from tests.sync.builders import tags

PLAIN = {"typeName": "hive_column", "attributes": {"name": "a"}}
CLASSIFIED = PLAIN | {"classifications": [{"typeName": "PII", "propagate": False}]}


def most_at_once(uses, *entities):
    active, counts = set(), []

    def write(entity):
        with uses.one_at_a_time("POST", "v2/entity/bulk", {"entities": [entity]}):
            active.add(threading.current_thread())
            time.sleep(0.1)
            counts.append(len(active))
            active.remove(threading.current_thread())

    threads = [threading.Thread(target=write, args=[entity]) for entity in entities]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    return counts


def test_only_the_first_write_of_a_field_goes_alone():
    uses = FirstUses()
    most_at_once(uses, PLAIN)

    first, *others = most_at_once(uses, *[CLASSIFIED] * 4)

    assert (first, max(others)) == (1, 3)


def test_a_write_that_fails_was_not_the_first():
    uses = FirstUses()
    with pytest.raises(OSError, match="lost"), uses.one_at_a_time("POST", "v2/entity/bulk", {"entities": [CLASSIFIED]}):
        raise OSError("lost")

    assert most_at_once(uses, CLASSIFIED, CLASSIFIED)[0] == 1


class Damaged:
    """Shows the classifications of some entities as Atlas shows damaged ones, until they are removed."""

    def __init__(self, *entities):
        self.guids = {entity["guid"] for entity in entities}

    def __call__(self, request):
        if request.method == "DELETE" and "/classification/" in request.path:
            self.guids.discard(request.path.split("/")[-3])
        if request.is_write or not ("/entity/" in request.path or "/search/" in request.path):
            return None
        reply = request.forward().json()
        for entity in (*reply.get("entities", ()), *reply.get("referredEntities", {}).values()):
            for each in entity.get("classifications", ()):
                if each["entityGuid"] in self.guids:
                    del each["entityGuid"], each["entityStatus"]
                    each.update(propagate=True, removePropagationsOnEntityDelete=True)
        return Reply(200, reply)


def searches_for_damage(proxy):
    queries = (json.loads(request.body) for request in proxy.requests if request.path.endswith("search/basic"))
    return [
        each for each in queries if each["typeName"] == "Referenceable" and each.get("includeClassificationAttributes")
    ]


def test_sync_repairs_ours_once_and_leaves_peoples(lake, atlas, proxy):
    lake.add("t", Column("ours", "string", tags=tags(tier="gold")), "theirs")
    lake.add_view("v", "SELECT ours FROM t", "ours")
    lake.sync()
    atlas.add_classification(lake.entity("t.theirs"), "Reviewed", {"by": "stewards"})
    atlas.delete(atlas.get("atlas_bridge_run", NOTE))
    atlas.await_search()
    proxy.clear()
    proxy.hook = damaged = Damaged(lake.entity("t.ours"), lake.entity("t.theirs"))

    report = lake.sync()

    assert (report.counts["classifications_repaired"], damaged.guids) == (1, {lake.entity("t.theirs")["guid"]})
    (repaired,) = lake.entity("t.ours")["classifications"]
    assert (repaired["attributes"], repaired["propagate"], lake.inherited("v.ours")) == (
        {"value": "gold"},
        False,
        set(),
    )
    assert [query.get("entityFilters") for query in searches_for_damage(proxy)] == [IS_CLASSIFIED]
    proxy.clear()
    lake.sync()
    assert (proxy.writes, [request for request in proxy.requests if b"_CLASSIFIED" in request.body]) == ([], [])
    assert searches_for_damage(proxy) == []
