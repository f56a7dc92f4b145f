"""Sends one digest of a run to each place that the config names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from bridge.common.errors import describe
from bridge.config.notifications import NotificationSettings
from bridge.context.report import Change, Dependent, log
from bridge.context.run import Run
from bridge.model import Scope
from bridge.model.scope import matches
from bridge.notify.delivery import deliver
from bridge.notify.digest import Digest, Notice, breaking_notices, classification_notices, failure_notices, held_notices


class Notifier:
    """It keeps the changes of a run that a target may want to hear of."""

    def __init__(self, run: Run) -> None:
        self._run, self._targets = run, run.config.notifications
        self._changes: list[Change] = []
        run.listeners += [self._note] if self._targets else []

    def send(self, *, is_full: bool) -> None:
        """Called last, and never in a dry run. A failed delivery is reported and undoes nothing."""
        failures = list(failure_notices(self._run.report)) if is_full else []
        if self._targets and (failures or self._changes or self._run.report.held):
            # They are sent side by side, since a Lambda has little time left by now.
            with ThreadPoolExecutor(len(self._targets), "notifier") as pool:
                tell = partial(_tell, self._run, self._changes, failures)
                list(pool.map(tell, range(len(self._targets)), self._targets))

    def _note(self, change: Change) -> None:
        """On a first load nearly every change has classifications, so they are kept only if a target asks."""
        wants_tags = any(target.classifications for target in self._targets)
        if change.breaks or (wants_tags and any(detail.what == "tag" for detail in change.details)):
            self._changes.append(change)


def _tell(
    run: Run, changes: Sequence[Change], failures: Sequence[Notice], index: int, target: NotificationSettings
) -> None:
    digest = Digest.of([*(failures if target.failed else ()), *_notices(run, changes, target)])
    if not digest.notices:
        return
    try:
        deliver(target, digest)
    except Exception as error:
        scope = Scope(f"notifications[{index}]")
        run.fail(scope, f"the sync is not affected, but its notification was not delivered: {describe(error)}")
        # The next run finds no difference, so this is the only record of it.
        log.warning("Not delivered to %s: %s", scope, digest.headline, extra={"fields": {"digest": digest.to_json()}})
        for line in digest.text().splitlines():
            log.warning("%s", line)
    else:
        run.count("notifications_sent")


def _notices(run: Run, changes: Sequence[Change], target: NotificationSettings) -> Iterator[Notice]:
    @cache
    def is_chosen(name: str) -> bool:
        return any(matches(pattern, kind) for pattern in target.classifications for kind in run.types.ancestry(name))

    if target.held:
        yield from held_notices(run.report.held)
    downstream: defaultdict[Scope, list[Dependent]] = defaultdict(list)
    for impact in run.report.impact:
        downstream[impact.scope] += impact.dependents
    for change in changes:
        link = run.atlas.link(change.guid) if change.guid else None
        if target.breaking and change.breaks:
            yield from breaking_notices(change, link, downstream)
        yield from classification_notices(change, link, is_chosen)
