"""Works out the difference between one asset and what Atlas holds for it. It does no I/O."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bridge.atlas.claims import Applied, Claim, claims_in
from bridge.atlas.mapping import Asset, Node, Pointer
from bridge.atlas.marks import mark_on
from bridge.atlas.stored import Stored, is_live
from bridge.model import Naming, Shape
from bridge.model.marks import Mark
from bridge.sync import bookkeeping
from bridge.sync.matching import Member, Pairing, pair

FORMER_NAMES_KEPT = 3
_ALWAYS_SET = ("qualifiedName", "name")
_EMPTY: tuple[object, ...] = (None, "", [], {})


class Removal(NamedTuple):
    """A mark that would leave an entity, alone or with its column. The guard decides whether it may."""

    key: str
    mark: str
    origins: tuple[str, ...]


@dataclass(frozen=True)
class Policy:
    """What planning needs to know besides the two sides."""

    reader: str
    shape: Shape
    naming: Naming
    now: float
    grace: float  # How long a rebuilt table keeps its earlier marks, in seconds.
    term_guids: Mapping[str, str] = field(default_factory=dict)
    same_type: Callable[[str, str], bool] = str.__eq__
    mandatory: Callable[[str], Collection[str]] = lambda _: ()  # The attributes that every update of a type must have.
    reclaimed: Mapping[str, Applied] = field(default_factory=dict)  # By guid: records that the claim has lost.
    hidden: Collection[str] = ()  # The names of columns that the source may still have, though it does not show them.


@dataclass
class Step:
    """What happens to one entity."""

    node: Node
    stored: Stored | None  # None: create it.
    before: Stored | None  # `stored`, or the entity that a new one succeeds.
    differing: dict[str, Any] = field(default_factory=dict)  # Attributes to send; None clears one.
    repointed: bool = False
    attach: list[Mark] = field(default_factory=list)
    refresh: list[Mark] = field(default_factory=list)
    detach: list[str] = field(default_factory=list)
    bequest: Stored | None = None  # What a new entity takes people's work from: `before`, or a later reading of it.
    # The marks and the attributes that a new entity does not take over.
    withheld: tuple[Collection[str], Collection[str]] = ((), ())

    @property
    def needs_upsert(self) -> bool:
        return self.stored is None or bool(self.differing) or self.repointed


@dataclass
class Plan:
    asset: Asset
    stored: Stored | None
    before: Stored | None
    claim: Claim  # Once everything here is written.
    interim: Claim  # While it is being written: all that was ours and all that will be.
    others: dict[str, Claim] = field(default_factory=dict)  # Other readers' claims that have to follow our renames.
    steps: list[Step] = field(default_factory=list)
    drops: list[Member] = field(default_factory=list)
    in_the_way: list[Member] = field(default_factory=list)
    postponed: list[Removal] = field(default_factory=list)  # Not yet allowed by the guard.
    lingering: list[Removal] = field(default_factory=list)  # Kept for a while after a rebuild.
    staying: list[Member] = field(default_factory=list)  # Surplus columns that are not dropped now.
    hidden: list[Member] = field(default_factory=list)  # Those among them that the source still has, but hides.

    @property
    def changes_content(self) -> bool:
        steps = (step.needs_upsert or step.attach or step.refresh or step.detach for step in self.steps)
        return bool(self.drops or self.in_the_way or any(steps))

    @property
    def settles(self) -> bool:
        """Whether Atlas will then equal the source, so that the fingerprint may be written."""
        return not (self.postponed or self.lingering or self.hidden)


def plan(asset: Asset, before: Stored | None, policy: Policy, allowed: Collection[tuple[str, str]] = ()) -> Plan:
    """`before` is the live entity, or its deleted predecessor. `allowed` holds the (key, mark) that may be removed."""
    return _Planner(asset, before, policy, allowed).plan()


class _Planner:
    def __init__(self, asset: Asset, before: Stored | None, policy: Policy, allowed: Collection[tuple[str, str]]):
        group = before.group if before else {}
        self._asset, self._before, self._policy, self._allowed = asset, before, policy, allowed
        self._others = claims_in(group)
        self._old = self._others.pop(policy.reader, Claim())
        self._rebuilt_at = self._time_of_rebuild(group)
        self._applied: dict[str, Applied] = {}
        self._interim: dict[str, Applied] = {}
        self._lingering: dict[str, float] = {}
        self._plan = Plan(asset, before if before and before.active else None, before, self._old, self._old)

    def plan(self) -> Plan:
        asset, policy = self._asset, self._policy
        pairing = pair(asset, self._before, self._old, policy.shape, policy.naming)
        if self._before and policy.reclaimed:
            self._old = bookkeeping.with_records(self._old, self._before, pairing.members, policy.reclaimed)
        self._step(asset.head, self._plan.stored, self._before, "")
        for node in asset.members:
            same, former = pairing.same.get(node.key), pairing.former.get(node.key)
            if same or not policy.shape.annotates:
                origin = same or former
                self._step(node, same.stored if same else None, origin.stored if origin else None, (origin or node).key)
        if policy.shape.annotates:
            self._strip(pairing.surplus)
        else:
            self._plan.in_the_way = pairing.in_the_way
            self._drop(pairing.surplus)
            self._compare_pointers()
            self._reveal_descriptions()
        return self._with_claims(pairing)

    def _time_of_rebuild(self, group: Mapping[str, Any]) -> float | None:
        old, new = self._old.incarnation, self._asset.incarnation
        came_back = self._before is not None and (not self._before.active or bool(group.get("missing_since")))
        if came_back or (old and new and old != new):
            return self._policy.now
        return max(filter(None, (claim.rebuilt_at for claim in (self._old, *self._others.values()))), default=None)

    def _step(self, node: Node, stored: Stored | None, before: Stored | None, old_key: str) -> None:
        step = Step(node, stored, before)
        mine = self._old.record_of(old_key, before, leaving=stored is None) if before else Applied()
        theirs = {reader: claim.record_of(old_key, before) for reader, claim in self._others.items() if before}
        attributes = () if self._policy.shape.annotates else self._compare_attributes(step, mine, theirs.values())
        marks = self._wanted_marks(step, mine, theirs) | self._unwanted_marks(step, mine, theirs.values())
        if stored is None and before is not None:
            ours = {*mine.attributes}.union(*(applied.attributes for applied in theirs.values()))
            replaced = {*step.detach, *(mark.id for mark in (*step.attach, *step.refresh))}
            step.bequest, step.withheld = before, (replaced, ours)
        self._applied[node.key] = Applied(attributes, marks)
        self._interim[node.key] = mine | self._applied[node.key]
        self._plan.steps.append(step)

    def _compare_attributes(self, step: Step, mine: Applied, theirs: Collection[Applied]) -> tuple[str, ...]:
        """Returns those that are ours afterwards."""
        wanted = {name: value for name, value in step.node.attributes.items() if value is not None}
        held = step.stored.attributes if step.stored else {}
        step.differing = {name: value for name, value in wanted.items() if not same_value(value, held.get(name))}
        data_type = step.node.level.data_type
        types = step.differing.get(data_type), held.get(data_type)
        if isinstance(types[0], str) and isinstance(types[1], str) and self._policy.same_type(types[0], types[1]):
            del step.differing[data_type]
        released = [name for name in mine.attributes if name not in wanted]
        if not self._asset.all_tags:  # A rule may have set them from a tag that cannot be read now.
            wanted.update(dict.fromkeys(released))
        for name in released:
            if name not in wanted and held.get(name) and not any(name in other.attributes for other in theirs):
                step.differing[name] = None
        return tuple(sorted(name for name in wanted if name not in _ALWAYS_SET))

    def _wanted_marks(self, step: Step, mine: Applied, theirs: Mapping[str, Applied]) -> dict[str, tuple[str, ...]]:
        ours = {}
        for mark_id, mark in step.node.marks.items():
            held = mark_on(step.before, mark_id, self._policy.term_guids) if step.before else None
            sharers = [reader for reader, applied in theirs.items() if mark_id in applied.marks]
            if held and mark_id not in mine.marks and not sharers:
                continue  # A person put it there first, so it stays theirs.
            ours[mark_id] = mark.origins
            if held is None:
                step.attach.append(mark)
            # Where two readers disagree on its values, one has to give way for good.
            elif held != mark._replace(origins=()) and all(self._policy.reader < reader for reader in sharers):
                step.refresh.append(mark)
        return ours

    def _unwanted_marks(self, step: Step, mine: Applied, theirs: Collection[Applied]) -> dict[str, tuple[str, ...]]:
        """Returns those that stay for now."""
        staying = {}
        for mark_id, origins in mine.marks.items():
            if mark_id in step.node.marks or any(mark_id in other.marks for other in theirs):
                continue
            if step.before is None or not mark_on(step.before, mark_id, self._policy.term_guids):
                continue
            if self._stays(Removal(step.node.key, mark_id, origins), guarded=step.before.active):
                staying[mark_id] = origins
            else:
                step.detach.append(mark_id)
        return staying

    def _stays(self, removal: Removal, *, guarded: bool) -> bool:
        if not self._asset.all_tags:
            return True
        # The clock of a mark that is already lingering runs on, or hourly rebuilds would keep it for ever.
        since = self._old.lingering.get(removal.mark)
        if since is None and self._is_recent(self._rebuilt_at):
            since = self._rebuilt_at
        if since is not None and self._is_recent(since):
            self._plan.lingering.append(removal)
        elif guarded and removal[:2] not in self._allowed:
            self._plan.postponed.append(removal)
        else:
            return False
        if since is not None:
            self._lingering[removal.mark] = since
        return True

    def _is_recent(self, moment: float | None) -> bool:
        return moment is not None and self._policy.now - moment < self._policy.grace

    def _drop(self, surplus: list[Member]) -> None:
        """A lost column grant can look like a dropped column, so one with marks of its own goes through the guard."""
        is_unedited = self._asset.revision is not None and self._asset.revision == self._old.revision
        inherited = self._carried("", self._before) if self._before and surplus else {}
        for member in surplus:
            marks = self._carried(member.key, member.stored)
            removals = [Removal(member.key, mark, origins) for mark, origins in marks.items() if mark not in inherited]
            may_be_hidden = member.label in self._policy.hidden or (is_unedited and member.key in self._old.applied)
            if not self._asset.all_columns:
                self._plan.staying.append(member)
            elif may_be_hidden and member.level not in self._policy.shape.parts:
                self._plan.hidden.append(member)
                self._plan.staying.append(member)
            elif any(removal[:2] not in self._allowed for removal in removals):
                self._plan.postponed.extend(removals)
                self._plan.staying.append(member)
            else:
                self._plan.drops.append(member)

    def _carried(self, key: str, entity: Stored) -> dict[str, tuple[str, ...]]:
        """Our marks on an entity. After a clash or a killed run, its record may list more."""
        marks = self._old.applied.get(key, Applied()).marks
        return {mark: origins for mark, origins in marks.items() if mark_on(entity, mark, self._policy.term_guids)}

    def _strip(self, surplus: list[Member]) -> None:
        """An annotating source that no longer mentions a column has no marks for it."""
        for member in surplus:
            if member.key in self._old.applied and self._asset.all_columns:
                node = Node(member.level, member.key, member.label, {})
                self._step(node, member.stored, member.stored, member.key)

    def _reveal_descriptions(self) -> None:
        """The Schema tab takes its headings from any one column, so if one is described, all need at least ""."""
        level = self._policy.shape.column
        name = level.description[0] if level else ""
        columns = [step for step in self._plan.steps if step.node.level is level]
        bare = [step for step in columns if not step.node.attributes.get(name)]
        for step in bare if len(bare) < len(columns) else ():
            held = step.before.attributes.get(name) if step.before else None
            if name in step.differing or held is None or (step.stored is None and not held):
                step.differing[name] = ""

    def _compare_pointers(self) -> None:
        guids = {step.node.key: step.stored.guid for step in self._plan.steps if step.stored}
        for step in self._plan.steps:
            for attribute, value in step.node.points_to.items() if step.stored else ():
                pointers = [value] if isinstance(value, Pointer) else value
                wanted = {pointer.guid or guids.get(pointer.key or "") for pointer in pointers}
                step.repointed |= step.stored is not None and wanted != _pointed_to(step.stored, attribute)

    def _with_claims(self, pairing: Pairing) -> Plan:
        asset, old, plan = self._asset, self._old, self._plan
        annotates = self._policy.shape.annotates
        absent = bookkeeping.records_of_namesakes(old, pairing, self._policy.term_guids)
        absent |= bookkeeping.records_of_absent(old, pairing)
        behind = {} if annotates else bookkeeping.left_behind(old, asset, pairing, self._policy.naming)
        still_behind = {guid: key for guid, key in behind.items() if key not in self._applied}
        lasting = bookkeeping.without_spent(absent, pairing, still_behind)
        # The new revision is recorded only once the columns that it dropped are gone.
        same_revision = asset.revision if asset.revision == old.revision else None
        former = [place for place in old.places if plan.stored and place != [asset.database, asset.table]]
        claim = Claim(
            asset.database,
            asset.table,
            applied=bookkeeping.non_empty(lasting | self._applied),
            ids=self._stable_ids(),
            incarnation=asset.incarnation,
            rebuilt_at=old.rebuilt_at if annotates else self._rebuilt_at,
            lingering=self._lingering,
            former=former[:FORMER_NAMES_KEPT],
            left_behind=still_behind,
            lineage=asset.lineage,
            revision=same_revision if plan.postponed or plan.hidden else asset.revision,
        )
        interim = replace(
            claim,
            applied=bookkeeping.non_empty(absent | self._interim),
            renaming=self._renaming(pairing, claim.ids),
            left_behind=behind,
            revision=same_revision,
        )
        followed = {reader: bookkeeping.following_renames(theirs, pairing) for reader, theirs in self._others.items()}
        others = {reader: theirs for reader, theirs in followed.items() if theirs != self._others[reader]}
        return replace(plan, claim=claim, interim=interim, others={} if annotates else others)

    def _stable_ids(self) -> dict[str, str]:
        staying = {member.key for member in self._plan.staying if self._old.incarnation == self._asset.incarnation}
        ids = {key: stable_id for key, stable_id in self._old.ids.items() if key in staying}
        return ids | {node.key: node.stable_id for node in self._asset.members if node.stable_id}

    def _renaming(self, pairing: Pairing, ids: Mapping[str, str]) -> dict[str, str]:
        """What the next run needs if this one dies, or if another writer renames columns meanwhile."""
        return {
            member.stored.guid: key
            for key, member in (pairing.former | pairing.same).items()
            if member.key != key or member.stored.guid in self._old.renaming or (member.live and key in ids)
        }


def _pointed_to(stored: Stored, attribute: str) -> set[str | None]:
    plain = stored.attributes.get(attribute) or []
    ends = stored.related(attribute, live=False) or (plain if isinstance(plain, list) else [plain])
    return {end["guid"] for end in ends if is_live(end)}


def same_value(wanted: Any, held: Any) -> bool:
    """Atlas returns an empty value in several ways, and a struct with all its unset fields."""
    if wanted in _EMPTY or held in _EMPTY:
        return wanted in _EMPTY and held in _EMPTY
    if isinstance(wanted, list) and isinstance(held, list):
        return len(wanted) == len(held) and all(map(same_value, wanted, held))
    if isinstance(wanted, dict) and isinstance(held, dict):
        if "typeName" in held and "attributes" in held:
            fields = wanted.get("attributes", wanted)
            return all(
                same_value(value or None, held["attributes"].get(name) or None) for name, value in fields.items()
            )
        return all(same_value(wanted.get(name), held.get(name)) for name in wanted.keys() | held.keys())
    return bool(wanted == held)
