"""The `atlas` section of the config."""

import re
from datetime import timedelta
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from bridge.model.settings import Duration, Secret, Settings, Texts, is_resolved

_BROWSER_OR_API_TAIL = re.compile(r"(/api/atlas(/.*)?|(/n\d?)?/index\.html.*|/login\.jsp.*|/n\d?/?|/+)$")


def base_url(url: str) -> str:
    """The server's address, with any gateway prefix, from a URL as copied from the browser or from curl."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write the whole address, such as https://atlas.example.com:21443")
    if "@" in parts.netloc:
        raise ValueError("put the login in username and password, not in the address")
    _ = parts.port  # Raises ValueError for a port that is no number.
    return f"{parts.scheme}://{parts.netloc}{_BROWSER_OR_API_TAIL.sub('', parts.path)}"


class AtlasSettings(Settings):
    """Where Atlas is and how to log in."""

    url: Texts = Field(min_length=1)
    """Atlas's address, with any Knox prefix; or a list of them for high availability."""
    username: str | None = None
    """The user for a password login."""
    password: Secret | None = None
    """That user's password."""
    token: Secret | None = None
    """A bearer token, in place of a password."""
    knox_jwt: Secret | None = None
    """A Knox SSO token, sent as the `hadoop-jwt` cookie."""
    kerberos: bool = False
    """Log in by SPNEGO with the ticket that `kinit` left. Needs the `kerberos` extra."""
    ca_file: str | None = None
    """A PEM file with the private CA that signed Atlas's certificate."""
    verify_tls: bool = True
    """`false` accepts any certificate. Prefer `ca_file`."""
    timeout: Duration = Field(default=timedelta(minutes=2), gt=timedelta(0))
    """How long to wait for one reply."""
    max_wait: Duration = timedelta(minutes=2)
    """How long a run waits for Atlas's propagation tasks or search index. The next run finishes what is left."""
    retries: int = Field(default=5, ge=0, le=20)
    """How often a failed request is tried again."""
    max_writers: int = Field(default=4, ge=1, le=32)
    """The most writes at a time. Fewer are sent while Atlas is slow or failing. Lower it for a shared server.
    Unless it is set, twice as many may each alter or remove the classifications of one entity."""

    @property
    def max_small_writers(self) -> int:
        """Such a write spends most of its time on the way to Atlas and back, so four would leave Atlas idle."""
        return self.max_writers * (1 if "max_writers" in self.model_fields_set else 2)

    @field_validator("url")
    @classmethod
    def _base_urls(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(base_url(url) for text in urls for url in text.split(",")) if is_resolved(urls) else urls

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if sum(map(bool, (self.username, self.token, self.knox_jwt, self.kerberos))) > 1:
            raise ValueError("choose one login: username and password, token, knox_jwt or kerberos")
        for secret in (self.token, self.knox_jwt):
            if secret and is_resolved(secret) and not re.fullmatch(r"[!-~]+", secret.get_secret_value()):
                raise ValueError("a token is printable ASCII without spaces or line breaks")
        return self
