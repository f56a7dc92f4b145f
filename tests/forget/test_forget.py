import json
import os
import pty
import sqlite3
from contextlib import closing

import pytest

from bridge.forget.forgetting import Forgetting
from bridge.model import ConfigError, Cursor, Flow, Reference, Scope
from bridge.state.digests import token
from tests.support.memory import MemoryCatalog, MemorySettings
from tests.support.proxy import Reply
from tests.sync.builders import assert_curated, curate, table, tags

GROUP = "atlas_bridge"


@pytest.fixture
def catalog(atlas_settings, namespace, proxy):
    return MemoryCatalog({**atlas_settings, "url": proxy.url}, namespace)


@pytest.fixture
def entity(atlas, namespace):
    return lambda path: atlas.get("hive_table" if "." in path else "hive_db", f"{path}@{namespace}")


@pytest.fixture
def is_managed(atlas):
    return lambda entity: GROUP in atlas.business_metadata(entity)


def forget(catalog, scope, *, delete=False, expect=0, **options):
    with closing(Forgetting(catalog.load_config(), Scope.parse(scope), delete=delete)) as forgetting:
        forgetting.preview(**options)
        forgetting.carry_out()
    assert forgetting.report.exit_status == expect, forgetting.report.to_json()
    return forgetting


def test_releasing_removes_only_our_group(catalog, atlas, entity, is_managed, proxy):
    catalog.put("hr", table("people", "id", tags=tags(tier="gold")), table("pay", "id"))
    catalog.sync()
    curate(atlas, entity("hr.people"))
    catalog.source_settings = {"exclude": ["hr/people"]}

    proxy.hook = lambda request: Reply(200, {}) if "search/basic" in request.path else None  # The index has lost all.

    done = forget(catalog, "MEM/H*/peo*")

    assert (done.done, done.returning()) == ({"table_released": 1}, [])
    assert [is_managed(entity(name)) for name in ("hr.people", "hr.pay", "hr")] == [False, True, True]
    assert_curated(atlas, entity("hr.people"))
    assert "tag_tier" in atlas.classifications(entity("hr.people"))
    del catalog.tables["hr"]["people"]
    catalog.source_settings = {}
    catalog.sync()
    assert atlas.column_names(entity("hr.people")) == ["id"]


def test_deleting_takes_our_lineage_and_spares_other_people_s(catalog, atlas, entity, is_managed, namespace):
    catalog.put("hr", table("people", "id", location=f"s3://{namespace}/hr/people/"))
    catalog.put("sales", table("orders", "id", location=f"s3://{namespace}/sales/orders/"))
    people, orders = (Reference("memory", namespace, path) for path in (("hr", "people"), ("sales", "orders")))
    catalog.flows = [Flow(key="job", name="job", operation="JOB", inputs=(people,), outputs=(orders,))]
    catalog.sync()
    atlas.create("hive_table", f"hr.theirs@{namespace}", {"db": {"guid": entity("hr")["guid"]}})

    first = forget(catalog, "mem/hr", delete=True)

    assert (
        first.counts
        == first.done
        == {"table_deleted": 1, "process_deleted": 2, "path_deleted": 2, "database_released": 1}
    )
    assert (entity("hr.people"), is_managed(entity("hr")), bool(entity("hr.theirs"))) == (None, False, True)
    assert atlas.lineage(entity("sales.orders")) == {
        (f"s3://{namespace}/sales/orders/@{namespace}", catalog.name("sales", "orders"))
    }

    forget(catalog, "mem", delete=True)

    assert atlas.names("Asset", f"@{namespace}") == [catalog.name("hr", "theirs"), catalog.name("hr")]
    assert not forget(catalog, "mem", delete=True).has_work


def test_a_named_catalog_takes_its_jobs_and_cursors_and_leaves_those_of_another(catalog, atlas, namespace):
    def records():
        atlas.await_search()
        criterion = {"attributeName": f"{GROUP}.lineage", "operator": "eq", "attributeValue": token(namespace)}
        query = {"typeName": "atlas_bridge_flow", "entityFilters": criterion, "excludeDeletedEntities": True}
        return {header["guid"] for header in atlas.call("POST", "search/basic", query).get("entities", ())}

    def load(each, database):
        each.put(database, table("a", "id"), table("b", "id"))
        a, b = (Reference("memory", namespace, (database, name)) for name in "ab")
        each.flows = [Flow(key="job", name="job", operation="JOB", inputs=(a,), outputs=(b,)), Cursor("7")]
        each.sync()
        return records()

    old = MemoryCatalog(catalog.atlas_settings, namespace)
    old.identity += ":old"
    staying, both = load(catalog, "new"), load(old, "old")
    assert (len(staying), len(both)) == (2, 4)
    config = catalog.load_config()
    renamed = config.model_copy(update={"sources": {"other_key": config.sources["mem"]}})

    with closing(Forgetting(renamed, Scope("*"), delete=True)) as forgetting:
        forgetting.preview(old.identity, stand_ins=True)
        forgetting.carry_out()

    assert forgetting.done == {"table_deleted": 2, "database_deleted": 1, "process_deleted": 1}
    assert records() == staying


