"""What the page says of an asset besides its lineage."""

import pytest

from bridge.graph.page.details import Details
from bridge.model import Query, Reference
from tests.graph.sketches import sketch


def details(queries=None, **fields):
    graph = sketch("a>b", b=fields)
    return Details(queries or {}).of(graph, graph["b"])


@pytest.mark.parametrize(
    ("type_name", "attributes", "kind"),
    [
        ("hive_table", {"tableType": "VIRTUAL_VIEW"}, "view"),
        ("hive_table", {"tableType": "EXTERNAL_TABLE"}, "table"),
        ("bigquery_table", {"tableType": "MATERIALIZED_VIEW"}, "materialized view"),
        ("rdbms_table", {"type": "VIEW"}, "view"),
        ("clickhouse_table", {"engine": "MaterializedView"}, "materialized view"),
        ("kafka_topic", {}, "topic"),
        ("sales_dashboard", {"type": "overview"}, "sales_dashboard"),
    ],
)
def test_kinds(type_name, attributes, kind):
    assert details(type=type_name, attributes=attributes)["kind"] == kind


def test_only_a_view_has_sql_and_its_values_are_masked():
    assert details(attributes={"engine": "MergeTree", "definition": "ORDER BY id"})["sql"] is None
    by_hook = {"tableType": "VIRTUAL_VIEW", "viewOriginalText": "select a from t where b in ('x', \"y\", 12345) -- z"}
    assert details(attributes=by_hook)["sql"] == "select a from t where b in (?, ?, ?)"
    recorded = Query('SELECT "a" FROM t WHERE b = ?', "postgres", Reference("postgres", "", ()))
    assert details({"b": recorded}, attributes={"type": "VIEW"})["sql"] == recorded.sql
