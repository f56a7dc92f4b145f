"""botocore's clients, made once for each login."""

import json
import os
import random
from functools import cached_property, lru_cache, partial
from threading import BoundedSemaphore, RLock
from typing import Any, NamedTuple

from bridge.sources.shared.aws.errors import BARE_FAILURE, AwsError, code_of

MAX_ATTEMPTS = 8
CONNECT_SECONDS = 5
READ_SECONDS = 30
LONGEST_WAIT_SECONDS = 20
# These pass, but botocore does not try again after them, or does not see them inside a federated catalog's error.
_PASSING = {"OperationTimeoutException", "FederationSourceRetryableException"}
_PASSING |= {"ThrottlingException", "InternalServiceException"}
# Replies that hold whole tables. They are returned as sent, so their times are epoch seconds and not datetimes.
_PLAIN_JSON_CALLS = ("glue.GetTables", "glue.GetTable", "lakeformation.SearchTablesByLFTags")


class Login(NamedTuple):
    region: str | None
    profile: str | None
    role_arn: str | None
    external_id: str | None
    concurrency: int


class Clients:
    """The clients of one login. Sessions are not thread-safe, so a lock guards all use of them; clients are."""

    def __init__(self, login: Login) -> None:
        self._login = login
        self._lock = RLock()
        self._made: dict[tuple[str, str], tuple[Any, BoundedSemaphore]] = {}

    @property
    def region(self) -> str:
        from botocore.exceptions import NoRegionError

        with self._lock:
            region = self._login.region or os.environ.get("AWS_REGION") or self._own.get_config_variable("region")
        if not region:
            raise NoRegionError
        return str(region)

    @cached_property
    def caller(self) -> str:
        return str(self.get("sts", self.region)[0].get_caller_identity()["Arn"])

    def get(self, service: str, region: str) -> tuple[Any, BoundedSemaphore]:
        with self._lock:
            if (service, region) not in self._made:
                session = self._assumed if self._login.role_arn else self._own
                client = self._create(session, service, region)
                self._made[service, region] = client, BoundedSemaphore(self._login.concurrency)
            return self._made[service, region]

    def _create(self, session: Any, service: str, region: str) -> Any:
        from botocore.config import Config

        attempts = self._own.get_config_variable("max_attempts") or MAX_ATTEMPTS
        config = Config(
            retries={"mode": "adaptive", "total_max_attempts": attempts},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=READ_SECONDS,
            max_pool_connections=self._login.concurrency,
            user_agent_extra="atlas-bridge",
        )
        client = session.create_client(service, region_name=region, config=config)
        client.meta.events.register_last(f"needs-retry.{service}", partial(_wait_after_passing_error, int(attempts)))
        for call in _PLAIN_JSON_CALLS:
            client.meta.events.register(f"before-parse.{call}", _take_plain_json)
        if client.meta.endpoint_url.startswith("http://"):
            client.meta.events.register("before-parse.lakeformation.GetResourceLFTags", _fail_at_once)
        return client

    @cached_property
    def _own(self) -> Any:
        from botocore.session import Session

        return Session(profile=self._login.profile)

    @cached_property
    def _assumed(self) -> Any:
        from botocore.credentials import CredentialResolver
        from botocore.session import Session

        sts = self._create(self._own, "sts", self.region)
        session = Session(profile=self._login.profile)
        session.register_component("data_loader", self._own.get_component("data_loader"))
        session.register_component("credential_provider", CredentialResolver([_RoleProvider(sts, self._login)]))
        return session


class _RoleProvider(NamedTuple):
    """A botocore credential provider that assumes the role on first use, and again before each expiry."""

    sts: Any
    login: Login
    METHOD: str = "assume-role"

    def load(self) -> Any:
        from botocore.credentials import DeferredRefreshableCredentials, create_assume_role_refresher

        request = {"RoleArn": self.login.role_arn, "RoleSessionName": "atlas-bridge"}
        if self.login.external_id:
            request["ExternalId"] = self.login.external_id
        return DeferredRefreshableCredentials(create_assume_role_refresher(self.sts, request), self.METHOD)


@lru_cache(maxsize=256)
def shared_clients(login: Login, environment: frozenset[tuple[str, str]]) -> Clients:
    """Kept for the life of the process, so that a warm Lambda makes none. The environment is only part of the key."""
    return Clients(login)


def _wait_after_passing_error(most: int, response: Any, attempts: int, **_: Any) -> float | None:
    if response and attempts < most and code_of(response[1]) in _PASSING:
        return random.uniform(0, min(2 ** (attempts - 1), LONGEST_WAIT_SECONDS))
    return None


def _fail_at_once(response_dict: dict[str, Any], **_: Any) -> None:
    """An emulator's error page is the same on every try."""
    if response_dict["status_code"] == 500 and b"<html" in response_dict["body"]:
        raise AwsError("lakeformation:GetResourceLFTags was answered with an error page (500).", BARE_FAILURE)


def _take_plain_json(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any) -> None:
    """Spare botocore its walk through every column of every table, which is most of the cost of a listing."""
    if response_dict["status_code"] == 200:
        try:
            customized_response_dict.update(json.loads(response_dict["body"]))
        except (ValueError, TypeError):
            # botocore would take this for an empty reply, and so for a database without tables.
            raise AwsError("AWS sent a reply that is not JSON. Check AWS_ENDPOINT_URL and any proxy.") from None
        response_dict["body"] = b"{}"
