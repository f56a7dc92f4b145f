"""Events in files and under an S3 prefix."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from moto.s3.models import s3_backends

from bridge.model import Cursor, Flow, SourceError, Unreadable
from bridge.sources.base import Context, History
from bridge.sources.openlineage import OpenLineageSettings
from bridge.sources.openlineage import source as source_module
from bridge.sources.shared import json_file
from tests.support.openlineage_events import SPARK_SAMPLE, RunOf, edges

LINES = SPARK_SAMPLE.read_text().splitlines()
EVENTS = [json.loads(line) for line in LINES]
SPARK_EDGES = {("orders", "customer_revenue"), ("customers", "customer_revenue"), ("customer_revenue", "revenue")}
MIDNIGHT = datetime(2026, 3, 2, tzinfo=UTC)


def source_of(folder, *paths):
    settings = OpenLineageSettings(type="openlineage", paths=paths)
    return settings.open(Context("jobs", folder, "primary"))[0]


def read(folder, *paths, **history):
    items = list(source_of(folder, *paths).flows(History(**history)))
    flows, cursors, unreadable = ([i for i in items if isinstance(i, kind)] for kind in (Flow, Cursor, Unreadable))
    return flows, cursors[-1].position if cursors else None, unreadable


SAVED = {
    "lines": "\n".join(LINES).encode(),
    "windows": ("\ufeff" + "\r\n\r\n".join(LINES) + "\r\n").encode(),
    "old mac": "\r".join(LINES).encode(),
    "powershell": "\r\n".join(LINES).encode("utf-16"),
    "joined files": "".join(f"\ufeff{line}\n" for line in LINES).encode(),
    "no separator": "".join(LINES).encode(),
    "array": json.dumps(EVENTS, indent=2).encode(),
    "array by lines": ("[\n" + ",\n".join(LINES) + "\n]").encode(),
    "jq": "\n".join(json.dumps(event, indent=2) for event in EVENTS).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "events").write_bytes(SAVED[form])

    flows, _, unreadable = read(tmp_path, "events")

    assert (edges(flows), unreadable) == (SPARK_EDGES, [])
    assert flows == read(tmp_path, str(SPARK_SAMPLE))[0]


@pytest.mark.parametrize("path", ["events [new]", "*/**/*.json"])
def test_one_file_for_each_event(tmp_path, path):
    folder = tmp_path / "events [new]/2026"
    folder.mkdir(parents=True)
    (folder / ".part.crc").write_bytes(b"\x00\x01")
    (folder / "empty.json").touch()
    for number, line in enumerate(LINES):
        (folder / f"{number}.json").write_text(line)

    flows, _, unreadable = read(tmp_path, path)

    assert (edges(flows), unreadable) == (SPARK_EDGES, [])


def test_a_broken_line_costs_only_itself_and_is_named(tmp_path):
    broken = [LINES[2][:500], "[" * 100_000, '{"password": "s3cr3t"}', "s3cr3t"]
    (tmp_path / "e").write_text("\n".join([*LINES[:5], *broken, *LINES[5:]]))

    flows, _, unreadable = read(tmp_path, "e", "missing.json", "none/*.json")

    assert edges(flows) == SPARK_EDGES
    assert [item.name.rpartition(", ")[2] for item in unreadable] == ["missing.json"] + [
        f"line {n}" for n in range(6, 10)
    ]
    assert "s3cr3t" not in repr(unreadable)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(json_file, "MAX_RECORD_BYTES", 2000)
    assert "event is larger" in read(tmp_path, str(SPARK_SAMPLE))[2][0].cause

    monkeypatch.setattr(source_module, "MAX_FILE_BYTES", 2000)
    assert [item.cause for item in read(tmp_path, str(SPARK_SAMPLE))[2]] == [json_file.TOO_LARGE]


def test_since_leaves_older_runs_out(tmp_path):
    flows, _, _ = read(tmp_path, str(SPARK_SAMPLE), since=datetime(2027, 1, 1, 3, 18, 10, tzinfo=UTC))

    assert [flow.name for flow in flows] == ["export_revenue"]


class Bucket:
    def __init__(self, aws):
        self.aws = aws
        self._client = aws.client("s3")
        self._client.create_bucket(Bucket="lineage", CreateBucketConfiguration={"LocationConstraint": aws.region})

    def put(self, event, hour, key=None):
        key = key or f"events/{uuid.uuid4()}.json"
        self._client.put_object(Bucket="lineage", Key=key, Body=json.dumps(event))
        stored = s3_backends[self.aws.account]["aws"].get_object("lineage", key)
        stored.last_modified = (MIDNIGHT + timedelta(hours=hour)).replace(tzinfo=None)
        return key

    @property
    def fetched(self):
        return [call.params["Key"] for call in self.aws.called("s3:GetObject")]


@pytest.fixture
def bucket(aws):
    return Bucket(aws)


def done(source, target):
    return RunOf(target).event("COMPLETE", [source], [target])


def read_s3(cursor=None):
    return read(SPARK_SAMPLE.parent, "s3://lineage/events/", cursor=cursor)


def test_a_prefix_is_read_onward_by_arrival_and_not_by_key(bucket):
    bucket.put(done("a", "old"), 1, "events/z")
    bucket.put(done("a", "recent"), 5, "events/y")
    bucket.put(done("a", "elsewhere"), 5, "other/x")
    flows, cursor, _ = read_s3()
    assert edges(flows) == {("a", "old"), ("a", "recent")}
    assert read_s3(cursor)[1] == cursor

    bucket.put(done("a", "new"), 9, "events/a")
    bucket.put(done("a", "slow upload"), 4.9, "events/b")
    bucket.aws.calls.clear()

    assert edges(read_s3(cursor)[0]) == {("a", "recent"), ("a", "new"), ("a", "slow upload")}
    assert "events/z" not in bucket.fetched


def test_a_run_that_spans_readings_is_never_drawn_in_part(bucket):
    run = RunOf("load")
    start = bucket.put(run.event("START", ["a"]), 1)
    bucket.put(done("x", "y"), 5)
    _, cursor, _ = read_s3()
    bucket.put(run.event("COMPLETE", ["b"], ["c"]), 6)

    for _ in range(2):
        flows, cursor, _ = read_s3(cursor)
        assert edges(flow for flow in flows if flow.name == "load") == {("a", "c"), ("b", "c")}

    bucket.put(done("x", "y"), 8)
    cursor = read_s3(cursor)[1]
    bucket.aws.calls.clear()
    assert edges(read_s3(cursor)[0]) == {("x", "y")}
    assert start not in bucket.fetched


def test_a_run_that_never_ends_holds_the_cursor_for_a_day(bucket):
    start = bucket.put(RunOf("killed").event("START", ["a"]), 1)
    bucket.put(done("x", "y"), 30)
    cursor = read_s3()[1]
    bucket.aws.calls.clear()

    read_s3(cursor)

    assert len(bucket.fetched) == 1
    assert start not in bucket.fetched


def test_an_object_that_cannot_be_fetched_is_tried_again_and_a_malformed_one_is_passed(bucket):
    bucket.put("nonsense", 1)
    bucket.aws.deny("s3:GetObject", Key=bucket.put(done("a", "b"), 2))
    bucket.put(done("x", "y"), 5)
    _, cursor, unreadable = read_s3()
    assert "denied" in unreadable[-1].cause

    bucket.aws.heal()
    flows, cursor, (malformed,) = read_s3(cursor)

    assert edges(flows) == {("a", "b"), ("x", "y")}
    assert "not an OpenLineage event" in malformed.cause
    assert read_s3(cursor)[2] == []


def test_probes_and_policy(bucket, tmp_path):
    bucket.put(done("a", "b"), 1)
    source = source_of(tmp_path, str(SPARK_SAMPLE), "s3://lineage/events/", "s3://absent")
    file, prefix, absent = source.probes()

    assert (file.attempt(), prefix.attempt()) == ("1 file", None)
    with pytest.raises(SourceError, match="NoSuchBucket"):
        absent.attempt()
    assert source.settings.iam_statements()[1]["Resource"] == ["arn:aws:s3:::lineage/events/*", "arn:aws:s3:::absent/*"]
