"""Lake Formation's LF-tags, with the inheritance and searches that moto lacks."""

from collections import defaultdict
from typing import Any

from bridge.sandbox.aws_calls import Call, Json, Refusal, page
from bridge.sandbox.aws_glue import catalog, column_names, find_database, find_table

Tags = dict[str, str]

_MAX_SEARCH_VALUES = 50


class LakeFormation:
    """Each public method that takes a call answers the operation of that name."""

    def __init__(self) -> None:
        self.page_size = 100
        # AWS does not say whether a search finds a table that is tagged only on a column.
        self.search_finds_columns = True
        self._definitions: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
        # Keyed by moto's objects, so a database or table that is dropped and made again starts untagged.
        self._tags: dict[Any, Tags] = defaultdict(dict)
        self._column_tags: dict[Any, dict[str, Tags]] = defaultdict(dict)

    def forget_dropped_columns(self, table: Any) -> None:
        for name in self._column_tags[table].keys() - column_names(table):
            del self._column_tags[table][name]

    def get_data_lake_principal(self, call: Call) -> Json:
        return {"Identity": f"arn:aws:iam::{call.account}:role/sandbox"}

    def create_lf_tag(self, call: Call) -> Json:
        key = call.params["TagKey"].lower()
        if key in self._keys(call):
            raise Refusal("InvalidInputException", "Tag key already exists")
        self._keys(call)[key] = _lower(call.params["TagValues"])
        return {}

    def get_lf_tag(self, call: Call) -> Json:
        key = call.params["TagKey"].lower()
        return _pair(call, key, self._values(call, key))

    def list_lf_tags(self, call: Call) -> Json:
        keys = {} if call.params.get("ResourceShareType") == "FOREIGN" else self._keys(call)
        return page(call, "LFTags", keys, lambda key: _pair(call, key, keys[key]), self.page_size)

    def update_lf_tag(self, call: Call) -> Json:
        key = call.params["TagKey"].lower()
        removed = _lower(call.params.get("TagValuesToDelete", []))
        values = _lower([*self._values(call, key), *call.params.get("TagValuesToAdd", [])])
        if any(tags.get(key) in removed for tags in self._all_assignments(call)):
            raise Refusal("InvalidInputException", "A value that is attached to a resource cannot be deleted")
        self._keys(call)[key] = [value for value in values if value not in removed]
        return {}

    def delete_lf_tag(self, call: Call) -> Json:
        key = call.params["TagKey"].lower()
        self._values(call, key)
        del self._keys(call)[key]
        for tags in self._all_assignments(call):
            tags.pop(key, None)
        return {}

    def add_lf_tags_to_resource(self, call: Call) -> Json:
        assignments = self._assignments(call)
        valid, failures = self._check_pairs(call)
        for tags in assignments:
            tags.update(valid)
        return {"Failures": failures}

    def remove_lf_tags_from_resource(self, call: Call) -> Json:
        assignments = self._assignments(call)
        valid, failures = self._check_pairs(call)
        for tags in assignments:
            for key, _ in tags.items() & valid.items():
                del tags[key]
        return {"Failures": failures}

    def get_resource_lf_tags(self, call: Call) -> Json:
        database, table, columns = _resource(call)
        if table is None:
            return _without_empty({"LFTagOnDatabase": _pairs(call, self._tags[database])})
        inherit = not call.params.get("ShowAssignedLFTags")
        return self._describe_tags(call, database, table, columns or column_names(table), inherit)

    def search_databases_by_lf_tags(self, call: Call) -> Json:
        wanted, databases = self._expression(call), catalog(call).databases

        def describe(name: str) -> Json | None:
            tags = self._tags[databases[name]]
            if not _matches(tags, wanted):
                return None
            return {"Database": {"CatalogId": call.catalog, "Name": name}, "LFTags": _pairs(call, tags)}

        return page(call, "DatabaseList", databases, describe, self.page_size)

    def search_tables_by_lf_tags(self, call: Call) -> Json:
        wanted = self._expression(call)
        tables = {
            f"{database.name}\0{table.name}": (database, table)
            for database in catalog(call).databases.values()
            for table in database.tables.values()
        }

        def describe(name: str) -> Json | None:
            database, table = tables[name]
            on_table = self._tags[database] | self._tags[table]
            on_columns = self._column_tags[table].values() if self.search_finds_columns else ()
            if not any(_matches(on_table | tags, wanted) for tags in [on_table, *on_columns]):
                return None
            found = {"CatalogId": call.catalog, "DatabaseName": database.name, "Name": table.name}
            return {"Table": found, **self._describe_tags(call, database, table, column_names(table), inherit=True)}

        return page(call, "TableList", tables, describe, self.page_size)

    def _describe_tags(self, call: Call, database: Any, table: Any, columns: list[str], inherit: bool) -> Json:
        on_table = (self._tags[database] if inherit else {}) | self._tags[table]
        on_columns = {name: (on_table if inherit else {}) | self._column_tags[table].get(name, {}) for name in columns}
        return _without_empty(
            {
                "LFTagOnDatabase": _pairs(call, self._tags[database]),
                "LFTagsOnTable": _pairs(call, on_table),
                "LFTagsOnColumns": [
                    {"Name": name, "LFTags": _pairs(call, tags)} for name, tags in on_columns.items() if tags
                ],
            }
        )

    def _keys(self, call: Call) -> dict[str, list[str]]:
        """All of an account's catalogs share them."""
        return self._definitions[call.catalog.partition(":")[0], call.region]

    def _values(self, call: Call, key: str) -> list[str]:
        if key not in self._keys(call):
            raise Refusal("EntityNotFoundException", "Tag key does not exist")
        return self._keys(call)[key]

    def _expression(self, call: Call) -> dict[str, list[str]]:
        wanted = {item["TagKey"].lower(): _lower(item["TagValues"]) for item in call.params["Expression"]}
        for key, values in wanted.items():
            self._values(call, key)
            if len(values) > _MAX_SEARCH_VALUES:
                raise Refusal("InvalidInputException", f"At most {_MAX_SEARCH_VALUES} values are allowed")
        return wanted

    def _check_pairs(self, call: Call) -> tuple[Tags, list[Json]]:
        valid, failures = {}, []
        for pair in call.params["LFTags"]:
            key, values = pair["TagKey"].lower(), _lower(pair["TagValues"])
            if len(values) != 1:
                raise Refusal("InvalidInputException", "A resource holds one value for each key")
            if values[0] in self._keys(call).get(key, []):
                valid[key] = values[0]
            else:
                error = {"ErrorCode": "EntityNotFoundException", "ErrorMessage": "Tag or tag value does not exist"}
                failures.append({"LFTag": pair, "Error": error})
        return valid, failures

    def _assignments(self, call: Call) -> list[Tags]:
        database, table, columns = _resource(call)
        if columns:
            return [self._column_tags[table].setdefault(name, {}) for name in columns]
        return [self._tags[table or database]]

    def _all_assignments(self, call: Call) -> list[Tags]:
        assignments = []
        for database in catalog(call).databases.values():
            assignments.append(self._tags[database])
            for table in database.tables.values():
                assignments += [self._tags[table], *self._column_tags[table].values()]
        return assignments


