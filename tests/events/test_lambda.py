"""The handler, between a mock SQS and a real Atlas."""

import base64
import gzip
import io
import json
from datetime import UTC, datetime

import pytest

from bridge.events import scopes, session
from bridge.events.queues import MOST_ATTEMPTS, delay_after
from bridge.model import BridgeError
from bridge.state.types import PROCESS
from bridge.sync import run
from lambdas import events as function
from tests.events.lake import TOKEN, Context
from tests.events.wrapping import ENVELOPES, database_event, object_event, sample, table_event
from tests.support.athena import api  # noqa: F401
from tests.support.openlineage_events import RunOf, dataset
from tests.support.proxy import Reply


@pytest.fixture(autouse=True)
def deploy(lake, aws, monkeypatch):
    """Call it again to store changed settings."""

    def store():
        aws.client("ssm").put_parameter(Name="config", Value=json.dumps(lake.settings), Type="String", Overwrite=True)

    store()
    monkeypatch.setenv("ATLAS_BRIDGE_CONFIG", "ssm:config")
    function.session.cache_clear()
    return store


@pytest.fixture
def metrics(capsys):
    """Those of the last invocation."""

    def last():
        line = json.loads([line for line in capsys.readouterr().out.splitlines() if '"_aws"' in line][-1])
        (declared,) = line["_aws"]["CloudWatchMetrics"]
        assert (declared["Namespace"], declared["Dimensions"]) == ("AtlasBridge", [["service"]])
        return {metric["Name"]: line[metric["Name"]][0] for metric in declared["Metrics"]}

    return last


def test_one_changed_table_costs_few_requests_and_an_unchanged_one_no_write(lake, atlas, queue, proxy, columns):
    lake.put("orders", "id", location="s3://lake/sales/orders")
    lake.sync()
    for most, names in ((8, ["id", "cold"]), (5, ["id", "cold", "warm"])):
        lake.put("orders", *names, location="s3://lake/sales/orders")
        queue.send(table_event("orders"))
        proxy.clear()
        assert queue.deliver() == []
        assert len(proxy.requests_of_the_run) <= most + atlas.has_tasks, [request.path for request in proxy.requests]
        assert columns("orders") == names

    queue.send(table_event("orders"))
    proxy.clear()
    assert (queue.deliver(), proxy.writes) == ([], [])


def test_only_failed_messages_return_and_poison_is_dead_lettered_at_once(lake, aws, queue, columns, metrics):
    log = io.StringIO()
    earlier = function.logger.registered_handler.setStream(log)
    lake.put("orders", "id")
    lake.put("secret", "id")
    aws.deny("glue:GetTable", Name="secret")
    foreign = table_event("orders") | {"account": "999999999999"}
    poison = '{"password": "hunter2", "detail'
    *_, denied = queue.send(poison, table_event("orders"), foreign, sample("s3-test-event"), table_event("secret"))

    assert queue.deliver() == [denied]

    function.logger.registered_handler.setStream(earlier)
    assert columns("orders") == ["id"]
    (dead,) = queue.dead_letters()
    assert dead["Body"] == poison
    assert "not JSON" in dead["MessageAttributes"]["atlasBridgeCause"]["StringValue"]
    measured = metrics()
    assert 90 <= measured.pop("EventAge") < 200
    assert measured == {"Changes": 2, "Failures": 2, "HeldDeletes": 0, "DroppedEvents": 2, "DeadLetters": 1}
    assert "hunter2" not in log.getvalue()
    assert any("lake/sales/secret" in json.loads(line)["message"] for line in log.getvalue().splitlines())

    assert queue.deliver(attempt=MOST_ATTEMPTS) == []
    assert [json.loads(message["Body"]) for message in queue.dead_letters()] == [table_event("secret")]


