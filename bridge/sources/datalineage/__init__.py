"""Google's Data Lineage API: what Data Fusion, Vertex AI Pipelines, Dataproc, Dataflow and Composer report."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

from bridge.model.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.shared.google.locations import Locations
from bridge.sources.shared.google.settings import GoogleSettings


def _some(locations: tuple[str, ...]) -> tuple[str, ...]:
    if not locations:
        raise ValueError("name at least one location, such as us or europe-west1")
    return locations


class DataLineageSettings(GoogleSettings):
    """`projects` are those in which jobs run. `include` and `exclude` match `origin` or `origin/job`."""

    locations: Annotated[Locations, AfterValidator(_some)]
    """Where jobs run, such as `us` or `europe-west1`. This API cannot list its locations."""
    bigquery_jobs: bool = False
    """Also draw what BigQuery's own jobs did. Leave it off if a `bigquery` source reads the job history."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("datalineage"):
            from bridge.sources.datalineage.source import DataLineageSource

        return [DataLineageSource(self, context)]
