"""Updates that take each step of a write together, so that they can share its requests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from bridge.atlas.batches import halving
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasBusy, AtlasUnavailable
from bridge.atlas.reading import by_guid
from bridge.atlas.stored import Json, Stored
from bridge.state.ownership import new_lock
from bridge.sync.planning.plan import Plan
from bridge.sync.writing.payload import Payload

# A convoy is short, since a run cannot stop inside one, and what it has read grows older while it writes.
MOST_REQUESTS = 100
ENTITIES_FOR_A_REQUEST = 20  # Atlas takes about as long over this many in bulk as over a request of their own.


def convoys(plans: Iterable[Plan]) -> Iterator[list[Plan]]:
    convoy: list[Plan] = []
    total = 0.0
    for plan in plans:
        total += (cost := _cost(plan))
        if convoy and total > MOST_REQUESTS:
            yield convoy
            convoy, total = [], cost
        convoy.append(plan)
    if convoy:
        yield convoy


def _cost(plan: Plan) -> float:
    """In requests. Two store the ownership record."""
    singly = sum(len(step.refresh) + len(step.detach) + step.needs_upsert for step in plan.steps)
    return 2 + singly + len(plan.drops) + sum(len(step.attach) for step in plan.steps) / ENTITIES_FOR_A_REQUEST


@dataclass(eq=False)
class Update:
    """How far the write of one plan has come."""

    payload: Payload
    parent: str | None  # It is given only if the entity has to be attached to it.
    lock: str = field(default_factory=new_lock)
    opened: Json | None = None  # Our group, as the first request should have left it.
    is_clean: bool = True  # Whether all went as planned, and every new member took its inline tags.
    is_outdated: bool = False
    error: Exception | None = None

    @property
    def plan(self) -> Plan:
        return self.payload.plan

    @property
    def guid(self) -> str:
        return self.payload.guids[""]

    @property
    def is_going(self) -> bool:
        return self.error is None and not self.is_outdated


Task = tuple[Update, Callable[[], object]]


class Convoy:
    """An update that fails drops out, and the others go on unless Atlas cannot be used at all."""

    def __init__(self, client: AtlasClient, updates: Sequence[Update]) -> None:
        self._client, self._updates = client, updates

    @property
    def going(self) -> list[Update]:
        return [update for update in self._updates if update.is_going]

    def each(self, work: Callable[[Update], object]) -> None:
        self.side_by_side([(update, partial(work, update)) for update in self.going])

    def side_by_side(self, tasks: Sequence[Task]) -> None:
        """Returns when all have ended."""
        if len(tasks) == 1:
            self._attempt(tasks[0])
        elif tasks:
            with ThreadPoolExecutor(self._client.settings.max_small_writers, "atlas-writer") as pool:
                list(pool.map(self._attempt, tasks))

    def together(self, updates: Iterable[Update], work: Callable[[Sequence[Update]], object]) -> None:
        """One request for all, and more only to find an update that is at fault."""
        some = [update for update in updates if update.is_going]
        try:
            halving(some, work, self._fail)
        except Exception as error:
            for update in some:
                self._fail(update, error)

    def read(self, updates: Iterable[Update]) -> dict[str, Stored]:
        """Their entities as they are now, by guid."""
        found: dict[str, Stored] = {}

        def read(some: Sequence[Update]) -> None:
            found.update({entity.guid: entity for entity in by_guid(self._client, (each.guid for each in some))})

        self.together(updates, read)
        return found

    def _attempt(self, task: Task) -> None:
        update, work = task
        try:
            if update.is_going:
                work()
        except Exception as error:
            self._fail(update, error)

    def _fail(self, update: Update, error: Exception) -> None:
        is_down = isinstance(error, AtlasUnavailable) and not isinstance(error, AtlasBusy)
        for each in self._updates if is_down else [update]:
            each.error = each.error or error
