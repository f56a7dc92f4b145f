import re

import pytest

from bridge.model import Gone, SourceError, Table, Target, Unreadable
from bridge.sources.sql.mysql import _default_sql
from bridge.sql.lineage import view_lineage
from bridge.sql.masking import mask_literals

pytestmark = pytest.mark.server

SHOP = """
CREATE TABLE people (id int unsigned PRIMARY KEY, email varchar(80) NOT NULL DEFAULT 'ann@x.org' COMMENT 'Größe',
                     home point, seen timestamp DEFAULT now(), UNIQUE KEY by_email (email)) COMMENT 'Who buys';
CREATE TABLE People (other int);
CREATE TABLE orders (id int PRIMARY KEY, person int unsigned,
                     CONSTRAINT buyer FOREIGN KEY (person) REFERENCES people (id));
CREATE VIEW buyers (mail) AS SELECT email FROM people;
CREATE SEQUENCE numbers
"""


@pytest.fixture
def shop(mariadb):
    database = mariadb.new_database()
    mariadb.run(database, SHOP)
    return database


def regrant(mariadb, database, *grants):
    statements = [f"GRANT {grant} TO {database}" for grant in grants]
    mariadb.run(database, ";".join([f"REVOKE ALL, GRANT OPTION FROM {database}", *statements]))


def verdicts(source, database, *names):
    answers = {answer.name: type(answer) for answer in source.tables_named(database, names)}
    return [answers[name] for name in names]


def test_tables_keys_and_views(mariadb, shop, open_sql, read):
    source = open_sql(mariadb.url(shop))
    assert (source.databases(), source.root().attributes["rdbms_type"]) == ([shop], "MariaDB")
    tables = read(source, shop)
    assert list(tables) == ["People", "buyers", "orders", "people"]
    people = tables["people"]
    assert [column.type for column in people.columns] == ["int(10) unsigned", "varchar(80)", "point", "timestamp"]
    assert [column.attributes["default_value"] for column in people.columns] == [None, "?", None, "current_timestamp()"]
    assert (people.description, people.columns[0].attributes["isPrimaryKey"]) == ("Who buys", True)
    assert people.columns[1].description == "Größe"
    assert [(part.name, part.attributes["isUnique"]) for part in people.parts] == [("by_email", True)]
    assert tables["orders"].parts[-1].points_to["references_columns"] == (Target(shop, "people", "id"),)
    assert (tables["buyers"].kind, tables["buyers"].description) == ("view", None)
    query = tables["buyers"].query
    assert query.sql.startswith("CREATE VIEW `buyers` (`mail`) AS select")
    columns_of = {(shop, "people"): ["email"], (shop, "buyers"): ["mail"]}.get
    (edge,) = view_lineage(query.sql, query.dialect, query.home.path, (shop, "buyers"), columns_of).columns
    assert (edge.target, edge.sources) == ("mail", (((shop, "people"), "email"),))
    assert [probe.attempt() for probe in source.probes()] == [f"{source.identity()}, 1 schema", None]


def test_behind_a_tunnel_the_server_itself_says_which_it_is(mariadb, shop, open_sql):
    with mariadb.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SELECT @@hostname, @@socket")
        host, socket = cursor.fetchone()
    urls = (mariadb.url(shop, shop), mariadb.url(shop, shop).replace(f":{mariadb.port}", "") + f"?unix_socket={socket}")
    assert {open_sql(url).identity() for url in urls} == {f"mysql:{host}:{mariadb.port}/{shop}@shop"}


def test_a_value_in_a_column_name_is_hidden_and_lineage_still_finds_the_column(mariadb, shop, open_sql, read):
    mariadb.run(shop, "CREATE VIEW salted AS SELECT concat(email,'hush') FROM people")
    view = read(open_sql(mariadb.url(shop)), shop)["salted"]
    names = [column.name for column in view.columns]
    columns_of = {(shop, "people"): ["email"], (shop, "salted"): names}.get
    edges = view_lineage(view.query.sql, "mysql", (shop,), (shop, "salted"), columns_of).columns
    assert [edge.target for edge in edges] == names == ["concat(email,?) (1)"]


def test_the_least_grants_show_everything_and_no_rows(mariadb, shop, open_sql, read):
    expected = read(open_sql(mariadb.url(shop)), shop)
    regrant(mariadb, shop, "REFERENCES ON *", "SELECT, SHOW VIEW ON buyers")
    source = open_sql(mariadb.url(shop))
    assert read(source, shop) == expected
    assert verdicts(source, shop, "dropped", "a`b %s :c") == [Gone, Gone]


