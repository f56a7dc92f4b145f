"""What people add outlives every sync."""

import pytest

from bridge.model import Column, Scope
from tests.support.memory import MemoryCatalog
from tests.support.proxy import Reply
from tests.sync.builders import assert_curated, curate, table, tags

EMAIL = Column("email", "string", tags=tags(pii="email"), stable_id="2")
USERS = table("users", Column("id", "int", stable_id="1"), EMAIL, incarnation="first")


@pytest.fixture
def curated(catalog, atlas, entity):
    catalog.put("shop", USERS)
    catalog.sync()
    for path in ("shop.users", "shop.users.email"):
        curate(atlas, entity(path))
    return entity("shop.users.email")["guid"]


def test_it_survives_an_update(catalog, atlas, entity, curated):
    atlas.set_attribute(entity("shop.users"), "description", "Written by hand")
    catalog.put("shop", table("users", Column("email", "varchar(80)"), "name", owner="crm", incarnation="first"))

    catalog.sync()

    assert_curated(atlas, entity("shop.users"))
    assert_curated(atlas, entity("shop.users.email"))
    assert entity("shop.users")["attributes"]["description"] == "Written by hand"
    assert "tag_pii" not in atlas.classifications(entity("shop.users.email"))


def test_it_returns_with_a_column_but_old_cloud_tags_do_not(catalog, atlas, entity, curated):
    catalog.put("shop", USERS._replace(columns=USERS.columns[:1]))
    catalog.sync()
    assert entity("shop.users.email") is None
    catalog.put("shop", table("users", "id", "email", incarnation="first"))

    catalog.sync()

    assert_curated(atlas, entity("shop.users.email"))
    assert "tag_pii" not in atlas.classifications(entity("shop.users.email"))


def test_it_follows_a_column_into_the_partition_keys_and_back(catalog, atlas, entity, curated):
    for is_key in (True, False):
        catalog.put("shop", USERS._replace(columns=(USERS.columns[0], EMAIL._replace(partition_key=is_key))))
        catalog.sync()

        assert atlas.column_names(entity("shop.users"), "partitionKeys") == (["email"] if is_key else [])
        assert atlas.column_names(entity("shop.users")) == (["id"] if is_key else ["id", "email"])
        assert_curated(atlas, entity("shop.users.email"))
        assert atlas.classifications(entity("shop.users.email"))["tag_pii"] == {"value": "email"}


def test_a_column_renamed_under_its_id_keeps_its_guid(catalog, atlas, entity, curated):
    catalog.put("shop", USERS._replace(columns=(EMAIL._replace(name="contact"), Column("email", "int", stable_id="3"))))

    catalog.sync()

    assert entity("shop.users.contact")["guid"] == curated
    assert_curated(atlas, curated)
    assert atlas.classifications(entity("shop.users.email")) == {}
    catalog.put("shop", USERS._replace(columns=(EMAIL._replace(name="contact", tags=()),)))
    catalog.sync()
    assert atlas.classifications(curated).keys() == {"Reviewed"}


def test_two_columns_can_swap_names(catalog, atlas, entity, curated):
    catalog.put("shop", USERS._replace(columns=(Column("email", "int", stable_id="1"), EMAIL._replace(name="id"))))

    catalog.sync()

    assert entity("shop.users.id")["guid"] == curated
    assert atlas.classifications(entity("shop.users.email")) == {}


def test_ids_start_again_in_a_rebuilt_table(catalog, entity, curated):
    columns = (EMAIL._replace(stable_id="1"), Column("country", "string", stable_id="2"))
    catalog.put("shop", table("users", *columns, incarnation="second"))

    catalog.sync()

    assert entity("shop.users.email")["guid"] == curated


