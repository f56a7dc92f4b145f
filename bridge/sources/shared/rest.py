"""Reading JSON from a service's REST API."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import StringConstraints

from bridge.model import SourceError
from bridge.model.settings import Secret, Settings

TIMEOUT_SECONDS = (5, 60)


class RestSettings(Settings):
    url: Annotated[str, StringConstraints(pattern=r"^https?://[^\s/@?#][^\s@?#]*$")]
    """Where the API is, without credentials."""
    username: str | None = None
    """For basic authentication, with `password`."""
    password: Secret | None = None
    """The password or API secret of `username`."""
    token: Secret | None = None
    """A bearer token."""
    ca_file: Path | None = None
    """The certificate authorities to trust, in PEM."""


class Absent(NamedTuple):
    """A reply with status 404."""

    body: Any


class RestApi:
    """Safe to share between threads. Once the service is unreachable, later calls fail without waiting for it."""

    def __init__(self, service: str, settings: RestSettings, folder: Path) -> None:
        import requests
        from urllib3 import Retry

        self._service = service
        self._url = settings.url.rstrip("/")
        self._verify = str(folder / settings.ca_file) if settings.ca_file else True
        self._unreachable: str | None = None
        self._session = requests.Session()
        retry = Retry(3, backoff_factor=0.2, status_forcelist=(429, 502, 503, 504), raise_on_status=False)
        self._session.mount(self._url, requests.adapters.HTTPAdapter(max_retries=retry))
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else ""
            self._session.auth = (settings.username, password)
        if settings.token:
            # With a line break, as from base64, the header would be refused and quoted.
            self._session.headers["Authorization"] = "Bearer " + "".join(settings.token.get_secret_value().split())

    def get(self, path: str, parameters: Mapping[str, str] | None = None) -> Any:
        found = self.find(path, parameters)
        if isinstance(found, Absent):
            raise self.refusal(path, 404)
        return found

    def find(self, path: str, parameters: Mapping[str, str] | None = None) -> Any:
        """The decoded reply, or Absent."""
        if self._unreachable:
            raise SourceError(self._unreachable)
        try:
            reply = self._session.get(self._url + path, params=parameters, timeout=TIMEOUT_SECONDS, verify=self._verify)
        except OSError as error:
            self._unreachable = f"{self._service} at {self._url} cannot be reached: {error}"
            raise SourceError(self._unreachable) from None
        if reply.status_code not in (200, 404):
            raise self.refusal(path, reply.status_code)
        try:
            body = reply.json()
        except ValueError:
            if reply.ok:
                raise SourceError(f"{self._service} did not answer GET {path} with JSON. Check its `url`.") from None
            body = None
        return body if reply.ok else Absent(body)

    def refusal(self, path: str, status: int) -> SourceError:
        advice = {401: "Check the credentials.", 403: "Grant read access.", 404: "Check its `url` and the name."}
        return SourceError(f"{self._service} answered GET {path} with {status}. {advice.get(status, '')}".rstrip())
