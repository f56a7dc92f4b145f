"""Tells for how long an annotation outlasts its tag. A table is tagged a while after it is rebuilt, and so is a
column after it is renamed.
"""

from collections.abc import Sequence

from bridge.state.ownership import Ownership
from bridge.sync.planning.plan import Plan, Policy, Removal

LONGEST_GRACE_SECONDS = 7 * 86400
OUTLASTED = "the tag has been missing for a week, but the table is rebuilt so often that it may yet come back"


class Grace:
    def __init__(self, plan: Plan, others: Sequence[Ownership], policy: Policy) -> None:
        self._held, self._policy = plan.held, policy
        records = (plan.held, *others)
        old, new, before = plan.held.incarnation, plan.asset.incarnation, plan.before
        came_back = before is not None and (not before.active or bool(before.group.get("missing_since")))
        earlier = max(filter(None, (each.rebuilt_at for each in records)), default=None)
        self.rebuilt_at = policy.now if came_back or (old and new and old != new) else earlier
        self.renamed_at = {key: at for each in records for key, at in each.renamed_at.items() if self._is_recent(at)}
        members = (plan.pairing.former | plan.pairing.same).items()
        self.renamed_at |= {key: policy.now for key, member in members if member.key != key and policy.grace}

    def judged(self, removal: Removal) -> tuple[Removal, bool]:
        """The removal with the start of its grace period, and whether that still runs.

        Each rebuild starts it again. Hourly ones would keep an annotation for ever, so in the end a person decides.
        """
        now = self._policy.now
        runs = self._is_recent(self.rebuilt_at) or removal.key in self.renamed_at
        since = self._held.grace_since.get(removal.annotation, now if runs else None)
        if runs and since is not None and now - since >= max(LONGEST_GRACE_SECONDS, self._policy.grace):
            return removal._replace(since=since, doubt=OUTLASTED), False
        return removal._replace(since=since), runs

    def _is_recent(self, moment: float | None) -> bool:
        return moment is not None and self._policy.grace > 0 and self._policy.now - moment < self._policy.grace
