"""Events, joined to tables in a real Atlas."""

import pytest
from openlineage.client.event_v2 import Dataset
from openlineage.client.generated.symlinks_dataset import Identifier, SymlinksDatasetFacet

from bridge.sync import run
from tests.lineage.lake import SECRET, Lake, unpacked_records
from tests.support.openlineage_events import PG, SPARK_SAMPLE, RunOf

TABLES = {
    "customers": ["customer_id", "email", "country"],
    "customer_revenue": ["customer_id", "email", "country", "revenue", "orders"],
}


def test_spark_joins_the_glue_tables_down_to_the_column(atlas, atlas_settings, aws, proxy, namespace):
    for name, columns in TABLES.items():
        storage = {
            "Location": f"s3://lake/warehouse/sales.db/{name}",
            "Columns": [{"Name": column, "Type": "string"} for column in columns],
        }
        aws.put_table("sales", {"Name": name, "StorageDescriptor": storage})
    sources = {
        "jobs": {"type": "openlineage", "paths": str(SPARK_SAMPLE)},
        "lake": {"type": "glue", "namespace": namespace},
    }
    config = {"atlas": {**atlas_settings, "url": proxy.url}, "sources": sources}

    assert run(config).failures == []

    customers, revenue = (f"sales.{name}@{namespace}" for name in TABLES)
    table = atlas.get("hive_table", revenue)
    assert atlas.lineage(table) >= {
        (customers, revenue),
        (f"s3://lake/raw/orders/@{namespace}", revenue),
        (revenue, f"s3://lake/exports/revenue/@{namespace}"),
    }
    writers = [process["attributes"]["name"] for process in atlas.related(table, "outputFromProcesses")]
    assert sum("build_customer_revenue" in name for name in writers) == 1
    email = f"sales.customer_revenue.email@{namespace}"
    assert (f"sales.customers.email@{namespace}", email) in atlas.lineage(atlas.get("hive_column", email))

    proxy.clear()
    assert (run(config).failures, proxy.writes) == ([], [])


@pytest.fixture
def lake(atlas, atlas_settings, proxy, namespace):
    lake = Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    lake.source_settings = {"aliases": [PG]}
    for name in ("a", "b", "wrong", "out"):
        lake.add(name)
    lake.sync()
    return lake


def test_a_runs_events_add_up_whichever_process_hears_them(lake, proxy):
    def hear(event):
        lake.hear(event)
        return {start for start, _ in lake.edges("out")}

    a, b, wrong, out = (Dataset(PG, f"db.{name}") for name in ("a", "b", "wrong", "out"))
    folder = Dataset("s3://lake", "in/customer=ann@x/part-0")
    good, failing, overtaken = (RunOf("load") for _ in range(3))
    end = good.event("COMPLETE", [b], [out], minute=2)

    assert hear(good.event("START", [a, folder])) == hear(failing.event("START", [wrong], [out], minute=1)) == set()
    assert hear(end) == {"a", "b", "s3://lake/in/"}
    assert b"ann@" not in unpacked_records(proxy)
    proxy.clear()
    assert hear(end) == hear(failing.event("FAIL", minute=3)) == {"a", "b", "s3://lake/in/"}
    assert proxy.writes == []

    hear(overtaken.event("COMPLETE", [], [out], minute=5))
    assert hear(overtaken.event("START", [b], minute=4)) == {"b"}


def test_a_run_that_never_ends_does_not_grow_its_record(lake, proxy):
    endless, sizes = RunOf("load"), set()
    for minute in range(3):
        proxy.clear()
        lake.hear(endless.event("RUNNING", [Dataset(PG, "db.a")], [Dataset(PG, "db.out")], minute=minute))
        sizes.add(len(unpacked_records(proxy)))

    assert len(sizes) == 1
    assert sizes != {0}


def test_the_first_of_many_concurrent_runs_keeps_its_inputs(lake):
    runs = [RunOf("load") for _ in range(50)]
    lake.hear(*(run.event("START", [Dataset(PG, "db.a")], minute=minute) for minute, run in enumerate(runs)))

    lake.hear(runs[0].event("COMPLETE", [], [Dataset(PG, "db.out")], minute=55))

    assert lake.edges("out") == {("a", "out")}


def test_a_split_run_stores_no_value_and_is_replaced_by_the_next_run(lake, proxy):
    a, b, folder = Dataset(PG, "db.a"), Dataset(PG, "db.b"), Dataset("s3://lake", "user=zelda/files")
    split, whole = (RunOf("export s3://lake/user=zelda/files") for _ in range(2))
    lake.hear(split.event("START", [a], [folder]))
    lake.hear(split.event("COMPLETE", [], [folder], minute=1))
    assert lake.edges("a") == {("a", "s3://lake/user=_/files/")}

    lake.hear(whole.event("START", [b], [folder], minute=2), whole.event("COMPLETE", [b], [folder], minute=3))

    assert (lake.edges("a"), b"zelda" in unpacked_records(proxy)) == (set(), False)


def test_a_start_that_its_end_has_overtaken_still_adds_its_inputs(lake):
    a, b, out = (Dataset(PG, f"db.{name}") for name in ("a", "b", "out"))
    run = RunOf("load")
    lake.hear(run.event("COMPLETE", [b], [out], minute=1))

    lake.hear(run.event("START", [a]))

    assert lake.edges("out") == {("a", "out"), ("b", "out")}


def test_a_symlink_that_resolves_to_nothing_gives_way_to_the_location(lake):
    def on_rest_catalog(name):
        link = SymlinksDatasetFacet([Identifier("http://rest:8181", f"db.{name}", "TABLE")])
        return Dataset("s3://lake", f"warehouse/{name}", facets={"symlinks": link})

    lake.add("a", location="s3://lake/warehouse/a")
    lake.sync()

    report = lake.hear(RunOf("spark").event("COMPLETE", [on_rest_catalog("a")], [on_rest_catalog("new")]))

    assert (("a", "s3://lake/warehouse/new/") in lake.edges("a"), report.warnings) == (True, [])


def test_no_classification_follows_a_guess(lake):
    lake.add_secret("raw.people")
    for name in ("raw.parts", "marts.people", "marts.summary"):
        lake.add(name)
    lake.sync()
    inputs, outputs = (
        [Dataset(PG, name) for name in side]
        for side in (["raw.people", "raw.parts"], ["marts.people", "marts.summary"])
    )

    lake.hear(RunOf("etl").event("COMPLETE", inputs, outputs))

    assert lake.edges("summary", "marts") == {("raw.people", "marts.summary"), ("raw.parts", "marts.summary")}
    assert (lake.inherited("people", "marts"), lake.inherited("summary", "marts")) == ({SECRET}, set())
    assert lake.gaps() == {("guess", "marts.people"), ("guess", "marts.summary")}
