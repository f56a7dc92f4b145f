"""The attributes that tell whether a write has started and whether it has finished.

Atlas has no compare-and-set, so a lock excludes nobody. A writer stores a new one first, and knows by reading it back
whether another run has written since. A fingerprint counts only together with the lock of the last write.
"""

from collections.abc import Mapping

from bridge.state.group import ANNOUNCEMENT, FINGERPRINT, LOCK, Group
from bridge.state.ownership import Owned, Ownership, envelope


def starting(reader: str, lock: str, adding: Mapping[str, Owned]) -> dict[str, str]:
    """The lock, and the annotations that the write will add. They are kept outside the ownership record, so that a
    concurrent run cannot erase them."""
    announcement = {reader + ANNOUNCEMENT: Ownership(owned=adding, lock=lock).encode()} if adding else {}
    return {reader + LOCK: lock} | announcement


def finishing(group: Group, reader: str) -> dict[str, None]:
    return {reader + ANNOUNCEMENT: None} if announcement_of(group, reader) else {}


def clears_announcement(written: Group, reader: str) -> bool:
    return written.get(reader + ANNOUNCEMENT, "") is None


def announcement_of(group: Group, reader: str) -> str | None:
    """The annotations that a writer is about to apply, as an encoded Ownership."""
    return group.get(reader + ANNOUNCEMENT)


def with_fingerprint(reader: str, fingerprint: str, lock: str) -> dict[str, str]:
    return {reader + FINGERPRINT: f"{fingerprint}:{lock}"}


def last_write(group: Group, reader: str) -> str | None:
    """Differs after each write, also after one that stores no fingerprint because a loss is held."""
    fingerprint, lock = group.get(reader + FINGERPRINT), group.get(reader + LOCK)
    return fingerprint if not lock or finished_fingerprint(group, reader) else f"{fingerprint} {lock}"


def finished_lock(group: Group, reader: str) -> str:
    """That of the last write which stored a fingerprint."""
    return str(group.get(reader + FINGERPRINT) or "").partition(":")[2]


def finished_fingerprint(group: Group, reader: str) -> str | None:
    """None unless the last write that started has also finished. So it is None in format 1, which is then rewritten."""
    fingerprint, _, lock = (group.get(reader + FINGERPRINT) or "").partition(":")
    is_last = envelope(group.get(reader)).get("lock") == lock and (group.get(reader + LOCK) or lock) == lock
    return fingerprint if is_last and not announcement_of(group, reader) else None
