import pytest

from bridge.model import Flow, Gone, Query, Reference, Tag, Unreadable
from bridge.sandbox.bigquery import field, table_reference
from bridge.sandbox.policy_tags import serving_grpc
from tests.sources.bigquery.official import check


def read(source, database="shop.sales"):
    return {table.name: table for table in source.tables(database, lambda _: True)}


def ours(table):
    return Reference("bigquery", "", ("shop", "sales", table))


def test_a_data_set_with_labels_and_resource_tags(bq, source):
    bq.put_dataset("shop.sales", description="Orders", labels={"team": "bi"}, resourceTags={"1234/env": "prod"})
    dataset = source.database("shop.sales")
    assert dataset.description == "Orders"
    assert dataset.tags == (Tag("env", "prod", "tag"), Tag("team", "bi", "label"))
    assert dataset.attributes["location"] == "US"


def test_a_table_with_keys_partitioning_and_counts(bq, source):
    foreign_key = {
        "referencedTable": table_reference("shop.sales.people"),
        "columnReferences": [{"referencingColumn": "buyer", "referencedColumn": "id"}],
    }
    stored = bq.put_table(
        "shop.sales.Orders",
        field("ID", "INTEGER", mode="REQUIRED", description="Order number"),
        field("buyer"),
        field("day", "DATE"),
        labels={"pii": ""},
        numRows="9007199254740993",
        numBytes="0",
        timePartitioning={"type": "DAY", "field": "day"},
        requirePartitionFilter=True,
        clustering={"fields": ["buyer"]},
        tableConstraints={"primaryKey": {"columns": ["id"]}, "foreignKeys": [foreign_key]},
    )
    table = read(source)["Orders"]
    assert table.tags == (Tag("pii", "", "label"),)
    assert table.incarnation == stored["creationTime"]
    assert table.attributes == {
        "tableType": "TABLE",
        "createTime": int(stored["creationTime"]),
        "lastModifiedTime": int(stored["lastModifiedTime"]),
        "numRows": 9007199254740993,
        "numBytes": 0,
        "partitioning": "DAY(day)",
        "requirePartitionFilter": True,
        "clusteringFields": ["buyer"],
        "primaryKey": ["id"],
        "foreignKeys": ["(buyer) REFERENCES shop.sales.people(id)"],
    }
    assert table.attributes.keys() <= source.shape.table.own.keys()
    summary = [(c.name, c.description, c.attributes["isPrimaryKey"], c.partition_key) for c in table.columns]
    assert summary == [("ID", "Order number", True, False), ("buyer", None, False, False), ("day", None, False, True)]


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"timePartitioning": {"type": "HOUR"}}, "HOUR(_PARTITIONTIME)"),
        (
            {"rangePartitioning": {"field": "n", "range": {"start": "0", "end": "90", "interval": "10"}}},
            "RANGE(n, 0, 90, 10)",
        ),
        ({"externalDataConfiguration": {"hivePartitioningOptions": {"fields": ["n"]}}}, "HIVE(n)"),
    ],
)
def test_other_partitioning(bq, source, properties, expected):
    bq.put_table("shop.sales.t", field("n", "INTEGER"), **properties)
    assert read(source)["t"].attributes["partitioning"] == expected


def test_types_are_spelled_as_in_sql(bq, source):
    bq.put_table(
        "shop.sales.t",
        field("a", "FLOAT"),
        field("b", "BOOLEAN", mode="REPEATED"),
        field("c", "NUMERIC", precision="10", scale="2"),
        field("d", maxLength="5"),
        field("e", "RANGE", rangeElementType={"type": "DATE"}),
        field("f", "RECORD", field("g", "JSON"), mode="REPEATED"),
    )
    types = [column.type for column in read(source)["t"].columns]
    assert types == ["FLOAT64", "ARRAY<BOOL>", "NUMERIC(10, 2)", "STRING(5)", "RANGE<DATE>", "ARRAY<STRUCT>", "JSON"]


