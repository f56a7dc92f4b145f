"""Racing writers make duplicates, and the next run merges them."""

import pytest

from bridge.atlas.stored import GROUP
from bridge.model import Column, Scope
from bridge.state.kept import Kept, kept_attributes, kept_in
from bridge.state.names import parked
from bridge.sync import Shard
from tests.support.atlas import qualified_name
from tests.support.memory import MemoryCatalog
from tests.support.proxy import Fault, Reply
from tests.sync.builders import assert_curated, curate, table, tags
from tests.sync.repair.racing import link_twice, name_alike, race

USERS = table("users", "id", Column("email", "string", tags=tags(pii="email")))
BY_NAME = Scope("mem", "shop", "users", exact=True)


@pytest.fixture
def no_merging(monkeypatch):
    """Keeps the racing runs from tidying up after each other. Call it to allow merging again."""
    monkeypatch.setattr("bridge.sync.repair.duplicates.find_duplicates", lambda _: [])
    return monkeypatch.undo


@pytest.mark.chance
@pytest.mark.parametrize("dies_at_delete", [False, True])
def test_duplicate_tables_become_one_with_all_that_people_added(catalog, atlas, proxy, no_merging, dies_at_delete):
    catalog.put("shop", USERS)
    catalog.sync()

    def add_table(attempt):
        catalog.put("shop", USERS._replace(name=f"users{attempt}"))
        return catalog.name(f"shop.users{attempt}")

    name, copies = race(catalog, atlas, proxy, "hive_table", add_table)
    curate(atlas, copies[0])
    curate(atlas, atlas.get("hive_column", name.replace("@", ".email@")))
    no_merging()
    if dies_at_delete:
        catalog.atlas_settings["retries"] = 0
        proxy.hook = lambda request: Fault.DROP_REPLY if request.method == "DELETE" else None
        catalog.sync(expect=1)
        proxy.hook = None

    assert catalog.sync().counts["duplicates_merged"] >= 1

    email = atlas.get("hive_column", name.replace("@", ".email@"))
    assert atlas.names("hive_table", name) == [name]
    assert atlas.column_names(atlas.get("hive_table", name)) == ["id", "email"]
    assert_curated(atlas, atlas.get("hive_table", name))
    assert_curated(atlas, email)
    assert atlas.classifications(email)["tag_pii"] == {"value": "email"}
    proxy.clear()
    catalog.sync(backfill=True)
    assert proxy.writes == []


@pytest.mark.chance
def test_duplicate_databases_become_one_with_all_their_tables(catalog, atlas, proxy, no_merging):
    def add_database(attempt):
        catalog.tables = {f"shop{attempt}": {"users": USERS}}
        return catalog.name(f"shop{attempt}")

    catalog.config = {}
    name, copies = race(catalog, atlas, proxy, "hive_db", add_database)
    for number, guid in enumerate(copies):
        atlas.create("hive_table", name.replace("@", f".hooked{number}@"), {"db": {"guid": guid}})
    curate(atlas, copies[0])
    no_merging()

    catalog.sync()

    assert atlas.names("hive_db", name) == [name]
    assert_curated(atlas, atlas.get("hive_db", name))
    assert len(atlas.related(atlas.get("hive_db", name), "tables")) == len(copies) + 1


def copy_of(atlas, original, **relationships):
    """A younger duplicate, under the name that a merge parks an entity at."""
    attributes = {name: value for name, value in original["attributes"].items() if isinstance(value, str | int)}
    name, label = attributes.pop("qualifiedName"), attributes.pop("name")
    return atlas.create(original["typeName"], parked(name, "0" * 8), relationships, short_name=label, **attributes)


@pytest.fixture
def twins(catalog, atlas, entity):
    """The column `email`, and a copy of it that has its cloud tag too."""
    catalog.put("shop", USERS)
    catalog.sync()
    email = entity("shop.users.email")
    copy = copy_of(atlas, email, table={"guid": entity("shop.users")["guid"], "relationshipType": "hive_table_columns"})
    atlas.add_classification(copy, "tag_pii", {"value": "email"})
    return email, copy


