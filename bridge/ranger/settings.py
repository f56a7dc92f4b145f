"""The `ranger` section of the config."""

import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from bridge.model.settings import Duration, Secret, Settings, written_as

_BROWSER_OR_API_TAIL = re.compile(r"(/service/(public|tags|plugins)\b.*|/index\.html.*|/login\.jsp.*|/+)$")


def _base_url(url: str) -> str:
    """The server's address, with any gateway prefix, from a URL as copied from the browser or from curl."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}{_BROWSER_OR_API_TAIL.sub('', parts.path)}"


AdminUrl = Annotated[
    str,
    written_as(
        r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?([/?#]\S*)?",
        "the whole address, such as https://ranger.example.com:6182, with no login in it",
    ),
    AfterValidator(_base_url),
]
DefaultServiceName = Annotated[
    str, written_as(r"[^@\s]+_(hive|kafka|trino)", "the name that tagsync gives by default, such as primary_hive")
]


class RangerSettings(Settings):
    """Where Ranger Admin is, for `doctor`, `check` and `audit`. They only read from it."""

    url: AdminUrl
    """Ranger Admin's address, with any Knox prefix."""
    username: str = Field(min_length=1)
    """A user with Ranger's Admin role."""
    password: Secret
    """That user's password."""
    services: dict[DefaultServiceName, Annotated[str, Field(min_length=1)] | None] = Field(default_factory=dict)
    """The services that tagsync's settings rename, such as `{primary_hive: cm_hive}`. `null` leaves one unchecked."""
    ca_file: str | None = None
    """A PEM file with the private CA that signed Ranger's certificate."""
    verify_tls: bool = True
    """`false` accepts any certificate. Prefer `ca_file`."""
    timeout: Duration = Field(default=timedelta(minutes=2), gt=timedelta(0))
    """How long to wait for one reply."""
