"""The HTTP side of the mock BigQuery: a loopback server that records calls and fails them in Google's format."""

import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import inf
from ssl import SSLContext
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from bridge.sandbox.policy_tags import Json
from bridge.sandbox.processes import LOOPBACK

_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


class Request(NamedTuple):
    at: float
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes


@dataclass
class Refusal(Exception):
    status: int
    reason: str
    message: str

    def document(self) -> Json:
        detail = {"message": self.message, "domain": "global", "reason": self.reason}
        return {
            "error": {
                "code": self.status,
                "message": self.message,
                "errors": [detail],
                "status": _STATUSES.get(self.status, "UNKNOWN"),
            }
        }


@dataclass
class _Rule:
    answer: tuple[int, str, str]
    after: int
    until: float
    calls: int = 0


DENIED = (403, "accessDenied", "Access Denied: permission denied on the resource (or it may not exist).")
THROTTLED = (403, "rateLimitExceeded", "Exceeded rate limits: too many api requests per user per method.")
BROKEN = (503, "backendError", "The service is currently unavailable.")


class RestServer:
    """Use it in a `with` block. A subclass gives the answers."""

    def __init__(self, port: int = 0, tls: SSLContext | None = None) -> None:
        self.latency = 0.0
        self.requests: list[Request] = []
        self._refusals: dict[str, _Rule] = {}
        self._lock = threading.Lock()
        self._server = _Server(self, port)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def refuse(self, path: str, answer: tuple[int, str, str] = DENIED, times: float = inf, after: int = 0) -> None:
        """Fail the calls whose path matches a glob."""
        self._refusals[path] = _Rule(answer, after, after + times)

    def allow_all(self) -> None:
        self._refusals.clear()

    def is_denied(self, path: str) -> bool:
        return any(rule.answer == DENIED and fnmatchcase(path, pattern) for pattern, rule in self._refusals.items())

    def answer(self, request: Request) -> Json:
        """May raise Refusal."""
        raise NotImplementedError

    def respond(self, request: Request) -> tuple[int, bytes]:
        with self._lock:
            self.requests.append(request)
            try:
                self._apply_refusals(request)
                return 200, json.dumps(self.answer(request)).encode()
            except Refusal as refusal:
                return refusal.status, json.dumps(refusal.document()).encode()

    def _apply_refusals(self, request: Request) -> None:
        for pattern, rule in self._refusals.items():
            if fnmatchcase(request.path, pattern):
                rule.calls += 1
                if rule.after < rule.calls <= rule.until:
                    raise Refusal(*rule.answer)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, fake: RestServer, port: int) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self.fake = fake


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(time.monotonic(), unquote(url.path), dict(parse_qsl(url.query)), headers, sent)
        status, body = self.server.fake.respond(request)
        time.sleep(self.server.fake.latency)
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=UTF-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
