"""Keeps apart the writes that may be the first in an Atlas to use a field.

Atlas's graph defines a property when it is first written. If two transactions do so at once, each gets a definition of
its own, and what the loser wrote can never be read: a classification then lacks its entity and counts as propagating.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_IDENTIFIER = re.compile(r"[0-9a-f-]{36}|(?<=/classification/).*")


class FirstUses:
    """Thread-safe. Writes whose fields have all been written before pass freely."""

    def __init__(self) -> None:
        self._written: set[str] = set()
        self._lock = threading.Lock()

    @contextmanager
    def one_at_a_time(self, method: str, path: str, body: Any) -> Iterator[None]:
        fields = {f"{method} {_IDENTIFIER.sub('', path)}", *_fields(body)}
        if not fields <= self._written:
            with self._lock:
                if not fields <= self._written:  # The write that this one waited for may have brought them.
                    yield
                    self._written |= fields
                    return
        yield


def _fields(body: Any) -> set[str]:
    """Of the entities or classifications in a request."""
    found: set[str] = set()
    for item in body if isinstance(body, list) else [body]:
        if isinstance(item, dict):
            found.update(item, item.get("attributes", ()), item.get("relationshipAttributes", ()))
            for nested in ("entities", "classifications", "classification"):
                if nested in item:
                    found |= _fields(item[nested])
    return found
