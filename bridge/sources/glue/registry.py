"""The columns of tables whose schema is in the Glue Schema Registry."""

import json
from functools import lru_cache

from bridge.sources.glue.catalog import NOT_FOUND
from bridge.sources.shared.aws import Aws, AwsError, Json


class Registry:
    """Many tables may share a schema, so answers are kept for as long as this lives."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._cached = lru_cache(maxsize=256)(self._read)

    def columns(self, reference: Json, region: str) -> list[Json]:
        """In Glue's form. Empty if the schema was deleted, since the table outlives it."""
        return self._cached(json.dumps(_request(reference), sort_keys=True), region)

    def _read(self, request: str, region: str) -> list[Json]:
        from bridge.sources.shared.schemas import hive_columns

        try:
            version = self._aws.call("glue", "GetSchemaVersion", region, **json.loads(request))
        except AwsError as error:
            if error.code == NOT_FOUND:
                return []
            raise
        columns = hive_columns(version["SchemaDefinition"], version["DataFormat"])
        return [{"Name": column.name, "Type": column.type, "Comment": column.description} for column in columns]


def _request(reference: Json) -> Json:
    if version_id := reference.get("SchemaVersionId"):
        return {"SchemaVersionId": version_id}
    schema, number = reference.get("SchemaId") or {}, reference.get("SchemaVersionNumber")
    return {
        # Glue returns a schema's ARN and its names, yet accepts only one or the other.
        "SchemaId": {"SchemaArn": schema["SchemaArn"]} if schema.get("SchemaArn") else schema,
        "SchemaVersionNumber": {"VersionNumber": number} if number else {"LatestVersion": True},
    }
