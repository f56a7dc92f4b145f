"""A Kafka cluster as one database, named after its namespace, whose tables are topics."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from bridge.common.text import counted
from bridge.model import Column, Container, Gone, Part, Reference, SourceError, Table, Target, Unreadable
from bridge.model.scope import is_included
from bridge.sources.base import Context, Probe, Source
from bridge.sources.kafka.brokers import Brokers, Topic
from bridge.sources.kafka.registries import Registry, Schema, open_registry
from bridge.sources.kafka.settings import BaseKafkaSettings
from bridge.sources.kafka.shape import KAFKA, SCHEMA, KafkaNaming
from bridge.sources.shared.schemas import SchemaError, nested_columns
from bridge.sources.shared.servers import is_among

DEFAULT_PORT = 9092
PARALLEL_SUBJECTS = 8
_MILLISECONDS_AN_HOUR = 3_600_000
_LARGEST_INT = 2**31 - 1


class KafkaSource(Source):
    shape = KAFKA
    settings: BaseKafkaSettings

    def __init__(self, settings: BaseKafkaSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = KafkaNaming(settings.namespace)
        self._cluster = settings.namespace
        self._brokers = Brokers(settings)
        self._folder = context.folder
        self._include, self._exclude = map(self._topic_patterns, (settings.include, settings.exclude))

    def _topic_patterns(self, patterns: Sequence[str]) -> list[str]:
        return [pattern if "/" in pattern or pattern == self._cluster else f"*/{pattern}" for pattern in patterns]

    def identity(self) -> str:
        return self.settings.identity(self.settings.catalog_id or f"kafka:{self._brokers.cluster_id}")

    def covers(self, database: str, table: str | None = None) -> bool:
        if table and table.startswith("_") and not self.settings.internal_topics:
            return False
        return is_included(self._include, self._exclude, database, table)

    def databases(self) -> Iterable[str]:
        return [self._cluster]

    def database(self, name: str) -> Container | Gone:
        if name != self._cluster:
            raise SourceError(f"The topics of {self.name} are under {self.name}/{self._cluster}, not {name}.")
        return Container(name, attributes={"clusterId": self._brokers.cluster_id})

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterable[Table | Unreadable]:
        found = self.tables_named(database, list(filter(wanted, self._brokers.topic_names())))
        return (item for item in found if not isinstance(item, Gone))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        registry = open_registry(self.settings, self._folder)
        with ThreadPoolExecutor(PARALLEL_SUBJECTS) as pool:
            yield from pool.map(partial(self._read, registry), self._brokers.describe(sorted(set(names))))

    def _read(self, registry: Registry | None, topic: Topic | Gone | Unreadable) -> Table | Gone | Unreadable:
        if not isinstance(topic, Topic):
            return topic
        columns: list[Column] = []
        parts = []
        try:
            for role, schema in self._schemas(registry, topic.name):
                fields = _fields(role, schema)
                columns += fields
                parts.append(self._part(topic.name, role, schema, fields))
        except SourceError as error:
            return Unreadable(topic.name, str(error))
        return Table(
            topic.name,
            tuple(columns),
            attributes=self._attributes(topic),
            parts=tuple(parts),
            all_columns=bool(parts),  # An emptied or wrong registry must not strip every topic of its fields.
            incarnation=topic.id,
        )

    def _schemas(self, registry: Registry | None, topic: str) -> Iterator[tuple[str, Schema]]:
        if registry is None:
            return
        for role, other_names in (("key", ()), ("value", (topic,))):
            subject = f"{topic}-{role}"
            stated = self.settings.subjects.get(subject)
            schema = registry.latest(stated) if stated else registry.latest(subject, *other_names)
            if schema:
                yield role, schema
            elif stated:
                raise SourceError(f"The schema registry has no subject {stated}, which `subjects` names.")

    def _part(self, topic: str, role: str, schema: Schema, fields: Sequence[Column]) -> Part:
        targets = tuple(Target(self._cluster, topic, field.name, field.parents) for field in fields)
        attributes = {"subject": schema.subject, "format": schema.format, "schemaVersion": schema.version}
        return Part(SCHEMA, role, attributes, {"fields": targets})

    def _attributes(self, topic: Topic) -> dict[str, Any]:
        deletes = "delete" in (topic.config.get("cleanup.policy") or "delete")
        milliseconds, size = (topic.config.get(key) if deletes else "-1" for key in ("retention.ms", "retention.bytes"))
        return {
            "topic": topic.name,
            "uri": topic.name,
            "partitionCount": topic.partitions,
            "replicationFactorLocal": topic.replicas,
            "retentiontimeLocalInHrs": _hours(int(milliseconds)) if milliseconds else None,
            "retentionBytesLocal": int(size) if size else None,
        }

    def owns(self, reference: Reference) -> bool:
        servers = ",".join(self.settings.bootstrap_servers).split(",")
        return reference.system == "kafka" and is_among(reference.place, servers, DEFAULT_PORT)

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        return (self._cluster, path[-1]) if path and path[:-1] in ((), (self._cluster,)) else None

    def probes(self) -> Iterator[Probe]:
        yield Probe("Describe topics", self._probe_topics, "Allow Describe and DescribeConfigs on the topics.")
        if registry := open_registry(self.settings, self._folder):
            yield Probe("Read the schema registry", registry.check, "Grant read access to the subjects.")

    def _probe_topics(self) -> str:
        names = [name for name in self._brokers.topic_names() if self.covers(self._cluster, name)]
        for topic in self._brokers.describe(names):
            if isinstance(topic, Unreadable):
                raise SourceError(f"{topic.name}: {topic.cause}")
        return counted(len(names), "topic")


def _fields(role: str, schema: Schema) -> tuple[Column, ...]:
    try:
        return nested_columns(schema.text, schema.format, schema.references, root=role, tags=schema.tags)
    except SchemaError as error:
        raise SourceError(f"Subject {schema.subject}, version {schema.version}: {error}") from None


def _hours(milliseconds: int) -> int:
    """Rounded up, with -1 for no limit."""
    hours = -(-milliseconds // _MILLISECONDS_AN_HOUR)
    return hours if milliseconds >= 0 and hours <= _LARGEST_INT else -1
