"""The Lambda handler, cold and warm, and `events` with small and large files."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.stage import Stage, fresh_namespace, staged
from benchmarks.timing import judge
from bridge.atlas.connection import Atlas
from bridge.config import load_config
from bridge.sync import run
from tests.events.wrapping import sqs_record, table_event
from tests.support.cli import COMMAND

COLUMNS = 20
# Lambda's runtime in brief: import the handler, then call it for each line. Its logs go to standard error.
RUNTIME = """
import json, resource, sys, types
replies, sys.stdout = sys.stdout, sys.stderr
from lambdas.events import handler
context = types.SimpleNamespace(aws_request_id="benchmark", get_remaining_time_in_millis=lambda: 300_000)
for line in sys.stdin:
    reply = handler(json.loads(line), context)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([reply["batchItemFailures"], peak]), file=replies, flush=True)
"""


@contextmanager
def warm_function() -> Iterator[Callable[[list[object]], float]]:
    """Yields a call that hands the handler some SQS records, and returns its peak memory in MB."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUNTIME], **pipes) as function:

        def invoke(records: list[object]) -> float:
            print(json.dumps({"Records": records}), file=function.stdin, flush=True)
            failures, peak = json.loads(function.stdout.readline())
            if failures:
                raise SystemExit(f"The handler returned {len(failures)} of {len(records)} messages.")
            return peak

        yield invoke


def measure_handler(stage: Stage, calls: int) -> None:
    """Each call but the last meets a table with one more column."""
    records = [sqs_record(table_event("table_0", "db_0"))]
    seconds, traffic = [], []
    # Where tasks propagate, a run also asks whether an earlier one has left any of them unverified.
    has_tasks = Atlas(load_config().atlas).defers_propagation
    stage.servers.widen(1, 1, COLUMNS + 1)
    stage.servers.take_traffic()
    started = time.perf_counter()
    with warm_function() as invoke:
        for call in range(calls + 2):
            peak = invoke(records)
            seconds.append(time.perf_counter() - started)
            traffic.append(stage.servers.take_traffic())
            stage.servers.widen(1, 1, COLUMNS + 1 + min(call + 1, calls))
            started = time.perf_counter()
    warm = statistics.median(seconds[1:-1])
    print("One changed table, through the Lambda handler")
    for name, took, requests, longest, most in (
        ("Cold", seconds[0], traffic[0][0], 1.5, 8 + has_tasks),
        ("Warm", warm, max(traffic[1:-1])[0], 0.3, 5 + has_tasks),
    ):
        is_met = took <= longest and requests <= most
        judge(f"{name}: {took:.2f} s, {requests} requests", f"{longest} s, {most} requests", is_met=is_met)
    requests, writes = traffic[-1]
    judge(f"Unchanged: {seconds[-1]:.2f} s, {requests} requests, {writes} writes", "no write", is_met=not writes)
    judge(f"Peak memory: {peak:.0f} MB", "256 MB", is_met=peak <= 256)


def measure_files(stage: Stage, folder: Path, tables: int, sizes: list[int]) -> None:
    lines = [json.dumps(table_event(f"table_{number}", "db_0")) + "\n" for number in range(tables)]
    first = None
    for size in sizes:
        file = folder / "events.jsonl"
        file.write_text("".join(lines[number % tables] for number in range(size)))
        started = time.perf_counter()
        subprocess.run([COMMAND, "events", str(file)], check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
        first = first or seconds
        requests, _ = stage.servers.take_traffic()
        print(f"{size:>9,} events {seconds:6.2f} s  {seconds / first:4.1f} times the first  {requests} requests")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50)
    parser.add_argument("--calls", type=int, default=10)
    parser.add_argument("--events", type=int, default=100_000)
    options = parser.parse_args(arguments)
    with staged() as stage, tempfile.TemporaryDirectory() as name:
        folder, config = Path(name), stage.config(fresh_namespace(), delayed=True)
        (folder / "config.yaml").write_text(json.dumps(config))
        os.environ["ATLAS_BRIDGE_CONFIG"] = str(folder / "config.yaml")
        stage.servers.fill(1, options.tables, COLUMNS)
        assert run(config).exit_status == 0
        measure_handler(stage, options.calls)
        measure_files(stage, folder, options.tables, [1, options.events // 100, options.events])


if __name__ == "__main__":
    main()
