"""One digest a run, to webhooks on loopback and to a mock SNS."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config import parse_config
from bridge.config.notifications import NotificationSettings
from bridge.context.report import Change, Dependent, Detail
from bridge.model import BridgeError, Column, ConfigError, Query, Reference, Scope
from bridge.notify import delivery
from bridge.notify.digest import Digest, Notice, breaking_notices, classification_notices
from bridge.sandbox.processes import free_port
from lambdas import events as function
from tests.events.lake import Lake, Queue
from tests.events.wrapping import table_event
from tests.support.proxy import Fault, Proxy, Reply, first
from tests.sync.builders import table, tags

SECRET_PATH = "/services/T000/B000/dummyhooksecret"
ORDERS = Scope("lake", "sales", "orders", exact=True)
DROPPED = Digest.of([Notice("breaking", "lake/sales/orders/note", "dropped")])


@pytest.fixture
def webhook(monkeypatch):
    """It answers every request itself."""
    monkeypatch.setattr(delivery, "PAUSE_SECONDS", 0)
    with Proxy("http://127.0.0.1:1", hook=lambda request: Reply(200, b"ok")) as server:
        yield server


def target(webhook, kind="slack", **more):
    return {"type": kind, "url": webhook.url + SECRET_PATH, **more}


def deliver(settings, digest=DROPPED):
    delivery.deliver(NotificationSettings(**settings), digest)


def test_a_run_sends_one_digest_to_each_target_and_a_quiet_run_sends_none(catalog, webhook, namespace):
    parent, child = f"Private_{namespace}", f"Email_{namespace}"
    rules = [{"key": "pii", "classification": child}]
    catalog.config["tags"] = {"define": {parent: {}, child: {"parent": parent}}, "rules": rules}
    catalog.config["notifications"] = [
        target(webhook, classifications="private_*"),
        target(webhook, "json", token="dummy-token", breaking=False, classifications=child),
    ]
    query = Query("SELECT note FROM orders", "athena", Reference("memory", namespace, ("shop",)))
    view = table("notes", "note", kind="view", query=query, owner="analysts")
    catalog.put("shop", table("orders", "id", "note", "email", tags=tags(tier="gold")), view, table("old"))
    catalog.sync()
    email = Column("email", "string", tags=tags(pii="yes"))
    catalog.put("shop", table("orders", Column("id", "int"), email, tags=tags(tier="gold")))
    del catalog.tables["shop"]["old"]
    catalog.sync(dry_run=True)
    assert webhook.requests == []

    assert catalog.sync().counts["notifications_sent"] == 2
    catalog.sync()

    slack, plain = sorted(webhook.requests, key=lambda request: "Authorization" in request.headers)
    assert slack.json()["text"].splitlines() == [
        "atlas-bridge: 3 breaking changes, 1 classification change",
        "```",
        "Breaking changes:",
        "- mem/shop/orders/note: dropped",
        f"    downstream: shop.notes.note@{namespace} (owner: analysts)",
        "- mem/shop/old: deleted",
        "- mem/shop/orders/id: retyped from string to int",
        "Classifications:",
        f"- mem/shop/orders/email: {child} added",
        "```",
    ]
    assert plain.headers["Authorization"] == "Bearer dummy-token"
    assert plain.json()["totals"] == {"failed": 0, "held": 0, "breaking": 0, "classification": 1}
    assert plain.json()["notices"][0]["classification"] == child


def test_held_deletes_are_told_and_a_failed_delivery_undoes_nothing(catalog, entity, webhook, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("bridge"), "propagate", True)
    catalog.put("shop", *(table(f"t{number}") for number in range(11)))
    catalog.sync()
    catalog.tables["shop"] = {"new": table("new")}
    closed = {"type": "json", "url": f"http://127.0.0.1:{free_port()}{SECRET_PATH}"}
    catalog.config["notifications"] = [closed, target(webhook), target(webhook, held=False)]

    report = catalog.sync(expect=1)

    assert entity("shop.new") and entity("shop.t0")
    (request,) = webhook.requests
    assert "11 held deletes" in request.json()["text"] and "--allow-deletes 11" in request.json()["text"]
    assert [(str(scope), cause) for scope, cause in report.failures] == [
        (
            "notifications[0]",
            "the sync is not affected, but its notification was not delivered: the webhook cannot be reached",
        )
    ]
    assert "--allow-deletes 11" in caplog.text and "dummyhooksecret" not in caplog.text


def test_a_failed_full_run_is_told_with_its_cause(catalog, proxy, webhook):
    catalog.put("shop", table("a"), table("b"))
    catalog.sync()
    catalog.config["notifications"] = [target(webhook), target(webhook, "json", failed=False)]
    catalog.denied = {"shop/a", "shop/b"}
    catalog.sync("mem/shop", expect=1)
    catalog.sync(Scope("mem", exact=True), expect=1)
    catalog.sync(dry_run=True, expect=1)
    assert webhook.requests == []

    catalog.sync(expect=1)
    catalog.config["tags"] = {"rules": [{"key": "pii", "classification": "NotDefinedAnywhere"}]}
    with pytest.raises(ConfigError):
        catalog.sync()
    proxy.hook = lambda request: Reply(401)
    catalog.sync(expect=1)

    denied, wrong, down = (request.json()["text"] for request in webhook.requests)
    assert denied.startswith("atlas-bridge: 2 failures") and "access denied (and 1 more with this cause)" in denied
    assert "NotDefinedAnywhere" in wrong and "refused the login" in down


def test_the_lambda_sends_it_too_and_retries_no_event_for_it(aws, atlas_settings, namespace, webhook, monkeypatch):
    lake, queue = Lake(aws, atlas_settings, namespace), Queue(aws)
    lake.put("orders", "id", "note")
    lake.sync()
    lake.put("orders", "id")
    missing = {"type": "sns", "topic": f"arn:aws:sns:{aws.region}:{aws.account}:missing"}
    config = json.dumps({**lake.settings, "notifications": [missing, target(webhook, "json")]})
    aws.client("ssm").put_parameter(Name="config", Value=config, Type="String")
    monkeypatch.setenv("ATLAS_BRIDGE_CONFIG", "ssm:config")
    function.session.cache_clear()
    queue.send(table_event("orders"), table_event("orders"))

    assert queue.deliver() == []

    (request,) = webhook.requests
    assert [(item["scope"], item["change"]) for item in request.json()["notices"]] == [
        ("lake/sales/orders/note", "dropped")
    ]
    assert len(aws.called("sns:Publish")) == 1


@pytest.mark.parametrize(
    ("reply", "tries", "cause"),
    [
        (Reply(410, b"channel_is_archived"), 1, "answered 410 channel_is_archived"),
        (Reply(404, b"Cannot POST " + SECRET_PATH.encode()), 1, "answered 404$"),
        (Reply(302, headers={"Location": "/login"}), 1, "answered 302"),
        (Reply(503), 3, "answered 503"),
        (Fault.RESET, 3, "cannot be reached"),
        (Fault.HANG, 1, "did not answer"),
    ],
)
def test_a_refusal_names_its_cause_and_never_the_url(webhook, monkeypatch, reply, tries, cause):
    monkeypatch.setattr(delivery, "PATIENCE_SECONDS", 1 if reply is Fault.HANG else 30)
    webhook.hook = lambda request: reply
    with pytest.raises(BridgeError, match=cause) as raised:
        deliver(target(webhook))
    assert len(webhook.requests) == tries and "dummyhooksecret" not in str(raised.value)


def test_a_throttled_webhook_is_tried_again(webhook):
    throttle = first(2, Reply(429))
    webhook.hook = lambda request: throttle(request) or Reply(204)
    deliver(target(webhook))
    assert [request.status for request in webhook.requests] == [429, 429, 204]


@pytest.mark.parametrize("suffix", ["", ".fifo"])
def test_sns_gives_a_queue_the_json_within_its_size_limit(aws, suffix):
    sns, sqs = aws.client("sns"), aws.client("sqs")
    topic = sns.create_topic(Name=f"changes{suffix}", Attributes={"FifoTopic": "true"} if suffix else {})["TopicArn"]
    queue = sqs.create_queue(QueueName=f"inbox{suffix}", Attributes={"FifoQueue": "true"} if suffix else {})["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn)
    digest = Digest.of(Notice("breaking", f"lake/sales/{'表' * 100}{number}", "deleted") for number in range(1200))

    deliver({"type": "sns", "topic": topic}, digest)

    (call,) = aws.called("sns:Publish")
    envelope = json.loads(sqs.receive_message(QueueUrl=queue)["Messages"][0]["Body"])
    message = json.loads(envelope["Message"])
    assert envelope["Subject"] == "atlas-bridge: 1,200 breaking changes"
    assert len(message["notices"]) > 100 and len(message["notices"]) + message["left_out"] == 1200
    assert 240_000 < len(call.params["Message"].encode()) <= 256 * 1024


def test_a_denied_topic_names_the_permission(aws):
    aws.fail("sns:Publish", "AuthorizationError", 403)
    with pytest.raises(BridgeError, match="Allow sns:Publish"):
        deliver({"type": "sns", "topic": f"arn:aws:sns:{aws.region}:{aws.account}:changes"})


def test_other_peoples_text_stays_text_and_within_slacks_limit(webhook):
    markup = st.sampled_from(["<!channel>", "```", "\n", "&", "<https://x|y>", "\x1b[31m", "\ud800", "😀" * 300])
    texts = st.lists(markup | st.text(max_size=5), min_size=1, max_size=8).map("".join)

    @given(st.lists(texts, min_size=1, max_size=30))
    def holds(names):
        details = tuple(Detail("change", "type", "type", name, name, f"{name}?") for name in names)
        downstream = {ORDERS._replace(column=name): [Dependent(name, "t", name, 1)] for name in names}
        digest = Digest.of(breaking_notices(Change("change", "table", ORDERS, "", details=details), None, downstream))
        deliver(target(webhook), digest)
        text = webhook.requests[-1].json()["text"]
        assert len(text.encode()) <= 4000 and text.count("`") == 6 and not set(text) & set("<>\x1b")
        assert all(line.startswith(("Breaking", "- ", "    down", "and ")) for line in text.split("\n")[2:-1])

    holds()


def test_a_tag_that_columns_share_with_their_table_is_told_once_and_a_held_removal_is_no_change():
    details = (
        *(Detail("remove", "tag", "PII", column) for column in (None, "a", "b")),
        Detail("change", "tag", "tag_tier", "a", "gold", "silver"),
        Detail("hold", "tag", "Secret", "b"),
    )
    notices = classification_notices(Change("change", "table", ORDERS, "", details=details), None, lambda name: True)
    assert [(notice.scope, notice.change) for notice in notices] == [
        ("lake/sales/orders", "PII removed, also on 2 of its columns"),
        ("lake/sales/orders/a", "tag_tier changed from gold to silver"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"type": "slack"}, "needs url"),
        ({"type": "sns", "topic": "changes"}, "write a topic's ARN"),
        ({"type": "slack", "url": f"hooks.example.com{SECRET_PATH}"}, "must start with https://"),
        ({"type": "slack", "url": "http://127.0.0.1/x", "token": "dummy"}, "only for type json"),
        (
            {"type": "json", "url": "http://127.0.0.1/x", "failed": False, "breaking": False, "held": False},
            "never send anything",
        ),
    ],
)
def test_a_wrong_target_is_refused_without_quoting_its_url(settings, message):
    sources = {"lake": {"type": "glue", "namespace": "primary"}}
    with pytest.raises(ConfigError, match=message) as raised:
        parse_config({"atlas": {"url": "http://127.0.0.1:1"}, "sources": sources, "notifications": [settings]})
    assert "notifications[0]" in str(raised.value) and "dummyhooksecret" not in str(raised.value)
