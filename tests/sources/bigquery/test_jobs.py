import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from bridge.model import Cursor, Flow, Query, Reference, Unreadable
from bridge.sandbox.bigquery import table_reference
from bridge.sandbox.bigquery_fields import parse_mask
from bridge.sources.base import History
from bridge.sources.bigquery import jobs
from bridge.sources.bigquery.api import JOB_FIELDS
from bridge.sql.lineage import statement_lineage
from tests.sources.bigquery.official import schema_fields

HOUR = 3600
INSERT = "INSERT INTO sales.totals SELECT amount FROM sales.orders"
RESULTS = "shop._0123456789abcdef0123456789abcdef01234567.anon1"


def ours(table):
    return Reference("bigquery", "", ("shop", "sales", table))


def read(source, **history):
    """(the records, the cursor)"""
    items = list(source.flows(History(**history)))
    cursors = [history.get("cursor"), *(item.position for item in items if isinstance(item, Cursor))]
    return [item for item in items if not isinstance(item, Cursor)], cursors[-1]


def texts(records):
    return [record.sql for record in records]


def add_script(bq, *statements, ago=60):
    script = bq.add_query("shop", "BEGIN ... END", "SCRIPT", ago=ago)
    for sql, kind in statements:
        bq.add_query("shop", sql, kind, ago=ago, parentJobId=script["jobReference"]["jobId"])
    return script


def test_a_statement_comes_with_its_home_destination_and_inputs(bq, source):
    reads = ["shop.sales.orders", "shop.sales.totals"]
    job = bq.add_query("shop", INSERT, "INSERT", "shop.sales.totals$20260101", reads=reads)
    job["configuration"]["query"]["defaultDataset"] = {"projectId": "shop", "datasetId": "sales"}
    ended = datetime.fromtimestamp(int(job["statistics"]["endTime"]) / 1000, UTC)
    home = Reference("bigquery", "", ("shop", "sales"))
    assert read(source)[0] == [Query(INSERT, "bigquery", home, ended, ours("totals"), (ours("orders"),))]


def test_only_jobs_that_wrote_something_count(bq, source):
    bq.add_query("shop", "SELECT 1", "SELECT", RESULTS)
    bq.add_query("shop", "CREATE VIEW sales.v AS SELECT 1", "CREATE_VIEW", "shop.sales.v")
    bq.add_query("shop", "DROP TABLE sales.t", "DROP_TABLE")
    bq.add_query("shop", INSERT, "INSERT")["status"]["errorResult"] = {"reason": "invalidQuery"}
    bq.add_job("shop", {"load": {"destinationTable": table_reference("shop.sales.uploaded")}})
    bq.add_job("shop", {"jobType": "UNKNOWN"})
    bq.add_query("shop", "SELECT a FROM sales.orders", "SELECT", "shop.sales.saved")
    assert [record.destination for record in read(source)[0]] == [ours("saved")]


def test_repeats_give_the_last_run_and_records_come_oldest_first(bq, source):
    bq.page_size = 2
    for hours in (5, 3, 1):
        last = bq.add_query("shop", INSERT, "INSERT", ago=hours * HOUR)
    bq.add_query("shop", INSERT + " WHERE true", "INSERT", ago=2 * HOUR)
    records, _ = read(source)
    assert texts(records) == [INSERT + " WHERE true", INSERT]
    assert records[1].ran_at.timestamp() == int(last["statistics"]["endTime"]) / 1000


def test_the_cursor_moves_on_and_stands_still_when_nothing_ran(bq, source):
    bq.add_query("shop", "INSERT old", "INSERT", ago=5 * HOUR)
    bq.add_query("shop", "SELECT 1", "SELECT", RESULTS, ago=HOUR)
    _, cursor = read(source)
    assert read(source, cursor=cursor) == ([], cursor)
    bq.add_query("shop", "INSERT listed late", "INSERT", ago=HOUR + 120)
    bq.add_query("shop", "INSERT new", "INSERT")
    records, later = read(source, cursor=cursor)
    assert texts(records) == ["INSERT listed late", "INSERT new"]
    assert later != cursor


