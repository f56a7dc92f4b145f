"""Describes a plan as the differences that people see."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from bridge.atlas.annotations import annotation_on
from bridge.context.report import Change, Detail
from bridge.model import Level, Scope, Shape
from bridge.model.annotations import PROPAGATION, Annotation
from bridge.model.shape import HIVE_STORAGE
from bridge.state.names import due_name
from bridge.sync.planning.matching import Member
from bridge.sync.planning.plan import Plan, Policy, Removal, Step

Action = Literal["add", "change", "rename", "remove", "keep", "hold"]


def describe_plan(plan: Plan, source: str, policy: Policy) -> Change | None:
    """None if nothing that people see changes. Withheld removals are reported once the guard has decided."""
    asset, stored = plan.asset, plan.stored
    details = [
        _placed(detail, step.node.level, step.node.label, policy.shape)
        for step in plan.steps
        for detail in _step_details(step, policy)
    ]
    succeeded = {step.before.guid for step in plan.steps if step.before}
    leaving = [member for member in (*plan.drops, *plan.in_the_way) if member.stored.guid not in succeeded]
    details.extend(_dropped(member, policy.shape) for member in sorted(leaving, key=lambda m: m.label))
    action: Literal["add", "change", "rename"] = "add" if stored is None else "change"
    if stored and due_name(stored) != asset.qualified_name:
        action = "rename"
    if not details and action == "change":
        return None
    labels = {node.key: node.label for node in asset.members}
    details.extend(_removal_detail(removal, labels)._replace(action="keep") for removal in plan.in_grace)
    scope = Scope(source, asset.database, asset.table, exact=True)
    return Change(action, asset.kind, scope, asset.qualified_name, stored.guid if stored else None, tuple(details))


def withheld_details(plan: Plan, shape: Shape) -> dict[tuple[str, str], Detail]:
    """What each withheld removal would take away, by member key and annotation."""
    labels = {step.node.key: step.node.label for step in plan.steps if step.node.key}
    columns = {member.key: _dropped(member, shape) for member in plan.staying}
    return {removal.place: columns.get(removal.key) or _removal_detail(removal, labels) for removal in plan.withheld}


def _removal_detail(removal: Removal, labels: Mapping[str, str]) -> Detail:
    detail = _annotation_detail("remove", removal.annotation, labels.get(removal.key))
    if removal.fallback is None:
        return detail
    return detail._replace(action="change", old=_shown(removal.fallback[0]), new=_shown(removal.fallback[1]))


def planned_columns(plan: Plan, shape: Shape) -> dict[str, str | None]:
    """By name, each column's guid once the plan is applied. Partition keys and fields are last. A new one has none."""
    columns = [(step.node.level, step.node.label, step.stored) for step in plan.steps[1:]]
    columns += [(member.level, member.label, member.stored) for member in plan.staying]
    levels = (shape.column, shape.partition_key, shape.field)
    return {
        label: stored.guid if stored else None for each in levels for level, label, stored in columns if level is each
    }


def planned_applied(plan: Plan) -> dict[str, dict[str, bool]]:
    """By guid, the annotations that become ours (True) or cease to be ours (False)."""
    return {
        step.stored.guid: {name: name in step.owned.annotations for name in changing}
        for step in plan.steps
        if step.stored and (changing := step.held.annotations.keys() ^ step.owned.annotations.keys())
    }


def planned_origins(plan: Plan) -> dict[str, dict[str, str]]:
    """For `Outcome.planned_origins`. A successor takes people's classifications along."""
    origins: dict[str, dict[str, str]] = {}
    for step in plan.steps:
        names = [each.name for each in (*step.attach, *step.refresh) if each.propagate]
        taken = step.before.classifications.items() if step.before and not step.stored else ()
        names += [name for name, each in taken if each.get("propagate") and f"tag:{name}" not in step.detach]
        if names and (origin := step.node.attributes.get("qualifiedName")):
            origins[step.node.label if step.node.key else ""] = dict.fromkeys(names, str(origin))
    return origins


