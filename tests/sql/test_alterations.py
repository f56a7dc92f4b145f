import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.sql.alterations import Alteration, Default, Definition, Unread, steps_in
from bridge.sql.records import Unparsed


def told(sql, dialect):
    lines = []
    for step in steps_in(sql, dialect):
        match step:
            case Alteration(action, name, column, to, is_database, if_exists):
                subject = ".".join(name) + (f":{column}" if column else "") + "/" * is_database + "?" * if_exists
                lines.append(f"{action} {subject} {to}".strip())
            case Definition(name, columns, _, replaces):
                lines.append(f"{'replace' if replaces else 'create'} {'.'.join(name)} {columns and ','.join(columns)}")
            case Default(name):
                lines.append(f"use {'.'.join(name)}")
            case Unread():
                lines.append("unread")
    return lines


CASES = {
    "postgres": [
        ('DROP TABLE IF EXISTS a, Sales."Order Lines" CASCADE', ["drop a?", "drop sales.Order Lines?"]),
        ("drop materialized view m; DROP SCHEMA s CASCADE", ["drop m", "drop s/"]),
        ("ALTER TABLE ONLY t DROP c, DROP COLUMN IF EXISTS d CASCADE", ["drop t:c", "drop t:d?"]),
        (
            "ALTER TABLE t DROP comment, DROP key, RENAME tag TO label",
            ["drop t:comment", "drop t:key", "rename t:tag label"],
        ),
        ("ALTER TABLE t ALTER type TYPE numeric(12, 2) USING type::numeric", ["retype t:type numeric(12, 2)"]),
        ("ALTER TABLE t ALTER COLUMN c SET DATA TYPE character varying(9)", ["retype t:c character varying(9)"]),
        ("ALTER TABLE t RENAME TO u; ALTER VIEW s.v SET SCHEMA old", ["rename t u", "rename s.v old.v"]),
        ("ALTER SCHEMA a RENAME TO b", ["rename a/ b"]),
        ("ALTER TABLE t ADD c int, ALTER c DROP NOT NULL, DROP CONSTRAINT k, OWNER TO x, ALTER c SET DEFAULT 1", []),
        ("BEGIN; DROP INDEX i; COMMENT ON TABLE t IS 'drop table t'; -- DROP TABLE t\nCOMMIT;", []),
        ("\\set ON_ERROR_STOP on\nSET search_path TO sales, public; DROP VIEW v", ["use sales", "drop v"]),
        ("CREATE OR REPLACE VIEW v AS SELECT a, b AS c FROM t", ["replace v a,c"]),
        ("CREATE VIEW v AS SELECT * FROM t", ["create v None"]),
        ("CREATE UNLOGGED TABLE t (id int, PRIMARY KEY (id), note text)", ["create t id,note"]),
        ("DO $$ BEGIN ALTER TABLE t DROP COLUMN c; END $$; DROP TYPE mood CASCADE", ["unread", "unread"]),
        ("ALTER TABLE t FROBNICATE c; DROP TABLE IF EXISTS ${schema}.t", ["unread", "unread"]),
        ("ALTER TABLE ${table} DROP COLUMN c", ["unread"]),
    ],
    "mysql": [
        ("ALTER TABLE `t` CHANGE kind type INT NOT NULL FIRST", ["rename t:kind type", "retype t:kind int"]),
        ("ALTER TABLE t MODIFY comment VARCHAR(9) COMMENT 'it\\'s', DROP KEY k", ["retype t:comment varchar(9)"]),
        ("ALTER TABLE t MODIFY c DECIMAL, DROP PRIMARY KEY, ENGINE=InnoDB", ["retype t:c decimal(10,0)"]),
        ("USE shop; RENAME TABLE a TO b, c TO d", ["use shop", "rename a b", "rename c d"]),
    ],
    "trino": [
        ('DROP VIEW "Sales"."v"; DROP TABLE `sales`.`t` PURGE', ["drop sales.v", "drop sales.t"]),
        (
            "ALTER TABLE t CHANGE COLUMN c c struct<first:int, b:map<int,int>> AFTER d",
            ["retype t:c struct<first:int,b:map<int,int>>"],
        ),
        ("ALTER TABLE t REPLACE COLUMNS (a map<int,int> COMMENT 'it\\'s', b int)", ["replace t a,b"]),
        (
            "ALTER TABLE t DROP COLUMNS (a, s.b); ALTER TABLE t DROP COLUMN c, d",
            ["drop t:a", "drop t:s.b", "drop t:c", "drop t:d"],
        ),
        (
            "ALTER TABLE t DROP IF EXISTS PARTITION (d = '1'), PARTITION (d = '2'); ALTER TABLE t SET LOCATION 's3://b'",
            [],
        ),
        ("CREATE EXTERNAL TABLE t (a int) PARTITIONED BY (dt string) LOCATION 's3://b'", ["create t dt,a"]),
    ],
    "bigquery": [
        ("ALTER TABLE `shop-prod.crm.T` ALTER COLUMN c SET DATA TYPE NUMERIC", ["retype shop-prod.crm.T:c NUMERIC"]),
        ("ALTER TABLE crm.t ALTER COLUMN c SET OPTIONS (description = 'x'); DROP TABLE FUNCTION crm.f", []),
        ("IF true THEN DROP TABLE crm.t; END IF", ["unread"]),
    ],
    "clickhouse": [
        ("ALTER TABLE t ON CLUSTER '{c}' MODIFY COLUMN c Nullable(Int64) CODEC(ZSTD)", ["retype t:c Nullable(Int64)"]),
        ("ALTER TABLE t MODIFY TTL d + INTERVAL 1 DAY; ALTER TABLE t UPDATE a = 1, b = 2 WHERE 1", []),
        ("EXCHANGE TABLES a AND b", ["unread"]),
    ],
}


@pytest.mark.parametrize(("dialect", "sql", "expected"), [(d, *case) for d, cases in CASES.items() for case in cases])
def test_what_a_statement_takes_away(dialect, sql, expected):
    assert told(sql, dialect) == expected


@pytest.mark.parametrize("start", ["SELECT 'a", "/* a", 'SELECT "a', "SELECT (1"])
def test_what_is_left_open_cannot_swallow_a_drop(start):
    with pytest.raises(Unparsed, match="unclosed"):
        steps_in(f"{start};\nDROP TABLE t;", "postgres")


def test_a_statement_that_is_not_understood_is_quoted_without_its_values():
    assert steps_in("ALTER TABLE t ENCRYPT 'hunter2'", "mysql") == [Unread("ALTER TABLE t ENCRYPT ?")]


WORDS = "ALTER TABLE t|DROP|CREATE VIEW|COLUMN|RENAME|TO|CHANGE|AS|USE|SELECT|c|,|.|(a)|()|''|struct<|>|IF EXISTS"


@given(st.lists(st.sampled_from(WORDS.split("|")), max_size=8).map(" ".join), st.sampled_from(sorted(CASES)))
def test_a_drop_is_found_after_any_statement(before, dialect):
    assert told(f"{before};\r\nDROP TABLE last", dialect)[-1] == "drop last"
