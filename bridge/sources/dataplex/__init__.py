"""Google's catalog (Dataplex, also called Knowledge Catalog): entries, aspects and glossary terms."""

from collections.abc import Sequence

from bridge.model.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.dataplex.annotations import BigQueryAnnotations
from bridge.sources.dataplex.entries import Entries
from bridge.sources.shared.google.locations import Locations
from bridge.sources.shared.google.settings import GoogleSettings


class DataplexSettings(GoogleSettings):
    """`include` and `exclude` match `project.dataset` for BigQuery, and `project.location.group` for other entries."""

    locations: Locations = ()
    """Only these, such as `us`, `europe-west1` or `global`. Empty means all, which costs 40 or more calls a project."""
    terms: bool = True
    """Read glossaries and the terms attached to entries. It costs one more call for each entry."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("dataplex"):
            from bridge.sources.dataplex.service import DataplexCatalog

        catalog = DataplexCatalog(self, context.folder)
        return [Entries(self, context, catalog), BigQueryAnnotations(self, context, catalog)]
