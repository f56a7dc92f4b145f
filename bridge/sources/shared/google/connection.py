"""Google's clients, built and called one way for all sources."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

from google.api_core import exceptions
from google.api_core.retry import Retry
from google.auth.credentials import Credentials
from google.auth.transport.requests import AuthorizedSession
from requests.adapters import HTTPAdapter

from bridge.model import SourceError
from bridge.sources.shared.google.auth import load_credentials
from bridge.sources.shared.google.errors import FAILURES, Unavailable, is_transient, translate
from bridge.sources.shared.google.once import Once
from bridge.sources.shared.google.settings import GoogleAccess
from bridge.sources.shared.limiter import RateLimiter

T = TypeVar("T")

TIMEOUT = 60.0
# For each call of a client: `Connection.call` does the retrying, for longer than the clients' own 20 seconds.
ONE_TRY: dict[str, Any] = {"retry": None, "timeout": TIMEOUT}
MAX_CONNECTIONS = 64
_FAILURES_OF_AN_OUTAGE = 40


class Connection:
    """One source's way to Google. Making it does no I/O, and threads may share it."""

    def __init__(self, access: GoogleAccess, folder: Path) -> None:
        self.access = access
        self._folder = folder
        self.once = Once(remember_failures=False)  # A listener outlives a failure to find credentials.
        self.once_a_run = Once()  # For a source, which serves one run.
        self._failures_in_a_row = 0

    @property
    def credentials(self) -> Credentials:
        return self.once("credentials", lambda: load_credentials(self.access, self._folder))

    @property
    def session(self) -> AuthorizedSession:
        """For REST calls."""
        return self.once("session", self._new_session)

    def client(self, client_class: type[T]) -> T:
        """A generated client, such as Dataplex's: over gRPC to Google or `grpc_endpoint`, over REST to `endpoint`."""
        client: T = self.once(client_class.__name__, lambda: self._new_client(client_class))
        return client

    def get_json(self, url: str, **query: Any) -> dict[str, Any]:
        """One try, for `call`, of a REST method whose client we do not use."""
        response = self.session.get(url, params=query, timeout=TIMEOUT)
        if not response.ok:
            raise exceptions.from_http_response(response)  # type: ignore[no-untyped-call]
        return dict(response.json())

    def call(self, what: str, request: Callable[[], T], limiter: RateLimiter | None = None) -> T:
        """Make a request until it succeeds or `retry_for` is over. Raises a SourceError that starts with `what`."""

        def attempt() -> T:
            with limiter.permit() if limiter else nullcontext():
                return request()

        # In an outage, waiting anew for each of thousands of tables would take days. One answer restores patience.
        in_outage = self._failures_in_a_row >= _FAILURES_OF_AN_OUTAGE
        patience = 0 if in_outage else self.access.retry_for.total_seconds()
        try:
            result: T = Retry(is_transient, initial=0.5, maximum=10, timeout=patience)(attempt)()
        except FAILURES as error:
            failure = translate(what, error)
            self._failures_in_a_row = self._failures_in_a_row + 1 if isinstance(failure, Unavailable) else 0
            raise failure from error
        self._failures_in_a_row = 0
        return result

    def _new_session(self) -> AuthorizedSession:
        session = AuthorizedSession(self.credentials)  # type: ignore[no-untyped-call]
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(pool_maxsize=MAX_CONNECTIONS))
        return session

    def _new_client(self, client_class: Any) -> Any:
        if self.access.grpc_endpoint:
            import grpc

            channel = grpc.insecure_channel(self.access.grpc_endpoint)
            return client_class(transport=client_class.get_transport_class("grpc")(channel=channel))
        endpoint = self.access.endpoint
        if endpoint and _speaks_rest(client_class):
            options = {"api_endpoint": endpoint}
            return client_class(credentials=self.credentials, transport="rest", client_options=options)
        if self.access.emulator:
            raise SourceError(f"Google's {client_class.__name__} speaks only gRPC: set `grpc_endpoint` for an emulator")
        return client_class(credentials=self.credentials)


def _speaks_rest(client_class: Any) -> bool:
    try:
        client_class.get_transport_class("rest")
    except KeyError:
        return False
    return True
