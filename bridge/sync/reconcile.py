"""Brings a run of assets into Atlas: skips the unchanged, plans the rest, and writes the plans."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from bridge.atlas import claims
from bridge.atlas.errors import AtlasError
from bridge.atlas.mapping import Asset, fitted
from bridge.atlas.stored import Json, Stored, Summary
from bridge.atlas.types import TypeChange
from bridge.atlas.writing import read_apart
from bridge.model import BridgeError, Scope, Shape, SourceError
from bridge.model.marks import Mark
from bridge.sources.base import Source
from bridge.sync import guard
from bridge.sync.apply import Writer, Written, new_entities
from bridge.sync.context import Run
from bridge.sync.creating import Creator
from bridge.sync.describe import describe_plan, postponed_details
from bridge.sync.impact import assess_impact
from bridge.sync.lookup import Index, Lookup
from bridge.sync.matching import Member
from bridge.sync.outcome import Outcome, Pending, Permit
from bridge.sync.plan import Plan, Policy, plan
from bridge.sync.propagation import expect_plan
from bridge.sync.reclaim import Reclaimer
from bridge.sync.report import Change
from bridge.sync.rules import default_definitions

STALE_PLAN_SECONDS = 2.0  # A plan that waited this long for a writer is made again: others may have written meanwhile.


@dataclass
class Batch:
    """Assets of one level, with what they need from their database."""

    assets: Sequence[Asset]
    parent: Callable[[Asset], str | None]  # Asked only for an asset that has to be attached.
    index: Index = field(default_factory=Index)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # By qualified name; a failed asset has none.


class Reconciler:
    """One for each source in a run. Thread-safe."""

    def __init__(self, run: Run, source: Source, shape: Shape) -> None:
        self.run, self.source, self.shape = run, source, shape
        self.identity = source.identity()
        self.lookup = Lookup(run, source, shape, self.identity)
        self.census = guard.Census()
        self.pending: dict[Scope, Pending] = {}
        self.permits: Mapping[Scope, Permit] = {}  # Set for the last pass, which carries out what the guard allows.
        self.again: set[Scope] = set()  # To be read once more at the end.
        self.first_pass = True
        self._clashes: set[Scope] = set()  # Where this run has met another writer.
        self._doubts: dict[Scope, str] = {}  # Why the source could not say whether it hides columns.
        grace = run.config.deletes.after.total_seconds()
        self._policy = Policy(
            source.reader, shape, source.naming, 0, grace, run.glossary.guids, source.same_type, run.types.mandatory
        )
        self._writer = Writer(run.client, self._policy, self.identity)
        self._creator = Creator(run, self._writer, self._scope_of)
        self._reclaimer = Reclaimer(run.client, run.glossary, source.reader, shape, source.naming)
        self._visible_keys = cache(source.visible_tag_keys)

    def scope(self, database: str | None, table: str | None = None) -> Scope:
        return Scope(self.source.name, database, table, exact=True)

    def reconcile(self, batch: Batch) -> dict[str, Outcome]:
        unsettled = [asset for asset in batch.assets if not self._is_settled(asset, batch)]
        if not unsettled:
            return batch.outcomes
        planned_at = time.monotonic()
        plans = self._plans(list(self._fitted(unsettled)), batch.index)
        if self.first_pass and (breaking := [c for c in map(self._foreseen, plans) if c and c.breaks]):
            assess_impact(self.run, breaking)
        if self.run.options.dry_run:
            for item in plans:
                self.run.count("entities_to_create", new_entities(item))
                self._conclude(item, None, batch)
            return batch.outcomes
        # Creates under one parent conflict in Atlas, so this thread does them, while the writers do all else.
        tasks = [self.run.writers.submit(self._update, item, planned_at, batch) for item in plans if item.stored]
        new = [item for item in plans if not item.stored]
        tasks += self._creator.create(new, batch.parent, partial(self._conclude, batch=batch))
        for task in tasks:
            task.result()
        return batch.outcomes

    def _is_settled(self, asset: Asset, batch: Batch) -> bool:
        if self.first_pass:
            self.census.add(asset)
            if asset.incomplete:
                self.again.add(self._scope_of(asset))
        found = batch.index.live.get(asset.qualified_name)
        if found and self._trusts(found, asset):
            batch.outcomes[asset.qualified_name] = Outcome(found.guid, found.group, type=found.type)
            return True
        # An annotating source with nothing to add, now or earlier, has nothing to compare.
        is_idle = self.shape.annotates and found is not None and not found.group.get(self.source.reader)
        return is_idle and not any(node.marks for node in asset.nodes)

    def _trusts(self, found: Summary, asset: Asset) -> bool:
        return (
            not self.run.options.backfill
            and claims.sealed_fingerprint(found.group, self.source.reader) == asset.fingerprint
            and not found.group.get("missing_since")
            and claims.is_ours(found.group, self.identity)
        )

    def _fitted(self, assets: Sequence[Asset]) -> Iterator[Asset]:
        for asset in assets:
            with self.run.costing(self._scope_of(asset)):
                yield fitted(asset, self.run.types)

    def _held(self, assets: Sequence[Asset], index: Index) -> list[tuple[Asset, Stored | None]]:
        """Each asset with what it is to be compared with, but for those that Atlas cannot read."""
        pairs: list[tuple[Asset, Stored | None]] = []

        def read(some: Sequence[Asset]) -> None:
            held = self.lookup.in_full(some, index)
            pairs.extend((asset, held.get(asset.qualified_name)) for asset in some)

        read_apart(assets, read, lambda asset, error: self.run.fail(self._scope_of(asset), str(error)))
        return pairs

    def _plans(self, assets: Sequence[Asset], index: Index) -> list[Plan]:
        plans = []
        for asset, before in self._held(assets, index):
            if before is None and self.shape.annotates:
                self.run.count("awaiting_their_source", any(node.marks for node in asset.nodes))
                continue
            with self.run.costing(self._scope_of(asset)):
                plans.append(self._plan(asset, before and self.lookup.merger.with_single_members(before)))
        plans = self._with_definitions(plans)
        for item in () if self.run.options.dry_run else plans:
            expect_plan(self.run, self._scope_of(item.asset), item)
        return plans

    def _plan(self, asset: Asset, before: Stored | None) -> Plan:
        group = before.group if before else {}
        claims.check_ownership(group, self.identity)
        self._look_up_terms(asset, before)
        scope = self._scope_of(asset)
        policy = replace(self._policy, now=time.time(), reclaimed=self._reclaimed(asset, before) if before else {})
        result = plan(asset, before, policy, self.permits.get(scope, ()))
        if hidden := self._hidden_columns(result):
            policy = replace(policy, hidden=hidden)
            result = plan(asset, before, policy, self.permits.get(scope, ()))
        if result.postponed and self.run.single_table and asset.table is not None and self.first_pass:
            losses = guard.losses(scope, result.postponed, self._is_hidden)
            if not guard.hold(losses, {scope.source: self.census}, self.run.options.allow_deletes)[0]:
                return plan(asset, before, policy, {removal[:2] for removal in result.postponed})
        return result

    def _look_up_terms(self, asset: Asset, before: Stored | None) -> None:
        self.run.glossary.look_up_marks(mark for node in asset.nodes for mark in node.marks)
        if before:
            records = (record for claim in claims.claims_in(before.group).values() for record in claim.applied.values())
            self.run.glossary.look_up_marks(mark for record in records for mark in record.marks)
            self.run.glossary.equate_duplicates((before, *before.members.values()))

    def _reclaimed(self, asset: Asset, before: Stored) -> Mapping[str, claims.Applied]:
        """The audit log only repairs, so a table is synced without it."""
        scope = self._scope_of(asset)
        try:
            return self._reclaimer.lost_records(asset, before, suspect=self._may_have_clashed(scope, before.group))
        except BridgeError as error:
            self.run.warn(scope, f"the audit log cannot be read, so tags that are not on record stay: {error}")
            return {}

    def _may_have_clashed(self, scope: Scope, group: Json) -> bool:
        if self.run.options.backfill or scope in self._clashes:
            return True
        if self.shape.annotates:  # It keeps no fingerprint.
            return bool(claims.announcement_of(group, self.source.reader))
        return bool(group.get(self.source.reader)) and not claims.sealed_fingerprint(group, self.source.reader)

    def _hidden_columns(self, item: Plan) -> Collection[str]:
        """Of the columns that the plan would drop, those that the source may only be hiding."""
        postponed = {removal.key for removal in item.postponed}
        leaving = [*item.drops, *(member for member in item.staying if member.key in postponed)]
        names = [member.label for member in leaving if member.level not in self.shape.parts]
        database, table = item.asset.database, item.asset.table
        try:
            return set(self.source.hidden_columns(database, table, names)) if names and database and table else ()
        except SourceError as error:
            self._doubts[self._scope_of(item.asset)] = str(error)
            return set(names)

    def _with_definitions(self, plans: list[Plan]) -> list[Plan]:
        """Define the classifications and terms that the plans need; a plan whose own cannot be defined is dropped."""
        marks = [[mark for step in item.steps for mark in (*step.attach, *step.refresh)] for item in plans]
        try:
            self._define([mark for some in marks for mark in some])
        except AtlasError:
            defined = []
            for item, some in zip(plans, marks, strict=True):
                with self.run.costing(self._scope_of(item.asset)):
                    self._define(some)
                    defined.append(item)
            return defined
        return plans

    def _define(self, marks: Collection[Mark]) -> None:
        self.run.define(default_definitions(marks))
        for name in sorted({mark.name for mark in marks if mark.kind == "term"} - self.run.glossary.guids.keys()):
            if not self.run.options.dry_run:
                self.run.glossary.create(name)
            if (term := TypeChange(name, "TERM", new=True)) not in self.run.report.types:
                self.run.report.types.append(term)

    def _update(self, item: Plan, planned_at: float, batch: Batch) -> None:
        with self.run.costing(self._scope_of(item.asset)):
            self.run.checkpoint()
            if not (self._writer.needs_write(item) or self._is_detached(item)):
                self._conclude(item, None, batch)
                return
            is_stale = time.monotonic() - planned_at > STALE_PLAN_SECONDS
            # A single table is written straight after it is read, so a second look would tell nothing new.
            is_stale = is_stale or (not self.run.single_table and self._writer.is_overtaken(item))
            for fresh in self._plans([item.asset], batch.index) if is_stale else [item]:
                if fresh.stored is None:
                    self.again.add(self._scope_of(item.asset))
                    continue
                parent = batch.parent(fresh.asset) if self._is_detached(fresh) else None
                self._conclude(fresh, self._writer.update(fresh, parent), batch)

    def _is_detached(self, item: Plan) -> bool:
        """Its parent was deleted, or it has been renamed, perhaps into another database."""
        link, stored = item.asset.head.level.link, item.stored
        if link is None or stored is None or self.shape.annotates:
            return False
        return not stored.related(link.up) or stored.qualified_name != item.asset.qualified_name

    def _conclude(self, item: Plan, written: Written | None, batch: Batch) -> None:
        asset, stored, scope = item.asset, item.stored, self._scope_of(item.asset)
        guid = written.guid if written else stored.guid if stored else None
        contended = written is not None and written.contended
        newborn = item.before is None and not contended
        group = stored.group if stored else {}
        batch.outcomes[asset.qualified_name] = Outcome(
            guid, group, stored, item.changes_content, newborn, stored.type if stored else None
        )
        if item.hidden:
            self._fail_hidden(scope, item.hidden)
        # Two writers that both find nothing left to change would only void each other's fingerprints for ever.
        if contended and (item.changes_content or scope not in self._clashes):
            self.again.add(scope)
            self._clashes.add(scope)
        self._tell(item, guid)

    def _fail_hidden(self, scope: Scope, columns: Sequence[Member]) -> None:
        names = ", ".join(member.label for member in columns)
        if doubt := self._doubts.pop(scope, None):
            self.run.fail(scope, f"columns stay that may be hidden, not dropped ({names}): {doubt}")
        else:
            self.run.fail(
                scope, f"the source hides columns that were not dropped ({names}); grant access to them again"
            )

    def _tell(self, item: Plan, guid: str | None) -> None:
        """Report what was written or, if removals are postponed, keep it until the guard has decided."""
        asset, scope = item.asset, self._scope_of(item.asset)
        change = describe_plan(item, self.source.name, self._policy)
        change = change and change._replace(guid=guid)
        # A table is told of once, so what was written in an earlier pass is told together with this.
        if earlier := self.pending.pop(scope, None):
            change = earlier.change._replace(details=earlier.change.details + (change.details if change else ()))
        if item.postponed:
            losses = guard.losses(scope, item.postponed, self._is_hidden)
            change = change or Change("change", asset.kind, scope, asset.qualified_name, guid)
            self.pending[scope] = Pending(scope, losses, change, postponed_details(item, self.shape))
        elif change and (change.details or change.action != "change"):
            self.run.record(change)

    def _foreseen(self, item: Plan) -> Change | None:
        """The change as it would be if the guard allowed everything. None if nothing reads from the table."""
        if item.stored is None:
            return None
        if not any(entity.related("inputToProcesses") for entity in (item.stored, *item.stored.members.values())):
            return None
        asset = item.asset
        change = describe_plan(item, self.source.name, self._policy)
        change = change or Change("change", asset.kind, self._scope_of(asset), asset.qualified_name, item.stored.guid)
        return change._replace(details=(*change.details, *dict.fromkeys(postponed_details(item, self.shape).values())))

    def _is_hidden(self, origin: str) -> bool:
        kind, _, key = origin.partition(":")
        visible = self._visible_keys(kind)
        return visible is not None and key not in visible

    def _scope_of(self, asset: Asset) -> Scope:
        return self.scope(asset.database, asset.table)
