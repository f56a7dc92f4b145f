"""`sync`, `plan` and `backfill`, from the Glue catalog to the real Atlas."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from bridge.sandbox.processes import free_port
from tests.support.cli import COMMAND


def glue_table(name, **columns):
    return {"Name": name, "StorageDescriptor": {"Columns": [{"Name": n, "Type": t} for n, t in columns.items()]}}


@pytest.fixture
def config(cli, aws, atlas_settings, namespace):
    config = {
        "atlas": atlas_settings,
        "sources": {"lake": {"type": "glue", "region": aws.region, "namespace": namespace}},
        "deletes": {"after": "0s"},
    }
    cli.configure(config)
    return config


def test_a_dry_run_of_backfill_shows_what_was_edited_in_atlas(cli, aws, config, atlas, namespace):
    aws.put_table("sales", glue_table("orders", id="int"))
    cli("sync")
    column = atlas.get("hive_column", f"sales.orders.id@{namespace}")
    atlas.set_attribute(column, "type", "date")

    assert "~ column id: type date -> int" in cli("backfill", "--dry-run").stdout
    assert atlas.by_guid(column)["attributes"]["type"] == "date"


def test_plan_reads_like_a_diff_and_sync_carries_it_out(cli, aws, config, atlas, namespace):
    aws.put_table("sales", glue_table("orders", id="int", note="string"))
    aws.put_table("sales", glue_table("old", id="int"))
    assert "A sync would create 8 entities" in cli("plan").stdout
    assert "2 added" in cli("sync").stdout
    aws.put_table("sales", glue_table("orders", id="bigint", email="string") | {"Description": "Red \x1b[31m[b]text"})
    aws.lf_tag({"pii": "email"}, "sales", "orders", "email")
    aws.client("glue").delete_table(DatabaseName="sales", Name="old")

    plan = cli("plan", "LAKE/Sales", "--fail-on", "breaking", expect=1)

    assert plan.stdout.splitlines()[:7] == [
        "~ table lake/sales/orders",
        r"    + description = Red \x1b[31m[b]text",
        "    ~ column id: type int -> bigint",
        "    + column email string",
        "        + classification tag_pii = email",
        "    - column note string",
        "- table lake/sales/old",
    ]
    report = json.loads(cli("sync", "--json").stdout)
    assert [(change["action"], change["scope"]) for change in report["changes"]] == [
        ("change", "lake/sales/orders"),
        ("delete", "lake/sales/old"),
    ]
    assert atlas.classifications(atlas.get("hive_column", f"sales.orders.email@{namespace}")) == {
        "tag_pii": {"value": "email"}
    }
    assert "Atlas is up to date" in cli("backfill", "--since", "7d").stdout


def test_a_storage_descriptor_is_not_called_a_column(cli, aws, config):
    def put(**storage):
        table = glue_table("orders", id="int")
        table["StorageDescriptor"] |= storage
        aws.put_table("sales", table)

    put(InputFormat="Text")
    cli("sync")
    put(InputFormat="Parquet")

    assert "    ~ storage descriptor: inputFormat Text -> Parquet" in cli("plan").stdout.splitlines()
    (change,) = json.loads(cli("plan", "--json").stdout)["changes"]
    assert [(each.get("column"), each["part"]) for each in change["details"]] == [(None, "storage descriptor")]


def test_held_deletes_exit_with_3_and_say_how_to_release_them(cli, aws, config):
    names = [f"t{number}" for number in range(11)]
    for name in names:
        aws.put_table("sales", {"Name": name})
    cli("sync")
    aws.client("glue").batch_delete_table(DatabaseName="sales", TablesToDelete=names)

    assert "11 of 11 tables in scope" in (held := cli("sync", expect=3).stdout)
    assert "--allow-deletes 11" in held
    assert "11 deleted" in cli("sync", "--allow-deletes", "11").stdout


def test_ctrl_c_says_what_was_done(cli, aws, config, proxy):
    for number in range(12):
        aws.put_table("sales", glue_table(f"t{number}", **{f"c{column}": "int" for column in range(24)}))
    cli.configure({**config, "atlas": {**config["atlas"], "url": proxy.url}})
    started = threading.Event()
    proxy.hook = lambda request: started.set() if b"hive_column" in request.body else None

    with subprocess.Popen(
        [COMMAND, "sync"], cwd=cli.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as sync:
        assert started.wait(120)
        sync.send_signal(signal.SIGINT)
        out, errors = sync.communicate()

    assert (sync.returncode, "Stopped after" in out, "Run it again" in errors) == (1, True, True)
    assert 0 < json.loads(cli("sync", "--json").stdout)["counts"]["tables_added"] < 12


def test_a_wrong_password_is_one_line(cli, config):
    cli.configure({**config, "atlas": {**config["atlas"], "password": "wrong"}})

    done = cli("sync", expect=1)

    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert "refused the login" in done.stderr


def test_a_missing_permission_is_named_once(cli, aws, config):
    for database in ("sales", "hr"):
        aws.put_table(database, {"Name": "t"})
    aws.deny("glue:GetTables")

    (line,) = cli("sync", expect=1).stderr.splitlines()

    assert "glue:GetTables" in line


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["sync"], 1, "cannot be reached: Connection refused"),
        (["sync", "lakes"], 2, "has no source 'lakes'. Did you mean 'lake'?"),
        (["sync", "a/b/c/d/e"], 2, "is not a scope"),
        (["sync", "--shard", "3/2"], 2, "write I/N"),
        (["backfill", "--since", "yesterday"], 2, "--since 'yesterday'"),
        (["plan", "--config", "nowhere.yaml"], 2, "nowhere.yaml: no such file"),
    ],
)
def test_wrong_usage_and_an_unreachable_atlas(cli, arguments, status, message):
    lake = {"type": "glue", "region": "eu-west-1", "namespace": "primary"}
    cli.configure({"atlas": {"url": f"http://127.0.0.1:{free_port()}", "retries": 0}, "sources": {"lake": lake}})

    assert message in cli(*arguments, expect=status).stderr


def test_help_loads_no_heavy_library():
    script = (
        "import sys, bridge.cli.app; print({'boto3', 'pydantic', 'requests', 'rich', 'sqlglot'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_column_that_lake_formation_hides_stays_with_its_tags(cli, aws, config, atlas, namespace):
    aws.put_table("sales", glue_table("orders", id="int", email="string"))
    aws.lf_tag({"pii": "email"}, "sales", "orders", "email")
    cli("sync")
    aws.hide("sales", "orders", "email")

    assert "hides columns that were not dropped (email)" in cli("sync", expect=1).stderr
    assert "tag_pii" in atlas.classifications(atlas.get("hive_column", f"sales.orders.email@{namespace}"))


def test_a_name_that_the_terminal_cannot_show_is_escaped(cli, aws, config):
    aws.put_table("sales", glue_table("orders", größe="int"))

    assert r"+ column gr\xf6\xdfe int" in cli("plan", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
