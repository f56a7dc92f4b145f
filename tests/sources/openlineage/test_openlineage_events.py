"""Events to flows. Apart from the Spark sample, events are made with the stock client's own classes."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openlineage.client.event_v2 import DatasetEvent, JobEvent, StaticDataset
from openlineage.client.generated import column_lineage_dataset as columns
from openlineage.client.generated import lineage as explicit
from openlineage.client.generated.job_type_job import JobTypeJobFacet
from openlineage.client.generated.lifecycle_state_change_dataset import (
    LifecycleStateChange,
    LifecycleStateChangeDatasetFacet,
)
from openlineage.client.generated.sql_job import SQLJobFacet
from openlineage.client.generated.symlinks_dataset import Identifier, SymlinksDatasetFacet
from openlineage.client.serde import Serde

from bridge.model import Flow, Reference, Unreadable
from bridge.sources.base import Context
from bridge.sources.openlineage import OpenLineageSettings, is_openlineage
from bridge.sources.openlineage.datasets import Datasets
from bridge.sources.openlineage.events import MAX_OUTPUTS, parse_event
from bridge.sources.openlineage.parts import joined
from bridge.sources.openlineage.runs import Runs
from bridge.sources.shared.dataset_names import reference
from bridge.sources.shared.jobs import steady
from tests.support.openlineage_events import PG, SPARK_SAMPLE, Job, RunOf, dataset, edges

SPARK = [json.loads(line) for line in SPARK_SAMPLE.read_text().splitlines()]
GLUE = "arn:aws:glue:eu-west-1:123456789012"
STREAM = {"jobType": JobTypeJobFacet("STREAMING", "FLINK", "JOB")}


def new_process(**section):
    """`receive` as a long-lived process calls it: on a new source for each batch."""
    context = Context(str(uuid.uuid4()), Path(), "primary")

    def flows_and_faults(*events):
        received = OpenLineageSettings(type="openlineage", **section).open(context)[0].receive(events)
        return [item for item in received if not is_part(item)]

    return flows_and_faults


def is_part(item):
    return isinstance(item, Flow) and item.run


def parts_of(event):
    """From a process that hears only this event."""
    source = OpenLineageSettings(type="openlineage").open(Context(str(uuid.uuid4()), Path(), "primary"))[0]
    return list(filter(is_part, source.receive([event])))


def receive(*events):
    return new_process()(*events)


def column_edges(flow):
    return {
        (edge.output.column, f"{source.dataset.path[-1]}.{source.column}", edge.masked)
        for edge in flow.columns
        for source in edge.inputs
    }


def test_real_spark_output_gives_one_flow_for_each_write():
    build, export = receive(*SPARK)

    assert (build.name, export.name) == ("build_customer_revenue", "export_revenue")
    assert list(map(str, build.inputs)) == ["s3://lake/raw/orders", "s3://lake/warehouse/sales.db/customers"]
    assert list(map(str, build.outputs)) == ["s3://lake/warehouse/sales.db/customer_revenue"]
    assert column_edges(build) == {
        ("customer_id", "orders.customer_id", False),
        ("email", "customers.email", False),
        ("country", "customers.country", False),
        ("revenue", "orders.amount", False),
        ("orders", "orders.order_id", True),
    }
    assert (export.inputs, str(export.outputs[0])) == (build.outputs, "s3://lake/exports/revenue")
    assert ("email_hash", "customer_revenue.email", True) in column_edges(export)
    assert export.ran_at == datetime(2027, 1, 1, 3, 18, 24, 189000, UTC)


def test_both_runs_of_one_save_as_table_give_one_key_in_separate_processes():
    (inner,), (outer,) = receive(SPARK[4]), receive(SPARK[5])

    assert inner._replace(ran_at=None, overwrites=False) == outer._replace(ran_at=None)


@given(st.permutations(SPARK + SPARK[3:6]), st.integers(1, 15))
def test_order_repeats_and_batching_do_not_change_the_result(events, size):
    process, latest = new_process(), {}
    for start in range(0, len(events), size):
        latest |= {flow.key: flow for flow in process(*events[start : start + size])}

    assert latest == {flow.key: flow for flow in receive(*SPARK)}


def test_glue_5_names_tables_by_symlink_and_keeps_its_key_from_run_to_run():
    def on_glue(run_id):
        text = json.dumps(SPARK[:7]).replace("build_customer_revenue", f"nativespark_revenue_jr_{run_id * 64}")
        text = text.replace('"s3://lake/warehouse", "name": "sales.', f'"{GLUE}", "name": "table/sales/')
        return json.loads(text)

    process = new_process()
    (outer,), (inner,) = process(on_glue("a")[5]), process(on_glue("a")[4])

    table = Reference("glue", "eu-west-1:123456789012", ("sales", "customer_revenue"))
    assert outer._replace(overwrites=True) == inner
    assert outer.outputs == (table,)
    assert {edge.output.dataset for edge in outer.columns} == {table}
    assert {source.dataset for edge in outer.columns for source in edge.inputs} == set(outer.inputs)
    assert [flow.key for flow in receive(*on_glue("b"))] == [outer.key]


def test_two_appends_of_one_spark_application_add_up_and_the_next_application_replaces_them():
    def append(application, source, minute):
        action = RunOf(f"app.insert.{source}", {"jobType": JobTypeJobFacet("BATCH", "SPARK", "SQL_JOB")}, application)
        return action.event("COMPLETE", [source], ["all"], minute=minute)

    process, first, second = new_process(), RunOf("app"), RunOf("app")
    process(append(first, "a", 1))

    (both,), (later,) = process(append(first, "b", 2)), process(append(second, "c", 3))

    assert (edges([both]), edges([later])) == ({("a", "all"), ("b", "all")}, {("c", "all")})
    assert both.key == later.key


def test_a_micro_batch_costs_the_same_however_many_came_before(monkeypatch):
    process, application, merged = new_process(), RunOf("app"), []
    writes = Datasets.writes
    monkeypatch.setattr(Datasets, "writes", lambda datasets, **how: merged.append(datasets) or writes(datasets, **how))

    for minute in range(50):
        merged.clear()
        batch = RunOf("app.write", {"jobType": JobTypeJobFacet("STREAMING", "SPARK", "SQL_JOB")}, application)
        (flow,) = process(batch.event("COMPLETE", ["a"], ["b"], minute=minute))

    assert (edges([flow]), flow.ran_at.minute) == ({("a", "b")}, 49)
    assert len(merged) <= 2


def test_an_airflow_tasks_events_add_up_across_batches_and_a_retry_gives_the_same():
    process, run = new_process(), RunOf("nightly.load", parent=RunOf("nightly"))
    end = run.event("COMPLETE", [], ["b"])

    assert process(run.event("START", ["a"])) == []
    flows = process(end)

    assert (edges(flows), flows[0].name) == ({("a", "b")}, "nightly.load")
    assert process(end) == flows
    assert receive(end) == []


@st.composite
def datasets(draw):
    name, origin = draw(st.sampled_from("abcd")), draw(st.sampled_from("abcd"))
    step = columns.Transformation(draw(st.sampled_from(["DIRECT", "INDIRECT"])), masking=draw(st.booleans()))
    fields = {"x": columns.Fields([columns.InputField(PG, f"db.public.{origin}", "y", [step])])}
    link = SymlinksDatasetFacet([Identifier(GLUE, f"table/d/{name}", "TABLE")])
    stated = explicit.LineageDatasetFacet([explicit.LineageDatasetInput(PG, f"db.public.{origin}")])
    facets = [{}, {"columnLineage": columns.ColumnLineageDatasetFacet(fields)}, {"lineage": stated}, {"symlinks": link}]
    return dataset(name, **draw(st.sampled_from(facets)))


@given(st.lists(st.lists(datasets(), max_size=3), min_size=4, max_size=4), st.booleans())
def test_the_parts_of_two_processes_give_what_one_process_gives(sides, job_is_stated):
    entry = explicit.LineageDatasetEntry(PG, "db.public.a", inputs=[explicit.LineageDatasetInput(PG, "db.public.b")])
    facets = {"sql": SQLJobFacet("select 1")} | (
        {"lineage": explicit.LineageJobFacet([entry])} if job_is_stated else {}
    )
    run = RunOf("load", facets)
    start, end = run.event("START", *sides[:2]), run.event("COMPLETE", *sides[2:], minute=1)

    assert sorted(joined(parts_of(start) + parts_of(end))) == sorted(receive(start, end))


@pytest.mark.parametrize("states", [["START"], ["RUNNING"], ["START", "FAIL"], ["ABORT"], ["COMPLETE", "FAIL"]])
def test_failed_and_unfinished_runs_change_nothing(states):
    good, bad = RunOf("load"), RunOf("load")
    events = [bad.event(state, ["wrong"], ["b"], minute=5) for state in states]

    assert receive(*events) == []
    assert edges(receive(good.event("COMPLETE", ["a"], ["b"]), *events)) == {("a", "b")}


def test_the_latest_run_wins_whatever_the_order():
    old, new = (RunOf("load").event("COMPLETE", [source], ["b"], minute=n) for n, source in enumerate(["old", "new"]))

    assert edges(receive(new, old)) == {("new", "b")}


def test_a_flink_stream_is_drawn_while_it_runs_and_checkpoints_change_nothing():
    process, run = new_process(), RunOf("clicks", STREAM)
    start = run.event("START", [dataset("clicks.v1", "kafka://broker:9092")], ["sessions"])

    (flow,) = process(start)

    assert flow.inputs == (Reference("kafka", "broker:9092", ("clicks.v1",)),)
    assert process(run.event("RUNNING", minute=9)) == [flow]
    assert receive(start, run.event("RUNNING", minute=9), run.event("FAIL", minute=10)) == [flow]
    assert receive(start, run.event("FAIL")) == []


def test_a_dbt_model_has_masked_sql_and_its_tests_draw_nothing():
    sql = SQLJobFacet("select id from a where email = 'ann@example.com' and pin = 4711 -- ask ann")
    model = RunOf("db.public.shop.b", {"sql": sql, "jobType": JobTypeJobFacet("BATCH", "DBT", "MODEL")})
    old_style = columns.Fields([columns.InputField(PG, "db.public.a", "id")], transformationType="MASKED")
    output = dataset("b", columnLineage=columns.ColumnLineageDatasetFacet({"id": old_style}))

    (flow,) = receive(model.event("COMPLETE", ["a", "b"], [output]), RunOf("b.test").event("COMPLETE", ["b"]))

    assert (edges([flow]), column_edges(flow)) == ({("a", "b")}, {("id", "a.id", True)})
    assert flow.sql.lower() == "select id from a where email = ? and pin = ?"


def test_a_hive_table_keeps_its_name_and_a_location_takes_its_metastores():
    def linked(name, namespace, *link):
        return dataset(name, namespace, symlinks=SymlinksDatasetFacet([Identifier(*link)]))

    source = linked("sales.a", "hive://hms:9083", "hdfs://nn:8020", "/warehouse/a", "LOCATION")
    target = linked("/warehouse/b", "hdfs://nn:8020", "hive://hms:9083", "sales.b", "TABLE")

    (flow,) = receive(RunOf("query.sales.b").event("COMPLETE", [source], [target]))

    assert list(map(str, flow.inputs + flow.outputs)) == ["hive://hms:9083/sales/a", "hive://hms:9083/sales/b"]


def test_column_lineage_tells_several_outputs_apart_and_a_plain_use_outranks_a_masked_one():
    def fed_by(name, source, *steps):
        origin = columns.InputField(PG, f"db.public.{source}", "x", [columns.Transformation(*step) for step in steps])
        return dataset(name, columnLineage=columns.ColumnLineageDatasetFacet({"x": columns.Fields([origin])}))

    outputs = [
        fed_by("p", "a", ("DIRECT", "TRANSFORMATION", "", True), ("DIRECT", "IDENTITY", "", False)),
        fed_by("q", "b", ("INDIRECT", "FILTER")),
    ]

    p, q = receive(RunOf("split").event("COMPLETE", ["a", "b"], outputs))

    assert edges([p, q]) == {("a", "p"), ("b", "q")}
    assert (column_edges(p), q.columns) == ({("x", "a.x", False)}, ())
    assert [(use.field, use.clause) for use in q.uses] == [((q.inputs[0], "x"), "filter")]


def test_explicit_lineage_of_a_job_replaces_inputs_times_outputs():
    def origin(name, field=None):
        return explicit.LineageDatasetInput(PG, f"db.public.{name}", field=field)

    entries = [
        explicit.LineageDatasetEntry(PG, "db.public.p", fields={"x": explicit.LineageFieldEntry([origin("a", "y")])}),
        explicit.LineageDatasetEntry(PG, "db.public.q", inputs=[explicit.LineageJobInput()]),
        explicit.LineageDatasetEntry(PG, "db.public.generated", inputs=[]),
        explicit.LineageJobEntry(inputs=[origin("b")]),
    ]
    run = RunOf("split", {"lineage": explicit.LineageJobFacet(entries)})

    flows = receive(run.event("COMPLETE", ["a", "b", "c"], ["p", "q", "generated", "log"]))

    assert edges(flows) == {("a", "p"), ("b", "q")}
    assert column_edges(flows[0]) == {("x", "a.y", False)}


def test_declared_lineage_needs_no_run():
    time = "2026-03-02T00:00:00Z"
    job = JobEvent(eventTime=time, job=Job("etl", "load"), inputs=[dataset("a")], outputs=[dataset("b")])
    facet = explicit.LineageDatasetFacet([explicit.LineageDatasetInput(PG, "db.public.b")])
    view = DatasetEvent(eventTime=time, dataset=StaticDataset(PG, "db.public.v", facets={"lineage": facet}))
    bare = DatasetEvent(eventTime=time, dataset=StaticDataset(PG, "db.public.w"))

    flows = receive(*map(Serde.to_dict, [job, view, bare]))

    assert edges(flows) == {("a", "b"), ("b", "v")}
    assert receive(RunOf("load").event("COMPLETE", ["a"], ["b"]))[0].key in [flow.key for flow in flows]


def test_a_dropped_table_is_no_output():
    dropped = dataset("b", lifecycleStateChange=LifecycleStateChangeDatasetFacet(LifecycleStateChange.DROP))

    assert receive(RunOf("drop").event("COMPLETE", ["a"], [dropped])) == []


def test_each_nights_folder_has_the_same_key():
    folders = ["out/dt=2026-03-02", "out/dt=2026-03-03/hour=4", f"out/{uuid.uuid4()}"]
    events = [RunOf("load").event("COMPLETE", ["a"], [dataset(folder, "s3://lake")]) for folder in folders]

    assert {receive(event)[0].key for event in events} == {"openlineage:etl/load>s3://lake/out"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("load_2026-03-02T04:00:00Z", "load_*"),
        ("load-20260302.write", "load-*.write"),
        ("application_1767225600000_0007", "*"),
        ("job_0b9e1c52_7a44_4e0b_9a57_1f0e6c1d2a33", "job_*"),
        ("top_2026_v12", "top_2026_v12"),
        ("customer_12345678", "customer_12345678"),
    ],
)
def test_only_what_changes_with_each_run_leaves_a_name(name, expected):
    assert steady(name) == expected


def test_jobs_can_be_left_out():
    events = [RunOf(name).event("COMPLETE", ["a"], ["b"]) for name in ("load", "tmp_load")]

    assert [flow.name for flow in new_process(exclude="etl/tmp_*")(*events)] == ["load"]
    assert new_process(include="other")(*events) == []


@pytest.mark.parametrize(
    ("namespace", "name", "expected"),
    [
        (GLUE, "table/d/t.x", ("glue", "eu-west-1:123456789012", ("d", "t.x"))),
        ("arn:aws-cn:glue:cn-north-1:1", "d.t", ("glue", "cn-north-1:1", ("d", "t"))),
        ("awsathena://athena.eu-west-1.amazonaws.com", "AwsDataCatalog.d.t", ("glue", "eu-west-1:", ("d", "t"))),
        ("awsathena://athena.eu-west-1.amazonaws.com", "mysql.d.t", ("glue", "eu-west-1:", ("mysql", "d", "t"))),
        ("s3a://key:pass@lake/base/", "/a//b/", ("s3", "lake", ("base", "a", "b"))),
        ("s3://lake", "s3://lake/a?X-Amz-Signature=abc", ("s3", "lake", ("a",))),
        ("gs://drop", "/", ("gs", "drop", ())),
        ("file", "/tmp/a", ("file", "", ("tmp", "a"))),
        ("bigquery", "example.com:p.d.t$20260302", ("bigquery", "", ("example.com:p", "d", "t"))),
        ("bigquery", "p.d.e_20260302", ("bigquery", "", ("p", "d", "e_*"))),
        ("pubsub", "topic:example.com:p:t", ("pubsub", "", ("example.com:p", "t"))),
        ("kafka://a:9092,b:9092", "x.y", ("kafka", "a:9092", ("x.y",))),
        ("jdbc:postgresql://me:p@ss@DB:5432/x?password=p", 'd."s.1".t', ("postgres", "db:5432", ("d", "s.1", "t"))),
        ("mysql://db:3306?user=me&password=p@ss", "d.t", ("mysql", "db:3306", ("d", "t"))),
        ("mongodb://db:27017", "d.a.b", ("mongodb", "db:27017", ("d", "a.b"))),
        ("my-app", "report", ("my-app", "", ("report",))),
    ],
)
def test_names(namespace, name, expected):
    assert reference(namespace, name) == Reference(*expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"eventTime": "s3cr3t"}, "eventTime: Input should be a valid datetime"),
        ({"eventType": "s3cr3t"}, "eventType: Input should be 'START'"),
        ({"eventTime": "9999-12-31T23:59:59-08:00"}, "the year should be"),
        ({"eventTime": (datetime.now(UTC) + timedelta(days=2)).isoformat()}, "correct the emitter's clock"),
        ({"job": None}, "job: Field required"),
        ({"run": None}, "run: Field required"),
        ({"inputs": [{"name": "s3cr3t"}]}, "inputs.0.namespace: Field required"),
        ({"outputs": [{"namespace": "n", "name": "t"}] * (MAX_OUTPUTS + 1)}, "at most 1000 items"),
    ],
)
def test_a_malformed_event_costs_only_itself(change, cause):
    good = RunOf("load").event("COMPLETE", ["a"], ["b"])

    unreadable, flow = receive(good | change, good)

    assert cause in unreadable.cause
    assert "s3cr3t" not in unreadable.cause
    assert isinstance(flow, Flow)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "type", "x"]), inner),
    max_leaves=3,
)


@given(st.data(), JSON)
def test_no_damage_to_an_event_raises(data, junk):
    holder = root = [json.loads(json.dumps(SPARK[5]))]
    key = 0
    for _ in range(data.draw(st.integers(0, 9))):
        if holder[key] and isinstance(holder[key], dict | list):
            holder = holder[key]
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    holder[key] = junk

    assert all(isinstance(item, Flow | Unreadable) for item in receive(*root))


def test_events_are_told_from_other_json():
    assert all(map(is_openlineage, SPARK))
    cloudtrail = {"eventTime": "2026-03-02T00:00:00Z", "eventName": "StartJobRun"}
    assert not any(map(is_openlineage, [cloudtrail, {"job": {}}, [], None, "text"]))


@pytest.mark.parametrize("limit", [{"max_runs": 2}, {"max_names": 4}])
def test_memory_is_bounded_and_the_longest_silent_run_goes_first(limit):
    runs, jobs = Runs(**limit), [RunOf(f"job{number}") for number in range(3)]
    for job in jobs:
        runs.add(parse_event(job.event("START", ["a"])))
    runs.trim()

    flows = runs.flows([runs.add(parse_event(job.event("COMPLETE", [], ["b"]))) for job in jobs])

    assert [flow.name for flow in flows] == ["job1", "job2"]


@pytest.mark.parametrize("section", [{"token": "short"}, {"paths": "gs://b/x"}, {"paths": "s3://b/*.json"}])
def test_wrong_settings_are_refused(section):
    with pytest.raises(ValueError, match=r"at least 16|s3://BUCKET/PREFIX"):
        OpenLineageSettings(type="openlineage", **section)


def test_events_that_each_name_one_output_pair_it_with_their_inputs():
    run = RunOf("copy")
    events = [run.event("RUNNING", ["a"], ["x"]), run.event("RUNNING", ["b"], ["y"]), run.event("COMPLETE")]

    flows = receive(*events)

    assert (edges(flows), [flow.possible_inputs for flow in flows]) == ({("a", "x"), ("b", "y")}, [(), ()])


@given(st.permutations(["people", "parts", "cdc.public.people", "cdc.public.parts", "heartbeat"]))
def test_a_change_stream_never_joins_a_table_to_anothers_topic_on_its_way(names):
    process, run, flows = new_process(), RunOf("capture", STREAM), []
    for name in names:
        is_table = name in ("people", "parts")
        sides = ([name], []) if is_table else ([], [dataset(name, "kafka://mq:9092")])
        flows += process(run.event("RUNNING", *sides))

    assert edges(flows) == {("people", "cdc.public.people"), ("parts", "cdc.public.parts")}


def test_an_overwrite_is_told_from_an_append():
    replaced = dataset("b", lifecycleStateChange=LifecycleStateChangeDatasetFacet(LifecycleStateChange.OVERWRITE))

    flows = receive(RunOf("load").event("COMPLETE", ["a"], [replaced, "c"]))

    assert [flow.overwrites for flow in flows] == [True, False]
