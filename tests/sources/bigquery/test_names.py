import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model import Reference
from bridge.sources.shared.google.names import BigQueryNaming, QualifiedName, bigquery_address, table_name

SEGMENTS = st.lists(st.text("ab.:` _é", min_size=1, max_size=5), min_size=1, max_size=4).map(tuple)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["bigquery", "bigquery:sharded", "pubsub:topic"]), SEGMENTS)
def test_a_qualified_name_is_read_back_as_it_was_built(system, segments):
    assert QualifiedName.parse(str(QualifiedName(system, segments))) == (system, segments)


@pytest.mark.parametrize("text", ["", "bigquery", "bigquery:", "bigquery:a..b", "bigquery:`a", "bigquery:`a`b"])
def test_not_a_qualified_name(text):
    assert QualifiedName.parse(text) is None


@pytest.mark.parametrize(
    ("database", "table", "expected"),
    [
        ("shop.sales", None, "bigquery:shop.sales"),
        ("shop.sales", "Orders", "bigquery:shop.sales.Orders"),
        ("shop.sales", "my table", "bigquery:shop.sales.`my table`"),
        ("shop.sales", "events_", "bigquery:shop.sales.events_"),
        ("shop.sales", "events_*", "bigquery:sharded:shop.sales.events_"),
        ("example.com:shop.sales", "t", "bigquery:`example.com:shop`.sales.t"),
    ],
)
def test_names_are_googles_own(database, table, expected):
    assert BigQueryNaming().qualified_name(database, table) == expected
    assert bigquery_address(QualifiedName.parse(expected)) == (database, table)


@pytest.mark.parametrize(
    ("table_id", "expected"),
    [
        ("events_20261231", "events_*"),
        ("events20261231", "events*"),
        ("events_*", "events_*"),
        ("events_2026*", "events_*"),
        ("events_20261231$__NULL__", "events_*"),
        ("orders$20261231", "orders"),
        ("orders@-3600000", "orders"),
        ("events_20260230", "events_20260230"),
        ("account_10010101", "account_10010101"),
        ("20261231", "20261231"),
    ],
)
def test_a_reference_finds_the_table_that_stands_for_it(source, table_id, expected):
    assert source.address(("shop", "sales", table_id)) == ("shop.sales", expected)
    assert table_name(expected) == expected


def test_references_to_other_projects_and_to_temporary_tables(source):
    assert source.owns(Reference("bigquery", "", ("shop", "sales", "t")))
    assert not source.owns(Reference("bigquery", "", ("other", "sales", "t")))
    assert not source.owns(Reference("glue", "", ("shop", "sales", "t")))
    assert source.address(("shop", "_SESSION", "t")) is None
    assert source.address(("shop.sales", "t")) == ("shop.sales", "t")
    assert source.address(("sales", "t")) is None
