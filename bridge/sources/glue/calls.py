"""Calls to a Glue catalog. Each carries its CatalogId: without one, Glue may answer for another catalog."""

from collections.abc import Iterator, Mapping
from typing import Any

from bridge.model import Reference
from bridge.sources.glue.catalog import DEFAULT_CATALOG, NOT_FOUND, catalog_id_of, region_of, table_reference
from bridge.sources.shared.aws import Aws, AwsError, Json, partition_of

PAGE_SIZE = 100


def list_databases(aws: Aws, catalog: Reference) -> Iterator[Json]:
    for page in _pages(aws, "GetDatabases", catalog):
        yield from page.get("DatabaseList") or ()


def list_tables(aws: Aws, database: Reference) -> Iterator[list[Json]]:
    """A page at a time."""
    for page in _pages(aws, "GetTables", database, DatabaseName=database.path[-1]):
        yield page.get("TableList") or []


def get_database(aws: Aws, database: Reference) -> Json | None:
    """None only if Glue says that it does not exist."""
    return _get(aws, "Database", database)


def get_table(aws: Aws, table: Reference) -> Json | None:
    """None only if Glue says that it does not exist."""
    return _get(aws, "Table", table, DatabaseName=table.path[-2])


def get_tags(aws: Aws, database: Reference) -> Mapping[str, str]:
    """A database's resource tags. Only the default catalog is known to have them."""
    if database.path[0] != DEFAULT_CATALOG:
        return {}
    arn = f"arn:{partition_of(region_of(database))}:glue:{database.place}:database/{database.path[-1]}"
    return aws.call("glue", "GetTags", ResourceArn=arn).get("Tags") or {}


def link_target(target: Json | None, home: Reference) -> Reference | None:
    """Where a TargetDatabase or a TargetTable points."""
    if not target:
        return None
    path = [target["DatabaseName"], *filter(None, [target.get("Name")])]
    region, catalog_id = target.get("Region") or region_of(home), target.get("CatalogId") or catalog_id_of(home)
    return table_reference(region, catalog_id, *map(str.lower, path))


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
