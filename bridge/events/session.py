"""What a long-lived caller keeps between batches: the config with its secrets, and a warm Atlas."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.atlas.connection import Atlas
from bridge.atlas.errors import AtlasLoginError
from bridge.config import Config
from bridge.context.report import Problem, Stopped
from bridge.events import batch
from bridge.events.envelopes import unwrap
from bridge.events.outcomes import Outcome, Verdict
from bridge.events.routing import Router, Work
from bridge.events.scopes import is_broad
from bridge.model import BridgeError, ConfigError, Scope
from bridge.sync import Options, Report

log = logging.getLogger("bridge.events")

REFRESH_SECONDS = 300
MOST_PROBLEMS_LOGGED = 20


class Limits(NamedTuple):
    should_stop: Callable[[], bool] = lambda: False
    deadline: float | None = None  # On the monotonic clock. No request to Atlas outlasts it.


@dataclass
class Result:
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # By message id.
    reports: list[Report] = field(default_factory=list)

    def count(self, name: str) -> int:
        return sum(report.counts[name] for report in self.reports)

    @property
    def error(self) -> BridgeError | None:
        return next((report.error for report in self.reports if report.error), None)

    def fail(self, scope: Scope, cause: str) -> Outcome:
        self.reports.append(Report(failures=[Problem(scope, cause)]))
        return Outcome(Verdict.FAILED, f"{scope}: {cause}")

    def summary(self) -> dict[str, int]:
        # Not every failure belongs to a message: a notification does not. A message that is divided has not failed.
        failed = {problem for report in self.reports for problem in report.failures}
        waiting = sum(outcome.verdict is Verdict.WAITING and not outcome.rest for outcome in self.outcomes.values())
        return {
            "messages": len(self.outcomes),
            "events": self.count("events_read"),
            "dropped": self.count("events_dropped"),
            "changes": sum(len(report.changes) for report in self.reports) + self.count("tables_with_new_data"),
            "failures": len(failed) + waiting,
            "held": sum(report.held_count for report in self.reports),
        }


class Session:
    """Thread-safe: batches take turns, so that two never meet on one table."""

    def __init__(self, load: Callable[[], Config], config: Config | None = None) -> None:
        self._load = load
        self._lock = threading.RLock()
        self.config = config or load()
        self._atlas = Atlas(self.config.atlas)
        self._loaded_at = time.monotonic()

    def refresh(self) -> None:
        """Load the config and Atlas's types again if they are old."""
        if time.monotonic() - self._loaded_at >= REFRESH_SECONDS:
            self._reload()

    def handle(self, bodies: Mapping[str, object], limits: Limits, only: Collection[str] | None = None) -> Result:
        """Apply messages, given by id. With `only`, just OpenLineage events count, and just for these sources."""
        with self._lock:
            self.refresh()
            result = self._handle(bodies, limits, only)
            if isinstance(result.error, AtlasLoginError | ConfigError):
                before = self.config
                self._reload()
                # A password that has not changed is not tried again at once: that could lock the account.
                if self.config.atlas != before.atlas or isinstance(result.error, ConfigError):
                    result = self._handle(bodies, limits, only)
        _log(result)
        return result

    def finish_within(self, seconds: float) -> None:
        """Have the batch that is under way give up on an Atlas that does not answer."""
        self._atlas.client.deadline = time.monotonic() + seconds

    def _reload(self) -> None:
        with self._lock:
            self._loaded_at = time.monotonic()
            try:
                self.config = self._load()
            except ConfigError as error:
                log.warning("The earlier config stays in use: %s", error)
            self._atlas.client.close()
            self._atlas = Atlas(self.config.atlas)

    def _handle(self, bodies: Mapping[str, object], limits: Limits, only: Collection[str] | None) -> Result:
        self._atlas.client.deadline = limits.deadline
        options = Options(should_stop=limits.should_stop)
        router, result = Router(self.config, only), Result()
        works = {key: router.route(unwrap(body, f"message {key}")) for key, body in bodies.items()}
        events = {key: work for key, work in works.items() if not work.is_follow_up}
        self._apply(events, options, result)
        # Jobs and queries are read together and fail together, so each gets a turn alone.
        failed = [key for key in events if result.outcomes[key].verdict is Verdict.FAILED]
        suspects = [key for key in failed if any(scope.runs is not None for scope in works[key].scopes)]
        for key in suspects if len(suspects) > 1 else ():
            works[key].counts.clear()
            self._apply({key: works[key]}, options, result)
        for key in (key for key in works if key not in events):
            if result.error or limits.should_stop():
                result.outcomes[key] = Outcome(Verdict.WAITING, str(result.error or "time ran out"))
            else:
                self._follow_up(key, works[key], replace(options, is_part=True), result)
        return result

    def _apply(self, works: Mapping[str, Work], options: Options, result: Result) -> None:
        try:
            report, outcomes = batch.apply(self.config, self._atlas, list(works.values()), options)
        except ConfigError as error:  # Such as a rule that names a classification which Atlas lacks.
            report, outcomes = Report(error=error), [Outcome(Verdict.WAITING, str(error))] * len(works)
        result.reports.append(report)
        result.outcomes.update(zip(works, outcomes, strict=True))

    def _follow_up(self, key: str, work: Work, options: Options, result: Result) -> None:
        """What proved too large for one turn is only listed, and its tables are left to further messages."""
        tables: dict[Scope, None] = {}

        def defer(table: Scope) -> bool:
            if options.should_stop():
                raise Stopped
            tables[table] = None
            return True

        if any(is_broad(scope) and scope.database is None for scope in work.scopes):
            result.outcomes[key] = self._databases_of(list(work.scopes), result)
            return
        self._apply({key: work}, replace(options, defer=defer), result)
        outcome = result.outcomes[key]._replace(rest=())
        if tables and outcome.verdict is Verdict.DONE:
            outcome = Outcome(Verdict.WAITING, "it was split into smaller messages", tuple(tables))
        elif tables and outcome.verdict is Verdict.WAITING and not result.error:
            outcome = result.fail(next(iter(work.scopes)), "time ran out while its tables were listed")
        result.outcomes[key] = outcome

    def _databases_of(self, scopes: Sequence[Scope], result: Result) -> Outcome:
        whole = {scope.source for scope in scopes if is_broad(scope) and scope.database is None}
        rest = [scope for scope in scopes if scope.source not in whole]
        try:
            for source in self.config.open_sources(whole):
                names = (name if isinstance(name, str) else name.name for name in source.databases())
                rest += [Scope(source.name, name, exact=True) for name in names if source.covers(name)]
        except BridgeError as error:
            return result.fail(scopes[0], str(error))
        return (
            Outcome(Verdict.WAITING, "it was split into smaller messages", tuple(rest))
            if rest
            else Outcome(Verdict.DONE)
        )


def _log(result: Result) -> None:
    """Names and causes only: an event may hold SQL, keys or personal data."""
    for report in result.reports:
        for level, problems in ((logging.WARNING, report.warnings), (logging.ERROR, report.failures)):
            for problem in problems[:MOST_PROBLEMS_LOGGED]:
                log.log(level, "%s: %s", problem.scope, problem.cause)
        for held in report.held:
            log.warning("Held in %s: %s. If the source is right, run sync --allow-deletes.", held.source, held.reason)
    if result.error:
        log.error("%s", result.error)
    summary = result.summary()
    log.info(", ".join(f"{name} {count}" for name, count in summary.items()), extra={"fields": summary})
