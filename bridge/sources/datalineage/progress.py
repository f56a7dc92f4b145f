"""The cursor. A run may be reported a day late, so the last day is listed again, but read only where it has changed."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from bridge.model import Cursor
from bridge.sources.base import History

REPORTED_WITHIN = timedelta(hours=25)  # Google says 30 minutes, and others have seen 24 hours.
SETTLED_AFTER = timedelta(hours=3)  # Until then, further links may arrive for a run that already has some.
# Runs are listed by their start, so only a listing of all finds a long one that has just ended.
LIST_ALL_AFTER = timedelta(hours=12)
LONG_RUN = timedelta(days=2)
_BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)


def hour_of(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0)


class Progress:
    """As text: the start, the selection, and for each settled hour since then, a digest of its runs' names."""

    def __init__(self, history: History, selection: str) -> None:
        self._selection = selection
        self.start, self._known = history.since or _BEGINNING, set[str]()
        self._read: dict[datetime, str] = {}
        match (history.cursor or "").split():
            case [start, stored, *digests] if stored == selection and not history.since:
                self.start, self._known = datetime.fromisoformat(start), set(digests)
        self._lists_all = bool(history.since) or datetime.now(UTC) - self.start > REPORTED_WITHIN + LIST_ALL_AFTER

    def may_stop_at(self, started: datetime) -> bool:
        """Whether the runs that began before this one can wait for a later sync."""
        return not self._lists_all and started < self.start - LONG_RUN

    def has_read(self, hour: datetime, runs: Iterable[str]) -> bool:
        if (digest := _digest(runs)) in self._known:
            self._read[hour] = digest
        return digest in self._known

    def note_read(self, hour: datetime, runs: Iterable[str]) -> None:
        self._read[hour] = _digest(runs)

    def cursor(self, newest: datetime) -> Cursor:
        """From the newest run that was read and not from the clock, so that it stands still while nothing runs."""
        newest = min(newest, datetime.now(UTC))
        # It never passes a run that may not have been listed.
        start = max(self.start, hour_of(newest - REPORTED_WITHIN)) if self._lists_all else self.start
        settled = (
            digest for hour, digest in sorted(self._read.items()) if start <= hour < hour_of(newest - SETTLED_AFTER)
        )
        return Cursor(" ".join((start.isoformat(), self._selection, *settled)))


def _digest(runs: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(sorted(runs)).encode()).hexdigest()[:10]
