"""Denials, hidden values, broken links and further catalogs, from the mock AWS into the real Atlas."""

import re

import pytest

from bridge.config import parse_config
from bridge.events.outcomes import Verdict
from bridge.events.session import Limits, Session
from bridge.sync import run
from tests.sources.glue.samples import OTHER, definition, event, link_database


@pytest.fixture
def config(aws, atlas_settings, namespace):
    def config(tags=None, **settings):
        source = {"type": "glue", "namespace": namespace, "lineage": False, **settings}
        return {"atlas": atlas_settings, "sources": {"lake": source}, "deletes": {"after": "0s"}, "tags": tags}

    return config


@pytest.fixture
def sync(config):
    def sync(status=0, scopes=None, **settings):
        report = run(config(**settings), scopes)
        assert report.exit_status == status, report.to_json()
        return report

    return sync


@pytest.fixture
def tables(atlas, namespace):
    return lambda *names: [name for name in names if atlas.get("hive_table", f"{name}@{namespace}")]


def test_a_dropped_table_stays_without_dead_letters_until_the_role_sees_everything(aws, config, sync, tables):
    link = {"Name": "link", "TargetTable": {"DatabaseName": "sales", "Name": "totals"}}
    for database, table in (("sales", definition()), ("sales", definition("totals")), ("sales", link), ("old", link)):
        aws.put_table(database, table)
    aws.put_table("hr", definition())
    names = ["sales.orders", "sales.totals", "sales.link", "old.link", "hr.orders"]
    sync()
    aws.use_role("describe")
    aws.client("glue").batch_delete_table(DatabaseName="sales", TablesToDelete=["orders", "link"])
    for database in ("hr", "old"):
        aws.client("glue").delete_database(Name=database)

    assert all("sees_everything: true" in failure.cause for failure in sync(status=1).failures)
    dropped = event("glue-delete-table")
    dropped["detail"] |= {"databaseName": "sales", "changedTables": ["orders"]}
    emptied = dropped | {"detail": {"databaseName": "hr", "typeOfChange": "DeleteDatabase"}}
    result = Session(lambda: parse_config(config())).handle({"1": dropped, "2": emptied}, Limits())
    assert [outcome.verdict for outcome in result.outcomes.values()] == [Verdict.DONE] * 2
    assert (result.summary()["failures"], tables(*names)) == (2, names)

    aws.use_role("administrator")
    assert sorted(str(warning.scope) for warning in sync().warnings) == ["lake/old/link", "lake/sales/link"]
    assert tables(*names) == ["sales.totals", "sales.link", "old.link"]


def test_a_hidden_value_holds_its_removal_and_its_rule_is_warned_of(aws, atlas, sync, namespace):
    aws.put_table("sales", definition())
    aws.lf_tag({"level": "public"}, "sales", "orders", "id")
    aws.lf_tag({"level": "pii"}, "sales", "orders", "email")
    tags = {"define": {"PII": {}}, "rules": [{"key": "level", "value": "pii", "classification": "PII"}]}
    assert sync(tags=tags).warnings == []

    aws.hide_tag_value("level", "pii")
    report = sync(status=3, tags=tags)
    assert "PII" in atlas.classifications(atlas.get("hive_column", f"sales.orders.email@{namespace}"))
    assert ["tags.rules[0] matches the lf-tag key 'level'" in warning.cause for warning in report.warnings] == [True]
    assert sync(status=3, tags=tags, sees_everything=True).warnings == []


def test_a_link_whose_target_is_lost_is_a_warning_and_changes_nothing(aws, sync, tables):
    aws.put_table("pricing", definition("rates"), account=OTHER)
    link_database(aws, "linked", "pricing", CatalogId=OTHER)
    sync()
    aws.client("glue").delete_database(CatalogId=OTHER, Name="pricing")
    for scope in ("lake", "lake/linked/rates"):
        report = sync(scopes=[scope])
        assert (report.changes, tables("linked.rates")) == ([], ["linked.rates"])
        assert ["cannot be read" in warning.cause for warning in report.warnings] == [True]


def test_a_table_link_keeps_all_that_it_had_while_its_target_is_denied(aws, atlas, sync, namespace):
    def held():
        link = atlas.get("hive_table", f"sales.link@{namespace}")
        email = atlas.get("hive_column", f"sales.link.email@{namespace}")
        return link["attributes"]["description"], email["guid"], atlas.classifications(email).keys()

    aws.put_table("pricing", definition("rates", Description="Daily rates"))
    aws.lf_tag({"level": "pii"}, "pricing", "rates", "email")
    aws.put_table("sales", {"Name": "link", "TargetTable": {"DatabaseName": "pricing", "Name": "rates"}})
    sync(include="sales")
    before = held()
    aws.hide("pricing")
    assert (len(sync(include="sales").warnings), held()) == (1, before)
    assert (before[0], before[2]) == ("Daily rates", {"tag_level"})


def test_every_catalog_arrives_under_its_namespace_and_a_rule_on_the_key_reaches_all(aws, atlas, sync, namespace):
    aws.put_table("web", definition("carts"))
    aws.s3_tables.put("shop", "web", definition("carts"), {"owner": "web-team"})
    tags = {"define": {"PII": {}}, "rules": [{"scope": "lake", "column": "email", "classification": "PII"}]}
    sync(scopes=["lake"], catalog="*", tags=tags)
    shop = f"{namespace}_s3tablescatalog_shop"
    assert atlas.classifications(atlas.get("hive_table", f"web.carts@{shop}")) == {"tag_owner": {"value": "web-team"}}
    for each in (namespace, shop):
        assert "PII" in atlas.classifications(atlas.get("hive_column", f"web.carts.email@{each}"))

    aws.deny("s3tables:*")
    sync(status=3, catalog="*", tags=tags)
    aws.deny("glue:GetCatalogs")
    report = sync(status=1, catalog="*", tags=tags)
    assert (report.changes, [failure.scope.source for failure in report.failures]) == ([], ["lake:*"])


def test_the_advice_after_a_sync_of_the_wrong_region_works(aws, cli, config, sync, tables):
    aws.put_table("default", definition("sample"), region="us-west-2")
    aws.put_table("default", definition())
    sync(region="us-west-2")
    cause = sync(status=1).failures[0].cause
    assert "catalog_id" not in cause
    cli.configure(config())
    advice = re.search("`atlas-bridge (forget .*?)`", cause)[1]
    cli(*advice.replace("SOURCE", "lake").split(), "--yes")
    sync()
    assert tables("default.orders") == ["default.orders"]
