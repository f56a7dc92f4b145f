"""Turns the steps of a plan into the entities that Atlas is sent. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping

from bridge.atlas.annotations import peoples_work, with_annotations
from bridge.atlas.limits import storable
from bridge.atlas.stored import GROUP, Json, Stored, is_placeholder, placeholder, pointer
from bridge.model.spelling import respelled
from bridge.state.kept import for_successor
from bridge.sync.planning.mapping import Pointer
from bridge.sync.planning.matching import Member
from bridge.sync.planning.plan import Plan, Policy, Step


class Payload:
    """`guids` holds each node's guid by its key: a placeholder until the entity exists."""

    def __init__(self, plan: Plan, policy: Policy) -> None:
        self.plan = plan
        self.guids = {step.node.key: step.stored.guid if step.stored else placeholder() for step in plan.steps}
        self.predecessors: dict[str, Stored] = {}  # By guid, any that was read again after the plan was made.
        self._policy = policy
        self._shape = policy.shape
        self._term_guids = policy.term_guids

    def head(self, parent: str | None, *, listing_columns: bool) -> Json:
        """With `listing_columns`, Atlas deletes the columns that are left out."""
        step, asset = self.plan.steps[0], self.plan.asset
        entity = self._entity(step, parent)
        held = step.stored.attributes if step.stored else {}
        guesses = {name: held.get(name) or storable(value) for name, value in asset.initial.items()}
        entity["attributes"] = guesses | entity["attributes"] | storable(asset.measures)
        for level in (self._shape.column, self._shape.partition_key) if listing_columns else ():
            if level and level.link:
                guids = [self.guids[other.node.key] for other in self.plan.steps if other.node.level is level]
                guids += [member.stored.guid for member in self.plan.staying if member.level is level]
                entity["relationshipAttributes"][level.link.down] = [pointer(guid, level.link) for guid in guids]
        return entity

    def member(self, step: Step) -> Json:
        return self._entity(step, self.guids[""])

    def moved_along(self, members: Iterable[Member]) -> Iterator[Json]:
        """Surplus members follow a rename of their table, or a new table of its old name would take them over."""
        table = self.plan.stored
        if table is None:
            return
        heads = (respelled(table.type, table.qualified_name), self.plan.asset.qualified_name)
        old, new = (name.removesuffix(self._policy.naming.suffix) for name in heads)
        for member in members:
            stored, link = member.stored, member.level.link
            name = respelled(stored.type, stored.qualified_name)
            if link and name.startswith(old) and (name := new + name.removeprefix(old)) != stored.qualified_name:
                yield {
                    "typeName": stored.type,
                    "guid": stored.guid,
                    "attributes": stored.attributes | {"qualifiedName": name},
                    "relationshipAttributes": {link.up: pointer(table.guid, link)},
                }

    def new_members(self) -> list[str]:
        """The guids of those that have been created so far."""
        guids = (self.guids[step.node.key] for step in self.plan.steps[1:] if step.stored is None)
        return [guid for guid in guids if not is_placeholder(guid)]

    def learn(self, assigned: Mapping[str, str]) -> None:
        self.guids = {key: assigned.get(guid, guid) for key, guid in self.guids.items()}

    def _entity(self, step: Step, parent: str | None) -> Json:
        node = step.node
        inherited = self._inherited(step, step.before) if step.before and not step.stored else {}
        # Every request needs all the mandatory attributes, so the equal ones go along as Atlas spells them.
        held = step.stored.attributes if step.stored else {}
        wanted = {name: held.get(name, value) for name, value in node.attributes.items() if value is not None}
        if step.stored and step.stored.type != node.level.type:  # A hook's subtype may have more of them.
            wanted |= {name: held[name] for name in self._policy.mandatory(step.stored.type) if name in held}
        attributes = inherited.get("attributes", {}) | wanted | step.differing
        relationships = dict(inherited.get("relationshipAttributes", {}))
        if parent and node.level.link:
            relationships[node.level.link.up] = pointer(parent, node.level.link)
        for name, value in node.points_to.items():
            is_plain = name in (node.level.own or ())
            (attributes if is_plain else relationships)[name] = self._pointers(value)
        entity = {
            **inherited,
            "typeName": step.stored.type if step.stored else node.level.type,
            "guid": self.guids[node.key],
            "attributes": attributes,
            "relationshipAttributes": relationships,
        }
        return entity if step.stored else with_annotations(entity, (*step.attach, *step.refresh), self._term_guids)

    def _inherited(self, step: Step, before: Stored) -> Json:
        replaced = {*step.detach, *(annotation.id for annotation in (*step.attach, *step.refresh))}
        predecessor = self.predecessors.get(before.guid, before)
        work = peoples_work(predecessor, replaced, step.source_attributes, self._term_guids)
        if kept := for_successor(predecessor.group):
            work.setdefault("businessAttributes", {})[GROUP] = kept
        return work

    def _pointers(self, value: Pointer | list[Pointer]) -> Json | list[Json] | None:
        pointers = [value] if isinstance(value, Pointer) else value
        ends = [pointer(guid) for end in pointers if (guid := end.guid or self.guids.get(end.key or ""))]
        return next(iter(ends), None) if isinstance(value, Pointer) else ends
