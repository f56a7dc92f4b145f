"""The settings that every AWS source has, and the parts of an IAM policy."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from bridge.sources.base import SourceSettings


def _written_like(pattern: str, advice: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not re.fullmatch(pattern, str(value), re.ASCII):
            raise ValueError(advice)
        return str(value)

    return check


AccountId = Annotated[
    str, BeforeValidator(_written_like(r"\d{12}", 'write all 12 digits of the account id, such as "012345678901"'))
]
Region = Annotated[str, AfterValidator(_written_like(r"[a-z]+(-[a-z]+)+-\d+", "write a Region such as eu-west-1"))]
RoleArn = Annotated[
    str,
    AfterValidator(
        _written_like(r"arn:[a-z-]+:iam::\d{12}:role/\S+", "write a role's ARN: arn:aws:iam::ACCOUNT:role/NAME")
    ),
]


class AwsSettings(SourceSettings):
    """Credentials and AWS_ENDPOINT_URL work as in any AWS tool."""

    region: Region | None = None
    """The AWS Region. By default, that of the environment or the profile."""
    profile: str | None = None
    """A profile from the AWS config files."""
    role_arn: RoleArn | None = None
    """A role to assume, usually in another account. Its credentials are renewed as they expire."""
    external_id: str | None = None
    """The external id that the role's trust policy asks for."""
    account: AccountId | None = None
    """The account to read. By default, that of the role or the credentials."""
    concurrency: int = Field(default=8, ge=1, le=64)
    """The most calls to one AWS service at a time. Your own jobs share the same request limits."""

    @property
    def stated_account(self) -> str | None:
        """The account, if the config alone tells it."""
        return self.account or (self.role_arn.split(":")[4] if self.role_arn else None)

    @property
    def partition(self) -> str:
        return self.role_arn.split(":")[1] if self.role_arn else partition_of(self.region, self.profile)

    def arn(self, service: str, resource: str) -> str:
        """An ARN for a policy, with * for whatever the config does not tell."""
        return f"arn:{self.partition}:{service}:{self.region or '*'}:{self.stated_account or '*'}:{resource}"


def partition_of(region: str | None, profile: str | None = None) -> str:
    """Without a Region, that of the environment or the profile counts."""
    region = region or os.environ.get("AWS_REGION") or _configured_region(profile)
    prefixes = {"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc"}
    return next((name for prefix, name in prefixes.items() if (region or "").startswith(prefix)), "aws")


def _configured_region(profile: str | None) -> str | None:
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    with suppress(BotoCoreError):  # A policy may be printed on a machine that lacks the profile.
        return str(Session(profile=profile).get_config_variable("region") or "")
    return None


def allow(actions: Iterable[str], resources: Iterable[str]) -> dict[str, Any]:
    """One statement of an IAM policy."""
    return {"Effect": "Allow", "Action": list(actions), "Resource": list(resources)}
