"""Works out which classifications, terms and business metadata an entity gains and loses."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from bridge.atlas.annotations import annotation_on
from bridge.atlas.stored import Stored
from bridge.model.annotations import PROPAGATION, Annotation
from bridge.state.kept import kept_in
from bridge.state.origins import still_stands
from bridge.state.ownership import PROPAGATE, Owned, Ownership, ownerships_in
from bridge.sync.planning.mapping import Asset, Node
from bridge.sync.planning.matching import pair
from bridge.sync.planning.ownership import with_records
from bridge.sync.planning.plan import Plan, Policy, Removal, Step


class AnnotationDiff:
    """On its own it plans for a source that only annotates the entities of another. `diff` adds all the rest."""

    def __init__(self, asset: Asset, before: Stored | None, policy: Policy) -> None:
        self._asset, self._policy = asset, policy
        self._others = ownerships_in(before.group) if before else {}
        held = self._others.pop(policy.reader, Ownership())
        pairing = pair(asset, before, held, policy.shape, policy.naming)
        if before and policy.recovered:
            held = with_records(held, before, pairing.members, policy.recovered)
        self._plan = Plan(asset, before if before and before.active else None, before, pairing, held)
        self._rebuilt_at = self._time_of_rebuild()

    def plan(self) -> Plan:
        plan = self._plan
        self._step(self._asset.head, plan.stored, plan.before, "")
        for node in self._asset.members:
            if member := plan.pairing.same.get(node.key):
                self._step(node, member.stored, member.stored, member.key)
        for member in plan.pairing.surplus:  # The source no longer mentions it, and so has no annotation for it.
            if member.key in plan.held.owned and self._asset.all_columns:
                self._step(Node(member.level, member.key, member.label, {}), member.stored, member.stored, member.key)
        return replace(plan, rebuilt_at=plan.held.rebuilt_at)

    def _time_of_rebuild(self) -> float | None:
        before, held = self._plan.before, self._plan.held
        old, new = held.incarnation, self._asset.incarnation
        came_back = before is not None and (not before.active or bool(before.group.get("missing_since")))
        if came_back or (old and new and old != new):
            return self._policy.now
        return max(filter(None, (each.rebuilt_at for each in (held, *self._others.values()))), default=None)

    def _step(self, node: Node, stored: Stored | None, before: Stored | None, old_key: str) -> tuple[Step, list[Owned]]:
        """Adds the step to the plan. Returns it, with what the other readers own of the entity."""
        held = self._plan.held.record_of(old_key, before, leaving=stored is None) if before else Owned()
        theirs = {reader: other.record_of(old_key, before) for reader, other in self._others.items() if before}
        theirs |= _kept_on(before) if before else {}
        step = Step(node, stored, before, held)
        staying = self._unwanted(step, theirs.values())
        step.owned = self._wanted(step, theirs) | held.only(staying)
        self._plan.steps.append(step)
        return step, list(theirs.values())

    def _wanted(self, step: Step, theirs: Mapping[str, Owned]) -> Owned:
        """Returns those that are ours afterwards."""
        ours, settings = {}, {}
        for name, annotation in step.node.annotations.items():
            present = self._on(step.before, name)
            sharers = [reader for reader, owned in theirs.items() if name in owned.annotations]
            if present and name not in step.held.annotations and not sharers:
                continue  # A person put it there first, so it stays theirs.
            ours[name] = annotation.origins
            if present and not annotation.propagate and self._keeps_propagating(step, present, theirs.values()):
                annotation = annotation._replace(propagate=True)
            if annotation.kind == "tag" and (set_by_us := (*annotation.values, *[PROPAGATE] * annotation.propagate)):
                settings[name] = tuple(sorted(set_by_us))
            if present is None:
                step.attach.append(annotation)
                continue
            updated = _with_peoples_settings(annotation, present, step.held.settings.get(name, ()))
            # Where two readers disagree on its values, one has to give way for good.
            if present != updated._replace(origins=()) and all(self._policy.reader < other for other in sharers):
                step.refresh.append(updated)
        return Owned((), ours, settings)

    def _keeps_propagating(self, step: Step, present: Annotation, theirs: Iterable[Owned]) -> bool:
        """For a classification that no rule has propagate now. If we turned that on, turning it off is a loss."""
        if not present.propagate or PROPAGATE not in step.held.settings.get(present.id, ()):
            return False
        if not self._asset.all_tags or any(PROPAGATE in other.settings.get(present.id, ()) for other in theirs):
            return True
        origins = step.held.annotations[present.id]
        by_config = all(still_stands(origin, step.node.tags, step.node.comment) for origin in origins)
        self._plan.removals.append(Removal(step.node.key, PROPAGATION + present.name, origins, by_config=by_config))
        return False

    def _unwanted(self, step: Step, theirs: Collection[Owned]) -> list[str]:
        """Returns those that stay for now."""
        staying = []
        for name, origins in step.held.annotations.items():
            is_wanted = name in step.node.annotations or any(name in other.annotations for other in theirs)
            if is_wanted or step.before is None or not self._on(step.before, name):
                continue
            by_config = any(still_stands(origin, step.node.tags, step.node.comment) for origin in origins)
            removal = Removal(step.node.key, name, origins, self._grace_since(name), by_config)
            if not self._asset.all_tags:
                staying.append(name)
            elif self._is_recent(removal.since):
                self._plan.in_grace.append(removal)
                staying.append(name)
            else:
                step.detach.append(name)
                self._plan.removals += [removal] if step.before.active or by_config else []
        return staying

    def _grace_since(self, name: str) -> float | None:
        """A grace period that has begun runs on, or hourly rebuilds would keep the annotation for ever."""
        return self._plan.held.grace_since.get(name, self._rebuilt_at if self._is_recent(self._rebuilt_at) else None)

    def _is_recent(self, moment: float | None) -> bool:
        return moment is not None and self._policy.now - moment < self._policy.grace

    def _on(self, entity: Stored | None, name: str) -> Annotation | None:
        return annotation_on(entity, name, self._policy.term_guids) if entity else None


def _kept_on(entity: Stored) -> dict[str, Owned]:
    """What a copy keeps is shared as with another reader, one that sorts last and so gives way on values."""
    names = [f"tag:{name}" for name in kept_in(entity.group) if name in entity.classifications]
    return {"~kept": Owned((), dict.fromkeys(names, ()), dict.fromkeys(names, (PROPAGATE,)))} if names else {}


def _with_peoples_settings(wanted: Annotation, present: Annotation, ours: Collection[str]) -> Annotation:
    """What people have filled in or turned on stays, unless the source or a rule sets it."""
    values = {name: value for name, value in present.values.items() if name not in ours} | wanted.values
    return wanted._replace(values=values, propagate=wanted.propagate or (present.propagate and PROPAGATE not in ours))
