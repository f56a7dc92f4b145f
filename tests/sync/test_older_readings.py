"""A run that has read the source before another never undoes what that one wrote."""

import pytest

from bridge.model import Column, Container, Scope
from tests.support.memory import MemoryCatalog, MemorySource
from tests.sync.builders import table, tags

BY_NAME = Scope("mem", "shop", "users", exact=True)
EMAIL = Column("email", "string", tags=tags(level="low"))
FIRST = table("users", EMAIL, stable_id="uuid")
OLDER = FIRST._replace(description="Older")
NEWER = {
    "raised": OLDER._replace(columns=(EMAIL._replace(tags=tags(level="high")), Column("ssn", "string"))),
    "described": OLDER._replace(description="Newer"),
    "untagged": OLDER._replace(columns=(EMAIL._replace(tags=()),)),
    "renamed": OLDER._replace(name="people"),
}


@pytest.fixture
def event(catalog, atlas_settings):
    """Changes the source, and applies that as another process would."""
    other = MemoryCatalog(atlas_settings, catalog.namespace)

    def event(record):
        catalog.tables = other.tables = {"shop": {record.name: record}}
        other.containers = catalog.containers
        other.sync(BY_NAME._replace(table=record.name), Scope("mem", "shop", exact=True))

    catalog.put("shop", FIRST)
    catalog.sync()
    catalog.put("shop", OLDER)
    return event


@pytest.mark.parametrize(
    ("scopes", "change"),
    [*(([], change) for change in NEWER), ([BY_NAME], "raised")],
    ids=[*NEWER, "raised during an event"],
)
def test_it_writes_nothing_over_a_newer_one(catalog, proxy, event, monkeypatch, scopes, change):
    method = "tables_named" if scopes else "tables"
    read, pending = getattr(MemorySource, method), [NEWER[change]]

    def read_then_change(*arguments):
        answers = list(read(*arguments))
        if pending:
            event(pending.pop())
        return answers

    monkeypatch.setattr(MemorySource, method, read_then_change)
    proxy.clear()

    report = catalog.sync(*scopes)

    assert (pending, report.changes) == ([], [])
    assert [write.path for write in proxy.writes if b"hive_" in write.body or "classification" in write.path] == []
    assert catalog.sync(backfill=True, dry_run=True).changes == []


def test_it_does_not_lower_a_databases_tag_again(catalog, atlas, entity, event, monkeypatch):
    read, pending = MemorySource.database, [Container("shop", tags=tags(level="high"))]

    def read_then_change(source, name):
        answer = read(source, name)
        if pending:
            catalog.containers["shop"] = pending.pop()
            event(OLDER)
        return answer

    catalog.containers["shop"] = Container("shop", tags=tags(level="low"))
    monkeypatch.setattr(MemorySource, "database", read_then_change)

    catalog.sync(Scope("mem", "shop", exact=True))

    assert atlas.classifications(entity("shop")) == {"tag_level": {"value": "high"}}


def test_it_drops_nothing_that_was_added_just_before_its_lock(catalog, atlas, entity, proxy, event):
    def overtake(request):
        if request.is_write:
            proxy.hook = None
            event(NEWER["raised"])
            guids.update(column["guid"] for column in atlas.columns(entity("shop.users")))

    guids = set()
    catalog.put("shop", table("users", "other", stable_id="uuid"))
    proxy.hook = overtake

    report = catalog.sync(BY_NAME)

    assert {column["guid"] for column in atlas.columns(entity("shop.users"))} == guids
    assert (len(guids), report.changes) == (2, [])


def test_an_undisturbed_change_that_takes_nothing_away_is_read_once(catalog, event, monkeypatch):
    asked = []
    monkeypatch.setattr(MemorySource, "tables_named", lambda source, database, names: asked.extend(names) or ())

    assert (catalog.sync().counts["tables_changed"], asked) == (1, [])
