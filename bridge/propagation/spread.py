"""Works out, before a change is made, which entities it would take propagated classifications from. It only reads."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from bridge.atlas import edges
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import Carried, Json, Stored
from bridge.atlas.types import TypeRegistry
from bridge.propagation.faults import DOWNSTREAM, UPSTREAM

Feeds = Mapping[str, Collection[str]]  # By guid, the inputs that new processes lead from.


class Cut(NamedTuple):
    """What is about to go."""

    entities: Collection[str] = ()  # Tables, columns or processes, by guid.
    classifications: Collection[Carried] = ()  # These are removed, or stop propagating.
    assignments: Collection[tuple[str, str]] = ()  # Each is the guid of a term and that of an entity.


class Spread:
    """Atlas's graph as it will be after the cuts so far. Each entity is read once, when it is first needed.

    `gone` may be shared, so that two cuts which are made at the same time do not each count on the other's path.
    """

    def __init__(self, client: AtlasClient, types: TypeRegistry, gone: set[str]) -> None:
        self._client, self._types, self.gone = client, types, gone
        self.entities: dict[str, Stored] = {}
        self._carried: dict[str, set[Carried]] = defaultdict(set)
        self._asked: set[str] = set()
        self._unassigned: set[tuple[str, str]] = set()
        self._edge = cache(partial(edges.read, client))

    def load(self, guids: Iterable[str]) -> None:
        new = set(guids) - self._asked
        for entity in by_guid(self._client, new, Depth.LINKS):
            self.entities[entity.guid] = entity
            self._carried[entity.guid] = set(entity.passed_on) if entity.active else set()
        self._asked |= new

    def carried(self, guid: str) -> set[Carried]:
        return self._carried[guid]

    def has(self, guid: str, name: str) -> bool:
        """Whether the entity has a classification of this name, of its own or from upstream."""
        return name in self.entities[guid].classifications or any(each.name == name for each in self._carried[guid])

    def cut(self, cut: Cut, feeds: Feeds) -> dict[Carried, list[Stored]]:
        """Returns the entities that lose each classification, the nearest first. Processes are among them."""
        self.gone.update(cut.entities)
        self._unassigned.update(cut.assignments)
        self.load([*cut.entities, *(each.origin for each in cut.classifications), *(t for t, _ in cut.assignments)])
        starts = [*self._behind(cut.entities), *((e, each) for t, e in cut.assignments for each in self._carried[t])]
        for carried in cut.classifications:
            starts += [(guid, carried) for guid in self._successors(carried.origin)]
            self._carried[carried.origin].discard(carried)
        suspects = self._reached(starts)
        holders = {guid for some in suspects.values() for guid in some}
        self.load(guid for holder in holders for guid in (*self.feeders(holder), *feeds.get(holder, ())))
        lost = {}
        for carried, some in suspects.items():
            fed = self._still_fed(carried, some, feeds)
            losers = [guid for guid in some if guid not in fed and carried in self._carried[guid]]
            for guid in losers:
                self._carried[guid].discard(carried)
            lost[carried] = [self.entities[guid] for guid in losers]
        return lost

    def attach(self, carried: Carried, among: Collection[str]) -> set[str]:
        """Let a new classification spread from its origin. Returns those of `among` that it reaches."""
        reached = self._spreading([carried.origin], carried, among, {})
        for guid in reached:
            self._carried[guid].add(carried)
        return reached

    def _behind(self, guids: Iterable[str]) -> Iterator[tuple[str, Carried]]:
        """The copies that may have come through these entities."""
        is_any_hidden = self._types.has_restricted_classifications()
        carrying = [guid for guid in guids if self._carried[guid] or is_any_hidden]
        self.load(successor for guid in carrying for successor in self._successors(guid))
        for guid in carrying:
            for successor in self._successors(guid):
                yield from ((successor, each) for each in sorted(self._carried[successor]) if self._passes(guid, each))

    def _reached(self, level: list[tuple[str, Carried]]) -> dict[Carried, dict[str, None]]:
        suspects: defaultdict[Carried, dict[str, None]] = defaultdict(dict)
        while level := [(guid, each) for guid, each in level if guid not in self.gone and guid != each.origin]:
            self.load(guid for guid, _ in level)
            onward = []
            for guid, carried in level:
                if guid not in suspects[carried] and self._passes(guid, carried):
                    suspects[carried][guid] = None
                    onward += [(successor, carried) for successor in self._successors(guid)]
            level = onward
        return suspects

    def _still_fed(self, carried: Carried, suspects: Collection[str], feeds: Feeds) -> set[str]:
        """The suspects to which a path leads that the cuts leave whole."""
        onward: defaultdict[str, list[str]] = defaultdict(list)
        for guid in suspects:
            for feeder in feeds.get(guid, ()):
                onward[feeder].append(guid)
        feeders = {*onward, *(feeder for guid in suspects for feeder in self.feeders(guid))}
        outside = (guid for guid in feeders if guid not in suspects and guid not in self.gone)
        return self._spreading([guid for guid in outside if carried in self._carried[guid]], carried, suspects, onward)

    def _spreading(self, starts: list[str], carried: Carried, among: Collection[str], onward: Feeds) -> set[str]:
        reached = set(starts)
        for guid in starts:  # It grows.
            ends = (end for end in self._ends(guid, DOWNSTREAM) if end["guid"] in among and end["guid"] not in reached)
            opened = [end["guid"] for end in ends if self._is_open(guid, end, carried)]
            for successor in (*opened, *onward.get(guid, ())):
                if successor not in reached:
                    reached.add(successor)
                    starts.append(successor)
        return reached

    def _is_open(self, guid: str, end: Json, carried: Carried) -> bool:
        """An entity's only edge must be open, since the entity has the copy. That saves reading most edges."""
        if (guid, end["guid"]) in self._unassigned:
            return False
        target = self.entities[end["guid"]]
        is_only = sum(len(target.related(side, live=False)) for side in UPSTREAM) == 1
        return is_only or edges.passes(self._edge(end["relationshipGuid"]), carried)

    def _passes(self, guid: str, carried: Carried) -> bool:
        """An entity whose type may not have a classification lets it through all the same."""
        entity = self.entities.get(guid)
        return bool(entity and (carried in self._carried[guid] or not self._types.allows(carried.name, entity.type)))

    def _successors(self, guid: str) -> list[str]:
        return [end["guid"] for end in self._ends(guid, DOWNSTREAM)]

    def feeders(self, guid: str) -> list[str]:
        return [end["guid"] for end in self._ends(guid, UPSTREAM)]

    def _ends(self, guid: str, sides: Iterable[str]) -> list[Json]:
        entity = self.entities.get(guid)
        return [end for side in sides for end in entity.related(side)] if entity else []
