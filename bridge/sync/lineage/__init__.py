"""Draws lineage: resolves flows to the entities that the sources write, and keeps their processes current."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from bridge.atlas.errors import AtlasError
from bridge.atlas.process_records import Record
from bridge.atlas.process_types import DEFINITIONS, PROCESS
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import Summary
from bridge.model import Scope, Table
from bridge.sources.base import Source
from bridge.sync.context import Run
from bridge.sync.lineage.definitions import Definitions, lineage_digest
from bridge.sync.lineage.history import HistoryReader
from bridge.sync.lineage.races import Races, records_through
from bridge.sync.lineage.settle import Settlement
from bridge.sync.lineage.state import State
from bridge.sync.outcome import Outcome
from bridge.sync.streams import chunks

__all__ = ["Lineage", "lineage_digest"]

UNRESOLVED_SECONDS = 30 * 86400  # How long a run from history waits for its tables.


class Lineage:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._state = State(run)
        self._definitions = Definitions(self._state)
        self._races = Races(self._state)
        self._done: set[str] = set()  # Records that history has just brought up to date.
        self._fully_listed: dict[str, str] = {}  # By watcher, the sources that have named every flow they have.
        self._watchers: dict[str, Source] = {}

    @property
    def jobs_read(self) -> Collection[str]:
        """The names of the records of the jobs and queries that this run has read."""
        return self._done

    def tables_synced(self, source: Source, database: str, tables: Sequence[tuple[Table, Outcome]]) -> None:
        """Called from several threads, for each run of tables once they are in Atlas, changed or not."""
        only = tables[0][0].name if len(tables) == 1 else None
        with self._run.costing(Scope(source.name, database, only, exact=True)):
            if source.settings.lineage:
                self._run.define(DEFINITIONS)
            self._definitions.synced(source, database, tables)

    @property
    def has_arrivals(self) -> bool:
        """Whether tables, locations or columns have been written that a flow may be waiting for."""
        return bool(self._definitions.arrivals)

    def before_delete(self, source: Source, tables: Sequence[Summary]) -> None:
        """Called just before these tables are deleted; never in a dry run."""
        if not self.leave_out({table.guid for table in tables}):
            raise AtlasError("it stays for now, since its lineage could not be removed")

    def leave_out(self, guids: Collection[str]) -> bool:
        """Draw lineage as if these entities were gone. Returns whether that worked."""
        if not guids or not self._run.types.exists(PROCESS):
            return True
        settlement = Settlement(self._state, guids)
        with self._state.lock:
            own, touching = set(), set()
            for tables in chunks(by_guid(self._run.client, guids, Depth.LINKS)):
                own |= {name for t in tables for name in self._state.records.names_for(t.type, t.qualified_name)}
                touching |= records_through(self._run.client, tables)
            for names in chunks(sorted(own | touching)):
                records = self._state.records.named(names).values()
                settlement.settle([(record, record) for record in records if record.name not in own])
                settlement.discard(record for record in records if record.name in own)
        return not settlement.failed

    def finish(self, scopes: Mapping[Source, Sequence[Scope]]) -> None:
        """Called once, after the tables of every source in scope and before the deletes."""
        drawing = {source: some for source, some in scopes.items() if source.settings.lineage}
        whole = [source for source, some in drawing.items() if any(scope.is_whole_source for scope in some)]
        if drawing:
            self._run.define(DEFINITIONS)
        for source, some in drawing.items():
            self._read_history(source, some)
        watched = self._watched_by(whole)
        has_lineage = watched or self._done or self._definitions.sources
        if whole and has_lineage and self._run.options.shard.takes(""):
            with self._run.costing(scope := Scope(whole[0].name)):
                self._races.tidy(scope, {self._state.namespace(source) for source in whole}, watched)
        # A run of everything looks at each record anyway. Any other has to search for those that its tables complete.
        sees_all = self._run.options.shard.total == 1 and all(source in whole for source in self._run.sources)
        awaiting = () if sees_all else self._state.records.find("mentions", sorted(self._definitions.arrivals))
        due = {*self._definitions.waiting, *awaiting} - self._races.shaken
        self._revisit(self._races.shaken, distrust=True)
        self._revisit(due)
        self._revisit(watched - due - self._races.shaken, only_this_shard=True)

    def _watched_by(self, sources: Iterable[Source]) -> set[str]:
        """The names of these sources' records that a change to any table can affect."""
        for source in sources:
            with self._run.costing(Scope(source.name)):
                self._watchers[self._state.watcher(source)] = source
        return set(self._state.records.find("watcher", list(self._watchers)))

    def _read_history(self, source: Source, scopes: Sequence[Scope]) -> None:
        options = self._run.options
        pushed = options.pushed_flows.get(source.name)
        has_flows = type(source).flows is not Source.flows
        for scope in dict.fromkeys(scopes):
            is_pushed = pushed is not None and scope.runs == ()
            is_asked = scope.runs is not None or (scope.is_whole_source and options.shard.takes(""))
            if not (is_pushed or (has_flows and is_asked)):
                continue
            with self._run.costing(scope):
                self._run.checkpoint()
                reader = HistoryReader(self._state, source, scope)
                if is_pushed:
                    reader.take(pushed or ())
                else:
                    reader.read(scope.runs or ())
                self._done |= reader.seen
                if source.lists_all_flows and reader.is_complete and scope.is_whole_source and not options.since:
                    self._fully_listed[self._state.watcher(source)] = source.name

    def _revisit(self, names: Iterable[str], *, distrust: bool = False, only_this_shard: bool = False) -> None:
        takes = self._run.options.shard.takes
        for batch in chunks(sorted(names)):
            self._run.checkpoint()
            held = {name: self._with_strays(record) for name, record in self._state.records.named(batch).items()}
            pairs, gone = [], []
            for name in batch:
                record = self._definitions.waiting.get(name) or held.get(name)
                if record is None or (name in self._done and record.stamp and not distrust):
                    continue
                if only_this_shard and not takes(record.home.database if record.home else ""):
                    continue
                if self._is_gone(record):
                    gone.append(record)
                elif self._is_ours_to_draw(record):
                    pairs.append((self._as_configured(record), held.get(name)))
            settlement = Settlement(self._state)
            settlement.settle(pairs, distrust=distrust)
            settlement.discard(gone)

    def _with_strays(self, record: Record) -> Record:
        """Of two writers of one record, the second overwrites the names of the first one's processes."""
        strays = self._races.processes.get(record.name, set()) - record.drawn.keys()
        return replace(record, drawn=record.drawn | dict.fromkeys(strays, ""), stamp="") if strays else record

    def _is_ours_to_draw(self, record: Record) -> bool:
        """Another config may share the catalog and cover other parts of it, as with BigQuery's projects."""
        named = [source for source in self._run.sources if source.name == record.source]
        sources = [s for s in (*named, self._watchers.get(record.watcher)) if s and s.settings.lineage]
        if home := record.home:
            return any(source.covers(home.database, home.table) for source in sources)
        tables = (ref for flow in record.all_flows for ref in (*flow.outputs, *flow.inputs))
        return bool(sources) and (not record.ends or any(map(self._state.namer.tables, tables)))

    def _as_configured(self, record: Record) -> Record:
        source = self._watchers.get(record.watcher)
        if source is None or record.home or source.name != record.source:
            return record
        return replace(record, with_columns=source.settings.column_lineage)

    def _is_gone(self, record: Record) -> bool:
        if record.home or record.name in self._done or record.watcher not in self._watchers:
            return False
        lister = self._fully_listed.get(record.watcher)
        if lister and (record.source == lister or record.source not in self._run.config.sources):
            return True
        return bool(record.ran_at) and not record.drawn and time.time() - record.written > UNRESOLVED_SECONDS
