"""Glue's free-form parameters: which are shown in Atlas, and which tag rules may match."""

from collections.abc import Mapping
from functools import lru_cache

from bridge.common.secrets import is_secret_name, redact_patterns
from bridge.model import PARAMETER, Tag
from bridge.model.scope import matches
from bridge.sources.shared.free_tags import free_tags

Parameters = Mapping[str, str]

SHOWN = (
    *("classification", "compressionType", "typeOfData", "EXTERNAL", "table_type", "spark.sql.sources.provider"),
    *("UPDATED_BY_CRAWLER", "connectionName", "projection.enabled", "format", "format-version"),
    *("write.format.default", "write_compression", "parquet.compression", "orc.compress", "skip.header.line.count"),
    *("delimiter", "field.delim", "separatorChar", "quoteChar", "escapeChar", "serialization.format"),
)
# These change with every commit, crawl or write, while the table stays what it was.
_CHURNING = (
    *("metadata_location", "previous_metadata_location", "current-snapshot-*", "snapshot-count", "metadata_hash*"),
    *("transient_lastDdlTime", "last_modified_*", "last_commit_*", "delta.lastCommitTimestamp"),
    *("delta.lastUpdateVersion", "sizeKey", "objectCount", "averageRecordSize", "recordCount", "CRAWL_RUN_ID"),
    *("numRows", "numFiles", "numPartitions", "totalSize", "rawDataSize", "COLUMN_STATS_ACCURATE"),
    *("spark.sql.statistics.*", "presto_query_id", "trino_query_id", "UpdatedByJobRun", "CreatedByJobRun"),
)
# These are the schema, which the columns already show.
_STRUCTURAL = ("spark.sql.sources.schema*", "avro.schema.literal", "iceberg.field.*")


def shown(parameters: Parameters, also: tuple[str, ...]) -> dict[str, str]:
    """The allow-listed parameters."""
    return {name: redact_patterns(value) for name, value in sorted(parameters.items()) if _is_shown(name, also)}


def as_tags(parameters: Parameters) -> tuple[Tag, ...]:
    """The parameters, for tag rules to match."""
    return free_tags((pair for pair in parameters.items() if _has_meaning(pair[0])), PARAMETER)


def row_count(parameters: Parameters) -> str | None:
    """As a crawler or Hive counted. Hive writes -1 for unknown."""
    counts = (parameters.get(name, "") for name in ("recordCount", "numRows", "spark.sql.statistics.numRows"))
    return next((count for count in counts if count.isdecimal()), None)


@lru_cache(maxsize=4096)
def _has_meaning(name: str) -> bool:
    return not any(matches(pattern, name) for pattern in (*_CHURNING, *_STRUCTURAL))


@lru_cache(maxsize=4096)
def _is_shown(name: str, also: tuple[str, ...]) -> bool:
    return (
        _has_meaning(name) and not is_secret_name(name) and any(matches(pattern, name) for pattern in (*SHOWN, *also))
    )
