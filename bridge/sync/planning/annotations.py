"""Works out which classifications, terms and business metadata an entity gains and loses."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from bridge.atlas.annotations import annotation_on
from bridge.atlas.stored import Stored
from bridge.model.annotations import PROPAGATION, Annotation
from bridge.state.kept import kept_on
from bridge.state.origins import inherited_from, origin_of, still_stands
from bridge.state.ownership import PROPAGATE, Owned, Ownership, ownerships_in
from bridge.sync.planning.fields import with_nesting
from bridge.sync.planning.grace import Grace
from bridge.sync.planning.mapping import Asset, Node
from bridge.sync.planning.matching import pair
from bridge.sync.planning.ownership import with_records
from bridge.sync.planning.plan import Plan, Policy, Removal, Step


class AnnotationDiff:
    """On its own it plans for a source that only annotates the entities of another. `diff` adds all the rest."""

    def __init__(self, asset: Asset, before: Stored | None, policy: Policy) -> None:
        self._policy = policy
        self._others = ownerships_in(before.group) if before else {}
        held = self._others.pop(policy.reader, Ownership())
        pairing = pair(asset, before, held, policy.shape, policy.naming)
        if before and policy.recovered:
            held = with_records(held, before, pairing.members, policy.recovered)
        self._asset = with_nesting(asset, pairing, [held, *self._others.values()], policy)
        if self._asset is not asset:
            pairing = pair(self._asset, before, held, policy.shape, policy.naming)
        self._plan = Plan(self._asset, before if before and before.active else None, before, pairing, held)
        self._plan.last_written = max(each.written_at for each in (held, *self._others.values()))
        self._grace = Grace(self._plan, list(self._others.values()), policy)
        self._fallen: set[str] = set()  # The table's annotations that fall back to its database's values.
        self._fallen_columns: set[tuple[str, str]] = set()  # Likewise, each with the origin that its fields name.

    def plan(self) -> Plan:
        plan = self._plan
        self._step(self._asset.head, plan.stored, plan.before, "")
        for node in self._asset.members:
            if member := plan.pairing.same.get(node.key):
                self._step(node, member.stored, member.stored, member.key)
        # The source may still go by the old name of a renamed column.
        awaited = {name for node in plan.pairing.lacking(self._asset) for name in node.annotations}
        for member in plan.pairing.surplus:  # The source no longer mentions it, and so has no annotation for it.
            owned = plan.held.owned.get(member.key)
            if owned and awaited.isdisjoint(owned.annotations) and self._asset.all_columns:
                self._step(Node(member.level, member.key, member.label, {}), member.stored, member.stored, member.key)
        return replace(plan, rebuilt_at=plan.held.rebuilt_at)

    def _step(self, node: Node, stored: Stored | None, before: Stored | None, old_key: str) -> tuple[Step, list[Owned]]:
        """Adds the step to the plan. Returns it, with what the other readers own of the entity."""
        held = self._plan.held.record_of(old_key, before, leaving=stored is None) if before else Owned()
        theirs = {reader: other.record_of(old_key, before) for reader, other in self._others.items() if before}
        theirs |= _kept_as_owned(before) if before else {}
        step = Step(node, stored, before, held)
        staying = self._unwanted(step, theirs.values())
        step.owned = self._wanted(step, theirs) | held.only(staying)
        self._plan.steps.append(step)
        return step, list(theirs.values())

    def _wanted(self, step: Step, theirs: Mapping[str, Owned]) -> Owned:
        """Returns those that are ours afterwards."""
        ours, settings, found, staying = {}, {}, [], []
        for name, annotation in step.node.annotations.items():
            present = self._on(step.before, name)
            sharers = [reader for reader, owned in theirs.items() if name in owned.annotations]
            if present and name not in step.held.annotations and not sharers:
                found.append(name)  # A person put it there first, so it stays theirs.
                continue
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
                if self._keeps_its_value(step, annotation, present, updated):
                    staying.append(name)
                else:
                    step.refresh.append(updated)
        return Owned((), ours, settings, tuple(found)) | step.held.only(staying)

    def _keeps_its_value(self, step: Step, wanted: Annotation, present: Annotation, updated: Annotation) -> bool:
        if not self._falls_back(step, wanted, present):
            return False
        if not step.node.key:
            self._fallen.add(wanted.id)
        else:
            self._fallen_columns.add((wanted.id, inherited_from(step.node.label)))
        origins = step.held.annotations[wanted.id]
        return self._stays(step, Removal(step.node.key, wanted.id, origins, fallback=(present, updated)))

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
            if self._stays(step, Removal(step.node.key, name, origins, by_config=by_config)):
                staying.append(name)
            else:
                step.detach.append(name)
        return staying

    def _stays(self, step: Step, removal: Removal) -> bool:
        """Whether the annotation stays as it is for now. Otherwise the removal is put before the guard."""
        if not self._asset.all_tags:
            return True
        removal, is_in_grace = self._grace.judged(removal)
        if is_in_grace:
            self._plan.in_grace.append(removal)
        elif removal.by_config or (step.before and step.before.active):
            self._plan.removals.append(removal)
        return is_in_grace

    def _falls_back(self, step: Step, wanted: Annotation, present: Annotation) -> bool:
        """Whether a value of the entity's own would give way to an inherited one. A lost tag looks like this."""
        before, head = step.held.annotations.get(wanted.id), self._asset.head
        if before and any((wanted.id, origin) in self._fallen_columns for origin in wanted.origins):
            return True
        if before in (None, wanted.origins) or not wanted.origins or _has_values(present, wanted.values):
            return False
        if not step.node.key:
            was_own = not {*(before or ())} <= {*self._plan.held.inherited}
            return was_own and {*wanted.origins} <= {*self._asset.inherited}
        on_table = self._on(self._plan.before, wanted.id)
        was_own = not _has_values(on_table, {name: present.values.get(name) for name in wanted.values})
        return (was_own or wanted.id in self._fallen) and {*wanted.origins} <= {*map(origin_of, head.tags)}

    def _on(self, entity: Stored | None, name: str) -> Annotation | None:
        return annotation_on(entity, name, self._policy.term_guids) if entity else None


def _kept_as_owned(entity: Stored) -> dict[str, Owned]:
    """What a copy keeps is shared as with another reader, one that sorts last and so gives way on values."""
    names = [f"tag:{name}" for name in kept_on(entity)]
    return {"~kept": Owned((), dict.fromkeys(names, ()), dict.fromkeys(names, (PROPAGATE,)))} if names else {}


def _with_peoples_settings(wanted: Annotation, present: Annotation, ours: Collection[str]) -> Annotation:
    """What people have filled in or turned on stays, unless the source or a rule sets it."""
    values = {name: value for name, value in present.values.items() if name not in ours} | wanted.values
    return wanted._replace(values=values, propagate=wanted.propagate or (present.propagate and PROPAGATE not in ours))


def _has_values(annotation: Annotation | None, values: Mapping[str, str | None]) -> bool:
    return annotation is not None and all(annotation.values.get(name) == value for name, value in values.items())
