"""The settings of a source of the type `bigquery`."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from bridge.model.settings import Duration
from bridge.sources.shared.google.settings import GoogleSettings, Projects


class BaseBigQuerySettings(GoogleSettings):
    jobs: bool = True
    """Read job history as lineage."""
    job_projects: Projects = ()
    """Further projects whose jobs write to these ones. A job is recorded in the project that ran it."""
    job_lookback: Duration = timedelta(days=7)
    """How far back the first run reads job history."""
    policy_tags: bool = True
    """Read policy tags. With `false`, a table that has some keeps all the tags that it has in Atlas."""
    requests_per_second: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The most calls to BigQuery that one process makes. Google allows each account 100: divide it among shards."""
