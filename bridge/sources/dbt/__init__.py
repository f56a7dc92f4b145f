"""dbt's manifest: what it says of the tables that other sources write, and the SQL from which it builds them."""

from collections.abc import Sequence

from bridge.sources.base import Context, Source
from bridge.sources.dbt.annotations import DbtAnnotations
from bridge.sources.dbt.lineage import DbtLineage
from bridge.sources.dbt.project import Project
from bridge.sources.dbt.settings import BaseDbtSettings


class DbtSettings(BaseDbtSettings):
    """`include` and `exclude` match databases and tables as the warehouse's source names them."""

    def open(self, context: Context) -> Sequence[Source]:
        project = Project(self, context)
        return [DbtLineage(project, context), *(DbtAnnotations(project, context, each) for each in project.catalogs)]
