"""What the AWS sources share: settings, calls, errors that name their fix, and reading events."""

from bridge.sources.shared.aws.calls import Aws
from bridge.sources.shared.aws.errors import BARE_FAILURE, AwsError, translated
from bridge.sources.shared.aws.events import Json, api_call, dig, tagged_arn, text_at
from bridge.sources.shared.aws.settings import AwsSettings, Region, RoleArn, allow, partition_of

__all__ = [
    "BARE_FAILURE",
    "Aws",
    "AwsError",
    "AwsSettings",
    "Json",
    "Region",
    "RoleArn",
    "allow",
    "api_call",
    "dig",
    "partition_of",
    "tagged_arn",
    "text_at",
    "translated",
]
