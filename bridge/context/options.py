"""How a caller steers a run."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from bridge.context.report import Change, Report
from bridge.model import ConfigError, Flow, Scope


class Shard(NamedTuple):
    """One of `total` runs that divide the databases between them."""

    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """0/N is the same as N/N, so that a scheduler may count from either 0 or 1."""
        match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
        if not match or not int(match[2]) or int(match[1]) > int(match[2]):
            raise ConfigError(f"--shard {text[:40]!r}: write I/N with I from 1 to N, such as 2/8")
        return cls(int(match[1]) or int(match[2]), int(match[2]))

    def takes(self, name: str) -> bool:
        return zlib.crc32(name.encode(errors="replace")) % self.total == self.number - 1


@dataclass(frozen=True)
class Options:
    dry_run: bool = False  # `plan`
    backfill: bool = False  # Trust no fingerprint or cursor.
    since: datetime | None = None  # How far back a backfill reads history.
    shard: Shard = field(default_factory=Shard)
    allow_deletes: int = 0  # Release the held deletes if they are no more than this.
    fail_on: str | None = None  # "breaking" or "changes": such a change fails the run.
    pushed_flows: Mapping[str, Sequence[Flow]] = field(default_factory=dict)  # Lineage that was sent to us, by source.
    # Asked for each table that a listing meets, at the source or only in Atlas. A table that it takes is not read.
    defer: Callable[[Scope], bool] | None = None
    is_part: bool = False  # Of a larger job, so the guard cannot judge: deletes and removals wait for a later run.
    should_stop: Callable[[], bool] = lambda: False  # Asked often. What is left goes into `Report.unfinished`.
    on_change: Callable[[Change], None] | None = None  # If set, changes go here and not into `Report.changes`.
    on_progress: Callable[[Report], None] = lambda _: None
