"""The small parsers behind lineage take any text."""

import base64
import json

from hypothesis import given
from hypothesis import strategies as st

from bridge.atlas.stored import Stored
from bridge.model import Flow, Reference
from bridge.sources.glue.views import read_view
from bridge.sources.shared.cursors import positions_in
from bridge.sources.shared.dataset_names import reference
from bridge.state.flows import FlowRecord, entity_of, record_of


def text_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2)).map("".join)


SCHEMES = ["postgres", "jdbc:mysql", "kafka", "mongodb+srv", "s3a", "hdfs", "awsathena", "bigquery", "pubsub"]
NAMES = text_of(*'./:@"`$?', "://", "table/", "topic:", "a")
KEYS = st.sampled_from(["originalSql", "columns", "name", "type", "comment", "catalog", "schema"])
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | text_of("row(", "array(", "varchar", ")"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@given(st.sampled_from(SCHEMES), st.text("ab:@;,?!", max_size=4), NAMES)
def test_any_openlineage_name_gives_a_reference_without_the_login(scheme, odd, name):
    assert "hush" not in repr(reference(f"{scheme}://me:{odd}hush@host:1", name))


@given(st.text("ab/+:", max_size=4), st.sampled_from(["", "?X-Amz-Signature=hush"]))
def test_a_location_has_no_login_or_signature(odd, query):
    assert Reference.from_uri(f"s3a://key:hush{odd}hush@lake/a{query}") == Reference("s3", "lake", ("a",))


@given(st.fixed_dictionaries({"originalSql": st.just("SELECT 1") | JSON}, optional={"columns": JSON, "schema": JSON}))
def test_any_view_envelope_gives_its_sql_or_counts_as_damaged(content):
    encoded = base64.b64encode(json.dumps(content).encode()).decode()

    view = read_view({"ViewOriginalText": f"/* Presto View: {encoded} */"})

    assert view.damaged or view.text == content["originalSql"].strip()


@given(JSON.map(json.dumps) | st.text())
def test_any_cursor_gives_positions(cursor):
    assert all(isinstance(position, int) for position in positions_in(cursor, int).values())


@given(st.text(st.characters()))
def test_a_record_comes_back_as_it_was_stored(text):
    table = Reference("glue", text, (text,))
    part = Flow(text, text, "OPEN", (table,), (), run=text)
    record = FlowRecord("name", parts=(part,), columns_then={text: {text: "guid"}})

    assert record_of(Stored(entity_of(record))) == record
