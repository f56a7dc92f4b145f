"""Projects by pattern, linked data sets, BigLake, table functions and data profiles."""

import pytest

from bridge.model import Gone, Reference, SourceError, Tag, Unreadable
from bridge.sandbox.bigquery import field
from bridge.sandbox.bigquery_server import BROKEN
from bridge.sources.base import Hints, History


def read(source, database="shop.sales"):
    return {table.name: table for table in source.tables(database, lambda _: True)}


def remarks(source):
    return {probe.name: probe.attempt() for probe in source.probes()}


def test_a_glob_finds_projects_and_their_jobs(bq, open_source):
    bq.page_size = 1
    for project in ("shop-a", "shop-b", "other"):
        bq.put_dataset(f"{project}.sales")
    bq.add_query("etl-1", "INSERT x", "INSERT")
    source = open_source(projects=["shop-*", "shop-b"], job_projects="etl-?")

    assert list(source.databases()) == ["shop-b.sales", "shop-a.sales"]
    assert next(source.flows(History())).sql == "INSERT x"
    assert [source.covers(name) for name in ("shop-new.sales", "other.sales", "etl-1.sales")] == [True, False, False]
    assert remarks(source)["List the projects that match shop-*"] == "shop-a, shop-b"


def test_a_project_that_leaves_the_listing_is_unreadable(bq, open_source):
    bq.unlisted.add("shop")
    source = open_source(projects="sho*")

    assert list(source.databases()) == []
    with pytest.raises(SourceError, match="no longer lists the project shop"):
        source.database("shop.old")
    assert {type(answer) for answer in source.tables_named("shop.sales", ["t", "e_*"])} == {Unreadable}


def test_a_failed_listing_of_projects_costs_only_the_globs(bq, open_source):
    bq.refuse("*/projects", BROKEN)
    name, failure = open_source(projects=["shop", "hr-*"]).databases()
    assert (name, failure.name) == ("shop.sales", "hr-*")


@pytest.mark.parametrize("access", ["project", "data set", "none"])
def test_a_linked_table_comes_from_its_publishers_if_that_can_be_named(bq, source, access):
    bq.put_table("vendor.market.people", field("id"))
    bq.link_dataset("shop.bought", "vendor.market")
    bq.unlisted.update(["vendor"] * (access != "project"))
    bq.refuse("*/datasets/market", times=9 * (access != "data set"))

    (table,) = source.tables_named("shop.bought", ["people"])

    remark = remarks(source)["Find the publishers of linked data sets in shop"]
    if access == "none":
        assert (table.flows, remark) == (None, "Could not find the publisher of shop.bought.")
    else:
        assert table.flows[0].inputs == (Reference("bigquery", "", ("vendor", "market", "people")),)
        assert remark == "1 linked data set"


@pytest.mark.parametrize(
    "options",
    [
        {"storageDescriptor": {"locationUri": "gs://lake/raw/events/*"}},
        {"parameters": {"metadata_location": "gs://lake/raw/events/metadata/00003-a.metadata.json"}},
    ],
)
def test_a_table_of_biglake_has_a_location_and_a_name_in_four_parts(bq, source, options):
    bq.put_dataset("shop.lake.raw", type="BIGLAKE_ICEBERG")
    bq.put_table("shop.lake.raw.events", field("id"), externalCatalogTableOptions=options)

    assert read(source, "shop.lake.raw")["events"].location == "gs://lake/raw/events"
    for path in (("shop", "lake", "raw", "events"), ("shop", "lake.raw", "events")):
        assert source.owns(Reference("bigquery", "", path))
        assert source.address(path) == ("shop.lake.raw", "events")


