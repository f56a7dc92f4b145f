"""What `listen` counts, for Prometheus. No metric has a label, so none can show a name or a secret."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge

from bridge.events.queues import Message
from bridge.events.session import Result


class Metrics:
    """Thread-safe."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.failures = self._counter("failures", "Failed tables, events, queue reads and notifications.")
        self.dead_letters = self._counter("dead_letters", "Messages that were sent to a dead-letter queue.")
        self._by_summary_key = {
            "events": self._counter("events", "Events that were read."),
            "changes": self._counter("changes", "Tables, databases and processes that were written."),
            "failures": self.failures,
            "held": self._counter("held_deletes", "Deletes and removals that were held for --allow-deletes."),
            "dropped": self._counter("dropped_events", "Events about what the config does not cover."),
        }
        self._sent_at: dict[object, float] = {}  # Of the oldest message in each batch that is under way.
        age = Gauge(
            "atlas_bridge_event_age_seconds",
            "The age of the oldest message that is being worked on.",
            registry=self.registry,
        )
        age.set_function(self._age)

    def count(self, result: Result) -> None:
        summary = result.summary()
        for key, counter in self._by_summary_key.items():
            counter.inc(summary[key])

    @contextmanager
    def holding(self, messages: Sequence[Message]) -> Iterator[None]:
        """The age grows while a batch waits for Atlas."""
        batch = object()
        self._sent_at[batch] = min(message.sent_at or time.time() for message in messages)
        try:
            yield
        finally:
            del self._sent_at[batch]

    def _age(self) -> float:
        now = time.time()
        return max(now - min(self._sent_at.copy().values(), default=now), 0)

    def _counter(self, name: str, meaning: str) -> Counter:
        return Counter(f"atlas_bridge_{name}", meaning, registry=self.registry)
