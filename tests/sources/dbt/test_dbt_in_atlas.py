"""The manifest and events of a real dbt build, with its tables on a real PostgreSQL."""

import json
from collections import Counter

import boto3
import pytest

from bridge.sync import run
from tests.sources.dbt.shop import EDGES, Shop
from tests.support.dbt import SAMPLES

PEOPLE, CUSTOMERS, REVENUE = "source.shop.crm.people", "model.shop.customers", "model.shop.revenue"
EMAILS = ("raw.people.email", "marts.customers.address", "marts.revenue_by_customer.address")


@pytest.fixture
def shop(project, atlas, atlas_settings, namespace, proxy):
    return Shop(project, atlas, {**atlas_settings, "url": proxy.url}, namespace)


def unmark(manifest):
    email = manifest["sources"][PEOPLE]["columns"]["Email"]
    email["meta"] = email["config"]["meta"] = {}
    manifest["nodes"][CUSTOMERS]["description"] = ""


def test_a_project_is_described_classified_and_traced_once(shop, project, atlas, proxy):
    shop.enable("runs")
    planned = shop.sync(dry_run=True)
    first = shop.sync()
    for noun in ("tables", "databases"):  # dbt reads them too, but each counts once.
        assert first.counts[f"{noun}_read"] == first.counts[f"{noun}_added"]
    assert shop.edges() == EDGES
    assert planned.counts["column_edges_added"] == first.counts["column_edges_added"]
    assert first.counts["column_edges_removed"] == 0
    assert all(map(shop.has_pii, (*EMAILS, "marts_history.people_history.email")))
    assert not any(map(shop.has_pii, ("marts.customers.address_hash", "marts.revenue_by_customer.pseudonym")))
    assert not shop.entity("marts.customers").get("classifications")  # No rule names its meta or its tags.
    described = ("raw.people", "raw.people.email", "raw.people.phone", "marts.countries")
    assert [shop.attribute(name, "description") for name in described] == [
        "Everyone who has signed up",
        "Where we write to",
        "In E.164 form",
        "ISO 3166 codes",
    ]
    owned = ("marts.customers", "marts.revenue_by_customer", "raw.people")
    assert [shop.attribute(name, "owner") for name in owned] == ["growth", "finance@example.com", "postgres"]
    assert not any(b"nobody@example.com" in each.body for each in proxy.writes)

    proxy.clear()
    assert shop.sync().counts["lineage_parsed"] == 0
    assert proxy.writes == []

    # The warehouse's source compares the table again, and leaves what dbt has filled in.
    project.sql("ALTER TABLE marts.customers ADD note text; COMMENT ON TABLE raw.people IS 'Accounts'")
    atlas.set_attribute(shop.entity("marts.revenue_by_customer"), "owner", "steward")
    shop.sync("shop")
    assert [shop.attribute("marts.customers", name) for name in ("description", "owner")] == [
        "One row for each customer",
        "growth",
    ]
    shop.sync()
    assert shop.attribute("raw.people", "description") == "Accounts"
    assert shop.attribute("marts.revenue_by_customer", "owner") == "steward"


