"""Writes plans to Atlas, in an order that a killed run can resume.

An annotation is recorded as ours, and announced, before it is applied. The fingerprint is written last, and only if the
lock that the write began with is still in place.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bridge.atlas import edges, writing
from bridge.atlas.batches import batches, fit_one_request, read_apart
from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import GROUP, Json, Stored, is_live, is_placeholder
from bridge.context.run import Run
from bridge.model import Shape
from bridge.model.records import NOTHING
from bridge.state import renaming
from bridge.state.group import FINGERPRINT, FORMAT, HELD, reader_attributes, readers_in
from bridge.state.kept import for_successor
from bridge.state.locks import finishing, starting, with_fingerprint
from bridge.state.names import parked, true_name
from bridge.state.ownership import Owned, Ownership, new_lock, ownership_of
from bridge.state.store import write_group
from bridge.sync.planning.plan import Plan, Policy, Step
from bridge.sync.writing.annotations import AnnotationWriter
from bridge.sync.writing.convoy import Convoy, Update
from bridge.sync.writing.payload import Payload


class Written(NamedTuple):
    guid: str
    contended: bool = False  # Another writer was at the same entity, so it has to be read and planned again.
    guids: Mapping[str, str] = NOTHING  # By member key.


class Creation(NamedTuple):
    plan: Plan
    parent: str | None
    whole: bool  # With its members and its fingerprint. Otherwise these follow in requests of their own.


def fits_one_request(plan: Plan) -> bool:
    return fit_one_request(plan.new_entities)


class EntityWriter:
    def __init__(self, run: Run, policy: Policy) -> None:
        self._atlas, self._client = run.atlas, run.client
        self._policy = policy
        self._annotations = AnnotationWriter(run, policy)

    def overtaken(self, plans: Sequence[Plan]) -> list[Plan]:
        """Those that another writer may have been at since they were read. Our record would overwrite its own."""
        stored = {plan.stored.guid: plan for plan in plans if plan.stored}
        groups: dict[str, Json] = {}

        def read(guids: Sequence[str]) -> None:
            groups.update({entity.guid: entity.group for entity in by_guid(self._client, guids)})

        read_apart(list(stored), read, lambda guid, error: None)  # The next reading reports it.
        return [plan for guid, plan in stored.items() if groups.get(guid) != plan.group]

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
            return Written(guid, guids=payload.guids)
        found = ownership_of(self._group_now(guid), self._policy.reader) or Ownership()
        was_retried = guid not in created and found.lock == lock  # After a reply that was lost.
        return Written(guid, guids=payload.guids) if was_retried else self._give_way(guid, found, payload.plan.interim)

    def _filled(self, payload: Payload, created: Collection[str], lock: str, opened: Json) -> Written:
        if payload.guids[""] not in created:
            return Written(payload.guids[""], contended=True)
        clean = self._create_members(payload)
        return self._finish(payload, lock, opened, next(by_guid(self._client, [payload.guids[""]]), None), clean=clean)

    def update(self, plans: Sequence[tuple[Plan, str | None]]) -> list[Written | Exception | None]:
        """Each plan comes with the parent to attach it to, if any. None means that a plan is out of date."""
        updates = [Update(Payload(plan, self._policy), parent) for plan, parent in plans]
        convoy, written = Convoy(self._client, updates), dict[Update, Written]()
        convoy.each(self._open)
        self._drop_the_outdated(convoy)
        convoy.each(self._write_entities)
        self._annotations.change(convoy)
        convoy.each(self._hand_over_edges)
        # Another writer may have deleted or renamed what a plan refers to. Reading the record back will tell.
        refused = {each: each.error for each in updates if each.opened and isinstance(each.error, AtlasError)}
        for update in refused:
            update.error, update.is_clean = None, False
        now = convoy.read(updates)

        def finish(update: Update) -> None:
            held, opened = now.get(update.guid), update.opened or {}
            if (error := refused.get(update)) and not self._was_overwritten(opened, held.group if held else {}):
                raise error
            written[update] = self._finish(update.payload, update.lock, opened, held, clean=update.is_clean)

        convoy.each(finish)
        return [written.get(update) or update.error for update in updates]

    def _open(self, update: Update) -> None:
        plan = update.plan
        opening = self._group(plan, plan.interim, update.lock)
        opening |= starting(self._policy.reader, update.lock, _announced(plan))
        write_group(self._client, update.guid, opening)
        update.opened = plan.group | opening

    def _drop_the_outdated(self, convoy: Convoy) -> None:
        """Another writer may have finished just before our lock was in place, perhaps with a newer reading."""
        taking = [update for update in convoy.going if update.plan.takes_away]
        now = convoy.read(taking)
        for update in taking:
            group = now[update.guid].group if update.guid in now else {}
            update.is_outdated = _fingerprints(group) != _fingerprints(update.plan.group)

    def _write_entities(self, update: Update) -> None:
        self._clear_the_way(update.payload)
        self._park_the_renamed(update.payload)
        update.is_clean = self._upsert(update.payload, update.parent)

    def _hand_over_edges(self, update: Update) -> None:
        for step in update.plan.steps:
            edges.link(self._client, update.payload.guids[step.node.key], step.foreign_edges)
        writing.delete(self._client, _with_edges(update.plan))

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
        groups = batches(new, cheap_commits=self._atlas.has_cheap_commits)
        sent = [self._send(payload, [payload.member(step) for step in batch], batch) for batch in groups]
        return all(sent)

    def _send(self, payload: Payload, entities: list[Json], steps: list[Step]) -> bool:
        new = [entity for entity in entities if is_placeholder(entity["guid"])]
        result = renaming.upsert(self._client, entities, new)
        payload.learn(result.guids)
        return all(step.stored or payload.guids[step.node.key] in result.created for step in steps)

    def _group_now(self, guid: str) -> Json:
        return next((entity.group for entity in by_guid(self._client, [guid])), {})

    def _was_overwritten(self, opened: Json, group: Json) -> bool:
        """`opened` is the group as our first request should have left it."""
        return any(group.get(name) != opened.get(name) for name in reader_attributes(self._policy.reader))

    def _give_way(self, guid: str, ownership: Ownership, other: Ownership) -> Written:
        """It voids the other writer's fingerprint too, since our writes may have come later."""
        write_group(self._client, guid, {self._policy.reader: ownership.uniting(other).encode()})
        return Written(guid, contended=True)

    def _finish(self, payload: Payload, lock: str, opened: Json, held: Stored | None, *, clean: bool) -> Written:
        """`held` is the entity as it was read back."""
        plan, guid, reader = payload.plan, payload.guids[""], self._policy.reader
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
        return Written(guid, guids=payload.guids)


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
