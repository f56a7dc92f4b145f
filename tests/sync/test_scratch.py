"""Tables that are named like a tool's scratch tables."""

import time
import uuid

import pytest

from bridge.model import Column, Scope
from tests.sync.builders import table, tags

RUN_ID = str(uuid.uuid4()).replace("-", "_")


def aged(name, hours, *columns, **fields):
    return table(name, *columns, attributes={"createTime": int((time.time() - hours * 3600) * 1000)}, **fields)


@pytest.fixture
def catalog(catalog):
    catalog.config["deletes"] = {"after": "6h"}
    return catalog


def test_a_table_is_real_if_it_has_lasted_without_a_run_id_or_has_a_tag_of_its_own(catalog, atlas):
    real = [
        aged("customers__bkp_20261231", 7),
        aged("crop_yield__ha", 7),
        table("of_unknown_age__ha"),
        aged(f"tagged__dbt_tmp_{RUN_ID}", 0, tags=tags(zone="secret")),
        aged("column_tagged__bkp", 0, Column("email", "string", tags=tags(pii="yes"))),
    ]
    short_lived = [
        aged("young__ha", 5),
        aged("inherits__dbt_tmp", 0, tags=tags(zone="gold"), inherited=tags(zone="gold")),
        aged("old__dbt_tmp165448702637", 7),
        aged(f"old__dbt_new_data_{RUN_ID}", 7),
        aged(f"temp_table_{uuid.uuid4().hex}", 7),
        aged(f"__dbt_exchange_test_0_{uuid.uuid4().hex}", 7),
    ]
    catalog.put("db", *real, *short_lived)

    assert catalog.sync().warnings == []

    assert atlas.names("hive_table", f"@{catalog.namespace}") == sorted(catalog.name("db", t.name) for t in real)


def test_a_real_one_stays_synced_through_a_rebuild_and_only_its_failure_counts(catalog, entity):
    catalog.put("db", aged("crop__ha", 7))
    catalog.sync()
    catalog.put("db", aged("crop__ha", 0, "added"))
    catalog.sync()
    assert entity("db.crop__ha.added")

    catalog.denied = {"db/crop__ha", "db/dropped__dbt_tmp"}
    catalog.sync(Scope("mem", "db", "dropped__dbt_tmp", exact=True))
    catalog.sync(Scope("mem", "db", "crop__ha", exact=True), expect=1)


def test_the_backup_of_a_build_does_not_take_the_live_tables_entity(catalog, entity):
    catalog.put("db", table("model", stable_id="1"))
    catalog.sync()
    guid = entity("db.model")["guid"]
    catalog.tables["db"] = {}
    catalog.put("db", table("model__dbt_backup", stable_id="1"))

    catalog.sync()

    assert entity("db.model")["guid"] == guid != entity("db.model__dbt_backup")["guid"]
