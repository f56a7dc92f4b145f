"""Turns statements from query history into records: one for each statement and what it writes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.atlas.limits import storable
from bridge.common.batching import chunks
from bridge.lineage import parsing
from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.drawing import Drawing
from bridge.lineage.gaps import BY_HAND
from bridge.lineage.locations import STORAGE
from bridge.lineage.moves import REPLACES_ITS_TABLE, with_move
from bridge.lineage.resolver import Resolver
from bridge.model import Flow, Query, Reference, Scope
from bridge.model.flows import RENAME, run_time
from bridge.model.paths import name_without_values
from bridge.sources.base import Source
from bridge.sources.shared.jobs import steady
from bridge.sql.masking import mask_literals
from bridge.state.digests import token
from bridge.state.flows import FlowRecord

_URI = re.compile(r"""\b(?:s3[an]?|gs|gcs|hdfs|https?)://[^'"\s?]+""", re.IGNORECASE)


class _Statement(NamedTuple):
    query: Query
    masked: str


class Statements:
    """Collects the last run of each distinct statement, so that it is parsed once."""

    def __init__(self, context: LineageContext, source: Source, scope: Scope) -> None:
        self._context = context
        self._run = context.run
        self._source = source
        self._scope = scope
        self._settings = context.run.config.lineage
        self._resolver = Resolver(context)  # While statements are parsed, it is that of their batch.
        self._moves: list[Flow] = []
        self._latest: dict[object, _Statement] = {}
        self.characters = 0

    def __len__(self) -> int:
        return len(self._latest)

    def add(self, query: Query) -> None:
        self._run.count("lineage_statements")
        masked = mask_literals(query.sql, query.dialect)
        # Masking hides paths, and a statement that writes to another one is another statement.
        paths = map(Reference.from_uri, _URI.findall(query.sql)) if "://" in query.sql else ()
        places = (
            *(self._lasting(path) for path in paths if path),
            query.destination and self._resolver.spelled(query.destination),
        )
        key = (self._settings.without_run_ids(masked), query.home, places)
        known = self._latest.get(key)
        if known is None:
            self.characters += len(query.sql)
        if known is None or run_time(query) >= run_time(known.query):
            self._latest[key] = _Statement(query, masked)

    def drain(self, batch: RecordBatch) -> tuple[list[FlowRecord], list[Flow]]:
        """The records of all that was collected, and its moves. `batch` takes the failures, and keeps what it read."""
        latest, self._latest, self._moves, self.characters = self._latest, {}, [], 0
        records: list[FlowRecord] = []
        for statements in chunks(latest.values()):
            batch.halving(statements, lambda some: records.extend(self._parsed(some, batch.resolver)), self._unparsed)
        return records, self._moves

    def _unparsed(self, statement: _Statement) -> FlowRecord:
        blank = self._context.blank_record(self._source, "")
        return replace(blank, query=statement.query.as_stored(statement.masked))

    def _parsed(self, statements: Sequence[_Statement], resolver: Resolver) -> Iterator[FlowRecord]:
        drawings, self._resolver = [], resolver
        for statement in statements:
            self._run.checkpoint()
            record = replace(self._unparsed(statement), consulted=parsing.tables_named_in(statement.query))
            drawings.append(Drawing(record, resolver))
        resolver.load(reference for drawing in drawings for reference in drawing.references())
        resolver.load_columns(end for drawing in drawings for end in drawing.ends_with_columns())
        for statement, drawing in zip(statements, drawings, strict=True):
            self._run.checkpoint()
            yield from self._records(statement.query, storable(statement.masked), drawing)

    def _records(self, query: Query, masked: str, drawing: Drawing) -> Iterator[FlowRecord]:
        text = steady(self._settings.without_scratch(masked))
        writes = [self._without_throwaways(flow._replace(sql=masked)) for flow in self._writes(query, drawing)]
        by_output, moves = self._in_order([flow._replace(key=self._key(flow, text)) for flow in writes if flow])
        self._moves += [move for move in moves if move.ran_at]
        for (output, move), flows in by_output.items():
            flow = parsing.united(flows)
            if self._stays_in_place(flow):
                continue
            key = self._key(flow, text)
            record = replace(
                self._context.blank_record(self._source, key),
                query=query.as_stored(masked),
                derived=flow._replace(key=key, name=f"{flow.operation} {self._shown(output)}"),
                consulted=drawing.record.consulted,
                schemas=drawing.schemas_digest(),
            )
            yield (
                with_move(self._context, self._source, record, move, self._lasting(move.outputs[0])) if move else record
            )

    def _in_order(self, writes: Sequence[Flow]) -> tuple[dict[tuple[Reference, Flow | None], list[Flow]], list[Flow]]:
        """A script's writes by their table and where that went later, and the moves from each name to its last."""
        written: defaultdict[Reference, list[Flow]] = defaultdict(list)  # By the name that the data has by now.
        moves: dict[Reference, Flow] = {}  # Likewise.
        for flow in writes:
            output, origin = flow.outputs[0], self._moved_from(flow)
            if origin is None:
                written[output].append(flow)
                continue
            earlier = moves.pop(origin, None)
            moves[output] = Flow(flow.key, "", flow.operation, earlier.inputs if earlier else (origin,), flow.outputs)
            moves[output] = moves[output]._replace(sql=flow.sql, ran_at=flow.ran_at)
            taken = [each for each in written.pop(origin, ()) if each.operation != RENAME]
            written[output] = [*(() if flow.operation == RENAME else written[output]), *taken]
            # A rename is an edge too while Atlas still has the old name, so that people's classifications follow.
            if not earlier and (flow.operation == RENAME or flow.inputs != (origin,)):
                written[output].append(flow if flow.operation == RENAME else flow.renamed(_replacing(origin, output)))
        grouped = defaultdict(list)
        for table, flows in written.items():
            for flow in (flow for flow in flows if flow.operation != RENAME or flow.inputs[0] not in moves):
                move = moves[table]._replace(sql=token(flow.sql or ""), key="") if flow.outputs[0] != table else None
                grouped[flow.outputs[0], move].append(flow)
        return grouped, [move for move in moves.values() if len(set(map(self._lasting, move.references))) > 1]

    def _moved_from(self, flow: Flow) -> Reference | None:
        """The table whose data this write takes to another name for good."""
        output, built = flow.outputs[0], self._settings.without_scratch
        for table in flow.inputs if output.system not in STORAGE else ():
            name = "".join(table.path[-1:])
            is_staged = self._settings.may_lie_elsewhere(name) and self._resolver.is_short_lived(table)
            is_move = flow.operation == RENAME or (is_staged and built(name) == built(output.path[-1]))
            if is_move and self._lasting(table) != self._lasting(output):
                return table
        return None

    def _without_throwaways(self, flow: Flow) -> Flow | None:
        """None if the write is to such a table, or reads no other."""

        def lasts(table: Reference) -> bool:
            return not (self._resolver.is_short_lived(table) and self._settings.is_throwaway(table.path[-1]))

        inputs = tuple(filter(lasts, flow.inputs))
        return flow._replace(inputs=inputs) if lasts(flow.outputs[0]) and (inputs or not flow.inputs) else None

    def _writes(self, query: Query, drawing: Drawing) -> list[Flow]:
        self._run.count("lineage_parsed")
        flows, unparsed = parsing.statement_flows(query, drawing.column_names().get)
        for sql, cause in unparsed.items():
            self._run.count("lineage_unparsed")
            start = storable(mask_literals(sql, query.dialect))[:120]
            cause = f"A statement could not be parsed, {cause}: {start}"
            self._context.warn("lineage_unparsed", self._scope, f"{cause} ... {BY_HAND}")
        return flows

    def _stays_in_place(self, flow: Flow) -> bool:
        """Such as the step from a scratch table to its table."""
        if flow.inputs == flow.outputs and flow.columns:
            return False  # One column feeds another.
        if not flow.inputs:
            return False  # It reads through a routine, which is worth a warning.
        target = self._lasting(flow.outputs[0])
        return not self._is_backup(flow) and all(self._lasting(reference) == target for reference in flow.inputs)

    def _is_backup(self, flow: Flow) -> bool:
        """A table's copy under a scratch name without a run id. It has no edge unless it lasts, and so is synced."""
        output, is_short_lived = flow.outputs[0], self._resolver.is_short_lived
        if not is_short_lived(output) or self._settings.without_run_ids(output.path[-1]) != output.path[-1]:
            return False
        copied = [self._lasting(table) for table in flow.inputs if not is_short_lived(table)]
        return len(flow.inputs) == 1 and copied == [self._lasting(output)]

    def _key(self, flow: Flow, text: str) -> str:
        """Statements that replace one table share a key, so that only the last of them stands."""
        output = flow.outputs[0]
        target = self._resolver.spelled(output) if self._is_backup(flow) else self._lasting(output)
        is_last = flow.operation in REPLACES_ITS_TABLE and output.system not in STORAGE
        if is_last or self._context.namer.is_adrift(output):
            return token(target)
        paths = sorted({self._lasting(reference) for reference in flow.inputs if reference.system in STORAGE})
        return token(target, text, *paths)

    def _shown(self, output: Reference) -> str:
        if output.system in STORAGE:
            return name_without_values(self._lasting(output))
        name = ".".join(output.path[-2:])
        return self._settings.without_scratch(name) if self._resolver.is_short_lived(output) else name

    def _lasting(self, reference: Reference) -> str:
        return self._resolver.lasting(reference)


def _replacing(old: Reference, new: Reference) -> Callable[[Reference], Reference]:
    return lambda name: new if name == old else name