def test_twelve_hours_without_atlas_drain_by_themselves(lake, queue, proxy, columns, metrics):
    lake.put("orders", "id")
    sent = queue.send(table_event("orders"))
    proxy.hook = lambda request: Reply(503)
    while sum(queue.delays()) < 12 * 3600:
        assert queue.deliver() == sent
    assert len(queue.delays()) < MOST_ATTEMPTS * 0.6
    assert queue.deliver(attempt=MOST_ATTEMPTS + 1) == sent
    assert max(queue.delays()) == delay_after(1000) == 900
    assert metrics()["Failures"] == 1

    proxy.hook = None
    assert queue.deliver() == []
    assert (columns("orders"), len(queue), queue.dead_letters()) == (["id"], 0, [])


def test_a_database_too_large_for_one_invocation_is_finished_in_parts(lake, aws, queue, columns, monkeypatch):
    monkeypatch.setattr(scopes, "SCOPES_PER_MESSAGE", 2)
    lake.put("dropped", "id")
    lake.sync()
    lake.drop("dropped")
    names = [f"t{number}" for number in range(5)]
    for name in names:
        lake.put(name, "id")
    queue.send(sample("cloudtrail-lakeformation-add-database-tags"))
    context = Context()
    aws.on("glue:GetTables", lambda _: context.expire(), times=1)

    assert queue.deliver(context) == []
    assert (len(queue), columns("t0")) == (1, None)
    context = Context()
    aws.on("glue:GetTables", lambda _: context.expire(), times=1)
    assert (len(queue.deliver(context)), len(queue)) == (1, 1)  # Half a listing must not pass for the whole.
    assert queue.deliver() == []
    assert (len(queue), columns("t0")) == (3, None)  # Five tables, and the one that only Atlas has.

    context = Context()
    aws.on("glue:GetTable", lambda _: context.expire(), after=2, times=1)
    assert len(queue.deliver(context)) == 2
    assert queue.deliver() == []
    assert ([columns(name) for name in names], len(queue)) == ([["id"]] * 5, 0)
    assert columns("dropped") == ["id"]  # A part cannot judge deletes: they wait for a full sync.


def test_a_whole_source_is_divided_by_database(lake, aws, queue, columns):
    lake.put("orders", "id")
    lake.put("people", "id", database="hr")
    event = sample("cloudtrail-lakeformation-add-database-tags")
    event["detail"] |= {"eventName": "DeleteLFTag", "requestParameters": None}
    queue.send(event)
    context = Context()
    aws.on("glue:GetDatabases", lambda _: context.expire(), times=1)
    assert queue.deliver(context) == []

    lengths = []
    while len(queue):
        lengths.append(len(queue))
        assert queue.deliver() == []
    assert (lengths, columns("orders")) == ([1, 2, 2], ["id"])


def test_one_bad_table_of_a_database_is_retried_alone(lake, aws, queue, columns):
    lake.put("orders", "id")
    lake.put("secret", "id")
    aws.lf_tag({"tier": "raw"}, "sales")
    aws.deny(
        "lakeformation:GetResourceLFTags",
        Resource={"Table": {"CatalogId": aws.account, "DatabaseName": "sales", "Name": "secret"}},
    )
    queue.send(database_event())

    assert (queue.deliver(), columns("orders"), columns("secret")) == ([], ["id"], None)
    assert len(queue.deliver()) == 1
    aws.heal()
    aws.calls.clear()
    assert (queue.deliver(), columns("secret"), aws.called("glue:GetTables")) == ([], ["id"], [])


def test_one_bad_job_holds_up_no_other(lake, aws, queue):
    aws.deny("glue:GetJob", JobName="secret")
    events = [sample("glue-job-succeeded") for _ in range(2)]
    events[1]["detail"]["jobName"] = "secret"
    assert queue.send(*events)[1:] == queue.deliver()


