"""`lineage`, `export neo4j` and impact on one graph, in a real Atlas and a real Neo4j.

The bulk read is given as a ratio to reading the same tables and processes by one request each.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.lineage import COLUMNS, Cost, metered, new_catalog, sync
from bridge.atlas.connection import Atlas
from bridge.cli.assets import find_assets
from bridge.cli.export_neo4j import export
from bridge.config import Config
from bridge.graph import formats, page, tree
from bridge.graph.lineage import Lineage
from bridge.graph.model import Way
from bridge.graph.reader import GraphReader
from bridge.model import Query, Table
from bridge.sync import Options, run
from tests.graph.sketches import LINK, layered_edges
from tests.support.memory import MemoryCatalog
from tests.support.neo4j import neo4j_server
from tests.support.servers import atlas_for_run

TRACED_COLUMNS = 5
SAMPLED_NODES = 200
RENDERERS: dict[str, Callable[[Lineage], str]] = {
    "tree": tree.as_tree,
    "json": partial(formats.as_json, link=LINK),
    "csv": formats.as_csv,
    "mermaid": formats.as_mermaid,
    "html": partial(page.as_html, link=LINK),
}


def load_views(settings: dict[str, str], tables: int) -> MemoryCatalog:
    """Layers of views below one table. Each has 20 columns, five of them fed by two views of the layer before."""
    catalog, home = new_catalog(settings)
    traced = ", ".join(column.name for column in COLUMNS[:TRACED_COLUMNS])
    constant = ", ".join(f"NULL AS {column.name}" for column in COLUMNS[TRACED_COLUMNS:])
    selects: dict[int, list[str]] = {}
    for source, target in layered_edges(tables, width=max(2, tables // 20)):
        selects.setdefault(target, []).append(f"SELECT {traced}, {constant} FROM t{source}")
    catalog.put("shop", Table("t0", COLUMNS))
    for number, parts in selects.items():
        catalog.put(
            "shop", Table(f"t{number}", COLUMNS, "view", query=Query(" UNION ALL ".join(parts), "athena", home))
        )
    sync(catalog)
    return catalog


def read(config: Config, scope: str) -> tuple[Lineage, Cost]:
    atlas, cost = Atlas(config.atlas), Cost()
    with metered(atlas, cost):
        reader = GraphReader(atlas.client, atlas.types)
        lineage = Lineage.read(reader, find_assets(config, reader, [scope]), list(Way), None)
    return lineage, cost


def seconds_one_by_one(config: Config, lineage: Lineage) -> float:
    """Scaled up from a sample. It is spared finding out what to ask for."""
    nodes = [*lineage.graph.assets, *{edge.process for edge in lineage.graph.edges}]
    sample = nodes[:: max(1, len(nodes) // SAMPLED_NODES)]
    atlas, cost = Atlas(config.atlas), Cost()
    with metered(atlas, cost):
        for guid in sample:
            atlas.client.get(f"v2/entity/guid/{guid}")
    return cost.seconds * len(nodes) / len(sample)


def plan(config: Config) -> tuple[int, Cost]:
    """How many dependents it names, and its cost."""
    atlas, cost = Atlas(config.atlas), Cost()
    with metered(atlas, cost):
        report = run(config, ["mem/shop/t0"], Options(dry_run=True), atlas=atlas)
    return sum(len(impact.dependents) for impact in report.impact), cost


def measure_lineage(config: Config, tables: int) -> None:
    read(config, "mem/shop")  # Warms the server.
    for scope in ("mem/shop/t0/c0", "mem/shop", "mem/shop/t0"):
        lineage, cost = read(config, scope)
        if len(lineage.graph.assets) != tables:
            raise SystemExit(f"{scope} gave {len(lineage.graph.assets):,} of {tables:,} tables.")
        print(f"Reading {scope} ({tables:,} tables): {cost.seconds:.2f} s in {cost.requests} requests")
    print(f"One request a node: {seconds_one_by_one(config, lineage) / cost.seconds:.1f}x the time")
    for name, render in RENDERERS.items():
        started = time.perf_counter()
        size = len(render(lineage))
        total = cost.seconds + time.perf_counter() - started
        print(f"Export as {name}: {total:.2f} s with the read (target 10 s for 1,000 tables), {size / 1e6:.2f} MB")


def measure_neo4j(catalog: MemoryCatalog, tables: int) -> None:
    with neo4j_server() as neo4j:
        config = catalog.load_config(neo4j=neo4j.settings)
        cold = export(config, ())
        neo4j.wipe()
        first, again = export(config, ()), export(config, ())
    if first["changes"].get("tables_added") != tables or again["changes"]:
        raise SystemExit(f"The export is wrong: {first} and then {again}")
    print(f"export neo4j of {first['columns']:,} columns and {first['edges']:,} edges (target 10 s for 1,000 tables):")
    for label, report in (("first, Neo4j just started", cold), ("first", first), ("unchanged", again)):
        print(f"  {label:<26}{report['seconds']:6.1f} s")


def measure_impact(catalog: MemoryCatalog) -> None:
    for label, columns in (
        ("an added column", (*COLUMNS, COLUMNS[0]._replace(name="added"))),
        ("a dropped column that no view reads", COLUMNS[:-1]),
        ("a dropped column that all views read", COLUMNS[1:]),
    ):
        catalog.put("shop", Table("t0", columns))
        named, cost = plan(catalog.load_config())
        with patch("bridge.sync.chunk.assess_impact"):
            _, without = plan(catalog.load_config())
        print(
            f"Impact of {label}: {named:,} dependents, {cost.requests - without.requests} more requests, "
            f"plan in {cost.seconds:.2f} s against {without.seconds:.2f} s"
        )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder, atlas_for_run(Path(folder)) as server:
        settings = {"url": server.url, "username": server.username, "password": server.password}
        catalog = load_views(settings, options.tables)
        measure_lineage(catalog.load_config(), options.tables)
        measure_neo4j(catalog, options.tables)
        measure_impact(catalog)


if __name__ == "__main__":
    main()
