"""A plan: all that is to be written for one table or database, as data. `plan` prints it, and `sync` applies it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.atlas.stored import Json, ProcessEdge, Stored
from bridge.model import Naming, Shape
from bridge.model.annotations import Annotation
from bridge.state.group import HELD, has_values
from bridge.state.locks import announcement_of, finished_fingerprint
from bridge.state.ownership import Owned, Ownership, ownership_of
from bridge.state.types import COLUMN_PROCESS, PROCESS
from bridge.sync.planning.mapping import Asset, Node
from bridge.sync.planning.matching import Member, Pairing


@dataclass(frozen=True)
class Policy:
    """What planning needs to know besides the source's side and Atlas's."""

    reader: str
    shape: Shape
    naming: Naming
    identity: str = ""  # Of the catalog.
    now: float = 0
    grace: float = 0  # For how many seconds a rebuilt table or a renamed column keeps its earlier annotations.
    term_guids: Mapping[str, str] = field(default_factory=dict)
    same_type: Callable[[str, str], bool] = str.__eq__
    mandatory: Callable[[str], Collection[str]] = lambda _: ()  # The attributes that every update of a type must have.
    allows: Callable[[str, str], bool] = lambda *_: True  # Whether a classification may be put on an entity type.
    recovered: Mapping[str, Owned] = field(default_factory=dict)  # By guid: what the ownership record has lost.


class Removal(NamedTuple):
    """An annotation of ours that would leave an entity, alone or with its column, or that would stop propagating."""

    key: str  # Of the member; "" is the table or database itself.
    annotation: str  # As KIND:NAME, such as "tag:PII". The guard counts each apart.
    origins: tuple[str, ...]  # The cloud tags and rules behind it.
    since: float | None = None  # When its grace period began, if it had one.
    by_config: bool = False  # The source has not withdrawn what is behind it, so it is the rules' doing.
    doubt: str | None = None  # Any other reason for which it waits, however few there are.
    fallback: tuple[Annotation, Annotation] | None = None  # Before and after, if only its own value goes.

    @property
    def place(self) -> tuple[str, str]:
        return self.key, self.annotation


@dataclass
class Step:
    """What happens to one entity."""

    node: Node
    stored: Stored | None  # It is None if the entity is to be created.
    before: Stored | None  # This is `stored`, or the predecessor from which a new entity takes people's work.
    held: Owned = field(default_factory=Owned)  # What is ours now.
    owned: Owned = field(default_factory=Owned)  # What is ours afterwards.
    differing: dict[str, Any] = field(default_factory=dict)  # The attributes to send. None clears one.
    repointed: bool = False
    attach: list[Annotation] = field(default_factory=list)
    refresh: list[Annotation] = field(default_factory=list)
    detach: list[str] = field(default_factory=list)
    source_attributes: Collection[str] = ()  # Those that any reader set on `before`, and that are thus not people's.

    @property
    def foreign_edges(self) -> set[ProcessEdge]:
        """Those that others have drawn to a live column which has to be created again. We draw our own anew."""
        is_replaced = self.stored is None and self.before is not None and self.before.active
        return self.before.process_edges(but=(PROCESS, COLUMN_PROCESS)) if self.before and is_replaced else set()

    @property
    def needs_upsert(self) -> bool:
        return self.stored is None or bool(self.differing) or self.repointed


@dataclass
class Plan:
    asset: Asset
    stored: Stored | None  # The live entity.
    before: Stored | None  # The live entity, or else its deleted predecessor.
    pairing: Pairing
    held: Ownership  # Our record as it was read.
    steps: list[Step] = field(default_factory=list)  # The first is for the table or database itself.
    drops: list[Member] = field(default_factory=list)
    in_the_way: list[Member] = field(default_factory=list)  # These are deleted first, to free their names.
    needs_parent: bool = False  # Its parent was deleted, or it was renamed, perhaps into another database.
    last_written: float = 0  # When any reader last wrote it.
    # What it takes away, and what it leaves for now.
    removals: list[Removal] = field(default_factory=list)  # These are in `steps` and `drops`, and must pass the guard.
    withheld: list[Removal] = field(default_factory=list)  # The guard has not allowed these.
    in_grace: list[Removal] = field(default_factory=list)  # These stay for a while after a rebuild or a rename.
    staying: list[Member] = field(default_factory=list)  # The source does not show these, but they are not dropped.
    hidden: list[Member] = field(default_factory=list)  # Those among them that the source may still have.
    # What it stores in our group.
    keys: Json = field(default_factory=dict)  # The attributes that all readers share.
    fingerprint: str | None = None  # Without one, the asset is compared in full on every run.
    rebuilt_at: float | None = None
    renamed_at: Mapping[str, float] = field(default_factory=dict)
    left_behind: Mapping[str, str] = field(default_factory=dict)
    final: Ownership = field(default_factory=Ownership)  # Our record once all is written.
    interim: Ownership = field(default_factory=Ownership)  # Until then: all that was ours, and all that will be.
    others: dict[str, Ownership] = field(default_factory=dict)  # Other readers' records that we store anew.

    @property
    def group(self) -> Json:
        return self.stored.group if self.stored else {}

    @property
    def new_entities(self) -> int:
        return sum(step.stored is None for step in self.steps)

    @property
    def changes_entities(self) -> bool:
        return bool(self.drops or self.in_the_way or any(step.needs_upsert for step in self.steps))

    @property
    def changes_content(self) -> bool:
        return self.changes_entities or any(step.attach or step.refresh or step.detach for step in self.steps)

    @property
    def takes_away(self) -> bool:
        """Whether it deletes a member, or removes or alters an annotation."""
        return bool(self.drops or self.in_the_way or any(step.detach or step.refresh for step in self.steps))

    def ends_hold(self, reader: str) -> bool:
        """Whether losses were held, and none is left."""
        is_settled = self.asset.all_tags and not (self.withheld or self.in_grace or self.hidden)
        return is_settled and bool(self.group.get(reader + HELD))

    @property
    def finished_fingerprint(self) -> str | None:
        """The fingerprint is stored only if Atlas will then equal the source."""
        return None if self.withheld or self.in_grace or self.hidden else self.fingerprint

    def needs_write(self, reader: str) -> bool:
        if self.changes_content or self.needs_parent or announcement_of(self.group, reader) or self.ends_hold(reader):
            return True
        held = ownership_of(self.group, reader) or Ownership()
        if self.fingerprint is None:  # Only what it owns is worth a record then.
            return self.final.owned != held.owned or bool(held.renaming)
        is_stored = self.finished_fingerprint in (None, finished_fingerprint(self.group, reader))
        return self.final != held or not has_values(self.group, self.keys) or not is_stored
