"""Changes the annotations of entities that exist. Atlas adds in bulk, but alters and removes one entity at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from bridge.atlas import glossary, writing
from bridge.atlas.annotations import annotation_on, classification
from bridge.context.run import Run
from bridge.model.annotations import Annotation
from bridge.state.digests import digest
from bridge.sync.planning.plan import Policy, Step
from bridge.sync.writing.convoy import Convoy, Task, Update

Takers = dict[Update, list[str]]  # The guids that gain an annotation.


class AnnotationWriter:
    def __init__(self, run: Run, policy: Policy) -> None:
        self._atlas, self._client, self._term_guids = run.atlas, run.client, policy.term_guids

    def change(self, convoy: Convoy) -> None:
        """All additions come before any removal, so that nothing is unmasked in between."""
        self._add(convoy)
        self._each_entity(convoy, self._refresh, lambda step: any(each.kind == "tag" for each in step.refresh))
        self._each_entity(convoy, self._detach, lambda step: bool(step.detach))

    def _add(self, convoy: Convoy) -> None:
        """Tables share a request only for what stays on them, since what spreads may reach any number of entities."""
        own: defaultdict[Update, list[tuple[Annotation, list[str]]]] = defaultdict(list)
        for annotation, takers in _additions(convoy.going):
            if annotation.kind == "tag" and not annotation.propagate:
                convoy.together(takers, partial(self._add_for, annotation, takers))
            else:
                for update, guids in takers.items():
                    own[update].append((annotation, guids))

        def add_own(update: Update) -> None:
            for annotation, guids in own[update]:
                self._attach(annotation, guids)

        convoy.side_by_side([(update, partial(add_own, update)) for update in own])

    def _add_for(self, annotation: Annotation, takers: Takers, updates: Sequence[Update]) -> None:
        self._attach(annotation, [guid for update in updates for guid in takers[update]])

    def _attach(self, annotation: Annotation, guids: Sequence[str]) -> None:
        if annotation.kind == "tag":
            writing.add_classification(self._client, guids, classification(annotation))
        elif annotation.kind == "term":
            glossary.assign(self._client, self._term_guids[annotation.name], guids)
        else:
            for guid in guids:
                self._set_metadata(guid, annotation.name, annotation.values["value"])

    def _each_entity(self, convoy: Convoy, change: Callable[[Step], None], is_due: Callable[[Step], bool]) -> None:
        """Atlas deadlocks if a table and its column change at once, so the columns wait for their table."""

        def in_turn(steps: Sequence[Step]) -> None:
            for step in steps:
                change(step)

        first: list[Task] = []
        then: list[Task] = []
        for update in convoy.going:
            due = [step for step in update.plan.steps if step.stored and is_due(step)]
            if steps := [step for step in due if not _touches_only_itself(step)]:
                first.append((update, partial(in_turn, steps)))
            then += [(update, partial(change, step)) for step in due if _touches_only_itself(step)]
        convoy.side_by_side(first)
        convoy.side_by_side(then)

    def _refresh(self, step: Step) -> None:
        assert step.stored is not None
        updated = []
        for annotation in step.refresh:
            if annotation.kind == "tag" and (held := annotation_on(step.stored, annotation.id, {})):
                stored = step.stored.classifications[annotation.name]
                peoples = ["validityPeriods", *["removePropagationsOnEntityDelete"] * held.propagate]
                attributes = {"attributes": dict.fromkeys(held.values) | annotation.values}
                update = classification(annotation) | attributes | {name: stored.get(name) for name in peoples}
                if not (held.propagate or annotation.propagate) and self._atlas.can_spare_a_task:
                    del update["propagate"]
                updated.append(update)
        if updated:
            writing.update_classifications(self._client, step.stored.guid, updated)

    def _detach(self, step: Step) -> None:
        assert step.stored is not None
        for annotation_id in step.detach:
            kind, _, name = annotation_id.partition(":")
            if kind == "tag":
                writing.remove_classification(self._client, step.stored.guid, name)
            elif kind == "term":
                glossary.unassign(self._client, self._term_guids[name], step.stored)
            else:
                self._set_metadata(step.stored.guid, name, None)

    def _set_metadata(self, guid: str, name: str, value: str | None) -> None:
        group, _, attribute = name.partition(".")
        writing.set_metadata(self._client, guid, {group: {attribute: value}})


def _additions(updates: Sequence[Update]) -> list[tuple[Annotation, Takers]]:
    """Business metadata is altered in the same way as it is added."""
    found: dict[str, tuple[Annotation, Takers]] = {}
    for update in updates:
        for step in update.plan.steps:
            added = (*step.attach, *(each for each in step.refresh if each.kind == "metadata"))
            for annotation in added if step.stored else ():
                _, takers = found.setdefault(digest(annotation._replace(origins=()).content), (annotation, {}))
                takers.setdefault(update, []).append(update.payload.guids[step.node.key])
    return list(found.values())


def _touches_only_itself(step: Step) -> bool:
    """Whether it is a member that can be changed beside others. Two that propagate may reach the same entity."""
    spreads = (step.stored and step.stored.carried) or any(each.propagate for each in step.refresh)
    return bool(step.node.key) and not spreads and not any(name.startswith("term:") for name in step.detach)
