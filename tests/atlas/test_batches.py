import pytest

from bridge.atlas.batches import batches


@pytest.mark.parametrize(
    ("sizes", "totals"),
    [([22] * 5, [44, 44, 22]), ([1] * 101, [50, 50, 1]), ([30] * 3, [60, 30]), ([5, 200, 5], [5, 200, 5]), ([], [])],
)
def test_a_request_creates_as_near_to_fifty_entities_as_its_items_allow(sizes, totals):
    assert [sum(batch) for batch in batches(sizes, lambda size: size)] == totals


@pytest.mark.parametrize(("sizes", "totals"), [([22] * 2, [22, 22]), ([7] * 5, [28, 7]), ([1] * 51, [25, 25, 1])])
def test_a_request_creates_half_as_many_where_commits_are_cheap(sizes, totals):
    assert [sum(batch) for batch in batches(sizes, lambda size: size, cheap_commits=True)] == totals
