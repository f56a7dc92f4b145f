"""What the source reads from a manifest. No source that it is matched with is ever connected to."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config import parse_config
from bridge.model import ConfigError, SourceError
from bridge.model.flows import Build
from bridge.sources.base import History
from bridge.sources.dbt.manifest import parse_manifest
from tests.support.dbt import SAMPLES

SAMPLE = (SAMPLES / "manifest.json").read_text().strip()
CUSTOMERS = "model.shop.customers"
POSTGRES = {"type": "sql", "url": "postgresql://127.0.0.1:1/dbt_shop", "namespace": "shop"}
GLUE = {"type": "glue", "namespace": "lake", "account": "123456789012"}


@pytest.fixture
def manifest():
    return json.loads(SAMPLE)


@pytest.fixture
def readers(tmp_path, manifest):
    def open_readers(warehouses=None, **settings):
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        sources = {
            "models": {"type": "dbt", "manifest": "manifest.json", **settings},
            **(warehouses or {"shop": POSTGRES}),
        }
        config = parse_config({"atlas": {"url": "http://127.0.0.1:1"}, "sources": sources}, folder=tmp_path)
        return config.open_sources(["models"])

    return open_readers


def tables(reader):
    return {f"{name}/{t.name}": t for name in reader.databases() for t in reader.tables(name, lambda _: True)}


def builds(reader):
    return {item.table: item for item in reader.flows(History()) if isinstance(item, Build)}


def test_meta_and_tags_become_tags_with_secrets_masked(manifest, readers):
    manifest["nodes"][CUSTOMERS]["config"]["meta"] |= {"api_key": "k-1234567890", "reviewed": False, "rank": 3}
    found = tables(readers()[1])
    assert [(tag.key, tag.value) for tag in found["marts/customers"].tags if tag.key != "api_key"] == [
        ("nightly", ""),
        ("owner", "growth"),
        ("privacy.laws", "ccpa"),
        ("privacy.laws", "gdpr"),
        ("privacy.level", "high"),
        ("rank", "3"),
        ("reviewed", "false"),
    ]
    assert "k-1234567890" not in repr(found)
    assert {column.name: [tag[:3] for tag in column.tags] for column in found["raw/people"].columns} == {
        "Email": [("contains_pii", "true", "dbt")],
        "FullName": [("personal", "", "dbt")],
        "phone": [],
    }
    assert "marts/contacts" not in found


@pytest.mark.parametrize(
    ("adapter", "spelled", "warehouse", "expected"),
    [
        ("postgres", "dbt_shop.Marts.Customers", POSTGRES, "marts.customers@shop"),
        ("postgres", '"dbt_shop"."Marts"."a.""b"', POSTGRES, 'Marts.`a."b`@shop'),
        ("redshift", '"dbt_shop"."marts"."Customers"', POSTGRES, "marts.customers@shop"),
        ("athena", '"AwsDataCatalog"."marts"."Customers"', GLUE, "marts.customers@lake"),
        ("spark", "marts.customers", GLUE, "marts.customers@lake"),
        (
            "bigquery",
            "`shop-prod`.`Marts`.`Customers`",
            {"type": "bigquery", "projects": "shop-prod"},
            "bigquery:shop-prod.Marts.Customers",
        ),
        (
            "clickhouse",
            "`marts`.`Customers`",
            {"type": "clickhouse", "url": "http://127.0.0.1:1", "namespace": "ch"},
            "marts.Customers@ch",
        ),
    ],
)
def test_each_adapter_finds_its_warehouse(manifest, readers, adapter, spelled, warehouse, expected):
    manifest["metadata"]["adapter_type"] = adapter
    manifest |= {"nodes": {CUSTOMERS: manifest["nodes"][CUSTOMERS] | {"relation_name": spelled}}, "sources": {}}
    lineage, annotations = readers({"warehouse": warehouse})
    (build,) = builds(lineage).values()
    assert annotations.naming.qualified_name(build.database, build.table) == expected
    assert list(tables(annotations)) == [f"{build.database}/{build.table}"]
    assert build.query.dialect == adapter


def test_views_are_traced_only_if_the_warehouse_draws_no_lineage(readers):
    tables_built = {"customers", "revenue_by_customer", "people_history"}
    assert builds(readers()[0]).keys() == tables_built
    assert builds(readers({"shop": POSTGRES | {"lineage": False}})[0]).keys() == {*tables_built, "stg_people"}
    assert builds(readers(exclude="marts")[0]).keys() == {"people_history"}


def test_a_python_model_names_its_inputs_through_ephemeral_models(manifest, readers):
    manifest["nodes"][CUSTOMERS] |= {"language": "python", "compiled_code": "def model(dbt, session): ..."}
    query = builds(readers()[0])["customers"].query
    assert (query.sql, [each.path[-1] for each in query.known_inputs]) == ("", ["countries", "stg_people"])


def test_two_warehouses_of_one_name_need_a_choice(readers):
    both = {"prod": POSTGRES, "staging": POSTGRES | {"namespace": "staging"}}
    with pytest.raises(SourceError, match=r"the sources prod and staging each cover .* `warehouse`"):
        builds(readers(both)[0])
    assert [reader.naming.namespace for reader in readers(both, warehouse="staging")] == [None, "staging"]
    with pytest.raises(ConfigError, match=r"sources\.models: there is no source 'stagin'.*staging"):
        readers(both, warehouse="stagin")


def test_a_manifest_of_another_target_is_refused(readers):
    with pytest.raises(SourceError, match="no source in the config covers any of its postgres tables"):
        builds(readers({"shop": POSTGRES | {"url": "postgresql://127.0.0.1:1/other"}})[0])


def test_projects_that_share_a_table_are_listed_under_one_source(manifest, readers, tmp_path):
    reader = manifest["sources"]["source.shop.crm.people"] | {"relation_name": "dbt_shop.marts.customers"}
    (tmp_path / "other.json").write_text(json.dumps(manifest | {"nodes": {}, "sources": {"source.b.c": reader}}))
    customers = tables(readers(manifest=["other.json", "manifest.json"])[1])["marts/customers"]
    assert customers.description == "One row for each customer"
    assert {"customer_id", "Email"} <= {column.name for column in customers.columns}
    with pytest.raises(ConfigError, match="List both manifests under one source"):
        readers({"shop": POSTGRES, "other": {"type": "dbt", "manifest": "other.json"}})


@given(st.integers(0, len(SAMPLE) - 1))
def test_a_manifest_that_ends_anywhere_is_cut_off(length):
    awkward = ('{"note": "é\\u00e9", "size": -1.5e+3, "flag": false, ' + SAMPLE[1:]).encode()
    for end in (length, length % 60):
        with pytest.raises(SourceError, match="it is cut off"):
            parse_manifest(awkward[:end])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("manifest/v12", "run-results/v6", "it is not a dbt manifest"),
        ("manifest/v12", "manifest/v6", "schema version 6, and only 7 to 12"),
        ('"adapter_type": "postgres"', '"adapter_type": "snowflake"', "the adapter 'snowflake', and only these"),
        ('"nodes": {"model', '"other": {"model', "nodes: Field required"),
        ('"description": "The key"', '"description": []', r"customers\.columns\.customer_id\.description: "),
        ('"metadata": {', '"metadata": {,', "it is not JSON"),
        (SAMPLE[-30:], SAMPLE[-30:-1] + ",}", "it is not JSON"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(old, new, cause):
    assert old in SAMPLE
    with pytest.raises(SourceError, match=cause):
        parse_manifest(SAMPLE.replace(old, new).encode())


def test_the_labels_of_an_ephemeral_model_go_to_what_is_built_from_it(manifest, readers):
    contacts = manifest["nodes"]["model.shop.contacts"]
    contacts["tags"] = ["restricted"]
    contacts["columns"] = {"address": {"name": "address", "meta": {"kind": "contact"}}}

    customers = tables(readers()[1])["marts/customers"]

    assert customers.all_tags
    assert "restricted" in [tag.key for tag in customers.tags]
    assert [column.name for column in customers.columns if "kind" in [tag.key for tag in column.tags]] == ["address"]


def test_they_are_not_withdrawn_by_sql_that_cannot_be_parsed(manifest, readers):
    manifest["nodes"]["model.shop.contacts"]["columns"] = {"address": {"name": "address", "tags": ["contact"]}}
    manifest["nodes"][CUSTOMERS]["compiled_code"] += " ) ("

    assert not tables(readers()[1])["marts/customers"].all_tags
