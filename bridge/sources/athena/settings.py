"""The settings of `type: athena`, and the policy that they need."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from bridge.model.scope import is_glob
from bridge.model.settings import Duration, Texts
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

LINEAGE_BUCKET = "aws-catalog"  # The table bucket in which AWS keeps Glue's lineage events.

_HISTORY_ACTIONS = ["athena:ListQueryExecutions", "athena:BatchGetQueryExecution", "athena:GetPreparedStatement"]
_QUERY_ACTIONS = ["StartQueryExecution", "GetQueryExecution", "GetQueryResults", "StopQueryExecution"]
_CATALOG_ACTIONS = ["athena:GetDataCatalog", "athena:GetDatabase", "athena:GetTableMetadata"]


class BaseAthenaSettings(CatalogSettings):
    catalog: str | None = None
    """The catalog to read, as Athena names it: a federated or shared one, or `s3tablescatalog/my-bucket`."""
    workgroup: Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9._-]{1,128}$")] = "primary"
    """The workgroup in which to run the `information_schema` queries."""
    output_location: Annotated[str, StringConstraints(pattern=r"^s3://[^/\s]+(/.*)?$")] | None = None
    """Where Athena puts query results, such as `s3://my-results/atlas/`. It is needed unless the workgroup sets it."""
    query_timeout: Duration = timedelta(minutes=5)
    """How long one of those queries may wait and run before it is stopped."""
    tables: bool = True
    """`false` reads only query history, for a catalog whose tables a Glue source syncs."""
    sees_everything: bool = False
    """Set this if the role and any connector see every table and column. What they cannot see counts as dropped."""
    jobs: bool = True
    """Read query history as lineage."""
    history_workgroups: Texts = ("*",)
    """The workgroups whose history to read, with globs."""
    history_window: Duration = timedelta(days=7)
    """How far back the first run reads a workgroup's history. Athena keeps 45 days."""
    catalog_lineage: bool = False
    """Read the lineage of Glue and EMR jobs from Glue's lineage table. AWS bills for that table and for the queries."""

    @property
    def own_catalog(self) -> str:
        return self.catalog_name.lower()

    @property
    def reads_catalog_lineage(self) -> bool:
        return self.catalog_lineage and self.lineage

    @property
    def reads_history(self) -> bool:
        return self.jobs and self.lineage

    @property
    def catalog_name(self) -> str:
        """In the letter case that IAM expects."""
        return self.catalog if self.catalog and self.catalog.lower() != DEFAULT_CATALOG else "AwsDataCatalog"

    @property
    def catalog_is_registered(self) -> bool:
        """Whether someone added the catalog to Athena, so that only Athena can tell what it is."""
        return self.catalog_name.lower() != DEFAULT_CATALOG and "/" not in self.catalog_name

    @model_validator(mode="after")
    def _reads_something(self) -> Self:
        if not (self.tables or self.reads_history or self.reads_catalog_lineage):
            raise ValueError("with `tables` and history both off there is nothing to read: write `enabled: false`")
        if not self.history_workgroups:
            raise ValueError("`history_workgroups` is empty: to read no history, write `jobs: false`")
        return self

    def iam_statements(self) -> Sequence[Json]:
        statements = self._for_queries() if self.tables or self.reads_catalog_lineage else []
        statements += self._for_tables() if self.tables else []
        statements += self._for_catalog_lineage() if self.reads_catalog_lineage else []
        if self.reads_history:
            workgroups = [self.arn("athena", f"workgroup/{name}") for name in self.history_workgroups]
            statements.append(allow(_HISTORY_ACTIONS, workgroups))
            if any(map(is_glob, self.history_workgroups)):
                statements.append(allow(["athena:ListWorkGroups"], ["*"]))
        return statements

    def _for_tables(self) -> list[Json]:
        statements: list[Json] = [allow([*GRANT_ACTIONS, ADMINISTRATORS_ACTION], ["*"])]
        if self.own_catalog.startswith(S3_TABLES):
            statements.append(
                allow(S3_TABLES_ACTIONS, self.table_bucket_arns(self.own_catalog.removeprefix(S3_TABLES)))
            )
        # Athena reads Glue with the caller's rights. A registered catalog may be another account's, or federated.
        owner = self
        if self.catalog_is_registered:
            statements.append(allow(_CATALOG_ACTIONS, [self.arn("athena", f"datacatalog/{self.catalog_name}")]))
            owner = self.model_copy(update={"account": None, "role_arn": None})
        actions, resources = [*TABLE_ACTIONS], ["catalog", "database/*", "table/*"]
        if "/" in self.catalog_name:
            actions, resources = [*actions, "glue:GetCatalog"], [*resources, "catalog/*"]
        return [*statements, allow(actions, [owner.arn("glue", resource) for resource in resources])]

    def _for_catalog_lineage(self) -> list[Json]:
        """Rows may be read only in AWS's own table bucket."""
        catalog = S3_TABLES + LINEAGE_BUCKET
        in_glue = ["catalog", "catalog/s3tablescatalog", f"catalog/{catalog}"]
        in_glue += [f"database/{catalog}/lineage", f"table/{catalog}/lineage/events"]
        return [
            allow([*TABLE_ACTIONS, "glue:GetCatalog"], [self.arn("glue", resource) for resource in in_glue]),
            allow([*S3_TABLES_ACTIONS, "s3tables:GetTableData"], self.table_bucket_arns(LINEAGE_BUCKET)),
            allow(["s3tables:GetTable"], [self.arn("s3tables", "bucket/*/table/*")]),
            allow(["lakeformation:GetDataAccess"], ["*"]),
        ]

    def _for_queries(self) -> list[Json]:
        running = allow(
            [f"athena:{name}" for name in _QUERY_ACTIONS], [self.arn("athena", f"workgroup/{self.workgroup}")]
        )
        if not self.output_location:
            return [running]
        folder = f"arn:{self.partition}:s3:::{self.output_location.removeprefix('s3://').rstrip('/')}"
        return [
            running,
            allow(["s3:GetBucketLocation", "s3:ListBucket"], [folder.partition("/")[0]]),
            allow(["s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"], [f"{folder}/*"]),
        ]
