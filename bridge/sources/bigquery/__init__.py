"""BigQuery: data sets, tables, their tags, and lineage from definitions and jobs."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.bigquery.settings import BaseBigQuerySettings


class BigQuerySettings(BaseBigQuerySettings):
    """BigQuery. Its databases are named `project.dataset`."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("bigquery"):
            from bridge.sources.bigquery.source import BigQuerySource

        return [BigQuerySource(self, context)]
