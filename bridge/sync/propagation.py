"""Tells `run.propagation` what a plan will spread, and reports what Atlas has not propagated by the end of a run."""

from collections import defaultdict
from collections.abc import Sequence

from bridge.context.run import Run
from bridge.model import Scope
from bridge.propagation.faults import Kind
from bridge.sync.planning.plan import Plan

MOST_NAMED = 100


def expect_plan(run: Run, scope: Scope, plan: Plan) -> None:
    changing = [member.stored for member in (*plan.drops, *plan.in_the_way) if member.stored.carried]
    terms = []
    for step in plan.steps:
        annotations = (*step.attach, *step.refresh)
        if step.stored and (
            any(annotation.propagate for annotation in annotations)
            or (step.stored.carried and (annotations or step.detach))
        ):
            changing.append(step.stored)
        terms += [run.glossary.guids[annotation.name] for annotation in annotations if annotation.kind == "term"]
    starts = [entity.guid for entity in changing if entity.related("inputToProcesses")]
    relinked = [edge.process for step in plan.steps for edge in step.foreign_edges]
    run.propagation.expect(scope, [*starts, *relinked], terms)


def verify_propagation(run: Run, scopes: Sequence[Scope]) -> bool:
    """Returns whether all is right. A fault leaves the scopes unfinished, so that their events are tried again."""
    if run.options.dry_run:
        return not run.stopping
    with run.failing_only(*scopes):
        run.checkpoint()
        return _verify(run, scopes)
    return False


def _verify(run: Run, scopes: Sequence[Scope]) -> bool:
    suffixes = (f"@{run.config.path_namespace}", *(source.naming.suffix for source in run.sources if source.shape))
    run.propagation.inherit(lambda name: name.endswith(suffixes))
    names: defaultdict[tuple[Scope, str], set[str]] = defaultdict(set)
    processes: defaultdict[tuple[Scope, str], set[str]] = defaultdict(set)
    for scope, (kind, carried, holder) in run.propagation.verify():
        verb = (
            f"propagated {carried.name} to" if kind is Kind.MISSING else f"removed the propagated {carried.name} from"
        )
        is_process = "Process" in run.types.ancestry(holder.type)
        (processes if is_process else names)[scope, verb].add(holder.qualified_name)
    for (scope, verb), found in (processes | names).items():
        more = f" and {len(found) - MOST_NAMED:,} more" if len(found) > MOST_NAMED else ""
        listed = ", ".join(sorted(found)[:MOST_NAMED]) + more
        run.fail(scope, f"Atlas's tasks have not yet {verb} {listed}. The next run finishes this.")
    if names or processes:
        run.report.unfinished.extend(scopes)
        run.search.catch_up()  # The next run finds by search what this one has left.
    return not (names or processes)