def _dropped(member: Member, shape: Shape) -> Detail:
    data_type = member.stored.attributes.get(member.level.data_type)
    detail = Detail("remove", _what(member.level, shape), member.label, old=data_type, guid=member.stored.guid)
    return _placed(detail, member.level, member.label, shape)


def _placed(detail: Detail, level: Level, label: str, shape: Shape) -> Detail:
    """A storage descriptor or an index is a member of its table, but no column."""
    if level not in shape.parts:
        return detail
    kind = level.type.partition("_")[2].replace("_", " ") or level.type
    return detail._replace(column=None, part="storage descriptor" if level == HIVE_STORAGE else f"{kind} {label}")


def _step_details(step: Step, policy: Policy) -> Iterator[Detail]:
    node = step.node
    column = node.label if node.key else None
    if step.stored is None and node.key:
        moved = step.before is not None and step.before.active
        yield Detail("change" if moved else "add", _what(node.level, policy.shape), node.label, new=_type(step, policy))
    elif step.stored:
        yield from _attribute_details(step, step.stored.attributes, column, policy.shape)
    for annotation in step.attach:
        yield _annotation_detail("add", annotation.id, column)._replace(new=_shown(annotation))
    for annotation in step.refresh:
        old = annotation_on(step.before, annotation.id, policy.term_guids) if step.before else None
        yield _annotation_detail("change", annotation.id, column)._replace(old=_shown(old), new=_shown(annotation))
    if step.before and step.before.active:
        yield from (_annotation_detail("remove", annotation_id, column) for annotation_id in step.detach)


def _attribute_details(step: Step, held: Mapping[str, Any], column: str | None, shape: Shape) -> Iterator[Detail]:
    level, guid = step.node.level, step.stored.guid if step.stored else None
    is_column = _what(level, shape) == "column" and column is not None
    # A position follows from the other changes, and a description is told once however many attributes show it.
    silent = {"qualifiedName", level.position, *level.description[1:]}
    for name, value in step.differing.items():
        if name == "name" and is_column:
            yield Detail("rename", "column", value, old=held["name"], new=value, guid=guid)
        elif name == level.data_type and is_column:
            yield Detail("change", "type", name, column, held.get(name), value, guid)
        elif name == "qualifiedName" and step.stored and due_name(step.stored) == value:
            yield Detail("change", "attribute", name, column, held[name], value)  # Only its spelling changes.
        elif name not in silent and (value != "" or held.get(name)):
            yield from _value_details(name, column, held.get(name), value)
    if step.repointed:
        yield Detail("change", "part", step.node.label)


def _value_details(name: str, column: str | None, old: Any, new: Any) -> Iterator[Detail]:
    if isinstance(old, dict) and isinstance(new, dict) and "typeName" not in old:
        for key in sorted(old.keys() | new.keys()):
            if old.get(key) != new.get(key):
                yield from _value_details(f"{name}.{key}", column, old.get(key), new.get(key))
    else:
        action: Action = "remove" if new in (None, "") else "add" if old in (None, "") else "change"
        yield Detail(action, "attribute", name, column, old, new)


def _annotation_detail(action: Action, annotation_id: str, column: str | None) -> Detail:
    kind, _, name = annotation_id.partition(":")
    if annotation_id.startswith(PROPAGATION):
        return Detail("change", "tag", name, column, old="propagates")
    return Detail(action, kind, name, column)


def _shown(annotation: Annotation | None) -> str | None:
    if annotation is None:
        return None
    values = [value if name == "value" else f"{name}={value}" for name, value in annotation.values.items()]
    return ", ".join(values + ["propagates"] * annotation.propagate) or None


def _what(level: Level, shape: Shape) -> str:
    return "part" if level in shape.parts else "column"


def _type(step: Step, policy: Policy) -> str | None:
    level = step.node.level
    if level in policy.shape.parts:
        return level.type
    return f"{step.node.attributes.get(level.data_type)}" + (", partition key" * (level is policy.shape.partition_key))
