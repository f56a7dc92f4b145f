"""Passes classifications between a column and its nested fields.

Atlas's propagation cannot do this. It would send what was raised to a column on to all the column's other fields.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.atlas.stored import Stored
from bridge.model import Shape
from bridge.model.annotations import Annotation
from bridge.model.naming import enclosing
from bridge.state.digests import digest
from bridge.state.kept import kept_on
from bridge.state.origins import inherited_from, raised_from
from bridge.state.ownership import Ownership
from bridge.state.types import COLUMN_PROCESS
from bridge.sync.planning.mapping import Asset, Node, classifications_of, folded, with_classifications
from bridge.sync.planning.matching import Member, Pairing
from bridge.sync.planning.plan import Policy

MAX_FIELDS = 500  # For each table. Each is one more entity, and so is each of its copies' edges.


def families(members: Sequence[Node], shape: Shape) -> dict[str, list[str]]:
    """For each nested field, the keys of the members around it, outermost first."""
    fields = [node.key for node in members if node.level is shape.field]
    keys = {node.key for node in members} if fields else set()
    return {key: around for key in fields if (around := enclosing(key, keys))}


def relatives(around: Mapping[str, list[str]]) -> set[str]:
    """The keys of the nested fields and of their columns."""
    return {each for key, outer in around.items() for each in (key, outer[0])}


def with_nesting(asset: Asset, pairing: Pairing, records: Collection[Ownership], policy: Policy) -> Asset:
    """The asset as it is to be written. `records` are those of all readers. Without nested fields it is `asset`."""
    shape = policy.shape
    if shape.field not in {node.level for node in asset.members} | {member.level for member in pairing.surplus}:
        return asset
    if shape.annotates:
        return shared(_with_unmentioned(asset, pairing, shape), shape, {}, policy.allows)
    asset = _within_limit(asset, pairing, shape)
    return shared(asset, shape, _not_from_sources(asset, pairing, records, shape), policy.allows)


def _within_limit(asset: Asset, pairing: Pairing, shape: Shape) -> Asset:
    """A field that is in Atlas keeps its place, since people may have classified it. Then the shallowest come first."""
    around = families(asset.members, shape)
    if len(around) <= MAX_FIELDS:
        return asset
    held = {each for key in around.keys() & {*pairing.same, *pairing.former} for each in (key, *around[key][1:])}
    others = sorted((key for key in around if key not in held), key=lambda key: len(around[key]))
    return replace(asset, members=folded(asset.members, set(others[max(0, MAX_FIELDS - len(held)) :])))


def _with_unmentioned(asset: Asset, pairing: Pairing, shape: Shape) -> Asset:
    """For a source that only annotates: with the rest of each nested column of which it mentions a part."""
    unmentioned = [Node(m.level, m.key, m.label, {"qualifiedName": m.stored.qualified_name}) for m in pairing.surplus]
    around = families([*asset.members, *unmentioned], shape)
    columns = {around.get(node.key, [node.key])[0] for node in asset.members if node.annotations}
    added = (node for node in unmentioned if around.get(node.key, [node.key])[0] in columns)
    in_atlas = {*pairing.same, *(node.key for node in unmentioned)}
    return replace(asset, members=folded((*asset.members, *added), around.keys() - in_atlas))


def shared(
    asset: Asset, shape: Shape, others: Mapping[str, Sequence[Annotation]], allows: Callable[[str, str], bool]
) -> Asset:
    """The asset with what its fields inherit and its columns are raised to.

    `others` holds, by member key, the classifications that no source gave. `allows` is asked whether a classification
    may be put on an entity type.
    """
    nodes, around = {node.key: node for node in asset.members}, families(asset.members, shape)
    own = {key: [*classifications_of(nodes[key]), *others.get(key, ())] for key in relatives(around)}
    refused = set()
    for key, outer in around.items():
        field, column = nodes[key], outer[0]
        inherited = (a._replace(origins=(inherited_from(nodes[k].label),)) for k in outer for a in own[k])
        field = with_classifications(field, inherited)
        unfit = {each.id for each in classifications_of(field) if not allows(each.name, field.level.type)}
        nodes[key] = field._replace(annotations={n: each for n, each in field.annotations.items() if n not in unfit})
        refused |= {(column, name) for name in unfit}
        # It must not propagate from the column, unless the field cannot hold it.
        raised = (
            each._replace(origins=(raised_from(field.label),), propagate=each.propagate and each.id in unfit)
            for each in own[key]
            if each.id in unfit or all(each.id != other.id for other in own[column])
        )
        nodes[column] = with_classifications(
            nodes[column], (a for a in raised if allows(a.name, nodes[column].level.type))
        )
    # Lineage carries those from the column instead, and is drawn again when the fingerprint changes.
    fingerprint = digest([asset.fingerprint, sorted(refused)]) if refused else asset.fingerprint
    return replace(asset, members=tuple(nodes.values()), fingerprint=fingerprint)


def _not_from_sources(
    asset: Asset, pairing: Pairing, records: Collection[Ownership], shape: Shape
) -> dict[str, list[Annotation]]:
    """By member key, what people and other tools have put on nested columns and their fields."""
    keys = relatives(families(asset.members, shape))
    members = ((key, pairing.same.get(key) or pairing.former.get(key)) for key in keys)
    owned = (each for record in records for key, each in record.owned.items() if key in keys)
    passed = {(name, origin) for each in owned for name, origins in each.annotations.items() for origin in origins}
    return {key: list(_unowned(member, records, passed)) for key, member in members if member}


def _unowned(member: Member, records: Iterable[Ownership], passed: Collection[tuple[str, str]]) -> Iterator[Annotation]:
    """`passed` has each annotation of a column or field, with each of its origins."""
    stored = member.stored
    owned = {name for record in records for name in record.record_of(member.key, stored).annotations}
    # Each field of a copy keeps its own, unless it had the classification only from a relative, which now keeps it.
    ways, kept = (inherited_from(member.label), raised_from(member.label)), (f"tag:{n}" for n in kept_on(stored))
    owned |= {name for name in kept if all((name, way) not in passed for way in ways)}
    for each in stored.all_classifications:
        is_direct = each.get("entityGuid") == stored.guid
        if f"tag:{each['typeName']}" not in owned if is_direct else _has_foreign_inlet(stored):
            values = {name: value for name, value in (each.get("attributes") or {}).items() if value not in (None, "")}
            yield Annotation("tag", each["typeName"], values, bool(each.get("propagate")))


def _has_foreign_inlet(stored: Stored) -> bool:
    """Our own edges lead to each field. A hook's edge, a glossary term or a Trino column reaches only one entity."""
    writers = {end["typeName"] for end in stored.related("outputFromProcesses")}
    return stored.active and (writers != {COLUMN_PROCESS} or bool(stored.related("meanings")))
