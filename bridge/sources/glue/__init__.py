"""The AWS Glue Data Catalog, with Lake Formation tags, crawlers and jobs."""

from collections.abc import Mapping, Sequence

from bridge.sources.base import Context, Source, SourceSettings
from bridge.sources.glue.settings import BaseGlueSettings


class GlueSettings(BaseGlueSettings):
    """The Glue Data Catalog of one account in one Region."""

    def open(self, context: Context) -> Sequence[Source]:
        from bridge.sources.glue.source import GlueSource

        return [GlueSource(self, context)] if self.asks_for(self.own_catalog) else []

    def discover(self, configured: Mapping[str, SourceSettings]) -> Mapping[str, SourceSettings]:
        if not self.is_estate:
            return {}
        from bridge.sources.glue.estate import further_sources

        return further_sources(self, configured)
