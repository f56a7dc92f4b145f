import pytest
from sqlalchemy import event

from bridge.model import Gone, SourceError, Target, Unreadable
from bridge.sources.sql.catalog import Catalog, select
from bridge.sync import run
from tests.support.postgres import PASSWORD, postgres_server

pytestmark = pytest.mark.server

SHOP = """
CREATE SCHEMA sales; COMMENT ON SCHEMA sales IS 'What we sold';
CREATE TYPE mood AS ENUM ('ok');
CREATE TABLE public.people (id serial PRIMARY KEY, email varchar(80) NOT NULL UNIQUE DEFAULT 'ann@example.com',
                            home point, moods mood[], seen timestamptz DEFAULT now());
COMMENT ON TABLE people IS 'Kunden ✓'; COMMENT ON COLUMN people.email IS 'Where we write';
CREATE TABLE sales.orders (id bigint, line int, person int CONSTRAINT buyer REFERENCES people, PRIMARY KEY (id, line));
CREATE INDEX by_person ON sales.orders USING hash (person);
CREATE INDEX by_sum ON sales.orders ((id + 4711), line) WHERE line > 4711;
CREATE VIEW sales.buyers (mail) AS SELECT email FROM people;
CREATE MATERIALIZED VIEW sales.totals AS SELECT person, count(*) AS n FROM sales.orders GROUP BY 1;
"""


@pytest.fixture(scope="module")
def shop(postgres):
    database = postgres.new_database()
    postgres.run(database, SHOP)
    return database


def test_a_user_without_grants_reads_schemas_and_columns(postgres, shop, open_sql, read):
    source = open_sql(postgres.url(shop))
    assert source.databases() == ["public", "sales"]
    assert source.database("sales")[:3] == ("sales", "What we sold", "postgres")
    assert source.root().attributes["rdbms_type"] == "PostgreSQL"
    people = read(source, "public")["people"]
    assert (people.description, people.owner, people.all_columns) == ("Kunden ✓", "postgres", True)
    assert [(column.name, column.type) for column in people.columns] == [
        ("id", "integer"),
        ("email", "character varying(80)"),
        ("home", "point"),
        ("moods", "public.mood[]"),
        ("seen", "timestamp with time zone"),
    ]
    key, email, _, _, seen = people.columns
    assert email.description == "Where we write"
    assert email.attributes == {"isNullable": False, "isPrimaryKey": False, "length": 80, "default_value": "?"}
    assert (key.attributes["isPrimaryKey"], seen.attributes["default_value"]) == (True, "now()")
    assert [(part.name, part.attributes["isUnique"]) for part in people.parts] == [("people_email_key", True)]


def test_keys_indexes_and_views(postgres, shop, open_sql, read):
    tables = read(open_sql(postgres.url(shop)), "sales")
    by_person, by_sum, buyer = tables["orders"].parts
    assert by_person.attributes == {"isUnique": False, "index_type": "hash"}
    assert by_sum.points_to == {"columns": (Target("sales", "orders", "line"),)}
    assert buyer.points_to == {
        "key_columns": (Target("sales", "orders", "person"),),
        "references_table": Target("public", "people"),
        "references_columns": (Target("public", "people", "id"),),
    }
    assert "4711" not in repr(tables["orders"].parts)
    assert [column.attributes["isPrimaryKey"] for column in tables["orders"].columns] == [True, True, False]
    assert (tables["buyers"].kind, tables["totals"].kind) == ("view", "materialized_view")
    assert " ".join(tables["buyers"].query.sql.split()) == "SELECT email AS mail FROM public.people;"


def test_ids_survive_a_rename_but_not_a_rebuild(postgres, open_sql, read):
    database = postgres.new_database()
    source = open_sql(postgres.url(database))
    postgres.run(database, "CREATE TABLE a (x int, y int)")
    before = read(source, "public")["a"]
    postgres.run(database, "ALTER TABLE a DROP x; ALTER TABLE a RENAME y TO z; ALTER TABLE a RENAME TO b")
    postgres.run(database, "CREATE TABLE a (x int, y int)")
    after = read(source, "public")
    assert (after["b"].stable_id, after["b"].columns[0].stable_id) == (before.stable_id, before.columns[1].stable_id)
    assert after["a"].incarnation != before.incarnation


def test_odd_names_partitions_and_a_table_without_columns(postgres, open_sql, read):
    database = postgres.new_database()
    postgres.run(
        database,
        """CREATE SCHEMA "A.b"; SET search_path = "A.b"; CREATE TABLE bare ();
        CREATE TABLE "it's :x %s" (a int, b int, PRIMARY KEY (a, b)) PARTITION BY LIST (a);
        CREATE TABLE one PARTITION OF "it's :x %s" FOR VALUES IN (1);
        CREATE TABLE child (p int, q int, CONSTRAINT up FOREIGN KEY (p, q) REFERENCES "it's :x %s")""",
    )
    tables = read(open_sql(postgres.url(database)), "A.b")
    assert list(tables) == ["bare", "child", "it's :x %s", "one"]
    (key,) = tables["child"].parts
    assert [target.column for target in key.points_to["references_columns"]] == ["a", "b"]
    assert (tables["bare"].columns, tables["bare"].all_columns) == ((), True)


