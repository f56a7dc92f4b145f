import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model import PARAMETER, Reference, Tag
from bridge.sources.glue.calls import link_target
from bridge.sources.glue.lf_tags import TableTags
from bridge.sources.glue.normalise import as_link, database_record, location, table_record
from bridge.sql.lineage import view_lineage
from bridge.sql.records import Unparsed
from tests.sources.glue.samples import CASES, PLACE, SECRET, definition, glue, presto_text, with_secrets

HOME = glue("sales")


def record(*arguments, also_shown=(), **more):
    return table_record(definition(*arguments, **more), HOME, also_shown)


def test_a_crawlers_placeholder_is_no_owner():
    assert [record("orders", ["id"], Owner=owner).owner for owner in ("owner", "sales")] == [None, "sales"]


def observed(source, home):
    """A table in the terms of the cases' `expect`."""
    table, target = table_record(source, home), link_target(source.get("TargetTable"), home)
    if target:
        table = as_link(table, home, target, None)
        region, account = table.flows[0].inputs[0].place.split(":")
        target = {"catalog": account, "region": region, "database": target.path[-2], "table": target.path[-1]}
    upstreams, warns = None if table.flows is None else [], bool(table.warnings)
    if query := table.query:
        try:
            write = view_lineage(query.sql, query.dialect, query.home.path, (*home.path, table.name), lambda _: None)
            upstreams = sorted(".".join(name[-2:]) for name in write.sources)
        except Unparsed:
            upstreams, warns = None, True
    return {
        "kind": table.kind,
        "columns": [{"name": column.name, "type": column.type} for column in table.columns],
        "partition_keys": [column.name for column in table.columns if column.partition_key],
        "table_format": (table.attributes["parameters"] or {}).get("table_format"),
        "location": table.location,
        "description": table.description,
        "sql": table.attributes.get("viewOriginalText"),
        "target": target,
        "upstreams": upstreams,
        "warns": warns,
    }


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_each_case_gives_what_it_expects(case):
    found = {table["Name"]: observed(table, glue(case["database"])) for table in case["tables"]}
    assert {name: {key: found[name][key] for key in keys} for name, keys in case["expect"].items()} == case["expect"]


def test_values_that_churn_do_not_reach_the_record():
    def after_commit(number):
        churn = ("metadata_location", "previous_metadata_location", "current-snapshot-id", "transient_lastDdlTime")
        parameters = {"table_type": "iceberg", **dict.fromkeys((*churn, "numRows", "sizeKey"), str(number))}
        times = dict.fromkeys(("UpdateTime", "LastAccessTime", "LastAnalyzedTime"), number)
        return record(Parameters=parameters, CreateTime=1.5e9, VersionId=str(number), also_shown=("*",), **times)

    assert after_commit(1)._replace(revision=None) == after_commit(2)._replace(revision=None)
    assert after_commit(1).incarnation == "1500000000000"


def test_parameters_are_shown_by_allow_list_and_all_are_offered_to_rules():
    parameters = {"classification": "csv", "team": "retail", "tokenized": "true", "recordCount": "42"}
    table = record(columns=[{"Name": "id", "Parameters": {"pii": "yes"}}], Parameters=parameters)
    assert table.attributes["parameters"] == {"classification": "csv", "numRows": "42"}
    assert {tag.key: tag.value for tag in table.tags} == {
        "classification": "csv",
        "team": "retail",
        "tokenized": "true",
    }
    assert table.columns[0].tags == (Tag("pii", "yes", PARAMETER),)
    assert record(Parameters=parameters, also_shown=("te*",)).attributes["parameters"]["team"] == "retail"
    assert record(Parameters={"numRows": "-1"}).attributes["parameters"] is None


def test_no_secret_enters_a_record_even_when_every_parameter_is_allowed():
    table, view = (table_record(source, HOME, ("*",)) for source in with_secrets())
    database = database_record({**with_secrets()[0], "LocationUri": f"s3://k:{SECRET}@lake"}, "ns", ("*",))
    # Column comments are many, so they are masked only on their way to Atlas.
    assert SECRET not in repr((table._replace(columns=()), table.columns[0].tags, view, database))
    assert table.location == "s3://lake/orders"
    assert "FROM leaky" in view.query.sql


def test_a_name_in_both_lists_is_one_partition_key_with_its_comment():
    table = record(columns=[{"Name": "Day", "Comment": "UTC"}, "id"], PartitionKeys=[{"Name": "day", "Type": "date"}])
    assert [(c.name, c.partition_key, c.description) for c in table.columns] == [
        ("id", False, None),
        ("day", True, "UTC"),
    ]


def test_iceberg_ids_are_stable_ids_and_a_retired_twin_hides_nothing():
    def field(number, current):
        return {"Name": "fare", "Parameters": {"iceberg.field.id": number, "iceberg.field.current": current}}

    [column] = record(columns=[field("2", "false"), field("5", "true")]).columns
    assert (column.stable_id, column.tags) == ("5", ())


STUB = [{"Name": "col", "Type": "array<string>"}]


def test_spark_keeps_its_partition_keys_and_its_real_path_aside():
    fields = [{"name": "Day", "type": "date"}, {"name": "id", "type": "long", "metadata": {"comment": "Key"}}]
    prefix = "spark.sql.sources.schema"
    parameters = {prefix: json.dumps({"fields": fields}), f"{prefix}.numPartCols": "1", f"{prefix}.partCol.0": "Day"}
    storage = {"Location": "s3://w/t-__PLACEHOLDER__", "SerdeInfo": {"Parameters": {"path": "s3a://lake/t/"}}}
    table = record(columns=STUB, storage=storage, Parameters=parameters)
    assert [column[:3] for column in table.columns] == [("id", "bigint", "Key"), ("day", "date", None)]
    assert (table.columns[1].partition_key, table.location) == (True, "s3://lake/t")


