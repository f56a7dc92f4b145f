"""One run, from its scopes to its report. The command line, the schedule and the event handler all call this."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from bridge.atlas import runs, typedefs
from bridge.atlas.connection import Atlas
from bridge.atlas.errors import AtlasError
from bridge.config import Config, load_config, parse_config
from bridge.model import Scope
from bridge.sources.base import Source
from bridge.sync import guard
from bridge.sync.context import Run
from bridge.sync.damage import repair_first_classifications
from bridge.sync.deletes import WHOLE_ENTITY
from bridge.sync.glossaries import sync_glossary
from bridge.sync.lineage import Lineage
from bridge.sync.notifications import notify
from bridge.sync.options import Options
from bridge.sync.outcome import Pending, Permit
from bridge.sync.propagation import verify_propagation
from bridge.sync.report import Report
from bridge.sync.source import SourceSync
from bridge.sync.trino.phase import sync_twins


def run(
    config: Config | Mapping[str, object] | str | os.PathLike[str],
    scopes: Iterable[Scope | str] | None = None,
    options: Options | None = None,
    atlas: Atlas | None = None,
) -> Report:
    """Sync the scopes; none means everything.

    `config` is a loaded config, its content as a mapping, or where to load it from. A wrong config or scope raises
    ConfigError before anything is written. Every other failure is in the report. A caller that runs often passes the
    same `atlas` each time.
    """
    started = time.monotonic()
    if not isinstance(config, Config):
        config = parse_config(config) if isinstance(config, Mapping) else load_config(config)
    connection = atlas or Atlas(config.atlas)
    this = Run(config, options or Options(), connection)
    try:
        _execute(this, _by_source(this, [scopes] if isinstance(scopes, str | Scope) else scopes or ()))
    finally:
        this.writers.shutdown()
        if atlas is None:
            connection.client.close()
    this.report.seconds = round(time.monotonic() - started, 3)
    return this.report


def _by_source(run: Run, scopes: Iterable[Scope | str]) -> dict[Source, list[Scope]]:
    by_key: defaultdict[str, list[Scope]] = defaultdict(list)
    for scope in scopes:
        parsed = Scope.parse(scope) if isinstance(scope, str) else scope
        for key in run.config.source_keys(parsed.source):
            by_key[key].append(parsed._replace(source=key, column=None))
    everything = not by_key
    # Annotations need the entities that other sources write.
    ordered = sorted(run.sources, key=lambda source: source.runs_last or bool(source.shape and source.shape.annotates))
    return {s: by_key[s.name] or [Scope(s.name)] for s in ordered if everything or by_key[s.name]}


def _execute(run: Run, scopes: Mapping[Source, Sequence[Scope]]) -> None:
    everything = list(dict.fromkeys(scope for some in scopes.values() for scope in some))
    is_alone = len(everything) == 1 and not run.options.is_part
    run.single_table = is_alone and everything[0].exact and everything[0].table is not None
    run.propagation.scopes, writes_before = everything, run.client.writes
    if not _prepare(run, scopes, everything):
        return
    lineage = Lineage(run)
    syncs: list[SourceSync] = []
    for source, some in scopes.items():
        if tables := [scope for scope in some if scope.runs is None]:
            with run.costing(*tables):
                run.checkpoint()
                _sync_source(run, source, tables, lineage, syncs)
    _warn_of_empty_scopes(run, everything, syncs)
    if (full := [scope for scope in everything if scope.is_whole_source]) and syncs and not run.options.dry_run:
        with run.costing(full[0]):
            run.checkpoint()
            repaired = repair_first_classifications(run, full[0].source, has_written=run.client.writes > writes_before)
            for sync in syncs:
                sync.compare_again(repaired)
    with run.costing(*(scope for scope in everything if scope not in run.report.unfinished)):
        run.checkpoint()
        # New tables may complete a flow that was stored a moment ago. And a command that follows, such as `check`,
        # finds databases by search.
        if lineage.has_arrivals or run.report.counts["databases_added"]:
            run.search.catch_up()
        lineage.finish(scopes)
    _settle(run, syncs, lineage)
    if not run.options.dry_run:
        with run.costing(*everything):
            run.checkpoint()
            verify_propagation(run, everything)
    sync_twins(run, scopes, lineage.jobs_read, has_written=run.client.writes > writes_before)
    if not run.report.error:
        with run.costing(*everything):
            run.entity.delete()
    for sync in syncs if not run.stopping else ():
        with run.costing(Scope(sync.reconciler.source.name)):
            sync.unmappable.warn()
    # A table may have been read more than once.
    run.report.failures[:] = dict.fromkeys(run.report.failures)
    run.report.unfinished[:] = dict.fromkeys(run.report.unfinished)
    if not run.options.dry_run:
        notify(run)


def _prepare(run: Run, sources: Collection[Source], scopes: Sequence[Scope]) -> bool:
    """Check the rules against Atlas, then define what the config needs. Nothing is written if the rules are wrong."""
    with run.costing(*scopes):
        run.types.load()
    if run.report.error or run.report.failures:
        return False
    run.rules.check(run.types, run.config.origin)
    with run.costing(*scopes):
        readers = [source.reader for source in sources if source.shape]
        run.define([typedefs.our_group(readers), runs.DEFINITION, *run.rules.definitions(run.types)])
        return True
    return False


def _sync_source(run: Run, source: Source, scopes: Sequence[Scope], lineage: Lineage, syncs: list[SourceSync]) -> None:
    if any(scope.database is None for scope in scopes) and run.options.shard.takes(""):
        with run.costing(Scope(source.name)):
            sync_glossary(run, source)
    if shape := source.shape:
        for level in (shape.database, shape.table, shape.file, *shape.members):
            if level and level.own is None and not run.types.get(level.type):
                raise AtlasError(f"Atlas lacks the stock type {level.type}; load its standard models")
        run.define(typedefs.for_shape(shape))
        syncs.append(SourceSync(run, source, shape, lineage))
        syncs[-1].sync(scopes)


def _warn_of_empty_scopes(run: Run, scopes: Iterable[Scope], syncs: Sequence[SourceSync]) -> None:
    if run.report.failures or run.report.unfinished or run.options.shard.total > 1:
        return
    for scope in scopes:
        readers = [sync for sync in syncs if sync.reconciler.source.name == scope.source]
        if readers and not scope.exact and not any(sync.matched for sync in readers):
            run.warn(scope, f"matches nothing that the source shows and the config includes.{readers[0].hint(scope)}")


def _settle(run: Run, syncs: Sequence[SourceSync], lineage: Lineage) -> None:
    """Deletes and removals come last, once it is known how many there are."""
    censuses: defaultdict[str, guard.Census] = defaultdict(guard.Census)
    for sync in syncs:
        census = censuses[sync.reconciler.source.name]
        census.tables += sync.reconciler.census.tables
        census.uses += sync.reconciler.census.uses
    losses = [loss for sync in syncs for item in sync.reconciler.pending.values() for loss in item.losses]
    if run.stopping:  # The census is incomplete, so nothing can be judged.
        waiting: Collection[guard.Loss] = set(losses)
        run.report.unfinished.extend(loss.scope for loss in losses)
    elif run.options.is_part:
        waiting = set(losses)
        run.count("removals_postponed", len(losses))
    else:
        waiting, run.report.held = guard.hold(losses, censuses, run.options.allow_deletes)
    for sync in syncs:
        pending = sync.reconciler.pending
        permits = {scope: permit for scope, item in pending.items() if (permit := _permit(item, waiting))}
        if not run.options.dry_run:
            for scope in permits:
                if pending[scope].change.action == "delete":
                    del pending[scope]
            sync.carry_out(permits)
        elif doomed := [pending[s].change for s in permits if s.table and pending[s].change.action == "delete"]:
            with run.costing(Scope(sync.reconciler.source.name)):
                lineage.leave_out({change.guid for change in doomed if change.guid})
        for scope, item in pending.items():
            _tell(run, item, permits.get(scope, frozenset()) if run.options.dry_run else frozenset())


def _permit(item: Pending, waiting: Collection[guard.Loss]) -> Permit:
    allowed = {loss.mark for loss in item.losses if loss not in waiting}
    return frozenset(place for place in item.details or [WHOLE_ENTITY] if place[1] in allowed)


def _tell(run: Run, item: Pending, permit: Permit) -> None:
    """Report what was not carried out: it is held or, in a dry run, it would be done."""
    if item.change.action == "delete":
        if permit:
            run.record(item.change)
        else:
            run.report.failed_on = run.options.fail_on
        return
    held = {detail for place, detail in item.details.items() if place not in permit}
    details = (d._replace(action="hold") if d in held else d for d in dict.fromkeys(item.details.values()))
    run.record(item.change._replace(details=(*item.change.details, *details)))
