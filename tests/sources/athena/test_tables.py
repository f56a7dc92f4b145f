"""The source alone, on real Trino."""

import json
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from bridge.model import Column, Container, Gone, NotGranted, SourceError, Table, Unreadable
from bridge.sources.athena import information_schema
from bridge.sources.athena.normalise import with_glue
from bridge.sources.base import Context, History
from bridge.sources.glue import GlueSettings
from tests.sources.glue.samples import glue as in_glue
from tests.support.athena import SHARED, SHARED_ACCOUNT, broken_table, hive_table
from tests.support.trino import FEDERATED

pytestmark = [pytest.mark.server, pytest.mark.usefixtures("trino")]

GLUE_CASES = sorted((Path(__file__).parents[1] / "glue/cases").glob("*.json"))


def read(source, database="sales"):
    return {table.name: table for table in source.tables(database, lambda _: True)}


def test_reads_columns_comments_and_partition_keys_across_pages(aws, api, athena_source):
    columns = ["id bigint -- Order id", "address struct<city:string,zip:int>", "note string -- from deserializer"]
    aws.put_table("sales", hive_table("orders", columns, ["dt string"]))
    api.rows_a_page = 2
    source = athena_source()
    assert source.databases() == ["sales"]
    assert source.database("sales") == Container("sales", "What we sold", attributes={"clusterName": "test"})
    assert read(source)["orders"]._replace(revision=None) == Table(
        "orders",
        (
            Column("id", "bigint", "Order id"),
            Column("address", "struct<city:string,zip:int>"),
            Column("note", "string"),
            Column("dt", "string", partition_key=True),
        ),
        initial={"tableType": "EXTERNAL_TABLE"},
    )


def test_a_hidden_column_leaves_the_revision_as_it_was_and_a_dropped_one_does_not(aws, athena_source):
    aws.put_table("sales", hive_table("orders", ["id int", "email string", "note string"]))
    before = read(athena_source())["orders"]
    aws.hide("sales", "orders", "email")
    hidden = read(athena_source())["orders"]
    aws.put_table("sales", hive_table("orders", ["id int"]))
    dropped = read(athena_source())["orders"]
    assert [len(table.columns) for table in (before, hidden, dropped)] == [3, 2, 1]
    assert before.revision == hidden.revision != dropped.revision
    assert athena_source().hidden_columns("sales", "orders", ["email", "note"]) == ["email"]


def test_a_role_that_cannot_read_its_grants_is_told_how_to_drop_columns(aws, athena_source):
    aws.put_table("sales", hive_table("orders", ["id int"]))
    aws.deny("lakeformation:GetDataLakePrincipal")
    with pytest.raises(SourceError, match=r"lakeformation:ListPermissions.*sees_everything: true"):
        athena_source().hidden_columns("sales", "orders", ["email"])
    source = athena_source(sees_everything=True)
    assert not source.hidden_columns("sales", "orders", ["email"])
    assert not any("grants" in probe.name for probe in source.probes())


def test_a_view_loses_a_column_only_when_its_definition_in_glue_does(aws, api, trino, athena_source):
    trino.run("CREATE VIEW sales.pair AS SELECT 1 AS id, 2 AS email")
    whole = read(athena_source())["pair"]
    api.hidden = {"email"}
    trimmed = read(athena_source())["pair"]
    assert [(len(view.columns), view.all_columns) for view in (whole, trimmed)] == [(2, True), (1, False)]
    assert whole.revision


def test_a_database_costs_three_queries_however_many_tables(aws, api, trino, athena_source):
    for number in range(120):
        aws.put_table("sales", hive_table(f"t{number}", ["id int"]))
    trino.run("CREATE VIEW sales.recent AS SELECT id FROM sales.t1")
    assert len(read(athena_source())) == 121
    assert len(api.queries) == 3


def test_bare_names_in_a_view_point_where_its_author_was(aws, trino, athena_source):
    aws.put_table("sales", hive_table("orders", ["id int"]))
    aws.put_table("reports", hive_table("orders", ["id int"]))
    trino.run("CREATE VIEW reports.recent AS SELECT id FROM orders", schema="sales")
    view = read(athena_source(), "reports")["recent"]
    assert (view.kind, view.columns) == ("view", (Column("id", "int"),))
    assert view.query.home.path == ("awsdatacatalog", "sales")


