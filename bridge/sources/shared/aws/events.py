"""Reading EventBridge events, whose shape nothing guarantees."""

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]


def dig(value: Any, *keys: str) -> Any:
    """The value under these keys, or None. CloudTrail changes their letter case, so any case matches."""
    for key in keys:
        if not isinstance(value, Mapping):
            return None
        value = next((inner for name, inner in value.items() if str(name).lower() == key.lower()), None)
    return value


def text_at(value: Any, *keys: str) -> str | None:
    """As `dig`, but None for anything other than text."""
    found = dig(value, *keys)
    return found if found and isinstance(found, str) else None


def api_call(event: Json) -> tuple[str, Any] | None:
    """The name and the request parameters (for `dig`) of a CloudTrail event. None for a failed call or other event."""
    name = text_at(event, "detail", "eventName")
    if not name or dig(event, "detail", "errorCode"):
        return None
    return name, dig(event, "detail", "requestParameters")


def tagged_arn(event: Json) -> str | None:
    """The resource that a `Tag Change on Resource` event is about."""
    match event:
        case {"source": "aws.tag", "resources": [str(arn), *_]}:
            return arn
    return None
