import logging
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from bridge.sql.lineage import statement_lineage, tables_in, view_lineage
from bridge.sql.records import ColumnEdge, Unparsed
from bridge.sql.script import MAX_DEPTH, MAX_LENGTH, MAX_TOKENS

TABLE = ("db", "t")


def view(sql, dialect="athena"):
    return view_lineage(sql, dialect, ("db",), ("db", "v"), {TABLE: ["a"]}.get)


def chain(first, step, length):
    ctes = ", ".join(f"c{n + 1} AS ({step.format(f'c{n}')})" for n in range(length))
    return f"WITH c0 AS ({first}), {ctes} SELECT a FROM c{length}"


@pytest.mark.parametrize(
    "sql",
    [
        " UNION ALL ".join(["SELECT a FROM t"] * 1500),
        "SELECT " + " + ".join(["a"] * 3000) + " AS a FROM t",
        chain("SELECT a FROM t", "SELECT * FROM {}", 1200),
        chain("SELECT a FROM t", "SELECT x.a + y.a AS a FROM {0} x, {0} y", 60),
        "SELECT a FROM (" * 500 + "SELECT a FROM t" + ")" * 500,
        "SELECT " + "concat(" * MAX_DEPTH + "a" + ", a)" * MAX_DEPTH + " AS a FROM t",
        "SELECT " + "(" * MAX_DEPTH + "a" + " + a)" * MAX_DEPTH + " AS a FROM t",
        "SELECT " + "if(a, upper(a), " * 500 + "a" + ")" * 500 + " AS a FROM t",
        "SELECT " + "CASE WHEN a THEN a ELSE " * 500 + "a" + " END" * 500 + " AS a FROM t",
        "SELECT t.a FROM " + "(" * 300 + "t" + "".join(f" JOIN t t{n} ON true)" for n in range(300)),
        "SELECT " + "ROW(" * 100 + "a" + ")" * 100 + " AS a FROM t",
        "SELECT CAST(a AS " + "ROW(x " * 100 + "int" + ")" * 101 + " AS a FROM t",
        "SELECT " + "ARRAY[" * 100 + "a" + "]" * 100 + " AS a FROM t",
    ],
    ids=lambda sql: sql[:24],
)
def test_long_sql_within_the_limits_is_traced(sql):
    limit = sys.getrecursionlimit()
    assert view(sql).columns == (ColumnEdge("a", ((TABLE, "a"),)),)
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT 1" + " " * MAX_LENGTH, "characters"),
        ("SELECT " + "1," * MAX_TOKENS, "tokens"),
        ("SELECT " + "(" * (MAX_DEPTH + 1), "brackets deep"),
        ("SELECT " + "NOT " * 5000, "nested too deeply"),
        (chain("SELECT a FROM t", "SELECT * FROM {0} x, {0} y", 60), "steps"),
        ("SELECT " + "f(a b c), " * 200 + "a FROM t", "does not parse"),
        ("SELECT 1; SELECT 2", "not one query"),
        ("", "not one query"),
    ],
    ids=lambda value: value[:20],
)
def test_sql_past_a_limit_is_refused(sql, cause):
    with pytest.raises(Unparsed, match=cause):
        view(sql)


def test_an_unknown_dialect_is_named():
    with pytest.raises(Unparsed, match="'cobol' is not one of"):
        view("SELECT 1", "cobol")


@pytest.mark.parametrize(
    "template", ["SELECT '{}' FROM WHERE", "SELECT '{}", "FETCH '{}'", "SELECT json_extract(a, '{}[') b c"]
)
def test_no_error_or_log_quotes_the_sql(template, caplog):
    caplog.set_level(logging.DEBUG)
    sql = template.format("hush")
    with pytest.raises(Unparsed) as refusal:
        statement_lineage(sql, "athena", (), lambda _: None)
    assert refusal.value.__context__ is None
    assert "hush" not in "".join(traceback.format_exception(refusal.value)) + caplog.text


def test_tables_in_names_targets_but_no_cte_alias_or_temporary_table():
    sql = """CREATE TEMP TABLE tmp AS SELECT * FROM d.a x, x.items, UNNEST(x.tags) u;
             INSERT e.Out WITH c AS (SELECT * FROM tmp) SELECT * FROM c WHERE k IN (SELECT k FROM q.d.b)"""
    assert tables_in(sql, "bigquery", ("p",)) == {("p", "d", "a"), ("p", "e", "Out"), ("q", "d", "b")}


def test_types_records_and_masking_do_not_load_the_parser():
    code = "import sys, bridge.sql.types, bridge.sql.records, bridge.sql.masking; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
