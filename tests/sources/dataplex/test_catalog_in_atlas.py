"""Google's catalog, through the engine, into a real Atlas."""

import pytest

from bridge.model import Scope
from bridge.sandbox.bigquery import FakeBigQuery, field
from bridge.sync import run
from tests.support.google_catalog import FakeDataCatalog, FakeDataplex, group_path

pytestmark = pytest.mark.filterwarnings("ignore:DataCatalogClient:DeprecationWarning")

COLUMNS = [{"name": "buyer", "dataType": "RECORD", "fields": [{"name": "email", "dataType": "STRING"}]}]


@pytest.fixture
def sync(atlas_settings, proxy):
    def sync(tags=None, **sources):
        proxy.clear()
        config = {"atlas": {**atlas_settings, "url": proxy.url}, "sources": sources, "deletes": {"after": "0s"}}
        report = run(config | {"tags": tags or {}})
        assert (report.error, report.failures) == (None, [])
        return report

    return sync


def test_aspects_join_bigquerys_tags_and_neither_removes_the_others(atlas, proxy, sync, namespace):
    name = f"{namespace}.sales.orders"
    schema = field("buyer", "RECORD", field("email"))
    rules = {"define": {"PII": {}}, "rules": [{"key": "privacy.level", "value": "high", "classification": "PII"}]}
    with FakeBigQuery() as bigquery, FakeDataplex() as dataplex:
        sources = {"catalog": dataplex.settings(namespace), "bq": bigquery.settings(namespace) | {"jobs": False}}
        bigquery.put_table(name, schema, labels={"team": "ops"})
        entry = dataplex.put_bigquery(name, COLUMNS)
        dataplex.tag(entry, "quality", {"score": 3})
        dataplex.tag(entry, "privacy", {"level": "high"}, column="buyer.email")
        dataplex.tag(dataplex.put_bigquery(f"{namespace}.sales.not_in_atlas"), "quality", {"score": 1})

        sync(rules, **sources)
        table = atlas.get("bigquery_table", f"bigquery:{name}")
        email = atlas.get("bigquery_column", f"bigquery:{name}.buyer.email")
        assert atlas.classifications(table).keys() == {"tag_team", "tag_quality"}
        assert atlas.classifications(table)["tag_quality"]["score"] == "3"
        assert atlas.classifications(email).keys() == {"tag_privacy", "PII"}
        assert atlas.get("bigquery_table", f"bigquery:{namespace}.sales.not_in_atlas") is None

        sync(rules, **sources)
        assert proxy.writes == []

        bigquery.put_table(name, schema, labels={"stage": "live"})
        sync(rules, **sources)
        assert atlas.classifications(table).keys() == {"tag_stage", "tag_quality"}

        dataplex.untag(entry)
        sync(rules, **sources)
        assert (atlas.classifications(table).keys(), atlas.classifications(email)) == ({"tag_stage"}, {})


def test_changing_the_type_to_dataplex_takes_entities_and_tags_over(atlas, sync, namespace):
    with FakeDataCatalog() as old, FakeDataplex() as new:
        for fake, level in ((old, "low"), (new, "high")):
            fake.tag(fake.put_topic(namespace, "orders", COLUMNS), "privacy", {"level": level}, column="buyer.email")
        old.tag(next(iter(old.entries)), "private", {})

        sync(catalog=old.settings(namespace))
        topic = atlas.get("dataplex_entry", f"pubsub:topic:{namespace}.orders")
        email = atlas.get("dataplex_column", f"pubsub:topic:{namespace}.orders.buyer.email")
        assert atlas.classifications(topic).keys() == {"tag_private"}

        sync(catalog=new.settings(namespace))

    assert atlas.by_guid(email)["status"] == "ACTIVE"
    assert (atlas.classifications(topic), atlas.classifications(email)["tag_privacy"]["level"]) == ({}, "high")


