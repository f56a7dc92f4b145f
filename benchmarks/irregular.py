"""A seeded Glue catalog that no code was tuned to: uneven databases and widths, LF-tags, partitions and views."""

import random
from typing import Any

import boto3

from benchmarks.stage import TYPES

BUCKET = "example-lake"  # The one that the sample events name.
WIDEST = 400
_TAGS = {"sensitivity": ["pii", "internal"], "tier": ["raw", "gold"]}
_NESTED = "struct<id:bigint,lines:array<struct<sku:string,price:decimal(12,2)>>>"
_WORDS = ("order", "user", "click", "stock", "invoice", "session", "refund", "price", "region", "ledger")

Name = tuple[str, str]  # A database and a table.


class IrregularLake:
    """Fills the empty mock that AWS_ENDPOINT_URL names. The first table has the most dependents."""

    def __init__(self, size: int, seed: int) -> None:
        self._choose = random.Random(seed)
        self._glue, self._lake_formation = boto3.client("glue"), boto3.client("lakeformation")
        self._definitions: dict[Name, dict[str, Any]] = {}
        self.tables: list[Name] = []  # Without the views.
        self.databases = [f"{self._choose.choice(_WORDS)}s_{number}" for number in range(round(size**0.5))]
        for key, values in _TAGS.items():
            self._lake_formation.create_lf_tag(TagKey=key, TagValues=values)
        for database in self.databases:
            self._glue.create_database(DatabaseInput={"Name": database})
            self._maybe_tag(0.4, "tier", {"Database": {"Name": database}})
        for number in range(size):
            name = self._skewed(self.databases), f"{self._choose.choice(_WORDS)}_{number}"
            self._create(name, self._view() if number % 5 == 4 else self._table(name))

    def widen(self, share: float, *, nested: bool = False) -> list[Name]:
        """Add a column to this share of the tables, the same ones each time."""
        chosen = self.tables[:: round(1 / share)]
        for database, table in chosen:
            definition = self._definitions[database, table]
            columns = definition["StorageDescriptor"]["Columns"]
            columns.append({"Name": f"added_{len(columns)}", "Type": _NESTED if nested else "string"})
            self._glue.update_table(DatabaseName=database, TableInput=definition)
        return chosen

    def column_names(self, name: Name) -> list[str]:
        return [column["Name"] for column in self._definitions[name]["StorageDescriptor"]["Columns"]]

    def add_copies(self, share: float, suffix: str) -> dict[Name, Name]:
        """New tables like this share of the others, as a tool would build them. Returns the original of each."""
        copies = {(database, table + suffix): (database, table) for database, table in self.tables[:: round(1 / share)]}
        for copy, original in copies.items():
            columns = self._definitions[original]["StorageDescriptor"]["Columns"]
            self._create(copy, {"TableType": "EXTERNAL_TABLE", "StorageDescriptor": {"Columns": columns[:10]}})
        return copies

    def _create(self, name: Name, definition: dict[str, Any]) -> None:
        database, table = name
        self._definitions[name] = definition = {"Name": table, **definition}
        self._glue.create_table(DatabaseName=database, TableInput=definition)
        columns = self.column_names(name)
        where = {"DatabaseName": database, "Name": table}
        self._maybe_tag(0.15, "tier", {"Table": where})
        self._maybe_tag(0.3, "sensitivity", {"TableWithColumns": {**where, "ColumnNames": columns[::7]}})

    def _table(self, name: Name) -> dict[str, Any]:
        choose = self._choose
        self.tables.append(name)
        width = min(WIDEST, 2 + round(choose.lognormvariate(2.3, 1.0)))
        columns = [
            {"Name": f"{choose.choice(_WORDS)}_{n}", "Type": choose.choice((*TYPES, _NESTED))} for n in range(width)
        ]
        for column in choose.sample(columns, width // 3):
            column["Comment"] = " ".join(choose.choices(_WORDS, k=choose.randint(2, 30)))
        return {
            "TableType": "EXTERNAL_TABLE",
            "StorageDescriptor": {"Columns": columns, "Location": f"s3://{BUCKET}/{'/'.join(name)}/"},
            "PartitionKeys": [{"Name": "day", "Type": "string"}] * (choose.random() < 0.4),
            **({"Owner": choose.choice(("finance", "growth"))} if choose.random() < 0.7 else {}),
        }

    def _view(self) -> dict[str, Any]:
        """It joins two earlier tables or views, and takes some columns of the first."""
        left, right = (self._skewed(list(self._definitions)) for _ in range(2))
        ours, theirs = (self._definitions[name]["StorageDescriptor"]["Columns"] for name in (left, right))
        columns = ours[: self._choose.randint(1, 12)]
        selected = ", ".join(f"a.{column['Name']}" for column in columns)
        joined = f"{'.'.join(left)} a JOIN {'.'.join(right)} b ON a.{ours[0]['Name']} = b.{theirs[0]['Name']}"
        return {
            "TableType": "VIRTUAL_VIEW",
            "ViewOriginalText": f"SELECT {selected} FROM {joined}",
            "StorageDescriptor": {"Columns": columns},
        }

    def _skewed(self, choices: list[Any]) -> Any:
        """Zipf's law: the first is chosen twice as often as the second."""
        return self._choose.choices(choices, [1 / rank for rank in range(1, len(choices) + 1)])[0]

    def _maybe_tag(self, chance: float, key: str, resource: dict[str, Any]) -> None:
        if self._choose.random() < chance:
            tag = {"TagKey": key, "TagValues": [self._choose.choice(_TAGS[key])]}
            self._lake_formation.add_lf_tags_to_resource(Resource=resource, LFTags=[tag])
