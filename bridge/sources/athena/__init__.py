"""Amazon Athena: any of its catalogs through `information_schema`, and its query history as lineage."""

from collections.abc import Sequence

from bridge.sources.athena.settings import BaseAthenaSettings
from bridge.sources.base import Context, Source


class AthenaSettings(BaseAthenaSettings):
    """Tables from `information_schema`, and lineage from views and query history."""

    def open(self, context: Context) -> Sequence[Source]:
        from bridge.sources.athena.source import AthenaSource

        return [AthenaSource(self, context)]
