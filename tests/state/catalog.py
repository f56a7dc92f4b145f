"""The catalog that data/format-1.json mirrors, as its sources show it at the moment of the upgrade.

Fingerprints in the data file depend on every value here, so none of them may change.
"""

import json
from dataclasses import replace
from datetime import UTC, datetime

from bridge.config import parse_config
from bridge.events.files import apply_files
from bridge.model import Column, ColumnEdge, Container, Cursor, Field, Flow, Part, Query, Reference, Table, Tag
from bridge.model.naming import PathNaming
from bridge.model.shape import HIVE, HIVE_STORAGE, S3
from bridge.sync import Options, run
from tests.support.memory import MemoryCatalog, MemorySettings, MemorySource

NAMESPACE = "frozen1"
BUCKET = "frozen-lake"
CURSOR = "page-1"
RAN_AT = datetime(2026, 3, 4, 5, tzinfo=UTC)
LONG_GRACE = "36500d"  # The data file's times are fixed, and its grace periods must still be running.
_ALIAS = "postgres://frozen:5432"
_RULES = {
    "define": {"FrozenPII": {}, "FrozenLevel": {}},
    "rules": [
        {"key": "pii", "classification": "FrozenPII", "propagate": True},
        {"key": "level", "classification": "FrozenLevel"},
        {"key": "term", "term": "Frozen/{value}"},
        {"key": "cost", "business_metadata": "FrozenCosts.center"},
        {"key": "owner", "attribute": "owner"},
    ],
}


def column(name, stable_id=None, **tags):
    return Column(name, "string", tags=tagged(**tags), stable_id=stable_id)


def tagged(**tags):
    return tuple(Tag(key, value) for key, value in tags.items())


def view(name, sql, *columns):
    return Table(name, tuple(map(column, columns)), "view", query=_query(sql))


def _reference(table):
    return Reference("memory", NAMESPACE, ("shop", table))


def _query(sql, **fields):
    return Query(sql, "athena", Reference("memory", NAMESPACE, ("shop",)), **fields)


def _job(name, output, *more_outputs):
    edge = ColumnEdge(Field(_reference(output), "email"), (Field(_reference("users"), "email"),))
    outputs = (_reference(output), *map(Reference.from_uri, more_outputs))
    return Flow(name, name, "JOB", (_reference("users"),), outputs, (edge,), "SELECT email FROM users", RAN_AT)


def _tables():
    location = f"s3://{BUCKET}/users"
    crawl = Flow("crawl", "crawler", "CRAWL", (Reference.from_uri(f"s3://{BUCKET}/landing"),), (_reference("users"),))
    users = Table(
        "users",
        (
            column("id", "1"),
            column("email", "2", pii="email", level="high", term="Customer"),
            column("day", "3", level="low")._replace(partition_key=True),
        ),
        description="Everybody who has an account",
        tags=tagged(tier="gold", cost="42", owner="crm"),
        parts=(Part(HIVE_STORAGE, "storage", {"location": location, "compressed": False}),),
        incarnation="1",
        revision="2",
        stable_id="users-id",
        location=location,
        flows=(crawl,),
    )
    return (
        users,
        Table("orders", (column("card"),), incarnation="2"),
        Table("visits", (column("page", level="low"),)),
        Table("signups", (column("address", "1", pii="email"), column("added_later", "2"))),
        Table("swaps", (column("code", "2"),)),
        Table("payments", (column("card", "1", pii="card"), column("iban", "2", level="high"))),
        *(Table(name, (column("email"),)) for name in ("archive", "extract", "mailing", "old_leads", "report")),
        Table("new_leads", (column("email", pii="email"),)),
        view("contacts", "SELECT email, md5(email) AS digest FROM users WHERE day > '2026'", "email", "digest"),
        view("leads", "SELECT email FROM new_leads", "email"),
        view("broken", "SELECT FROM FROM", "email"),
    )


def _history():
    selected = {"destination": _reference("extract"), "known_inputs": (_reference("users"),)}
    return [
        _job("nightly", "mailing", f"s3://{BUCKET}/exports/mailing"),
        # The table `late` does not exist yet. A flow with a time would wait for it for only a day.
        _job("early", "late")._replace(ran_at=None),
        _query("INSERT INTO archive SELECT * FROM signups", ran_at=RAN_AT),
        _query("SELECT email FROM users", ran_at=RAN_AT, **selected),
    ]


