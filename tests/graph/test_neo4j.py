"""`export neo4j`, from the real Atlas to a real Neo4j."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.graph.neo4j import Export
from bridge.graph.neo4j_shape import snapshot_of
from bridge.graph.neo4j_store import connect
from bridge.model import Column
from bridge.sandbox.processes import free_port
from tests.graph.commands import mart_lake
from tests.graph.sketches import sketch
from tests.support.neo4j import PASSWORD, neo4j_server
from tests.support.proxy import Reply
from tests.sync.builders import tags

pytestmark = pytest.mark.server

TABLES = "MATCH (n:Table) RETURN n.fullName"
FEEDS = "MATCH (a)-[:FEEDS_INTO]->(b) RETURN a.fullName + '>' + b.fullName"
HOSTILE = "x'}) DETACH DELETE n // ` $atlas \\u0027"


@pytest.fixture(scope="module")
def server():
    with neo4j_server() as running:
        yield running


@pytest.fixture
def neo4j(server):
    server.wipe()
    return server


def export_sketch(neo4j, graph, atlas="one"):
    """Whatever is not in the graph counts as deleted."""
    with connect(neo4j.url, ("neo4j", PASSWORD), None, atlas) as store:
        snapshot = snapshot_of(graph, graph.assets, {})
        return Export(store).write(snapshot, {"lake": graph.assets}, lambda guids: guids & graph.assets.keys())


def test_it_exports_repeats_without_writing_and_removes_only_what_is_gone(lake, command, neo4j, proxy):
    lake.config["neo4j"] = neo4j.settings
    lake.add("orders", Column("id", "int", tags=tags(pii="yes")), "note", description=HOSTILE, owner="team")
    lake.add_view("recent", "SELECT id FROM orders", "id")
    lake.add("hr.people", "id", location=f"s3://{lake.namespace}/people/")
    lake.sync()
    path = f"s3://{lake.namespace}/people/"

    assert "Exported 4 tables, 4 columns, 3 edges" in command("export", "neo4j")

    assert command.errors == ""
    assert neo4j.values(FEEDS) == ["db.orders.id>db.recent.id", "db.orders>db.recent", f"{path}>hr.people"]
    assert neo4j.rows(
        "MATCH (s:Schema)<-[:BELONGS_TO]-(t:Table {name: 'orders'})-[:HAS_COLUMN]->(c:Column {name: 'id'}) "
        "RETURN s.qualifiedName, t.description, t.owner, c.dataType, c.classifications"
    ) == [(lake.name("db"), HOSTILE, "team", "int", ["tag_pii"])]
    neo4j.rows("MATCH (t:Table {name: 'orders'}) SET t.stars = 5 CREATE (t)-[:FEEDS_INTO]->(:Table {fullName: 'mine'})")
    written = neo4j.last_transaction()
    assert "up to date" in command("export", "neo4j")
    assert neo4j.last_transaction() == written

    lake.add("orders", Column("id", "bigint"))
    lake.tables["hr"] = {}
    del lake.tables["db"]["recent"]
    lake.sync()
    denial = Reply(403, {"errorCode": "ATLAS-403-00-001"})
    proxy.hook = lambda request: denial if "minExtInfo=false" in request.target else None
    assert "denied" in command("export", "neo4j", expect=1)
    assert neo4j.last_transaction() == written
    proxy.hook = None
    command("export", "neo4j")

    assert neo4j.last_transaction() != written
    assert neo4j.values("MATCH (n) RETURN coalesce(n.fullName, n.name)") == ["db", "db.orders", "db.orders.id", "mine"]
    assert neo4j.values(FEEDS) == ["db.orders>mine"]
    assert neo4j.rows("MATCH (t {name: 'orders'})-->(c:Column) RETURN t.stars, t.owner, c.dataType") == [
        (5, None, "bigint")
    ]


def test_scopes_join_up_with_marts_folded_and_each_removes_only_its_own(lake, command, neo4j, proxy):
    mart_lake(lake)
    lake.config["neo4j"] = neo4j.settings
    lake.add("raw", "id")
    lake.add("v_x", "id", attributes=lake.mart("x"))
    lake.add("x", "id", attributes=lake.mart("x"))
    lake.add("hr.people")
    lake.flows = [lake.job("view", ["raw"], "v_x", id="raw.id"), lake.job("fill", ["v_x"], "x", id="v_x.id")]
    lake.sync()

    command("export", "neo4j", "mem/db/raw")
    assert neo4j.values(FEEDS) == ["db.raw.id>db.x.id", "db.raw>db.x"]
    assert json.loads(command("export", "neo4j", "mem/db/x", "--json"))["changes"] == {"tables_changed": 1}
    assert neo4j.values("MATCH (n:Table {dataMart: true}) RETURN n.name") == ["x"]
    command("export", "neo4j", "mem/hr", "mem/db")
    lake.tables["hr"] = {}
    lake.sync()
    command("export", "neo4j", "mem/db")
    assert neo4j.values(TABLES) == ["db.raw", "db.x", "hr.people"]
    command("export", "neo4j", "mem/hr")
    assert neo4j.values(TABLES) == ["db.raw", "db.x"]

    proxy.hook = lambda request: Reply(200, {}) if "search" in request.path else None  # The index has lost everything.
    command("export", "neo4j")
    assert neo4j.values(TABLES) == ["db.raw", "db.x"]
    assert "Atlas has no table" in command("export", "neo4j", "mem/nothing", expect=2)


def test_wrong_settings_name_their_cause(lake, command, neo4j):
    assert "has no neo4j section" in command("export", "neo4j", expect=2)
    for wrong, status, cause in [
        ({"password": "dummy-wrong-password"}, 1, "refused the login"),
        ({"url": f"bolt://127.0.0.1:{free_port()}"}, 1, "cannot be reached"),
        ({"database": "nowhere"}, 1, "DatabaseNotFound"),
        ({"url": f"bolt://neo4j:{PASSWORD}@127.0.0.1"}, 2, "with no login in it"),
    ]:
        lake.config["neo4j"] = neo4j.settings | wrong
        error = command("export", "neo4j", expect=status)
        assert cause in error and "dummy" not in error


def test_two_atlases_with_the_same_guids_keep_apart(neo4j):
    export_sketch(neo4j, sketch("a>b", "a.id>b.id"), atlas="one")
    export_sketch(neo4j, sketch("a>b", "a.id>b.id", a={"description": "half a pair \ud800"}), atlas=HOSTILE)
    export_sketch(neo4j, sketch(), atlas="one")
    assert neo4j.values("MATCH (n) RETURN n.atlas") == [HOSTILE] * 4
    assert neo4j.values(FEEDS) == ["a.id>b.id", "a>b"]


def test_a_view_that_joins_a_mart_loses_its_node(neo4j):
    export_sketch(neo4j, sketch("raw>v", "v>x"))
    mart = {"attributes": {"dataMart": "x@ns"}}
    export_sketch(neo4j, sketch("raw>v", "v>x", v=mart, x=mart))
    assert (neo4j.values(TABLES), neo4j.values(FEEDS)) == (["raw", "x"], ["raw>x"])


def test_any_export_after_any_other_leaves_exactly_the_graph(neo4j):
    pairs = st.tuples(*[st.sampled_from("abcd")] * 2).filter(lambda pair: pair[0] != pair[1])
    flows = st.lists(st.tuples(pairs, st.sampled_from(["", ".x", ".y"])), max_size=6)

    @settings(max_examples=15)
    @given(flows)
    def holds(drawn):
        edges = {f"{a}{suffix}>{b}{suffix}" for (a, b), column in drawn for suffix in ("", column)}
        graph = sketch(*sorted(edges))
        export_sketch(neo4j, graph)
        assert neo4j.values(FEEDS) == sorted(edges)
        assert neo4j.values("MATCH (n) RETURN n.fullName") == sorted([*graph.assets, *graph.columns])
        assert not export_sketch(neo4j, graph)

    holds()


def test_the_cypher_in_the_docs(neo4j):
    text = (Path(__file__).parents[2] / "docs/neo4j.md").read_text()
    ancestors, descendants, of_column, loops, remove = re.findall(r"```cypher\n(.*?)```", text, re.DOTALL)
    export_sketch(neo4j, sketch("a>b", "b>c", "c>d", "d>e", "e>c", "e>f", "a.id>b.id", "b.id>c.id"))

    assert neo4j.values(ancestors, name="b@ns") == ["a"]
    assert neo4j.values(ancestors, name="f@ns") == list("abcde")
    assert neo4j.values(descendants, name="b@ns") == list("cdef")
    assert neo4j.values(of_column, name="a.id@ns") == ["b.id", "c.id"]
    assert neo4j.values(loops) == list("cde")
    neo4j.rows(remove, name="one")
    assert neo4j.values(TABLES) == []
