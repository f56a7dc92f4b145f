"""Two readers of one table, one of which sees less than the other or only annotates."""

from dataclasses import replace

import pytest

from bridge.model import Column
from bridge.model.shape import HIVE
from tests.support.memory import MemoryCatalog
from tests.sync.builders import table, tags

EMAIL = Column("email", "string", tags=tags(pii="email"))


@pytest.fixture
def other(catalog):
    catalog.put("shop", table("users", "id"))
    catalog.sync()
    return MemoryCatalog(catalog.atlas_settings, catalog.namespace, reader="second")


@pytest.fixture
def notes(catalog):
    return MemoryCatalog(catalog.atlas_settings, catalog.namespace, replace(HIVE, annotates=True), "notes")


def test_a_column_that_only_another_reader_has_seen_is_for_that_one_to_drop(catalog, other, entity):
    other.put("shop", table("users", "id", EMAIL))
    other.sync()

    catalog.sync(backfill=True)
    assert entity("shop.users.email")

    other.put("shop", table("users", "id"))
    other.sync()
    assert not entity("shop.users.email")


def test_a_reader_restores_a_column_that_another_has_dropped(catalog, other, atlas, entity):
    for reader in (catalog, other):
        reader.put("shop", table("users", "id", EMAIL))
        reader.sync()
    catalog.put("shop", table("users", "id"))
    catalog.sync()

    other.sync()

    assert set(atlas.classifications(entity("shop.users.email"))) == {"tag_pii"}


def test_an_annotation_goes_when_its_column_is_no_longer_mentioned(catalog, notes, atlas, entity):
    catalog.put("shop", table("users", "id", "email"))
    catalog.sync()
    notes.put("shop", table("users", EMAIL))
    notes.sync()
    notes.put("shop", table("users"))

    notes.sync()

    assert atlas.classifications(entity("shop.users.email")) == {}


def test_a_table_that_a_hook_wrote_is_annotated(catalog, notes, atlas, entity):
    database = atlas.create("hive_db", catalog.name("shop"), short_name="shop", clusterName=catalog.namespace)
    parent = {"db": {"guid": database["guid"], "relationshipType": "hive_table_db"}}
    atlas.create("hive_table", catalog.name("shop.users"), parent, short_name="users")
    notes.put("shop", table("users", tags=tags(tier="gold")))

    notes.sync()

    assert set(atlas.classifications(entity("shop.users"))) == {"tag_tier"}
