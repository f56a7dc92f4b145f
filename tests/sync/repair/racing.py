"""Makes, by real races, what only racing writers leave in Atlas."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import repeat
from threading import Barrier, BrokenBarrierError, Event

import pytest

from bridge.sync import run
from tests.support.atlas import AtlasRefusal, qualified_name


def released_together(name):
    """A hook that holds the first three requests that create `name`, until all have come."""
    met = Event()
    barrier = Barrier(3, action=met.set)

    def hold(request):
        if request.is_write and f'"{name}"'.encode() in request.body and not met.is_set():
            with suppress(BrokenBarrierError):
                barrier.wait(timeout=5)

    return hold


def race(catalog, atlas, proxy, type_name, change):
    """Let three runs meet until Atlas holds a duplicate, and return the guids of its copies.

    The one that Atlas finds by name comes first. From 2.2 on, people can set no properties on the others.
    """
    for attempt in range(40):
        name = change(attempt)
        proxy.hook = released_together(name)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(run, [catalog.load_config() for _ in range(3)]))
        proxy.hook = None
        copies = [item["guid"] for item in atlas.active(type_name, name) if item["attributes"]["qualifiedName"] == name]
        if len(copies) > 1:
            holder = atlas.get(type_name, name)["guid"]
            return name, sorted(copies, key=lambda guid: guid != holder)
    raise AssertionError("forty races made no duplicate")


def name_alike(atlas, entities, name):
    """Atlas lets entities take one name if their requests overlap. In the end it finds the last of them by it."""

    def rename(entity, name):
        with suppress(AtlasRefusal):
            atlas.set_attribute(entity, "qualifiedName", name)

    for _ in range(300):
        for entity in entities:
            rename(entity, entity["guid"])
        with ThreadPoolExecutor(len(entities)) as pool:
            list(pool.map(rename, entities, repeat(name)))
        is_shared = {qualified_name(atlas.by_guid(entity)) for entity in entities} == {name}
        if is_shared and atlas.get(entities[-1]["typeName"], name)["guid"] == entities[-1]["guid"]:
            return
    pytest.fail("the writers never met")


def link_twice(atlas, child, link, owner, other, live_edges):
    """Move a child away and back, which leaves a dead edge. Threads that move it at once leave several live ones."""

    def move(to):
        attributes = {name: value for name, value in child["attributes"].items() if isinstance(value, str)}
        entity = {"typeName": child["typeName"], "guid": child["guid"], "attributes": attributes}
        with suppress(AtlasRefusal):
            atlas.call("POST", "entity", {"entity": entity | {"relationshipAttributes": {link: {"guid": to}}}})

    for _ in range(100):
        move(other["guid"])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(move, [owner["guid"]] * (1 if live_edges == 1 else 4)))
        if times_listed(atlas, child, owner) >= live_edges:
            return
    pytest.fail("the writers never met")


def times_listed(atlas, child, owner):
    listed = atlas.related(atlas.by_guid(owner), {"hive_column": "columns", "hive_table": "tables"}[child["typeName"]])
    return [each["guid"] for each in listed].count(child["guid"])
