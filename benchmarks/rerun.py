"""Syncing a Glue catalog again, when nothing or little has changed."""

import statistics
from functools import partial

from benchmarks import bare, baselines
from benchmarks.stage import Stage, fresh_namespace
from benchmarks.timing import COLUMNS, US, judge, loaders, run_cases, show, sync, take_turns, timed
from bridge.model import Scope
from bridge.sync import Options, run

DATABASES = 20
AWS_DELAY = 0.05
LISTING = "bare, listing both sides"
WIDE = 5000
MOST_MEGABYTES = 2


def against_baselines(stage: Stage, rounds: int, scale: float) -> None:
    tables, namespace = max(1, round(50 * scale)), fresh_namespace()
    stage.servers.fill(4, tables, COLUMNS)
    sync(stage, namespace)
    contenders = loaders(stage, lambda: namespace, delayed=True)
    stage.servers.take_traffic()
    contenders[US]()
    requests, writes = stage.servers.take_traffic()
    title = f"Unchanged rerun of {4 * tables} tables, 20 ms ({requests} requests, {writes} writes)"
    show(title, timings := take_turns(contenders, rounds))
    ratio = timings["import-hive"].seconds / timings[US].seconds
    judge(f"{ratio:.0f}x as fast as import-hive", "10x", is_met=ratio >= 10)


def against_listing(stage: Stage, rounds: int, scale: float) -> None:
    tables, namespace = max(1, round(100 * scale)), fresh_namespace()
    total = DATABASES * tables
    stage.servers.fill(DATABASES, tables, COLUMNS)
    first = timed(partial(sync, stage, namespace)).seconds
    print(f"First load of {total} tables: {first:.0f} s, {total * (COLUMNS + 2) / first:.0f} entities a second")
    contenders = {
        US: partial(sync, stage, namespace, expect={"tables_read": total, "tables_changed": 0}),
        "boto3's listing": lambda: list(baselines.list_catalog()),
        LISTING: bare.fingerprint_reader(stage.atlas, namespace),
        "bare, also parsing and hashing": bare.comparing_reader(stage.atlas, namespace),
    }
    width = COLUMNS
    for delay in (0, AWS_DELAY):
        stage.servers.delay_aws(delay)
        unchanged = take_turns(contenders, 2 * rounds + 1)
        show(f"Unchanged rerun of {total} tables, {1000 * delay:.0f} ms to AWS", unchanged)
        ratio = unchanged[US].seconds / unchanged[LISTING].seconds
        judge(f"{ratio:.2f}x a bare client that only lists both sides", "1.5x", is_met=ratio <= 1.5)
        seconds = []
        for _ in range(rounds):
            stage.servers.widen(DATABASES, 1, width := width + 1)
            seconds.append(timed(partial(sync, stage, namespace, expect={"tables_changed": DATABASES})).seconds)
        changed = statistics.median(seconds)
        ratio = changed / unchanged[US].seconds
        judge(f"{DATABASES} of them changed: {changed:.2f} s, {ratio:.2f}x", "2x", is_met=ratio <= 2)
    stage.servers.delay_aws(0)


def wide_table(stage: Stage, _: int, scale: float) -> None:
    columns, config = round(WIDE * scale), stage.config(fresh_namespace(), delayed=True)
    event = [Scope("lake", "db_0", "table_0", exact=True)]

    def measure(title: str, scopes: list[Scope], *, changed: int = 1, backfill: bool = False) -> None:
        stage.servers.take_traffic()
        report = run(config, scopes, Options(backfill=backfill))
        if report.exit_status or report.counts["tables_changed"] != changed:
            raise SystemExit(f"The sync went wrong: {dict(report.counts)} {report.failures[:3]} {report.error or ''}")
        megabytes, (requests, _) = stage.servers.bytes_read() / 1e6, stage.servers.take_traffic()
        result = f"{title}: {megabytes:.2f} MB in {requests} requests, {report.seconds:.2f} s"
        if backfill:
            print(f"  {result}", flush=True)
        else:
            judge(result, f"{MOST_MEGABYTES} MB", is_met=megabytes <= MOST_MEGABYTES)

    stage.servers.fill(1, 1, columns)
    print(f"A table of {columns} columns, loaded in {run(config).seconds:.0f} s")
    for number, (how, scopes) in enumerate((("in a full run", []), ("from an event", event))):
        stage.servers.retype(columns + number, columns // 2, f"varchar({number + 1})")
        measure(f"A column's type changed, {how}", scopes)
        stage.servers.retype(columns + number + 1, columns // 2, f"varchar({number + 1})")
        measure(f"A column added, {how}", scopes)
    measure("The next unchanged run", [], changed=0)
    measure("The table read in full, as for a loss or a rename", event, changed=0, backfill=True)


if __name__ == "__main__":
    run_cases(__doc__, against_baselines, against_listing, wide_table)
