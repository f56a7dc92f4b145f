"""The inputs in `cases`, each from its own source into a real Atlas."""

import json
import time
import uuid
from pathlib import Path

import pytest
from openlineage.client.event_v2 import Dataset
from openlineage.client.generated import column_lineage_dataset as lineage
from openlineage.client.generated.job_type_job import JobTypeJobFacet

from bridge.model import Flow, Reference
from bridge.sandbox.bigquery import FakeBigQuery, field
from bridge.sync import run
from tests.lineage.lake import PUSHED, SECRET
from tests.support.athena import api, hive_table  # noqa: F401
from tests.support.openlineage_events import RunOf, dataset


def case(name):
    content = json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text())
    return content["input"], content["expect"]


def put_tables(aws, tables):
    for name, columns in tables.items():
        database, table = name.split(".")
        definition = hive_table(table, [f"{column} string" for column in columns])
        del definition["StorageDescriptor"]["Location"]
        aws.put_table(database, definition)


@pytest.fixture
def sync(atlas_settings, namespace, tmp_path):
    def synced(events=(), **sources):
        path = tmp_path / "events.jsonl"
        path.write_text("\n".join(map(json.dumps, events)))
        sources = {
            name: more if "type" in more else {"type": name, "namespace": namespace, **more}
            for name, more in sources.items()
        }
        jobs = {"jobs": {"type": "openlineage", "paths": str(path)}} if events else {}
        report = run({"atlas": atlas_settings, "sources": sources | jobs})
        assert report.exit_status == 0, report.to_json()
        return report

    return synced


@pytest.fixture
def edges(atlas, namespace):
    def around(name):
        entity = atlas.get(("hive_table", "hive_column")[name.count(".") - 1], f"{name}@{namespace}")
        return sorted(" > ".join(edge).replace(f"@{namespace}", "") for edge in atlas.lineage(entity))

    return around


@pytest.mark.parametrize("order", ["together", "apart", "reversed"])
def test_dbts_scratch_table_in_another_database_is_not_its_namesake(aws, api, sync, edges, order):  # noqa: F811
    given, expected = case("dbt-athena-temp-schema-wrong-table")
    put_tables(aws, given["glue_tables"])
    statements = list(zip(given["athena_history"], (time.time() - 9, time.time() - 8), strict=True))
    for sql, moment in reversed(statements) if order == "reversed" else statements:
        api.add_history(sql, ago=time.time() - moment)
        if order != "together":
            assert sync(glue={}, athena={"tables": False}).warnings == []
            assert edges("staging.o_clash") == []
            api.executions.clear()

    assert sync(glue={}, athena={"tables": False}).warnings == []

    assert edges("raw.orders") == expected["edges"]
    assert edges("raw.orders.note") == ["raw.orders.note > marts.o_clash.note"]


def test_reads_by_aws_sdk_pandas_leave_nothing(aws, api, sync, atlas, namespace):  # noqa: F811
    given, expected = case("sdk-pandas-temp-tables")
    put_tables(aws, {"raw.orders": ["id"]})
    for _ in range(given["times"]):
        digits = uuid.uuid4().hex
        api.add_history(given["athena_history"][0].replace("<32 hex digits>", digits))
    put_tables(aws, {f"marts.temp_table_{digits}": ["id"]})
    api.add_history(f"INSERT INTO raw.orders SELECT id FROM marts.temp_table_{digits}")

    report = sync(glue={}, athena={"tables": False})

    assert (len(report.warnings), report.counts["processes_added"]) == (expected["warnings"], 0)
    assert atlas.names("hive_table", f"@{namespace}") == [f"raw.orders@{namespace}"]


