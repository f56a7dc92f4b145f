"""The lineage that a table's own definition states: its location, its view's SQL and its flows."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.common.secrets import redact_patterns
from bridge.context.outcome import Outcome
from bridge.lineage.batch import Pair, RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.corrections import has_finer_paths
from bridge.lineage.drawing import has_column_edges
from bridge.lineage.locations import STORAGE, location_key
from bridge.lineage.naming import ITSELF, Candidate
from bridge.lineage.planned import planned_column_guid, planned_guid
from bridge.model import Flow, Query, Reference, Table
from bridge.sources.base import Source
from bridge.sql.masking import mask_literals
from bridge.state import codec
from bridge.state.digests import digest
from bridge.state.flows import FLOWS, QUERY, FlowRecord, Home, table_record_name
from bridge.state.group import readers_in
from bridge.state.ownership import Ownership, ownership_of, was_renamed

MOST_CHARACTERS_HELD = 20_000_000  # Of unchanged views, in case the columns of their tables have changed.
MOST_ARRIVALS = 500  # Each 50 cost a search. The flows that wait for more are found by a run of their own source.


def lineage_digest(source: Source, table: Table) -> str:
    """It is kept in the ownership record, where it costs no request. It is empty if there is no lineage."""
    if not source.settings.lineage or not _states_lineage(table):
        return ""
    has_edges = source.settings.column_lineage and (table.query or any(map(has_column_edges, table.flows or ())))
    columns = [column.path for column in table.columns] if has_edges else ()
    return digest(
        [
            table.location,
            table.query and QUERY.encode(table.query),
            FLOWS.encode(table.flows or ()),
            table.flows is None,
            columns,
        ]
    )[:12]


def with_query(record: FlowRecord, query: Query | None) -> FlowRecord:
    """The record as it is if it has this query already, and otherwise with the masked query still to be parsed."""
    query_digest = digest(QUERY.encode(query)) if query else ""
    if query_digest == record.query_digest:
        return record
    masked = query and query._replace(sql=mask_literals(query.sql, query.dialect))
    return replace(record, query=masked, query_digest=query_digest, consulted=None, schemas="", problem=None)


class _Synced(NamedTuple):
    table: Table
    outcome: Outcome
    home: Home


class Definitions:
    """A table that names only its own paths is drawn at once. Any other waits until all tables are in Atlas."""

    def __init__(self, context: LineageContext) -> None:
        self._context = context
        self._run = context.run
        self._characters = 0
        self.waiting: dict[str, FlowRecord | None] = {}  # By name. Only a dry run has to keep the record itself.
        self.arrivals: set[str] = set()  # The mentions of new tables, locations and columns.
        self.sources: set[Source] = set()  # Those that have any lineage.

    def synced(self, source: Source, database: str, tables: Sequence[tuple[Table, Outcome]], *, is_alone: bool) -> None:
        """With `is_alone` the run has this one table in scope, and saves what requests it can."""
        homes = [_Synced(table, outcome, _home(source, database, table, outcome)) for table, outcome in tables]
        self._note_arrivals(homes, is_alone)
        homes = [item for item in homes if self._needs_a_look(source, *item, is_alone)]
        names = {home: _record_names(source, home, outcome) for _, outcome, home in homes}
        held = self._context.records.named(name for some in names.values() for name in some)
        current = {some[0] for some in names.values()}
        homes = [item for item in homes if _states_lineage(item.table) or not held.keys().isdisjoint(names[item.home])]
        batch = RecordBatch(self._context)
        pairs: list[Pair] = []
        obsolete: list[FlowRecord] = []

        def state(some: Sequence[_Synced]) -> None:
            stated = [self._stated(source, item, held) for item in some]
            for item, record in zip(some, stated, strict=True):
                name, *former = names[item.home]
                # Another table may have taken an earlier name since.
                left = (held[old] for old in former if old in held and old not in current)
                obsolete.extend(each for each in left if each.home and each.home.guid == item.home.guid)
                if record.location or record.query or record.flows:
                    pairs.append((record, held.get(name)))
                elif name in held:
                    obsolete.append(held[name])

        batch.halving(homes, state, lambda item: _blank(source, item.home))
        self._store(batch, pairs)
        batch.discard(obsolete)
        if pairs:
            self.sources.add(source)

    def _store(self, batch: RecordBatch, pairs: Sequence[Pair]) -> None:
        options = self._run.options
        changed = [(record, held) for record, held in pairs if record != held or not record.ends_digest]
        moved = (record for record, held in changed if held is None or held.location != record.location)
        self._arrive(record.stored_at for record in moved if record.location)
        finer = [
            (record, held)
            for record, held in pairs
            if held and record == held and held.ends_digest and has_finer_paths(held)
        ]
        due = pairs if options.backfill else changed + finer
        batch.draw([(record, held) for record, held in due if not record.recheck_key])
        batch.keep((replace(record, ends_digest=""), held) for record, held in changed if record.recheck_key)
        for record, _ in pairs:
            if record.recheck_key and record.name not in batch.failed:
                self.waiting[record.name] = record if options.dry_run else None

    def _needs_a_look(self, source: Source, table: Table, outcome: Outcome, home: Home, is_alone: bool) -> bool:
        if not source.settings.lineage:
            return False
        if any(Ownership.decode(outcome.group[reader], reader).lineage for reader in _wider_readers(source, outcome)):
            return False  # A reader that sees more has drawn it.
        # The table is written before its lineage. So a run that finds no change may be repeating a killed one.
        if not (is_alone and outcome.changed and outcome.stored) or self._run.options.backfill:
            return True
        ownership = ownership_of(outcome.group, source.reader)
        is_same = ownership and ownership.table == table.name and ownership.lineage == lineage_digest(source, table)
        is_renamed = outcome.stored.qualified_name != home.qualified_name
        return not is_same or is_renamed or _has_column_with_lineage(table, outcome)

    def _note_arrivals(self, homes: Sequence[_Synced], is_alone: bool) -> None:
        for table, outcome, home in (item for item in homes if item.outcome.changed):
            mention = Candidate(home.type, home.qualified_name).mention
            if outcome.planned_columns is not None:
                self._context.planned[mention] = sys.intern(codec.pack(outcome.planned_columns))
                for column, origins in outcome.planned_origins.items():
                    guid = outcome.planned_columns.get(column) or planned_column_guid(home.qualified_name, column)
                    self._context.keeper.planned_origins[guid if column else home.guid] = origins
            self._context.has_changed_tables |= outcome.stored is not None
            is_renamed = outcome.stored is not None and outcome.stored.qualified_name != home.qualified_name
            is_news = not (is_alone or outcome.only_annotated) or not outcome.stored or is_renamed
            if is_news or _has_column_with_lineage(table, outcome) or _may_gain_edges(table, outcome):
                self._arrive([mention])

    def _arrive(self, mentions: Iterable[str]) -> None:
        for mention in mentions:
            if len(self.arrivals) < MOST_ARRIVALS:
                self.arrivals.add(mention)

    def _stated(self, source: Source, item: _Synced, records: Mapping[str, FlowRecord]) -> FlowRecord:
        """The table's record with what the table says now. What is unknown stays as it was."""
        # What a narrow reader does not see, it must not take away, even if the other draws nothing now.
        table = item.table._replace(flows=None) if _wider_readers(source, item.outcome) else item.table
        home, blank = item.home, _blank(source, item.home)
        held = records.get(blank.name, blank)
        context, is_known = self._context, table.flows is not None
        location = self._location(table) or (None if is_known else held.location)
        if table.query or is_known:
            held = self._with_query(held, table.query and context.namer.with_claimed_catalogs(table.query, source))
        flows = held.flows if table.flows is None else tuple(self._own(flow, home) for flow in table.flows)
        origins = {reference.system for flow in flows for reference in flow.inputs}
        origins |= {location.system} if location else set()
        only_paths = all(flow.outputs == (ITSELF,) and not flow.takes_columns for flow in flows)
        is_closed = not held.query and origins <= {"s3", "gs"} and only_paths
        # Two sources may cover one table; the first one's name stays.
        name = held.source if held.source in self._run.config.sources else source.name
        return replace(
            held,
            source=name,
            namespace=context.namespace(source),
            home=home._replace(source=name),
            location=location,
            flows=flows,
            is_view=table.kind in ("view", "link"),
            with_columns=source.settings.column_lineage,
            recheck_key="" if is_closed else context.recheck_key(source),
            stored_at=location_key(self._run.config.path_namespace, location) if location else "",
        )

    def _with_query(self, held: FlowRecord, query: Query | None) -> FlowRecord:
        """Atlas gets only masked SQL, so the text itself is held until the views are parsed."""
        held = with_query(held, query)
        if held.problem and held.is_format_1:  # It may have the edges of earlier SQL, or parse today.
            held = replace(held, consulted=None, schemas="")
        if query is None:
            return replace(held, derived=None)
        if not held.schemas or self._run.options.backfill or self._characters < MOST_CHARACTERS_HELD:
            self._context.views[held.name] = query
            self._characters += len(query.sql)
        return held if held.schemas else replace(held, ends_digest="")

    def _location(self, table: Table) -> Reference | None:
        location = Reference.from_uri(redact_patterns(table.location or ""))
        return self._context.namer.plain(location, table.name) if location and location.system in STORAGE else None

    def _own(self, flow: Flow, home: Home) -> Flow:
        """The flow with the table's own name replaced, so that it holds whatever the name resolves to."""
        itself = Candidate(home.type, home.qualified_name)
        named = {ref for ref in (*flow.inputs, *flow.outputs) if ref.system not in STORAGE}
        own = {reference: ITSELF for reference in named if itself in self._context.namer.tables(reference)}
        return flow.renamed(lambda reference: own.get(reference, reference)).without_secrets()


