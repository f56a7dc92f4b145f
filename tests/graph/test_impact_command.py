"""`impact`, on the real Atlas."""

import json
import uuid

import pytest
from markdown_it import MarkdownIt

from bridge.model import Column
from tests.lineage.lake import Lake, at
from tests.support.atlas import Steward

OWNER = "@team `x` <b>[a](b)"


@pytest.fixture(scope="module")
def lake(atlas_server):
    settings = {"url": atlas_server.url, "username": atlas_server.username, "password": atlas_server.password}
    lake = Lake(Steward(**settings), settings, f"ns{uuid.uuid4().hex[:12]}")
    lake.add("orders", Column("id", "int"), "email", "day", "shop", "unused")
    lake.add("shops", "shop", "day")
    lake.add("totals", "id")
    lake.add("other.shops", "shop")
    lake.add(
        "mart", "id", "email", kind="view", owner=OWNER, query=lake.query("SELECT id, email FROM orders WHERE day > ''")
    )
    lake.add_view("top", "SELECT id FROM mart", "id")
    lake.flows = [lake.query("INSERT INTO totals SELECT id FROM orders JOIN shops USING (shop)", at(1))]
    lake.sync()
    lake.atlas.await_search()
    return lake


@pytest.fixture
def migrate(command, lake, tmp_path):
    """Each change with the names of its dependents, in which a doubtful one ends with `?`."""

    def run(sql, expect=1, scope="mem/db"):
        (tmp_path / "m.sql").write_bytes(sql.encode())
        said = command("impact", scope, "--sql", str(tmp_path / "m.sql"), "--json", expect=expect)
        run.report = json.loads(said.replace(f"@{lake.namespace}", "").replace('"db.', '"'))
        return {
            f"{change['qualified_name']} {change['change']}": [
                item["qualified_name"] + "?" * (not item["certain"]) for item in change["dependents"]
            ]
            for change in run.report["changes"]
        }

    return run


def test_what_only_joins_or_filters_on_a_column_breaks_too(command, lake):
    said = command("impact", "mem/db/orders/day", "mem/db/shops/*", expect=1)

    assert said.replace(f"@{lake.namespace}", "").splitlines() == [
        "db.orders.day dropped: 2 would break",
        f"    breaks: db.mart (owner: {OWNER}) filters on db.orders.day",
        "    breaks: db.top (owner: none) reads db.mart",
        "db.shops.shop dropped: 1 would break",
        "    breaks: db.totals (owner: none) joins on db.shops.shop, in INSERT db.totals",
        "db.shops.day dropped: nothing would break",
        "Checked 3 changes: 3 would break.",
    ]
    assert "nothing would break" in command("impact", "mem/db/orders/unused")
    assert "Checked 2 changes: nothing would break" in command("impact", "mem/db/mart", "mem/db/top")
    assert "Did you mean" in command("impact", "mem/db/orders/emale", expect=2)


def test_a_migration_is_judged_by_its_outcome(migrate):
    assert migrate("\ufeffALTER TABLE Orders CHANGE id id bigint;\r\nALTER TABLE db.orders DROP COLUMN unused", 0) == {
        "orders.id widened from int to bigint": [],
        "orders.unused dropped": [],
    }
    assert migrate("ALTER TABLE orders ALTER id TYPE smallint, RENAME email TO mail, ALTER mail TYPE text") == {
        "orders.id retyped from int to smallint": ["mart.id", "totals.id", "top.id"],
        "orders.email renamed to mail": ["mart.email"],
    }
    mended = "DROP VIEW mart; ALTER TABLE orders DROP COLUMN email; CREATE VIEW mart AS SELECT {} FROM orders"
    assert migrate(mended.format("id"), 0) == {"orders.email dropped": [], "mart.email dropped": []}
    assert migrate(mended.format("'' AS other"))["mart.id dropped"] == ["top.id"]
    assert migrate(mended.format("*"))["mart replaced by one whose columns cannot be told"] == ["top?"]
    swap = "CREATE TABLE new (day string); DROP TABLE shops; ALTER TABLE new RENAME TO shops"
    assert migrate(swap) == {"shops.shop dropped": ["totals"]}
    assert migrate("USE other; DROP TABLE shops", 0) == {"other.shops dropped": []}
    assert len(migrate("DROP DATABASE db CASCADE", 0, "mem")) == 5


def test_what_cannot_be_judged_fails_and_costs_only_itself(migrate):
    sql = "DROP TABLE shops; DROP TABLE ordres; ALTER TABLE mart DROP nope; ALTER TABLE top BEND; DROP VIEW top"

    assert migrate(f"{sql}; DROP TABLE IF EXISTS tmp", scope="mem") == {"top dropped": []}
    assert migrate.report["unchecked"] == [
        "shops may be db.shops and other.shops: give SCOPE as source/database",
        "Atlas has no table ordres",
        "Atlas has no column db.mart.nope",
        "this statement is not understood: ALTER TABLE top BEND",
    ]
    assert migrate.report["warnings"] == ["Atlas has no table tmp"]


def test_names_stay_text_in_markdown(command, tmp_path):
    command("impact", "mem/db/orders/email", "--output", str(tmp_path / "comment.md"), expect=1)

    tokens = [
        child for token in MarkdownIt().parse((tmp_path / "comment.md").read_text()) for child in token.children or ()
    ]
    assert {token.type for token in tokens} == {"text", "code_inline"}
    assert [token.type for token in tokens if "@team" in token.content] == ["code_inline"]
    assert any(OWNER in token.content for token in tokens)


@pytest.mark.parametrize(
    ("content", "scope", "cause"),
    [
        (None, "mem", "cannot be read"),
        ("DROP TABLE orders".encode("utf-16-le"), "mem", "Save it as UTF-8"),
        (b"SELECT 'a; DROP TABLE orders", "mem", "unclosed quote"),
        (b"DROP TABLE orders", "mem/db/orders", "give one SCOPE"),
    ],
)
def test_wrong_usage_is_named(command, tmp_path, content, scope, cause):
    if content:
        (tmp_path / "m.sql").write_bytes(content)
    assert cause in command("impact", scope, "--sql", str(tmp_path / "m.sql"), expect=2)
