"""Further catalogs, S3 Tables, and what `doctor` and `init` say of all that no source reads."""

import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.config import parse_config
from bridge.config.lenient import Document
from bridge.config.policy import iam_policies
from bridge.doctor.diagnosis import coverage_checks
from bridge.model import Scope, SourceError, Tag
from tests.deploy import iam
from tests.sources.glue.samples import (
    ACCOUNT,
    OTHER,
    REGION,
    add_job,
    attempts,
    definition,
    link_database,
    open_source,
    read,
)

SHOP = "s3tablescatalog/shop"
ESTATE = {"type": "glue", "namespace": "us", "region": REGION, "catalog": "*"}


@pytest.fixture
def carts(aws):
    """An account with three catalogs. Gives the ARN of its table in S3 Tables."""
    aws.put_table("sales", definition())
    aws.put_table("public", definition("users"), account=f"{ACCOUNT}:redshift/dev")
    return aws.s3_tables.put("shop", "web", definition("carts"), {"owner": "web-team"})


def document(**sources):
    return {"atlas": {"url": "http://127.0.0.1:1"}, "sources": sources}


def namespaces(**sources):
    return {source.name: source.naming.namespace for source in parse_config(document(**sources)).open_sources()}


def test_a_glob_gives_each_catalog_a_source_and_a_namespace(aws, carts):
    aws.set_page_size(1)
    shop = {"estate:s3tablescatalog.shop": "us_s3tablescatalog_shop"}
    assert namespaces(estate=ESTATE) == {"estate": "us", "estate:redshift.dev": "us_redshift_dev", **shop}
    assert namespaces(estate=ESTATE | {"catalog": "S3TablesCatalog/*"}) == shop
    assert namespaces(estate=ESTATE | {"catalog": ["awsdatacatalog", SHOP]}) == {"estate": "us", **shop}
    own = ESTATE | {"catalog": SHOP, "namespace": "shop"}
    assert namespaces(estate=ESTATE, own=own).keys() == {"estate", "estate:redshift.dev", "own"}


def test_the_key_alone_names_every_catalog_and_only_the_default_one_is_in_trino(carts):
    config = parse_config(document(estate=ESTATE | {"trino": {"catalog": "hive", "instance": "prod"}}))
    assert config.keys_for(Scope("estate")) == [*config.sources]
    assert config.keys_for(Scope("estate", "sales")) == config.keys_for(Scope("estate", exact=True)) == ["estate"]
    assert config.keys_for(Scope("estate:s3*", "web")) == ["estate:s3tablescatalog.shop"]
    assert [bool(source.trino_catalogs) for source in config.open_sources()] == [True, False, False]


def call_event(name, /, **request):
    detail = {"eventName": name, "requestParameters": request}
    return {"source": "aws.s3tables", "account": ACCOUNT, "region": REGION, "detail": detail}


def test_catalogs_that_cannot_be_listed_fail_their_runs_and_events_but_not_the_default_one(aws, carts):
    with pytest.raises(SourceError, match="No catalog that the role can see matches"):
        parse_config(document(estate=ESTATE | {"catalog": "typo*"})).open_sources()[0].databases()
    aws.deny("glue:GetCatalogs")
    default, unlisted = parse_config(document(estate=ESTATE)).open_sources()
    assert list(default.databases()) == ["sales"]
    for attempt in (unlisted.databases, lambda: unlisted.scopes_for(call_event("TagResource", resourceArn=carts))):
        with pytest.raises(SourceError, match="Allow glue:GetCatalogs"):
            attempt()


def test_a_table_in_s3_tables_has_its_tags_and_not_its_hidden_bucket(aws, carts):
    aws.s3_tables.tags[aws.s3_tables.bucket_arn("shop")] = {"domain": "retail"}
    source = open_source(catalog=SHOP)
    table = read(source, "web")["carts"]
    assert (table.attributes["tableType"], table.location, table.parts[0].attributes["location"]) == (
        "EXTERNAL_TABLE",
        None,
        None,
    )
    assert Tag("owner", "web-team") in table.tags
    assert (source.database("web").tags, source.visible_tag_keys("tag")) == ((Tag("domain", "retail"),), None)
    assert attempts(source)["S3 Tables"] is None


