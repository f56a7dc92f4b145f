"""`lineage` on a real Atlas. The config names a Glue catalog that cannot be reached, since none is needed."""

import json
import os
import re
import uuid

import pytest

from bridge.cli.assets import connected, find_assets
from bridge.config import parse_config
from bridge.graph.lineage import Lineage
from bridge.graph.model import Way
from bridge.graph.names import NotFound
from bridge.model import Column, ConfigError, Tag
from bridge.sandbox.processes import free_port
from tests.lineage.lake import Lake
from tests.support.atlas import Steward
from tests.support.cli import Cli
from tests.support.proxy import Reply


def process(atlas, name, inputs, outputs):
    ends = {"inputs": inputs, "outputs": outputs}
    return atlas.create("Process", name, {side: [{"guid": end["guid"]} for end in ends[side]] for side in ends})


@pytest.fixture(scope="module")
def lake(atlas_server):
    settings = {"url": atlas_server.url, "username": atlas_server.username, "password": atlas_server.password}
    lake = Lake(Steward(**settings), settings, f"ns{uuid.uuid4().hex[:12]}")
    email = Column("email", "string", tags=(Tag("sensitivity", "pii"),))
    day = Column("day", "date", partition_key=True)
    lake.add("orders", day, "id", email, owner="sales", location=f"s3://{lake.namespace}/raw/orders/")
    lake.add_view("mart", "select id, email as contact from orders", "id", "contact")
    lake.add("hr.people", "id")
    lake.sync()
    dashboard = lake.atlas.create("DataSet", f"dashboard@{lake.namespace}", short_name="Dashboard", owner="finance")
    process(lake.atlas, f"by-hand@{lake.namespace}", [lake.entity("mart.contact")], [dashboard])
    return lake


def config_of(lake, **atlas):
    source = {"type": "glue", "region": "eu-west-1", "namespace": lake.namespace}
    return {
        "atlas": {**lake.atlas_settings, **atlas},
        "sources": {"lake": source, "files": {**source, "type": "s3", "include": [lake.namespace]}},
    }


@pytest.fixture
def cli(lake, tmp_path, monkeypatch):
    for name in [name for name in os.environ if "ACCESS_KEY" in name]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    cli = Cli(tmp_path)
    cli.configure(config_of(lake))
    return cli


def found(config, name):
    config = parse_config(config)
    with connected(config) as (_, reader):
        return sorted(asset.label for asset in find_assets(config, reader, [name]))


def downstream(config, name, depth=None):
    config = parse_config(config)
    with connected(config) as (_, reader):
        lineage = Lineage.read(reader, find_assets(config, reader, [name]), [Way.DOWNSTREAM], depth)
    return sorted(tuple(lineage.graph[guid].name for guid in step.edge[:2]) for step in lineage.steps())


def test_the_tree_crosses_sources_and_what_people_drew(cli, lake):
    assert cli("lineage", "lake/db/orders").stdout.splitlines() == [
        "db.orders  (hive_table, owner: sales)",
        "Upstream:",
        f"└─ s3://{lake.namespace}/raw/orders/  (aws_s3_v2_directory, by STORAGE)",
        "Downstream:",
        "└─ db.mart  (hive_table, by CREATE_VIEW)",
        f"   └─ Dashboard  (DataSet, owner: finance, by by-hand@{lake.namespace})",
    ]
    assert cli("lineage", "lake/db/mart/contact", "--direction", "upstream").stdout.splitlines() == [
        "db.mart.contact  (string)",
        "Upstream:",
        "└─ db.orders.email  (string, owner: sales, by CREATE_VIEW) [tag_sensitivity=pii]",
    ]


def test_json_and_files(cli, lake):
    document = json.loads(
        cli("lineage", "lake/db/orders", "--json", "--depth", "1", "--direction", "downstream").stdout
    )
    orders, mart = document["assets"]
    assert [column["name"] for column in orders["columns"]] == ["id", "email", "day"]
    assert (mart["qualified_name"], mart["downstream"]) == (lake.name("db", "mart"), 1)
    assert (len(document["edges"]), len(document["column_edges"])) == (1, 2)
    for name, start in {"a.HTML": "<!doctype html>", "a.csv": '"direction"', "a.mmd": "flowchart LR"}.items():
        assert cli("lineage", "lake/db", "--output", name).stdout == ""
        assert (cli.folder / name).read_text(encoding="utf-8").startswith(start)


def test_the_page_knows_views_and_what_it_does_not_hold(cli, lake, proxy):
    def assets(*arguments):
        html = cli("lineage", *arguments, "--format", "html").stdout
        data = json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])
        return {asset["label"]: (asset["kind"], asset["sql"], asset["beyond"]) for asset in data["assets"]}

    sql = "select id, email as contact from orders"
    one_step = ("lake/db/orders", "--depth", "1", "--direction", "downstream")
    expected = {"db.orders": ("table", None, ["upstream"]), "db.mart": ("view", sql, ["downstream"])}
    assert assets(*one_step) == expected
    whole = {kind: beyond for kind, _, beyond in assets("lake/db/orders").values()}
    assert whole == {"data set": [], "folder": [], "table": [], "view": []}

    # A process outside the page that the user may not read does not cost them the page.
    (outer,) = lake.entity("orders")["relationshipAttributes"]["outputFromProcesses"]
    denial = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "not authorized to perform read entity"})
    proxy.hook = lambda request: denial if outer["guid"] in request.target else None
    cli.configure(config_of(lake, url=proxy.url))
    assert assets(*one_step) == expected
    assert any(request.status == 403 for request in proxy.requests)


