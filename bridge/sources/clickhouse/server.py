"""Read-only queries to one ClickHouse server."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from clickhouse_connect import get_client
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError

from bridge.model import SourceError
from bridge.sources.clickhouse.settings import BaseClickHouseSettings
from bridge.sources.shared.servers import is_same_server

UNKNOWN_TABLE = 60
SYNTAX_ERROR = 62
NO_DEFINITION = (UNKNOWN_TABLE, 81, 390)  # With UNKNOWN_DATABASE and CANNOT_GET_CREATE_TABLE_QUERY.
CONNECT_SECONDS = 10
_STANDARD_PORTS = (8123, 8443, 443, 9000, 9440)
_SERVER_WORDS = re.compile(r"DB::Exception: (.*?)(?: \(version .*)?$", re.MULTILINE)


class QueryError(SourceError):
    def __init__(self, error: ClickHouseError) -> None:
        super().__init__(_cause(error))
        self.code: int | None = getattr(error, "code", None)


class Server:
    def __init__(self, settings: BaseClickHouseSettings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._client: Client | None = None
        self._lock = threading.Lock()

    @cached_property
    def _url(self) -> SplitResult:
        return urlsplit(self._settings.url.get_secret_value())

    @property
    def host(self) -> str:
        return self._url.hostname or ""

    @property
    def port(self) -> int:
        return self._url.port or (8443 if self._url.scheme == "https" else 8123)

    def is_at(self, place: str) -> bool:
        """Jobs reach the same server on its native port."""
        ports = _STANDARD_PORTS if self.port in _STANDARD_PORTS else (self.port,)
        return is_same_server(place, self.host, ports, self.port)

    def select(self, sql: str, **parameters: Any) -> Sequence[Sequence[Any]]:
        try:
            return self._connected().query(sql, parameters).result_rows
        except ClickHouseError as error:
            raise QueryError(error) from None

    def holds(self, question: str) -> bool:
        """The answer to EXISTS or CHECK GRANT."""
        try:
            answer = self._connected().raw_query(question).strip()
        except ClickHouseError as error:
            raise QueryError(error) from None
        if answer not in (b"0", b"1"):
            raise SourceError(f"{question} was answered with neither 0 nor 1")
        return answer == b"1"

    def _connected(self) -> Client:
        with self._lock:
            self._client = self._client or self._connect()
            return self._client

    def _connect(self) -> Client:
        settings, url = self._settings, self._url
        client = get_client(
            interface=url.scheme,
            host=f"[{self.host}]" if ":" in self.host else self.host,
            port=self.port,
            username=settings.username or unquote(url.username or "default"),
            password=settings.password.get_secret_value() if settings.password else unquote(url.password or ""),
            ca_cert=str(self._folder / settings.ca_cert) if settings.ca_cert else None,
            connect_timeout=CONNECT_SECONDS,
            send_receive_timeout=int(settings.timeout.total_seconds()),
            client_name="atlas-bridge",
            autogenerate_session_id=False,  # A session takes one query at a time.
            form_encode_query_params=True,  # Long lists of names do not fit in a URL.
        )
        # A user that is read-only already may not set this. Level 1 would forbid clusterAllReplicas.
        readonly = client.server_settings.get("readonly")
        if readonly and readonly.value == "0":
            client.set_client_setting("readonly", "2")
        return client


def _cause(error: BaseException) -> str:
    if words := _SERVER_WORDS.search(str(error)):
        return words[1]
    if not error.__cause__:
        return str(error).partition("\n")[0]
    while error.__cause__:
        error = error.__cause__
    return f"ClickHouse cannot be reached: {error}"


def quoted(*names: str) -> str:
    return ".".join("`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`" for name in names)
