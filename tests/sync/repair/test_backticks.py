"""Hive entities that the first release named in backticks take the hook's spelling in place."""

from contextlib import closing

import pytest

from bridge.cli.assets import connected, find_assets
from bridge.forget.forgetting import Forgetting
from bridge.graph.history import deleted_tables
from bridge.model import Scope
from tests.support.atlas import qualified_name
from tests.support.proxy import Fault
from tests.sync.builders import assert_curated, curate
from tests.sync.repair.backticks import CARD, GONE, OLD, ORDERS, USERS, put_stored, readers

TABLE, COLUMN = "shop#1.orders@eu", "shop#1.orders@eu.card#"
LIVE = ("shop#1", TABLE, COLUMN, f"{TABLE}.id", f"{TABLE}.e@mail", f"{TABLE}.day#", "crm.users.card#")
BY_NAME = [Scope("mem", "shop#1", "orders@eu", exact=True), Scope("mem", "crm", "users", exact=True)]
SCOPES = pytest.mark.parametrize("scopes", [[], BY_NAME], ids=["whole", "by name"])


@pytest.fixture
def guids(atlas, atlas_settings, namespace):
    return put_stored(atlas, atlas_settings, namespace)


@pytest.fixture
def both(catalog, namespace, guids):
    return readers(catalog.atlas_settings, namespace)


@pytest.fixture
def first(both):
    return both[0]


@pytest.fixture
def assert_migrated(atlas, entity, guids, namespace, both, proxy):
    """Each has its guid under the new name, and no reader has anything left to write."""

    def assert_migrated():
        assert {path: (entity(path) or {}).get("guid") for path in LIVE} == {path: guids[path] for path in LIVE}
        assert qualified_name(atlas.by_guid(guids[f"{TABLE}_storage"])) == f"{TABLE}@{namespace}_storage"
        both[0].sync()
        both[1].sync("mem/shop#1")
        proxy.clear()
        both[0].sync()
        for catalog in both:
            catalog.sync("mem/shop#1", backfill=True)
        assert proxy.writes == []

    return assert_migrated


@SCOPES
def test_names_change_and_nothing_else(atlas, guids, first, assert_migrated, proxy, scopes):
    for path in ("shop#1", TABLE, COLUMN):
        curate(atlas, guids[path])
    plan = first.sync(*scopes, dry_run=True, fail_on="breaking")
    assert proxy.writes == []

    report = first.sync(*scopes, fail_on="breaking")

    for changes in (plan.changes, report.changes):
        assert {change.action for change in changes} == {"change"}
        assert {detail[:3] for c in changes for detail in c.details} == {("change", "attribute", "qualifiedName")}
    assert report.warnings == plan.warnings == []
    proxy.clear()
    first.sync(*scopes)
    assert proxy.writes == []
    assert_migrated()
    for path in ("shop#1", TABLE, COLUMN):
        assert_curated(atlas, guids[path])


@pytest.mark.parametrize("leader", [0, 1], ids=["first reader", "second reader"])
def test_each_reader_still_knows_its_own_tags(atlas, guids, both, leader):
    def tagged():
        return [name for name in ("card#", "e@mail") if atlas.classifications(guids[f"{TABLE}.{name}"])]

    both[leader].sync("mem/shop#1")
    assert qualified_name(atlas.by_guid(guids[COLUMN])) == both[0].name(COLUMN)
    assert tagged() == ["card#", "e@mail"]

    for catalog, left in zip(both, (["e@mail"], []), strict=True):
        orders = catalog.tables["shop#1"][ORDERS.name]
        catalog.put("shop#1", orders._replace(columns=tuple(column._replace(tags=()) for column in orders.columns)))
        catalog.sync("mem/shop#1", allow_deletes=5)
        assert tagged() == left


@pytest.mark.parametrize("writes", range(7))
def test_a_killed_migration_is_finished(first, proxy, assert_migrated, writes):
    first.atlas_settings["retries"] = 0
    passed = []

    def cut(request):
        if request.is_write or len(passed) > writes:
            passed.append(request)
        return Fault.RESET if len(passed) > writes else None

    proxy.hook = cut
    first.sync("mem/shop#1", expect=1)
    proxy.hook = None
    del first.atlas_settings["retries"]

    first.sync()

    assert_migrated()


@pytest.mark.parametrize("scopes", [[], [*BY_NAME, Scope("mem", "shop#1", "gone#", exact=True), "mem/past#"]])
def test_what_returns_takes_peoples_work_from_its_deleted_predecessor(atlas, entity, first, scopes):
    untagged = GONE._replace(columns=(GONE.columns[0]._replace(tags=()),))
    first.put("shop#1", untagged, ORDERS._replace(columns=(*ORDERS.columns, OLD._replace(tags=()))))
    first.put("past#")

    first.sync(*scopes)

    for path in ("past#", "shop#1.gone#", "shop#1.gone#.ssn#", f"{TABLE}.old#"):
        assert (atlas.labels(entity(path)), atlas.classifications(entity(path))) == ({"gold"}, {})


