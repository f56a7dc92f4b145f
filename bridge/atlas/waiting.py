"""Bounded waiting for what Atlas does in the background."""

import time
from collections.abc import Callable, Iterator

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 0.5
GROWTH = 1.5


class Patience:
    """Once one wait has run out, later ones get a single attempt: an Atlas that is that far behind stays so a while."""

    def __init__(self, seconds: float, checkpoint: Callable[[], None] = lambda: None) -> None:
        self.seconds = seconds
        self._checkpoint = checkpoint
        self._has_run_out = False

    def attempts(self) -> Iterator[float]:
        """Yields the seconds waited so far: at once, and then after growing pauses until the time is up."""
        started, pause = time.monotonic(), FIRST_PAUSE_SECONDS
        yield 0
        while not self._has_run_out and (left := started + self.seconds - time.monotonic()) > 0:
            self._checkpoint()
            time.sleep(min(pause, left))
            pause = min(pause * GROWTH, LONGEST_PAUSE_SECONDS)
            yield time.monotonic() - started
        self._has_run_out = True
