"""Seeded schedules of changes and faults. FAULT_SEEDS chooses them: see docs/faults.md."""

import os

import pytest

from tests.faults.injection import KINDS, has_marts, kind_of
from tests.faults.schedule import Schedule
from tests.support.content import content

SHORT_SET = "0-21,39,77"  # Every kind of fault, with more deaths and SIGKILLs.


def chosen_seeds():
    for part in os.environ.get("FAULT_SEEDS", SHORT_SET).split(","):
        first, _, last = part.partition("-")
        yield from range(int(first), int(last or first) + 1)


@pytest.mark.parametrize("seed", list(chosen_seeds()), ids=lambda seed: f"{seed}-{kind_of(seed)}")
def test_one_more_run_repairs_everything(seed, rig, namespace, request, monkeypatch):
    kind = KINDS[kind_of(seed)]
    aws = request.getfixturevalue("aws") if kind.on_aws else None
    if kind_of(seed) in ("throttling", "credentials"):
        monkeypatch.setenv("AWS_SDK_UA_APP_ID", namespace)  # Clients of its own: a throttled one stays slow.
    schedule = Schedule(seed, rig, namespace, aws, with_marts=has_marts(seed))
    if schedule.random.random() < 0.3 and not schedule.lake.is_wide:
        # Tiny tables then take the path of wide ones, at a fraction of the cost.
        monkeypatch.setattr("bridge.atlas.batches.NEW_ENTITIES_PER_REQUEST", 1)
        schedule.note("every table counts as wide")
    elif seed % 3 == 0:
        # A few new tables then take the path of many, where idle writers add the columns of some.
        monkeypatch.setattr("bridge.sync.writing.creating.SHARED_FROM", 1)
        monkeypatch.setattr("bridge.sync.writing.creating.batches", lambda plans, _, **__: ([plan] for plan in plans))
        schedule.lake.growth = 2
        schedule.note("new tables are shared among the writers")
    try:
        schedule.play(kind)
    finally:
        rig.calm()
        print(namespace, *schedule.lake.story, f"struck {schedule.struck} times", sep="\n")


@pytest.mark.parametrize("seed", [19, 28])
def test_the_outcome_equals_a_real_clean_load(seed, rig, namespace):
    """The other schedules compare with what the lake should give. This compares every attribute with a first load."""
    disturbed, clean = (Schedule(seed, rig, name) for name in (namespace, f"clean{namespace[2:]}"))
    disturbed.edit = lambda path: None
    disturbed.play(KINDS[kind_of(seed)])
    clean.world.publish(disturbed.states[-1])

    assert clean.sync().exit_status == 0

    assert content(rig.steward, namespace) == content(rig.steward, clean.namespace) != {}
