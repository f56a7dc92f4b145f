from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridge.model import Cursor, Query, Reference, Unreadable
from bridge.sources.athena import history
from bridge.sources.athena.history import can_write
from bridge.sources.base import History
from bridge.sync import Options, run


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(history, "_LISTINGS_A_SECOND", 1000)
    monkeypatch.setattr(history, "_RETRY_SECONDS", 0)


def insert(name):
    return f"INSERT INTO {name} SELECT * FROM orders"


def read(source, cursor=None, **options):
    """The tables written, what was unreadable, and the cursor."""
    *items, last = source.flows(History(cursor, **options))
    assert isinstance(last, Cursor)
    written = sorted(item.sql.split()[2] for item in items if isinstance(item, Query))
    return written, [item for item in items if isinstance(item, Unreadable)], last.position


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("insert into a select 1", True),
        ('-- /* {"app": "dbt"} */\r\n/* x\n*/ CREATE TABLE a WITH (format = \'ORC\') AS(SELECT 1)', True),
        ("create or replace table a as select 1", True),
        ("MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE", True),
        ("UPDATE a SET x = y", True),
        ("ALTER TABLE `d`.`a` RENAME TO `d`.`b`", True),
        ("ALTER TABLE a RENAME COLUMN x TO y", False),
        ("UNLOAD(SELECT 1) TO 's3://b/c' WITH (format = 'JSON')", True),
        ("EXPLAIN ANALYZE INSERT INTO a SELECT 1", True),
        ("EXPLAIN INSERT INTO a SELECT 1", False),
        ("SELECT 'insert into a' FROM information_schema.tables", False),
        ("-- insert into a\nSELECT 1", False),
        ("/* a */ SELECT 1 /* b */ insert", False),
        ("CREATE OR REPLACE VIEW v AS SELECT 1", False),
        ("CREATE EXTERNAL TABLE a (x int) STORED AS PARQUET", False),
        ("CREATE TABLE a (x int)", False),
        pytest.param("/* " * 80_000, False, id="unclosed comments"),
    ],
)
def test_which_statements_can_write(sql, expected):
    assert can_write(sql) is expected


def test_reads_the_successful_writes_of_every_workgroup(api, athena_source):
    for number in range(120):
        api.add_history(insert(f"t{number:03}"), workgroup=f"team{number % 2}", ago=number)
    api.add_history(insert("failed"), "FAILED")
    api.add_history("SELECT * FROM orders")
    assert read(athena_source())[0] == [f"t{number:03}" for number in range(120)]
    assert len(read(athena_source(history_workgroups="*1"))[0]) == 60


def test_a_query_knows_where_its_bare_names_point(api, athena_source):
    api.add_history(insert("a"), ago=1, context={"Catalog": "Shop", "Database": "Sales"})
    api.add_history(insert("b"), ago=2)
    first, second, _ = athena_source().flows(History())
    assert first.home == Reference("glue", "eu-west-1:111122223333", ("shop", "sales"))
    assert second.home.path == ("awsdatacatalog", "default")
    assert second.ran_at < first.ran_at < datetime.now(UTC)


def test_goes_on_from_the_cursor_without_listing_the_past(api, athena_source):
    for number in range(300):
        api.add_history(insert("old"), ago=1000 + number)
    api.add_history(insert("last"), ago=500)
    cursor = read(athena_source())[2]
    api.add_history(insert("new"))
    api.calls.clear()
    assert read(athena_source(), cursor)[0] == ["last", "new"]
    assert [operation for operation, _ in api.calls].count("ListQueryExecutions") == 2


def test_reads_move_the_cursor_only_once_they_are_many(api, athena_source, monkeypatch):
    monkeypatch.setattr(history, "MOST_READS_PASSED", 5)
    api.add_history(insert("a"), ago=100)
    cursor = read(athena_source())[2]
    api.add_history("SELECT table_name FROM information_schema.tables")
    assert read(athena_source(), cursor)[2] == cursor
    assert read(athena_source())[2] == cursor
    for _ in range(5):
        api.add_history("SELECT 1")
    assert read(athena_source(), cursor)[2] != cursor


def test_the_first_run_keeps_to_the_window_and_backfill_to_its_date(api, athena_source):
    api.add_history(insert("old"), ago=20 * 86400)
    api.add_history(insert("new"), ago=60)
    assert read(athena_source())[0] == ["new"]
    assert read(athena_source(), since=datetime.now(UTC) - timedelta(days=30))[0] == ["new", "old"]


def test_unprocessed_ids_are_asked_again_and_then_hold_the_cursor(api, athena_source):
    api.unprocessed = {api.add_history(insert("slow"), ago=200): 1, api.add_history(insert("stuck"), ago=300): 3}
    written, unreadable, cursor = read(athena_source())
    assert (written, len(unreadable)) == (["slow"], 1)
    assert "stuck" in read(athena_source(), cursor)[0]


def test_a_denied_workgroup_costs_only_itself_and_keeps_its_place(api, athena_source):
    api.add_history("SELECT 1", workgroup="hr", ago=900)
    cursor = read(athena_source())[2]
    api.add_history(insert("pay"), workgroup="hr", ago=600)
    api.add_history(insert("sales"), ago=30)
    api.denied = {"hr"}
    written, (unreadable,), cursor = read(athena_source(), cursor)
    assert written == ["sales"]
    assert "hr" in unreadable.name and "athena:ListQueryExecutions" in unreadable.cause
    api.denied = set()
    assert "pay" in read(athena_source(history_window="1m"), cursor)[0]


