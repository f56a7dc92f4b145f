"""Runs every benchmark, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.servers import atlas_for_run

ON_ONE_ATLAS = (
    "load",
    "rerun",
    "rules",
    "events",
    "footprint",
    "lineage",
    "graph",
    "audit",
    "dbt",
    "trino",
    "aging",
    "soak",
)
ON_THEIR_OWN = ("tags", "interfaces", "lf_tags", "athena", "bigquery", "dataplex", "sql_lineage", "databases")


def passes(name: str, **environment: str) -> bool:
    print(f"\n== {name}", flush=True)
    return subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=os.environ | environment).returncode == 0


chosen = sys.argv[1:] or (*ON_ONE_ATLAS, *ON_THEIR_OWN)
missed = []
if sharing := [name for name in chosen if name in ON_ONE_ATLAS]:
    with tempfile.TemporaryDirectory() as home, atlas_for_run(Path(home), audit=False) as sandbox:
        missed += [name for name in sharing if not passes(name, ATLAS_BRIDGE_TEST_ATLAS=sandbox.url)]
missed += [name for name in chosen if name not in ON_ONE_ATLAS and not passes(name)]
sys.exit(f"Failed, or missed a target: {', '.join(missed)}" if missed else 0)