def test_an_avro_tables_columns_are_those_of_its_schema(aws, sync, atlas, namespace):
    given, expected = case("avro-schema-literal")
    for name, columns in given["Columns"].items():
        definition = hive_table(name, [f"{column} string" for column in columns], Parameters=given["Parameters"])
        definition["StorageDescriptor"]["SerdeInfo"]["SerializationLibrary"] = given["SerializationLibrary"]
        aws.put_table("raw", definition)

    sync(glue={})

    assert {
        name: atlas.column_names(atlas.get("hive_table", f"raw.{name}@{namespace}")) for name in expected
    } == expected


def test_a_table_in_another_trino_catalog_is_not_glues(aws, sync, edges):
    given, expected = case("trino-alias-ignores-catalog")
    put_tables(aws, given["glue_tables"])
    server, (source,), (target,) = (given["event"][key] for key in ("namespace", "inputs", "outputs"))
    facet = lineage.ColumnLineageDatasetFacet({"note": lineage.Fields([lineage.InputField(server, source, "note")])})
    job = RunOf(uuid.uuid4().hex[:8])
    event = job.event("COMPLETE", [dataset(source, server)], [dataset(target, server, columnLineage=facet)])

    report = sync([event], glue={"aliases": given["glue_aliases"]})

    assert edges("marts.o_trino") + edges("marts.o_trino.note") == expected["edges"]
    assert report.counts["lineage_unresolved"] == len(expected["unresolved"])


def test_a_change_stream_joins_each_table_to_its_own_topic(lake):
    given, expected = case("cdc-tables-times-topics")
    lake.source_settings = {"aliases": ["postgres://db:5432", "postgres://mq:9092"]}
    lake.add_secret("shop.people")
    for name in ("shop.parts", "cdc.people", "cdc.parts"):
        lake.add(name)
    lake.sync()
    stream, events = RunOf("capture", {"jobType": JobTypeJobFacet(**given["jobType"])}), []
    for told in given["RUNNING_events_of_one_run"]:
        ((side, (text,)),) = told.items()
        # The lake stands in for both systems.
        server, name = text.replace("kafka", "postgres").replace(".public", "").split()
        events.append(stream.event("RUNNING", **{side: [Dataset(server, name)]}))
    # As release 0.1.0 drew it.
    tables = tuple(Reference("postgres", "db:5432", ("shop", name)) for name in ("people", "parts"))
    topic = Reference("postgres", "mq:9092", ("cdc", "parts"))
    lake.sync(
        PUSHED, pushed_flows={"mem": [Flow(f"openlineage:etl/capture>{topic}", "capture", "JOB", tables, (topic,))]}
    )
    assert lake.inherited("parts", "cdc") == {SECRET}

    planned = lake.hear(*events, dry_run=True)
    lake.hear(*events)

    found = [
        f"{start[5:]} > cdc.public.{end[4:]}" for name in ("people", "parts") for start, end in lake.edges(name, "cdc")
    ]
    assert found == expected["edges"]
    assert "it propagated through lineage that was wrong" in repr(planned.changes)
    assert (lake.atlas.classifications(lake.entity("parts", "cdc")), lake.inherited("parts", "cdc")) == ({}, set())


def test_two_files_in_one_cloud_storage_folder_stay_apart(sync, atlas, namespace):
    given, _ = case("gcs-files-merge")

    def named(text):
        system, _, name = text.partition(" ")
        return dataset(f"{namespace}.{name}", system) if name else dataset(text.removeprefix("gs://drop/"), "gs://drop")

    sides = ("inputs", "outputs")
    events = [
        RunOf(e["job"]).event("COMPLETE", *(list(map(named, e[side])) for side in sides)) for e in given["events"]
    ]
    with FakeBigQuery() as bq:
        for table in given["bigquery_tables"]:
            bq.put_table(f"{namespace}.{table}", field("id"))
        sync(events, bigquery=bq.settings(namespace))

    ((start, _),) = atlas.lineage(atlas.get("bigquery_table", f"bigquery:{namespace}.d.rates"))
    assert start.startswith("gs://drop/exchange/rates.csv@")
