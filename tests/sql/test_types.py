import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.sql.types import (
    MAX_DEPTH,
    MAX_LENGTH,
    UNKNOWN,
    hive_type,
    hive_type_from_spark,
    hive_type_from_trino,
    same_type,
)

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("array <string>", "array<string>"),
        ("array < struct < sku: string , grossKg: DOUBLE > >", "array<struct<sku:string,grossKg:double>>"),
        ("DECIMAL(12, 3)", "decimal(12,3)"),
        ("decimal", "decimal(10,0)"),
        ("NUMERIC(5)", "decimal(5,0)"),
        (" INTEGER\n", "int"),
        ("DOUBLE  PRECISION", "double"),
        ("struct<sensor:STRING,val:uniontype<int, string>>", "struct<sensor:string,val:uniontype<int,string>>"),
        (
            "struct<First Name : STRING,`a:b`:INT,`c`:int,$d-e:int>",
            "struct<`First Name`:string,`a:b`:int,c:int,`$d-e`:int>",
        ),
    ],
)
def test_hive_spelling(written, canonical):
    assert hive_type(written) == canonical


@pytest.mark.parametrize(
    "text", ["", "struct<>", "Fathoms", "ARRAY<struct<a:int", "MAP<int>", "ARRAY<int,int>", "INT x", "ARRAY<int>>"]
)
def test_invalid_types_stay_as_written(text):
    assert hive_type(text) == text


@pytest.mark.parametrize(
    ("trino", "hive"),
    [
        ("varchar", "string"),
        ("varchar(12)", "varchar(12)"),
        ("timestamp(6) with time zone", "timestamp"),
        ("array(uuid)", "array<uuid>"),
        ("row(varchar, timestamp with time zone)", "struct<field0:string,field1:timestamp>"),
        ('row(date date, "a""b" real)', 'struct<date:date,`a"b`:float>'),
        ("interval day to second", "interval day to second"),
        ("array<INTEGER>", "array<int>"),
        ("row(a varchar", "row(a varchar"),
    ],
)
def test_trino_spelling(trino, hive):
    assert hive_type_from_trino(trino) == hive


@pytest.mark.parametrize("node", [None, 3, "", [], {"type": "array"}, {"type": "struct", "fields": [{"name": 1}]}])
def test_malformed_spark_type_is_unknown(node):
    assert hive_type_from_spark(node) == UNKNOWN


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("struct<grossKg:double>", "struct<grosskg:double>", True),
        ("uniontype<int,string>", "struct<tag:tinyint,field0:int,field1:string>", True),
        ("string", "uuid", True),
        ("struct<a:int>", "struct<b:int>", False),
        ("varchar(3)", "varchar(4)", False),
        ("int", "bigint", False),
        ("fathoms", "leagues", False),
        (None, "int", False),
        (None, None, True),
    ],
)
def test_same_type(a, b, same):
    assert same_type(a, b) is same
    assert same_type(b, a) is same


def test_limits():
    def nested(depth):
        return "ARRAY<" * depth + "INT" + ">" * depth

    assert hive_type(nested(MAX_DEPTH)) == nested(MAX_DEPTH).lower()
    assert same_type(nested(MAX_DEPTH), nested(MAX_DEPTH).lower())
    assert hive_type(nested(MAX_DEPTH + 1)) == nested(MAX_DEPTH + 1)
    assert hive_type("INT" + " " * MAX_LENGTH).startswith("INT ")
    node = "long"
    for _ in range(5000):
        node = {"type": "array", "elementType": node}
    assert hive_type_from_spark(node) == UNKNOWN


# Each example is one type in four spellings: canonical, untidy Hive, Trino, Spark.
def array_of(item):
    return f"array<{item[0]}>", f"ARRAY < {item[1]} >", f"array({item[2]})", {"type": "array", "elementType": item[3]}


def map_of(key, value):
    spark = {"type": "map", "keyType": key[3], "valueType": value[3]}
    return f"map<{key[0]},{value[0]}>", f"Map<{key[1]} , {value[1]}>", f"map({key[2]}, {value[2]})", spark


def as_hive_needs(name):
    return name if name.isascii() and name.replace("_", "a").isalnum() and not name.isdigit() else f"`{name}`"


def struct_of(fields):
    return (
        "struct<" + ",".join(f"{as_hive_needs(name)}:{member[0]}" for name, member in fields) + ">",
        "STRUCT< " + ", ".join(f"`{name}` : {member[1]}" for name, member in fields) + ">",
        "row(" + ", ".join(f'"{name}" {member[2]}' for name, member in fields) + ")",
        {"type": "struct", "fields": [{"name": name, "type": member[3]} for name, member in fields]},
    )


spellings = st.recursive(
    st.sampled_from(
        [
            ("int", "Integer", "integer", "integer"),
            ("bigint", "BIGINT", "bigint", "long"),
            ("tinyint", "TINYINT", "tinyint", "byte"),
            ("float", "FLOAT", "real", "float"),
            ("string", "String", "varchar", "string"),
            ("binary", "BINARY", "varbinary", "binary"),
            ("timestamp", "TIMESTAMP", "timestamp(3)", "timestamp"),
            ("decimal(9,2)", "DECIMAL (9, 2)", "decimal(9, 2)", "decimal(9,2)"),
        ]
    ),
    lambda inner: (
        st.builds(array_of, inner)
        | st.builds(map_of, inner, inner)
        | st.builds(struct_of, st.lists(st.tuples(st.text("aB_é(", min_size=1), inner), min_size=1, max_size=3))
    ),
    max_leaves=8,
)


@seeded
@given(spellings)
def test_every_source_gives_one_spelling(example):
    canonical, hive, trino, spark = example
    assert hive_type(hive) == hive_type_from_trino(trino) == hive_type_from_spark(spark) == canonical
    assert same_type(canonical, hive_type_from_trino(trino.lower()))


@settings(seeded, max_examples=300)
@given(
    st.lists(st.sampled_from([*'<>(),:` "1é\n', "STRUCT<", "array<", "map", "row(", "INT", "a:", "decimal"])).map(
        "".join
    )
)
def test_any_text_gives_a_stable_answer(text):
    once = hive_type(text)
    assert hive_type(once) == once
    assert same_type(text, once)
    assert bool(hive_type_from_trino(text)) == bool(text)
