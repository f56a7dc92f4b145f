"""The end of a run for the classifications that copies keep: which of them stay, and which are due to go."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bridge.atlas import writing
from bridge.atlas.annotations import unchanged
from bridge.atlas.reading import by_guid, search_any
from bridge.atlas.stored import GROUP, Carried
from bridge.context.report import Detail
from bridge.context.run import Run
from bridge.graph.history_log import Entry, read_log
from bridge.lineage.holders import Holder, holders_of, record_changes
from bridge.lineage.keeping import ALWAYS, UNTAGGED, Cause, Keeper, reason_for
from bridge.model import Scope
from bridge.propagation.spread import Cut, Spread
from bridge.state.kept import DUE_KEY, KEPT, ORIGIN_KEYS, Kept, due_key, origin_key
from bridge.state.types import PROCESS
from bridge.sync.downstream import Copy, count_of
from bridge.sync.planning.holds import HELD_EARLIER
from bridge.sync.planning.losses import Loss
from bridge.sync.removals import Judge


def search_due(run: Run) -> set[str]:
    """The guids of the entities that have a classification which is due."""
    if not (run.types.can_search(PROCESS) and run.types.has_metadata(GROUP, DUE_KEY)):
        return set()
    key = due_key(run.config.path_namespace)
    return {header["guid"] for header in search_any(run.client, "DataSet", f"{GROUP}.{DUE_KEY}", [key])}


class KeptReview:
    """One instance serves one run. Each step needs Atlas to have propagated all that came before it."""

    def __init__(self, run: Run, keeper: Keeper, scopes: Sequence[Scope]) -> None:
        self._run, self._keeper, self._scopes = run, keeper, scopes
        # Any other run would carry out one table at a time what an earlier one has held.
        self._judges_earlier = run.options.allow_deletes or any(scope.is_whole_source for scope in scopes)

    def end_the_needless(self) -> bool:
        """Those whose edge is back go. Those of an overwritten table or an untagged origin become due.

        Returns whether any did.
        """
        self._find_due()
        has_changed = self._follow_untagged()
        graph = self._keeper.graph()
        for holder, name, entry in self._entries(graph, is_due=False):
            written = self._keeper.rewritten.get(holder.entity.guid, 0)
            with self._run.failing_only(holder.scope):
                if set(entry.origins) <= self._keeper.origins_reaching(graph, holder.entity.guid, name):
                    self._end(holder, name)
                elif written > entry.since and (
                    written == ALWAYS or not self._keeper.feeds_itself(graph, holder.table.guid)
                ):
                    self._make_due(holder, name, entry._replace(due=reason_for(written)), written)
                else:
                    continue
                has_changed = True
        return has_changed

    def remove_due(self, judge: Judge) -> None:
        graph = self._keeper.graph()
        due: defaultdict[Loss, list[Copy]] = defaultdict(list)
        for holder, name, entry in self._entries(graph, is_due=True):
            if holder.is_applied(name) or self._keeper.origins_reaching(graph, holder.entity.guid, name):
                with self._run.failing_only(holder.scope):
                    self._end(holder, name)  # It has the classification all the same.
            elif self._judges_earlier or (holder.entity.guid, name) in self._keeper.made_due:
                loss = Loss(holder.scope, f"tag:{name}", doubt=HELD_EARLIER if entry.is_held else None)
                due[loss].append(Copy(holder, name, f"from {entry.origins[-1]}: {entry.due}"))
        losses = {loss._replace(count=count_of(copies)): copies for loss, copies in due.items()}
        held, told = judge.held(list(losses)), []
        for loss, copies in losses.items():
            with self._run.failing_only(loss.scope):
                for copy in copies:
                    if loss in held:
                        self._note_hold(copy)
                    if loss in held or self._end(copy.holder, copy.name):
                        told.append(copy.told(is_held=loss in held))
        record_changes(self._run, told)
        if held:
            self._run.search.catch_up()  # The run that is allowed to remove them finds them by search.

    def report_kept(self) -> None:
        keeper = self._keeper
        entries = ((guid, name, keeper.entries[guid].get(name)) for guid, name in keeper.new)
        details = (
            (keeper.holders[guid], Detail("keep", "tag", name, cause=f"its data was copied from {entry.origins[-1]}"))
            for guid, name, entry in entries
            if entry and not entry.due
        )
        record_changes(self._run, details)

    def _note_hold(self, copy: Copy) -> None:
        """So that no smaller run carries it out."""
        entry = self._keeper.entries_of(copy.holder.entity)[copy.name]
        if self._run.report.held and not (entry.is_held or self._run.stopping):
            self._keeper.store(copy.holder, copy.name, entry._replace(is_held=True))

    def _follow_untagged(self) -> bool:
        """A kept classification is due once all its origins have been untagged. Returns whether any is."""
        keeper, untagged, has_changed = self._keeper, self._keeper.untagged, False
        while untagged := self._confirmed(untagged):
            keeper.to_review.update(self._keeping_from(untagged))
            ended = set()
            for holder, name, entry in self._entries(keeper.graph(), is_due=False):
                left = tuple(guid for guid in entry.guids if Carried(name, guid) not in untagged)
                with self._run.failing_only(holder.scope):
                    if left and left != entry.guids:
                        keeper.store(holder, name, entry._replace(guids=left))
                    elif not left and self._make_due(holder, name, entry._replace(due=UNTAGGED), ALWAYS):
                        ended.add(Carried(name, holder.entity.guid))
            untagged, has_changed = ended, has_changed or bool(ended)  # Others may have kept it from these.
        return has_changed

    def _confirmed(self, untagged: set[Carried]) -> set[Carried]:
        """Without those whose write has failed, or whose entity still has the classification from upstream."""
        if self._run.options.dry_run:
            return untagged
        origins = by_guid(self._run.client, {each.origin for each in untagged})
        carried = {entity.guid: {each.name for each in entity.carried} for entity in origins if entity.active}
        return {each for each in untagged if each.origin in carried and each.name not in carried[each.origin]}

    def _keeping_from(self, origins: Iterable[Carried]) -> Iterator[str]:
        run = self._run
        if run.types.can_search(PROCESS) and run.types.has_metadata(GROUP, ORIGIN_KEYS):
            run.search.catch_up_with_earlier_runs()
            found = search_any(run.client, "DataSet", f"{GROUP}.{ORIGIN_KEYS}", map(origin_key, origins), "contains")
            yield from (header["guid"] for header in found)

    def _find_due(self) -> None:
        """Those that an earlier run held, or did not reach."""
        run = self._run
        if self._judges_earlier and (found := run.early.take(search_due, run)):
            graph = self._keeper.graph()
            graph.load(found)
            holders = holders_of(run, [graph.entities[guid] for guid in found & graph.entities.keys()], self._source)
            self._keeper.to_review.update(guid for guid, holder in holders.items() if self._is_in_scope(holder.scope))

    @property
    def _source(self) -> str:
        return self._scopes[0].source

    def _is_in_scope(self, table: Scope) -> bool:
        database = table.database or ""
        return self._run.options.shard.takes(database) and any(
            scope.source == table.source and scope.runs is None and scope.admits(database, table.table)
            for scope in self._scopes
        )

    def _entries(self, graph: Spread, *, is_due: bool) -> Iterator[tuple[Holder, str, Kept]]:
        guids = sorted(self._keeper.to_review - graph.gone)
        graph.load(guids)
        live = (entity for guid in guids if (entity := graph.entities.get(guid)) and entity.active)
        for holder in self._keeper.holders_of([e for e in live if self._keeper.entries_of(e)], self._source).values():
            for name, entry in sorted(self._keeper.entries_of(holder.entity).items()):
                if bool(entry.due) is is_due:
                    yield holder, name, entry

    def _make_due(self, holder: Holder, name: str, entry: Kept, written: float) -> bool:
        """Returns whether it is due. Otherwise only its entry ends."""
        if not self._is_only_ours(holder, name):
            self._keeper.store(holder, name, None)
            return False
        guid = holder.entity.guid
        cut = Cut(classifications=[Carried(name, guid)])
        at = None if written == ALWAYS else written
        self._keeper.before([Cause(holder.scope, cut, at, is_untagged=entry.due == UNTAGGED)])
        self._keeper.store(holder, name, entry)
        if not self._run.options.dry_run:
            self._run.propagation.expect(holder.scope, [guid])
            update = unchanged(holder.entity.classifications[name]) | {"propagate": False}
            writing.update_classifications(self._run.client, guid, [update])
        return True

    def _end(self, holder: Holder, name: str) -> bool:
        """Returns whether the classification goes along with its entry."""
        self._run.checkpoint()
        goes = self._is_only_ours(holder, name)
        if goes and not self._run.options.dry_run:
            guid = holder.entity.guid
            self._run.propagation.expect(holder.scope, [guid] * (Carried(name, guid) in holder.entity.carried))
            writing.remove_classification(self._run.client, guid, name)
        self._keeper.store(holder, name, None)
        return goes

    def _is_only_ours(self, holder: Holder, name: str) -> bool:
        """Not if the source has it too, or if a person has removed it and then attached it again."""
        guid = holder.entity.guid
        if holder.is_applied(name) or (guid, name) in self._keeper.attached:
            return not holder.is_applied(name)
        return not _was_attached_again(read_log(self._run.client, guid), name)


def _was_attached_again(log: Iterable[Entry], name: str) -> bool:
    """We store an entry before each time that we attach a classification, and people do not."""
    is_recorded, is_theirs = True, False
    for entry in log:
        if entry.action == "CLASSIFICATION_DELETE" and entry.text == name:
            is_recorded = False
        elif entry.action == "BUSINESS_ATTRIBUTE_UPDATE" and entry.payload.get("typeName") == GROUP:
            is_recorded = is_recorded or f'"{name}"' in str((entry.payload.get("attributes") or {}).get(KEPT))
        elif entry.action == "CLASSIFICATION_ADD" and entry.payload.get("typeName") == name:
            is_theirs = not is_recorded
    return is_theirs
