"""The statements in Athena's query history that wrote something."""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from datetime import UTC
from functools import lru_cache

from bridge.common.batching import batched
from bridge.model import Cursor, Query, Reference, SourceError, Unreadable
from bridge.model.scope import is_glob, matches
from bridge.sources.athena.positions import Positions, Unfinished
from bridge.sources.athena.queries import UNFINISHED
from bridge.sources.athena.settings import BaseAthenaSettings
from bridge.sources.glue.catalog import DEFAULT_CATALOG
from bridge.sources.shared.aws import Aws, AwsError, Json, dig
from bridge.sources.shared.limiter import RateLimiter

# A query can enter the list a moment after a newer one.
OVERLAP_SECONDS = 10
# Our own queries are in the history too. Storing a cursor is a write to Atlas, so reads alone move it only this often.
MOST_READS_PASSED = 2000
PAGES_A_WINDOW = 40  # 2,000 queries, or ten seconds.

_BATCH = 50
_DAY_SECONDS = 86400
_ATTEMPTS = 3
_RETRY_SECONDS = 0.2
_LISTINGS_A_SECOND = 4  # The account's limit is 5.

_GAP = r"(?:\s++|--[^\n\r]*+|/\*.*?\*/)"
# CREATE VIEW is left out: a view's lineage comes from its present definition.
_WRITE = re.compile(
    rf"{_GAP}*+(?:explain{_GAP}++analyze{_GAP}++)?+"
    rf"(?:(?:insert|merge|update|unload)\b|create{_GAP}++(?:or{_GAP}++replace{_GAP}++)?+table\b.*?\bas\b"
    rf"|alter{_GAP}++table{_GAP}++\S++{_GAP}++rename{_GAP}++to\b)",
    re.IGNORECASE | re.DOTALL,
)
_EXECUTE = re.compile(
    rf"{_GAP}*+execute{_GAP}++(?:immediate{_GAP}*+'(?P<text>(?:[^']++|'')*+)'|\"?(?P<name>[a-z_][\w@:]{{0,255}}))",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)

Item = Query | Cursor | Unreadable
_Page = tuple[list[Json], list[Unreadable], str | None]  # Its queries, those that Athena withheld, and the next token.


def can_write(sql: str) -> bool:
    """Whether a statement can move data into a table or a path. Athena's own statement types do not tell."""
    return bool(_WRITE.match(sql))