def test_a_long_job_is_not_missed(bq, source):
    long_job = bq.add_query("shop", "INSERT slow", "INSERT", ago=5 * HOUR)
    long_job["status"]["state"] = "RUNNING"
    bq.add_query("shop", "INSERT quick", "INSERT")
    records, cursor = read(source)
    assert texts(records) == ["INSERT quick"]
    long_job["status"]["state"] = "DONE"
    records, cursor = read(source, cursor=cursor)
    assert "INSERT slow" in texts(records)
    assert "INSERT slow" not in texts(read(source, cursor=cursor)[0])


def test_a_continuous_query_does_not_hold_the_cursor(bq, source):
    endless = bq.add_query("shop", "INSERT endless", "INSERT", ago=5 * HOUR)
    endless["status"]["state"] = "RUNNING"
    endless["configuration"]["query"]["continuous"] = True
    bq.add_query("shop", "INSERT old", "INSERT", ago=4 * HOUR)
    bq.add_query("shop", "INSERT new", "INSERT")
    assert texts(read(source, cursor=read(source)[1])[0]) == ["INSERT new"]


def test_how_far_back_the_first_run_reads(bq, source):
    bq.add_query("shop", INSERT, "INSERT", ago=10 * 24 * HOUR)
    assert read(source) == ([], None)
    assert read(source, cursor="edited by hand")[0] == []
    assert texts(read(source, since=datetime.now(UTC) - timedelta(days=11))[0]) == [INSERT]


@pytest.mark.parametrize("trouble", ["denied", "redacted", "script denied"])
def test_jobs_that_could_not_be_read_are_read_next_time(bq, open_source, trouble):
    source = open_source(job_projects=["etl"])
    bq.add_query("shop", "SELECT 1", "SELECT", RESULTS, ago=9 * HOUR)
    bq.add_query("etl", "SELECT 1", "SELECT", RESULTS, ago=9 * HOUR)
    _, cursor = read(source)
    script = add_script(bq, (INSERT, "INSERT"), ago=5 * HOUR)
    bq.add_query("shop", "SELECT 1", "SELECT", RESULTS)
    bq.add_query("etl", "INSERT elsewhere", "INSERT")
    if trouble == "redacted":
        script["configuration"]["query"]["query"] = "REDACTED"
    else:
        bq.refuse("*/shop/jobs", after=1 if trouble == "script denied" else 0)
    (failure, elsewhere), cursor = read(source, cursor=cursor)
    assert (type(failure), failure.name, elsewhere.sql) == (Unreadable, "jobs of shop", "INSERT elsewhere")
    bq.allow_all()
    script["configuration"]["query"]["query"] = "BEGIN ... END"
    assert INSERT in texts(read(source, cursor=cursor)[0])


def test_a_script_is_joined_through_its_temporary_tables(bq, source):
    add_script(
        bq,
        ("CREATE TEMP TABLE stage AS SELECT amount FROM sales.orders -- all of them", "CREATE_TABLE_AS_SELECT"),
        ("SELECT count(*) FROM stage", "SELECT"),
        ("INSERT INTO sales.totals (total) SELECT amount FROM stage;", "INSERT"),
        ("INSERT INTO sales.totals (total) SELECT amount FROM stage;", "INSERT"),
    )
    (query,), _ = read(source)
    columns = {"orders": ["amount"], "totals": ["total"]}
    (write,) = statement_lineage(query.sql, query.dialect, query.home.path, lambda name: columns.get(name[-1]))
    assert (write.target, write.sources) == (ours("totals").path, (ours("orders").path,))
    assert write.columns[0].sources == ((ours("orders").path, "amount"),)


def test_a_script_without_temporary_tables_is_taken_apart(bq, source):
    add_script(bq, ("TRUNCATE TABLE sales.totals", "TRUNCATE_TABLE"), (INSERT, "INSERT"), ("MERGE x", "MERGE"))
    assert texts(read(source)[0]) == [INSERT, "MERGE x"]


def test_a_session_is_joined_like_a_script(bq, source):
    session = {"sessionInfo": {"sessionId": "s1"}}
    bq.add_query("shop", "CREATE TEMP TABLE t AS SELECT 1", "CREATE_TABLE_AS_SELECT", ago=90, **session)
    bq.add_query("shop", "INSERT sales.x SELECT * FROM _SESSION.t", "INSERT", **session)
    assert texts(read(source)[0]) == ["CREATE TEMP TABLE t AS SELECT 1\n;\nINSERT sales.x SELECT * FROM _SESSION.t"]


