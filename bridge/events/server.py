"""Serves the OpenLineage endpoint, /healthz and /metrics for `listen`."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from waitress import wasyncore
from waitress.server import create_server

from bridge.events.endpoint import NOT_YET, PATH, Answer, Request, answer, tokens
from bridge.events.metrics import Metrics
from bridge.events.session import Limits, Session
from bridge.model import ConfigError
from bridge.sources.openlineage import MAX_EVENT_BYTES

log = logging.getLogger("bridge.events")

ANSWER_WITHIN_SECONDS = 4.0  # OpenLineage's clients give up after five.
WORK_SECONDS = 25
MOST_UNDER_WAY = 32
THREADS = MOST_UNDER_WAY + 4  # So a probe never queues behind events that wait for Atlas.


class _Requests:
    """An event that takes longer than its client waits is worked on all the same, so a second try finds it done."""

    def __init__(self, session: Session, metrics: Metrics) -> None:
        self._session, self._metrics = session, metrics
        self._places = threading.Semaphore(MOST_UNDER_WAY)
        self.workers = ThreadPoolExecutor(MOST_UNDER_WAY, "http-event")

    def answer(self, request: Request) -> Answer:
        if not self._places.acquire(blocking=False):
            return NOT_YET
        work = self.workers.submit(self._work_on, request, Limits(deadline=time.monotonic() + WORK_SECONDS))
        work.add_done_callback(lambda _: self._places.release())
        return work.result() if wait([work], ANSWER_WITHIN_SECONDS).done else NOT_YET

    def _work_on(self, request: Request, limits: Limits) -> Answer:
        reply = answer(self._session, request, limits)
        if reply.result:
            self._metrics.count(reply.result)
        return reply


def _application(requests: _Requests, metrics: Metrics, stop: threading.Event) -> WSGIApplication:
    def application(environ: WSGIEnvironment, start: StartResponse) -> list[bytes]:
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        if (method, path) == ("GET", "/metrics"):
            start("200 OK", [("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)])
            return [generate_latest(metrics.registry)]
        if (method, path) == ("GET", "/healthz"):
            # It ignores Atlas: a restart cannot end an outage, and would cost the waiting messages a receive attempt.
            reply = Answer(HTTPStatus.SERVICE_UNAVAILABLE, "stopping") if stop.is_set() else Answer(HTTPStatus.OK, "ok")
        else:
            headers = {key[5:].replace("_", "-").lower(): environ[key] for key in environ if key.startswith("HTTP_")}
            body = environ["wsgi.input"].read()  # The server closes it with the answer.
            reply = requests.answer(Request(method, path, headers, lambda: body))
        start(f"{reply.status.value} {reply.status.phrase}", list(reply.headers.items()))
        return [reply.message.encode(errors="replace")]

    return application


@contextmanager
def serving(session: Session, metrics: Metrics, stop: threading.Event) -> Iterator[None]:
    """On leaving, the requests that have begun are finished."""
    requests = _Requests(session, metrics)
    application = _application(requests, metrics, stop)
    host, port = session.config.events.http.host, session.config.events.http.port
    sockets: dict[Any, Any] = {}
    try:
        server = create_server(
            application, sockets, host=host, port=port, max_request_body_size=MAX_EVENT_BYTES + 1, ident="atlas-bridge"
        )
    except (OSError, ValueError) as error:
        raise ConfigError(f"events.http: cannot listen on {host}:{port}: {error}") from None
    server.task_dispatcher.set_thread_count(THREADS)  # Only now, since a failure to bind would leave them running.
    closing = threading.Event()

    def loop() -> None:
        while not closing.is_set():
            wasyncore.loop(timeout=0.5, map=sockets, count=1)
        wasyncore.close_all(sockets)

    thread = threading.Thread(target=loop, name="http")
    thread.start()
    log.info("Serving /healthz and /metrics at http://%s:%d", host, port)
    if tokens(session.config):
        log.info("Taking OpenLineage events at http://%s:%d%s", host, port, PATH)
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=WORK_SECONDS)
        requests.workers.shutdown()
        closing.set()
        thread.join()
