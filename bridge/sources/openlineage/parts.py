"""A run's data sets as flows that can be stored, and added to what another process heard of that run. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bridge.model import ColumnEdge, Flow
from bridge.model.flows import run_time
from bridge.sources.openlineage.datasets import Datasets
from bridge.sources.shared.jobs import Write, steady_output

# A part's operation says which field of Datasets it holds. The first two hold the inputs, and the run's state.
OPEN, COMPLETE = "OPEN", "COMPLETE"
_TABLE, _OBSERVED, _STATED, _STATED_BY_JOB = "TABLE", "OBSERVED", "STATED", "STATED_BY_JOB"


def parts_of(head: Flow, datasets: Datasets) -> Iterator[Flow]:
    """`head` has the job's key and name, and the run's id, state, time and SQL."""
    yield head._replace(inputs=tuple(sorted(datasets.inputs)))
    blank = head._replace(sql=None)
    for location, table in datasets.tables.items():
        yield blank._replace(operation=_TABLE, inputs=(location,), outputs=(table,))
    stated = _STATED_BY_JOB if datasets.job_is_stated else _STATED
    for operation, writes in ((_OBSERVED, datasets.observed), (stated, datasets.stated)):
        for output, write in writes.items():
            inputs = tuple(sorted(write.inputs))
            edges = tuple(ColumnEdge(field, (source,), masked) for (field, source), masked in write.edges.items())
            uses = tuple(sorted(write.uses))
            yield blank._replace(operation=operation, inputs=inputs, outputs=(output,), columns=edges, uses=uses)


def joined(parts: Sequence[Flow]) -> list[Flow]:
    """The flows of one run, from all its parts. None until it is complete."""
    last = max(parts, key=run_time)
    if last.ran_at is None or not _has_completed(parts):
        return []
    writes: defaultdict[str, Write] = defaultdict(Write)
    for output, write in _datasets(parts).writes():
        writes[last.key + steady_output(output)].add(write)
    sql = _sql(parts)
    return [flow for key, write in writes.items() if (flow := write.flow(key, last.name, sql, last.ran_at))]


def merged(parts: Sequence[Flow]) -> list[Flow]:
    """The parts of an incomplete run, with nothing said twice however many events repeat it."""
    state = COMPLETE if _has_completed(parts) else OPEN
    head = max(parts, key=run_time)._replace(operation=state, inputs=(), outputs=(), columns=(), sql=_sql(parts))
    return list(parts_of(head, _datasets(parts)))


def is_incomplete(parts: Sequence[Flow]) -> bool:
    """Whether they are of use to an event still to come: the run's end, or a START that its end overtook."""
    if not _has_completed(parts):
        return True
    has_started = any(part.operation == OPEN for part in parts)
    return not has_started and any(part.outputs for part in parts) and not joined(parts)


def _sql(parts: Sequence[Flow]) -> str | None:
    return next((part.sql for part in reversed(parts) if part.sql), None)


def _has_completed(parts: Sequence[Flow]) -> bool:
    return any(part.operation == COMPLETE for part in parts)


def _datasets(parts: Sequence[Flow]) -> Datasets:
    datasets = Datasets(job_is_stated=any(part.operation == _STATED_BY_JOB for part in parts))
    for part in parts:
        if part.operation in (OPEN, COMPLETE):
            datasets.inputs.update(part.inputs)
        elif part.operation == _TABLE:
            datasets.tables[part.inputs[0]] = part.outputs[0]
        else:
            writes = datasets.observed if part.operation == _OBSERVED else datasets.stated
            edges = {(edge.output, source): edge.masked for edge in part.columns for source in edge.inputs}
            writes.setdefault(part.outputs[0], Write()).add(Write(set(part.inputs), edges, uses=set(part.uses)))
    return datasets