def test_only_a_whole_compiled_manifest_removes_anything(shop, project, proxy):
    shop.sync()
    whole = project.manifest.read_text()

    def assert_nothing_is_removed(cause):
        proxy.clear()
        report = shop.sync(status=1)
        assert [cause in failure.cause for failure in report.failures] == [True]
        assert report.changes == []

    project.manifest.write_text(whole[: len(whole) // 2])
    assert_nothing_is_removed("it is cut off")

    def leave_revenue_out(manifest):
        unmark(manifest)
        del manifest["nodes"][REVENUE]
        manifest["nodes"][CUSTOMERS]["meta"] = manifest["nodes"][CUSTOMERS]["config"]["meta"] = {}

    project.manifest.write_text(whole)
    project.edit(leave_revenue_out)
    compiled = project.manifest.read_text()
    project.edit(lambda manifest: manifest["nodes"][CUSTOMERS].pop("compiled_code"))
    assert_nothing_is_removed("not compiled: there is no SQL for 1 of its models and snapshots (customers)")

    project.manifest.write_text(compiled)
    shop.sync(allow_deletes=20)
    assert shop.edges() == Counter(edge for edge in EDGES if "revenue" not in edge)
    assert not shop.has_pii("raw.people.email")
    assert shop.attribute("marts.customers", "description") is None
    shop.sync("shop")
    assert shop.attribute("marts.customers", "owner") == "postgres"


def test_events_give_way_to_a_manifest_that_comes_later_and_take_over_again(shop, project):
    shop.enable("runs")
    shop.enable("models", False)
    shop.sync()
    assert shop.edges() != EDGES

    shop.enable("models")
    shop.sync()
    assert shop.edges() == EDGES

    project.edit(lambda manifest: manifest["nodes"].pop(REVENUE))
    shop.sync()
    assert shop.edges()["marts.customers.address > marts.revenue_by_customer.address"] == 1
    assert all(map(shop.has_pii, EMAILS))


def test_models_that_hide_their_inputs_or_their_columns(shop, project):
    def obscure(manifest):
        nodes = manifest["nodes"]
        nodes[REVENUE]["depends_on"]["nodes"] = []  # Its SQL spells the tables out, without `ref`.
        nodes[CUSTOMERS] |= {"language": "python", "compiled_code": "def model(dbt, session): ..."}
        nodes["snapshot.shop.people_history"]["compiled_code"] = "select from where"

    project.edit(obscure)
    report = shop.sync()
    untraced = ("marts.customers.", "marts_history.people_history.")
    assert shop.edges() == Counter(edge for edge in EDGES if not edge.split()[-1].startswith(untraced))
    assert {each.scope.table: each.cause for each in report.warnings}.keys() == {"customers", "people_history"}
    assert shop.sync().counts["lineage_parsed"] == 0


def test_a_renamed_column_keeps_its_classification_while_the_manifest_lags(shop, project):
    shop.config["deletes"] = {"after": "0s"}
    for source in shop.config["sources"].values():
        source["lineage"] = False
    shop.sync()
    project.sql("ALTER TABLE raw.people RENAME email TO mail")
    report = shop.sync()
    assert shop.has_pii("raw.people.mail")
    assert [each.cause for each in report.warnings] == ["it has no column 'Email', so that cannot be classified"]


def test_athena_models_in_glue_from_a_manifest_in_s3(aws, atlas, atlas_settings, namespace):
    def table(**columns):
        return {"StorageDescriptor": {"Columns": [{"Name": name, "Type": kind} for name, kind in columns.items()]}}

    keys = {"PartitionKeys": [{"Name": "country", "Type": "string"}]}
    aws.put_table("raw", {"Name": "people", **table(id="int", contact="struct<phone:string,city:string>"), **keys})
    aws.put_table("marts", {"Name": "customers", **table(phone="string", city="string", country="string")})
    manifest = json.loads((SAMPLES / "manifest.json").read_text())
    people, customers = manifest["sources"][PEOPLE], manifest["nodes"][CUSTOMERS]
    people["relation_name"] = '"awsdatacatalog"."raw"."people"'
    people["columns"] = {name: {"name": name, "tags": ["personal"]} for name in ("Country", "contact.phone")}
    customers["relation_name"] = '"awsdatacatalog"."marts"."customers"'
    customers["compiled_code"] = f"select contact.phone, contact.city, country from {people['relation_name']}"
    manifest["metadata"]["adapter_type"] = "athena"
    manifest |= {"nodes": {CUSTOMERS: customers}, "sources": {PEOPLE: people}}
    boto3.client("s3", "us-east-1").create_bucket(Bucket="artifacts")
    boto3.client("s3").put_object(Bucket="artifacts", Key="manifest.json", Body=json.dumps(manifest))
    pii = f"PII_{namespace}"
    config = {
        "atlas": atlas_settings,
        "sources": {
            "models": {"type": "dbt", "manifest": "s3://artifacts/manifest.json"},
            "lake": {"type": "glue", "namespace": namespace},
        },
        "tags": {"define": {pii: None}, "rules": [{"key": "personal", "classification": pii, "propagate": True}]},
    }

    report = run(config)

    assert report.exit_status == 0, report.to_json()
    columns = {
        name: atlas.get("hive_column", f"marts.customers.{name}@{namespace}") for name in ("phone", "city", "country")
    }
    assert [name for name, column in columns.items() if column.get("classifications")] == ["phone", "country"]
    assert (
        atlas.get("hive_table", f"marts.customers@{namespace}")["attributes"]["comment"] == "One row for each customer"
    )
    assert run(config).changes == []


def test_a_removed_warehouse_is_forgotten_with_what_dbt_added(shop, cli, atlas, namespace):
    shop.sync()
    identity = atlas.business_metadata(shop.entity("raw.people"))["atlas_bridge"]["catalog"]
    cli.configure({"atlas": shop.config["atlas"], "sources": {"runs": {"type": "openlineage"}}})

    cli("forget", "--catalog", identity, "--delete", "--yes")

    assert atlas.names("rdbms_table", f"@{namespace}") == atlas.names("rdbms_db", f"@{namespace}") == []
