"""Runs `export neo4j`, and prints its report."""

import json
import logging
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from bridge.cli.assets import connected, find_assets
from bridge.cli.rendering import Printer, duration
from bridge.common.text import counted
from bridge.config import Config
from bridge.graph.marts import with_partners
from bridge.graph.names import NotFound
from bridge.graph.neo4j import Export, Scopes, live_in
from bridge.graph.neo4j_shape import read_snapshot
from bridge.graph.neo4j_store import connect
from bridge.graph.reader import GraphReader
from bridge.model import ConfigError

# The driver warns of every label and property that a new database has not seen yet.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


def export(config: Config, names: Sequence[str]) -> dict[str, Any]:
    """Atlas is read in full before anything is written, so a failed read changes nothing."""
    if (target := config.neo4j) is None:
        raise ConfigError(
            f"{config.origin} has no neo4j section. Add one with url, username and password: see docs/neo4j.md."
        )
    started = time.monotonic()
    login = (target.username, target.password.get_secret_value()) if target.password else None
    atlas_name = target.atlas_name or min(config.atlas.url)
    with connect(target.url, login, target.database, atlas_name) as store, connected(config) as (atlas, reader):
        exporting = Export(store)
        scopes = _tables_by_scope(config, reader, names, exporting)
        snapshot = read_snapshot(reader, set().union(*scopes.values()))
        counts = exporting.write(snapshot, scopes, partial(live_in, atlas.client))
    return {
        "atlas": atlas_name,
        "tables": len(snapshot.tables),
        "columns": len(snapshot.columns),
        "edges": len(snapshot.table_feeds) + len(snapshot.column_feeds),
        "changes": dict(counts),
        "seconds": round(time.monotonic() - started, 3),
    }


def _tables_by_scope(config: Config, reader: GraphReader, names: Sequence[str], exporting: Export) -> Scopes:
    """A scope may be empty if it was exported before, since its last table may have been deleted."""
    scopes: dict[str, set[str]] = {}
    misses = []
    for name in names or config.source_keys("*"):
        scope = name.strip().removesuffix("/").lower()
        tables = scopes.setdefault(scope, set())
        try:
            tables.update(with_partners(reader, find_assets(config, reader, [name])))
        except NotFound as miss:
            misses += [] if exporting.claimed_by([scope]) else [miss]
    # Some sources only bring lineage, and have no tables.
    if misses and (names or len(misses) == len(scopes)):
        raise misses[0]
    return scopes


def show_export(report: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    sizes = ", ".join(counted(report[f"{noun}s"], noun) for noun in ("table", "column", "edge"))
    verdict = "" if report["changes"] else " Neo4j was up to date."
    changes = (("", f"  {count:,} {name.replace('_', ' ')}") for name, count in report["changes"].items())
    Printer(sys.stdout).print([("bold", f"Exported {sizes}, in {duration(report['seconds'])}.{verdict}"), *changes])
