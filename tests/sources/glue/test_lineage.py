import pytest

from bridge.model import Reference
from bridge.sources.glue.crawlers import Crawler
from bridge.sources.glue.jobs import job_flows
from bridge.sources.glue.normalise import location
from bridge.sources.shared.jdbc import Server, server_of
from tests.sources.glue.samples import SECRET, glue

s3 = Reference.from_uri


@pytest.mark.parametrize(
    ("url", "server"),
    [
        ("jdbc:postgresql://DB.example/shop", ("postgres", "db.example:5432")),
        (f"jdbc:mysql://db:3307/shop?user=a@b&password={SECRET}", ("mysql", "db:3307")),
        (f"jdbc:redshift://etl:{SECRET}@dw:5439/dev", ("redshift", "dw:5439")),
        (f"jdbc:sqlserver://db:1433;databaseName=shop;password=a@{SECRET}", ("sqlserver", "db:1433")),
        ("jdbc:oracle:thin://@db:1521/orcl", ("oracle", "db:1521")),
        (f"jdbc:oracle:thin:etl/{SECRET}@db:1522:orcl", ("oracle", "db:1522")),
        ("mongodb://[::1]/shop", ("mongodb", "[::1]:27017")),
        (f"jdbc:mysql://etl:{SECRET}?x@db/shop", None),
        ("jdbc:unknown://db/shop", None),
        ("", None),
    ],
)
def test_a_connection_gives_its_server_and_no_more(url, server):
    found = server_of({"ConnectionProperties": {"JDBC_CONNECTION_URL": url}})
    assert (found and found[:2]) == server
    assert SECRET.lower() not in repr(found).lower()


def test_a_connection_may_name_its_host_apart():
    connection = {"ConnectionType": "POSTGRESQL", "ConnectionProperties": {"HOST": "db", "PORT": "6432"}}
    assert server_of(connection).table("shop.public.a.b") == Reference("postgres", "db:6432", ("shop", "public", "a.b"))


def test_a_crawled_table_comes_from_the_narrowest_target_that_holds_it():
    targets = {
        "S3Targets": [{"Path": "lake/raw"}, {"Path": "s3://lake/raw/ord"}, {"Path": "s3://other/raw/orders"}],
        "DeltaTargets": [{"DeltaTables": ["s3://lake/raw/trips/"]}],
        "CatalogTargets": [{"DatabaseName": "hr", "Tables": ["people"]}],
    }
    crawler = Crawler.from_definition({"DatabaseName": "sales", "Targets": targets})
    assert crawler.databases == ("sales", "hr")
    assert crawler.origin_of(s3("s3://lake/raw/orders")) == s3("s3://lake/raw")
    assert crawler.origin_of(s3("s3://lake/raw/trips")) == s3("s3://lake/raw/trips")
    assert crawler.origin_of(s3("s3://hr/people")) == s3("s3://hr/people")


def edges(**nodes):
    job = {"Name": "daily", "CodeGenConfigurationNodes": nodes}
    flows = list(job_flows(job, glue(), {"dw": Server("redshift", "dw:5439", 3, "dev")}.get))
    assert len({flow.key for flow in flows}) == len(flows)
    return {flow.outputs: set(flow.inputs) for flow in flows}


def test_only_connected_sources_feed_a_target():
    assert edges(
        a={"S3CatalogSource": {"Database": "Raw", "Table": "orders"}},
        b={"S3CsvSource": {"Paths": ["s3://lake/rates/"]}},
        c={"CatalogSource": {"Database": "raw", "Table": "unused"}},
        join={"Join": {"Inputs": ["a", "b", "join", "missing"]}},
        x={"S3CatalogTarget": {"Inputs": ["join"], "Database": "sales", "Table": "orders"}},
        y={"S3GlueParquetTarget": {"Inputs": ["b"], "Path": "s3a://lake/copy"}},
        z={"S3DirectTarget": {"Inputs": [], "Path": "s3://lake/nothing"}},
    ) == {
        (glue("sales", "orders"),): {glue("raw", "orders"), s3("s3://lake/rates")},
        (s3("s3://lake/copy"),): {s3("s3://lake/rates")},
    }


def test_nodes_that_bypass_the_catalog_name_their_own_system():
    options = {"Connection": {"Value": "dw"}, "Schema": {"Value": "mart"}, "Table": {"Value": "facts"}}
    assert edges(
        a={"DirectJDBCSource": {"Database": "dev", "Table": "public.orders", "ConnectionName": "dw"}},
        b={"DirectKafkaSource": {"StreamingOptions": {"BootstrapServers": "k1:9092,k2:9092", "TopicName": "clicks"}}},
        x={"AmazonRedshiftTarget": {"Inputs": ["a", "b"], "Data": options}},
    ) == {
        (Reference("redshift", "dw:5439", ("dev", "mart", "facts")),): {
            Reference("redshift", "dw:5439", ("dev", "public", "orders")),
            Reference("kafka", "k1:9092", ("clicks",)),
        }
    }


@pytest.mark.parametrize(("updates", "output"), [(True, "sales/totals"), (False, "s3://lake/totals")])
def test_a_target_with_a_path_ends_at_the_table_that_it_keeps(updates, output):
    policy = {"EnableUpdateCatalog": updates, "Database": "Sales", "Table": "Totals"}
    nodes = {
        "a": {"S3CatalogSource": {"Database": "sales", "Table": "orders"}},
        "b": {"S3GlueParquetTarget": {"Inputs": ["a"], "Path": "s3://lake/totals/", "SchemaChangePolicy": policy}},
    }
    [flow] = job_flows({"Name": "job", "CodeGenConfigurationNodes": nodes}, glue(), {}.get)
    assert str(*flow.outputs).endswith(output)


def test_an_azure_location_keeps_its_container():
    uri = "abfss://raw@shop.dfs.core.windows.net/orders"
    assert (location(f"{uri}/"), location("abfss://me:hunter2@shop/orders")) == (uri, "abfss://shop/orders")
