"""The demo's story. It runs the real commands, and states only what it has read back from Atlas."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import yaml

from bridge.atlas.connection import Atlas
from bridge.atlas.reading import by_guid, by_name
from bridge.atlas.stored import Json, Stored
from bridge.cli.rendering import Printer
from bridge.config import load_config
from bridge.config.loading import DEFAULT_FILE, ENVIRONMENT_VARIABLE
from bridge.model import BridgeError
from bridge.sandbox.atlas import Sandbox
from bridge.sandbox.aws import MockAws
from bridge.sandbox.bigquery import FakeBigQuery
from bridge.sandbox.bigquery_sample import PROJECT, add_sample_shop
from bridge.sandbox.environment import go_offline
from bridge.sandbox.lake import SampleLake

NAMESPACE = "demo"
PROFILE = "atlas-bridge-demo"
PAGE = "lineage.html"
UNTAGGED = f"raw.shipments.recipient_phone@{NAMESPACE}"
RULE = {"looks_like": "personal", "classification": "PII", "propagate": True}


def give_tour(app: Callable[..., object], sandbox: Sandbox, folder: Path) -> None:
    """`app` is the command line. The tour's config, its events, the lineage page and the audit are left in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder), _offline(), MockAws() as aws, FakeBigQuery() as bigquery:
        os.environ["AWS_ENDPOINT_URL"] = aws.url
        lake = SampleLake(aws)
        lake.create()
        add_sample_shop(bigquery)
        Path("spark.jsonl").write_text("".join(json.dumps(event) + "\n" for event in lake.spark_events()))
        Path(DEFAULT_FILE).write_text(yaml.safe_dump(_config(sandbox, aws, bigquery), sort_keys=False))
        atlas = Atlas(load_config().atlas)
        with closing(atlas.client):
            tour = _Tour(app, atlas, lake)
            tour.first_sync()
            tour.lineage()
            tour.change()
            tour.event()
            tour.page()
            tour.audit()
            tour.farewell(sandbox)


def _config(sandbox: Sandbox, aws: MockAws, bigquery: FakeBigQuery) -> Json:
    # The profile exists only during the demo, so this config can never reach a real account.
    login = {"region": aws.region, "profile": PROFILE}
    return {
        "atlas": {"url": sandbox.url, "username": sandbox.username, "password": sandbox.password},
        "sources": {
            "lake": {"type": "glue", "namespace": NAMESPACE, "account": aws.account, **login},
            "bq": bigquery.settings(PROJECT),
            "spark": {"type": "openlineage", "paths": ["spark.jsonl"]},
        },
        "deletes": {"after": "0s"},
        "tags": {
            "define": {"PII": {"description": "Personal data"}},
            "rules": [{"key": "sensitivity", "value": ["pii", "*email"], "classification": "PII", "propagate": True}],
        },
    }


@contextmanager
def _offline() -> Iterator[None]:
    """Hide the user's cloud settings, config and proxies."""
    original = dict(os.environ)
    for name in original:
        if name.lower().endswith("_proxy") or name == ENVIRONMENT_VARIABLE:
            del os.environ[name]
    go_offline(os.environ)
    profiles = Path("aws-config").resolve()
    profiles.write_text(f"[profile {PROFILE}]\naws_access_key_id = testing\naws_secret_access_key = testing\n")
    os.environ.update(AWS_CONFIG_FILE=str(profiles), no_proxy="*", ATLAS_BRIDGE_LOG_LEVEL="WARNING")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)


