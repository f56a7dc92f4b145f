"""The writes that Atlas offers, each made safe to repeat."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple, TypeVar

from bridge.atlas import tasks
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasBusy, AtlasDenied, AtlasError
from bridge.atlas.reading import within_url
from bridge.atlas.stored import GROUP, Carried, Json

Item = TypeVar("Item")

# A request's cost grows with the square of the entities that it creates, while each request also pays for a commit.
NEW_ENTITIES_PER_REQUEST = 50
TABLES_PER_DELETE = 10  # A table takes its columns with it, so a few at a time keep each transaction small.
UNREADABLE_TOLERATED = 10
ALREADY_ATTACHED = "already associated"  # Its code, ATLAS-400-00-01A, is that of any invalid parameter.
NOT_ATTACHED = ("ATLAS-400-00-06D", "ATLAS-404-00-003")
NO_SUCH_COPY = "ATLAS-400-00-070"
TASK_PENDING = "ATLAS-406-00-001"
NOT_LINKED = ("ATLAS-404-00-00C", "ATLAS-404-00-00F")

_placeholders = count(1)


class Upserted(NamedTuple):
    guids: Mapping[str, str]  # Placeholder to real guid.
    created: Collection[str]  # Only on these did Atlas accept inline tags, labels and business metadata.


def placeholder() -> str:
    """A guid by which entities in one request refer to each other. Atlas matches it by qualified name, or creates."""
    return f"-{next(_placeholders)}"


def is_placeholder(guid: str) -> bool:
    return guid.startswith("-")


def upsert(client: AtlasClient, entities: Sequence[Json]) -> Upserted:
    """One transaction: one bad entity rolls back all."""
    reply = client.write("POST", "v2/entity/bulk", {"entities": entities}) or {}
    created = (reply.get("mutatedEntities") or {}).get("CREATE") or ()
    return Upserted(reply.get("guidAssignments") or {}, {header["guid"] for header in created})


def fit_one_request(new_entities: int) -> bool:
    """Somewhat more than the best number is still cheaper than another request."""
    return new_entities <= NEW_ENTITIES_PER_REQUEST * 1.4


def batches(items: Iterable[Item], size: Callable[[Item], int] = lambda _: 1) -> Iterator[list[Item]]:
    """Group items so that each request creates about as many entities as Atlas handles best."""
    batch: list[Item] = []
    total = 0
    for item in items:
        if batch and not fit_one_request(total + size(item)):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
        if total >= NEW_ENTITIES_PER_REQUEST:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def isolating(
    items: Sequence[Item], send: Callable[[Sequence[Item]], None], refused: Callable[[Item, AtlasError], None]
) -> None:
    """Send the items together; if Atlas refuses, split them until the bad one stands alone."""
    try:
        send(items)
    except AtlasError as error:
        if len(items) == 1:
            refused(items[0], error)
            return
        isolating(items[: len(items) // 2], send, refused)
        isolating(items[len(items) // 2 :], send, refused)


def read_apart(
    items: Sequence[Item], read: Callable[[Sequence[Item]], None], refused: Callable[[Item, AtlasError], None]
) -> None:
    """`isolating` for a bulk read. It gives up once it is plain that the fault is not the items'."""
    refusals = count(1)

    def tolerate(item: Item, error: AtlasError) -> None:
        if not isinstance(error, AtlasDenied) and next(refusals) > UNREADABLE_TOLERATED:
            raise error
        refused(item, error)

    if items:
        isolating(items, read, tolerate)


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


def set_group(client: AtlasClient, guid: str, values: Mapping[str, Any]) -> None:
    set_metadata(client, guid, {GROUP: values})


def add_classification(client: AtlasClient, guids: Sequence[str], classification: Json) -> None:
    try:
        client.write("POST", "v2/entity/bulk/classification", {"classification": classification, "entityGuids": guids})
    except AtlasError as error:
        if ALREADY_ATTACHED not in str(error):
            raise
        # One entity that has it already fails the request for all.
        for guid in guids if len(guids) > 1 else ():
            add_classification(client, [guid], classification)


def update_classifications(client: AtlasClient, guid: str, classifications: Sequence[Json]) -> None:
    client.write("PUT", f"v2/entity/guid/{guid}/classifications", classifications)


def remove_classification(client: AtlasClient, guid: str, name: str) -> None:
    """Atlas refuses while a task of this classification is pending, which one that has failed is for ever."""
    for may_cancel in (True, False):
        try:
            with tolerating(*NOT_ATTACHED):
                client.write("DELETE", f"v2/entity/guid/{guid}/classification/{name}")
            return
        except AtlasError as error:
            if error.code != TASK_PENDING:
                raise
            if not may_cancel:
                raise AtlasBusy(f"Atlas cannot remove {name} until its tasks have propagated it.") from None
            tasks.cancel_blocking(client, error)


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
