"""The config of a Redis source."""

import re
from datetime import timedelta

from pydantic import Field, SecretStr, field_validator

from bridge.model.settings import Duration, Secret, Texts, is_resolved
from bridge.sources.shared.servers import ServerSettings

# After a bare /, ? or # in a password, a piece of it would pass for the host.
_URL = re.compile(
    r"rediss?://(?:[^/?#\[\]]*@)?(?:\[[\da-f:.]+\]|[\w.-]+)(?::\d+)?(?:/\d*)?(?:\?[^@#]*)?", re.IGNORECASE
)


class BaseRedisSettings(ServerSettings):
    url: Secret
    """`redis://` or, for TLS, `rediss://user:password@host:port`. With `/N` at the end, only that database is read."""
    max_keys: int = Field(default=100_000, ge=1, le=5_000_000)
    """The scan of a database stops after this many keys."""
    separator: str = Field(default=":", min_length=1, pattern=r"^[^*]+$")
    """What stands between the parts of a key."""
    families: Texts = ()
    """Key patterns such as `cart:eu:*`, where * is one part. A key belongs to the first pattern that it fits."""
    guess: bool = True
    """Work out families for the other keys. With `false`, no part of any key reaches Atlas."""
    timeout: Duration = timedelta(seconds=30)
    """How long to wait for the server."""

    @field_validator("url")
    @classmethod
    def _is_redis(cls, url: SecretStr) -> SecretStr:
        if not is_resolved(url):
            return url
        text = url.get_secret_value().strip()
        if not _URL.fullmatch(text):
            raise ValueError("write redis://user:password@host:port, with the password percent-encoded")
        if re.search("[?&]db=", text):  # It would be read in place of each database.
            raise ValueError("write the database as /N after the port, not as db=N")
        return SecretStr(text)
