"""What is stored comes back as it was, under names that do not depend on Python, and damage is reported."""

import json
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.atlas.stored import Stored
from bridge.model import BridgeError, ColumnEdge, Field, Flow, Query, Reference
from bridge.state import codec
from bridge.state.flows import Built, FlowRecord, Gap, Home, end_key, entity_of, record_of
from bridge.state.ownership import Owned, Ownership, Place

TABLE = Reference("glue", "111122223333", ("shop", "users"))
NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
EDGE = ColumnEdge(Field(TABLE, "digest"), (Field(TABLE, "email"),), masked=True)
FLOW = Flow("key", "job", "INSERT", (TABLE,), (TABLE,), (EDGE,), "SELECT ?", NOON, "run")

# No field has its default, so a new field fails the tests below until it has a key and a place in the samples.
OWNERSHIP = Ownership(
    "shop",
    "users",
    {"": Owned(("owner",), {"tag:PII": ("lf-tag=0123abcd:pii",)}, {"tag:PII": ("propagate",)})},
    ids={".email": "2"},
    renaming={"guid-1": ".email"},
    pinned={"guid-2": ".id"},
    incarnation="1",
    rebuilt_at=1.5,
    grace_since={"tag:Tier": 1.5},
    former=(Place("shop", "people"),),
    left_behind={"guid-3": ".fax"},
    lineage="digest",
    revision="7",
    lock="0badcafe",
)
# With the keys that format 2 has gained since its samples were stored.
LATER_OWNERSHIP = replace(
    OWNERSHIP,
    owned={"": OWNERSHIP.owned[""]._replace(found=("tag:Gold",), written=("0123abcd",))},
    renamed_at={".email": 1.5},
    inherited=("lf-tag=0123abcd:pii",),
    dropped=(".fax",),
    written_at=2.5,
    sections=("0123456789ab",),
)
FLOW_RECORD = FlowRecord(
    "name",
    "lake",
    "primary",
    Home("guid", "hive_table", "shop.users@primary", "lake", "shop", "users"),
    location=TABLE,
    flows=(FLOW,),
    query=Query("SELECT ?", "trino", TABLE, ran_at=NOON, destination=TABLE, known_inputs=(TABLE,)),
    query_digest="digest",
    with_columns=False,
    cursor="cursor",
    parts=(FLOW,),
    derived=FLOW,
    problem="It does not parse.",
    consulted=(TABLE,),
    schemas="digest",
    columns_then={end_key(TABLE): {"id": "guid-2", "email": "guid-1"}},
    ends={end_key(TABLE): "guid"},
    ends_as_of=1.5,
    heard_at=2.5,
    drawn={"process": "digest"},
    retiring=("guid-4",),
    ends_digest="digest",
    recheck_key="key",
    mentions=("word",),
    stored_at="word",
)
LATER_FLOW_RECORD = replace(
    FLOW_RECORD,
    flows=(FLOW._replace(absent=("fax",), possible_inputs=(TABLE,), dialect="trino", parent="run"),),
    query=FLOW_RECORD.query._replace(catalogs=(("hive", TABLE),)),
    built=Built("dbt model orders", "sales", "orders"),
    is_view=True,
    moved=FLOW,
    folded={"other name": 1.5},
    alike=(FLOW_RECORD.query,),
    undrawn_since=3.5,
    rests=True,
    gaps=(Gap("guess", "guid", ("guid-5",), "It does not say."),),
)
# These samples, as format 2 stores them. The file is never written anew.
FORMAT_2 = json.loads((Path(__file__).parent / "data" / "format-2.json").read_text(encoding="utf-8"))

texts = st.text(st.characters())
owned = st.builds(Owned, st.just(("type",)) | st.just(()), st.dictionaries(texts, st.tuples(texts)))


def stored_flow(content):
    entity = entity_of(FLOW_RECORD)
    entity["attributes"]["content"] = content
    return record_of(Stored(entity))


def values_of(record, *, but=()):
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in but}


@pytest.mark.parametrize(("sample", "empty"), [(LATER_OWNERSHIP, Ownership()), (LATER_FLOW_RECORD, FlowRecord(""))])
def test_the_samples_use_every_field(sample, empty):
    stored = values_of(sample, but=("guid", "written", "is_format_1", "unreadable"))

    assert [name for name, value in stored.items() if value == getattr(empty, name)] == []


def test_format_2_opens_whole():
    assert values_of(Ownership.decode(FORMAT_2["ownership"], "glue")) == values_of(OWNERSHIP)
    assert stored_flow(FORMAT_2["flow"]) == FLOW_RECORD


def test_format_2_is_what_is_written():
    def content(ownership, flow):
        outer, (version, packed) = json.loads(ownership), flow.split(":")
        return outer | {"record": codec.unpack(outer["record"])}, version, codec.unpack(packed)

    assert content(OWNERSHIP.encode(), entity_of(FLOW_RECORD)["attributes"]["content"]) == content(**FORMAT_2)


@given(texts, st.dictionaries(texts, owned))
def test_an_ownership_record_is_read_as_it_was_written(name, entries):
    ownership = replace(OWNERSHIP, table=name, owned=entries)

    assert Ownership.decode(ownership.encode(), "glue") == ownership


def test_the_later_keys_are_stored_too():
    assert values_of(Ownership.decode(LATER_OWNERSHIP.encode(), "glue")) == values_of(LATER_OWNERSHIP)


def test_a_key_that_a_later_release_has_added_is_no_damage():
    assert Ownership.decode(json.dumps({"record": codec.pack({"table": "users", "later": 1})}), "glue").table == "users"


def test_the_later_keys_of_a_flow_record_are_stored_too():
    assert stored_flow(entity_of(LATER_FLOW_RECORD)["attributes"]["content"]) == LATER_FLOW_RECORD


def test_five_thousand_tagged_columns_take_little_room():
    random = Random(0)
    words = ["".join(random.choices(ascii_lowercase, k=6)) for _ in range(300)]
    keys = (f".{'_'.join(random.sample(words, 2))}_{number}" for number in range(5000))
    tags = [Owned(("comment", "position", "type"), {f"tag:Level{level}": ("lf-tag:level",)}) for level in range(4)]

    assert len(Ownership("shop", "wide", {key: random.choice(tags) for key in keys}).encode()) < 48_000


@pytest.mark.parametrize(
    "text",
    [
        "edited",
        "[]",
        OWNERSHIP.encode()[:-20] + '"}',
        json.dumps({"record": codec.pack({"table": 7})}),
        json.dumps({"applied": [["too short"]]}),
    ],
)
def test_a_damaged_ownership_record_is_an_error(text):
    with pytest.raises(BridgeError, match="cannot be read"):
        Ownership.decode(text, "glue")


@pytest.mark.parametrize(
    "content",
    [
        "",
        "edited",
        "3:" + FORMAT_2["flow"][2:],
        FORMAT_2["flow"][:-20],
        "2:" + codec.pack({"name": "name", "flows": [["by", "position"]]}),
        "1:" + codec.pack({"name": "name", "location": ["too short"]}),
    ],
)
def test_a_damaged_flow_record_is_not_taken_for_an_empty_one(content):
    assert "cannot be read" in stored_flow(content).unreadable
