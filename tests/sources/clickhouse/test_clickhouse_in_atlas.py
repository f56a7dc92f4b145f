import json
import re
import zlib
from base64 import b64decode

import pytest

from bridge import sync
from tests.lineage.test_cases import case
from tests.support.atlas import guid_of

RAW = "CREATE TABLE raw (id UInt64, email String) ENGINE = ReplacingMergeTree ORDER BY id;\n"


@pytest.fixture
def run(clickhouse, db, atlas_settings, namespace):
    def run_sync(script=""):
        clickhouse.run(f"{script};\nSYSTEM FLUSH LOGS", db)
        source = clickhouse.settings(namespace=namespace, include=[db], data_marts="v_{table}")
        report = sync.run({"atlas": atlas_settings, "sources": {"ch": source}, "deletes": {"after": "0s"}})
        assert report.exit_status == 0, report
        return report

    return run_sync


@pytest.fixture
def table(atlas, db, namespace):
    return lambda name: atlas.get("clickhouse_table", f"{db}.{name}@{namespace}")


@pytest.fixture
def edges(atlas, db, namespace):
    def short(name):
        return name.removeprefix(f"{db}.").removesuffix(f"@{namespace}")

    return lambda entity: {(short(start), short(end)) for start, end in atlas.lineage(entity)}


def test_new_data_is_written_and_a_merge_is_not(run, table):
    insert = "INSERT INTO raw VALUES (1, 'a')"
    run(f"{RAW}SYSTEM STOP MERGES raw;\n{insert};\n{insert}")
    before = table("raw")
    assert (before["attributes"]["rowCount"], before["attributes"]["lastDataChange"] > 1.7e12) == (2, True)
    assert run("SYSTEM START MERGES raw;\nOPTIMIZE TABLE raw FINAL").changes == []
    assert table("raw")["updateTime"] == before["updateTime"]
    run("INSERT INTO raw VALUES (2, 'b'), (3, 'c')")
    assert table("raw")["attributes"]["rowCount"] == 3


def test_a_rename_and_a_new_type_keep_guids_terms_and_lineage(run, table, edges, atlas, namespace):
    run(f"{RAW}CREATE TABLE copy AS raw;\nINSERT INTO copy SELECT * FROM raw")
    before = table("copy")
    columns = list(map(guid_of, atlas.columns(before)))
    atlas.add_term(before, f"{namespace}/Customer")
    run("RENAME TABLE copy TO kept;\nALTER TABLE kept MODIFY COLUMN email Nullable(String)")
    after = table("kept")
    assert (guid_of(after), table("copy"), atlas.terms(after)) == (guid_of(before), None, {f"{namespace}/Customer"})
    assert list(map(guid_of, atlas.columns(after))) == columns
    assert atlas.columns(after)[1]["attributes"]["type"] == "Nullable(String)"
    assert edges(after) == {("raw", "kept")}


def test_lineage_of_every_kind(run, table, edges, atlas, db, namespace):
    run(
        f"""{RAW}CREATE TABLE live AS raw;
        CREATE TABLE mart AS raw;
        CREATE MATERIALIZED VIEW feed TO live AS SELECT id, lower(email) AS email FROM raw;
        CREATE VIEW v_mart AS SELECT * FROM live;
        CREATE TABLE spread AS mart ENGINE = Distributed(local, {db}, mart);
        CREATE TABLE merged AS mart ENGINE = Merge({db}, '^mart$');
        CREATE DICTIONARY named (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE mart)) LAYOUT(FLAT()) LIFETIME(0);
        CREATE TABLE copy ENGINE = Log AS SELECT email FROM mart"""
    )
    chain = {("raw", "feed"), ("feed", "live"), ("live", "v_mart"), ("v_mart", "mart")}
    assert edges(table("raw")) == chain | {("mart", name) for name in ("spread", "merged", "named", "copy")}
    assert ("mart.email", "copy.email") in edges(atlas.columns(table("raw"))[1])
    assert {table(name)["attributes"]["dataMart"] for name in ("mart", "v_mart")} == {f"{db}.mart@{namespace}"}
    assert run().changes == []
    run("DROP VIEW feed")
    assert edges(table("raw")) == set()
    assert ("feed", "live") not in edges(table("live"))


