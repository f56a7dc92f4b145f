"""`history`, on the real Atlas's audit log."""

import csv
import json
from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.graph import history_log
from bridge.graph.history_diff import Replay, differences
from bridge.graph.history_log import Entry
from bridge.model import Column
from tests.support.proxy import Reply
from tests.sync.builders import curate, tags


def now():
    return datetime.now(UTC).isoformat()


def changes(text):
    return [line.strip() for line in text.splitlines() if line.startswith(" ")]


@pytest.fixture
def user(atlas_settings):
    return atlas_settings["username"]


def test_it_tells_who_changed_what_and_the_difference_between_two_dates(lake, command, atlas, user, monkeypatch):
    lake.add("orders", "id", "note", tags=tags(tier="gold"), attributes={"parameters": {"a": "1", "b": "2"}})
    lake.sync()
    loaded = now()
    email = Column("email", "string", tags=tags(pii="yes"))
    facts = {"tags": tags(tier="silver"), "description": "Red \x1b[31m", "attributes": {"parameters": {"a": "3"}}}
    lake.add("orders", Column("id", "int"), "scratch", email, **facts)
    lake.sync()
    lake.add("orders", Column("id", "bigint"), email, **facts)
    lake.sync()
    synced = now()
    curate(atlas, lake.entity("orders"))
    atlas.remove_classification(lake.entity("orders"), "Reviewed")

    whole = command("history", "mem/db/orders")

    assert whole.splitlines()[0] == f"db.orders@{lake.namespace} (hive_table)"
    assert whole.splitlines()[1].endswith(f" UTC  created by {user}") and "atlas_bridge" not in whole
    assert {"+ column note string", "~ column id: type string -> int", "- column scratch string"} < set(changes(whole))
    assert changes(command("history", "mem/db/orders", "--since", loaded, "--until", synced, "--net")) == [
        r"+ description = Red \x1b[31m",
        "~ parameters.a 1 -> 3",
        "- parameters.b = 2",
        "~ classification tag_tier gold -> silver",
        "~ column id: type string -> bigint",
        "+ column email string",
        "+ classification tag_pii = yes",
        "- column note string",
    ]
    assert changes(command("history", lake.name("db.orders"), "--since", synced)) == [
        "+ classification Reviewed = by=stewards",
        "+ label gold",
        "+ term Curated/Customer",
        "+ userDescription = Checked by the stewards",
        "+ property tier = 1",
        "+ business metadata Stewardship.team = governance",
        "- classification Reviewed = by=stewards",
    ]
    (table,) = json.loads(command("history", "mem/db/orders/NOTE", "--json"))["tables"]
    added, dropped = table["revisions"]
    assert added["time"] < loaded < dropped["time"] and dropped["user"] == user and table["complete"]
    assert dropped["changes"] == [{"action": "remove", "what": "column", "name": "note", "old": "string"}]
    assert "Did you mean 'note'" in command("history", "mem/db/orders/nose", expect=2)
    monkeypatch.setattr(history_log, "PAGE", 3)
    assert command("history", "mem/db/orders") == whole


def test_it_follows_renames_propagation_and_a_table_that_was_deleted_and_came_back(lake, command, atlas, user):
    lake.add("raw")
    lake.add("orders", Column("mail", "string", stable_id="1"), terms=(("Curated", "Order"),))
    lake.flows = [lake.job("load", ["raw"], "orders")]
    lake.sync()
    loaded = now()
    atlas.add_classification(lake.entity("raw"), "Travels", propagate=True)
    atlas.remove_classification(lake.entity("raw"), "Travels")
    lake.add("orders", Column("email", "string", stable_id="1"))
    lake.sync()
    assert changes(command("history", "mem/db/orders", "--since", loaded)) == [
        "+ propagated tag Travels",
        "- propagated tag Travels",
        "~ column mail -> email",
        "- term Curated/Order",
    ]
    renamed = now()
    del lake.tables["db"]["orders"]
    lake.sync()
    for name in ("mem/db/orders", lake.name("db.orders")):
        assert command("history", name).endswith(f"deleted by {user}\n")
    lake.add("orders", Column("email", "binary"))
    lake.sync()

    (table,) = json.loads(command("history", "mem/db/orders", "--since", renamed, "--json"))["tables"]
    assert [revision["event"] for revision in table["revisions"]] == ["deleted", "created"]
    net = command("history", "mem/db/orders", "--since", renamed, "--net")
    assert changes(net) == ["~ column email: type string -> binary"]


