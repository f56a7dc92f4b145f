"""Writes plans to Atlas, in an order that a killed run can resume.

An annotation is recorded as ours, and announced, before it is applied. The fingerprint is written last, and only if the
lock that the write began with is still in place.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bridge.atlas import edges, glossary, writing
from bridge.atlas.annotations import annotation_on, classification
from bridge.atlas.batches import batches, fit_one_request
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import GROUP, Json, is_live, is_placeholder
from bridge.model import Shape
from bridge.state import renaming
from bridge.state.digests import digest
from bridge.state.group import FINGERPRINT, FORMAT, HELD, reader_attributes, readers_in
from bridge.state.kept import for_successor
from bridge.state.locks import finishing, starting, with_fingerprint
from bridge.state.names import parked, true_name
from bridge.state.ownership import Owned, Ownership, new_lock, ownership_of
from bridge.state.store import write_group
from bridge.sync.planning.plan import Plan, Policy, Step
from bridge.sync.writing.payload import Payload


class Written(NamedTuple):
    guid: str
    contended: bool = False  # Another writer was at the same entity, so it has to be read and planned again.


class Creation(NamedTuple):
    plan: Plan
    parent: str | None
    whole: bool  # With its members and its fingerprint. Otherwise these follow in requests of their own.


def fits_one_request(plan: Plan) -> bool:
    return fit_one_request(plan.new_entities)


class EntityWriter:
    def __init__(self, client: AtlasClient, policy: Policy) -> None:
        self._client = client
        self._policy = policy

    def is_overtaken(self, plan: Plan) -> bool:
        """Whether another writer has been at the entity since it was read. Our record would overwrite its own."""
        return plan.stored is not None and self._group_now(plan.stored.guid) != plan.stored.group

    def create(self, creations: Sequence[Creation]) -> list[Callable[[], Written]]:
        """Sends one request, and returns what completes each asset. Any thread may call that."""
        lock, entities = new_lock(), []
        heads, begun = [], []
        for plan, parent, whole in creations:
            payload = Payload(plan, self._policy)
            head = self._with_group(payload.head(parent, listing_columns=False), plan, lock, is_finished=whole)
            heads.append(head)
            entities += [head, *map(payload.member, plan.steps[1:] if whole else ())]
            completion = self._checked if whole else partial(self._filled, opened=head["businessAttributes"][GROUP])
            begun.append((payload, completion))
        # A member that is not created makes its table contended, and is then added with no fingerprint in place.
        result = renaming.upsert(self._client, entities, new=heads)
        for payload, _ in begun:
            payload.learn(result.guids)
        return [partial(completion, payload, result.created, lock) for payload, completion in begun]

    def _checked(self, payload: Payload, created: Collection[str], lock: str) -> Written:
        """A create that meets an entity of its name updates that one, and Atlas then ignores its inline tags."""
        guid = payload.guids[""]
        if all(each in created for each in payload.guids.values()):
            return Written(guid)
        found = ownership_of(self._group_now(guid), self._policy.reader) or Ownership()
        was_retried = guid not in created and found.lock == lock  # After a reply that was lost.
        return Written(guid) if was_retried else self._give_way(guid, found, payload.plan.interim)

    def _filled(self, payload: Payload, created: Collection[str], lock: str, opened: Json) -> Written:
        if payload.guids[""] not in created:
            return Written(payload.guids[""], contended=True)
        return self._finish(payload, lock, opened, clean=self._create_members(payload))

    def update(self, plan: Plan, parent: str | None) -> Written | None:
        """`parent` is given only if the entity has to be attached to it. None means that the plan is out of date."""
        payload, lock = Payload(plan, self._policy), new_lock()
        guid = payload.guids[""]
        opening = self._group(plan, plan.interim, lock)
        opening |= starting(self._policy.reader, lock, _announced(plan))
        write_group(self._client, guid, opening)
        if plan.takes_away and _fingerprints(self._group_now(guid)) != _fingerprints(plan.group):
            return None  # Another writer finished just before our lock was in place, perhaps with a newer reading.
        opened = plan.group | opening
        try:
            self._clear_the_way(payload)
            self._park_the_renamed(payload)
            clean = self._upsert(payload, parent)
            self._change_annotations([step for step in plan.steps if step.stored])
            for step in plan.steps:
                edges.link(self._client, payload.guids[step.node.key], step.foreign_edges)
            writing.delete(self._client, _with_edges(plan))
        except AtlasError:
            # Another writer may have deleted or renamed what the plan refers to.
            if not self._was_overwritten(opened, self._group_now(guid)):
                raise
            clean = False
        return self._finish(payload, lock, opened, clean=clean)

    def _clear_the_way(self, payload: Payload) -> None:
        """A predecessor is read again once it has given up its name, since people can add to it until then."""
        aside = _with_edges(payload.plan)
        writing.delete(self._client, (m.stored.guid for m in payload.plan.in_the_way if m.stored.guid not in aside))
        for guid, name in aside.items():
            writing.set_attribute(self._client, guid, "qualifiedName", parked(true_name(name), guid))
        succeeded = (s.before.guid for s in payload.plan.steps if s.before and s.before.active and s.stored is None)
        payload.predecessors = {each.guid: each for each in by_guid(self._client, succeeded, Depth.LINKS)}

    def _with_group(self, head: Json, plan: Plan, lock: str, *, is_finished: bool) -> Json:
        # A predecessor's other readers still own the annotations that are taken over from it.
        earlier = plan.before.group if plan.before else {}
        group = {name: earlier[name] for name in readers_in(earlier)} | for_successor(earlier)
        group |= self._group(plan, plan.final if is_finished else plan.interim, lock)
        group |= self._fingerprint(plan, lock) if is_finished else {}
        head.setdefault("businessAttributes", {})[GROUP] = {name: value for name, value in group.items() if value}
        return head

    def _group(self, plan: Plan, record: Ownership, lock: str) -> Json:
        # A new lock makes each of the other readers compare the table again.
        others = {reader: replace(theirs, lock=new_lock()).encode() for reader, theirs in plan.others.items()}
        return {"format": str(FORMAT), self._policy.reader: replace(record, lock=lock).encode(), **others, **plan.keys}

    def _fingerprint(self, plan: Plan, lock: str) -> dict[str, str]:
        fingerprint = plan.finished_fingerprint
        return with_fingerprint(self._policy.reader, fingerprint, lock) if fingerprint else {}

    def _park_the_renamed(self, payload: Payload) -> None:
        """A name must be free before the request that takes it, for Atlas and for Ranger alike."""
        renamed = [(s, s.stored) for s in payload.plan.steps[1:] if s.stored and "qualifiedName" in s.differing]
        wanted = {step.node.attributes.get("qualifiedName") for step in payload.plan.steps}
        aside = []
        for step, stored in renamed:
            if (name := true_name(stored.qualified_name)) in wanted and name != step.differing["qualifiedName"]:
                entity = payload.member(step)
                entity["attributes"]["qualifiedName"] = parked(name, stored.guid)
                aside.append(entity)
        if aside:
            writing.upsert(self._client, aside)

    def _upsert(self, payload: Payload, parent: str | None) -> bool:
        """Returns whether every new member was really created, and so took its inline tags."""
        plan, shape = payload.plan, self._policy.shape
        head, *members = plan.steps
        together = fits_one_request(plan)
        sent = [step for step in members if step.needs_upsert and (together or (step.stored and not step.repointed))]
        may_relist = together and not _has_spare_edges(head, shape) and not _with_edges(plan)
        drops = [member for member in plan.drops if member.level in (*shape.parts, shape.field) or not may_relist]
        relisted = len(drops) < len(plan.drops)  # A new list of columns drops the others in the same transaction.
        entities = [*map(payload.member, sent), *payload.moved_along((*plan.staying, *drops))]
        if head.needs_upsert or relisted or parent or any(step.stored is None for step in sent):
            entities.insert(0, payload.head(parent or _present_parent(head), listing_columns=relisted))
        clean = self._send(payload, entities, sent) if entities else True
        if not together:
            clean &= self._create_members(payload)
            if repointed := [step for step in members if step.repointed]:
                self._send(payload, [payload.member(step) for step in repointed], repointed)
        writing.delete(self._client, (member.stored.guid for member in drops))
        return clean

    def _create_members(self, payload: Payload) -> bool:
        new = [step for step in payload.plan.steps[1:] if step.stored is None]
        sent = [self._send(payload, [payload.member(step) for step in batch], batch) for batch in batches(new)]
        return all(sent)

    def _send(self, payload: Payload, entities: list[Json], steps: list[Step]) -> bool:
        new = [entity for entity in entities if is_placeholder(entity["guid"])]
        result = renaming.upsert(self._client, entities, new)
        payload.learn(result.guids)
        return all(step.stored or payload.guids[step.node.key] in result.created for step in steps)

    def _change_annotations(self, steps: list[Step]) -> None:
        """All additions come before any removal, so that nothing is unmasked in between."""
        takers: defaultdict[str, list[Step]] = defaultdict(list)
        annotations = {}
        for step in steps:
            for annotation in (
                *step.attach,
                *(annotation for annotation in step.refresh if annotation.kind == "metadata"),
            ):
                key = digest(annotation._replace(origins=()).content)
                annotations[key] = annotation
                takers[key].append(step)
        for key, annotation in annotations.items():
            guids = [step.stored.guid for step in takers[key] if step.stored]
            if annotation.kind == "tag":
                writing.add_classification(self._client, guids, classification(annotation))
            elif annotation.kind == "term":
                glossary.assign(self._client, self._policy.term_guids[annotation.name], guids)
            else:
                for guid in guids:
                    self._set_metadata(guid, annotation.name, annotation.values["value"])
        for step in steps:
            self._refresh_classifications(step)
        for step in steps:
            for annotation_id in step.detach:
                self._detach(step, annotation_id)

    def _refresh_classifications(self, step: Step) -> None:
        updated = []
        for annotation in step.refresh:
            if annotation.kind == "tag" and step.stored and (held := annotation_on(step.stored, annotation.id, {})):
                stored = step.stored.classifications[annotation.name]
                peoples = ["validityPeriods", *["removePropagationsOnEntityDelete"] * held.propagate]
                attributes = {"attributes": dict.fromkeys(held.values) | annotation.values}
                updated.append(classification(annotation) | attributes | {name: stored.get(name) for name in peoples})
        if updated and step.stored:
            writing.update_classifications(self._client, step.stored.guid, updated)

    def _detach(self, step: Step, annotation_id: str) -> None:
        assert step.stored is not None
        kind, _, name = annotation_id.partition(":")
        if kind == "tag":
            writing.remove_classification(self._client, step.stored.guid, name)
        elif kind == "term":
            glossary.unassign(self._client, self._policy.term_guids[name], step.stored)
        else:
            self._set_metadata(step.stored.guid, name, None)

    def _set_metadata(self, guid: str, name: str, value: str | None) -> None:
        group, _, attribute = name.partition(".")
        writing.set_metadata(self._client, guid, {group: {attribute: value}})

    def _group_now(self, guid: str) -> Json:
        return next((entity.group for entity in by_guid(self._client, [guid])), {})

    def _was_overwritten(self, opened: Json, group: Json) -> bool:
        """`opened` is the group as our first request should have left it."""
        return any(group.get(name) != opened.get(name) for name in reader_attributes(self._policy.reader))

    def _give_way(self, guid: str, ownership: Ownership, other: Ownership) -> Written:
        """It voids the other writer's fingerprint too, since our writes may have come later."""
        write_group(self._client, guid, {self._policy.reader: ownership.uniting(other).encode()})
        return Written(guid, contended=True)

    def _finish(self, payload: Payload, lock: str, opened: Json, *, clean: bool) -> Written:
        plan, guid, reader = payload.plan, payload.guids[""], self._policy.reader
        held = next(by_guid(self._client, [guid]), None)
        if held and not held.active:  # Atlas still takes new columns for a table that another writer has deleted.
            writing.delete(self._client, payload.new_members())
            return Written(guid, contended=True)
        group = held.group if held else {}
        if not clean or self._was_overwritten(opened, group):
            return self._give_way(guid, plan.interim, ownership_of(group, reader) or Ownership())
        pinned = {**plan.final.pinned, **{each: key for key, each in payload.guids.items() if key in plan.final.ids}}
        record = replace(plan.final, pinned=pinned, lock=lock).encode()
        values: Json = {} if record == group.get(reader) else {reader: record}
        values |= finishing(group, reader)
        values |= {reader + HELD: None} if plan.ends_hold(reader) else {}
        values |= self._fingerprint(plan, lock)
        if values:
            write_group(self._client, guid, values)
        return Written(guid)


