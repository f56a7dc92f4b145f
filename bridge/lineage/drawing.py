"""Works out the processes that one record stands for. All its look-ups have been loaded into the resolver."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC

from bridge.atlas.limits import storable
from bridge.atlas.stored import Json
from bridge.lineage.keeping import ALWAYS
from bridge.lineage.locations import STORAGE, enclosing_keys
from bridge.lineage.meaning import columns_meant, columns_to_remember, table_meant
from bridge.lineage.naming import ITSELF
from bridge.lineage.resolver import Columns, End, Resolver
from bridge.model import ColumnEdge, Field, Flow, Reference
from bridge.model.flows import GUESS, RENAME, run_time
from bridge.model.naming import enclosing
from bridge.state.digests import digest, token
from bridge.state.flows import FlowRecord, end_key
from bridge.state.processes import COLUMN_PREFIX, Process

LONGEST_NAME = 250
_KINDS = {None: "None", False: "False", True: "True"}  # How a process's name has always spelled `masked`.
_KEEP_COLUMNS = ("LINK", "CLONE", "SNAPSHOT", "COPY", "CRAWL")  # Their output has the columns of the tables they read.


def has_column_edges(flow: Flow) -> bool:
    reads_table = any(reference.system not in STORAGE for reference in flow.inputs)
    return bool(flow.columns) or (flow.operation in _KEEP_COLUMNS and reads_table)


class Drawing:
    def __init__(self, record: FlowRecord, resolver: Resolver) -> None:
        self.record = record
        self.definitions: Sequence[FlowRecord] = ()  # Of its outputs. It leaves out what they draw.
        self._resolver = resolver

    @property
    def flows(self) -> Sequence[Flow]:
        record = self.record
        stated = [self._as_moved(flow) for flow in record.all_flows]
        guesses = (
            Flow(f"{flow.key}?", flow.name, GUESS, flow.possible_inputs, flow.outputs, ran_at=flow.ran_at)
            for flow in stated
            if flow.possible_inputs
        )
        flows = (*stated, *guesses)
        if record.location is None or record.home is None:
            return flows
        return (Flow("storage", f"storage of {record.home.table}", "STORAGE", (record.location,), (ITSELF,)), *flows)

    def _as_moved(self, flow: Flow) -> Flow:
        moved = self.record.moved
        return flow.renamed(lambda name: moved.outputs[0] if name in flow.outputs else name) if moved else flow

    @property
    def table(self) -> str:
        """The name of the table whose definition this is."""
        return self.record.home.table if self.record.home else ""

    @property
    def has_columns(self) -> bool:
        record = self.record
        return record.with_columns and (record.query is not None or any(map(has_column_edges, record.flows)))

    def shorten_paths(self, held: FlowRecord | None) -> None:
        """Keep no more of a path than resolving needs. A table's own flows stay as its definition has them."""
        record = self.record
        stored = {ref for flow in (held.all_flows if held else ()) for ref in flow.references}

        def shortened(reference: Reference) -> Reference:
            # One that was cut at a table's location has to outlast that table's absence.
            return reference if reference in stored else self._resolver.shortened(reference)

        flows = record.flows if record.home else tuple(flow.renamed(shortened) for flow in record.flows)
        self.record = replace(record, flows=flows, derived=record.derived and record.derived.renamed(shortened))

    def paths(self) -> set[Reference]:
        """The locations that a table names as its own origin.

        Any other, and any that it takes columns from, stands for the table that is stored there.
        """
        stated = (flow for flow in self.flows if flow is not self.record.derived and not flow.takes_columns)
        own = (flow for flow in stated if flow.outputs == (ITSELF,))
        return {reference for flow in own for reference in flow.inputs if reference.system in STORAGE}

    def references(self) -> set[Reference]:
        named = {reference for flow in self.flows for reference in (*flow.inputs, *flow.outputs)}
        return named.union(self.record.consulted or ()) - self.paths() - {ITSELF}

    def ends(self) -> dict[Reference, End | None]:
        record, resolver = self.record, self._resolver
        ends = {
            ref: resolver.stored_at(ref) if ref.system in STORAGE else table_meant(record, ref, resolver)
            for ref in self.references()
        }
        ends |= {path: resolver.path(path, self.table) for path in self.paths()}
        if record.moved:  # Its SQL is read against the columns of the table that its output became.
            ends |= dict.fromkeys(record.all_flows[0].outputs, ends[record.moved.outputs[0]])
        if home := record.home:
            # A record that is never rechecked is drawn straight after its table was written, so that is not read again.
            unread = End(home.guid, home.type, home.qualified_name)
            ends[ITSELF] = resolver.with_guid(home.guid) if record.recheck_key else unread
        return ends

    def ends_with_columns(self) -> Iterable[End | None]:
        return self.ends().values() if self.has_columns else ()

    def ends_digest(self) -> str:
        """Changes whenever its ends do, or their columns may have."""
        with_columns = self.has_columns
        states = {
            end_key(reference): end and [self._resolver.guid(end), with_columns and end.version]
            for reference, end in self.ends().items()
        }
        return digest(states | {each.name: sorted(each.drawn) for each in self.definitions})

    def column_names(self) -> dict[Reference, Sequence[str]]:
        """Of the tables that its SQL names, as far as they are known."""
        return {table: columns.names for table, columns in self._consulted_columns().items()}

    def schemas_digest(self) -> str:
        return digest(
            [[end_key(table), each.names, each.is_ordered] for table, each in self._consulted_columns().items()]
        )

    def columns_then(self) -> dict[str, dict[str, str]]:
        return columns_to_remember(self.record, self._consulted_columns() if self.record.derived else self.columns())

    def guids(self) -> dict[str, str]:
        tables = ((ref, end) for ref, end in self.ends().items() if ref != ITSELF and ref.system not in STORAGE)
        return {end_key(reference): end.guid for reference, end in tables if end and end.guid}

    def mentions(self, path_namespace: str) -> tuple[str, ...]:
        """The tables and locations whose arrival would change it."""
        references = self.references()
        names = {candidate.mention for ref in references for candidate in self._resolver.candidates(ref)}
        keys = {key for ref in references if ref.system in STORAGE for key in enclosing_keys(path_namespace, ref)}
        return tuple(sorted(names | keys))

    def unresolved(self) -> list[Reference]:
        ends = self.ends()
        named = {ref for flow in self.flows if flow.operation != RENAME for ref in (*flow.inputs, *flow.outputs)}
        return sorted(ref for ref in named - {ITSELF} if not ends.get(ref) and not self._resolver.is_short_lived(ref))

    def edges(self) -> Iterator[tuple[Flow, list[End], list[End]]]:
        """Each flow that has something on both sides, with its inputs and outputs."""
        ends = self.ends()
        for flow in self.flows:
            written = (self._resolver.written(end) for end in map(ends.get, flow.outputs) if end)
            outputs = {end.identity: end for some in written for end in some}
            inputs = {end.identity: end for end in map(ends.get, flow.inputs) if end and end.identity not in outputs}
            if inputs and outputs:
                yield flow, list(inputs.values()), list(outputs.values())

    def processes(self) -> dict[str, Process]:
        """By name. Its paths must have been created."""
        drawn = []
        for flow, *sides in self.edges():
            inputs, outputs = ({self._resolver.guid(end) or "" for end in side} for side in sides)
            attributes = {
                "name": self._title(flow)[:LONGEST_NAME],
                "queryText": flow.sql,
                "lastRun": flow.ran_at and flow.ran_at.astimezone(UTC).isoformat(timespec="seconds"),
            }
            drawn.append(self._process("", flow, attributes, inputs, outputs))
            drawn.extend(self._column_processes(flow) if self.record.with_columns else ())
        for flow in self.flows if self.record.with_columns else ():
            if flow.inputs == flow.outputs:  # One column feeds another of its table.
                drawn.extend(self._column_processes(flow))
        return {process.name: process for process in drawn}

    def rewritten(self, *, is_new_run: bool) -> dict[str, float]:
        """By guid, the tables and columns that hold only what their edges here show, with the time since when."""
        ends, columns, found = self.ends(), self.columns() if self.has_columns else {}, dict[str, float]()
        if self.record.follows and (view := ends[ITSELF]):
            untraced = {each.column.lower() for flow in self.flows for each in flow.untraced if self._is_resolved(flow)}
            return dict.fromkeys([view.guid or "", *_traced(columns.get(ITSELF), untraced).values()], ALWAYS)
        for flow in self.flows if is_new_run else ():
            for output in flow.outputs if flow.overwrites and flow.ran_at and self._is_resolved(flow) else ():
                found |= dict.fromkeys(self._overwritten(flow, output, columns), run_time(flow))
        return found

    def _is_resolved(self, flow: Flow) -> bool:
        return all(map(self.ends().get, flow.inputs))

    def _overwritten(self, flow: Flow, output: Reference, columns: dict[Reference, Columns]) -> Iterator[str]:
        ends, own = self.ends(), columns.get(output)
        end, is_statement = ends.get(output), self.record.derived is not None and not self.record.flows
        # A path, a shard or a scratch table stands for a table of which it may be only a part.
        if end is None or output.system in STORAGE or output.path[-1].lower() not in end.qualified_name.lower():
            return
        if flow.possible_inputs:  # Any of them may be classified, or be the table itself.
            return
        # A job that overwrites a partitioned table may replace only the partitions that it fills.
        if end in map(ends.get, flow.inputs) or not (is_statement or (own and not own.is_partitioned)):
            return
        yield end.guid or ""
        unknown = {each.column.lower() for each in flow.untraced}
        edges = [edge for edge in flow.columns if edge.output.dataset == output]
        for edge in edges:
            if not all(field.dataset in columns and columns[field.dataset].guid(field.column) for field in edge.inputs):
                unknown.add(edge.output.column.lower())
        # A statement accounts for every column. A job may leave out those that it could not trace.
        stated = {edge.output.column.lower() for edge in edges}
        yield from (guid for name, guid in _traced(own, unknown).items() if is_statement or name.lower() in stated)

    def columns(self) -> dict[Reference, Columns]:
        """Of each end that has any."""
        today = ((reference, self._resolver.columns(end)) for reference, end in self.ends().items())
        meant = ((reference, columns_meant(self.record, reference, columns)) for reference, columns in today)
        return {reference: columns for reference, columns in meant if columns and columns.names}

    def _consulted_columns(self) -> dict[Reference, Columns]:
        columns = self.columns() if self.has_columns else {}
        return {table: columns[table] for table in sorted({*(self.record.consulted or ()), ITSELF} & columns.keys())}

    def _column_processes(self, flow: Flow) -> Iterator[Process]:
        if not has_column_edges(flow):
            return
        columns = self.columns()

        def guid(field: Field) -> str | None:
            return columns[field.dataset].guid(field.column) if field.dataset in columns else None

        feeding: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
        labels = {}
        for edge in flow.columns or _edges_by_name(flow, columns):
            if output := guid(edge.output):
                feeding[output, edge.masked].update(filter(None, map(guid, edge.inputs)))
                labels[output] = edge.output.column
        nesting = self._resolver.nesting
        for output, masked, inputs in nesting.widened(feeding):
            if inputs := inputs - {output}:
                label = labels.get(output) or nesting.names[output]
                attributes = {"name": f"{self._title(flow)}: {label}"[-LONGEST_NAME:], "masked": masked}
                yield self._process(COLUMN_PREFIX, flow, attributes, inputs, {output})

    def _title(self, flow: Flow) -> str:
        """A flow that is named after one of its tables gets its operation in front, which tells the two apart."""
        tables = {"", self.table.lower(), *("".join(name.path[-1:]).lower() for name in flow.references)}
        is_namesake = flow.name.lower() in tables or (
            " " not in flow.name and flow.name.lower().split(".")[-1] in tables
        )
        return f"{flow.operation} {flow.name}".strip() if is_namesake else flow.name

    def _process(self, prefix: str, flow: Flow, attributes: Json, inputs: set[str], outputs: set[str]) -> Process:
        record, sides = self.record, (tuple(sorted(inputs)), tuple(sorted(outputs)))
        kind = _KINDS[attributes.get("masked")]
        key = token(record.name, flow.key, kind, *sides[0], ">", *sides[1])
        values = {**attributes, "operation": flow.operation, "flow": record.name}
        name = f"{prefix or 'process:'}{key}@{record.namespace}"
        return Process(name, {key: storable(value) for key, value in values.items()}, *sides)


def _traced(columns: Columns | None, untraced: Collection[str]) -> dict[str, str]:
    """The guids by name, but for what is untraced, the nested fields inside that, and the columns around it."""
    if columns is None or "*" in untraced:
        return {}
    names = {name.lower() for name in columns.guids}
    unknown = {*untraced, *(outer for name in untraced for outer in enclosing(name, names))}
    unknown |= {name for name in names if enclosing(name, untraced)}
    return {name: guid for name, guid in columns.guids.items() if name.lower() not in unknown}


def _edges_by_name(flow: Flow, columns: dict[Reference, Columns]) -> Iterator[ColumnEdge]:
    for output in columns.keys() & flow.outputs:
        for name in columns[output].names:
            yield ColumnEdge(Field(output, name), tuple(Field(source, name) for source in flow.inputs))
