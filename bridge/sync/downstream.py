"""The classifications that entities lose without any change to them at their source."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bridge.atlas.stored import Carried
from bridge.context.report import Detail
from bridge.context.run import Run
from bridge.lineage.holders import Holder, holders_of
from bridge.model import Scope
from bridge.propagation.spread import Cut, Spread
from bridge.sync.planning.losses import Spreading, decisions


class Copy(NamedTuple):
    """A classification that an entity has from upstream, and would lose."""

    holder: Holder
    name: str
    cause: str
    needs: Sequence[tuple[Scope, str]] = ()  # It is lost once these scopes have all lost these annotations.

    def told(self, *, is_held: bool) -> tuple[Holder, Detail]:
        return self.holder, Detail("hold" if is_held else "remove", "tag", self.name, cause=self.cause)


def count_of(copies: Iterable[Copy]) -> int:
    """As at the source, a classification that columns share with their table counts once."""
    by_table: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for copy in copies:
        by_table[copy.holder.table.guid].append((copy.holder.column or "", copy.name))
    return sum(decisions(places).total() for places in by_table.values())


def copies_lost(run: Run, removals: Mapping[Spreading, Scope]) -> list[Copy]:
    """What goes with these removals. They are cut together, since a copy may have several origins."""
    if not removals:
        return []
    by_origin: defaultdict[str, list[Spreading]] = defaultdict(list)
    for removal in removals:
        by_origin[removal.term or removal.guid].append(removal)
    graph = Spread(run.client, run.types, set())
    own = [Carried(removal.name, removal.guid) for removal in removals if not removal.term]
    lost = graph.cut(Cut((), own, [(removal.term, removal.guid) for removal in removals if removal.term]), {})
    causes: defaultdict[tuple[str, str], list[Spreading]] = defaultdict(list)
    for carried, entities in sorted(lost.items()):
        behind = [removal for removal in by_origin[carried.origin] if removal.term or removal.name == carried.name]
        for entity in entities:
            if run.types.is_data_set(entity.type) and not graph.has(entity.guid, carried.name):
                causes[entity.guid, carried.name] += behind
    holders = holders_of(run, [graph.entities[guid] for guid, _ in causes], next(iter(removals.values())).source)
    return [
        Copy(holders[guid], name, _cause(some[0], removals[some[0]]), [(removals[r], r.annotation) for r in some])
        for (guid, name), some in causes.items()
    ]


def _cause(removal: Spreading, scope: Scope) -> str:
    origin = scope._replace(column=removal.column)
    return f"{origin} loses the term {removal.name}" if removal.term else f"{origin} no longer propagates it"
