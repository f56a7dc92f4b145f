"""The source with real botocore against the mock AWS."""

import time
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

import pytest
from werkzeug import Response

from bridge.model import Gone, Reference, Scope, SourceError, Table, Tag, Unreadable
from bridge.sandbox.aws_calls import Refusal
from bridge.sandbox.processes import free_port
from bridge.sources.base import History
from tests.sources.glue.samples import (
    ACCOUNT,
    OTHER,
    PLACE,
    SECRET,
    add_connection,
    add_crawler,
    add_job,
    attempts,
    crawled,
    definition,
    event,
    glue,
    lf_tags,
    open_source,
    read,
    registered,
    settings_of,
)

ROLE = f"arn:aws:iam::{OTHER}:role/reader"


def fill(aws, count):
    names = [f"t{number}" for number in range(count)]
    for name in names:
        aws.put_table("sales", definition(name))
    return names


def test_short_and_empty_pages_lose_no_table(aws):
    names = fill(aws, 7)
    aws.set_page_size(2)
    aws.empty_page("glue:GetTables", after=1, times=2)
    aws.empty_page("glue:GetDatabases")
    source = open_source()
    assert (list(source.databases()), list(read(source))) == (["sales"], names)
    assert {call.params["CatalogId"] for call in aws.called() if call.service != "sts"} == {ACCOUNT}


def test_pages_are_read_only_one_ahead(aws):
    fill(aws, 10)
    aws.set_page_size(1)
    tables = open_source().tables("sales", lambda _: True)
    next(tables)
    tables.close()
    assert len(aws.called("glue:GetTables")) == 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda aws: aws.fail_midway("glue:GetTables"), "glue:GetTables failed"),
        (lambda aws: aws.deny("glue:GetTables"), "Allow glue:GetTables"),
        (lambda aws: aws.throttle("glue:GetTables"), "Lower `concurrency`"),
        (lambda aws: aws.on("glue:GetTables", lambda _: {"NextToken": "same"}), "same page"),
        (lambda aws: aws.on("glue:GetTables", lambda _: Response("<html>")), "not JSON"),
    ],
)
def test_a_broken_listing_raises_and_names_the_cause(aws, own_clients, fault, cause):
    fill(aws, 3)
    aws.set_page_size(2)
    fault(aws)
    with pytest.raises(SourceError, match=cause):
        read(open_source())


def test_throttling_is_retried(aws, own_clients, monkeypatch):
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    names = fill(aws, 2)
    aws.throttle("glue:GetTables", times=1)
    assert list(read(open_source())) == names


