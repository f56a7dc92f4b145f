from collections import Counter

import pytest

from bridge.atlas.typedefs import TypeChange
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
        "    + classification tag_tier = gold (and on 1 column)",
        '    ~ bucketCols ["a"] -> [{"b": 1}]',
        "    + column id: classification PII (propagates)",
    ]


def test_the_processes_of_one_table_are_told_apart():
    assert lines("process", Detail("add", "process", "nightly")) == ["~ lineage of lake/sales/orders: nightly"]
    assert lines("process") == ["~ lineage of lake/sales/orders: k123@primary"]


@pytest.mark.parametrize(
    ("counts", "told"),
    [
        ({"events_read": 1, "events_dropped": 2}, "1 event read, 2 events ignored"),
        ({"tables_with_new_data": 1}, "1 table with new data"),
        ({"lineage_parsed": 1, "still_missing": 1}, "1 SQL statement parsed, 1 entity still missing at the source"),
    ],
)
def test_one_of_a_thing_is_singular(counts, told):
    report = Report()
    report.counts.update(counts)

    assert list(summary_lines(report))[-1][1].split(maxsplit=1) == ["also", told]


@pytest.mark.parametrize(
    ("counts", "fields", "is_up_to_date"),
    [
        ({"lineage_parsed": 2, "events_read": 1, "tags_added": 0}, {}, True),
        ({"tables_read": 0}, {}, False),
        ({"tags_added": 1}, {}, False),
        ({"column_edges_removed": 1}, {}, False),
        ({"lineage_unresolved": 1}, {}, False),
        ({"still_missing": 1}, {}, False),
        ({}, {"types": [TypeChange("PII", "CLASSIFICATION", new=True)]}, False),
        ({}, {"warnings": [Problem(Scope("lake", "rwa"), "matches nothing")]}, False),
    ],
)
def test_atlas_is_called_up_to_date_only_without_changes_and_gaps(counts, fields, is_up_to_date):
    report = Report(counts=Counter({"tables_read": 3, **counts}), **fields)

    assert ("up to date" in str(list(summary_lines(report)))) == is_up_to_date
