"""Groups work into requests of the size that Atlas handles best, and finds the bad item in a batch that fails."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import TypeVar

from bridge.atlas.errors import AtlasDenied, AtlasError

Item = TypeVar("Item")

# A request's cost grows with the square of the entities that it creates, while each request also pays for a commit.
NEW_ENTITIES_PER_REQUEST = 50
TABLES_PER_DELETE = 10  # A table takes its columns with it, so a few at a time keep each transaction small.
UNREADABLE_TOLERATED = 10


def fit_one_request(new_entities: int) -> bool:
    """Somewhat more than the best number is still cheaper than another request."""
    return new_entities <= NEW_ENTITIES_PER_REQUEST * 1.4


def batches(
    items: Iterable[Item], size: Callable[[Item], int] = lambda _: 1, *, cheap_commits: bool = False
) -> Iterator[list[Item]]:
    """Group items so that each request creates about as many entities as Atlas handles best."""
    batch: list[Item] = []
    total, best = 0, NEW_ENTITIES_PER_REQUEST / (2 if cheap_commits else 1)
    for item in items:
        # An item joins if that brings the batch nearer to the best number.
        if batch and total + size(item) / 2 > best:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
        if total >= best:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def halving(
    items: Sequence[Item],
    work: Callable[[Sequence[Item]], object],
    failed: Callable[[Item, Exception], None],
    may_be_items: Callable[[Exception], bool] = lambda error: isinstance(error, AtlasError),
) -> None:
    """Work on the items together. If that fails, split them until the one at fault stands alone."""
    try:
        if items:
            work(items)
    except Exception as error:
        if not may_be_items(error):
            raise
        if len(items) == 1:
            failed(items[0], error)
        else:
            halving(items[: len(items) // 2], work, failed, may_be_items)
            halving(items[len(items) // 2 :], work, failed, may_be_items)


def read_apart(
    items: Sequence[Item], read: Callable[[Sequence[Item]], None], refused: Callable[[Item, Exception], None]
) -> None:
    """`halving` for a bulk read. It gives up once it is plain that the fault is not the items'."""
    refusals = count(1)

    def tolerate(item: Item, error: Exception) -> None:
        if not isinstance(error, AtlasDenied) and next(refusals) > UNREADABLE_TOLERATED:
            raise error
        refused(item, error)

    halving(items, read, tolerate)