class _Settings(MemorySettings):
    def open(self, context):
        return [{"memory": _Main, "second": _Narrow, "folders": _Folders}.get(self.type, MemorySource)(self, context)]


class _Main(MemorySource):
    def flows(self, history):
        """History is given only once, so the lineage that it stated has to come from Atlas from then on."""
        self._catalog.cursors.append(history.cursor)
        return [*(() if history.cursor == CURSOR else self._catalog.flows), Cursor(CURSOR)]


class _Narrow(MemorySource):
    runs_last = True


class _Folders(MemorySource):
    def __init__(self, settings, context):
        super().__init__(settings, context)
        self.naming = PathNaming(NAMESPACE)

    def database(self, name):
        return Container(name)

    def owns(self, reference):
        return False


class Catalog:
    """Tests edit the readers `main`, `second`, `notes` and `folders`, and then call `sync`."""

    def __init__(self, atlas_settings):
        self.atlas_settings = atlas_settings
        self.grace = LONG_GRACE
        self.main = MemoryCatalog(atlas_settings, NAMESPACE)
        self.main.put("shop", *_tables())
        self.main.containers["shop"] = Container("shop", tags=tagged(tier="raw"))
        self.main.flows, self.main.cursors = _history(), []
        self.main.source_settings = {"aliases": [_ALIAS]}
        self.second = MemoryCatalog(atlas_settings, NAMESPACE, reader="second")
        columns = (column("id"), column("email", pii="email"), column("day")._replace(partition_key=True))
        self.second.put("shop", Table("users", columns), view("ids", "SELECT id FROM users", "id"))
        self.second.source_settings = {"column_lineage": False, "include": ["shop/users", "shop/ids"]}
        self.main.source_settings["exclude"] = ["shop/ids"]
        self.notes = MemoryCatalog(atlas_settings, NAMESPACE, replace(HIVE, annotates=True), "notes")
        self.notes.put("shop", Table("users", (column("id", level="key"),)))
        self.folders = MemoryCatalog(atlas_settings, NAMESPACE, S3, "folders")
        self.folders.identity = f"folders:{NAMESPACE}"
        self.folders.put(BUCKET, Table("reports/", tags=tagged(level="high")))

    def config(self):
        readers = {"main": self.main, "second": self.second, "notes": self.notes, "folders": self.folders}
        sources = {key: _Settings(type=it.reader, catalog=it, **it.source_settings) for key, it in readers.items()}
        sources["jobs"] = {"type": "openlineage"}
        settings = {"atlas": self.atlas_settings, "tags": _RULES, "deletes": {"after": self.grace}}
        return parse_config({**settings, "sources": sources})

    def change(self, name, *columns, reader=None, **fields):
        """Give one table other columns, or other fields."""
        reader = reader or self.main
        table = reader.tables["shop"].pop(name)
        reader.put("shop", table._replace(columns=columns or table.columns, **fields))

    def sync(self, *scopes, **options):
        return _succeeded(run(self.config(), scopes, Options(**options)))

    def hear(self, event, folder):
        """Deliver one change event or OpenLineage event, by way of a file in `folder`."""
        (folder / "event.json").write_text(json.dumps(event))
        return _succeeded(apply_files(self.config(), [str(folder / "event.json")]))


def run_event(state, **sides):
    """An OpenLineage event of the one run of the job `export`. `inputs` and `outputs` each name a table."""
    return {
        "eventType": state,
        "eventTime": "2026-03-04T06:00:00Z" if state == "START" else "2026-03-04T06:05:00Z",
        "producer": "https://example.com/producer",
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": "0195f1a2-7c00-7000-8000-000000000001"},
        "job": {"namespace": "etl", "name": "export"},
        **{side: [{"namespace": _ALIAS, "name": f"shop.{table}"}] for side, table in sides.items()},
    }


def _succeeded(report):
    assert report.exit_status == 0, report.to_json()
    return report
