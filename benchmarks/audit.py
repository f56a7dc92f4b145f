"""`audit` of tables and views with 20 columns, in a real Atlas.

It is given as a ratio to only reading the same tables with their columns, in bulk.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.lineage import COLUMNS, Cost, metered, new_catalog, sync
from bridge.atlas.connection import Atlas
from bridge.cli.assets import find_assets
from bridge.cli.audit import Format
from bridge.cli.audit_report import AuditReport
from bridge.cli.output import Output
from bridge.config import Config
from bridge.graph.audit import Auditor
from bridge.graph.exposure import Labels
from bridge.graph.reader import GraphReader
from bridge.model import Flow, Query, Table
from tests.support.servers import atlas_for_run

TARGET_SECONDS, TARGET_TABLES = 10, 1000
RULES = [
    {"scope": "mem/shop/t*", "column": ["c0", "c1"], "classification": "PII", "propagate": True},
    {"scope": "mem/shop/t*", "column": "c2", "classification": "PII"},
]


def load(settings: dict[str, str], groups: int) -> Config:
    """Of each ten, eight are tables with three classified columns. A view and a job's table each leave one gap."""
    catalog, home = new_catalog(settings)
    catalog.config["tags"] = {"define": {"PII": {}}, "rules": RULES}
    selected = ", ".join(column.name if n < 5 else f"NULL AS {column.name}" for n, column in enumerate(COLUMNS))
    for group in range(groups):
        catalog.put("shop", *(Table(f"t{group}_{number}", COLUMNS, owner="sales") for number in range(8)))
        query = Query(f"SELECT {selected} FROM t{group}_0", "athena", home)
        catalog.put("shop", Table(f"v{group}", COLUMNS, "view", query=query), Table(f"copy{group}", COLUMNS))
        source, target = (home._replace(path=("shop", name)) for name in (f"t{group}_1", f"copy{group}"))
        catalog.flows.append(Flow(f"job{group}", f"job{group}", "JOB", (source,), (target,)))
    sync(catalog)
    return catalog.load_config()


def read(config: Config) -> Cost:
    atlas, cost = Atlas(config.atlas), Cost()
    with metered(atlas, cost):
        find_assets(config, GraphReader(atlas.client, atlas.types), ["mem/shop"])
    return cost


def audit(config: Config, groups: int, file: Path) -> Cost:
    atlas, cost = Atlas(config.atlas), Cost()
    with metered(atlas, cost):
        reader = GraphReader(atlas.client, atlas.types)
        auditor = Auditor(reader, Labels(frozenset({"PII"})), None, None)
        found = auditor.audit(find_assets(config, reader, ["mem/shop"]))
        AuditReport(found, reader, "", (), with_ranger=False).show(Output(file, None, Format.CSV))
    if (len(found.rows), len(found.gaps)) != (26 * groups, 2 * groups):
        raise SystemExit(f"The audit is wrong: {len(found.rows):,} classifications and {len(found.gaps):,} gaps.")
    return cost


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=TARGET_TABLES)
    groups = max(1, parser.parse_args(argv).tables // 10)
    with tempfile.TemporaryDirectory() as folder, atlas_for_run(Path(folder), audit=False) as server:
        config = load({"url": server.url, "username": server.username, "password": server.password}, groups)
        read(config)  # Warms the server.
        bare, started = read(config), time.process_time()
        cost = audit(config, groups, Path(folder, "audit.csv"))
    tables = groups * 10
    print(
        f"audit of {tables:,} tables, {tables * len(COLUMNS):,} columns: {cost.seconds:.2f} s "
        f"(target {TARGET_SECONDS} s for {TARGET_TABLES:,} tables), {time.process_time() - started:.2f} s of our CPU, "
        f"{cost.requests} requests; {cost.seconds / bare.seconds:.2f}x only reading them, in {bare.requests} requests"
    )
    if tables >= TARGET_TABLES and cost.seconds > TARGET_SECONDS * tables / TARGET_TABLES:
        raise SystemExit("The target is missed.")


if __name__ == "__main__":
    main()
