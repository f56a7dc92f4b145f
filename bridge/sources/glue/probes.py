"""For `doctor`: a read-only attempt at each permission, and at what hides tags or their events without an error."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import groupby
from typing import Any

from bridge.common.text import first_few
from bridge.model import Reference, SourceError
from bridge.sources.base import Probe
from bridge.sources.glue import calls, grants, s3_tables
from bridge.sources.glue.access import Access
from bridge.sources.glue.access_probes import ABSENT, AccessProbes
from bridge.sources.glue.catalog import NOT_FOUND, S3_TABLES, CatalogSource, child
from bridge.sources.glue.lake_formation import LakeFormation
from bridge.sources.glue.settings import BaseGlueSettings
from bridge.sources.shared.aws import AwsError, Json

MOST_KEYS_SHOWN = 50
MOST_VALUES_SHOWN = 20
_NO_ID = "00000000-0000-0000-0000-000000000000"
_READ_ONLY_ADMIN = "make the role a read-only administrator in Lake Formation"
_TRAIL_FIX = (
    "Log management write events in this Region with a trail. "
    "AWS bills for the storage of its logs, and for the events of any trail after the first."
)


class Probes:
    def __init__(self, source: CatalogSource, settings: BaseGlueSettings, access: Access) -> None:
        self._source = source
        self._settings = settings
        self._access = access
        self._aws = source.aws
        self._lake = LakeFormation(source.aws, source.covers)

    def all(self) -> Iterator[Probe]:
        aws, settings = self._aws, self._settings
        yield Probe("AWS credentials", self._caller, "Sign in to AWS; with `role_arn`, check the role's trust policy.")
        yield _permission("glue:GetDatabases", self._databases)
        yield _permission("glue:GetDatabase", lambda: calls.get_database(aws, self._database))
        yield _permission("glue:GetTables", lambda: self._table)
        yield _permission("glue:GetTable", lambda: calls.get_table(aws, self._table))
        yield _permission("glue:GetSchemaVersion", lambda: aws.call("glue", "GetSchemaVersion", SchemaVersionId=_NO_ID))
        if settings.is_default_catalog:
            yield _permission("glue:GetTags", self._tags)
        if self._source.catalog.startswith(S3_TABLES):
            fix = "Give the role the `s3tables:` actions that `doctor --iam-policy` prints."
            yield Probe("S3 Tables", self._s3_table, fix)
        yield from self._for_lineage()
        if settings.lake_formation:
            yield _permission("lakeformation:ListLFTags", self._lake.defined)
            yield _permission("lakeformation:GetResourceLFTags", lambda: self._lake.of_database(self._database))
            yield _permission("lakeformation:SearchTablesByLFTags", self._search)
            yield _permission("lakeformation:GetDataLakePrincipal", lambda: grants.principal(aws))
            yield _permission("lakeformation:ListPermissions", self._grants)
            yield Probe("Lake Formation visibility", self._visibility, f"To see every tag, {_READ_ONLY_ADMIN}.")
        yield from AccessProbes(self._access, self._source.reference(), self._source.covers).all()
        yield Probe("CloudTrail trail", self._trail, _TRAIL_FIX)

    def _for_lineage(self) -> Iterator[Probe]:
        settings = self._settings
        if settings.reads_crawlers:
            yield self._glue("GetCrawlers", MaxResults=1)
        if settings.reads_jobs:
            yield self._glue("GetJobs", MaxResults=1)
            yield self._glue("GetJob", JobName=ABSENT)
        if settings.reads_crawlers or settings.reads_jobs:
            yield self._glue("GetConnections", HidePassword=True, MaxResults=1)

    def _glue(self, operation: str, **parameters: Any) -> Probe:
        call = partial(self._aws.call, "glue", operation, **parameters)
        unused = "Another account's jobs and crawlers can be read only with `role_arn`."
        return _permission(f"glue:{operation}", lambda: unused if self._aws.reads_other_account else call())

    def _caller(self) -> str:
        return f"{self._aws.caller} in {self._aws.region}"

    def _databases(self) -> str | None:
        if self._database.path[-1] != ABSENT:
            return None
        return f"No included database is visible. If there should be one, check `region`, or {_READ_ONLY_ADMIN}."

    @cached_property
    def _database(self) -> Reference:
        """Links have a check of their own."""
        listed = calls.list_databases(self._aws, self._source.reference())
        names = (definition["Name"] for definition in listed if not definition.get("TargetDatabase"))
        return self._source.reference(next(filter(self._source.covers, names), ABSENT))

    @cached_property
    def _table(self) -> Reference:
        page = next(calls.list_tables(self._aws, self._database))
        return child(self._database, page[0]["Name"] if page else ABSENT)

    def _tags(self) -> object:
        try:
            return calls.get_tags(self._aws, self._database)
        except AwsError as error:
            if error.denied and self._aws.reads_other_account:
                return f"Could not read the owner's tags on its databases. LF-tags are read all the same. {error}"
            raise

    def _s3_table(self) -> str | None:
        if ABSENT in (self._database.path[-1], self._table.path[-1]):
            return "Not tried, since no table is visible."
        if not (calls.get_table(self._aws, self._table) or {}).get("StorageDescriptor", {}).get("Columns"):
            return f"No column of {self._table} is shown. Glue may also need s3tables:GetTableData to read its schema."
        try:
            s3_tables.tags_at(self._aws, s3_tables.table_arn(self._aws, self._table))
        except AwsError as error:
            return f"Could not read a table's tags. {error}"
        return None

    def _search(self) -> Json | str:
        account = self._aws.caller_account
        tags = self._lake.defined()
        if not tags:
            return "Not tried, since no LF-tag is visible."
        expression = [{"TagKey": tags[0]["TagKey"], "TagValues": tags[0]["TagValues"][:1]}]
        return self._aws.call("lakeformation", "SearchTablesByLFTags", CatalogId=account, Expression=expression)

    def _grants(self) -> str | None:
        if self._table.path[-1] == ABSENT:
            return "Not tried, since no table is visible."
        grants.hidden_columns(self._access, self._table, ())
        return None

    def _visibility(self) -> str:
        by_key = groupby(sorted(self._lake.visible_tags()), lambda tag: tag.key)
        keys = [f"{key} ({first_few([tag.value for tag in tags], MOST_VALUES_SHOWN)})" for key, tags in by_key]
        if not keys:
            return f"No LF-tag key is visible. Hidden keys give no error: if any exist, {_READ_ONLY_ADMIN}."
        return f"Visible LF-tags: {first_few(keys, MOST_KEYS_SHOWN)}. A key or value that is missing here is hidden."

    def _trail(self) -> str:
        """Only `doctor` makes these calls, so they are not in the policy. A sync needs no trail."""
        need = "Without one, tag changes reach Atlas with the next sync and not by event."
        try:
            for trail in self._aws.call("cloudtrail", "DescribeTrails").get("trailList") or ():
                status = self._aws.call("cloudtrail", "GetTrailStatus", trail.get("HomeRegion"), Name=trail["TrailARN"])
                if status.get("IsLogging"):
                    return f"{trail['Name']} is logging."
        except SourceError as error:
            return f"Could not check for a trail. {need} {error}"
        return f"No trail is logging in this Region. {need}"


def _permission(action: str, call: Callable[[], object]) -> Probe:
    def attempt() -> str | None:
        try:
            result = call()
        except AwsError as error:
            # IAM is asked first, so either answer about a name that does not exist shows that it allows the call.
            if error.code != NOT_FOUND and not (error.by_lake_formation and ABSENT in error.said):
                raise
            return None
        return result if isinstance(result, str) else None

    return Probe(
        action, attempt, f"Allow {action} in the IAM policy, and {_READ_ONLY_ADMIN} if it governs the catalog."
    )