def test_lineage_that_waited_for_a_table_and_then_failed_is_drawn_by_the_next_sync(
    lake, aws, atlas, queue, proxy, metrics
):
    view = {"Name": "recent", "TableType": "VIRTUAL_VIEW", "ViewOriginalText": "SELECT id FROM sales.orders"}
    aws.put_table("sales", view | {"StorageDescriptor": {"Columns": [{"Name": "id", "Type": "string"}]}})
    lake.put("copy", "id")
    lake.sync()
    queue.send(copy_job(lake, "a", target="copy"))  # Nothing will send this again.
    assert queue.deliver() == []

    lake.put("orders", "id")
    proxy.hook = lambda request: Reply(400) if request.is_write and PROCESS.encode() in request.body else None
    queue.send(table_event("orders"))
    assert (queue.deliver(), metrics()["Failures"]) == ([], 2)
    orders = atlas.get("hive_table", lake.name("orders"))
    assert atlas.lineage(orders) == set()

    proxy.hook = None
    assert run(lake.settings).exit_status == 0
    assert atlas.lineage(orders) == {(lake.name("orders"), lake.name(reader)) for reader in ("recent", "copy")}


def test_held_deletes_raise_a_metric_and_are_not_retried(lake, queue, columns, metrics):
    names = [f"t{number}" for number in range(11)]
    for name in names:
        lake.put(name)
    lake.sync()
    for name in names:
        lake.drop(name)
    queue.send(*map(table_event, names))

    assert queue.deliver() == []
    assert (metrics()["HeldDeletes"], columns("t0"), len(queue)) == (11, [], 0)


def test_a_rotated_password_is_picked_up_at_once_and_a_new_config_soon(lake, aws, queue, columns, deploy, monkeypatch):
    secrets, password = aws.client("secretsmanager"), lake.settings["atlas"]["password"]
    secrets.create_secret(Name="atlas", SecretString="the-old-password")
    lake.settings["atlas"]["password"] = "${aws-secret:atlas}"
    deploy()
    lake.put("orders", "id")
    sent = queue.send(table_event("orders"))
    assert queue.deliver() == sent

    secrets.put_secret_value(SecretId="atlas", SecretString=password)
    assert (queue.deliver(), columns("orders")) == ([], ["id"])

    lake.settings["sources"]["lake"]["exclude"] = "sales"
    deploy()
    assert function.handler(table_event("orders"), Context())["dropped"] == 0
    monkeypatch.setattr(session, "REFRESH_SECONDS", 0)
    assert function.handler(table_event("orders"), Context())["dropped"] == 1
    aws.deny("ssm:GetParameter")
    assert function.handler(table_event("orders"), Context())["dropped"] == 1


def test_a_direct_invocation_raises_unless_atlas_has_it(lake, proxy, columns):
    lake.put("orders", "id")
    event = ENVELOPES["lambda from sns"](table_event("orders"))
    proxy.hook = lambda request: Reply(503)
    with pytest.raises(BridgeError, match="503"):
        function.handler(event, Context())
    proxy.hook = None
    function.handler(event, Context())
    assert columns("orders") == ["id"]


def copy_job(lake, name, source="orders", target="copy"):
    place = f"arn:aws:glue:{lake.aws.region}:{lake.aws.account}"
    ends = ([dataset(f"table/sales/{table}", place)] for table in (source, target))
    return RunOf(f"{name}_{lake.namespace}").event("COMPLETE", *ends) | {"eventTime": datetime.now(UTC).isoformat()}


