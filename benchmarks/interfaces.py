"""Every feature through each interface that offers it, on a small and a large irregular lake.

The command line starts cold each time. The Python call and the Lambda function are warm, as their callers keep them.
Lambda runs no full sync, so for rules, nested fields and Trino it gets an event for each database.
`history` needs an Atlas with an audit log.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.events import warm_function
from benchmarks.irregular import IrregularLake
from benchmarks.stage import Stage, fresh_namespace, staged
from bridge.config import load_config
from bridge.events.files import apply_files
from bridge.sync import Options, Report, run
from tests.events.wrapping import database_event, object_event, sqs_record, table_event
from tests.support.cli import COMMAND
from tests.support.dbt import SAMPLES
from tests.support.servers import atlas_for_run

SMALL, LARGE = 12, 100
CHANGED_SHARE = 0.1
MODELLED_SHARE = 0.1
RULED_WORDS = ("order", "user", "click")  # Each names about a tenth of the columns.
PYTHON, CLI, LAMBDA = "Python", "command", "Lambda"


class Cost(NamedTuple):
    seconds: float
    requests: int
    writes: int


class Trial:
    """One lake, and what each feature costs on it."""

    def __init__(self, stage: Stage, folder: Path, size: int, seed: int) -> None:
        self._stage, self._folder = stage, folder
        self._config = folder / "config.yaml"
        os.environ["ATLAS_BRIDGE_CONFIG"] = str(self._config)
        stage.servers.fill(0, 0, 0)
        self._lake = IrregularLake(size, seed)
        self._hours = iter(range(24))
        self._settings: dict[str, Any] = {}
        self.costs: dict[tuple[str, str], Cost] = {}  # By feature and interface.
        self.failures: list[str] = []

    def warm_up(self) -> None:
        """So that no row pays for our imports, or for Atlas's new types."""
        self._use_fresh_namespace()
        _call()

    def syncing(self) -> None:
        """Each interface loads a namespace of its own. The other features use the last."""
        for interface, load in ((PYTHON, _call), (CLI, partial(_command, "sync"))):
            self._use_fresh_namespace()
            self._time("sync, first load", interface, load)
        for feature, command, options in (
            ("sync, unchanged", "sync", Options()),
            ("backfill", "backfill", Options(backfill=True)),
        ):
            self._time(feature, PYTHON, partial(_call, options))
            self._time(feature, CLI, partial(_command, command))
        self._lake.widen(CHANGED_SHARE)
        self._time("plan, a tenth changed", PYTHON, partial(_call, Options(dry_run=True)))
        self._time("plan, a tenth changed", CLI, partial(_command, "plan"))

    def events(self) -> None:
        file = self._folder / "events.jsonl"
        with warm_function() as invoke:
            appliers: dict[str, Callable[[], object]] = {
                PYTHON: lambda: _checked(apply_files(load_config(), [str(file)])),
                CLI: partial(_command, "events", str(file)),
                LAMBDA: lambda: invoke([sqs_record(line) for line in file.read_text().splitlines()]),
            }
            file.write_text(json.dumps(table_event(*reversed(self._lake.tables[0]))))
            appliers[LAMBDA]()
            for feature, happen in (
                ("events, a tenth changed", self._table_changes),
                ("events, every database", lambda: list(map(database_event, self._lake.databases))),
                ("events, new S3 objects", self._new_objects),
            ):
                for interface, apply in appliers.items():
                    file.write_text("".join(json.dumps(event) + "\n" for event in happen()))
                    self._time(feature, interface, apply)
                    if left := run(load_config(), options=Options(dry_run=True)).changes:
                        self.failures.append(f"{feature}, {interface}: it left {left[0].scope} as it was")

    def features(self) -> None:
        """Each interface gets as much new work as the others. The config is put back after each feature."""
        plain = self._settings
        for number, interface in enumerate((PYTHON, CLI, LAMBDA)):
            self._configure(plain | {"tags": _rules(number + 1)})
            self._time_sync("rules, newly applied", interface)
            self._time_sync("rules, unchanged", interface)
        plain = self._settings  # Taking the rules away would be a loss.
        for interface in (PYTHON, CLI, LAMBDA):
            self._lake.widen(CHANGED_SHARE, nested=True)
            self._time_sync("nested fields, added", interface)
        for interface in (PYTHON, CLI, LAMBDA):
            lake = plain["sources"]["lake"] | {"trino": {"catalog": "hive", "instance": fresh_namespace()}}
            self._configure(plain | {"sources": {"lake": lake}})
            self._time_sync("trino, first entities", interface)
            self._time_sync("trino, unchanged", interface)
        for interface in (PYTHON, CLI):
            self._configure(plain)
            manifest = self._manifest(interface.lower())
            _call()
            self._configure(plain | {"sources": plain["sources"] | {interface.lower(): manifest}})
            self._time_sync("dbt, first manifest", interface)
            self._time_sync("dbt, unchanged", interface)
        self._configure(plain)

    def questions(self) -> None:
        busiest = "/".join(("lake", *self._lake.tables[0]))
        migration = self._folder / "migration.sql"
        column = self._lake.column_names(self._lake.tables[0])[0]
        migration.write_text(f"ALTER TABLE {'.'.join(self._lake.tables[0])} DROP COLUMN {column}")
        starter = ("--config", str(self._folder / "new.yaml"), "--force", "--region", "eu-west-1")
        for feature, arguments in {
            "lineage, one table": ("lineage", busiest),
            "lineage, all as HTML": ("lineage", "lake", "--format", "html"),
            "check": ("check", "--sensitive", "tag_sensitivity", "--json"),
            "audit": ("audit", "--sensitive", "tag_sensitivity", "--json"),
            "impact, one table": ("impact", busiest, "--json"),
            "impact, a migration": ("impact", "lake", "--sql", str(migration), "--json"),
            "status": ("status",),
            "history, one table": ("history", busiest),
            "history, all": ("history", "lake"),
            "doctor": ("doctor",),
            "forget, preview": ("forget", "lake", "--delete"),
            "init": ("init", "--atlas-url", self._stage.atlas["url"], *starter),
        }.items():
            self._time(feature, CLI, partial(_command, *arguments))

    def _use_fresh_namespace(self) -> None:
        self._configure(self._stage.config(fresh_namespace(), delayed=True))

    def _configure(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._config.write_text(json.dumps(settings))

    def _manifest(self, name: str) -> dict[str, str]:
        """A dbt source whose models fill new copies of some tables."""
        manifest = json.loads((SAMPLES / "manifest.json").read_text())
        sample, nodes = manifest["nodes"]["model.shop.customers"], {}
        for copy, original in self._lake.add_copies(MODELLED_SHARE, f"_{name}").items():
            columns = self._lake.column_names(copy)
            nodes[f"model.shop.{copy[1]}"] = sample | {
                "name": copy[1],
                "relation_name": ".".join(("awsdatacatalog", *copy)),
                "columns": {each: {"name": each, "description": f"The {each}"} for each in columns},
                "compiled_code": f"select {', '.join(columns)} from {'.'.join(original)}",
                "depends_on": {"nodes": []},
            }
        manifest["metadata"]["adapter_type"] = "athena"
        (file := self._folder / f"{name}.json").write_text(json.dumps(manifest | {"nodes": nodes, "sources": {}}))
        return {"type": "dbt", "manifest": str(file)}

    def _time_sync(self, feature: str, interface: str) -> None:
        if interface == LAMBDA:
            with warm_function() as invoke:
                invoke([sqs_record(table_event("absent", self._lake.databases[0]))])
                records = [sqs_record(database_event(database)) for database in self._lake.databases]
                self._time(feature, interface, partial(invoke, records))
        else:
            self._time(feature, interface, _call if interface == PYTHON else partial(_command, "sync"))
        if bool(self.costs[feature, interface].writes) == feature.endswith("unchanged"):
            self.failures.append(f"{feature}, {interface}: it made {self.costs[feature, interface].writes} writes")

    def _table_changes(self) -> list[object]:
        return [table_event(table, database) for database, table in self._lake.widen(CHANGED_SHARE)] * 3

    def _new_objects(self) -> list[object]:
        moment = f"2026-03-04T{next(self._hours):02}:00:00Z"
        folders = ["/".join(name) for name in self._lake.tables]
        return [object_event(f"{folder}/day={day}/part-0.parquet", moment) for folder in folders for day in range(3)]

    def _time(self, feature: str, interface: str, action: Callable[[], object]) -> None:
        self._stage.servers.take_traffic()
        started = time.perf_counter()
        try:
            action()
        except SystemExit as failure:  # The other rows are still worth having.
            self.failures.append(f"{feature}, {interface}: {failure}")
        self.costs[feature, interface] = Cost(time.perf_counter() - started, *self._stage.servers.take_traffic())


def _rules(count: int) -> dict[str, Any]:
    """The first `count` classifications, each by a column's name and by its comment."""
    names = {f"Bench_{word}": word for word in RULED_WORDS[:count]}
    rules = [
        {condition: f"{word}*", "classification": name}
        for name, word in names.items()
        for condition in ("column", "comment")
    ]
    return {"define": {name: {} for name in names}, "rules": rules}


def _call(options: Options | None = None) -> None:
    _checked(run(load_config(), options=options))


def _checked(report: Report) -> None:
    if report.exit_status:
        raise SystemExit(f"The Python call failed: {report.error or report.failures[:3]}")


def _command(*arguments: str) -> None:
    done = subprocess.run([COMMAND, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    answer = json.loads(done.stdout or "{}") if "--json" in arguments else {}
    has_findings = answer.get("findings") or answer.get("gaps") or answer.get("safe") is False
    if done.returncode != (1 if has_findings else 0):
        raise SystemExit(f"`{' '.join(arguments)}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def show(sizes: tuple[int, int], small: Trial, large: Trial) -> None:
    print(f"{'':34}{f'{sizes[0]} tables':>30}{f'{sizes[1]} tables':>30}{'large / small':>16}")
    print(f"{'':34}" + f"{'seconds':>10}{'/ Python':>10}{'requests':>10}" * 2 + f"{'a table':>16}")
    for feature, interface in small.costs:
        row = f"{feature:<26}{interface:<8}"
        for trial in (small, large):
            cost, python = trial.costs[feature, interface], trial.costs.get((feature, PYTHON))
            ratio = f"{cost.seconds / python.seconds:.1f}x" if python and interface != PYTHON else ""
            row += f"{cost.seconds:10.2f}{ratio:>10}{cost.requests:10,}"
        growth = large.costs[feature, interface].seconds / small.costs[feature, interface].seconds
        print(f"{row}{growth * sizes[0] / sizes[1]:15.2f}x")


def measure(stage: Stage, folder: Path, size: int, seed: int) -> Trial:
    trial = Trial(stage, folder, size, seed)
    trial.syncing()
    trial.events()
    trial.features()
    trial.questions()
    return trial


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help=f"multiplies the large lake's {LARGE} tables")
    parser.add_argument("--seed", type=int, default=1, help="another one gives another lake")
    options = parser.parse_args(arguments)
    sizes = SMALL, max(SMALL, round(LARGE * options.scale))
    with tempfile.TemporaryDirectory() as name, atlas_for_run(Path(name, "atlas")) as atlas:
        os.environ["ATLAS_BRIDGE_TEST_ATLAS"] = atlas.url  # The stage's own would keep no audit log.
        with staged() as stage:
            Trial(stage, Path(name), SMALL, options.seed + 1).warm_up()
            small, large = (measure(stage, Path(name), size, options.seed) for size in sizes)
    show(sizes, small, large)
    if failures := small.failures + large.failures:
        raise SystemExit("\n".join(failures))


if __name__ == "__main__":
    main()
