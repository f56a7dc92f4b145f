import threading

import pytest

from bridge.common.batching import chunks, read_ahead


def failing_after(count):
    yield from range(count)
    raise OSError("the listing broke off")


@pytest.mark.parametrize(("count", "expected"), [(0, []), (2, [[0, 1]]), (3, [[0, 1], [2]])])
def test_what_was_read_before_a_failure_is_handed_over(count, expected):
    received = []

    with pytest.raises(OSError, match="broke off"), read_ahead(lambda: chunks(failing_after(count), 2)) as stream:
        for chunk in stream:
            received.append(chunk)

    assert received == expected == list(chunks(range(count), 2))


def test_reading_starts_at_once_and_stays_one_item_ahead():
    reached = [threading.Event() for _ in range(3)]

    def read():
        for event in reached:
            event.set()
            yield None

    with read_ahead(read) as stream:
        assert reached[0].wait(10)
        assert next(stream) is None
        assert reached[1].wait(10)

    assert not reached[2].is_set()
