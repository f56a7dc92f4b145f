"""One run, from its scopes to its report. The command line, the schedule and the event handler all call this."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future

from bridge.atlas import typedefs
from bridge.atlas.connection import Atlas
from bridge.atlas.errors import AtlasError
from bridge.config import Config, load_config, parse_config
from bridge.context.options import Options
from bridge.context.report import Report
from bridge.context.run import Run
from bridge.lineage.runner import LineageRun
from bridge.model import ConfigError, Scope, Shape
from bridge.sources.base import Source
from bridge.state.types import RUN_TYPE, our_group
from bridge.sync.annotating import AnnotatingSync
from bridge.sync.ending import Ending
from bridge.sync.hidden_values import warn_of_hidden_values
from bridge.sync.kept import KeptReview, search_due
from bridge.sync.lookalikes import check_signs
from bridge.sync.parts import SourceParts
from bridge.sync.planning.rules import TagRules
from bridge.sync.propagation import verify_propagation
from bridge.sync.removals import Judge, guard_and_remove
from bridge.sync.repair.first_classifications import are_checked, repair_first_classifications
from bridge.sync.source import SourceSync
from bridge.sync.writing.definitions import check_rules, rule_definitions
from bridge.sync.writing.glossaries import sync_glossary
from bridge.trino.phase import TwinPhase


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
        _execute_to_the_end(this, _by_source(this, [scopes] if isinstance(scopes, str | Scope) else scopes or ()))
    finally:
        this.writers.shutdown()
        this.readers.shutdown()
        if atlas is None:
            connection.client.close()
    this.report.seconds = round(time.monotonic() - started, 3)
    return this.report


def _by_source(run: Run, scopes: Iterable[Scope | str]) -> dict[Source, list[Scope]]:
    by_key: defaultdict[str, list[Scope]] = defaultdict(list)
    for scope in scopes:
        parsed = Scope.parse(scope) if isinstance(scope, str) else scope
        for key in run.config.keys_for(parsed):
            by_key[key].append(parsed._replace(source=key, column=None))
    everything = not by_key
    # A source that only annotates needs the entities that the others write.
    ordered = sorted(run.sources, key=lambda source: (source.shape is not source.own_shape, source.runs_last))
    return {s: by_key[s.name] or [Scope(s.name)] for s in ordered if everything or by_key[s.name]}


def _execute_to_the_end(run: Run, scopes: Mapping[Source, Sequence[Scope]]) -> None:
    ending = Ending(run, scopes)
    try:
        syncs = _execute(run, scopes, ending)
    except ConfigError as error:
        ending.refuse(error)
        raise
    ending.finish(syncs)


def _execute(run: Run, scopes: Mapping[Source, Sequence[Scope]], ending: Ending) -> list[SourceSync]:
    """The phases of a run. docs/architecture.md has their picture."""
    everything = run.propagation.scopes = list(dict.fromkeys(scope for some in scopes.values() for scope in some))
    if not _prepare(run, scopes, everything):
        return []
    scopes = _without_lookalikes(run, scopes)
    lineage, twins = LineageRun(run), TwinPhase(run)
    is_full = any(scope.is_whole_source for scope in everything)
    checked = _ask_about_the_server(run) if is_full and not run.options.dry_run else None
    if not run.options.dry_run:
        ending.read_early()
    syncs = _sync_tables(run, scopes, lineage, everything)
    _warn_of_empty_scopes(run, everything, syncs)
    if checked and syncs:
        _repair_first_classifications(run, everything, syncs, checked)
    if is_full and not (run.has_written or run.stopping):
        _read_early_for_the_end(run)
    with run.failing_only(*(scope for scope in everything if scope not in run.report.unfinished)):
        run.checkpoint()
        # New tables may complete a flow that was stored a moment ago. And a command that follows, such as `check`,
        # finds databases by search.
        if lineage.has_arrivals or any(sync.left.has_new_database for sync in syncs):
            run.search.catch_up()
        ending.check = lineage.finish(scopes, ending.last_check)
    _carry_out_losses(run, everything, syncs, lineage)
    _move_drift_checkpoints(run, everything, syncs)
    twins.sync(scopes, lineage.jobs_read, has_lost_edges=lineage.has_lost_edges)
    if not run.report.error:
        with run.failing_only(*everything):
            run.entity.delete()
    for sync in () if run.stopping else syncs:
        with run.failing_only(Scope(sync.parts.source.name)):
            sync.parts.unmappable.warn()
    # A table may have been read more than once.
    run.report.failures[:] = dict.fromkeys(run.report.failures)
    run.report.unfinished[:] = dict.fromkeys(run.report.unfinished)
    return syncs


def _prepare(run: Run, sources: Collection[Source], scopes: Sequence[Scope]) -> bool:
    """Check the rules against Atlas, then define what the config needs. Nothing is written if the rules are wrong."""
    with run.failing_only(*scopes):
        run.types.load()
    if run.report.error or run.report.failures:
        return False
    check_rules(run.config.tags, run.types, run.config.origin)
    with run.failing_only(*scopes):
        readers = [source.reader for source in sources if source.shape]
        run.define([our_group(readers), RUN_TYPE, *rule_definitions(run.config.tags, run.types)])
        return True
    return False


def _without_lookalikes(run: Run, scopes: Mapping[Source, Sequence[Scope]]) -> dict[Source, Sequence[Scope]]:
    """A source that is refused writes no table, term or lineage."""
    accepted = {}
    for source, some in scopes.items():
        with run.failing_only(*some):
            check_signs(run, source)
            accepted[source] = some
    return accepted


def _ask_about_the_server(run: Run) -> Future[bool]:
    """While the tables are read. The answer is whether its first classifications have been checked."""
    run.readers.submit(lambda: run.atlas.defers_propagation)
    return run.readers.submit(are_checked, run)


def _read_early_for_the_end(run: Run) -> None:
    """A run that has written nothing so far will probably not, so the last phases can read while lineage does."""
    run.early.start(search_due, run)
    if not run.options.dry_run:
        run.propagation.read_early()


def _sync_tables(
    run: Run, scopes: Mapping[Source, Sequence[Scope]], lineage: LineageRun, everything: Sequence[Scope]
) -> list[SourceSync]:
    """The first pass over each source. It writes everything but the losses."""
    is_alone = len(everything) == 1 and not run.options.is_part
    is_single_table = is_alone and everything[0].exact and everything[0].table is not None
    rules, syncs = TagRules(run.config.tags), []
    for source, some in scopes.items():
        if not (tables := [scope for scope in some if scope.runs is None]):
            continue
        with run.failing_only(*tables):
            run.checkpoint()
            if any(scope.database is None for scope in tables) and run.options.shard.takes(""):
                with run.failing_only(Scope(source.name)):
                    sync_glossary(run, source)
            if shape := source.shape:
                _define_types(run, shape)
                parts = SourceParts(run, source, shape, rules, lineage)
                syncs.append(SourceSync(parts) if source.own_shape else AnnotatingSync(parts))
                syncs[-1].sync(tables, is_single_table=is_single_table)
                if any(scope.is_whole_source for scope in tables) and run.options.shard.takes(""):
                    warn_of_hidden_values(run, source)
    return syncs


def _define_types(run: Run, shape: Shape) -> None:
    for level in shape.levels:
        if level.own is None and not run.types.get(level.type):
            raise AtlasError(f"Atlas lacks the standard type {level.type}. Load Atlas's standard models.")
    run.define(typedefs.for_shape(shape))


def _carry_out_losses(run: Run, scopes: Sequence[Scope], syncs: Sequence[SourceSync], lineage: LineageRun) -> None:
    """Deletes make kept classifications due, so those are judged last."""
    judge, review = Judge(run, syncs), KeptReview(run, lineage.keeper, scopes)
    guard_and_remove(run, syncs, lineage, judge)
    if verify_propagation(run, scopes):
        with run.failing_only(*scopes):
            if not review.end_the_needless() or verify_propagation(run, scopes):
                review.remove_due(judge)
    review.report_kept()


def _repair_first_classifications(
    run: Run, scopes: Sequence[Scope], syncs: Sequence[SourceSync], checked: Future[bool]
) -> None:
    full = next(scope for scope in scopes if scope.is_whole_source)
    with run.failing_only(full):
        run.checkpoint()
        repaired = [] if checked.result() else repair_first_classifications(run, full.source)
        for sync in syncs:
            sync.compare_again(repaired)


def _move_drift_checkpoints(run: Run, scopes: Sequence[Scope], syncs: Sequence[SourceSync]) -> None:
    """Only a full run does so, and only one that has written in any case."""
    whole = {scope.source for scope in scopes if scope.is_whole_source}
    for parts in (sync.parts for sync in syncs if run.has_written and not run.stopping):
        if parts.source.name in whole and parts.source.own_shape:
            with run.failing_only(Scope(parts.source.name)):
                parts.drift.move_checkpoint()


def _warn_of_empty_scopes(run: Run, scopes: Iterable[Scope], syncs: Sequence[SourceSync]) -> None:
    if run.report.failures or run.report.unfinished or run.options.shard.total > 1:
        return
    for scope in scopes:
        readers = [sync for sync in syncs if sync.parts.source.name == scope.source]
        if readers and not scope.exact and not any(sync.left.has_matched for sync in readers):
            run.warn(
                scope,
                f"this scope matches nothing that the source shows and the config includes.{readers[0].hint(scope)}",
            )
