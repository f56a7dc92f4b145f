"""A Pub/Sub pull subscription."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from google.api_core.exceptions import DeadlineExceeded
from google.pubsub_v1 import PublisherClient, SubscriberClient
from requests import ReadTimeout

from bridge.events.queues import CAUSE, Message
from bridge.sources.shared.google.connection import ONE_TRY, Connection
from bridge.sources.shared.google.settings import GoogleAccess

BATCH = 500
LONGEST_DEADLINE_SECONDS = 600


class Subscription:
    def __init__(self, name: str, access: GoogleAccess, folder: Path) -> None:
        self.name = name
        # The listener tries again by itself, and can be stopped while it waits.
        self._connection = Connection(access.model_copy(update={"retry_for": access.retry_for * 0}), folder)

    def receive(self, wait_seconds: int) -> list[Message]:
        def pull() -> Any:
            try:
                request = {"subscription": self.name, "max_messages": BATCH}
                return self._client.pull(request, retry=None, timeout=wait_seconds).received_messages
            except (DeadlineExceeded, ReadTimeout):  # Nothing came.
                return ()

        received = self._connection.call(f"Pulling from {self.name}", pull)
        return list({message.id: message for message in map(_message, received)}.values())

    def acknowledge(self, messages: Sequence[Message]) -> None:
        request = self._about(messages)
        self._connection.call(f"Acknowledging on {self.name}", lambda: self._client.acknowledge(request, **ONE_TRY))

    def hide(self, messages: Sequence[Message], seconds: int) -> None:
        request = {**self._about(messages), "ack_deadline_seconds": min(seconds, LONGEST_DEADLINE_SECONDS)}
        what = f"Changing deadlines on {self.name}"
        self._connection.call(what, lambda: self._client.modify_ack_deadline(request, **ONE_TRY))

    def send(self, bodies: Sequence[str]) -> bool:
        return False

    def dead_letter(self, message: Message, cause: str) -> bool:
        """The subscription's own policy would move it too, but only after hours of attempts."""
        if not (topic := self._dead_letter_topic):
            return False
        # Pub/Sub adds attributes with this prefix itself, and refuses them from a publisher.
        attributes = {key: value for key, value in message.attributes.items() if not key.startswith("goog")}
        request = {"topic": topic, "messages": [{"data": message.body, "attributes": attributes | {CAUSE: cause}}]}
        publisher: Any = self._connection.client(PublisherClient)
        self._connection.call(f"Publishing to {topic}", lambda: publisher.publish(request, **ONE_TRY))
        return True

    @cached_property
    def _dead_letter_topic(self) -> str:
        read = partial(self._client.get_subscription, subscription=self.name, **ONE_TRY)
        return str(self._connection.call(f"Reading {self.name}", read).dead_letter_policy.dead_letter_topic)

    @property
    def _client(self) -> Any:
        return self._connection.client(SubscriberClient)

    def _about(self, messages: Sequence[Message]) -> dict[str, Any]:
        return {"subscription": self.name, "ack_ids": [message.receipt for message in messages]}


def _message(received: Any) -> Message:
    inner = received.message
    sent_at = inner.publish_time.timestamp() if inner.publish_time else None
    return Message(inner.message_id, received.ack_id, inner.data, received.delivery_attempt, inner.attributes, sent_at)
