"""The settings of a Glue source, and the permissions that follow from them."""

import re
from collections.abc import Sequence

from bridge.model.scope import is_glob, matches
from bridge.model.settings import Texts
from bridge.sources.glue.catalog import (
    ADMINISTRATORS_ACTION,
    DEFAULT_CATALOG,
    GRANT_ACTIONS,
    S3_TABLES,
    S3_TABLES_ACTIONS,
    TABLE_ACTIONS,
    CatalogSettings,
)
from bridge.sources.shared.aws import Json, allow

_LF_TAG_ACTIONS = ("lakeformation:GetResourceLFTags", "lakeformation:ListLFTags", "lakeformation:SearchTablesByLFTags")


class BaseGlueSettings(CatalogSettings):
    catalog: Texts = ()
    """The catalogs to read, such as `s3tablescatalog/my-bucket`, or `"*"` for all. By default, `awsdatacatalog`."""
    sees_everything: bool = False
    """Set this if the role has DESCRIBE on every database, table and LF-tag value. What is denied counts as dropped."""
    lake_formation: bool = True
    """Read Lake Formation tags (LF-tags), and check its grants before a column is dropped."""
    parameters: Texts = ()
    """Further table and database parameters to show in Atlas, by name, with globs. Secrets are never shown."""
    crawlers: bool = True
    """Draw lineage from what a crawler read to its tables."""
    jobs: bool = True
    """Draw lineage from the sources of visual jobs to their targets."""

    @property
    def is_estate(self) -> bool:
        """Whether it stands for several catalogs. It then reads only the default one itself, if that is among them."""
        return len(self.catalog) > 1 or any(map(is_glob, self.catalog))

    @property
    def own_catalog(self) -> str:
        return DEFAULT_CATALOG if self.is_estate else ("".join(self.catalog).lower() or DEFAULT_CATALOG)

    def asks_for(self, catalog: str) -> bool:
        return (
            any(matches(pattern, catalog) for pattern in self.catalog)
            if self.is_estate
            else catalog == self.own_catalog
        )

    @property
    def reads_crawlers(self) -> bool:
        return self.crawlers and self.lineage and self.asks_for(DEFAULT_CATALOG)

    @property
    def reads_jobs(self) -> bool:
        return self.jobs and self.lineage and self.asks_for(DEFAULT_CATALOG)

    def iam_statements(self) -> Sequence[Json]:
        unscoped = ["glue:GetSchemaVersion"]  # These actions cannot be limited to a resource.
        statements = self._for_catalogs()
        if self.asks_for(DEFAULT_CATALOG):
            statements.append(self._allow(["glue:GetTags"], "catalog", "database/*"))
        if self.lake_formation:
            unscoped += [*_LF_TAG_ACTIONS, *GRANT_ACTIONS, ADMINISTRATORS_ACTION]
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

    def _for_catalogs(self) -> list[Json]:
        further = [] if self.is_default_catalog and not self.is_estate else ["catalog/*"]
        statements = [self._allow(TABLE_ACTIONS, "catalog", *further, "database/*", "table/*")]
        if self.account:  # What another account shares is listed by the caller's own catalog.
            own = f"arn:{self.partition}:glue:{self.region or '*'}:*:catalog"
            statements.append(allow(["glue:GetDatabases"], [own]))
        if further:
            listing = ["glue:GetCatalogs"] if self.is_estate else []
            statements.append(self._allow(["glue:GetCatalog", *listing], "catalog", *further))
        if buckets := [arn for bucket in self._table_buckets() for arn in self.table_bucket_arns(bucket)]:
            statements.append(allow([*S3_TABLES_ACTIONS, "s3tables:ListTagsForResource"], buckets))
        return statements

    def _table_buckets(self) -> list[str]:
        """As IAM's patterns. A glob that may reach into S3 Tables counts from its first wildcard on."""
        stems = (re.sub(r"[*?[].*", "*", pattern.lower()) for pattern in self.catalog)
        inside = (S3_TABLES + "*" if matches(stem, S3_TABLES) else stem for stem in stems)
        return list(dict.fromkeys(stem.removeprefix(S3_TABLES) for stem in inside if stem.startswith(S3_TABLES)))

    def _allow(self, actions: Sequence[str], *resources: str) -> Json:
        return allow(actions, [self.arn("glue", resource) for resource in resources])
