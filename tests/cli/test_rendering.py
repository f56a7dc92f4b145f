import pytest

from bridge.cli.rendering import change_lines, summary_lines
from bridge.context.report import Change, Detail, Problem, Report
from bridge.model import Scope


def lines(kind, *details):
    change = Change("change", kind, Scope("lake", "sales", "orders"), "k123@primary", details=details)
    return [text for _, text in change_lines(change)]


def test_an_inherited_tag_is_told_once_and_any_value_can_be_shown():
    tier = Detail("add", "tag", "tag_tier", new="gold")

    assert lines(
        "table",
        tier._replace(column="id"),
        Detail("add", "tag", "PII", "id", new="propagates"),
        tier,
        Detail("change", "attribute", "bucketCols", old=["a"], new=[{"b": 1}]),
    ) == [
        "~ table lake/sales/orders",
        "    + tag tag_tier = gold (and on 1 column)",
        '    ~ bucketCols ["a"] -> [{"b": 1}]',
        "    + column id: tag PII (propagates)",
    ]


def test_the_processes_of_one_table_are_told_apart():
    assert lines("process", Detail("add", "process", "nightly")) == ["~ lineage of lake/sales/orders: nightly"]
    assert lines("process") == ["~ lineage of lake/sales/orders: k123@primary"]


@pytest.mark.parametrize(
    ("counts", "told"),
    [
        ({"events_read": 1, "events_dropped": 2}, "1 event read, 2 events dropped"),
        ({"column_edges_added": 1, "tables_with_new_data": 1}, "1 column edge added, 1 table with new data"),
        ({"lineage_parsed": 1, "still_missing": 1}, "1 SQL text parsed, 1 still missing"),
    ],
)
def test_one_of_a_thing_is_singular(counts, told):
    report = Report()
    report.counts.update(counts)

    assert list(summary_lines(report))[-1][1].split(maxsplit=1) == ["also", told]


def test_a_scope_that_matches_nothing_is_not_called_up_to_date():
    report = Report(warnings=[Problem(Scope("lake", "rwa"), "matches nothing")])

    assert "up to date" not in str(list(summary_lines(report)))