@pytest.mark.parametrize("transport", ["rest", "grpc"])
def test_tags_on_a_deeply_nested_field(bq, open_source, transport):
    bq.taxonomies.page_size = 1
    email = bq.taxonomies.add("Données personnelles", "High/E-mail address")
    governance = {"dataGovernanceTags": {"1234/sensitivity": "pii"}}
    leaf = field("email", policy_tag=email, dataGovernanceTagsInfo=governance)
    bq.put_table("shop.sales.t", field("a", "RECORD", field("b", "RECORD", leaf)), field("email"))
    with serving_grpc(bq.taxonomies) as address:
        columns = read(open_source(grpc_endpoint=address if transport == "grpc" else None))["t"].columns
    assert {column.path: column.tags for column in columns} == {
        ("a",): (),
        ("a", "b"): (),
        ("a", "b", "email"): (
            Tag("Données personnelles", "E-mail address", "policy-tag", (("path", "High/E-mail address"),)),
            Tag("sensitivity", "pii", "governance-tag"),
        ),
        ("email",): (),
    }
    assert any("taxonomies" in request.path for request in bq.requests) == (transport == "rest")


def test_a_taxonomy_is_read_once_and_again_for_a_tag_that_is_newer(bq, source):
    for number in range(30):
        bq.put_table(f"shop.sales.t{number}", field("a", policy_tag=bq.taxonomies.add("Risk", "High")))
    read(source)
    assert sum("taxonomies" in request.path for request in bq.requests) == 2
    bq.put_table("shop.sales.t0", field("a", policy_tag=bq.taxonomies.add("Risk", "Low")))
    assert read(source)["t0"].columns[0].tags[0].value == "Low"


def test_columns_whose_policy_tags_are_denied_are_classified_by_id(bq, open_source):
    high = bq.taxonomies.add("Risk", "High")
    for name in ("a", "b"):
        bq.put_table(f"shop.sales.{name}", field("x", policy_tag=high), field("y"))
    bq.put_table("shop.sales.plain", field("x"))
    bq.refuse("*/taxonomies/*")
    for settings in ({"policy_tags": False}, {}):
        tables = read(open_source(**settings))
        assert {name: table.all_tags for name, table in tables.items()} == {"a": False, "b": False, "plain": True}
    assert [column.tags for column in tables["a"].columns] == [(Tag("policy_tag", high, "policy-tag"),), ()]
    assert "policy tags of projects/governance/locations/us/taxonomies/1001: denied" in tables["a"].warnings[0]
    assert sum("taxonomies" in request.path for request in bq.requests) == 1


def test_a_deleted_policy_tag_is_a_warning_and_removes_nothing(bq, source):
    name = "projects/p/locations/us/taxonomies/7/policyTags/8"
    bq.put_table("shop.sales.t", field("x", policy_tag=name))
    table = read(source)["t"]
    assert (table.all_tags, table.columns[0].tags) == (False, (Tag("policy_tag", name, "policy-tag"),))
    assert "policyTags/8 no longer exists" in table.warnings[0]


def test_data_policies_are_tags(bq, source):
    def policies(*ids):
        return [{"name": f"projects/shop/locations/us/dataPolicies/{name}"} for name in ids]

    bq.put_table(
        "shop.sales.t",
        field("a", dataPolicies=policies("hash")),
        field("b", dataPolicies=policies("old"), dataPolicyList={"dataPolicies": policies("null", "last_four")}),
    )
    assert [column.tags for column in read(source)["t"].columns] == [
        (Tag("data_policy", "hash", "data-policy"),),
        (Tag("data_policy", "last_four", "data-policy"), Tag("data_policy", "null", "data-policy")),
    ]


def test_shards_fold_into_one_table_and_never_onto_a_real_one(bq, source):
    bq.page_size = 2
    bq.put_table("shop.sales.events_20261231", field("old"), field("new"), numRows="5")
    for name in ("events_20261230", "events", "events_", "events_20261399", "Events", "id_120261231"):
        bq.put_table(f"shop.sales.{name}", field("old"))
    tables = read(source)
    assert tables.keys() == {"events_*", "events", "events_", "events_20261399", "Events", "id_120261231"}
    family = tables["events_*"]
    assert [column.name for column in family.columns] == ["old", "new"]
    assert family.attributes == {"tableType": "TABLE", "shardCount": 2, "newestShard": "events_20261231"}
    assert len({source.naming.qualified_name("shop.sales", name) for name in tables}) == len(tables)
    assert list(source.tables_named("shop.sales", ["events_*"])) == [family]


