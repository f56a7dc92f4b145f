"""`trino:` in the config, from an LF-tag to Ranger's verdict and to `check`."""

import json

import pytest

from bridge.config import parse_config
from bridge.model import ConfigError
from bridge.model.trino import TrinoCatalog
from bridge.sync import Options, run
from tests.ranger.tag_lists import serve_tag_lists
from tests.support.cli import Cli

ATLAS = {"url": "http://127.0.0.1:1", "username": "admin", "password": "admin"}
TRINO = {"catalog": "Hive", "instance": "prod"}


def config_of(**sources):
    return parse_config({"atlas": ATLAS, "sources": sources})


@pytest.mark.parametrize("value", [TRINO, [TRINO, TRINO]])
def test_a_glue_and_an_athena_source_may_name_one_trino_catalog(value):
    config = config_of(**{kind: {"type": kind, "namespace": "lake", "trino": value} for kind in ("glue", "athena")})
    assert [source.trino_catalogs for source in config.open_sources()] == [(TrinoCatalog("hive", "prod"),)] * 2


def test_two_namespaces_may_not():
    with pytest.raises(ConfigError, match=r"sources\.eu and sources\.us .* hive@prod"):
        config_of(**{name: {"type": "glue", "namespace": name, "trino": TRINO} for name in ("eu", "us")})


@pytest.mark.parametrize("value", [{"catalog": "a.b", "instance": "x"}, {"catalog": "a", "instance": "x@y"}, "hive"])
def test_a_name_that_ranger_could_not_map_is_refused(value):
    with pytest.raises(ConfigError, match=r"sources\.lake\.trino"):
        config_of(lake={"type": "glue", "namespace": "lake", "trino": value})


@pytest.fixture
def config(aws, atlas_settings, namespace, proxy):
    columns = [{"Name": name, "Type": "string"} for name in ("id", "email")]
    for name in ("people", "pay"):
        aws.put_table("db", {"Name": name, "StorageDescriptor": {"Columns": columns}})
    aws.lf_tag({"tier": "raw"}, "db")
    aws.lf_tag({"pii": "yes"}, "db", "people", "email")
    aws.lf_tag({"pii": "yes"}, "db", "pay")
    lake = {"type": "glue", "namespace": namespace, "trino": {"catalog": "hive", "instance": namespace}}
    tags = {"define": {"PII": {}}, "rules": [{"key": "pii", "classification": "PII"}]}
    return {"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"lake": lake}, "tags": tags}


def test_two_sources_of_one_catalog_share_its_twins(config, masked, proxy):
    lake = config["sources"].pop("lake")
    config["sources"] = {name: {**lake, "include": [f"db/{name}"]} for name in ("people", "pay")}

    report = run(config)

    assert (report.exit_status, report.counts["trino_entities_added"]) == (0, 7)
    assert masked("people.id", "people.email", "pay.id") == {"people.email", "pay.id"}
    proxy.clear()
    assert [run(config, scopes).exit_status for scopes in (["people"], ["pay"], [])] == [0, 0, 0]
    assert proxy.writes == []


def test_check_finds_no_gap_in_trino_after_a_sync(config, tagsync, ranger_admin, tmp_path):
    def findings(expect):
        found = json.loads(cli("check", "lake/db", "--only", "ranger", "--json", expect=expect).stdout)["findings"]
        return {each["qualified_name"].partition("@")[0]: each["problem"] for each in found if "_trino" in str(each)}

    serve_tag_lists(ranger_admin)
    cli = Cli(tmp_path)
    cli.configure(config | {"ranger": {**ranger_admin.settings, "username": "admin"}})
    with tagsync.paused():
        cli("sync")
        assert "tagsync is behind" in findings(1)["db.pay.id"]
    tagsync.catch_up()
    assert findings(0) == {}


def test_a_nested_field_is_masked_with_its_column_and_has_no_twin(config, aws, masked):
    columns = [{"Name": "id", "Type": "int"}, {"Name": "contact", "Type": "struct<homePhone:string>"}]
    aws.put_table("db", {"Name": "leads", "StorageDescriptor": {"Columns": columns}})
    config["tags"]["rules"].append({"looks_like": "phone", "classification": "PII"})

    planned, done = (run(config, ["lake/db/leads"], Options(dry_run=dry_run)) for dry_run in (True, False))

    twins = [
        each.qualified_name for report in (planned, done) for each in report.changes if each.kind == "trino_entity"
    ]
    assert (done.exit_status, [name for name in twins if "phone" in name]) == (0, [])
    assert masked("leads.id", "leads.contact") == {"leads.contact"}
