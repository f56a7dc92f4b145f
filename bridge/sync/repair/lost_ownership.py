"""Finds the annotations that we applied and whose record another writer has overwritten.

Atlas has no compare-and-set, but its audit log is only ever added to. A writer announces each annotation before it
applies it. So an annotation is ours if the log shows the announcement, then the same user applying it, and nobody
touching it since. Whatever the log does not prove stays people's.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.atlas.annotations import annotation_ids_on
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasUnavailable
from bridge.atlas.glossary import Glossary, term_qualified_name
from bridge.atlas.stored import GROUP, Json, Stored
from bridge.graph.history_log import Entry, read_log, stated
from bridge.model import Naming, Shape
from bridge.state.locks import announcement_of, clears_announcement
from bridge.state.ownership import Owned, Ownership, ownership_if_readable, ownerships_in
from bridge.sync.planning.matching import last_deleted, members_of

LONGEST_WRITE_MILLISECONDS = 15 * 60 * 1000  # From an announcement to the last request that it covers.
STRAGGLING_MILLISECONDS = 30 * 1000  # For how long its requests may still land once a writer has cleared it.
_METADATA_WRITTEN = "BUSINESS_ATTRIBUTE_UPDATE"


class Announcement(NamedTuple):
    time: int
    until: float  # The end of the time in which its annotations can have been applied.
    user: str
    annotations: Mapping[str, Owned]  # By guid or, for an entity that is yet to be created, by qualified name.


def group_writes(client: AtlasClient, guid: str) -> list[tuple[Entry, Json]]:
    """Each logged write of our group, oldest first, with the values that it changed."""
    entries = ((entry, entry.payload) for entry in read_log(client, guid, _METADATA_WRITTEN))
    return [(entry, payload.get("attributes") or {}) for entry, payload in entries if payload.get("typeName") == GROUP]


class OwnershipRecovery:
    def __init__(self, client: AtlasClient, glossary: Glossary, reader: str, shape: Shape, naming: Naming) -> None:
        self._client, self._glossary = client, glossary
        self._reader, self._shape, self._naming = reader, shape, naming
        self._log_is_down = False

    def lost_records(self, wanted: Mapping[str, Collection[str]], held: Stored, *, suspect: bool) -> dict[str, Owned]:
        """By guid. Unless a race is `suspect`ed, the log is read only if one that is `wanted` is on no record."""
        unowned = () if self._log_is_down else self._unowned(held)
        if not any(suspect or not names.isdisjoint(wanted.get(key, ())) for key, _, names in unowned):
            return {}
        try:
            return self._from_log(held)
        except AtlasUnavailable:
            self._log_is_down = True  # Or every table would wait for its time-outs.
            raise

    def _from_log(self, held: Stored) -> dict[str, Owned]:
        announcements = self._announcements(held.guid)
        self._glossary.look_up_terms_among(
            annotation
            for item in announcements
            for applied in item.annotations.values()
            for annotation in applied.annotations
        )
        records = {
            entity.guid: self._proven(entity, annotations, announcements)
            for _, entity, annotations in self._unowned(held)
        }
        return {guid: record for guid, record in records.items() if record.annotations}

    def _unowned(self, held: Stored) -> Iterator[tuple[str, Stored, set[str]]]:
        """The key, the entity and the annotations that no reader has on record."""
        by_reader = ownerships_in(held.group)
        members = members_of(held, self._shape, self._naming, by_reader.get(self._reader, Ownership()))
        current = [*(member for member in members if member.stored.active), *last_deleted(members).values()]
        for key, entity in [("", held), *((member.key, member.stored) for member in current)]:
            if annotations := annotation_ids_on(entity, self._glossary.guids):
                annotations.difference_update(
                    *(ownership.record_of(key, entity).annotations for ownership in by_reader.values())
                )
            if annotations:
                yield key, entity, annotations

    def _announcements(self, guid: str) -> list[Announcement]:
        """Oldest first."""
        found = []
        cleared = math.inf
        for entry, values in reversed(group_writes(self._client, guid)):
            if text := announcement_of(values, self._reader):
                until = min(entry.time + LONGEST_WRITE_MILLISECONDS, cleared + STRAGGLING_MILLISECONDS)
                announced = ownership_if_readable({self._reader: text}, self._reader)  # A person's edit is logged too.
                found.append(Announcement(entry.time, until, entry.user, announced.owned))
            elif clears_announcement(values, self._reader):
                cleared = entry.time
        return found[::-1]

    def _proven(self, entity: Stored, annotations: set[str], announcements: Sequence[Announcement]) -> Owned:
        # A name passes from one entity to the next, so only its last announcement before this one's creation counts.
        by_name = [
            item for item in announcements if entity.qualified_name in item.annotations and item.time <= entity.created
        ]
        candidates = [
            (item, item.annotations[entity.guid]) for item in announcements if entity.guid in item.annotations
        ]
        candidates += [(item, item.annotations[entity.qualified_name]) for item in by_name[-1:]]
        announced = [
            (item, m, origins)
            for item, record in candidates
            for m, origins in record.annotations.items()
            if m in annotations
        ]
        log = read_log(self._client, entity.guid) if announced else []
        return Owned(
            annotations={
                annotation: origins for item, annotation, origins in announced if self._followed(item, annotation, log)
            }
        )

    def _followed(self, announcement: Announcement, annotation_id: str, log: Sequence[Entry]) -> bool:
        """Whether the announcer applied the annotation in time, and nobody has since removed or edited it."""
        kind, _, name = annotation_id.partition(":")
        terms = {self._glossary.guids[name]: term_qualified_name(name)} if kind == "term" else {}
        later = ((entry, stated(entry, {}, terms)) for entry in log if entry.time >= announcement.time)
        mentions = [(entry, facts[kind, name]) for entry, facts in later if (kind, name) in facts]
        return (
            bool(mentions)
            and mentions[0][0].time <= announcement.until
            and all(entry.user == announcement.user and value is not None for entry, value in mentions)
        )
