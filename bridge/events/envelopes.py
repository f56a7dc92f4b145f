"""Takes events out of whatever carried them: SQS, SNS, Pub/Sub, S3's `Records`, or several of these. No I/O."""

import base64
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from bridge.model import Unreadable
from bridge.sources.openlineage import is_openlineage
from bridge.sources.shared.json_file import not_json

MOST_LAYERS = 20  # Each list, object and string counts: S3's records through SNS and SQS to Lambda have 9.


class Event(NamedTuple):
    content: dict[str, Any]
    name: str  # Where it came from, for messages.


class _Base64(NamedTuple):
    text: str


def unwrap(value: object, name: str, layers: int = MOST_LAYERS) -> Iterator[Event | Unreadable]:
    """The bare events in JSON, decoded or not. One that is broken costs only itself, and is never quoted."""
    if not layers:
        yield Unreadable(name, f"it is wrapped more than {MOST_LAYERS} layers deep")
    elif isinstance(value, str | bytes | _Base64):
        yield from _decode(value, name, layers)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from unwrap(item, f"{name}, item {number}" if len(value) > 1 else name, layers - 1)
    elif not isinstance(value, dict):
        yield Unreadable(name, "an event must be a JSON object")
    elif (inner := _contents(value)) is None:
        yield Event(value, name)
    else:
        yield from unwrap(inner, name, layers - 1)


def is_known(event: dict[str, Any]) -> bool:
    """Whether this is an event of some cloud service, even if no source has a use for it."""
    match event:
        case {"source": str(), "detail": dict()} | {"eventSource": "aws:s3"} | {"Event": "s3:TestEvent"}:
            return True
        case {"Type": "SubscriptionConfirmation" | "UnsubscribeConfirmation"}:
            return True
        case {"logName": str()} | {"protoPayload": dict()} | {"entryName": str()}:
            return True
    return False


def _decode(text: str | bytes | _Base64, name: str, layers: int) -> Iterator[Event | Unreadable]:
    try:
        # gcloud prints the URL-safe alphabet and the API the standard one; this call takes both.
        data = base64.urlsafe_b64decode(text.text + "==") if isinstance(text, _Base64) else text
    except ValueError:
        yield Unreadable(name, "its data is not base64")
        return
    try:
        decoded = json.loads(data.removeprefix("\ufeff") if isinstance(data, str) else data)
    except (ValueError, RecursionError) as error:
        yield Unreadable(name, not_json(error))
    else:
        yield from unwrap(decoded, name, layers - 1)


def _contents(envelope: dict[str, Any]) -> object | None:
    """None if this is no envelope."""
    match envelope:
        case {"Records": list(items)} | {"Messages": list(items)} | {"receivedMessages": list(items)}:
            return items
        case {"eventSource": "aws:sqs", "body": str(body)} | {"MessageId": str(), "Body": str(body)}:
            return body
        case {"Sns": {"Message": str(message)}} | {"Type": "Notification", "Message": str(message)}:
            return message
        case {"message": {"data": str(data)}} | {"messageId": str(), "data": str(data)}:
            return _Base64(data)
        case {"detail-type": str(), "detail": dict(detail)} if is_openlineage(detail):
            return detail
    return None
