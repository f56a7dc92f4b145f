import json

import boto3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model import Gone, Reference, SourceError, Unreadable
from bridge.sandbox.processes import free_port
from bridge.sources.kafka.shape import KafkaNaming
from tests.support.kafka import PASSWORD, kafka_server
from tests.support.reading import ask, column_types, open_source, read_tables, remarks, synced
from tests.support.schema_registry import FakeRegistry, avro_record

pytestmark = pytest.mark.server
ORDER = avro_record("Order", id="long", buyer=avro_record("Buyer", email="string"))


@pytest.fixture(scope="module")
def broker():
    with kafka_server() as server:
        yield server


@pytest.fixture
def kafka(broker):
    broker.reset()
    broker.create("shop.orders", 3, {"retention.ms": "5400000", "retention.bytes": "1000000"})
    return broker


@pytest.fixture
def registry():
    with FakeRegistry() as fake:
        fake.register("shop.orders-key", '"string"')
        fake.register("shop.orders-value", ORDER)
        yield fake


@pytest.fixture
def source(kafka, registry):
    return lambda **more: open_source(kafka.settings("prod", **{"registry": {"url": registry.url}, **more}))


def test_a_topic_with_its_schemas(source):
    topic = read_tables(source(), "prod")["shop.orders"]
    assert topic.attributes == {
        "topic": "shop.orders",
        "uri": "shop.orders",
        "partitionCount": 3,
        "replicationFactorLocal": 1,
        "retentiontimeLocalInHrs": 2,
        "retentionBytesLocal": 1000000,
    }
    assert column_types(topic) == {
        "key": "string",
        "value": "Order",
        "value.id": "long",
        "value.buyer": "Buyer",
        "value.buyer.email": "string",
    }
    assert remarks(source()) == ["1 topic", None]


def test_a_compacted_topic_keeps_its_data_and_without_a_schema_its_fields(kafka, source):
    kafka.create("state", config={"cleanup.policy": "compact"})
    topic = ask(source(), "prod", "state")
    assert (topic.attributes["retentiontimeLocalInHrs"], topic.all_columns) == (-1, False)


def test_patterns_name_topics_and_internal_ones_are_left_out(kafka, source):
    kafka.create("_schemas")
    kafka.create("shop.tmp")
    assert set(read_tables(source(), "prod")) == {"shop.orders", "shop.tmp"}
    assert set(read_tables(source(include="shop.*", exclude="*.tmp"), "prod")) == {"shop.orders"}
    assert "_schemas" in read_tables(source(internal_topics=True), "prod")


def test_references_are_followed_to_any_depth(registry, source):
    registry.register("geo/point.proto", "message Point { double lat = 1; }", "PROTOBUF")
    address = 'import "point.proto"; message Address { Point at = 1; }'
    registry.register("address", address, "PROTOBUF", {"point.proto": "geo/point.proto"})
    registry.register("Sale", 'import "a.proto"; message Sale { Address to = 1; }', "PROTOBUF", {"a.proto": "address"})
    topic = ask(source(subjects={"shop.orders-value": "Sale"}), "prod", "shop.orders")
    assert column_types(topic)["value.to.at.lat"] == "double"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("denied", "403"), ("down", "cannot be reached"), ("wrong url", "404"), ("invalid", "version 2: the schema")],
)
def test_a_schema_that_cannot_be_read_makes_the_topic_unreadable(registry, source, fault, cause):
    url = {"down": f"http://127.0.0.1:{free_port()}", "wrong url": f"{registry.url}/ui"}.get(fault, registry.url)
    if fault == "denied":
        registry.denied.add("shop.orders-value")
    if fault == "invalid":
        registry.register("shop.orders-value", "{")
    assert cause in ask(source(registry={"url": url}), "prod", "shop.orders").cause


@pytest.mark.parametrize("operation", ["DESCRIBE", "DESCRIBE_CONFIGS"])
def test_a_denied_topic_is_not_gone(kafka, source, operation):
    kafka.add_acl("shop.orders", operation, "DENY")
    answer = ask(source(), "prod", "shop.orders")
    assert isinstance(answer, Unreadable) and "Allow Describe" in answer.cause


def test_a_deleted_topic_is_gone_and_asking_does_not_create_it(kafka, source):
    before = ask(source(), "prod", "shop.orders")
    kafka.delete("shop.orders")
    assert ask(source(), "prod", "shop.orders") == Gone("shop.orders")
    assert not kafka.topics()
    kafka.create("shop.orders")
    assert ask(source(), "prod", "shop.orders").incarnation not in (before.incarnation, None)


