"""The AWS Glue Data Catalog, with Lake Formation tags, crawlers and jobs."""

from collections.abc import Sequence

from bridge.sources.base import Context, Source
from bridge.sources.glue.settings import BaseGlueSettings


class GlueSettings(BaseGlueSettings):
    """One Glue Data Catalog: one account in one Region."""

    def open(self, context: Context) -> Sequence[Source]:
        from bridge.sources.glue.source import GlueSource

        return [GlueSource(self, context)]
