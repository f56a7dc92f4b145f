"""Turns the flows of jobs into records."""

from collections.abc import Sequence
from dataclasses import replace

from bridge.lineage import parsing
from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.resolver import Resolver
from bridge.model import Flow, Query
from bridge.model.flows import joined_sql, run_time
from bridge.model.paths import FILE_SYSTEMS, name_without_values
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.flows import FlowRecord


def job_records(context: LineageContext, source: Source, batch: RecordBatch, flows: Sequence[Flow]) -> list[FlowRecord]:
    records: list[FlowRecord] = []

    def blank(flow: Flow) -> FlowRecord:
        # A key or a name may spell out a path, with its partition values.
        stored = flow._replace(key=token(flow.key), name=name_without_values(flow.name))
        return with_flow(context.blank_record(source, flow.key), stored._replace(other_names=(), unrelated=frozenset()))

    def convert(some: Sequence[Flow]) -> None:
        resolver, built = batch.resolver, [flow.outputs[0] for flow in some if flow.operation == "CTAS"]
        resolver.load([*built, *(name for flow in some for name, _ in flow.other_names)])
        for flow in some:
            key = (
                token(resolver.lasting(flow.outputs[0])) if flow.operation == "CTAS" else flow.key
            )  # As a statement's.
            records.append(blank(_by_names_that_resolve(flow, resolver)._replace(key=key)))
            if flow.unrelated:
                batch.unrelated[records[-1].name] = flow.unrelated

    batch.halving(flows, convert, blank)
    return records


def with_flow(record: FlowRecord, flow: Flow) -> FlowRecord:
    """It has a query if the job's SQL is to be traced."""
    is_traced = flow.dialect and len(flow.outputs) == 1 and flow.outputs[0].system not in FILE_SYSTEMS
    return replace(
        record, flows=(flow,), query=Query(flow.sql, flow.dialect, flow.outputs[0]) if flow.sql and is_traced else None
    )


def is_sibling(flow: Flow, other: Flow) -> bool:
    """Whether two runs of one job were started by the same run, as Airflow's mapped tasks are."""
    return bool(flow.parent) and flow.parent == other.parent


def added_up(known: Flow, flow: Flow) -> Flow:
    both = parsing.united([known, flow])
    possible = (name for name in (*known.possible_inputs, *flow.possible_inputs) if name not in both.inputs)
    return both._replace(
        outputs=tuple(dict.fromkeys((*known.outputs, *flow.outputs))),
        possible_inputs=tuple(dict.fromkeys(possible)),
        sql=joined_sql([known.sql, flow.sql]),
        ran_at=max(known, flow, key=run_time).ran_at,
        dialect=known.dialect or flow.dialect,
        other_names=(*known.other_names, *flow.other_names),
    )


def _by_names_that_resolve(flow: Flow, resolver: Resolver) -> Flow:
    """A symlink into a catalog that no source reads must not hide a location at which one has a table."""
    others = {name: other for name, other in flow.other_names if not resolver.named(name)}
    return flow.renamed(lambda name: others.get(name, name)) if others else flow
