"""Amazon S3: buckets with their tags, chosen prefixes as directories, and objects where the config asks for them."""

from collections.abc import Sequence

from bridge.model import ConfigError
from bridge.sources.base import Context, Source
from bridge.sources.s3.events import ObjectChange, changed_object
from bridge.sources.s3.settings import BaseS3Settings

__all__ = ["ObjectChange", "S3Settings", "changed_object"]


class S3Settings(BaseS3Settings):
    """Buckets with their tags. `include` chooses them; without it, those in `prefixes` and `objects`, or else all."""

    def open(self, context: Context) -> Sequence[Source]:
        from bridge.sources.s3.source import S3Source

        if self.namespace not in (None, context.storage_namespace):
            raise ConfigError(
                f"sources.{context.name}.namespace is {self.namespace!r}, but storage paths are named in "
                f"{context.storage_namespace!r}. A path has one entity whichever source meets it: "
                "set the top-level key `storage_namespace`, and leave this one out."
            )
        return [S3Source(self, context)]
