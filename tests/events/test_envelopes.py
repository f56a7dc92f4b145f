"""From bytes to scopes, without Atlas."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config import parse_config
from bridge.events.envelopes import MOST_LAYERS, Event, unwrap
from bridge.events.files import events_in_file
from bridge.events.routing import MOST_FAULTS_NAMED, Router
from bridge.events.scopes import FOLLOW_UP, Troubles, follow_ups, merged
from bridge.model import ConfigError, Scope, Unreadable
from bridge.sandbox.aws import ACCOUNT, REGION
from tests.events.wrapping import ENVELOPES, SAMPLES, object_event, sample, table_event
from tests.support.openlineage_events import SPARK_SAMPLE

ATLAS = {"url": "http://127.0.0.1:1"}
HOME = {"namespace": "primary", "account": ACCOUNT, "region": REGION}
SOURCES = {
    "lake": {"type": "glue", **HOME},
    "files": {"type": "s3", "objects": ["example-lake/sales/"], **HOME},
    "jobs": {"type": "openlineage"},
}
FOLDER = "s3://example-lake/sales/orders/dt=2026-03-04"
DATABASE, TABLE = ["lake/sales"], ["lake/sales/orders"]
# By sample: its scopes in the Glue source, whether it has any in the S3 source, and whether data arrived.
EXPECTED = {
    "athena-query-succeeded": ([], False, False),
    "cloudtrail-glue-tag-resource": (DATABASE, False, False),
    "cloudtrail-glue-untag-resource": (DATABASE, False, False),
    "cloudtrail-glue-update-database": (DATABASE, False, False),
    "cloudtrail-lakeformation-add-column-tags": (TABLE, False, False),
    "cloudtrail-lakeformation-add-database-tags": (DATABASE, False, False),
    "cloudtrail-lakeformation-remove-table-tags": (TABLE, False, False),
    "cloudtrail-s3-put-bucket-tagging": ([], True, False),
    "glue-batch-create-partition": (TABLE, False, False),
    "glue-batch-delete-table": (["lake/sales/orders_tmp", "lake/sales/returns_tmp"], False, False),
    "glue-crawler-succeeded": (DATABASE, False, False),
    "glue-create-database": (DATABASE, False, False),
    "glue-create-table": (TABLE, False, False),
    "glue-delete-database": (DATABASE, False, False),
    "glue-delete-table": (TABLE, False, False),
    "glue-job-succeeded": (["lake"], False, False),
    "glue-update-table": (TABLE, False, False),
    "s3-eventbridge-object-created": ([], True, True),
    "s3-eventbridge-object-deleted": ([], True, False),
    "s3-eventbridge-object-tags-added": ([], True, False),
    "s3-native-object-created": ([], True, True),
    "s3-test-event": ([], False, False),
    "sqs-glue-create-table": (TABLE, False, False),
    "sqs-s3-native": ([], True, True),
    "sqs-s3-test-event": ([], False, False),
    "sqs-sns-s3-native": ([], True, True),
    "tag-change-glue-database": (DATABASE, False, False),
}


def route(events, sources=SOURCES):
    return Router(parse_config({"atlas": ATLAS, "sources": sources})).route(events)


def scope(*path, runs=None):
    return Scope("lake", *path, exact=True, runs=runs)


def test_every_sample_bare_and_in_every_envelope(aws):
    targets = {"S3Targets": [{"Path": "s3://example-lake/sales"}]}
    aws.client("glue").create_crawler(Name="sales-raw", Role="role", DatabaseName="sales", Targets=targets)
    assert {path.stem for path in SAMPLES.iterdir()} == set(EXPECTED)
    for name, (tables, in_s3, arrived) in EXPECTED.items():
        bare = route(unwrap(sample(name), name))
        assert [str(s) for s in bare.scopes if s.source == "lake"] == tables, name
        assert any(s.source == "files" for s in bare.scopes) == in_s3, name
        assert list(map(str, bare.arrivals)) == [FOLDER] * arrived, name
        assert (bare.faults, bare.error, bare.counts["events_dropped"]) == ([], None, not (tables or in_s3)), name
        for envelope, wrap in ENVELOPES.items():
            assert route(unwrap(json.dumps(wrap(sample(name))), name)) == bare, (name, envelope)


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_sparks_events_give_the_same_flows_in_every_envelope(envelope):
    events = [json.loads(line) for line in SPARK_SAMPLE.read_text().splitlines()]
    work = route(unwrap([ENVELOPES[envelope](event) for event in events], "spark"))
    assert len(work.flows["jobs"]) == 2
    assert work == route(events_in_file(str(SPARK_SAMPLE)))


@pytest.mark.parametrize("change", [{"account": "999999999999"}, {"region": "us-west-2"}, {"source": "aws.ec2"}])
def test_what_is_not_configured_is_counted_and_dropped(change):
    work = route(unwrap(table_event("orders") | change, "event"))
    assert (work.scopes, work.faults, work.counts["events_dropped"]) == ({}, [], 1)


LAYOUTS = {
    "array": lambda events: json.dumps(events, indent=2, ensure_ascii=False),
    "lines": lambda events: "".join(json.dumps(event, ensure_ascii=False) + "\n\n" for event in events),
    "joined": lambda events: "".join(map(json.dumps, events)),
    "indented": lambda events: "\n".join(json.dumps(event, indent=2) for event in events),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, layout, encoding, newline):
    events = [table_event("café"), table_event("orders")]
    (tmp_path / "events").write_text(LAYOUTS[layout](events), encoding, newline=newline)
    assert [event.content for event in events_in_file(str(tmp_path / "events"))] == events


def test_a_body_may_start_with_a_byte_order_mark():
    text = json.dumps(table_event("orders"))
    for body in ("\ufeff" + text, codecs.BOM_UTF8 + text.encode()):
        assert list(unwrap(body, "m")) == [Event(table_event("orders"), "m")]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("hunter2", "not JSON"),
        (b"\xff\xfe\xfd", "not UTF-8"),
        ("[" * 100_000, "nested too deeply"),
        ("[" * 50 + "]" * 50, f"more than {MOST_LAYERS} layers"),
        ("7", "must be a JSON object"),
        ('{"hunter2": 1}', "not an event of"),
        ('{"message": {"data": "é"}}', "not base64"),
        (json.dumps({FOLLOW_UP: [["lake", "", None, None]]}), "a field is missing or has the wrong type"),
        (json.dumps({FOLLOW_UP: 1}), "a field is missing or has the wrong type"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_named_with_its_cause_and_costs_only_itself(body, cause):
    work = route(unwrap([body, table_event("orders")], "batch"))
    (fault,) = work.faults
    assert fault.startswith("batch, item 1: ")
    assert cause in fault
    assert "hunter2" not in fault
    assert list(work.scopes) == [scope("sales", "orders")]


def test_an_event_that_a_source_cannot_look_up_is_kept_for_later_and_tried_once(aws):
    aws.deny("glue:GetCrawler*")
    work = route(unwrap([*[sample("glue-crawler-succeeded")] * 5, table_event("orders")], "file"))
    assert "was denied" in work.error
    assert (work.faults, list(work.scopes), len(aws.called("glue:*"))) == ([], [scope("sales", "orders")], 1)


def test_many_faults_are_counted_and_few_are_named():
    work = route(unwrap([1] * 1000, "file"))
    assert (len(work.faults), work.counts["events_unreadable"]) == (MOST_FAULTS_NAMED, 1000)


def test_a_key_longer_than_s3_allows_is_dropped():
    work = route(unwrap(object_event("sales/" + "a/" * 100_000), "event"))
    assert (work.scopes, work.arrivals, work.counts["events_dropped"]) == ({}, {}, 1)


KEYS = """Records Messages receivedMessages eventSource body Body MessageId messageId Sns Message Type message
detail detail-type eventName eventTime time s3 bucket name object key databaseName tableName changedTables resources
data source requestParameters producer run job protoPayload entryName account region"""
WORDS = ["aws:sqs", "aws:s3", "aws.s3", "aws.glue", "aws.tag", "Notification", "Object Created", "0001-01-01", "e30="]
values = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.sampled_from([*WORDS, ACCOUNT, REGION]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS.split(), FOLLOW_UP]), inner, max_size=5)
        | inner.map(json.dumps)
    ),
    max_leaves=12,
)


@st.composite
def damaged(draw):
    """A sample in an envelope, with one value anywhere inside replaced."""
    event = holder = sample(draw(st.sampled_from(sorted(set(EXPECTED) - {"glue-crawler-succeeded"}))))
    while True:
        key = draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and draw(st.integers(0, 4))):
            holder[key] = draw(values)
            return draw(st.sampled_from(list(ENVELOPES.values())))(event)
        holder = holder[key]


@given(st.lists(values | damaged() | st.binary(max_size=20), min_size=5, max_size=10))
def test_any_input_gives_exact_scopes_or_a_fault(bodies):
    for body in bodies:
        found = list(unwrap(body, "message"))
        assert all(isinstance(item, Unreadable) or isinstance(item.content, dict) for item in found)
        work = route(found)
        assert work.counts["events_read"] + work.counts["events_unreadable"] == len(found)
        assert all(s.exact and s.source in SOURCES and "" not in (s.database, s.table) for s in work.scopes)


def test_merging():
    table, other, database = scope("sales", "orders"), scope("hr", "people"), scope("sales")
    assert merged([table] * 1000) == [table]
    assert merged([table, other, database]) == [other, database]
    assert merged([table, scope(runs=("q",)), scope(), database]) == [scope(), scope(runs=("q",))]
    assert [len(s.runs) for s in merged(scope(runs=(str(n % 70),)) for n in range(200))] == [50, 20]


def test_a_trouble_concerns_only_what_holds_it_or_lies_in_it():
    table, query = scope("Sales", "Orders"), scope(runs=("a", "b"))
    troubles = Troubles([table, query])
    assert troubles.around(scope("sales", "orders")) == troubles.within(scope("sales")) == [table]
    assert troubles.within(scope()) == [table]
    assert troubles.around(scope(runs=("b",))) == [query]
    for other in (scope("sales", "returns"), scope("hr"), scope(runs=("c",)), Scope("other", "sales", "orders")):
        assert troubles.around(other) + troubles.within(other) == []
    assert Troubles([scope()]).around(scope(runs=("c",))) == [scope()]


def test_a_follow_up_asks_for_the_scopes_that_it_was_made_of():
    scopes = [scope(), scope("a/*"), scope(runs=("q",)), *(scope("db", f"é{n}") for n in range(300))]
    bodies = follow_ups([*scopes, Scope("removed", "db", "t", exact=True)])
    assert (len(bodies), list(route(unwrap(bodies, "m")).scopes)) == (4, scopes)


@pytest.mark.parametrize(
    ("events", "advice"),
    [({"queues": "arn:aws:sqs:eu-west-1:1:q"}, "a queue's URL"), ({"subscriptions": ["s"]}, "projects/PROJECT/")],
)
def test_a_wrong_setting_says_what_to_write(events, advice):
    with pytest.raises(ConfigError, match=advice):
        parse_config({"atlas": ATLAS, "sources": SOURCES, "events": events})
