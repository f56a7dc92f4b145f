"""Whether Lake Formation may be hiding a column from us. Glue leaves such a column out and gives no sign of it.

`IsRegisteredWithLakeFormation` is about the table's location, `GetUnfilteredTableMetadata` is for query engines that
the account has authorised, and `AnalyzeAccess` is for administrators. Any caller may list its own grants.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from bridge.model import Reference, SourceError
from bridge.sources.glue.access import TO_SEE_EVERYTHING, Access
from bridge.sources.glue.calls import get_database, get_table, link_target
from bridge.sources.glue.catalog import GRANT_ACTIONS, account_of, catalog_id_of, child, parent, region_of
from bridge.sources.glue.emulator import Emulator
from bridge.sources.shared.aws import Aws, AwsError, Json


def hidden_columns(access: Access, table: Reference, names: Collection[str]) -> list[str]:
    """Those of the names that our grants on the table, or the share by which our account has it, leave out."""
    aws = access.aws
    us = principal(aws)
    if us is None:
        return []
    table = _behind_links(aws, table)
    # With a principal the reply has what LF-tags grant too, but no data filters. Without one it is the reverse.
    ours = _grants_on(aws, table, Principal={"DataLakePrincipalIdentifier": us})
    explicit = _grants_on(aws, table, IncludeRelated="TRUE")
    ours += [grant for grant in explicit if _holder(grant) == us]
    shares = [grant for grant in explicit if _is_share_with(us, grant, table)]
    if names and not shares and account_of(table) != aws.caller_account and not access.sees_everything:
        raise SourceError(f"Only an administrator sees which columns another account shares. {TO_SEE_EVERYTHING}")
    return [name for name in names if _leave_out(ours, name) or _leave_out(shares, name)]


@contextmanager
def with_advice(setting: str) -> Iterator[None]:
    """Lake Formation can refuse what IAM allows, in the same words. `setting` is the one that turns the check off."""
    try:
        yield
    except AwsError as error:
        raise AwsError(
            f"{str(error).rstrip('.')}. To drop a column, the role needs {' and '.join(GRANT_ACTIONS)}, and may need "
            f"to be a read-only administrator in Lake Formation. If that is not in use, set `{setting}`.",
            error.code,
        ) from None


def principal(aws: Aws) -> str | None:
    """The caller as grants name it. STS gives only a session, without its role's path. None on moto."""
    try:
        return str(aws.call("lakeformation", "GetDataLakePrincipal")["Identity"])
    except AwsError as error:
        if Emulator(aws).lacks_call(error):
            return None
        raise


def _grants_on(aws: Aws, table: Reference, **parameters: Any) -> list[Json]:
    resource = {"Table": {"CatalogId": catalog_id_of(table), "DatabaseName": table.path[-2], "Name": table.path[-1]}}
    pages = aws.pages("lakeformation", "ListPermissions", region_of(table), Resource=resource, **parameters)
    return [grant for page in pages for grant in page.get("PrincipalResourcePermissions") or ()]


def _behind_links(aws: Aws, table: Reference) -> Reference:
    """A resource link shows what the grants on its target allow."""
    if database := link_target((get_database(aws, parent(table)) or {}).get("TargetDatabase"), table):
        return child(database, table.path[-1])
    return link_target((get_table(aws, table) or {}).get("TargetTable"), table) or table


def _holder(grant: Json) -> str:
    return str(grant["Principal"]["DataLakePrincipalIdentifier"])


def _is_share_with(us: str, grant: Json, table: Reference) -> bool:
    account, holder = us.split(":")[4], _holder(grant)
    return account != account_of(table) and (holder == account or ":organizations:" in holder)


def _leave_out(grants: list[Json], name: str) -> bool:
    """Only a SELECT on some columns hides any. Without one, we see the table by IAM, DESCRIBE or as administrator."""
    selects = [grant["Resource"] for grant in grants if {"SELECT", "ALL"} & {*grant.get("Permissions", ())}]
    return bool(selects) and not any(_covers(resource, name) for resource in selects)


def _covers(resource: Json, name: str) -> bool:
    """The grant of a data filter does not say which columns that has, so it vouches for none."""
    columns = resource.get("TableWithColumns")
    if columns is None:
        return "Table" in resource
    if "ColumnWildcard" in columns:
        return name not in map(str.lower, columns["ColumnWildcard"].get("ExcludedColumnNames", ()))
    return name in map(str.lower, columns.get("ColumnNames", ()))
