"""How to reach Google Cloud, and as whom."""

import re
from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, StringConstraints, model_validator

from bridge.common.secrets import remember
from bridge.model import SourceError
from bridge.model.settings import Duration, Settings, Texts
from bridge.sources.base import SourceSettings

_PROJECT_ID = re.compile(r"([a-z0-9][a-z0-9.-]*:)?[a-z*?\[][a-z0-9_*?!\[\]-]*")
_PROVIDER = re.compile(r"projects/\d+/locations/global/workloadIdentityPools/[\w-]+/providers/[\w-]+")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _project_ids(projects: tuple[str, ...]) -> tuple[str, ...]:
    for project in projects:
        if not _PROJECT_ID.fullmatch(project):
            raise ValueError(f"{project!r} is not a project id such as shop-prod or shop-*. A name or number won't do")
    return tuple(dict.fromkeys(projects))


def _url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.username or url.query:
        raise ValueError("write a URL such as http://127.0.0.1:9050")
    return text.rstrip("/")


def _provider(text: str) -> str:
    name = text.removeprefix("https:").removeprefix("//iam.googleapis.com/")
    if not _PROVIDER.fullmatch(name):
        raise ValueError("write projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER")
    return name


Projects = Annotated[Texts, AfterValidator(_project_ids)]
Url = Annotated[str, AfterValidator(_url)]


class AwsFederation(Settings):
    """Trades the AWS role that this process runs as for a Google token, so that there is no Google key."""

    workload_identity_provider: Annotated[str, AfterValidator(_provider)]
    """`projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER`."""
    service_account: Annotated[str, StringConstraints(pattern=r"^[\w.-]+@[\w.-]+$")] | None = None
    """The service account to act as. Without it, the AWS role itself must hold the Google roles."""
    token_endpoint: Annotated[str, StringConstraints(pattern="^https://"), AfterValidator(_url)] | None = None
    """An HTTPS proxy or emulator for Google's two token services, STS and IAM Credentials."""


def _credentials(value: object) -> str | AwsFederation:
    """Picks the form first, so that a mistake is told once and under the key that the user wrote."""
    if not isinstance(value, str):
        return AwsFederation.model_validate(value)
    if value.lstrip().startswith("{"):
        remember(value)
        raise ValueError("give the path of the key file, not its content")
    return value


Credentials = Annotated[str | AwsFederation, BeforeValidator(_credentials)]


class GoogleAccess(Settings):
    """The settings of anything that calls Google."""

    credentials: Credentials = "default"
    """`default` (Application Default Credentials), `anonymous`, the path of a key file, or federation from AWS."""
    endpoint: Url | None = None
    """The URL of a private endpoint or a REST emulator. An emulator gets every call, whichever API it belongs to."""
    grpc_endpoint: Annotated[str, StringConstraints(pattern=r"^[\w.:\[\]-]+:\d+$")] | None = None
    """`HOST:PORT` of a gRPC emulator. It is called without TLS and without credentials."""
    retry_for: Duration = timedelta(seconds=90)
    """How long a throttled or failing call is tried again. Google's quotas refill each minute."""

    @property
    def emulator(self) -> str | None:
        """The endpoint, if it stands in for all of Google: it is plain HTTP, or takes no credentials."""
        if self.endpoint and (self.credentials == "anonymous" or urlsplit(self.endpoint).scheme == "http"):
            return self.endpoint
        return None

    def endpoint_of(self, service: str) -> str:
        """The URL of a REST API that is called besides the source's own. A private endpoint serves only that."""
        if self.credentials == "anonymous" and not self.endpoint:
            raise SourceError(f"{service}.googleapis.com is read over REST: set `endpoint` to the emulator's URL")
        is_own = getattr(self, "type", None) == service
        return (self.endpoint if is_own else self.emulator) or f"https://{service}.googleapis.com"

    @model_validator(mode="after")
    def _check_endpoint(self) -> Self:
        if self.credentials == "anonymous":
            if not (self.endpoint or self.grpc_endpoint):
                raise ValueError("`credentials: anonymous` is for emulators: set `endpoint` too")
        elif self.emulator and urlsplit(self.emulator).hostname not in _LOOPBACK:
            raise ValueError("a token would go to `endpoint` unencrypted: use https, or `credentials: anonymous`")
        return self


class GoogleSettings(GoogleAccess, SourceSettings):
    """The settings that all Google sources share."""

    projects: Projects
    """The ids of the projects to read, or globs such as `shop-*`."""

    @model_validator(mode="after")
    def _check_projects(self) -> Self:
        if not self.projects:
            raise ValueError("`projects` must name at least one project")
        return self