@pytest.mark.parametrize("scope", ["mem", Scope("mem", "shop", "users", exact=True)], ids=["listed", "named"])
@pytest.mark.parametrize("with_database", [False, True])
def test_it_returns_with_a_deleted_table(catalog, atlas, entity, curated, scope, with_database):
    catalog.tables = {} if with_database else {"shop": {}}
    catalog.sync()
    assert entity("shop.users") is None
    assert (entity("shop") is None) == with_database
    catalog.put("shop", USERS._replace(incarnation="second"))

    catalog.sync(scope)

    assert_curated(atlas, entity("shop.users"))
    assert_curated(atlas, entity("shop.users.email"))
    catalog.put("shop", table("users", "id", "email", incarnation="second"))
    catalog.sync()
    assert atlas.classifications(entity("shop.users.email")).keys() == {"Reviewed"}


def test_a_table_renamed_under_its_id_keeps_its_guid(catalog, atlas, entity):
    catalog.put("shop", USERS._replace(stable_id="uuid"))
    catalog.sync()
    guids = entity("shop.users")["guid"], entity("shop.users.email")["guid"]
    catalog.tables = {"shop": {}}
    catalog.put("crm", USERS._replace(name="people", stable_id="uuid"))

    catalog.sync()

    assert (entity("crm.people")["guid"], entity("crm.people.email")["guid"]) == guids
    assert atlas.related(guids[0], "db")[0]["guid"] == entity("crm")["guid"]
    assert entity("shop.users") is None


def test_a_tag_that_a_person_added_first_is_never_removed(catalog, atlas, entity):
    catalog.config["tags"] = {"define": {"PII": {}}, "rules": [{"key": "pii", "classification": "PII"}]}
    catalog.put("shop", table("users", "email"))
    catalog.sync()
    atlas.add_classification(entity("shop.users.email"), "PII")

    for columns in ((EMAIL,), ("email",)):
        catalog.put("shop", table("users", *columns))
        catalog.sync()

    assert "PII" in atlas.classifications(entity("shop.users.email"))


def test_a_table_that_a_hook_wrote_is_adopted(catalog, atlas, entity):
    database = atlas.create("hive_db", catalog.name("shop"), clusterName="emr")
    hooked = atlas.create("hive_table", catalog.name("shop.users"), {"db": {"guid": database["guid"]}}, owner="hive")
    catalog.put("shop", USERS)

    catalog.sync()

    assert entity("shop.users")["guid"] == hooked["guid"]
    assert entity("shop.users")["attributes"]["owner"] == "hive"
    assert atlas.classifications(entity("shop.users.email")) == {"tag_pii": {"value": "email"}}


def test_a_tag_goes_only_when_no_reader_claims_it(catalog, atlas, atlas_settings, entity, proxy):
    second = MemoryCatalog(catalog.atlas_settings, catalog.namespace, reader="second")
    catalog.put("shop", USERS._replace(description="Only the first reader knows this"))
    second.put("shop", USERS)
    catalog.sync()
    second.sync()
    proxy.clear()
    catalog.sync()
    second.sync()
    assert proxy.writes == []
    assert entity("shop.users")["attributes"]["description"] == "Only the first reader knows this"

    for reader, remaining in ((catalog, {"tag_pii"}), (second, set())):
        reader.put("shop", table("users", "id", "email", incarnation="first"))
        reader.sync()
        assert atlas.classifications(entity("shop.users.email")).keys() == remaining


@pytest.mark.parametrize("detour", ["renamed", "renamed-at-once", "deleted"])
def test_it_returns_with_a_column_that_its_table_went_on_without(catalog, atlas, entity, curated, detour):
    users = USERS._replace(stable_id="uuid")
    without = users._replace(columns=USERS.columns[:1])
    later = without if detour == "deleted" else without._replace(name="people")
    for record in ({"renamed": without, "renamed-at-once": users, "deleted": None}[detour], later):
        catalog.tables = {"shop": {record.name: record} if record else {}}
        catalog.sync()
    catalog.put("shop", later._replace(columns=(*later.columns, EMAIL._replace(tags=()))))

    catalog.sync()

    assert_curated(atlas, entity(f"shop.{later.name}.email"))
    assert atlas.classifications(entity(f"shop.{later.name}.email")).keys() == {"Reviewed"}


