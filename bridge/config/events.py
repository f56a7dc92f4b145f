"""The `events` section of the config."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from bridge.model.settings import Duration, Settings, Texts
from bridge.sources.shared.google.settings import GoogleAccess


def _each(pattern: str, description: str) -> AfterValidator:
    def check(texts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(pattern, text) for text in texts):
            raise ValueError(f"write each as {description}")
        return tuple(dict.fromkeys(texts))

    return AfterValidator(check)


QueueUrls = Annotated[
    Texts, _each(r"https?://[^\s/]+/\S+", "a queue's URL, such as https://sqs.eu-west-1.amazonaws.com/ACCOUNT/NAME")
]
Subscriptions = Annotated[
    Texts, _each(r"projects/[^\s/]+/subscriptions/[^\s/]+", "projects/PROJECT/subscriptions/NAME")
]


def queue_region(url: str) -> str | None:
    """The Region in an SQS queue's URL. An emulator's has none."""
    found = re.search(r"//[^/]*?\b([a-z]{2,4}(?:-[a-z]+)+-\d+)\.", url)
    return found[1] if found else None


class EndpointSettings(Settings):
    """Where `listen` serves /healthz and /metrics, and takes OpenLineage events if their source has a `token`."""

    host: str = Field(default="127.0.0.1", min_length=1)
    """The address to bind. `0.0.0.0` opens it to the network: put a proxy with TLS in front."""
    port: int = Field(default=5000, ge=1, le=65535)
    """The port to bind."""


class EventSettings(Settings):
    """Where `listen` gets change events."""

    queues: QueueUrls = ()
    """The URLs of SQS queues. Credentials and AWS_ENDPOINT_URL work as in any AWS tool."""
    subscriptions: Subscriptions = ()
    """Pub/Sub pull subscriptions, as `projects/PROJECT/subscriptions/NAME`. Needs the `pubsub` extra."""
    google: GoogleAccess = Field(default_factory=GoogleAccess)
    """How to reach Pub/Sub, and as whom."""
    http: EndpointSettings = Field(default_factory=EndpointSettings)
    """Where to serve /healthz and /metrics, and to take OpenLineage events over HTTP."""
    poll: Duration = Field(default=timedelta(seconds=10), ge=timedelta(seconds=1), le=timedelta(seconds=20))
    """How long one request waits for messages, and so how long an idle `listen` may take to stop."""
