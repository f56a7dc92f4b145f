"""What a catalog's past costs: an idle sync after one-off statements, and what those and dropped tables leave."""

import argparse
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from tests.lineage.lake import Lake, at
from tests.support.atlas import Steward
from tests.support.proxy import Proxy
from tests.support.servers import atlas_for_run

COLUMNS = [f"c{number}" for number in range(10)]
INSERTS = 200


class Traffic(NamedTuple):
    requests: int
    bytes: int  # In both directions.

    def __str__(self) -> str:
        return f"{self.requests} requests and {self.bytes / 1e6:.2f} MB"


def traffic(proxy: Proxy) -> Traffic:
    """Since the last call. The type definitions are left out, since their size depends on who else uses this Atlas."""
    requests = [request for request in proxy.requests if not request.path.endswith("typedefs")]
    proxy.clear()
    return Traffic(len(requests), sum(len(each.target) + len(each.body) + each.reply_bytes for each in requests))


@contextmanager
def observed_atlas() -> Iterator[tuple[Steward, Proxy, dict[str, str]]]:
    """A reader of Atlas, a proxy in front of it, and the config's `atlas` section for that proxy."""
    with tempfile.TemporaryDirectory() as home, atlas_for_run(Path(home)) as server, Proxy(server.url) as proxy:
        settings = {"url": proxy.url, "username": server.username, "password": server.password}
        yield Steward(server.url, server.username, server.password), proxy, settings


def new_lake(atlas: Steward, settings: dict[str, str]) -> Lake:
    return Lake(atlas, settings, f"bench{uuid.uuid4().hex[:10]}")


def verdict(is_met: bool, measured: str, target: str) -> bool:
    print(f"{measured} (target: {target}){'' if is_met else '  MISSED'}", flush=True)
    return is_met


def idle_traffic(lake: Lake, proxy: Proxy) -> Traffic:
    lake.atlas.await_search()
    proxy.clear()
    lake.sync()
    return traffic(proxy)


def idle_after_statements(lake: Lake, proxy: Proxy, tables: int, statements: int) -> bool:
    """One in twenty draws edges of its own. The others fill tables that are gone before a sync sees them."""
    for number in range(tables):
        lake.add(f"t{number}", *COLUMNS, location=f"s3://lake/t{number}")
    lake.sync()
    before = idle_traffic(lake, proxy)
    for number in range(statements):
        head = f"CREATE TABLE adhoc_{number} AS" if number % 20 else f"INSERT INTO t{(number // 20 + 1) % tables} (c0)"
        sql = f"{head} SELECT c{number // tables % 10} FROM t{0 if number % 20 == 0 else number % tables}"
        lake.flows.append(lake.query(sql, at(1) + timedelta(minutes=number)))
    drawn = lake.sync().counts["processes_added"]
    lake.flows = []
    after = idle_traffic(lake, proxy)
    return verdict(
        after.requests <= before.requests + 3 and after.bytes <= before.bytes * 1.2,
        f"Idle sync after {statements:,} one-off statements, of which {drawn} drew edges: {after}, "
        f"against {before} with none",
        "within 3 requests and 20%",
    )


def inserts_with_the_same_edges(lake: Lake) -> bool:
    lake.add("a", *COLUMNS)
    lake.add("b", *COLUMNS)
    for half in (range(INSERTS // 2), range(INSERTS // 2, INSERTS)):
        texts = {n: f"INSERT INTO b SELECT * FROM a AS a{n} WHERE c{n % 10} IS NOT NULL" for n in half}
        lake.flows = [lake.query(text, at(1) + timedelta(minutes=n)) for n, text in texts.items()]
        lake.sync()
    count, one_set = len(lake.atlas.names("Process", f"@{lake.namespace}")), 1 + len(COLUMNS)
    measured = f"{INSERTS} different INSERTs with the same edges: {count} processes"
    return verdict(count == one_set, measured, f"one set, which is {one_set}")


def expiry_beside_a_changing_table(lake: Lake) -> bool:
    lake.flows = [lake.query("CREATE TABLE never AS SELECT * FROM a", at(1))]
    for day in (0, 10, 20, 31):
        lake.add("a", *COLUMNS, f"added_on_day_{day}")
        with lake.days_later(day):
            lake.sync()
        lake.flows = []
    left = sum(bool(record.ran_at) for record in lake.records())
    return verdict(not left, f"Flows left after 31 days that drew nothing, while their table changed: {left}", "0")


def dropped_tables(lake: Lake, tables: int = 10) -> bool:
    for number in range(tables):
        lake.add(f"t{number}", "c0", location=f"s3://lake/dropped/t{number}")
    lake.add("staying", "c0")
    lake.sync()
    lake.tables["db"] = {"staying": lake.tables["db"]["staying"]}
    lake.sync(allow_deletes=tables)
    left = len(lake.atlas.names("aws_s3_v2_directory", f"@{lake.namespace}")) + len(lake.records())
    return verdict(not left, f"Live folders and flow records left by {tables} dropped tables: {left}", "0")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--statements", type=int, default=2000)
    options = parser.parse_args(argv)
    with observed_atlas() as (atlas, proxy, settings):
        results = [
            idle_after_statements(new_lake(atlas, settings), proxy, options.tables, options.statements),
            inserts_with_the_same_edges(new_lake(atlas, settings)),
            expiry_beside_a_changing_table(new_lake(atlas, settings)),
            dropped_tables(new_lake(atlas, settings)),
        ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