def _states_lineage(table: Table) -> bool:
    return bool(table.location or table.query or table.flows)


def _home(source: Source, database: str, table: Table, outcome: Outcome) -> Home:
    assert source.shape is not None
    name, type_name = source.naming.qualified_name(database, table.name), source.shape.table_level(table.name).type
    return Home(outcome.guid or planned_guid(type_name, name), type_name, name, source.name, database, table.name)


def _blank(source: Source, home: Home) -> FlowRecord:
    return FlowRecord(table_record_name(home.type, home.qualified_name), source.name, home=home)


def _wider_readers(source: Source, outcome: Outcome) -> list[str]:
    """The table's other readers, if this one sees less than they do."""
    readers = readers_in(outcome.group) if source.runs_last else []
    return [reader for reader in readers if reader != source.reader]


def _record_names(source: Source, home: Home, outcome: Outcome) -> list[str]:
    """Its record's name, and then those from before a rename, which a killed run may have left behind."""
    names = [home.qualified_name, *([outcome.stored.qualified_name] if outcome.stored else ())]
    if was_renamed(outcome.group, source.reader):
        places = Ownership.decode(outcome.group[source.reader], source.reader).places
        names += [source.naming.qualified_name(database, table) for database, table in places]
    return [table_record_name(home.type, name) for name in dict.fromkeys(names)]


def _has_column_with_lineage(table: Table, outcome: Outcome) -> bool:
    """Whether a new entity may belong in edges that are already drawn: a column that returns, or a nested field."""
    members = outcome.stored.members.values() if outcome.stored else ()
    types = {(member.attributes.get("name"), member.attributes.get("type")) for member in members if member.active}
    if any("struct<" in (column.type or "") and (column.name, column.type) not in types for column in table.columns):
        return True
    dropped = {member.attributes.get("name") for member in members if not member.active}
    dropped -= {member.attributes.get("name") for member in members if member.active}
    return bool(dropped) and any(".".join(column.path) in dropped for column in table.columns)


def _may_gain_edges(table: Table, outcome: Outcome) -> bool:
    """A job's event can overtake that of the column which it added."""
    own = bool(table.location) + bool(table.query) + len(table.flows or ())
    if outcome.stored is None or len(outcome.stored.related("outputFromProcesses")) <= own:
        return False
    known = {member.attributes.get("name") for member in outcome.stored.members.values()}
    return any(".".join(column.path) not in known for column in table.columns)
