"""terraform/aws, applied once to the mock AWS. Events go through its rules and queue, and the zip, into Atlas.

No test here may use the `aws` fixture, which would empty the mock.
"""

import json
import re
import uuid
from pathlib import Path

import pytest

from bridge.events.queues import FIRST_DELAY_SECONDS
from lambdas.build import CHECKOUT
from tests.deploy import iam
from tests.deploy.deployment import COMMENT, NAME, Deployment
from tests.deploy.runtime import running_zip
from tests.sources.glue.samples import add_crawler, add_job, definition, registered
from tests.support.athena import FakeAthena
from tests.support.atlas import Steward
from tests.support.openlineage_events import RunOf, dataset

SAMPLES = {
    path.stem: event
    for source in ("glue", "s3", "athena")
    for path in sorted(Path(__file__).parents[1].glob(f"sources/{source}/events/*.json"))
    # The objects of the samples are moved below one of the example's prefixes.
    if "detail-type" in (event := json.loads(path.read_text().replace('"key": "sales/', '"key": "raw/')))
}
TOKEN = "a-token-that-only-the-jobs-know"
FUNCTION, TASK, READER = f"{NAME}-events", f"{NAME}-sync", f"{NAME}-reader"
# Lambda makes these calls itself, under the function's role.
LAMBDAS_OWN = r"logs:.*|ec2:.*|sqs:(ReceiveMessage|DeleteMessage)"


@pytest.fixture(scope="module")
def deployed(aws_server, atlas_server, lambda_zip, tmp_path_factory):
    aws_server.reset()
    login = {"username": atlas_server.username, "password": atlas_server.password, "openlineage-token": TOKEN}
    aws_server.client("secretsmanager").create_secret(Name="atlas-bridge", SecretString=json.dumps(login))
    namespace = f"ns{uuid.uuid4().hex[:12]}"
    deployment = Deployment(aws_server, tmp_path_factory.mktemp("aws"), lambda_zip, atlas_server.url, namespace)
    deployment.apply()
    deployment.calls_of_terraform = {call.name for call in aws_server.calls}
    aws_server.calls.clear()
    return deployment


@pytest.fixture(scope="module")
def function(deployed, lambda_zip, target_python, tmp_path_factory):
    settings = deployed.aws.client("lambda").get_function_configuration(FunctionName=FUNCTION)
    environment = deployed.environment(FUNCTION, settings["Environment"]["Variables"])
    folder = tmp_path_factory.mktemp("function")
    with running_zip(lambda_zip, settings["Handler"], target_python[0], folder, environment) as running:
        yield running


@pytest.fixture(scope="module")
def lake(deployed):
    """What the samples speak of, and one of everything else that needs a permission."""
    aws, s3 = deployed.aws, deployed.aws.client("s3", "us-east-1")
    aws.put_table("sales", definition("orders", Parameters={"UPDATED_BY_CRAWLER": "sales-raw"}))
    aws.put_table("sales", definition("totals"))
    aws.put_table("web", registered(aws))
    crawled = {"UPDATED_BY_CRAWLER": "shop", "connectionName": "shop"}
    aws.put_table("web", definition("users", storage={"Location": "shop.public.users"}, Parameters=crawled))
    aws.put_table("hr", definition("people"), region="us-east-1")
    aws.lf_tag({"tier": "gold"}, "sales", "orders")
    add_crawler(aws, "sales-raw", path="s3://example-lake/sales")
    add_job(aws)
    s3.create_bucket(Bucket="example-lake")
    for key in ("raw/orders/a.csv", "reference/rates.csv"):
        s3.put_object(Bucket="example-lake", Key=key, Body=b"1")
    athena = FakeAthena()
    query = athena.add_history("INSERT INTO sales.totals SELECT * FROM sales.orders", workgroup="analytics")
    sample = SAMPLES["athena-query-succeeded"]["detail"]["queryExecutionId"]
    athena.executions[sample] = athena.executions.pop(query) | {"QueryExecutionId": sample}
    athena.add_history("EXECUTE dropped")
    aws.on("athena:*", lambda call: athena.answer(call.operation, call.params))


