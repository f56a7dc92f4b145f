"""Makes Atlas converge on the sources."""

from bridge.context.options import Options, Shard
from bridge.context.report import Report
from bridge.sync.runner import run

__all__ = ["Options", "Report", "Shard", "run"]
