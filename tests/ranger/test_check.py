"""The check `ranger`, on the real Atlas, with the model of tagsync and the stand-in for Ranger Admin."""

import json

import pytest

from bridge.sources.kafka.shape import KAFKA, KafkaNaming
from bridge.sources.sql.source import RDBMS
from tests.support.proxy import Reply
from tests.support.ranger_admin import PASSWORD
from tests.sync.builders import table

BEHIND = "tagsync is behind, or dropped an update"


@pytest.fixture
def check(command, namespace, tagsync):
    """The findings as {name: problem}, without the namespace. The default scope needs no search, which may lag."""

    def run(*scopes, expect=1):
        tagsync.catch_up()
        said = command("check", *(scopes or ["mem/db"]), "--only", "ranger", "--json", expect=expect)
        run.report = json.loads(said.replace(f"@{namespace}", "").replace(namespace, "NS"))
        found = {finding["qualified_name"]: finding["problem"] for finding in run.report["findings"]}
        assert len(found) == len(run.report["findings"])
        return found

    return run


@pytest.fixture
def people(lake, atlas):
    lake.add("people", "email", "phone", "city")
    lake.add("orders", "card")
    lake.sync()
    atlas.add_classification(lake.entity("people.email"), "PII")


def test_what_tagsync_delivered_is_no_finding_and_nothing_is_written(
    lake, people, atlas, check, command, proxy, ranger_admin, namespace
):
    kinds = {"text": "string", "days": "int", "rate": "double", "sure": "boolean", "until": "date"}
    definitions = [{"name": name, "typeName": kind, "isOptional": True} for name, kind in kinds.items()]
    listed = {"name": "lands", "typeName": "array<string>", "isOptional": True, "cardinality": "LIST"}
    atlas.create_typedefs(classificationDefs=[{"name": f"{namespace}_base", "attributeDefs": definitions}])
    kept = {"name": f"{namespace}_kept", "superTypes": [f"{namespace}_base"], "attributeDefs": [listed]}
    atlas.create_typedefs(classificationDefs=[kept])
    values = {"days": 30, "rate": 0.5, "sure": True, "until": 1800000000000, "lands": ["de", "fr"]}
    atlas.add_classification(lake.entity("people"), kept["name"], values)
    atlas.add_classification(atlas.get("hive_db", lake.name("db")), "Confidential")
    proxy.clear()

    assert check(expect=0) == {}
    assert check.report["warnings"] == []
    assert "ranger: ok" in command("check", "mem/db", "--skip", "owners", "--skip", "descriptions")
    assert proxy.writes == []
    # Ranger would record a download, as that of a plug-in.
    asked = {(request.method, request.path.split("/")[3]) for request in ranger_admin.server.requests}
    assert asked == {("GET", part) for part in ("v2", "tagresourcemaps", "tags", "resources")}


def test_an_audit_says_what_ranger_has(lake, people, atlas, command, tagsync, atlas_topic, namespace):
    with tagsync.paused():
        atlas.add_classification(lake.entity("people.email"), "Confidential")
        atlas_topic.catch_up()
        report = json.loads(command("audit", "mem/db/people/email", "--json", expect=1))
        table = command("audit", "mem/db/people/email", "--classification", "PII")

    assert [(row["classification"], row["in_ranger"]) for row in report["classifications"]] == [
        ("Confidential", False),
        ("PII", True),
    ]
    problem = f"has Confidential, which Ranger's {namespace}_hive lacks: {BEHIND}"
    assert [(gap["gap"], gap["problem"]) for gap in report["gaps"]] == [("ranger", problem)]
    assert table.splitlines()[1].split() == [lake.name("db.people.email"), "PII", "-", "yes", "a", "person"]


def test_each_difference_is_named_while_tagsync_is_behind(lake, people, atlas, check, tagsync, atlas_topic):
    lake.add_view("mailing", "SELECT phone FROM people", "phone")
    lake.add("dropped", "secret")
    lake.sync()
    atlas.add_classification(lake.entity("dropped.secret"), "PII")
    atlas.add_classification(lake.entity("orders.card"), "Reviewed", {"by": "ann"})
    atlas.add_classification(lake.entity("people.city"), "PII")
    with tagsync.paused():
        atlas.add_classification(atlas.get("hive_db", lake.name("db")), "Confidential")
        atlas.add_classification(lake.entity("orders"), "Confidential")
        atlas.add_classification(lake.entity("people.phone"), "PII", propagate=True)
        atlas.remove_classification(lake.entity("people.city"), "PII")
        changed = [{"typeName": "Reviewed", "attributes": {"by": "bob"}, "propagate": False}]
        atlas.call("PUT", f"entity/guid/{lake.entity('orders.card')['guid']}/classifications", changed, status=204)
        atlas.delete(lake.entity("dropped"))
        atlas_topic.catch_up()  # This waits for the propagation.

        assert check() == {
            "db": f"has Confidential, which Ranger's NS_hive lacks: {BEHIND}",
            "db.dropped.secret": f"is not in Atlas, but has PII in Ranger's NS_hive: {BEHIND}",
            "db.mailing.phone": f"has PII, which Ranger's NS_hive lacks: {BEHIND}",
            "db.orders": f"has Confidential, which Ranger's NS_hive lacks: {BEHIND}",
            "db.orders.card": f"has Reviewed(by=bob), where Ranger's NS_hive holds Reviewed(by=ann): {BEHIND}",
            "db.people.city": f"does not have PII, which Ranger's NS_hive holds: {BEHIND}",
            "db.people.phone": f"has PII, which Ranger's NS_hive lacks: {BEHIND}",
        }
        unlinked = [finding["qualified_name"] for finding in check.report["findings"] if not finding["link"]]
        assert unlinked == ["db.dropped.secret"]
        assert set(check("mem/db/people")) == {"db", "db.people.city", "db.people.phone"}
        assert set(check(lake.name("db", "people"))) == {"db", "db.people.city", "db.people.phone"}
        lake.source_settings = {"exclude": ["db/dropped"]}
        assert "db.dropped.secret" not in check()

    assert check(expect=0) == {}


