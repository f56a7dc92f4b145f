"""Reads the notifications that Atlas sends to its Kafka topic about entities."""

import base64
import gzip
import json
import time
from typing import NamedTuple

import psutil
from confluent_kafka import Consumer, KafkaException, TopicPartition

from tests.support.atlas import AtlasRefusal, Steward

TOPIC = "ATLAS_ENTITIES"
_TIMEOUT = 120
_QUIET = 0.6  # The seconds without a notification after which the tasks are listed.
_STUCK_AFTER = 15  # If no task ends in this many seconds, those that are left never will.


class Notification(NamedTuple):
    operation: str
    type_name: str
    guid: str
    name: str  # The qualified name, which is empty after a partial update.
    is_active: bool
    classifications: list[dict]


class AtlasTopic:
    """Holds every notification that was sent since this process started, in Atlas's order."""

    def __init__(self, sandbox):
        assert sandbox.kafka, (
            "This test follows Atlas's notifications. Start the sandbox with --kafka, and set "
            "ATLAS_BRIDGE_TEST_KAFKA to its broker's host:port as well as ATLAS_BRIDGE_TEST_ATLAS."
        )
        self.atlas = Steward(sandbox.url, sandbox.username, sandbox.password)
        self.notifications: list[Notification] = []
        version = self.atlas.call("GET", "admin/version")["Version"]
        self._has_tasks = not version.startswith(("2.0.", "2.1."))
        self._stuck_tasks = set()
        # The system gives a process's start only to about a second.
        self._since = int((psutil.Process().create_time() - 2) * 1000)
        self._position = None
        self._last_sent = 0.0
        settings = {"group.id": "tests", "enable.auto.commit": False, "fetch.wait.max.ms": 20, "log_level": 0}
        self._consumer = Consumer({"bootstrap.servers": sandbox.kafka, **settings})

    def close(self):
        self._consumer.close()
        self.atlas.client.session.close()

    def catch_up(self):
        """Read all that the requests answered so far have caused, their deferred propagation included.

        Atlas sends after the commit, but before it answers a request or drops a finished task from its list.
        """
        if self._has_tasks:
            self._wait_for_tasks()
        self.read()

    def read(self):
        """Read what has been sent so far."""
        if self._position is None and not self._assign():
            return
        end = self._end()
        deadline = time.monotonic() + _TIMEOUT
        while self._position < end:
            assert time.monotonic() < deadline, f"Kafka did not deliver {TOPIC} up to offset {end}."
            if message := self._consumer.poll(1):
                if message.error():
                    raise KafkaException(message.error())
                self._position = message.offset() + 1
                self._last_sent = message.timestamp()[1] / 1000
                self._keep(json.loads(message.value()))

    def _assign(self):
        """False while there is no topic, since it appears with its first message."""
        topic = self._consumer.list_topics(timeout=_TIMEOUT).topics.get(TOPIC)
        if topic is None or topic.error:
            return False
        assert len(topic.partitions) == 1, f"{TOPIC} keeps its order only if it has one partition."
        end = self._end()
        (first,) = self._consumer.offsets_for_times([TopicPartition(TOPIC, 0, self._since)], _TIMEOUT)
        self._position = first.offset if first.offset >= 0 else end
        self._consumer.assign([TopicPartition(TOPIC, 0, self._position)])
        return True

    def _end(self):
        return self._consumer.get_watermark_offsets(TopicPartition(TOPIC, 0), _TIMEOUT)[1]

    def _keep(self, envelope):
        assert envelope.get("msgSplitCount", 1) == 1, "A notification that is split in parts is not supported."
        if envelope.get("msgCompressionKind") == "GZIP":
            envelope = json.loads(gzip.decompress(base64.b64decode(envelope["message"])))
        message = envelope["message"]
        if entity := message.get("entity"):  # The others are about relationships.
            self.notifications.append(notification(message["operationType"], entity))

    def _wait_for_tasks(self):
        """Wait for the tasks that exist now. Later ones belong to whoever else uses this Atlas."""
        waiting, last_progress = self._open_tasks(), time.monotonic()
        while waiting:
            time.sleep(_QUIET)
            remaining = waiting & self._open_tasks()
            if remaining != waiting:
                waiting, last_progress = remaining, time.monotonic()
            elif time.monotonic() > last_progress + _STUCK_AFTER:
                self._stuck_tasks |= waiting
                return

    def _open_tasks(self):
        deadline = time.monotonic() + _TIMEOUT
        while True:
            self._wait_for_quiet()
            try:
                tasks = self.atlas.call("GET", "admin/tasks") or []
                break
            except AtlasRefusal as refusal:
                # The listing can fail while tasks run.
                if refusal.status != 500 or time.monotonic() > deadline:
                    raise
                time.sleep(_QUIET)
        return {task["guid"] for task in tasks if self._will_run(task)} - self._stuck_tasks

    def _wait_for_quiet(self):
        """On BerkeleyDB, listing the tasks just as one ends can deadlock with it, and leave it PENDING for good.

        A task ends right after it has sent its notifications. An Atlas that others use may never be quiet.
        """
        deadline = time.monotonic() + 10
        self.read()
        while time.time() < self._last_sent + _QUIET and time.monotonic() < deadline:
            time.sleep(0.1)
            self.read()

    def _will_run(self, task):
        # A task that failed goes back to PENDING, but is tried again only when Atlas restarts.
        is_open = task.get("status") in {"PENDING", "IN_PROGRESS"} and not task.get("attemptCount")
        return is_open and task.get("createdTime", 0) >= self._since


def notification(operation, entity):
    """What matters to Ranger in an entity's header. It takes an entity with no status as active."""
    name = (entity.get("attributes") or {}).get("qualifiedName") or ""
    is_active = entity.get("status", "ACTIVE") == "ACTIVE"
    classifications = entity.get("classifications") or []
    return Notification(operation, entity["typeName"], entity["guid"], name, is_active, classifications)
