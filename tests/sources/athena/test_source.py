"""Settings, identity, events and failed queries: all that needs no engine."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from bridge.model import Reference, Scope, SourceError
from bridge.sources.athena import AthenaSettings
from bridge.sources.base import Context
from bridge.sources.glue import GlueSettings
from tests.support.athena import SHARED, SHARED_ACCOUNT
from tests.support.trino import FEDERATED


def sample(name, **detail):
    event = json.loads((Path(__file__).parent / f"events/{name}.json").read_text())
    return {**event, "region": "eu-west-1", "detail": {**event["detail"], **detail}}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"catalog": "AwsDataCatalog"}, {}),
        ({"catalog": "s3tablescatalog/b"}, {"catalog": "s3tablescatalog/b"}),
        ({"catalog": SHARED}, {"account": SHARED_ACCOUNT}),
    ],
)
def test_a_glue_catalog_has_the_glue_sources_identity(athena_source, ours, theirs):
    (glue,) = GlueSettings(type="glue", namespace="test", **theirs).open(Context("glue", Path(), "test"))
    source = athena_source(**ours)
    assert (source.identity(), source.naming) == (glue.identity(), glue.naming)


def test_a_federated_catalog_stands_apart(athena_source):
    source = athena_source(catalog=FEDERATED)
    assert source.identity() == "athena:eu-west-1:111122223333:shop"
    assert source.owns(Reference("glue", "eu-west-1:", ("Shop", "db", "t")))
    assert not source.owns(Reference("glue", "eu-west-1:111122223333", ("db", "t")))
    assert source.scopes_for(sample("glue-update-table")) == []


def test_owns_what_openlineage_calls_an_athena_table(athena_source):
    reference = Reference("glue", "eu-west-1:", ("AwsDataCatalog", "Sales", "Orders"))
    assert athena_source().owns(reference)
    assert athena_source().address(reference.path) == ("sales", "orders")
    assert not athena_source().owns(reference._replace(place="us-east-1:"))


def test_without_tables_it_only_supplies_lineage(athena_source):
    source = athena_source(tables=False, history_workgroups="etl")
    assert source.shape is None
    assert not source.owns(Reference("glue", "eu-west-1:", ("sales", "orders")))
    assert source.scopes_for(sample("glue-update-table")) == []
    assert [statement["Action"] for statement in source.settings.iam_statements()] == [
        ["athena:ListQueryExecutions", "athena:BatchGetQueryExecution", "athena:GetPreparedStatement"]
    ]


def test_glue_events_refresh_its_tables(athena_source):
    event = sample("glue-update-table")
    assert athena_source().scopes_for(event) == [Scope("athena", "sales", "orders", exact=True)]
    assert athena_source(exclude="sales").scopes_for(event) == []
    assert athena_source(catalog=SHARED).scopes_for(event) == []
    assert len(athena_source(catalog=SHARED).scopes_for({**event, "account": SHARED_ACCOUNT})) == 1


def test_a_succeeded_query_is_read(athena_source):
    event = sample("athena-query-succeeded")
    runs = (event["detail"]["queryExecutionId"],)
    assert athena_source().scopes_for(event) == [Scope("athena", runs=runs, exact=True)]
    for settings in ({"jobs": False}, {"lineage": False}, {"history_workgroups": "etl"}, {"region": "us-east-1"}):
        assert athena_source(**settings).scopes_for(event) == []
    for detail in ({"currentState": "FAILED"}, {"queryExecutionId": None}, {"queryExecutionId": "x" * 200}):
        assert athena_source().scopes_for(sample("athena-query-succeeded", **detail)) == []


def test_a_workgroup_without_a_result_location_says_what_to_set(api, athena_source):
    api.workgroups["bare"] = None
    with pytest.raises(SourceError, match="Set `output_location`"):
        athena_source(workgroup="bare").databases()


def test_a_query_that_takes_too_long_is_stopped(api, athena_source):
    api.outcomes = [{"State": "QUEUED"}]
    with pytest.raises(SourceError, match="still queued"):
        athena_source(query_timeout="0s", output_location="s3://results/atlas/").databases()
    assert [execution["Status"]["State"] for execution in api.executions.values()] == ["CANCELLED"]
    assert api.calls[0][1]["ResultConfiguration"] == {"OutputLocation": "s3://results/atlas/"}


def test_a_passing_failure_is_tried_again_and_its_reason_holds_no_secret(api, athena_source):
    failed = {"State": "FAILED", "StateChangeReason": "cannot reach jdbc:mysql://db/shop?password=hunter2"}
    api.outcomes = [{**failed, "AthenaError": {"Retryable": True}}, failed]
    with pytest.raises(SourceError, match="cannot reach") as raised:
        athena_source().databases()
    assert len(api.queries) == 2
    assert "hunter2" not in str(raised.value)


def test_results_may_be_written_only_to_their_folder():
    settings = AthenaSettings(type="athena", namespace="n", output_location="s3://results/atlas/")
    (writing,) = [statement for statement in settings.iam_statements() if "s3:PutObject" in statement["Action"]]
    assert writing["Resource"] == ["arn:aws:s3:::results/atlas/*"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tables": False, "jobs": False}, "nothing to read"),
        ({"output_location": "results/atlas"}, "s3://"),
        ({"history_workgroups": []}, "jobs: false"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        AthenaSettings(type="athena", namespace="n", **settings)