def test_what_another_reader_or_catalog_or_config_has_stays(catalog, atlas, entity, atlas_settings, namespace):
    catalog.put("shared", table("both", "id"))
    catalog.put("theirs", table("t", "id"))
    catalog.sync()
    second = MemoryCatalog(atlas_settings, namespace, reader="second")
    second.put("shared", table("both", "id"))
    second.source_settings = {"include": ["shared"]}
    second.sync()
    neighbour = MemoryCatalog(atlas_settings, namespace)
    neighbour.identity += ":neighbour"
    neighbour.put("next_door", table("t", "id"))
    neighbour.sync()
    catalog.source_settings = {"include": ["shared"]}

    with pytest.raises(ConfigError, match="--catalog"):
        forget(catalog, "mem", delete=True, silent=["mem"])
    done = forget(catalog, "mem", delete=True)

    assert done.done == {"table_released": 1, "database_released": 1}
    group = atlas.business_metadata(entity("shared.both"))[GROUP]
    assert ("second" in group, "memory" in group) == (True, False)
    assert all(GROUP in atlas.business_metadata(entity(name)) for name in ("theirs.t", "next_door.t"))
    assert "mem/theirs" in " ".join(done.left_out)
    assert forget(catalog, "mem/theirs", delete=True).done == {"table_deleted": 1, "database_deleted": 1}


def test_what_the_config_gives_to_a_sister_source_stays(catalog, entity):
    catalog.put("hr", table("people", "id"), table("pay", "id"))
    catalog.config["sources"] = {
        "mem": MemorySettings(type="memory", catalog=catalog, exclude=["hr/pay"]),
        "payroll": MemorySettings(type="memory", catalog=catalog, include=["hr/pay"]),
    }
    catalog.sync()

    assert forget(catalog, "mem/hr", delete=True).done == {"table_deleted": 1}
    assert (entity("hr.people"), bool(entity("hr.pay"))) == (None, True)


def test_a_late_child_and_a_refusal_cost_nothing(catalog, atlas, entity, is_managed, proxy, namespace):
    catalog.put("hr", table("people", "id"), table("stuck", "id"))
    catalog.sync()
    stuck = entity("hr.stuck")["guid"]
    refusal = Reply(400, {"errorCode": "ATLAS-400-00-029", "errorMessage": "no"})
    proxy.hook = lambda request: refusal if request.method == "DELETE" and stuck in str(request.query) else None

    failed = forget(catalog, "mem", delete=True, expect=1)

    assert [str(problem.scope) for problem in failed.report.failures] == ["mem/hr/stuck"]
    assert (entity("hr.people"), is_managed(entity("hr"))) == (None, True)
    proxy.hook = lambda request: None
    with closing(Forgetting(catalog.load_config(), Scope("mem"), delete=True)) as again:
        again.preview()
        atlas.create("hive_table", f"hr.late@{namespace}", {"db": {"guid": entity("hr")["guid"]}})
        again.carry_out()
    assert again.done == {"table_deleted": 1, "database_released": 1}


def test_the_command_previews_asks_and_needs_no_source(cli, atlas, atlas_settings, proxy, namespace, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE orders (id int); CREATE VIEW recent AS SELECT id FROM orders")
    shop = {"type": "sql", "namespace": namespace, "url": "sqlite:///shop.db"}
    config = {"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"shop": shop}}
    cli.configure(config)
    cli("sync")
    proxy.clear()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")

    declined = cli("forget", "shop", "--delete", stdin=terminal)
    (tmp_path / "shop.db").unlink()
    cli.configure({**config, "sources": {"shop": {**shop, "url": "${env:NOT_SET_ANYWHERE}", "enabled": False}}})
    preview = cli("forget", "shop", input="y\n").stdout

    os.close(keyboard)
    os.close(terminal)
    assert "To delete: 2 tables, 1 database, 1 server, 1 process." in declined.stdout
    assert "the next sync would manage" in declined.stdout
    assert "Their classifications stay" in preview
    assert "add --yes" in preview
    assert "next sync" not in preview
    assert proxy.writes == []
    report = json.loads(cli("forget", "shop", "--delete", "--yes", "--json").stdout)
    assert (report["carried_out"], report["counts"]["table_deleted"]) == (True, 2)
    assert atlas.names("Asset", f"@{namespace}") == []


def test_a_wrong_scope_is_refused(cli):
    cli.configure({"atlas": {"url": "http://127.0.0.1:0"}, "sources": {"lake": {"type": "glue", "namespace": "n"}}})

    assert "Did you mean 'lake'" in cli("forget", "laek", expect=2).stderr
    assert "forgotten with its table" in cli("forget", "lake/a/b/c", expect=2).stderr


def test_s3_paths_stay_while_lineage_runs_through_them(cli, aws, atlas, atlas_settings, namespace):
    s3 = aws.client("s3")
    s3.create_bucket(Bucket=namespace, CreateBucketConfiguration={"LocationConstraint": aws.region})
    for key in ("raw/used/a.csv", "raw/idle/a.csv"):
        s3.put_object(Bucket=namespace, Key=key, Body=b"")
    aws.put_table("db", {"Name": "t", "StorageDescriptor": {"Location": f"s3://{namespace}/raw/used/"}})
    files = {"type": "s3", "include": [namespace], "prefixes": [f"{namespace}/raw/*/"]}
    cli.configure(
        {"atlas": atlas_settings, "sources": {"files": files, "lake": {"type": "glue", "namespace": namespace}}}
    )
    cli("sync")
    aws.deny("*")

    cli("forget", "files", "--delete", "--yes")

    left = atlas.names("aws_s3_v2_directory", f"@{namespace}")
    assert left == [f"s3://{namespace}/raw/@{namespace}", f"s3://{namespace}/raw/used/@{namespace}"]
    assert len(atlas.lineage(atlas.get("hive_table", f"db.t@{namespace}"))) == 1
