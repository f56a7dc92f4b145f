"""BigQuery's Atlas types. Google's catalog annotates the same entities."""

from bridge.model import Level, Link, Shape

BIGQUERY_IDENTITY = "bigquery"  # There is one BigQuery: its names are unique across projects.

_DATASET = {
    "project": "string",
    "location": "string",
    "datasetType": "string",
    "friendlyName": "string",
    "linkedDataset": "string",
    "createTime": "date",
}
_TABLE = {
    "tableType": "string",
    "friendlyName": "string",
    "createTime": "date",
    "lastModifiedTime": "date",
    "expirationTime": "date",
    "numRows": "long",
    "numBytes": "long",
    "partitioning": "string",
    "requirePartitionFilter": "boolean",
    "clusteringFields": "array<string>",
    "primaryKey": "array<string>",
    "foreignKeys": "array<string>",
    "viewQuery": "string",
    "sourceFormat": "string",
    "sourceUris": "array<string>",
    "shardCount": "int",
    "newestShard": "string",
    "shardsRead": "string",
}
_COLUMN = {
    "type": "string",
    "position": "int",
    "mode": "string",
    "isPrimaryKey": "boolean",
    "isPartitionKey": "boolean",
}

BIGQUERY_SHAPE = Shape(
    database=Level("bigquery_dataset", own=_DATASET),
    table=Level("bigquery_table", Link("bigquery_dataset_tables", "dataset", "tables"), own=_TABLE),
    column=Level("bigquery_column", Link("bigquery_table_columns", "table", "columns"), own=_COLUMN),
)
