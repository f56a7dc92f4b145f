"""Tells `run.propagation` what a plan will spread, and reports what Atlas has not propagated by the end of a run."""

from collections import defaultdict
from collections.abc import Sequence

from bridge.atlas.propagation_faults import Kind
from bridge.model import Scope
from bridge.sync.context import Run
from bridge.sync.plan import Plan

MOST_NAMED = 100


def expect_plan(run: Run, scope: Scope, plan: Plan) -> None:
    changing = [member.stored for member in (*plan.drops, *plan.in_the_way) if member.stored.carried]
    terms = []
    for step in plan.steps:
        marks = (*step.attach, *step.refresh)
        if step.stored and (any(mark.propagate for mark in marks) or (step.stored.carried and (marks or step.detach))):
            changing.append(step.stored)
        terms += [run.glossary.guids[mark.name] for mark in marks if mark.kind == "term"]
    run.propagation.expect(scope, [entity.guid for entity in changing if entity.related("inputToProcesses")], terms)


def verify_propagation(run: Run, scopes: Sequence[Scope]) -> None:
    """What is still wrong is a failure, and leaves the scopes unfinished, so that their events are tried again."""
    suffixes = (f"@{run.config.path_namespace}", *(source.naming.suffix for source in run.sources if source.shape))
    run.propagation.inherit(lambda name: name.endswith(suffixes))
    names: defaultdict[tuple[Scope, str], set[str]] = defaultdict(set)
    processes: defaultdict[tuple[Scope, str], set[str]] = defaultdict(set)
    for scope, (kind, carried, holder) in run.propagation.settle():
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
