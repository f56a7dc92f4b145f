"""Changes the records on twins without losing what a racing run recorded."""

from collections.abc import Callable, Iterable, Mapping

from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import by_guid
from bridge.atlas.stored import GROUP, Stored
from bridge.graph.history_log import read_log
from bridge.state.store import write_group
from bridge.state.trino_records import TwinRecord, record_in

# From the record that a twin has now, if any, and the names of its direct classifications, to its new record.
Edit = Callable[[TwinRecord | None, frozenset[str]], TwinRecord]


def amend(client: AtlasClient, edits: Mapping[str, Edit]) -> None:
    """Apply an edit to each twin, by guid.

    Atlas has no compare-and-set, so the write may erase a name that another run has just recorded and applied. Such a
    classification would pass for a person's and never be removed. The audit log still holds that run's record.
    """
    unclaimed: dict[str, set[str]] = {}
    for twin in by_guid(client, edits):
        old = record_in(twin.group)
        new = edits[twin.guid](old, frozenset(twin.classifications))
        if twin.active and new != old:
            write_group(client, twin.guid, new.group())
            unclaimed[twin.guid] = twin.classifications.keys() - new.classifications
    for twin in by_guid(client, unclaimed):
        if not (record := record_in(twin.group)):
            continue
        arrived = twin.classifications.keys() - record.classifications - unclaimed[twin.guid]
        if arrived and (erased := arrived.intersection(_ever_recorded(client, twin))):
            restored = record._replace(classifications=record.classifications | erased)
            write_group(client, twin.guid, restored.group())


def _ever_recorded(client: AtlasClient, twin: Stored) -> Iterable[str]:
    for entry in read_log(client, twin.guid, "BUSINESS_ATTRIBUTE_UPDATE"):
        if entry.payload.get("typeName") == GROUP and (record := record_in(entry.payload.get("attributes") or {})):
            yield from record.classifications
