"""Finds what racing writers leave: paths, processes and records made twice, and processes that no record names."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, by_guid, search
from bridge.atlas.stored import GROUP, Json, Stored
from bridge.common.batching import chunks
from bridge.context.report import Change
from bridge.context.run import Run
from bridge.lineage.context import LineageContext
from bridge.model import BridgeError, Scope
from bridge.state import processes
from bridge.state.digests import token
from bridge.state.duplicates import find_duplicates, merge
from bridge.state.flow_store import at_or_after
from bridge.state.flows import entity_of, record_of
from bridge.state.names import is_parked, true_name
from bridge.state.paths import SCHEMES
from bridge.state.types import COLUMN_PROCESS, PROCESS, RECORD

RECENT_SECONDS = 7 * 86400  # A sync looks among the entities that are this new; a backfill among all.
# From 2.3 on, Atlas refuses to show an attribute that the searched type lacks. Every kind of path is a DataSet.
_SEARCHED: dict[str, list[str]] = {PROCESS: ["flow"], COLUMN_PROCESS: ["flow"], RECORD: [], "DataSet": []}


class _Sighting(NamedTuple):
    name: str
    type: str
    guid: str
    is_parked: bool
    flow: str | None

    @property
    def identity(self) -> tuple[str, str]:
        return self.name, self.type


def records_through(client: AtlasClient, entities: Iterable[Stored]) -> set[str]:
    """The names of the records whose processes touch these entities."""
    return records_of(client, processes.through(entities))


def records_of(client: AtlasClient, guids: Iterable[str]) -> set[str]:
    """The names of the records of these processes."""
    return {name for process in by_guid(client, guids) if (name := process.attributes.get("flow"))}


def written_since(run: Run, namespaces: Collection[str], timestamp: str, since: float) -> Json:
    """A search's filter for the paths, processes and records of these namespaces."""
    in_namespace = [
        {"attributeName": f"{GROUP}.lineage", "operator": "eq", "attributeValue": token(namespace)}
        for namespace in sorted({*namespaces, run.config.path_namespace})
    ]
    criteria = [{"condition": "OR", "criterion": in_namespace}, at_or_after(timestamp, since)]
    return {"condition": "AND", "criterion": criteria}


class LineageRepair:
    def __init__(self, context: LineageContext) -> None:
        self._context = context
        self._run = context.run
        self._since = 0.0
        self.to_redraw: set[str] = set()  # To be drawn again: their ends were merged, or they have processes to spare.
        self.processes: defaultdict[str, set[str]] = defaultdict(set)  # The names of recent processes, by record.

    def tidy(self, scope: Scope, namespaces: Collection[str], rechecked: Collection[str], since: float) -> None:
        """Merge the duplicates that are this new, and note the processes of the records that will be read next."""
        self._since = 0 if self._run.options.backfill else max(since, time.time() - RECENT_SECONDS)
        self.to_redraw.clear()
        self.processes.clear()
        seen: set[int] = set()  # Hashes, to spare memory; a repeat is rare, and costs a second search.
        repeated = set()
        further: Counter[str] = Counter()  # By record, how many processes it has besides its first.
        for entity in self._recent(namespaces):
            if hash(entity.identity) in seen or entity.is_parked:
                repeated.add(entity.identity)
            elif entity.flow and entity.type == PROCESS and entity.flow not in rechecked:
                if hash(entity.flow) in seen:
                    further[entity.flow] += 1
                seen.add(hash(entity.flow))
            seen.add(hash(entity.identity))
            if entity.flow and entity.flow in rechecked:
                self.processes[entity.flow].add(entity.name)
        self.to_redraw.update(self._with_spare_processes(further))
        if repeated:
            self._merge_all(scope, namespaces, repeated)
        for entity in self._recent(namespaces) if self.to_redraw else ():
            if entity.flow and entity.flow in self.to_redraw:
                self.processes[entity.flow].add(entity.name)

    def _with_spare_processes(self, further: Mapping[str, int]) -> Iterator[str]:
        """Most records that are not read anyway have one process, so only those with more are read here."""
        for names in chunks(sorted(further)):
            for name, record in self._context.records.named(names).items():
                if further[name] >= sum(processes.type_of(drawn) == PROCESS for drawn in record.drawn):
                    yield name

    def _merge_all(self, scope: Scope, namespaces: Collection[str], repeated: Collection[tuple[str, str]]) -> None:
        copies = defaultdict(set)
        for entity in self._recent(namespaces):
            if entity.identity in repeated:
                copies[entity.identity].add(entity.guid)
        # Parents come first, since they hand their children over.
        for name, type_name in sorted(repeated, key=lambda key: len(key[0])):
            with self._run.failing_only(scope):
                self._run.checkpoint()
                self._merge(scope, name, type_name, sorted(copies[name, type_name]))

    def _recent(self, namespaces: Collection[str]) -> Iterator[_Sighting]:
        for type_name, showing in _SEARCHED.items():
            if self._run.types.can_search(type_name):
                yield from self._recent_of_type(type_name, showing, namespaces)

    def _recent_of_type(self, type_name: str, showing: list[str], namespaces: Collection[str]) -> Iterator[_Sighting]:
        query = {
            "typeName": type_name,
            "excludeDeletedEntities": True,
            "attributes": showing,
            "entityFilters": written_since(self._run, namespaces, "__timestamp", self._since),
        }
        for header in search(self._run.client, query):
            values = header.get("attributes") or {}
            # The index can go on taking a deleted entity for a live one.
            if (name := values.get("qualifiedName")) and header["status"] == "ACTIVE":
                yield _Sighting(
                    true_name(name), header["typeName"], header["guid"], is_parked(name), values.get("flow")
                )

    def _merge(self, scope: Scope, name: str, type_name: str, guids: list[str]) -> None:
        run = self._run
        entities = [entity for entity in by_guid(run.client, guids, Depth.LINKS) if entity.active]
        if not find_duplicates(entity.summary for entity in entities):
            return
        if damage := next(filter(None, (record_of(e).unreadable for e in entities if type_name == RECORD)), None):
            raise BridgeError(damage)
        if not run.options.dry_run:
            shapes = [run.paths.shape(scheme) for scheme in SCHEMES]
            links = {level.type: shape.table.link for shape in shapes for level in (shape.database, shape.table)}
            self.to_redraw |= records_through(run.client, entities)
            survivor = merge(run.client, guids, children=links.get(type_name))
            if type_name == RECORD:
                self._unite_records(entities)
            if type_name in (PROCESS, COLUMN_PROCESS, RECORD):
                self._context.purge(scope, (guid for guid in guids if guid != survivor))
        run.record(Change("merge", "duplicate", scope, name))

    def _unite_records(self, entities: list[Stored]) -> None:
        """The newest stands, and answers for the processes of all."""
        records = sorted(map(record_of, entities), key=lambda record: (record.ran_at or 0, record.written))
        drawn = {name: "" for record in records for name in record.drawn}
        writing.upsert(self._run.client, [entity_of(replace(records[-1], drawn=drawn, ends_digest=""))])
        if records[-1].cursor is None:
            self.to_redraw.add(records[-1].name)