def _fingerprints(group: Json) -> Json:
    return {name: value for name, value in group.items() if name.endswith(FINGERPRINT)}


def _with_edges(plan: Plan) -> dict[str, str]:
    """The qualified names, by guid, of the columns that stay until their successors have their edges.

    Atlas 2.5 would delete a process along with its last output.
    """
    return {step.before.guid: step.before.qualified_name for step in plan.steps if step.before and step.foreign_edges}


def _present_parent(head: Step) -> str | None:
    """The child end of a composition is mandatory in every request."""
    link = head.node.level.link
    ends = head.stored.related(link.up) if head.stored and link else []
    return ends[0]["guid"] if ends else None


def _has_spare_edges(head: Step, shape: Shape) -> bool:
    """Racing creates leave these, dead or alive. Given a new list, Atlas deletes the column at the end of each."""
    links = shape.member_links
    ends = [end for link in links for end in head.stored.related(link.down, live=False)] if head.stored else []
    to_living = sum(end["entityStatus"] == "ACTIVE" for end in ends)
    return to_living > len({end["guid"] for end in ends if is_live(end)})


def _announced(plan: Plan) -> dict[str, Owned]:
    """The annotations about to be applied. A successor is listed even with none, since it brings people's along."""
    return {
        step.stored.guid if step.stored else step.node.attributes["qualifiedName"]: Owned(
            annotations={annotation.id: annotation.origins for annotation in step.attach}
        )
        for step in plan.steps
        if step.attach or step.before is not step.stored
    }
