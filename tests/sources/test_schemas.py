import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.sources.shared.schemas import MAX_LENGTH, SchemaError, hive_columns, nested_columns
from bridge.sql.types import hive_type


def avro(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": value} for key, value in fields.items()]}


def types(schema, format, references=None):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return {".".join(column.path): column.type for column in nested_columns(text, format, references or {})}


def hive(schema, format):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return {column.name: column.type for column in hive_columns(text, format)}


ORDER = {
    **avro(
        "Order",
        id="long",
        total={"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2},
        at=["null", {"type": "long", "logicalType": "timestamp-millis"}],
        lines={"type": "array", "items": avro("Line", sku="string")},
        extras={"type": "map", "values": "Line"},
        state={"type": "enum", "name": "State", "symbols": ["NEW"]},
        parent=["null", "shop.Order"],
    ),
    "namespace": "shop",
}
PROTO = """
syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
option (my.file) = { a: "}" b { c: [1, 2] } };

message Line { string sku = 1; }

// A licence, which describes nothing.

message Order {
  // Who pays.
  string /* odd */ email = 0x1 [(x) = { doc: "a;b" }, // why
     deprecated = true];
  repeated Line lines = 2; // What was bought.
  map<int32, .shop.Line> extras = 3;
  oneof payment { Card card = 4; bool cash = 5; }
  google.protobuf.Timestamp message = 6;
  Order parent = 7;
  State state = 8;
  reserved 9 to 11;
  message Card { uint32 last4 = 1; }
  enum State { NEW = 0; }
}
service Orders { rpc Get (Order) returns (Order) {} }
"""


def test_avro_fields_at_every_depth():
    assert types(ORDER, "AVRO") == {
        "id": "long",
        "total": "decimal(10,2)",
        "at": "timestamp-millis | null",
        "lines": "array<shop.Line>",
        "lines.sku": "string",
        "extras": "map<string, shop.Line>",
        "extras.sku": "string",
        "state": "enum shop.State",
        "parent": "shop.Order | null",
    }


def test_avro_as_hive():
    assert list(hive(ORDER, "AVRO").values()) == [
        *("bigint", "decimal(10,2)", "timestamp", "array<struct<sku:string>>", "map<string,struct<sku:string>>"),
        *("string", "string"),
    ]


def test_union_branches_share_a_field_of_one_name():
    schema = [avro("A", id="int", a="string"), avro("B", id="string")]
    assert types(schema, "AVRO") == {"id": "int | string", "a": "string"}


def test_a_schema_without_fields_is_its_root():
    assert [(column.path, column.type) for column in nested_columns('"string"', "AVRO", root="key")] == [
        (("key",), "string")
    ]


def test_json_schema_with_references_and_combinations():
    schema = {
        "allOf": [{"$ref": "#/$defs/a~1b"}, {"properties": {"at": {"type": "string", "format": "date-time"}}}],
        "properties": {
            "children": {"type": "array", "items": {"$ref": "#"}},
            "pay": {"oneOf": [{"type": "null"}, {"$ref": "#card"}]},
            "by shop": {"type": "object", "additionalProperties": {"type": ["number", "null"]}},
            "remote": {"$ref": "https://schemas.invalid/x.json"},
        },
        "$defs": {
            "a/b": {"properties": {"id": {"type": "integer"}}},
            "card": {"$anchor": "card", "properties": {"a:b": {"type": "boolean"}}},
        },
    }
    assert hive(schema, "JSON") == {
        "children": "array<string>",
        "pay": "struct<`a:b`:boolean>",
        "by shop": "map<string,double>",
        "remote": "string",
        "id": "bigint",
        "at": "timestamp",
    }
    assert types(schema, "JSON")["pay.a:b"] == "boolean"


@pytest.mark.parametrize("text", [PROTO, "\ufeff" + PROTO.replace("\n", "\r\n")])
def test_protobuf_fields_and_comments(text):
    assert types(text, "PROTOBUF") == {
        "email": "string",
        "lines": "array<shop.Line>",
        "lines.sku": "string",
        "extras": "map<int32, shop.Line>",
        "extras.sku": "string",
        "card": "shop.Order.Card",
        "card.last4": "uint32",
        "cash": "bool",
        "message": "google.protobuf.Timestamp",
        "parent": "shop.Order",
        "state": "enum shop.Order.State",
    }
    columns = nested_columns(text, "PROTOBUF", root="value")
    docs = {column.name: column.description for column in columns if column.description}
    assert docs == {"email": "Who pays.\nodd", "lines": "What was bought."}
    assert hive(text, "PROTOBUF")["message"] == "timestamp"


def test_protobuf_groups():
    text = "message M { repeated group Result = 1 { required string url = 2; } }"
    assert types(text, "PROTOBUF") == {"result": "array<M.Result>", "result.url": "string"}


@pytest.mark.parametrize(
    ("format", "text", "references"),
    [
        ("AVRO", avro("M", home="geo.Address"), {"geo.Address": json.dumps(avro("geo.Address", city="string"))}),
        ("JSON", {"properties": {"home": {"$ref": "a.json"}}}, {"a.json": '{"properties":{"city":{"type":"string"}}}'}),
        (
            "PROTOBUF",
            'import "a.proto"; message M { geo.Address home = 1; }',
            {"a.proto": "package geo; message Address { string city = 1; }"},
        ),
    ],
)
def test_referenced_schemas_are_expanded(format, text, references):
    assert types(text, format, references)["home.city"] == "string"


def doubling(levels):
    schema = avro("T0", leaf="int")
    for level in range(1, levels):
        schema = avro(f"T{level}", left=schema, right=f"T{level - 1}")
    return schema


@pytest.mark.parametrize(
    ("format", "schema", "message"),
    [
        ("XML", "<a/>", "none of AVRO"),
        ("AVRO", "{", "not valid JSON.*line 1"),
        ("AVRO", avro("M", a="Nope"), "'Nope', which nothing defines"),
        ("AVRO", {"type": "record", "name": "M"}, "no list of fields"),
        ("AVRO", doubling(40), "expands to more than"),
        ("AVRO", "[" * 100_000, "nested deeper"),
        ("AVRO", " " * (MAX_LENGTH + 1), "longer than"),
        ("AVRO", avro("M", **{"a" * 256: "int"}), "field name longer"),
        ("JSON", {"$ref": "#/nope"}, "does not define"),
        ("JSON", '{"items":' * 150 + "{}" + "}" * 150, "nested deeper"),
        ("PROTOBUF", "message M {\n string a 1; }", "line 2: expected a field"),
        ("PROTOBUF", "message M { string a = 1;", "ends inside"),
        ("PROTOBUF", "/* " * 100_000, "not closed"),
        ("PROTOBUF", "message M {" * 500, "nested deeper"),
        ("PROTOBUF", "message M { Nope a = 1; }", "nothing defines"),
        ("PROTOBUF", "", "defines no message"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_schemas_name_their_fault(format, schema, message):
    with pytest.raises(SchemaError, match=message):
        types(schema, format)


WORDS = st.sampled_from(
    ["type", "name", "fields", "items", "values", "record", "array", "map", "enum", "int", "null", "string", "object"]
) | st.sampled_from(["properties", "$ref", "#", "oneOf", "allOf", "logicalType", "decimal", "namespace", "a.b"])
DOCUMENTS = st.recursive(
    WORDS | st.none() | st.integers(0, 3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=15,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(DOCUMENTS, st.sampled_from(["AVRO", "JSON"]))
def test_any_document_gives_distinct_columns_or_a_schema_error(document, format):
    try:
        columns = nested_columns(json.dumps(document), format)
    except SchemaError:
        return
    assert len({column.path for column in columns}) == len(columns)
    assert all(hive_type(spelled) == spelled for spelled in hive(json.dumps(document), format).values())


TAGGED_PROTOBUF = """
syntax = "proto3";
import "confluent/meta.proto";
message User {
  message Home { string city = 1 [(confluent.field_meta) = { tags: "PII" }]; }
  repeated string email = 1 [deprecated = true, (confluent.field_meta).tags = "PII", /* ] */
                             (confluent.field_meta).tags = 'GDPR', json_name = "mail"];
  Home home = 2 [(confluent.field_meta) = {
    doc: "no tag" params: [{key: "tags", value: "no"}], rules: [{tags: ["no"]}], tags: ["Place", " "]
  }];
  int64 id = 3 [(other.meta).tags = "no"];
}
"""
TAGGED_AVRO = {
    **avro("User"),
    "fields": [
        {"name": "email", "type": ["null", "string"], "confluent:tags": ["PII", "GDPR"]},
        {
            "name": "home",
            "type": {**avro("Home"), "fields": [{"name": "city", "type": "string", "confluent:tags": ["PII"]}]},
            "confluent:tags": "Place",
        },
        {"name": "id", "type": "long", "confluent:tags": [None, 1, {}]},
    ],
}
TAGGED_JSON = {
    "definitions": {"secret": {"type": "string", "confluent:tags": ["PII"]}},
    "properties": {
        "email": {"oneOf": [{"type": "null"}, {"$ref": "#/definitions/secret"}], "confluent:tags": ["GDPR"]},
        "home": {"properties": {"city": {"items": {"$ref": "#/definitions/secret"}}}, "confluent:tags": ["Place"]},
        "id": {"type": "integer"},
    },
}


@pytest.mark.parametrize(
    ("text", "format"),
    [(TAGGED_PROTOBUF, "PROTOBUF"), (json.dumps(TAGGED_AVRO), "AVRO"), (json.dumps(TAGGED_JSON), "JSON")],
    ids=["protobuf", "avro", "json"],
)
def test_confluent_tags_are_tags_of_their_own_kind(text, format):
    columns = nested_columns(text, format)

    tags = {".".join(column.path): [tag.key for tag in column.tags] for column in columns}
    assert tags == {"email": ["GDPR", "PII"], "home": ["Place"], "home.city": ["PII"], "id": []}
    assert {tag.kind for column in columns for tag in column.tags} == {"confluent-tag"}


@pytest.mark.parametrize(
    ("schema", "format", "pattern", "expected"),
    [
        (TAGGED_AVRO, "AVRO", "**.city", {"value.home.city"}),
        (TAGGED_AVRO, "AVRO", "**User.*", {"value.email", "value.home", "value.id"}),
        (TAGGED_AVRO, "AVRO", "**.i?", {"value.id"}),
        (TAGGED_AVRO, "AVRO", "city", set()),
        (TAGGED_JSON, "JSON", "$.home.city", {"value.home.city"}),
        (TAGGED_JSON, "JSON", "$.*", {"value.email", "value.home", "value.id"}),
        (TAGGED_JSON, "JSON", "**?" * 200 + "x", set()),
        ("package shop; message User { string ssn = 1; int64 id = 2; }", "PROTOBUF", "shop.User.ssn", {"value.ssn"}),
    ],
)
def test_a_subjects_metadata_tags_the_fields_that_its_pattern_names(schema, format, pattern, expected):
    text = schema if isinstance(schema, str) else json.dumps(schema)

    columns = nested_columns(text, format, root="value", tags={pattern: ["Secret"]})

    assert {".".join(column.path) for column in columns if "Secret" in [tag.key for tag in column.tags]} == expected
