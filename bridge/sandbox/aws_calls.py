"""An AWS request as service, operation and parameters, and the replies that the mock gives by itself."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import botocore.session
from botocore.exceptions import UnknownServiceError
from werkzeug import Request, Response

Json = dict[str, Any]

_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/")
_FORM = "application/x-www-form-urlencoded"


class Refusal(Exception):
    """An AWS error reply."""

    def __init__(self, code: str, message: str, status: int = 400, **fields: str) -> None:
        super().__init__(message)
        self.fields = fields
        self.code = code
        self.status = status


@dataclass
class Call:
    """`service` is the signing name, which is also the prefix of IAM actions. It is empty if unsigned."""

    service: str
    operation: str
    params: Json
    region: str
    access_key: str
    request: Request = field(repr=False)
    account: str = ""

    @property
    def name(self) -> str:
        return f"{self.service}:{self.operation}"

    @property
    def catalog(self) -> str:
        return str(self.params.get("CatalogId") or self.account)


def read_call(request: Request) -> Call:
    credential = _CREDENTIAL.search(request.headers.get("Authorization", ""))
    access_key, region, service = credential.groups() if credential else ("", "", "")
    if target := request.headers.get("X-Amz-Target"):
        operation, params = target.rpartition(".")[2], json.loads(request.get_data() or "{}")
    elif request.mimetype == _FORM and service != "s3":
        params = dict(parse_qsl(request.get_data(as_text=True)))
        operation = params.pop("Action", "")
    else:
        operation, params = _read_rest_call(service, request)
    return Call(service, operation, params, region, access_key, request)


def json_reply(body: Json, status: int = 200) -> Response:
    return Response(json.dumps(body, default=_epoch_seconds), status, mimetype="application/x-amz-json-1.1")


def error_reply(call: Call, refusal: Refusal) -> Response:
    error = f"<Error><Code>{refusal.code}</Code><Message>{escape(str(refusal))}</Message></Error>"
    if call.service == "s3":
        return Response(error, refusal.status, mimetype="text/xml")
    if call.request.mimetype == _FORM:
        return Response(f"<ErrorResponse>{error}</ErrorResponse>", refusal.status, mimetype="text/xml")
    return json_reply({"__type": refusal.code, "Message": str(refusal), **refusal.fields}, refusal.status)


def page(call: Call, list_name: str, names: Iterable[str], describe: Callable[[str], Json | None], size: int) -> Json:
    """One page of a listing, leaving out what `describe` gives None for.

    The token names the next item, so a change to the catalog between pages skips nothing. Dots after it are
    ignored, which gives several tokens for one place.
    """
    try:
        start = urlsafe_b64decode(call.params.get("NextToken", "").rstrip(".")).decode()
    except ValueError as error:
        raise Refusal("InvalidInputException", "Invalid continuation token") from error
    size = min(size, call.params.get("MaxResults", size))
    described = ((name, item) for name in sorted(names) if name >= start and (item := describe(name)))
    items = list(islice(described, size + 1))
    reply: Json = {list_name: [item for _, item in items[:size]]}
    if len(items) > size:
        reply["NextToken"] = urlsafe_b64encode(items[size][0].encode()).decode()
    return reply


def _epoch_seconds(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


@dataclass(frozen=True)
class _Route:
    operation: str
    method: str
    path: re.Pattern[str]
    required: frozenset[str]  # Query keys and lower-case header names.


def _read_rest_call(service: str, request: Request) -> tuple[str, Json]:
    present = {*request.args, *(name.lower() for name, _ in request.headers)}
    for route in _routes(service):
        if route.method == request.method and route.required <= present and (path := route.path.match(request.path)):
            is_json = service != "s3" and request.is_json
            body = request.get_json(silent=True) if is_json else None
            return route.operation, {**path.groupdict(), **request.args, **(body if isinstance(body, dict) else {})}
    return "", {}


@cache
def _routes(service: str) -> list[_Route]:
    """A REST service's operations from botocore's own model, the most specific first."""
    try:
        model = botocore.session.get_session().get_service_model(service)
    except UnknownServiceError:
        return []
    routes = [_route(model.operation_model(name)) for name in model.operation_names]
    return sorted(routes, key=lambda route: -len(route.required))


def _route(operation: Any) -> _Route:
    path, _, query = operation.http["requestUri"].partition("?")
    path = path.replace("{resourceArn}", "{resourceArn+}")  # Its slashes arrive decoded.
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"\{(\w+)\+\}", r"(?P<\1>.+)", path.rstrip("/")))
    required = {key for key, _ in parse_qsl(query, keep_blank_values=True)}
    for name in operation.input_shape.required_members if operation.input_shape else ():
        where = operation.input_shape.members[name].serialization
        if where.get("location") == "querystring":
            required.add(where["name"])
        elif where.get("location") == "header":
            required.add(where["name"].lower())
    return _Route(operation.name, operation.http["method"], re.compile(f"{pattern}/?$", re.S), frozenset(required))
