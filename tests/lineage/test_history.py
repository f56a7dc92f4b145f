"""Jobs and query history."""

import os
import time
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from bridge.context.options import Shard
from bridge.model import Cursor, Reference, SourceError, Unreadable
from tests.lineage.lake import PUSHED, at, unpacked_records
from tests.support.memory import MemorySource
from tests.support.proxy import Reply

NIGHTS = int(os.environ.get("LINEAGE_NIGHTS", "4"))


def test_an_hourly_statement_is_one_process_with_its_last_run_and_no_literals(lake, proxy):
    lake.add("a", "x", "y")
    lake.add("b", "p")
    hourly = [lake.query(f"INSERT INTO b SELECT y FROM a WHERE x = 'secret{hour}'", at(hour)) for hour in range(9)]
    lake.flows = [*reversed(hourly[:5]), lake.query("SELECT * FROM a", at(1)), lake.query("INSERT b (", at(1))]
    report = lake.sync()
    assert [report.counts[f"lineage_{name}"] for name in ("statements", "parsed", "unparsed")] == [7, 3, 1]
    (first,) = lake.writers("b")

    lake.flows = hourly[5:]
    lake.sync()
    lake.flows = hourly[:2]
    proxy.clear()
    lake.sync()

    (process,) = lake.writers("b")
    assert (process["guid"], proxy.writes) == (first["guid"], [])
    assert process["attributes"]["lastRun"] == "2026-03-04T08:00:00+00:00"
    assert process["attributes"]["queryText"] == "INSERT INTO b SELECT y FROM a WHERE x = ?"
    assert lake.edges("b.p") == {("a.y", "b.p")}


def test_history_reads_the_columns_of_a_table_once(lake, atlas, proxy):
    lake.add("a", "x")
    lake.add("b", "p")
    lake.sync()
    proxy.clear()

    lake.sync(PUSHED, pushed_flows={"mem": [lake.query("INSERT INTO b SELECT x FROM a", at(1))]})

    reads = [request for request in proxy.requests if request.method == "GET" and request.path.endswith("entity/bulk")]
    # With tasks, the run also notes that it has propagation to verify, reads the ends again, and deletes its note.
    # Without them, it reads what the inputs carry.
    assert (len(reads), len(proxy.writes)) == ((2, 3) if atlas.has_tasks else (2, 1))
    assert lake.edges("b.p") == {("a.x", "b.p")}


def test_statements_that_differ_only_in_their_path_stay_apart(lake):
    lake.add("a", "x")
    paths = ["one/dt=2026-03-03", "one/dt=2026-03-04", "two", "rates.csv"]
    lake.flows = [lake.query(f"UNLOAD (SELECT x FROM a) TO 's3://out/{p}' WITH (format = 'ORC')", at(1)) for p in paths]

    assert lake.sync().counts["processes_added"] == 3

    assert lake.edges("a") == {("a", "s3://out/one/"), ("a", "s3://out/two/"), ("a", "s3://out/rates.csv")}


def test_partition_values_are_not_stored_and_a_new_folder_writes_nothing(lake, proxy):
    def night(below):
        inputs = [f"{folder}/{below}" for folder in ("s3://lake/in", "s3://lake/sales/region=eu", "abfss://box/in")]
        lake.flows = [
            lake.job("job", inputs, f"s3://lake/out/{below}"),
            lake.job("scan", ["eu"], f"s3://lake/out/{below.partition('/')[0]}/invoice.pdf"),
            lake.query(f"UNLOAD (SELECT x FROM eu) TO 's3://lake/export/{below}' WITH (format = 'ORC')"),
        ]
        proxy.clear()
        return lake.sync()

    lake.add("eu", "x", location="s3://lake/sales/region=eu")
    lake.add("out", "x", location="s3://lake/out")
    lake.add("v", "x", query=lake.query("SELECT * FROM s3('s3://lake/in/by=ann@x/*')")._replace(dialect="clickhouse"))
    report = night("customer=ann@x/dt=2026-03-04")

    stored = unpacked_records(proxy)
    assert b'"export"' in stored
    assert b"ann@" not in stored + b"".join(request.body for request in proxy.requests) + repr(report.warnings).encode()
    assert {("s3://lake/in/", "out"), ("eu", "out")} <= lake.edges("out")
    assert lake.edges("v") == {("s3://lake/in/", "v")}
    night("customer=bob@x/dt=2026-03-05")
    assert proxy.writes == []

    lake.flows, table = [], lake.tables["db"].pop("eu")
    lake.sync()
    lake.sync()
    lake.put("db", table)
    lake.sync()
    assert ("eu", "out") in lake.edges("out")


