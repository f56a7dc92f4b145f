"""Pairs each member that a table should have with the entity that Atlas holds for it. It does no I/O."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.atlas.stored import Stored, is_live
from bridge.model import Level, Naming, Shape
from bridge.state.names import is_parked, true_name
from bridge.state.ownership import Ownership
from bridge.sync.planning.mapping import Asset, Node


class Member(NamedTuple):
    """A column or part in Atlas."""

    key: str
    level: Level
    stored: Stored
    live: bool
    misfiled: bool = False  # Listed both as a column and as a key. Atlas deletes it when either list drops it.
    listed: bool = True  # By the live table, as opposed to a deleted predecessor.

    @property
    def label(self) -> str:
        return str(self.stored.attributes.get("name") or self.level.type)


@dataclass
class Pairing:
    members: list[Member]  # All that were found, as `members_of` orders them.
    same: dict[str, Member] = field(default_factory=dict)  # By the node's key: the entity that goes on as that node.
    former: dict[str, Member] = field(default_factory=dict)  # By the node's key: the entity that a new one succeeds.
    surplus: list[Member] = field(default_factory=list)  # Live, and no longer in the source.
    in_the_way: list[Member] = field(default_factory=list)  # Live, and holding a name that another entity needs.
    # By key, for each name that changes hands: its earlier holders that are or will be deleted, the latest first.
    displaced: dict[str, list[Member]] = field(default_factory=dict)

    def lacking(self, asset: Asset) -> list[Node]:
        return [node for node in asset.members if node.key not in self.same and node.key not in self.former]


def members_of(table: Stored, shape: Shape, naming: Naming, ownership: Ownership) -> list[Member]:
    """The live first, then the latest.

    A parked member counts only if the ownership record has it on its way to another name. Otherwise it is a
    duplicate, which awaits its merge or has been merged away.
    """
    keys = {**ownership.left_behind, **ownership.pinned, **ownership.renaming}
    name = true_name(table.qualified_name)
    found: dict[str, Member] = {}
    for level in shape.members:
        for end in table.related(level.link.down, live=False) if level.link else ():
            stored = table.members.get(end["guid"])
            live = is_live(end) and table.active
            if stored is None or (not live and stored.guid in found):
                continue
            evident = naming.member_key(name, true_name(stored.qualified_name))
            key = keys.get(stored.guid, evident)
            if key != evident or not is_parked(stored.qualified_name):
                twin = found.get(stored.guid)
                misfiled = bool(twin and twin.live and (twin.misfiled or twin.level.link != level.link))
                found[stored.guid] = Member(key, level, stored, live, misfiled, listed=table.active)
    for guid in (ownership.left_behind.keys() & table.members.keys()) - found.keys():
        # The level of a deleted member decides nothing.
        found[guid] = Member(keys[guid], shape.members[0], table.members[guid], live=False, listed=False)
    return sorted(
        found.values(), key=lambda m: (m.live, m.stored.guid in ownership.renaming, m.stored.recency), reverse=True
    )


def last_deleted(members: list[Member]) -> dict[str, Member]:
    """By key, the one deleted member that a new one could still succeed. `members` are as `members_of` orders them."""
    return {member.key: member for member in reversed(members) if not member.live and not member.stored.active}


def pair(asset: Asset, before: Stored | None, ownership: Ownership, shape: Shape, naming: Naming) -> Pairing:
    """Match by stable id, then by name. Ids start again when a table is rebuilt, so then only names count."""
    members = members_of(before, shape, naming, ownership) if before else []
    pairing = Pairing(members)
    free = {member.key: member for member in reversed(members) if member.live}
    if ownership.incarnation == asset.incarnation:
        keys_by_id = {stable_id: key for key, stable_id in ownership.ids.items()}
        awaiting = _awaiting_successors(members, ownership, free)
        for node in asset.members:
            key = keys_by_id.get(node.stable_id or "")
            if key in awaiting:
                pairing.former[node.key] = awaiting.pop(key)
            else:
                _take(pairing, node, free, key)
    for node in pairing.lacking(asset):
        _take(pairing, node, free, node.key)
    # A rename that was cut short may have left a member under a name other than its key.
    keys_by_name = {member.stored.qualified_name: key for key, member in free.items()}
    for node in pairing.lacking(asset):
        _take(pairing, node, free, keys_by_name.get(node.attributes["qualifiedName"]))
    _find_displaced(pairing, asset)
    needed = {name for node in asset.members for name in (node.key, node.attributes["qualifiedName"])}
    kept = {member.stored.guid for member in pairing.same.values()}
    succeeded = {member.stored.guid for member in pairing.former.values()}
    for member in members:
        if member.live and member.stored.guid not in kept:
            blocks = member.key in needed or member.stored.qualified_name in needed or member.stored.guid in succeeded
            (pairing.in_the_way if blocks else pairing.surplus).append(member)
    return pairing


def _awaiting_successors(members: list[Member], ownership: Ownership, live: dict[str, Member]) -> dict[str, Member]:
    """By key: those that a write which was cut short deleted, in order to create them again."""
    deleted = (member for member in reversed(members) if not member.live and member.stored.guid in ownership.renaming)
    return {
        member.key: member
        for member in deleted
        if member.key not in live or live[member.key].stored.created < member.stored.updated
    }


def _find_displaced(pairing: Pairing, asset: Asset) -> None:
    """A node that no entity is left for succeeds the last one that had its name."""
    unmoved = {key for key, member in pairing.same.items() if member.key == key}
    changing_hands = {node.key for node in asset.members} - unmoved
    kept = {member.stored.guid for member in pairing.same.values()}
    succeeded = {member.stored.guid for member in pairing.former.values()}
    for member in pairing.members:
        if member.key in changing_hands and member.stored.guid not in kept:
            pairing.displaced.setdefault(member.key, []).append(member)
            if member.key not in pairing.same and member.stored.guid not in succeeded:
                pairing.former.setdefault(member.key, member)


def _take(pairing: Pairing, node: Node, free: dict[str, Member], key: str | None) -> None:
    if key is not None and (member := free.pop(key, None)):
        # Atlas cannot move a column to the partition keys or back: it has to be created again.
        (pairing.same if member.level is node.level and not member.misfiled else pairing.former)[node.key] = member
