import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.sources.mongodb.sampling import outline, sampled_columns
from bridge.sources.shared.data_names import looks_like_data

PEOPLE = ["alice", "bob", "carol", "dave"]


def paths(documents, is_map=lambda path: None):
    return {".".join(column.path) for column in sampled_columns([outline(item) for item in documents], is_map)}


@pytest.mark.parametrize("name", ["_id", "createdAt", "address_line_2", "sha256", "content-type", "größe", "isEUVatId"])
def test_field_names(name):
    assert not looks_like_data(name)


@pytest.mark.parametrize(
    "name",
    [
        "42",
        "a@example.com",
        "2026-03-04",
        "d20260304",
        "user17",
        "deadbeefcafe",
        "Alice Smith",
        "alice.smith",
        "kXpQzRwT",
    ],
)
def test_names_that_are_data(name):
    assert looks_like_data(name)


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([{"seen": {"2026-03-04": 1}}] * 5, {"seen", "seen.*"}),
        ([{"owner": {name: {"role": "x"}}} for name in PEOPLE * 3], {"owner", "owner.*", "owner.*.role"}),
        ([{"team": {name: {"role": "x"} for name in PEOPLE}}] * 3, {"team", "team.*", "team.*.role"}),
        ([{"scores": {"alice": 1, "bob": 2.5}}] * 3, {"scores", "scores.*"}),
        ([{"byUser": {"alice": 1, "bob": "x"}}] * 3, {"byUser", "byUser.*"}),
        ([{"to": {"alice": 1, "bob": 1, "c@example.com": 1}}] * 3, {"to", "to.*"}),
        ([{"_id": 1, name: 1, "a@example.com": 1} for name in PEOPLE], {"_id"}),
        ([{"_id": 1, "alice": 1}], {"_id"}),
        ([{"owner": {"alice": 1}}] * 9, {"owner", "owner.*"}),
        ([{"owner": {"alice": 1}}, {"owner": {"alice": "x"}}] * 9, {"owner", "owner.*"}),
        ([{"owner": [{"alice": 1, "bob": 2.5}]}] * 9, {"owner", "owner.*"}),
        ([{"owed": {"total": 3, "alice": 1, "bob": 2}}] * 10, {"owed", "owed.*"}),
        ([{"owed": {"test": 3, "oksana": 1}}] * 20, {"owed", "owed.*"}),
        ([{"name": "x", "alice": 1}] * 20, {"name"}),
        ([{"name": "x", "oksana": 1}, {"name": "x"}] * 20, {"name"}),
        ([{"name": "x", "oksana": 1}] * 3, {"name"}),
        ([{"name": "x", "john_work": 1, "tendai": 1}] * 20, {"name"}),
        ([{"date": "x", "paris": 1, "tartu": 2, "total": 3}] * 20, {"date", "total"}),
        ([{"date": "x", "Tartu": 2, "Mobile": 1}] * 20, {"date"}),
        ([{"_id": "x", "oksana": 1, name: 1} for name in ("tendai", "bao", "test")] * 20, {"_id"}),
        ([{"_id": "x", "oksana": 1, "a@example.com": 1}] * 20, {"_id"}),
        ([{"seat": {"id": "x", "oksana": 1}}, {"seat": {"id": "x", "tendai": 1}}] * 20, {"seat", "seat.id"}),
        ([{"_id": 1}] * 9 + [{"_id": 1, "alice": 1, "refundReason": "x"}] * 2, {"_id", "refundReason"}),
    ],
)
def test_keys_that_are_data_are_withheld(documents, expected):
    assert paths(documents) == expected


def test_records_keep_their_field_names():
    documents = [{"address": {"city": "x", "zip": "y"}, "items": [{"sku": "a", "count": 1}]}] * 2
    assert paths(documents) == {"address", "address.city", "address.zip", "items", "items.sku", "items.count"}


def test_uncommon_names_show_in_an_object_that_mixes_kinds():
    assert paths([{"probe": {"salinity": 1, "vessel": "x"}}] * 10) == {"probe", "probe.salinity", "probe.vessel"}


@pytest.mark.parametrize(
    ("always", "sometimes", "pairs"),
    [
        ({"title": "x", "plot": "x", "cast": ["x"], "runtime": 1, "year": 1}, {"genres": ["x"], "posterUrl": "x"}, 50),
        ({"firstname": "x", "surname": "x", "ssn": "x", "loyaltyId": 1}, {"iban": "x", "dob": "x"}, 2),
        ({"_id": 1, "Name": "x", "Salinity": 1.5, "CreatedAt": "x"}, {"Notes": "x"}, 50),
        ({"vorname": "x", "straße": "x", "größe": 1, "URL": "x", "email": "x"}, {}, 50),
    ],
)
def test_ordinary_schemas_show_whole(always, sometimes, pairs):
    assert paths([always, always | sometimes] * pairs) == {*always, *sometimes}


def test_the_config_has_the_last_word():
    documents = [{"who": {"admin": 1, "user": "x"}, "totals": {"tare": 1}}] * 10
    assert paths(documents, {("who",): True, ("totals",): False}.get) == {"who", "who.*", "totals", "totals.tare"}


KEYS = st.sampled_from(["name", "items", "secret@example.com", "secret-2026-03-04"])
VALUES = st.recursive(
    st.sampled_from(["secret", 1, None]), lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner)
)


@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=5))
def test_no_data_shows_and_order_does_not_matter(documents):
    outlines = [outline(document) for document in documents * 2]
    columns = sampled_columns(outlines, lambda path: None)
    assert "secret" not in repr(columns)
    assert columns == sampled_columns(outlines[::-1], lambda path: None)
