import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.common.spreadsheet import csv_text


def cell(value):
    text = csv_text(["name"], [[value]]).encode().decode("utf-8-sig")
    header, [shown] = csv.reader(io.StringIO(text))
    assert header == ["name"]
    return shown


@pytest.mark.parametrize("text", ["007", "111122223333", "1E5", "3-4", "=1+1", "@a"])
def test_what_a_spreadsheet_would_change_is_marked_as_text(text):
    assert cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["db.größe@primary", 'a "b", c', "42", "2026-12-08 02:00:14"])
def test_other_text_stays(text):
    assert cell(text) == text


def test_excel_is_told_of_utf_8_and_gets_no_cell_that_is_too_long():
    assert csv_text(["é"], []).encode() == b'\xef\xbb\xbf"\xc3\xa9"\n'
    assert len(cell("x" * 40_000)) < 32_767


@given(st.text("=+-@;, \t\r\n\"'a1"))
def test_no_cell_is_a_formula_whichever_the_separator(text):
    assert not any(re.match(r"\s*[=+\-@]", part) for part in cell(text).split(";"))
