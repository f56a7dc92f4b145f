"""Questions to the brokers. Nothing here consumes, produces or creates a topic."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource  # type: ignore[attr-defined]

from bridge.common.batching import batched
from bridge.model import Gone, SourceError, Unreadable
from bridge.sources.kafka.settings import BaseKafkaSettings

TOPICS_PER_REQUEST = 500
_NO_TOPIC_ID = "A" * 22  # From brokers before 2.8.
_DENIED = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)


class Topic(NamedTuple):
    name: str
    id: str | None
    partitions: int
    replicas: int
    config: Mapping[str, str | None]


class Brokers:
    def __init__(self, settings: BaseKafkaSettings) -> None:
        self._settings = settings
        self._seconds = settings.timeout.total_seconds()
        self._connection_errors: list[str] = []

    @cached_property
    def _admin(self) -> AdminClient:
        errors = self._connection_errors

        def note(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                errors[:] = [error.str()]

        return AdminClient(
            {
                "client.id": "atlas-bridge",
                "enable.metrics.push": False,
                "log_level": 0,
                **{name: value.get_secret_value() for name, value in self._settings.client.items()},
                "bootstrap.servers": ",".join(self._settings.bootstrap_servers),
                "allow.auto.create.topics": False,
                "error_cb": note,  # type: ignore[dict-item]
            }
        )

    @cached_property
    def cluster_id(self) -> str | None:
        with self._translated():
            found = self._admin.describe_cluster(request_timeout=self._seconds).result()
        return str(found.cluster_id) if found.cluster_id else None

    def topic_names(self) -> list[str]:
        """Topics that may not be described are left out without an error."""
        with self._translated():
            return sorted(self._admin.list_topics(timeout=self._seconds).topics)

    def describe(self, names: Sequence[str]) -> Iterator[Topic | Gone | Unreadable]:
        for batch in batched(names, TOPICS_PER_REQUEST):
            yield from self._describe(batch)

    def _describe(self, names: list[str]) -> Iterator[Topic | Gone | Unreadable]:
        resources = {name: ConfigResource("TOPIC", name) for name in names}
        with self._translated():
            topics = self._admin.describe_topics(TopicCollection(names), request_timeout=self._seconds)
            configs = self._admin.describe_configs(list(resources.values()), request_timeout=self._seconds)
        for name in names:
            try:
                found, entries = topics[name].result(), configs[resources[name]].result()
            except KafkaException as error:
                # A broker checks access first, so this answer is never given for a topic that is denied.
                gone = error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART
                yield Gone(name) if gone else Unreadable(name, self._cause(error))
                continue
            topic_id = str(found.topic_id)
            # A reassignment adds replicas to some partitions for a while.
            replicas = min((len(partition.replicas) for partition in found.partitions), default=0)
            config = {key: entry.value for key, entry in entries.items()}
            yield Topic(name, None if topic_id == _NO_TOPIC_ID else topic_id, len(found.partitions), replicas, config)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise SourceError(self._cause(error)) from None

    def _cause(self, exception: KafkaException) -> str:
        error = exception.args[0]
        if error.code() in _DENIED:
            return "Kafka denied access. Allow Describe and DescribeConfigs on the topic."
        if error.code() in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT):
            self._admin.poll(0)
            cause = self._connection_errors[0] if self._connection_errors else error.str()
            return f"Kafka cannot be reached: {cause}. Check `bootstrap_servers` and `client`."
        return f"Kafka: {error.str()}"