def test_a_missing_service_is_the_cause_for_each_column_until_the_config_names_it(lake, people, check, ranger):
    default = f"{lake.namespace}_hive"
    ranger["services"] = {default: f"{lake.namespace}_hiev"}
    (problem,) = check().values()
    assert problem.startswith("has PII, which cannot work in Ranger's NS_hiev: Ranger has no such service")
    assert "the nearest is NS_hive" in problem
    assert check.report["warnings"] == []

    assert check("mem/db/orders", expect=0) == {}
    assert check.report["warnings"][0].startswith("NS_hiev: Ranger has no such service")

    ranger["services"] = {default: f"{lake.namespace}_other_hive"}
    assert "that service has no tags at all" in check()["db.people.email"]

    ranger["services"] = {default: None}
    assert check(expect=0) == {}


def test_a_name_that_tagsync_cannot_map_is_named_once(lake, atlas, check):
    lake.add("people", "home.phone", "email")
    lake.sync()
    for column in atlas.columns(lake.entity("people")):
        atlas.add_classification(column, "PII")

    assert check() == {
        "db.people.`home.phone`": "has PII, which cannot work in Ranger's NS_hive: "
        "its name holds a dot, and tagsync cuts names at every dot"
    }


def test_a_subtype_has_no_mapper(lake, people, atlas, check):
    atlas.create_typedefs(entityDefs=[{"name": "frozen_table", "superTypes": ["hive_table"]}])
    database = {"db": {"guid": atlas.get("hive_db", lake.name("db"))["guid"]}}
    atlas.add_classification(atlas.create("frozen_table", lake.name("db", "ice"), database, short_name="ice"), "PII")

    assert check()["db.ice"].endswith("tagsync has a mapper for hive_table, but none for frozen_table")


def test_a_source_without_a_mapper_is_one_warning(lake, atlas, check):
    lake.shape = RDBMS
    lake.add("people", "email", "phone")
    lake.sync()
    for column in ("email", "phone"):
        atlas.add_classification(atlas.get("rdbms_column", lake.name("db", "people", column)), "PII")

    assert check(expect=0) == {}
    assert check.report["warnings"] == [
        "sources.mem: tagsync has no mapper for rdbms_column or rdbms_table, "
        "so the classifications of 2 assets do not reach Ranger"
    ]


def test_topics_are_compared_and_their_fields_are_one_warning(lake, atlas, check, tagsync, namespace, monkeypatch):
    monkeypatch.setattr("tests.support.memory.Naming", KafkaNaming)
    lake.shape = KAFKA
    tagsync.add_service(f"{namespace}_kafka")
    for topic in ("shop.orders", "shop.carts", "old"):
        lake.put(namespace, table(topic, "email", attributes={"topic": topic, "uri": topic}))
    lake.sync()
    for name in ("shop.orders", "old"):
        atlas.add_classification(atlas.get("kafka_topic", lake.name(name)), "PII")
    atlas.add_classification(atlas.get("kafka_field", lake.name("shop.orders#email")), "PII")
    with tagsync.paused():
        atlas.add_classification(atlas.get("kafka_topic", lake.name("shop.carts")), "PII")
        atlas.delete(atlas.get("kafka_topic", lake.name("old")))

        assert check(f"mem/{namespace}") == {
            "old": f"is not in Atlas, but has PII in Ranger's NS_kafka: {BEHIND}",
            "shop.carts": f"has PII, which Ranger's NS_kafka lacks: {BEHIND}",
        }
    (warning,) = check.report["warnings"]
    assert warning.startswith("sources.mem: tagsync has no mapper for kafka_field,")


def test_requests_do_not_follow_the_number_of_classified_columns(lake, atlas, check, proxy, ranger_admin):
    lake.add("wide", *(f"c{number}" for number in range(12)))
    lake.sync()
    first, *others = atlas.columns(lake.entity("wide"))
    counts = []
    for columns in ([first], others):
        for column in columns:
            atlas.add_classification(column, "PII")
        proxy.clear()
        ranger_admin.server.clear()
        check(expect=0)
        counts.append((len(proxy.requests), len(ranger_admin.server.requests)))

    assert counts[0] == counts[1]
    assert counts[0][1] == 5


def test_a_ranger_that_cannot_be_read_is_one_error_and_no_all_clear(people, command, ranger, ranger_admin):
    def error():
        said = command("check", "mem/db", "--only", "ranger", expect=1)
        assert said == command.errors
        assert said.count("\n") == 1
        assert PASSWORD not in said
        return said

    ranger["username"] = "bridge"
    assert "does not let bridge read tags. Give that user the Admin role." in error()
    ranger["username"] = "nobody"
    ranger_admin.server.clear()
    assert "refused the login. Check ranger.username and ranger.password." in error()
    assert len(ranger_admin.server.requests) == 1
    ranger["username"] = "admin"
    ranger_admin.hook = lambda request: Reply(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})
    assert "as a login page does" in error()


def test_without_the_section_the_check_is_left_out_and_cannot_be_asked_for(lake, people, command):
    del lake.config["ranger"]

    assert "ranger" not in command("check", "mem/db", "--skip", "owners", "--skip", "descriptions")
    assert "has no ranger section" in command("check", "--only", "ranger", expect=2)