@pytest.mark.parametrize("schema", [None, '{"type":"struct","fields":[]}', '{"fields": [', "[]", "[" * 100_000])
def test_a_delta_table_without_a_usable_schema_keeps_its_columns(schema):
    parameters = {"spark.sql.sources.provider": "DELTA", **({"spark.sql.sources.schema": schema} if schema else {})}
    table = record(columns=STUB, Parameters=parameters)
    assert (table.columns, table.all_columns, len(table.warnings)) == ((), False, 1)


def test_a_real_column_named_col_stays():
    assert [column.name for column in record(columns=STUB).columns] == ["col"]


def test_hudi_is_known_by_its_input_format():
    table = record(columns=["_hoodie_commit_time", "id"], storage={"InputFormat": "a.b.HoodieParquetInputFormat"})
    assert (table.attributes["parameters"], len(table.columns)) == ({"table_format": "hudi"}, 2)


def test_a_multi_dialect_view_uses_a_current_dialect_and_its_stated_inputs():
    view = {
        "Representations": [
            {"Dialect": "ATHENA", "ViewOriginalText": "SELECT 1", "IsStale": True},
            {"Dialect": "REDSHIFT", "ViewOriginalText": "SELECT 2"},
            {"Dialect": "SPARK", "ViewOriginalText": "SELECT 3"},
        ],
        "SubObjects": [f"arn:aws:glue:{PLACE}:table/raw/orders"],
    }
    table = record(ViewDefinition=view, IsMaterializedView=True)
    assert (table.kind, table.query.sql, table.query.dialect) == ("materialized_view", "SELECT 3", "spark")
    assert table.query.known_inputs == (glue("raw", "orders"),)
    [flow] = record("v", ViewDefinition={"SubObjects": view["SubObjects"]}).flows
    assert (flow.inputs, flow.outputs) == ((glue("raw", "orders"),), (glue("sales", "v"),))


def test_bare_names_point_where_the_view_was_made():
    spark = {"view.catalogAndNamespace.part.1": "raw", "spark.sql.create.version": "3.5"}
    query = record(TableType="VIRTUAL_VIEW", ViewOriginalText="SELECT * FROM t", Parameters=spark).query
    assert (query.home, query.dialect) == (glue("raw"), "spark")
    table = record(ViewOriginalText=presto_text("SELECT 1", "Presto Materialized View", schema="Raw"))
    assert (table.kind, table.query.home) == ("materialized_view", glue("raw"))


names = st.text("abAB_", min_size=1, max_size=2)
listed = st.lists(st.fixed_dictionaries({"Name": names}, optional={"Type": st.text(), "Comment": st.text()}))


@given(listed, listed, st.dictionaries(st.text(), st.text(), max_size=4), st.text())
def test_any_valid_definition_gives_each_name_once_with_keys_last(columns, keys, parameters, text):
    table = record(columns=columns, PartitionKeys=keys, Parameters=parameters, storage={"Location": text})
    assert sorted(column.name for column in table.columns) == sorted({c["Name"].lower() for c in columns + keys})
    flags = [column.partition_key for column in table.columns]
    assert flags == sorted(flags)
    reordered = dict(reversed(parameters.items()))
    assert table == record(columns=columns, PartitionKeys=keys, Parameters=reordered, storage={"Location": text})


@given(st.text() | st.binary().map(lambda raw: presto_text(None, columns=list(raw))))
def test_any_view_text_gives_a_view_whose_lineage_is_stated_or_unknown(text):
    table = record(TableType="VIRTUAL_VIEW", ViewOriginalText=text)
    assert (table.kind, len(table.columns)) == ("view", 2)
    assert (table.query is None) == (table.flows is None)


@given(st.sampled_from(["s3", "s3a", "S3N"]), st.lists(st.text("aB=1 ", min_size=1).map("x{}x".format)), st.booleans())
def test_spellings_of_a_location_are_one(scheme, segments, slash):
    text = "/".join([f"{scheme}://lake", *segments]) + "/" * slash
    assert Reference.from_uri(location(text)) == Reference("s3", "lake", tuple(segments))


level = st.dictionaries(st.sampled_from("xyz"), st.sampled_from("12"))


@given(level, level, level, st.booleans())
def test_the_lowest_level_wins_whether_or_not_a_reply_repeats_inherited_tags(database, table, column, repeats):
    def pairs(*levels):
        tags = {key: value for one in (levels if repeats else levels[-1:]) for key, value in one.items()}
        return [{"TagKey": key, "TagValues": [value]} for key, value in tags.items()]

    reply = {
        "LFTagOnDatabase": pairs(database),
        "LFTagsOnTable": pairs(database, table),
        "LFTagsOnColumns": [{"Name": "Email", "LFTags": pairs(database, table, column)}],
    }
    tagged = TableTags.from_reply(reply).applied_to(record())
    found = [sorted(tag[:2] for tag in holder.tags) for holder in (tagged, *tagged.columns)]
    assert found == [sorted(tags.items()) for tags in (database | table, database | table, database | table | column)]


def test_a_value_in_a_view_is_not_shown():
    sql = "SELECT id FROM orders WHERE email = 'ann@example.com'"
    view = record(TableType="VIRTUAL_VIEW", ViewOriginalText=sql, ViewExpandedText=sql)
    shown = {view.attributes[name] for name in ("viewOriginalText", "viewExpandedText")}
    assert shown == {"SELECT id FROM orders WHERE email = ?"}
