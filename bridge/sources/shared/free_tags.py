"""Tags, labels and parameters whose values anyone may type, and so may be secrets."""

from collections.abc import Iterable
from functools import lru_cache

from bridge.common.secrets import MASK, is_secret_name, redact_patterns
from bridge.model import Tag, Unmasked

_FLAGS = {"true", "false", "yes", "no", ""}
_is_secret = lru_cache(maxsize=4096)(is_secret_name)


def free_tags(pairs: Iterable[tuple[str, str | None]], kind: str = "tag") -> tuple[Tag, ...]:
    """In the order of their keys."""
    return tuple(sorted([_tag(key, value or "", kind) for key, value in pairs]))


def _tag(key: str, value: str, kind: str) -> Tag:
    # A flag such as tokenized=true has a secret's name, yet cannot be one.
    shown = MASK if _is_secret(key) and value.lower() not in _FLAGS else redact_patterns(value)
    return Tag(key, value, kind) if shown == value else Tag(key, shown, kind, unmasked=Unmasked(value))