def test_it_tells_of_one_classification_across_live_and_deleted_tables(lake, command, atlas, user, tmp_path):
    def pii(name):
        return Column(name, "string", tags=tags(pii="=yes", tier="gold"))

    lake.add("people", pii("email"), pii("phone"), "city")
    lake.add("plain", "id")
    lake.add("old", pii("email"))
    lake.add("closed.people", pii("email"))
    lake.sync()
    lake.add("people", Column("email", "binary"))
    del lake.tables["db"]["old"], lake.tables["closed"]
    lake.sync()
    atlas.await_search()

    command("history", "mem", "--classification", "TAG_PI?", "--output", str(tmp_path / "pii.csv"))

    with (tmp_path / "pii.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    fields = ("event", "column", "action", "what", "old", "new")
    told = [(row["table"].partition("@")[0], *map(row.get, fields)) for row in rows]
    assert sorted(told) == [
        ("closed.people", "created", "email", "add", "tag", "", "'=yes"),
        ("closed.people", "deleted", "email", "remove", "tag", "'=yes", ""),
        ("db.old", "created", "email", "add", "tag", "", "'=yes"),
        ("db.old", "deleted", "email", "remove", "tag", "'=yes", ""),
        ("db.people", "changed", "email", "remove", "tag", "'=yes", ""),
        ("db.people", "changed", "phone", "remove", "column", "string", ""),
        ("db.people", "created", "email", "add", "tag", "", "'=yes"),
        ("db.people", "created", "phone", "add", "tag", "", "'=yes"),
    ]
    assert {row["user"] for row in rows} == {user} and datetime.fromisoformat(rows[0]["time_utc"])
    assert command("history", "mem/*/o*").endswith(f"deleted by {user}\n")
    assert command("history", "mem/db/plain", "--classification", "tag_pii") == "No such change was found in 1 table.\n"
    assert "Did you mean 'tag_pii'" in command("history", "mem", "--classification", "tag_pi", expect=2)


def test_it_says_when_the_log_is_empty_or_has_lost_its_start(lake, command, proxy):
    lake.add("orders", "id", "note", "same")
    lake.sync()
    lake.add("orders", Column("id", "int"), "same")
    lake.sync()

    def without_creation(request):
        if request.path.endswith("/audit"):
            return Reply(200, [event for event in request.forward().json() if event["action"] != "ENTITY_CREATE"])
        return None

    proxy.hook = without_creation
    text = command("history", "mem/db/orders")
    assert "lacks older entries" in text
    assert {"~ column id: type (unknown) -> int", "- column note"} <= set(changes(text))
    proxy.hook = lambda request: Reply(200, []) if request.path.endswith("/audit") else None
    assert "keeps no audit log" in command("history", "mem/db/orders", expect=1)
    assert "earlier than --until" in command("history", "mem/db/orders", "--since", "1d", "--until", "2d", expect=2)


def test_the_logs_of_later_versions_and_of_cassandra_tell_the_same(lake, command, proxy):
    def revisions():
        (table,) = json.loads(command("history", "mem/db/orders", "--json"))["tables"]
        return table["complete"], [(revision["event"], revision["changes"]) for revision in table["revisions"]]

    def stamped_one_by_one(request):
        """From 2.2 on, an entry has the time at which it was made, not that of its request."""
        if request.path.endswith("/audit"):
            late = 0 if f"/{guid}/" in request.path else 1 + int(request.path.split("/")[-2][0], 16) % 3
            return Reply(200, [event | {"timestamp": event["timestamp"] + late} for event in request.forward().json()])
        return None

    def in_short_pages(request):
        """Cassandra's log gives at most ten entries, whatever is asked for."""
        return Reply(200, request.forward().json()[:2]) if request.path.endswith("/audit") else None

    for columns in (["id", "note", "old"], [Column("id", "int"), "note", "new"]):
        lake.add("orders", *columns)
        lake.sync()
    guid, expected = lake.entity("orders")["guid"], revisions()
    assert [event for event, _ in expected[1]] == ["created", "changed"]
    for proxy.hook in (stamped_one_by_one, in_short_pages):
        assert revisions() == expected


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["int", "date"])), min_size=1), st.data())
def test_the_net_difference_is_that_of_the_two_schemas_whatever_lay_between(schemas, data):
    entries, names, guids = [], {}, {}
    for time, schema in zip(count(step=1000), schemas):
        entries += [Entry(guids.pop(name), time, "etl", "ENTITY_DELETE", "") for name in set(guids) - set(schema)]
        for name, data_type in schema.items():
            action = "ENTITY_UPDATE" if name in guids else "ENTITY_CREATE"
            names[guids.setdefault(name, f"{name}{time}")] = name
            entries.append(Entry(guids[name], time, "etl", action, json.dumps({"attributes": {"type": data_type}})))
    start, end = sorted(data.draw(st.integers(0, len(schemas) - 1)) for _ in range(2))
    replay = Replay(entries, names, {}, {})

    found = differences(replay.state_before(1000 * start + 1), replay.state_before(1000 * end + 1))

    pairs = {name: (schemas[start].get(name), schemas[end].get(name)) for name in "abcd"}
    expected = [(name, old, new) for name, (old, new) in pairs.items() if old != new]
    assert sorted((item.column or item.name, item.old, item.new) for item in found) == expected


def test_a_table_that_returns_at_once_was_still_deleted():
    log = [("old", 0, "ENTITY_CREATE"), ("old", 1000, "ENTITY_DELETE"), ("new", 1010, "ENTITY_CREATE")]
    entries = [Entry(guid, time, "admin", action, "") for guid, time, action in log]

    assert [list(step.after) for step in Replay(entries, {}, {}, {}).steps] == [["old"], [], ["new"]]
