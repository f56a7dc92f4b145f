"""Tells whether a tag in Ranger is what tagsync makes of a classification, and words tags for people."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from bridge.common.text import shortened
from bridge.ranger.records import Tag

LONGEST_VALUE = 60
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = re.compile(r"\d{4}/\d\d/\d\d")


def differences(wanted: Sequence[Tag], held: Sequence[Tag]) -> tuple[list[Tag], list[Tag]]:
    """Those of `wanted` that are not held, and those of `held` that are not wanted. A repeat makes no difference."""
    lacking = [tag for tag in wanted if not any(_is_same(tag, other) for other in held)]
    return lacking, [other for other in held if not any(_is_same(tag, other) for tag in wanted)]


def worded(tags: Iterable[Tag]) -> str:
    """Such as `PII and Retention(days=30)`."""
    words = set()
    for tag in tags:
        pairs = (f"{name}={shortened(_text(value), LONGEST_VALUE)}" for name, value in sorted(_set(tag).items()))
        words.add(f"{tag.name}({', '.join(pairs)})" if _set(tag) else tag.name)
    return " and ".join(sorted(words))


def _is_same(ours: Tag, theirs: Tag) -> bool:
    wanted, held = _set(ours), _set(theirs)
    if ours.name != theirs.name or wanted.keys() != held.keys():
        return False
    return all(value == held[name] or _reads_as(value, str(held[name])) for name, value in wanted.items())


def _set(tag: Tag) -> dict[str, Any]:
    """Tagsync leaves out a null, and some of Ranger's databases store an empty text as one."""
    return {name: value for name, value in tag.attributes.items() if value not in (None, "")}


def _reads_as(value: Any, text: str) -> bool:
    if _text(value) == text:
        return True
    if isinstance(value, Mapping):  # Java may list the entries in another order.
        return sorted(re.split(r"[{}]|, ", _text(value))) == sorted(re.split(r"[{}]|, ", text))
    with suppress(ValueError, OverflowError):
        if isinstance(value, float):
            return float(text) == value
        if isinstance(value, int):
            return _is_date(_EPOCH + timedelta(milliseconds=value), text)
    return False


def _is_date(moment: datetime, text: str) -> bool:
    """Atlas's API gives a date in milliseconds. Tagsync's REST source writes the day, in its own time zone."""
    if _DAY.fullmatch(text):
        noon = datetime.strptime(text, "%Y/%m/%d").replace(hour=12, tzinfo=UTC)
        return abs(moment - noon) <= timedelta(hours=26)
    return datetime.fromisoformat(text) == moment


def _text(value: Any) -> str:
    """As Java prints it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}={_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)
