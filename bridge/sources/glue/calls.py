"""Calls to a Glue catalog. Each carries its CatalogId: without one, Glue may answer for another catalog."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bridge.model import Reference
from bridge.sources.glue.catalog import (
    DEFAULT_CATALOG,
    NOT_FOUND,
    account_of,
    catalog_id_of,
    region_of,
    table_reference,
)
from bridge.sources.shared.aws import Aws, AwsError, Json, partition_of

PAGE_SIZE = 100


def list_catalogs(aws: Aws) -> list[str]:
    """The names, such as `a/b`, of the catalogs beside the default one that can hold databases."""
    pages = aws.pages("glue", "GetCatalogs", Recursive=True, HasDatabases=True, MaxResults=1000)
    ids = (catalog.get("CatalogId", "").partition(":") for page in pages for catalog in page["CatalogList"])
    return sorted({name.lower() for account, _, name in ids if name and account == aws.account})


def list_databases(aws: Aws, catalog: Reference) -> Iterator[Json]:
    if catalog.path[0] == DEFAULT_CATALOG and account_of(catalog) != aws.caller_account:
        yield from _other_accounts_databases(aws, catalog)
    else:
        yield from _databases(aws, catalog)


def list_with_shared(aws: Aws) -> Iterator[Json]:
    """The databases of the caller's own account, and those that other accounts share with it."""
    return _databases(aws, table_reference(aws.region, aws.caller_account), ResourceShareType="ALL")


def table_names(aws: Aws, database: Reference) -> set[str]:
    brief = {"AttributesToGet": ["NAME"]} if database.path[0] == DEFAULT_CATALOG else {}
    return {table["Name"].lower() for page in list_tables(aws, database, **brief) for table in page}


def list_tables(aws: Aws, database: Reference, **parameters: Any) -> Iterator[list[Json]]:
    """A page at a time."""
    for page in _pages(aws, "GetTables", database, DatabaseName=database.path[-1], **parameters):
        yield page.get("TableList") or []


def get_database(aws: Aws, database: Reference) -> Json | None:
    """None only if Glue says that it does not exist."""
    return _get(aws, "Database", database)


def get_table(aws: Aws, table: Reference) -> Json | None:
    """None only if Glue says that it does not exist."""
    return _get(aws, "Table", table, DatabaseName=table.path[-2])


def get_tags(aws: Aws, database: Reference) -> Mapping[str, str]:
    """A database's resource tags. Only the default catalog is known to have them."""
    arn = f"arn:{partition_of(region_of(database))}:glue:{database.place}:database/{database.path[-1]}"
    return aws.call("glue", "GetTags", ResourceArn=arn).get("Tags") or {}


def link_target(target: Json | None, home: Reference) -> Reference | None:
    """Where a TargetDatabase or a TargetTable points."""
    if not target:
        return None
    path = [target["DatabaseName"], *filter(None, [target.get("Name")])]
    region, catalog_id = target.get("Region") or region_of(home), target.get("CatalogId") or catalog_id_of(home)
    return table_reference(region, catalog_id, *map(str.lower, path))


def _databases(aws: Aws, catalog: Reference, **parameters: Any) -> Iterator[Json]:
    for page in _pages(aws, "GetDatabases", catalog, **parameters):
        yield from page.get("DatabaseList") or ()


def _other_accounts_databases(aws: Aws, catalog: Reference) -> Iterable[Json]:
    """The owner's catalog lists what its resource policy allows, and the caller's what Lake Formation shares."""
    shared = (definition for definition in list_with_shared(aws) if definition.get("CatalogId") == account_of(catalog))
    found: dict[str, Json] = {}
    denials = []
    for listing in (_databases(aws, catalog), shared):
        try:
            found |= {definition["Name"]: definition for definition in listing}
        except AwsError as error:
            if not error.denied:
                raise
            denials.append(error)
    if denials and not found:
        raise denials[0]
    return found.values()


def _pages(aws: Aws, operation: str, holder: Reference, **parameters: Any) -> Iterator[Json]:
    return aws.pages(
        "glue", operation, region_of(holder), CatalogId=catalog_id_of(holder), MaxResults=PAGE_SIZE, **parameters
    )


def _get(aws: Aws, kind: str, thing: Reference, **parameters: Any) -> Json | None:
    try:
        reply = aws.call(
            "glue", f"Get{kind}", region_of(thing), CatalogId=catalog_id_of(thing), Name=thing.path[-1], **parameters
        )
    except AwsError as error:
        if error.code == NOT_FOUND:
            return None
        raise
    definition: Json = reply[kind]
    return definition
