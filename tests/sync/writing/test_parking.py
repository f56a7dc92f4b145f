"""Names change hands so that Ranger follows. The fixture `catalog` compares the two once more in the end."""

import pytest

from bridge.model import Column
from bridge.state.names import is_parked, parked, true_name
from tests.support.atlas import qualified_name
from tests.support.proxy import Fault
from tests.sync.builders import table, tags


def column(name, number, **fields):
    """Its tag tells which column it is."""
    return Column(name, "string", tags=tags(pii=str(number)), stable_id=str(number), **fields)


BEFORE = (column("a", 1), column("b", 2), column("c", 3))
CHANGES = {
    "a new column takes a renamed one's name": (column("x", 1), *BEFORE[1:], column("a", 4)),
    "swap": (column("b", 1), column("a", 2), BEFORE[2]),
    "chain": (column("b", 1), column("c", 2), column("d", 3)),
    "onto a dropped column": (column("b", 1), BEFORE[2]),
    "swap with a move to the keys": (column("b", 1), column("a", 2, partition_key=True), BEFORE[2]),
}


@pytest.fixture
def load(catalog, atlas, entity, tagsync):
    """Syncs, and checks that each name has its column's tag, in Atlas and in Ranger."""
    catalog.source_settings = {"lineage": False}

    def load(*columns, name="users"):
        catalog.tables = {"shop": {name: table(name, *columns, stable_id="uuid", tags=tags(tier="gold"))}}
        catalog.sync(allow_deletes=10)
        guids = {each.stable_id: entity(f"shop.{name}.{each.name}")["guid"] for each in columns}
        for number, guid in guids.items():
            assert atlas.classifications(guid) == {"tag_pii": {"value": number}}
        tagsync.assert_in_step()
        assert tagsync.dropped == []
        return guids

    return load


@pytest.fixture
def die_once_parked(catalog, proxy):
    def die_once_parked(*columns):
        def cut(request):
            if b"~parked" in request.body:
                proxy.hook = lambda _: Fault.RESET

        catalog.put("shop", catalog.tables["shop"]["users"]._replace(columns=columns))
        catalog.atlas_settings["retries"], proxy.hook = 0, cut
        catalog.sync(expect=1)
        del catalog.atlas_settings["retries"]
        proxy.hook = None

    return die_once_parked


@pytest.mark.parametrize("name", ["users", "people"], ids=["in place", "as the table is renamed"])
@pytest.mark.parametrize("change", CHANGES)
def test_ranger_follows_the_change_and_a_later_drop(load, change, name):
    before = load(*BEFORE)

    after = load(*CHANGES[change], name=name)

    assert after["1"] == before["1"]
    load(*CHANGES[change][1:], name=name)


@pytest.mark.parametrize("by_first_release", [False, True])
@pytest.mark.parametrize("is_reverted", [False, True], ids=["finished", "reverted"])
@pytest.mark.parametrize("change", ["a new column takes a renamed one's name", "swap"])
def test_a_rename_that_was_killed_is_put_right(
    load, die_once_parked, atlas, entity, tagsync, change, is_reverted, by_first_release
):
    before = load(*BEFORE)
    die_once_parked(*CHANGES[change])
    aside = [each for each in atlas.columns(entity("shop.users")) if is_parked(qualified_name(each))]
    assert aside
    for each in aside if by_first_release else ():
        # Ranger, too, is left as it was then: it knows the column by its old name.
        for name in (old := true_name(qualified_name(each)), f"{old}#{each['guid']}"):
            atlas.set_attribute(each, "qualifiedName", name)
        tagsync.catch_up()
        tagsync.dropped.clear()

    after = load(*(BEFORE if is_reverted else CHANGES[change]))

    assert after.items() >= before.items()


def test_a_column_that_is_parked_for_a_rename_is_no_duplicate_of_the_next_holder(load, die_once_parked, atlas, entity):
    before, change = load(*BEFORE), CHANGES["a new column takes a renamed one's name"]
    die_once_parked(*change)
    users = entity("shop.users")
    parent = {"table": {"guid": users["guid"], "relationshipType": "hive_table_columns"}}
    name = qualified_name(users).replace("@", ".a@")
    hooked = atlas.create("hive_column", name, parent, short_name="a", type="string")

    assert load(*change) == before | {"4": hooked["guid"]}


@pytest.mark.parametrize("path", ["shop", "shop.users", "shop.users.a"])
def test_a_merge_that_the_first_release_left_is_finished(load, catalog, atlas, entity, tagsync, path):
    load(*BEFORE)
    guid = entity(path)["guid"]
    atlas.set_attribute(guid, "qualifiedName", f"{catalog.name(path)}~merging{guid[:8]}")

    catalog.sync(backfill=True)

    assert entity(path)["guid"] == guid


def test_a_name_of_the_source_that_looks_parked_is_refused(catalog, entity):
    lookalike = parked("a", "0123abcd")
    catalog.put("shop", table("odd", "a", lookalike), table("good", "a"))

    (failure,) = catalog.sync(expect=1).failures

    assert (str(failure.scope), "temporary names" in failure.cause) == ("mem/shop/odd", True)
    assert entity("shop.good") and not entity("shop.odd")
