"""The writes that Atlas offers, each made safe to repeat."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from bridge.atlas import tasks
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasBusy, AtlasError
from bridge.atlas.reading import by_guid, within_url
from bridge.atlas.stored import Carried, Json
from bridge.atlas.waiting import Patience

ALREADY_ATTACHED = "already associated"  # Its code, ATLAS-400-00-01A, is that of any invalid parameter.
NOT_ATTACHED = ("ATLAS-400-00-06D", "ATLAS-404-00-003")
NO_SUCH_COPY = "ATLAS-400-00-070"
TASK_PENDING = "ATLAS-406-00-001"
NOT_LINKED = ("ATLAS-404-00-00C", "ATLAS-404-00-00F")


class Upserted(NamedTuple):
    guids: Mapping[str, str]  # Placeholder to real guid.
    created: Collection[str]  # Only on these did Atlas accept inline tags, labels and business metadata.


def upsert(client: AtlasClient, entities: Sequence[Json]) -> Upserted:
    """One transaction: one bad entity rolls back all."""
    reply = client.write("POST", "v2/entity/bulk", {"entities": entities}) or {}
    created = (reply.get("mutatedEntities") or {}).get("CREATE") or ()
    return Upserted(reply.get("guidAssignments") or {}, {header["guid"] for header in created})


def delete(client: AtlasClient, guids: Iterable[str]) -> None:
    for run in within_url(guids, overhead=len("&guid=")):
        client.write("DELETE", "v2/entity/bulk", params=[("guid", guid) for guid in run])


def unlink(client: AtlasClient, ends: Iterable[Json]) -> None:
    """Delete the relationships that lead to these ends. The entities stay, even those that were owned."""
    for end in ends:
        with tolerating(*NOT_LINKED):
            client.write("DELETE", f"v2/relationship/guid/{end['relationshipGuid']}")


def set_attribute(client: AtlasClient, guid: str, name: str, value: str | Json) -> None:
    client.write("PUT", f"v2/entity/guid/{guid}", value, {"name": name})


def set_metadata(client: AtlasClient, guid: str, groups: Mapping[str, Mapping[str, Any]]) -> None:
    """Merges attribute by attribute, and leaves other groups alone. None clears an attribute."""
    client.write("POST", f"v2/entity/guid/{guid}/businessmetadata", groups, {"isOverwrite": "false"})


def add_classification(client: AtlasClient, guids: Sequence[str], classification: Json) -> None:
    try:
        client.write("POST", "v2/entity/bulk/classification", {"classification": classification, "entityGuids": guids})
    except AtlasError as error:
        if ALREADY_ATTACHED not in str(error):
            raise
        # One entity that has it already fails the request for all.
        for some in _still_to_classify(client, guids, classification["typeName"]) if len(guids) > 1 else ():
            add_classification(client, some, classification)


def _still_to_classify(client: AtlasClient, guids: Sequence[str], name: str) -> list[list[str]]:
    """Those that lack it, together. If Atlas shows it on none, each is tried alone."""
    having = {entity.guid for entity in by_guid(client, guids) if name in entity.classifications}
    lacking = [guid for guid in guids if guid not in having]
    return [lacking] if having and lacking else [[guid] for guid in lacking]


def update_classifications(client: AtlasClient, guid: str, classifications: Sequence[Json]) -> None:
    client.write("PUT", f"v2/entity/guid/{guid}/classifications", classifications)


def remove_classification(client: AtlasClient, guid: str, name: str) -> None:
    """Atlas refuses while a task of this classification is pending, which one that has failed is for ever."""
    for _ in Patience(tasks.STALL_SECONDS).attempts():  # A task that is running ends, or fails, after its cancel.
        try:
            with tolerating(*NOT_ATTACHED):
                client.write("DELETE", f"v2/entity/guid/{guid}/classification/{name}")
            return
        except AtlasError as error:
            if error.code != TASK_PENDING:
                raise
            tasks.cancel_blocking(client, error)
    raise AtlasBusy(f"Atlas cannot remove {name} until its tasks have propagated it.")


def remove_copy(client: AtlasClient, guid: str, carried: Carried) -> None:
    """Atlas allows this only once the classification has left its origin."""
    with tolerating(NO_SUCH_COPY):
        path = f"v2/entity/guid/{guid}/classification/{carried.name}"
        client.write("DELETE", path, params={"associatedEntityGuid": carried.origin})


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    """For a refusal that means "already done", as after a reply that was lost."""
    try:
        yield
    except AtlasError as error:
        if error.code not in codes:
            raise
