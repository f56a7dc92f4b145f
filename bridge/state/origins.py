"""How an ownership record names the cloud tag behind an annotation: KIND=HASH:KEY, with a hash of the tag's value.

Format 1 has KIND:KEY.
"""

from collections.abc import Iterable

from bridge.model import Tag
from bridge.state.digests import token


def origin_of(tag: Tag) -> str:
    return f"{tag.kind}={token(tag.value)[-8:]}:{tag.key}"


def kind_and_key(origin: str) -> tuple[str, str]:
    kind, _, key = origin.partition(":")
    return kind.partition("=")[0], key


def is_among(origin: str, tags: Iterable[Tag]) -> bool:
    """Whether the source still has this tag. If its value is not on record, any value counts."""
    return any(origin in (origin_of(tag), f"{tag.kind}:{tag.key}") for tag in tags)
