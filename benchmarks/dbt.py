"""A manifest of 2,000 models on a real Atlas: the time to read and trace it, and that it is not traced again.

Atlas's own time to store the edges is told apart. It is the same for any source of lineage.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.stage import fresh_namespace
from bridge.sync import Options, run
from tests.support.dbt import SAMPLES
from tests.support.postgres import postgres_server
from tests.support.servers import atlas_for_run

TARGET_SECONDS = 30
TARGET_MODELS = 2000
SOURCES = 50
SCHEMAS = 20
TESTS_PER_MODEL = 4


def model_sql(left: str, right: str, columns: list[str]) -> str:
    """As dbt's style guide has it: a `select *` from each input, a step that joins them, and a final `select *`."""
    values = (f"coalesce(a.{name}, b.{name})" if n % 3 == 0 else f"a.{name}" for n, name in enumerate(columns))
    selected = ",\n    ".join(f"{value} as {name}" for value, name in zip(values, columns, strict=True))
    return (
        f"with a as (select * from {left}),\nb as (select * from {right} where c1 <> 'void'),\n"
        f"final as (\n  select\n    {selected}\n  from a left join b on a.c0 = b.c0\n)\nselect * from final"
    )


def project(database: str, models: int, columns: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The sample's nodes, multiplied and with every column described; and the names of their tables."""
    manifest = json.loads((SAMPLES / "manifest.json").read_text())
    model, test = (
        next(n for k, n in manifest["nodes"].items() if k.startswith(start)) for start in ("model.shop.cus", "test.")
    )
    described = {name: model["columns"]["customer_id"] | {"name": name} for name in columns}
    names = [f'"{database}"."s{number % SCHEMAS}"."t{number}"' for number in range(SOURCES + models)]
    seed, chance = manifest["nodes"]["seed.shop.countries"], random.Random(1)
    nodes = {f"model.shop.t{number}": seed | {"relation_name": names[number]} for number in range(SOURCES)}
    for number in range(SOURCES, len(names)):
        parents = chance.sample(range(number), 2)
        nodes[f"model.shop.t{number}"] = model | {
            "name": f"t{number}",
            "relation_name": names[number],
            "columns": described,
            "compiled_code": model_sql(*(names[parent] for parent in parents), columns),
            "depends_on": {"nodes": [f"model.shop.t{parent}" for parent in parents]},
        }
        nodes |= {f"test.shop.t{number}_{each}": test for each in range(TESTS_PER_MODEL)}
    return manifest | {"nodes": nodes, "sources": {}}, names


def measured(label: str, config: dict[str, Any], scope: str, *, dry_run: bool = False) -> tuple[float, int]:
    """Returns this process's CPU seconds, and how many models it traced."""
    started, cpu = time.perf_counter(), time.process_time()
    report = run(config, [scope], Options(dry_run=dry_run, on_change=lambda change: None))
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    if report.exit_status or report.counts["lineage_unparsed"] or report.counts["lineage_unresolved"]:
        raise SystemExit(f"The sync went wrong: {dict(report.counts)} {report.error or report.failures[:3]}")
    traced, edges = report.counts["lineage_parsed"], report.counts["column_edges_added"]
    print(f"{label}: {seconds:.1f} s, {cpu:.1f} s of own CPU; {traced:,} traced, {edges:,} column edges", flush=True)
    return cpu, traced


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=TARGET_MODELS)
    parser.add_argument("--columns", type=int, default=10)
    parser.add_argument("--plan-only", action="store_true", help="plan the warehouse and the models, and store nothing")
    options = parser.parse_args()
    columns, namespace = [f"c{number}" for number in range(options.columns)], fresh_namespace()
    with (
        tempfile.TemporaryDirectory() as folder,
        atlas_for_run(Path(folder), audit=False) as atlas,
        postgres_server() as postgres,
    ):
        database, file = postgres.new_database(), Path(folder) / "manifest.json"
        manifest, names = project(database, options.models, columns)
        file.write_text(json.dumps(manifest))
        postgres.run(database, "".join(f"CREATE SCHEMA s{number};" for number in range(SCHEMAS)))
        postgres.run(database, "".join(f"CREATE TABLE {name} ({' text, '.join(columns)} text);" for name in names))
        sources = {
            "shop": {"type": "sql", "url": postgres.url(database), "namespace": namespace},
            "models": {"type": "dbt", "manifest": str(file)},
        }
        login = {"url": atlas.url, "username": atlas.username, "password": atlas.password}
        config = {"atlas": login, "storage_namespace": namespace, "sources": sources}
        print(f"{options.models:,} models of {options.columns} columns, {file.stat().st_size / 2**20:.0f} MiB")
        if not options.plan_only:
            measured("Loading the warehouse", config, "shop")
        cpu, traced = measured(
            "Reading and tracing (plan)", config, "*" if options.plan_only else "models", dry_run=True
        )
        traced_again = 0
        if not options.plan_only:
            measured("The same, and storing it all (sync)", config, "models")
            _, traced_again = measured("Unchanged", config, "models")
    allowed = TARGET_SECONDS * options.models / TARGET_MODELS
    if cpu > allowed or traced != options.models or traced_again:
        raise SystemExit(f"Missed: each model is to be traced once, and all within {allowed:.0f} s")


if __name__ == "__main__":
    main()
