"""Finished jobs as lineage. No I/O."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from bridge.model import Flow, Query, Reference
from bridge.sources.bigquery.normalise import Json, dig, is_legacy_sql, reference, to_flow
from bridge.sources.bigquery.storage import storage_paths
from bridge.sources.shared.google.names import BIGQUERY

# Where BigQuery itself keeps query results and the temporary tables of scripts and sessions.
_SCRATCH_DATASET = re.compile(r"_SESSION|_script[0-9a-f]+|_[0-9a-f]{32,}")
_TEMPORARY_TABLE = re.compile(r"\bTEMP(ORARY)?\s+TABLE\b|\b_SESSION\b", re.IGNORECASE)
# Views, snapshots and external tables are absent: their definitions give their lineage.
WRITING_STATEMENTS = {"INSERT", "UPDATE", "MERGE", "CREATE_TABLE_AS_SELECT", "EXPORT_DATA", "LOAD_DATA"}
_SUPPORTING_STATEMENTS = {"CREATE_TABLE", "DROP_TABLE", "TRUNCATE_TABLE"}  # They shape temporary tables.
_TRANSFERS = {"load", "copy", "extract"}


def is_scratch(dataset: str) -> bool:
    return _SCRATCH_DATASET.fullmatch(dataset) is not None


def job_id(job: Json) -> str:
    return str(job["jobReference"]["jobId"])


def created(job: Json) -> int:
    return int(job["statistics"]["creationTime"])


def is_done(job: Json) -> bool:
    return bool((dig(job, "status", "state") or job.get("state")) == "DONE")


def succeeded(job: Json) -> bool:
    failed = dig(job, "status", "errorResult") or job.get("errorResult")
    return is_done(job) and not failed and not dig(job, "configuration", "dryRun")


def is_script(job: Json) -> bool:
    return _statement_type(job) == "SCRIPT"


def is_redacted(job: Json) -> bool:
    """With `jobs.list` but not `jobs.listAll`, other people's jobs are listed without their content."""
    configuration = job.get("configuration") or {}
    if "query" in configuration:
        return configuration["query"].get("query") in (None, "REDACTED")
    kind = configuration.get("jobType", "QUERY").lower()
    return kind in ("query", *_TRANSFERS) and not configuration.keys() & _TRANSFERS


def may_write(job: Json) -> bool:
    """False for the many jobs that are not worth keeping in memory."""
    if "query" not in job["configuration"]:
        return True
    return is_script(job) or _writes(job) or _statement_type(job) in _SUPPORTING_STATEMENTS


def without_plan(job: Json) -> Json:
    """A query's plan and timeline are most of its size."""
    query = dig(job, "statistics", "query") or {}
    needed = {key: query[key] for key in ("statementType", "referencedTables") if key in query}
    return {**job, "statistics": {**job["statistics"], "query": needed}}


def lineage(jobs: Iterable[Json]) -> Iterator[Flow | Query]:
    """Statements of one script or session become one Query, so that they join through its temporary tables."""
    scripts: dict[tuple[str, Reference], list[Json]] = {}
    for job in sorted(jobs, key=created):
        if not succeeded(job) or is_script(job) or not may_write(job):
            continue
        if "query" not in job["configuration"]:
            yield from _transfer(job)
        elif (group := _group(job)) and _statement_type(job) != "SELECT":
            scripts.setdefault((group, _home(job)), []).append(job)
        elif _writes(job):
            yield from _statement(job)
    for statements in scripts.values():
        writers = list(filter(_writes, statements))
        if writers and any(_TEMPORARY_TABLE.search(_sql(job)) for job in statements):
            yield _script(statements)
        else:  # Apart, a statement that cannot be parsed costs only itself.
            for job in writers:
                yield from _statement(job)


def _sql(job: Json) -> str:
    return str(job["configuration"]["query"]["query"])


def _statement_type(job: Json) -> str | None:
    kind: str | None = dig(job, "statistics", "query", "statementType")
    return kind


def _group(job: Json) -> str | None:
    group: str | None = dig(job, "statistics", "sessionInfo", "sessionId") or dig(job, "statistics", "parentJobId")
    return group


def _writes(job: Json) -> bool:
    kind = _statement_type(job)
    return _destination(job) is not None if kind == "SELECT" else kind is None or kind in WRITING_STATEMENTS


def _lasting_tables(tables: Iterable[Json | None]) -> tuple[Reference, ...]:
    return tuple(sorted({reference(table) for table in tables if table and not is_scratch(table["datasetId"])}))


def _destination(job: Json) -> Reference | None:
    return next(iter(_lasting_tables([job["configuration"]["query"].get("destinationTable")])), None)


def _home(job: Json) -> Reference:
    default = job["configuration"]["query"].get("defaultDataset") or {}
    project = default.get("projectId") or job["jobReference"]["projectId"]
    return Reference(BIGQUERY, "", (project, default["datasetId"]) if "datasetId" in default else (project,))


def _ended(job: Json) -> datetime:
    return datetime.fromtimestamp(int(job["statistics"].get("endTime") or created(job)) / 1000, UTC)


def _statement(job: Json) -> Iterator[Flow | Query]:
    query = job["configuration"]["query"]
    destination = _destination(job)
    read = _lasting_tables(dig(job, "statistics", "query", "referencedTables") or ())
    inputs = tuple(table for table in read if table != destination)
    if _statement_type(job) == "SELECT" and is_legacy_sql(query["query"], query.get("useLegacySql")):
        if inputs and destination:
            yield to_flow("QUERY", inputs, (destination,))._replace(ran_at=_ended(job))
    else:
        yield Query(query["query"], "bigquery", _home(job), _ended(job), destination, inputs)


def _script(statements: list[Json]) -> Query:
    # A loop repeats its statements, as often as the data asks. The last repeat sees all that came before.
    texts = dict.fromkeys(_sql(job).rstrip("; \t\r\n") for job in reversed(statements))
    # The semicolon has a line of its own because a statement may end in a comment.
    return Query("\n;\n".join(reversed(texts)), "bigquery", _home(statements[0]), _ended(statements[-1]))


def _transfer(job: Json) -> Iterator[Flow]:
    configuration = job["configuration"]
    if load := configuration.get("load"):
        operation = "LOAD"
        inputs = storage_paths(load.get("sourceUris") or ())
        outputs = _lasting_tables([load.get("destinationTable")])
    elif copy := configuration.get("copy"):
        if copy.get("operationType") in ("SNAPSHOT", "CLONE"):  # The table's own definition says so.
            return
        operation = "COPY"
        inputs = _lasting_tables([copy.get("sourceTable"), *copy.get("sourceTables", ())])
        outputs = _lasting_tables([copy.get("destinationTable")])
    else:
        extract = configuration.get("extract") or {}
        operation = "EXTRACT"
        inputs = _lasting_tables([extract.get("sourceTable")])
        outputs = storage_paths(extract.get("destinationUris") or [extract.get("destinationUri", "")])
    inputs = tuple(source for source in inputs if source not in outputs)
    if inputs and outputs:
        yield to_flow(operation, inputs, outputs)._replace(ran_at=_ended(job))
