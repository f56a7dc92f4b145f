import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from bridge.sql.dialects import DIALECTS
from bridge.sql.masking import mask_credentials, mask_literals, mask_values

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
awkward = st.lists(st.sampled_from([*"'\"`\\\n #$;(),@/", "--", "/*", "*/", "$$", "'''"]), max_size=5).map("".join)


@pytest.mark.parametrize(
    ("dialect", "sql", "masked"),
    [
        (
            "athena",
            "SELECT \"a 1\",count(*) FROM t2 WHERE x='it''s' -- c",
            'SELECT "a 1", count(*) FROM t2 WHERE x = ?',
        ),
        ("athena", r"SELECT 'a\', 'hush', 1.5e-3, .5, X'AB', a-1", "SELECT ?, ?, ?, ?, ?, a - ?"),
        ("athena", r'ALTER TABLE t SET TBLPROPERTIES ("k"="hush\"")', "ALTER TABLE t SET TBLPROPERTIES(? = ?)"),
        ("athena", "SELECT 'hush", "SELECT ?"),
        ("athena", 'SELECT "hush', "SELECT ?"),
        ("athena", "SELECT a /* hush", "SELECT a"),
        ("bigquery", "SELECT '''a ' hush''', r\"hush\" FROM app-12.d.t # hush", "SELECT ?, ? FROM app-12.d.t"),
        ("spark", r"SELECT r'a\', 'hush', 10L /* a /* b */ hush */ FROM 2020_sales", "SELECT ?, ?, ? FROM 2020_sales"),
        ("hive", "SET fs.s3a.secret.key=hush; SELECT 1;", "SET fs.s3a.secret.key = ?; SELECT ?"),
        ("postgres", r"SELECT $a$ $$ hush $a$, E'\' hush', a::int", "SELECT ?, ?, a::int"),
        ("clickhouse", "INSERT INTO t FORMAT CSV hush,b", "INSERT INTO t FORMAT CSV ?"),
        (None, "SELECT a FROM t WHERE b = \"hush\" AND c = 'x'", "SELECT a FROM t WHERE b = ? AND c = ?"),
        ("oracle", "SELECT q'[it's hush]' FROM t", "SELECT q ?"),
    ],
)
def test_literals_and_comments_go(dialect, sql, masked):
    assert mask_literals(sql, dialect) == masked


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("SELECT a FROM t WHERE x IN (1)", "/* run 2 */ SELECT  a\r\nFROM t WHERE x IN(-2,3, 4);"),
        ("SELECT 1 WHERE d IN (DATE '1') AND ok=true", "SELECT 2 WHERE d IN (DATE '1', DATE '2') AND ok = FALSE"),
        ("SELECT 1 WHERE (a, b) IN ((1, 2))", "SELECT 1 WHERE (a,b) IN ((1,2),(3,4))"),
        ("INSERT INTO t VALUES (1, 'a')", "INSERT INTO t VALUES (2, 'b'), (3, NULL)"),
        ("INSERT INTO t VALUES (1, 'a')", "INSERT INTO t VALUES (2, NULL), (3, 'b')"),
        ("SELECT ARRAY[1] LIMIT 5", "SELECT ARRAY[1, 2] LIMIT 50"),
    ],
)
def test_runs_of_one_statement_share_a_text(first, second):
    assert mask_literals(first, "athena") == mask_literals(second, "athena")


@pytest.mark.parametrize("template", ["SELECT a{} FROM t", "SELECT a FROM p-{}.d.t", "SELECT a FROM `d.t_{}`"])
def test_different_names_stay_different(template):
    assert mask_literals(template.format(1), "bigquery") != mask_literals(template.format(2), "bigquery")


@seeded
@given(st.sampled_from(sorted(DIALECTS)), awkward, awkward, st.integers(0, 12))
def test_no_string_leaks_even_from_cut_sql(dialect, before, after, cut):
    string = exp.Literal.string(f"{before} hush {after}").sql(DIALECTS[dialect].name)
    sql = f"SELECT {string}, {string} FROM t"
    assert mask_literals(sql, dialect) == "SELECT ?, ? FROM t"
    assert "hush" not in mask_literals(sql[: len(sql) - cut], dialect)
    assert "hush" not in mask_literals(sql)


