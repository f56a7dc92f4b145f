"""The least AWS policy under which a config works. It contacts nothing."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from bridge.config.events import queue_region
from bridge.config.lenient import Document, load_leniently
from bridge.config.loading import parameter_name
from bridge.config.schema import Config
from bridge.sources.shared.aws import AwsSettings, Json, allow, partition_of

_QUEUE_CALLS = ("ChangeMessageVisibility", "DeleteMessage", "GetQueueAttributes", "ReceiveMessage", "SendMessage")


def iam_policies(document: Document) -> dict[str | None, dict[str, Any]]:
    """A policy for each role that a source assumes and, under None, for whoever runs the command."""
    config = load_leniently(document, fetch_secrets=False).config
    statements: defaultdict[str | None, list[Json]] = defaultdict(list, {None: list(_own(document, config))})
    for settings in config.sources.values():
        needed = [item for item in settings.iam_statements() if item["Action"] != ["sts:AssumeRole"]]
        role = settings.role_arn if isinstance(settings, AwsSettings) and needed else None
        statements[role] += needed
        if role:
            statements[None].append(allow(["sts:AssumeRole"], [role]))
    return {role: _policy(some) for role, some in statements.items()}


def _own(document: Document, config: Config) -> Iterator[Json]:
    partitions = (settings.partition for settings in config.sources.values() if isinstance(settings, AwsSettings))
    arn = f"arn:{next(partitions, None) or partition_of(None)}"
    if document.origin.startswith("s3://"):
        yield allow(["s3:GetObject"], [f"{arn}:s3:::{document.origin.removeprefix('s3://')}"])
    elif document.origin.startswith("ssm:"):
        name = parameter_name(document.origin)
        parameter = name if name.startswith("arn:") else f"{arn}:ssm:*:*:parameter/{name.lstrip('/')}"
        yield allow(["ssm:GetParameter"], [parameter])
    if names := document.aws_secrets():
        # A secret's ARN ends in six random characters, which a reference may leave out.
        given = [name for name in names if name.startswith("arn:")]
        stems = [name if name in given else f"{arn}:secretsmanager:*:*:secret:{name}" for name in names]
        secrets = [*given, *(f"{stem}-??????" for stem in stems)]
        yield allow(["secretsmanager:GetSecretValue"], secrets)
    if config.events.queues:
        yield allow([f"sqs:{call}" for call in _QUEUE_CALLS], [_queue_arn(url, arn) for url in config.events.queues])
    for notification in config.notifications:
        yield from notification.iam_statements()


def _queue_arn(url: str, prefix: str) -> str:
    account, name = ["*", *urlsplit(url).path.strip("/").split("/")][-2:]
    return f"{prefix}:sqs:{queue_region(url) or '*'}:{account}:{name}"


def _policy(statements: Iterable[Json]) -> dict[str, Any]:
    distinct = {json.dumps(statement, sort_keys=True): statement for statement in statements}
    return {"Version": "2012-10-17", "Statement": list(distinct.values())}
