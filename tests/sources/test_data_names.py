import pytest

from bridge.sources.shared.data_names import view_column_name


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("concat(email,'@x')", "concat(email,?) (3)"),
        ("ssn = 78051120", "ssn = ? (3)"),
        ("ann@example.com", "? (3)"),
        ("round(price, 2)", "round(price, 2)"),
        ("sales 20260101", "sales 20260101"),
    ],
)
def test_a_views_column_shows_no_value_in_its_name(name, shown):
    assert view_column_name(name, 3) == shown
