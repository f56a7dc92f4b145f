"""Athena's API on loopback. Queries run on a real Trino."""

import threading
import time
import uuid
from contextlib import contextmanager

import pytest
from botocore import xform_name
from trino.exceptions import TrinoQueryError
from werkzeug import Request
from werkzeug.serving import make_server

from bridge.sandbox.aws import _QuietHandler
from bridge.sandbox.aws_calls import Refusal, error_reply, json_reply, read_call
from bridge.sandbox.processes import LOOPBACK
from tests.support.aws_models import faults_in_answer
from tests.support.trino import FEDERATED, shared_trino

SHARED = "partner"  # Another account's Glue catalog, registered in Athena. The mock Glue has one catalog for both.
SHARED_ACCOUNT = "444455556666"
LINEAGE_CATALOG = "s3tablescatalog/aws-catalog"
_IN_TRINO = {SHARED: "awsdatacatalog", LINEAGE_CATALOG: FEDERATED}


class FakeAthena:
    def __init__(self, trino=None):
        self.trino = trino
        self.url = None
        self.calls = []  # (operation, request)
        self.executions = {}  # Oldest first.
        self.workgroups = {"primary": "s3://athena-results/"}  # With their result locations.
        self.rows_a_page = 1000
        self.delay = 0
        self.denied = set()  # Operations, and workgroups.
        self.hidden = set()  # Tables and columns that information_schema leaves out.
        self.missing_table_error = None  # What a connector says. Without one, it gives a table with no columns.
        self.unprocessed = {}  # Query id: how many more times a batch leaves it out.
        self.outcomes = []  # A Status for each of the next queries, in place of running them.
        self.prepared = {}  # By name: the statement, and when it was last changed.
        self.odd_replies = set()  # What botocore's model of Athena does not allow.
        self._results = {}

    @property
    def queries(self):
        return [request["QueryString"] for operation, request in self.calls if operation == "StartQueryExecution"]

    def add_history(self, sql, state="SUCCEEDED", workgroup="primary", ago=0, context=None):
        query_id, submitted = str(uuid.uuid4()), round(time.time() - ago, 3)
        self.workgroups.setdefault(workgroup, None)
        self.executions[query_id] = {
            "QueryExecutionId": query_id,
            "Query": sql,
            "WorkGroup": workgroup,
            "QueryExecutionContext": context or {},
            "Status": {"State": state, "SubmissionDateTime": submitted},
        }
        return query_id

    def answer(self, operation, request):
        self.calls.append((operation, request))
        time.sleep(self.delay)
        try:
            if self.denied & {operation, request.get("WorkGroup")}:
                raise Refusal("AccessDeniedException", f"You are not authorized to perform: athena:{operation}")
            reply = getattr(self, f"_{xform_name(operation)}")(**request)
        except Refusal as refusal:
            self.odd_replies.update(faults_in_answer("athena", operation, refusal))
            raise
        self.odd_replies.update(faults_in_answer("athena", operation, reply))
        return reply

    def _get_prepared_statement(self, WorkGroup, StatementName):
        if StatementName not in self.prepared:
            raise Refusal("ResourceNotFoundException", f"Prepared statement {StatementName} was not found")
        sql, changed = self.prepared[StatementName]
        return {
            "PreparedStatement": {"StatementName": StatementName, "QueryStatement": sql, "LastModifiedTime": changed}
        }

    def _start_query_execution(self, QueryString, WorkGroup, QueryExecutionContext, ResultConfiguration=None, **_):
        if WorkGroup not in self.workgroups:
            raise Refusal("InvalidRequestException", f"WorkGroup {WorkGroup} is not found.")
        if not ResultConfiguration and not self.workgroups[WorkGroup]:
            raise Refusal("InvalidRequestException", "No output location provided.")
        query_id = self.add_history(QueryString, "RUNNING", WorkGroup, context=QueryExecutionContext)
        if self.outcomes:
            self.executions[query_id]["Status"].update(self.outcomes.pop(0))
        else:
            threading.Thread(target=self._run, args=(self.executions[query_id],), daemon=True).start()
        return {"QueryExecutionId": query_id}

    def _run(self, execution):
        catalog = execution["QueryExecutionContext"]["Catalog"].lower()
        try:
            header, rows = self.trino.run(execution["Query"], _IN_TRINO.get(catalog, catalog))
        except TrinoQueryError as error:
            execution["Status"].update(StateChangeReason=f"{error.error_name}: {error.message}", State="FAILED")
            return
        shown = [row for row in rows if header[0] != "table_name" or self.hidden.isdisjoint(row)]
        self._results[execution["QueryExecutionId"]] = [header, *shown]
        execution["Status"].update(CompletionDateTime=time.time(), State="SUCCEEDED")

    def _get_query_execution(self, QueryExecutionId):
        return {"QueryExecution": self.executions[QueryExecutionId]}

    def _stop_query_execution(self, QueryExecutionId):
        self.executions[QueryExecutionId]["Status"]["State"] = "CANCELLED"
        return {}

    def _get_query_results(self, QueryExecutionId, MaxResults, NextToken=None):
        rows, token = _page(self._results[QueryExecutionId], NextToken, min(int(MaxResults), self.rows_a_page))
        cells = [{"Data": [{} if value is None else {"VarCharValue": str(value)} for value in row]} for row in rows]
        return {"ResultSet": {"Rows": cells}, **token}

    def _list_work_groups(self, NextToken=None):
        names, token = _page(list(self.workgroups), NextToken, 2)
        return {"WorkGroups": [{"Name": name} for name in names], **token}

    def _list_query_executions(self, WorkGroup, MaxResults, NextToken=None):
        own = [one for one in self.executions.values() if one["WorkGroup"] == WorkGroup]
        own.sort(key=lambda one: -one["Status"]["SubmissionDateTime"])
        ids, token = _page([one["QueryExecutionId"] for one in own], NextToken, min(int(MaxResults), 50))
        return {"QueryExecutionIds": ids, **token}

    def _batch_get_query_execution(self, QueryExecutionIds):
        if len(QueryExecutionIds) > 50:
            raise Refusal("InvalidRequestException", "At most 50 ids")
        left_out = [name for name in QueryExecutionIds if self.unprocessed.get(name) or name not in self.executions]
        self.unprocessed.update({name: self.unprocessed[name] - 1 for name in left_out if name in self.unprocessed})
        return {
            "QueryExecutions": [self.executions[name] for name in QueryExecutionIds if name not in left_out],
            "UnprocessedQueryExecutionIds": [{"QueryExecutionId": name, "ErrorCode": "INTERNAL"} for name in left_out],
        }

    def _get_data_catalog(self, Name):
        kinds = {FEDERATED: {"Type": "LAMBDA"}, SHARED: {"Type": "GLUE", "Parameters": {"catalog-id": SHARED_ACCOUNT}}}
        if Name not in kinds:
            raise Refusal("InvalidRequestException", f"DataCatalog {Name} was not found")
        return {"DataCatalog": {"Name": Name, **kinds[Name]}}

    def _get_database(self, CatalogName, DatabaseName):
        if [DatabaseName] not in self.trino.run("SHOW SCHEMAS", FEDERATED)[1]:
            raise _from_connector(f"No such schema {DatabaseName}")
        return {"Database": {"Name": DatabaseName}}

    def _get_table_metadata(self, CatalogName, DatabaseName, TableName):
        found = [TableName] in self.trino.run("SHOW TABLES", FEDERATED, DatabaseName)[1]
        if not found and self.missing_table_error:
            raise _from_connector(self.missing_table_error)
        return {"TableMetadata": {"Name": TableName, "Columns": [{"Name": "id"}] if found else []}}


