"""Finds the statements that filled a session's temporary tables before the jobs in hand were run."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from bridge.sources.bigquery import jobs
from bridge.sources.bigquery.normalise import Json, dig

LONGEST_IDLE_MS = 24 * 3600 * 1000  # BigQuery ends a session that has been idle for this long.
_CREATES = re.compile(r"\bCREATE\s+(OR\s+REPLACE\s+)?(TEMP(ORARY)?\s+TABLE|TABLE\s+`?_SESSION)\b", re.IGNORECASE)

Before = Callable[[str, str, int, int], Iterable[Json]]  # (project, session, start, end), newest first.


def earlier_statements(statements: Iterable[Json], before: Before) -> Iterator[Json]:
    """Oldest first. A session whose statements create all the temporary tables that they read costs no call."""
    sessions: defaultdict[str, list[Json]] = defaultdict(list)
    for job in statements:
        if session := dig(job, "statistics", "sessionInfo", "sessionId"):
            sessions[session].append(job)
    for session, known in sessions.items():
        if not (any(map(_may_write_for_good, known)) and _lacks_tables(known)):
            continue
        first, found = min(map(jobs.created, known)), list[Json]()
        for job in before(known[0]["jobReference"]["projectId"], session, first - LONGEST_IDLE_MS, first - 1):
            if _creates(job) or _fills(job):
                found.append(job)
                if not _lacks_tables([*known, *found]):
                    break
        yield from reversed(found)


def _lacks_tables(statements: Sequence[Json]) -> bool:
    """Jobs name a temporary table otherwise than SQL does, so those read and those created are only counted."""
    read = (dig(job, "statistics", "query", "referencedTables") or () for job in statements)
    created = {dig(job, "configuration", "query", "query") for job in statements if _creates(job)}
    return len(_temporary(table for tables in read for table in tables)) > len(created)


def _temporary(tables: Iterable[Json | None]) -> set[str]:
    return {table["tableId"] for table in tables if table and jobs.is_scratch(table["datasetId"])}


def _creates(job: Json) -> bool:
    return not jobs.is_script(job) and bool(_CREATES.search(dig(job, "configuration", "query", "query") or ""))


def _may_write_for_good(job: Json) -> bool:
    """Most sessions only explore, and are not worth a search through the day's jobs."""
    kind = dig(job, "statistics", "query", "statementType")
    destination = dig(job, "configuration", "query", "destinationTable")
    return not (_creates(job) or _temporary([destination])) and bool(destination or kind in jobs.WRITING_STATEMENTS)


def _fills(job: Json) -> bool:
    is_write = dig(job, "statistics", "query", "statementType") in jobs.WRITING_STATEMENTS
    return is_write and bool(_temporary([dig(job, "configuration", "query", "destinationTable")]))
