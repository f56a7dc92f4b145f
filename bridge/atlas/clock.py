"""Atlas's time of day. All writers go by it, so that one whose clock is wrong cannot shorten a grace period."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

_RESOLUTION = timedelta(seconds=1)  # Of the Date header.


class Clock:
    def __init__(self) -> None:
        self._ahead = timedelta()  # Of this machine.

    def now(self) -> float:
        return time.time() + self._ahead.total_seconds()

    def observe(self, date: str | None, sent: datetime) -> None:
        """A reply was dated between its request and now. The clock moves no further than that proves."""
        try:
            stated = parsedate_to_datetime(date or "")
            self._ahead = min(max(self._ahead, stated - datetime.now(UTC)), stated + _RESOLUTION - sent)
        except (ValueError, TypeError):  # A gateway may leave the header, or its zone, out.
            return