def test_the_oldest_column_is_kept_whichever_a_rival_has_parked(catalog, atlas, entity, twins):
    email, copy = twins
    curate(atlas, copy)
    shard = next(Shard(number, 7) for number in range(1, 8) if Shard(number, 7).takes("shop"))
    assert not shard.takes("")  # The one that takes what belongs to no database.

    catalog.sync(backfill=True, shard=shard)

    assert entity("shop.users.email")["guid"] == email["guid"]
    assert atlas.column_names(entity("shop.users")) == ["id", "email"]
    assert_curated(atlas, entity("shop.users.email"))


def test_a_kept_classification_has_the_origins_of_both_duplicates(catalog, atlas, twins):
    for column, origin in zip(twins, ("raw", "crm"), strict=True):
        entries = {"tag_pii": Kept((origin,), 1.0, guids=(f"guid-of-{origin}",))}
        atlas.set_business_metadata(column, GROUP, {"kept": kept_attributes(entries, "")["kept"]})

    catalog.sync(backfill=True)

    entry = kept_in(atlas.business_metadata(atlas.by_guid(twins[0]))[GROUP], "")["tag_pii"]
    assert (set(entry.origins), set(entry.guids)) == ({"raw", "crm"}, {"guid-of-raw", "guid-of-crm"})


def test_a_survivor_that_atlas_does_not_find_by_name_takes_peoples_work(catalog, atlas, entity, twins):
    curate(atlas, twins[1])
    name_alike(atlas, twins, qualified_name(twins[0]))

    catalog.sync(backfill=True)

    assert entity("shop.users.email")["guid"] == twins[0]["guid"]
    assert_curated(atlas, twins[0])


def test_duplicate_databases_hand_over_tables_that_are_duplicates_too(catalog, atlas, entity):
    catalog.put("shop", USERS)
    catalog.sync()
    shop, users = entity("shop"), entity("shop.users")
    other_shop = copy_of(atlas, shop)
    atlas.call("POST", f"entity/guid/{other_shop['guid']}/businessmetadata", shop["businessAttributes"], status=204)
    other_users = copy_of(atlas, users, db={"guid": other_shop["guid"]})
    curate(atlas, other_users)
    name_alike(atlas, [other_users, users], qualified_name(users))

    catalog.sync(backfill=True)

    assert [atlas.by_guid(each)["status"] for each in (other_shop, other_users)] == ["DELETED", "DELETED"]
    assert [each["guid"] for each in atlas.related(entity("shop"), "tables")] == [entity("shop.users")["guid"]]
    assert_curated(atlas, users)


def test_a_merge_that_fails_deletes_nothing(catalog, atlas, proxy, twins):
    curate(atlas, twins[1])
    proxy.hook = lambda request: Reply(400) if request.path.endswith("/labels") else None

    catalog.sync(backfill=True, expect=1)

    assert [atlas.by_guid(column)["status"] for column in twins] == ["ACTIVE", "ACTIVE"]


def test_a_column_that_a_rival_parks_after_our_merge_is_not_dropped(catalog, atlas, entity, proxy, twins):
    email, name = twins[0], catalog.name("shop.users.email")

    def park_again(request):
        if request.method != "PUT" or request.json() != name:
            return None
        proxy.hook, reply = None, request.forward()
        atlas.set_attribute(email, "qualifiedName", parked(name, email["guid"]))
        return reply

    proxy.hook = park_again
    catalog.sync(backfill=True)

    assert proxy.hook is None
    assert entity("shop.users.email")["guid"] == email["guid"]


