"""What Lake Formation's denial means under each role, and what Glue's other errors mean."""

import pytest

from bridge.model import Gone, NotGranted, SourceError, Table, Unreadable, UnreadableTarget
from bridge.sandbox.aws_calls import Refusal
from bridge.sources.base import History
from tests.sources.glue.samples import (
    ACCOUNT,
    OTHER,
    add_crawler,
    add_job,
    attempts,
    crawled,
    definition,
    lf_tags,
    link_database,
    open_source,
    read,
    settings_of,
)

SETTINGS = "lakeformation:GetDataLakeSettings"


@pytest.fixture(autouse=True)
def orders(aws):
    aws.put_table("sales", definition())


def answer(source, database="sales", name="dropped"):
    [found] = source.tables_named(database, [name])
    return found.kind if isinstance(found, Unreadable) else type(found)


@pytest.mark.parametrize(
    ("role", "settings", "expected"),
    [
        ("iam", {}, Gone),
        ("spared administrator", {}, Gone),
        ("administrator", {}, Gone),
        ("administrator", {"lake_formation": False}, NotGranted),
        ("describe", {}, NotGranted),
        ("describe", {"sees_everything": True}, Gone),
    ],
)
def test_a_denied_name_is_gone_only_to_a_role_that_sees_everything_and_doctor_says_so(aws, role, settings, expected):
    aws.use_role(role)
    source = open_source(**settings)
    assert [answer(source), answer(source, "dropped"), answer(source, name="orders")] == [expected, expected, Table]
    if expected is Gone:
        assert source.database("dropped") == Gone("dropped")
    else:
        with pytest.raises(NotGranted, match=r"read-only administrator.*sees_everything: true"):
            source.database("dropped")
    results = attempts(source)
    assert results["deletes"].startswith("No dropped table will be deleted from sales") == (expected is NotGranted)
    assert [result for result in results.values() if isinstance(result, SourceError)] == []


def test_an_administrator_is_known_by_a_session_of_a_role_with_a_path(aws, own_clients):
    aws.use_role("describe")
    role = f"arn:aws:iam::{ACCOUNT}:role/data/reader"
    for admin, expected in ((role, Gone), (f"{role}2", NotGranted), (role.replace(":role/", ":user/"), NotGranted)):
        admins = {"DataLakeAdmins": [{"DataLakePrincipalIdentifier": admin}]}
        aws.client("lakeformation").put_data_lake_settings(DataLakeSettings=admins)
        assert answer(open_source(role_arn=role)) is expected


def test_settings_that_cannot_be_read_mean_unknown_and_fail_nothing(aws):
    aws.use_role("administrator")
    aws.deny(SETTINGS)
    source = open_source()
    assert (answer(source), answer(source, name="orders"), source.sees_everything()) == (NotGranted, Table, False)
    assert [result for result in attempts(source).values() if isinstance(result, SourceError)] == []


def refuse(code, message, **fields):
    def hook(call):
        raise Refusal(code, message, **fields)

    return hook


@pytest.mark.parametrize(
    "fault",
    [
        lambda aws: aws.deny("glue:GetTable"),
        lambda aws: aws.deny("glue:GetTables"),
        lambda aws: aws.fail_midway("glue:GetTables"),
        lambda aws: aws.on("glue:GetTables", lambda _: {"TableList": [{"Name": "dropped"}]}),
    ],
    ids=["IAM's denial", "no listing", "half a listing", "still listed"],
)
def test_without_lake_formations_denial_and_a_whole_listing_nothing_is_gone(aws, fault):
    aws.use_role("administrator")
    aws.put_table("sales", definition("second"))
    aws.set_page_size(1)
    fault(aws)
    assert answer(open_source(sees_everything=True)) is SourceError


def test_one_listing_serves_all_the_names_that_are_denied(aws):
    aws.use_role("administrator")
    names = [f"t{number}" for number in range(12)]
    assert open_source().tables_named("sales", names) == [Gone(name) for name in names]
    assert len(aws.called("glue:GetTables")) == 1


def test_what_is_denied_behind_a_link_or_in_a_share_is_never_gone(aws):
    aws.use_role("administrator")
    aws.put_table("pricing", definition(), account=OTHER)
    link_database(aws, "linked", "pricing", CatalogId=OTHER)
    assert answer(open_source(sees_everything=True), "linked") is UnreadableTarget
    assert answer(open_source(sees_everything=True, account=OTHER), "pricing") is NotGranted
    assert answer(open_source(sees_everything=True, account=OTHER), "dropped") is NotGranted


