"""What `doctor` finds out about queues and notification targets."""

import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
import trustme
from google.iam.v1 import iam_policy_pb2 as iam

from bridge.config.lenient import Document, load_leniently
from bridge.doctor.diagnosis import diagnose
from bridge.sandbox.processes import free_port
from tests.support.grpc_method import serving

WITHOUT_ATLAS = {"atlas": {"url": "${env:NOT_SET_ANYWHERE}"}, "sources": {"jobs": {"type": "openlineage"}}}


def checks(**section):
    (name,) = section
    found = [c for c in diagnose(load_leniently(Document(WITHOUT_ATLAS | section, "config"))) if c.section == name]
    assert all(check.fix for check in found if check.status in ("failed", "warning"))
    return found


def statuses(found):
    return [check.status for check in found]


def queue(aws, receives=None):
    sqs, attributes = aws.client("sqs"), {}
    if receives:
        sqs.create_queue(QueueName="dead")
        policy = {"deadLetterTargetArn": f"arn:aws:sqs:{aws.region}:{aws.account}:dead", "maxReceiveCount": receives}
        attributes["RedrivePolicy"] = json.dumps(policy)
    return sqs.create_queue(QueueName="events", Attributes=attributes)["QueueUrl"]


def test_a_sound_queue_passes_and_keeps_its_message(aws):
    url = queue(aws, receives=1000)
    aws.client("sqs").send_message(QueueUrl=url, MessageBody="{}")

    found = checks(events={"queues": [url]})

    assert [check[2:4] for check in found] == [("ok", "Messages waiting: about 1."), ("ok", "They go to dead.")]
    assert [call.name for call in aws.calls] == ["sqs:GetQueueAttributes", "sqs:GetQueueUrl"]


@pytest.mark.parametrize(("receives", "cause"), [(None, "no dead-letter queue"), (5, "maxReceiveCount is 5")])
def test_a_queue_that_could_lose_events_is_warned_of(aws, receives, cause):
    found = checks(events={"queues": [queue(aws, receives)]})

    assert statuses(found) == ["ok", "warning"]
    assert cause in found[1].detail


def test_a_misspelt_queue_and_a_denied_dead_letter_queue_fail(aws):
    url = queue(aws, receives=1000)
    aws.deny("sqs:GetQueueUrl")

    found = checks(events={"queues": [f"{url}z", url]})

    assert statuses(found) == ["failed", "ok", "failed"]
    assert "does not exist" in found[0].detail
    assert "Allow sqs:GetQueueUrl" in found[2].detail


def test_a_subscription_is_asked_only_for_its_permissions():
    granted, other = "projects/shop/subscriptions/events", "projects/shop/subscriptions/evnets"

    def answer(content):
        request = iam.TestIamPermissionsRequest.FromString(content)
        return iam.TestIamPermissionsResponse(permissions=request.permissions if request.resource == granted else ())

    with serving("google.iam.v1.IAMPolicy", "TestIamPermissions", answer) as address:
        google = {"credentials": "anonymous", "grpc_endpoint": address}
        found = checks(events={"subscriptions": [granted, other], "google": google})

    assert statuses(found) == ["ok", "failed"]
    assert "pubsub.subscriptions.consume" in found[1].detail


def test_a_topic_is_looked_for_if_the_login_may(aws):
    topic = aws.client("sns").create_topic(Name="changes")["TopicArn"]
    aws.deny("sns:GetTopicAttributes", after=2)

    found = checks(notifications=[{"type": "sns", "topic": arn} for arn in (topic, f"{topic}z", topic)])

    assert statuses(found) == ["ok", "failed", "skipped"]
    assert {call.name for call in aws.calls} == {"sns:GetTopicAttributes"}


@contextmanager
def webhook(authority=None):
    """Its URL. It fails the block unless it gets one connection, with nothing in it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if authority:
        authority.issue_cert("127.0.0.1").configure_cert(context)

    def received():
        plain, _ = server.accept()
        with suppress(OSError), context.wrap_socket(plain, server_side=True) if authority else plain as connection:
            return connection.recv(100)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(30)
        request = pool.submit(received)
        yield f"{'https' if authority else 'http'}://127.0.0.1:{server.getsockname()[1]}/secret-path"
        assert not request.result()


def test_a_webhook_is_connected_to_but_sent_nothing_and_never_named(monkeypatch, tmp_path):
    ours = trustme.CA()
    ours.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))

    with webhook() as plain, webhook(ours) as trusted, webhook(trustme.CA()) as untrusted:
        urls = plain, trusted, untrusted, f"http://127.0.0.1:{free_port()}", "http://127.0.0.1:x", "${env:NOT_SET}"
        found = checks(notifications=[{"type": "slack", "url": url} for url in urls])

    assert statuses(found) == ["ok", "ok", "failed", "failed", "failed", "skipped"]
    assert "CERTIFICATE_VERIFY_FAILED" in found[2].detail
    assert "refused" in found[3].detail
    assert not any(word in repr(found) for word in ("127.0.0.1", "secret-path"))


def test_a_webhook_behind_a_proxy_is_not_called_unreachable(monkeypatch):
    for name, value in {"http_proxy": "http://127.0.0.1:0", "no_proxy": "", "NO_PROXY": ""}.items():
        monkeypatch.setenv(name, value)

    assert statuses(checks(notifications=[{"type": "json", "url": "http://127.0.0.1:0/hook"}])) == ["skipped"]
