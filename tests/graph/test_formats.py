import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.common.text import printable
from bridge.graph.formats import as_csv, as_json, as_mermaid
from bridge.graph.model import Way
from bridge.graph.tree import as_tree
from tests.graph.sketches import LINK, sketch, traced

DOWN = [Way.DOWNSTREAM]
graphs = st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("abcdefg")).map(">".join), max_size=16)


def rows_of(lineage):
    return list(csv.DictReader(io.StringIO(as_csv(lineage))))


def test_a_tree_unfolds_each_asset_once_and_names_loops():
    tagged = {"owner": "sales", "classifications": ("PII", "tag_tier"), "tag_values": {"tag_tier": "gold"}}
    graph = sketch("a>b", "a>c", "b>d", "c>d", "d>e", "e>b", b=tagged)
    assert as_tree(traced(graph, "a")).splitlines() == [
        "a  (hive_table)",
        "Upstream: nothing",
        "Downstream:",
        "├─ b  (hive_table, owner: sales, by INSERT) [PII] [tag_tier=gold]",
        "│  └─ d  (hive_table, by INSERT)",
        "│     └─ e  (hive_table, by INSERT)",
        "│        └─ b  (hive_table, owner: sales, by INSERT) [PII] [tag_tier=gold]  (loop)",
        "└─ c  (hive_table, by INSERT)",
        "   └─ d  (hive_table, by INSERT)  (continued elsewhere)",
    ]


def test_namesakes_are_told_apart_by_qualified_name():
    assert "└─ b@ns  " in as_tree(traced(sketch("a>b", b={"label": "a"}), "a"))


def test_a_very_deep_chain_gives_short_lines():
    lines = as_tree(traced(sketch(*(f"t{n}>t{n + 1}" for n in range(3000))), "t0", ways=DOWN)).splitlines()
    assert lines[-1].strip() == "└─ [3000] t3000  (hive_table, by INSERT)"
    assert max(map(len, lines)) < 130


@given(graphs, st.sampled_from(list(Way)), st.none() | st.integers(1, 4))
def test_every_format_holds_exactly_the_edges_within_reach(edges, way, depth):
    pairs = {tuple(edge.split(">")) for edge in edges}
    near, reached, expected = int(way is Way.UPSTREAM), {"a"}, set()
    for _ in range(depth or 8):
        expected = {pair for pair in pairs if pair[near] in reached}
        reached |= {name for pair in expected for name in pair}
    lineage = traced(sketch("a", *edges), "a", ways=[way], depth=depth)

    document = json.loads(as_json(lineage, LINK))
    assert {asset["guid"] for asset in document["assets"]} == reached
    assert sorted((edge["source"], edge["target"]) for edge in document["edges"]) == sorted(expected)
    assert sorted((row["source"][0], row["target"][0]) for row in rows_of(lineage)) == sorted(expected)
    labels = dict(re.findall(r'(n\d+)\["(.)"\]', as_mermaid(lineage)))
    assert {(labels[a], labels[b]) for a, b in re.findall(r"(n\d+) --> (n\d+)", as_mermaid(lineage))} == expected
    assert as_tree(lineage).count("─ ") == len(expected)


def test_a_column_has_its_own_lineage():
    graph = sketch("a>b", "a>other", "a.id>b.key", "a.mail>b.mail", "b.key>report", "report>slide", b={"owner": "crm"})
    lineage = traced(graph, "a.id", ways=DOWN)
    assert [(row["distance"], row["target"], row["target_owner"]) for row in rows_of(lineage)] == [
        ("1", "b.key@ns", "crm"),
        ("2", "report@ns", ""),
        ("3", "slide@ns", ""),
    ]
    columns = {asset["name"]: asset["columns"] for asset in json.loads(as_json(lineage, LINK))["assets"]}
    assert [(column["name"], column["downstream"]) for column in columns["b"]] == [("key", 1)]
    assert "other" not in columns


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1"])
def test_a_spreadsheet_runs_no_cell(text):
    [row] = rows_of(traced(sketch("a>b", b={"qualified_name": text, "owner": text}), "a"))
    assert row["target"] == row["target_owner"] == f"'{printable(text)}"


@given(st.text(min_size=1) | st.sampled_from(['"] --> x["', "<img src=x>", "`**a**`", "\x1b[2J\n", "%%{init}", "#35;"]))
def test_any_name_stays_text(name):
    lineage = traced(sketch("a>b", b={"label": name, "qualified_name": name, "owner": name}), "a", ways=DOWN)
    assert len(as_tree(lineage).splitlines()) == 3
    assert [row["target"].lstrip("'") for row in rows_of(lineage)] == [printable(name).lstrip("'")]
    assert json.loads(as_json(lineage, LINK))["assets"][1]["label"] == name
    label = re.fullmatch(r'  n1\["((?:#\d+;|[\w ./-])*)"\]', as_mermaid(lineage).splitlines()[2])[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == printable(name)
    assert "\x1b" not in as_tree(lineage) + as_csv(lineage) + as_mermaid(lineage) + as_json(lineage, LINK)