def test_no_value_in_a_view_a_default_or_a_logged_query_reaches_atlas(clickhouse, db, atlas_settings, proxy, namespace):
    clickhouse.run(
        f"""{RAW}CREATE TABLE copy (id UInt64, email String DEFAULT 'hush-default') ENGINE = Log;
        CREATE VIEW some AS SELECT id FROM raw WHERE email = 'hush-view';
        INSERT INTO copy SELECT * FROM raw WHERE email = 'hush-log';
        SYSTEM FLUSH LOGS""",
        db,
    )
    source = clickhouse.settings(namespace=namespace, include=[db])
    report = sync.run({"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"ch": source}})
    assert (report.exit_status, report.counts["processes_added"]) == (0, 2)
    sent = b"".join(request.text.encode() for request in proxy.writes)
    records = [zlib.decompress(b64decode(packed)) for packed in re.findall(rb'"content": ?"\d+:([^"]+)"', sent)]
    assert records
    assert re.findall(rb"hush-\w+", b"".join([sent, *records])) == []


def test_dbts_incremental_build_leaves_only_its_edge(clickhouse, db, table, edges, atlas_settings, namespace):
    given, expected = case("dbt-clickhouse-new-data")
    *tables, leftover = (name.removeprefix("d.") for name in given["tables"])
    scratch = given["query_log"][0].split()[2].removeprefix("d.")
    script = [f"CREATE TABLE {name} (id String, note String) ENGINE = Log" for name in (*tables, leftover, scratch)]
    script += [sql.replace(" d.", " ") for sql in given["query_log"]]
    script += [f"DROP TABLE {scratch}", "CREATE TABLE inc__dbt_backup AS inc", "SYSTEM FLUSH LOGS"]
    clickhouse.run(";\n".join(script), db)

    report = sync.run(
        {"atlas": atlas_settings, "sources": {"ch": clickhouse.settings(namespace=namespace, include=[db])}}
    )

    assert [f"d.{start} > d.{end}" for start, end in edges(table("inc"))] == expected["edges"]
    assert (table(leftover), table("inc__dbt_backup"), report.warnings) == (None, None, [])


def test_lineage_follows_an_exchange_and_reaches_computed_columns(run, table, edges, atlas):
    report = run(f"""{RAW}CREATE TABLE other AS raw;
        CREATE TABLE live (id UInt64, email String, shout String MATERIALIZED upper(email)) ENGINE = Log;
        CREATE TABLE next AS live;
        INSERT INTO live (id, email) SELECT * FROM other;
        INSERT INTO next (id, email) SELECT * FROM raw;
        EXCHANGE TABLES next AND live""")

    assert (edges(table("live")), edges(table("next"))) == ({("raw", "live")}, {("other", "next")})
    assert ("live.email", "live.shout") in edges(atlas.columns(table("live"))[2])
    assert report.warnings == []


def test_a_csv_table_over_sensitive_columns_is_a_gap(clickhouse, db, atlas_settings, namespace, tmp_path, cli):
    store = f"http://127.0.0.1:{clickhouse.port}"
    clickhouse.run(f"CREATE TABLE t (a String) ENGINE = S3('{store}/{namespace}/people/*', NOSIGN, 'CSV')", db)
    people = {"location": f"s3://{namespace}/people", "fields": {"a": {"tags": ["pii"]}}}
    (tmp_path / "assets.yaml").write_text(json.dumps({"systems": {"lake": {"datasets": {"people": people}}}}))
    sources = {
        "lake": {"type": "file", "path": "assets.yaml", "namespace": namespace},
        "ch": clickhouse.settings(namespace=namespace, include=[db], s3_endpoints=[store], jobs=False),
    }
    cli.configure({"atlas": atlas_settings, "sources": sources})
    cli("sync")

    audit = json.loads(cli("audit", "ch", "--json", expect=1).stdout)
    check = json.loads(cli("check", "ch", "--only", "sensitive", "--json", expect=1).stdout)

    for (gap,) in (audit["gaps"], check["findings"]):
        assert (gap["qualified_name"], "does not name its columns" in gap["problem"]) == (f"{db}.t@{namespace}", True)