def test_a_copy_that_is_made_during_a_merge_joins_it(catalog, atlas, entity, proxy, twins):
    email, name = twins[0], catalog.name("shop.users.email")
    parent = {"table": {"guid": entity("shop.users")["guid"], "relationshipType": "hive_table_columns"}}

    def create_once_parked(request):
        if request.method != "PUT" or request.json() != parked(name, email["guid"]):
            return None
        proxy.hook, reply = None, request.forward()
        curate(atlas, atlas.create("hive_column", name, parent, short_name="email", type="string"))
        return reply

    proxy.hook = create_once_parked
    catalog.sync(backfill=True)

    assert entity("shop.users.email")["guid"] == email["guid"]
    assert_curated(atlas, entity("shop.users.email"))


def test_the_columns_that_only_a_younger_table_has_move_to_the_older(catalog, atlas, entity):
    catalog.put("shop", table("users", "id"))
    catalog.sync()
    users = entity("shop.users")
    copy = copy_of(atlas, users, db={"guid": entity("shop")["guid"]})
    parent = {"table": {"guid": copy["guid"], "relationshipType": "hive_table_columns"}}
    email = atlas.create("hive_column", catalog.name("shop.users.email"), parent, short_name="email", type="string")
    link_twice(atlas, email, "table", copy, users, 2)
    catalog.put("shop", USERS)

    catalog.sync()

    assert (entity("shop.users")["guid"], entity("shop.users.email")["guid"]) == (users["guid"], email["guid"])
    assert atlas.column_names(users) == ["id", "email"]


@pytest.mark.parametrize("is_merged", [True, False], ids=["merged", "dropped-from-a-rivals-list"])
def test_a_deleted_duplicate_hands_no_cloud_tag_on(catalog, atlas, proxy, twins, is_merged):
    def load(*columns, **options):
        catalog.put("shop", table("users", "id", *columns))
        catalog.sync(**options)

    name, untagged = qualified_name(twins[0]), Column("email", "string", stable_id="2")
    name_alike(atlas, twins, name)
    if not is_merged:
        atlas.delete(twins[1])
    load(untagged)
    proxy.clear()
    load(untagged, backfill=True)
    assert proxy.writes == []
    load(untagged._replace(name="mail"))

    load(untagged._replace(name="mail"), untagged._replace(stable_id="new"))

    assert atlas.classifications(atlas.get("hive_column", name)) == {}


def test_a_name_that_has_changed_hands_twice_gives_a_backfill_nothing_to_do(catalog, proxy):
    for columns in ((), USERS.columns[1:], (), ("email",), (), ("email",)):
        catalog.put("shop", table("users", "id", *columns))
        catalog.sync()
    proxy.clear()

    catalog.sync(backfill=True)

    assert proxy.writes == []


def test_a_refused_merge_costs_only_its_table(catalog, atlas, entity, proxy, twins):
    atlas.add_label(twins[1], "gold")
    catalog.put("shop", USERS._replace(name="later"))
    proxy.hook = lambda request: Reply(400) if request.path.endswith("/labels") else None

    report = catalog.sync(backfill=True, expect=1)

    assert [str(failure.scope) for failure in report.failures] == ["mem/shop/users"]
    assert sum(request.path.endswith("/labels") for request in proxy.writes) == 1
    assert "tag_pii" in atlas.classifications(entity("shop.later.email"))


def test_another_catalogs_table_that_took_a_parked_name_stays(catalog, atlas, entity):
    catalog.put("shop", USERS)
    catalog.put("other")
    catalog.sync()
    users, name = entity("shop.users"), catalog.name("shop.users")
    atlas.set_attribute(users, "qualifiedName", parked(name, users["guid"]))
    theirs = atlas.create("hive_table", name, {"db": {"guid": entity("other")["guid"]}})
    atlas.call("POST", f"entity/guid/{theirs['guid']}/businessmetadata", {GROUP: {"catalog": "theirs"}}, status=204)

    report = catalog.sync(expect=1)

    assert "belongs to the catalog theirs" in report.failures[0].cause
    assert atlas.by_guid(theirs)["status"] == "ACTIVE"


