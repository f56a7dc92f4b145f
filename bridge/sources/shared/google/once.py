"""Remembers answers that many threads need."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar, cast

from bridge.model import SourceError

T = TypeVar("T")


class Once:
    """Asks once for each key, however many threads want to know."""

    def __init__(self, *, remember_failures: bool = True) -> None:
        self._remember_failures = remember_failures  # It spares the quota.
        self._locks: dict[Hashable, Lock] = {}
        self._answers: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, ask: Callable[[], T]) -> T:
        with self._locks.setdefault(key, Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = ask()
                except SourceError as error:
                    if not self._remember_failures:
                        raise
                    self._answers[key] = error
        if isinstance(answer := self._answers[key], SourceError):
            raise answer.with_traceback(None)
        return cast(T, answer)
