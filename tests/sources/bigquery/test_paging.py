import pytest

from bridge.model import SourceError
from bridge.sources.shared.google.paging import pages


def test_a_listing_that_does_not_advance_is_incomplete():
    following = {"": "second", "second": "second"}
    with pytest.raises(SourceError, match="tables: Google gave the same page twice"):
        list(pages("tables", lambda token: token, following.get))
