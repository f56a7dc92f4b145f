from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest

from bridge.atlas.early import EarlyReads


@pytest.mark.parametrize(("writes", "fresh_seconds", "answer"), [(0, 60, 1), (1, 60, 2), (0, 0, 2)])
def test_an_early_answer_serves_once_and_not_after_a_write_or_a_wait(monkeypatch, writes, fresh_seconds, answer):
    monkeypatch.setattr("bridge.atlas.early.FRESH_SECONDS", fresh_seconds)
    client, readings = SimpleNamespace(writes=0), count(1)
    with ThreadPoolExecutor(1) as pool:
        early = EarlyReads(client, pool)
        early.start(next, readings)
    client.writes += writes

    assert [early.take(next, readings) for _ in range(2)] == [answer, answer + 1]
