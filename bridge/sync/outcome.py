"""What became of one asset, for the steps that follow its write."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.atlas.stored import Stored
from bridge.model import Scope
from bridge.sync.guard import Loss
from bridge.sync.report import Change, Detail

Permit = frozenset[tuple[str, str]]  # The (key, mark) that the guard has let go.


class Outcome(NamedTuple):
    guid: str | None  # None if a dry run would create it.
    group: Mapping[str, Any]  # Our business metadata as it was read; empty on a new entity.
    stored: Stored | None = None  # The entity before the write, with its members, if it had to be read in full.
    changed: bool = False
    newborn: bool = False  # It has just been created, and had no predecessor.
    type: str | None = None  # Of the entity that was found, which may be a hook's subtype.


@dataclass
class Pending:
    """Deletes or removals on one table or database that wait for the end of the run."""

    scope: Scope
    losses: list[Loss]
    change: Change  # What has been written so far; for a delete, the delete.
    details: dict[tuple[str, str], Detail] = field(default_factory=dict)  # What each (key, mark) takes away.
