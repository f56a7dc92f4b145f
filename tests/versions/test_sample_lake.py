"""Every command on the demo's lake, as a user runs it, with Ranger's own verdict on what is masked."""

import json

from bridge.sandbox.lake import SampleLake
from tests.support.cli import Cli


def test_the_demo_s_lake_is_synced_and_masked(aws, atlas_settings, namespace, proxy, later, masking, tagsync, tmp_path):
    lake, cli = SampleLake(aws), Cli(tmp_path)
    lake.create()
    (tmp_path / "spark.jsonl").write_text("\n".join(map(json.dumps, lake.spark_events())))
    glue = {"type": "glue", "namespace": namespace, "trino": {"catalog": "hive", "instance": namespace}}
    rule = {"key": "sensitivity", "value": "pii", "classification": "PII", "propagate": True}
    cli.configure(
        {
            "atlas": {**atlas_settings, "url": proxy.url},
            "sources": {"lake": glue, "spark": {"type": "openlineage", "paths": ["spark.jsonl"]}},
            "tags": {"define": {"PII": {}}, "rules": [rule]},
        }
    )

    def verdicts(column):
        return masking.hive(namespace, column), masking.trino(namespace, f"hive.{column}")

    cli("doctor")
    planned, done = (json.loads(cli(command, "--json").stdout)["counts"] for command in ("plan", "sync"))
    written = [name for name in {*planned, *done} if name.endswith("_added") and name != "trino_entities_added"]
    assert {name: planned.get(name) for name in written} == {name: done.get(name) for name in written}
    assert verdicts("raw.customers.email") == verdicts("analytics.newsletter.email") == (True, True)
    assert verdicts("analytics.open_tickets.message") == (False, False)

    cli("events", "-", input=json.dumps(lake.tag_as_pii("raw", "support_tickets", "message")))
    assert verdicts("analytics.open_tickets.message") == (True, True)

    cli("sync")
    proxy.clear()
    for command in ("sync", "plan", "backfill"):
        assert json.loads(cli(command, "--json").stdout)["changes"] == []
    assert "raw.customers" in cli("lineage", "lake/analytics/newsletter").stdout
    assert "email" in cli("history", "lake/raw/customers").stdout
    assert "dead-links: ok" in cli("check", "--only", "dead-links").stdout
    assert proxy.writes == []
    tagsync.assert_in_step()
