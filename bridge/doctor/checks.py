"""What one attempt found."""

from collections.abc import Callable
from datetime import timedelta
from typing import Literal, NamedTuple

from bridge.common.errors import describe
from bridge.common.secrets import redact

ROLE_FIX = "Grant this user the role in docs/atlas.md."
RETRY_FOR = timedelta(seconds=5)  # Someone is waiting for the answer.


class Check(NamedTuple):
    section: str  # `atlas`, `sources.KEY`, `tags`, ...
    name: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str | None = None
    fix: str | None = None


def tried(section: str, name: str, attempt: Callable[[], str | None], fix: str) -> Check:
    """`attempt` raises, or returns a remark."""
    try:
        remark = attempt()
    except Exception as error:
        return Check(section, name, "failed", describe(error), fix)
    return Check(section, name, "ok", remark and redact(remark))
