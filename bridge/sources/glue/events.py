"""What changed, according to the events that the catalog's own do not cover: tags, databases, crawlers and jobs."""

from typing import Any, NamedTuple

from bridge.model import Reference
from bridge.sources.glue.catalog import DEFAULT_CATALOG, Name, account_of, from_arn, names_in
from bridge.sources.glue.s3_tables import bucket_in
from bridge.sources.shared.aws import Json, api_call, dig, tagged_arn, text_at

_TABLE_CALLS = ("CreateTable", "UpdateTable", "DeleteTable", "BatchDeleteTable")
_DATABASE_CALLS = ("CreateDatabase", "UpdateDatabase", "DeleteDatabase")
_S3_TABLES_CALLS = {"CreateNamespace", "DeleteNamespace", "CreateTable", "DeleteTable", "RenameTable"}
_S3_TABLES_CALLS |= {"UpdateTableMetadataLocation"}


class Change(NamedTuple):
    names: tuple[Name, ...] = ()
    everything: bool = False
    catalog: str | None = DEFAULT_CATALOG  # None: any of the account's.
    account: str | None = None  # The catalog's owner, where the event names one.
    crawler: str | None = None
    job: str | None = None
    s3_table: tuple[Reference, str] | None = None  # Its catalog and its ARN, which does not hold its name.


def change_in(event: Json) -> Change | None:
    source, call = event.get("source"), api_call(event)
    if arn := tagged_arn(event):
        return _of_arn(arn)
    if source == "aws.lakeformation" and call:
        return _of_lake_formation_call(*call)
    if source == "aws.s3tables" and call:
        return _of_s3_tables_call(*call)
    if source != "aws.glue":
        return None
    if call:
        return _of_glue_call(*call)
    if str(dig(event, "detail", "state")).lower() != "succeeded":
        return None
    return Change(crawler=text_at(event, "detail", "crawlerName"), job=text_at(event, "detail", "jobName"))


def _of_glue_call(name: str, request: Any) -> Change | None:
    if name in ("TagResource", "UntagResource"):
        return _of_arn(dig(request, "resourceArn"))
    if name in ("CreateJob", "UpdateJob"):
        return Change(job=text_at(request, "jobName") or text_at(request, "name"))
    if name in _DATABASE_CALLS:
        return _in_catalog(request, names_in(dig(request, "name") or dig(request, "databaseInput", "name")))
    if name in _TABLE_CALLS:
        batch = dig(request, "tablesToDelete")
        tables = [dig(request, "name"), dig(request, "tableInput", "name"), *(batch if isinstance(batch, list) else ())]
        return _in_catalog(request, names_in(dig(request, "databaseName"), tables))
    return None


def _of_lake_formation_call(name: str, request: Any) -> Change | None:
    if name not in ("AddLFTagsToResource", "RemoveLFTagsFromResource", "DeleteLFTag"):
        return None
    resource = dig(request, "resource")
    if table := dig(resource, "table") or dig(resource, "tableWithColumns"):
        change = _in_catalog(table, names_in(dig(table, "databaseName"), [dig(table, "name")]))
    else:
        change = _in_catalog(dig(resource, "database"), names_in(dig(resource, "database", "name")))
    # DeleteLFTag names no resource, and CloudTrail drops the parameters of a large call. No tag may be missed.
    return change if change.names else Change(everything=True, catalog=None)


def _of_s3_tables_call(name: str, request: Any) -> Change | None:
    if name in ("TagResource", "UntagResource"):
        return _of_arn(dig(request, "resourceArn"))
    if name not in _S3_TABLES_CALLS or not (found := bucket_in(dig(request, "tableBucketARN"))):
        return None
    namespace, table = dig(request, "namespace"), dig(request, "name")
    namespace = namespace[0] if namespace and isinstance(namespace, list) else namespace
    names = names_in(namespace, [table])
    if name == "RenameTable":
        names += names_in(dig(request, "newNamespaceName") or namespace, [dig(request, "newName") or table])
    return Change(tuple(names), catalog=found[0].path[0], account=account_of(found[0]))


def _in_catalog(holder: Any, names: list[Name]) -> Change:
    account, _, catalog = (text_at(holder, "catalogId") or "").partition(":")
    return Change(tuple(names), catalog=catalog.lower() or DEFAULT_CATALOG, account=account or None)


def _of_arn(arn: Any) -> Change | None:
    if found := bucket_in(arn):
        bucket, table_arn = found
        s3_table = (bucket, table_arn) if table_arn else None
        return Change(everything=not s3_table, catalog=bucket.path[0], s3_table=s3_table)
    if not (named := from_arn(arn)):
        return None
    _, reference = named
    catalog, database, *table = reference.path
    return Change(tuple(names_in(database, table)), catalog=catalog, account=account_of(reference))
