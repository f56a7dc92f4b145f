"""Running one query in Athena and reading its rows."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from bridge.model import SourceError
from bridge.sources.athena.settings import BaseAthenaSettings
from bridge.sources.shared.aws import Aws, AwsError, Json
from bridge.sql.masking import mask_credentials

Row = tuple[str | None, ...]

UNFINISHED = ("QUEUED", "RUNNING")
_ATTEMPTS = 2
_FIRST_WAIT_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 1.0
_ROWS_A_PAGE = 1000
_LONGEST_REASON = 400


class QueryFailed(SourceError):
    """Athena ran the query and it failed, perhaps because of one table."""


class Queries:
    def __init__(self, aws: Aws, settings: BaseAthenaSettings, catalog: str) -> None:
        self._catalog = catalog
        self._aws = aws
        self._settings = settings

    def rows(self, sql: str) -> list[Row]:
        """Every row of a SELECT, or a SourceError; never some of them."""
        return list(self.stream(sql))

    def stream(self, sql: str, rows_a_page: int = _ROWS_A_PAGE) -> Iterator[Row]:
        """The query runs at once, and its rows are fetched as they are used."""
        for _ in range(_ATTEMPTS):
            query_id = self._start(sql)
            status = self._wait(query_id)
            if status["State"] == "SUCCEEDED":
                return self._results(query_id, rows_a_page)
            if not status.get("AthenaError", {}).get("Retryable"):
                break
        reason = mask_credentials(status.get("StateChangeReason") or "no reason was given")[:_LONGEST_REASON]
        if status["State"] == "FAILED":
            raise QueryFailed(f"Athena's query failed: {reason}")
        raise SourceError(f"Athena's query was cancelled: {reason}")

    def _start(self, sql: str) -> str:
        request: dict[str, Any] = {
            "QueryString": sql,
            "WorkGroup": self._settings.workgroup,
            "QueryExecutionContext": {"Catalog": self._catalog},
        }
        if self._settings.output_location:
            request["ResultConfiguration"] = {"OutputLocation": self._settings.output_location}
        try:
            return str(self._aws.call("athena", "StartQueryExecution", **request)["QueryExecutionId"])
        except AwsError as error:
            if "no output location" in str(error).lower():
                raise SourceError(
                    f"The workgroup {self._settings.workgroup} has no place for query results. "
                    "Set `output_location`, or choose another `workgroup`."
                ) from None
            raise

    def _wait(self, query_id: str) -> Json:
        timeout = self._settings.query_timeout.total_seconds()
        deadline, wait = time.monotonic() + timeout, _FIRST_WAIT_SECONDS
        while True:
            time.sleep(wait)
            reply = self._aws.call("athena", "GetQueryExecution", QueryExecutionId=query_id)
            status: Json = reply["QueryExecution"]["Status"]
            if status["State"] not in UNFINISHED:
                return status
            if time.monotonic() > deadline:
                with suppress(AwsError):
                    self._aws.call("athena", "StopQueryExecution", QueryExecutionId=query_id)
                raise SourceError(
                    f"Athena's query was still {status['State'].lower()} after {timeout:g} s. "
                    "Raise `query_timeout`, or use a less busy `workgroup`."
                )
            wait = min(wait * 1.5, _LONGEST_WAIT_SECONDS)

    def _results(self, query_id: str, rows_a_page: int) -> Iterator[Row]:
        pages = self._aws.pages("athena", "GetQueryResults", QueryExecutionId=query_id, MaxResults=rows_a_page)
        rows = (row for page in pages for row in page["ResultSet"]["Rows"])
        # Only the first page starts with the column names.
        return (tuple(cell.get("VarCharValue") for cell in row["Data"]) for row in islice(rows, 1, None))
