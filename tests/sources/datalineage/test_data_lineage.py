from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from google.cloud.datacatalog_lineage_v1 import EventLink

from bridge.model import ColumnEdge, Cursor, Field, Flow, Reference, SourceError, Unreadable
from bridge.sources.base import Context, History
from bridge.sources.datalineage import DataLineageSettings
from bridge.sources.shared.google.references import reference_for
from tests.support.google_catalog import FakeDataLineage

US = "projects/shop/locations/us"
DAY = timedelta(days=1)
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
RAW, CLEAN, MART = (f"bigquery:shop.sales.{name}" for name in ("raw", "clean", "mart"))


@pytest.fixture
def google():
    with FakeDataLineage() as fake:
        yield fake


def source_of(google, **settings):
    section = google.settings("shop", **{"locations": "us", **settings})
    return DataLineageSettings.model_validate(section).open(Context("jobs", Path(), "primary"))[0]


def read(google, history=None, **settings):
    items = list(source_of(google, **settings).flows(history or History()))
    return [[item for item in items if isinstance(item, kind)] for kind in (Flow, Cursor, Unreadable)]


def edges(flows):
    return {(source.path[-1], flow.outputs[0].path[-1]) for flow in flows for source in flow.inputs}


@pytest.mark.parametrize("origin", ["DATA_FUSION", "VERTEX_AI", "DATAPROC", "DATAFLOW", "CUSTOM"])
def test_each_target_has_only_its_own_sources(google, origin):
    google.put_run(google.put_process(US, origin, "load"), MONDAY, [("gcs:drop.orders", RAW), (CLEAN, MART)])

    flows, _, _ = read(google)

    assert edges(flows) == {("orders", "raw"), ("clean", "mart")}
    assert {(flow.name, flow.ran_at) for flow in flows} == {("load", MONDAY)}


def test_what_job_history_draws_is_left_out(google):
    google.put_run(google.put_process(US, "BIGQUERY", "Query"), MONDAY, [(RAW, CLEAN)])
    links = [(CLEAN, MART), ("gcs:drop.orders", RAW), ("mysql:`db:3306`.shop.carts", "gcs:drop.orders")]
    google.put_run(google.put_process(US, "COMPOSER", "nightly.load"), MONDAY, links)

    assert edges(read(google)[0]) == {("carts", "orders")}
    assert google.calls["ListRuns"] == 1
    assert len(read(google, bigquery_jobs=True)[0]) == 4


def test_a_nightly_job_is_one_flow_from_its_last_good_run(google):
    for day, (state, table) in enumerate(
        [("COMPLETED", RAW), ("COMPLETED", CLEAN), ("FAILED", MART), ("STARTED", MART)]
    ):
        process = google.put_process(US, "DATAPROC", f"export-2026030{day + 2}", f"{US}/batches/b{day}")
        google.put_run(process, MONDAY + day * DAY, [(table, f"gcs:out.orders/dt=2026-03-0{day + 2}")], state)

    (flow,), _, _ = read(google)

    assert (flow.inputs, flow.ran_at) == ((reference_for(CLEAN),), MONDAY + DAY)
    assert flow.key == "datalineage:dataproc/shop/us/export-*>gs://out/orders"


def test_tasks_of_one_name_in_two_environments_stay_apart(google):
    for environment in ("blue", "green"):
        process = google.put_process(US, "COMPOSER", "dag.task", f"{US}/environments/{environment}")
        google.put_run(process, MONDAY, [(f"s3:lake.{environment}", RAW)])

    assert edges(read(google)[0]) == {("blue", "raw"), ("green", "raw")}


def test_only_copied_columns_are_edges(google):
    def link(source, target, kind):
        return EventLink(
            source={"fully_qualified_name": RAW, "field": source},
            target={"fully_qualified_name": CLEAN, "field": target},
            dependency_info={"dependency_type": kind},
        )

    links = [link(["buyer", "email"], ["email"], "EXACT_COPY"), link(["status"], ["email"], "OTHER")]
    google.put_run(google.put_process(US, "DATAPROC", "clean"), MONDAY, links)

    (flow,), _, _ = read(google)

    assert flow.columns == (ColumnEdge(Field(flow.outputs[0], "email"), (Field(flow.inputs[0], "buyer.email"),)),)


def test_reading_goes_on_from_the_cursor(google):
    old, new, slow = (google.put_process(US, "DATAPROC", name) for name in ("old", "new", "slow"))
    google.put_run(old, MONDAY, [(RAW, CLEAN)])
    google.put_run(new, MONDAY + DAY, [(CLEAN, MART)])
    _, (cursor,), _ = read(google)
    google.calls.clear()

    flows, (again,), _ = read(google, History(cursor.position))
    assert ([flow.name for flow in flows], again, google.calls["ListLineageEvents"]) == (["new"], cursor, 1)

    google.put_run(slow, MONDAY + 1.5 * DAY, [(RAW, MART)], started=MONDAY)
    assert [flow.name for flow in read(google, History(cursor.position))[0]] == ["new", "slow"]
    assert len(read(google, History(cursor.position), locations=["us", "eu"])[0]) == 3
    assert [flow.name for flow in read(google, History(since=MONDAY + 1.2 * DAY))[0]] == ["slow"]


