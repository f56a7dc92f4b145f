"""What S3's change events are about. An event is one item of a native `Records` list, or an EventBridge event."""

from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from bridge.sources.shared.aws import Json, api_call, dig, tagged_arn, text_at

_DATA_CHANGES = ("ObjectCreated:", "ObjectRemoved:", "LifecycleExpiration:", "Object Created", "Object Deleted")
_LONGEST_ENCODED_KEY = 3 * 1024
_BUCKET_CALLS = {
    "CreateBucket",
    "DeleteBucket",
    "PutBucketTagging",
    "DeleteBucketTagging",
    "TagResource",
    "UntagResource",
}


class ObjectChange(NamedTuple):
    bucket: str
    key: str
    time: datetime


def changed_object(event: Json) -> ObjectChange | None:
    """The object that an event says was written or deleted, and when. None for any other event, tagging included."""
    named = named_object(event)
    kind = str(event.get("eventName") or event.get("detail-type")).removeprefix("s3:")
    if not named or not kind.startswith(_DATA_CHANGES):
        return None
    try:
        time = datetime.fromisoformat(str(event.get("eventTime") or event.get("time")))
    except ValueError:
        return None
    return ObjectChange(*named, time if time.tzinfo else time.replace(tzinfo=UTC))


def named_object(event: Json) -> tuple[str, str] | None:
    """The bucket and key of any event about one object."""
    native = event.get("eventSource") == "aws:s3"
    if not native and event.get("source") != "aws.s3":
        return None
    detail = event.get("s3" if native else "detail")
    bucket, key = text_at(detail, "bucket", "name"), text_at(detail, "object", "key")
    if not bucket or not key or len(key) > _LONGEST_ENCODED_KEY:
        return None
    # Only native notifications encode their keys.
    return bucket, unquote_plus(key) if native else key


def named_bucket(event: Json) -> str | None:
    """The bucket that an event says was created, deleted or tagged."""
    if arn := tagged_arn(event):
        return _bucket_of_arn(arn)
    call = api_call(event) if event.get("source") == "aws.s3" else None
    if not call or call[0] not in _BUCKET_CALLS:
        return None
    return text_at(call[1], "bucketName") or _bucket_of_arn(dig(call[1], "resourceArn"))


def _bucket_of_arn(arn: Any) -> str | None:
    match str(arn).split(":"):
        case ["arn", _, "s3", "", "", bucket] if bucket and "/" not in bucket:
            return bucket
    return None
