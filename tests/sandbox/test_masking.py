"""Ranger's policy engine, over the tags that the model of tagsync holds."""

import pytest

from tests.support.atlas_topic import notification
from tests.support.ranger_policies import service_policies


def tag(tagsync, type_name, name, classification="PII"):
    """Notify the model directly, since Atlas 2.1 has no Trino types."""
    entity = {"typeName": type_name, "guid": name, "attributes": {"qualifiedName": f"{name}@{tagsync.namespace}"}}
    tagsync.apply(notification("ENTITY_CREATE", {**entity, "classifications": [{"typeName": classification}]}))


def test_a_column_is_masked_while_atlas_classifies_it(atlas, masking, namespace):
    table = {"guid": atlas.create("hive_table", f"crm.people@{namespace}")["guid"], "typeName": "hive_table"}
    column = atlas.create("hive_column", f"crm.people.email@{namespace}", {"table": table}, type="string")
    assert not masking.hive(namespace, "crm.people.email")

    atlas.add_classification(column, "PII")
    assert masking.hive(namespace, "crm.people.email")
    assert not masking.hive(namespace, "crm.people.id")
    assert not masking.hive(f"{namespace}_eu", "crm.people.email")
    assert not masking.trino(namespace, "hive.crm.people.email")

    atlas.remove_classification(column, "PII")
    assert not masking.hive(namespace, "crm.people.email")


def test_trino_has_tags_of_its_own(tagsync, masking, namespace):
    tag(tagsync, "trino_column", "hive.crm.people.email")
    assert masking.trino(namespace, "hive.crm.people.email")
    assert not masking.trino(namespace, "iceberg.crm.people.email")
    assert not masking.hive(namespace, "crm.people.email")


@pytest.mark.parametrize(
    ("stored", "classification", "column", "is_masked"),
    [
        ("phone#1", "PII", "phone#1", True),
        ("`phone#1`", "PII", "phone#1", False),
        ("a.b", "PII", "a.b", False),
        ("größe", "PII", "größe", True),
        ("email", "Confidential", "email", False),
    ],
)
def test_only_pii_under_the_plain_name_is_masked(
    stored, classification, column, is_masked, tagsync, masking, namespace
):
    tag(tagsync, "hive_column", f"crm.people.{stored}", classification)
    assert masking.hive(namespace, f"crm.people.{column}") is is_masked


@pytest.mark.server
def test_a_failure_of_the_engine_is_no_verdict(policy_engine):
    with pytest.raises(AssertionError, match=r"(?s)no verdict.*tagVersion"):
        policy_engine.is_masked(service_policies("ns_hive", "hive"), {"tagVersion": "new"}, {"database": "crm"})
