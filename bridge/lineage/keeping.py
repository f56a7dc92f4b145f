"""Sees to it that no entity loses a propagated classification merely because an edge, a table or a column goes.

Before the edge goes, what it carried is attached directly. Stored data keeps it. On an entity that shows only its
present inputs, such as a view, it is due: `bridge.sync.kept` removes it once the guard has allowed that.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from bridge.atlas import writing
from bridge.atlas.annotations import copy_of, unchanged
from bridge.atlas.stored import Carried, Json, Stored
from bridge.context.run import Run
from bridge.lineage.holders import Holder, holders_of
from bridge.lineage.planned import is_planned
from bridge.model import Scope
from bridge.model.records import NOTHING
from bridge.propagation.spread import Cut, Feeds, Spread
from bridge.state.flow_store import FlowStore
from bridge.state.kept import Kept, kept_attributes, kept_on, latest_guids
from bridge.state.store import write_group
from bridge.state.types import COLUMN_PROCESS, PROCESS, our_group

ALWAYS = math.inf  # As a time of writing: a view shows its inputs as they are now.
WRONG_EDGE = "it propagated through lineage that was wrong"
UNTAGGED = "what it was copied from no longer has it"


def reason_for(written: float) -> str:
    """Why an entity that was written in full at this time loses a classification."""
    return "the view's inputs no longer have it" if written == ALWAYS else "the table was overwritten without it"


class Cause(NamedTuple):
    """Why classifications would be lost."""

    scope: Scope
    cut: Cut
    at: float | None = None  # When it happened at the source, if that is known.
    feeds: Feeds = NOTHING
    record: str = ""  # The flow record that is being written, and which Atlas may still hold as it was.
    was_wrong: bool = False  # No data ever came this way.
    rewritten: Collection[str] = ()  # The guids of what this very change has overwritten.
    is_untagged: bool = False  # The data itself is no longer classified, so no copy keeps the classification.


class Keeper:
    """One instance serves one run. Thread-safe."""

    def __init__(self, run: Run, records: FlowStore) -> None:
        self._run, self._records = run, records
        self._lock = threading.RLock()
        self._warned: set[tuple[str, Carried]] = set()
        self.gone: set[str] = set()
        self._foreseen = Spread(run.client, run.types, self.gone)
        # By guid, when a table or column was last written in full, from inputs that its edges all show.
        self.rewritten: dict[str, float] = {}
        self.to_review: set[str] = set()  # The entities whose kept classifications may have to end.
        self.untagged: set[Carried] = set()  # What this run's plans take from entities that stay.
        self.attached: set[tuple[str, str]] = set()  # The guid and the name of each that this run has attached.
        self.made_due: set[tuple[str, str]] = set()  # The guid and the classification of each that this run made due.
        self.holders: dict[str, Holder] = {}  # By guid, those whose record this run has changed.
        self.entries: dict[str, dict[str, Kept]] = {}  # Their records.
        self.new: set[tuple[str, str]] = set()  # The guid and the classification of each entry that is new.
        # What a dry run would add, by guid: edges, and the origins of propagating classifications by their names.
        self.planned_feeds: defaultdict[str, set[str]] = defaultdict(set)
        self.planned_origins: dict[str, Mapping[str, str]] = {}
        self.planned_ends: set[tuple[str, str]] = set()  # The origins among those that would then lose a name again.
        self.planned_applied: dict[str, dict[str, bool]] = {}  # Whether a reader would take up or give up each tag.

    def graph(self) -> Spread:
        """A fresh reading. In a dry run it is always the same one, since only it shows the changes so far."""
        return self._foreseen if self._run.options.dry_run else Spread(self._run.client, self._run.types, self.gone)

    def holders_of(self, entities: Collection[Stored], source: str) -> dict[str, Holder]:
        """By guid. In a dry run they are as its readers would leave them."""
        holders = holders_of(self._run, entities, source)
        for guid in holders.keys() & self.planned_applied.keys():
            applied = dict.fromkeys(holders[guid].applied, True) | self.planned_applied[guid]
            holders[guid] = holders[guid]._replace(applied={name for name in applied if applied[name]})
        return holders

    def entries_of(self, entity: Stored) -> dict[str, Kept]:
        if entity.guid in self.entries:
            return self.entries[entity.guid]
        return kept_on(entity)

    def before(self, causes: Iterable[Cause]) -> None:
        """Call before any of these changes is written."""
        if not (causes := [cause for cause in causes if any(cause.cut)]):
            return
        if not self._run.options.dry_run:
            self._run.propagation.wait()
        with self._lock:
            graph = self.graph()
            graph.load(guid for cause in causes for guid in cause.cut.entities)
            for cause in causes:
                lost = graph.cut(cause.cut, cause.feeds)
                if data := {e.guid: e for some in lost.values() for e in some if self._run.types.is_data_set(e.type)}:
                    self._keep(graph, cause, lost, data.values())

    def before_deleting(self, scope: Scope, entities: Collection[Stored]) -> None:
        self.gone.update(entity.guid for entity in entities)
        self.before([Cause(scope, Cut([entity.guid for entity in entities if entity.active and entity.passed_on]))])

    def origins_reaching(self, graph: Spread, guid: str, name: str) -> set[str]:
        """The qualified names of the other entities from which this classification propagates to one."""
        upstream = [guid]
        for each in upstream:  # It grows.
            upstream += self.planned_feeds.get(each, set()).difference(upstream, self.gone)
        graph.load(each for each in upstream if not is_planned(each))
        origins = {c.origin for each in upstream for c in graph.carried(each) if c.name == name} - {guid} - self.gone
        graph.load(origins)
        planned = (self.planned_origins.get(each, {}).get(name) for each in upstream[1:])
        lasting = (origin for origin in planned if origin and (origin, name) not in self.planned_ends)
        return {*lasting, *(graph.entities[o].qualified_name for o in origins & graph.entities.keys())}

    def feeds_itself(self, graph: Spread, table: str) -> bool:
        """Whether a table's data comes back to it, as through a staging table or a view, and so outlasts overwrites."""
        level, upstream = {table}, set[str]()
        while level and table not in upstream:
            graph.load(guid for guid in level if not is_planned(guid))
            feeders = {each for guid in level for each in (*graph.feeders(guid), *self.planned_feeds.get(guid, ()))}
            level = feeders - upstream - self.gone
            upstream |= level
        return table in upstream

    def store(self, holder: Holder, name: str, entry: Kept | None) -> None:
        before = self.entries_of(holder.entity)
        after = {each: value for each, value in {**before, name: entry}.items() if value}
        if entry and entry.due and not (name in before and before[name].due):
            self.made_due.add((holder.entity.guid, name))
        if not self._run.options.dry_run:
            self._run.define([our_group(())])
            write_group(self._run.client, holder.entity.guid, kept_attributes(after, self._run.config.path_namespace))
        self.holders[holder.entity.guid], self.entries[holder.entity.guid] = holder, after

    def _keep(
        self, graph: Spread, cause: Cause, lost: Mapping[Carried, list[Stored]], data: Collection[Stored]
    ) -> None:
        since = cause.at or time.time()
        holders = self.holders_of(data, cause.scope.source)
        holders = {guid: holder for guid, holder in holders.items() if holder.table.guid not in self.gone}
        following = self._following(graph, cause, holders, since)
        graph.load(carried.origin for carried in lost)
        for carried, losers in sorted(lost.items()):
            origin = (
                graph.entities[carried.origin].qualified_name if carried.origin in graph.entities else carried.origin
            )
            # What people attach to a folder holds for all below it, whatever else the edge from there carried.
            folder = graph.entities.get(carried.origin) if origin.startswith(("s3://", "gs://")) else None
            is_wrong = cause.was_wrong and (folder is None or carried.name in self.entries_of(folder))
            reason = WRONG_EDGE if is_wrong else UNTAGGED if cause.is_untagged else ""
            reasons = dict.fromkeys(holders, reason) if reason else following
            entry = Kept((origin,), since, guids=self._origin_guids(graph, carried))
            among, covered = {entity.guid for entity in losers}, set[str]()
            for guid in (entity.guid for entity in losers if entity.guid in holders and entity.guid not in reasons):
                if guid not in covered and self._attach(holders[guid], carried, entry):
                    covered |= graph.attach(Carried(carried.name, guid), among)
            for guid in among & reasons.keys() & holders.keys():
                if not graph.has(guid, carried.name):
                    self._attach(holders[guid], carried, entry._replace(due=reasons[guid]))
                self.to_review.add(guid)

    def _origin_guids(self, graph: Spread, carried: Carried) -> tuple[str, ...]:
        """An origin that keeps the classification may later keep it for other data, so its own origins count too."""
        origin = graph.entities.get(carried.origin)
        entry = self.entries_of(origin).get(carried.name) if origin else None
        return latest_guids((*(entry.guids if entry else ()), carried.origin))

    def _following(self, graph: Spread, cause: Cause, holders: Mapping[str, Holder], since: float) -> dict[str, str]:
        """By guid, why each of these that holds no earlier data follows its inputs."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for entity in (holder.entity for holder in holders.values()):
            for end in entity.related("outputFromProcesses"):
                if end["typeName"] in (PROCESS, COLUMN_PROCESS) and end["guid"] in graph.entities:
                    names[graph.entities[end["guid"]].attributes.get("flow") or ""].add(entity.guid)
        views = (record for record in self._records.named(names.keys() - {"", cause.record}).values() if record.follows)
        written = {guid: self.rewritten.get(guid, 0) for guid in holders}
        written |= {guid: ALWAYS for record in views for guid in names[record.name]}
        # The statements of a script share one time, so a copy with that time may have been made just before.
        later = {guid: at for guid, at in written.items() if at > since or (at == since and guid in cause.rewritten)}
        tables = {holders[guid].table.guid for guid, at in later.items() if at != ALWAYS}
        looping = {table for table in tables if self.feeds_itself(graph, table)}
        return {guid: reason_for(at) for guid, at in later.items() if holders[guid].table.guid not in looping}

    def _attach(self, holder: Holder, carried: Carried, entry: Kept) -> bool:
        """Returns whether the entity then passes the classification on, with the same values."""
        entity, name = holder.entity, carried.name
        copies = (each for each in entity.all_classifications if each["typeName"] == name)
        copy = min(copies, key=lambda each: each.get("entityGuid") != carried.origin)
        own, held = entity.classifications.get(name), self.entries_of(entity).get(name)
        is_ours = not holder.is_applied(name) and (held is not None or own is None)
        if is_ours or holder.is_applied(name):  # A person's stays theirs. A reader's now outlasts its cloud tag.
            self.store(holder, name, entry := held.then(entry) if held else entry)
            self.to_review.add(entity.guid)
            self.new |= {(entity.guid, name)} if held is None or held.due else set()
        self.attached |= set() if own else {(entity.guid, name)}
        was_due = is_ours and held is not None and bool(held.due) and not entry.due
        propagates = bool(own.get("propagate")) or was_due if own else not entry.due
        inherited = _values(copy)
        values = inherited | _values(own or copy)  # An entity has one direct classification of a name.
        lost = ", ".join(f"{key}={value}" for key, value in inherited.items() if values[key] != value)
        if lost and (entity.guid, carried) not in self._warned:
            self._warned.add((entity.guid, carried))
            self._run.warn(holder.scope, f"{entity.qualified_name} has {name} with other values, so it loses {lost}.")
        if not self._run.options.dry_run and (not own or was_due or values != _values(own)):
            self._run.propagation.expect(holder.scope, [entity.guid] * propagates)
            if own:
                update = unchanged(own) | {"propagate": propagates, "attributes": values}
                writing.update_classifications(self._run.client, entity.guid, [update])
            else:
                writing.add_classification(self._run.client, [entity.guid], copy_of(copy, propagate=propagates))
        return propagates and not lost


def _values(classification: Json) -> Json:
    return {key: value for key, value in (classification.get("attributes") or {}).items() if value not in (None, "")}
