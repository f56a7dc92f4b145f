"""Turns statements from query history into records: one for each statement and what it writes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.atlas.limits import storable
from bridge.common.batching import chunks
from bridge.lineage import parsing
from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.drawing import Drawing
from bridge.lineage.locations import STORAGE
from bridge.lineage.resolver import Resolver
from bridge.model import Flow, Query, Reference, Scope
from bridge.model.flows import run_time
from bridge.model.paths import lasting_path, name_without_values
from bridge.sources.base import Source
from bridge.sources.shared.jobs import steady
from bridge.sql.masking import mask_literals
from bridge.state.digests import token
from bridge.state.flows import FlowRecord

_REPLACES_ITS_TABLE = ("CTAS", "CLONE", "SNAPSHOT")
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
        self._without_scratch = context.run.config.lineage.without_scratch
        self._latest: dict[object, _Statement] = {}
        self.characters = 0

    def __len__(self) -> int:
        return len(self._latest)

    def add(self, query: Query) -> None:
        self._run.count("lineage_statements")
        masked = mask_literals(query.sql, query.dialect)
        # Masking hides paths, and a statement that writes to another one is another statement.
        paths = map(Reference.from_uri, _URI.findall(query.sql)) if "://" in query.sql else ()
        places = tuple(self._lasting(reference) for reference in (*paths, query.destination) if reference)
        key = (self._settings.without_run_ids(masked), query.home, places)
        known = self._latest.get(key)
        if known is None:
            self.characters += len(query.sql)
        if known is None or run_time(query) >= run_time(known.query):
            self._latest[key] = _Statement(query, masked)

    def drain(self, batch: RecordBatch) -> list[FlowRecord]:
        """The records of all that was collected. `batch` takes the failures, and keeps the columns it read."""
        latest, self._latest, self.characters = self._latest, {}, 0
        records: list[FlowRecord] = []
        for statements in chunks(latest.values()):
            batch.halving(statements, lambda some: records.extend(self._parsed(some, batch.resolver)), self._unparsed)
        return records

    def _unparsed(self, statement: _Statement) -> FlowRecord:
        blank = self._context.blank_record(self._source, "")
        return replace(blank, query=statement.query.as_stored(statement.masked))

    def _parsed(self, statements: Sequence[_Statement], resolver: Resolver) -> Iterator[FlowRecord]:
        drawings = []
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
        by_output: defaultdict[Reference, list[Flow]] = defaultdict(list)
        for flow in self._writes(query, drawing):
            by_output[flow.outputs[0]].append(flow)
        text = steady(self._without_scratch(masked))
        for output, flows in by_output.items():
            flow = parsing.united(flows)
            if self._stays_in_place(flow):
                continue
            key = self._key(flow, text)
            yield replace(
                self._context.blank_record(self._source, key),
                query=query.as_stored(masked),
                derived=flow._replace(key=key, name=f"{flow.operation} {self._shown(output)}", sql=masked),
                consulted=drawing.record.consulted,
                schemas=drawing.schemas_digest(),
            )

    def _writes(self, query: Query, drawing: Drawing) -> list[Flow]:
        self._run.count("lineage_parsed")
        flows, unparsed = parsing.statement_flows(query, drawing.column_names().get)
        for sql, cause in unparsed.items():
            self._run.count("lineage_unparsed")
            start = storable(mask_literals(sql, query.dialect))[:120]
            self._context.warn("lineage_unparsed", self._scope, f"A statement could not be parsed, {cause}: {start}")
        return flows

    def _stays_in_place(self, flow: Flow) -> bool:
        """Such as the step from a scratch table to its table."""
        if flow.inputs == flow.outputs and flow.columns:
            return False  # One column feeds another.
        if not flow.inputs:
            return False  # It reads through a routine, which is worth a warning.
        target = self._lasting(flow.outputs[0])
        return all(self._lasting(reference) == target for reference in flow.inputs)

    def _key(self, flow: Flow, text: str) -> str:
        """Statements that replace one table share a key, so that only the last of them stands."""
        output = flow.outputs[0]
        if flow.operation in _REPLACES_ITS_TABLE and output.system not in STORAGE:
            return token(self._lasting(output))
        paths = sorted({self._lasting(reference) for reference in flow.inputs if reference.system in STORAGE})
        return token(self._lasting(output), text, *paths)

    def _shown(self, output: Reference) -> str:
        if output.system in STORAGE:
            return name_without_values(self._lasting(output))
        return self._without_scratch(".".join(output.path[-2:]))

    def _lasting(self, reference: Reference) -> str:
        """The same for each build, day and shard of one data set."""
        namer = self._context.namer
        if reference.system in STORAGE:
            return str(reference._replace(path=lasting_path(namer.plain(reference).path)))
        names = (candidate.qualified_name for candidate in namer.tables(reference))
        return min(names, default=self._without_scratch(str(reference)))
