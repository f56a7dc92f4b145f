"""What a BigQuery audit-log entry is about. Entries are cut short at 100 KB, so only names are taken from them."""

import re
from typing import NamedTuple

from bridge.sources.bigquery.jobs import WRITING_STATEMENTS, is_scratch
from bridge.sources.bigquery.normalise import Json, dig
from bridge.sources.shared.google.names import database_name, is_family, table_name

METADATA_TYPE = "type.googleapis.com/google.cloud.audit.BigQueryAuditMetadata"
# By the key in `metadata`, not by method: DDL arrives under JobService, and expiry in the system event log.
TABLE_EVENTS = ("tableCreation", "tableChange", "tableDeletion", "tableDataChange")
ROUTINE_EVENTS = ("routineCreation", "routineChange", "routineDeletion")
DATASET_EVENTS = ("datasetCreation", "datasetChange", "datasetDeletion")

_RESOURCE = re.compile(r"projects/([^/]+)/datasets/([^/]+)(?:/(?:tables|routines)/([^/]+))?")
_JOB = re.compile(r"projects/([^/]+)/jobs/([\w-]+)")


class FinishedJob(NamedTuple):
    project: str
    location: str
    id: str


class Changed(NamedTuple):
    database: str
    table: str | None  # None for the data set itself.
    shard: str = ""  # For a family, the one that changed.


def changed_objects(entry: Json) -> list[Changed]:
    metadata = _metadata(entry)
    changed = []
    for kind in (*TABLE_EVENTS, *ROUTINE_EVENTS, *DATASET_EVENTS):
        if kind not in metadata:
            continue
        inner = dig(metadata, kind, "table", "tableName") or dig(metadata, kind, "dataset", "datasetName")
        for name in (dig(entry, "protoPayload", "resourceName"), inner):  # They differ if a table is renamed.
            match = _RESOURCE.fullmatch(str(name))
            if match and bool(match[3]) != (kind in DATASET_EVENTS):
                table = table_name(match[3]) if kind in TABLE_EVENTS else match[3]
                shard = match[3] if table and is_family(table) else ""
                changed.append(Changed(database_name(match[1], match[2]), table, shard))
    return list(dict.fromkeys(changed))


def finished_job(entry: Json) -> FinishedJob | None:
    """The job, if it succeeded and may have written something. A script's statements are read with the script."""
    metadata = _metadata(entry)
    job = dig(metadata, "jobChange", "job") or dig(metadata, "jobInsertion", "job")
    name = _JOB.fullmatch(str(dig(job, "jobName")))
    done = "DONE" in (dig(job, "jobStatus", "jobState"), dig(metadata, "jobChange", "after"))
    if not name or not done or dig(job, "jobStatus", "errorResult") or dig(job, "jobStats", "parentJobName"):
        return None
    if not _may_write(dig(job, "jobConfig", "queryConfig")):
        return None
    return FinishedJob(name[1], str(dig(entry, "resource", "labels", "location") or ""), name[2])


def _may_write(query: Json) -> bool:
    kind = str(dig(query, "statementType") or "")
    if kind == "SELECT":
        destination = _RESOURCE.fullmatch(str(query.get("destinationTable")))
        return destination is not None and not is_scratch(destination[2])
    return kind in ("", "SCRIPT", "QUERY_STATEMENT_TYPE_UNSPECIFIED", *WRITING_STATEMENTS)


def _metadata(entry: Json) -> Json:
    metadata: Json = dig(entry, "protoPayload", "metadata")
    return metadata if dig(metadata, "@type") == METADATA_TYPE else {}