@pytest.fixture(scope="module")
def after_events(deployed, function, lake, atlas_server):
    """Every sample and one unreadable message, as one batch. Gives the reply, and what Atlas then held."""
    for event in SAMPLES.values():
        deployed.publish(event)
    deployed.aws.client("sqs").send_message(QueueUrl=deployed.queue["url"], MessageBody="{not JSON")
    reply = function.invoke({"Records": deployed.receive()})
    atlas = Steward(atlas_server.url, atlas_server.username, atlas_server.password)
    with atlas.client.session:
        return reply, atlas.get("hive_table", f"sales.orders@{deployed.namespace}")


@pytest.fixture(scope="module")
def after_schedule(deployed, lake, after_events):
    """One scheduled run with the real command line. Gives the execution and each shard's process."""
    tasks = []

    def task(command):
        tasks.append(result := deployed.run_task(command))
        return result.returncode

    return deployed.run_state_machine(task), tasks


def changed(name, **detail):
    return SAMPLES[name] | {"detail": SAMPLES[name]["detail"] | detail}


def filtered(deployed, name, log):
    """The JSON lines that a metric filter selects, and how it turns them into a metric."""
    (chosen,) = (found for found in deployed.resources("aws_cloudwatch_log_metric_filter") if found["name"] == name)
    terms = [
        re.fullmatch(r'\$\.(\w+) (?:= "(\w+)"|IS TRUE)', term) for term in chosen["pattern"].strip("{ }").split(" && ")
    ]
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    selected = [line for line in lines if all(line.get(term[1]) == (term[2] or True) for term in terms)]
    return selected, chosen["metric_transformation"][0]


def watched(deployed):
    alarms = deployed.resources("aws_cloudwatch_metric_alarm")
    return [(alarm["namespace"], alarm["metric_name"], alarm["dimensions"] or {}) for alarm in alarms]


def test_the_module_is_formatted_and_a_second_plan_changes_nothing(deployed):
    deployed.terraform.run("fmt", "-check", "-diff", "-recursive", "../..")
    # moto gives the redrive policy back with other white space.
    assert deployed.plan().keys() <= {"aws_sqs_queue.events"}


def test_the_other_options_can_be_planned(deployed):
    options = """
      bucket            = { name = "artifacts" }
      function_in_vpc   = false
      event_sender_arns = ["arn:aws:s3:::example-lake", "arn:aws:sns:eu-west-1:111122223333:objects"]
    """
    with deployed.edited("main.tf", "openlineage_endpoint = {}", options):
        plan = deployed.plan("-refresh=false")
    assert {
        "aws_s3_object.config[0]": "create",
        "aws_s3_object.zip[0]": "create",
        "aws_ssm_parameter.config[0]": "delete",
        "aws_apigatewayv2_api.openlineage[0]": "delete",
        "aws_lambda_function.events": "update",
        "aws_sqs_queue.events": "update",
    }.items() <= plan.items()


def test_the_reader_role_gets_its_keys(deployed):
    keys = 'kms_key_arns = ["arn:aws:kms:us-east-1:111122223333:key/catalog"]\n  reader_role_arn'
    with deployed.edited("main.tf", "reader_role_arn", keys):
        planned = deployed.terraform.run("plan", "-refresh=false", "-target=module.us.aws_iam_role_policy.reader")
    assert "kms:Decrypt" in planned.partition("module.us.aws_iam_role_policy.reader[0] will be updated")[2]


def test_it_leaves_the_customers_settings_alone(deployed):
    assert "events:PutRule" in deployed.calls_of_terraform
    assert not [name for name in deployed.calls_of_terraform if re.match("s3:|lakeformation:|glue:|secrets", name)]
    assert [policy["event_bus_name"] for policy in deployed.resources("aws_cloudwatch_event_bus_policy")] == [NAME]


def test_the_config_is_deployed_but_stays_out_of_the_state(deployed):
    name = deployed.outputs["config_location"].removeprefix("ssm:")
    assert COMMENT in deployed.aws.client("ssm").get_parameter(Name=name, WithDecryption=True)["Parameter"]["Value"]
    assert COMMENT not in deployed.state
    assert TOKEN not in deployed.state


def test_a_literal_password_stops_the_plan_and_is_not_shown(deployed):
    with deployed.edited("atlas-bridge.yaml", "${aws-secret:atlas-bridge#password}", "hunter2"):
        result = deployed.terraform.attempt("plan", "-refresh=false")
    assert result.returncode == 1
    assert "`password` holds a secret as plain text" in " ".join(result.stderr.split())
    assert "hunter2" not in result.stdout + result.stderr


