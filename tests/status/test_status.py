"""`status`, the record that it reads, the metrics file, and `forget` for a catalog that no source covers."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from bridge.atlas.clock import Clock
from bridge.atlas.connection import Atlas
from bridge.config import parse_config
from bridge.forget.stand_ins import with_stand_ins
from bridge.model import Scope
from bridge.sandbox.processes import free_port
from bridge.sources import BUILT_IN
from bridge.state.last_sync import LastSync, Slot
from bridge.status.sources import statuses, summed
from bridge.sync import Shard, run
from tests.events.lake import Lake, eventually
from tests.support.memory import MemoryCatalog, MemorySource
from tests.support.proxy import Reply
from tests.sync.builders import table


@pytest.fixture
def catalog(atlas_settings, namespace, proxy):
    catalog = MemoryCatalog({**atlas_settings, "url": proxy.url, "retries": 0}, namespace)
    catalog.put("shop", table("orders"), table("users"))
    return catalog


def status_of(catalog):
    config = catalog.load_config()
    atlas = Atlas(config.atlas)
    with closing(atlas.client):
        return statuses(config, atlas)[0]


def test_the_record_is_written_once_an_hour_or_when_the_outcome_differs(catalog, proxy, atlas_topic, monkeypatch):
    def records(*scopes, **options):
        proxy.clear()
        catalog.sync(*scopes, expect=None, **options)
        return sum(request.records_the_sync for request in proxy.requests)

    real, minutes = Clock.now, []
    monkeypatch.setattr(Clock, "now", lambda clock: real(clock) + 60 * sum(minutes))
    assert (records("mem/shop"), records(Scope("mem", exact=True)), records(dry_run=True)) == (0, 0, 0)
    assert status_of(catalog).completed is None
    assert (records(), records()) == (1, 0)
    first = status_of(catalog).completed
    minutes.append(50)
    assert records() == 0
    minutes.append(10)
    assert (records(), proxy.writes, records()) == (1, [], 0)
    assert status_of(catalog).completed >= first + 3600

    catalog.denied = {"shop/users"}
    assert (records(), records()) == (1, 0)
    one_table = status_of(catalog)
    assert (one_table.completed, one_table.causes) == (one_table.ended, ("mem/shop/users: access denied",))
    with monkeypatch.context() as broken:
        broken.setattr(MemorySource, "databases", lambda _: 1 / 0)
        assert records() == 1
    unread = status_of(catalog)
    assert unread.completed == one_table.completed < unread.ended and "division by zero" in unread.causes[0]
    catalog.denied = set()
    assert (records(), status_of(catalog).failures) == (1, 0)
    atlas_topic.catch_up()
    sent = [each for each in atlas_topic.notifications if catalog.namespace in each.name or "last sync" in each.name]
    assert {each.type_name for each in sent} == {"hive_db", "hive_table"}


def test_shards_and_held_deletes_add_up(catalog):
    catalog.put("shop", *(table(f"t{number}") for number in range(11)))
    catalog.sync(shard=Shard(1, 2))
    assert eventually(lambda: status_of(catalog).waiting_for) == (2,)
    first = status_of(catalog)
    catalog.sync(shard=Shard(2, 2))
    assert (first.completed, eventually(lambda: status_of(catalog).completed)) == (None, first.ended)

    catalog.tables["shop"] = {"orders": table("orders")}
    catalog.sync(expect=3)
    assert (status_of(catalog).held, status_of(catalog).shards) == (12, 1)


def test_a_record_that_cannot_be_written_costs_the_run_nothing(catalog, proxy):
    proxy.hook = lambda request: Reply(503) if request.records_the_sync else None

    assert "could not be recorded" in catalog.sync().warnings[0].cause


@given(st.lists(st.none() | st.integers(1, 100), min_size=1, max_size=5))
def test_a_source_is_as_old_as_its_oldest_shard(times):
    records = [LastSync(Slot("k", n, len(times)), 100, bool(time), time) for n, time in enumerate(times, 1)]

    assert summed("lake", records).completed == (None if None in times else min(times))


def test_a_later_run_with_other_shards_replaces_what_was_held():
    shards = [LastSync(Slot("k", number, 2), 10, True, 10, held=5) for number in (1, 2)]
    by_hand, again = LastSync(Slot("k"), 20, True, 20), LastSync(Slot("k", 1, 2), 30, True, 30)

    assert summed("lake", shards).held == 10
    for records in ([*shards, by_hand], [again, shards[1], by_hand]):
        assert (summed("lake", records).held, summed("lake", records).completed) == (0, 20)


@pytest.mark.parametrize("reader", sorted(BUILT_IN.keys() - {"openlineage", "datalineage", "dbt"}))
def test_each_type_with_a_catalog_has_a_stand_in(reader):
    config = parse_config({"atlas": {"url": "http://127.0.0.1:1"}, "sources": {"jobs": {"type": "openlineage"}}})

    sources = with_stand_ins(config, [reader], "old").open_sources()

    assert {source.naming.suffix for source in sources if source.own_shape} in ({"@old"}, {""})


def test_a_removed_source_is_named_and_forgotten(cli, aws, atlas, atlas_settings, namespace, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id int)")
    shop = {"type": "sql", "namespace": namespace, "url": f"sqlite:///{tmp_path}/shop.db"}
    new, old = ({"type": "glue", "namespace": namespace + ending} for ending in ("", "old"))
    Lake(aws, atlas_settings, namespace).put("orders", "id")
    for sources in ({"lake": old, "shop": shop}, {"lake": new}):
        assert run({"atlas": atlas_settings, "sources": sources}).exit_status == 0
    cli.configure({"atlas": atlas_settings, "sources": {"lake": new, "jobs": {"type": "openlineage"}}})
    aws.deny("*")
    glue = f"glue:{aws.region}:{aws.account}@{namespace}"

    found = json.loads(cli("status", "--json", "--max-age", "1h", expect=1).stdout)

    assert [(each["source"], each["overdue"]) for each in found["sources"]] == [("lake", False), ("jobs", True)]
    others = {each["types"][0]: each["catalog"] for each in found["uncovered_catalogs"] if namespace in each["catalog"]}
    assert (others.keys(), others["glue"]) == ({"glue", "sql"}, f"{glue}old")
    assert "no source covers" in cli("forget", "--catalog", glue, "--delete", "--yes", expect=2).stderr
    assert "Deleted 1 table, 1 database." in cli("forget", "--catalog", others["glue"], "--delete", "--yes").stdout
    assert "Released 1 table, 1 database, 1 server." in cli("forget", "--catalog", others["sql"], "--yes").stdout
    assert atlas.get("hive_table", f"sales.orders@{namespace}old") is None
    assert "atlas_bridge" in atlas.business_metadata(atlas.get("hive_table", f"sales.orders@{namespace}"))
    text = cli("status", "--max-age", "0s", expect=1).stdout
    assert "longer ago than --max-age" in text and "jobs: no complete sync" in text and namespace not in text


def test_a_failed_run_logs_an_error_and_leaves_its_metrics(cli, tmp_path, monkeypatch):
    def failed(status):
        done = cli("sync", "--shard", "2/4", "--metrics-file", "sync.prom", expect=status)
        (error,) = (line for line in map(json.loads, done.stderr.splitlines()) if line["level"] == "ERROR")
        families = text_string_to_metric_families((tmp_path / "sync.prom").read_text())
        samples = {sample.name.removeprefix("atlas_bridge_sync_"): sample for f in families for sample in f.samples}
        assert (samples["exit_status"].value, samples["failures"].value) == (status, 1)
        assert all(sample.labels == {"shard": "2/4"} for sample in samples.values())
        return error["message"]

    monkeypatch.setenv("ATLAS_BRIDGE_LOG_FORMAT", "json")
    assert "no such file" in failed(2)
    atlas = {"url": f"http://127.0.0.1:{free_port()}", "retries": 0}
    cli.configure({"atlas": atlas, "sources": {"jobs": {"type": "openlineage"}}})
    assert "cannot be reached" in failed(1)


def test_a_path_that_matches_no_file_is_a_warning(aws, atlas_settings, namespace, tmp_path):
    aws.client("s3").create_bucket(Bucket="events", CreateBucketConfiguration={"LocationConstraint": aws.region})
    paths = [f"{tmp_path}/*.jsonl", str(tmp_path), "s3://events/spark/"]
    sources = {"jobs": {"type": "openlineage", "paths": paths}}

    report = run({"atlas": atlas_settings, "sources": sources, "storage_namespace": namespace})

    assert (report.exit_status, [warning.cause.split()[0] for warning in report.warnings]) == (0, paths)
