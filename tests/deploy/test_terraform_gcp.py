"""terraform/gcp under the real provider's schema. Plans use Terraform's mock provider, so nothing calls Google."""

import json
import re

import pytest

from bridge.sources.bigquery import audit_log
from tests.support.terraform import Terraform

pytestmark = pytest.mark.server

PLANS = """
mock_provider "google" {}
variables {
  project         = "ops"
  source_projects = ["shop-prod", "shop-eu"]
}
run "least" {
  command = plan
  variables { jobs = false }
}
run "most" {
  command = plan
  variables {
    aws_role_arns     = ["arn:aws:iam::111122223333:role/data/events", "arn:aws:iam::111122223333:role/sync"]
    taxonomy_projects = ["governance", "shop-prod"]
    dataplex          = true
    data_lineage      = true
    data_changes      = true
  }
}
run "estate" {
  command = plan
  variables {
    source_projects               = []
    source_parents                = ["folders/12", "organizations/34"]
    data_profiles                 = ["organizations/34", "projects/scans"]
    enable_billed_lineage_capture = true
  }
}
run "any_role_is_refused" {
  command = plan
  variables { aws_role_arns = ["arn:aws:iam::111122223333:role/*"] }
  expect_failures = [var.aws_role_arns]
}
run "two_accounts_are_refused" {
  command = plan
  variables { aws_role_arns = ["arn:aws:iam::111122223333:role/a", "arn:aws:iam::111122223334:role/b"] }
  expect_failures = [var.aws_role_arns]
}
"""


@pytest.fixture(scope="module")
def terraform(tmp_path_factory):
    return Terraform("gcp", tmp_path_factory.mktemp("gcp"), ["google"])


@pytest.fixture(scope="module")
def planned(terraform):
    """planned(run, type) gives the values of each resource of that type."""
    (terraform.folder / "plans.tftest.hcl").write_text(PLANS)
    messages = map(json.loads, terraform.run("test", "-json", "-verbose").splitlines())
    plans = {m["@testrun"]: m["test_plan"].get("resource_changes", []) for m in messages if m["type"] == "test_plan"}
    return lambda run, kind: [change["change"]["after"] for change in plans[run] if change["type"] == kind]


def test_the_real_provider_accepts_the_module(terraform):
    assert json.loads(terraform.run("validate", "-json"))["diagnostics"] == []
    terraform.run("fmt", "-check", "-diff", *(path.name for path in terraform.folder.glob("*.tf")))


def test_the_account_only_views_and_has_no_key(planned):
    least = {(grant["project"], grant["role"]) for grant in planned("least", "google_project_iam_member")}
    assert least == {
        (project, role)
        for project in ("shop-prod", "shop-eu")
        for role in ("roles/bigquery.metadataViewer", "roles/datacatalog.viewer")
    }
    most = planned("most", "google_project_iam_member")
    assert len(most) == 11
    assert all(grant["role"].lower().endswith("viewer") for grant in most)
    assert "roles/bigquery.dataViewer" not in {grant["role"] for grant in most}
    assert [grant["role"] for grant in most if grant["project"] == "governance"] == ["roles/datacatalog.viewer"]
    assert planned("most", "google_service_account_key") == []


def test_only_the_named_aws_roles_are_trusted(planned):
    (provider,) = planned("most", "google_iam_workload_identity_pool_provider")
    assert provider["aws"] == [{"account_id": "111122223333"}]
    assert provider["attribute_condition"].endswith(' in ["events","sync"]')
    assert len(planned("most", "google_service_account_iam_member")) == 2
    assert planned("least", "google_iam_workload_identity_pool") == []


def test_the_sink_routes_every_event_that_the_source_understands(planned):
    def routed(run):
        (log_filter,) = {sink["filter"] for sink in planned(run, "google_logging_project_sink")}
        assert audit_log.METADATA_TYPE in log_filter
        return set(re.findall(r"metadata\.(\w+)", log_filter))

    understood = {*audit_log.TABLE_EVENTS, *audit_log.ROUTINE_EVENTS, *audit_log.DATASET_EVENTS, "jobChange"}
    assert routed("most") == understood
    assert routed("least") == understood - {"jobChange", "tableDataChange"}


def test_dead_letters_are_kept_and_subscriptions_never_expire(planned):
    subscriptions = {each["name"]: each for each in planned("least", "google_pubsub_subscription")}
    assert subscriptions.keys() == {"atlas-bridge-events", "atlas-bridge-dead-letters"}
    assert subscriptions["atlas-bridge-events"]["dead_letter_policy"][0]["max_delivery_attempts"] == 50
    assert all(each["expiration_policy"] == [{"ttl": ""}] for each in subscriptions.values())


def test_the_account_can_move_a_message_to_the_dead_letters(planned):
    assert "roles/pubsub.viewer" in {each["role"] for each in planned("least", "google_pubsub_subscription_iam_member")}
    topics = [grant["topic"] for grant in planned("least", "google_pubsub_topic_iam_member")]
    assert topics.count("atlas-bridge-dead-letters") == 2  # For the account, and for Pub/Sub itself.


def test_a_folder_or_organisation_gets_the_roles_and_one_sink(planned):
    sinks = [
        sink
        for kind in ("project", "folder", "organization")
        for sink in planned("estate", f"google_logging_{kind}_sink")
    ]
    (log_filter,) = {sink["filter"] for sink in sinks}
    assert [(sink.get("folder") or sink["org_id"], sink["include_children"]) for sink in sinks] == [
        ("12", True),
        ("34", True),
    ]
    assert "jobChange" in log_filter
    assert [grant["topic"] for grant in planned("estate", "google_pubsub_topic_iam_member")].count(
        "atlas-bridge-events"
    ) == 2

    roles = {
        kind: {grant["role"] for grant in planned("estate", f"google_{kind}_iam_member")}
        for kind in ("project", "folder", "organization")
    }
    assert roles["project"] == {"roles/dlp.dataProfilesReader"}
    assert roles["folder"] == {
        "roles/bigquery.metadataViewer",
        "roles/bigquery.resourceViewer",
        "roles/datacatalog.viewer",
    }
    assert roles["organization"] == roles["project"] | roles["folder"]


def test_billed_lineage_capture_starts_only_when_asked_for_by_name(planned):
    def captures(run):
        return "datalineage.googleapis.com" in {each["service"] for each in planned(run, "google_project_service")}

    assert (captures("most"), captures("estate")) == (False, True)


def test_the_service_agents_that_get_roles_are_created(planned):
    assert [len(planned(run, "google_workload_identity_service_agent")) for run in ("least", "most")] == [1, 2]
