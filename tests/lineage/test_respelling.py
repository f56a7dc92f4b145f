"""Lineage through tables that the first release named in backticks outlasts their new spelling."""

import pytest

from bridge.lineage.naming import Candidate
from bridge.model import Naming, Scope
from bridge.state.flows import table_record_name

BY_NAME = [Scope("mem", "db", name, exact=True) for name in ("cards#", "view@eu")]


def test_records_and_mentions_keep_the_names_that_the_first_release_gave_them():
    name = "shop#1.orders@eu@ns"

    assert table_record_name("hive_table", name) == "kc4be96c6b9f70bb19068b9fd"
    assert Candidate("hive_table", name).mention == "k5e935ca2c530bed5de6a4a16"


@pytest.mark.parametrize("order", [[[]], [BY_NAME[:1], BY_NAME[1:]], [BY_NAME[1:], BY_NAME[:1]]])
def test_no_edge_is_lost_or_drawn_again(lake, atlas, namespace, proxy, monkeypatch, order):
    lake.add("cards#", "pan#", location=f"s3://{namespace}/cards/")
    lake.add_view("view@eu", 'SELECT "pan#" FROM "cards#"', "pan#")
    with monkeypatch.context() as earlier:
        earlier.setattr("tests.support.memory.HiveNaming", Naming)
        lake.sync()
    atlas.add_classification(lake.entity("`cards#`.`pan#`"), "HandChecked", propagate=True)
    drawn = [
        process["guid"] for name in ("`cards#`", "`view@eu`", "`view@eu`.`pan#`") for process in lake.writers(name)
    ]

    for scopes in order:
        assert "process" not in {change.kind for change in lake.sync(*scopes).changes}

    assert [p["guid"] for name in ("cards#", "view@eu", "view@eu.pan#") for p in lake.writers(name)] == drawn
    assert lake.edges("view@eu.pan#") == {("cards#.pan#", "view@eu.pan#")}
    assert lake.inherited("view@eu.pan#") == {"HandChecked"}
    proxy.clear()
    lake.sync()
    assert proxy.writes == []
