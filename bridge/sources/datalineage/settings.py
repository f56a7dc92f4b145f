"""The settings of a source of the type `datalineage`."""

from typing import Annotated

from pydantic import AfterValidator

from bridge.sources.shared.google.locations import Locations
from bridge.sources.shared.google.settings import GoogleSettings


def _some(locations: tuple[str, ...]) -> tuple[str, ...]:
    if not locations:
        raise ValueError("name at least one location, such as us or europe-west1")
    return locations


class BaseDataLineageSettings(GoogleSettings):
    locations: Annotated[Locations, AfterValidator(_some)]
    """Where jobs run, such as `us` or `europe-west1`. This API cannot list its locations."""
    bigquery_jobs: bool = False
    """Also draw what BigQuery's own jobs did. Leave it off if a `bigquery` source reads the job history."""
