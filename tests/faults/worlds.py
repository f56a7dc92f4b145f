"""Serves a state of the lake: from memory, which is cheap, or from the mock AWS through the real Glue source."""

from bridge.config import parse_config
from bridge.model import Column, Query, Reference, Table, Tag
from tests.faults.lake import TAGS
from tests.faults.marts import MARTS
from tests.support.memory import MemoryCatalog

LONG_AGO = 1_600_000_000


def _tags(tags):
    return tuple(Tag(*pair) for pair in sorted(tags.items()))


def _location(namespace, table):
    return f"s3://{namespace}/f{table.folder}/"


class MemoryWorld:
    key = "mem"

    def __init__(self, common, namespace, paths, marts):
        self._marts, self._has_locations = marts, paths or not marts
        self._catalog = MemoryCatalog(common["atlas"], namespace)
        self._catalog.config = common
        self._catalog.source_settings = {"lineage": paths or bool(marts)}

    def config(self, **changes):
        return self._catalog.load_config(**changes)

    def publish(self, state):
        tables = {}
        for (database, name), table in state.items():
            tables.setdefault(database, {})[name] = self._record(name, table)
        home = Reference("memory", self._catalog.namespace, (MARTS,))
        for name, mart in self._marts.tables.items() if self._marts else ():
            kind, query = "view" if mart.is_view else "materialized_view", Query(mart.sql, "hive", home)
            tables.setdefault(MARTS, {})[name] = Table(name, (Column("x", "string"),), kind, query=query)
        self._catalog.tables = tables

    def _record(self, name, table):
        columns = tuple(
            Column(label, c.type, tags=_tags(table.tags | c.tags), partition_key=c.is_key, stable_id=str(c.id))
            for label, c in table.ordered()
        )
        return Table(
            name,
            columns,
            description=table.description,
            tags=_tags(table.tags),
            incarnation=str(table.incarnation),
            revision=f"{table.incarnation}:{table.version}",
            stable_id=str(table.id),
            location=_location(self._catalog.namespace, table) if self._has_locations else None,
        )


class GlueWorld:
    key = "lake"

    def __init__(self, common, namespace, paths, marts, aws):
        self._aws, self._namespace = aws, namespace
        self._marts, self._has_locations, lineage = marts, paths or not marts, paths or bool(marts)
        self.source = {"type": "glue", "namespace": namespace, "lineage": lineage, "crawlers": False, "jobs": False}
        self.document = {**common, "sources": {self.key: self.source}}

    def config(self, **changes):
        return parse_config(self.document | changes)

    def publish(self, state):
        aws = self._aws
        aws.reset()
        for key, values in TAGS.items():  # One that is not defined would look hidden, and its removals would be held.
            aws.client("lakeformation").create_lf_tag(TagKey=key, TagValues=list(values))
        for name, mart in self._marts.tables.items() if self._marts else ():
            view = {"TableType": "VIRTUAL_VIEW", "IsMaterializedView": not mart.is_view, "ViewOriginalText": mart.sql}
            times = {"CreateTime": LONG_AGO, "UpdateTime": LONG_AGO}
            columns = {"Columns": [{"Name": "x", "Type": "string"}]}
            aws.put_table(MARTS, {"Name": name, "StorageDescriptor": columns, **view, **times})
        for (database, name), table in state.items():
            aws.put_table(database, self._definition(name, table))
            if table.tags:
                aws.lf_tag(table.tags, database, name)
            for label, column in table.columns.items():
                if column.tags:
                    aws.lf_tag(column.tags, database, name, label)

    def _definition(self, name, table):
        def fields(is_key):
            return [
                {"Name": label, "Type": column.type, "Parameters": {"iceberg.field.id": str(column.id)}}
                for label, column in table.ordered()
                if column.is_key == is_key
            ]

        location = {"Location": _location(self._namespace, table)} if self._has_locations else {}
        return {
            "Name": name,
            "Description": table.description or "",
            "CreateTime": LONG_AGO + table.incarnation,
            "UpdateTime": LONG_AGO + table.incarnation + table.version,
            "VersionId": str(table.version),
            "Parameters": {"table_type": "ICEBERG"},
            "StorageDescriptor": {"Columns": fields(False), **location},
            "PartitionKeys": fields(True),
        }