def test_an_unreachable_endpoint_and_refused_credentials_are_told_plainly(aws, monkeypatch):
    def refuse(call):
        raise Refusal("InvalidSignatureException", f"The canonical string was {SECRET}")

    aws.on("glue:*", refuse)
    with pytest.raises(SourceError, match="does not accept the credentials") as refusal:
        open_source().database("sales")
    assert SECRET not in str(refusal.value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(SourceError, match="glue:GetDatabase got no answer"):
        open_source().database("sales")


def test_only_not_found_is_gone(aws):
    fill(aws, 2)
    aws.hide("sales", "t1")
    source = open_source()
    assert [type(answer) for answer in source.tables_named("sales", ["t0", "t1", "t2"])] == [Table, Unreadable, Gone]
    assert (source.database("nothing"), source.tables_named("nothing", ["t"])) == (Gone("nothing"), [Gone("t")])
    aws.hide("sales")
    assert [type(answer) for answer in open_source().tables_named("sales", ["t2"])] == [Unreadable]


@pytest.mark.parametrize("damage", [{"StorageDescriptor": {"Columns": [{}]}}, {"Parameters": {"a": 1}}])
def test_a_malformed_table_costs_only_itself(aws, damage):
    fill(aws, 2)
    aws.put_table("sales", {"Name": "broken", **damage})
    assert {name: type(table) for name, table in read(open_source()).items()} == {
        "broken": Unreadable,
        "t0": Table,
        "t1": Table,
    }


def test_one_changed_table_takes_three_calls(aws):
    fill(aws, 30)
    open_source().tables_named("sales", ["t3"])
    assert [call.operation for call in aws.called()] == ["GetDatabase", "GetTable", "GetResourceLFTags"]


def test_calls_to_a_service_never_exceed_the_concurrency(aws):
    running, seen = set(), []

    def watch(call):
        running.add(id(call))
        seen.append(len(running))
        time.sleep(0.05)
        running.remove(id(call))

    fill(aws, 12)
    aws.lf_tag({"tier": "raw"}, "sales")
    aws.on("lakeformation:*", watch)
    read(open_source(concurrency=2))
    assert max(seen) == 2


def test_the_account_is_asked_for_once_in_a_process(aws, own_clients):
    assert {open_source(account=None, region=None).identity() for _ in range(2)} == {f"glue:{PLACE}"}
    assert len(aws.called("sts:*")) == 1


def test_an_assumed_role_reads_its_own_account_and_is_kept_between_runs(aws, own_clients):
    aws.put_table("theirs", definition(), account=OTHER)
    for _ in range(2):
        assert list(open_source(account=None, role_arn=ROLE, external_id="abc").databases()) == ["theirs"]
    assert [call.params["ExternalId"] for call in aws.called("sts:*")] == ["abc"]
    assert {call.account for call in aws.called("glue:*")} == {OTHER}


def test_expiring_credentials_are_renewed(aws, own_clients):
    def soon(call):
        before, _, rest = aws.undisturbed(call).get_data(as_text=True).partition("<Expiration>")
        expiry = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
        return Response(f"{before}<Expiration>{expiry}{rest[rest.index('<') :]}", mimetype="text/xml")

    aws.on("sts:AssumeRole", soon, times=1)
    source = open_source(account=None, role_arn=ROLE)
    for _ in range(3):
        list(source.databases())
    first, second, third = (call.access_key for call in aws.called("glue:*"))
    assert first != second == third


def test_a_role_that_cannot_be_assumed_is_named_as_the_cause(aws, own_clients):
    aws.deny("sts:AssumeRole")
    with pytest.raises(SourceError, match=r"sts:AssumeRole failed.*trust policy"):
        list(open_source(role_arn=ROLE).databases())


def test_a_database_has_resource_tags_and_lf_tags_or_says_why_not(aws):
    fill(aws, 1)
    aws.client("glue").tag_resource(ResourceArn=f"arn:aws:glue:{PLACE}:database/sales", TagsToAdd={"domain": "retail"})
    aws.lf_tag({"tier": "raw"}, "sales")
    assert open_source().database("sales").tags == (Tag("domain", "retail"), Tag("tier", "raw", "lf-tag"))
    aws.deny("glue:GetTags")
    assert "Allow glue:GetTags" in open_source().database("sales").tags_error


def test_registered_schemas_become_columns_and_a_deleted_one_drops_none(aws):
    aws.put_table("sales", registered(aws))
    assert [column[:3] for column in read(open_source())["clicks"].columns] == [("userid", "bigint", "Who")]
    aws.fail("glue:GetSchemaVersion", "EntityNotFoundException", 400, times=1)
    assert read(open_source())["clicks"].all_columns is False
    aws.deny("glue:GetSchemaVersion")
    assert "Allow glue:GetSchemaVersion" in read(open_source())["clicks"].cause


def test_a_link_shows_its_targets_columns_only_with_their_tags(aws):
    aws.put_table("pricing", definition("rates"))
    aws.put_table("sales", {"Name": "link", "TargetTable": {"DatabaseName": "pricing", "Name": "rates"}})
    aws.lf_tag({"sensitivity": "pii"}, "pricing", "rates", "email")
    link = read(open_source())["link"]
    assert [lf_tags(column) for column in link.columns] == [{}, {"sensitivity": "pii"}]
    assert (link.flows[0].inputs, link.flows[0].outputs) == ((glue("pricing", "rates"),), (glue("sales", "link"),))
    aws.deny("lakeformation:*", Resource={"Table": {"CatalogId": ACCOUNT, "DatabaseName": "pricing", "Name": "rates"}})
    link = read(open_source())["link"]
    assert (link.columns, link.all_columns, link.all_tags, len(link.warnings)) == ((), False, False, 1)


def test_a_link_takes_neither_storage_nor_sql_from_the_target_that_glue_shows_through_it(aws):
    view = definition("rates", TableType="VIRTUAL_VIEW", ViewOriginalText="SELECT id FROM raw")
    for target in (definition("rates", storage={"Location": "s3://lake/rates"}), view):
        aws.put_table("pricing", target)
        aws.put_table("sales", target | {"Name": "link", "TargetTable": {"DatabaseName": "pricing", "Name": "rates"}})
        link = read(open_source())["link"]
        assert (link.parts, link.location, link.query, link.attributes.get("viewOriginalText")) == ((), *[None] * 3)


def test_a_linked_database_holds_links_to_tables_in_another_account_and_region(aws):
    aws.put_table("pricing", definition("rates"), account=OTHER, region="us-west-2")
    target = {"CatalogId": OTHER, "DatabaseName": "pricing", "Region": "us-west-2"}
    aws.client("glue").create_database(DatabaseInput={"Name": "sales", "TargetDatabase": target})
    aws.lf_tag({"origin": "partner"}, "sales")
    link = read(open_source())["rates"]
    assert (link.kind, [lf_tags(column) for column in link.columns]) == ("link", [{"origin": "partner"}] * 2)
    assert link.flows[0].inputs == (Reference("glue", f"us-west-2:{OTHER}", ("awsdatacatalog", "pricing", "rates")),)
    assert open_source().tables_named("sales", ["rates", "old"]) == [link, Gone("old")]


def test_crawlers_and_connections_are_read_once_and_only_when_a_table_names_one(aws):
    add_crawler(aws)
    add_connection(aws)
    fill(aws, 1)
    read(open_source())
    assert aws.called("glue:GetC*") == []
    for table in (crawled("a"), crawled("b"), crawled("c", "shop.public.people", connectionName="shop")):
        aws.put_table("sales", table)
    tables = read(open_source())
    assert [str(tables[name].flows[0].inputs[0]) for name in "abc"] == [
        "s3://lake/raw",
        "s3://lake/raw",
        "postgres://db:5432/shop/public/people",
    ]
    assert [call.params.get("HidePassword") for call in aws.called("glue:GetC*")] == [None, True]


def test_denied_lineage_leaves_tables_readable_and_their_lineage_unknown(aws):
    for name in "ab":
        aws.put_table("sales", crawled(name))
    aws.deny("glue:GetCrawlers")
    aws.deny("glue:GetJobs")
    source = open_source()
    table = read(source)["b"]
    assert (table.flows, len(table.columns), len(aws.called("glue:GetCrawlers"))) == (None, 2, 1)
    assert "Allow glue:GetCrawlers" in table.warnings[0]
    [failure] = source.flows(History())
    assert "`jobs: false`" in failure.cause


def test_a_crawlers_success_names_its_database(aws):
    succeeded = event("glue-crawler-succeeded")
    assert open_source().scopes_for(succeeded) == []
    add_crawler(aws, "sales-raw")
    assert open_source().scopes_for(succeeded) == [Scope("lake", "sales", exact=True)]
    assert open_source().scopes_for(succeeded | {"account": OTHER}) == []


def test_jobs_are_read_all_or_by_name(aws):
    add_job(aws, "one")
    add_job(aws, "two")
    assert [flow.name for flow in open_source().flows(History())] == ["one", "two"]
    [flow] = open_source().flows(History(runs=("two", "deleted")))
    assert (flow.inputs, flow.outputs) == ((glue("sales", "orders"),), (glue("sales", "totals"),))


def actions_in_policy(**settings):
    return {action for statement in settings_of(**settings).iam_statements() for action in statement["Action"]}


@pytest.mark.parametrize("settings", [{}, {"lake_formation": False, "lineage": False}, {"jobs": False}])
def test_the_policy_allows_exactly_the_calls_that_are_made(aws, settings):
    fill(aws, 25)
    for table in (registered(aws), crawled("a"), crawled("c", "shop.public.people", connectionName="shop")):
        aws.put_table("sales", table)
    aws.lf_tag({"tier": "raw"}, "sales")
    source = open_source(**settings)
    source.database("sales")
    list(source.databases())
    read(source)
    source.tables_named("sales", ["a"])
    source.hidden_columns("sales", "a", ["dropped"])
    list(source.flows(History()))
    list(source.flows(History(runs=("job",))))
    aws.use_role("administrator")
    source.tables_named("sales", ["dropped"])
    assert {call.name for call in aws.called()} - {"sts:GetCallerIdentity"} == actions_in_policy(**settings)


def test_each_permission_has_a_probe_that_fails_without_it(aws):
    fill(aws, 1)
    aws.lf_tag({"tier": "raw"}, "sales")
    assert [result for result in attempts(open_source()).values() if isinstance(result, SourceError)] == []
    for action in actions_in_policy() - {"lakeformation:GetDataLakeSettings"}:  # A role can do without it.
        aws.heal()
        aws.deny(action)
        [probe] = (probe for probe in open_source().probes() if probe.name == action)
        with pytest.raises(SourceError, match=f"Allow {action} "):
            probe.attempt()


def test_probes_tell_of_hidden_keys_and_of_the_trail(aws):
    results = attempts(open_source())
    assert fnmatchcase(results["Lake Formation visibility"], "No LF-tag key is visible*")
    assert fnmatchcase(results["CloudTrail trail"], "No trail is logging*")
    aws.on("cloudtrail:DescribeTrails", lambda _: {"trailList": [{"Name": "audit", "TrailARN": "arn"}]})
    aws.on("cloudtrail:GetTrailStatus", lambda _: {"IsLogging": True})
    assert attempts(open_source())["CloudTrail trail"] == "audit is logging."
