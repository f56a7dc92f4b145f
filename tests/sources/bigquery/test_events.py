import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model import Scope
from bridge.sources.bigquery import audit_log
from tests.sources.bigquery.audit_entries import entry, job_finished, resource, table_changed

ORDERS = resource("shop.sales.orders")
SALES = resource("shop.sales")


def scope(database=None, table=None, shard=""):
    return Scope("bq", database, table, exact=True, hint=shard)


def query(statement, into=None):
    destination = {"destinationTable": resource(into)} if into else {}
    return {"type": "QUERY", "queryConfig": {"query": "...", "statementType": statement, **destination}}


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (entry(ORDERS, tableCreation={"table": {"tableName": ORDERS}, "reason": "QUERY"}), [("shop.sales", "orders")]),
        (entry(ORDERS, "system_event", tableDeletion={"reason": "EXPIRED"}), [("shop.sales", "orders")]),
        (entry(ORDERS, "data_access", tableDataChange={"insertedRowsCount": "3"}), [("shop.sales", "orders")]),
        (
            entry(ORDERS, tableChange={"table": {"tableName": resource("shop.sales.renamed")}}),
            [("shop.sales", "orders"), ("shop.sales", "renamed")],
        ),
        (table_changed("shop.sales.events_20260304"), [("shop.sales", "events_*", "events_20260304")]),
        (entry(f"{SALES}/routines/recent", routineDeletion={"reason": "QUERY"}), [("shop.sales", "recent")]),
        (table_changed("shop.sales.orders$20260304"), [("shop.sales", "orders")]),
        (entry(SALES, datasetChange={"dataset": {"datasetName": SALES}}), [("shop.sales",)]),
        (entry(SALES, datasetDeletion={"reason": "DELETE"}), [("shop.sales",)]),
        (entry(ORDERS, "data_access", tableDataRead={"fields": ["id"]}), []),
        (table_changed("other.sales.orders"), []),
        (table_changed("shop._script0a1b.stage"), []),
        ({"protoPayload": {"resourceName": ORDERS, "serviceData": {"tableDeleteRequest": {}}}}, []),
        ({"source": "aws.glue", "detail": {"databaseName": "sales"}}, []),
    ],
)
def test_a_change_names_what_to_read_again(bq, source, event, expected):
    assert list(source.scopes_for(event)) == [scope(*names) for names in expected]
    assert bq.requests == []


@pytest.mark.parametrize(
    "config",
    [query("INSERT"), query("SCRIPT"), query("SELECT", "shop.sales.saved"), {"type": "IMPORT", "loadConfig": {}}],
)
def test_a_finished_job_names_itself(open_source, config):
    event = job_finished("shop", "bquxjob_1-a", config, "europe-west2")
    assert list(open_source().scopes_for(event)) == [scope()._replace(runs=("shop/europe-west2/bquxjob_1-a",))]
    assert list(open_source(jobs=False).scopes_for(event)) == []


@pytest.mark.parametrize(
    "event",
    [
        job_finished("shop", "j", query("SELECT", "shop._0123456789abcdef0123456789abcdef01234567.anon1")),
        job_finished("shop", "j", query("INSERT"), jobStatus={"jobState": "DONE", "errorResult": {"code": 3}}),
        job_finished("shop", "j", query("INSERT"), jobStats={"parentJobName": "projects/shop/jobs/script"}),
        job_finished("other", "j", query("INSERT")),
        entry("projects/shop/jobs/j", jobInsertion={"job": {"jobName": "projects/shop/jobs/j"}}),
    ],
)
def test_other_jobs_are_ignored(source, event):
    assert list(source.scopes_for(event)) == []


KEYS = st.sampled_from(["table", "tableName", "job", "jobName", "jobConfig", "queryConfig", "statementType", "after"])
LEAVES = st.none() | st.integers() | st.sampled_from([ORDERS, "DONE", "SELECT", "projects/shop/jobs/j"])
JUNK = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=8)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(JUNK, JUNK)
def test_a_malformed_entry_never_raises(name, body):
    metadata = {"@type": audit_log.METADATA_TYPE, "tableChange": body, "jobChange": body}
    event = {"protoPayload": {"resourceName": name, "metadata": metadata}, "resource": body}
    assert set(audit_log.changed_objects(event)) <= {("shop.sales", "orders", "")}
    assert audit_log.finished_job(event) in (None, ("shop", "", "j"))
