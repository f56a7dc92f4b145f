import json

import pytest

from bridge.model import ColumnEdge, Field, Flow, Gone, Reference, SourceError, Table, Unreadable
from bridge.sources.base import History
from tests.support.cdap import TOKEN, FakeCdap, stage
from tests.support.openlineage_events import edges
from tests.support.reading import ask, column_types, open_source, read_tables, remarks, synced
from tests.support.schema_registry import avro_record

SCHEMA = json.dumps(avro_record("etlSchemaBody", first="string", last=["string", "null"]))
LEADS = stage("Salesforce", "batchsource", referenceName="leads", password="secret", schema=SCHEMA)
PEOPLE = stage("BigQueryTable", "batchsink", referenceName="bq", project="auto-detect", dataset="crm", table="people")
OWN = Reference("source", "source", ("default", "leads"))


@pytest.fixture
def cdap():
    with FakeCdap() as fake:
        fake.deploy("load_leads", LEADS, stage("Wrangler", "transform"), PEOPLE)
        yield fake


@pytest.fixture
def source(cdap):
    return lambda **more: open_source(cdap.settings("fusion", project="shop-prod", **more))


def test_a_pipeline_with_field_lineage(cdap, source):
    cdap.ran("leads", "bq", name=["last", "first"])
    cdap.ran("another_pipelines_source", "bq", name=["x"])
    (flow,) = source().flows(History())
    people = Reference("bigquery", "", ("shop-prod", "crm", "people"))
    assert (flow.name, flow.inputs, flow.outputs) == ("load_leads", (OWN,), (people,))
    assert flow.columns == (ColumnEdge(Field(people, "name"), (Field(OWN, "first"), Field(OWN, "last"))),)
    tables = read_tables(source(), "default")
    assert {name: column_types(table) for name, table in tables.items()} == {
        "leads": {"first": "string", "last": "string | null"}
    }
    assert "secret" not in repr((flow, tables))
    assert remarks(source()) == ["1 pipeline"]


JDBC = "jdbc:postgresql://db/shop?password=secret"


@pytest.mark.parametrize(
    ("plugin", "properties", "expected"),
    [
        ("GCSFile", {"path": "gs://lake/raw/${day}/x"}, ["gs://lake/raw"]),
        ("S3", {"path": "s3a://key:secret@lake/raw/"}, ["s3://lake/raw"]),
        ("S3", {"path": "s3a://${bucket}/raw"}, [str(OWN)]),
        ("Kafka", {"kafkaBrokers": "a:9092,b:9092", "topic": "x.y"}, ["kafka://a:9092/x.y"]),
        ("BigQueryTable", {"project": "${p}", "dataset": "a", "table": "b"}, [str(OWN)]),
        ("Database", {"connectionString": JDBC, "tableName": "hr.t"}, ["postgres://db:5432/shop/hr/t"]),
        ("Mysql", {"host": "db", "port": "3307", "database": "shop", "tableName": "t"}, ["mysql://db:3307/shop/t"]),
        (
            "Database",
            {"connectionString": JDBC, "importQuery": "SELECT * FROM a JOIN hr.b USING (id) WHERE $CONDITIONS"},
            ["postgres://db:5432/shop/hr/b", "postgres://db:5432/shop/public/a"],
        ),
    ],
)
def test_the_real_place_of_a_stage(cdap, source, plugin, properties, expected):
    cdap.deploy("load_leads", stage(plugin, "batchsource", referenceName="leads", **properties), PEOPLE)
    (flow,) = source().flows(History())
    assert list(map(str, flow.inputs)) == expected


def test_a_place_stated_in_the_config(source):
    stated = source(datasets={"leads": "declared/crm/leads"})
    assert next(stated.flows(History())).inputs == (Reference("source", "declared", ("crm", "leads")),)
    assert not read_tables(stated, "default")


def test_a_bad_pipeline_costs_only_itself(cdap, source):
    cdap.apps["default"]["broken"] = "{}"
    assert [type(found) for found in source().flows(History())] == [Unreadable, Flow]


def test_hidden_is_not_gone(cdap, source):
    cdap.denied.add("load_leads")
    assert isinstance(ask(source(), "default", "leads"), Table)
    cdap.denied.add("leads")
    assert "403" in ask(source(), "default", "leads").cause
    assert ask(source(), "default", "never") == Gone("never")


def test_a_token_that_was_wrapped_in_its_file(source):
    assert source(token=f"{TOKEN[:5]}\r\n{TOKEN[5:]}\r\n").databases() == ["default"]


def test_a_wrong_token_or_url(cdap, source):
    with pytest.raises(SourceError, match="Check the credentials"):
        source(token="wrong").databases()
    with pytest.raises(SourceError, match="Check its `url`"):
        source(url=f"{cdap.url}/ui").database("default")


def test_in_atlas_field_lineage(cdap, atlas, atlas_settings, namespace):
    cdap.deploy("load_leads", LEADS, stage("Table", "batchsink", name="people", schema=SCHEMA))
    cdap.ran("leads", "people", last=["first"])
    synced(atlas_settings, fusion=cdap.settings(namespace))
    first, last = f"default.leads.first@{namespace}", f"default.people.last@{namespace}"
    assert atlas.lineage(atlas.get("cdap_field", last)) == {(first, last)}
    assert not synced(atlas_settings, fusion=cdap.settings(namespace)).changes


def test_a_sink_gets_only_the_sources_that_lead_to_it(cdap, source):
    rates, join = stage("Http", "batchsource", referenceName="rates"), stage("Joiner", "batchjoiner")
    archive = stage("Archive", "batchsink", referenceName="archive")
    arrows = [(LEADS, join), (rates, join), (join, PEOPLE), (rates, archive)]
    cdap.deploy("load_leads", LEADS, rates, join, PEOPLE, archive, connections=arrows)

    flows = list(source().flows(History()))

    assert edges(flows) == {("leads", "people"), ("rates", "people"), ("rates", "archive")}
    assert len({flow.key for flow in flows}) == 2
