"""Glue's reads, over moto's catalog: moto has no paging, ignores AttributesToGet and keeps letter case."""

from typing import Any

from moto.glue.models import glue_backends

from bridge.sandbox.aws_calls import Call, Json, Refusal, page

_FIELDS = {
    "NAME": ["Name", "DatabaseName", "CatalogId"],
    "TABLE_TYPE": ["TableType"],
    "TARGET_DATABASE": ["TargetDatabase"],
}


def catalog(call: Call) -> Any:
    return glue_backends[call.catalog][call.region]


def find_database(call: Call, name: str) -> Any:
    if database := catalog(call).databases.get(name.lower()):
        return database
    raise Refusal("EntityNotFoundException", f"Database {name} not found.")


def find_table(call: Call, database: str, name: str) -> Any:
    if table := find_database(call, database).tables.get(name.lower()):
        return table
    raise Refusal("EntityNotFoundException", f"Table {name} not found.")


def column_names(table: Any) -> list[str]:
    definition = table.as_dict()
    columns = (definition.get("StorageDescriptor") or {}).get("Columns") or []
    columns = [*columns, *(definition.get("PartitionKeys") or [])]
    return list(dict.fromkeys(column["Name"].lower() for column in columns if column.get("Name")))


def fold_names(call: Call) -> None:
    """Lower-case the database and table names in a request, as Glue does."""
    params = call.params
    is_about_name = call.operation.endswith(("Database", "Table"))
    for key in ["DatabaseName", "TableName", *(["Name"] if is_about_name else [])]:
        if key in params:
            params[key] = params[key].lower()
    for key in params.keys() & {"DatabaseInput", "TableInput"}:
        params[key]["Name"] = params[key]["Name"].lower()
    if "TablesToDelete" in params:
        params["TablesToDelete"] = [name.lower() for name in params["TablesToDelete"]]


class Glue:
    """Each public method answers the operation of that name."""

    def __init__(self) -> None:
        self.page_size = 100
        self.shares: set[tuple[str, str, str]] = set()  # The owner, the database, and the account that is given it.

    def get_catalogs(self, call: Call) -> Json:
        """A further catalog is one of moto's whose account is `ACCOUNT:NAME`. Its parents hold no database."""
        ids = {name for name in list(glue_backends) if name.startswith(f"{call.account}:")}
        ids = {name for name in ids if glue_backends[name][call.region].databases}
        if not call.params.get("HasDatabases"):
            ids |= {name.partition("/")[0] for name in ids}
        shown = [name for name in ids if "/" not in name or call.params.get("Recursive")]
        return page(call, "CatalogList", shown, _describe_catalog, self.page_size)

    def get_database(self, call: Call) -> Json:
        return {"Database": _describe_database(find_database(call, call.params["Name"]))}

    def get_databases(self, call: Call) -> Json:
        kind = call.params.get("ResourceShareType")
        databases = dict(catalog(call).databases) if kind in (None, "ALL") else {}
        for owner, name, account in self.shares if kind in ("ALL", "FOREIGN") else ():
            if account == call.catalog and (shared := glue_backends[owner][call.region].databases.get(name)):
                databases[f"{name} of {owner}"] = shared
        return self._list(call, "DatabaseList", databases, _describe_database)

    def get_table(self, call: Call) -> Json:
        return {"Table": _describe_table(find_table(call, call.params["DatabaseName"], call.params["Name"]))}

    def get_tables(self, call: Call) -> Json:
        database = find_database(call, call.params["DatabaseName"])
        tables = catalog(call).get_tables(database.name, call.params.get("Expression"))
        return self._list(call, "TableList", {table.name: table for table in tables}, _describe_table)

    def get_column_statistics_for_table(self, call: Call) -> Json:
        """Trino's CREATE TABLE AS needs this, even with statistics off."""
        return {"ColumnStatisticsList": [], "Errors": []}

    def _list(self, call: Call, list_name: str, items: Json, describe: Any) -> Json:
        wanted = call.params.get("AttributesToGet")
        if wanted is not None and "NAME" not in wanted:
            raise Refusal("InvalidInputException", "AttributesToGet must include NAME")
        if call.params.get("MaxResults", 0) > 100:
            raise Refusal("ValidationException", "MaxResults must be at most 100")
        reply = page(call, list_name, items, lambda name: describe(items[name]), self.page_size)
        if wanted and "DEFAULT" not in wanted:
            fields = {field for attribute in wanted for field in _FIELDS.get(attribute, [])}
            reply[list_name] = [{key: item[key] for key in fields & item.keys()} for item in reply[list_name]]
        return reply


def _describe_catalog(catalog_id: str) -> Json:
    return {"CatalogId": catalog_id, "Name": catalog_id.partition(":")[2].rpartition("/")[2]}


def _describe_database(database: Any) -> Json:
    return {key: value for key, value in {**database.as_dict(), **database.input}.items() if value is not None}


def _describe_table(table: Any) -> Json:
    description: Json = table.as_dict()
    if isinstance(storage := description.get("StorageDescriptor"), dict):
        description["StorageDescriptor"] = {"NumberOfBuckets": 0, **storage}  # Trino fails without it.
    return description
