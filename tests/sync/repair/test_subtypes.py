"""A hook's entities whose types are subtypes of ours, as Cloudera's Iceberg tables are."""

from contextlib import closing

import pytest

from bridge.forget.forgetting import Forgetting
from bridge.model import Column, Scope
from tests.lineage import conftest as lineage_fixtures
from tests.sync.builders import assert_curated, curate, tags

lake = lineage_fixtures.lake

TABLE, COLUMN = "hooked_iceberg_table", "hooked_iceberg_column"
EMAIL = Column("email", "string", tags=tags(pii="email"), stable_id="2")
BY_NAME = Scope("mem", "db", "users", exact=True)
VIEW = "SELECT email FROM users"


@pytest.fixture
def hook(atlas, lake):
    """Writes `db.users` as such a hook would, and returns the guids of the table and of `email`."""
    mandatory = [{"name": "formatVersion", "typeName": "string", "isOptional": False, "cardinality": "SINGLE"}]
    atlas.create_typedefs(
        entityDefs=[
            {"name": TABLE, "superTypes": ["hive_table"], "attributeDefs": mandatory},
            {"name": COLUMN, "superTypes": ["hive_column"], "attributeDefs": mandatory},
        ]
    )

    def hook():
        database = atlas.create("hive_db", lake.name("db"), short_name="db", clusterName=lake.namespace)
        parent = {"db": {"guid": database["guid"]}}
        users = atlas.create(TABLE, lake.name("db.users"), parent, short_name="users", formatVersion="2")["guid"]
        parent = {"table": {"guid": users, "relationshipType": "hive_table_columns"}}
        name = lake.name("db.users.email")
        return users, atlas.create(COLUMN, name, parent, short_name="email", type="string", formatVersion="2")["guid"]

    return hook


def held(atlas, lake):
    """The type and guid of each entity that has the table's name or that of `email`."""
    found = (*atlas.active("hive_table", lake.name("db.users")), *atlas.active("hive_column", lake.name("users.email")))
    return [(entity["typeName"], entity["guid"]) for entity in found]


@pytest.mark.parametrize("scopes", [[], [BY_NAME]], ids=["whole", "by name"])
def test_they_are_adopted_and_keep_their_types(atlas, lake, proxy, hook, scopes):
    users, email = hook()
    lake.add("users", "id", EMAIL, description="People")

    lake.sync(*scopes)

    assert held(atlas, lake) == [(TABLE, users), (COLUMN, email)]
    assert atlas.column_names(users) == ["id", "email"]
    assert atlas.classifications(email) == {"tag_pii": {"value": "email"}}
    assert atlas.by_guid(users)["attributes"].items() >= {"description": "People", "formatVersion": "2"}.items()
    lake.sync()
    proxy.clear()
    lake.sync()
    lake.sync(backfill=True)
    assert proxy.writes == []

    lake.add("users", EMAIL._replace(name="mail", tags=()))
    lake.sync(*scopes)
    assert [column["guid"] for column in atlas.columns(users)] == [email]
    assert (lake.entity("users.mail")["typeName"], atlas.classifications(email)) == (COLUMN, {})


def test_every_run_says_that_tagsync_has_no_mapper_for_their_classified_columns(lake, hook):
    hook()
    lake.add("users", Column("id", "int", tags=tags(pii="id")), EMAIL)

    for report in (lake.sync(), lake.sync(), lake.sync(dry_run=True)):
        (warning,) = report.warnings
        assert str(warning.scope) == "mem/db/users"
        assert f"classified column email: Apache's tagsync has no mapper for the type {COLUMN}" in warning.cause


@pytest.mark.parametrize("goes_by", ["delete", "forget"])
def test_their_lineage_is_drawn_and_goes_with_them(atlas, lake, namespace, hook, goes_by):
    users, _ = hook()
    lake.add("users", EMAIL, location=f"s3://{namespace}/users/")
    lake.add_view("mails", VIEW, "email")
    lake.sync()
    assert lake.edges("mails.email") == {("users.email", "mails.email")}
    assert lake.edges("users") == {(f"s3://{namespace}/users/", "users"), ("users", "mails")}
    (storage,) = lake.writers("users")

    if goes_by == "delete":
        del lake.tables["db"]["users"]
        lake.sync()
    else:
        with closing(Forgetting(lake.load_config(), BY_NAME, delete=True)) as forgetting:
            forgetting.preview()
            forgetting.carry_out()

    assert atlas.by_guid(users)["status"] == "DELETED"
    assert atlas.get("atlas_bridge_flow", storage["attributes"]["flow"]) is None
    assert atlas.get(storage["typeName"], storage["attributes"]["qualifiedName"]) is None


def test_those_that_a_hook_writes_beside_ours_take_their_place(atlas, lake, proxy, hook):
    lake.add("users", "id", EMAIL)
    lake.add_view("mails", VIEW, "email")
    lake.sync()
    for name in ("users", "users.email"):
        curate(atlas, lake.entity(name))
    users, email = hook()

    lake.sync()

    assert held(atlas, lake) == [(TABLE, users), (COLUMN, email)]
    assert atlas.column_names(users) == ["id", "email"]
    assert lake.edges("mails.email") == {("users.email", "mails.email")}
    assert_curated(atlas, users)
    assert_curated(atlas, email)
    assert "tag_pii" in atlas.classifications(email)
    proxy.clear()
    lake.sync()
    assert proxy.writes == []
