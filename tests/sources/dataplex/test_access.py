"""Finding entries, and telling what is gone from what cannot be read."""

from types import SimpleNamespace

import pytest

from bridge.model import Gone, SourceError, Unreadable
from bridge.sandbox.bigquery import FakeBigQuery, project_number
from bridge.sources import settings_class
from tests.sources.dataplex.reading import (
    DATABASE,
    GROUP,
    annotations,
    aspects,
    entries,
    readers,
    tables,
)
from tests.support.google_catalog import THROTTLED, FakeDataCatalog, group_path

pytestmark = pytest.mark.filterwarnings("ignore:DataCatalogClient:DeprecationWarning")


def test_every_page_is_read(google):
    for number in range(101):
        google.put_entry(GROUP, f"e{number}")

    assert [table.name for table in entries(google).tables(DATABASE, lambda name: name == "e100")] == ["e100"]
    assert google.calls["GetEntry"] == 1


def test_only_googles_word_makes_an_entry_gone(google):
    google.unlisted.add(google.put_entry(GROUP, "unlisted"))
    google.put_entry(GROUP, "denied")
    google.put_entry(GROUP, "throttled")
    google.refuse("GetEntry */denied")
    google.refuse("GetEntry */throttled", THROTTLED)
    source = entries(google)

    unlisted, denied, throttled, gone = source.tables_named(DATABASE, ["unlisted", "denied", "throttled", "gone"])

    assert (unlisted.columns, gone) == ((), Gone("gone"))
    assert "denied" in denied.cause
    assert "throttled by Google" in throttled.cause
    assert source.database("shop.us.nothing") == Gone("shop.us.nothing")
    google.refuse("GetEntryGroup *")
    with pytest.raises(SourceError, match="denied"):
        entries(google).database(DATABASE)


def test_data_catalogs_denial_is_an_absence_only_if_a_listing_proves_it():
    with FakeDataCatalog() as google:
        google.put_entry(GROUP, "orders")
        google.put_topic("shop", "orders")
        source = entries(google)

        assert list(source.tables_named("shop.us.nothing", ["orders"])) == [Gone("orders")]
        assert "or it does not exist" in next(source.tables_named("shop.global.@pubsub", ["absent"])).cause
        google.refuse("ListEntries *")
        assert "denied" in next(source.tables_named(DATABASE, ["absent"])).cause
        google.refuse("ListEntryGroups *")
        assert "denied" in next(source.tables_named("shop.us.nothing", ["orders"])).cause


def test_a_quota_is_kept_in_each_location_apart(dataplex, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "bridge.sources.shared.limiter.time", SimpleNamespace(monotonic=lambda: 1.0, sleep=waits.append)
    )
    for location, count in (("us", 400), ("eu", 1)):
        for number in range(count):
            dataplex.put_entry(group_path("shop", location, "landing"), f"e{number}")
    source = entries(dataplex)

    list(source.tables_named("shop.us.landing", [f"e{number}" for number in range(400)]))
    list(source.tables_named("shop.eu.landing", ["e0"]))
    assert 60 not in waits
    list(source.tables_named("shop.us.landing", ["e0"]))
    assert waits.count(60) == 1


def test_an_unreachable_location_is_reported_and_the_others_are_read(google):
    google.put_bigquery("shop.sales.orders")
    google.put_bigquery("shop.hr.people", location="eu")
    google.unreachable.add("eu")
    others, source = readers(google)

    name, unreadable = source.databases()

    assert name == "shop.sales"
    assert "could not reach eu" in unreadable.cause
    assert unreadable in list(others.databases())
    with pytest.raises(SourceError, match="could not reach eu"):
        tables(source, "shop.hr")


def test_each_reader_covers_only_its_own_databases_in_the_listed_projects(google):
    names = ["shop.sales", DATABASE, "other.sales", "other.us.landing", "shop.tmp", "nonsense"]
    others, bigquery = readers(google, exclude="*.tmp")

    assert list(filter(others.covers, names)) == [DATABASE]
    assert list(filter(bigquery.covers, names)) == ["shop.sales"]


def test_probes_try_each_permission(google):
    google.put_entry(GROUP, "orders")
    assert all(not str(probe.attempt()).startswith("no entry") for probe in entries(google).probes())

    google.refuse("GetEntry *")
    with pytest.raises(SourceError, match="denied"):
        [probe.attempt() for probe in entries(google).probes()]


def test_throttling_is_waited_out(dataplex):
    dataplex.put_entry(GROUP, "orders")
    dataplex.refuse("ListEntries *", THROTTLED, times=1)

    assert list(tables(entries(dataplex, retry_for="30s"), DATABASE)) == ["orders"]


def test_a_table_is_found_by_name_without_the_small_quota_for_groups(dataplex):
    dataplex.tag(dataplex.put_bigquery("shop.hr.people", location="us-central1"), "pii", {})
    dataplex.refuse("GetEntry */locations/eu/*")

    (people,) = annotations(dataplex).tables_named("shop.hr", ["people"])
    (unknown,) = annotations(dataplex).tables_named("shop.elsewhere", ["people"])

    assert aspects(people) == {"pii": {}}
    assert isinstance(unknown, Unreadable)
    assert not dataplex.calls["ListEntryGroups"] + dataplex.calls["ListEntries"]


def test_locations_narrow_the_reading(dataplex):
    dataplex.put_entry(GROUP, "orders")
    dataplex.put_bigquery("shop.sales.orders")
    others, bigquery = readers(dataplex, locations="US")

    assert (list(others.databases()), list(bigquery.databases())) == ([], ["shop.sales"])
    assert not others.covers(DATABASE)
    assert (dataplex.calls["ListEntryGroups"], dataplex.calls["ListLocations"]) == (1, 0)


def test_data_catalogs_shutdown_names_the_one_line_change():
    with FakeDataCatalog() as fake:
        fake.shut_down()
        others, bigquery = readers(fake)

        answers = [*others.databases(), *bigquery.databases(), *others.tables_named(DATABASE, ["orders"])]

    assert len(answers) == 3
    assert all("change `type: datacatalog` to `type: dataplex`" in answer.cause for answer in answers)
    assert settings_class("datacatalog").model_fields.keys() <= settings_class("dataplex").model_fields.keys()


def test_a_glob_skips_projects_without_the_api_and_one_that_vanishes_is_not_gone(dataplex):
    with FakeBigQuery() as bigquery:
        for project in ("shop-a", "shop-off", "other"):
            bigquery.put_dataset(f"{project}.sales")
            dataplex.put_entry(group_path(project, "us", "landing"), "orders")
        dataplex.turn_off("shop-off")
        source = entries(dataplex, "shop-*", endpoint=bigquery.url)

        assert (list(source.databases()), list(source.glossary())) == (["shop-a.us.landing"], [])
        assert list(source.tables_named("shop-a.us.landing", ["old"])) == [Gone("old")]
        assert "no longer lists the project shop-b" in next(source.tables_named("shop-b.us.landing", ["old"])).cause
        event = {"entryName": f"{group_path(project_number('shop-a'), 'us', 'landing')}/entries/orders"}
        assert [scope.database for scope in source.scopes_for(event)] == ["shop-a.us.landing"]
    assert "denied" in next(entries(dataplex, "shop-off").databases()).cause