def test_a_lost_grant_is_not_a_drop(mariadb, shop, open_sql, read):
    regrant(mariadb, shop, "SELECT ON orders")
    source = open_sql(mariadb.url(shop))
    assert list(read(source, shop)) == ["orders"]
    assert verdicts(source, shop, "orders", "people", "dropped") == [Table, Unreadable, Unreadable]
    regrant(mariadb, shop)
    assert verdicts(source, shop, "orders") == [Unreadable]
    with pytest.raises(SourceError, match="Access denied"):
        source.database(shop)


@pytest.mark.parametrize(
    "grants",
    [
        ["SELECT (id) ON people", "SELECT (mail) ON buyers"],
        ["SELECT (id), DELETE ON people", "REFERENCES ON buyers"],
    ],
)
def test_hidden_columns_cost_only_their_table(mariadb, shop, open_sql, read, grants):
    regrant(mariadb, shop, "SELECT ON orders", *grants)
    source = open_sql(mariadb.url(shop))
    kinds = {name: type(table) for name, table in read(source, shop).items()}
    assert kinds == {"buyers": Unreadable, "orders": Table, "people": Unreadable}
    with pytest.raises(SourceError, match=rf"{shop}\.\w+: "):
        list(source.probes())[1].attempt()


def test_a_broken_view_costs_only_itself(mariadb, shop, open_sql, read):
    mariadb.run(shop, "ALTER TABLE people DROP email")
    tables = read(open_sql(mariadb.url(shop)), shop)
    assert [name for name, table in tables.items() if isinstance(table, Unreadable)] == ["buyers"]


def test_a_dropped_database_is_gone(mariadb, shop, open_sql):
    mariadb.run(None, f"DROP DATABASE {shop}")
    source = open_sql(mariadb.url(shop))
    assert (source.database(shop), verdicts(source, shop, "people")) == (Gone(shop), [Gone])
    with pytest.raises(SourceError, match="Unknown database"):  # In the URL, it may as well be a typo.
        open_sql(mariadb.url(shop, shop)).databases()


def test_the_session_is_read_only(mariadb, shop, open_sql):
    regrant(mariadb, shop, "ALL ON *")
    with pytest.raises(SourceError, match="READ ONLY"), open_sql(mariadb.url(shop)).catalog.connect() as connection:
        connection.exec_driver_sql(f"DELETE FROM {shop}.orders")


@pytest.mark.parametrize(
    ("default", "extra", "shown"),
    [("call(me)", "", "?"), ("uuid()", "DEFAULT_GENERATED", "uuid()"), (r"f(_utf8\'x\')", "DEFAULT_GENERATED", "?")],
)
def test_the_bare_defaults_of_mysql_are_not_taken_for_code(default, extra, shown):
    assert _default_sql(default, extra, mariadb=False) == shown


@pytest.mark.parametrize(
    ("select", "names"),
    [
        ("SELECT 'hush', email, 'hush2' AS kind, 4711471, 1 FROM people", ["? (1)", "email", "kind", "? (4)", "1"]),
        ("SELECT ' it''s `hush`', email FROM people", ["? (1)", "email"]),
        ("SELECT * FROM (SELECT 'hush', email FROM people) inside", ["? (1)", "email"]),
        ("WITH inside AS (SELECT 'hush', email FROM people) SELECT * FROM inside", ["? (1)", "email"]),
        ("SELECT 'mail', 'hush' UNION SELECT email, 'hush2' FROM people", ["mail", "? (2)"]),
        ("SELECT 'email', email AS mail FROM people", ["email", "mail"]),
    ],
)
def test_a_value_is_no_name_for_a_views_column(mariadb, shop, open_sql, read, select, names):
    mariadb.run(shop, f"CREATE VIEW shown AS {select}")
    view = read(open_sql(mariadb.url(shop)), shop)["shown"]

    assert [column.name for column in view.columns] == names
    assert not re.search("hush|4711", mask_literals(view.query.sql, "mysql"))
    write = view_lineage(view.query.sql, "mysql", (shop,), (shop, "shown"), {(shop, "people"): ["email"]}.get)
    assert ([edge.sources for edge in write.columns], write.untraced) == ([(((shop, "people"), "email"),)], ())