def test_the_queue_outlasts_twelve_hours_without_atlas(deployed):
    sqs = deployed.aws.client("sqs")
    queue, dead = (
        sqs.get_queue_attributes(QueueUrl=one["url"], AttributeNames=["All"])["Attributes"]
        for one in (deployed.queue, deployed.dead_letters)
    )
    redrive = json.loads(queue["RedrivePolicy"])
    (function,) = deployed.resources("aws_lambda_function")
    assert redrive["deadLetterTargetArn"] == dead["QueueArn"]
    # The delay doubles, so each receive but the first is at least this far from the next.
    assert (int(redrive["maxReceiveCount"]) - 1) * 2 * FIRST_DELAY_SECONDS > 12 * 3600
    assert int(queue["VisibilityTimeout"]) >= 6 * function["timeout"]
    assert {(one["MessageRetentionPeriod"], one["SqsManagedSseEnabled"]) for one in (queue, dead)} == {
        (str(14 * 86400), "true")
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_passes_exactly_one_rule(deployed, name):
    deployed.publish(SAMPLES[name])
    assert [json.loads(record["body"])["detail-type"] for record in deployed.receive()] == [
        SAMPLES[name]["detail-type"]
    ]


def test_failed_calls_unfinished_work_and_other_buckets_pass_none(deployed):
    for event in [
        *(changed(name, errorCode="AccessDenied") for name in SAMPLES if name.startswith("cloudtrail")),
        changed("cloudtrail-glue-tag-resource", eventName="StartJobRun"),
        changed("glue-crawler-succeeded", state="Started"),
        changed("glue-job-succeeded", state="FAILED"),
        changed("athena-query-succeeded", currentState="RUNNING"),
        changed("tag-change-glue-database", service="ec2"),
        changed("s3-eventbridge-object-created", bucket={"name": "logs"}),
        changed("s3-eventbridge-object-created", object={"key": "logs/today.gz"}),
    ]:
        deployed.publish(event)
    assert deployed.receive() == []


def test_another_regions_events_are_forwarded(deployed):
    deployed.publish(changed("glue-update-table", databaseName="hr"), "us-east-1")
    assert [json.loads(record["body"])["detail"]["databaseName"] for record in deployed.receive()] == ["hr"]


def test_the_samples_reach_atlas_through_the_zip(deployed, after_events, atlas):
    reply, orders = after_events
    assert reply == {"batchItemFailures": []}
    assert atlas.column_names(orders) == ["id", "email"]
    assert atlas.classifications(orders) == {"tag_tier": {"value": "gold"}}
    assert [record["body"] for record in deployed.receive(deployed.dead_letters)] == ["{not JSON"]


def test_the_openlineage_route_needs_the_token(deployed, function, after_events, atlas):
    (route,) = deployed.resources("aws_apigatewayv2_route")
    method, path = route["route_key"].split()
    read, written = (dataset(name, "s3://example-lake") for name in ("landing", "cleaned"))
    request = {
        "requestContext": {"http": {"method": method, "path": path}},
        "body": json.dumps(RunOf(deployed.namespace).event("COMPLETE", [read], [written])),
    }
    statuses = [
        function.invoke(request | {"headers": {"authorization": f"Bearer {token}"}})["statusCode"]
        for token in ("wrong", TOKEN)
    ]
    assert (statuses[0], statuses[1] // 100) == (401, 2)
    assert [name for name in atlas.names("aws_s3_v2_directory", f"@{deployed.namespace}") if "cleaned" in name]


def test_the_schedule_syncs_every_shard_and_each_tells_its_alarm(deployed, after_schedule, atlas):
    execution, tasks = after_schedule
    assert execution["status"] == "SUCCEEDED", [task.stderr for task in tasks]
    assert atlas.get("hive_table", f"web.clicks@{deployed.namespace}")
    assert atlas.get("hive_table", f"hr.people@{deployed.namespace}us")
    lines, metric = filtered(deployed, "completed-shards", "".join(task.stderr for task in tasks))
    assert metric["dimensions"] == {"shard": "$.shard"}
    assert sorted(line["shard"] for line in lines) == ["1/3", "2/3", "3/3"]
    assert all((metric["namespace"], metric["name"], {"shard": line["shard"]}) in watched(deployed) for line in lines)


@pytest.mark.parametrize(
    ("second", "outcomes"),
    [(3, ["done", "held", "done"]), (1, None), (137, None), (None, None), ("No capacity is available", None)],
)
def test_a_held_shard_is_no_failure_and_a_failed_one_stops_no_other(deployed, second, outcomes):
    commands = []
    execution = deployed.run_state_machine(
        lambda command: commands.append(command) or (second if "2/3" in command else 0)
    )
    assert sorted(commands) == [["sync", "--shard", f"{number}/3"] for number in (1, 2, 3)]
    if outcomes:
        assert (execution["status"], json.loads(execution["output"])["outcomes"]) == ("SUCCEEDED", outcomes)
    else:
        assert (execution["status"], execution["error"]) == ("FAILED", "ShardFailed")


def test_held_deletes_reach_their_alarm_and_the_runbooks_command_releases_them(deployed, after_schedule):
    names = [f"t{number}" for number in range(11)]
    for name in names:
        deployed.aws.put_table("scratch", definition(name))
    assert deployed.run_task(["sync", "lake/scratch"]).returncode == 0
    deployed.aws.client("glue").batch_delete_table(DatabaseName="scratch", TablesToDelete=names)
    held = deployed.run_task(["sync", "lake/scratch"])
    (line,), metric = filtered(deployed, "held-deletes", held.stderr)
    assert (held.returncode, line[metric["value"].removeprefix("$.")]) == (3, 11)
    assert (metric["namespace"], metric["name"], {}) in watched(deployed)
    assert filtered(deployed, "completed-shards", held.stderr)[0] == []
    assert deployed.run_task(["sync", "lake/scratch", "--allow-deletes", "11"]).returncode == 0


def test_the_function_emits_the_metrics_that_its_alarms_watch(deployed, function, after_events):
    ours = [metric for metric in watched(deployed) if metric[0] == "AtlasBridge"]
    assert sorted(name for _, name, _ in ours) == ["EventAge", "HeldDeletes"]
    assert [metric for metric in ours if metric not in function.metrics()] == []


def test_the_runbook_has_a_section_for_each_alarm_and_no_other(deployed):
    alarms = deployed.resources("aws_cloudwatch_metric_alarm")
    names = {re.sub(rf"^{NAME}-|-\d+-of-\d+$", "", alarm["alarm_name"]) for alarm in alarms}
    assert names == set(re.findall(r"^### (.*)", (CHECKOUT / "docs/runbook.md").read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def calls(deployed, function, after_schedule):
    """What the product has called, by role, with a failed message, a search of LF-tags, and two drops."""
    aws = deployed.aws
    aws.deny("glue:GetTable", DatabaseName="locked")
    aws.put_table("locked", definition("orders"))
    deployed.publish(changed("glue-update-table", databaseName="locked"))
    assert len(function.invoke({"Records": deployed.receive()})["batchItemFailures"]) == 1
    for number in range(60):
        aws.put_table("wide", definition(f"t{number}", CreateTime=1e9, UpdateTime=1e9))
    aws.put_table("web", definition("clicks", ["id"]))
    assert deployed.run_task(["plan", "lake"]).returncode == 0
    aws.use_role("administrator")
    assert deployed.run_task(["plan", "lake/web/dropped"]).returncode == 0
    by_role = {FUNCTION: [], TASK: [], READER: []}
    for call in aws.calls:
        if call.access_key != deployed.offline["AWS_ACCESS_KEY_ID"]:  # Terraform's.
            by_role.get(call.access_key, by_role[READER]).append(call)
    return by_role


@pytest.mark.parametrize("role", [FUNCTION, TASK, READER])
def test_each_role_may_make_every_call_that_it_made(deployed, calls, role):
    policy = deployed.policy(role)
    assert calls[role]
    assert [(call.name, call.params) for call in calls[role] if not iam.is_allowed(call, policy)] == []


def test_every_allowed_action_was_needed(deployed, calls):
    allowed = iam.allowed_actions(statement for role in calls for statement in deployed.policy(role))
    used = {iam.action_of(call) for made in calls.values() for call in made}
    assert {action for action in allowed - used if not re.fullmatch(LAMBDAS_OWN, action)} == set()


def test_the_sources_are_only_read(deployed):
    actions = iam.allowed_actions([*deployed.policy(TASK), *deployed.policy(READER)])
    assert {action for action in actions if not re.search(":(Get|BatchGet|List|Search)", action)} == {"sts:AssumeRole"}
    assert "s3:GetObject" not in actions
