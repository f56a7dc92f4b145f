"""The settings of a source of the type `clickhouse`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, field_validator

from bridge.common.secrets import remember
from bridge.model.settings import Duration, Secret, Texts, is_resolved
from bridge.sources.shared.servers import ServerSettings

MART_NAME = "{table}"
NATIVE_PORTS = (9000, 9440)


class BaseClickHouseSettings(ServerSettings):
    url: Secret
    """The HTTP interface, such as `https://clickhouse.example.com:8443`."""
    username: str | None = None
    """The user, unless it is in the URL. Without either, ClickHouse's `default` user logs in."""
    password: Secret | None = None
    """The password, unless it is in the URL."""
    ca_cert: Path | None = None
    """A PEM file of the authority that signed the server's certificate."""
    timeout: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=1))] = timedelta(seconds=120)
    """How long to wait for one query."""
    statistics: bool = True
    """Keep row counts, sizes and the time of the last data change. A table is then written when its data changes."""
    jobs: bool = True
    """Read the query log as lineage."""
    job_lookback: Duration = timedelta(days=7)
    """How far back the first run reads the query log."""
    cluster: str | None = None
    """Read the query log of every replica in this cluster, since each keeps its own."""
    s3_endpoints: Texts = ()
    """Further URLs that stand for S3 in table engines, with the bucket next in the path: `https://minio:9000`."""
    data_marts: Texts = ()
    """Patterns such as `v_{table}`: a view of that name fills the table, and the two count as one data mart."""

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        if not is_resolved(url):
            return url
        try:
            parts = urlsplit(url.get_secret_value().strip())
            port = parts.port
        except ValueError:
            raise ValueError("the host or port is not valid; a password goes under `password`") from None
        if parts.scheme not in ("http", "https") or not parts.hostname or port in NATIVE_PORTS:
            raise ValueError("name the HTTP interface, such as http://HOST:8123 or https://HOST:8443")
        if parts.query or parts.fragment or parts.path.strip("/"):
            raise ValueError("end it after the port; choose databases with `include`")
        remember(unquote(parts.password or ""))
        return SecretStr(parts.geturl())

    @field_validator("data_marts")
    @classmethod
    def _name_a_table(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if any(pattern.count(MART_NAME) != 1 or pattern == MART_NAME for pattern in patterns):
            raise ValueError(f"write the view's name with {MART_NAME} once for the table's, as in v_{MART_NAME}")
        return patterns
