"""The settings of a Glue source, and the permissions that follow from them."""

from collections.abc import Sequence

from bridge.model.settings import Texts
from bridge.sources.glue.catalog import GRANT_ACTIONS, TABLE_ACTIONS, CatalogSettings
from bridge.sources.shared.aws import Json, allow

_LF_TAG_ACTIONS = ("lakeformation:GetResourceLFTags", "lakeformation:ListLFTags", "lakeformation:SearchTablesByLFTags")


class BaseGlueSettings(CatalogSettings):
    lake_formation: bool = True
    """Read Lake Formation tags (LF-tags), and check its grants before a column is dropped."""
    parameters: Texts = ()
    """Further table and database parameters to show in Atlas, by name, with globs. Secrets are never shown."""
    crawlers: bool = True
    """Draw lineage from what a crawler read to its tables."""
    jobs: bool = True
    """Draw lineage from the sources of visual jobs to their targets."""

    @property
    def reads_crawlers(self) -> bool:
        return self.crawlers and self.lineage and self.is_default_catalog

    @property
    def reads_jobs(self) -> bool:
        return self.jobs and self.lineage and self.is_default_catalog

    def iam_statements(self) -> Sequence[Json]:
        catalogs = ["catalog"] if self.is_default_catalog else ["catalog", "catalog/*"]
        unscoped = ["glue:GetSchemaVersion"]  # These actions cannot be limited to a resource.
        statements = [self._allow(TABLE_ACTIONS, *catalogs, "database/*", "table/*")]
        if self.is_default_catalog:
            statements.append(self._allow(["glue:GetTags"], "catalog", "database/*"))
        if self.lake_formation:
            unscoped += [*_LF_TAG_ACTIONS, *GRANT_ACTIONS]
        if self.reads_crawlers:
            unscoped.append("glue:GetCrawlers")
        if self.reads_jobs:
            unscoped.append("glue:GetJobs")
            statements.append(self._allow(["glue:GetJob"], "job/*"))
        if self.reads_crawlers or self.reads_jobs:
            statements.append(self._allow(["glue:GetConnections"], "catalog", "connection/*"))
        statements.append(allow(unscoped, ["*"]))
        if self.role_arn:
            statements.append(allow(["sts:AssumeRole"], [self.role_arn]))
        return statements

    def _allow(self, actions: Sequence[str], *resources: str) -> Json:
        return allow(actions, [self.arn("glue", resource) for resource in resources])