def test_wrong_usage_is_named_and_overwrites_nothing(cli):
    (cli.folder / "kept.csv").write_text("kept")
    assert "Did you mean 'lake/db/orders'?" in cli("lineage", "lake/db/ordres", "-o", "kept.csv", expect=2).stderr
    assert (cli.folder / "kept.csv").read_text() == "kept"
    assert "contradict" in cli("lineage", "lake", "--json", "--format", "csv", expect=2).stderr
    assert "no folder" in cli("lineage", "lake", "-o", "absent/a.csv", expect=2).stderr


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("lake", ["db.mart", "db.orders", "hr.people"]),
        ("LAKE/Db/ORDERS", ["db.orders"]),
        ("l*/*/*/ID", ["db.mart.id", "db.orders.id", "hr.people.id"]),
        ("lake/db/orders/day", ["db.orders.day"]),
        ("db.orders.email@{ns}", ["db.orders.email"]),
        ("DB.Orders@{ns}", ["db.orders"]),
        ("dashboard@{ns}", ["Dashboard"]),
        ("s3://{ns}/raw/orders/@{ns}", ["s3://{ns}/raw/orders/"]),
        ("files/{ns}/raw%2Forders", ["s3://{ns}/raw/orders/"]),
    ],
)
def test_names(lake, name, labels):
    assert found(config_of(lake), name.format(ns=lake.namespace)) == [text.format(ns=lake.namespace) for text in labels]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("lak/db/orders", "lake/db/orders"),
        ("lake/dbb/orders", "lake/db/orders"),
        ("lake/db/ordrs/id", "lake/db/orders/id"),
        ("lake/db/orders/mail", "lake/db/orders/email"),
        ("db.ordrs@{ns}", "db.orders@{ns}"),
    ],
)
def test_a_near_miss_gets_a_suggestion(lake, name, meant):
    with pytest.raises(NotFound, match=f"Did you mean '{meant.format(ns=lake.namespace)}'"):
        found(config_of(lake), name.format(ns=lake.namespace))


@pytest.mark.parametrize("name", ["\\", '"a" OR (b:*', "%", "é" * 3000, " ", "\x00", "\udcff"], ids=range(7))
def test_an_odd_name_is_wrong_usage(lake, name):
    with pytest.raises(ConfigError):
        found(config_of(lake), name)


def test_what_is_deleted_is_left_out_and_cycles_end(lake, atlas, namespace):
    a, b, c, d, e = (atlas.create("DataSet", f"{name}@{namespace}", short_name=name) for name in "abcde")
    process(atlas, f"ab@{namespace}", [a], [b, c])
    process(atlas, f"ba@{namespace}", [b], [a])
    atlas.delete(process(atlas, f"ad@{namespace}", [a], [d]))
    process(atlas, f"de@{namespace}", [a, d], [e])
    process(atlas, f"de@{namespace}", [d], [e])
    atlas.delete(c)
    assert downstream(config_of(lake), f"a@{namespace}") == [("a", "b"), ("b", "a")]
    with pytest.raises(NotFound):
        found(config_of(lake), f"c@{namespace}")


def test_it_follows_what_the_hive_hook_wrote(lake, atlas, namespace):
    def ends(**entities):
        return {side: [{"guid": entity["guid"]}] for side, entity in entities.items()}

    copy = atlas.create("spark_table", f"copy@{namespace}", short_name="copy")
    key = atlas.create("spark_column", f"copy.key@{namespace}", {"table": {"guid": copy["guid"]}}, type="int")
    facts = dict.fromkeys(("userName", "operationType", "queryText", "queryPlan", "queryId"), "x")
    tables = ends(inputs=lake.entity("people", "hr"), outputs=copy)
    query = atlas.create("hive_process", f"query@{namespace}", tables, startTime=1, endTime=2, **facts)
    columns = {**ends(inputs=lake.entity("people.id", "hr"), outputs=key), "query": {"guid": query["guid"]}}
    atlas.create("hive_column_lineage", f"query@{namespace}:key", columns, depenendencyType="SIMPLE")
    assert downstream(config_of(lake), "lake/hr/people") == [("people", "copy")]
    assert downstream(config_of(lake), "lake/hr/people/id") == [("id", f"copy.key@{namespace}")]


def test_wide_and_deep_graphs_take_few_requests(lake, atlas, namespace, proxy):
    def entity(type_name, number, **ends):
        attributes = {"qualifiedName": f"{type_name}{number}@{namespace}", "name": f"n{number}"}
        relations = {side: [{"guid": f"-{1000 + end}"}] for side, end in ends.items()}
        guid = f"-{(2000 if ends else 1000) + number}"
        return {"typeName": type_name, "guid": guid, "attributes": attributes, "relationshipAttributes": relations}

    feeders = {number: 0 if number <= 15 else number - 1 for number in range(1, 41)}
    processes = [entity("Process", number, inputs=feeder, outputs=number) for number, feeder in feeders.items()]
    atlas.call("POST", "entity/bulk", {"entities": [*(entity("DataSet", n) for n in range(41)), *processes]})
    config, start = config_of(lake, url=proxy.url), f"DataSet0@{namespace}"
    assert downstream(config, start) == sorted((f"n{feeder}", f"n{number}") for number, feeder in feeders.items())
    assert len(proxy.requests) <= 12
    assert not proxy.writes
    assert len(downstream(config, start, depth=6)) == 20
