"""From the mock AWS into the real Atlas, read back with Apache's own client."""

import logging
from itertools import pairwise

import pytest

from bridge.sync import run
from tests.sources.glue.samples import (
    CASES,
    SECRET,
    add_connection,
    add_crawler,
    add_job,
    crawled,
    definition,
    presto_text,
    with_secrets,
)
from tests.support.athena import hive_table


@pytest.fixture
def sync(aws, atlas_settings, proxy, namespace):
    def sync(status=0, rules=(), define=None, **settings):
        proxy.clear()
        source = {"type": "glue", "namespace": namespace, "lineage": False, **settings}
        tags = {"rules": rules, "define": define or {}}
        config = {"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"lake": source}, "tags": tags}
        report = run(config)
        assert report.exit_status == status, report.to_json()
        return report

    return sync


@pytest.fixture
def entity(atlas, namespace):
    return lambda name: atlas.get(["hive_db", "hive_table", "hive_column"][name.count(".")], f"{name}@{namespace}")


def in_atlas(atlas, table):
    """A table in the terms of the cases' `expect`."""
    attributes, keys = table["attributes"], atlas.columns(table, "partitionKeys")
    storage = table["relationshipAttributes"].get("sd")
    columns = [column["attributes"] for column in atlas.columns(table) + keys]
    return {
        "kind": {"VIRTUAL_VIEW": "view", "RESOURCE_LINK": "link"}.get(attributes["tableType"], "table"),
        "columns": [{"name": c["name"], "type": None if c["type"] == "unknown" else c["type"]} for c in columns],
        "partition_keys": [key["attributes"]["name"] for key in keys],
        "table_format": (attributes["parameters"] or {}).get("table_format"),
        "location": storage and atlas.by_guid(storage)["attributes"]["location"],
        "description": attributes["description"],
        "sql": attributes["viewOriginalText"],
    }


def test_every_case_arrives_and_a_second_run_writes_nothing(aws, atlas, sync, entity, proxy):
    for case in CASES.values():
        for table in case["tables"]:
            aws.put_table(case["database"], table)
    sync()
    for case in CASES.values():
        for name, expected in case["expect"].items():
            found = in_atlas(atlas, entity(f"{case['database']}.{name}"))
            assert found | {key: expected[key] for key in found.keys() & expected} == found, name
    sync()
    assert proxy.writes == []


def test_the_views_among_the_cases_get_their_upstreams(aws, atlas, sync, entity, namespace):
    cases = [case for case in CASES.values() if any(table.get("upstreams") for table in case["expect"].values())]
    aws.put_table("yard_raw", definition("boxes", ["box", "seals"]))
    for case in cases:
        for table in case["tables"]:
            aws.put_table(case["database"], table)
    sync(lineage=True, column_lineage=False)
    views = {f"{case['database']}.{name}": table for case in cases for name, table in case["expect"].items()}
    expected = {name: view["upstreams"] for name, view in views.items() if "upstreams" in view}
    found = {name: sorted(edge[0] for edge in atlas.lineage(entity(name), "INPUT", 1)) for name in expected}
    assert found == {name: [f"{table}@{namespace}" for table in tables] for name, tables in expected.items()}


def test_tags_at_three_levels_follow_the_source_but_outlive_lost_access(aws, atlas, sync, entity):
    def levels():
        found = (atlas.classifications(entity(name)) for name in ("sales", "sales.orders", "sales.orders.id", email))
        return [tags.get("tag_level", {}).get("value") for tags in found]

    email = "sales.orders.email"
    aws.put_table("sales", definition(Parameters={"steward": "retail"}))
    aws.lf_tag({"level": "open"}, "sales")
    aws.lf_tag({"level": "internal"}, "sales", "orders")
    aws.lf_tag({"level": "pii"}, "sales", "orders", "email")
    sync(rules=[{"key": "steward", "attribute": "owner"}])
    assert levels() == ["open", "internal", "internal", "pii"]
    assert entity("sales.orders")["attributes"]["owner"] == "retail"

    aws.lf_untag({"level": "internal"}, "sales", "orders")
    sync()
    assert levels() == ["open", "open", "open", "pii"]

    aws.hide_tag_key("level")
    sync(status=3)
    aws.heal()
    aws.deny("lakeformation:*")
    sync(status=1)
    assert levels() == ["open", "open", "open", "pii"]


def test_a_secret_in_an_lf_tag_is_masked_and_rules_still_match_its_value(aws, atlas, sync, entity, proxy):
    aws.put_table("sales", definition())
    aws.lf_tag({"token": SECRET}, "sales")
    aws.lf_tag({"tokenization": "required"}, "sales", "orders", "email")
    rule = {"key": "tokenization", "value": "required", "classification": "Tokenize"}
    report = sync(rules=[rule], define={"Tokenize": {}})
    found = atlas.classifications(entity("sales.orders.email"))
    assert (found.keys(), found["tag_token"]) == ({"tag_token", "Tokenize"}, {"value": "***"})
    assert SECRET.lower() not in repr(([write.text for write in proxy.writes], report.to_json())).lower()


def test_a_column_that_is_hidden_during_an_edit_stays_until_it_is_seen_to_be_dropped(aws, atlas, sync, entity):
    def columns():
        return sorted(atlas.column_names(entity("sales.orders")))

    aws.put_table("sales", definition(columns=["id", "email", "note"]))
    sync()
    sync()
    assert aws.called("lakeformation:ListPermissions") == []
    aws.hide("sales", "orders", "email")
    aws.put_table("sales", definition(columns=["id", "email", "added"]))
    sync(status=1)
    assert columns() == ["added", "email", "id"]

    aws.heal()
    aws.deny("lakeformation:ListPermissions")
    aws.put_table("sales", definition(columns=["id", "added"]))
    assert "Allow lakeformation:ListPermissions" in sync(status=1).failures[0].cause
    assert columns() == ["added", "email", "id"]
    aws.heal()
    sync()
    assert columns() == ["added", "id"]


def test_an_iceberg_commit_writes_nothing_and_a_renamed_column_keeps_its_guid(aws, sync, entity, proxy):
    def commit(number, column):
        field = {"Name": column, "Type": "int", "Parameters": {"iceberg.field.id": "1"}}
        storage = {
            "SerdeInfo": {"SerializationLibrary": "a.SerDe", "Parameters": {"field.delim": "|"}},
            "SortColumns": [{"Column": column, "SortOrder": 1}],
        }
        parameters = {"table_type": "ICEBERG", "metadata_location": f"s3://lake/t/metadata/{number}.metadata.json"}
        aws.put_table("sales", definition("t", [field], storage, Parameters=parameters))
        sync(parameters="*")

    commit(1, "before")
    guid = entity("sales.t.before")["guid"]
    commit(2, "before")
    assert proxy.writes == []
    commit(3, "after")
    assert entity("sales.t.after")["guid"] == guid


def test_planted_secrets_reach_no_request_log_or_report(aws, sync, entity, proxy, caplog):
    caplog.set_level(logging.INFO)
    for table in (*with_secrets(), crawled("people", "shop.public.people", connectionName="shop")):
        aws.put_table("sales", table)
    add_connection(aws)
    add_job(aws, source="people", target="leaky")
    report = sync(lineage=True, parameters="*", rules=[{"key": ["password", "url"], "attribute": "owner"}])
    assert "FROM leaky" in entity("sales.leaky_view")["attributes"]["viewOriginalText"]
    assert SECRET not in repr(([write.text for write in proxy.writes], report.to_json(), caplog.text))


def test_lineage_runs_from_a_crawled_path_through_a_job_to_a_view_and_a_link(aws, atlas, sync, entity, namespace):
    add_crawler(aws)
    add_job(aws)
    view = definition("report", TableType="VIRTUAL_VIEW", ViewOriginalText=presto_text("SELECT id FROM totals"))
    link = {"Name": "shared", "TargetTable": {"DatabaseName": "sales", "Name": "report"}}
    for table in (crawled("orders"), definition("totals"), view, link):
        aws.put_table("sales", table)
    sync(lineage=True)
    steps = ["s3://lake/raw/", "sales.orders", "sales.totals", "sales.report", "sales.shared"]
    edges = set(pairwise(f"{step}@{namespace}" for step in steps))
    assert atlas.lineage(entity("sales.totals")) >= edges

    aws.deny("glue:GetCrawlers")
    aws.deny("glue:GetJobs")
    sync(status=1, lineage=True)
    assert atlas.lineage(entity("sales.totals")) >= edges

    aws.heal()
    aws.client("glue").delete_job(JobName="orders-daily")
    sync(lineage=True)
    assert atlas.lineage(entity("sales.totals"), "INPUT") == set()


def test_ranger_masks_a_column_with_a_hash_or_an_at_sign_in_its_name(aws, sync, masking, namespace):
    aws.put_table("sales#1", hive_table("orders@eu", ["id bigint", "card# string", "e@mail string"]))
    for column in ("card#", "e@mail"):
        aws.lf_tag({"sensitivity": "pii"}, "sales#1", "orders@eu", column)

    report = sync(rules=[{"key": "sensitivity", "classification": "PII"}], define={"PII": {}})

    verdicts = [masking.hive(namespace, f"sales#1.orders@eu.{column}") for column in ("id", "card#", "e@mail")]
    assert (verdicts, report.warnings) == ([False, True, True], [])
