"""`check`, on the real Atlas."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cli.check import Check
from bridge.graph.checks import CHECKS
from bridge.graph.checks_loops import loops_in
from bridge.graph.model import spread
from bridge.model import Column
from tests.graph.commands import add_hook_process, mart_lake
from tests.support.proxy import Reply
from tests.sync.builders import tags


def findings(command, lake, *arguments):
    report = json.loads(command("check", "--json", *arguments, expect=1))
    names = (finding["qualified_name"].removesuffix(f"@{lake.namespace}") for finding in report["findings"])
    return [(name, finding["problem"]) for name, finding in zip(names, report["findings"], strict=True)]


def test_dead_links_are_views_over_what_is_deleted_missing_or_was_never_there(lake, command, atlas):
    for name in ("kept", "dropped", "late", "by_hand", "old"):
        lake.add(name)
    for name in ("kept", "dropped", "late", "by_hand", "never"):
        lake.add_view(f"v_{name}", f"SELECT 1 FROM {name}")
    lake.add("hooked")
    lake.add("copied")
    lake.sync()
    add_hook_process(lake, "CREATEVIEW", [lake.entity("old")], [lake.entity("hooked")])
    add_hook_process(lake, "CREATETABLE_AS_SELECT", [lake.entity("old")], [lake.entity("copied")])
    assert "dead-links: ok" in command("check", "mem/db/v_kept", "mem/db/hooked", "--only", "dead-links")
    del lake.tables["db"]["dropped"], lake.tables["db"]["old"]
    lake.sync()
    del lake.tables["db"]["late"]
    lake.config = {}
    lake.sync()
    atlas.delete(lake.entity("by_hand"))

    found = findings(command, lake, "--only", "dead-links")

    assert [(name, problem.partition(" since ")[0].partition(" (")[0]) for name, problem in found] == [
        ("db.hooked", "reads old, which has been deleted"),
        ("db.v_by_hand", "reads db.by_hand, which has been deleted"),
        ("db.v_dropped", "reads db.dropped, which is not in Atlas"),
        ("db.v_late", "reads db.late, which has been missing at its source"),
        ("db.v_never", "reads db.never, which is not in Atlas"),
    ]


def test_sensitive_values_are_followed_into_and_out_of_the_scope(lake, command, atlas):
    lake.add("people", Column("email", "string", tags=tags(pii="yes")), "city")
    lake.add_view(
        "a",
        "SELECT email, city, md5(email) AS hashed, email AS tagged FROM people",
        *["email", "city", "hashed", "tagged"],
    )
    lake.add_view("b", "SELECT email, hashed FROM a", "email", "hashed")
    lake.add_view("covered", "SELECT email FROM people", "email")
    lake.sync()
    atlas.define_classification("Confidential")
    atlas.define_classification("ContactData", parent="Confidential")
    atlas.add_classification(lake.entity("a.tagged"), "ContactData")
    atlas.add_classification(lake.entity("covered"), "Confidential")
    problem = "has no sensitive classification, but is derived from db.people.email (tag_pii)"

    both = [("db.a.email", problem), ("db.b.email", problem)]
    assert findings(command, lake, "mem/db/people", "--only", "sensitive") == both
    assert findings(command, lake, "mem/db/b", "--only", "sensitive") == both[1:]
    assert "sensitive: ok" in command("check", "mem/db", "--only", "sensitive", "--sensitive", "confidential")
    assert "Did you mean 'tag_pii'" in command("check", "--sensitive", "tag_pi", expect=2)


def test_what_reads_sensitive_data_with_no_column_lineage_is_no_all_clear(lake, command, atlas):
    lake.add("people", Column("email", "string", tags=tags(pii="yes")), "id")
    lake.add("orders", "id")
    lake.add("secrets", "id", tags=tags(confidential="yes"))
    for name in ("blind", "partly", "plain", "reviewed"):
        lake.add(name, "id", "email")
    lake.add("traced", "id", "loaded_at")
    lake.add_view("after", "SELECT email FROM blind", "email")
    lake.add_view("joined", "SELECT o.id, 1 AS one FROM orders o JOIN people p ON p.id = o.id", "id", "one")
    lake.add_view("whole", "SELECT id FROM secrets", "id")
    lake.flows = [
        *(lake.job(name, ["people"], name) for name in ("blind", "reviewed")),
        *(lake.job(name, ["people"], name, id="people.id") for name in ("partly", "traced")),
        lake.job("plain", ["orders"], "plain"),
        lake.query(f"UNLOAD (SELECT email FROM people) TO 's3://{lake.namespace}/mail/' WITH (format = 'JSON')"),
        lake.query(f"UNLOAD (SELECT * FROM people WHERE id > '') TO 's3://{lake.namespace}/all/' WITH (a = 1)"),
        lake.query(f"UNLOAD (SELECT id FROM people) TO 's3://{lake.namespace}/ids/' WITH (format = 'JSON')"),
    ]
    lake.sync()
    atlas.add_classification(lake.entity("reviewed"), "Reviewed", {"by": "stewards"})
    reads = "has no sensitive classification, but reads db.people with no column lineage to tell whether it holds "
    blind = "db.blind", f"{reads}db.people.email (tag_pii): the job states no column lineage"
    paths = [f"s3://{lake.namespace}/{folder}/" for folder in ("all", "mail", "ids")]

    assert findings(command, lake, "mem/db", "--only", "sensitive", "--cleared", "reviewed") == [
        blind,
        ("db.partly", f"{reads}db.people.email (tag_pii): no column lineage leads to email"),
        ("db.whole.id", "has no sensitive classification, but is derived from db.secrets.id (tag_confidential)"),
        *((path, f"{reads}db.people.email (tag_pii): {path} has no columns in Atlas") for path in paths[:2]),
    ]
    assert findings(command, lake, "mem/db/after", "--only", "sensitive") == [blind]
    missing = "Column lineage is missing:\n   db.people -> db.blind: the job states no column lineage\n"
    assert missing in command("lineage", "mem/db/people/email")
    assert command("lineage", "mem/db/after/email").endswith(missing)
    assert command("lineage", "mem/db/after").endswith(missing)
    untraced = json.loads(command("lineage", "mem/db/people/id", "--json"))["untraced"]
    assert [item["target"].partition("@")[0] for item in untraced] == ["db.blind", "db.reviewed", *paths[::2]]
    command("lineage", "mem/db/after", "--format", "mermaid")
    assert "warning: column lineage is missing in db.people -> db.blind" in command.errors


def test_a_view_that_names_a_column_that_is_gone_is_a_dead_link(lake, command):
    lake.add("people", "id", "email", "city", Column("mail", "string", stable_id="1"))
    lake.add("orders", "id", "total")
    lake.add_view("selects", "SELECT lower(email) AS contact FROM people", "contact")
    lake.add_view("filters", "SELECT o.id FROM orders o JOIN people p ON p.id = o.id WHERE p.city > ''", "id")
    lake.add_view("star", "SELECT * FROM people", "id", "email")
    lake.add_view("renamed", "SELECT mail FROM people", "mail")
    lake.add_view("fine", 'SELECT id AS email, "$path" AS city FROM people ORDER BY email', "email", "city")
    lake.sync()
    assert "dead-links: ok" in command("check", "mem/db", "--only", "dead-links")
    lake.add("people", "id", Column("address", "string", stable_id="1"))
    lake.sync()

    assert findings(command, lake, "mem/db", "--only", "dead-links") == [
        ("db.filters", "reads the column p.city, which has been dropped"),
        ("db.renamed", "reads the column mail, which none of its tables has in Atlas"),
        ("db.selects", "reads the column email, which has been dropped"),
        ("db.star", "reads the column email, which has been dropped"),
    ]


def test_loops_unused_marts_owners_and_descriptions(lake, command, atlas, proxy):
    mart_lake(lake)
    described = {"description": "Known", "owner": "team"}
    lake.add("int_x", Column("id", "int", "The key"), attributes=lake.mart("int_x"))
    lake.add("v_int_x", "id", attributes=lake.mart("int_x"), **described)
    lake.add("int_used", Column("id", "int", "The key"), "\x1b[31m", owner="team")
    lake.add("far.back", **described)
    lake.add("final", description="Known")
    jobs = [("v_int_x", "int_x"), ("int_x", "v_int_x"), ("int_used", "final")]
    lake.flows = [lake.job(f"{source}>{target}", [source], target) for source, target in jobs]
    lake.sync()
    final, back, used = (
        atlas.get("clickhouse_table", lake.name(name)) for name in ("db.final", "far.back", "db.int_used")
    )
    add_hook_process(lake, "QUERY", [final, back], [back])
    add_hook_process(lake, "QUERY", [back], [used])

    assert command("check", "mem/db", "--skip", "sensitive", expect=1).replace(
        f"@{lake.namespace}", ""
    ).splitlines() == [
        "loops: 1 finding",
        "    db.final feeds itself: db.final -> far.back -> db.int_used -> db.final",
        "dead-links: ok",
        "unused: 1 finding",
        "    db.int_x is intermediate, but nothing in the lineage reads it",
        "owners: 1 finding",
        "    db.final has no owner",
        "descriptions: 2 findings",
        "    db.int_used (owner: team) has no description",
        r"    db.int_used (owner: team) has no description on 1 of 2 columns: \x1b[31m",
        "Checked 4 tables: 5 findings.",
    ]
    assert "unused: ok" in command("check", "mem/db", "--only", "unused", "--intermediate", "*used")
    assert "no check to run" in command("check", "--only", "loops", "--skip", "loops", expect=2)
    denial = Reply(403, {"errorCode": "ATLAS-403-00-001"})
    proxy.hook = lambda request: denial if "entity/bulk" in request.path else None
    assert "denied" in command("check", "mem/db", "--only", "loops", expect=1)


def test_the_command_offers_every_check():
    assert [check.value for check in Check] == list(CHECKS)


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("abcdefg"))), st.sets(st.sampled_from("abcdefg")))
def test_loops_are_the_nodes_that_reach_each_other(edges, starts):
    reach = {n: spread([n], lambda level: (b for a, b in edges if a in level)) for n in "abcdefg"}
    tangles = {frozenset(other for other in reach[start] if start in reach[other]) for start in starts}

    found = list(loops_in(edges, sorted(starts)))

    assert sorted(sorted(members) for _, members in found) == sorted(sorted(t) for t in tangles if len(t) > 1)
    for (start, *rest), members in found:
        assert start in starts and set(zip([start, *rest], [*rest, start], strict=True)) <= set(edges)
        assert len(rest) == min(reach[start][a] for a, b in edges if b == start and a in members - {start})


@pytest.mark.parametrize("closed", [True, False])
def test_a_very_long_chain_needs_no_recursion(closed):
    nodes = [str(number) for number in range(20_000)]
    edges = zip(nodes, nodes[1:] + nodes[:closed], strict=False)
    assert [cycle for cycle, _ in loops_in(edges, nodes)] == [nodes] * closed
