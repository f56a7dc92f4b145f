"""What `trino:` adds to a first load and to an unchanged rerun."""

from functools import partial

from benchmarks import bare
from benchmarks.stage import Stage, fresh_namespace
from benchmarks.timing import COLUMNS, US, run_cases, show, take_turns
from bridge.sync import run

DATABASES = 4
WITH_TRINO = "with trino"


def inherited(stage: Stage, rounds: int, scale: float) -> None:
    _measure(stage, rounds, scale, "an LF-tag that every column inherits", 0)


def tenth(stage: Stage, rounds: int, scale: float) -> None:
    _measure(stage, rounds, scale, "an LF-tag on 10% of columns", COLUMNS // 10)


def _measure(stage: Stage, rounds: int, scale: float, tags: str, tagged_columns: int) -> None:
    tables = max(1, round(50 * scale))
    stage.servers.fill(DATABASES, tables, COLUMNS)
    stage.servers.tag(DATABASES, tables, tagged_columns)
    loaded: dict[str, str] = {}
    traffic: dict[str, str] = {}

    def sync(name: str, *, is_first: bool) -> None:
        namespace = loaded[name] = fresh_namespace() if is_first else loaded[name]
        config = stage.config(namespace, delayed=True)
        if name == WITH_TRINO:
            config["sources"]["lake"]["trino"] = {"catalog": "hive", "instance": namespace}
        stage.servers.take_traffic()
        report = run(config)
        requests, writes = stage.servers.take_traffic()
        if report.exit_status or (writes and not is_first):
            raise SystemExit(f"The sync went wrong: {writes} writes, {report.failures[:3]} {report.error or ''}")
        added = report.counts["trino_entities_added"]
        traffic[name] = f"{name}: {requests} requests, {writes} writes, {added} Trino entities"

    for title, is_first in (("First load", True), ("Unchanged rerun", False)):
        contenders = {name: partial(sync, name, is_first=is_first) for name in (US, WITH_TRINO)}
        if not is_first:
            contenders["bare, listing both column types"] = bare.twin_searcher(stage.delayed_atlas, loaded[WITH_TRINO])
        timings = take_turns(contenders, 1 if is_first else 2 * rounds + 1)
        show(f"{title} of {DATABASES * tables} tables with {tags}, 20 ms", timings)
        print(f"  {'; '.join(traffic.values())}", flush=True)


if __name__ == "__main__":
    run_cases(__doc__, inherited, tenth)