def test_a_column_may_be_renamed_or_made_a_key_at_the_same_time(atlas, entity, guids, first):
    curate(atlas, guids["crm.users.card#"])
    columns = (CARD._replace(name="pan#") if column is CARD else column for column in ORDERS.columns)
    first.put("shop#1", ORDERS._replace(columns=tuple(columns)))
    first.put("crm", USERS._replace(columns=(USERS.columns[0], CARD._replace(partition_key=True))))

    first.sync()

    assert entity(f"{TABLE}.pan#")["guid"] == guids[COLUMN]
    assert_curated(atlas, entity("crm.users.card#"))


def test_what_the_source_has_dropped_meanwhile_is_deleted(atlas, guids, first):
    del first.tables["shop#1"]

    first.sync(allow_deletes=5)

    assert {atlas.by_guid(guids[path])["status"] for path in ("shop#1", TABLE, COLUMN)} == {"DELETED"}


@pytest.fixture
def hook(atlas, first):
    """Writes an entity as the Hive hook would, and curates it."""

    def hook(type_name, path, parent=None, **attributes):
        up = {"hive_table": ("db", "hive_table_db"), "hive_column": ("table", "hive_table_columns")}.get(type_name)
        parents = {up[0]: {"guid": parent, "relationshipType": up[1]}} if up else {}
        made = atlas.create(type_name, first.name(path), parents, short_name=path.rpartition(".")[2], **attributes)
        curate(atlas, made)
        return made["guid"]

    return hook


@SCOPES
def test_the_hooks_twins_are_merged_into_ours(atlas, guids, first, hook, namespace, assert_migrated, scopes):
    database = hook("hive_db", "shop#1", clusterName=namespace)
    table = hook("hive_table", TABLE, database)
    twins = [database, table, hook("hive_column", COLUMN, table, type="string")]
    twins.append(hook("hive_column", "crm.users.card#", guids["crm.users"], type="string"))
    assert "add" not in {change.action for change in first.sync(*scopes, dry_run=True).changes}

    first.sync(*scopes)
    first.sync("mem/shop#1")

    assert {atlas.by_guid(twin)["status"] for twin in twins} == {"DELETED"}
    assert_migrated()
    for path in ("shop#1", TABLE, COLUMN, "crm.users.card#"):
        assert_curated(atlas, guids[path])
    assert "tag_pii" in atlas.classifications(guids[COLUMN])


def test_a_twin_that_replaced_our_column_takes_peoples_work_once(atlas, entity, guids, first):
    curate(atlas, guids["crm.users.card#"])
    listed = {"relationshipType": "hive_table_columns"}
    users = {"qualifiedName": first.name("crm.users"), "name": "users"}
    twin = {"qualifiedName": first.name("crm.users.card#"), "name": "card#", "type": "string"}
    entities = [
        {"typeName": "hive_table", "guid": guids["crm.users"], "attributes": users},
        {"typeName": "hive_column", "guid": "-1", "attributes": twin},
    ]
    entities[0]["relationshipAttributes"] = {"columns": [{"guid": g, **listed} for g in (guids["crm.users.id"], "-1")]}
    entities[1]["relationshipAttributes"] = {"table": {"guid": guids["crm.users"], **listed}}
    twin = atlas.call("POST", "entity/bulk", {"entities": entities})["guidAssignments"]["-1"]
    assert atlas.by_guid(guids["crm.users.card#"])["status"] == "DELETED"

    first.sync()

    assert entity("crm.users.card#")["guid"] == twin
    assert_curated(atlas, twin)
    atlas.remove_classification(twin, "Reviewed")
    first.sync(backfill=True)
    assert atlas.classifications(twin).keys() == {"tag_pii"}


@pytest.mark.parametrize("is_migrated", [False, True])
def test_commands_find_them_by_scope_and_by_name(atlas, guids, first, is_migrated):
    first.sync(*([] if is_migrated else ["mem/crm"]))
    names = {
        "mem/shop#1/orders@eu/card#": COLUMN,
        "mem/shop*/orders*": TABLE,
        first.name(TABLE): TABLE,
        first.name(COLUMN): COLUMN,
    }
    with connected(config := first.load_config()) as (_, reader):
        for name, path in names.items():
            assert [asset.guid for asset in find_assets(config, reader, [name])] == [guids[path]]
        gone = deleted_tables(reader.client, "hive_table", first.name("shop#1.gone#"))
        assert [table.guid for table in gone] == [guids["shop#1.gone#"]]

    with closing(Forgetting(config, Scope.parse("mem/shop#1/orders@eu"), delete=False)) as forgetting:
        forgetting.preview()
        forgetting.carry_out()

    assert "memory" not in atlas.business_metadata(guids[TABLE])["atlas_bridge"]