class QueryHistory:
    def __init__(self, aws: Aws, settings: BaseAthenaSettings) -> None:
        self._aws = aws
        self._settings = settings
        self._listings = RateLimiter(_LISTINGS_A_SECOND)
        self._prepared = lru_cache(maxsize=256)(self._read_prepared)

    def includes(self, workgroup: str) -> bool:
        return any(matches(pattern, workgroup) for pattern in self._settings.history_workgroups)

    def workgroups(self) -> list[str]:
        if not any(map(is_glob, self._settings.history_workgroups)):
            return sorted(set(self._settings.history_workgroups))
        listed = (group for page in self._aws.pages("athena", "ListWorkGroups") for group in page["WorkGroups"])
        for_sql = (group["Name"] for group in listed if "spark" not in str(group.get("EngineVersion")).lower())
        return sorted(filter(self.includes, for_sql))

    def named(self, ids: Sequence[str]) -> Iterator[Query | Unreadable]:
        for batch in batched(ids, _BATCH):
            records, refused = self._records(batch)
            yield from refused
            yield from filter(
                None, (self._as_write(each) for each in records if each["Status"]["State"] == "SUCCEEDED")
            )

    def onward(self, positions: Positions, earliest: float) -> Iterator[Item]:
        """A workgroup that has no mark yet is read from `earliest` on."""
        marks = positions.marks
        starts = {name: marks[name] - OVERLAP_SECONDS if name in marks else earliest for name in self.workgroups()}
        for workgroup in starts:
            # A whole day, so that a backfill soon after arrives at the same cursor.
            marks.setdefault(workgroup, earliest // _DAY_SECONDS * _DAY_SECONDS)
        for workgroup, start in starts.items():
            try:
                if workgroup in positions.unfinished and (yield from self._resume(positions, workgroup, start)):
                    start = marks[workgroup] - OVERLAP_SECONDS
                yield from self._read(positions, workgroup, start)
            except AwsError as error:
                yield Unreadable(f"history of workgroup {workgroup}", str(error))

    def probe(self) -> str:
        workgroups = self.workgroups()
        for workgroup in workgroups:
            page = self._aws.call("athena", "ListQueryExecutions", WorkGroup=workgroup, MaxResults=1)
            if refused := self._records(page.get("QueryExecutionIds", ()))[1]:
                raise SourceError(refused[0].cause)
        return f"workgroups: {', '.join(workgroups) or 'none'}"

    def _resume(self, positions: Positions, workgroup: str, start: float) -> Generator[Item, None, bool]:
        """Finishes an earlier run's reading. False if Athena no longer takes its token."""
        try:
            yield from self._read(positions, workgroup, start, positions.unfinished[workgroup])
        except AwsError as error:
            if error.code != "InvalidRequestException":
                raise
            del positions.unfinished[workgroup]
            return False
        return True

    def _read(
        self, positions: Positions, workgroup: str, start: float, resumed: Unfinished | None = None
    ) -> Iterator[Item]:
        """Yields the writes submitted from `start` on, with a cursor after each window, and moves the mark."""
        progress = _Progress(resumed.mark if resumed else positions.marks[workgroup])
        pages = self._newest_first(workgroup, start, resumed.token if resumed else None)
        for number, (records, refused, token) in enumerate(pages, start=1):
            progress.is_complete &= not refused
            yield from refused
            for record in records:
                written = self._as_write(record)
                progress.add(_submitted(record), record["Status"]["State"] if written else None)
                if written and record["Status"]["State"] == "SUCCEEDED":
                    yield written
            if token and progress.is_complete and number % PAGES_A_WINDOW == 0:
                positions.unfinished[workgroup] = Unfinished(token, progress.mark)
                yield positions.cursor()
        had_windows = positions.unfinished.pop(workgroup, None)
        if progress.is_complete:
            positions.marks[workgroup] = progress.mark
        if had_windows:
            yield positions.cursor()

    def _newest_first(self, workgroup: str, start: float, token: str | None) -> Iterator[_Page]:
        place = {"NextToken": token} if token else {}
        pages = self._aws.pages("athena", "ListQueryExecutions", WorkGroup=workgroup, MaxResults=_BATCH, **place)
        while True:
            with self._listings.permit():
                page = next(pages)
            records, refused = self._records(page.get("QueryExecutionIds", ()))
            recent = [record for record in records if _submitted(record) >= start]
            if records and not recent:
                return
            yield recent, refused, page.get("NextToken")
            if not page.get("NextToken"):
                return

    def _records(self, ids: Sequence[str]) -> tuple[list[Json], list[Unreadable]]:
        records: list[Json] = []
        refused: Sequence[Json] = ()
        for attempt in range(_ATTEMPTS):
            if not ids:
                break
            time.sleep(attempt * _RETRY_SECONDS)
            reply = self._aws.call("athena", "BatchGetQueryExecution", QueryExecutionIds=list(ids))
            records += reply.get("QueryExecutions", ())
            refused = reply.get("UnprocessedQueryExecutionIds", ())
            ids = [one["QueryExecutionId"] for one in refused]
        return records, [
            Unreadable(f"query {one['QueryExecutionId']}", f"Athena did not return it ({one.get('ErrorCode')}).")
            for one in refused
        ]

    def _as_write(self, record: Json) -> Query | None:
        sql = self._statement(record)
        if not can_write(sql):
            return None
        catalog = dig(record, "QueryExecutionContext", "Catalog") or DEFAULT_CATALOG
        database = dig(record, "QueryExecutionContext", "Database") or "default"
        home = Reference("glue", f"{self._aws.region}:{self._aws.account}", (catalog.lower(), database.lower()))
        finished = record["Status"].get("CompletionDateTime") or record["Status"]["SubmissionDateTime"]
        return Query(sql, "athena", home, finished.astimezone(UTC))

    def _statement(self, record: Json) -> str:
        """What was run. For EXECUTE that is the prepared statement, unless it has been changed or dropped since."""
        sql = record.get("Query") or ""
        if not (execute := _EXECUTE.match(sql)):
            return sql
        if execute["text"] is not None:
            return execute["text"].replace("''", "'")
        prepared = self._prepared(record["WorkGroup"], execute["name"])
        is_same = prepared and prepared["LastModifiedTime"].timestamp() <= _submitted(record)
        return str(prepared["QueryStatement"]) if is_same else sql

    def _read_prepared(self, workgroup: str, name: str) -> Json:
        try:
            reply = self._aws.call("athena", "GetPreparedStatement", WorkGroup=workgroup, StatementName=name)
        except AwsError as error:
            if error.code == "ResourceNotFoundException":
                return {}
            raise
        return dict(reply["PreparedStatement"])


class _Progress:
    """Works out a workgroup's next mark from its queries, which come newest first."""

    def __init__(self, mark: float) -> None:
        self.is_complete = True
        self._last_write = mark
        self._last_query = mark
        self._first_running: float | None = None
        self._reads = 0  # Since the last write.

    def add(self, submitted: float, state_of_write: str | None) -> None:
        self._last_query = max(self._last_query, submitted)
        if state_of_write in UNFINISHED:
            self._first_running = min(submitted, self._first_running or submitted)
        elif state_of_write == "SUCCEEDED":
            self._last_write = max(self._last_write, submitted)
        self._reads += submitted > self._last_write

    @property
    def mark(self) -> float:
        return self._first_running or (self._last_query if self._reads > MOST_READS_PASSED else self._last_write)


def _submitted(record: Json) -> float:
    return round(float(record["Status"]["SubmissionDateTime"].timestamp()), 3)
