"""The first load of a Glue catalog, against the baselines and against what Atlas can take at all."""

import statistics
from collections.abc import Callable
from functools import partial

from benchmarks import bare
from benchmarks.stage import Stage, fresh_namespace
from benchmarks.timing import COLUMNS, US, judge, loaders, run_cases, show, sync, take_turns, timed


def defaults(stage: Stage, rounds: int, scale: float) -> None:
    _with_defaults(stage, rounds, scale, target=3, delayed=False)


def defaults_delayed(stage: Stage, rounds: int, scale: float) -> None:
    _with_defaults(stage, rounds, scale, target=5, delayed=True)


def _with_defaults(stage: Stage, rounds: int, scale: float, *, target: int, delayed: bool) -> None:
    """All write the tables, their tags, their folders, and a process from each folder to its table."""
    tables = max(1, round(20 * scale))
    stage.servers.fill(4, tables, COLUMNS, True)
    contenders = {name: load for name, load in loaders(stage, delayed=delayed).items() if name != "amundsen"}
    bare_clients = _bare_clients(stage.delayed_atlas if delayed else stage.atlas, (1, 2))
    timings = take_turns(contenders | bare_clients, rounds)
    show(f"First load of {4 * tables} tables with default settings, {'20 ms' if delayed else 'no delay'}", timings)
    best = min(bare_clients, key=lambda name: timings[name].seconds)
    ours, bound = (timings["import-hive"].seconds / timings[name].seconds for name in (US, best))
    judge(f"{ours:.2f}x import-hive, where the best bare client has {bound:.2f}x", f"{target}x", is_met=ours >= target)


def _bare_clients(atlas: dict[str, str], sizes: tuple[int, ...]) -> dict[str, Callable[[], None]]:
    """The best number of tables for a request depends on Atlas's version."""
    return {f"bare, tables a request: {n}": partial(bare.whole_tables, atlas, n) for n in sizes}


def plain(stage: Stage, rounds: int, scale: float) -> None:
    """Could any client do better? The bare ones only post, from four threads, in requests of different shapes."""
    tables = max(1, round(20 * scale))
    stage.servers.fill(4, tables, COLUMNS)
    bare_clients = _bare_clients(stage.atlas, (1, 2, 3))
    bare_clients["bare, columns a request: 50"] = partial(bare.columns_apart, stage.atlas, 50)
    timings = take_turns({**loaders(stage), **bare_clients}, rounds)
    show(f"First load of {4 * tables} tables without tags and lineage", timings)
    ratio = timings[US].seconds / min(timings[name].seconds for name in bare_clients)
    judge(f"{ratio:.2f}x the time of the best bare client", "1.1x", is_met=ratio <= 1.1)


def wide_tables(stage: Stage, rounds: int, scale: float) -> None:
    columns = round(1000 * scale)
    stage.servers.fill(1, 1, columns)
    show(f"A table of {columns} columns", take_turns(loaders(stage), rounds))


def one_database(stage: Stage, rounds: int, scale: float) -> None:
    total = 8 * max(1, round(12 * scale))
    seconds: dict[int, list[float]] = {8: [], 1: []}
    for _ in range(rounds):
        for databases, times in seconds.items():
            stage.servers.fill(databases, total // databases, COLUMNS)
            times.append(timed(partial(sync, stage, fresh_namespace())).seconds)
    several, one = map(statistics.median, seconds.values())
    print(f"{total} tables in 8 databases: {total / several:.1f} a second; in one: {several / one:.0%} of that")


def tiny_databases(stage: Stage, rounds: int, scale: float) -> None:
    databases = round(1000 * scale)
    stage.servers.fill(databases, 1, 3)
    load = partial(sync, stage, fresh_namespace(), expect={"tables_read": databases})
    first, again = timed(load).seconds, take_turns({US: load}, rounds)[US].seconds
    print(f"{databases} databases of one table of 3 columns: {1000 * first / databases:.0f} ms each; ", end="")
    print(f"unchanged: {1000 * again / databases:.0f} ms each", flush=True)


if __name__ == "__main__":
    run_cases(__doc__, defaults, defaults_delayed, plain, wide_tables, one_database, tiny_databases, warm_up=150)
