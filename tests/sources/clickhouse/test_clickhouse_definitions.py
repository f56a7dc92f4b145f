"""Definitions that name other systems, as text: creating such a table could reach out to them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from bridge.model import Reference
from bridge.sources.base import Context
from bridge.sources.clickhouse import ClickHouseSettings, ddl
from bridge.sources.clickhouse.lineage import ClickHouseLineage
from bridge.sources.clickhouse.server import quoted
from bridge.sources.clickhouse.system import ColumnRow, TableRow
from bridge.sources.clickhouse.tables import to_table


def settings(url="https://ch.example.com", **more):
    return ClickHouseSettings(type="clickhouse", url=url, namespace="ch", **more)


def row(engine, engine_full="", create="CREATE TABLE d.t (`a` Int8)"):
    columns = [ColumnRow("a", "Int8", "", "", "", 0, 0, 0)]
    return TableRow("d", "t", "uuid", engine, engine_full, create, *[""] * 6, columns=columns)


def inputs(table):
    lineage = ClickHouseLineage(settings(s3_endpoints="https://minio:9000"), None)
    assert lineage.query(table) is None
    return [str(source) for flow in lineage.flows(table, None) for source in flow.inputs]


@pytest.mark.parametrize(
    ("engine", "expected"),
    [
        ("S3('https://lake.s3.eu-west-1.amazonaws.com/raw/orders/*.parquet', 'id', 'hush')", ["s3://lake/raw/orders"]),
        ("IcebergS3('https://s3.amazonaws.com/lake/orders/?sig=hush', 'id', 'hush')", ["s3://lake/orders"]),
        (r"S3('https://minio:9000/lake/it\'s/*.csv?sig=hush', 'id', 'hush')", ["s3://lake/it's"]),
        ("S3('https://elsewhere/lake/orders/*.csv', 'id', 'hush')", []),
        ("S3(my_collection, secret_access_key = 'hush')", []),
        ("MySQL('DB:3306', 'shop', 'people', 'reader', 'hush')", ["mysql://db:3306/shop/people"]),
        ("PostgreSQL('pg', 'shop', 'people', 'reader', 'hush')", ["postgres://pg:5432/shop/public/people"]),
        ("PostgreSQL('a:1|b:2', 'shop', 'people', 'reader', 'hush', 'hr')", ["postgres://a:1/shop/hr/people"]),
        ("PostgreSQL(pg, password = 'hush', table = 't')", []),
        ("MongoDB('mongodb://u:hush@m:27017/shop', 'people', '_id')", []),
        ("Kafka('k1:9092,k2:9092', 'a,b', 'group', 'CSV')", ["kafka://k1:9092/a", "kafka://k1:9092/b"]),
        (
            "Kafka SETTINGS kafka_broker_list = 'k:9092', kafka_topic_list = 'a', kafka_sasl_password = 'hush'",
            ["kafka://k:9092/a"],
        ),
        ("FutureEngine('hush')", []),
    ],
)
def test_external_engines_on_a_server_that_hides_nothing(engine, expected):
    table = row(engine.replace(" ", "(").partition("(")[0], engine)
    assert inputs(table) == expected
    assert "hush" not in repr(to_table(table, None))


@pytest.mark.parametrize(
    ("engine", "by_name"),
    [
        ("S3('s3://lake/a/*', 'id', '[HIDDEN]', 'Parquet')", True),
        ("S3('s3://lake/a/*.parquet')", True),
        ("S3('s3://lake/a/*', format = 'jsoneachrow')", True),
        ("S3('s3://lake/a/*.csv', 'NOSIGN', 'CSVWithNames', 'gzip')", True),
        ("IcebergS3('s3://lake/a')", True),
        ("Kafka SETTINGS kafka_broker_list = 'k:1', kafka_topic_list = 'a', kafka_format = 'AvroConfluent'", True),
        ("S3('s3://lake/a/*.csv', 'NOSIGN', 'CSV')", False),
        ("S3('s3://lake/a/*.csv')", False),
        ("S3Queue('s3://lake/a/*', 'TabSeparated') SETTINGS mode = 'ordered'", False),
        ("HDFS('hdfs://nn:9000/a/*.json', 'JSONCompactEachRow')", False),
        ("S3('s3://lake/a/*.json', 'JSONAsString')", False),
        ("S3('s3://lake/a/*', 'CSVWithNames') SETTINGS input_format_with_names_use_header = false", False),
        ("Kafka('k:1', 'json', 'avro', 'CSV')", False),
    ],
)
def test_columns_are_matched_by_name_only_where_the_format_names_them(engine, by_name):
    (flow,) = ClickHouseLineage(settings(), None).flows(row(engine.replace(" ", "(").partition("(")[0], engine), None)
    assert (len(flow.inputs), len(flow.columns)) == (1, by_name)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("MYSQL(HOST 'db' USER 'u' PASSWORD 'hush' DB 'shop' TABLE 'people')", ["mysql://db:3306/shop/people"]),
        ("CLICKHOUSE(HOST 'far' PORT 9440 DB 'd' TABLE 'u' PASSWORD 'table x')", ["clickhouse://far:9440/d/u"]),
        ("CLICKHOUSE(NAME elsewhere TABLE 'u')", []),
        ("HTTP(URL 'https://example.com/hush' FORMAT 'CSV')", []),
    ],
)
def test_dictionaries_of_other_servers(source, expected):
    table = row("Dictionary", create=f"CREATE DICTIONARY d.t (`a` Int8) PRIMARY KEY a SOURCE({source}) LAYOUT(FLAT())")
    assert inputs(table) == expected
    assert "hush" not in repr(to_table(table, None))


def test_an_older_server_shows_the_ddl_and_hides_columns():
    assert not to_table(row("Log", "Log", "CREATE TABLE d.t (`a` Int8, `b` Tuple(`c` Int8))"), None).all_columns
    assert to_table(row("Log", "Log", "CREATE TABLE d.t (`a` Tuple(x Int8, `c` Int8))"), None).all_columns


names = st.text(st.sampled_from("ab TO.,()[]`'\"\\\n"), min_size=1)


@given(names, names, names, st.lists(names, min_size=1))
def test_names_of_any_spelling_are_found_in_ddl(view, database, table, columns):
    declared = ", ".join(f"{quoted(column)} Map(Int8, Int8)" for column in columns)
    head, tail = f"CREATE MATERIALIZED VIEW {quoted('d', view)}", f"({declared}) AS SELECT 1"
    assert ddl.view_target(f"{head} TO {quoted(database, table)} {tail}") == (database, table)
    assert ddl.view_target(f"{head} {tail}") is None
    assert ddl.declared_columns(f"{head} {tail}") == len(columns)


@pytest.mark.parametrize(
    ("url", "place", "owned"),
    [
        ("https://ch.example.com", "CH.example.com:9440", True),
        ("http://ch.example.com:8123/", "ch.example.com", True),
        ("http://ch.example.com:18123", "ch.example.com:8123", False),
        ("https://ch.example.com", "other.example.com:8443", False),
    ],
)
def test_references(tmp_path, url, place, owned):
    (source,) = settings(url).open(Context("ch", tmp_path, "primary"))
    assert source.owns(Reference("clickhouse", place, ("d", "t"))) is owned
    assert not source.owns(Reference("mysql", place, ("d", "t")))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"url": "clickhouse://u:hush@h:9000"}, "HTTP interface"),
        ({"url": "http://h:9000"}, "HTTP interface"),
        ({"url": "http://u:hush/x@h"}, "not valid"),
        ({"url": "http://h:8123/?password=hush"}, "end it after the port"),
        ({"data_marts": "v_*"}, "once for the table"),
    ],
)
def test_bad_settings_are_explained_without_being_quoted(given, cause):
    with pytest.raises(ValidationError, match=cause) as failure:
        settings(**given)
    assert "hush" not in str(failure.value)
