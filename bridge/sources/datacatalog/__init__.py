"""Google's old Data Catalog API, read into the same entities and tags as Dataplex."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.dataplex.annotations import BigQueryAnnotations
from bridge.sources.dataplex.entries import Entries
from bridge.sources.shared.google.settings import GoogleSettings


class DataCatalogSettings(GoogleSettings):
    """For projects in which Data Catalog still answers. Every setting here is also one of `type: dataplex`."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("dataplex"):
            from bridge.sources.datacatalog.service import DataCatalog

        catalog = DataCatalog(self, context)
        return [Entries(self, context, catalog), BigQueryAnnotations(self, context, catalog)]
