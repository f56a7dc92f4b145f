"""A loopback HTTP proxy that records requests and injects faults.

    proxy.hook = lambda request: Reply(503) if request.is_write else None

A hook sees each request. It returns None to pass it on, a `Reply` to answer it, or a `Fault`. To rewrite a reply, it
calls `request.forward()` and returns what it likes.
"""

import base64
import json
import re
import socket
import struct
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import urllib3

_HOP_HEADERS = {"connection", "content-length", "host", "keep-alive", "transfer-encoding"}


class Fault(Enum):
    RESET = auto()  # Break the connection; the server never sees the request.
    HANG = auto()  # Say nothing until the proxy is released or closed; the server never sees the request.
    DROP_REPLY = auto()  # The server handles the request, and then the connection breaks.


@dataclass
class Reply:
    """`body` is bytes, or anything else to be sent as JSON."""

    status: int = 200
    body: object = b""
    headers: dict[str, str] | urllib3.HTTPHeaderDict = field(default_factory=dict)

    def json(self):
        return json.loads(self.body)


@dataclass
class Request:
    method: str
    target: str  # The path with its query.
    body: bytes
    headers: urllib3.HTTPHeaderDict = field(repr=False)
    upstream: Callable[["Request"], Reply] = field(repr=False)
    status: int | None = None  # What the client was told, if anything.
    reply_bytes: int = 0  # Of the body that the server sent.

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qs(self.target.partition("?")[2])

    @property
    def is_write(self):
        return self.method not in {"GET", "HEAD"} and "/v2/search/" not in self.path and not self.records_the_sync

    @property
    def records_the_sync(self):
        """Whether it writes the record of the last sync, which even a run that changes nothing may do."""
        if not (self.path.endswith("entity/bulk") and b'"lastSync"' in self.body):
            return False
        return all("lastSync" in entity["attributes"] for entity in self.json()["entities"])

    @property
    def text(self):
        """All that it says. Our records are compressed, which a search of the body would not see through."""
        packed = re.findall(rb'(?:"content": ?"\d:|record\\":\\")([A-Za-z0-9+/=]+)', self.body)
        records = (zlib.decompress(base64.b64decode(each)) for each in packed)
        return b" ".join((self.target.encode(), self.body, *records)).decode()

    @property
    def is_upsert(self):
        """Whether it writes entities of the catalog. The entity that stands for a run does not count."""
        return self.method == "POST" and self.path.endswith("entity/bulk") and b"atlas_bridge_run" not in self.body

    def json(self):
        return json.loads(self.body)

    def forward(self) -> Reply:
        """Send it on, with any change made to `target`, `headers` or `body`."""
        return self.upstream(self)


def first(count, outcome, when=lambda request: True):
    """A hook that gives `outcome` for the first `count` requests that `when` accepts."""
    remaining = threading.Semaphore(count)
    return lambda request: outcome if when(request) and remaining.acquire(blocking=False) else None


class Proxy:
    """Serves at `url` from construction until `close` or the end of a `with` block."""

    def __init__(self, upstream, *, delay=0.0, hook=None):
        self.upstream = upstream.rstrip("/")
        self.delay = delay  # Seconds added to each request.
        self.hook = hook
        self.requests: list[Request] = []
        self._released = threading.Event()
        self._closed = threading.Event()
        self._pool = urllib3.PoolManager(maxsize=64, retries=False, timeout=600)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    @property
    def writes(self):
        """The requests that ask Atlas to change something, whether or not they reached it."""
        return [request for request in self.requests if request.is_write]

    @property
    def requests_of_the_run(self):
        """Without those that a warm connection has already made."""
        return [request for request in self.requests if not request.path.endswith(("typedefs", "admin/session"))]

    def clear(self):
        self.requests.clear()

    def release(self):
        """Break the connections that are hanging."""
        hanging, self._released = self._released, threading.Event()
        hanging.set()

    def close(self):
        self._closed.set()
        self._released.set()
        self._server.shutdown()
        self._server.server_close()
        self._pool.clear()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def handle(self, method, target, body, headers) -> Reply | None:
        """The reply to send, or None to break the connection."""
        request = Request(method, target, body, headers, self._forward)
        self.requests.append(request)
        released = self._released
        if self._closed.wait(self.delay):
            return None
        try:
            outcome = (self.hook and self.hook(request)) or request.forward()
            if outcome is Fault.DROP_REPLY:
                request.forward()
        except urllib3.exceptions.HTTPError:
            outcome = Reply(502)
        if outcome is Fault.HANG:
            released.wait()
        if isinstance(outcome, Fault):
            return None
        request.status = outcome.status
        return outcome

    def _forward(self, request):
        headers = _without(request.headers, {*_HOP_HEADERS, "accept-encoding"})
        url = self.upstream + request.target
        reply = self._pool.urlopen(request.method, url, body=request.body or None, headers=headers, redirect=False)
        request.reply_bytes = len(reply.data)
        return Reply(reply.status, reply.data, reply.headers)


def _without(headers, names):
    return urllib3.HTTPHeaderDict([(name, value) for name, value in headers.items() if name.lower() not in names])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # Tests kill clients and let them time out.

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.proxy.handle(self.command, self.path, body, _without(self.headers, ()))
        if reply is None:
            self._reset()
        else:
            self._send(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _relay

    def _send(self, reply):
        headers, body = _without(reply.headers, _HOP_HEADERS), reply.body
        if not isinstance(body, bytes):
            headers["Content-Type"], body = "application/json", json.dumps(body).encode()
        headers["Content-Length"] = str(len(body))
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _reset(self):
        self.close_connection = True
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
