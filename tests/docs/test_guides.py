"""Each guide that needs no cloud account is followed as it is written, and prints what it shows."""

import pytest

from bridge.sandbox.lake import PII, SampleLake
from tests.docs.examples import FOLLOWED
from tests.docs.guide import follow_guide, missing_from
from tests.docs.pages import ROOT
from tests.docs.reader import Reader
from tests.ranger.tag_lists import serve_tag_lists
from tests.support.dbt import Project
from tests.support.postgres import postgres_server
from tests.support.ranger_admin import ADMIN, PASSWORD, USERNAME


@pytest.fixture
def lake(aws):
    lake = SampleLake(aws)
    lake.add_table("sales", "orders", "Orders", id="bigint", email="string")
    lake.add_table("sales", "leads", "Leads", id="bigint", mobile="string", geburtstag="date")
    lake.add_table("sales", "newsletters", "Mailings", id="bigint", sender_email="string")
    columns = {"Columns": [{"Name": "target", "Type": "string"}]}
    view = {"TableType": "VIRTUAL_VIEW", "ViewOriginalText": "SELECT email AS target FROM sales.orders"}
    aws.put_table("sales", {"Name": "recent", "StorageDescriptor": columns, **view})
    aws.lf_tag(PII, "sales", "orders", "email")
    return lake


@pytest.fixture
def reader(tmp_path, atlas_settings, namespace):
    return Reader(tmp_path, atlas_settings, namespace)


@pytest.fixture
def configured(reader, atlas_settings, namespace):
    """A reader who has a config, and has not synced yet."""
    reader.configure({"atlas": atlas_settings, "sources": {"lake": {"type": "glue", "namespace": namespace}}})
    return reader


def test_the_first_sync_and_then_classifying(lake, reader):
    follow_guide("first-sync.md", reader, answers={"atlas-bridge init": "{atlas}\n\n\n\n{namespace}\n"})
    follow_guide("classify-personal-data.md", reader, exits={"atlas-bridge audit": 1, "atlas-bridge plan": 3})


def test_masking_in_ranger(lake, configured, ranger_admin, masking, namespace):
    serve_tag_lists(ranger_admin)
    ranger_admin.users[USERNAME] = ADMIN
    configured.own_values |= {
        "https://ranger.example.com:6182": ranger_admin.url,
        "RANGER_PASSWORD=...": f"RANGER_PASSWORD={PASSWORD}",
    }
    configured.names["prod"] = f"{namespace}_2"

    follow_guide("mask-in-ranger.md", configured)

    assert masking.hive(namespace, "sales.recent.target")
    assert masking.trino(f"{namespace}_2", "hive.sales.orders.email")
    assert not masking.hive(namespace, "sales.orders.id")


def test_adopting(aws, configured, atlas, namespace):
    hooks = configured.names["emr"] = f"{namespace}_2"
    SampleLake(aws).add_table("billing", "invoices", "Invoices", email="string")
    aws.lf_tag(PII, "billing", "invoices", "email")
    database = {"db": {"guid": atlas.create("hive_db", f"billing@{hooks}", clusterName=hooks)["guid"]}}
    invoices, unknown = (
        atlas.create("hive_table", f"billing.{name}@{hooks}", database, short_name=name, owner="hive")
        for name in ("invoices", "not_in_glue")
    )
    atlas.add_label(invoices, "reviewed")
    atlas.await_search()

    try:
        follow_guide("adopt-an-atlas.md", configured)

        adopted = atlas.get("hive_table", f"billing.invoices@{hooks}")
        assert (adopted["guid"], adopted["attributes"]["owner"]) == (invoices["guid"], "hive")
        assert adopted["labels"] == ["reviewed"]
        assert atlas.by_guid(unknown)["status"] == "ACTIVE"
    finally:
        atlas.delete(invoices)  # Doctor names only three namespaces, and an Atlas may serve many test runs.


def test_dbt(configured, tmp_path, namespace):
    with postgres_server() as postgres:
        project = Project(postgres, tmp_path).restore()
        configured.own_values["SHOP_DB_URL=..."] = f"SHOP_DB_URL='{postgres.url(project.database)}'"
        configured.own_values["namespace: shop"] = f"namespace: {namespace}"

        follow_guide("dbt.md", configured)


def test_releasing_what_is_held(aws, lake, configured):
    answers = [f"answer_{number}" for number in range(1, 13)]
    lake.add_table("hr", "survey", "Survey", **dict.fromkeys(answers, "string"))
    aws.lf_tag(PII, "hr", "survey", *answers)
    configured.run("atlas-bridge sync")
    aws.lf_untag(PII, "hr", "survey", *answers)
    configured.run("atlas-bridge sync", status=3)

    follow_guide("held-or-failed.md", configured, exits={"atlas-bridge plan lake": 3})


@pytest.mark.parametrize("name", FOLLOWED)
def test_each_guide_that_counts_as_followed_is(name):
    assert f'follow_guide("{name}"' in (ROOT / "tests/docs/test_guides.py").read_text()


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        (["Synced 2 ..., in 9 s.", "tables 2 added"], []),
        (["Synced 3 tables, in 0.1 s."], ["Synced 3 tables, in 0.1 s."]),
        (["tables 2 added", "Synced ..."], ["Synced ..."]),
    ],
)
def test_output_that_differs_is_noticed(shown, missing):
    assert missing_from("Synced 2 tables, in 0.1 s.\n  tables   2 added\n", shown) == missing