def test_openlineage_comes_through_a_function_url_api_gateway_and_the_queue(lake, atlas, queue):
    for table in ("orders", "url", "gateway", "queued"):
        lake.put(table, "id")
    lake.sync()
    zipped = base64.b64encode(gzip.compress(json.dumps(copy_job(lake, "a", target="url")).encode())).decode()
    url = {"requestContext": {"http": {"method": "POST", "path": "/api/v1/lineage"}}, "isBase64Encoded": True}
    url |= {"body": zipped, "headers": {"authorization": f"Bearer {TOKEN}", "content-encoding": "gzip"}}
    gateway = {"httpMethod": "POST", "path": "/prod/api/v1/lineage", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    gateway |= {"body": json.dumps(copy_job(lake, "b", target="gateway"))}

    assert function.handler(gateway | {"headers": None}, Context())["statusCode"] == 401
    assert [function.handler(event, Context())["statusCode"] for event in (url, gateway)] == [200, 200]
    queue.send(copy_job(lake, "c", target="queued"), copy_job(lake, "d") | {"eventTime": "yesterday"})
    assert (queue.deliver(), len(queue.dead_letters())) == ([], 1)

    edges = {(lake.name("orders"), lake.name(target)) for target in ("url", "gateway", "queued")}
    assert atlas.lineage(atlas.get("hive_table", lake.name("orders"))) == edges


def test_the_endpoints_token_is_good_for_openlineage_only(lake, proxy):
    lake.put("orders", "id", location="s3://example-lake/sales/orders")
    lake.sync()
    proxy.clear()
    request = {"httpMethod": "POST", "path": "/api/v1/lineage", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    for event in (object_event("sales/orders/part-0.parquet"), {scopes.FOLLOW_UP: [["jobs", None, None, None]]}):
        assert function.handler(request | {"body": json.dumps(event)}, Context())["statusCode"] == 400
    assert proxy.writes == []


def test_an_athena_query_becomes_lineage_and_returns_while_it_cannot_be_read(lake, api, atlas, queue, deploy):  # noqa: F811
    lake.settings["sources"]["queries"] = {"type": "athena", "namespace": lake.namespace, "tables": False}
    deploy()
    lake.put("orders", "id")
    lake.put("copy", "id")
    lake.sync()
    event = sample("athena-query-succeeded")
    sql, workgroup = "INSERT INTO sales.copy SELECT id FROM sales.orders", event["detail"]["workgroupName"]
    event["detail"]["queryExecutionId"] = api.add_history(sql, workgroup=workgroup)
    sent = queue.send(event)

    api.denied.add("BatchGetQueryExecution")
    assert queue.deliver() == sent
    api.denied.clear()
    assert queue.deliver() == []
    assert atlas.lineage(atlas.get("hive_table", lake.name("copy"))) == {(lake.name("orders"), lake.name("copy"))}


def test_a_failed_notification_is_counted_and_its_message_is_not_retried(lake, aws, queue, deploy, metrics):
    lake.put("orders", "id", "note")
    lake.sync()
    lake.settings["notifications"] = [{"type": "sns", "topic": f"arn:aws:sns:{aws.region}:{aws.account}:absent"}]
    deploy()
    lake.put("orders", "id")
    queue.send(table_event("orders"))

    assert queue.deliver() == []
    assert metrics()["Failures"] == 1


ODD_EVENTS = {
    "key": lambda lake: object_event("sales/orders/\ud800/part-0.parquet"),
    "time": lambda lake: object_event("sales/orders/part-0.parquet", time="0001-01-01T00:00:00+01:00"),
    "table": lambda lake: table_event("\ud800"),
    "job": lambda lake: copy_job(lake, "\ud800"),
    "job time": lambda lake: copy_job(lake, "old") | {"eventTime": "0001-01-01T00:00:00+01:00"},
    "data set": lambda lake: copy_job(lake, "odd") | {"inputs": [{"namespace": "postgres://[:x", "name": "\ud800"}]},
}


@pytest.mark.parametrize("odd", ODD_EVENTS)
def test_an_odd_event_holds_up_no_other(lake, queue, odd):
    lake.put("orders", "id", location="s3://example-lake/sales/orders")
    lake.put("copy", "id", location="s3://example-lake/sales/copy")
    lake.sync()
    good = table_event("orders"), object_event("sales/copy/part-0.parquet"), copy_job(lake, "good")
    first, *_ = queue.send(ODD_EVENTS[odd](lake), *good)
    assert queue.deliver() in ([], [first])
