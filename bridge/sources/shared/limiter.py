"""Keeps calls under a quota."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue


class RateLimiter:
    """At most `calls` in any `seconds`, as the server counts them. Threads may share one.

    A permit rests for the whole period after its call has ended, so no delay on the way can bunch calls up.
    """

    def __init__(self, calls: int, seconds: float = 1.0) -> None:
        self._seconds = seconds
        self._permits: SimpleQueue[float] = SimpleQueue()
        for _ in range(calls):
            self._permits.put(0.0)

    @contextmanager
    def permit(self) -> Iterator[None]:
        usable_at = self._permits.get()
        try:
            time.sleep(max(0.0, usable_at - time.monotonic()))
            yield
        finally:
            self._permits.put(time.monotonic() + self._seconds)
