"""Chooses the few members of a wide table that have to be compared, and tells whether that was enough.

A wide table's members are divided into sections by their keys, and its ownership record has a hash of each section.
While the fingerprint of that write stands, a section with the same hash is in Atlas as the source has it.
"""

import zlib
from dataclasses import replace

from bridge.model import Shape
from bridge.state.digests import digest
from bridge.state.locks import finished_fingerprint
from bridge.state.ownership import DELETED, Ownership
from bridge.sync.planning.fields import MAX_FIELDS, families, relatives
from bridge.sync.planning.mapping import Asset, Node, contents
from bridge.sync.planning.plan import Plan

WIDE_FROM = 1000  # Members. Fewer are read in one request of under 2 MB.
SECTIONS = 128
MOST_COMPARED = 0.25  # Of the members. Beyond that, one request for all is quicker than many by name.


def with_sections(asset: Asset) -> Asset:
    if len(asset.members) < WIDE_FROM:
        return asset
    # What any member's plan may depend on is part of every hash.
    annotations = [each.content for each in asset.head.annotations.values()]
    is_described = any(node.attributes.get(name) for node in asset.members for name in node.level.description[:1])
    common = [annotations, is_described, asset.all_columns, asset.all_tags, asset.incarnation, *asset.inherited]
    sections: list[list[object]] = [[common] for _ in range(SECTIONS)]
    for node, content in zip(asset.members, contents(asset.members), strict=True):
        sections[_section(node)].append(content)
    return replace(asset, sections=tuple(digest(section)[:12] for section in sections))


def excerpt(asset: Asset, held: Ownership, shape: Shape) -> Asset | None:
    """The asset with only the members that may differ from Atlas. None if all have to be compared."""
    around, recorded = families(asset.members, shape), _present_keys(held)
    if len(held.sections) != len(asset.sections) or held.renaming or held.grace_since or len(around) > MAX_FIELDS:
        return None
    if not recorded <= {node.key for node in asset.members} or any(node.points_to for node in asset.members):
        return None
    changed = {number for number, each in enumerate(asset.sections) if each != held.sections[number]}
    nested = relatives(around)  # People's classifications pass between these.
    compared = tuple(
        node for node in asset.members if node.key not in recorded or node.key in nested or _section(node) in changed
    )
    return (
        replace(asset, members=compared, whole=asset) if len(compared) <= MOST_COMPARED * len(asset.members) else None
    )


def is_enough(plan: Plan, reader: str) -> bool:
    """Whether the plan of an excerpt stands. A loss, a rename or a change to the table's annotations needs all."""
    if plan.fingerprint == finished_fingerprint(plan.group, reader):  # Planning may amend the asset's fingerprint.
        return False
    head, pairing = plan.steps[0], plan.pairing
    is_renamed = any(member.key != key for key, member in pairing.same.items())
    loses = plan.removals or plan.in_grace or pairing.surplus or pairing.in_the_way
    return not (loses or is_renamed or head.attach or head.refresh or head.detach)


def _present_keys(held: Ownership) -> set[str]:
    return {key for key in held.owned if key and not key.startswith(DELETED)} - set(held.dropped)


def _section(node: Node) -> int:
    return zlib.crc32(node.key.encode()) % SECTIONS
