"""`forget` takes the twins along with their Hive entities."""

import pytest

from tests.forget.test_forget import GROUP, forget
from tests.trino.world import PII, column


@pytest.fixture
def world(world):
    world.add("people", column("email", PII), column("phone", PII))
    world.add("pay", column("sum", PII))
    world.sync()
    return world


def test_released_twins_keep_their_classifications_even_if_the_config_has_lost_trino(world, atlas):
    world.trino = []

    done = forget(world, "mem/db/people").done

    managed = [GROUP in atlas.business_metadata(world.twin(path)) for path in ("people.email", "people", "pay", "")]
    assert (done, managed) == ({"table_released": 1, "trino_entity_released": 3}, [False, False, True, True])
    assert world.held("people.email") == {"PII"}


def test_deleting_spares_a_twin_with_people_s_work_and_those_above_it(world, atlas):
    atlas.add_label(world.twin("people.phone"), "gold")

    done = forget(world, "mem", delete=True).done

    assert (done["trino_entity_deleted"], done["trino_entity_released"]) == (3, 3)
    paths = ("", "people", "people.phone", "people.email", "pay", "pay.sum")
    assert [path for path in paths if world.twin(path)] == ["", "people", "people.phone"]
