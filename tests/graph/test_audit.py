"""`audit`, on the real Atlas."""

import csv
import json

import pytest

from bridge.graph.model import Asset
from bridge.graph.provenance import member_key
from bridge.model import Column, HiveNaming, Naming, Tag
from bridge.sources.kafka.shape import KafkaNaming
from bridge.sources.shared.google.names import BigQueryNaming

BY_TAG = {"key": "sensitivity", "classification": "PII", "propagate": True}


def audit(command, lake, *arguments, expect=1):
    said = command("audit", "mem/db", "--json", *arguments, expect=expect)
    return json.loads(said.replace(f"@{lake.namespace}", "").replace("db.", ""))


def test_it_tells_how_each_classification_came_and_a_rule_closes_the_gaps(lake, command, atlas, tmp_path):
    rules = [BY_TAG, {"column": "ssn", "classification": "PII"}]
    lake.config["tags"] = {"define": {"PII": {}}, "rules": rules}
    email = Column("email", "string", tags=(Tag("sensitivity", "pii", "lf-tag"),))
    lake.add("people", email, "ssn", "phone", "größe", owner="=HYPERLINK(1)", tags=(Tag("tier", "gold"),))
    lake.add_view("mart", "SELECT email AS contact, ssn AS code FROM people", "contact", "code")
    lake.add("export", "line")
    lake.flows = [lake.job("export", ["people"], "export")]
    lake.sync()
    atlas.add_classification(lake.entity("people.größe"), "Reviewed", {"by": "Zoë"})

    report = audit(command, lake)

    assert [
        (r["qualified_name"], r["classification"], r["values"], r["causes"]) for r in report["classifications"]
    ] == [
        ("mart.contact", "PII", {}, [{"how": "propagated", "origin": "people.email"}]),
        ("people", "tag_tier", {"value": "gold"}, [{"how": "tag", "origin": "tag tier"}]),
        ("people.email", "PII", {}, [{"how": "tag", "origin": "lf-tag sensitivity"}]),
        ("people.größe", "Reviewed", {"by": "Zoë"}, [{"how": "person", "origin": ""}]),
        ("people.ssn", "PII", {}, [{"how": "rule", "origin": "column=ssn"}]),
    ]
    gaps = [("export", "untraced"), ("mart.code", "derived"), ("people.phone", "personal")]
    assert [(gap["qualified_name"], gap["gap"]) for gap in report["gaps"]] == gaps
    command("audit", "mem/db", "--output", str(tmp_path / "audit.csv"), expect=1)
    with (tmp_path / "audit.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["gap"] or row["classification"] for row in rows[3:]] == ["Reviewed", "PII", *dict(gaps).values()]
    assert (rows[3]["owner"], rows[3]["values"], rows[3]["how"]) == ("'=HYPERLINK(1)", "by=Zoë", "a person")

    rules.append({"looks_like": "personal", "classification": "PII", "propagate": True})
    rules.append({"scope": "mem/db/export", "classification": "PII"})
    lake.sync()

    said = command("audit", "mem/db", "--classification", "pii")
    assert said.endswith("Audited 3 tables: 7 classifications and 0 gaps.\n")
    assert "lf-tag sensitivity" in said and "tag_tier" not in said
    assert "no classification 'pi'" in command("audit", "--classification", "pi", expect=2)


def test_a_copy_says_where_it_keeps_a_classification_from_and_unparsed_sql_is_a_gap(lake, command):
    lake.config["tags"] = {"define": {"PII": {}}, "rules": [BY_TAG]}
    lake.add("people", Column("email", "string", tags=(Tag("sensitivity", "pii"),)))
    lake.add("copy", "email")
    lake.flows = [lake.job("copy", ["people"], "copy", email="people.email")]
    lake.sync()
    del lake.tables["db"]["people"]
    lake.add_view("new", "SELECT FROM WHERE", "code")
    lake.sync()
    lake.atlas.await_search()

    report = audit(command, lake)

    assert report["classifications"][0]["causes"] == [{"how": "kept", "origin": "people.email"}]
    assert [(gap["qualified_name"], gap["gap"]) for gap in report["gaps"]] == [("new", "unparsed")]
    assert "what it reads is not known" in command("check", "mem/db/new", "--only", "sensitive", expect=1)


def test_a_nested_field_is_followed_apart_from_its_siblings(lake, command):
    lake.config["tags"] = {"define": {"PII": {}}, "rules": [{"column": "pin", "classification": "PII"}]}
    lake.add("wallets", Column("card", "struct<pin:string,colour:string>"))
    lake.add_view("mart", "SELECT card.pin AS a, card.colour AS b FROM wallets", "a", "b")
    lake.sync()

    report = audit(command, lake)

    assert [(row["qualified_name"], row["causes"]) for row in report["classifications"]] == [
        ("wallets.card", [{"how": "field", "origin": "card.pin"}]),
        ("wallets.card.pin", [{"how": "rule", "origin": "column=pin"}]),
    ]
    assert [(gap["qualified_name"], gap["gap"]) for gap in report["gaps"]] == [("mart.a", "derived")]
    assert command("impact", "mem/db/wallets/card.pin", expect=1).endswith("1 change: 1 would break.\n")
    assert command("impact", lake.name("db.wallets.card"), expect=1).endswith("1 change: 2 would break.\n")


def test_it_makes_no_request_for_each_entity(lake, command, proxy):
    lake.config["tags"] = {
        "define": {"PII": {}},
        "rules": [{"column": "c*", "classification": "PII", "propagate": True}],
    }
    requests = []
    for tables in (1, 5):
        for number in range(tables):
            lake.add(f"t{number}", "c1", "c2")
            lake.add_view(f"v{number}", f"SELECT c1 AS a, c2 AS b FROM t{number}", "a", "b")
        lake.sync()
        proxy.clear()
        assert len(audit(command, lake, expect=0)["classifications"]) == 4 * tables
        requests.append(len(proxy.requests))
    assert requests[0] == requests[1] and not proxy.writes


@pytest.mark.parametrize("naming", [HiveNaming("ns"), Naming("ns"), KafkaNaming("ns"), BigQueryNaming()], ids=repr)
@pytest.mark.parametrize(("table", "path"), [("t", ["c"]), ("a#b", ["c@d"]), ("ns", ["a.b", "ns"]), ("t", [])])
def test_a_column_is_found_in_the_ownership_record(naming, table, path):
    names = naming.qualified_name("p.d", table), naming.qualified_name("p.d", table, path)
    type_name = "hive_column" if isinstance(naming, HiveNaming) else "other"

    assert member_key(*(Asset("", type_name, name, "", "") for name in names)) == naming.member_key(*names)
