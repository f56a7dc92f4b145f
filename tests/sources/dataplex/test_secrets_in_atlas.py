"""A secret in each place of Google's where people can type. Each is named after its place, so a leak tells where."""

import logging
import re
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest

from bridge.sandbox.bigquery import FakeBigQuery, field, table_reference
from bridge.sync import run
from tests.support.google_catalog import FakeDataCatalog, FakeDataLineage, FakeDataplex, group_path

pytestmark = pytest.mark.filterwarnings("ignore:DataCatalogClient:DeprecationWarning")


def secret(place):
    return f"hunter2{place}"


def login(place):
    return f"postgres://etl:{secret(place)}@db/shop"


def plant_in_bigquery(bigquery, project):
    def texts(place):
        labels, tags = {"api_key": secret(f"{place}Label")}, {"1/password": secret(f"{place}Tag")}
        return {"description": login(place), "friendlyName": login(place), "labels": labels, "resourceTags": tags}

    sales = f"{project}.sales"
    bigquery.put_dataset(sales, **texts("dataset"))
    governance = {"dataGovernanceTags": {"1/token": secret("governanceTag")}}
    default = f"'{secret('default')}'"
    column = field("a", description=login("column"), defaultValueExpression=default, dataGovernanceTagsInfo=governance)
    bigquery.put_table(f"{sales}.t", column, **texts("table"))
    bigquery.put_table(f"{sales}.copy", field("a"))
    bigquery.put_view(f"{sales}.v", f"SELECT a FROM sales.t WHERE a = '{secret('view')}' -- {secret('comment')}")
    bigquery.put_view(f"{sales}.unparsed", f"SELECT a FROM FROM (( '''{secret('unparsed')}'''")
    bigquery.put_view(f"{sales}.federated", f"SELECT * FROM EXTERNAL_QUERY('us.db', r\"SELECT '{secret('inner')}'\")")
    uris = [
        f"https://docs.google.com/spreadsheets/d/1/edit?resourcekey={secret('drive')}",
        f"azure://store.blob.core.windows.net/in/*.csv?sv=2026&sig={secret('azure')}",
        f"s3://key:{secret('s3')}@{project}/in/*",
        f"gs://{project}/in/rates.csv?X-Goog-Signature={secret('signed')}",
        f"gs://{project}/my people/{secret('person')}@example.com/*.csv",
    ]
    bigquery.put_table(f"{sales}.outside", externalDataConfiguration={"sourceUris": uris})

    for sql in (
        f"INSERT INTO sales.copy SELECT CONCAT(a, '{secret('job')}') FROM sales.t /* {secret('jobComment')} */",
        f"CREATE TABLE sales.copy OPTIONS (description = '{secret('option')}') AS SELECT a FROM sales.t",
        f"INSERT INTO sales.copy SELECT FROM FROM (( b'{secret('unparsedJob')}'",
    ):
        bigquery.add_query(project, sql, "INSERT", f"{sales}.copy", reads=[f"{sales}.t"])
    signed = f"gs://{project}/load/a.csv?X-Goog-Signature={secret('load')}"
    bigquery.add_job(project, {"load": {"sourceUris": [signed], "destinationTable": table_reference(f"{sales}.t")}})

    bigquery.put_table(f"{sales}.refused")
    bigquery.refuse("*/refused", (400, "invalid", f"Cannot connect to {login('error')}"))


def plant_in_catalog(catalog, project):
    group = group_path(project, "us", "landing")
    catalog.put_group(group, description=login("group"), display_name=login("groupTitle"))
    columns = [{"name": "a", "description": login("entryColumn")}]
    texts = {"description": login("entry"), "display_name": login("title"), "labels": {"token": secret("entryLabel")}}
    entry = catalog.put_entry(group, "e", columns, f"custom:`{login('name')}`", **texts)
    fields = {
        "url": login("field"),
        "password": f"two words {secret('phrase')}",
        "api_key_prod": secret("suffixed"),
        "authorization": f"Basic {secret('header')}",
    }
    if catalog.type == "dataplex":
        fields["credentials"] = {"value": secret("nested")}
        catalog.link(entry, catalog.put_term(project, project, "Term", description=login("term")))
    catalog.tag(entry, "access", fields)
    catalog.put_fileset(group, "files", [f"gs://key:{secret('fileset')}@{project}/in/*.csv"])
    catalog.put_entry(group, "refused")
    catalog.refuse("GetEntry */refused", message=login("catalogError"))


def plant_in_lineage(lineage, project):
    process = lineage.put_process(f"projects/{project}/locations/us", "CUSTOM", f"load password={secret('process')}")
    sources = [
        f"bigquery:{project}.sales.v",
        f"mysql:`etl:{secret('server')}@db`.shop.orders",
        f"custom:`{login('link')}`",
    ]
    lineage.put_run(process, datetime.now(UTC), [(source, f"bigquery:{project}.sales.t") for source in sources])


@pytest.fixture
def leaks(atlas_settings, proxy, caplog):
    """Syncs the sources, of which one table is refused, and gives the places whose secret got out."""

    def found(**sources):
        caplog.set_level(logging.DEBUG, "bridge")
        report = run({"atlas": {**atlas_settings, "url": proxy.url}, "sources": sources})
        assert [failure.scope.table for failure in report.failures] == ["refused"]
        sent = unquote(" ".join(request.text for request in proxy.requests))
        assert "postgres://etl:***@db/shop" in sent
        return set(re.findall(r"hunter2(\w+)", f"{sent} {report.to_json()} {caplog.text}"))

    return found


def test_no_secret_leaves_bigquery_or_the_lineage_api(leaks, namespace):
    with FakeBigQuery() as bigquery, FakeDataLineage() as lineage:
        plant_in_bigquery(bigquery, namespace)
        plant_in_lineage(lineage, namespace)

        assert leaks(bq=bigquery.settings(namespace), jobs=lineage.settings(namespace, locations="us")) == set()


@pytest.mark.parametrize("api", [FakeDataplex, FakeDataCatalog])
def test_no_secret_leaves_the_catalog(leaks, namespace, api):
    with api() as catalog:
        plant_in_catalog(catalog, namespace)

        assert leaks(catalog=catalog.settings(namespace)) == set()
