"""Glue's lineage table, queried on a real Trino."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from bridge.model import Cursor, Flow, SourceError, Unreadable
from bridge.sources.base import History
from bridge.sync import run
from tests.sources.glue.samples import PLACE, definition
from tests.support.trino import FEDERATED

GLUE = f"arn:aws:glue:{PLACE}"
ORDERS, TOTALS = ({"namespace": GLUE, "name": f"table/sales/{name}"} for name in ("orders", "totals"))
ONLY_THIS = {"tables": False, "jobs": False, "catalog_lineage": True}


class Table:
    def __init__(self, trino):
        self._trino = trino
        trino.run("CREATE SCHEMA IF NOT EXISTS lineage", FEDERATED)

    def create(self, time_type="timestamp(6) with time zone"):
        self._trino.run("DROP TABLE IF EXISTS lineage.events", FEDERATED)
        self._trino.run(
            f"CREATE TABLE lineage.events (run_id varchar, event_time {time_type}, body varchar)", FEDERATED
        )

    def add(self, *events):
        rows = (
            f"('{one['run']['runId']}', from_iso8601_timestamp('{one['eventTime']}'), '{json.dumps(one)}')"
            for one in events
        )
        self._trino.run(f"INSERT INTO lineage.events VALUES {', '.join(rows)}", FEDERATED)


@pytest.fixture
def table(trino):
    table = Table(trino)
    table.create()
    return table


def event(job, hours_ago, inputs=(ORDERS,), outputs=(TOTALS,), kind="COMPLETE"):
    return {
        "eventType": kind,
        "eventTime": (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(timespec="milliseconds"),
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, job))},
        "job": {"namespace": "glue", "name": job},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


def read(source, cursor=None):
    items = list(source.flows(History(cursor)))
    return [item.name if isinstance(item, Flow) else type(item) for item in items], items


def test_it_reads_a_day_at_a_time_and_then_only_what_is_new_or_late(api, athena_source, table):
    table.add(event("ancient", 24 * 9), event("old", 100), event("new", 0.2), event("ahead", -48))
    table.add(event("glue_crawler.raw/sales.totals", 100), event("failed", 100, kind="FAIL"))
    names, items = read(athena_source(**ONLY_THIS))
    assert (names, len(api.queries)) == (["old", Cursor, "new", Cursor, Cursor], 3)

    assert "old" not in read(athena_source(**ONLY_THIS), items[-1].position)[0]
    table.add(event("late", 0.5))
    names, again = read(athena_source(**ONLY_THIS), items[-1].position)
    assert ("late" in names, again[-1]) == (True, items[-1])


def test_a_run_that_began_before_the_cursor_keeps_its_inputs(athena_source, table):
    table.create("timestamp(6)")
    table.add(event("long", 20, outputs=(), kind="START"), event("other", 5))
    cursor = read(athena_source(**ONLY_THIS))[1][-1].position
    table.add(event("long", 1, inputs=()))
    [flow] = (item for item in read(athena_source(**ONLY_THIS), cursor)[1] if getattr(item, "name", "") == "long")
    assert [reference.path for reference in flow.inputs] == [("sales", "orders")]


def test_a_spark_applications_writes_add_up_however_often_the_last_is_read(athena_source, table):
    def action(name, hours_ago):
        one = event(name, hours_ago, inputs=[ORDERS | {"name": f"table/sales/{name}"}])
        one["job"]["facets"] = {"jobType": {"integration": "SPARK", "jobType": "SQL_JOB"}}
        one["run"]["facets"] = {"parent": {"run": {"runId": "app"}, "job": {"namespace": "glue", "name": "nightly"}}}
        return one

    table.add(action("early", 5), action("late", 1))
    cursor = read(athena_source(**ONLY_THIS))[1][-1].position
    flow = read(athena_source(**ONLY_THIS), cursor)[1][0]
    assert (flow.name, [reference.path[-1] for reference in flow.inputs]) == ("nightly", ["early", "late"])


def test_a_table_that_is_missing_or_holds_no_events_is_told_and_moves_no_cursor(trino, athena_source, table):
    source = athena_source(**ONLY_THIS)
    [probe] = source.probes()
    assert probe.attempt().startswith("No event has arrived")
    trino.run("INSERT INTO lineage.events VALUES ('a', now() - INTERVAL '1' HOUR, '{job=a}')", FEDERATED)
    with pytest.raises(SourceError, match="holds a whole OpenLineage event"):
        probe.attempt()
    for _ in range(2):
        names, items = read(source)
        assert (names, items[-1].position) == ([Unreadable, Cursor], "{}")
        trino.run("DROP TABLE IF EXISTS lineage.events", FEDERATED)


@pytest.mark.parametrize("spelling", ["divided", "whole", "dotted"])
def test_a_table_in_s3_tables_is_found_by_its_arn(aws, athena_source, table, spelling):
    arn = aws.s3_tables.put("shop", "web", definition("carts"))
    bucket, _, rest = arn.partition("/table/")
    names = {"divided": (bucket, f"table/{rest}"), "whole": ("aws", arn), "dotted": (bucket, "tables.web.carts")}
    table.add(event("job", 1, inputs=[dict(zip(("namespace", "name"), names[spelling], strict=True))]))
    assert read(athena_source(**ONLY_THIS))[1][0].inputs[0].path == ("s3tablescatalog/shop", "web", "carts")


def test_a_script_jobs_columns_carry_a_classification_into_another_catalog(
    aws, atlas, atlas_settings, proxy, table, namespace
):
    aws.put_table("sales", definition())
    aws.lf_tag({"level": "pii"}, "sales", "orders", "email")
    bucket, _, rest = aws.s3_tables.put("shop", "web", definition("carts")).partition("/table/")
    columns = {"columnLineage": {"fields": {"email": {"inputFields": [ORDERS | {"field": "email"}]}}}}
    table.add(event("copy", 1, outputs=[{"namespace": bucket, "name": f"table/{rest}", "facets": columns}]))
    config = {
        "atlas": {**atlas_settings, "url": proxy.url},
        "sources": {
            "lake": {"type": "glue", "namespace": namespace, "catalog": "*"},
            "jobs": {"type": "athena", "namespace": namespace, **ONLY_THIS},
        },
        "tags": {"define": {"PII": {}}, "rules": [{"key": "level", "classification": "PII", "propagate": True}]},
    }
    for _ in range(2):
        proxy.clear()
        report = run(config)
        assert report.exit_status == 0, report.to_json()
    copy = atlas.get("hive_column", f"web.carts.email@{namespace}_s3tablescatalog_shop")
    assert [each["typeName"] for each in copy["classifications"]] == ["PII"]
    assert (report.changes, proxy.writes) == ([], [])
