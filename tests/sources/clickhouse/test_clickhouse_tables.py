import socket

import pytest

from bridge.model import Gone, SourceError, Table, Unreadable
from bridge.sources.clickhouse.server import quoted
from tests.support.clickhouse import SYSTEM_GRANTS

pytestmark = pytest.mark.server

EVENTS = """
CREATE TABLE events (
    id UInt64 COMMENT 'Größe, (in `cm`)', day Date, email LowCardinality(Nullable(String)) DEFAULT 'ann@example.com',
    twice UInt64 MATERIALIZED id * 2, n Nested(a Int8), INDEX by_day day TYPE minmax
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(day) PRIMARY KEY id ORDER BY (id, day) COMMENT 'What happened'"""


def verdicts(source, database, *names):
    answers = {answer.name: type(answer) for answer in source.tables_named(database, names)}
    return [answers[name] for name in names]


def test_a_table_with_its_keys_and_columns(clickhouse, db, read, open_clickhouse):
    clickhouse.run(f"{EVENTS};\nALTER DATABASE {db} MODIFY COMMENT 'Web'", db)
    source = open_clickhouse()
    assert db in source.databases()
    assert "system" not in source.databases()
    assert (source.database(db).description, source.database(db).attributes) == ("Web", {"engine": "Atomic"})
    events = read()["events"]
    keys = [events.attributes[name] for name in ("engine", "partitionKey", "sortingKey", "primaryKey")]
    assert keys == ["ReplacingMergeTree", "toYYYYMM(day)", "id, day", "id"]
    assert (events.description, events.all_columns, events.measures["rowCount"]) == ("What happened", True, 0)
    key, day, email, twice, nested = events.columns
    assert (key.description, nested.name, nested.type) == ("Größe, (in `cm`)", "n.a", "Array(Int8)")
    assert [day.attributes[f"isIn{name}Key"] for name in ("Partition", "Sorting", "Primary")] == [True, True, False]
    assert (email.attributes["isNullable"], email.attributes["defaultExpression"]) == (True, "?")
    assert (twice.attributes["defaultKind"], twice.attributes["defaultExpression"]) == ("MATERIALIZED", "id * ?")


def test_a_merge_changes_only_the_measures_and_new_data_changes_more(clickhouse, db, read):
    insert = "INSERT INTO events (id, day) VALUES (1, '2026-01-01')"
    clickhouse.run(f"{EVENTS};\nSYSTEM STOP MERGES events;\n{insert};\n{insert}", db)
    before = read()["events"]
    clickhouse.run("SYSTEM START MERGES events;\nOPTIMIZE TABLE events FINAL", db)
    merged = read()["events"]
    assert (before.measures["rowCount"], merged.measures["rowCount"]) == (2, 1)
    assert merged._replace(measures={}) == before._replace(measures={})
    assert merged.measures["lastDataChange"] >= before.measures["lastDataChange"] > 1.7e12
    versions = [merged.attributes["dataVersion"]]
    for change in (
        insert,
        "ALTER TABLE events UPDATE email = 'x' WHERE 1 SETTINGS mutations_sync = 1",
        "TRUNCATE events",
    ):
        clickhouse.run(change, db)
        versions.append(read()["events"].attributes["dataVersion"])
    assert len(set(versions)) == 4
    assert "dataVersion" not in read(statistics=False)["events"].attributes


def test_the_uuid_survives_a_rename_but_not_a_rebuild(clickhouse, db, read):
    clickhouse.run(EVENTS, db)
    before = read()["events"]
    clickhouse.run(f"RENAME TABLE events TO old;\n{EVENTS}", db)
    after = read()
    assert after["old"].stable_id == before.stable_id != after["events"].stable_id
    assert after["events"].incarnation != before.incarnation


def test_an_inner_table_is_folded_into_its_view(clickhouse, db, read, open_clickhouse):
    clickhouse.run(
        """CREATE TABLE raw (a Int8) ENGINE = Log;
        CREATE MATERIALIZED VIEW kept ENGINE = MergeTree ORDER BY a AS SELECT a FROM raw;
        CREATE VIEW asked AS SELECT a FROM raw WHERE a = {a:Int8};
        INSERT INTO raw VALUES (1), (2)""",
        db,
    )
    tables = read()
    assert list(tables) == ["asked", "kept", "raw"]
    assert (tables["kept"].measures["rowCount"], tables["raw"].measures["rowCount"]) == (2, 2)
    assert (tables["kept"].kind, tables["kept"].flows, tables["asked"].all_columns) == ("materialized_view", (), False)
    assert list(open_clickhouse().tables_named(db, tables)) == list(tables.values())


