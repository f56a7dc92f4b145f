import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.context.report import Change, Detail
from bridge.model import Scope
from bridge.sql.widening import is_widening

WIDENINGS = [
    ("int", "bigint"),
    ("smallint", "INT8"),
    ("Int8", "Int16"),
    ("UInt32", "Int64"),
    ("int(10) unsigned", "bigint(20)"),
    ("INT64", "NUMERIC"),
    ("NUMERIC", "BIGNUMERIC"),
    ("int", "decimal(12,2)"),
    ("int", "double"),
    ("real", "double precision"),
    ("decimal(10,2)", "numeric(13, 3)"),
    ("character varying(20)", "varchar(40)"),
    ("varchar(20)", "text"),
    ("STRING(10)", "STRING"),
    ("timestamp(3) with time zone", "timestamptz(6)"),
    ("integer[]", "bigint[]"),
    ("Int32", "LowCardinality(Nullable(Int64))"),
    ("enum('a','b,c')", "enum('a','b,c','d')"),
    ("struct<a:int>", "struct<a:bigint,b:string>"),
    ("struct<`a:b`:int,c:int>", "struct<`a:b`:int,new:date,C:int>"),
    ("array<struct<a b:int>>", "array<struct<a b:int,c:map<string,int>>>"),
    ("map<string,struct<a:int>>", "map<string,struct<a:int,b:int>>"),
    ("STRUCT<a INT64>", "STRUCT<a INT64, b STRING>"),
    ("Tuple(a Decimal(9, 2))", "Tuple(a Decimal(18, 2), b String)"),
]
NEITHER = [
    ("int", "string"),
    ("bigint", "double"),
    ("int", "int unsigned"),
    ("bigint", "decimal(18,0)"),
    ("decimal(10,2)", "decimal(10,4)"),
    ("date", "timestamp"),
    ("timestamp", "timestamp with time zone"),
    ("DateTime64(3, 'UTC')", "DateTime64(6, 'Asia/Tokyo')"),
    ("int", "array<int>"),
    ("struct<a:int>", "struct<b:int>"),
    ("struct<a:int,b:int>", "struct<b:int,a:int>"),
    ("struct<a:bigint>", "struct<a:int,b:int>"),
    ("unknown", "int"),
    (None, "int"),
]


@pytest.mark.parametrize(("narrow", "wide"), WIDENINGS)
def test_a_widening_and_its_reverse(narrow, wide):
    assert is_widening(narrow, wide)
    assert not is_widening(wide, narrow)


@pytest.mark.parametrize(("one", "other"), NEITHER)
def test_any_other_change_breaks(one, other):
    assert not is_widening(one, other)
    assert not is_widening(other, one)


def test_a_plan_goes_by_it():
    def retyped(old, new):
        details = (Detail("change", "type", "type", "id", old, new),)
        return Change("change", "table", Scope("lake", "db", "t"), "db.t@ns", details=details)

    assert (retyped("int", "bigint").breaks, retyped("bigint", "int").breaks) == (False, True)


@given(st.lists(st.sampled_from([*"<>(),:'`\" 9", "struct", "array", "int", "Nullable", "decimal", "[]"])).map("".join))
def test_no_text_is_a_narrower_date_and_none_raises(text):
    assert not is_widening(text, "date")
    assert is_widening(f"struct<a:{text}>", f"struct<a:{text}>")


def test_a_type_nested_too_deeply_is_no_widening():
    assert not is_widening(*("array<" * 5000 + leaf + ">" * 5000 for leaf in ("int", "bigint")))
