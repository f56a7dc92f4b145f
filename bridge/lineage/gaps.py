"""Where a record's data may flow though no classification follows, for `audit` to list."""

from collections.abc import Iterable, Iterator, Sequence

from bridge.lineage.drawing import Drawing
from bridge.lineage.naming import ITSELF
from bridge.lineage.resolver import End, Resolver
from bridge.model.flows import ANY_COLUMN, GUESS, RENAME, Untraced
from bridge.model.paths import is_hidden
from bridge.sql.records import IN_FILES
from bridge.state.flows import FlowRecord, Gap

MOST_NAMED = 3
BY_HAND = "Classify its columns with a rule, or declare its lineage in a `file` source."


def gaps_in(drawing: Drawing, resolver: Resolver) -> tuple[Gap, ...]:
    """Its paths must have been created."""

    def guids(ends: Iterable[End | None]) -> list[str]:
        return sorted({guid for end in ends if end and (guid := resolver.guid(end))})

    return tuple(
        Gap(kind, target, tuple(guids(sources)), cause)
        for kind, targets, sources, cause in _places(drawing, resolver)
        for target in guids(targets)
    )


def untraced_in(record: FlowRecord) -> list[Untraced]:
    """Files are left out, since nobody can give them columns. So is a rename, whose old name is gone."""
    flow = record.derived if record.with_columns and not record.problem else None
    return [each for each in (flow.untraced if flow and flow.operation != RENAME else ()) if each.cause != IN_FILES]


def explained(untraced: Sequence[Untraced]) -> str:
    """The rest of a sentence about some lineage, and what to do."""
    names = ["any column" if column == ANY_COLUMN else repr(column[:200]) for column, _ in untraced[:MOST_NAMED]]
    more = f" and {len(untraced) - MOST_NAMED} more" if len(untraced) > MOST_NAMED else ""
    causes = list(dict.fromkeys(cause[:400] for _, cause in untraced))[:MOST_NAMED]
    return (
        f"may be incomplete for {', '.join(names)}{more}: {'; '.join(causes)}. "
        "No classification propagates there, so classify those columns yourself, or declare their lineage."
    )


def _places(drawing: Drawing, resolver: Resolver) -> Iterator[tuple[str, Iterable[End | None], Iterable[End], str]]:
    record = drawing.record
    for flow, inputs, outputs in drawing.edges():
        job = repr(flow.name[:200])
        if flow.operation == GUESS:
            cause = f"{job} has several inputs and outputs, and does not say which feeds which."
            yield "guess", outputs, inputs, f"{cause} Have it send column lineage, or declare its lineage."
        elif flow.operation != "STORAGE":
            for end in (end for end in inputs if end.folder and is_hidden(end.folder.path)):
                cause = f"{job} reads {end.folder}. Part of that path is a data value, which Atlas is not given."
                yield (
                    "hidden_path",
                    outputs,
                    resolver.written(end),
                    f"{cause} Put a table there, or declare its lineage.",
                )
    if record.problem:
        ends = drawing.ends()
        flows = [flow for flow in drawing.flows if not record.home or flow is record.derived]
        known = (name for flow in flows for name in flow.inputs)
        targets = map(ends.get, [ITSELF] if record.home else flows[0].outputs)
        cause = f"The SQL that fills it could not be parsed: {record.problem}. {BY_HAND}"
        yield "unparsed", targets, filter(None, map(ends.get, known)), cause
    elif record.derived and (untraced := untraced_in(record)):
        ends = drawing.ends()
        sources = filter(None, map(ends.get, record.derived.inputs))
        yield "untraced", map(ends.get, record.derived.outputs), sources, f"Its lineage {explained(untraced)}"
