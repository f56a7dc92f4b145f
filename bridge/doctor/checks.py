"""What one attempt found."""

from collections.abc import Callable
from datetime import timedelta
from typing import Literal, NamedTuple

from bridge.atlas.errors import AtlasDenied, AtlasError, AtlasUnavailable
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


def role_fix(error: Exception) -> str:
    """The role is no cure for a fault of the server."""
    is_fault = isinstance(error, AtlasError | AtlasUnavailable) and not isinstance(error, AtlasDenied)
    return "Look for the cause in Atlas's application.log, and try again." if is_fault else ROLE_FIX


def tried(section: str, name: str, attempt: Callable[[], str | None], fix: str | Callable[[Exception], str]) -> Check:
    """`attempt` raises, or returns a remark."""
    try:
        remark = attempt()
    except Exception as error:
        return Check(section, name, "failed", describe(error), fix if isinstance(fix, str) else fix(error))
    return Check(section, name, "ok", remark and redact(remark))
