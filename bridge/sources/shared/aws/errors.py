"""botocore's errors, as errors that name the call and its fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bridge.model import SourceError

BARE_FAILURE = "500"  # The code of a failure that came without AWS's error document.
_LONGEST_QUOTE = 300

_DENIED = {"AccessDenied", "AccessDeniedException", "AuthorizationError", "UnauthorizedOperation", "403"}
_DENIED |= {"ForbiddenException"}  # S3 Tables.
_BY_LAKE_FORMATION = "Insufficient Lake Formation permission"
_THROTTLED = {"Throttling", "ThrottlingException", "ThrottledException", "TooManyRequestsException", "SlowDown"}
_BAD_CREDENTIALS = re.compile("Signature|ExpiredToken|InvalidToken|ClientTokenId|UnrecognizedClient|AccessKeyId")
IAM_ACTIONS = {
    "s3:ListBuckets": "s3:ListAllMyBuckets",
    "s3:ListObjectsV2": "s3:ListBucket",
    "s3:HeadBucket": "s3:ListBucket",
    "s3:HeadObject": "s3:GetObject",
    "s3:GetBucketEncryption": "s3:GetEncryptionConfiguration",
}


class AwsError(SourceError):
    """A failed call. `code` is the service's error code, or empty if the service did not answer."""

    def __init__(self, message: str, code: str = "", said: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.said = said  # The service's own words for a denial.

    @property
    def denied(self) -> bool:
        return self.code in _DENIED

    @property
    def by_lake_formation(self) -> bool:
        """Whether IAM allowed the call, and Lake Formation then denied it."""
        return self.said.startswith(_BY_LAKE_FORMATION)


def code_of(reply: Any) -> str:
    """The error code in a parsed reply. Glue wraps that of a federated catalog."""
    return str(reply.get("FederationSourceErrorCode") or reply.get("Error", {}).get("Code") or "")


@contextmanager
def translated(service: str, operation: str) -> Iterator[None]:
    """Turn botocore's errors inside the block into an AwsError that names the call and the fix."""
    from botocore import exceptions

    call = f"{service}:{operation}"
    try:
        yield
    except exceptions.ClientError as error:
        raise _refusal(call, error) from None
    except exceptions.NoCredentialsError:
        raise AwsError("No AWS credentials were found. Sign in, or set `profile` or AWS_PROFILE.") from None
    except exceptions.NoRegionError:
        raise AwsError("No AWS Region is set. Set AWS_REGION. A source's `region` covers only that source.") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise AwsError(f"{call} got no answer: {error}. Check the network, VPC endpoints and `region`.") from None
    except exceptions.BotoCoreError as error:
        raise AwsError(f"{call} failed: {str(error)[:_LONGEST_QUOTE]}") from None


def _refusal(call: str, error: Any) -> AwsError:
    details = error.response.get("Error", {})
    code, said = code_of(error.response), (details.get("Message") or "")[:_LONGEST_QUOTE].rstrip(".")
    if _BAD_CREDENTIALS.search(code):
        # The service's own words are left out: after a bad signature they quote the session token.
        return AwsError(f"{call} failed: AWS does not accept the credentials ({code}). Renew them.", code)
    if error.operation_name == "AssumeRole":
        return AwsError(
            f"sts:AssumeRole failed ({code}): {said}. Allow sts:AssumeRole on the role, "
            "and check its trust policy and `external_id`."
        )
    if code in _THROTTLED:
        return AwsError(f"{call} is still throttled after retries. Lower `concurrency`, or run again later.", code)
    if code not in _DENIED:
        return AwsError(f"{call} failed ({code}): {said}", code)
    if "Lake Formation" in said:
        fix = "Grant DESCRIBE in Lake Formation, or make the role a read-only administrator there"
    else:
        fix = f"Allow {IAM_ACTIONS.get(call, call)} in the IAM policy"
    return AwsError(f"{call} was denied: {said}. {fix}.", code, said)
