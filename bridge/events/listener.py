"""Applies events from the configured queues, subscriptions and HTTP endpoint until it is stopped."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from bridge.common.errors import needs_extra
from bridge.config import Config
from bridge.events.endpoint import tokens
from bridge.events.metrics import Metrics
from bridge.events.outcomes import Verdict
from bridge.events.queues import Message, Queue, hide, settle
from bridge.events.server import serving
from bridge.events.session import Limits, Result, Session
from bridge.events.sqs import SqsQueue
from bridge.model import ConfigError, SourceError

log = logging.getLogger("bridge.events")

LEASE_SECONDS = 120
RENEW_EVERY_SECONDS = 40.0
LONGEST_PAUSE_SECONDS = 60.0
STOP_WITHIN_SECONDS = 10
LONGEST_HOLD_SECONDS = 6 * 3600  # SQS lets no message stay invisible for more than 12 hours.


def listen(load: Callable[[], Config], stop: threading.Event) -> None:
    """`load` is called again every few minutes, and when Atlas refuses the login."""
    config = load()
    queues = _queues(config)
    if not queues and not tokens(config):
        raise ConfigError(
            f"{config.origin}: there is nothing to listen to. "
            "Set events.queues or events.subscriptions, or give an openlineage source a token."
        )
    session, metrics = Session(load, config), Metrics()
    with ExitStack() as stack:
        try:
            # With a session of its own, a job's request does not wait for a large database.
            stack.enter_context(serving(Session(load, config), metrics, stop))
        except ConfigError as error:
            if tokens(config) or "http" in config.events.model_fields_set:
                raise
            # Nobody has asked for this port, and a second listener on the same host must still work.
            log.warning("/healthz and /metrics are not served. %s", error)
        pool = stack.enter_context(ThreadPoolExecutor(max(len(queues), 1), "listener"))
        stack.callback(stop.set)
        consumers = [pool.submit(Consumer(queue, session, stop, metrics).run) for queue in queues]
        for consumer in consumers:
            consumer.add_done_callback(lambda _: stop.set())
        stop.wait()
        session.finish_within(STOP_WITHIN_SECONDS)
    for consumer in consumers:
        consumer.result()


def _queues(config: Config) -> list[Queue]:
    queues: list[Queue] = [SqsQueue(url) for url in config.events.queues]
    if config.events.subscriptions:
        with needs_extra("pubsub"):
            from bridge.events.pubsub import Subscription
        queues += [Subscription(name, config.events.google, config.folder) for name in config.events.subscriptions]
    return queues


class Consumer:
    def __init__(self, queue: Queue, session: Session, stop: threading.Event, metrics: Metrics) -> None:
        self._queue, self._session, self._stop, self._metrics = queue, session, stop, metrics

    def run(self) -> None:
        """A queue that cannot be read at the start is a mistake, and raises. Later it is waited for."""
        messages = self._queue.receive(1)
        log.info("Listening to %s", self._queue.name)
        pauses = _pauses()
        while messages or not self._stop.is_set():
            try:
                batch, messages = messages, []
                if batch:
                    with self._metrics.holding(batch):
                        self._work_on(batch)
                if not self._stop.is_set():
                    messages = self._queue.receive(int(self._session.config.events.poll.total_seconds()))
                pauses = _pauses()
            except SourceError as error:
                log.error("%s: %s", self._queue.name, error)
                self._metrics.failures.inc()
                self._stop.wait(next(pauses))

    def _work_on(self, messages: list[Message]) -> None:
        """While Atlas is down the batch is kept and no other is fetched, so no receive attempts are used up."""
        until, pauses = time.monotonic() + LONGEST_HOLD_SECONDS, _pauses()
        while messages and not self._stop.is_set() and time.monotonic() < until:
            with self._leased(messages):
                result = self._session.handle({m.id: m.body for m in messages}, Limits(self._stop.is_set))
            self._metrics.count(result)
            messages = self._settle(messages, result)
            if messages and not self._stop.is_set():
                with self._leased(messages):
                    self._stop.wait(next(pauses))
        if messages:
            hide(self._queue, messages, 0)

    def _settle(self, messages: list[Message], result: Result) -> list[Message]:
        """Returns those that wait for Atlas, or for the next listener."""
        is_paused = result.error is not None or self._stop.is_set()
        waiting = {key for key, outcome in result.outcomes.items() if is_paused and outcome.verdict is Verdict.WAITING}
        settled = settle(self._queue, [message for message in messages if message.id not in waiting], result.outcomes)
        self._metrics.dead_letters.inc(settled.dead_letters)
        if settled.finished:
            self._queue.acknowledge(settled.finished)
        return [message for message in messages if message.id in waiting]

    @contextmanager
    def _leased(self, messages: Sequence[Message]) -> Iterator[None]:
        """Keep the messages from other consumers. If this process dies, they come back within the lease."""
        done = threading.Event()

        def renew() -> None:
            hide(self._queue, messages, LEASE_SECONDS)
            while not done.wait(RENEW_EVERY_SECONDS):
                hide(self._queue, messages, LEASE_SECONDS)

        thread = threading.Thread(target=renew, name="lease")
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _pauses() -> Iterator[float]:
    seconds = 1.0
    while True:
        yield seconds
        seconds = min(seconds * 2, LONGEST_PAUSE_SECONDS)