def test_glossary_terms_reach_entries_and_their_columns(atlas, sync, namespace):
    with FakeDataplex() as dataplex:
        address = dataplex.put_term(namespace, namespace, "Address", ["Contact"], "Where to write")
        dataplex.link(dataplex.put_topic(namespace, "orders", COLUMNS), address, column="buyer.email")

        sync(catalog=dataplex.settings(namespace))

    email = atlas.get("dataplex_column", f"pubsub:topic:{namespace}.orders.buyer.email")
    assert atlas.terms(email) == {f"{namespace}/Address"}
    assert atlas.related(email, "meanings")[0]["attributes"]["shortDescription"] == "Where to write"


def test_a_filesets_paths_become_entities(atlas, sync, namespace):
    group = group_path(namespace, "us", "landing")
    with FakeDataplex() as dataplex:
        dataplex.put_fileset(group, "one", [f"gs://{namespace}/a/*"])
        dataplex.put_fileset(group, "two", [f"gs://{namespace}/b/*.csv", f"gs://{namespace}/c/*.csv"])

        sync(catalog=dataplex.settings(namespace))

    for entry, folders in (("one", "a"), ("two", "bc")):
        edges = atlas.lineage(atlas.get("dataplex_entry", f"dataplex:entry:{namespace}.us.landing.{entry}"))
        assert {path.partition("@")[0] for path, _ in edges} == {f"gs://{namespace}/{name}/" for name in folders}


def test_a_private_tag_that_vanishes_everywhere_is_held(atlas, sync, namespace):
    with FakeDataCatalog() as google:
        first, second = (google.put_topic(namespace, name) for name in ("first", "second"))
        for entry, template in ((first, "private"), (first, "public"), (second, "public")):
            google.tag(entry, template, {})
        sync(catalog=google.settings(namespace))
        google.untag(first)

        assert sync(catalog=google.settings(namespace)).exit_status == 3

    assert atlas.classifications(atlas.get("dataplex_entry", f"pubsub:topic:{namespace}.first")).keys() == {
        "tag_private"
    }


def test_a_message_about_one_shard_only_adds_to_its_family(atlas, atlas_settings, namespace):
    with FakeBigQuery() as bigquery, FakeDataplex() as dataplex:
        sources = {"catalog": dataplex.settings(namespace), "bq": bigquery.settings(namespace) | {"jobs": False}}
        config = {"atlas": atlas_settings, "sources": sources, "deletes": {"after": "0s"}}
        names = [f"{namespace}.web.e_2026010{day}" for day in (1, 2)]
        for name in names:
            bigquery.put_table(name, field("id"))
        old, new = map(dataplex.put_bigquery, names)
        dataplex.tag(old, "privacy", {"level": "high"})
        dataplex.tag(old, "quality", {})
        assert run(config).failures == []
        dataplex.tag(new, "privacy", {"level": "low"})
        dataplex.calls.clear()

        scope = Scope("catalog", f"{namespace}.web", "e_*", exact=True, hint="us/e_20260102")
        assert run(config, [scope]).exit_status == 0
        assert dataplex.calls.total() <= 5  # The one shard is read twice, since a value changes.
        assert run(config).changes == []

    tags = atlas.classifications(atlas.get("bigquery_table", f"bigquery:sharded:{namespace}.web.e_"))
    assert (tags.keys(), tags["tag_privacy"]["level"]) == ({"tag_privacy", "tag_quality"}, "high, low")


def test_a_term_goes_with_its_link_only_while_its_glossary_is_visible(atlas, atlas_settings, sync, namespace):
    with FakeDataplex() as dataplex:
        orders = dataplex.put_topic(namespace, "orders", COLUMNS)
        dataplex.link(orders, dataplex.put_term(namespace, f"{namespace} v1.0", "Address"))
        sync(catalog=dataplex.settings(namespace))
        topic = atlas.get("dataplex_entry", f"pubsub:topic:{namespace}.orders")

        dataplex.links.clear()
        dataplex.refuse("ListGlossaries *")
        (held,) = run({"atlas": atlas_settings, "sources": {"catalog": dataplex.settings(namespace)}}).held
        assert ("is no longer visible" in held.reason, atlas.terms(topic)) == (True, {f"{namespace} v1_0/Address"})

        dataplex.allow_all()
        assert (sync(catalog=dataplex.settings(namespace)).held, atlas.terms(topic)) == ([], set())