@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_linked_database_whose_target_cannot_be_read_loses_no_table(aws, is_deleted):
    link_database(aws, "linked", "pricing", CatalogId=OTHER)
    if not is_deleted:
        aws.put_table("pricing", definition(), account=OTHER)
        aws.deny("glue:*", CatalogId=OTHER)
    with pytest.raises(UnreadableTarget, match="pricing cannot be read"):
        read(open_source(), "linked")
    assert answer(open_source(), "linked", "orders") is UnreadableTarget
    assert attempts(open_source())["linked databases"].startswith("Could not read the target of linked (")


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("OperationTimeoutException", {}),
        ("FederationSourceRetryableException", {}),
        ("FederationSourceException", {"FederationSourceErrorCode": "ThrottlingException"}),
    ],
)
def test_errors_that_pass_are_tried_again_but_not_for_ever(aws, monkeypatch, code, fields):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    monkeypatch.setattr("bridge.sources.shared.aws.clients.LONGEST_WAIT_SECONDS", 0)
    aws.on("glue:GetTable", refuse(code, "Try again", **fields), times=3)
    assert [answer(open_source(), name="orders") for _ in range(2)] == [SourceError, Table]
    assert len(aws.called("glue:GetTable")) == 4


@pytest.mark.parametrize(
    ("inner", "expected"), [("EntityNotFoundException", Gone), ("AccessDeniedException", SourceError)]
)
def test_a_federated_catalogs_error_counts_as_the_one_inside_it(aws, inner, expected):
    aws.on("glue:GetTable", refuse("FederationSourceException", "It failed", FederationSourceErrorCode=inner))
    assert answer(open_source(sees_everything=True)) is expected


def test_another_accounts_catalog_gets_no_lineage_from_our_jobs_and_crawlers(aws):
    aws.put_table("sales", crawled(), account=OTHER)
    add_job(aws)
    add_crawler(aws)
    source = open_source(account=OTHER)
    assert (list(source.flows(History())), read(source)["orders"].flows) == ([], ())


@pytest.mark.parametrize("lists_itself", [True, False])
def test_a_database_that_is_shared_but_not_linked_is_read_with_its_lf_tags(aws, lists_itself):
    aws.put_table("pricing", definition("rates"), account=OTHER)
    owner, column = aws.client("lakeformation"), {"DatabaseName": "pricing", "Name": "rates", "ColumnNames": ["email"]}
    owner.create_lf_tag(CatalogId=OTHER, TagKey="level", TagValues=["pii"])
    tags = [{"TagKey": "level", "TagValues": ["pii"]}]
    owner.add_lf_tags_to_resource(CatalogId=OTHER, Resource={"TableWithColumns": column}, LFTags=tags)
    aws.share(OTHER, "pricing")
    aws.deny("glue:GetTags")
    aws.deny("lakeformation:ListLFTags", CatalogId=OTHER)
    aws.on(
        "glue:GetDatabases",
        lambda _: {"DatabaseList": []} if lists_itself else refuse("AccessDeniedException", "No")(_),
        CatalogId=OTHER,
    )
    source = open_source(account=OTHER)
    assert (list(source.databases()), source.database("pricing").tags_error) == (["pricing"], None)
    assert [lf_tags(column) for column in read(source, "pricing")["rates"].columns] == [{}, {"level": "pii"}]
    assert source.visible_tag_keys("tag") == ()  # So the removal of a tag that could once be read is held.
    assert [result for result in attempts(source).values() if isinstance(result, SourceError)] == []


def test_a_column_of_a_share_is_dropped_only_by_a_role_that_can_see_the_share(aws):
    aws.put_table("sales", definition(), account=OTHER)
    with pytest.raises(SourceError, match="Only an administrator sees"):
        open_source(account=OTHER).hidden_columns("sales", "orders", ["note"])
    aws.use_role("spared administrator")
    assert open_source(account=OTHER).hidden_columns("sales", "orders", ["note"]) == []


def test_a_region_with_only_an_empty_default_database_has_nothing_to_sync(aws):
    aws.client("glue", "us-west-2").create_database(DatabaseInput={"Name": "default"})
    assert list(open_source(region="us-west-2").databases()) == []
    aws.put_table("default", definition(), region="us-west-2")
    assert list(open_source(region="us-west-2").databases()) == ["default"]


def test_doctor_lists_the_values_that_the_role_can_see(aws):
    for value in ("public", "pii", "secret"):
        aws.lf_tag({"level": value}, "sales")
    aws.hide_tag_value("level", "pii")
    assert "level (public, secret)." in attempts(open_source())["Lake Formation visibility"]


@pytest.mark.parametrize(("region", "partition"), [("us-gov-west-1", "aws-us-gov"), ("cn-north-1", "aws-cn")])
def test_the_policy_takes_its_partition_from_the_environment_or_the_profile(monkeypatch, tmp_path, region, partition):
    def partitions(**settings):
        statements = settings_of(region=None, **settings).iam_statements()
        return {arn.split(":")[1] for statement in statements for arn in statement["Resource"] if arn != "*"}

    monkeypatch.setenv("AWS_REGION", region)
    assert partitions() == {partition}
    (tmp_path / "config").write_text(f"[profile far]\nregion = {region}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)
    assert (partitions(profile="far"), partitions(profile="missing")) == ({partition}, {"aws"})
