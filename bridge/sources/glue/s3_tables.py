"""S3 Tables, which Glue shows as one catalog for each table bucket, and which has its own names for them."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from bridge.model import Reference
from bridge.sources.glue.catalog import S3_TABLES, child, region_of
from bridge.sources.shared.aws import Aws, AwsError, partition_of

_ARN = re.compile(r"arn:[^:]+:s3tables:([\w-]+:\d{12}):bucket/([\w-]+)(/table/[\w-]+)?")


def bucket_in(arn: Any) -> tuple[Reference, str | None] | None:
    """The catalog that the ARN of a table bucket or of a table belongs to, and for a table its ARN."""
    match = _ARN.fullmatch(unquote(arn)) if isinstance(arn, str) else None
    return match and (Reference("glue", match[1], (S3_TABLES + match[2],)), match[3] and match[0])


def bucket_arn(inside: Reference) -> str:
    bucket = inside.path[0].removeprefix(S3_TABLES)
    return f"arn:{partition_of(region_of(inside))}:s3tables:{inside.place}:bucket/{bucket}"


def table_arn(aws: Aws, table: Reference) -> str:
    """It holds an id, and not the table's name."""
    reply = aws.call(
        "s3tables", "GetTable", tableBucketARN=bucket_arn(table), namespace=table.path[1], name=table.path[2]
    )
    return str(reply["tableARN"])


def table_at(aws: Aws, catalog: Reference, arn: str) -> Reference | None:
    """None if it has been dropped, or the role may not know."""
    try:
        reply = aws.call("s3tables", "GetTable", region_of(catalog), tableArn=arn)
    except AwsError as error:
        if error.denied or error.code == "NotFoundException":
            return None
        raise
    return child(catalog, reply["namespace"][0].lower(), reply["name"].lower())


def tags_at(aws: Aws, arn: str) -> Mapping[str, str]:
    return aws.call("s3tables", "ListTagsForResource", resourceArn=arn).get("tags") or {}