@pytest.mark.parametrize(("count", "calls"), [(2, ["GetTable"] * 2), (11, ["GetTables"])])
def test_many_views_are_read_from_glue_together(aws, trino, athena_source, count, calls):
    trino.run("CREATE VIEW sales.v0 AS SELECT 1 AS id")
    view = aws.client("glue").get_table(DatabaseName="sales", Name="v0")["Table"]
    for number in range(1, count):
        aws.put_table("sales", {**view, "Name": f"v{number}"})
    assert sum(table.query is not None for table in read(athena_source()).values()) == count
    ours = [call for call in aws.called("glue:*") if "atlas-bridge" in call.request.user_agent.string]
    assert [call.operation for call in ours] == calls


def test_a_broken_table_costs_only_itself(aws, api, athena_source):
    for number in range(130):
        aws.put_table("sales", hive_table(f"t{number:03}", ["id int"]))
    aws.put_table("sales", broken_table("t050"))
    tables = read(athena_source())
    assert "ICEBERG" in tables.pop("t050").cause
    assert [table.columns for table in tables.values()] == [(Column("id", "int"),)] * 129
    assert len(api.queries) <= 18


def test_the_search_for_broken_tables_is_bounded(aws, api, athena_source, monkeypatch):
    monkeypatch.setattr(information_schema, "MOST_FAILED_QUERIES", 1)
    for number in range(8):
        aws.put_table("sales", broken_table(f"t{number}"))
    assert [type(table) for table in read(athena_source()).values()] == [Unreadable] * 8
    assert len(api.queries) == 4


@pytest.mark.parametrize("column", ["tags set<string>", "col array<string>"])
def test_columns_that_athena_cannot_see_are_unknown(aws, athena_source, column):
    aws.put_table("sales", hive_table("odd", [column], ["dt string"]))
    table = read(athena_source())["odd"]
    assert (table.columns, table.all_columns) == ((), False)


def test_names_stay_text(aws, athena_source):
    names = ["o'brien", "x') or ('1'='1", 'a"b', "back\\", "größe?"]
    for name in [*names, "other"]:
        aws.put_table("it's", hive_table(name, ["id int"]))
    tables = list(athena_source().tables_named("it's", names))
    assert {table.name: len(table.columns) for table in tables} == dict.fromkeys(names, 1)


def test_only_what_the_catalog_calls_missing_is_gone(aws, api, athena_source):
    aws.put_table("sales", hive_table("orders", ["id int"]))
    aws.put_table("sales", hive_table("secret", ["id int"]))
    api.hidden = {"secret"}
    source = athena_source()
    answers = {one.name: type(one) for one in source.tables_named("sales", ["orders", "secret", "permissions"])}
    assert answers == {"orders": Table, "secret": Unreadable, "permissions": Gone}
    assert source.database("nowhere") == Gone("nowhere")
    assert list(source.tables_named("nowhere", ["orders"])) == [Gone("orders")]
    aws.deny("glue:GetTable")
    aws.deny("glue:GetDatabase", Name="nowhere")
    assert [type(one) for one in source.tables_named("sales", ["dropped"])] == [Unreadable]
    with pytest.raises(SourceError, match="glue:GetDatabase"):
        source.database("nowhere")


def test_lake_formations_denial_is_gone_only_to_a_role_that_sees_everything(aws, athena_source):
    aws.put_table("sales", hive_table("orders", ["id int"]))
    aws.use_role("describe")
    for database in ("sales", "dropped"):
        assert [one.kind for one in athena_source().tables_named(database, ["old"])] == [NotGranted]
        assert list(athena_source(sees_everything=True).tables_named(database, ["old"])) == [Gone("old")]
    assert athena_source(sees_everything=True).database("dropped") == Gone("dropped")


def test_icebergs_field_ids_come_from_glue_so_that_a_rename_is_followed():
    table = hive_table("orders", ["id int"])
    table["StorageDescriptor"]["Columns"][0]["Parameters"] = {"iceberg.field.id": "7"}
    shown = Table("orders", (Column("id", "int"),))
    known = with_glue(shown, table | {"Parameters": {"table_type": "ICEBERG"}, "CreateTime": 1}, in_glue("sales"))
    assert (known.columns[0].stable_id, known.incarnation) == ("7", "1000")


