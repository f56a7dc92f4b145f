"""A Glue database whose tables Lake Formation can hide."""

import pytest

from tests.sources.glue.samples import definition


class World:
    def __init__(self, aws, role, namespace):
        self._aws, self._role, self._namespace = aws, role, namespace
        self.settings = {"type": "glue", "namespace": namespace, "sees_everything": role == "describe"}

    def create(self, table, columns=("id", "email")):
        self._aws.put_table("sales", definition(table, columns, PartitionKeys=[{"Name": "dt", "Type": "string"}]))
        self._aws.lf_tag({"sensitivity": "pii"}, "sales", table, "email")

    def change(self, table):
        self.create(table, ("id", "email", "added"))

    def drop(self, table):
        self._aws.client("glue").delete_table(DatabaseName="sales", Name=table)

    def deny(self):
        if self._role == "iam":
            self._aws.hide("sales")
        else:  # Only IAM can keep a table from a role that sees everything.
            self._aws.on("glue:GetTables", lambda _: {"TableList": []})
            self._aws.deny("glue:GetTable")

    def entity(self, table):
        return "hive_table", f"sales.{table}@{self._namespace}"

    def is_changed(self, atlas, entity):
        return "added" in atlas.column_names(entity)


@pytest.fixture
def world(aws, aws_role, namespace):
    return World(aws, aws_role, namespace)