@pytest.mark.parametrize("scope", ["mem", Scope("mem", "shop", "users", exact=True)], ids=["listed", "named"])
def test_it_returns_with_a_table_that_a_hook_created_again(catalog, atlas, entity, curated, scope):
    curate(atlas, entity("shop.users.id"))
    atlas.delete(entity("shop.users"))
    hooked = atlas.create("hive_table", catalog.name("shop.users"), {"db": {"guid": entity("shop")["guid"]}})
    parent = {"table": {"guid": hooked["guid"], "relationshipType": "hive_table_columns"}}
    atlas.create("hive_column", catalog.name("shop.users.email"), parent, type="string")
    catalog.put("shop", table("users", "id", "email", incarnation="second"))

    catalog.sync(scope)

    for path in ("shop.users", "shop.users.id", "shop.users.email"):
        assert_curated(atlas, entity(path))
    assert atlas.classifications(entity("shop.users.email")).keys() == {"Reviewed"}


def test_a_hooks_table_takes_nothing_from_one_that_was_never_ours(catalog, atlas, entity):
    catalog.put("shop")
    catalog.sync()
    parent = {"db": {"guid": entity("shop")["guid"]}}
    earlier = atlas.create("hive_table", catalog.name("shop.users"), parent, short_name="users")
    atlas.add_label(earlier, "gold")
    atlas.delete(earlier)
    atlas.create("hive_table", catalog.name("shop.users"), parent, short_name="users")
    catalog.put("shop", USERS)

    catalog.sync()

    assert atlas.labels(entity("shop.users")) == set()


@pytest.mark.parametrize("change", ["renamed", "database-deleted"])
def test_a_full_run_needs_no_search_index_to_find_it(catalog, atlas, entity, curated, proxy, change):
    users = USERS._replace(stable_id="uuid")
    catalog.tables = {"shop": {"users": users}} if change == "renamed" else {}
    catalog.sync()
    name = "people" if change == "renamed" else "users"
    catalog.tables = {"shop": {name: users._replace(name=name)}}
    proxy.hook = lambda request: (
        Reply(200, {}) if "/search/" in request.path and b"hive_table" in request.body else None
    )

    catalog.sync()

    assert_curated(atlas, entity(f"shop.{name}.email"))


def test_another_readers_tags_follow_a_renamed_column(catalog, atlas, entity):
    def sync(reader, *columns):
        reader.put("shop", table("users", *columns, incarnation="first"))
        reader.sync()

    second = MemoryCatalog(catalog.atlas_settings, catalog.namespace, reader="second")
    sync(catalog, EMAIL)
    sync(second, Column("email", "string", tags=tags(pii="email", tier="gold")))

    sync(catalog, EMAIL._replace(name="contact"))
    sync(catalog, EMAIL._replace(name="contact", tags=()))
    assert atlas.classifications(entity("shop.users.contact")).keys() == {"tag_pii", "tag_tier"}
    sync(second, "contact")
    assert atlas.classifications(entity("shop.users.contact")) == {}


@pytest.mark.parametrize("scope", ["mem", Scope("mem", "shop", exact=True)], ids=["listed", "named"])
def test_it_returns_with_a_table_in_a_database_that_a_hook_created_again(catalog, atlas, entity, curated, scope):
    atlas.delete(entity("shop.users"))
    atlas.delete(entity("shop"))
    database = atlas.create("hive_db", catalog.name("shop"), short_name="shop", clusterName=catalog.namespace)
    atlas.create("hive_table", catalog.name("shop.users"), {"db": {"guid": database["guid"]}}, short_name="users")

    catalog.sync(scope)

    assert_curated(atlas, entity("shop.users"))
    assert_curated(atlas, entity("shop.users.email"))


def test_a_table_that_a_hook_created_again_gets_its_lineage_from_one_event(catalog, atlas, entity):
    catalog.put("shop", table("users", location=f"s3://{catalog.namespace}/users"))
    catalog.sync()
    atlas.delete(entity("shop.users"))
    atlas.create("hive_table", catalog.name("shop.users"), {"db": {"guid": entity("shop")["guid"]}})

    catalog.sync(Scope("mem", "shop", "users", exact=True))

    assert len(atlas.related(entity("shop.users"), "outputFromProcesses")) == 1
