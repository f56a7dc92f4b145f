"""The model of tagsync: first its rules, on notifications made here, and then following a real Atlas."""

import pytest

from bridge.sandbox.atlas import Sandbox
from tests.support.atlas_topic import AtlasTopic, notification
from tests.support.tagsync import Tagsync
from tests.support.tagsync_comparison import Comparison
from tests.support.tagsync_mapping import resource_of


@pytest.mark.parametrize(
    ("type_name", "name", "expected"),
    [
        ("hive_db", "crm@ns", "ns_hive:crm"),
        ("hive_column", "crm.people.a#b@c@ns", "ns_hive:crm.people.a#b@c"),
        ("hive_column", "crm.people.contact.phone@ns", "ns_hive:crm.people.contact"),
        ("hive_column", "crm.people@ns", "None"),
        ("hive_table", "crm.people", "None"),
        ("trino_column", "hive.crm.people.email@prod", "prod_trino:hive.crm.people.email"),
        ("trino_column", "hive.crm.people.contact.phone@prod", "None"),
        ("kafka_topic", "crm.people@ns", "ns_kafka:crm.people"),
        ("rdbms_column", "crm.people.email@ns", "None"),
    ],
)
def test_the_resource_of_a_name(type_name, name, expected):
    assert str(resource_of(type_name, name)) == expected


CREATED = ("ENTITY_CREATE", "1", "a@ns", "PII")


@pytest.mark.parametrize(
    ("steps", "expected", "dropped"),
    [
        pytest.param([("ENTITY_UPDATE", "1", "b@ns", "PII")], {"b": "PII"}, 0, id="a rename"),
        pytest.param([("ENTITY_UPDATE", "1", "b@ns")], {"a": "PII"}, 0, id="an update with no classification"),
        pytest.param([("CLASSIFICATION_DELETE", "1", "a@ns")], {}, 0, id="the last classification goes"),
        pytest.param([("ENTITY_UPDATE", "1", "a@ns#1", "PII")], {"a": "PII"}, 1, id="an unknown service"),
        pytest.param([("ENTITY_DELETE", "1", "a@ns#1")], {}, 0, id="a delete by guid"),
        pytest.param([("ENTITY_DELETE", "2", "a@ns")], {}, 0, id="a delete by name"),
        pytest.param(
            [("ENTITY_CREATE", "2", "b@ns", "Secret"), ("ENTITY_UPDATE", "2", "a@ns", "Secret")],
            {"a": "PII", "b": "Secret"},
            1,
            id="a name that is taken",
        ),
        pytest.param(
            [("ENTITY_CREATE", "2", "a@ns", "Secret"), ("ENTITY_UPDATE", "1", "b@ns", "PII")],
            {"b": "PII"},
            0,
            id="a match by name keeps the first guid",
        ),
    ],
)
def test_what_admin_holds_after_a_tagged_database_changes(steps, expected, dropped):
    model = Tagsync(None, "ns")
    for operation, guid, name, *tags in [CREATED, *steps]:
        entity = {"typeName": "hive_db", "guid": guid, "attributes": {"qualifiedName": name}}
        model.apply(notification(operation, {**entity, "classifications": [{"typeName": tag} for tag in tags]}))
    held = {resource.elements[0][1]: tag.type for resource, (tag,) in model.store.tags().items()}
    assert (held, len(model.dropped)) == (expected, dropped)


def test_an_atlas_with_no_broker_is_explained():
    with pytest.raises(AssertionError, match="set ATLAS_BRIDGE_TEST_KAFKA"):
        AtlasTopic(Sandbox("http://127.0.0.1:0"))


def held(tagsync):
    tagsync.catch_up()
    return {str(key).partition(":")[2]: sorted(map(str, tags)) for key, tags in tagsync.store.tags().items()}


def test_it_follows_direct_propagated_and_inherited_classifications(atlas, tagsync, namespace):
    source, copy = (atlas.create("hive_table", f"crm.{name}@{namespace}") for name in ("people", "copy"))
    ends = {"inputs": [{"guid": source["guid"]}], "outputs": [{"guid": copy["guid"]}]}
    atlas.create("Process", f"copying@{namespace}", **ends)
    atlas.define_classification("ModelParent", ["level"])
    atlas.define_classification("ModelChild", ["kind"], parent="ModelParent")
    atlas.add_classification(source, "ModelChild", {"level": "high", "kind": "email"}, propagate=True)

    tags = ["ModelChild(kind=email, level=high)", "ModelParent(level=high)"]
    assert held(tagsync) == {"crm.people": tags, "crm.copy": tags}
    assert tagsync.differences() == []

    atlas.remove_classification(source, "ModelChild")
    assert held(tagsync) == {}
    assert tagsync.differences() == []


def test_missing_changed_and_stale_tags_are_differences(atlas, tagsync, namespace):
    new, changed, gone = (atlas.create("hive_table", f"crm.{name}@{namespace}_eu") for name in ("a", "b", "c"))
    atlas.add_classification(changed, "ModelParent", {"level": "low"})
    atlas.add_classification(gone, "ModelParent", {"level": "low"})
    with tagsync.paused():
        atlas.add_classification(new, "ModelParent", {"level": "low"})
        raised = {"typeName": "ModelParent", "attributes": {"level": "high"}, "propagate": False}
        atlas.call("PUT", f"entity/guid/{changed['guid']}/classifications", [raised], status=204)
        atlas.delete(gone)
        assert tagsync.differences(patience=0) == [
            f"{namespace}_eu_hive:crm.a: Atlas has ModelParent(level=low), Ranger has no tags",
            f"{namespace}_eu_hive:crm.b: Atlas has ModelParent(level=high), Ranger has ModelParent(level=low)",
            f"{namespace}_eu_hive:crm.c: Atlas has no such entity, Ranger has ModelParent(level=low)",
        ]
        assert tagsync.differences(f"{namespace}_us") == []
    assert tagsync.differences() == []


def test_a_refused_upload_is_lost_for_good_even_where_search_lags(atlas, tagsync, namespace, monkeypatch):
    monkeypatch.setattr(Comparison, "_search", lambda self: [])
    tagsync.remove_service(f"{namespace}_hive")
    atlas.add_classification(atlas.create("hive_table", f"crm.people@{namespace}"), "PII")
    tagsync.add_service(f"{namespace}_hive")
    with pytest.raises(AssertionError, match=r"(?s)crm\.people: Atlas has PII, Ranger has no tags.*no service"):
        tagsync.assert_in_step()


def test_a_dotted_name_counts_only_where_it_tags_another_resource(atlas, tagsync, namespace):
    atlas.add_classification(atlas.create("hive_table", f"crm.people.old@{namespace}"), "PII")
    assert tagsync.differences() == []
    atlas.create("hive_table", f"crm.people@{namespace}")
    assert tagsync.differences(patience=0) == [f"{namespace}_hive:crm.people: Atlas has no tags, Ranger has PII"]