def test_without_rights_in_s3_tables_a_table_arrives_with_a_warning_and_its_tags_count_as_hidden(aws, carts):
    aws.deny("s3tables:*")
    source = open_source(catalog=SHOP)
    assert "Allow s3tables:GetTable" in read(source, "web")["carts"].warnings[0]
    assert source.visible_tag_keys("tag") == ()
    assert attempts(source)["S3 Tables"].startswith("Could not read a table's tags")


def test_events_of_s3_tables_name_its_tables(aws, carts):
    def names(name, catalog=SHOP, /, **request):
        return [scope[1:3] for scope in open_source(catalog=catalog).scopes_for(call_event(name, **request))]

    bucket = aws.s3_tables.bucket_arn("shop")
    table = {"tableBucketARN": bucket, "namespace": "web", "name": "carts"}
    assert names("UpdateTableMetadataLocation", **table) == [("web", "carts")]
    assert names("RenameTable", **table, newName="baskets") == [("web", "carts"), ("web", "baskets")]
    assert names("CreateNamespace", tableBucketArn=bucket.replace("/", "%2F"), namespace=["new"]) == [("new", None)]
    assert names("TagResource", resourceArn=carts) == [("web", "carts")]
    assert names("UntagResource", resourceArn=bucket) == [(None, None)]
    assert names("TagResource", resourceArn=f"{bucket}/table/dropped") == []
    assert names("GetTable", **table) == names("DeleteTable", "awsdatacatalog", **table) == []


@pytest.mark.parametrize("settings", [{}, {"catalog": SHOP}, {"catalog": "s3*"}, {"catalog": None, "account": OTHER}])
def test_the_policy_is_made_without_a_call_and_allows_each_call_on_its_resource(aws, carts, settings):
    aws.put_table("pricing", definition(), account=OTHER)
    written = document(estate=ESTATE | settings)
    statements = iam_policies(Document(written, "test"))[None]["Statement"]
    assert aws.calls == []
    aws.use_role("administrator")
    for source in parse_config(written).open_sources():
        for database in source.databases():
            source.database(database)
            source.tables_named(database, [*read(source, database), "dropped"])
    assert aws.called("glue:GetTable")
    assert [(call.name, call.params) for call in aws.calls if not iam.is_allowed(call, statements)] == []
    assert "s3tables:GetTableData" not in iam.allowed_actions(statements)


@pytest.fixture
def more(aws, carts):
    for name in ("pricing", "rates"):
        aws.put_table(name, definition(), account=OTHER)
        aws.share(OTHER, name)
    link_database(aws, "linked", "rates", CatalogId=OTHER)
    add_job(aws)
    aws.client("glue").create_job(Name="nightly", Role="r", Command={"Name": "glueetl"})


def test_doctor_names_what_no_source_reads_once(more):
    def warnings(**settings):
        sources = parse_config(document(**settings)).open_sources()
        checks = [check for source in sources for check in coverage_checks(source, sources)]
        assert [check.name for check in checks] == ["other catalogs", "shared databases", "script jobs"]
        return [check.detail for check in checks if check.status != "ok"]

    assert warnings(lake=ESTATE | {"catalog": None}) == [
        "No source reads 2 catalogs: redshift/dev, s3tablescatalog/shop.",
        f"No source reads 1 shared database: pricing of {OTHER}.",
        "No source reads 1 script job: nightly.",
    ]
    partner = {"type": "glue", "namespace": "partner", "account": OTHER}
    jobs = {"type": "athena", "namespace": "us", "tables": False, "catalog_lineage": True}
    assert warnings(estate=ESTATE, partner=partner, jobs=jobs) == []


def test_init_says_the_same_and_what_costs_money(more, tmp_path):
    arguments = ["init", "--atlas-url", "https://atlas.example.com", "--config", str(tmp_path / "config.yaml")]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert all(words in said for words in (SHOP, 'catalog: "*"', f"pricing of {OTHER}", "nightly", "AWS bills"))