def _from_connector(message):
    return Refusal("MetadataException", f"Failed to invoke lambda function due to: {message}")


def hive_table(name, columns, partition_keys=(), **more):
    """A Glue table that Trino can open. A column is `name type` or `name type -- comment`."""
    storage = {
        "Columns": [_glue_column(column) for column in columns],
        "Location": "s3://lake/tables/" + "".join(filter(str.isalnum, name)),
        "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        "OutputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
        "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
    }
    keys = [_glue_column(key) for key in partition_keys]
    return {"Name": name, "TableType": "EXTERNAL_TABLE", "StorageDescriptor": storage, "PartitionKeys": keys, **more}


def broken_table(name):
    """An Iceberg table without its metadata file, which fails every query that opens it."""
    parameters = {"table_type": "ICEBERG", "metadata_location": "s3://lake/lost/metadata/00000.metadata.json"}
    return hive_table(name, ["id int"], Parameters=parameters)


def _glue_column(text):
    definition, _, comment = text.partition(" -- ")
    name, _, kind = definition.partition(" ")
    return {"Name": name, "Type": kind, **({"Comment": comment} if comment else {})}


@contextmanager
def serving(athena):
    """Answer on `athena.url`, which is for AWS_ENDPOINT_URL_ATHENA."""

    @Request.application
    def answer(request):
        call = read_call(request)
        try:
            return json_reply(athena.answer(call.operation, call.params))
        except Refusal as refusal:
            return error_reply(call, refusal)

    server = make_server(LOOPBACK, 0, answer, threaded=True, request_handler=_QuietHandler)
    athena.url = f"http://{LOOPBACK}:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield athena
    finally:
        server.shutdown()


@pytest.fixture
def api(aws, monkeypatch):
    """Athena's API, with no engine behind it until `trino` is asked for."""
    with serving(FakeAthena()) as athena:
        monkeypatch.setenv("AWS_ENDPOINT_URL_ATHENA", athena.url)
        yield athena
    assert not athena.odd_replies


@pytest.fixture
def trino(aws, api):
    aws.client("s3", "us-east-1").create_bucket(Bucket="lake")
    aws.client("glue").create_database(
        DatabaseInput={"Name": "sales", "Description": "What we sold", "LocationUri": "s3://lake/sales"}
    )
    api.trino = shared_trino(aws.url, aws.region)
    return api.trino


def _page(items, token, size):
    if not (token or "0").isdecimal():
        raise Refusal("InvalidRequestException", "Malformed nextPageToken")
    start = int(token or 0)
    return items[start : start + size], {"NextToken": str(start + size)} if start + size < len(items) else {}