def test_a_shard_that_is_not_tagged_yet_does_not_untag_its_family(bq, source):
    email = field("email", policy_tag=bq.taxonomies.add("Risk", "High"))
    for day in ("01", "02"):
        labels = {"pii": "yes", "day": day}
        bq.put_table(f"shop.sales.e_202601{day}", field("user", "RECORD", email), field("dropped"), labels=labels)
    bq.put_table("shop.sales.e_20260103", field("User", "RECORD", field("email")), labels={"day": "03"})

    family = read(source)["e_*"]

    assert [tag[:2] for tag in family.tags] == [("day", "03"), ("pii", "yes")]
    assert [[tag.value for tag in column.tags] for column in family.columns] == [[], ["High"], []]
    bq.refuse("*/e_20260101")
    assert isinstance(read(source)["e_*"], Unreadable)


def test_a_family_whose_shards_are_tagged_a_day_late_keeps_its_tags(bq, source):
    for day in ("01", "02", "04"):
        bq.put_table(f"shop.sales.e_202601{day}", field("email"))
    email = field("email", policy_tag=bq.taxonomies.add("Risk", "High"))
    bq.put_table("shop.sales.e_20260103", email, labels={"pii": "yes"})

    family = read(source)["e_*"]

    assert [tag.value for tag in (*family.tags, *family.columns[0].tags)] == ["yes", "High"]


def test_a_new_shard_counts_as_a_rebuild_only_until_older_ones_keep_the_tags(bq, source):
    incarnations = []
    for day in ("01", "02", "03"):
        bq.put_table(f"shop.sales.e_202601{day}", field("a"))
        incarnations.append(read(source)["e_*"].incarnation)
    assert incarnations == ["e_20260101", "e_20260102", None]


def test_a_family_is_gone_only_with_its_last_shard(bq, source):
    for day in ("01", "02"):
        bq.put_table(f"shop.sales.e_202601{day}", field("a"))
    bq.refuse("*/e_20260102", (404, "notFound", "Not found: Table"))
    (family,) = source.tables_named("shop.sales", ["e_*"])
    assert (family.attributes["newestShard"], family.attributes["shardCount"]) == ("e_20260101", 1)
    bq.drop_table("shop.sales.e_20260101")
    assert list(source.tables_named("shop.sales", ["e_*"])) == [Gone("e_*")]


def test_one_shard_is_never_a_table_of_its_own(bq, source):
    bq.put_table("shop.sales.e_20260101", field("a"))
    (answer,) = source.tables_named("shop.sales", ["e_20260101"])
    assert answer == Unreadable("e_20260101", "it is read as part of e_*: ask for that")


def test_only_wanted_tables_are_fetched(bq, source):
    for name in ("Übersicht 2-b", "other"):
        bq.put_table(f"shop.sales.{name}", field("a"))
    assert [table.name for table in source.tables("shop.sales", lambda name: name != "other")] == ["Übersicht 2-b"]
    assert not any(request.path.endswith("other") for request in bq.requests)


def test_a_project_scoped_to_a_domain(bq, open_source):
    bq.put_table("example.com:shop.sales.t", field("a"))
    source = open_source(projects=["example.com:shop"])
    (database,) = source.databases()
    assert source.covers(database)
    assert list(read(source, database)) == ["t"]
    assert source.naming.qualified_name(database, "t", ["a"]) == "bigquery:`example.com:shop`.sales.t.a"


