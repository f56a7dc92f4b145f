"""Of a changed wide table only an excerpt is read, and Atlas ends as it would after a reading in full."""

import pytest

from bridge.model import Column, Flow, Part, Reference, Scope
from bridge.model.shape import HIVE_STORAGE
from bridge.state.ownership import ownership_of
from tests.sync.builders import assert_curated, curate, table, tags

WIDTH = 60
ALONE = Scope("mem", "shop", "wide", exact=True)
KEY = Column("day", "date", partition_key=True)
COLUMNS = [Column(f"c{n}", "int", stable_id=str(n), tags=tags(level="high") * (n % 10 == 0)) for n in range(WIDTH)]


@pytest.fixture
def wide(catalog, atlas, proxy, monkeypatch):
    """Call it with the columns that replace those of their positions. It syncs, and tells whether all were read."""
    monkeypatch.setattr("bridge.sync.planning.excerpts.WIDE_FROM", WIDTH - 10)
    columns = dict(enumerate(COLUMNS))

    def change(changes, *scopes):
        columns.update(changes)
        storage = Part(HIVE_STORAGE, "storage", {"compressed": False})
        catalog.put("shop", table("wide", *filter(None, columns.values()), KEY, parts=(storage,)))
        atlas.await_search()
        proxy.clear()
        change.report = catalog.sync(*scopes)
        return any("minExtInfo=false" in request.target for request in proxy.requests)

    change({0: COLUMNS[0]._replace(description="The first")})
    return change


def record(entity):
    return ownership_of(entity("shop.wide")["businessAttributes"]["atlas_bridge"], "memory")


@pytest.mark.parametrize("scopes", [(), (ALONE,)])
def test_the_other_columns_are_not_read_and_keep_all_that_they_have(catalog, atlas, entity, proxy, wide, scopes):
    assert wide({WIDTH - 1: None})
    curate(atlas, entity("shop.wide.c1"))
    curate(atlas, entity("shop.wide.c2"))
    before = record(entity)

    assert not wide({1: COLUMNS[1]._replace(type="string", tags=tags(pii="x"))}, *scopes)
    assert {(each.action, each.column) for each in wide.report.changes[0].details} == {("change", "c1"), ("add", "c1")}
    assert not wide({WIDTH: Column("new", "int", stable_id="new", tags=tags(pii="x"))}, *scopes)
    assert not wide({})  # Our own edits are no reason to read it either.

    assert entity("shop.wide.new")["attributes"]["description"] == ""
    assert atlas.classifications(entity("shop.wide.new")) == {"tag_pii": {"value": "x"}}
    assert_curated(atlas, entity("shop.wide.c1"))
    assert_curated(atlas, entity("shop.wide.c2"))
    after = record(entity)
    assert (after.dropped, after.pinned.items() >= before.pinned.items()) == ((f".c{WIDTH - 1}",), True)
    assert (catalog.sync(backfill=True).changes, record(entity).lock) == ([], after.lock)


def test_the_bytes_read_do_not_include_the_other_columns(catalog, proxy, wide):
    def about_members():
        return sum(request.reply_bytes for request in proxy.requests if "minExtInfo" in request.target)

    wide({1: COLUMNS[1]._replace(description="Changed")}, ALONE)
    excerpt, requests = about_members(), len(proxy.requests_of_the_run)
    proxy.clear()
    catalog.sync(ALONE, backfill=True)

    assert excerpt < about_members() / 10 and requests <= 13


def test_a_loss_a_rename_and_drift_have_it_read_in_full(atlas, entity, wide):
    assert wide({10: COLUMNS[10]._replace(tags=())}, ALONE)
    assert atlas.classifications(entity("shop.wide.c10")) == {}
    guids = [entity(f"shop.wide.c{n}")["guid"] for n in (3, 4)]
    assert wide({3: COLUMNS[3]._replace(name="c4"), 4: COLUMNS[4]._replace(name="c3")}, ALONE)
    assert [entity(f"shop.wide.c{n}")["guid"] for n in (4, 3)] == guids
    atlas.remove_classification(entity("shop.wide.c20"), "tag_level")
    assert wide({1: COLUMNS[1]._replace(description="Changed")}, ALONE)
    assert atlas.classifications(entity("shop.wide.c20")) == {"tag_level": {"value": "high"}}


def test_a_new_column_takes_peoples_work_from_one_that_only_a_hook_wrote(catalog, atlas, entity, wide, monkeypatch):
    monkeypatch.setattr("bridge.sync.drift.Drift.affects", lambda *_: False)  # As once its checkpoint has moved on.
    parent = {"table": {"guid": entity("shop.wide")["guid"], "relationshipType": "hive_table_columns"}}
    atlas.create("hive_column", catalog.name("shop.wide.late"), parent, type="int")
    curate(atlas, hooked := entity("shop.wide.late"))
    atlas.delete(hooked)

    wide({WIDTH: Column("late", "int")}, ALONE)

    assert_curated(atlas, entity("shop.wide.late"))


def test_a_breaking_change_names_what_reads_the_table(catalog, wide):
    ends = [(Reference("memory", catalog.namespace, ("shop", name)),) for name in ("wide", "copy")]
    catalog.put("shop", table("copy", "id", flows=(Flow("copy", "copy", "JOB", *ends),)))
    catalog.sync()

    wide({1: COLUMNS[1]._replace(type="boolean")}, ALONE)

    assert [each.name for each in wide.report.impact[0].dependents] == [catalog.name("shop.copy")]