class _Tour:
    def __init__(self, app: Callable[..., object], atlas: Atlas, lake: SampleLake) -> None:
        self._app = app
        self._atlas = atlas
        self._lake = lake
        self._out = Printer(sys.stdout)
        self._steps = 0

    def first_sync(self) -> None:
        self._step("Sync a mock Glue lake with Lake Formation tags, its Spark jobs and a mock BigQuery.")
        earlier = by_name(self._atlas.client, "hive_column", [UNTAGGED]).get(UNTAGGED)
        if earlier and earlier.classifications:
            self._out.print(
                [("dim", "The rule that an earlier demo added is gone, so its classifications may go too.")]
            )
            self._run("sync --allow-deletes 100")
        else:
            self._run("sync")
        self._show_pii("hive_column", f"raw.customers.email@{NAMESPACE}")
        self._show_pii("bigquery_column", f"bigquery:{PROJECT}.crm.customers.contact.email")

    def lineage(self) -> None:
        self._step("Follow a view back to S3. PII has propagated the other way, from the raw column to the view.")
        self._run("lineage lake/analytics/newsletter --direction upstream")
        self._show_pii("hive_column", f"analytics.newsletter.email@{NAMESPACE}")

    def change(self) -> None:
        self._step("The lake changes: a new table, a renamed Iceberg column and a dropped column. What would break?")
        self._lake.add_table("raw", "gift_cards", "Cards sold and spent", code="string", balance="decimal(12,2)")
        self._lake.rename_column("curated", "orders", "status", "order_status")
        self._lake.drop_column("raw", "customers", "country")
        self._run("plan lake")
        self._run("sync lake")

    def event(self) -> None:
        self._step("A steward tags a column in Lake Formation, and CloudTrail's event arrives.")
        Path("event.json").write_text(json.dumps(self._lake.tag_as_pii("raw", "support_tickets", "message"), indent=2))
        self._run("events event.json")
        self._show_pii("hive_column", f"raw.support_tickets.message@{NAMESPACE}")
        self._show_pii("hive_column", f"analytics.open_tickets.message@{NAMESPACE}")

    def page(self) -> None:
        self._step("Write the lineage as one page, which needs no server.")
        self._run(f"lineage lake/analytics --output {PAGE}")

    def audit(self) -> None:
        self._step("An auditor asks where personal data lies, how it was classified, and what has been missed.")
        self._run("audit --classification PII", expect=1)
        self._step("One rule closes the gaps.")
        config = yaml.safe_load(Path(DEFAULT_FILE).read_text())
        config["tags"]["rules"].append(RULE)
        Path(DEFAULT_FILE).write_text(yaml.safe_dump(config, sort_keys=False))
        rule = yaml.safe_dump(RULE, default_flow_style=True, sort_keys=False).strip()
        self._out.print([("", f"Added to tags.rules in {DEFAULT_FILE}: {rule}")])
        self._run("sync")
        self._show_pii("hive_column", UNTAGGED)
        self._run("audit --classification PII --output audit.csv")

    def farewell(self, sandbox: Sandbox) -> None:
        self._step(f"Look around. Log in to Atlas at {sandbox.url} as {sandbox.username} / {sandbox.password}")
        places = {
            "Schema and tags": self._link("hive_table", f"raw.customers@{NAMESPACE}", "schema"),
            "Lineage": self._link("hive_table", f"curated.customers@{NAMESPACE}", "lineage"),
            "BigQuery": self._link("bigquery_table", f"bigquery:{PROJECT}.crm.customers", "schema"),
            "Lineage page": Path(PAGE).resolve(strict=True).as_uri(),
            "Audit": str(Path("audit.csv").resolve(strict=True)),
            "Its config": str(Path(DEFAULT_FILE).resolve()),
        }
        self._out.print([*(("", f"  {name:<16} {place}") for name, place in places.items()), ("", "")])

    def _step(self, text: str) -> None:
        self._steps += 1
        self._out.print([("", ""), ("bold", f"{self._steps}. {text}")])

    def _run(self, command: str, expect: int = 0) -> None:
        self._out.print([("cyan", f"$ atlas-bridge {command}")])
        status = self._app(shlex.split(command), prog_name="atlas-bridge", standalone_mode=False) or 0
        if status != expect:
            raise BridgeError(f"The demo stops here: `{command}` ended with status {status}.")
        sys.stdout.flush()

    def _entity(self, type_name: str, name: str) -> Stored:
        if found := by_name(self._atlas.client, type_name, [name]).get(name):
            return found
        raise BridgeError(f"The demo stops here: Atlas has no {name}.")

    def _link(self, type_name: str, name: str, tab: str) -> str:
        return f"{self._atlas.link(self._entity(type_name, name).guid)}?tabActive={tab}"

    def _show_pii(self, type_name: str, name: str) -> None:
        entity = self._entity(type_name, name)
        origins = [tag["entityGuid"] for tag in entity.raw.get("classifications") or () if tag["typeName"] == "PII"]
        if not origins:
            raise BridgeError(f"The demo stops here: {name} has no PII classification in Atlas.")
        upstream = [e.qualified_name for e in by_guid(self._atlas.client, set(origins) - {entity.guid})]
        how = f", propagated from {', '.join(upstream)}" if upstream else ""
        self._out.print([("green", f"Read back from Atlas: {name} is PII{how}")])
