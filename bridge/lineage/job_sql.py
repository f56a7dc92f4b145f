"""Traces a job's masked SQL, where its events have no column lineage or only what a simpler parser made of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bridge.lineage import parsing
from bridge.lineage.parsing import ColumnNames
from bridge.model import Flow, Query, Reference
from bridge.model.flows import BETWEEN_RUNS
from bridge.model.paths import FILE_SYSTEMS
from bridge.sources.shared.dataset_names import dialect_of
from bridge.state.flows import FlowRecord

_AS_WRITTEN = Reference("sql", "", ())  # No event says where the session's bare names point.
_RESULT = _AS_WRITTEN._replace(path=("", "", "the result"))


class JobSql:
    """The names in the SQL are matched to the data sets of the job's events."""

    def __init__(self, record: FlowRecord, without_scratch: Callable[[str], str]) -> None:
        self._record, self._without_scratch = record, without_scratch
        self._job = job = record.flows[0]
        self._output = output = job.outputs[0]
        self._tables = [name for name in dict.fromkeys(job.references) if name.system not in FILE_SYSTEMS]
        # A job that copies between two systems runs its SQL on only one of them.
        is_alone = all(name[:2] == output[:2] for name in job.references)
        self._is_at_home = is_alone and (len(self._tables) > 1 or dialect_of(output.system) == job.dialect)

    def with_tables(self) -> FlowRecord:
        named = (name for query in self._queries("'1'") for name in parsing.tables_named_in(query))
        tables = {*self._tables, *map(self._meant, named)}
        return replace(self._record, consulted=tuple(sorted(t for t in tables if t.system != _AS_WRITTEN.system)))

    def traced(self, columns: ColumnNames) -> FlowRecord:
        """What the SQL does not tell stays as the events have it."""
        job, writes, causes = self._job, list[Flow](), list[str]()
        # Some places take only a string, and others only a number.
        for queries in zip(self._queries("'1'"), self._queries("1"), strict=True):
            attempts = (parsing.statement_flows(query, lambda name: columns(self._meant(name))) for query in queries)
            flows, unparsed = first = next(attempts)
            flows, unparsed = min(first, next(attempts), key=lambda each: len(each[1])) if unparsed else first
            writes += [flow.renamed(self._meant) for flow in flows]
            causes += unparsed.values()
        problem = causes[0] if causes and not job.columns and columns(self._output) else None
        own = [flow for flow in writes if flow.outputs == job.outputs and flow.inputs != job.outputs]
        return replace(
            self._record, derived=self._over_events(parsing.united(own), causes) if own else None, problem=problem
        )

    def _over_events(self, traced: Flow, causes: list[str]) -> Flow:
        job = self._job
        known = [name for name in traced.inputs if name.system not in (_AS_WRITTEN.system, *FILE_SYSTEMS)]
        filled = {edge.output.column.lower() for edge in traced.columns}
        others = [edge for edge in job.columns if edge.output.column.lower() not in filled]
        filled = {edge.output.column.lower() for edge in others}
        is_whole = len(known) == len(traced.inputs) and not causes
        return job._replace(
            inputs=tuple(dict.fromkeys((*job.inputs, *known))),
            possible_inputs=() if is_whole else tuple(name for name in job.possible_inputs if name not in known),
            columns=(*traced.columns, *others),
            untraced=tuple(each for each in traced.untraced if each.column.lower() not in filled),
            uses=tuple(use for use in traced.uses if use.field.dataset in known),
            absent=traced.absent,
            overwrites=job.overwrites and is_whole,
        )

    def _queries(self, filler: str) -> Iterator[Query]:
        """Among several outputs, nothing says which gets the rows of a plain SELECT."""
        job = self._job
        for sql in (job.sql or "").replace("?", filler).split(BETWEEN_RUNS):
            yield Query(sql, job.dialect, _AS_WRITTEN, destination=None if job.possible_inputs else _RESULT)

    def _meant(self, name: Reference) -> Reference:
        if name.system != _AS_WRITTEN.system or name == _RESULT:
            return self._output if name == _RESULT else name
        output, parts = self._output, [part.lower() for part in name.path]
        if parts[-1] != (built := self._without_scratch(parts[-1])) and built == output.path[-1].lower():
            return output
        alike = [table for table in self._tables if _end_alike(parts, [part.lower() for part in table.path])]
        if len(alike) == 1:
            return alike[0]
        if alike or len(parts) < 2 or not self._is_at_home:
            return name
        return output._replace(path=(*output.path[: -len(parts)], *name.path))


def _end_alike(written: list[str], stated: list[str]) -> bool:
    """Events leave out Athena's default catalog."""
    return stated[-len(written) :] == written or written == ["awsdatacatalog", *stated]
