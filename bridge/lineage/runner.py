"""Draws lineage: resolves flows to the entities that the sources write, and keeps their processes current."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import Depth, by_guid
from bridge.common.batching import chunks
from bridge.context.outcome import Outcome
from bridge.context.run import Run
from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.definitions import Definitions
from bridge.lineage.duplicates import LineageRepair, records_through
from bridge.lineage.folders import FolderPruning
from bridge.lineage.folding import Folding, outline
from bridge.lineage.history import HistoryReader
from bridge.lineage.resting import Rest
from bridge.model import Scope, Table
from bridge.sources.base import Source
from bridge.state.flows import FlowRecord, resting_key
from bridge.state.last_sync import LineageCheck
from bridge.state.types import LINEAGE_TYPES

UNRESOLVED_SECONDS = 30 * 86400  # How long a run from history waits for its tables.


class LineageRun:
    """The lineage of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._context = LineageContext(run)
        self.keeper = self._context.keeper
        self._definitions = Definitions(self._context)
        self._repair = LineageRepair(self._context)
        self._rest = Rest(self._context)
        self._folders = FolderPruning(self._context)
        # By source and outline, the statements that have been looked at.
        self._alike: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._done: set[str] = set()  # The records that history has just brought up to date.
        self._fully_listed: dict[str, str] = {}  # By recheck_key, the sources that have named every flow they have.
        self._by_recheck_key: dict[str, Source] = {}

    @property
    def jobs_read(self) -> Collection[str]:
        """The names of the records of the jobs and queries that this run has read."""
        return self._done

    def tables_synced(
        self, source: Source, database: str, tables: Sequence[tuple[Table, Outcome]], *, is_alone: bool
    ) -> None:
        """Called from several threads, for each chunk of tables once it is in Atlas, changed or not."""
        self._rest.note(outcome for _, outcome in tables if not self._run.options.dry_run)
        only = tables[0][0].name if len(tables) == 1 else None
        with self._run.failing_only(Scope(source.name, database, only, exact=True)):
            if source.settings.lineage:
                self._run.define(LINEAGE_TYPES)
            self._definitions.synced(source, database, tables, is_alone=is_alone)

    @property
    def has_arrivals(self) -> bool:
        """Whether tables, locations or columns have been written that a flow may be waiting for."""
        return bool(self._definitions.arrivals)

    @property
    def has_lost_edges(self) -> bool:
        return self._context.has_lost_edges

    def before_delete(self, scope: Scope, guids: Collection[str]) -> None:
        """Called just before these tables are deleted; never in a dry run."""
        if not self.leave_out(scope, guids):
            raise AtlasError("it stays for now, since its lineage could not be removed")

    def leave_out(self, scope: Scope, guids: Collection[str]) -> bool:
        """Draw lineage as if these entities were gone, and let their copies keep their classifications.

        Returns whether that worked.
        """
        batch = RecordBatch(self._context, guids, before_discarding=self._folders.prune)
        with self._context.lock:
            own, touching = set(), set()
            self.keeper.gone.update(guids)
            for tables in chunks(by_guid(self._run.client, guids, Depth.LINKS)):
                self.keeper.before_deleting(scope, [each for t in tables for each in (t, *t.members.values())])
                own |= {name for t in tables for name in self._context.records.names_for(t.type, t.qualified_name)}
                touching |= records_through(self._run.client, tables)
            for names in chunks(sorted(own | touching)):
                records = self._context.records.named(names).values()
                batch.draw([(record, record) for record in records if record.name not in own])
                batch.discard(record for record in records if record.name in own)
            disturbed, self._folders.disturbed = self._folders.disturbed, set()
            records = self._context.records.named(disturbed).values()
            RecordBatch(self._context, guids).draw([(record, record) for record in records], distrust=True)
        return not batch.failed

    def redraw_around(self, tables: Collection[str], columns: Collection[str]) -> None:
        """For the tables that have lost these columns since `finish`, or that would."""
        batch = RecordBatch(self._context, columns)
        for some in chunks(by_guid(self._run.client, tables, Depth.LINKS)):
            for names in chunks(sorted(records_through(self._run.client, some))):
                batch.draw([(record, record) for record in self._context.records.named(names).values()], distrust=True)

    def finish(
        self, scopes: Mapping[Source, Sequence[Scope]], last_check: Callable[[], LineageCheck | None]
    ) -> LineageCheck | None:
        """Called once, after the tables of every source in scope and before the deletes.

        A sync of everything returns what the next one need not look at.
        """
        run, failures = self._run, len(self._run.report.failures)
        drawing = {source: some for source, some in scopes.items() if source.settings.lineage}
        listed = [source for source, some in scopes.items() if any(scope.is_whole_source for scope in some)]
        whole = [source for source in listed if source in drawing]
        if drawing:
            run.define(LINEAGE_TYPES)
        if self._context.has_builds:
            self._draw_definitions({source: some for source, some in drawing.items() if source.states_builds}, whole)
        sees_all = run.options.shard.total == 1 and len(listed) == len(run.sources)
        is_in_part = run.options.is_part or run.options.defer or run.options.dry_run
        earlier = last_check() if whole and sees_all and not is_in_part and not run.options.backfill else None
        if whole and not run.has_written:  # Most such runs find no new history, and need not wait for it.
            run.early.start(self._to_recheck, self._recheck_keys(whole), not (earlier and earlier.since))
        for source in (source for source in drawing if not source.states_builds):
            self._read_history(source, drawing[source])
        self._rest.check = earlier or LineageCheck()
        self._recheck(whole, is_everything=sees_all and not is_in_part, sees_all=sees_all and whole == listed)
        has_missed = len(run.report.failures) > failures or run.stopping or self._context.namer.has_asked_in_vain
        return self._rest.check if self._rest.check.since and not has_missed else None

    def _recheck(self, whole: Sequence[Source], *, is_everything: bool, sees_all: bool) -> None:
        keys = self._recheck_keys(whole)
        is_resting = bool(self._rest.check.since) and self._rest.goes_on(keys)
        rechecked = self._run.early.take(self._to_recheck, keys, not is_resting)
        has_lineage = bool(whole and (is_resting or rechecked or self._done or self._definitions.sources))
        if is_everything and has_lineage and not self._rest.check.since and (rechecked or self._done):
            self._rest.goes_on(keys)
        if has_lineage and self._run.options.shard.takes(""):
            rechecked |= self._tidy(whole, rechecked, is_everything=is_everything, is_resting=is_resting)
        # A run of everything looks at each record anyway. Any other has to search for those that its tables complete.
        changed = sorted(self._definitions.arrivals | self._context.rebuilt)
        awaiting = () if sees_all else self._context.records.find("mentions", changed)
        due = {*self._definitions.waiting, *awaiting} - self._repair.to_redraw
        writes = self._run.client.writes
        self._revisit(self._repair.to_redraw, distrust=True)
        self._revisit(due)
        self._revisit(rechecked - due - self._repair.to_redraw, only_this_shard=True)
        self._fold()
        # Otherwise the next sync would find that more has been written, and look at all these runs once more.
        if is_everything and self._context.has_written_runs and self._run.client.writes > writes:
            late = self._tidy(whole, (), is_everything=True, is_resting=True) - rechecked - due - self._done
            self._revisit(late | self._repair.to_redraw, distrust=True)

    def _tidy(
        self, whole: Sequence[Source], rechecked: Collection[str], *, is_everything: bool, is_resting: bool
    ) -> set[str]:
        """Repair what writers have left since the last look. Returns the records at rest that they wrote."""
        namespaces = {self._context.namespace(source) for source in whole}
        with self._run.failing_only(scope := Scope(whole[0].name)):
            if (since := self._rest.unseen_since(namespaces) if is_everything else 0) is not None:
                keys = list(map(resting_key, self._by_recheck_key))
                written = set(self._context.records.changed_since(keys, since) if is_resting else ())
                self._repair.tidy(scope, namespaces, {*rechecked, *written}, since)
                return written
        return set()

    def _fold(self) -> None:
        """For statements that the first release drew, that were heard at the same time, or that waited for a table."""
        for (source, _), names in self._alike.items():
            if len(names) > 1:
                with self._run.failing_only(Scope(source)):
                    self._run.checkpoint()
                    Folding(self._context, RecordBatch(self._context)).fold(names)

    def _draw_definitions(self, builders: Mapping[Source, Sequence[Scope]], whole: Collection[Source]) -> None:
        """Views and builds are drawn before jobs, which leave out what they have drawn."""
        for source, some in builders.items():
            self._read_history(source, some)
        unlisted = self._to_recheck(self._recheck_keys(source for source in builders if source in whole)) - self._done
        names = {*self._definitions.waiting, *(unlisted if self._run.options.shard.takes("") else ())}
        self._revisit(names)
        self._done |= names
        self._definitions.waiting.clear()

    def _recheck_keys(self, sources: Iterable[Source]) -> tuple[str, ...]:
        for source in sources:
            with self._run.failing_only(Scope(source.name)):
                self._by_recheck_key[self._context.recheck_key(source)] = source
        return tuple(self._by_recheck_key)

    def _to_recheck(self, keys: Sequence[str], resting_too: bool = False) -> set[str]:
        """The names of these sources' records that a change to any table can affect."""
        return set(self._context.records.find("watcher", [*keys, *map(resting_key, keys if resting_too else ())]))

    def _read_history(self, source: Source, scopes: Sequence[Scope]) -> None:
        options = self._run.options
        pushed = options.pushed_flows.get(source.name)
        has_flows = type(source).flows is not Source.flows
        for scope in dict.fromkeys(scopes):
            is_pushed = pushed is not None and scope.runs == ()
            is_asked = scope.runs is not None or (scope.is_whole_source and options.shard.takes(""))
            if not (is_pushed or (has_flows and is_asked)):
                continue
            with self._run.failing_only(scope):
                self._run.checkpoint()
                reader = HistoryReader(self._context, source, scope)
                if is_pushed:
                    reader.take(pushed or ())
                else:
                    reader.read(scope.runs or ())
                self._done |= reader.seen
                if source.lists_all_flows and reader.is_complete and scope.is_whole_source and not options.since:
                    self._fully_listed[self._context.recheck_key(source)] = source.name

    def _revisit(self, names: Iterable[str], *, distrust: bool = False, only_this_shard: bool = False) -> None:
        takes = self._run.options.shard.takes
        for some in chunks(sorted(names)):
            self._run.checkpoint()
            held = {name: self._with_strays(record) for name, record in self._context.records.named(some).items()}
            pairs, gone = [], []
            for name in some:
                record = self._definitions.waiting.get(name) or held.get(name)
                if record is None:
                    continue
                if record.rests and not record.drawn and time.time() < _expiry(record):
                    self._rest.end_by(_expiry(record))
                if name in self._done and record.ends_digest and not distrust:
                    self._note_alike(record)
                    continue
                if only_this_shard and not takes(record.home.database if record.home else ""):
                    continue
                if record.unreadable:
                    self._run.fail(Scope(record.source or "lineage"), record.unreadable)
                elif self._is_gone(record):
                    gone.append(record)
                elif not record.parts and self._is_ours_to_draw(record):
                    pairs.append((self._as_configured(record), held.get(name)))
            batch = RecordBatch(self._context)
            batch.draw(pairs, distrust=distrust)
            batch.discard(gone)
            for record in (record for record, _ in pairs if record.name not in batch.failed):
                self._note_alike(batch.drawn.get(record.name, record))

    def _note_alike(self, record: FlowRecord) -> None:
        if record.drawn and (key := outline(record)):
            self._alike[record.source, key].add(record.name)

    def _with_strays(self, record: FlowRecord) -> FlowRecord:
        """Of two writers of one record, the second overwrites the names of the first one's processes."""
        strays = self._repair.processes.get(record.name, set()) - record.drawn.keys()
        return replace(record, drawn=record.drawn | dict.fromkeys(strays, ""), ends_digest="") if strays else record

    def _is_ours_to_draw(self, record: FlowRecord) -> bool:
        """Another config may share the catalog and cover other parts of it, as with BigQuery's projects."""
        named = [source for source in self._run.sources if source.name == record.source]
        sources = [s for s in (*named, self._by_recheck_key.get(record.recheck_key)) if s and s.settings.lineage]
        if home := record.home:
            return any(source.covers(home.database, home.table) for source in sources)
        tables = (ref for flow in record.all_flows for ref in (*flow.outputs, *flow.inputs))
        return bool(sources) and (not record.ends or any(map(self._context.namer.tables, tables)))

    def _as_configured(self, record: FlowRecord) -> FlowRecord:
        source = self._by_recheck_key.get(record.recheck_key)
        if source is None or record.home or source.name != record.source:
            return record
        return replace(record, with_columns=source.settings.column_lineage)

    def _is_gone(self, record: FlowRecord) -> bool:
        if record.home or record.name in self._done or record.recheck_key not in self._by_recheck_key:
            return False
        if (built := record.built) and not self._by_recheck_key[record.recheck_key].covers(built.database, built.table):
            return False
        if record.parts:
            return time.time() > _expiry(record)
        lister = self._fully_listed.get(record.recheck_key)
        if lister and (record.source == lister or record.source not in self._run.config.sources):
            return True
        return bool(record.ran_at) and not record.drawn and time.time() > _expiry(record)


def _expiry(record: FlowRecord) -> float:
    """For a run that has no process, and for the moves of a name."""
    return (record.undrawn_since or record.written) + UNRESOLVED_SECONDS
