"""Atlas's propagation tasks. From 2.2 on, a write only queues its propagation, and a task that fails is not retried.

Their list is read only to cancel some: on BerkeleyDB, reading it takes a lock that makes the running task fail.
"""

import re
from collections.abc import Callable, Collection, Iterable

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasBusy, AtlasError
from bridge.atlas.reading import by_guid, within_url
from bridge.atlas.stored import Json
from bridge.atlas.waiting import Patience

STALL_SECONDS = 2.0  # A task that has failed can look just like one that is queued.


def await_tasks(client: AtlasClient, guids: Collection[str], patience: Patience, stall: float = STALL_SECONDS) -> bool:
    """True once these entities have no task left. False if none of theirs has ended for `stall` seconds."""
    left, moved_at = None, 0.0
    for waited in patience.attempts():
        pending = {entity.guid: entity.pending_tasks for entity in by_guid(client, guids) if entity.pending_tasks}
        if pending != left:
            guids, left, moved_at = pending.keys(), pending, waited
        if not pending or waited - moved_at >= stall:
            return not pending
    return False


def cancel_blocking(client: AtlasClient, refusal: AtlasError) -> None:
    """Cancel the tasks for which Atlas refuses to remove a classification. Its removal makes them needless."""
    named = set(re.findall(r"[\w-]+", str(refusal)))  # The classification's vertex and its entity.
    cancel(client, lambda task: {task.get("classificationVertexId"), task.get("entityGuid")} <= named)


def cancel(client: AtlasClient, is_chosen: Callable[[Json], bool]) -> None:
    """`is_chosen` is given each task's fields and parameters."""
    try:
        tasks: Iterable[Json] = client.get("admin/tasks")
        chosen = (task["guid"] for task in tasks if is_chosen(task | (task.get("parameters") or {})))
        for some in within_url(chosen, overhead=len("&guids=")):
            client.write("DELETE", "admin/tasks", params=[("guids", guid) for guid in some])
    except AtlasError as error:
        raise AtlasBusy(f"A propagation task is in the way, and could not be cancelled. {error}") from None