@pytest.mark.parametrize("cursor", ["nonsense", "[1]", '{"primary": null}', '{"primary": 1e99}'])
def test_a_damaged_cursor_counts_as_none(api, athena_source, cursor):
    api.add_history(insert("a"), ago=60)
    assert read(athena_source(), cursor)[0] == ["a"]


def test_named_queries_are_read_in_batches_and_give_no_cursor(api, athena_source):
    ids = [api.add_history(insert("a") if number % 2 else "SELECT 1") for number in range(60)]
    items = list(athena_source().flows(History(runs=(*ids, "unknown"))))
    assert sorted(type(item).__name__ for item in items) == ["Query"] * 30 + ["Unreadable"]


@pytest.mark.parametrize("token_lasts", [True, False])
def test_a_reading_that_is_cut_short_goes_on_from_its_last_window(api, athena_source, monkeypatch, token_lasts):
    monkeypatch.setattr(history, "PAGES_A_WINDOW", 2)
    names = [f"t{number:03}" for number in range(260)]
    for number, name in enumerate(names):
        api.add_history(insert(name), ago=1000 + 20 * number)
    reading = athena_source().flows(History())
    assert [next(reading).sql.split()[2] for _ in range(100)] == names[:100]
    cursor = next(reading).position
    api.add_history(insert("new"))

    written, unreadable, cursor = read(athena_source(), cursor if token_lasts else cursor.replace('"100"', '"old"'))
    assert {"new", *names[100:]} <= set(written)
    assert (unreadable, "t050" in written) == ([], not token_lasts)
    assert read(athena_source(), cursor)[0] == ["new"]


def test_a_write_that_was_running_in_an_earlier_window_is_not_lost(api, athena_source, monkeypatch):
    monkeypatch.setattr(history, "PAGES_A_WINDOW", 1)
    for number in range(120):
        api.add_history(insert("a"), ago=100 + 20 * number)
    slow = api.add_history(insert("slow"), "RUNNING", ago=500)
    cursor = next(item for item in athena_source().flows(History()) if isinstance(item, Cursor)).position
    api.executions[slow]["Status"]["State"] = "SUCCEEDED"
    assert "slow" in read(athena_source(), cursor)[0]


def test_execute_stands_for_its_statement_unless_that_has_changed_since(api, athena_source):
    now = datetime.now(UTC).timestamp()
    api.prepared = {"load": (insert("loaded"), now - 100), "edited": (insert("other"), now), "look": ("SELECT 1", 1)}
    for sql in ("EXECUTE load USING 1", 'execute "load"', "EXECUTE edited", "EXECUTE look", "EXECUTE dropped"):
        api.add_history(sql, ago=50)
    api.add_history(f"EXECUTE IMMEDIATE '{insert('direct')} WHERE a = ''b'' '", ago=60)
    assert read(athena_source())[:2] == (["direct", "loaded", "loaded"], [])
    assert [operation for operation, _ in api.calls].count("GetPreparedStatement") == 4


def test_jobs_false_makes_no_call(api, athena_source):
    api.add_history(insert("a"))
    assert list(athena_source(jobs=False).flows(History())) == []
    assert api.calls == []


@settings(derandomize=True, deadline=None, max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["write", "start", "start", "finish", "select", "sync", "sync"]), min_size=6))
def test_no_write_is_missed_however_late_it_finishes(api, athena_source, steps):
    api.executions.clear()
    source, cursor, found, running, expected = athena_source(), None, set(), [], set()
    for number, step in enumerate([*steps, *["finish"] * len(steps), "sync"]):
        ago = 50_000 - 100 * number
        if step in ("write", "start"):
            expected.add(f"t{number}")
            query_id = api.add_history(insert(f"t{number}"), "RUNNING" if step == "start" else "SUCCEEDED", ago=ago)
            running += [query_id] if step == "start" else []
        elif step == "finish" and running:
            api.executions[running.pop()]["Status"]["State"] = "SUCCEEDED"
        elif step == "select":
            api.add_history("SELECT 1", ago=ago)
        elif step == "sync":
            written, _, cursor = read(source, cursor)
            found.update(written)
    assert found == expected


def test_a_run_that_is_stopped_has_stored_its_last_window(api, atlas_settings, namespace, monkeypatch):
    monkeypatch.setattr(history, "PAGES_A_WINDOW", 1)
    monkeypatch.setattr("bridge.lineage.history.CURSOR_SECONDS", 0)
    for number in range(170):
        api.add_history("SELECT 1", ago=1000 + number)
    config = {"atlas": atlas_settings, "sources": {"a": {"type": "athena", "namespace": namespace, "tables": False}}}

    def tokens():
        return [request.get("NextToken") for operation, request in api.calls if operation == "ListQueryExecutions"]

    assert run(config, options=Options(should_stop=lambda: len(tokens()) > 2)).unfinished
    api.calls.clear()
    assert (run(config).exit_status, tokens()[0]) == (0, "100")
