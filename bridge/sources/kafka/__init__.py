"""Kafka topics, with their schemas from a registry."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.kafka.settings import BaseKafkaSettings


class KafkaSettings(BaseKafkaSettings):
    """`include` and `exclude` take topic names."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("kafka"):
            from bridge.sources.kafka.source import KafkaSource
        return [KafkaSource(self, context)]
