"""An Atlas that has none of our types. The shared one has them as soon as any test has synced."""

import json
import sqlite3
from contextlib import closing

import pytest

from bridge.sandbox.bigquery import FakeBigQuery, field
from bridge.sandbox.lake import SampleLake
from tests.events.wrapping import table_event
from tests.support.atlas import Steward
from tests.support.google_catalog import FakeDataplex, group_path
from tests.support.servers import fresh_atlas

DECLARED = """
systems: {crm: {datasets: {contacts: {fields: {email: {type: string, tags: [pii], terms: Sales/Address}}}}}}
lineage: {import: {from: lake/raw/customers, to: declared/crm/contacts}}
glossaries: {Sales: {Address: {category: People, assigned_to: declared/crm/contacts}}}
"""
TABLES = ("lake/raw/customers", "bq/shop-prod.sales/orders", "declared/crm/contacts", "db/main/notes")


@pytest.fixture
def new_atlas(tmp_path):
    with fresh_atlas(tmp_path / "atlas") as sandbox:
        yield sandbox


@pytest.fixture
def sources(aws, tmp_path):
    lake = SampleLake(aws)
    lake.create()
    aws.client("s3").create_bucket(Bucket="uploads", CreateBucketConfiguration={"LocationConstraint": aws.region})
    aws.client("s3").put_object(Bucket="uploads", Key="daily/prices.csv", Tagging="tier=gold")
    (tmp_path / "spark.jsonl").write_text("\n".join(map(json.dumps, lake.spark_events())))
    (tmp_path / "assets.yaml").write_text(DECLARED)
    with closing(sqlite3.connect(tmp_path / "notes.db")) as database:
        database.executescript("CREATE TABLE notes (id int); CREATE VIEW recent AS SELECT id FROM notes")
    with FakeBigQuery() as bigquery, FakeDataplex() as dataplex:
        bigquery.put_table("shop-prod.sales.orders", field("id", "INTEGER"))
        dataplex.tag(dataplex.put_bigquery("shop-prod.sales.orders"), "quality", {"tier": "gold"})
        dataplex.put_entry(group_path("shop-prod", "us", "landing"), "clicks")
        yield {
            "lake": {"type": "glue", "namespace": "ns"},
            "bq": bigquery.settings("shop-prod"),
            "storage": {"type": "s3", "objects": ["uploads/"]},
            "catalog": dataplex.settings("shop-prod"),
            "spark": {"type": "openlineage", "paths": ["spark.jsonl"]},
            "declared": {"type": "file", "path": "assets.yaml", "namespace": "office"},
            "db": {"type": "sql", "url": f"sqlite:///{tmp_path}/notes.db", "namespace": "notes"},
        }


def counts(cli, *arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)["counts"]


@pytest.mark.server
def test_commands_work_before_the_first_sync(cli, sources, new_atlas):
    login = {"url": new_atlas.url, "username": new_atlas.username, "password": new_atlas.password}
    cli.configure({"atlas": login, "sources": sources})
    steward = Steward(new_atlas.url)
    types_before = steward.call("GET", "types/typedefs/headers")

    assert " 0 failed" in cli("doctor").stdout
    planned = counts(cli, "plan")
    for table in TABLES:
        assert counts(cli, "plan", table)["tables_added"] == 1
        for command in ("lineage", "history", "check", "audit", "impact"):
            assert "Has it been synced?" in cli(command, table, expect=2).stderr
    for source in sources:
        assert "manages nothing" in cli("forget", source).stdout
    assert steward.call("GET", "types/typedefs/headers") == types_before

    # Now it has the group and Glue's types, but not those of the other sources.
    assert counts(cli, "events", "-", input=json.dumps(table_event("customers", "raw")))["tables_added"] == 1
    replanned, synced = counts(cli, "plan"), counts(cli, "sync")
    assert replanned["tables_added"] == planned["tables_added"] - 1
    for count in ("databases_added", "columns_added", "processes_added", "terms_added"):
        assert replanned[count] == synced[count]
    assert json.loads(cli("plan", "--json").stdout)["changes"] == []
