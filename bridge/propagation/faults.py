"""Finds the propagated classifications that are missing or stale downstream of some entities. It only reads."""

from collections.abc import Collection, Iterator
from enum import Enum, auto
from functools import cache, partial
from typing import NamedTuple

from bridge.atlas import edges
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import Carried, Json, Stored
from bridge.atlas.types import TypeRegistry
from bridge.state.types import COLUMN_PROCESS, PROCESS

UPSTREAM = ("outputFromProcesses", "inputs", "meanings")
DOWNSTREAM = ("inputToProcesses", "outputs", "assignedEntities")


class Kind(Enum):
    MISSING = auto()
    SWITCHED_OFF = auto()  # Its origin has it, but no longer propagates it.
    ORPHANED = auto()  # It was removed from its origin, or that was deleted.
    UNFED = auto()  # It is on a process of ours, and on none of the inputs.


class Fault(NamedTuple):
    kind: Kind
    carried: Carried
    holder: Stored  # The entity that lacks it, or that should.


class Downstream:
    """One reading of some entities, and of all that their classifications can reach."""

    def __init__(self, client: AtlasClient, types: TypeRegistry, guids: Collection[str]) -> None:
        self._client, self._types = client, types
        self.entities: dict[str, Stored] = {}
        self.starts = {guid: guid for guid in guids}  # For each entity, the one of `guids` that led to it.
        self._edge = cache(partial(edges.read, client))
        self._read(guids)

    @property
    def with_tasks(self) -> list[str]:
        return [guid for guid, entity in self.entities.items() if entity.pending_tasks]

    def faults(self) -> list[Fault]:
        live = [entity for entity in self.entities.values() if entity.active]
        ours = [entity for entity in live if entity.type in (PROCESS, COLUMN_PROCESS) and entity.carried]
        wanted = {each.get("entityGuid") for entity in live for each in entity.all_classifications}
        wanted |= {end["guid"] for process in ours for end in process.related("inputs", live=False)}
        others = by_guid(self._client, filter(None, wanted - self.entities.keys()))
        known = {entity.guid: entity for entity in others} | self.entities
        stale = [fault for entity in live for fault in _stale(entity, known)]
        unfed = [fault for process in ours for fault in self._unfed(process, known)]
        return [*stale, *unfed, *self._missing(live)]

    def _read(self, guids: Collection[str]) -> None:
        """A start may have just lost its classification, so it takes a look at the next step to see the copies."""
        level, followed = set(guids), set[str]()
        while level:
            found = by_guid(self._client, level - self.entities.keys(), Depth.LINKS)
            self.entities |= {entity.guid: entity for entity in found}
            onward: set[str] = set()
            for entity in (self.entities[guid] for guid in level & self.entities.keys()):
                is_followed = _propagates(entity) or entity.guid in followed
                if is_followed or self.starts[entity.guid] == entity.guid:
                    successors = {end["guid"] for end in _successors(entity)}
                    if not entity.active:  # A deleted table took its columns along.
                        successors |= {guid for guid, member in entity.members.items() if _propagates(member)}
                    onward |= successors - (followed if is_followed else self.entities.keys())
                    followed |= successors if is_followed else set()
                    self.starts |= dict.fromkeys(successors - self.starts.keys(), self.starts[entity.guid])
            level = onward

    def _missing(self, holders: list[Stored]) -> Iterator[Fault]:
        steps = [(entity, carried) for entity in holders for carried in entity.carried]
        reached = {(entity.guid, carried) for entity, carried in steps}
        for entity, carried in steps:  # It grows, so that all that lies behind a gap is found too.
            for end in _successors(entity):
                target = self.entities.get(end["guid"])
                if target is None or (target.guid, carried) in reached or not self._passes(end, carried):
                    continue
                if carried not in entity.carried or self._is_fed(entity, carried):
                    reached.add((target.guid, carried))
                    steps.append((target, carried))
                    if self._types.allows(carried.name, target.type):  # Otherwise it only passes through.
                        yield Fault(Kind.MISSING, carried, target)

    def _unfed(self, process: Stored, known: dict[str, Stored]) -> Iterator[Fault]:
        """The task of a new edge spreads what its input had when it was queued, even if that has gone since."""
        inputs = [known[end["guid"]] for end in process.related("inputs", live=False) if end["guid"] in known]
        for carried in process.carried.difference(*(each.carried for each in inputs)):
            if all(each.active for each in inputs) and not self._is_fed(process, carried):
                yield Fault(Kind.UNFED, carried, process)

    def _is_fed(self, holder: Stored, carried: Carried) -> bool:
        """Whether a path still leads here from the origin. Atlas keeps a copy when others delete part of its path."""
        level, seen = [holder], {holder.guid}
        while level and carried.origin not in seen:
            ends = (end for entity in level for attribute in UPSTREAM for end in entity.related(attribute))
            guids = {end["guid"] for end in ends if end["guid"] not in seen and self._passes(end, carried)}
            seen |= guids
            level = list(by_guid(self._client, guids - {carried.origin}, Depth.LINKS))
        return carried.origin in seen

    def _passes(self, end: Json, carried: Carried) -> bool:
        return edges.passes(self._edge(end["relationshipGuid"]), carried)


def _propagates(entity: Stored) -> bool:
    """Whether it has a propagating classification, or any copy of one."""
    return any(each.get("propagate") or each.get("entityGuid") != entity.guid for each in entity.all_classifications)


def _successors(entity: Stored) -> Iterator[Json]:
    """The edges of a deleted entity are deleted too, but its copies lie behind them."""
    ends = (end for attribute in DOWNSTREAM for end in entity.related(attribute, live=entity.active))
    return (end for end in ends if end.get("entityStatus") != "DELETED")


def _stale(holder: Stored, known: dict[str, Stored]) -> Iterator[Fault]:
    for copy in holder.all_classifications:
        if copy.get("entityGuid") in (None, holder.guid):
            continue
        carried = Carried(copy["typeName"], copy["entityGuid"])
        origin = known.get(carried.origin)
        if copy.get("entityStatus") == "ACTIVE":
            if not copy.get("propagate"):
                yield Fault(Kind.SWITCHED_OFF, carried, holder)
        # Whoever attaches a classification can ask that its copies outlive the entity.
        elif carried not in holder.carried and (
            copy.get("removePropagationsOnEntityDelete") or (origin and origin.active)
        ):
            yield Fault(Kind.ORPHANED, carried, holder)
