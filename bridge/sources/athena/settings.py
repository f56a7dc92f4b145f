"""The settings of `type: athena`, and the policy that they need."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from bridge.model.scope import is_glob
from bridge.model.settings import Duration, Texts
from bridge.sources.glue.catalog import DEFAULT_CATALOG, GRANT_ACTIONS, TABLE_ACTIONS, CatalogSettings
from bridge.sources.shared.aws import Json, allow, partition_of

_QUERY_ACTIONS = ["StartQueryExecution", "GetQueryExecution", "GetQueryResults", "StopQueryExecution"]
_CATALOG_ACTIONS = ["athena:GetDataCatalog", "athena:GetDatabase", "athena:GetTableMetadata"]


class BaseAthenaSettings(CatalogSettings):
    catalog: str | None = None
    """A catalog as Athena names it: a federated one, a shared one, or such as `s3tablescatalog/my-bucket`."""
    workgroup: Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9._-]{1,128}$")] = "primary"
    """The workgroup in which to run the `information_schema` queries."""
    output_location: Annotated[str, StringConstraints(pattern=r"^s3://[^/\s]+(/.*)?$")] | None = None
    """Where Athena puts their results, such as `s3://my-results/atlas/`. Needed unless the workgroup says."""
    query_timeout: Duration = timedelta(minutes=5)
    """How long one of those queries may wait and run before it is stopped."""
    tables: bool = True
    """`false` reads only query history, for a catalog whose tables a Glue source syncs."""
    sees_everything: bool = False
    """Treat what is no longer shown as dropped: for a federated catalog, or where Lake Formation cannot be asked."""
    jobs: bool = True
    """Read query history as lineage."""
    history_workgroups: Texts = ("*",)
    """The workgroups whose history to read, with globs."""
    history_window: Duration = timedelta(days=7)
    """How far back the first run reads a workgroup's history. Athena keeps 45 days."""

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
        if not self.tables and not self.reads_history:
            raise ValueError("with `tables` and history both off there is nothing to read: write `enabled: false`")
        if not self.history_workgroups:
            raise ValueError("`history_workgroups` is empty: to read no history, write `jobs: false`")
        return self

    def iam_statements(self) -> Sequence[Json]:
        statements = [*self._for_tables(), *self._for_results()] if self.tables else []
        if self.reads_history:
            workgroups = [self.arn("athena", f"workgroup/{name}") for name in self.history_workgroups]
            statements.append(allow(["athena:ListQueryExecutions", "athena:BatchGetQueryExecution"], workgroups))
            if any(map(is_glob, self.history_workgroups)):
                statements.append(allow(["athena:ListWorkGroups"], ["*"]))
        return statements

    def _for_tables(self) -> list[Json]:
        workgroup = self.arn("athena", f"workgroup/{self.workgroup}")
        statements = [allow([f"athena:{name}" for name in _QUERY_ACTIONS], [workgroup]), allow(GRANT_ACTIONS, ["*"])]
        # Athena reads Glue with the caller's rights. A registered catalog may be another account's, or federated.
        owner = self
        if self.catalog_is_registered:
            statements.append(allow(_CATALOG_ACTIONS, [self.arn("athena", f"datacatalog/{self.catalog_name}")]))
            owner = self.model_copy(update={"account": None, "role_arn": None})
        actions, resources = [*TABLE_ACTIONS], ["catalog", "database/*", "table/*"]
        if "/" in self.catalog_name:
            actions, resources = [*actions, "glue:GetCatalog"], [*resources, "catalog/*"]
        return [*statements, allow(actions, [owner.arn("glue", resource) for resource in resources])]

    def _for_results(self) -> list[Json]:
        if not self.output_location:
            return []
        folder = f"arn:{partition_of(self.region)}:s3:::{self.output_location.removeprefix('s3://').rstrip('/')}"
        return [
            allow(["s3:GetBucketLocation", "s3:ListBucket"], [folder.partition("/")[0]]),
            allow(["s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"], [f"{folder}/*"]),
        ]
