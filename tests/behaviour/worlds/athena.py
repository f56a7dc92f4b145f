"""A Glue database, read through Trino."""

import pytest

from tests.support.athena import api, hive_table, trino  # noqa: F401


class World:
    def __init__(self, aws, athena, role, namespace):
        self._aws, self._athena, self._namespace = aws, athena, namespace
        self.settings = {"type": "athena", "namespace": namespace, "sees_everything": role == "describe"}

    def create(self, table):
        self._aws.put_table("sales", hive_table(table, ["id bigint", "email string"], ["dt string"]))

    def change(self, table):
        self._aws.put_table("sales", hive_table(table, ["id bigint", "email string", "added int"], ["dt string"]))

    def drop(self, table):
        self._aws.client("glue").delete_table(DatabaseName="sales", Name=table)

    def deny(self):
        self._athena.hidden = {"alpha", "beta"}

    def entity(self, table):
        return "hive_table", f"sales.{table}@{self._namespace}"

    def is_changed(self, atlas, entity):
        return "added" in atlas.column_names(entity)


@pytest.fixture
def world(aws, aws_role, api, trino, namespace):  # noqa: F811
    return World(aws, api, aws_role, namespace)
