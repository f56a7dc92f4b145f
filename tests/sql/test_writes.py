"""What a write says beside its edges: the columns that it only uses, what it overwrites, and why it has gaps."""

import pytest

from bridge.sql.lineage import job_lineage, statement_lineage, view_lineage
from bridge.sql.records import Job, Reported, Unordered
from tests.sql.test_corpus import CATALOG

DEFAULT = ("lake", "shop")


def columns_of(name):
    return CATALOG.get(name[-1])


def table(name):
    return (*DEFAULT, name)


def last_write(sql, dialect="athena"):
    return statement_lineage(sql, dialect, DEFAULT, columns_of)[-1]


def edges(write):
    return {edge.target: [f"{name[-1]}.{column}" for name, column in edge.sources] for edge in write.columns}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "SELECT c.name FROM customers c JOIN orders o ON o.customer_id = c.id WHERE dt > 1 AND name > '' "
            "GROUP BY 1, country HAVING sum(total) > 1 ORDER BY max(o.id)",
            "customers.country:group customers.id:join orders.customer_id:join orders.dt:filter orders.id:order "
            "orders.total:filter",
        ),
        ("SELECT email FROM customers JOIN staff USING (id)", "customers.id:join staff.id:join"),
        ("SELECT email AS id FROM customers ORDER BY id", ""),
        (
            "SELECT id FROM (SELECT id, name, boss + 1 AS b FROM staff) WHERE b > 1",
            "staff.boss:filter staff.name:select",
        ),
        ("SELECT id FROM (SELECT * FROM staff) WHERE EXISTS (SELECT * FROM refunds)", ""),
        (
            "SELECT name FROM staff WHERE id IN (SELECT order_id FROM refunds)",
            "refunds.order_id:filter staff.id:filter",
        ),
        (
            "SELECT sum(total) FILTER (WHERE id > 1) OVER (PARTITION BY customer_id ORDER BY dt) s FROM orders",
            "orders.customer_id:group orders.dt:order orders.id:filter",
        ),
        ("SELECT k, v FROM pairs EXCEPT SELECT * FROM refunds", "refunds.amount:filter refunds.order_id:filter"),
        ("SELECT id FROM staff s WHERE novel(s.boss OF A KIND)", "staff.boss:filter"),
        ("SELECT id FROM people WHERE addr.zip = '1'", "people.addr.zip:filter"),
    ],
)
def test_columns_that_are_only_used(query, expected):
    direct = last_write(f"CREATE TABLE fresh AS {query}")
    staged = last_write(f"CREATE TEMP TABLE t AS {query}; CREATE TABLE fresh AS SELECT * FROM t")
    assert [f"{name[-1]}.{column}:{clause}" for name, column, clause in direct.uses] == expected.split()
    assert staged.uses == direct.uses


def test_a_merge_uses_its_keys():
    write = last_write("MERGE INTO pairs USING staff ON k = id WHEN MATCHED AND boss > 1 THEN UPDATE SET v = name")
    assert [use[1:] for use in write.uses] == [("k", "join"), ("boss", "filter"), ("id", "join")]