@pytest.mark.parametrize("refused", ["ListProcesses */eu", "ListRuns */eu/*", "ListLineageEvents */eu/*"])
def test_what_cannot_be_read_costs_itself_and_holds_the_cursor(google, refused):
    google.put_run(google.put_process(US, "DATAPROC", "good"), MONDAY, [(RAW, CLEAN)])
    google.put_run(google.put_process("projects/shop/locations/eu", "DATAPROC", "bad"), MONDAY, [(CLEAN, MART)])
    google.refuse(refused)

    flows, cursors, (unreadable,) = read(google, locations=["eu", "us"])

    assert (edges(flows), cursors) == ({("raw", "clean")}, [])
    assert "denied" in unreadable.cause
    with pytest.raises(SourceError, match="denied"):
        next(source_of(google, locations="eu").probes()).attempt()


def test_a_run_or_its_links_may_be_reported_a_day_late(google):
    new, late, bare = (google.put_process(US, "DATAPROC", name) for name in ("new", "late", "bare"))
    google.put_run(new, MONDAY + DAY, [(CLEAN, MART)])
    google.put_run(bare, MONDAY + DAY / 2, [])
    _, (cursor,), _ = read(google)
    google.put_run(late, MONDAY, [(RAW, CLEAN)])
    google.events[f"{bare}/runs/r1/lineageEvents/e0"] = next(iter(google.events.values()))

    flows, (cursor,), _ = read(google, History(cursor.position))

    assert [flow.name for flow in flows] == ["late", "bare", "new"]
    assert [flow.name for flow in read(google, History(cursor.position))[0]] == ["new"]


def test_every_run_is_read_in_windows_and_a_failure_keeps_the_cursors_before_it(google, monkeypatch):
    monkeypatch.setattr("bridge.sources.datalineage.source.WINDOW_RUNS", 10)
    process = google.put_process(US, "COMPOSER", "export")
    for day in range(30):
        google.put_run(
            process,
            MONDAY + day * DAY,
            [("s3:lake.in", f"bigquery:shop.sales.{'abcdefghij'[day % 10]}{'x' * (day // 10)}")],
        )
    google.refuse("ListLineageEvents */r25", times=1)

    flows, cursors, (_,) = read(google)

    assert (len(flows), len(cursors)) == (29, 2)
    assert len(read(google, History(cursors[-1].position))[0]) == 11


def test_a_stream_and_a_run_that_took_a_week_are_drawn(google):
    google.put_run(google.put_process(US, "DATAFLOW", "stream"), None, [(RAW, CLEAN)], "STARTED", started=MONDAY)
    google.put_run(google.put_process(US, "DATAPROC", "slow"), MONDAY, [(CLEAN, MART)], started=MONDAY - 7 * DAY)

    assert edges(read(google, History(since=MONDAY))[0]) == {("raw", "clean"), ("clean", "mart")}


def test_enabling_the_api_is_never_advised_without_its_cost(google):
    google.turn_off("shop")
    (probe,) = source_of(google).probes()

    assert "which Google bills" in read(google)[2][0].cause
    assert "which Google bills" in probe.fix


def test_links_and_processes_beyond_one_page(google):
    process = google.put_process(US, "DATA_FUSION", "union")
    google.put_run(process, MONDAY, [(f"bigquery:shop.raw.t{number}", MART) for number in range(250)])
    for _ in range(120):
        google.put_process(US, "BIGQUERY", "Query")

    assert len(read(google)[0][0].inputs) == 250
    assert read(google, exclude="data_fusion/un*")[0] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bigquery:`example.com:shop`.d.t", ("bigquery", "", ("example.com:shop", "d", "t"))),
        ("bigquery:sharded:p.d.events_", ("bigquery", "", ("p", "d", "events_*"))),
        ("gcs:`my.drop`.`a/b.csv`", ("gs", "my.drop", ("a", "b.csv"))),
        ("gcs:drop.a/b.csv", ("gs", "drop", ("a", "b.csv"))),
        ("gcs:drop/a/b.csv", ("gs", "drop", ("a", "b.csv"))),
        ("gcs:drop", ("gs", "drop", ())),
        ("aws_glue:table:eu-west-1.123.d.t", ("glue", "eu-west-1:123", ("d", "t"))),
        ("athena:awsdatacatalog.eu-west-1.d.t", ("glue", "eu-west-1:", ("d", "t"))),
        ("postgresql:`db.internal:5432`.shop.public.t", ("postgres", "db.internal:5432", ("shop", "public", "t"))),
        ("hive_metastore:`hms:9083`.d.t", ("hive", "hms:9083", ("d", "t"))),
        ("biglake:table:p.lake.raw.t", ("bigquery", "", ("p", "lake.raw", "t"))),
        ("pubsub:topic:p.t", ("pubsub", "", ("p", "t"))),
        ("spanner:p.c.i.d.t", ("dataplex", "", ("spanner:p.c.i.d.t",))),
        ("no name", ("dataplex", "", ("no name",))),
    ],
)
def test_names(name, expected):
    assert reference_for(name) == Reference(*expected)


def test_a_long_run_behind_pages_of_newer_ones_waits_for_a_listing_of_all(google, monkeypatch):
    monkeypatch.setattr("bridge.sources.datalineage.source._PAGE_SIZE", 2)
    process, now = google.put_process(US, "DATAPROC", "busy"), datetime.now(UTC)
    for days in (6, 5, 4, 0.25):
        google.put_run(process, now - days * DAY, [(RAW, CLEAN)])
    first = read(google)[1][-1]
    google.put_run(process, now - 1.2 * DAY, [(RAW, MART)], started=now - 9 * DAY)
    google.put_run(process, now, [(RAW, CLEAN)])

    flows, (second,), _ = read(google, History(first.position))
    assert edges(flows) == {("raw", "clean")}

    monkeypatch.setattr("bridge.sources.datalineage.progress.LIST_ALL_AFTER", timedelta(0))
    assert ("raw", "mart") in edges(read(google, History(second.position))[0])