def test_views_give_their_sql(bq, source):
    bq.put_view("shop.sales.v", "SELECT a FROM sales.t", field("a"), numRows="0")
    bq.put_table("shop.sales.m", field("a"), type="MATERIALIZED_VIEW", materializedView={"query": "SELECT 1 a"})
    tables = read(source)
    assert tables["v"].query == Query("SELECT a FROM sales.t", "bigquery", Reference("bigquery", "", ("shop", "sales")))
    assert (tables["v"].kind, tables["m"].kind, tables["m"].query.sql) == ("view", "materialized_view", "SELECT 1 a")
    assert "numRows" not in tables["v"].attributes


@pytest.mark.parametrize(
    ("view", "legacy"),
    [
        ({"query": "SELECT a FROM [shop:sales.t]"}, True),
        ({"query": "SELECT a FROM [shop:sales.t]", "useLegacySql": True}, True),
        ({"query": "#standardSQL\nSELECT a FROM sales.t"}, False),
    ],
)
def test_legacy_sql_is_not_parsed(bq, source, view, legacy):
    bq.put_table("shop.sales.v", field("a"), type="VIEW", view=view)
    table = read(source)["v"]
    assert [table.query is None, table.flows is None, bool(table.warnings)] == [legacy] * 3


def test_a_credential_or_value_in_a_view_is_masked(bq, source):
    bq.put_view("shop.sales.v", "SELECT 'postgres://etl:hunter2hunter2@db/shop' AS url", field("url"))
    assert read(source)["v"].attributes["viewQuery"] == "SELECT ? AS url"


@pytest.mark.parametrize(
    ("stored_type", "key", "kind"),
    [("SNAPSHOT", "snapshotDefinition", "SNAPSHOT"), ("TABLE", "cloneDefinition", "CLONE")],
)
def test_snapshots_and_clones_name_their_base(bq, source, stored_type, key, kind):
    definition = {key: {"baseTableReference": table_reference("shop.sales.base")}}
    bq.put_table("shop.sales.copy", field("a"), type=stored_type, **definition)
    table = read(source)["copy"]
    (flow,) = table.flows
    assert isinstance(flow, Flow)
    assert (flow.operation, flow.inputs, flow.outputs) == (kind, (ours("base"),), (ours("copy"),))
    assert table.attributes["tableType"] == kind


@pytest.mark.parametrize(
    ("external", "location"),
    [
        ({"sourceUris": ["gs://b/raw/orders/*.parquet", "gs://b/raw/orders/part-*"]}, "gs://b/raw/orders"),
        ({"sourceUris": ["gs://b/rates.csv"]}, "gs://b/rates.csv"),
        ({"sourceUris": ["s3://lake/t/metadata/00007-a.metadata.json"]}, "s3://lake/t"),
        ({"hivePartitioningOptions": {"sourceUriPrefix": "gs://b/t/{day:DATE}"}}, "gs://b/t"),
        ({"sourceUris": ["https://docs.google.com/spreadsheets/d/1"]}, None),
    ],
)
def test_an_external_table_without_a_schema(bq, source, external, location):
    bq.put_table("shop.sales.x", type="EXTERNAL", externalDataConfiguration=external)
    table = read(source)["x"]
    assert (table.location, table.all_columns) == (location, False)


def test_an_external_table_over_two_places(bq, source):
    bq.put_table("shop.sales.x", type="EXTERNAL", externalDataConfiguration={"sourceUris": ["gs://a/x/*", "gs://b/*"]})
    assert read(source)["x"].flows[0].inputs == (Reference("gs", "a", ("x",)), Reference("gs", "b", ()))


def test_the_check_against_googles_schema_can_fail():
    with pytest.raises(AssertionError, match="numRows is not of type string"):
        check({"numRows": 5}, {"$ref": "Table"}, "Table")
    with pytest.raises(AssertionError, match="no field tags"):
        check({"tags": {}}, {"$ref": "Table"}, "Table")


def test_a_label_that_is_named_like_a_secret_shows_only_a_flag(bq, source):
    bq.put_table("shop.sales.t", field("id"), labels={"api_key": "hunter2", "tokenized": "true"})
    assert {tag.key: tag.value for tag in read(source)["t"].tags} == {"api_key": "***", "tokenized": "true"}
