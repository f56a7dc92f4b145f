"""HTTP to Atlas: login, fail-over, time-outs and retries."""

import copy
import json
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from bridge.atlas.clock import Clock
from bridge.atlas.errors import AtlasDenied, AtlasError, AtlasLoginError, AtlasUnavailable
from bridge.atlas.first_use import FirstUses
from bridge.atlas.gate import WriteGate
from bridge.atlas.settings import AtlasSettings
from bridge.common.errors import needs_extra, root_cause

Params = Mapping[str, Any] | Sequence[tuple[str, Any]]

CONNECT_SECONDS = 10.0
SLOW_WRITE_SECONDS = 10.0
FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 15.0
# A lock conflict and a bad payload both come as a bare 500, so it gets fewer tries before the caller splits its batch.
SERVER_ERROR_RETRIES = 3
# Writes in a row, after which the server is at fault. Halving a batch down to its one slow table takes fewer.
SLOW_WRITES_TOLERATED = 10
_GATEWAY_STATUSES = {429, 502, 503, 504}
_SMALL_WRITE = re.compile(r"v2/entity/guid/[^/]+/classification")
_PASSING_CODES = {"", "ATLAS-500-00-001", "ATLAS-500-00-005", "ATLAS-500-00-007", "ATLAS-500-00-014"}


class _NodeDown(Exception):
    """This node did not serve the request; another node, or a later try, may."""


class _TimedOut(_NodeDown):
    """The node took the request, and did not finish it."""


class AtlasClient:
    """Thread-safe. Retries are our own because they depend on Atlas's error codes and move between nodes."""

    def __init__(self, settings: AtlasSettings) -> None:
        self.settings = settings
        self.url = settings.url[0]
        self.gate = WriteGate(settings.max_writers)
        self.deadline: float | None = None  # On the monotonic clock. No request outlasts it.
        self.writes = 0  # Grows with every write that is sent.
        self.clock = Clock()
        self._slow_writes = 0  # Since the last write that succeeded.
        self._may_write = True
        self._first_uses = FirstUses()
        self._session = _open_session(settings)

    def read_only(self) -> "AtlasClient":
        """A client on the same connections that cannot write."""
        client = copy.copy(self)
        client._may_write = False
        return client

    def get(self, path: str, params: Params = ()) -> Any:
        """Paths start below /api/atlas, such as `v2/entity/bulk`."""
        return self.request("GET", path, params)

    def write(self, method: str, path: str, body: Any = None, params: Params = ()) -> Any:
        if not self._may_write:
            raise RuntimeError(f"a dry run tried to write: {method} {path}")
        with self._first_uses.one_at_a_time(method, path, body):
            reply = self.request(method, path, params, body, writes=True)
        self._slow_writes = 0
        return reply

    def request(self, method: str, path: str, params: Params = (), body: Any = None, *, writes: bool = False) -> Any:
        data = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        attempt, may_log_in = 0, True
        while True:
            had_session = bool(self._session.cookies)  # Another thread may end it before the reply comes.
            try:
                return self._attempt(method, path, params, data, writes)
            except _NodeDown as down:
                if writes and isinstance(down, _TimedOut) and attempt >= min(self.settings.retries, 1):
                    self._blame_the_write()
                if attempt >= self.settings.retries:
                    raise AtlasUnavailable(f"Atlas at {self.url} {down}. Check atlas.url and the server.") from None
                if self._fail_over():
                    attempt += 1
                    continue
            except AtlasLoginError:
                if not (may_log_in and had_session):
                    raise
                may_log_in = False
                self._session.cookies.clear()  # The session expired: log in again.
            except AtlasError as error:
                if not _may_pass(error) or attempt >= min(self.settings.retries, SERVER_ERROR_RETRIES):
                    raise
            pause = random.uniform(0.5, 1.0) * min(LONGEST_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2**attempt)
            time.sleep(self._within_deadline(pause))
            attempt += 1

    def close(self) -> None:
        self._session.close()

    def _blame_the_write(self) -> None:
        """Unless the node is down, one write that it cannot finish must not stop the others."""
        if not self._is_active(self.url):
            return
        self._slow_writes += 1
        if self._slow_writes < SLOW_WRITES_TOLERATED:
            raise AtlasError(
                "Atlas is up, but did not finish writing this in time. Raise atlas.timeout, or a gateway's."
            )
        self._slow_writes = 0
        raise AtlasUnavailable(f"Atlas at {self.url} is up, but finishes no write in time. Check its storage.")

    def _attempt(self, method: str, path: str, params: Params, data: bytes | None, writes: bool) -> Any:
        share = self.settings.max_writers / self.settings.max_small_writers if _SMALL_WRITE.match(path) else 1
        with self.gate.slot(share) if writes else nullcontext():
            started, sent = time.monotonic(), datetime.now(UTC)
            strained = True
            try:
                response = self._send(self.url, method, path, params, data)
                strained = response.status_code >= 429 or time.monotonic() - started > SLOW_WRITE_SECONDS
            finally:
                if writes:
                    self.writes += 1
                    self.gate.observe(strained)
        self.clock.observe(response.headers.get("Date"), sent)
        return self._interpret(response)

    def _send(self, url: str, method: str, path: str, params: Params, data: bytes | None) -> requests.Response:
        patience = self._within_deadline(self.settings.timeout.total_seconds())
        try:
            # A passive node redirects, and a followed redirect would lose the login or garble the query.
            return self._session.request(
                method,
                f"{url}/api/atlas/{path}",
                params=params,
                data=data,
                timeout=(min(CONNECT_SECONDS, patience), patience),
                allow_redirects=False,
            )
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cause = str(error).rpartition("verify failed: ")[2].partition(" (")[0]
                raise AtlasUnavailable(
                    f"The TLS certificate of {url} is not trusted: {cause}. For a private CA, set atlas.ca_file."
                ) from None
            raise _NodeDown("did not complete a TLS handshake (is it http, not https?)") from None
        except requests.ReadTimeout:
            raise _TimedOut("did not answer in time") from None
        except requests.Timeout:
            raise _NodeDown("did not answer in time") from None
        except requests.RequestException as error:
            raise _NodeDown(f"cannot be reached: {root_cause(error)}") from None

    def _interpret(self, response: requests.Response) -> Any:
        status = response.status_code
        if status in _GATEWAY_STATUSES:
            raise (_TimedOut if status == 504 else _NodeDown)(f"answered {status} {response.reason}")
        if status == 401 or (response.is_redirect and "/api/atlas/" not in _without_query(response)):
            where = f" and redirected to {_without_query(response)}" if response.is_redirect else ""
            raise AtlasLoginError(f"Atlas at {self.url} refused the login{where}. Check {self._login_keys()}.")
        if response.is_redirect:
            raise _NodeDown(f"is passive and redirects to {_without_query(response)}; list every node under atlas.url")
        try:
            reply = json.loads(response.content) if response.content else None
        except ValueError:
            reply = None
            if response.ok:
                raise AtlasUnavailable(f"{self.url} does not answer as Atlas does. Check atlas.url.") from None
        if response.ok:
            return reply
        details = reply if isinstance(reply, dict) else {}
        code, message = details.get("errorCode", ""), (details.get("errorMessage") or response.text)[:400]
        if status == 403 and not code:  # Atlas's authorizer gives a code, so this is a gateway or a login filter.
            raise AtlasLoginError(f"Atlas at {self.url} refused the login with 403. Check {self._login_keys()}.")
        if status == 403:
            # Without the entity's guid, a privilege that is missing everywhere is one cause, and is told once.
            message = message if response.request.method == "GET" else re.sub(r" guid=[\w-]+,?", "", message)
            advice = "Grant this user the role in docs/atlas.md."
            raise AtlasDenied(f"Atlas denied a request: {message}. {advice}", status, code)
        if status == 404 and not code:
            raise AtlasUnavailable(f"{self.url} has no Atlas API at {response.request.path_url[:80]}. Check atlas.url.")
        raise AtlasError(f"Atlas answered {code or status}: {message}", status, code)

    def _fail_over(self) -> bool:
        """Move to another node if it says that it is the active one."""
        failed = self.url
        for url in self.settings.url:
            if url != failed and self._is_active(url):
                self.url = url
                return True
        return False

    def _is_active(self, url: str) -> bool:
        try:
            response = self._session.get(
                f"{url}/api/atlas/admin/status", timeout=self._within_deadline(CONNECT_SECONDS), allow_redirects=False
            )
            return bool(response.json() == {"Status": "ACTIVE"})
        except requests.RequestException:
            return False

    def _within_deadline(self, seconds: float) -> float:
        if self.deadline is None:
            return seconds
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise AtlasUnavailable(f"Time ran out while waiting for Atlas at {self.url}.")
        return min(seconds, left)

    def _login_keys(self) -> str:
        if self.settings.kerberos:
            return "the Kerberos ticket (klist)"
        if self.settings.token or self.settings.knox_jwt:
            return "that the token has not expired"
        return "atlas.username and atlas.password"


