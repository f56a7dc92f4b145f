"""The section `ranger` of `doctor`, and Trino's services, through the installed command on a Glue source."""

import json
import time

import pytest

from bridge.sandbox.processes import free_port
from tests.support.ranger_admin import PASSWORD


@pytest.fixture
def config(aws, atlas_settings, ranger, namespace):
    columns = [{"Name": name, "Type": "string"} for name in ("email", "phone")]
    aws.put_table("crm", {"Name": "people", "StorageDescriptor": {"Columns": columns}})
    aws.lf_tag({"sensitivity": "pii"}, "crm", "people", "email")
    return {
        "atlas": atlas_settings,
        "sources": {"lake": {"type": "glue", "namespace": namespace}},
        "tags": {"define": {"PII": {}}, "rules": [{"key": "sensitivity", "classification": "PII"}]},
        "ranger": ranger,
    }


@pytest.fixture
def run(cli, config, namespace):
    def run(*arguments, expect=0):
        cli.configure(config)
        said = cli(*arguments, "--json", expect=expect).stdout
        assert PASSWORD not in said
        return json.loads(said.replace(namespace, "NS"))

    return run


@pytest.fixture
def doctor(run):
    def checks(expect=0):
        found = [check for check in run("doctor", expect=expect)["checks"] if check["section"] == "ranger"]
        assert all(check["fix"] for check in found if check["status"] in ("failed", "warning"))
        return {check["name"]: (check["status"], check.get("detail")) for check in found}

    return checks


def test_doctor_tries_the_services_before_the_first_sync_and_compares_after_it(run, doctor, atlas, tagsync, namespace):
    tagsync.remove_service(f"{namespace}_hive")
    assert "Ranger has no such service" in doctor(expect=1)["service NS_hive"][1]
    tagsync.add_service(f"{namespace}_hive")
    assert doctor()["holds what Atlas shows"][0] == "skipped"

    run("sync")
    deadline = time.monotonic() + 30
    while not atlas.names("hive_db", f"@{namespace}") and time.monotonic() < deadline:
        time.sleep(0.2)
    assert doctor()["holds what Atlas shows"] == ("ok", "Classified entities compared: 1.")

    with tagsync.paused():
        atlas.add_classification(atlas.get("hive_column", f"crm.people.phone@{namespace}"), "PII")
        checks = doctor(expect=1)
    assert "holds what Atlas shows" not in checks
    assert checks["crm.people.phone@NS"] == (
        "failed",
        "has PII, which Ranger's NS_hive lacks: tagsync is behind, or dropped an update",
    )


def test_a_ranger_that_cannot_be_read_is_one_failure(doctor, ranger):
    ranger["password"] = "${env:NO_SUCH_RANGER_PASSWORD}"
    assert doctor(expect=1) == {"read services and tags": ("skipped", "Its login cannot be read.")}

    unreachable = {"password": PASSWORD, "url": f"http://127.0.0.1:{free_port()}"}
    for changes, cause in (({"password": "dummy-wrong"}, "refused the login"), (unreachable, "cannot be reached")):
        ranger.update(changes)
        ((status, detail),) = doctor(expect=1).values()
        assert status == "failed"
        assert cause in detail


def test_each_trino_service_needs_a_twin_of_each_classified_column(run, config, namespace):
    run("sync")
    instances = (namespace, f"{namespace}-b")
    config["sources"]["lake"]["trino"] = [{"catalog": "hive", "instance": name} for name in instances]

    found = run("check", "lake/crm", "--only", "ranger", expect=1)["findings"]

    assert {(item["qualified_name"], *item["related"], item["problem"].partition(": ")[2]) for item in found} == {
        ("crm.people.email@NS", f"{name}_trino", f"Atlas has no trino_column hive.crm.people.email@{name}. Run `sync`")
        for name in ("NS", "NS-b")
    }


def test_a_trino_service_must_hold_what_the_hive_columns_carry(run, config, atlas, tagsync, namespace):
    def problems(expect):
        found = run("check", "lake/crm", "--only", "ranger", expect=expect)["findings"]
        return {item["qualified_name"]: item["problem"] for item in found}

    config["sources"]["lake"]["trino"] = {"catalog": "hive", "instance": namespace}
    config["ranger"]["services"] = {f"{namespace}_hive": None}
    with tagsync.paused():
        run("sync")
        assert "NS_trino lacks: that service has no tags at all" in problems(expect=1)["crm.people.email@NS"]
    assert problems(expect=0) == {}

    atlas.remove_classification(atlas.get("hive_column", f"crm.people.email@{namespace}"), "PII")
    (problem,) = problems(expect=1).values()
    assert problem.startswith(
        "does not have PII, which Ranger's NS_trino holds: the trino_column hive.crm.people.email"
    )
