"""AWS's ordinary tags: Glue has them on databases, and S3 Tables on table buckets and tables."""

from collections.abc import Callable, Mapping

from bridge.model import Reference, Table
from bridge.sources.glue.calls import get_tags
from bridge.sources.glue.catalog import DEFAULT_CATALOG, S3_TABLES
from bridge.sources.glue.lf_tags import Tags
from bridge.sources.glue.s3_tables import bucket_arn, table_arn, tags_at
from bridge.sources.shared.aws import Aws, AwsError
from bridge.sources.shared.free_tags import free_tags


class ResourceTags:
    """Lake Formation's grants do not reach these tags, so whoever has a catalog by a grant alone is denied them."""

    def __init__(self, aws: Aws, catalog: str) -> None:
        self._aws = aws
        self.are_on_tables = catalog.startswith(S3_TABLES)
        self.denial: str | None = None  # Once there is one, no tag that is missing counts as removed.

    def of_database(self, database: Reference) -> Tags:
        """A namespace of S3 Tables has no tags of its own, and shows its bucket's."""
        if self.are_on_tables:
            return self._read(lambda: tags_at(self._aws, bucket_arn(database))) or ()
        if database.path[0] != DEFAULT_CATALOG:
            return ()
        return self._read(lambda: get_tags(self._aws, database)) or ()

    def added_to(self, record: Table, table: Reference) -> Table:
        if not self.are_on_tables:
            return record
        tags = self._read(lambda: tags_at(self._aws, table_arn(self._aws, table)))
        if tags is None:
            return record._replace(warnings=(*record.warnings, f"Its tags in S3 Tables are unknown. {self.denial}"))
        return record._replace(tags=(*record.tags, *tags))

    def _read(self, call: Callable[[], Mapping[str, str]]) -> Tags | None:
        try:
            return free_tags(call().items())
        except AwsError as error:
            if not error.denied or not (self.are_on_tables or self._aws.reads_other_account):
                raise
            self.denial = str(error)
            return None
