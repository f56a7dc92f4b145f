"""The one way through for a chunk of tables, or for a database: read Atlas, repair, plan, guard, apply, report."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bridge.atlas.batches import read_apart
from bridge.atlas.errors import AtlasError
from bridge.atlas.stored import GROUP, Json, Stored
from bridge.context.outcome import Outcome
from bridge.context.report import Change
from bridge.model import BridgeError, SourceError
from bridge.model.naming import enclosing
from bridge.model.records import NOTHING
from bridge.state.group import HELD, check_catalog, has_values
from bridge.state.locks import finished_fingerprint
from bridge.state.origins import kind_and_key
from bridge.state.ownership import ownerships_in
from bridge.sync.excerpts import read_excerpt
from bridge.sync.impact import assess_impact
from bridge.sync.lookup import Index
from bridge.sync.parts import SourceParts
from bridge.sync.passes import Leftovers, Pass, Waiting
from bridge.sync.planning import guard
from bridge.sync.planning.describe import (
    describe_plan,
    planned_applied,
    planned_columns,
    planned_origins,
    withheld_details,
)
from bridge.sync.planning.diff import diff, group_keys
from bridge.sync.planning.drift import lacks_classifications, restored
from bridge.sync.planning.excerpts import is_enough, with_sections
from bridge.sync.planning.fields import MAX_FIELDS
from bridge.sync.planning.holds import recalled
from bridge.sync.planning.losses import Loss, keeping_hidden, losses_of, spreading, untagged, withholding
from bridge.sync.planning.mapping import Asset, fitted
from bridge.sync.planning.ownership import with_ownership
from bridge.sync.planning.plan import Plan, Policy, Removal
from bridge.sync.propagation import expect_plan
from bridge.sync.repair.adoption import adopt
from bridge.sync.repair.backticks import with_twins
from bridge.sync.repair.edited_records import restore_records
from bridge.sync.writing.convoy import convoys
from bridge.sync.writing.creating import Parent
from bridge.sync.writing.definitions import with_definitions
from bridge.sync.writing.entities import Written

STALE_PLAN_SECONDS = 2.0  # A table that waits this long for a writer is read again, since others may have written.

Reread = Callable[[Sequence[Asset]], Iterable[Asset]]  # Gives those that the source still shows, as they are now.


class ChunkSync:
    """One instance serves one chunk. What it leaves for later goes into `left`."""

    def __init__(
        self, parts: SourceParts, this_pass: Pass, left: Leftovers, index: Index, parent: Parent, reread: Reread
    ) -> None:
        self._parts, self._run = parts, parts.run
        self._pass, self._left = this_pass, left
        self._index, self._parent, self._reread = index, parent, reread
        self._outcomes: dict[str, Outcome] = {}
        self._as_read: dict[str, Asset] = {}  # By qualified name. A plan's asset also has what Atlas has led to.

    def sync(self, assets: Sequence[Asset]) -> dict[str, Outcome]:
        """The assets are of one level. Returns their outcomes by qualified name; one that failed has none."""
        for asset in assets if self._pass.is_first else ():
            self._left.census.add(asset)
            self._left.retry.update([self._parts.scope_of(asset)] if asset.incomplete else ())
        if changed := [asset for asset in assets if not self._is_current(asset)]:
            self._as_read = {asset.qualified_name: asset for asset in changed}
            read_at, plans = time.monotonic(), self._plans(changed)
            # However long one table took to read, a second reading would be no fresher.
            self._apply(plans, read_at if len(changed) > 1 else time.monotonic())
        return self._outcomes

    def _is_current(self, asset: Asset) -> bool:
        """A table whose fingerprint is current is not read in full, unless it has been edited in Atlas."""
        found = self._index.live.get(asset.qualified_name)
        if found is None or self._run.options.backfill:
            return False
        reader = self._parts.source.reader
        if finished_fingerprint(found.group, reader) != asset.fingerprint or found.group.get(reader + HELD):
            return False
        if lacks_classifications(found, asset.head) or (asset.members and self._parts.drift.affects(found.guid)):
            return False
        keys = group_keys(asset, self._parts.identity, self._parts.source.naming, self._parts.shape)
        if is_current := has_values(found.group, keys) and not self._parts.nested.differ(asset):
            self._outcomes[asset.qualified_name] = Outcome(found.guid, found.group, found.type)
        return is_current

    def _plans(self, assets: Sequence[Asset], earlier: Sequence[Plan] = ()) -> list[Plan]:
        """One reading of Atlas, and the plans that the guard lets through for it. They may replace `earlier` ones."""
        parts, plans = self._parts, []
        in_full = []
        for asset in assets:
            with self._run.failing_only(parts.scope_of(asset)):
                storable = with_sections(fitted(asset, self._run.types))
                if plan := self._plan_of_excerpt(storable):
                    plans.append(plan)
                else:
                    in_full.append(storable)
        for asset, before in self._read(in_full):
            with self._run.failing_only(parts.scope_of(asset)):
                plans.append(self._without_hidden(self._plan(asset, before)))
        policy = parts.policy()
        guarded = [with_ownership(self._guarded(plan), policy) for plan in plans]
        groups = {plan.asset.qualified_name: plan.group for plan in earlier}
        outdated = self._outdated([plan for plan in guarded if plan.group != groups.get(plan.asset.qualified_name)])
        if not earlier and not self._pass.allowed:
            current = (plan for plan in plans if plan.asset.qualified_name not in outdated and _has_readers(plan))
            assess_impact(self._run, filter(None, (describe_plan(plan, parts.source.name, policy) for plan in current)))
        confirmed = [plan for plan in guarded if plan.asset.qualified_name not in outdated]
        return with_definitions(self._run, confirmed, parts.scope_of)

    def _outdated(self, plans: Sequence[Plan]) -> set[str]:
        """The qualified names of those whose source has moved on. They are left to another pass.

        Atlas may hold a newer reading than ours. So the source is read again, after Atlas, if the plan takes something
        away or if anybody has written since our reading may have begun.
        """
        parts = self._parts
        stored = (plan for plan in plans if plan.stored and plan.asset.database and not self._run.options.dry_run)
        doubtful = [
            self._as_read[plan.asset.qualified_name]
            for plan in stored
            if plan.takes_away or (plan.last_written >= parts.started and plan.needs_write(parts.source.reader))
        ]
        try:
            fresh = {asset.fingerprint for asset in self._reread(doubtful)} if doubtful else set()
        except SourceError:  # If it lasts, the next pass reports it.
            fresh = set()
        outdated = [asset for asset in doubtful if asset.fingerprint not in fresh]
        self._left.retry.update(map(parts.scope_of, outdated))
        return {asset.qualified_name for asset in outdated}

    # Read Atlas, and repair.

    def _read(self, assets: Sequence[Asset]) -> list[tuple[Asset, Stored | None]]:
        """Each asset with what it is to be compared with, but for those that Atlas cannot read."""
        pairs: list[tuple[Asset, Stored | None]] = []

        def read(some: Sequence[Asset]) -> None:
            pairs.extend(self._paired(some))

        read_apart(assets, read, lambda asset, error: self._run.fail(self._parts.scope_of(asset), error))
        return pairs

    def _paired(self, assets: Sequence[Asset]) -> list[tuple[Asset, Stored | None]]:
        parts, lookup = self._parts, self._parts.lookup
        found = lookup.current(assets, self._index)
        if twins := with_twins(self._run.client, assets[0].head.level.type, found):
            (parts.merger.tables if assets[0].table else parts.merger.databases)(twins)
            found = lookup.current(assets, Index())
        absent = [asset for asset in assets if asset.qualified_name not in found]
        if any(asset.head.stable_id for asset in absent):  # The search has to find it under its old name.
            self._run.search.catch_up_with_earlier_runs()
        found |= lookup.earlier(absent, self._index)
        lookup.complete(found, assets)
        if not self._run.options.dry_run and (replaced := lookup.replaced_by_hooks(found, assets, self._index)):
            found |= adopt(self._run, parts.policy(), found, replaced)
            lookup.complete(found, assets)
        return [(asset, found.get(asset.qualified_name)) for asset in assets]

    def _repaired(self, asset: Asset, before: Stored) -> tuple[Stored, Policy]:
        """The entity with one member for each name, and the policy with the ownership that a race has lost."""
        parts, scope = self._parts, self._parts.scope_of(asset)
        for reader in restore_records(self._run.client, before, dry_run=self._run.options.dry_run):
            self._run.warn(scope, f"{GROUP}.{reader} was edited or removed in Atlas. The audit log restores it.")
        before = self._with_single_members(before)
        records = (owned for each in ownerships_in(before.group).values() for owned in each.owned.values())
        self._run.glossary.look_up_terms_among(name for owned in records for name in owned.annotations)
        self._run.glossary.equate_duplicates((before, *before.members.values()))
        is_suspect = self._run.options.backfill or scope in self._pass.contended or self._is_unfinished(before.group)
        try:
            return before, parts.policy(parts.recovery.lost_records(self._expected(asset), before, suspect=is_suspect))
        except BridgeError as error:  # The audit log only repairs, so the table is synced without it.
            self._run.warn(scope, f"the audit log cannot be read, so classifications of unknown origin stay: {error}")
            return before, parts.policy()

    def _with_single_members(self, table: Stored) -> Stored:
        return self._parts.merger.with_single_members(table)

    def _is_unfinished(self, group: Json) -> bool:
        reader = self._parts.source.reader
        return bool(group.get(reader)) and not finished_fingerprint(group, reader)

    def _expected(self, asset: Asset) -> Mapping[str, Collection[str]]:
        """By member key, the annotations that are worth a look into the audit log if no reader owns them."""
        return {node.key: node.annotations for node in asset.nodes}

    # Plan, and guard.

    def _plan(self, asset: Asset, before: Stored | None) -> Plan:
        check_catalog(before.group if before else {}, self._parts.identity)
        self._run.glossary.look_up_terms_among(name for node in asset.nodes for name in node.annotations)
        before, policy = self._repaired(asset, before) if before else (None, self._parts.policy())
        plan = self._diff(asset, before, policy)
        if blind := self._unknown_columns(plan):
            members = tuple(node for node in asset.members if node.key not in blind and not enclosing(node.key, blind))
            return self._diff(replace(asset, members=members), before, policy)
        return plan

    def _plan_of_excerpt(self, asset: Asset) -> Plan | None:
        """None if the table has to be read in full. A dry run's lineage needs every column's guid."""
        options = self._run.options
        if not asset.sections or not self._pass.is_first or options.dry_run or options.backfill:
            return None
        with suppress(AtlasError):  # If it lasts, the reading in full reports it.
            if reading := read_excerpt(self._parts, asset):
                plan = self._plan(*reading)
                return plan if is_enough(plan, self._parts.source.reader) else None
        return None

    def _unknown_columns(self, plan: Plan) -> Collection[str]:
        """The keys of the new columns that wait, since they may have a tag whose key is hidden."""
        parts, kept = self._parts, {removal.key for removal in plan.in_grace}
        steps = (step for step in plan.steps[1:] if step.node.level not in parts.shape.parts)
        new = {s.node.key: s.node.label for s in steps if not (s.before and (s.before.active or s.node.key in kept))}
        if not new or self._run.options.allow_deletes:
            return ()
        origins = (origin for removal in (*plan.removals, *plan.in_grace) for origin in removal.origins)
        if not (hidden := next(filter(parts.is_hidden, origins), None)):
            return ()
        kind, key = kind_and_key(hidden)
        if self._pass.is_first:
            cause = (
                f"its new columns ({', '.join(new.values())}) are not synced yet, since they may have the {kind} "
                f"key {key!r}, and this login no longer sees that key or one of its values"
            )
            self._run.warn(parts.scope_of(plan.asset), cause)
        return new

    def _diff(self, asset: Asset, before: Stored | None, policy: Policy) -> Plan:
        plan = diff(asset, before, policy)
        if left_out := len(asset.members) - len(plan.asset.members):
            cause = f"{left_out:,} nested fields are over the limit of {MAX_FIELDS}, so only their columns are synced"
            self._run.warn(self._parts.scope_of(asset), cause)
        return plan

    def _without_hidden(self, plan: Plan) -> Plan:
        """Before a column is dropped, the source is asked whether a grant may be hiding it."""
        parts, database, table = self._parts, plan.asset.database, plan.asset.table
        names = [member.label for member in plan.drops if member.level not in (*parts.shape.parts, parts.shape.field)]
        cause = "the source hides columns that were not dropped ({}); grant access to them again"
        if names and database and table:
            try:
                plan = keeping_hidden(plan, set(parts.source.hidden_columns(database, table, names)))
            except SourceError as error:
                plan = keeping_hidden(plan, names)
                cause = "these columns stay in Atlas, since they may be hidden and not dropped ({}): " + str(error)
        if plan.hidden:
            self._run.fail(
                parts.scope(database, table), cause.replace("{}", ", ".join(m.label for m in plan.hidden), 1)
            )
        return plan

    def _guarded(self, plan: Plan) -> Plan:
        """Losses wait for the end of the run, when the guard has seen them all. A table that is alone need not."""
        scope = self._parts.scope_of(plan.asset)
        if plan.removals and self._pass.is_single_table and self._pass.is_first and scope.table is not None:
            losses = self._losses(plan, plan.removals)
            held = guard.hold(losses, {scope.source: self._left.census}, self._run.options.allow_deletes).losses
            if not held and not any(each.is_read for each in spreading(plan, plan.removals, self._run.glossary.guids)):
                return plan
        return withholding(plan, self._pass.allowed.get(scope, ()))

    def _losses(self, plan: Plan, removals: Sequence[Removal]) -> list[Loss]:
        parts = self._parts
        losses = losses_of(parts.scope_of(plan.asset), removals, parts.is_hidden)
        return recalled(losses, plan.group, parts.source.reader)

    # Apply, and report.

    def _apply(self, plans: Sequence[Plan], read_at: float) -> None:
        if self._run.options.dry_run:
            for plan in plans:
                self._run.count("entities_to_create", plan.new_entities)
                self._parts.lineage.keeper.planned_applied |= planned_applied(plan)
                self._keep_copies(plan)
                self._report(plan, None)
            return
        for plan in plans:
            expect_plan(self._run, self._parts.scope_of(plan.asset), plan)
        # Creates under one parent conflict in Atlas, so this thread does them, while the writers do all else.
        existing = convoys(plan for plan in plans if plan.stored)
        tasks = [self._run.writers.submit(self._update, convoy, read_at) for convoy in existing]
        tasks += self._parts.creator.create([plan for plan in plans if not plan.stored], self._parent, self._report)
        for task in tasks:
            task.result()

    def _update(self, plans: Sequence[Plan], read_at: float) -> None:
        parts, due, ready = self._parts, list[Plan](), list[tuple[Plan, str | None]]()
        for plan in plans:
            with self._run.failing_only(parts.scope_of(plan.asset)):
                self._run.checkpoint()
                if plan.needs_write(parts.source.reader):
                    due.append(plan)
                else:
                    self._report(plan, None)
        for plan in self._renewed(due, read_at):
            with self._run.failing_only(scope := parts.scope_of(plan.asset)):
                if plan.stored is None:
                    self._left.retry.add(scope)
                    continue
                self._keep_copies(plan)
                expect_plan(self._run, scope, plan)
                ready.append((plan, self._parent(plan.asset) if plan.needs_parent else None))
        for (plan, _), result in zip(ready, parts.writer.update(ready), strict=True):
            with self._run.failing_only(scope := parts.scope_of(plan.asset)):
                if isinstance(result, Exception):
                    raise result
                if result:
                    self._report(plan, result)
                else:
                    self._left.retry.add(scope)
                    self._left.contended.add(scope)

    def _renewed(self, plans: Sequence[Plan], read_at: float) -> list[Plan]:
        """The plans, with new ones in place of those that have waited too long or that another writer has overtaken."""
        with self._run.failing_only(*(self._parts.scope_of(plan.asset) for plan in plans)):
            if time.monotonic() - read_at > STALE_PLAN_SECONDS:
                stale = plans
            else:
                # A table that is alone is written straight after it is read, so a second look would tell nothing new.
                stale = [] if self._pass.is_single_table else self._parts.writer.overtaken(plans)
            names = {plan.asset.qualified_name for plan in stale}
            current = [plan for plan in plans if plan.asset.qualified_name not in names]
            assets = [self._as_read[plan.asset.qualified_name] for plan in stale]
            return current + (self._plans(assets, stale) if stale else [])
        return []

    def _keep_copies(self, plan: Plan) -> None:
        leaving = [m.stored for m in (*plan.drops, *plan.in_the_way) if m.stored.related("inputToProcesses")]
        self._parts.lineage.keeper.before_deleting(self._parts.scope_of(plan.asset), leaving)
        self._parts.lineage.keeper.untagged.update(untagged(spreading(plan, plan.removals, self._run.glossary.guids)))

    def _report(self, plan: Plan, written: Written | None) -> None:
        parts, asset, stored, scope = self._parts, plan.asset, plan.stored, self._parts.scope_of(plan.asset)
        guid = written.guid if written else stored.guid if stored else None
        is_contended = written is not None and written.contended
        self._outcomes[asset.qualified_name] = Outcome(
            guid,
            plan.group,
            stored.type if stored else None,
            stored,
            changed=plan.changes_content,
            only_annotated=not plan.changes_entities,
            is_new=plan.before is None and not is_contended,
            planned_columns=planned_columns(plan, parts.shape) if self._run.options.dry_run else None,
            planned_origins=planned_origins(plan) if self._run.options.dry_run else NOTHING,
        )
        # Two writers that both find nothing left to change would only void each other's fingerprints for ever.
        if is_contended and (plan.changes_content or scope not in self._pass.contended):
            self._left.retry.add(scope)
            self._left.contended.add(scope)
        if plan.changes_content and (names := restored(plan, parts.policy())):
            verb = "would be restored" if self._run.options.dry_run else "were restored"
            self._run.warn(
                scope,
                f"the source has these, but they were removed or edited in Atlas, so they {verb}: {', '.join(names)}",
            )
        change = describe_plan(plan, parts.source.name, parts.policy())
        if plan.withheld or scope in self._pass.waiting:
            change = (change or Change("change", asset.kind, scope, asset.qualified_name))._replace(guid=guid)
            losses = self._losses(plan, plan.withheld)
            guids = written.guids if written else NOTHING
            reaching = list(spreading(plan, plan.withheld, self._run.glossary.guids, guids))
            columns = {member.key: member.stored for member in plan.staying}
            self._left.waiting[scope] = Waiting(change, losses, withheld_details(plan, parts.shape), reaching, columns)
        elif change:
            self._run.record(change._replace(guid=guid))


def _has_readers(plan: Plan) -> bool:
    entities = (plan.stored, *plan.stored.members.values()) if plan.stored else ()
    return any(entity.related("inputToProcesses") for entity in entities)
