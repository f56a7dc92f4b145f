"""The guard needs no server: it is given losses, and says which must wait."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model import Scope
from bridge.sync.planning.guard import Census, hold
from bridge.sync.planning.losses import DELETE, Loss

SOURCES = ("lake", "warehouse")
ANNOTATIONS = (DELETE, "tag:PII", "tag:Tier")

kinds = st.tuples(st.sampled_from(SOURCES), st.sampled_from(ANNOTATIONS), st.integers(1, 200), st.booleans())
losses = st.lists(kinds, max_size=12).map(
    lambda drawn: [
        Loss(Scope(source, "db", f"t{number}"), annotation, count, "lf-tag:pii" if is_hidden and annotation else None)
        for number, (source, annotation, count, is_hidden) in enumerate(drawn)
    ]
)
census = st.builds(
    Census, st.integers(0, 3000), st.dictionaries(st.sampled_from(ANNOTATIONS), st.integers(0, 3000)).map(Counter)
)
censuses = st.fixed_dictionaries(dict.fromkeys(SOURCES, census))


@given(losses, censuses, st.randoms())
def test_the_order_of_the_losses_does_not_matter(pending, counts, random):
    shuffled = random.sample(pending, len(pending))

    assert set(hold(shuffled, counts, 0).losses) == set(hold(pending, counts, 0).losses)


@given(losses, censuses)
def test_a_further_loss_never_releases_another(pending, counts):
    assert set(hold(pending[:-1], counts, 0).losses) <= set(hold(pending, counts, 0).losses)


@given(losses, censuses)
def test_a_tag_whose_key_is_hidden_always_waits(pending, counts):
    assert {loss for loss in pending if loss.hidden_key} <= set(hold(pending, counts, 0).losses)


@given(losses, censuses)
def test_the_number_that_is_reported_is_the_allowance_that_releases_all(pending, counts):
    verdict = hold(pending, counts, 0)
    reported = sum(reason.count for reason in verdict.reasons)

    assert not hold(pending, counts, reported).losses
    assert hold(pending, counts, max(reported - 1, 0)).losses == verdict.losses


@pytest.mark.parametrize(
    ("deletes", "staying", "allowance", "is_held"),
    [
        (10, 0, 0, False),
        (11, 44, 0, False),
        (11, 43, 0, True),
        (11, 0, 11, False),
        (500, 10**6, 0, False),
        (501, 10**6, 500, True),
    ],
)
def test_the_guards_thresholds(deletes, staying, allowance, is_held):
    pending = [Loss(Scope("lake", "db", f"t{number}")) for number in range(deletes)]

    waiting, _ = hold(pending, {"lake": Census(staying)}, allowance)

    assert len(waiting) == (deletes if is_held else 0)
