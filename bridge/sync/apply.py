"""Writes plans to Atlas, in an order that a killed run can resume.

A tag is recorded as ours and announced before it is applied, and the fingerprint is written last. Atlas has no
compare-and-set, so each writer starts by taking a turn, and seals only if no other has written since its reading.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bridge.atlas import claims, glossary, names, writing
from bridge.atlas.claims import Applied, Claim
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.marks import classification, mark_on
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import GROUP, Json, is_live
from bridge.model import Shape
from bridge.sync.payload import Payload
from bridge.sync.plan import Plan, Policy, Step


class Written(NamedTuple):
    guid: str
    contended: bool = False  # Another writer was at the same entity, so it has to be read and planned again.


class Creation(NamedTuple):
    plan: Plan
    parent: str | None
    whole: bool  # With its members and its fingerprint. Otherwise these follow in requests of their own.


def new_entities(plan: Plan) -> int:
    return sum(step.stored is None for step in plan.steps)


def fits_one_request(plan: Plan) -> bool:
    return writing.fit_one_request(new_entities(plan))


class Writer:
    def __init__(self, client: AtlasClient, policy: Policy, identity: str) -> None:
        self._client = client
        self._policy = policy
        self._identity = identity

    def needs_write(self, plan: Plan) -> bool:
        group, reader = plan.stored.group if plan.stored else {}, self._policy.reader
        if plan.changes_content:
            return True
        held = claims.claim_of(group, reader) or Claim()
        if claims.announcement_of(group, reader):
            return True
        if self._policy.shape.annotates:  # It is compared in full on every run, so it keeps no fingerprint.
            return plan.claim.applied != held.applied or bool(held.renaming)
        if plan.claim != held or group.get("missing_since"):
            return True
        return plan.settles and claims.sealed_fingerprint(group, reader) != plan.asset.fingerprint

    def is_overtaken(self, plan: Plan) -> bool:
        """Whether another writer has been at the entity since it was read. Our claim would overwrite its own."""
        return plan.stored is not None and self._group_now(plan.stored.guid) != plan.stored.group

    def create(self, creations: Sequence[Creation]) -> list[Callable[[], Written]]:
        """Sends one request, and returns what completes each asset. Any thread may call that."""
        turn, entities = claims.new_turn(), []
        heads, begun = [], []
        for plan, parent, whole in creations:
            payload = self._payload(plan)
            head = self._claimed(payload.head(parent, listing_columns=False), plan, turn, sealed=whole)
            heads.append(head)
            entities += [head, *map(payload.member, plan.steps[1:] if whole else ())]
            completion = self._checked if whole else partial(self._filled, opened=head["businessAttributes"][GROUP])
            begun.append((payload, completion))
        # A member that is not created makes its table contended, and is then added with no fingerprint in place.
        result = names.upsert(self._client, entities, new=heads)
        for payload, _ in begun:
            payload.learn(result.guids)
        return [partial(completion, payload, result.created, turn) for payload, completion in begun]

    def _checked(self, payload: Payload, created: Collection[str], turn: str) -> Written:
        """A create that meets an entity of its name updates that one, and Atlas then ignores its inline tags."""
        guid = payload.guids[""]
        if all(each in created for each in payload.guids.values()):
            return Written(guid)
        found = claims.claim_of(self._group_now(guid), self._policy.reader) or Claim()
        was_retried = guid not in created and found.turn == turn  # After a reply that was lost.
        return Written(guid) if was_retried else self._give_way(guid, found, payload.plan.interim)

    def _filled(self, payload: Payload, created: Collection[str], turn: str, opened: Json) -> Written:
        if payload.guids[""] not in created:
            return Written(payload.guids[""], contended=True)
        return self._finish(payload, turn, opened, clean=self._create_members(payload))

    def update(self, plan: Plan, parent: str | None) -> Written:
        """`parent` is given only if the entity has to be attached to it."""
        payload, turn = self._payload(plan), claims.new_turn()
        guid = payload.guids[""]
        opening = self._group(plan, plan.interim, turn, sealed=False)
        opening |= claims.opening(self._policy.reader, turn, _announced(plan))
        writing.set_group(self._client, guid, opening)
        opened = (plan.stored.group if plan.stored else {}) | opening
        try:
            self._clear_the_way(plan)
            self._park_the_renamed(payload)
            clean = self._upsert(payload, parent)
            self._change_marks([step for step in plan.steps if step.stored])
        except AtlasError:
            # Another writer may have deleted or renamed what the plan refers to.
            if not self._has_rival(opened, self._group_now(guid)):
                raise
            clean = False
        return self._finish(payload, turn, opened, clean=clean)

    def _clear_the_way(self, plan: Plan) -> None:
        """What is handed on is read again once it is deleted, since people can add to it until then."""
        writing.delete(self._client, (member.stored.guid for member in plan.in_the_way))
        heirs = {s.before.guid: s for s in plan.steps if s.before and s.before.active and s.stored is None}
        for deleted in by_guid(self._client, heirs, Depth.LINKS):
            heirs[deleted.guid].bequest = deleted

    def _payload(self, plan: Plan) -> Payload:
        return Payload(plan, self._policy)

    def _claimed(self, head: Json, plan: Plan, turn: str, *, sealed: bool) -> Json:
        # A predecessor's other readers still own the marks that are taken over from it.
        earlier = plan.before.group if plan.before else {}
        group = {name: earlier[name] for name in claims.readers_in(earlier)}
        group |= self._group(plan, plan.claim if sealed else plan.interim, turn, sealed=sealed)
        head.setdefault("businessAttributes", {})[GROUP] = {name: value for name, value in group.items() if value}
        return head

    def _group(self, plan: Plan, claim: Claim, turn: str, *, sealed: bool) -> Json:
        asset, reader = plan.asset, self._policy.reader
        group: Json = {"format": str(claims.FORMAT), reader: replace(claim, turn=turn).encode(), **_others(plan)}
        if self._policy.shape.annotates:
            return group
        name_key = claims.token(self._identity, self._policy.naming.key(asset.qualified_name))
        group |= {"catalog": self._identity, "name_key": name_key}
        if asset.table is None:
            group["catalog_key"] = claims.token(self._identity, self._policy.naming.suffix)
        elif self._policy.shape.file:
            group["container_key"] = claims.token(self._identity, self._policy.naming.qualified_name(asset.database))
        if asset.head.stable_id:
            group["stable_key"] = claims.token(self._identity, asset.head.stable_id)
        if plan.stored and plan.stored.group.get("missing_since"):
            group["missing_since"] = None
        return group | (claims.seal(reader, asset.fingerprint, turn) if sealed and plan.settles else {})

    def _park_the_renamed(self, payload: Payload) -> None:
        """A name must be free before the request that takes it, for Atlas and for Ranger alike."""
        renamed = [(s, s.stored) for s in payload.plan.steps[1:] if s.stored and "qualifiedName" in s.differing]
        wanted = {step.node.attributes["qualifiedName"] for step in payload.plan.steps}
        parked = []
        for step, stored in renamed:
            if (name := names.true_name(stored.qualified_name)) in wanted and name != step.differing["qualifiedName"]:
                entity = payload.member(step)
                entity["attributes"]["qualifiedName"] = names.parked(name, stored.guid)
                parked.append(entity)
        if parked:
            writing.upsert(self._client, parked)

    def _upsert(self, payload: Payload, parent: str | None) -> bool:
        """Returns whether every new member was really created, and so took its inline tags."""
        plan, shape = payload.plan, self._policy.shape
        head, *members = plan.steps
        together = fits_one_request(plan)
        sent = [step for step in members if step.needs_upsert and (together or (step.stored and not step.repointed))]
        may_relist = together and not _has_spare_edges(head, shape)
        drops = [member for member in plan.drops if member.level in shape.parts or not may_relist]
        relisted = len(drops) < len(plan.drops)  # Which drops columns in the same transaction.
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
        sent = [self._send(payload, [payload.member(step) for step in batch], batch) for batch in writing.batches(new)]
        return all(sent)

    def _send(self, payload: Payload, entities: list[Json], steps: list[Step]) -> bool:
        new = [entity for entity in entities if writing.is_placeholder(entity["guid"])]
        result = names.upsert(self._client, entities, new)
        payload.learn(result.guids)
        return all(step.stored or payload.guids[step.node.key] in result.created for step in steps)

    def _change_marks(self, steps: list[Step]) -> None:
        """All additions come before any removal, so that nothing is unmasked in between."""
        takers: defaultdict[str, list[Step]] = defaultdict(list)
        marks = {}
        for step in steps:
            for mark in (*step.attach, *(mark for mark in step.refresh if mark.kind == "metadata")):
                marks[repr(mark[:4])] = mark
                takers[repr(mark[:4])].append(step)
        for key, mark in marks.items():
            guids = [step.stored.guid for step in takers[key] if step.stored]
            if mark.kind == "tag":
                writing.add_classification(self._client, guids, classification(mark))
            elif mark.kind == "term":
                glossary.assign(self._client, self._policy.term_guids[mark.name], guids)
            else:
                for guid in guids:
                    self._set_metadata(guid, mark.name, mark.values["value"])
        for step in steps:
            self._refresh_classifications(step)
        for step in steps:
            for mark_id in step.detach:
                self._detach(step, mark_id)

    def _refresh_classifications(self, step: Step) -> None:
        updated = []
        for mark in step.refresh:
            if mark.kind == "tag" and step.stored and (held := mark_on(step.stored, mark.id, {})):
                periods = step.stored.classifications[mark.name].get("validityPeriods")
                attributes = dict.fromkeys(held.values) | mark.values
                updated.append({**classification(mark), "attributes": attributes, "validityPeriods": periods})
        if updated and step.stored:
            writing.update_classifications(self._client, step.stored.guid, updated)

    def _detach(self, step: Step, mark_id: str) -> None:
        assert step.stored is not None
        kind, _, name = mark_id.partition(":")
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

    def _has_rival(self, opened: Json, group: Json) -> bool:
        """`opened` is the group as our first request should have left it."""
        return any(group.get(name) != opened.get(name) for name in claims.reader_attributes(self._policy.reader))

    def _give_way(self, guid: str, claim: Claim, other: Claim) -> Written:
        """It voids the other writer's fingerprint too, since our writes may have come later."""
        writing.set_group(self._client, guid, {self._policy.reader: claim.uniting(other).encode()})
        return Written(guid, contended=True)

    def _finish(self, payload: Payload, turn: str, opened: Json, *, clean: bool) -> Written:
        plan, guid, reader = payload.plan, payload.guids[""], self._policy.reader
        held = next(by_guid(self._client, [guid]), None)
        if held and not held.active:  # Atlas still takes new columns for a table that a rival has deleted.
            writing.delete(self._client, payload.new_members())
            return Written(guid, contended=True)
        group = held.group if held else {}
        if not clean or self._has_rival(opened, group):
            return self._give_way(guid, plan.interim, claims.claim_of(group, reader) or Claim())
        pinned = {each: key for key, each in payload.guids.items() if key in plan.claim.ids}
        record = replace(plan.claim, pinned=pinned, turn=turn).encode()
        values: Json = {} if record == group.get(reader) else {reader: record}
        values |= claims.closing(group, reader)
        if plan.settles and not self._policy.shape.annotates:
            values |= claims.seal(reader, plan.asset.fingerprint, turn)
        if values:
            writing.set_group(self._client, guid, values)
        return Written(guid)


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


def _announced(plan: Plan) -> dict[str, Applied]:
    """The marks about to be applied, for `reclaim`. An heir is listed even with none, since it brings people's."""
    return {
        step.stored.guid if step.stored else step.node.attributes["qualifiedName"]: Applied(
            marks={mark.id: mark.origins for mark in step.attach}
        )
        for step in plan.steps
        if step.attach or step.bequest
    }


def _others(plan: Plan) -> Json:
    """A new turn makes each of these readers compare the table again."""
    return {reader: replace(claim, turn=claims.new_turn()).encode() for reader, claim in plan.others.items()}
