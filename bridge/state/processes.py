"""Creates and removes processes, so that propagated classifications follow the edges that are true.

Atlas goes on drawing an input that was taken from a process, so a process's ends never change: its name is a digest
of them, and other ends make another process.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from bridge.atlas import edges, writing
from bridge.atlas.annotations import peoples_work
from bridge.atlas.batches import batches
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasDenied, AtlasError
from bridge.atlas.reading import Depth, by_guid, by_name, search_any
from bridge.atlas.stored import PROCESS_SIDES, Json, Stored, placeholder, pointer
from bridge.atlas.waiting import Patience
from bridge.model.flows import GUESS
from bridge.state.digests import digest
from bridge.state.duplicates import take_over
from bridge.state.types import COLUMN_PROCESS, PROCESS, marker

COLUMN_PREFIX = "column:"


class Process(NamedTuple):
    name: str  # Its qualified name.
    attributes: Json
    inputs: tuple[str, ...]  # Guids.
    outputs: tuple[str, ...]

    @property
    def digest(self) -> str:
        return digest(self.attributes)[:12]

    @property
    def masked(self) -> bool:
        """Whether classifications stop at it."""
        return bool(self.attributes.get("masked")) or self.attributes.get("operation") == GUESS

    def entity(self, *, without: str | None = None) -> Json:
        """`without` is a side to leave out for now: inputs or outputs."""
        ends = {"outputs": self.outputs, "inputs": self.inputs}
        return {
            "typeName": type_of(self.name),
            "guid": placeholder(),
            "attributes": {**self.attributes, "qualifiedName": self.name},
            "relationshipAttributes": {
                side: list(map(pointer, guids)) for side, guids in ends.items() if side != without
            },
            **marker(self.name.rpartition("@")[2]),
        }


class StaleCopy(NamedTuple):
    """A propagated classification that no edge carries any more."""

    classification: str
    holder: str  # A qualified name.


def type_of(name: str) -> str:
    return COLUMN_PROCESS if name.startswith(COLUMN_PREFIX) else PROCESS


def find(client: AtlasClient, names: Collection[str]) -> dict[str, str]:
    """The guids of the live processes among these."""
    return {
        name: found.guid
        for type_name in (PROCESS, COLUMN_PROCESS)
        for name, found in by_name(client, type_name, (name for name in names if type_of(name) == type_name)).items()
    }


def through(entities: Iterable[Stored], sides: Collection[str] = PROCESS_SIDES) -> set[str]:
    """The guids of our table-level processes that start or end at these entities."""
    ends = (end for entity in entities for side in sides for end in entity.related(side))
    return {end["guid"] for end in ends if end["typeName"] == PROCESS}


def find_deleted(client: AtlasClient, names: Collection[str]) -> dict[str, str]:
    """Atlas 2.5 deletes a process along with its last output, and goes on drawing it. Only a search finds it then."""
    return {
        header["attributes"]["qualifiedName"]: header["guid"]
        for header in search_any(client, "Process", "qualifiedName", names, deleted_too=True)
        if header["status"] == "DELETED" and header["attributes"]["qualifiedName"] in names
    }


def create(client: AtlasClient, processes: Sequence[Process], patience: Patience) -> None:
    """Atlas makes every new edge propagate, so a masked process gets its inputs only once its output is closed."""
    for batch in batches(process for process in processes if process.masked):
        guids = writing.upsert(client, [process.entity(without="inputs") for process in batch]).guids
        _stop_propagation(client, by_guid(client, guids.values(), Depth.LINKS), patience)
    for batch in batches(processes):
        writing.upsert(client, [process.entity() for process in batch])


def carry_different_classifications(client: AtlasClient, processes: Iterable[Process]) -> bool:
    inputs = {guid for process in processes if not process.masked for guid in process.inputs}
    return len(inputs) > 1 and len(set(filter(None, map(_passed_on, by_guid(client, inputs))))) > 1


def create_in_rounds(client: AtlasClient, processes: Sequence[Process], patience: Patience) -> None:
    """For an Atlas that propagates within the request, if the processes carry different classifications.

    All its notifications of one request show an entity as it was after the first edge that reached it, so Ranger would
    never hear of the rest. The processes therefore get their inputs first, and each round's outputs get the same set.
    """
    waiting = {process.name: process for process in processes if not process.masked}
    create(client, [process for process in processes if process.masked], patience)
    for batch in batches(waiting.values()):
        writing.upsert(client, [process.entity(without="outputs") for process in batch])
    guids = find(client, waiting)
    while waiting:
        read = by_guid(client, (guids[name] for name in waiting if name in guids))
        carried = {process.qualified_name: _passed_on(process) for process in read}
        first = next(filter(None, carried.values()), None)
        due = [name for name in waiting if carried.get(name) in (None, frozenset(), first)]
        create(client, [waiting.pop(name) for name in due], patience)


def _passed_on(entity: Stored) -> frozenset[tuple[str, str]]:
    """The name and values of each propagating classification, wherever it is attached."""
    propagating = (tag for tag in entity.all_classifications if tag.get("propagate"))
    return frozenset(
        (tag["typeName"], digest([tag.get("attributes"), tag.get("validityPeriods")])) for tag in propagating
    )


def hand_over(client: AtlasClient, retiring: Collection[str], successors: Sequence[Process]) -> None:
    """Copy what people added to these processes to each successor that does the same to one of the same outputs."""
    for old in by_guid(client, retiring if successors else (), Depth.LINKS):
        if old.active and peoples_work(old, (), (), {}):
            outputs = {end["guid"] for end in old.related("outputs")}
            alike = (each for each in successors if each.attributes["operation"] == old.attributes.get("operation"))
            for guid in find(client, [each.name for each in alike if outputs.intersection(each.outputs)]).values():
                take_over(client, guid, old)


def retire(
    client: AtlasClient,
    guids: Collection[str],
    patience: Patience,
    leaving: Collection[str] = (),
    *,
    is_spreading: bool = False,
) -> list[StaleCopy]:
    """Delete processes, and return the classifications that stay behind on their outputs without a path.

    Deleting or purging leaves propagated copies where they are. Switching an edge's propagation off makes Atlas
    remove, in one transaction, exactly those copies that no other path carries. While a task `is_spreading`
    a classification, any of the processes may come to carry it.
    """
    live = [process for process in by_guid(client, guids, Depth.LINKS) if process.active]
    carriers = [process for process in live if is_spreading or _carried(process) or process.pending_tasks]
    for process in carriers:
        _reconnect(client, process)
    _stop_propagation(client, carriers, patience)
    for batch in batches(live):
        writing.delete(client, (process.guid for process in batch))
    return list(_stale_copies(client, carriers, leaving))


def purge(client: AtlasClient, guids: Iterable[str]) -> bool:
    """Make deleted entities vanish. False if this user may not."""
    try:
        for batch in batches(guids):
            client.write("PUT", "admin/purge", batch)
    except AtlasDenied:
        return False
    return True


def _reconnect(client: AtlasClient, process: Stored) -> None:
    """Atlas removes only copies that it can still reach, so a process that lost an input is tied to their origins."""
    inputs = process.related("inputs")
    if len(inputs) == len(process.related("inputs", live=False)):
        return
    carried = _carried(process)
    ends = {process.guid, *(end["guid"] for end in (*inputs, *process.related("outputs")))}
    for origin in by_guid(client, {guid for _, guid in carried} - ends):
        if origin.active and _carried(origin) <= carried:  # The edge must spread nothing new.
            edge = {"typeName": "dataset_process_inputs", "end1": pointer(process.guid), "end2": pointer(origin.guid)}
            with suppress(AtlasError):  # A term cannot be an input. What stays behind is reported.
                client.write("POST", "v2/relationship", edge)


def _stop_propagation(client: AtlasClient, processes: Iterable[Stored], patience: Patience) -> None:
    outputs = [end["relationshipGuid"] for process in processes for end in process.related("outputs")]
    edges.switch_off(client, outputs, patience)


def _carried(entity: Stored) -> set[tuple[str, str]]:
    """Each classification that can pass through the entity, with the guid of the entity that it is attached to."""
    tags = entity.all_classifications
    return {(tag["typeName"], tag["entityGuid"]) for tag in tags if tag.get("propagate") and "entityGuid" in tag}


def _stale_copies(client: AtlasClient, retired: Sequence[Stored], leaving: Collection[str]) -> Iterator[StaleCopy]:
    suspects = set().union(*map(_carried, retired))
    ends = {end["guid"] for process in retired for end in process.related("outputs")}
    outputs = [output for output in by_guid(client, ends.difference(leaving), Depth.LINKS) if _carried(output)]
    feeding = {
        output.guid: [end["guid"] for side in ("outputFromProcesses", "meanings") for end in output.related(side)]
        for output in outputs
    }
    carried = {e.guid: _carried(e) for e in by_guid(client, (guid for guids in feeding.values() for guid in guids))}
    for output in outputs:
        valid = set().union(*(carried.get(guid, ()) for guid in feeding[output.guid]))
        for name, origin in sorted((_carried(output) & suspects) - valid):
            if origin != output.guid:
                yield StaleCopy(name, output.qualified_name)
