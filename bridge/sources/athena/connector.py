"""Asking a federated catalog's connector about one name."""

import re

from bridge.sources.shared.aws import Aws, AwsError, Json

# Athena wraps every answer of a connector in one MetadataException, so only the words tell them apart.
_MISSING = re.compile(r"not ?found|not exist|n't exist|could not find|no ?such|unknown (table|database)")
_NO_ANSWER = re.compile(r"denied|not authorized|permission|timed out|(function|secret|catalog)( \S+)?( was)? not found")


def get_database(aws: Aws, catalog: str, database: str) -> Json | None:
    """None only if the connector says that it does not exist."""
    reply = _ask(aws, "GetDatabase", catalog, DatabaseName=database)
    return reply and reply["Database"]


def get_table(aws: Aws, catalog: str, database: str, table: str) -> Json | None:
    """None only if the connector says that it does not exist."""
    reply = _ask(aws, "GetTableMetadata", catalog, DatabaseName=database, TableName=table)
    # The connectors for MySQL and PostgreSQL say it with a table that has no columns.
    return reply["TableMetadata"] if reply and reply["TableMetadata"].get("Columns") else None


def _ask(aws: Aws, operation: str, catalog: str, **names: str) -> Json | None:
    try:
        return aws.call("athena", operation, CatalogName=catalog, **names)
    except AwsError as error:
        # A name is other people's text, and must not pass for the connector's words.
        said = re.sub("|".join(rf"\b{re.escape(name)}\b" for name in names.values()), "_", str(error)).lower()
        if error.code == "MetadataException" and _MISSING.search(said) and not _NO_ANSWER.search(said):
            return None
        raise