@pytest.mark.parametrize(
    ("dialect", "sql", "overwrites"),
    [
        ("athena", "CREATE TABLE pairs AS SELECT * FROM changes", True),
        ("athena", "CREATE TABLE IF NOT EXISTS pairs AS SELECT * FROM changes", False),
        ("athena", "INSERT INTO pairs SELECT * FROM changes", False),
        ("athena", "DELETE FROM pairs; INSERT INTO pairs SELECT * FROM changes", True),
        ("athena", "DELETE FROM pairs WHERE k = 1; INSERT INTO pairs SELECT * FROM changes", False),
        ("athena", "TRUNCATE TABLE staff; INSERT INTO pairs SELECT * FROM changes", False),
        ("hive", "TRUNCATE TABLE daily PARTITION (dt = 1); INSERT INTO daily SELECT * FROM customers", False),
        ("hive", "INSERT OVERWRITE TABLE daily SELECT * FROM customers", False),
        ("hive", "LOAD DATA INPATH 's3://in/a' OVERWRITE INTO TABLE daily PARTITION (dt = '1')", False),
        ("bigquery", "LOAD DATA OVERWRITE pairs FROM FILES (uris = ['gs://in/a'])", True),
        ("bigquery", "LOAD DATA INTO pairs FROM FILES (uris = ['gs://in/a'])", False),
        ("bigquery", "CREATE OR REPLACE TABLE pairs CLONE changes", True),
        ("bigquery", "CREATE OR REPLACE TABLE pairs AS SELECT * FROM pairs UNION ALL SELECT * FROM changes", False),
        ("bigquery", "CREATE OR REPLACE TABLE events_20260101 AS SELECT name FROM staff", False),
        (
            "bigquery",
            "CREATE TEMP TABLE t AS SELECT * FROM pairs, staff; TRUNCATE TABLE pairs; INSERT pairs SELECT k, id FROM t",
            False,
        ),
        ("clickhouse", "CREATE MATERIALIZED VIEW mv TO pairs AS SELECT * FROM changes", False),
    ],
)
def test_only_what_leaves_no_old_row_overwrites(dialect, sql, overwrites):
    assert last_write(sql, dialect).overwrites is overwrites


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT id, 1 FROM staff", None),
        ("SELECT id, nickname FROM staff", "'nickname' is not a column that Atlas has"),
        ("SELECT id, x FROM staff, elsewhere", "Atlas has no columns for 'shop.elsewhere'"),
        ("SELECT boss, name FROM staff, customers", "several of its tables have a column 'name'; qualify it"),
    ],
)
def test_a_gap_names_its_cause(query, cause):
    write = last_write(f"INSERT INTO pairs {query}")
    assert write.is_complete == (cause is None)
    assert [(column, text[: len(cause)]) for column, text in write.untraced] == ([("v", cause)] if cause else [])


def test_columns_of_unknown_order_are_traced_by_name_only():
    def view(sql):
        return view_lineage(sql, "postgres", DEFAULT, table("v"), lambda n: Unordered(sorted(CATALOG.get(n[-1], ()))))

    assert edges(view("SELECT to_jsonb(p.*) AS j FROM pairs p")) == {"j": ["pairs.k", "pairs.v"]}
    swapped = view("SELECT p.k FROM pairs p(v, k)")
    assert (swapped.columns, [column for column, _ in swapped.untraced]) == ((), ["k"])


def test_a_job_that_does_not_parse_costs_only_its_own_columns():
    odd = "SELECT id AS k, name AS v FROM staff IN A NEW WAY"
    jobs = [
        Job("CREATE TEMP TABLE good AS SELECT amount FROM refunds"),
        Job(f"-- note\nCREATE TEMP TABLE bad AS {odd}", reported=Reported((table("staff"),))),
        Job(f"INSERT daily (k, v) {odd}", table("daily"), Reported((table("staff"),))),
        Job("INSERT pairs SELECT good.amount, bad.v FROM good, bad", table("pairs")),
    ]
    (daily, pairs), unparsed = job_lineage(jobs, "bigquery", DEFAULT, columns_of)
    assert list(unparsed) == jobs[1:3]
    assert (daily.sources, daily.columns, daily.is_complete) == ((table("staff"),), (), False)
    assert (pairs.sources, edges(pairs)) == ((table("refunds"), table("staff")), {"k": ["refunds.amount"]})
    assert [column for column, _ in pairs.untraced] == ["v"]


@pytest.mark.parametrize(
    ("query", "sources"),
    [
        ("SELECT id, name FROM staff", ["staff"]),  # The engine also names the tables behind a view.
        ("SELECT id, SAFE.PARSE_DATE('', name) FROM staff", ["staff"]),
        ("SELECT * FROM shop.recent(7)", ["customers", "recent", "staff"]),
        ("SELECT * FROM shop.changes(7)", ["changes"]),
        ("SELECT id, shop.email_of(id) FROM staff", ["customers", "staff"]),
        ("SELECT id, `lake.shop.email_of`(id) FROM staff", ["customers", "staff"]),
        ("SELECT 1, 2", ["customers", "staff"]),
    ],
)
def test_the_engines_list_counts_where_the_sql_names_no_source_or_a_routine(query, sources):
    job = Job(f"INSERT pairs {query}", table("pairs"), Reported((table("customers"), table("staff"))))
    (write,), _ = job_lineage([job], "bigquery", DEFAULT, columns_of)
    assert ([name[-1] for name in write.sources], write.is_complete) == (sources, len(sources) == 1)
