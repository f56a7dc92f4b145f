"""How long it takes to read many PostgreSQL and ClickHouse tables, and to sync them when nothing has changed."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from bridge import sync
from bridge.model import Table
from bridge.sandbox.environment import go_offline
from bridge.sources import settings_class
from bridge.sources.base import Context
from tests.support.clickhouse import clickhouse_server
from tests.support.postgres import postgres_server
from tests.support.servers import atlas_for_run

TABLES = 5000
READ_TARGET_SECONDS = 10
SYNC_TARGET_SECONDS = 20
SCHEMAS = 10
COLUMNS = 20
COST = "Nearly all the time goes into Atlas's first load, which grows with --tables and is repeated for each system."

Settings = dict[str, Any]


def _columns(text_type: str) -> str:
    return ", ".join(f"column_{number} {text_type}" for number in range(COLUMNS - 1))


@contextmanager
def postgres(tables: int) -> Iterator[Settings]:
    with postgres_server() as server:
        database = server.new_database()
        with server.connect(database) as connection:
            for number in range(tables):
                name = f"schema_{number % SCHEMAS}.table_{number}"
                connection.execute(
                    f"CREATE SCHEMA IF NOT EXISTS schema_{number % SCHEMAS};"
                    f"CREATE TABLE {name} (id serial PRIMARY KEY, {_columns('varchar(20)')}, UNIQUE (column_0));"
                    f"COMMENT ON TABLE {name} IS 'Table {number}'"
                )
            connection.execute("ANALYZE")  # As autovacuum would have.
        yield {"type": "sql", "url": server.url(database)}


@contextmanager
def clickhouse(tables: int) -> Iterator[Settings]:
    with clickhouse_server() as server:
        server.run("".join(f"CREATE DATABASE schema_{number};\n" for number in range(SCHEMAS)))
        for number in range(tables):
            server.run(
                f"CREATE TABLE schema_{number % SCHEMAS}.table_{number} (id UInt64, {_columns('String')}) "
                f"ENGINE = MergeTree ORDER BY id COMMENT 'Table {number}'"
            )
        yield server.settings()


def read(settings: Settings, tables: int) -> float:
    began = time.monotonic()
    (source,) = settings_class(settings["type"])(**settings).open(Context("bench", Path(), "bench"))
    found = (table for name in source.databases() for table in source.tables(str(name), lambda _: True))
    count = sum(isinstance(table, Table) and len(table.columns) == COLUMNS for table in found)
    if count != tables:
        raise SystemExit(f"Only {count} of {tables} tables were read")
    return time.monotonic() - began


def load_and_sync_again(settings: Settings, tables: int) -> tuple[float, float]:
    """Each system gets an Atlas of its own, since a sandbox slows down once it holds two such catalogs."""
    with tempfile.TemporaryDirectory() as home, atlas_for_run(Path(home), audit=False) as sandbox:
        atlas = {"url": sandbox.url, "username": sandbox.username, "password": sandbox.password}
        first, again = (sync.run({"atlas": atlas, "sources": {"bench": settings}}) for _ in range(2))
    if first.exit_status or again.exit_status or again.changes or again.counts["tables_read"] != tables:
        raise SystemExit(f"The syncs went wrong: {(first.failures + again.failures + again.changes)[:3]}")
    return first.seconds, again.seconds


def main(arguments: list[str] | None = None) -> int:
    systems = {"postgres": postgres, "clickhouse": clickhouse}
    parser = argparse.ArgumentParser(description=__doc__, epilog=COST)
    parser.add_argument("--tables", type=int, default=TABLES, help=f"the targets are for {TABLES}")
    parser.add_argument("--systems", nargs="+", choices=systems, default=list(systems))
    parser.add_argument("--no-atlas", action="store_true", help="only read the tables")
    options = parser.parse_args(arguments)
    go_offline(os.environ)
    met = True
    for name in options.systems:
        with systems[name](options.tables) as settings:
            settings["namespace"] = f"bench{uuid4().hex[:8]}"
            seconds = read(settings, options.tables)
            met &= seconds < READ_TARGET_SECONDS
            print(
                f"{name}: read {options.tables} tables in {seconds:.1f} s (target {READ_TARGET_SECONDS} s)", flush=True
            )
            if not options.no_atlas:
                first, again = load_and_sync_again(settings, options.tables)
                met &= again < SYNC_TARGET_SECONDS
                print(
                    f"{name}: unchanged sync in {again:.1f} s (target {SYNC_TARGET_SECONDS} s), "
                    f"{again / first:.1%} of the first load's {first:.1f} s"
                )
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
