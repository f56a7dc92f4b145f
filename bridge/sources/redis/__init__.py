"""Families of Redis keys."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.redis.settings import BaseRedisSettings


class RedisSettings(BaseRedisSettings):
    """Databases are named `db0`, `db1` and so on."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("redis"):
            from bridge.sources.redis.source import RedisSource
        return [RedisSource(self, context)]
