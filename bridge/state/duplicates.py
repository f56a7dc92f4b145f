"""Merges entities that racing writers created under one qualified name.

Deleting one of two duplicates makes the other unreachable by name. So all are parked under other names, the survivor
takes the name back, and only then are the rest deleted. A merge that was killed is recognised by a parked name.
From 2.2 on, Atlas refuses a request that states a name which two entities have, so none is sent before the parking.
Writers that merge at once must keep the same entity, so they choose by what never changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import reduce

from bridge.atlas import edges, glossary, writing
from bridge.atlas.annotations import assignments, peoples_work
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, by_guid, complete_members
from bridge.atlas.stored import Json, Stored, Summary, pointer
from bridge.model import Link
from bridge.model.spelling import HIVE_TYPES
from bridge.state.group import check_catalog, readers_in
from bridge.state.kept import united_kept
from bridge.state.names import due_name, is_parked
from bridge.state.ownership import Ownership, ownership_of
from bridge.state.renaming import park, rename
from bridge.state.store import write_group


def find_duplicates(entities: Iterable[Summary]) -> list[list[Summary]]:
    """The groups of live entities that need merging."""
    groups: defaultdict[str, dict[str, Summary]] = defaultdict(dict)
    for entity in entities:
        if entity.active:
            groups[due_name(entity)][entity.guid] = entity
    return [
        list(group.values())
        for group in groups.values()
        if len(group) > 1 or any(is_parked(entity.qualified_name) for entity in group.values())
    ]


def spare_links(parent: Stored, links: Iterable[Link]) -> dict[str, list[Json]]:
    """By the guid of each child that is listed twice: all its live relationships to the parent but one."""
    spare: defaultdict[str, list[Json]] = defaultdict(list)
    for link in links:
        seen = set()
        for end in sorted(parent.related(link.down), key=lambda end: end["relationshipGuid"]):
            if end["guid"] in seen:
                spare[end["guid"]].append(end)
            seen.add(end["guid"])
    return dict(spare)


def survivor_first(entities: Iterable[Stored]) -> list[Stored]:
    """The oldest, unless another is of a subtype: its hook cannot find a plain entity, and would write it again."""
    return sorted(entities, key=lambda entity: (entity.type in HIVE_TYPES, entity.created, entity.guid))


def merge(
    client: AtlasClient, guids: Sequence[str], members: Sequence[Link] = (), children: Link | None = None
) -> str | None:
    """Keep one of the entities, with all that was added to any of them. Returns its guid, unless all are gone.

    `members` are merged name by name, as a table's columns are. `children` only move over, as a database's tables do.
    """
    entities = [entity for entity in by_guid(client, guids, Depth.WHOLE if members else Depth.LINKS) if entity.active]
    if not entities:
        return None
    complete_members(client, entities, members)
    survivor, *losers = survivor_first(entities)
    _unite_ownerships(client, survivor, losers)
    for group in find_duplicates(m.summary for e in entities for link in members for m in e.children(link)):
        merge(client, [member.guid for member in group])
    for entity in (*losers, survivor):
        park(client, entity)
    if newcomer := rename(client, survivor.type, survivor.guid, due_name(survivor)):
        check_catalog(newcomer.group, survivor.group.get("catalog") or newcomer.group.get("catalog", ""))
        return merge(client, [*guids, newcomer.guid], members, children)
    for loser in losers:
        take_over(client, survivor.guid, loser)
    for link in filter(None, (*members, children)):
        for loser in losers:
            _adopt(client, survivor.guid, loser.guid, link)
    writing.delete(client, (loser.guid for loser in losers))
    return survivor.guid


def _unite_ownerships(client: AtlasClient, survivor: Stored, losers: Sequence[Stored]) -> None:
    """The annotations that come over stay ours, and the new lock voids the fingerprint."""
    values = {name: value for entity in (*losers, survivor) for name, value in entity.group.items()}
    values |= united_kept((*losers, survivor))
    for reader in readers_in(values):
        held = (ownership_of(entity.group, reader) or Ownership() for entity in (*losers, survivor))
        values[reader] = reduce(_united, held, Ownership.decode(values[reader], reader)).encode()
    if values:
        write_group(client, survivor.guid, values)


def _united(kept: Ownership, other: Ownership) -> Ownership:
    """The columns that only the other has bring their stable ids."""
    known = set(kept.ids.values())
    ids = {key: each for key, each in other.ids.items() if each not in known and other.incarnation == kept.incarnation}
    return replace(kept.uniting(other), ids={**ids, **kept.ids})


def take_over(client: AtlasClient, guid: str, loser: Stored, ours: Collection[str] = ()) -> None:
    """Copy all that was added to `loser`, but for the attributes in `ours`. A value that `guid` has already stands."""
    (survivor,) = by_guid(client, [guid], Depth.LINKS)
    work = peoples_work(loser, (), ours, {})
    for name, value in work.get("attributes", {}).items():
        if not survivor.attributes.get(name):
            writing.set_attribute(client, guid, name, value)
    for tag in work.get("classifications", ()):
        if tag["typeName"] not in survivor.classifications:
            writing.add_classification(client, [guid], tag)
    for term in assignments(loser).keys() - assignments(survivor).keys():
        glossary.assign(client, term, [guid])
    if labels := work.get("labels"):
        client.write("PUT", f"v2/entity/guid/{guid}/labels", labels)
    for group, values in work.get("businessAttributes", {}).items():
        writing.set_metadata(client, guid, {group: values | survivor.business_metadata.get(group, {})})
    if properties := work.get("customAttributes"):
        united = properties | (survivor.raw.get("customAttributes") or {})
        writing.upsert(client, [survivor.restated() | {"customAttributes": united}])
    edges.link(client, guid, loser.process_edges() - survivor.process_edges())


def _adopt(client: AtlasClient, guid: str, loser: str, link: Link) -> None:
    moved: set[str] = set()
    while ends := [end for entity in by_guid(client, [loser], Depth.LINKS) for end in entity.related(link.down)]:
        # A move ends only one relationship, and a child that is linked to the loser twice would go with it.
        writing.unlink(client, (end for end in ends if end["guid"] in moved))
        waiting = {end["guid"] for end in ends} - moved
        for child in sorted(waiting):  # It may have a duplicate itself, so the request must not state its name.
            writing.set_attribute(client, child, link.up, pointer(guid, link))
        if not waiting:
            return
        moved |= waiting
