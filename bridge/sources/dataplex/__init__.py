"""Google's catalog (Dataplex, also called Knowledge Catalog): entries, aspects and glossary terms."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.dataplex.annotations import BigQueryAnnotations
from bridge.sources.dataplex.entries import Entries
from bridge.sources.dataplex.settings import BaseDataplexSettings


class DataplexSettings(BaseDataplexSettings):
    """`include` and `exclude` match `project.dataset` for BigQuery, and `project.location.group` for other entries."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("dataplex"):
            from bridge.sources.dataplex.service import DataplexCatalog

        catalog = DataplexCatalog(self, context.folder)
        return [Entries(self, context, catalog), BigQueryAnnotations(self, context, catalog)]
