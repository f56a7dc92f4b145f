"""Applies the work of several messages in one run, and tells for each message how it went."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bridge.atlas.connection import Atlas
from bridge.config import Config
from bridge.context.report import Problem
from bridge.events.last_data import Arrivals
from bridge.events.outcomes import EVENTS, Outcome, Verdict
from bridge.events.routing import Work
from bridge.events.scopes import Troubles, is_broad, merged
from bridge.model import Flow
from bridge.sync import Options, Report, run


def apply(config: Config, atlas: Atlas, works: Sequence[Work], options: Options) -> tuple[Report, list[Outcome]]:
    # To the engine, no scopes means everything.
    scopes = merged(scope for work in works for scope in work.scopes)
    report = run(config, scopes, replace(options, pushed_flows=_flows(works)), atlas) if scopes else Report()
    judge = _Judge(report, stopped=options.should_stop())
    arrivals = Arrivals(config, atlas, report, options)
    arrivals.record(works)
    outcomes = [judge.outcome(work, arrivals.trouble(work)) for work in works]
    for work in works:
        report.counts += work.counts
        report.failures += [Problem(EVENTS, cause) for cause in (*work.faults, work.error) if cause]
    return report, outcomes


def _flows(works: Sequence[Work]) -> dict[str, list[Flow]]:
    flows: defaultdict[str, list[Flow]] = defaultdict(list)
    for work in works:
        for source, some in work.flows.items():
            flows[source] += some
    return dict(flows)


def _of_routing(work: Work) -> Outcome | None:
    if work.error:
        return Outcome(Verdict.FAILED, work.error)
    return Outcome(Verdict.UNREADABLE, work.faults[0]) if work.faults else None


class _Judge:
    """Finds in a run's report what concerns one message."""

    def __init__(self, report: Report, *, stopped: bool) -> None:
        self._causes = dict(problem for problem in report.failures if problem not in report.not_granted)
        self._failed = Troubles(self._causes)
        self._unfinished = Troubles(report.unfinished)
        # The deadline cuts a request short as an outage does, but not before any table has been read.
        is_late = stopped and bool(report.counts["tables_read"])
        self._outage = str(report.error) if report.error and not is_late else None

    def outcome(self, work: Work, arrivals: Outcome | None) -> Outcome:
        if self._outage and work.scopes:
            return Outcome(Verdict.WAITING, self._outage)
        outcome = self._of_scopes(work)
        other = arrivals or _of_routing(work)
        if outcome and other:
            return outcome._replace(rest=())  # Messages about its scopes would drop the other trouble.
        return outcome or other or Outcome(Verdict.DONE)

    def _of_scopes(self, work: Work) -> Outcome | None:
        failed = [trouble for scope in work.scopes for trouble in self._failed.around(scope)]
        inside = [trouble for scope in work.scopes for trouble in self._failed.within(scope)]
        left = [scope for scope in work.scopes if self._unfinished.around(scope) or self._unfinished.within(scope)]
        can_divide = not failed and not work.flows
        if left:
            rest = (*left, *inside) if can_divide and any(map(is_broad, left)) else ()
            return Outcome(Verdict.WAITING, "time ran out", rest)
        if troubles := failed or inside:
            # One bad table must not have its whole database read again and again.
            cause = f"{troubles[0]}: {self._causes[troubles[0]]}"
            return Outcome(Verdict.FAILED, cause, tuple(inside) if can_divide else ())
        return None
