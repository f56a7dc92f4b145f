"""Reads that are sent before their answers are needed, so that their round trips overlap."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from bridge.atlas.client import AtlasClient

Answer = TypeVar("Answer")
Arguments = TypeVarTuple("Arguments")

FRESH_SECONDS = 5.0


class _Started(NamedTuple):
    answer: Future[Any]
    writes: int
    at: float


class EarlyReads:
    """An early answer serves once, and only if it is fresh and the client has written nothing since it was asked."""

    def __init__(self, client: AtlasClient, pool: Executor) -> None:
        self._client, self._pool = client, pool
        self._started: dict[Hashable, _Started] = {}

    def start(self, read: Callable[[*Arguments], Answer], *arguments: *Arguments) -> Future[Answer]:
        writes, now = self._client.writes, time.monotonic()
        answer = self._pool.submit(read, *arguments)
        self._started[read, arguments] = _Started(answer, writes, now)
        return answer

    def take(self, read: Callable[[*Arguments], Answer], *arguments: *Arguments) -> Answer:
        """What `read` returns or raises. It is called now unless an early answer will do."""
        early = self._started.pop((read, arguments), None)
        if early and early.writes == self._client.writes and time.monotonic() - early.at < FRESH_SECONDS:
            return early.answer.result()  # type: ignore[no-any-return]
        return read(*arguments)