def test_a_federated_catalog(trino, athena_source, namespace):
    trino.run(f"CREATE SCHEMA {namespace}", FEDERATED)
    trino.run("CREATE TABLE carts (id bigint, seen timestamp(3))", FEDERATED, namespace)
    trino.run("CREATE VIEW ids AS SELECT id FROM carts WHERE id <> 12345", FEDERATED, namespace)
    source = athena_source(catalog=FEDERATED)
    tables = read(source, namespace)
    assert namespace in source.databases()
    assert tables["carts"].columns == (Column("id", "bigint"), Column("seen", "timestamp"))
    assert [table.all_columns for table in tables.values()] == [False, False]
    assert read(athena_source(catalog=FEDERATED, sees_everything=True), namespace)["carts"].all_columns
    assert "carts" in tables["ids"].attributes["viewOriginalText"]
    assert "12345" not in tables["ids"].attributes["viewOriginalText"]
    assert tables["ids"].query.home.path == (FEDERATED, namespace)


def test_a_federated_catalog_loses_only_what_a_connector_that_sees_everything_calls_missing(api, athena_source):
    def answer(source, error):
        api.missing_table_error = error
        (found,) = source.tables_named("default", ["dropped"])
        return type(found)

    doubting, trusting = athena_source(catalog=FEDERATED), athena_source(catalog=FEDERATED, sees_everything=True)
    errors = (None, "Could not find table in default", "Object does not exist or not authorized")
    assert [answer(trusting, error) for error in errors] == [Gone, Gone, Unreadable]
    assert trusting.database("dropped") == Gone("dropped")
    assert answer(doubting, errors[1]) == Unreadable
    with pytest.raises(SourceError, match="sees_everything"):
        doubting.database("dropped")


def test_a_shared_catalog_reads_views_from_its_owner(aws, trino, athena_source):
    trino.run("CREATE VIEW sales.one AS SELECT 1 AS id")
    aws.put_table(
        "sales", aws.client("glue").get_table(DatabaseName="sales", Name="one")["Table"], account=SHARED_ACCOUNT
    )
    source = athena_source(catalog=SHARED)
    home = read(source)["one"].query.home
    assert home.place == f"eu-west-1:{SHARED_ACCOUNT}"
    assert source.owns(home._replace(path=(*home.path, "orders")))


def test_says_nothing_that_contradicts_glue_on_the_odd_cases(aws, athena_source):
    for path in GLUE_CASES:
        for table in json.loads(path.read_text())["tables"]:
            # Trino needs formats to open a table; the cases leave them out.
            if storage := table.get("StorageDescriptor"):
                table["StorageDescriptor"] = hive_table("t", [])["StorageDescriptor"] | storage
            aws.put_table("sales", {**table, "Name": f"c{path.name[:2]}_{table['Name']}"})
    (glue,) = GlueSettings(type="glue", namespace="test").open(Context("glue", Path(), "test"))
    source, by_glue = athena_source(), read(glue)
    readable = [table for table in read(source).values() if isinstance(table, Table)]
    assert sum(table.all_columns for table in readable) > 15
    for ours in readable:
        theirs = by_glue[ours.name]
        assert ours.attributes.items() <= {**dict.fromkeys(ours.attributes), **theirs.attributes}.items()
        assert ours.query == theirs.query or (ours.query, ours.flows) == (None, None)
        for column, known in zip(ours.columns, theirs.columns, strict=ours.all_columns):
            assert (column.name, column.partition_key) == (known.name, known.partition_key)
            assert column.description in (None, known.description)
            assert source.same_type(column.type, known.type)


def test_the_policy_allows_exactly_the_calls_made(aws, api, trino, athena_source):
    aws.put_table("sales", hive_table("orders", ["id int"]))
    source = athena_source(catalog=SHARED, query_timeout="2m")
    aws.put_table("sales", hive_table("orders", ["id int"]), account=SHARED_ACCOUNT)
    assert [probe.attempt() for probe in source.probes()][:4] == ["databases: 1", None, None, "workgroups: primary"]
    aws.use_role("administrator")
    assert list(athena_source().tables_named("sales", ["dropped"])) == [Gone("dropped")]
    api.add_history("EXECUTE load")
    federated = athena_source(catalog=FEDERATED, sees_everything=True)
    federated.database("dropped")
    list(federated.tables_named("default", ["dropped"]))
    list(source.flows(History()))
    api.outcomes = [{"State": "QUEUED"}]
    with pytest.raises(SourceError):
        athena_source(query_timeout="0s").databases()
    allowed = {action for statement in source.settings.iam_statements() for action in statement["Action"]}
    assert {f"athena:{operation}" for operation, _ in api.calls} == {a for a in allowed if fnmatchcase(a, "athena:*")}
    assert {call.name for call in aws.called("glue:*")} <= allowed
    assert {call.name for call in aws.called("lakeformation:*")} == {
        a for a in allowed if a.startswith("lakeformation")
    }