def test_legacy_sql_gives_table_lineage_without_its_text(bq, source):
    job = bq.add_query("shop", "SELECT 'secret' FROM [sales.a]", "SELECT", "shop.sales.b", reads=["shop.sales.a"])
    job["configuration"]["query"]["useLegacySql"] = True
    (flow,), _ = read(source)
    assert (type(flow), flow.inputs, flow.outputs, flow.sql) == (Flow, (ours("a"),), (ours("b"),), None)


def test_thirty_daily_loads_are_one_flow(bq, source):
    for day in range(1, 31):
        load = {
            "sourceUris": [f"gs://landing/visits/2026-01-{day:02}/part-*.json"],
            "destinationTable": table_reference(f"shop.sales.visits_202601{day:02}"),
        }
        bq.add_job("shop", {"load": load}, ago=100 - day)
    (flow,), _ = read(source)
    assert flow[1:5] == (
        "load shop.sales.visits_*",
        "LOAD",
        (Reference("gs", "landing", ("visits",)),),
        (ours("visits_*"),),
    )


def test_copies_and_extracts(bq, source):
    a, b, c = (table_reference(f"shop.sales.{name}") for name in "abc")
    bq.add_job("shop", {"copy": {"sourceTables": [a, b], "destinationTable": c}}, ago=90)
    bq.add_job("shop", {"copy": {"sourceTable": a, "destinationTable": b, "operationType": "CLONE"}})
    bq.add_job("shop", {"copy": {"sourceTable": table_reference("shop.sales.a@1767225600000"), "destinationTable": a}})
    bq.add_job("shop", {"extract": {"sourceTable": table_reference(RESULTS), "destinationUris": ["gs://out/x/*"]}})
    bq.add_job("shop", {"extract": {"sourceTable": c, "destinationUris": ["gs://out/c/*.csv"]}})
    assert [(flow.operation, flow.inputs, flow.outputs) for flow in read(source)[0]] == [
        ("COPY", (ours("a"), ours("b")), (ours("c"),)),
        ("EXTRACT", (ours("c"),), (Reference("gs", "out", ("c",)),)),
    ]


def test_named_runs_are_read_in_their_location_and_move_no_cursor(bq, source):
    bq.add_query("shop", INSERT, "INSERT")["jobReference"]["location"] = "europe-west2"
    bq.add_query("shop", "INSERT not asked for", "INSERT")
    add_script(bq, ("MERGE x", "MERGE"))
    (query, statement, failure), cursor = read(source, runs=("shop/europe-west2/job_0", "shop/US/job_2", "shop/US/no"))
    assert (query.sql, statement.sql, failure.name, cursor) == (INSERT, "MERGE x", "job shop/US/no", None)


def test_jobs_can_be_turned_off(bq, open_source):
    source = open_source(jobs=False)
    assert read(source) == read(source, runs=("shop/US/job_0",)) == ([], None)
    assert bq.requests == []


@pytest.fixture
def small_windows(bq, monkeypatch):
    monkeypatch.setattr("bridge.sources.bigquery.history.MOST_JOBS", 8)
    bq.page_size = 4


