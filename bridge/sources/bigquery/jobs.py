"""Finished jobs as lineage. No I/O."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from bridge.model import Flow, Query, Reference
from bridge.sources.bigquery.normalise import Json, dig, is_legacy_sql, reference, to_flow
from bridge.sources.bigquery.storage import storage_paths
from bridge.sources.bigquery.variables import plain_variables
from bridge.sources.shared.google.names import BIGQUERY, table_name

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
    in_order = sorted(jobs, key=created)
    variables = {job_id(job): plain_variables(_sql(job)) for job in in_order if is_script(job)}
    for job in in_order:
        if not succeeded(job) or is_script(job) or not may_write(job):
            continue
        if "query" not in job["configuration"]:
            yield from _transfer(job)
        elif (group := _group(job)) and _statement_type(job) != "SELECT":
            scripts.setdefault((group, _home(job)), []).append(job)
        elif _writes(job):
            yield from _statement(job)
    for statements in scripts.values():
        queries = [_query(job, variables.get(dig(job, "statistics", "parentJobId"), ())) for job in statements]
        writers = [query for job, query in zip(statements, queries, strict=True) if _writes(job)]
        if writers and any(_TEMPORARY_TABLE.search(query.sql) for query in queries):
            yield _script(queries)
        else:
            yield from writers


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
    query = _query(job)
    uses_legacy_sql = job["configuration"]["query"].get("useLegacySql")
    if _statement_type(job) != "SELECT" or not is_legacy_sql(query.sql, uses_legacy_sql):
        yield query
    elif (inputs := _inputs(job, _referenced(job))) and query.destination:
        yield to_flow("QUERY", inputs, (query.destination,))._replace(ran_at=query.ran_at)


def _referenced(job: Json) -> list[Json]:
    tables = dig(job, "statistics", "query", "referencedTables") or ()
    return [table for table in tables if "INFORMATION_SCHEMA" not in f"{table['datasetId']}.{table['tableId']}".upper()]


def _inputs(job: Json, referenced: Iterable[Json]) -> tuple[Reference, ...]:
    destination = _destination(job)
    return tuple(table for table in _lasting_tables(referenced) if table != destination)


def _query(job: Json, variables: tuple[str, ...] = ()) -> Query:
    # A wildcard may be listed as it was written. It is then found again in the SQL.
    inputs = _inputs(job, (table for table in _referenced(job) if "*" not in table["tableId"]))
    query = Query(_sql(job), "bigquery", _home(job), _ended(job), _destination(job), inputs, variables=variables)
    return query._replace(overwrites=_overwrites(job["configuration"]["query"]))


def _script(queries: list[Query]) -> Query:
    # A loop repeats its statements, as often as the data asks. The last repeat sees all that came before.
    last: dict[str, Query] = {}
    for query in reversed(queries):
        last.setdefault(query.sql.rstrip("; \t\r\n"), query._replace(ran_at=None))
    # The semicolon has a line of its own because a statement may end in a comment.
    script = Query("\n;\n".join(reversed(last)), "bigquery", queries[0].home, queries[-1].ran_at)
    variables = tuple(sorted({name for query in queries for name in query.variables}))
    return script._replace(variables=variables, statements=tuple(reversed(last.values())))


def _overwrites(configuration: Json) -> bool:
    """A partition or a date shard is only a part of its table."""
    table_id = dig(configuration, "destinationTable", "tableId")
    is_whole = bool(table_id) and table_name(table_id) == table_id
    return is_whole and configuration.get("writeDisposition") in ("WRITE_TRUNCATE", "WRITE_TRUNCATE_DATA")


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
    others = tuple(source for source in inputs if source not in outputs)
    if others and outputs:
        # What a load brings may be what was extracted from the table before, so only a copy counts as overwriting.
        overwrites = operation == "COPY" and others == inputs and _overwrites(configuration["copy"])
        yield to_flow(operation, others, outputs)._replace(ran_at=_ended(job), overwrites=overwrites)