@pytest.mark.parametrize(
    "template",
    [
        "S3('https://b.s3.amazonaws.com/k', '{}', '{}', 'CSV', 'gzip')",
        "SELECT * FROM s3Cluster('c', 'https://b/k', '{}', concat('{}', '{}')) WHERE a = 'kept'",
        "s3(creds, url = 'https://b/k', access_key_id = '{}', secret_access_key = '{}')",
        "ENGINE = MySQL('h:3306', 'db', 't', '{}', '{}')",
        "ENGINE = PostgreSQL('h:5432', 'db', 'reader', '{}')",
        "remoteSecure('h', db.t, 'reader', /* it's */ '{}')",
        "MongoDB('mongodb://me:{}@h/db', 'c')",
        "Redis('h:6379', 0, '{}')",
        "AzureBlobStorage('AccountName=a;AccountKey={};', 'c', 'p')",
        "Kafka SETTINGS kafka_topic_list = 't', kafka_sasl_password = '{}', kafka_format = 'CSV'",
        "url('https://h/p?{}', 'CSV', headers('{}' = '{}'))",
        "SOURCE(MYSQL(HOST 'h' USER 'reader' PASSWORD '{}' DB 'd' TABLE 't'))",
        "SOURCE(HTTP(URL 'http://h/p' HEADERS(HEADER(NAME '{}' VALUE '{}'))))",
        "JDBC('jdbc:mysql://h/?user=reader&password={}', 'd', 't')",
        "dblink('host=h dbname=d password={}', 'SELECT 1')",
        "OPTIONS ('fs.s3a.secret.key' = '{}', 'path' = 's3://b/k')",
        "SELECT aes_decrypt(card, '{}') FROM t",
        "CREATE USER reader IDENTIFIED WITH sha256_password BY '{}' HOST ANY",
        "SETTINGS encryption_key = '{}'",
        "SELECT 'https://hooks.slack.com/services/{}' AS hook",
        "SELECT 1 /* mysql -p{} */ FROM t",
        r"SELECT a FROM t WHERE a LIKE 'x' ESCAPE '\' AND token = other AND b = 'pwd={}'",
    ],
)
def test_credentials_go_and_the_rest_stays(template):
    secret = "key=hush" if "?{}" in template else "hu/s@h" if "{}@" in template else "hush"
    assert mask_credentials(template.replace("{}", secret)) == template.replace("{}", "[HIDDEN]")


@pytest.mark.parametrize(
    "ddl",
    [
        "SELECT password, token FROM users WHERE kind = 'admin' AND url = 'http://h:80/a' AND mail = 'a@b.c'",
        "SELECT 1 FROM a JOIN b ON a.token=b.token",
        "SELECT 'token' AS kind, 'secret', 'x' FROM t",
        'SELECT a AS "token" FROM "t"',
        "SELECT 'http://h:8080', 'a@b.c'",
        "SELECT 'secretary=vacant' FROM t WHERE secretary = 'Ann'",
        "SELECT * FROM delta.`abfss://raw@shop.dfs.core.windows.net/orders`",
        "Distributed('main', 'shop', 'orders', rand())",
    ],
)
def test_text_without_credentials_is_unchanged(ddl):
    assert mask_credentials(ddl) == ddl


@seeded
@given(
    st.sampled_from(
        ["MySQL('h', 'd', 't', 'u', {})", "SOURCE(CLICKHOUSE(PASSWORD {}))", "s3('u', 'k', {}", "SETTINGS a_token={}"]
    ),
    awkward,
    awkward,
)
def test_no_password_leaks(template, before, after):
    password = exp.Literal.string(f"hush{before}hush{after}hush").sql("clickhouse")
    assert "hush" not in mask_credentials(template.format(password))


@pytest.mark.parametrize(
    "ddl",
    [
        r"dblink('host=h password=''a hush'' dbname=d')",
        r"ODBC('DSN=d;PWD={a;hush}', 'd', 't')",
        r"JDBC('jdbc:oracle:thin:reader/hush@h:1521:d', 'd', 't')",
        r"Kafka SETTINGS kafka_sasl_password = /* c */ 'hush'",
        r"PostgreSQL(named, password = concat('a', 'hush'))",
        r"ODBC('DSN=d;Password=a hush;', 'd', 't')",
    ],
)
def test_awkwardly_quoted_passwords_go(ddl):
    assert "hush" not in mask_credentials(ddl)


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("trino", "SELECT \"a\"\n  FROM t WHERE b = 'ann' GROUP BY 1", 'SELECT "a"\n  FROM t WHERE b = ? GROUP BY 1'),
        ("hive", 'SELECT cast(a AS char(255)), "ann", 123456789', "SELECT cast(a AS char(255)), ?, ?"),
        ("bigquery", "SELECT a/* ann */FROM `p-1.d.t` # b = 'ann'", "SELECT a FROM `p-1.d.t`"),
        ("unknown", "SELECT 'ann", "SELECT ?"),
    ],
)
def test_a_definition_keeps_its_layout_but_no_value(dialect, sql, expected):
    assert mask_values(sql, dialect) == expected


@pytest.mark.parametrize("dialect", sorted(DIALECTS))
@pytest.mark.parametrize(
    "condition",
    [
        r"a LIKE 'x' ESCAPE '\' AND b = 'hush'",
        r"a LIKE 'x' ESCAPE '\' AND b LIKE '%hush%' ESCAPE '\'",
        r"a LIKE 'x' escape '\' AND b = 'hush--'",
        r"a = 'C:\' AND b = 'hush'",
        r"a = 'C:\' AND b = 'hush' AND c = 'D:\'",
    ],
)
def test_the_literal_after_a_string_that_ends_in_a_backslash_goes(dialect, condition):
    sql = f"SELECT a FROM t WHERE {condition}"

    for masked in (mask_literals(sql, dialect), mask_values(sql, dialect)):
        assert masked.startswith("SELECT a FROM t WHERE a ")
        assert "hush" not in masked


def test_an_escaped_quote_costs_no_code():
    sql = r"SELECT a FROM t WHERE a LIKE 'it\'s' ESCAPE '\'' AND b = 'x'"

    assert mask_literals(sql, "hive") == "SELECT a FROM t WHERE a LIKE ? ESCAPE ? AND b = ?"
