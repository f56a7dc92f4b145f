"""Scopes, references and redaction, for any text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.common.text import printable
from bridge.model import ConfigError, Reference, Scope
from bridge.model.scope import is_included

awkward_names = st.text("a.`@#/%2F*[ ", min_size=1, max_size=4)


@given(st.lists(awkward_names.filter(lambda name: name == name.strip()), min_size=1, max_size=4))
def test_a_printed_scope_can_be_typed_back(parts):
    scope = Scope(*parts)

    assert Scope.parse(str(scope)) == scope
    assert len(parts) < 3 or scope.admits(parts[1], parts[2])


@given(st.text())
def test_any_text_is_a_scope_or_a_config_error(text):
    try:
        scope = Scope.parse(text)
    except ConfigError as error:
        assert "is not a scope" in str(error)
    else:
        assert scope.source
        assert scope.admits("db", "table") in (True, False)


@pytest.mark.parametrize(
    ("database", "table", "included"),
    [
        ("Sales_EU", "orders", True),
        ("sales", "tmp_1", False),
        ("sales_old", None, False),
        ("hr", None, True),
        ("hr", "people", True),
        ("hr", "pay", False),
        ("web", None, False),
    ],
)
def test_include_and_exclude(database, table, included):
    assert is_included(["sales*", "hr/people"], ["*/tmp_*", "*_old"], database, table) is included


def test_spellings_of_one_location_are_one_reference():
    uris = ("s3://lake/Raw/x", "s3a://lake/Raw/x/", "S3N://key:secret@lake//Raw/x")

    assert {Reference.from_uri(uri) for uri in uris} == {Reference("s3", "lake", ("Raw", "x"))}


@given(st.text())
def test_printable_text_cannot_steer_a_terminal(text):
    assert not set(printable(text + "\x1b\n\x9b\u202e")) & set("\x1b\n\r\x07\x9b\u202e")
