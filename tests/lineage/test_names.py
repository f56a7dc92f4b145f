"""Which table a name stands for: across renames, scratch suffixes and Trino's catalogs."""

import base64
import json
import time

import pytest

from bridge.model import Reference, Scope
from bridge.sync import run
from tests.lineage.lake import PUSHED, SECRET, at
from tests.support.memory import MemorySettings

SWAP = (
    "CREATE TABLE orders_new AS SELECT x FROM b",
    "INSERT INTO orders_new SELECT x FROM c",
    "ALTER TABLE orders_new RENAME TO orders",
)


def hear(lake, *queries):
    return lake.sync(PUSHED, pushed_flows={"mem": list(queries)})


@pytest.mark.parametrize("order", ["together", "one by one", "last first", "one script"])
def test_a_table_that_is_swapped_in_shows_its_own_lineage(lake, proxy, order):
    for name in ("a", "added", "b", "c", "orders", "report"):
        lake.add(name, "x")
    before = (
        "CREATE TABLE orders AS SELECT x FROM a",
        "INSERT INTO orders SELECT x FROM added",
        "INSERT INTO report SELECT x FROM orders",
    )
    lake.flows = [lake.query(sql, at(1)) for sql in before]
    lake.sync()
    swap = [lake.query(sql, at(hour)) for hour, sql in enumerate(SWAP, 2)]
    apart = [[query] for query in swap]
    batches = {
        "together": [swap],
        "one by one": apart,
        "last first": apart[::-1],
        "one script": [[lake.query("; ".join(SWAP), at(4))]],
    }

    assert [warning for batch in batches[order] for warning in hear(lake, *batch).warnings] == []

    assert lake.edges("orders") == {("b", "orders"), ("c", "orders"), ("orders", "report")}
    assert lake.edges("orders.x") == {("b.x", "orders.x"), ("c.x", "orders.x"), ("orders.x", "report.x")}
    proxy.clear()
    hear(lake, *lake.flows, *(query for batch in batches[order] for query in batch))
    assert proxy.writes == []


def test_a_real_table_with_a_scratch_suffix_has_lineage_of_its_own(lake):
    lake.config["deletes"] = {"after": "6h"}
    lake.add_secret("customers", "email")
    lake.add("customers__bkp_20261231", "email", attributes={"createTime": int(time.time() * 1000)})
    lake.add("crop", location="s3://lake/crop")
    lake.add("crop__ha", location="s3://lake/crop__ha")
    backup = lake.query("CREATE TABLE customers__bkp_20261231 AS SELECT * FROM customers", at(1))
    lake.flows = [backup, lake.job("survey", ["s3://lake/in"], "s3://lake/crop__ha/part-0")]
    assert (lake.sync().warnings, lake.entity("customers__bkp_20261231")) == ([], None)
    lake.flows, lake.config["deletes"] = [], {"after": "0s"}

    lake.sync()

    assert lake.inherited("customers__bkp_20261231.email") == {SECRET}
    assert lake.edges("crop") == {("s3://lake/crop/", "crop")}
    assert lake.edges("crop__ha") == {("s3://lake/crop__ha/", "crop__ha"), ("s3://lake/in/", "crop__ha")}


def test_a_view_whose_new_sql_cannot_be_parsed_loses_its_edges_and_keeps_its_classifications(lake):
    lake.add_secret("people", "email")
    lake.add_view("v", "SELECT email FROM people", "email")
    lake.sync()
    lake.add_view("v", "SELECT email FROM other WHERE (", "email")

    (warning,) = lake.sync().warnings

    assert (lake.edges("v"), lake.edges("v.email"), lake.gaps()) == (set(), set(), {("unparsed", "v")})
    assert SECRET in lake.atlas.classifications(lake.entity("v.email"))
    assert "Classify its columns with a rule" in warning.cause


@pytest.mark.parametrize(("alias", "keeps"), [("trino://trino:8080", True), ("trino://trino:8080/lake", False)])
def test_an_edge_from_another_catalog_goes_and_is_a_loss_if_the_config_rules_that_catalog_out(lake, alias, keeps):
    lake.add_secret("people")
    lake.add("copy")
    lake.source_settings = {"aliases": ["trino://trino:8080/crm"]}
    lake.flows = [
        lake.job("query", [], "copy", at(1))._replace(
            inputs=(Reference("trino", "trino:8080", ("crm", "db", "people")),)
        )
    ]
    lake.sync()
    assert lake.inherited("copy") == {SECRET}
    lake.flows, lake.source_settings = [], {"aliases": [alias]}

    lake.sync()

    assert (lake.edges("copy"), SECRET in lake.atlas.classifications(lake.entity("copy"))) == (set(), keeps)


def test_a_column_that_arrives_after_its_job_gets_its_edge_at_once(lake):
    lake.add_secret("people", "email")
    lake.add("copy", "id")
    lake.flows = [lake.job("load", ["people"], "copy", at(1), email="people.email")]
    lake.sync()
    lake.add("copy", "id", "email")

    lake.sync(Scope("mem", "db", "copy", exact=True))

    assert lake.inherited("copy.email") == {SECRET}


@pytest.mark.parametrize("is_claimed", [False, True])
def test_the_catalog_that_a_view_records_is_its_own_unless_another_source_claims_it(aws, atlas, lake, is_claimed):
    content = {"originalSql": "SELECT id FROM shop.db.people", "catalog": "shop", "schema": "db"}
    content["columns"] = [{"name": "id", "type": "integer"}]
    text = f"/* Presto View: {base64.b64encode(json.dumps(content).encode()).decode()} */"
    aws.put_table("db", {"Name": "v", "TableType": "VIRTUAL_VIEW", "ViewOriginalText": text})
    aws.put_table("db", {"Name": "people", "StorageDescriptor": {"Columns": [{"Name": "id", "Type": "int"}]}})
    lake.add("people", "id")
    other = MemorySettings(type="memory", catalog=lake, aliases=["trino://trino:8080/shop"] * is_claimed)
    glue = f"{lake.namespace}_glue"
    sources = {"mem": other, "lake": {"type": "glue", "namespace": glue}}

    assert run(lake.load_config(sources=sources, storage_namespace=glue)).exit_status == 0

    expected = f"db.people.id@{lake.namespace if is_claimed else glue}"
    assert atlas.lineage(atlas.get("hive_column", f"db.v.id@{glue}")) == {(expected, f"db.v.id@{glue}")}
