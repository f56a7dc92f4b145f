import pytest

from bridge.atlas.batches import batches


@pytest.mark.parametrize(
    ("sizes", "totals"),
    [([22] * 5, [44, 44, 22]), ([1] * 101, [50, 50, 1]), ([30] * 3, [60, 30]), ([5, 200, 5], [5, 200, 5]), ([], [])],
)
def test_a_request_creates_as_near_to_fifty_entities_as_its_items_allow(sizes, totals):
    assert [sum(batch) for batch in batches(sizes, lambda size: size)] == totals
