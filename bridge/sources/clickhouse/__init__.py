"""ClickHouse, over its HTTP interface."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.clickhouse.settings import BaseClickHouseSettings


class ClickHouseSettings(BaseClickHouseSettings):
    """A ClickHouse server, or one of a set of replicas."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("clickhouse"):
            from bridge.sources.clickhouse.source import ClickHouseSource
        return [ClickHouseSource(self, context)]
