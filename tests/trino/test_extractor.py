"""Twins that Atlas's Trino extractor wrote are adopted, and their links carry nothing back."""

import pytest

from tests.sync.builders import tags
from tests.trino.extractor import await_propagated, extract, propagation
from tests.trino.world import PII, SPREADING_PII, column


@pytest.fixture
def world(world):
    world.add("people", column("id", stable_id="1"), column("email", stable_id="2"))
    world.sync()
    extract(world, "people", "id", "email")
    return world


def test_its_entities_are_used_and_never_deleted(world, atlas, masked, assert_settled):
    before = world.twin("people.email")
    world.add("people", "id", column("email", PII))

    assert world.sync().counts["trino_entities_added"] == 0

    assert masked("people.email", "people.id") == {"people.email"}
    assert atlas.get("trino_catalog", world.name("hive"))["attributes"]["connectorType"] == "iceberg"
    assert_settled()
    del world.tables["db"]["people"]
    world.sync()
    assert (world.twin("people.email")["attributes"], world.held("people.email")) == (before["attributes"], set())
    assert_settled()


def test_a_twin_of_ours_that_it_has_taken_up_stays(world, assert_settled):
    world.add("pay", column("sum", PII))
    world.sync()
    extract(world, "pay", "sum")
    world.sync()
    assert propagation(world, "pay.sum") == "ONE_TO_TWO"

    del world.tables["db"]["pay"]
    world.sync()

    assert world.held("pay.sum") == set()
    assert_settled()


def test_nothing_flows_back_once_a_sync_has_seen_the_links(world, atlas, assert_settled):
    world.sync()
    extract(world, "people", "id", "email")

    atlas.add_classification(world.twin("people.id"), "OnlyInTrino", propagate=True)
    world.classify("people.id", "FromHive", propagate=True)

    assert {propagation(world, path) for path in ("", "people", "people.id", "people.email")} == {"ONE_TO_TWO"}
    await_propagated(atlas, world.twin("people.id"), {"FromHive"})
    assert world.inherited("people.id") == set()
    world.sync()
    assert world.held("people.id") == {"OnlyInTrino", "FromHive"}
    assert_settled()


def test_a_link_that_hive_owes_a_classification_to_is_left_with_a_warning(world, atlas, masked):
    atlas.add_classification(world.twin("people.email"), "PII", propagate=True)
    await_propagated(atlas, world.entity("people.email"), {"PII"})

    (warning,) = world.sync().warnings

    assert "db.people.email passes a classification back to Hive" in warning.cause
    assert (propagation(world, "people.email"), masked("people.email")) == ("BOTH", {"people.email"})
    atlas.remove_classification(world.twin("people.email"), "PII")
    await_propagated(atlas, world.entity("people.email"), set())
    assert world.sync().warnings == []
    assert (propagation(world, "people.email"), masked("people.email")) == ("ONE_TO_TWO", set())


def test_a_link_does_not_bring_a_renamed_column_s_tag_to_its_old_name(world, atlas, masked, assert_settled):
    world.add("people", column("id", stable_id="1"), column("email", SPREADING_PII, stable_id="2"))
    world.sync()
    atlas.add_label(world.twin("people.email"), "gold")
    await_propagated(atlas, world.twin("people.email"), {"PII"})
    columns = column("mail", SPREADING_PII, stable_id="2"), column("email", tags(tier="raw"), stable_id="3")
    world.add("people", column("id", stable_id="1"), *columns)

    world.sync()

    assert masked("people.mail", "people.email") == {"people.mail"}
    assert atlas.labels(world.twin("people.mail")) == {"gold"}
    assert_settled()


def test_a_column_that_becomes_a_partition_key_stays_masked(world, masked, assert_settled):
    world.add("people", "id", column("email", SPREADING_PII))
    world.sync()
    world.add("people", "id", column("email", SPREADING_PII, partition_key=True))

    world.sync()

    assert masked("people.email") == {"people.email"}
    assert_settled()
    world.add("people", "id", column("email", partition_key=True))
    world.sync()
    assert masked("people.email") == set()
