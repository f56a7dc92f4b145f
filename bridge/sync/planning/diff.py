"""Works out the difference between one asset and what Atlas holds for it, as if every loss were allowed."""

from dataclasses import replace
from typing import Any

from bridge.atlas.stored import Json, Stored, is_live
from bridge.model import Naming, Shape
from bridge.state.digests import token
from bridge.state.group import FORMAT, NOTICE, catalog_key, name_key
from bridge.state.ownership import Owned
from bridge.sync.planning.annotations import AnnotationDiff
from bridge.sync.planning.attributes import spare_peoples_attributes
from bridge.sync.planning.mapping import Asset, Node, Pointer
from bridge.sync.planning.matching import Member
from bridge.sync.planning.ownership import following_renames, left_behind
from bridge.sync.planning.plan import Plan, Policy, Removal

_ALWAYS_SET = ("qualifiedName", "name")
_EMPTY: tuple[object, ...] = (None, "", [], {})


def diff(asset: Asset, before: Stored | None, policy: Policy) -> Plan:
    """`before` is the live entity, or its deleted predecessor."""
    return _EntityDiff(asset, before, policy).plan()


class _EntityDiff(AnnotationDiff):
    def plan(self) -> Plan:
        plan, pairing = self._plan, self._plan.pairing
        self._entity_step(self._asset.head, plan.stored, plan.before, "")
        for node in self._asset.members:
            same = pairing.same.get(node.key)
            origin = same or pairing.former.get(node.key)
            stored, before = same.stored if same else None, origin.stored if origin else None
            self._entity_step(node, stored, before, (origin or node).key)
        self._drop(pairing.surplus)
        self._compare_pointers()
        self._reveal_descriptions()
        followed = {reader: following_renames(theirs, pairing) for reader, theirs in self._others.items()}
        keys = group_keys(self._asset, self._policy.identity, self._policy.naming, self._policy.shape)
        return replace(
            plan,
            in_the_way=pairing.in_the_way,
            needs_parent=self._needs_parent(),
            keys={name: value for name, value in keys.items() if value or plan.group.get(name)},
            fingerprint=self._asset.fingerprint,
            rebuilt_at=self._grace.rebuilt_at,
            renamed_at=self._grace.renamed_at,
            left_behind=left_behind(plan.held, self._asset, pairing, self._policy.naming),
            # After a drop they all compare again, so that one which still sees the column restores it.
            others={name: each for name, each in followed.items() if plan.drops or each != self._others[name]},
        )

    def _entity_step(self, node: Node, stored: Stored | None, before: Stored | None, old_key: str) -> None:
        step, theirs = self._step(node, stored, before, old_key)
        wanted = {name: value for name, value in node.attributes.items() if value is not None}
        held = stored.attributes if stored else {}
        step.differing = {name: value for name, value in wanted.items() if not same_value(value, held.get(name))}
        types = step.differing.get(node.level.data_type), held.get(node.level.data_type)
        if isinstance(types[0], str) and isinstance(types[1], str) and self._policy.same_type(types[0], types[1]):
            del step.differing[node.level.data_type]
        shared = {name for other in theirs for name in other.attributes}
        for name in (name for name in step.held.attributes if name not in wanted):
            if not self._asset.all_tags:  # A rule may have set it from a tag that cannot be read now.
                wanted[name] = None
            elif held.get(name) and name not in shared:
                step.differing[name] = None
        step.source_attributes = {*step.held.attributes, *shared} if before is not stored else ()
        written = spare_peoples_attributes(step, theirs, self._plan)
        step.owned = step.owned._replace(attributes=tuple(sorted(wanted.keys() - _ALWAYS_SET)), written=written)

    def _drop(self, surplus: list[Member]) -> None:
        """A lost grant can look like a dropped column, so one with annotations of its own goes through the guard."""
        plan, revision = self._plan, self._asset.revision
        is_unedited = revision is not None and revision == plan.held.revision
        inherited = self._still_on("", plan.before) if plan.before and surplus else {}
        others = self._others.values()
        for member in surplus:
            is_ours = member.key in plan.held.owned
            # What only another reader has ever seen is for that reader to drop.
            is_theirs = not is_ours and any(each.record_of(member.key, member.stored).attributes for each in others)
            if is_theirs or not self._asset.all_columns:
                plan.staying.append(member)
            elif is_unedited and is_ours and member.level not in self._policy.shape.parts:
                plan.hidden.append(member)
                plan.staying.append(member)
            else:
                own = self._still_on(member.key, member.stored).items()
                plan.removals += [Removal(member.key, name, origins) for name, origins in own if name not in inherited]
                plan.drops.append(member)

    def _still_on(self, key: str, entity: Stored) -> dict[str, tuple[str, ...]]:
        """Our annotations on an entity. After a race or a killed run, its record may list more."""
        recorded = self._plan.held.owned.get(key, Owned()).annotations
        return {name: origins for name, origins in recorded.items() if self._on(entity, name)}

    def _reveal_descriptions(self) -> None:
        """The Schema tab takes its headings from any one column, so if one is described, all need at least ""."""
        level = self._policy.shape.column
        name = level.description[0] if level else ""
        columns = [step for step in self._plan.steps if step.node.level is level]
        bare = [step for step in columns if not step.node.attributes.get(name)]
        is_described = any(node.level is level and node.attributes.get(name) for node in self._asset.unread.values())
        for step in bare if is_described or len(bare) < len(columns) else ():
            held = step.before.attributes.get(name) if step.before else None
            if name in step.differing or held is None or (step.stored is None and not held):
                step.differing[name] = step.differing.get(name) or ""

    def _compare_pointers(self) -> None:
        guids = {step.node.key: step.stored.guid for step in self._plan.steps if step.stored}
        for step in self._plan.steps:
            for attribute, value in step.node.points_to.items() if step.stored else ():
                pointers = [value] if isinstance(value, Pointer) else value
                wanted = {pointer.guid or guids.get(pointer.key or "") for pointer in pointers}
                step.repointed |= step.stored is not None and wanted != _pointed_to(step.stored, attribute)

    def _needs_parent(self) -> bool:
        link, stored = self._asset.head.level.link, self._plan.stored
        if link is None or stored is None:
            return False
        return not stored.related(link.up) or stored.qualified_name != self._asset.qualified_name


def group_keys(asset: Asset, identity: str, naming: Naming, shape: Shape) -> Json:
    """What our group holds for an asset whichever reader writes it. A sync restores any of it that has been edited."""
    keys: Json = {**NOTICE, "format": str(FORMAT), "catalog": identity, "missing_since": None}
    keys["name_key"] = name_key(identity, naming, asset.qualified_name)
    if asset.table is None:
        keys["catalog_key"] = catalog_key(identity, naming)
    elif shape.is_nested:
        keys["container_key"] = token(identity, naming.qualified_name(asset.database))
    if asset.head.stable_id:
        keys["stable_key"] = token(identity, asset.head.stable_id)
    return keys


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
