"""MongoDB collections, with fields from their validators and from a sample."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.mongodb.settings import BaseMongoSettings


class MongoSettings(BaseMongoSettings):
    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("mongodb"):
            from bridge.sources.mongodb.source import MongoSource
        return [MongoSource(self, context)]
