"""Serves the OpenLineage endpoint for `listen`."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server

from bridge.events.endpoint import NOT_YET, PATH, Answer, Request, answer
from bridge.events.session import Limits, Session
from bridge.model import ConfigError
from bridge.sources.openlineage import MAX_EVENT_BYTES

log = logging.getLogger("bridge.events")

ANSWER_WITHIN_SECONDS = 4.0  # OpenLineage's clients give up after five.
WORK_SECONDS = 25
MOST_UNDER_WAY = 32


class _Requests:
    """An event that takes longer than its client waits is worked on all the same, so a second try finds it done."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._places = threading.Semaphore(MOST_UNDER_WAY)
        self.workers = ThreadPoolExecutor(MOST_UNDER_WAY, "http-event")

    def answer(self, request: Request) -> Answer:
        if not self._places.acquire(blocking=False):
            return NOT_YET
        work = self.workers.submit(answer, self._session, request, Limits(deadline=time.monotonic() + WORK_SECONDS))
        work.add_done_callback(lambda _: self._places.release())
        return work.result() if wait([work], ANSWER_WITHIN_SECONDS).done else NOT_YET


@contextmanager
def serving(session: Session) -> Iterator[None]:
    """On leaving, the requests that have begun are finished."""
    requests = _Requests(session)

    def application(environ: WSGIEnvironment, start: StartResponse) -> list[bytes]:
        headers = {key[5:].replace("_", "-").lower(): environ[key] for key in environ if key.startswith("HTTP_")}
        body = environ["wsgi.input"].read()  # The server closes it with the answer.
        reply = requests.answer(Request(environ["REQUEST_METHOD"], environ["PATH_INFO"], headers, lambda: body))
        start(f"{reply.status.value} {reply.status.phrase}", list(reply.headers.items()))
        return [reply.message.encode(errors="replace")]

    host, port = session.config.events.http.host, session.config.events.http.port
    sockets: dict[Any, Any] = {}
    try:
        server = create_server(
            application, sockets, host=host, port=port, max_request_body_size=MAX_EVENT_BYTES + 1, ident="atlas-bridge"
        )
    except (OSError, ValueError) as error:
        raise ConfigError(f"events.http: cannot listen on {host}:{port}: {error}") from None
    closing = threading.Event()

    def loop() -> None:
        while not closing.is_set():
            wasyncore.loop(timeout=0.5, map=sockets, count=1)
        wasyncore.close_all(sockets)

    thread = threading.Thread(target=loop, name="http")
    thread.start()
    log.info("Taking OpenLineage events at http://%s:%d%s", host, port, PATH)
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=WORK_SECONDS)
        requests.workers.shutdown()
        closing.set()
        thread.join()
