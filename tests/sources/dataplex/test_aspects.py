"""Aspects and tags, and the tables and columns that they land on."""

from datetime import UTC, datetime

import pytest
from google.cloud import datacatalog_v1

from bridge.config.tags import Rule
from bridge.model import PARAMETER, Container, Tag, Unreadable
from bridge.sources.dataplex.tags import aspect_tags
from bridge.sync.planning.rules import rule_matches
from tests.sources.dataplex.reading import (
    COLUMNS,
    DATABASE,
    GROUP,
    annotations,
    aspects,
    entries,
    tables,
    tagged_columns,
)
from tests.support.google_catalog import FakeDataCatalog, group_path

pytestmark = pytest.mark.filterwarnings("ignore:DataCatalogClient:DeprecationWarning")


def test_aspects_land_on_the_bigquery_table_and_its_nested_column(google):
    google.tag(google.put_bigquery("shop.sales"), "domain", {"name": "Sales"})
    orders = google.put_bigquery("shop.sales.Orders", COLUMNS)
    google.put_bigquery("shop.sales.plain", COLUMNS)
    google.tag(orders, "governance", {"tier": 3, "approved": True, "score": 0.5})
    google.tag(orders, "pii", {"kind": "EMAIL"}, column="buyer.EMAIL")
    source = annotations(google)

    assert list(source.databases()) == ["shop.sales"]
    assert aspects(source.database("shop.sales")) == {"domain": {"name": "Sales"}}
    found = tables(source, "shop.sales")
    assert aspects(found["Orders"]) == {"governance": {"approved": "true", "score": "0.5", "tier": "3"}}
    assert Tag("governance.tier", "3", PARAMETER) in found["Orders"].tags
    assert tagged_columns(found["Orders"]) == {("Buyer", "email"): {"pii": {"kind": "EMAIL"}}}
    assert (found["plain"].tags, len(found["plain"].columns)) == ((), 3)
    assert list(annotations(google).tables_named("shop.sales", ["Orders"])) == [found["Orders"]]
    assert source.naming.qualified_name("shop.sales", "Orders") == "bigquery:shop.sales.Orders"
    assert source.shape.annotates
    assert list(entries(google).databases()) == []


def test_a_family_of_shards_keeps_the_tags_of_older_shards(google):
    google.tag(google.put_bigquery("shop.logs.events_20261230", COLUMNS), "pii", {}, column="id")
    google.put_bigquery("shop.logs.events_20261231", COLUMNS)

    found = tables(annotations(google), "shop.logs")

    assert list(found) == ["events_*"]
    assert tagged_columns(found["events_*"]) == {("id",): {"pii": {}}}
    assert list(annotations(google).tables_named("shop.logs", ["events_*"])) == [found["events_*"]]


def test_an_aspect_on_a_column_that_the_catalogs_schema_lacks_is_kept_for_bigquery(google):
    google.tag(google.put_bigquery("shop.sales.orders", COLUMNS), "pii", {}, column="new.phone")

    table = tables(annotations(google), "shop.sales")["orders"]

    assert tagged_columns(table) == {("new", "phone"): {"pii": {}}}
    assert "'new.phone'" in table.warnings[0]


def test_a_model_does_not_tag_the_table_of_the_same_name(google):
    google.put_bigquery("shop.ml.churn", COLUMNS)
    resource = "bigquery.googleapis.com/projects/shop/datasets/ml/models/churn"
    group, name = group_path("shop", "us", "@bigquery"), "bigquery:shop.ml.churn"
    if google.type == "dataplex":
        model = google.put_entry(group, resource, None, name)
    else:
        model = google.put_entry(group, "opaque", None, name, linked_resource=f"//{resource}")
    google.tag(model, "approved", {})

    assert tables(annotations(google), "shop.ml")["churn"].tags == ()
    assert aspects(tables(entries(google), "shop.us.@bigquery")[resource]) == {"approved": {}}


@pytest.mark.parametrize("count", [97, 98, 350])
def test_no_aspect_is_lost_to_the_cut_off_at_100(dataplex, count):
    entry = dataplex.put_bigquery("shop.sales.wide", [{"name": f"c{number}"} for number in range(count)])
    dataplex.tag(entry, "pii", {"n": -1})
    dataplex.tag(entry, "zone", {"n": -2})
    for number in range(count):
        dataplex.tag(entry, "pii", {"n": number}, column=f"c{number}")

    table = tables(annotations(dataplex), "shop.sales")["wide"]

    assert aspects(table) == {"pii": {"n": "-1"}, "zone": {"n": "-2"}}
    assert tagged_columns(table) == {(f"c{n}",): {"pii": {"n": str(n)}} for n in range(count)}
    assert dataplex.calls["GetEntry"] <= 8
    assert dataplex.calls["GetAspectType"] == 2


