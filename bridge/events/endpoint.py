"""The OpenLineage HTTP endpoint, apart from the server that carries it."""

import gzip
import hmac
import io
import zlib
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import NamedTuple

from bridge.config import Config
from bridge.events.outcomes import Verdict
from bridge.events.session import Limits, Result, Session
from bridge.sources.openlineage import MAX_EVENT_BYTES, OpenLineageSettings

PATH = "/api/v1/lineage"
_TOO_LARGE = f"The body is larger than {MAX_EVENT_BYTES // 2**20} MiB."


class Request(NamedTuple):
    method: str
    path: str
    headers: Mapping[str, str]  # By lower-case name.
    read: Callable[[], bytes]  # The body. It is not touched before the token has been checked.


class Answer(NamedTuple):
    status: HTTPStatus
    message: str
    result: Result | None = None

    @property
    def headers(self) -> dict[str, str]:
        more = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}}.get(self.status, {})
        return {"Content-Type": "text/plain; charset=utf-8", "X-Content-Type-Options": "nosniff", **more}


NOT_YET = Answer(HTTPStatus.SERVICE_UNAVAILABLE, "Atlas does not have the event yet. Send it again.")


def tokens(config: Config) -> dict[str, bytes]:
    """By source."""
    return {
        name: source.token.get_secret_value().encode()
        for name, source in config.sources.items()
        if isinstance(source, OpenLineageSettings) and source.enabled and source.token
    }


def answer(session: Session, request: Request, limits: Limits) -> Answer:
    """Success means that Atlas has what the event completes."""
    # API Gateway puts its stage in front of the path.
    if not request.path.rstrip("/").removesuffix("/batch").endswith(PATH):
        return Answer(HTTPStatus.NOT_FOUND, f"Post OpenLineage events to {PATH}.")
    if request.method != "POST":
        return Answer(HTTPStatus.METHOD_NOT_ALLOWED, "Use POST.")
    session.refresh()
    if not (sources := _authorised(session.config, request.headers.get("authorization", ""))):
        return Answer(HTTPStatus.UNAUTHORIZED, "Send the openlineage source's token as `Authorization: Bearer TOKEN`.")
    body = _body(request)
    if isinstance(body, Answer):
        return body
    result = session.handle({"body": body}, limits, sources)
    outcome = result.outcomes["body"]
    if outcome.verdict is Verdict.UNREADABLE:
        return Answer(HTTPStatus.BAD_REQUEST, outcome.cause, result)
    if outcome.verdict is not Verdict.DONE:
        # The cause is in our log. It names hosts that a job has no need to know.
        return NOT_YET._replace(result=result)
    if result.count("events_dropped"):
        return Answer(HTTPStatus.BAD_REQUEST, "Not OpenLineage, or the source has `lineage: false`.", result)
    return Answer(HTTPStatus.OK, "", result)


def _authorised(config: Config, header: str) -> list[str]:
    scheme, _, token = header.strip().partition(" ")
    offered = token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
    return [name for name, expected in tokens(config).items() if hmac.compare_digest(offered, expected)]


def _body(request: Request) -> bytes | Answer:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        return Answer(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The only content encoding is gzip.")
    body = request.read()
    if encoding == "gzip" and len(body) <= MAX_EVENT_BYTES:
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_EVENT_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            return Answer(HTTPStatus.BAD_REQUEST, "The body is not gzip, though its Content-Encoding says so.")
    return Answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE) if len(body) > MAX_EVENT_BYTES else body
