"""Tells what a finished write left in Atlas, and what has since been removed or overwritten there."""

from collections.abc import Iterable, Iterator

from bridge.atlas.stored import Stored, Summary
from bridge.model import Naming, Shape
from bridge.state.group import readers_in
from bridge.state.locks import finished_fingerprint
from bridge.state.origins import contradicts
from bridge.state.ownership import DELETED, PROPAGATE, Owned, ownership_if_readable
from bridge.sync.planning.mapping import Node
from bridge.sync.planning.matching import members_of
from bridge.sync.planning.plan import Plan, Policy

WHOLE_MEMBER = ""


def lacks_classifications(entity: Summary, node: Node) -> bool:
    """For a table or database, which every run reads."""
    tags = ((each, entity.attached.get(each.name)) for each in node.annotations.values() if each.kind == "tag")
    return any(
        held is None or tag.propagate > held.propagate or tag.values.get("value") not in (None, held.value)
        for tag, held in tags
    )


def may_have_drifted(table: Stored, edited: Iterable[Summary], reader: str, naming: Naming) -> bool:
    """It needs only the table itself and those of its columns that were edited or deleted."""
    if not finished_fingerprint(table.group, reader):
        return False
    record = ownership_if_readable(table.group, reader)
    dropped = set(record.dropped)

    def is_as_recorded(column: Summary) -> bool:
        key = record.pinned.get(column.guid) or naming.member_key(table.qualified_name, column.qualified_name)
        if not column.active or key in dropped:
            return not column.active and key in dropped
        return key in record.owned and not any(_altered(column, record.owned[key], set()))

    return not all(map(is_as_recorded, edited))


def has_drifted(table: Stored, reader: str, shape: Shape, naming: Naming) -> bool:
    return any(_undone(table, reader, shape, naming))


def restored(plan: Plan, policy: Policy) -> list[str]:
    """What the plan puts back, for people to read."""
    nodes, names = {node.key: node for node in plan.asset.nodes}, []
    for key, name in _undone(plan.stored, policy.reader, policy.shape, policy.naming) if plan.stored else ():
        if key in nodes and name == WHOLE_MEMBER:
            names.append(f"{'part' if nodes[key].level in policy.shape.parts else 'column'} {nodes[key].label}")
        elif key in nodes and name in nodes[key].annotations:
            names.append(nodes[key].annotations[name].name + (f" on {nodes[key].label}" if key else ""))
    return names


def _undone(table: Stored, reader: str, shape: Shape, naming: Naming) -> Iterator[tuple[str, str]]:
    """The (member key, annotation) of each member and classification that is not as this reader has it on record."""
    if not finished_fingerprint(table.group, reader):  # It is compared in any case.
        return
    others = {name: ownership_if_readable(table.group, name) for name in readers_in(table.group)}
    record = others.pop(reader)
    live = {"": table} | {each.key: each.stored for each in members_of(table, shape, naming, record) if each.live}
    dropped = set(record.dropped)
    for key, owned in record.owned.items():
        if key in live:
            shared = {name for other in others.values() for name in other.record_of(key, live[key]).annotations}
            yield from ((key, annotation) for annotation in _altered(live[key].summary, owned, shared))
        elif key not in dropped and not key.startswith(DELETED):
            yield key, WHOLE_MEMBER


def _altered(entity: Summary, owned: Owned, shared: set[str]) -> Iterator[str]:
    """One that is `shared` may have the other reader's value."""
    for annotation in (each for each in (*owned.annotations, *owned.found) if each.startswith("tag:")):
        held, settings = entity.attached.get(annotation.removeprefix("tag:")), owned.settings.get(annotation, ())
        sets_value = "value" in settings and annotation not in shared
        if (
            held is None
            or (PROPAGATE in settings and not held.propagate)
            or (sets_value and contradicts(owned.annotations[annotation], held.value or ""))
        ):
            yield annotation
