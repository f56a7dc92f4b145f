"""Reads a changed wide table without the columns that have not changed. Atlas would send all of them, or none."""

from collections.abc import Sequence

from bridge.atlas.reading import Depth, were_deleted
from bridge.atlas.stored import PROCESS_SIDES, Json, Stored
from bridge.state.group import HELD, is_ours
from bridge.state.locks import finished_fingerprint
from bridge.state.ownership import Ownership, ownership_if_readable
from bridge.sync.parts import SourceParts
from bridge.sync.planning.excerpts import excerpt
from bridge.sync.planning.mapping import Asset, Node


def read_excerpt(parts: SourceParts, asset: Asset) -> tuple[Asset, Stored] | None:
    """The excerpt, and the table with just those members. None unless all is as our last write left it."""
    name = asset.qualified_name
    table = parts.lookup.named([(asset.head.level.type, name)]).get(name)
    if not table or table.qualified_name != name or not _is_settled(parts, asset, table):
        return None
    held = ownership_if_readable(table.group, parts.source.reader)
    some = excerpt(asset, held, parts.shape)
    if some is None or parts.drift.affects(table.guid):
        return None
    processes = parts.run.readers.submit(_processes, parts, table.guid)
    found = parts.lookup.named(((node.level.type, _name(node)) for node in some.members), Depth.LINKS)
    relationships: dict[str, list[Json]] = {}
    for node in some.members:
        if (member := found.get(_name(node))) and node.level.link:
            ends = member.related(node.level.link.up)
            if [(end["guid"], end["relationshipType"]) for end in ends] != [(table.guid, node.level.link.relationship)]:
                return None
            table.members[member.guid] = member
            relationships.setdefault(node.level.link.down, []).append(ends[0] | {"guid": member.guid})
    if _may_have_predecessors(parts, [node for node in some.members if _name(node) not in found], held):
        return None
    table.raw["relationshipAttributes"] = relationships | processes.result()
    return some, table


def _is_settled(parts: SourceParts, asset: Asset, table: Stored) -> bool:
    """A table that is compared although its fingerprint is current is in doubt for another reason."""
    group, reader = table.group, parts.source.reader
    is_changed = finished_fingerprint(group, reader) not in (None, asset.fingerprint)
    return (
        is_changed and is_ours(group, parts.identity) and not (group.get(reader + HELD) or group.get("missing_since"))
    )


def _may_have_predecessors(parts: SourceParts, absent: Sequence[Node], held: Ownership) -> bool:
    """The record knows the columns that we have dropped, and the search index those that only a hook ever wrote."""
    known = {*held.owned, *held.left_behind.values()}
    if any(node.key in known for node in absent):
        return True
    return any(
        were_deleted(parts.run.client, kind, [_name(node) for node in absent if node.level.type == kind])
        for kind in {node.level.type for node in absent}
    )


def _processes(parts: SourceParts, guid: str) -> dict[str, list[Json]]:
    """The table's relationships to processes. Lineage goes on showing deleted edges, so there may be too many."""
    reply = parts.run.client.get(f"v2/lineage/{guid}", {"depth": 1, "direction": "BOTH"})
    sides: dict[str, list[Json]] = {side: [] for side in PROCESS_SIDES}
    for edge in reply.get("relations") or ():
        start, end = edge["fromEntityId"], edge["toEntityId"]
        if guid in (start, end):
            process = reply["guidEntityMap"][end if start == guid else start]
            sides["inputToProcesses" if start == guid else "outputFromProcesses"].append(
                process | {"entityStatus": process.get("status"), "relationshipGuid": edge["relationshipId"]}
            )
    return sides


def _name(node: Node) -> str:
    return str(node.attributes["qualifiedName"])
