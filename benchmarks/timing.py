"""Contenders take turns on one warm Atlas, and their medians are compared."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import psutil

from benchmarks import baselines
from benchmarks.stage import Stage, fresh_namespace, staged
from bridge.sync import run

US = "atlas-bridge"
COLUMNS = 20
ATLAS_DELAY = 0.02

Contenders = Mapping[str, Callable[[], object]]
Case = Callable[[Stage, int, float], None]  # It is given the rounds, and a factor for every size.


class Timing(NamedTuple):
    seconds: float
    own_cpu: float  # Seconds, in this process.
    server_cpu: float  # Seconds, in all others: Atlas and the mocks, if the machine is otherwise idle.


def timed(work: Callable[[], object]) -> Timing:
    def clocks() -> tuple[float, float, float]:
        machine, own = psutil.cpu_times(), time.process_time()
        return time.perf_counter(), own, machine.user + machine.system - own

    before = clocks()
    work()
    return Timing(*(end - start for start, end in zip(before, clocks(), strict=True)))


def take_turns(contenders: Contenders, rounds: int) -> dict[str, Timing]:
    """Each one's medians. The order rotates, since Atlas slows as it fills."""
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    order = list(contenders)
    for _ in range(rounds):
        for name in order:
            timings[name].append(timed(contenders[name]))
        order.append(order.pop(0))
    return medians(timings)


def medians(timings: Mapping[str, Sequence[Timing]]) -> dict[str, Timing]:
    return {name: Timing(*map(statistics.median, zip(*some, strict=True))) for name, some in timings.items()}


def show(title: str, timings: Mapping[str, Timing]) -> None:
    print(title)
    for name, (seconds, own, servers) in timings.items():
        ratio, cores = seconds / timings[US].seconds, (own + servers) / seconds
        cpu = f"CPU: client {own:5.2f} s, servers {servers:5.2f} s, {cores:.2f} cores"
        print(f"  {name:<32}{seconds:6.2f} s {ratio:6.2f}x ours   {cpu}", flush=True)


def judge(result: str, target: str, *, is_met: bool) -> None:
    print(f"  {result} (target: {target}): {'met' if is_met else 'MISSED'}", flush=True)


def sync(stage: Stage, namespace: str, *, delayed: bool = False, expect: Mapping[str, int] | None = None) -> None:
    report = run(stage.config(namespace, delayed=delayed))
    if report.exit_status or any(report.counts[name] != count for name, count in (expect or {}).items()):
        raise SystemExit(f"The sync went wrong: {dict(report.counts)} {report.failures[:3]} {report.error or ''}")


def loaders(stage: Stage, namespace: Callable[[], str] = fresh_namespace, *, delayed: bool = False) -> Contenders:
    atlas = stage.delayed_atlas if delayed else stage.atlas
    return {
        US: lambda: sync(stage, namespace(), delayed=delayed),
        "import-hive": lambda: baselines.import_hive(atlas, namespace()),
        "amundsen": lambda: baselines.amundsen(atlas, namespace()),
    }


def run_cases(description: str | None, *cases: Case, warm_up: int = 0, kafka: bool = False) -> None:
    """A benchmark's command line. `warm_up` is how many tables are loaded first, for Java's compiler."""
    by_name = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    options = parser.parse_args()
    with staged(kafka=kafka) as stage:
        stage.servers.set_delay(ATLAS_DELAY)
        if tables := round(warm_up * options.scale / 12):
            stage.servers.fill(4, tables, COLUMNS, True)
            take_turns(loaders(stage), 1)
        for name in options.cases or by_name:
            by_name[name](stage, options.rounds, options.scale)
