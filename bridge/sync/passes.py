"""A pass is one reading of some scopes. What it cannot finish it returns, for the guard or for another pass."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.atlas.stored import Stored
from bridge.context.report import Change, Detail
from bridge.model import Scope
from bridge.model.records import NOTHING
from bridge.sync.planning.guard import Census
from bridge.sync.planning.losses import Allowed, Loss, Spreading


@dataclass(frozen=True)
class Pass:
    is_first: bool = False  # Only the first pass counts what it reads, and repeats the source's warnings.
    is_single_table: bool = False  # Nothing else is in scope, so the guard can decide at once.
    allowed: Mapping[Scope, Allowed] = field(default_factory=dict)  # What the guard has allowed.
    waiting: Collection[Scope] = ()  # These are reported at the end of the run, each in one change.
    contended: Collection[Scope] = ()  # Here an earlier pass has met another writer.


class Waiting(NamedTuple):
    """The losses of one table or database that wait for the guard."""

    change: Change  # What has been written so far. For a delete, it is the delete.
    losses: list[Loss]
    details: Mapping[tuple[str, str], Detail] = NOTHING  # What each (member key, annotation) would take away.
    spreading: Collection[Spreading] = ()  # Those of its removals that reach other entities.
    columns: Mapping[str, Stored] = NOTHING  # By member key, those that stay for now.

    def then(self, later: "Waiting") -> "Waiting":
        return later._replace(change=self.change._replace(details=self.change.details + later.change.details))


@dataclass
class Leftovers:
    census: Census = field(default_factory=Census)
    waiting: dict[Scope, Waiting] = field(default_factory=dict)
    retry: set[Scope] = field(default_factory=set)  # These are to be read again.
    contended: set[Scope] = field(default_factory=set)
    has_matched: bool = False  # Whether anything in scope exists, at the source or in Atlas.
    has_new_database: bool = False

    def add(self, later: "Leftovers") -> None:
        self.census.include(later.census)
        for scope, item in later.waiting.items():
            self.waiting[scope] = self.waiting[scope].then(item) if scope in self.waiting else item
        self.retry |= later.retry
        self.contended |= later.contended
        self.has_matched |= later.has_matched
        self.has_new_database |= later.has_new_database
