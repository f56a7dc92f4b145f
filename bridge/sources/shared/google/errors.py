"""What a failed call to Google means."""

import re

import requests
from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError, TransportError

from bridge.model import SourceError

FAILURES = (exceptions.GoogleAPIError, GoogleAuthError, requests.RequestException, ConnectionError)
_THROTTLED = {"rateLimitExceeded", "userRateLimitExceeded", "quotaExceeded", "RATE_LIMIT_EXCEEDED"}
_PASSING = (
    exceptions.InternalServerError,
    exceptions.BadGateway,
    exceptions.ServiceUnavailable,
    exceptions.GatewayTimeout,
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    TransportError,
    ConnectionError,
)
_REQUEST_LINE = re.compile(r"^(GET|POST) \S+: ")
# These 404s are about the project, about something on the way such as a connection, or about nothing that is named.
_SOMETHING_ELSE = re.compile(
    r"[Pp]roject |Requested entity|Not found: (?!Table|Dataset|Routine|Job|Taxonomy)[A-Z][a-z]+ "
)
_TURNED_OFF = re.compile(r"has not been used in project \S+ before or it is disabled")
_LONGEST_MESSAGE = 500


class Missing(SourceError):
    """Google itself says that the thing asked for does not exist."""


class Denied(SourceError):
    """A permission is lacking, or the API is turned off. Throttling is not this."""


class Disabled(Denied):
    """The API is turned off in the project."""


class Unavailable(SourceError):
    """Throttled, failing or unreachable for as long as we tried."""


def is_throttled(error: Exception) -> bool:
    """BigQuery throttles with a 403, which only its reason tells from lost access."""
    if isinstance(error, exceptions.TooManyRequests):
        return True
    if not isinstance(error, exceptions.Forbidden):
        return False
    details = [detail for detail in (*error.errors, *error.details) if isinstance(detail, dict)]
    return any(detail.get("reason") in _THROTTLED for detail in details)


def is_transient(error: Exception) -> bool:
    if isinstance(error, requests.exceptions.SSLError):
        return False
    return is_throttled(error) or isinstance(error, _PASSING) or getattr(error, "retryable", False)


def translate(what: str, error: Exception) -> SourceError:
    if isinstance(error, exceptions.RetryError):
        error = error.cause
    message = error.message if isinstance(error, exceptions.GoogleAPICallError) else str(error)
    message = " ".join(_REQUEST_LINE.sub("", message).split())[:_LONGEST_MESSAGE]
    if is_throttled(error):
        return Unavailable(f"{what}: throttled by Google: {message}")
    if is_transient(error):
        return Unavailable(f"{what}: Google did not answer: {message}")
    if isinstance(error, GoogleAuthError | exceptions.Unauthorized):
        return SourceError(f"{what}: could not sign in to Google: {message}")
    if isinstance(error, exceptions.Forbidden):
        return (Disabled if _TURNED_OFF.search(message) else Denied)(f"{what}: denied: {message}")
    if isinstance(error, exceptions.NotFound) and _is_from_the_api(error) and not _SOMETHING_ELSE.match(message):
        return Missing(f"{what}: {message}")
    return SourceError(f"{what}: {message}")


def _is_from_the_api(error: exceptions.NotFound) -> bool:
    """A proxy or a wrong endpoint answers 404 too, but not with Google's error document."""
    if not isinstance(error.response, requests.Response):
        return True
    try:
        return bool(error.response.json()["error"]["code"] == 404)
    except (ValueError, LookupError, TypeError):
        return False