def _open_session(settings: AtlasSettings) -> requests.Session:
    session = requests.Session()
    # Atlas applies its CSRF filter only to agents that look like a browser.
    session.headers.update({"User-Agent": "atlas-bridge", "Content-Type": "application/json"})
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=64))
    # Proxies and CA bundles are taken from the environment once; requests would scan it on every call.
    verify = settings.verify_tls and (settings.ca_file or True)
    environment = session.merge_environment_settings(settings.url[0], {}, None, verify, None)
    session.proxies, session.verify, session.trust_env = dict(environment["proxies"]), environment["verify"], False
    if settings.username and settings.password:
        session.auth = (settings.username.encode(), settings.password.get_secret_value().encode())  # type: ignore[assignment]
    elif settings.token:
        session.headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
    elif settings.knox_jwt:
        session.auth = _KnoxCookie(settings.knox_jwt.get_secret_value())
    elif settings.kerberos:
        with needs_extra("kerberos"):
            from requests_kerberos import OPTIONAL, HTTPKerberosAuth
        # It keeps one handshake for each host, so threads cannot share an instance.
        session.auth = lambda request: HTTPKerberosAuth(mutual_authentication=OPTIONAL)(request)
    return session


class _KnoxCookie(requests.auth.AuthBase):
    """Kept out of the cookie jar, which is emptied to log in again."""

    def __init__(self, token: str) -> None:
        self._cookie = f"hadoop-jwt={token}"

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Cookie"] = "; ".join(filter(None, (self._cookie, request.headers.get("Cookie"))))
        return request


def _may_pass(error: AtlasError) -> bool:
    """406 means that a tag's propagation task is still pending."""
    return error.status == 406 or (error.status == 500 and error.code in _PASSING_CODES)


def _without_query(redirect: requests.Response) -> str:
    return redirect.headers["Location"].partition("?")[0].partition(";")[0]
