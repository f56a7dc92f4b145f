import json
import ssl
import threading
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from bridge.sandbox.processes import free_port
from tests.support.memory import MemoryCatalog
from tests.support.proxy import Reply

ROLE = "arn:aws:iam::444455556666:role/reader"
PARTIAL_ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:graph"


@pytest.fixture
def lake(aws, namespace):
    columns = [{"Name": "email", "Type": "string"}]
    aws.put_table(f"db_{namespace}", {"Name": "people", "StorageDescriptor": {"Columns": columns}})
    aws.lf_tag({"sensitivity": "pii"}, f"db_{namespace}", "people", "email")
    return {"type": "glue", "namespace": namespace}


@pytest.fixture
def doctor(cli):
    def run(config, expect=0):
        cli.configure(config)
        checks = json.loads(cli("doctor", "--json", expect=expect).stdout)["checks"]
        assert all(check["fix"] for check in checks if check["status"] in ("failed", "warning"))
        return {(check["section"], check["name"]): check for check in checks}

    return run


def with_status(checks, status):
    return {name for (_, name), check in checks.items() if check["status"] == status}


def test_a_sound_set_up_passes_and_nothing_is_written(doctor, atlas_settings, proxy, aws, lake, namespace):
    tags = {
        "define": {namespace: {}},
        "rules": [
            {"key": "sensitivity", "classification": namespace},
            {"key": "sensitivty", "classification": namespace},
            {"key": "sensitivity", "value": "secret", "classification": namespace},
        ],
    }

    checks = doctor({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"lake": lake}, "tags": tags})

    passed = with_status(checks, "ok")
    assert passed >= {"login", "version", "types", "search index", "glue:GetTables", "Lake Formation visibility"}
    assert with_status(checks, "warning") == {"CloudTrail trail", "rules[1] (sensitivty)", "rules[2] (sensitivity)"}
    assert "Did you mean 'sensitivity'" in checks["tags", "rules[1] (sensitivty)"]["fix"]
    assert proxy.requests
    assert [write for write in proxy.writes if write.status < 400] == []
    assert all(call.operation.startswith(("Get", "List", "Search", "Describe")) for call in aws.calls)


def test_every_failure_is_found_in_one_run(doctor, atlas_settings, aws, lake):
    aws.deny("glue:GetCrawlers")
    aws.deny("lakeformation:SearchTablesByLFTags")
    shop = {"type": "sql", "namespace": "shop", "url": "${env:NOT_SET_ANYWHERE}"}
    sources = {"shop": shop, "lake": lake, "off": {**shop, "enabled": False}}

    checks = doctor({"atlas": {**atlas_settings, "password": "wrong-password"}, "sources": sources}, expect=1)

    failed = with_status(checks, "failed") - {"read tables"}
    assert failed == {"sources.shop.url", "login", "glue:GetCrawlers", "lakeformation:SearchTablesByLFTags"}
    assert checks["sources.lake", "glue:GetJobs"]["status"] == "ok"
    assert "wrong-password" not in json.dumps(list(checks.values()))


def test_it_tells_of_what_atlas_holds_already(doctor, atlas_settings, atlas, lake, namespace):
    atlas.create("hive_table", f"db_{namespace}.people@emr", short_name="people")
    other = MemoryCatalog(atlas_settings, namespace)
    other.put(f"db_{namespace}")
    other.sync()
    config = {"atlas": atlas_settings, "sources": {"lake": lake}}
    config["tags"] = {"rules": [{"key": "sensitivity", "classification": f"No{namespace}"}]}

    checks = doctor(config, expect=1)

    assert "namespace: emr" in checks["sources.lake", "other namespaces"]["fix"]
    assert with_status(checks, "failed") == {
        "the names in the rules are defined",
        "no other catalog has its names in Atlas",
    }


def test_a_denied_look_up_is_not_blamed_on_the_namespace(doctor, atlas_settings, proxy, lake):
    denial = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "not authorized to perform read entity"})
    proxy.hook = lambda request: denial if "uniqueAttribute" in request.path else None

    checks = doctor({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"lake": lake}}, expect=1)

    assert with_status(checks, "failed") == {"its names can be looked up in Atlas"}


@pytest.mark.parametrize(
    ("is_denied", "privilege"),
    [
        (lambda request: b'"classifications"' in request.body, "entity-create on classified entities"),
        (lambda request: request.method == "DELETE", "entity-remove-classification"),
        (lambda request: request.path.endswith("businessmetadata"), "entity-update-business-metadata"),
    ],
)
def test_a_missing_privilege_fails(doctor, atlas, atlas_settings, proxy, namespace, is_denied, privilege):
    atlas.create("hive_db", f"any@{namespace}", clusterName="any")
    atlas.await_search()
    denial = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "bridge is not authorized"})
    proxy.hook = lambda request: denial if is_denied(request) else None

    checks = doctor({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"jobs": {"type": "openlineage"}}}, 1)

    assert with_status(checks, "failed") == {"privileges"}
    assert checks["atlas", "privileges"]["detail"] == f"This user lacks {privilege}."
    assert "role" in checks["atlas", "privileges"]["fix"]


