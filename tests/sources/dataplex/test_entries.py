"""Entries outside BigQuery, in both APIs of Google's catalog."""

from datetime import UTC, datetime

import pytest

from bridge.model import Reference, Tag
from bridge.sources.shared.google.references import reference_for
from tests.sources.dataplex.reading import (
    COLUMNS,
    DATABASE,
    GROUP,
    entries,
    tables,
    tagged_columns,
)

pytestmark = pytest.mark.filterwarnings("ignore:DataCatalogClient:DeprecationWarning")


def test_other_entries_are_data_sets_with_schemas(google):
    google.put_group(GROUP, description="Files from partners")
    entry = google.put_entry(GROUP, "orders", COLUMNS, description="Daily", labels={"team": "ops"})
    google.tag(entry, "pii", {}, column="Buyer.email")
    google.tag(entry, "pii", {}, column="dropped")
    source = entries(google)

    assert list(source.databases()) == [DATABASE]
    assert source.database(DATABASE).description == "Files from partners"
    table = tables(source, DATABASE)["orders"]
    assert [(column.path, column.type, column.description) for column in table.columns] == [
        (("id",), "INT64", "The key"),
        (("Buyer",), "RECORD", None),
        (("Buyer", "email"), "STRING", None),
    ]
    assert (table.description, table.tags) == ("Daily", (Tag("team", "ops", "label"),))
    assert tagged_columns(table) == {("Buyer", "email"): {"pii": {}}}
    assert "'dropped'" in table.warnings[0]
    assert source.naming.qualified_name(DATABASE, "a.b") == "dataplex:entry:shop.europe-west1.landing.`a.b`"


def test_a_topic_has_googles_name_and_jobs_find_it(google):
    google.put_topic("shop", "orders.v1", COLUMNS)
    source = entries(google)
    reference = Reference("pubsub", "", ("shop", "orders.v1"))

    assert source.owns(reference)
    assert not source.owns(Reference("pubsub", "", ("other", "orders.v1")))
    database, name = source.address(reference.path)
    assert list(source.tables_named(database, [name])) == [tables(source, database)[name]]
    assert source.naming.qualified_name(database, name) == "pubsub:topic:shop.`orders.v1`"


def test_jobs_find_an_entry_by_its_fully_qualified_name_unless_two_share_it(google):
    google.put_entry(GROUP, "model", None, "vertex_ai:model:shop.us.12.1")
    google.put_entry(GROUP, "one", None, "custom:twice")
    google.put_entry(GROUP, "two", None, "custom:twice")
    source, model = entries(google), reference_for("vertex_ai:model:shop.us.12.1")

    assert source.owns(model)
    assert source.address(model.path) == (DATABASE, "model")
    assert source.address(reference_for("custom:twice").path) is None


@pytest.mark.parametrize(
    ("patterns", "location", "inputs"),
    [
        (["gs://drop/orders/*"], "gs://drop/orders/", []),
        (["gs://drop/rates.csv"], "gs://drop/rates.csv", []),
        (["gs://drop/*"], None, ["gs://drop/*"]),
        (["gs://drop/orders/*.csv"], None, ["gs://drop/orders/*.csv"]),
        (["gs://drop/a/*", "gs://other/b/*"], None, ["gs://drop/a/*", "gs://other/b/*"]),
    ],
)
def test_a_fileset_is_joined_to_its_storage(google, patterns, location, inputs):
    google.put_fileset(GROUP, "files", patterns)

    table = tables(entries(google), DATABASE)["files"]

    assert table.location == location
    assert [str(path) for flow in table.flows for path in flow.inputs] == inputs


def test_overview_and_contacts_describe_an_entry(dataplex):
    entry = dataplex.put_entry(
        GROUP, "x", None, "gcs:`my.drop`.orders/in", create_time=datetime(2026, 1, 1, tzinfo=UTC)
    )
    people = [{"role": "Steward", "id": "a@example.com"}, {"role": "Data Owner", "id": "ops@example.com"}]
    dataplex.tag(entry, "contacts", {"identities": people}, project="dataplex-types")
    dataplex.tag(entry, "overview", {"content": "<p>All <b>orders</b> &amp; returns</p>"}, project="dataplex-types")

    table = tables(entries(dataplex), DATABASE)["x"]

    assert (table.owner, table.description, table.tags) == ("ops@example.com", "All orders & returns", ())
    assert (table.location, table.attributes["createTime"]) == ("gs://my.drop/orders/in", 1767225600000)


def test_the_storage_aspect_gives_a_tables_location(dataplex):
    storage = {"service": "CLOUD_STORAGE", "resourceName": "gs://warehouse/sales.db/orders"}
    dataplex.tag(dataplex.put_entry(GROUP, "orders"), "storage", storage, project="dataplex-types")

    assert tables(entries(dataplex), DATABASE)["orders"].location == "gs://warehouse/sales.db/orders"
