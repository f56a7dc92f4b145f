"""Finds the marks that we applied and whose record another writer has overwritten.

Atlas has no compare-and-set, but its audit log is only ever added to. A writer announces each mark before it applies
it, so a mark is ours if the log shows the announcement, and then that same user applying it, and nobody touching it
since. Whatever the log does not prove stays people's.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bridge.atlas import claims
from bridge.atlas.claims import Applied, Claim
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasUnavailable
from bridge.atlas.glossary import Glossary, term_qualified_name
from bridge.atlas.mapping import Asset
from bridge.atlas.marks import mark_ids_on
from bridge.atlas.stored import GROUP, Stored
from bridge.graph.history_log import Entry, read_log, stated
from bridge.model import Naming, Shape
from bridge.sync.matching import last_deleted, members_of

LONGEST_WRITE_MILLISECONDS = 15 * 60 * 1000  # From an announcement to the last request that it covers.
STRAGGLING_MILLISECONDS = 30 * 1000  # For how long its requests may still land once a writer has cleared it.
_METADATA_WRITTEN = "BUSINESS_ATTRIBUTE_UPDATE"


class Announcement(NamedTuple):
    time: int
    until: float  # The end of the time in which its marks can have been applied.
    user: str
    marks: Mapping[str, Applied]  # By guid or, for an entity that is yet to be created, by qualified name.


class Reclaimer:
    def __init__(self, client: AtlasClient, glossary: Glossary, reader: str, shape: Shape, naming: Naming) -> None:
        self._client, self._glossary = client, glossary
        self._reader, self._shape, self._naming = reader, shape, naming
        self._log_is_down = False

    def lost_records(self, asset: Asset, held: Stored, *, suspect: bool) -> dict[str, Applied]:
        """By guid. Unless a clash is `suspect`ed, the log is read only if the source wants a mark that is not ours."""
        if self._log_is_down:
            return {}
        wanted = {node.key: node.marks for node in asset.nodes if not self._shape.annotates}
        if not any(suspect or not marks.isdisjoint(wanted.get(key, ())) for key, _, marks in self._unclaimed(held)):
            return {}
        try:
            return self._from_log(held)
        except AtlasUnavailable:
            self._log_is_down = True  # Or every table would wait for its time-outs.
            raise

    def _from_log(self, held: Stored) -> dict[str, Applied]:
        announcements = self._announcements(held.guid)
        self._glossary.look_up_marks(
            mark for item in announcements for applied in item.marks.values() for mark in applied.marks
        )
        records = {
            entity.guid: self._proven(entity, marks, announcements) for _, entity, marks in self._unclaimed(held)
        }
        return {guid: record for guid, record in records.items() if record.marks}

    def _unclaimed(self, held: Stored) -> Iterator[tuple[str, Stored, set[str]]]:
        """The key, the entity and the marks that no reader has on record."""
        by_reader = claims.claims_in(held.group)
        members = members_of(held, self._shape, self._naming, by_reader.get(self._reader, Claim()))
        current = [*(member for member in members if member.stored.active), *last_deleted(members).values()]
        for key, entity in [("", held), *((member.key, member.stored) for member in current)]:
            if marks := mark_ids_on(entity, self._glossary.guids):
                marks.difference_update(*(claim.record_of(key, entity).marks for claim in by_reader.values()))
            if marks:
                yield key, entity, marks

    def _announcements(self, guid: str) -> list[Announcement]:
        """Oldest first."""
        found = []
        cleared = math.inf
        for entry in reversed(read_log(self._client, guid, _METADATA_WRITTEN)):
            payload = entry.payload
            values = (payload.get("attributes") or {}) if payload.get("typeName") == GROUP else {}
            if text := claims.announcement_of(values, self._reader):
                until = min(entry.time + LONGEST_WRITE_MILLISECONDS, cleared + STRAGGLING_MILLISECONDS)
                found.append(Announcement(entry.time, until, entry.user, Claim.decode(text).applied))
            elif claims.clears_announcement(values, self._reader):
                cleared = entry.time
        return found[::-1]

    def _proven(self, entity: Stored, marks: set[str], announcements: Sequence[Announcement]) -> Applied:
        # A name passes from one entity to the next, so only its last announcement before this one's creation counts.
        by_name = [
            item for item in announcements if entity.qualified_name in item.marks and item.time <= entity.created
        ]
        candidates = [(item, item.marks[entity.guid]) for item in announcements if entity.guid in item.marks]
        candidates += [(item, item.marks[entity.qualified_name]) for item in by_name[-1:]]
        announced = [
            (item, m, origins) for item, record in candidates for m, origins in record.marks.items() if m in marks
        ]
        log = read_log(self._client, entity.guid) if announced else []
        return Applied(marks={mark: origins for item, mark, origins in announced if self._followed(item, mark, log)})

    def _followed(self, announcement: Announcement, mark_id: str, log: Sequence[Entry]) -> bool:
        """Whether the announcer applied the mark in time, and it has been neither removed nor edited by others."""
        kind, _, name = mark_id.partition(":")
        terms = {self._glossary.guids[name]: term_qualified_name(name)} if kind == "term" else {}
        later = ((entry, stated(entry, {}, terms)) for entry in log if entry.time >= announcement.time)
        mentions = [(entry, facts[kind, name]) for entry, facts in later if (kind, name) in facts]
        return (
            bool(mentions)
            and mentions[0][0].time <= announcement.until
            and all(entry.user == announcement.user and value is not None for entry, value in mentions)
        )