def test_a_fault_of_the_server_is_not_blamed_on_the_role(doctor, atlas_settings, proxy):
    proxy.hook = lambda request: Reply(500, {"errorMessage": "index"}) if "search/basic" in request.path else None

    checks = doctor({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"jobs": {"type": "openlineage"}}}, 1)

    assert with_status(checks, "failed") == {"search index", "privileges"}
    assert "application.log" in checks["atlas", "privileges"]["fix"]


def test_a_passive_node_alone_fails(doctor, atlas_settings, proxy):
    proxy.hook = lambda request: Reply(200, {"Status": "PASSIVE"})

    checks = doctor({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"jobs": {"type": "openlineage"}}}, 1)

    assert with_status(checks, "failed") == {"active node"}


def test_an_old_atlas_and_a_reader_s_login_fail(doctor, atlas_settings, proxy):
    replies = {"version": {"Version": "2.0.0"}, "session": {"userName": "guest", "atlas.entity.create.allowed": False}}
    proxy.hook = lambda request: next((Reply(200, r) for end, r in replies.items() if request.path.endswith(end)), None)

    checks = doctor({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"jobs": {"type": "openlineage"}}}, 1)

    assert with_status(checks, "failed") == {"version", "may create and update entities"}


def test_an_untrusted_certificate_and_a_closed_port_are_told_apart(cli, lake):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"https://127.0.0.1:{server.server_port}", f"http://127.0.0.1:{free_port()}"]
        cli.configure({"atlas": {"url": urls}, "sources": {"lake": lake}})

        said = cli("doctor", expect=1).stdout

        server.shutdown()
    assert f"TLS of {urls[0]}" in said
    assert "Fix: Set atlas.ca_file" in said
    assert f"{urls[1]} cannot be reached" in said
    assert "ok      glue:GetTables" in said


def granted(policy):
    statements = json.loads(policy)["Statement"]
    return {(action, resource) for s in statements for action in s["Action"] for resource in s["Resource"]}


def test_the_policy_needs_no_login_and_contacts_nothing(cli, aws):
    cli.configure(
        {
            "atlas": {"url": "${env:NOT_SET_ANYWHERE}", "username": "me", "password": "${aws-secret:atlas#password}"},
            "sources": {
                "lake": {"type": "glue", "namespace": "a", "region": "eu-west-1", "jobs": False},
                "far": {"type": "glue", "namespace": "b", "region": "eu-west-1", "role_arn": ROLE},
                "off": {"type": "sql", "enabled": False, "url": "${aws-secret:unused}"},
            },
            "neo4j": {"url": "bolt://127.0.0.1:1", "password": f"${{aws-secret:{PARTIAL_ARN}}}"},
            "events": {"queues": "https://sqs.eu-west-1.amazonaws.com/111122223333/changes"},
            "notifications": [{"type": "sns", "topic": "arn:aws:sns:eu-west-1:111122223333:alerts"}],
        }
    )

    done = cli("doctor", "--iam-policy")
    own, roles = granted(done.stdout), granted(cli("doctor", "--iam-policy", "--role", ROLE).stdout)

    assert own >= {
        ("glue:GetTables", "arn:aws:glue:eu-west-1:*:table/*"),
        ("sts:AssumeRole", ROLE),
        ("secretsmanager:GetSecretValue", "arn:aws:secretsmanager:*:*:secret:atlas-??????"),
        ("secretsmanager:GetSecretValue", f"{PARTIAL_ARN}-??????"),
        ("sqs:ReceiveMessage", "arn:aws:sqs:eu-west-1:111122223333:changes"),
        ("sns:Publish", "arn:aws:sns:eu-west-1:111122223333:alerts"),
    }
    assert ("glue:GetJobs", "*") in roles - own
    assert "unused" not in done.stdout
    assert f"--role {ROLE}" in done.stderr
    assert aws.calls == []


def test_the_policy_covers_every_call_of_a_sync_and_the_config_s_place(cli, aws, atlas_settings, lake):
    aws.client("ssm").put_parameter(
        Name="/bridge/config", Type="String", Value=json.dumps({"atlas": atlas_settings, "sources": {"lake": lake}})
    )
    policy = granted(cli("doctor", "--iam-policy", "--config", "ssm:/bridge/config").stdout)

    cli("plan", "--config", "ssm:/bridge/config")

    calls = {call.name for call in aws.calls} - {"sts:GetCallerIdentity"}  # It needs no permission.
    assert {"ssm:GetParameter", "glue:GetTables"} <= calls
    assert [call for call in calls if not any(fnmatch(call, action) for action, _ in policy)] == []
    assert ("ssm:GetParameter", "arn:aws:ssm:*:*:parameter/bridge/config") in policy
