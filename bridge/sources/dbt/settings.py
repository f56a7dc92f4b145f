"""The settings of a source of the type `dbt`."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from bridge.model.settings import Texts
from bridge.sources.shared.aws import AwsSettings, allow, partition_of

S3 = "s3://"


def _locations(locations: tuple[str, ...]) -> tuple[str, ...]:
    if any(not each or ("://" in each and not re.fullmatch(r"s3://[\w.-]+/.*[^/]", each)) for each in locations):
        raise ValueError("write a file such as target/manifest.json, or s3://BUCKET/KEY")
    return tuple(dict.fromkeys(locations))


class BaseDbtSettings(AwsSettings):
    manifest: Annotated[Texts, AfterValidator(_locations)] = Field(min_length=1)
    """The path of `manifest.json`, or `s3://BUCKET/KEY`. List one for each project that builds in the warehouse."""
    warehouse: Texts = ()
    """The keys of the sources that write the models' tables. It is needed only if several could be meant."""

    def sources_named(self) -> Sequence[str]:
        return self.warehouse

    def iam_statements(self) -> Sequence[Mapping[str, Any]]:
        objects = [each.removeprefix(S3) for each in self.manifest if each.startswith(S3)]
        arns = [f"arn:{partition_of(self.region)}:s3:::{each}" for each in objects]
        return [allow(["s3:GetObject"], arns)] if arns else []