def test_aspects_that_google_will_not_give_make_the_table_unreadable(dataplex):
    entry = dataplex.put_bigquery("shop.sales.wide", [])
    for number in range(150):
        dataplex.tag(entry, "pii", {}, column=f"c{number}")
    dataplex.ignores_paths = True

    assert "left out 50 of its 151 aspects" in tables(annotations(dataplex), "shop.sales")["wide"].cause


def test_no_data_or_secret_is_taken_from_an_aspect(dataplex):
    entry = dataplex.put_entry(GROUP, "people", COLUMNS)
    dataplex.tag(entry, "data-profile", {"topN": ["ann@example.com"]}, project="dataplex-types")
    dataplex.tag(entry, "samples", {"example": "ann@example.com"})
    dataplex.tag(entry, "access", {"api_key": "hunter2", "url": "db://me:hunter2@host", "tokenized": "yes"})
    dataplex.data_types.add("samples")

    table = tables(entries(dataplex), DATABASE)["people"]

    assert aspects(table) == {
        "samples": {},
        "access": {"api_key": "***", "tokenized": "yes", "url": "db://me:***@host"},
    }
    assert "ann@" not in repr(table)
    assert "hunter2" not in repr(table)


def test_a_rule_can_match_a_field_whose_value_is_masked():
    aspect, level = aspect_tags("risk", {"secret_level": "high"})

    assert aspect.fields == (("secret_level", "***"),)
    assert rule_matches(Rule(key="risk.secret_level", value="high", classification="PII"), level)


def test_a_denied_aspect_type_costs_its_entries_and_is_asked_for_once(dataplex):
    for name in "abc":
        dataplex.tag(dataplex.put_entry(GROUP, name), "pii", {})
    dataplex.put_entry(GROUP, "plain")
    dataplex.refuse("GetAspectType *")

    found = tables(entries(dataplex), DATABASE)

    assert [name for name, table in found.items() if isinstance(table, Unreadable)] == ["a", "b", "c"]
    assert dataplex.calls["GetAspectType"] == 1


def test_nested_and_repeated_fields_are_flattened():
    tags = aspect_tags("pii", {"value": "high", "kinds": ["EMAIL", "NAME"], "review": {"year": 2026.0, "by": None}})

    assert tags[0] == Tag("pii", "high", "aspect", (("kinds", "EMAIL, NAME"), ("review_year", "2026")))
    assert [tag[:2] for tag in tags[1:]] == [
        ("pii.kinds", "EMAIL"),
        ("pii.kinds", "NAME"),
        ("pii.review.year", "2026"),
        ("pii.value", "high"),
    ]


def test_data_catalogs_field_kinds_read_like_an_aspects():
    fields = {
        "level": datacatalog_v1.TagField(enum_value={"display_name": "HIGH"}),
        "since": datacatalog_v1.TagField(timestamp_value=datetime(2026, 1, 1, tzinfo=UTC)),
        "public": False,
    }
    with FakeDataCatalog() as fake:
        fake.tag(fake.put_entry(GROUP, "orders"), "pii", fields)

        table = tables(entries(fake), DATABASE)["orders"]

    assert aspects(table) == {"pii": {"level": "HIGH", "public": "false", "since": "2026-01-01T00:00:00.000000Z"}}


@pytest.mark.parametrize("info_types", [[{"infoType": "PHONE_NUMBER"}], ["PHONE_NUMBER"]])
def test_a_profile_of_sensitive_data_protection_is_a_tag(dataplex, info_types):
    profile = {"sensitivity": "HIGH", "risk": "MODERATE", "infoTypes": info_types, "projectProfile": {"profile": "p"}}
    entry = dataplex.put_bigquery("shop.crm.people")
    dataplex.tag(entry, "sensitive-data-protection-profile", profile, project="dataplex-types")

    assert tables(annotations(dataplex), "shop.crm")["people"].tags == (
        Tag("dlp_info_type", "PHONE_NUMBER", "data-profile"),
        Tag("dlp_risk", "MODERATE", "data-profile"),
        Tag("dlp_sensitivity", "HIGH", "data-profile"),
    )


def test_aspects_reach_a_table_of_biglake(dataplex):
    dataplex.tag(dataplex.put_biglake("shop.my-lake.raw.events", COLUMNS), "pii", {}, column="id")
    source, database = annotations(dataplex), "shop.my-lake.raw"

    assert list(filter(source.covers, source.databases())) == [database]
    assert source.database(database) == Container(database)
    assert tagged_columns(tables(source, database)["events"]) == {("id",): {"pii": {}}}
    assert list(source.tables_named(database, ["events"])) == [tables(source, database)["events"]]
