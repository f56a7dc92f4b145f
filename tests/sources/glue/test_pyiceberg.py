"""Tables that the real PyIceberg writes to the mock Glue, followed into the real Atlas."""

import pytest
from pyiceberg.catalog.glue import GlueCatalog
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType

from tests.sources.glue import test_in_atlas
from tests.sync.builders import assert_curated, curate

sync, entity = test_in_atlas.sync, test_in_atlas.entity
SCHEMA = Schema(NestedField(1, "id", LongType()), NestedField(2, "email", StringType()))


@pytest.fixture
def iceberg(aws, tmp_path):
    catalog = GlueCatalog("glue", client=aws.client("glue"), warehouse=tmp_path.as_uri())
    for database in ("shop", "crm"):
        catalog.create_namespace(database)
    catalog.create_table("shop.users", SCHEMA)
    aws.lf_tag({"pii": "yes"}, "shop", "users", "email")
    return catalog


def test_a_renamed_table_is_the_same_entity_and_a_new_one_in_its_place_is_not(iceberg, atlas, sync, entity):
    sync()
    guids = entity("shop.users")["guid"], entity("shop.users.email")["guid"]
    curate(atlas, guids[1])

    iceberg.rename_table("shop.users", "crm.people").transaction().set_properties(tier="1").commit_transaction()
    assert sync().counts["tables_renamed"] == 1
    assert entity("shop.users") is None
    iceberg.create_table("shop.users", SCHEMA)  # It gets the same folder.
    sync()

    assert (entity("crm.people")["guid"], entity("crm.people.email")["guid"]) == guids
    assert_curated(atlas, guids[1])
    assert "tag_pii" in atlas.classifications(guids[1])
    assert atlas.classifications(entity("shop.users.email")) == {}


def test_a_renamed_column_keeps_its_tag_though_lake_formation_has_not_moved_it(iceberg, atlas, sync, entity):
    sync()
    guid = entity("shop.users.email")["guid"]

    with iceberg.load_table("shop.users").update_schema() as update:
        update.rename_column("email", "contact")

    assert sync().counts["tags_kept"] == 1
    assert entity("shop.users.contact")["guid"] == guid
    assert atlas.classifications(guid) == {"tag_pii": {"value": "yes"}}
