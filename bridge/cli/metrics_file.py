"""A run's metrics as a text file, which the textfile collector of Prometheus's node exporter reads."""

import time
from itertools import product
from pathlib import Path

from bridge.context.options import Shard
from bridge.context.report import Report
from bridge.model import BridgeError, ConfigError

_WRITTEN = ("databases", "tables", "processes"), ("added", "changed", "renamed", "merged", "missing", "deleted")
EXIT_WRONG_CONFIG = 2


def write_metrics(path: Path, report: Report, shard: Shard) -> None:
    """The file is replaced in one step. It holds only numbers, and so no name or secret."""
    from prometheus_client import CollectorRegistry, Gauge, write_to_textfile  # Most runs can start without it.

    status = EXIT_WRONG_CONFIG if isinstance(report.error, ConfigError) else report.exit_status
    changes = sum(report.counts[f"{noun}_{verb}"] for noun, verb in product(*_WRITTEN))
    values = {
        "changes": (changes, "Tables, databases and processes that the run wrote."),
        "failures": (len(report.failures) + bool(report.error), "What the run could not read, write or deliver."),
        "held_deletes": (report.held_count, "Deletes and removals that wait for --allow-deletes."),
        "exit_status": (status, "The run's exit status."),
        "duration_seconds": (report.seconds, "How long the run took."),
        "end_timestamp_seconds": (time.time(), "When the run ended."),
    }
    registry = CollectorRegistry()
    for name, (value, meaning) in values.items():
        gauge = Gauge(f"atlas_bridge_sync_{name}", meaning, ["shard"], registry=registry)
        gauge.labels(f"{shard.number}/{shard.total}").set(value)
    try:
        write_to_textfile(str(path), registry)
    except OSError as error:
        raise BridgeError(f"--metrics-file {path} cannot be written: {error.strerror}") from None
