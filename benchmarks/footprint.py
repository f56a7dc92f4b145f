"""The command's memory on a large catalog, and the time that it takes to start."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.stage import Stage, fresh_namespace
from benchmarks.timing import COLUMNS, judge, run_cases

COMMAND = str(Path(sys.executable).with_name("atlas-bridge"))
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def memory(stage: Stage, _: int, scale: float) -> None:
    for databases in (10, 100):
        tables = max(1, round(1000 * scale))
        stage.servers.invent(databases, tables, COLUMNS)
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
            json.dump(stage.config(fresh_namespace()), config)
            config.flush()
            seconds, mebibytes = timed_command("plan", "--config", config.name)
        total = databases * tables
        result = f"plan of {total} tables: {seconds:.0f} s, {1000 * seconds / total:.2f} ms each, {mebibytes:.0f} MiB"
        judge(result, "150 MiB", is_met=mebibytes <= 150)


def help_text(_: Stage, rounds: int, __: float) -> None:
    seconds = statistics.median(timed_command("--help")[0] for _ in range(2 * rounds + 1))
    judge(f"--help: {seconds:.2f} s", "0.3 s", is_met=seconds <= 0.3)


def timed_command(*arguments: str) -> tuple[float, float]:
    """Seconds and peak memory in MiB."""
    # A child starts with its parent's peak, so the command is measured from a parent that is small.
    measured = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, COMMAND, *arguments], text=True)
    seconds, kibibytes = map(float, measured.split())
    return seconds, kibibytes / 1024


if __name__ == "__main__":
    run_cases(__doc__, memory, help_text)
