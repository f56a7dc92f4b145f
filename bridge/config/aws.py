"""Calls AWS with the process's own credentials, whatever roles the sources assume."""

import os
from typing import Any

from bridge.sources.shared.aws import translated

PATIENCE_SECONDS = 5
ATTEMPTS = 3


def own_call(service: str, operation: str, region: str | None = None, /, **parameters: Any) -> Any:
    """One call, named as AWS names it, in a bounded time. Raises AwsError."""
    from botocore import xform_name
    from botocore.config import Config
    from botocore.session import Session

    retries = {"mode": "standard", "total_max_attempts": ATTEMPTS}
    limits = Config(connect_timeout=PATIENCE_SECONDS, read_timeout=PATIENCE_SECONDS, retries=retries)
    with translated(service, operation):
        # Unlike AWS's other tools, botocore itself reads only AWS_DEFAULT_REGION.
        client = Session().create_client(service, region or os.environ.get("AWS_REGION") or None, config=limits)
        return getattr(client, xform_name(operation))(**parameters)


def region_in(name: str) -> str | None:
    """The Region of an ARN. A plain name has none."""
    return name.split(":")[3] if name.startswith("arn:") and name.count(":") > 3 else None
