"""The end of a run: the guard judges the losses of all sources together, and those that it allows are carried out."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from bridge.context.run import Run
from bridge.lineage.runner import LineageRun
from bridge.model import Scope
from bridge.sync.passes import Waiting
from bridge.sync.planning import guard
from bridge.sync.planning.guard import Census
from bridge.sync.planning.losses import WHOLE_ENTITY, Allowed, Loss
from bridge.sync.source import SourceSync


def guard_and_remove(run: Run, syncs: Sequence[SourceSync], lineage: LineageRun) -> None:
    held = _held(run, syncs)
    for sync in syncs:
        waiting = sync.left.waiting
        allowed = {scope: places for scope, item in waiting.items() if (places := _allowed(item, held))}
        if run.options.dry_run:
            doomed = (waiting[scope].change for scope in allowed if scope.table)
            with run.failing_only(Scope(sync.parts.source.name)):
                lineage.leave_out({change.guid for change in doomed if change.guid and change.action == "delete"})
        else:
            sync.carry_out(allowed)
        for scope, item in waiting.items():
            _report(run, item, allowed.get(scope, ()) if run.options.dry_run else ())


def _held(run: Run, syncs: Sequence[SourceSync]) -> Collection[Loss]:
    losses = [loss for sync in syncs for item in sync.left.waiting.values() for loss in item.losses]
    if run.stopping:  # The census is incomplete, so nothing can be judged.
        run.report.unfinished.extend(loss.scope for loss in losses)
    elif run.options.is_part:
        run.count("removals_postponed", len(losses))
    else:
        censuses: defaultdict[str, Census] = defaultdict(Census)
        for sync in syncs:
            censuses[sync.parts.source.name].include(sync.left.census)
        held, run.report.held = guard.hold(losses, censuses, run.options.allow_deletes)
        return held
    return set(losses)


def _allowed(item: Waiting, held: Collection[Loss]) -> Allowed:
    annotations = {loss.annotation for loss in item.losses if loss not in held}
    return {place for place in item.details or [WHOLE_ENTITY] if place[1] in annotations}


def _report(run: Run, item: Waiting, planned: Allowed) -> None:
    """What was written, and what is held. In a dry run, `planned` are the losses that a sync would carry out."""
    change = item.change
    held = {detail for place, detail in item.details.items() if place not in planned}
    rest = (each._replace(action="hold") if each in held else each for each in dict.fromkeys(item.details.values()))
    if change.action == "delete" and not planned:
        run.report.failed_on = run.options.fail_on
    elif change.action != "change" or change.details or item.details:
        run.record(change._replace(details=(*change.details, *rest)))
