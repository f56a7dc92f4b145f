"""Divides a stream into lists, and reads it ahead of its consumer."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
CHUNK = 100


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Stands in for `itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def chunks(items: Iterable[Item], size: int = CHUNK) -> Iterator[list[Item]]:
    """Like `batched`, but if reading fails, what was read before the failure is handed over first."""
    chunk: list[Item] = []
    try:
        for item in items:
            chunk.append(item)
            if len(chunk) == size:
                yield chunk
                chunk = []
    except Exception:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


@contextmanager
def read_ahead(read: Callable[[], Iterable[Item]]) -> Iterator[Iterator[Item]]:
    """Calls `read` at once in another thread, and stays one item ahead. A failure is raised in its item's place."""

    def singly() -> Iterator[list[Item]]:
        yield from ([item] for item in read())

    stream, end = singly(), list[Item]()
    with ThreadPoolExecutor(1, "source-reader") as reader:
        upcoming = reader.submit(next, stream, end)

        def deliver() -> Iterator[Item]:
            nonlocal upcoming
            while found := upcoming.result():
                upcoming = reader.submit(next, stream, end)
                yield found[0]

        yield deliver()