def test_a_wrong_password_is_named_and_not_quoted(kafka):
    settings = kafka.settings("prod", timeout="2s")
    settings["client"]["sasl.password"] = f"wrong-{PASSWORD}"
    with pytest.raises(SourceError, match="Authentication failed") as error:
        remarks(open_source(settings))
    assert PASSWORD not in str(error.value)


def test_schemas_from_glue(source, aws):
    glue = boto3.client("glue")
    glue.create_registry(RegistryName="events")
    definition = json.dumps({"type": "object", "properties": {"id": {"type": "integer"}}})
    glue.create_schema(
        RegistryId={"RegistryName": "events"},
        SchemaName="shop.orders",
        DataFormat="JSON",
        Compatibility="NONE",
        SchemaDefinition=definition,
    )
    topic = ask(source(registry=None, glue_registry={"name": "events"}), "prod", "shop.orders")
    assert column_types(topic) == {"value": "object", "value.id": "integer"}
    assert isinstance(ask(source(registry=None, glue_registry={"name": "nope"}), "prod", "shop.orders"), Unreadable)


def test_openlineage_names():
    source = open_source({"type": "kafka", "namespace": "prod", "bootstrap_servers": "a:9092,B:9093"})
    owned = [source.owns(Reference("kafka", place, ("t",))) for place in ("a", "b:9093", "b:9092", "c:9092")]
    assert owned == [True, True, False, False]
    assert source.address(("shop.orders",)) == source.address(("prod", "shop.orders")) == ("prod", "shop.orders")


FIELDS = st.tuples(st.text("a.", min_size=1, max_size=3), st.lists(st.text("a.`#", min_size=1, max_size=3)).map(tuple))


@given(st.sets(FIELDS, max_size=40))
def test_no_two_fields_or_topics_share_a_name(fields):
    assert len({KafkaNaming("prod").qualified_name("prod", *field) for field in fields}) == len(fields)


def test_in_atlas_fields_are_on_a_schema_tab_and_keep_their_tags(kafka, registry, atlas, atlas_settings, namespace):
    events = kafka.settings(namespace, registry={"url": registry.url})
    synced(atlas_settings, events=events)
    assert atlas.get("kafka_topic", f"shop.orders@{namespace}")["attributes"]["partitionCount"] == 3
    email = atlas.get("kafka_field", f"shop.orders#value.buyer.email@{namespace}")
    atlas.add_classification(email, "ByHand")

    order = avro_record("Order", buyer=avro_record("Buyer", email="string"), at="int")
    order["fields"][0]["type"]["fields"][0]["confluent:tags"] = ["PII"]
    registry.register("shop.orders-value", order, tags={"**.email": ["GDPR"]})
    synced(atlas_settings, events=events)
    schema = atlas.get("kafka_schema", f"shop.orders#schema.value@{namespace}")
    tab = schema["attributes"][atlas.typedef("kafka_schema")["options"]["schemaElementsAttribute"]]
    fields = [atlas.by_guid(field["guid"]) for field in tab]
    shown = [field["attributes"]["name"] for field in fields if field["status"] == "ACTIVE"]
    arranged = sorted if atlas.has_tasks else list  # Atlas 2.5 does not keep the order of a list that has changed.
    assert arranged(shown) == arranged(["value", "value.buyer", "value.buyer.email", "value.at"])
    assert atlas.get("kafka_field", f"shop.orders#value.id@{namespace}") is None
    assert atlas.classifications(email).keys() == {"ByHand", "tag_pii", "tag_gdpr"}
    assert not synced(atlas_settings, events=events).changes


def test_in_atlas_declared_lineage_finds_a_nested_field(kafka, registry, tmp_path, atlas, atlas_settings, namespace):
    job = {
        "from": f"kafka://127.0.0.1:{kafka.port}/shop.orders",
        "to": "declared/crm/contacts",
        "columns": {"email": "value.buyer.email"},
    }
    systems = {"crm": {"datasets": {"contacts": {"fields": {"email": "string"}}}}}
    (tmp_path / "assets.yaml").write_text(json.dumps({"systems": systems, "lineage": {"consumer": job}}))
    declared = {"type": "file", "namespace": namespace, "path": str(tmp_path / "assets.yaml")}
    synced(atlas_settings, declared=declared, events=kafka.settings(namespace, registry={"url": registry.url}))
    email = f"crm.contacts.email@{namespace}"
    assert atlas.lineage(atlas.get("declared_field", email)) == {(f"shop.orders#value.buyer.email@{namespace}", email)}
