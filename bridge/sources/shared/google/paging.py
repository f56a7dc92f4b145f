"""Google's listings, page by page."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from bridge.model import SourceError

Page = TypeVar("Page")


def pages(what: str, read: Callable[[str], Page], next_token: Callable[[Page], str | None]) -> Iterator[Page]:
    """`read` is given the token of a page, which for the first is empty."""
    token = ""
    while True:
        yield (page := read(token))
        if not (following := next_token(page)):
            return
        if following == token:
            raise SourceError(f"{what}: Google gave the same page twice, so the listing is incomplete")
        token = following
