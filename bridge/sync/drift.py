"""Finds the tables that have lost a column, or a column's classification, in Atlas itself.

A fingerprint cannot tell, and Atlas leaves a table untouched when one of its columns changes. So a search lists the
columns that were modified since the last checkpoint, and their tables are compared with their ownership records.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from bridge.atlas import writing
from bridge.atlas.batches import read_apart
from bridge.atlas.errors import AtlasDenied
from bridge.atlas.reading import UNREADABLE, Depth, by_guid, by_name, complete_members, near_namespace, search
from bridge.atlas.stored import Json, Stored, Summary
from bridge.common.batching import batched
from bridge.context.run import Run
from bridge.model import Scope, Shape
from bridge.sources.base import Source
from bridge.state.digests import digest, token
from bridge.state.group import FINGERPRINT, is_ours
from bridge.state.store import write_group
from bridge.state.types import RUN
from bridge.sync.planning.drift import has_drifted, may_have_drifted

CHECKPOINT_FROM = 50  # Columns. Fewer cost less to list again than a checkpoint does to keep.
IN_FLIGHT_MILLISECONDS = 1000  # An edit has the time at which its request began.
TABLES_AT_ONCE = 100
_CREATED, _MODIFIED = "__timestamp", "__modificationTimestamp"


class _Checkpoint(NamedTuple):
    since: str  # The search lists the columns that were modified at this time or later.
    edits: str  # A digest of the edits among them that have been checked already.


class _Findings(NamedTuple):
    """Guids of tables."""

    drifted: list[str]  # With those of ours whose columns could not be read.
    unread: list[str]  # It is not even known whether these are ours.


class Drift:
    """One for each source in a run. Thread-safe."""

    def __init__(self, run: Run, source: Source, shape: Shape, identity: str) -> None:
        self._run, self._source, self._shape, self._identity = run, source, shape, identity
        self._name = f"drift checked {token(identity, source.naming.suffix, source.reader)}"
        levels = (shape.column, shape.partition_key)
        self._parents = {level.type: level.link.up for level in levels if level and level.link}  # By column type.
        self._lock = threading.RLock()
        self._search: Future[_Findings] | None = None
        self._found: set[str] | None = None

    def read_early(self) -> None:
        """Call it before the search may begin."""
        self._run.early.start(self._checkpoint)

    def start(self) -> Future[_Findings]:
        """Begin the search, unless it has begun."""
        with self._lock:
            self._search = self._search or self._run.readers.submit(lambda: self._drifted(self._edited()))
            return self._search

    def affects(self, table: str) -> bool:
        """By guid. A table that could not be checked counts, so that its own sync compares it or reports it."""
        with self._lock:
            if self._found is None:
                self._found = set()
                with self._run.failing_only(Scope(self._source.name)):
                    self._found.update(*self.start().result())
        return table in self._found

    def move_checkpoint(self) -> None:
        """What is still amiss, perhaps outside this run's scope, loses its fingerprint and so is not forgotten."""
        client, columns, latest, edits = self._run.client, 0, 0, dict[str, int]()
        # After a load this listing is all it takes, at half the cost.
        for _, header in self._headers(self._checkpoint(), in_detail=False):
            columns, latest = columns + 1, max(latest, _modified(header))
            if self._is_edited(header):
                edits[header["guid"]] = _modified(header)
        if columns < CHECKPOINT_FROM:
            return
        found = self._drifted(self._edited() if edits else {})
        for guid in found.drifted:
            write_group(client, guid, {self._source.reader + FINGERPRINT: None})
        if not found.unread:
            since = latest - IN_FLIGHT_MILLISECONDS
            checked = digest({guid: modified for guid, modified in edits.items() if modified >= since})
            attributes = {"qualifiedName": self._name, "checkedUntil": str(since), "checkedEdits": checked}
            writing.upsert(client, [{"typeName": RUN, "attributes": attributes}])

    def _is_edited(self, header: Json) -> bool:
        values = header["attributes"]
        has_changed = values[_MODIFIED] != values[_CREATED] or header["status"] != "ACTIVE"
        return bool(has_changed and values["qualifiedName"].endswith(self._source.naming.suffix))

    def _edited(self) -> dict[str, list[Summary]]:
        """By their table's guid, the columns that have changed since they were created. Empty if all were checked."""
        checkpoint, edits = self._run.early.take(self._checkpoint), dict[str, int]()
        edited, keys = defaultdict[str, list[Summary]](list), list[str]()
        for parent, header in self._headers(checkpoint, in_detail=True):
            values = header["attributes"]
            if self._is_edited(header):
                edits[header["guid"]] = _modified(header)
                if values.get(parent):
                    edited[values[parent]["guid"]].append(Stored(header).summary)
                else:  # A header shows the table of a column, but not that of a partition key.
                    keys.append(header["guid"])
        if digest(edits) == checkpoint.edits:
            return {}
        for key in by_guid(self._run.client, keys, Depth.LINKS):
            for table in {end["guid"] for up in self._parents.values() for end in key.related(up, live=False)}:
                edited[table].append(key.summary)
        return edited

    def _checkpoint(self) -> _Checkpoint:
        is_kept = self._parents and self._run.types.exists(RUN)
        note = by_name(self._run.client, RUN, [self._name]).get(self._name) if is_kept else None
        values = note.attributes if note else {}
        return _Checkpoint(values.get("checkedUntil") or "0", values.get("checkedEdits") or "")

    def _headers(self, checkpoint: _Checkpoint, *, in_detail: bool) -> Iterator[tuple[str, Json]]:
        """Of the columns, deleted ones too, each with the attribute that leads to its table."""
        criteria = [{"attributeName": _MODIFIED, "operator": "gte", "attributeValue": checkpoint.since}]
        filters = {"condition": "AND", "criterion": criteria + near_namespace(self._source.naming.namespace)}
        for kind, parent in self._parents.items():
            shown = [_CREATED, _MODIFIED, *[parent] * in_detail]
            query = {"typeName": kind, "entityFilters": filters, "attributes": shown, "excludeDeletedEntities": False}
            found = search(self._run.client, query | {"includeClassificationAttributes": in_detail})
            # A header that this user may not read is scrubbed to the guid -1.
            yield from ((parent, header) for header in found if header["guid"] != UNREADABLE)

    def _drifted(self, edited: Mapping[str, Sequence[Summary]]) -> _Findings:
        """Most edits are our own, or harmless. A table is read with its columns only if one may not be."""
        run, source, found, suspects = self._run, self._source, _Findings([], []), set[str]()

        def read_heads(some: Sequence[str]) -> None:
            heads = (table for table in by_guid(run.client, some) if self._is_ours(table))
            suspects.update(t.guid for t in heads if may_have_drifted(t, edited[t.guid], source.reader, source.naming))

        def refused(guid: str, error: Exception) -> None:
            if not isinstance(error, AtlasDenied):  # That would hold the checkpoint back for ever.
                found.unread.append(guid)

        def read_whole(some: Sequence[str]) -> None:
            ours = list(filter(self._is_ours, by_guid(run.client, some, Depth.WHOLE)))
            complete_members(run.client, ours, self._shape.member_links)
            found.drifted.extend(t.guid for t in ours if has_drifted(t, source.reader, self._shape, source.naming))

        for some in batched(edited, TABLES_AT_ONCE):
            run.checkpoint()
            suspects.clear()
            read_apart(some, read_heads, refused)
            read_apart(sorted(suspects), read_whole, lambda guid, _: found.drifted.append(guid))
        return found

    def _is_ours(self, table: Stored) -> bool:
        return table.active and is_ours(table.group, self._identity)


def _modified(header: Json) -> int:
    return int(header["attributes"][_MODIFIED])
