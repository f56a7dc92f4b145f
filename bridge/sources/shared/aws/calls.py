"""Calls to AWS, within the limit on concurrency and with their errors translated."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from bridge.sources.shared.aws.clients import Login, shared_clients
from bridge.sources.shared.aws.errors import AwsError, translated
from bridge.sources.shared.aws.events import Json
from bridge.sources.shared.aws.settings import AwsSettings

_MOST_REPEATS = 20


class Aws:
    """One source's way into AWS. It is free to make and safe to share between threads; clients outlive it."""

    def __init__(self, settings: AwsSettings) -> None:
        self._stated_account = settings.stated_account
        self._role_arn = settings.role_arn
        environment = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
        login = Login(settings.region, settings.profile, settings.role_arn, settings.external_id, settings.concurrency)
        self._clients = shared_clients(login, environment)

    @cached_property
    def region(self) -> str:
        with translated("sts", "GetCallerIdentity"):
            return self._clients.region

    @property
    def account(self) -> str:
        """The account that the source reads."""
        return self._stated_account or self.caller_account

    @property
    def caller(self) -> str:
        """The ARN of whoever makes the calls."""
        with translated("sts", "GetCallerIdentity"):
            return self._clients.caller

    @property
    def caller_account(self) -> str:
        return (self._role_arn or self.caller).split(":")[4]

    @property
    def reads_other_account(self) -> bool:
        return self.account != self.caller_account

    def client(self, service: str, region: str | None = None) -> Any:
        """A bare client. Prefer `call`, which limits concurrency and translates errors."""
        with translated(service, "*"):
            return self._clients.get(service, region or self.region)[0]

    def call(self, service: str, operation: str, region: str | None = None, /, **parameters: Any) -> dict[str, Any]:
        """Make a call named as AWS names it, such as `call("glue", "GetTable", ...)`. Raises AwsError."""
        from botocore import xform_name

        with translated(service, operation):
            client, slots = self._clients.get(service, region or self.region)
            with slots:
                reply: dict[str, Any] = getattr(client, xform_name(operation))(**parameters)
        return reply

    def pages(
        self, service: str, operation: str, region: str | None = None, /, *, token: str = "NextToken", **parameters: Any
    ) -> Iterator[dict[str, Any]]:
        """Each page of a listing. An empty page does not end it; only the lack of a token does."""
        repeats = 0
        while True:
            page = self.call(service, operation, region, **parameters)
            following = page.get(f"Next{token}") or page.get(token)
            repeats = repeats + 1 if following == parameters.get(token) else 0
            if repeats > _MOST_REPEATS:
                raise AwsError(f"{service}:{operation} keeps giving the same page, so the listing is incomplete.")
            yield page
            if not following:
                return
            parameters[token] = following

    def sent(self, event: Json) -> bool:
        """Whether an EventBridge event comes from this source's account and Region."""
        return event.get("region") == self.region and event.get("account") == self.account