@pytest.mark.parametrize("seed", range(3))
def test_busy_history_is_read_in_windows_with_a_cursor_after_each(bq, source, small_windows, seed):
    chance = random.Random(seed)
    ages = [chance.uniform(60, chance.choice([HOUR, 100 * HOUR])) for _ in range(50)] + [90.5] * 12
    for number, age in enumerate(sorted(ages, reverse=True)):
        bq.add_query("shop", f"INSERT {number}", "INSERT", ago=age)
    items = list(source.flows(History()))

    assert sorted(int(item.sql.split()[1]) for item in items if isinstance(item, Query)) == list(range(62))
    cursors = [index for index, item in enumerate(items) if isinstance(item, Cursor)]
    assert max(later - earlier for earlier, later in pairwise([0, *cursors])) <= 20
    for index in cursors[:: len(cursors) // 2]:  # A run that ends there loses nothing.
        rest = {item.sql for item in items[index:] if isinstance(item, Query)}
        assert rest <= set(texts(read(source, cursor=items[index].position)[0]))


def test_a_failure_keeps_the_cursor_of_the_windows_before_it(bq, source, small_windows):
    for hours in range(1, 41):
        bq.add_query("shop", f"INSERT {hours}", "INSERT", ago=hours * HOUR)
    read(source)
    bq.refuse("*/jobs", after=len(bq.requests) - 1)
    (*early, failure), cursor = read(source)
    bq.allow_all()
    later = texts(read(source, cursor=cursor)[0])
    assert isinstance(failure, Unreadable)
    assert (len({*texts(early), *later}), len(later) < 10) == (40, True)


def test_plans_are_not_downloaded_and_all_that_lineage_needs_is(bq, source):
    job = bq.add_query("shop", INSERT, "INSERT", reads=["shop.sales.orders"], sessionInfo={"sessionId": "s"})
    job["statistics"]["query"]["queryPlan"] = [{"name": "S00: Input"}]
    read(source)
    assert not any(b"queryPlan" in body for _, body in bq.replies)
    everything = dict.fromkeys(schema_fields("JobStatistics2"), "")
    needed = jobs.without_plan({**job, "statistics": {"query": everything}})["statistics"]["query"]
    assert needed.keys() <= parse_mask(JOB_FIELDS)["jobs"]["statistics"]["query"].keys()


@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_job_without_a_type_holds_the_cursor_only_if_it_is_denied(bq, source, is_hidden):
    for _ in range(2):
        del bq.add_job("shop", {})["configuration"]
    bq.add_query("shop", INSERT, "INSERT")
    bq.refuse("*/jobs/*", times=2 * is_hidden)
    (query, *failures), cursor = read(source)
    assert (query.sql, len(failures), cursor is None) == (INSERT, is_hidden, is_hidden)
    assert sum("/jobs/" in request.path for request in bq.requests) == 1


def test_a_session_is_joined_although_an_earlier_run_read_its_start(bq, source):
    session, stage = {"sessionInfo": {"sessionId": "s1"}}, RESULTS.replace("anon1", "stage")
    create, fill = "CREATE TEMP TABLE t (a INT64)", "INSERT t SELECT a FROM sales.orders"
    bq.add_query("shop", create, "CREATE_TABLE", ago=5 * HOUR, **session)
    bq.add_query("shop", fill, "INSERT", stage, ago=4 * HOUR, **session)
    bq.add_query("shop", INSERT, "INSERT", "shop.sales.totals", ago=3 * HOUR, **session)
    bq.add_query("shop", "SELECT 1", "SELECT", RESULTS, ago=2 * HOUR)
    _, cursor = read(source)
    last = "INSERT sales.x SELECT a FROM t"
    bq.add_query("shop", last, "INSERT", "shop.sales.x", reads=[stage], **session)

    for history in ({"cursor": cursor}, {"runs": ("shop/US/job_4",)}):
        assert texts(read(source, **history)[0]) == ["\n;\n".join((create, fill, last))]
    bq.add_query("shop", fill, "INSERT", stage, reads=[stage], **session)
    bq.requests.clear()
    read(source, runs=("shop/US/job_5",))
    assert len(bq.requests) == 1  # It wrote nothing lasting, so nothing earlier is looked for.


@pytest.mark.parametrize("ending", ["COMMIT_TRANSACTION", "ROLLBACK_TRANSACTION", "SELECT"])
def test_what_a_failed_script_had_committed_counts(bq, source, ending):
    in_transaction = [("BEGIN TRANSACTION", "BEGIN_TRANSACTION"), ("INSERT inside", "INSERT"), ("...", ending)]
    script = add_script(bq, ("INSERT before", "INSERT"), *in_transaction, ("INSERT failed", "INSERT"))
    for job in bq.jobs[2:5]:
        job["statistics"]["transactionInfo"] = {"transactionId": "t1"}
    for job in (script, bq.jobs[-1]):
        job["status"]["errorResult"] = {"reason": "invalidQuery"}

    assert texts(read(source)[0]) == ["INSERT before", *["INSERT inside"] * (ending == "COMMIT_TRANSACTION")]
