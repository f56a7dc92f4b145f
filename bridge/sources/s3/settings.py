"""The settings of `type: s3`, and the policy that they need."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from bridge.model.scope import is_glob, is_included
from bridge.model.settings import Namespace, Texts
from bridge.sources.s3.selection import Selection
from bridge.sources.shared.aws import AwsSettings, Json, allow


def _checked(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        Selection.parse(entry)
    return entries


class BaseS3Settings(AwsSettings):
    namespace: Namespace | None = None
    """The text after @ in the names of paths. By default, the top-level `storage_namespace`."""
    prefixes: Annotated[Texts, AfterValidator(_checked)] = ()
    """Folders to show as directories, such as `my-lake/raw/*/`. A `*` stands for one level."""
    objects: Annotated[Texts, AfterValidator(_checked)] = ()
    """Folders whose objects to show, at any depth and with their tags. Each object costs one call on every run."""
    max_keys: int = Field(default=100_000, ge=1)
    """The most keys to list for one entry of `prefixes` or `objects` in one bucket. An entry with more fails."""

    @cached_property
    def selections(self) -> tuple[Selection, ...]:
        return (*map(Selection.parse, self.prefixes), *(Selection.parse(text, objects=True) for text in self.objects))

    @cached_property
    def bucket_patterns(self) -> tuple[str, ...]:
        included = [pattern.partition("/")[0] for pattern in self.include]
        return tuple(dict.fromkeys(included or [selection.bucket for selection in self.selections] or ["*"]))

    @model_validator(mode="after")
    def _buckets_agree(self) -> Self:
        if any("://" in pattern for pattern in (*self.include, *self.exclude)):
            raise ValueError("write `include` and `exclude` as bucket or bucket/key, without s3://")
        for selection in self.selections:
            if not is_glob(selection.bucket) and not is_included(self.include, (), selection.bucket):
                raise ValueError(f"`include` leaves out the bucket {selection.bucket}: add it there")
        return self

    def storage_namespace(self) -> str | None:
        return self.namespace

    def iam_statements(self) -> Sequence[Json]:
        statements = [allow(["s3:GetBucketLocation", "s3:GetBucketTagging"], self._arns(self.bucket_patterns))]
        if any(map(is_glob, self.bucket_patterns)):
            statements.append(allow(["s3:ListAllMyBuckets"], ["*"]))
        for selection in self.selections:
            only_there = {"StringLike": {"s3:prefix": [_iam_pattern(selection.fixed_prefix) + "*"]}}
            statements.append({**allow(["s3:ListBucket"], self._arns([selection.bucket])), "Condition": only_there})
        if tagged := [f"{chosen.bucket}/{chosen.fixed_prefix}*" for chosen in self.selections if chosen.objects]:
            statements.append(allow(["s3:GetObjectTagging"], self._arns(tagged)))
        return statements

    def _arns(self, patterns: Sequence[str]) -> list[str]:
        return [f"arn:{self.partition}:s3:::{_iam_pattern(pattern)}" for pattern in patterns]


def _iam_pattern(glob: str) -> str:
    """IAM knows * and ? but no sets of characters, and takes ${...} for a variable."""
    return re.sub(r"\[[^\]]+\]", "?", glob).replace("$", "${$}")
