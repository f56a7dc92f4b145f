"""Reads services and tags from Ranger Admin.

The downloads that plug-ins use, and the public API's `service/NAME/tags` that wraps one, would be cheaper. But Ranger
records whoever calls them as a plug-in of the service. So this reads the three lists that a download is made from,
which only the Admin role may do. They come whole: there are no pages, deltas or merged duplicates in them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from bridge.common.errors import BridgeError, root_cause
from bridge.ranger.records import Holdings, Service, Tag, Tagged
from bridge.ranger.resources import LEVELS
from bridge.ranger.settings import RangerSettings

CONNECT_SECONDS = 10.0
SERVICES = "public/v2/api/service/"
_LOGIN_STATUSES = (401, 419)  # Ranger answers 419 once a session has expired.
# A refused login is never tried again, since Ranger locks an account after a few.
_RETRY = Retry(
    connect=0,
    read=False,
    other=0,
    status=2,
    status_forcelist=(502, 503, 504),
    backoff_factor=0.25,
    raise_on_status=False,
    respect_retry_after_header=False,
)


class RangerError(BridgeError):
    """Ranger could not be read. It never means that Ranger holds nothing."""


class RangerClient:
    """It sends nothing but GET. Creating it does no I/O."""

    def __init__(self, settings: RangerSettings) -> None:
        self.settings = settings
        self._at = f"Ranger at {settings.url}"
        self._session = requests.Session()
        self._session.mount(settings.url, HTTPAdapter(max_retries=_RETRY))
        # Before 2.4, Ranger answers in XML to a client that takes it.
        self._session.headers.update({"User-Agent": "atlas-bridge", "Accept": "application/json"})
        self._session.auth = (settings.username.encode(), settings.password.get_secret_value().encode())  # type: ignore[assignment]

    def close(self) -> None:
        self._session.close()

    def service_names(self) -> tuple[str, ...]:
        """The first page of them. An answer proves the address and the login."""
        with self._well_formed():
            return tuple(service["name"] for service in self._list(SERVICES))

    def read(self, services: Iterable[str]) -> Holdings:
        """These services with their tagged resources. It takes two requests for each, and three more."""
        names = self.service_names()  # After this, a 404 can only mean "no such service".
        with self._well_formed():
            # Each is asked for by name, since it depends on Ranger's database whether letter case matters.
            asked = {name: self._get(f"{SERVICES}name/{quote(name, safe='')}") for name in dict.fromkeys(services)}
            found = {name: service for name, service in asked.items() if service is not None}
            tags = self._tags_by_resource()
            return Holdings({name: self._service(service, tags) for name, service in found.items()}, names)

    @contextmanager
    def _well_formed(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, KeyError, TypeError):
            raise self._not_ranger() from None

    def _tags_by_resource(self) -> dict[int, list[Tag]]:
        links = self._list("tags/tagresourcemaps/")
        tags = {tag["id"]: Tag(tag["type"], tag.get("attributes") or {}) for tag in self._list("tags/tags/")}
        by_resource: defaultdict[int, list[Tag]] = defaultdict(list)
        for link in links:
            if link["tagId"] in tags:  # Otherwise it was removed between the two requests.
                by_resource[link["resourceId"]].append(tags[link["tagId"]])
        return by_resource

    def _service(self, service: Mapping[str, Any], tags: Mapping[int, Sequence[Tag]]) -> Service:
        resources = self._list(f"tags/resources/service/{quote(service['name'], safe='')}")
        return Service(
            service["name"],
            service["type"],
            service.get("isEnabled", True),
            service.get("tagService") or None,
            tuple(_tagged(resources, tags)),
        )

    def _list(self, path: str) -> list[Any]:
        reply = self._get(path)
        if not isinstance(reply, list):
            raise self._not_ranger()
        return reply

    def _get(self, path: str) -> Any:
        """The decoded reply, or None for a 404."""
        response = self._send(path)
        status = response.status_code
        if status == 404:
            return None
        if status in _LOGIN_STATUSES:
            raise RangerError(f"{self._at} refused the login. Check ranger.username and ranger.password.")
        if status == 403:
            raise RangerError(
                f"{self._at} does not let {self.settings.username} read tags. Give that user the Admin role."
            )
        if response.is_redirect or (response.ok and "html" in response.headers.get("Content-Type", "")):
            raise RangerError(
                f"{self._at} answered with a web page or a redirect, as a login page does. "
                "Check ranger.url and the login, and that single sign-on lets a password through to the API."
            )
        if status != 200:
            raise RangerError(f"{self._at} answered {status} to GET /service/{path}.{_explanation(response)}")
        try:
            return response.json()
        except ValueError:
            raise self._not_ranger() from None

    def _send(self, path: str) -> requests.Response:
        settings = self.settings
        patience = settings.timeout.total_seconds()
        try:
            return self._session.get(
                f"{settings.url}/service/{path}",
                timeout=(min(CONNECT_SECONDS, patience), patience),
                verify=settings.verify_tls and (settings.ca_file or True),
                allow_redirects=False,
            )
        except requests.exceptions.SSLError as error:
            advice = "For a private CA, set ranger.ca_file; or is it http, not https?"
            raise RangerError(f"{self._at} failed the TLS handshake: {root_cause(error)}. {advice}") from None
        except requests.Timeout:
            raise RangerError(f"{self._at} did not answer in time. Check it, or raise ranger.timeout.") from None
        except requests.RequestException as error:
            raise RangerError(f"{self._at} cannot be reached: {root_cause(error)}. Check ranger.url.") from None

    def _not_ranger(self) -> RangerError:
        return RangerError(f"{self.settings.url} does not answer as Ranger Admin does. Check ranger.url.")


def _tagged(resources: Iterable[Mapping[str, Any]], tags: Mapping[int, Sequence[Tag]]) -> Iterator[Tagged]:
    """Those of a form that tagsync's mappers write, which is one value at each level."""
    for resource in resources:
        elements = resource.get("resourceElements") or {}
        plain = {name: item.get("values") or [] for name, item in elements.items() if not item.get("isExcludes")}
        values = tuple((level, plain[level][0]) for level in LEVELS if len(plain.get(level, ())) == 1)
        if values and len(values) == len(elements):
            yield Tagged(resource.get("guid") or "", values, tuple(tags.get(resource["id"], ())))


def _explanation(response: requests.Response) -> str:
    try:
        return f" It says: {response.json()['msgDesc'][:300]}"
    except (KeyError, TypeError, ValueError):
        return ""