def test_history_reaches_tables_that_arrive_later_or_are_recreated(lake):
    sql = "INSERT INTO b SELECT * FROM a WHERE d > date '2026-01-01' - interval '1' day AND n IN (1, 2) LIMIT 5"
    lake.flows = [lake.query(sql, at(1))]
    lake.sync()
    lake.flows = []

    for _ in range(2):
        lake.add("a", "x")
        lake.add("b", "p")
        lake.sync()
        assert (lake.edges("b"), lake.edges("b.p")) == ({("a", "b")}, {("a.x", "b.p")})
        del lake.tables["db"]["b"]
        lake.sync()
        assert lake.edges("a") == lake.edges("a.x") == set()


def test_the_order_of_shards_does_not_matter(lake):
    early, late = (next(name for name in "abcdefgh" if Shard(number, 2).takes(name)) for number in (1, 2))
    lake.add_view(f"{early}.v", f"SELECT x FROM {late}.t", "x")
    lake.add(f"{late}.t", "x", location="s3://lake/t")
    lake.flows = [lake.job("load", ["s3://lake/in"], "s3://lake/t/dt=2026-03-04")]

    for number in (1, 2):
        lake.sync(shard=Shard(number, 2))

    table = f"{late}.t"
    assert lake.edges("v", early) == {("s3://lake/in/", table), ("s3://lake/t/", table), (table, f"{early}.v")}


def test_a_location_of_two_tables_stays_a_path(lake):
    lake.add("one", location="s3://lake/shared")
    lake.add("two", location="s3://lake/shared/")
    lake.add("out")
    lake.flows = [lake.job("read", ["s3://lake/shared/part-0000.orc"], "out")]

    lake.sync()

    assert lake.edges("out") == {("s3://lake/shared/", "out")}


def test_nightly_dbt_rebuilds_add_no_entity(lake, proxy):
    def night(day):
        build = uuid.UUID(int=day + 2**100)
        scratch, location = f"model__dbt_tmp_{str(build).replace('-', '_')}", f"s3://lake/db/model/{build}"
        lake.tables["db"] = {"raw": lake.tables["db"]["raw"]}
        lake.add("model", "x", location=location, incarnation=str(day))
        lake.add(scratch, "x")
        lake.add("model__ha", "x", attributes={"createTime": int(time.time() * 1000)})
        statements = (
            f"CREATE TABLE {scratch} WITH (external_location = '{location}') AS SELECT x FROM raw WHERE d = {day}",
            f"INSERT INTO model SELECT x FROM {scratch}",
            "ALTER TABLE model RENAME TO model__bkp",
        )
        lake.flows = [lake.query(sql, at(1) + timedelta(days=day)) for sql in statements]
        lake.sync()
        return lake.atlas.names("Referenceable", f"@{lake.namespace}")

    lake.config["deletes"] = {"after": "6h"}
    lake.add("raw", "x", "d")
    first = night(1)
    created = []

    def note_creations(request):
        reply = request.forward()
        if request.is_upsert:
            created.extend(reply.json().get("mutatedEntities", {}).get("CREATE", ()))
        return reply

    proxy.hook = note_creations
    assert [night(day) for day in range(2, NIGHTS + 1)] == [first] * (NIGHTS - 1)
    assert created == []
    assert lake.atlas.names("hive_table", f"@{lake.namespace}") == [lake.name("db.model"), lake.name("db.raw")]
    assert lake.edges("model") == {("raw", "model"), ("s3://lake/db/model/", "model")}
    assert lake.edges("model.x") == {("raw.x", "model.x")}