def test_no_secret_or_value_is_kept(clickhouse, db, read):
    here = f"127.0.0.1:{clickhouse.port}"
    clickhouse.run(
        f"""CREATE TABLE my (a Int8) ENGINE = MySQL('{here}', 'shop', 'people', 'reader', 'hush');
        CREATE TABLE hook (a Int8) ENGINE = URL('http://{here}/services/hush', 'CSV');
        CREATE TABLE aged (d Date, who String DEFAULT 'hush') ENGINE = MergeTree ORDER BY d TTL d WHERE who = 'hush';
        CREATE TABLE salted (a String) ENGINE = MergeTree
            PARTITION BY a = 'hush' ORDER BY cityHash64(a, 'hush') SAMPLE BY cityHash64(a, 'hush');
        CREATE TABLE spread AS salted ENGINE = Distributed(local, {db}, salted, sipHash64(a, 'hush'));
        CREATE DICTIONARY words (d UInt64) PRIMARY KEY d
            SOURCE(CLICKHOUSE(TABLE 'aged' PASSWORD 'hush' WHERE 'who = \\'hush\\'')) LAYOUT(FLAT()) LIFETIME(0);
        CREATE VIEW some AS SELECT d, who = 'hush' FROM aged WHERE who = 'hush'""",
        db,
    )
    tables = read()
    assert "hush" not in repr([table._replace(query=None) for table in tables.values()])
    assert tables["spread"].attributes["definition"] == f"Distributed('local', '{db}', 'salted', sipHash64(a, ?))"
    assert tables["my"].attributes["definition"].startswith(f"MySQL('{here}', 'shop', 'people', '[HIDDEN]'")


def test_the_number_of_queries_does_not_grow_with_tables_or_databases(clickhouse, db, open_clickhouse):
    def queries():
        source = open_clickhouse(include=[f"{db}*"])
        clickhouse.statements()
        names = list(filter(source.covers, source.databases()))
        tables = [table for name in names for table in source.tables(name, lambda _: source.database(names[0]))]
        return len(tables), len(clickhouse.statements())

    clickhouse.run(EVENTS, db)
    _, few = queries()
    clickhouse.run(
        f"CREATE DATABASE {db}_2;\n" + "".join(f"CREATE TABLE {db}_2.t{n} AS events;\n" for n in range(9)), db
    )
    assert queries() == (10, few)


@pytest.mark.parametrize("detached_tables", ["detached_tables", "not_in_this_version"])
def test_only_what_does_not_exist_is_gone(clickhouse, db, open_clickhouse, monkeypatch, detached_tables):
    monkeypatch.setattr("bridge.sources.clickhouse.source._DETACHED", f"system.{detached_tables}")
    odd = "it's `a`.\\ {b:c} %s"
    clickhouse.run(f"{EVENTS};\nCREATE TABLE {quoted(odd)} AS events;\nDETACH TABLE events", db)
    source = open_clickhouse()
    assert verdicts(source, db, odd, odd + "2", "events") == [Table, Gone, Unreadable]
    assert (source.database("nowhere"), verdicts(source, "nowhere", "t")) == (Gone("nowhere"), [Gone])
    clickhouse.run("ATTACH TABLE events", db)


def test_a_lost_grant_is_not_a_drop(clickhouse, db, read, open_clickhouse):
    clickhouse.run(f"{EVENTS};\nCREATE TABLE hidden AS events;\nCREATE TABLE partly AS events", db)
    with clickhouse.restricted(*SYSTEM_GRANTS, f"SHOW ON {db}.events", f"SELECT(id) ON {db}.partly"):
        assert {name: type(table) for name, table in read().items()} == {"events": Table, "partly": Unreadable}
        assert verdicts(open_clickhouse(), db, "hidden", "dropped") == [Unreadable, Unreadable]
        with pytest.raises(SourceError, match="Not enough privileges"):
            open_clickhouse().database("nowhere")
        with pytest.raises(SourceError, match="partly: its definition is hidden"):
            list(open_clickhouse().probes())[1].attempt()


def test_the_least_grants_show_everything(clickhouse, db, read, open_clickhouse):
    clickhouse.run(f"{EVENTS};\nINSERT INTO events (id) VALUES (1);\nSYSTEM FLUSH LOGS", db)
    expected = read()
    with clickhouse.restricted(*SYSTEM_GRANTS, f"SHOW ON {db}.*"):
        assert read() == expected
        assert verdicts(open_clickhouse(), db, "dropped") == [Gone]
        assert [probe.attempt() for probe in open_clickhouse().probes()][1:] == [None] * 4


def test_the_session_is_read_only(db, open_clickhouse):
    with pytest.raises(SourceError, match="readonly mode"):
        open_clickhouse()._server.holds(f"DROP DATABASE {db}")


def test_a_wrong_password_is_named(open_clickhouse):
    with pytest.raises(SourceError, match=r"^Authentication failed"):
        open_clickhouse(password="wrong-password").databases()


def test_a_server_that_is_down_is_named(open_clickhouse):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(SourceError, match=r"cannot be reached: .*Connection refused$"):
            open_clickhouse(url=f"http://127.0.0.1:{silent.getsockname()[1]}").databases()


def test_replicas_are_one_catalog(clickhouse, open_clickhouse):
    identities = []
    for macros in (
        {"cluster": "a", "replica": "1"},
        {"cluster": "a", "replica": "2"},
        {"cluster": "b", "replica": "1"},
        {},
    ):
        clickhouse.restart(macros=macros)
        identities.append(open_clickhouse().identity())
    assert identities[:3] == [f"clickhouse:127.0.0.1:{clickhouse.port}/{cluster}@ch" for cluster in "aab"]
    assert identities[3] == f"clickhouse:{clickhouse.run('SELECT serverUUID()')}@ch"
    assert open_clickhouse(catalog_id=identities[0]).identity() == identities[0]
