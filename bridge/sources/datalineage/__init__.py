"""Google's Data Lineage API: what Data Fusion, Vertex AI Pipelines, Dataproc, Dataflow and Composer report."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.datalineage.settings import BaseDataLineageSettings


class DataLineageSettings(BaseDataLineageSettings):
    """`projects` are those in which jobs run. `include` and `exclude` match `origin` or `origin/job`."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("datalineage"):
            from bridge.sources.datalineage.source import DataLineageSource

        return [DataLineageSource(self, context)]