def test_a_pushed_flow_replaces_only_an_older_one(lake):
    for name in ("a", "b", "out"):
        lake.add(name)
    lake.sync()

    for hour, source, expected in ((2, "a", "a"), (1, "b", "a"), (3, "b", "b"), (4, "a", "a")):
        lake.sync(PUSHED, pushed_flows={"mem": [lake.job("job", [source], "out", at(hour))]})
        assert lake.edges("out") == {(expected, "out")}


def test_a_stored_run_that_is_dated_in_the_future_does_not_silence_its_job(lake):
    for name in ("a", "b", "out"):
        lake.add(name)
    lake.flows = [lake.job("job", ["a"], "out", datetime.now(UTC) + timedelta(days=365))]
    lake.sync()

    lake.sync(PUSHED, pushed_flows={"mem": [lake.job("job", ["b"], "out", at(1))]})

    assert lake.edges("out") == {("b", "out")}


def test_the_cursor_moves_only_once_all_before_it_is_in_atlas(lake, proxy, monkeypatch):
    asked = []

    def flows(_, history):
        asked.append(history.cursor)
        yield from (lake.job("good", ["a"], "b"), lake.job("refused", ["a"], "c"), Cursor("one"))

    def refuse(request):
        if request.is_write and b'"refused"' in request.body:
            return Reply(400, {"errorCode": "ATLAS-400-00-029", "errorMessage": "bad"})
        return None

    monkeypatch.setattr(MemorySource, "flows", flows)
    for name in "abc":
        lake.add(name)
    proxy.hook = refuse
    (failure,) = lake.sync(expect=1).failures
    assert ("'refused'" in failure.cause, lake.edges("a")) == (True, {("a", "b")})

    proxy.hook = None
    lake.sync()
    proxy.clear()
    lake.sync()
    lake.sync(backfill=True)

    assert (asked, proxy.writes) == ([None, None, "one", None], [])
    assert lake.edges("a") == {("a", "b"), ("a", "c")}


def test_a_flow_goes_only_when_a_complete_list_leaves_it_out(lake, monkeypatch):
    def failing(*_):
        raise SourceError("denied")

    lake.add("a")
    lake.add("b")
    lake.flows = [lake.job("job", ["a"], "b")]
    lake.sync()
    lake.flows = []
    lake.sync()
    monkeypatch.setattr(MemorySource, "lists_all_flows", True)
    lake.flows = [Unreadable("job", "denied")]
    lake.sync(expect=1)
    with monkeypatch.context() as patch:
        patch.setattr(MemorySource, "flows", failing)
        lake.sync(expect=1)
    assert lake.edges("b") == {("a", "b")}

    lake.flows = []
    lake.sync()

    assert lake.edges("b") == set()


@pytest.mark.parametrize("alias", [False, True])
def test_names_resolve_to_what_the_hooks_wrote_or_through_an_alias(lake, atlas, alias):
    atlas.create("hdfs_path", f"hdfs://nn:8020/data/in@{lake.namespace}", path="/data/in")
    atlas.create("hive_table", lake.name("legacy.events"))
    lake.add("a")
    lake.add("out")
    lake.source_settings = {"aliases": ["hive://emr:9083"] if alias else []}
    hive = (Reference("hive", "old:9083", ("Legacy", "Events")), Reference("hive", "emr:9083", ("db", "a")))
    job = lake.job("job", ["hdfs://nn:8020/data/in/dt=2026-03-04", "hdfs://nn:8020/unknown"], "out")
    lake.flows = [job._replace(inputs=(*job.inputs, *hive))]

    assert lake.sync().counts["lineage_unresolved"] == 2 - alias

    assert {start for start, _ in lake.edges("out")} == {"hdfs://nn:8020/data/in", "legacy.events", *["a"] * alias}
