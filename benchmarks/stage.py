"""The servers around a benchmark, in a process of their own so that they do not share the interpreter under test."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.managers import BaseManager
from pathlib import Path
from typing import Any

from bridge.sandbox.atlas import Sandbox
from bridge.sandbox.environment import go_offline

TYPES = ("bigint", "string", "double", "timestamp", "decimal(12,2)", "array<string>", "boolean")
PAGE = 100


def glue_table(database: str, number: int, columns: int, *, located: bool = False) -> dict[str, Any]:
    fields = [{"Name": f"column_{n}", "Type": TYPES[(n + number) % len(TYPES)]} for n in range(columns)]
    for field in fields[::4]:
        field["Comment"] = f"What {field['Name']} of table {number} means"
    storage = {
        "Columns": fields,
        "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
        **({"Location": f"s3://bench-lake/{database}/table_{number}/"} if located else {}),
    }
    return {"Name": f"table_{number}", "Owner": "analytics", "CreateTime": 1.5e9, "StorageDescriptor": storage}


class Servers:
    """A mock AWS, and a proxy that adds delay in front of Atlas."""

    def __init__(self, atlas_url: str) -> None:
        from tests.support.aws import ObservedAws
        from tests.support.proxy import Proxy

        self._aws = ObservedAws()
        self._proxy = Proxy(atlas_url)

    def urls(self) -> tuple[str, str]:
        return self._aws.url, self._proxy.url

    def fill(self, databases: int, tables: int, columns: int, full: bool = False) -> None:
        """`tables` in each database. A `full` lake has locations, an inherited LF-tag and a tagged column a table."""
        self._aws.reset()
        for database in (f"db_{number}" for number in range(databases)):
            for number in range(tables):
                self._aws.put_table(database, glue_table(database, number, columns, located=full))
                if full and number % 5 == 0:
                    self._aws.lf_tag({"sensitivity": "pii"}, database, f"table_{number}", "column_1")
            if full:
                self._aws.lf_tag({"tier": "raw"}, database)

    def tag(self, databases: int, tables: int, columns: int) -> None:
        """Put an LF-tag on the first columns of every table or, with none, on the databases."""
        names = [f"column_{number}" for number in range(columns)]
        for database in (f"db_{number}" for number in range(databases)):
            for table in [f"table_{number}" for number in range(tables)] if columns else [None]:
                self._aws.lf_tag({"sensitivity": "pii"}, database, table, *names)

    def set_tag(self, key: str, value: str, *resource: str) -> None:
        self._aws.lf_tag({key: value}, *resource)

    def remove_tag(self, key: str, value: str, *resource: str) -> None:
        self._aws.lf_untag({key: value}, *resource)

    def widen(self, databases: int, tables: int, columns: int, full: bool = False) -> None:
        """Give the first tables of each database this many columns."""
        for database in (f"db_{number}" for number in range(databases)):
            for number in range(tables):
                self._aws.put_table(database, glue_table(database, number, columns, located=full))

    def retype(self, columns: int, position: int, data_type: str) -> None:
        """Give the first table this many columns, and one of them another type."""
        table = glue_table("db_0", 0, columns)
        table["StorageDescriptor"]["Columns"][position]["Type"] = data_type
        self._aws.put_table("db_0", table)

    def invent(self, databases: int, tables: int, columns: int) -> None:
        """Serve a catalog too large to hold: each page is made up when it is asked for."""

        def page(call: Any) -> dict[str, Any]:
            start, database = int(call.params.get("NextToken") or 0), call.params["DatabaseName"]
            numbers = range(start, min(start + PAGE, tables))
            more = {"NextToken": str(start + PAGE)} if start + PAGE < tables else {}
            return {"TableList": [glue_table(database, n, columns, located=True) for n in numbers], **more}

        self.fill(databases, 1, 1)
        self._aws.on("glue:GetTables", page)

    def set_delay(self, seconds: float) -> None:
        self._proxy.delay = seconds

    def delay_aws(self, seconds: float) -> None:
        self._aws.heal()
        self._aws.delay("*", seconds)

    def bytes_read(self) -> int:
        """Of the replies since `take_traffic`. The type definitions are left out, since a warm caller has them."""
        return sum(request.reply_bytes for request in self._proxy.requests_of_the_run)

    def take_traffic(self) -> tuple[int, int]:
        """The requests and the writes that went through the proxy since the last call."""
        traffic = len(self._proxy.requests), len(self._proxy.writes)
        self._proxy.clear()
        return traffic


class _Manager(BaseManager):
    pass


_Manager.register("Servers", Servers)


@dataclass
class Stage:
    servers: Any
    atlas: dict[str, str]  # The config's `atlas` section.
    delayed_atlas: dict[str, str]  # The same through the proxy.
    sandbox: Sandbox

    def config(self, namespace: str, *, delayed: bool = False) -> dict[str, Any]:
        lake = {"type": "glue", "namespace": namespace}
        return {"atlas": self.delayed_atlas if delayed else self.atlas, "sources": {"lake": lake}}


def fresh_namespace() -> str:
    return f"bench{uuid.uuid4().hex[:10]}"


@contextmanager
def staged(*, kafka: bool = False) -> Iterator[Stage]:
    from tests.support.servers import atlas_for_run

    go_offline(os.environ)
    with (
        tempfile.TemporaryDirectory() as home,
        atlas_for_run(Path(home), audit=False, kafka=kafka) as sandbox,
        _Manager(ctx=get_context("spawn")) as manager,
    ):
        servers = manager.Servers(sandbox.url)
        os.environ["AWS_ENDPOINT_URL"], proxy_url = servers.urls()
        atlas = {"url": sandbox.url, "username": sandbox.username, "password": sandbox.password}
        yield Stage(servers, atlas, {**atlas, "url": proxy_url}, sandbox)
