"""An SQS queue."""

import json
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from bridge.common.batching import batched
from bridge.config.aws import region_in
from bridge.config.events import queue_region
from bridge.events.queues import CAUSE, Message
from bridge.model import SourceError
from bridge.sources.base import Context, Source
from bridge.sources.shared.aws import Aws, AwsSettings

PER_CALL = 10
BATCH = 100
RECEIVED_FOR_SECONDS = 120


class _OwnCredentials(AwsSettings):
    """Those of the process, whatever roles the sources assume."""

    def open(self, context: Context) -> Sequence[Source]:
        return ()


class SqsQueue:
    def __init__(self, url_or_arn: str) -> None:
        """Makes no call."""
        self.name = url_or_arn
        self._aws = Aws(_OwnCredentials(type="sqs"))
        self._region = region_in(url_or_arn) or queue_region(url_or_arn)

    def receive(self, wait_seconds: int) -> list[Message]:
        """Goes on while more are waiting, so that a burst about one table is merged."""
        messages: dict[str, Message] = {}
        for call in range(BATCH // PER_CALL):
            reply = self._call(
                "ReceiveMessage",
                MaxNumberOfMessages=PER_CALL,
                WaitTimeSeconds=0 if call else wait_seconds,
                VisibilityTimeout=RECEIVED_FOR_SECONDS,
                MessageSystemAttributeNames=["ApproximateReceiveCount", "SentTimestamp"],
            )
            messages |= {item["MessageId"]: _message(item) for item in reply.get("Messages", ())}
            if not reply.get("Messages"):
                break
        return list(messages.values())

    def acknowledge(self, messages: Sequence[Message]) -> None:
        self._for_each("DeleteMessageBatch", messages)

    def hide(self, messages: Sequence[Message], seconds: int) -> None:
        self._for_each("ChangeMessageVisibilityBatch", messages, VisibilityTimeout=seconds)

    def send(self, bodies: Sequence[str]) -> bool:
        # One by one, since a batch shares the size limit of a single message.
        with ThreadPoolExecutor(8, "sqs") as pool:
            list(pool.map(self._send, bodies))
        return True

    def dead_letter(self, message: Message, cause: str) -> bool:
        if self._dead_letters is None:
            return False
        reason = {CAUSE: {"DataType": "String", "StringValue": cause}}
        self._dead_letters._send(str(message.body), MessageAttributes=reason)
        return True

    @cached_property
    def _url(self) -> str:
        if not self.name.startswith("arn:"):
            return self.name
        owner, name = self.name.split(":")[4:6]
        reply = self._aws.call("sqs", "GetQueueUrl", self._region, QueueName=name, QueueOwnerAWSAccountId=owner)
        return str(reply["QueueUrl"])

    @cached_property
    def _dead_letters(self) -> "SqsQueue | None":
        attributes = self._call("GetQueueAttributes", AttributeNames=["RedrivePolicy"]).get("Attributes", {})
        policy = attributes.get("RedrivePolicy")
        return SqsQueue(json.loads(policy)["deadLetterTargetArn"]) if policy else None

    def _send(self, body: str, **more: Any) -> None:
        if self.name.endswith(".fifo"):
            more |= {"MessageGroupId": "atlas-bridge", "MessageDeduplicationId": uuid.uuid4().hex}
        self._call("SendMessage", MessageBody=body, **more)

    def _for_each(self, operation: str, messages: Sequence[Message], **more: Any) -> None:
        entries = [{"Id": str(n), "ReceiptHandle": message.receipt, **more} for n, message in enumerate(messages)]
        refused = []
        for batch in batched(entries, PER_CALL):
            refused += self._call(operation, Entries=batch).get("Failed", [])
        if refused:
            raise SourceError(f"sqs:{operation} failed for {len(refused)} messages ({refused[0].get('Code')})")

    def _call(self, operation: str, **parameters: Any) -> Mapping[str, Any]:
        return self._aws.call("sqs", operation, self._region, QueueUrl=self._url, **parameters)


def _message(item: Mapping[str, Any]) -> Message:
    attributes = item.get("Attributes", {})
    attempt, sent_at = int(attributes.get("ApproximateReceiveCount", 1)), int(attributes.get("SentTimestamp", 0)) / 1000
    return Message(item["MessageId"], item["ReceiptHandle"], item["Body"], attempt, sent_at=sent_at or None)
