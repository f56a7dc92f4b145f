"""For `doctor`: a read-only attempt at each permission, and at what hides tags or their events without an error."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from bridge.model import Reference, SourceError
from bridge.sources.base import Probe
from bridge.sources.glue import calls, grants
from bridge.sources.glue.catalog import NOT_FOUND, CatalogSource, child
from bridge.sources.glue.lake_formation import LakeFormation
from bridge.sources.glue.settings import BaseGlueSettings
from bridge.sources.shared.aws import AwsError, Json

_ABSENT = "atlas_bridge_probe"  # IAM is checked before existence, so "not found" shows that a call is allowed.
_READ_ONLY_ADMIN = "make the role a read-only administrator in Lake Formation"


class Probes:
    def __init__(self, source: CatalogSource, settings: BaseGlueSettings) -> None:
        self._source = source
        self._settings = settings
        self._aws = source.aws
        self._lake = LakeFormation(source.aws, source.covers)

    def all(self) -> Iterator[Probe]:
        aws, settings = self._aws, self._settings
        yield Probe("AWS credentials", self._caller, "Sign in to AWS; with `role_arn`, check the role's trust policy.")
        yield _permission("glue:GetDatabases", self._databases)
        yield _permission("glue:GetDatabase", lambda: calls.get_database(aws, self._database))
        yield _permission("glue:GetTables", lambda: self._table)
        yield _permission("glue:GetTable", lambda: calls.get_table(aws, self._table))
        yield self._glue("GetSchemaVersion", SchemaVersionId="00000000-0000-0000-0000-000000000000")
        if settings.is_default_catalog:
            yield _permission("glue:GetTags", lambda: calls.get_tags(aws, self._database))
        if settings.reads_crawlers:
            yield self._glue("GetCrawlers", MaxResults=1)
        if settings.reads_jobs:
            yield self._glue("GetJobs", MaxResults=1)
            yield self._glue("GetJob", JobName=_ABSENT)
        if settings.reads_crawlers or settings.reads_jobs:
            yield _permission("glue:GetConnections", self._connections)
        if settings.lake_formation:
            yield _permission("lakeformation:ListLFTags", self._lake.visible_keys)
            yield _permission("lakeformation:GetResourceLFTags", lambda: self._lake.of_database(self._database))
            yield _permission("lakeformation:SearchTablesByLFTags", self._search)
            yield _permission("lakeformation:GetDataLakePrincipal", lambda: grants.principal(aws))
            yield _permission("lakeformation:ListPermissions", self._grants)
            yield Probe("Lake Formation visibility", self._visibility, f"To see every tag, {_READ_ONLY_ADMIN}.")
        yield Probe("CloudTrail trail", self._trail, "Log management write events in this Region with a trail.")

    def _glue(self, operation: str, **parameters: Any) -> Probe:
        return _permission(f"glue:{operation}", partial(self._aws.call, "glue", operation, **parameters))

    def _caller(self) -> str:
        return f"{self._aws.call('sts', 'GetCallerIdentity')['Arn']} in {self._aws.region}"

    def _databases(self) -> str | None:
        if self._database.path[-1] != _ABSENT:
            return None
        return f"No included database is visible. If there should be one, check `region`, or {_READ_ONLY_ADMIN}."

    @cached_property
    def _database(self) -> Reference:
        names = (definition["Name"] for definition in calls.list_databases(self._aws, self._source.reference()))
        return self._source.reference(next(filter(self._source.covers, names), _ABSENT))

    @cached_property
    def _table(self) -> Reference:
        page = next(calls.list_tables(self._aws, self._database))
        return child(self._database, page[0]["Name"] if page else _ABSENT)

    def _connections(self) -> Json:
        return self._aws.call("glue", "GetConnections", CatalogId=self._aws.account, HidePassword=True, MaxResults=1)

    def _search(self) -> Json | str:
        account = self._aws.account
        tags = self._lake.defined()
        if not tags:
            return "Not tried, since no LF-tag is visible."
        expression = [{"TagKey": tags[0]["TagKey"], "TagValues": tags[0]["TagValues"][:1]}]
        return self._aws.call("lakeformation", "SearchTablesByLFTags", CatalogId=account, Expression=expression)

    def _grants(self) -> str | None:
        if self._table.path[-1] == _ABSENT:
            return "Not tried, since no table is visible."
        grants.hidden_columns(self._aws, self._table, ())
        return None

    def _visibility(self) -> str:
        keys = sorted(self._lake.visible_keys())
        if not keys:
            return f"No LF-tag key is visible. Hidden keys give no error: if any exist, {_READ_ONLY_ADMIN}."
        return f"Visible LF-tag keys ({len(keys)}): {', '.join(keys[:20])}. A key that is missing here is hidden."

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
            if error.code != NOT_FOUND:
                raise
            return None
        return result if isinstance(result, str) else None

    return Probe(
        action, attempt, f"Allow {action} in the IAM policy, and {_READ_ONLY_ADMIN} if it governs the catalog."
    )