def test_only_a_case_insensitive_data_set_answers_to_another_spelling(bq, open_source):
    bq.put_dataset("shop.Crm", isCaseInsensitive=True)
    for dataset in ("Crm", "sales"):
        bq.put_table(f"shop.{dataset}.Leads", field("id"))

    assert open_source().address(("shop", "CRM", "leads")) == ("shop.Crm", "Leads")
    assert open_source().address(("shop", "sales", "leads")) == ("shop.sales", "leads")
    bq.refuse("*", BROKEN)
    with pytest.raises(SourceError, match="did not answer"):
        open_source().address(("shop", "CRM", "leads"))


def test_table_functions_are_views_and_other_routines_are_not_read(bq, source):
    declared = {"columns": [{"name": "id", "type": {"typeKind": "INT64"}}]}
    bq.put_function("shop.sales.declared", "SELECT * FROM sales.t", returnTableType=declared)
    bq.put_function("shop.sales.named", "SELECT a, t.b, 'secret' AS c FROM sales.t")
    bq.put_function("shop.sales.star", "SELECT * FROM sales.t")
    bq.put_function("shop.sales.scalar", "x + 1", routineType="SCALAR_FUNCTION")

    tables = read(source)

    assert {name: ([column.name for column in table.columns], table.all_columns) for name, table in tables.items()} == {
        "declared": (["id"], True),
        "named": (["a", "b", "c"], True),
        "star": ([], False),
    }
    assert (tables["named"].kind, tables["star"].query.sql) == ("view", "SELECT * FROM sales.t")
    assert "secret" not in str(tables["named"].attributes)
    assert list(source.tables_named("shop.sales", ["named", "scalar"])) == [tables["named"], Gone("scalar")]


def test_a_role_without_routines_still_sees_a_table_go_but_not_a_function(bq, source):
    bq.put_function("shop.sales.recent", "SELECT a FROM sales.t")
    stored = {"recent": read(source)["recent"].attributes}
    source.hints = Hints([], lambda *_: stored)
    bq.refuse("*/routines*")

    table, function = source.tables_named("shop.sales", ["dropped", "recent"])

    assert (read(source), table, type(function)) == ({}, Gone("dropped"), Unreadable)


def profile_tags(item):
    return {(tag.key, tag.value) for tag in item.tags if tag.kind == "data-profile"}


def test_data_profiles_tag_tables_and_columns(bq, open_source):
    place = "organizations/7/locations/europe"
    bq.put_dataset("shop.sales", location="EU")
    for name in ("people", "plain", "unscanned", "e_20260101", "e_20260102"):
        bq.put_table(f"shop.sales.{name}", field("id"), field("Contact", "RECORD", field("email")))
    for name in ("people", "e_20260101"):
        bq.profiles.add(place, f"shop.sales.{name}", {"id": None, "contact.email": "EMAIL_ADDRESS"})
    bq.profiles.add(place, "shop.sales.plain", {"id": None})
    source = open_source(data_profiles="organizations/7")

    tables = read(source)

    found = {("dlp_sensitivity", "HIGH"), ("dlp_info_type", "EMAIL_ADDRESS")}
    for name in ("people", "e_*"):
        assert profile_tags(tables[name]) == {*found, ("dlp_risk", "HIGH")}
        assert list(map(profile_tags, tables[name].columns)) == [set(), set(), found]
    assert Tag("dlp_sensitivity", "LOW", "data-profile") in tables["plain"].tags
    assert tables["unscanned"].tags == ()
    assert sum("DataProfiles" in request.path for request in bq.requests) == 3
    assert list(source.tables_named("shop.sales", ["people"])) == [tables["people"]]
    assert remarks(source)["List data profiles of shop"] == "found in 1 data set"


def test_a_profile_that_is_unfinished_or_denied_removes_no_tag(bq, open_source):
    bq.put_table("shop.sales.people", field("email"))
    bq.profiles.add("projects/shop/locations/us", "shop.sales.people", {})["state"] = "RUNNING"
    assert not read(open_source(data_profiles="projects/shop"))["people"].all_tags

    bq.refuse("/v2/*")
    assert "denied" in read(open_source(data_profiles="projects/shop"))["people"].cause
    assert read(open_source())["people"].all_tags
