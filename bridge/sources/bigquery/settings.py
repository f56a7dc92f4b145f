"""The settings of a source of the type `bigquery`."""

from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from bridge.model.settings import Duration, as_list, written_as
from bridge.sources.shared.google.settings import GoogleSettings, Projects

_Parent = Annotated[
    str, written_as(r"organizations/\d+|projects/[a-z0-9][a-z0-9.:-]*", "organizations/NUMBER or projects/ID")
]


class BaseBigQuerySettings(GoogleSettings):
    jobs: bool = True
    """Read job history as lineage."""
    job_projects: Projects = ()
    """Further projects, or globs, whose jobs write to these ones. A job is recorded in the project that ran it."""
    job_lookback: Duration = timedelta(days=7)
    """How far back the first run reads job history."""
    policy_tags: bool = True
    """Read policy tags. With `false`, no classification is removed from a table that has any."""
    data_profiles: Annotated[tuple[_Parent, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = ()
    """Read the Sensitive Data Protection profiles that belong to these: `organizations/NUMBER` or `projects/ID`."""
    requests_per_second: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The most calls to BigQuery that one process makes. Google allows each account 100: divide it among shards."""
