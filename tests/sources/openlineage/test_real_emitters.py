"""Events that real tools sent, drawn in a real Atlas.

They were captured from Trino 476 with its listener, and from dbt 1.10 with openlineage-dbt 1.54 and Airflow 3.4 with
its provider 2.20, both on PostgreSQL 17. Of each run's facets only `parent` is kept.
"""

import json
from pathlib import Path

import pytest

from tests.lineage.lake import SECRET, Lake

POSTGRES, TRINO = "postgres://127.0.0.1:42505", "trino://trino:8080"


def captured(name):
    return [json.loads(line) for line in Path(__file__).with_name(f"{name}.jsonl").read_text().splitlines()]


@pytest.fixture
def lake(atlas, atlas_settings, proxy, namespace):
    lake = Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    lake.source_settings = {"aliases": [POSTGRES, TRINO]}
    return lake


def feeding(lake, name):
    """The direct inputs of a table or column in `marts`."""
    return {start for start, end in lake.edges(name, "marts") if end == f"marts.{name}"}


def hear(lake, events, processes):
    """Returns the warnings. With many processes, each hears one event."""
    batches = [events] if processes == "one" else [[event] for event in events]
    return [warning.cause for batch in batches for warning in lake.hear(*batch).warnings]


@pytest.mark.parametrize(("name", "processes"), [("dbt", "one"), ("dbt-logs", "one"), ("dbt-logs", "many")])
def test_dbts_models_are_traced_from_their_sql(lake, proxy, name, processes):
    lake.add_secret("raw.people", "id", "email", "country")
    lake.add("raw.orders", "id", "person_id", "amount")
    lake.add("marts.people_copy", "id", "email", "country")
    lake.add("marts.revenue", "email", "email_hash", "total")
    lake.add("marts.unreferenced", "address")
    lake.sync()
    events = captured(name)

    assert hear(lake, events, processes) == []

    assert feeding(lake, "revenue") == {"marts.people_copy", "raw.orders"}
    assert feeding(lake, "revenue.email") == {"marts.people_copy.email"}
    assert (feeding(lake, "revenue.total"), feeding(lake, "unreferenced")) == ({"raw.orders.amount"}, {"raw.people"})
    columns = ("revenue.email", "revenue.email_hash", "unreferenced.address")
    assert [lake.inherited(column, "marts") for column in columns] == [{SECRET}, set(), {SECRET}]
    proxy.clear()
    assert (lake.hear(*events).counts["lineage_parsed"], proxy.writes) == (0, [])


@pytest.mark.parametrize("processes", ["one", "many"])
def test_airflows_mapped_tasks_add_up_and_its_script_is_taken_apart(lake, processes):
    for table in ("raw.eu", "raw.us", "marts.everyone", "marts.a"):
        lake.add(table, "id", "email")
    lake.add("raw.orders", "id", "person_id", "amount")
    lake.add("marts.b", "id", "amount")
    lake.sync()

    assert hear(lake, captured("airflow"), processes) == []

    assert feeding(lake, "everyone.email") == {"raw.eu.email", "raw.us.email"}
    assert [feeding(lake, name) for name in ("a", "a.id", "b")] == [{"raw.eu"}, {"raw.eu.id"}, {"raw.orders"}]
    assert lake.gaps() == set()


@pytest.mark.parametrize("processes", ["one", "many"])
def test_trinos_queries_are_one_process_for_each_statement_and_follow_a_rename(lake, processes):
    for table in ("raw.people", "raw.parts", "marts.log", "marts.orders", "marts.o_trino"):
        lake.add(table, "id", "note")
    lake.sync()

    (warning,) = hear(lake, [event for event in captured("trino") if event["eventType"] == "COMPLETE"], processes)

    assert "add 'trino://trino:8080/crm_postgres' to that source's `aliases`" in warning
    assert len(lake.atlas.related(lake.entity("log", "marts"), "outputFromProcesses")) == 2
    assert feeding(lake, "log.note") == {"raw.people.note", "raw.parts.note"}
    assert (feeding(lake, "orders"), feeding(lake, "orders.note")) == ({"raw.parts"}, {"raw.parts.note"})
    assert feeding(lake, "o_trino") == set()
