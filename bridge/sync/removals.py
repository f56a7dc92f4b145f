"""The end of a run: the guard judges the losses of all sources together, and those that it allows are carried out."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from bridge.atlas.stored import Stored
from bridge.context.run import Run
from bridge.lineage.holders import record_changes
from bridge.lineage.runner import LineageRun
from bridge.model import Scope
from bridge.state.store import write_group
from bridge.sync.downstream import Copy, copies_lost, count_of
from bridge.sync.passes import Waiting
from bridge.sync.planning import guard
from bridge.sync.planning.guard import Census
from bridge.sync.planning.holds import note_of
from bridge.sync.planning.losses import WHOLE_ENTITY, Allowed, Loss, untagged
from bridge.sync.source import SourceSync


class Judge:
    """Asks the guard, and reports what it holds. All that it judges in a run shares one `--allow-deletes`."""

    def __init__(self, run: Run, syncs: Sequence[SourceSync]) -> None:
        self._run, self._allowance = run, run.options.allow_deletes
        self._censuses: defaultdict[str, Census] = defaultdict(Census)
        for sync in syncs:
            self._censuses[sync.parts.source.name].include(sync.left.census)

    def held(self, losses: Sequence[Loss]) -> Collection[Loss]:
        run = self._run
        if run.stopping:  # The census is incomplete, so nothing can be judged.
            run.report.unfinished.extend(loss.scope for loss in losses)
        elif run.options.is_part:
            run.count("removals_postponed", len(losses))
        else:
            doubtful = guard.hold(losses, self._censuses, 0)
            self._allowance -= sum(loss.count for loss in doubtful.losses)
            if self._allowance >= 0:
                return ()
            run.report.held += doubtful.reasons
            return doubtful.losses
        return set(losses)


def guard_and_remove(run: Run, syncs: Sequence[SourceSync], lineage: LineageRun, judge: Judge) -> None:
    copies = _count_downstream(run, syncs)
    held = judge.held([loss for sync in syncs for item in sync.left.waiting.values() for loss in item.losses])
    left: set[tuple[Scope, str]] = set()  # The annotations that stay, with their scopes.
    for sync in syncs:
        waiting = sync.left.waiting
        allowed = {scope: places for scope, item in waiting.items() if (places := _allowed(item, held))}
        if not run.options.dry_run:
            _note_holds(run, sync, held if run.report.held else ())
        _carry_out(run, sync, lineage, allowed)
        for scope, item in waiting.items():
            planned = allowed.get(scope, ()) if run.options.dry_run else ()
            left.update((scope, place[1]) for place in item.details if place not in planned)
            _report(run, item, planned)
    record_changes(run, (copy.told(is_held=not left.isdisjoint(copy.needs)) for copy in copies))


def _carry_out(run: Run, sync: SourceSync, lineage: LineageRun, allowed: Mapping[Scope, Allowed]) -> None:
    """A dry run only works out what these losses would do to lineage and to copies."""
    source, items = Scope(sync.parts.source.name), {scope: sync.left.waiting[scope] for scope in allowed}
    dropped = {scope: columns for scope, item in items.items() if (columns := _dropped(item, allowed[scope]))}
    if not run.options.dry_run:
        sync.carry_out(allowed)
    with run.failing_only(source):
        if run.options.dry_run:
            for scope, columns in dropped.items():
                lineage.keeper.before_deleting(scope, columns)
            for scope, item in items.items():
                names = {name for _, name in allowed[scope]}
                ending = [each for each in item.spreading if each.annotation in names]
                lineage.keeper.untagged.update(untagged(ending))
                lineage.keeper.planned_ends.update((each.qualified_name, each.name) for each in ending)
            doomed = (item.change for scope, item in items.items() if scope.table and item.change.action == "delete")
            lineage.leave_out(source, {change.guid for change in doomed if change.guid})
        leaving = {column.guid for columns in dropped.values() for column in columns if run.options.dry_run}
        lineage.redraw_around({items[scope].change.guid or "" for scope in dropped}, leaving)


def _dropped(item: Waiting, allowed: Allowed) -> list[Stored]:
    keys = {key for key, _ in allowed} - {key for key, name in item.details if (key, name) not in allowed}
    return [column for key, column in item.columns.items() if key in keys]


def _count_downstream(run: Run, syncs: Sequence[SourceSync]) -> list[Copy]:
    """Adds to each waiting removal the copies that would go with it. If they cannot be read, it is not carried out."""
    everything = [sync.left.waiting for sync in syncs]
    items = (pair for waiting in everything for pair in waiting.items())
    removals = {each: scope for scope, item in items for each in item.spreading if each.guid}
    copies = None
    with run.failing_only(*dict.fromkeys(removals.values())):
        copies = [] if run.stopping else copies_lost(run, removals)
    caused: defaultdict[tuple[Scope, str], list[Copy]] = defaultdict(list)
    for copy in copies or ():
        caused[copy.needs[0]].append(copy)
    for waiting in everything:
        for scope, item in waiting.items():
            if item.spreading:
                waiting[scope] = item._replace(losses=[] if copies is None else _with_copies(item.losses, caused))
    return copies or []


def _with_copies(losses: Sequence[Loss], caused: Mapping[tuple[Scope, str], Sequence[Copy]]) -> list[Loss]:
    return [
        loss._replace(count=loss.count + count_of(caused.get((loss.scope, loss.annotation), ()))) for loss in losses
    ]


def _note_holds(run: Run, sync: SourceSync, held: Collection[Loss]) -> None:
    def note(scope: Scope, item: Waiting) -> None:
        if item.change.guid and (values := note_of(item.losses, held, sync.parts.source.reader)):
            with run.failing_only(scope):
                run.checkpoint()
                write_group(run.client, item.change.guid, values)

    list(run.writers.map(note, sync.left.waiting, sync.left.waiting.values()))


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
