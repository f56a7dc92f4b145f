"""Calls to Google's generated clients, kept within one of its quotas."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bridge.sources.shared.google.connection import ONE_TRY, Connection
from bridge.sources.shared.google.errors import Unavailable
from bridge.sources.shared.google.once import Once
from bridge.sources.shared.google.paging import pages
from bridge.sources.shared.limiter import RateLimiter

Method = Callable[..., Any]

_LOCATION = re.compile(r"projects/[^/]+/locations/([^/]+)")


class Quota:
    """So many calls in so many seconds, for each location of the `resource` that a call is about."""

    def __init__(self, connection: Connection, calls: int, seconds: float = 1.0) -> None:
        self._connection = connection
        self._new_limiter = partial(RateLimiter, calls, seconds)
        self._once = Once()

    def get(self, method: Method, resource: str, **request: Any) -> Any:
        return self._call(f"Reading {resource}", method, resource, request)

    def listed(self, method: Method, field: str, resource: str, **request: Any) -> Iterator[Any]:
        """The items in `field` of every page; then raises Unavailable if any page said that it left a location out.

        The clients' own pagers show only the last page's unreachable locations, and would skip our retries.
        """
        what = f"Listing the {field.replace('_', ' ')} of {resource}"

        def read(token: str) -> Any:
            return self._call(what, method, resource, request | {"page_token": token})

        unreachable = set[str]()
        for page in pages(what, read, lambda page: page.next_page_token):
            yield from getattr(page, field)
            unreachable.update(getattr(page, "unreachable_locations", ()), getattr(page, "unreachable", ()))
        if unreachable:
            raise Unavailable(f"{what}: Google could not reach {', '.join(sorted(unreachable))}")

    def children(self, method: Method, field: str, parent: str, page_size: int = 1000) -> Iterator[Any]:
        return self.listed(method, field, parent, parent=parent, page_size=page_size)

    def _call(self, what: str, method: Method, resource: str, request: dict[str, Any]) -> Any:
        location = _LOCATION.match(resource)
        limiter = self._once(location and location[1], self._new_limiter)
        return self._connection.call(what, partial(method, request=request, **ONE_TRY), limiter)