@pytest.fixture
def twin_tables(catalog, atlas, entity):
    """Syncs two versions of `users` into two tables, of which the younger has the name. Returns the older entities."""

    def twin_tables(older, younger):
        catalog.put("shop", older)
        catalog.sync()
        users = entity("shop.users")
        entities = [users, *atlas.columns(users)]
        for each in entities:
            atlas.set_attribute(each, "qualifiedName", "hidden" + qualified_name(each))
        catalog.put("shop", younger)
        catalog.sync(BY_NAME)
        for each in entities:
            is_taken = atlas.get(each["typeName"], name := qualified_name(each))
            atlas.set_attribute(each, "qualifiedName", parked(name, each["guid"]) if is_taken else name)
        return entities

    return twin_tables


@pytest.mark.parametrize("moment", ["parking", "moving", "deleting"])
def test_a_run_by_name_in_the_middle_of_a_merge_costs_no_column(
    catalog, atlas, atlas_settings, entity, proxy, twin_tables, moment
):
    wider = table("users", *USERS.columns, "phone")
    users, *columns = twin_tables(USERS, wider)
    younger, phone = entity("shop.users")["guid"], entity("shop.users.phone")
    rival = MemoryCatalog(atlas_settings, catalog.namespace)
    rival.put("shop", wider)

    def meanwhile(request):
        moments = {
            "parking": request.method == "PUT" and users["guid"] in request.path,
            "moving": request.method == "PUT" and phone["guid"] in request.path,
            "deleting": request.method == "DELETE" and younger in request.target,
        }
        if moments[moment]:
            proxy.hook = None
            rival.sync(BY_NAME)

    proxy.hook = meanwhile
    catalog.sync()

    assert proxy.hook is None
    assert atlas.names("hive_table", catalog.namespace) == [catalog.name("shop.users")]
    assert [each["guid"] for each in atlas.columns(users)] == [each["guid"] for each in (*columns, phone)]


def test_a_column_that_only_the_younger_table_has_renamed_keeps_what_people_added(catalog, atlas, entity, twin_tables):
    email, phone = Column("email", "string", stable_id="2"), Column("phone", "string", stable_id="3")
    twin_tables(table("users", email), table("users", email._replace(name="mail", tags=tags(pii="email")), phone))
    curate(atlas, entity("shop.users.mail"))
    curate(atlas, entity("shop.users.phone"))
    catalog.put("shop", table("users", email._replace(name="mail"), phone._replace(name="mobile")))

    catalog.sync()

    assert atlas.column_names(entity("shop.users")) == ["mail", "mobile"]
    assert_curated(atlas, entity("shop.users.mail"))
    assert_curated(atlas, entity("shop.users.mobile"))
    assert "tag_pii" not in atlas.classifications(entity("shop.users.mail"))


def test_a_column_that_joins_a_table_as_it_is_merged_away_moves_too(catalog, atlas, entity, proxy, twin_tables):
    twin_tables(USERS, USERS)
    parent = {"table": {"guid": entity("shop.users")["guid"], "relationshipType": "hive_table_columns"}}
    late = []

    def add_column(request):
        if request.is_write and not late:
            late.append(atlas.create("hive_column", catalog.name("shop.users.late"), parent, type="string"))

    catalog.put("shop", table("users", *USERS.columns, "late"))
    proxy.hook = add_column
    catalog.sync()

    assert entity("shop.users.late")["guid"] == late[0]["guid"]


def test_a_column_that_returns_is_no_duplicate_to_a_second_reader(catalog, proxy):
    second = MemoryCatalog(catalog.atlas_settings, catalog.namespace, reader="second")
    second.put("shop", table("users", "id", "email"))
    second.sync()
    for columns in (("id", "email"), ("id",), ("id", "email")):
        catalog.put("shop", table("users", *columns))
        catalog.sync()
    proxy.clear()

    assert second.sync(backfill=True).changes == []

    assert all(write.path.endswith("businessmetadata") for write in proxy.writes)  # The drop voided its fingerprint.
