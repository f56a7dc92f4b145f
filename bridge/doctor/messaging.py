"""Tries the event queues and the notification targets. It receives no message and sends none."""

import json
import socket
import ssl
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.utils import DEFAULT_CA_BUNDLE_PATH, select_proxy

from bridge.common.errors import needs_extra
from bridge.config.aws import PATIENCE_SECONDS, own_call, region_in
from bridge.config.events import queue_region
from bridge.config.lenient import Lenient
from bridge.doctor.checks import RETRY_FOR, Check, tried
from bridge.model import BridgeError
from bridge.sources.shared.aws import AwsError
from bridge.sources.shared.google.settings import GoogleAccess

FEWEST_RECEIVES = 100  # A message that keeps failing is dead-lettered by us on this receive.
_CONSUME = "pubsub.subscriptions.consume"
_NO_LOGIN = "Its login cannot be read."


def queue_checks(loaded: Lenient) -> Iterator[Check]:
    events = loaded.config.events
    for url in events.queues:
        yield from _sqs_checks(url)
    for name in events.subscriptions:
        if loaded.lacks("events.google"):
            yield Check("events", name, "skipped", _NO_LOGIN)
            continue
        fix = "Check the name and `events.google`, and grant roles/pubsub.subscriber on the subscription."
        yield tried("events", name, partial(_may_consume, name, events.google, loaded.config.folder), fix)


def notification_checks(loaded: Lenient) -> Iterator[Check]:
    for index, target in enumerate(loaded.config.notifications):
        name = f"[{index}] {target.topic or target.type}"
        if loaded.lacks(f"notifications[{index}]"):
            yield Check("notifications", name, "skipped", _NO_LOGIN)
        elif target.topic:
            yield _topic_check(name, target.topic)
        elif target.url:
            yield _webhook_check(name, target.url.get_secret_value())


def _sqs_checks(url: str) -> Iterator[Check]:
    attributes: dict[str, str] = {}

    def read() -> str:
        wanted = ["ApproximateNumberOfMessages", "RedrivePolicy"]
        reply = own_call("sqs", "GetQueueAttributes", queue_region(url), QueueUrl=url, AttributeNames=wanted)
        attributes.update(reply["Attributes"])
        return f"Messages waiting: about {int(attributes['ApproximateNumberOfMessages']):,}."

    fix = "Correct the URL under events.queues, and allow what `atlas-bridge doctor --iam-policy` prints."
    check = tried("events", url, read, fix)
    yield check
    if check.status == "ok":
        yield _dead_letter_check(f"dead letters of {url.rpartition('/')[2]}", attributes.get("RedrivePolicy"))


def _dead_letter_check(name: str, redrive_policy: str | None) -> Check:
    advice = "Give the queue a redrive policy with a maxReceiveCount of 1000."
    if not redrive_policy:
        return Check("events", name, "warning", "There is no dead-letter queue, so a failing message expires.", advice)
    policy = json.loads(redrive_policy)
    region, owner, queue = policy["deadLetterTargetArn"].split(":")[3:]

    def find() -> str:
        own_call("sqs", "GetQueueUrl", region, QueueName=queue, QueueOwnerAWSAccountId=owner)
        return f"They go to {queue}."

    check = tried("events", name, find, f"Check that {queue} exists, and allow sqs:GetQueueUrl and SendMessage on it.")
    if check.status == "ok" and (receives := int(policy["maxReceiveCount"])) < FEWEST_RECEIVES:
        detail = f"Its maxReceiveCount is {receives}, so an outage can send good events to the dead-letter queue."
        return Check("events", name, "warning", detail, advice)
    return check


def _may_consume(subscription: str, access: GoogleAccess, folder: Path) -> str:
    """A pull would take messages, and the subscriber's role may not read the subscription."""
    with needs_extra("pubsub"):
        from google.pubsub_v1 import SubscriberClient

        from bridge.sources.shared.google.connection import Connection

    connection = Connection(access.model_copy(update={"retry_for": RETRY_FOR}), folder)
    question = {"resource": subscription, "permissions": [_CONSUME]}
    ask = partial(connection.client(SubscriberClient).test_iam_permissions, retry=None, timeout=PATIENCE_SECONDS)
    if _CONSUME not in connection.call("Asking for its permissions", lambda: ask(question)).permissions:
        raise BridgeError(f"It does not exist, or this login lacks {_CONSUME}.")
    return f"This login has {_CONSUME}."


def _topic_check(name: str, topic: str) -> Check:
    try:
        own_call("sns", "GetTopicAttributes", region_in(topic), TopicArn=topic)
    except AwsError as error:
        if error.denied:  # A login with only sns:Publish is sound.
            detail = "AWS accepts the credentials. To look for the topic, doctor needs sns:GetTopicAttributes."
            return Check("notifications", name, "skipped", detail)
        return Check("notifications", name, "failed", str(error), "Check the topic's ARN and the AWS credentials.")
    return Check("notifications", name, "ok", "The topic exists.")


def _webhook_check(name: str, url: str) -> Check:
    with requests.Session() as session:
        environment = session.merge_environment_settings(url, {}, None, None, None)
    if select_proxy(url, environment["proxies"]):
        return Check(
            "notifications", name, "skipped", "It is behind a proxy, so it cannot be tried without sending a request."
        )
    trusted = environment["verify"] if isinstance(environment["verify"], str) else DEFAULT_CA_BUNDLE_PATH
    fix = "Check the host and port in its url, and the firewall. For a private CA, set REQUESTS_CA_BUNDLE."
    return tried("notifications", name, partial(_connect, url, Path(trusted)), fix)


def _connect(url: str, trusted: Path) -> str:
    """Any request might set the hook off. Errors do not name the host, since the whole URL is a secret."""
    parts = urlsplit(url)
    is_tls = parts.scheme == "https"
    try:
        address = parts.hostname, parts.port or (443 if is_tls else 80)
        with socket.create_connection(address, PATIENCE_SECONDS) as connection:
            if is_tls:
                file, folder = (None, trusted) if trusted.is_dir() else (trusted, None)
                context = ssl.create_default_context(cafile=file, capath=folder)
                context.wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLError as error:
        raise BridgeError(f"Its TLS failed ({error.reason}).") from None
    except OSError as error:
        raise BridgeError(f"It cannot be reached: {error.strerror or 'no answer in time'}.") from None
    except ValueError:
        raise BridgeError("Its url has no valid host and port.") from None
    return "It accepts connections. Nothing was sent, so only its host and port are checked."