def _resource(call: Call) -> tuple[Any, Any, list[str]]:
    """The database, table (or None) and columns that a call names."""
    resources: dict[str, Json] = call.params["Resource"]
    kind = next(iter(resources), "")
    resource = resources.get(kind, {})
    if kind not in {"Database", "Table", "TableWithColumns"} or "Name" not in resource:
        raise Refusal("InvalidInputException", "The resource must be a database, a table or its columns")
    if "CatalogId" in resource:
        call.params["CatalogId"] = resource["CatalogId"]
    if kind == "Database":
        return find_database(call, resource["Name"]), None, []
    table = find_table(call, resource["DatabaseName"], resource["Name"])
    columns = _lower(resource.get("ColumnNames", []))
    if columns and (unknown := set(columns) - set(column_names(table))):
        raise Refusal("EntityNotFoundException", f"Column {min(unknown)} not found.")
    return find_database(call, resource["DatabaseName"]), table, columns


def _matches(tags: Tags, wanted: dict[str, list[str]]) -> bool:
    return all(key in tags and (tags[key] in values or "*" in values) for key, values in wanted.items())


def _lower(values: list[str]) -> list[str]:
    return list(dict.fromkeys(value.lower() for value in values))


def _pair(call: Call, key: str, values: list[str]) -> Json:
    return {"CatalogId": call.catalog, "TagKey": key, "TagValues": values}


def _pairs(call: Call, tags: Tags) -> list[Json]:
    return [_pair(call, key, [value]) for key, value in sorted(tags.items())]


def _without_empty(reply: Json) -> Json:
    return {key: value for key, value in reply.items() if value}
