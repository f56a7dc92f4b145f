"""A model of Ranger tagsync 2.9 following Atlas's Kafka topic, with its default settings. It uses no product code.

    assert tagsync.differences() == []

Tagsync uploads each notification by itself, and never repeats an upload that Admin refused.
"""

import threading
import time
from contextlib import contextmanager

from tests.support.ranger_store import Refusal, TagStore
from tests.support.tagsync_comparison import Comparison
from tests.support.tagsync_mapping import MAPPED_TYPES, resource_of, tag_of


class Tagsync:
    """Ranger's tags for every namespace and Trino instance whose name starts with `namespace`."""

    def __init__(self, topic, namespace):
        self.namespace = namespace
        self.store = TagStore(namespace)
        self.dropped: list[str] = []  # The uploads that Admin refused, with the reasons.
        self.lock = threading.RLock()  # The stand-in for Admin reads from other threads.
        self._topic = topic
        self._position = 0
        self._is_paused = False
        self._is_live: dict[str, bool] = {}  # By guid, for each entity that a notification has named.

    def catch_up(self):
        """Wait for Atlas's tasks, and apply all that it has sent. The other methods do this themselves."""
        with self.lock:
            if self._is_paused:
                return
            self._topic.catch_up()
            unread = self._topic.notifications[self._position :]
            self._position += len(unread)
            for notification in unread:
                if self.namespace in notification.name or notification.guid in self._is_live:
                    self.apply(notification)

    def apply(self, notification):
        operation, type_name, guid, name, is_active, classifications = notification
        if type_name in MAPPED_TYPES:
            self._is_live[guid] = is_active and operation != "ENTITY_DELETE"
        resource = resource_of(type_name, name)
        if resource is None:
            return
        if operation == "ENTITY_DELETE":
            self.store.delete(guid, resource)
        elif is_active and (classifications or operation.startswith("CLASSIFICATION_")):
            try:
                self.store.put(guid, resource, frozenset(map(tag_of, classifications)))
            except Refusal as refusal:
                self.dropped.append(f"{operation} of {name}: {refusal}")

    @contextmanager
    def paused(self):
        """Inside the block tagsync is down, so Ranger falls behind Atlas."""
        self.catch_up()
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def add_service(self, service, kind=None):
        """Create a service now. What Admin refused for it earlier stays lost."""
        with self.lock:
            self.catch_up()
            self.store.add_service(service, kind or service.rpartition("_")[2])

    def remove_service(self, service):
        with self.lock:
            self.catch_up()
            self.store.remove_service(service)

    def service_tags(self, service):
        """Ranger's ServiceTags JSON, as a plug-in downloads it."""
        with self.lock:
            self.catch_up()
            return self.store.service_tags(service)

    def differences(self, namespace=None, *, patience=3.0):
        """One line for each Hive or Trino resource whose tags are not the classifications that Atlas shows.

        It covers the namespaces and instances that start with `namespace`. A request whose client was killed may
        still be running, so a difference counts only once it has lasted for `patience` seconds.
        """
        namespace = namespace or self.namespace
        assert namespace.startswith(self.namespace), f"This model follows {self.namespace}, not {namespace}."
        comparison = Comparison(self._topic.atlas, namespace)
        previous, since = None, None
        while True:
            with self.lock:
                self.catch_up()
                live = {guid for guid, is_live in self._is_live.items() if is_live}
                found = comparison.differences(self.store.tags(), live)
            if found != previous:
                previous, since = found, time.monotonic()
            if not found or time.monotonic() >= since + patience:
                return found
            time.sleep(0.3)

    def assert_in_step(self, namespace=None):
        """Fail with the differences, and with the refused uploads that may explain them."""
        found = self.differences(namespace)
        assert not found, "\n".join(["Ranger differs from Atlas:", *found, "Admin refused:", *self.dropped])
