"""The end of a run for the classifications that copies keep: which of them stay, and which are due to go."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bridge.atlas import writing
from bridge.atlas.annotations import unchanged
from bridge.atlas.reading import search_any
from bridge.atlas.stored import GROUP, Carried
from bridge.context.report import Detail
from bridge.context.run import Run
from bridge.lineage.holders import Holder, holders_of, record_changes
from bridge.lineage.keeping import ALWAYS, Cause, Keeper, reason_for
from bridge.model import Scope
from bridge.propagation.spread import Cut, Spread
from bridge.state.kept import DUE_KEY, Kept, due_key
from bridge.state.types import PROCESS
from bridge.sync.downstream import Copy, count_of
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
        """Those whose edge is back go, and those of an overwritten table become due. Returns whether any did."""
        self._find_due()
        graph, has_changed = self._keeper.graph(), False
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
        due: defaultdict[tuple[Scope, str], list[Copy]] = defaultdict(list)
        for holder, name, entry in self._entries(graph, is_due=True):
            if holder.is_applied(name) or self._keeper.origins_reaching(graph, holder.entity.guid, name):
                with self._run.failing_only(holder.scope):
                    self._end(holder, name)  # It has the classification all the same.
            elif self._judges_earlier or holder.entity.guid in self._keeper.entries:
                due[holder.scope, name].append(Copy(holder, name, f"from {entry.origins[-1]}: {entry.due}"))
        losses = {Loss(scope, f"tag:{name}", count_of(copies)): copies for (scope, name), copies in due.items()}
        held, told = judge.held(list(losses)), []
        for loss, copies in losses.items():
            with self._run.failing_only(loss.scope):
                for copy in copies:
                    if loss not in held:
                        self._end(copy.holder, copy.name)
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

    def _make_due(self, holder: Holder, name: str, entry: Kept, written: float) -> None:
        if holder.is_applied(name):  # The source has it too, so nothing is lost.
            self._end(holder, name)
            return
        guid = holder.entity.guid
        cut = Cut(classifications=[Carried(name, guid)])
        self._keeper.before([Cause(holder.scope, cut, None if written == ALWAYS else written)])
        self._keeper.store(holder, name, entry)
        if not self._run.options.dry_run:
            self._run.propagation.expect(holder.scope, [guid])
            update = unchanged(holder.entity.classifications[name]) | {"propagate": False}
            writing.update_classifications(self._run.client, guid, [update])

    def _end(self, holder: Holder, name: str) -> None:
        self._run.checkpoint()
        if not (holder.is_applied(name) or self._run.options.dry_run):
            guid = holder.entity.guid
            self._run.propagation.expect(holder.scope, [guid] * (Carried(name, guid) in holder.entity.carried))
            writing.remove_classification(self._run.client, guid, name)
        self._keeper.store(holder, name, None)
