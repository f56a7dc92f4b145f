"""Limits concurrent writes, and backs off while Atlas struggles."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class WriteGate:
    """The limit halves on each sign of strain and creeps back with each good reply."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._busy = 0.0
        self._changed = threading.Condition()

    @property
    def limit(self) -> int:
        return int(self._limit)

    @contextmanager
    def slot(self, share: float = 1) -> Iterator[None]:
        """A small write may take only a share of one."""
        with self._changed:
            self._changed.wait_for(lambda: self._busy < self.limit)
            self._busy += share
        try:
            yield
        finally:
            with self._changed:
                self._busy -= share
                self._changed.notify_all()

    def observe(self, strained: bool) -> None:
        with self._changed:
            self._limit = max(1.0, self._limit / 2) if strained else min(self._most, self._limit + 0.5 / self._limit)
            self._changed.notify_all()
