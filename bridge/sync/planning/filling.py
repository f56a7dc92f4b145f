"""Plans for a source that only annotates: besides annotations, it fills in attributes that the entity lacks.

A description that the entity's own source or a person has written stays. So does a steward's owner. The owner that
its own source reports gives way, since that is mostly the login that happened to create the table.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bridge.atlas.stored import Json, Stored
from bridge.model.records import NOBODY
from bridge.state.ownership import Owned, Ownership, ownership_of
from bridge.sync.planning.annotations import AnnotationDiff
from bridge.sync.planning.attributes import DESCRIPTION, OWNER, value_hash
from bridge.sync.planning.mapping import Asset, Node
from bridge.sync.planning.matching import Member, members_of
from bridge.sync.planning.partial import with_held_values
from bridge.sync.planning.plan import Plan, Policy, Step

_IDENTITY = ("qualifiedName", "name")
# Under this kind of hash, the entity's own source takes our owner for a steward's and leaves it.
_STATED_OWNER = "stated owner"


def annotate(asset: Asset, before: Stored, policy: Policy) -> Plan:
    asset = _as_stored(asset, before, policy)
    return _Filling(asset if asset.all_tags else with_held_values(asset, before), before, policy).plan()


def offered(node: Node) -> Json:
    """The attributes that such a source has a say in."""
    structural = (*_IDENTITY, node.level.data_type, node.level.position)
    return {name: value for name, value in node.attributes.items() if value and name not in structural}


def _as_stored(asset: Asset, before: Stored, policy: Policy) -> Asset:
    """The asset with its columns as Atlas has them: in that letter case, and perhaps as partition keys."""
    held = ownership_of(before.group, policy.reader) or Ownership()
    live = [member for member in members_of(before, policy.shape, policy.naming, held) if member.live]
    columns = {member.label: member for member in live if member.level not in policy.shape.parts}
    folded: dict[str, Member | None] = {}
    for label, member in columns.items():
        folded[label.lower()] = None if label.lower() in folded else member
    nodes: dict[str, Node] = {}
    for node in asset.members:
        if found := columns.get(node.label) or folded.get(node.label.lower()):
            attributes = node.attributes | {"qualifiedName": found.stored.qualified_name}
            node = node._replace(key=found.key, level=found.level, label=found.label, attributes=attributes)
        if twin := nodes.get(node.key):
            attributes, annotations = node.attributes | twin.attributes, {**node.annotations, **twin.annotations}
            node = twin._replace(attributes=attributes, annotations=annotations, tags=(*twin.tags, *node.tags))
        nodes[node.key] = node
    return replace(asset, members=tuple(nodes.values()))


class _Filling(AnnotationDiff):
    def plan(self) -> Plan:
        plan = super().plan()
        self._reveal_descriptions(plan)
        # Its own source has to compare the table again, to put back the owner that ours had replaced.
        gives_back = any(step.differing.get(OWNER, OWNER) is None for step in plan.steps)
        return replace(plan, others=self._others) if gives_back else plan

    def _step(self, node: Node, stored: Stored | None, before: Stored | None, old_key: str) -> tuple[Step, list[Owned]]:
        step, theirs = super()._step(node, stored, before, old_key)
        if stored:
            self._fill(step, stored.attributes, theirs)
            step.node = node._replace(attributes=self._required(stored))
        return step, theirs

    def _fill(self, step: Step, present: Json, theirs: Sequence[Owned]) -> None:
        wanted, by_others = offered(step.node), {each for owned in theirs for each in owned.written}
        ours: dict[str, str] = {}
        for name in dict.fromkeys((*wanted, *step.held.attributes)):
            kind = DESCRIPTION if name in step.node.level.description else _STATED_OWNER if name == OWNER else name
            old, new = present.get(name), wanted.get(name)
            is_ours = bool(old) and value_hash(kind, str(old)) in {*step.held.written} - by_others
            if is_ours and not new and not self._asset.all_tags:
                new = old
            if is_ours or (new and _is_free(name, old, by_others)):
                step.differing |= {name: new} if new != old else {}
                ours |= {name: value_hash(kind, str(new))} if new else {}
        step.owned = step.owned._replace(attributes=tuple(sorted(ours)), written=tuple(sorted({*ours.values()})))

    def _required(self, stored: Stored) -> Json:
        """Every update has to repeat these."""
        return {name: stored.attributes.get(name) for name in (*_IDENTITY, *self._policy.mandatory(stored.type))}

    def _reveal_descriptions(self, plan: Plan) -> None:
        """The Schema tab takes its headings from any one column, so if one is described, all need at least ""."""
        level = self._policy.shape.column
        name = level.description[0] if level else ""
        steps = {step.node.key: step for step in plan.steps if step.node.level is level}
        if not any(step.differing.get(name) for step in steps.values()):
            return
        for member in (each for each in plan.pairing.members if each.live and each.level is level):
            if member.stored.attributes.get(name) is None:
                if member.key not in steps:
                    node = Node(member.level, member.key, member.label, self._required(member.stored))
                    steps[member.key] = Step(node, member.stored, member.stored)
                    plan.steps.append(steps[member.key])
                steps[member.key].differing.setdefault(name, "")


def _is_free(name: str, value: object, by_others: Collection[str]) -> bool:
    return not value or (name == OWNER and (value == NOBODY or value_hash(OWNER, str(value)) in by_others))
