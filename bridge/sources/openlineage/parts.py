"""A run's data sets as flows that can be stored, and added to what another process heard of that run. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bridge.model import ColumnEdge, Flow
from bridge.model.flows import joined_sql, run_time
from bridge.sources.openlineage.datasets import Datasets
from bridge.sources.shared.jobs import Write, steady_output

# A part's operation says which field of Datasets it holds. The first two hold the inputs, and the run's state.
OPEN, COMPLETE = "OPEN", "COMPLETE"
_TABLE, _OBSERVED, _STATED, _STATED_BY_JOB = "TABLE", "OBSERVED", "STATED", "STATED_BY_JOB"
_BESIDE = "BESIDE"
BETWEEN_STATEMENTS = ";\n"


def parts_of(head: Flow, datasets: Datasets) -> Iterator[Flow]:
    """`head` has the job's key and name, and the run's id, state, time, parent and SQL."""
    yield head._replace(inputs=tuple(sorted(datasets.inputs)))
    blank = head._replace(sql=None)
    for location, table in datasets.tables.items():
        yield blank._replace(operation=_TABLE, inputs=(location,), outputs=(table,))
    stated = _STATED_BY_JOB if datasets.job_is_stated else _STATED
    for operation, writes in ((_OBSERVED, datasets.observed), (stated, datasets.stated), (_BESIDE, datasets.beside)):
        for output, write in writes.items():
            inputs = tuple(sorted(write.inputs))
            edges = tuple(ColumnEdge(field, (source,), masked) for (field, source), masked in write.edges.items())
            yield blank._replace(
                operation=operation,
                inputs=inputs,
                outputs=(output,),
                columns=edges,
                uses=tuple(sorted(write.uses)),
                possible_inputs=tuple(sorted(write.possible_inputs)),
                overwrites=write.overwrites,
            )


def joined(parts: Sequence[Flow]) -> list[Flow]:
    """The flows of one run, from all its parts. None until it is complete."""
    last = _head(parts)
    if last.ran_at is None or not _has_completed(parts):
        return []
    writes: defaultdict[str, Write] = defaultdict(Write)
    datasets = _datasets(parts)
    for output, write in datasets.writes():
        writes[last.key + steady_output(output)].add(write)
    dialect = "" if datasets.stated else last.dialect
    flows = (write.flow(key, last.name, last.sql, last.ran_at, dialect) for key, write in writes.items())
    return [flow._replace(parent=last.parent) for flow in flows if flow]


def merged(parts: Sequence[Flow]) -> list[Flow]:
    """The parts of an incomplete run, with nothing said twice however many events repeat it."""
    state = COMPLETE if _has_completed(parts) else OPEN
    return list(parts_of(_head(parts)._replace(operation=state), _datasets(parts)))


def is_incomplete(parts: Sequence[Flow]) -> bool:
    """Whether they are of use to an event still to come: the run's end, or a START that its end overtook."""
    return not (_has_completed(parts) and any(part.operation == OPEN for part in parts))


def _head(parts: Sequence[Flow]) -> Flow:
    """What all the parts say of the run itself."""
    ordered = sorted(parts, key=run_time)
    last = ordered[-1]
    return Flow(last.key, last.name, OPEN, (), (), ran_at=last.ran_at, run=last.run)._replace(
        sql=joined_sql((part.sql for part in ordered), BETWEEN_STATEMENTS),
        dialect=max(part.dialect for part in parts),
        parent=max(part.parent for part in parts),
    )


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
            writes = {_OBSERVED: datasets.observed, _BESIDE: datasets.beside}.get(part.operation, datasets.stated)
            edges = {(edge.output, source): edge.masked for edge in part.columns for source in edge.inputs}
            write = Write(set(part.inputs), edges, uses=set(part.uses), overwrites=part.overwrites)
            write.possible_inputs = set(part.possible_inputs)
            writes.setdefault(part.outputs[0], Write()).add(write)
    return datasets