def test_only_what_does_not_exist_is_gone(postgres, shop, open_sql):
    source = open_sql(postgres.url(shop))
    answers = {answer.name: answer for answer in source.tables_named("sales", ["orders", "Orders"])}
    assert (answers["Orders"], len(answers["orders"].columns)) == (Gone("Orders"), 3)
    assert source.database("hr") == Gone("hr")
    mistyped = open_sql(postgres.url("nowhere", user=shop))
    with pytest.raises(SourceError, match='database "nowhere" does not exist'):
        list(mistyped.tables_named("sales", ["orders"]))


def test_a_locked_table_costs_only_the_view_on_it(postgres, shop, open_sql, read, monkeypatch):
    monkeypatch.setattr("bridge.sources.sql.postgres.LOCK_SECONDS", 0.05)
    with postgres.connect(shop) as loader:
        loader.execute("BEGIN; LOCK people")
        tables = read(open_sql(postgres.url(shop)), "sales")
    assert tables["buyers"] == Unreadable("buyers", "canceling statement due to lock timeout")
    assert (tables["orders"].kind, tables["totals"].kind) == ("table", "materialized_view")


def test_even_a_superuser_cannot_write(postgres, shop, open_sql):
    catalog = open_sql(postgres.url(shop, "postgres")).catalog
    with pytest.raises(SourceError, match="read-only transaction"), catalog.connect() as connection:
        connection.rollback()
        select(connection, "DELETE FROM public.people RETURNING id")


def test_identity_follows_the_database_and_not_the_login(postgres, shop, open_sql):
    identity = open_sql(postgres.url(shop)).identity()
    assert open_sql(postgres.url(shop, "postgres").replace("127.0.0.1", "localhost")).identity() == identity
    assert open_sql(postgres.url(postgres.new_database())).identity() != identity
    assert open_sql(postgres.url(shop), namespace="other").identity() != identity
    with postgres_server() as staging:
        staging.run("postgres", f"CREATE DATABASE {shop}")
        assert open_sql(staging.url(shop, "postgres")).identity() != identity
        assert open_sql(staging.url(shop, "postgres"), catalog_id=identity).identity() == identity


def test_a_server_that_withholds_its_id_is_known_by_its_address(postgres, shop, open_sql):
    postgres.run(shop, "REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC")
    assert open_sql(postgres.url(shop)).identity() == f"postgres:127.0.0.1:{postgres.port}/{shop}@shop"


def test_two_parts_name_a_schema_or_else_the_database(postgres, shop, open_sql):
    source = open_sql(postgres.url(shop))
    assert source.address(("sales", "orders")) == ("sales", "orders")
    assert source.address((shop, "people")) == ("public", "people")


def test_probes_pass_and_name_a_wrong_password(postgres, shop, open_sql):
    assert [probe.attempt() for probe in open_sql(postgres.url(shop)).probes()][1] is None
    for probe in open_sql(postgres.url(shop), password="wrong-password").probes():
        with pytest.raises(SourceError, match="password authentication failed") as failure:
            probe.attempt()
        assert PASSWORD not in str(failure.value)


def test_the_redshift_path_reads_the_same_tables_without_indexes(postgres, shop, open_sql, read):
    source = open_sql(postgres.url(shop).replace("postgresql:", "redshift:"))
    source.catalog._redshift = True

    @event.listens_for(source.catalog.engine, "before_cursor_execute", retval=True)
    def answer_as_redshift(connection, cursor, statement, parameters, context, many):
        return statement.replace("current_namespace", "'its-guid'"), parameters

    assert source.identity() == f"postgres:its-guid/{shop}@shop"
    tables = read(source, "sales")
    assert [part.name for part in tables["orders"].parts] == ["buyer"]
    assert tables["buyers"].query.dialect == "redshift"
    (unsure,) = source.tables_named("sales", ["dropped"])
    assert "metadata_security" in unsure.cause


@pytest.mark.parametrize(("sees_everything", "verdict"), [(False, Unreadable), (True, Gone)])
def test_other_systems_are_read_by_reflection_alone(postgres, shop, open_sql, read, sees_everything, verdict):
    source = open_sql(postgres.url(shop), sees_everything=sees_everything)
    source.catalog = Catalog(source.catalog.url, source.settings)
    people = read(source, "public")["people"]
    assert [column.type for column in people.columns[:3]] == ["INTEGER", "VARCHAR(80)", "unknown"]
    assert (people.description, people.all_columns) == ("Kunden ✓", sees_everything)
    assert "ann@" not in repr(people)
    assert [part.name for part in read(source, "sales")["orders"].parts] == ["by_person", "by_sum", "buyer"]
    assert [type(answer) for answer in source.tables_named("sales", ["dropped"])] == [verdict]


def test_in_atlas_a_physical_copy_is_refused_but_not_a_standby_or_another_address(atlas, atlas_settings, namespace):
    def sync(url):
        source = {"type": "sql", "url": url, "namespace": namespace}
        return run({"atlas": atlas_settings, "sources": {"shop": source}, "deletes": {"after": "0s"}})

    with postgres_server() as original:
        original.run("postgres", "CREATE TABLE people (id int)")
        url = original.url("postgres", "postgres")
        assert sync(url).exit_status == sync(url.replace("127.0.0.1", "localhost")).exit_status == 0
        with postgres_server(original, standby=True) as standby:
            assert sync(standby.url("postgres", "postgres")).exit_status == 0
        with postgres_server(original) as copy:
            copy.run("postgres", "DROP TABLE people")
            refused = sync(copy.url("postgres", "postgres"))

    assert ["physical copy" in failure.cause for failure in refused.failures] == [True]
    assert atlas.get("rdbms_table", f"public.people@{namespace}")
