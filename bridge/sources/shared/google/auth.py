"""Google credentials. Nothing here calls Google: a token is fetched when the first request needs it."""

import json
from pathlib import Path
from typing import Any

import google.auth
from google.auth import aws, identity_pool, impersonated_credentials
from google.auth.credentials import AnonymousCredentials, Credentials
from google.auth.exceptions import GoogleAuthError, RefreshError
from google.oauth2 import credentials as user_account
from google.oauth2 import service_account

from bridge.common.secrets import remember
from bridge.model import SourceError
from bridge.sources.shared.google.settings import AwsFederation, GoogleAccess

SCOPES = ("https://www.googleapis.com/auth/cloud-platform",)


def load_credentials(access: GoogleAccess, folder: Path) -> Credentials:
    match access.credentials:
        case AwsFederation() as federation:
            return _from_aws(federation, federation.token_endpoint or access.emulator)
        case "anonymous":
            return AnonymousCredentials()  # type: ignore[no-untyped-call]
        case "default":
            return _application_default()
        case path:
            return _from_file(folder / Path(path).expanduser())


def _application_default() -> Credentials:
    try:
        return google.auth.default(scopes=SCOPES)[0]
    except GoogleAuthError as error:
        raise SourceError(
            f"No Google credentials: {error.args[0]} Run `gcloud auth application-default login`, or set `credentials`."
        ) from error


def _from_file(path: Path) -> Credentials:
    try:
        info = json.loads(path.read_bytes())
        loaded: Credentials = _loader(info)(info, scopes=SCOPES)
    except OSError as error:
        raise SourceError(
            f"The Google key file {path} cannot be read: {error.strerror}. "
            "`credentials` is default, anonymous or the path of a key file."
        ) from error
    except (ValueError, TypeError, KeyError, AttributeError, GoogleAuthError):
        # The library's own message may quote the key.
        raise SourceError(f"{path} is not a Google key file: download it again, as JSON") from None
    return loaded


def _loader(info: dict[str, Any]) -> Any:
    if info["type"] == "external_account":
        is_aws = "aws" in info["subject_token_type"]
        return (aws.Credentials if is_aws else identity_pool.Credentials).from_info
    return {
        "service_account": service_account.Credentials.from_service_account_info,
        "authorized_user": user_account.Credentials.from_authorized_user_info,
        "impersonated_service_account": impersonated_credentials.Credentials.from_impersonated_service_account_info,
    }[info["type"]]


class _BotocoreSupplier(aws.AwsSecurityCredentialsSupplier):
    """google-auth alone looks only at the environment and EC2, so it misses Fargate task roles and EKS pod roles."""

    def __init__(self) -> None:
        from botocore.session import Session

        self._session = Session()

    def get_aws_region(self, context: object, request: object) -> str:
        # It only picks the STS endpoint that Google asks, and any region's can vouch for a role.
        return self._session.get_config_variable("region") or "us-east-1"

    def get_aws_security_credentials(self, context: object, request: object) -> aws.AwsSecurityCredentials:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            found = self._session.get_credentials()
            keys = found.get_frozen_credentials() if found else None
        except (BotoCoreError, ClientError) as error:
            raise RefreshError(f"the AWS credentials to federate from cannot be read: {error}") from error  # type: ignore[no-untyped-call]
        if keys is None:
            raise RefreshError("there are no AWS credentials to federate from")  # type: ignore[no-untyped-call]
        remember(keys.token or "")
        return aws.AwsSecurityCredentials(keys.access_key, keys.secret_key, keys.token)


def _from_aws(federation: AwsFederation, endpoint: str | None) -> Credentials:
    impersonation = None
    if federation.service_account:
        service = endpoint or "https://iamcredentials.googleapis.com"
        impersonation = f"{service}/v1/projects/-/serviceAccounts/{federation.service_account}:generateAccessToken"
    return aws.Credentials(  # type: ignore[no-untyped-call]
        audience=f"//iam.googleapis.com/{federation.workload_identity_provider}",
        subject_token_type="urn:ietf:params:aws:token-type:aws4_request",
        token_url=f"{endpoint or 'https://sts.googleapis.com'}/v1/token",
        aws_security_credentials_supplier=_BotocoreSupplier(),
        service_account_impersonation_url=impersonation,
        scopes=SCOPES,
    )
