"""Statements from system.query_log that filled a table from others, or renamed one."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from bridge.model import Cursor, Query
from bridge.sources.base import History
from bridge.sources.clickhouse.lineage import SYSTEM
from bridge.sources.clickhouse.server import UNKNOWN_TABLE, QueryError, Server
from bridge.sources.clickhouse.settings import BaseClickHouseSettings

PAGE_SIZE = 1000
OVERLAP = timedelta(minutes=2)  # Each replica flushes its log in its own time, so an older entry can still turn up.
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)

# Views are left out, along with what their refreshes write: their definitions say the same and stay true.
_PAGE = """
    SELECT toUnixTimestamp64Micro(event_time_microseconds) AS finished, query_id, current_database, query
    FROM {log}
    WHERE event_date >= toDate(toDateTime(intDiv({{time:Int64}}, 1000000)))
      AND (finished, query_id) > ({{time:Int64}}, {{id:String}})
      AND type = 'QueryFinish' AND is_initial_query AND query_kind IN ('Insert', 'Create', 'Rename')
      AND hasAny(databases, {{databases:Array(String)}})
      AND match(query, {{copies:String}}) AND NOT match(query, {{views:String}})
    ORDER BY finished, query_id LIMIT {{size:UInt32}}"""
_COPIES = r"(?i)\b(?:SELECT|RENAME\s+TABLE|EXCHANGE\s+TABLES)\b"
_VIEWS = (
    r"(?is)^(?:\s|--[^\n]*\n|/\*.*?\*/)*(?:CREATE|ATTACH)\s+(?:OR\s+REPLACE\s+)?(?:\w+\s+)?(?:VIEW|DICTIONARY)\s"
    r"|`\.(?:tmp\.)?inner"
)


class QueryLog:
    def __init__(self, server: Server, settings: BaseClickHouseSettings) -> None:
        self._server = server
        self._settings = settings
        self._log = "clusterAllReplicas({cluster:String}, system.query_log)" if settings.cluster else "system.query_log"

    def read(self, history: History, databases: list[str]) -> Iterator[Query | Cursor]:
        stored = _time_in(history.cursor)
        start = history.since or (stored - OVERLAP if stored else datetime.now(UTC) - self._settings.job_lookback)
        time, query_id = max(start - _EPOCH, timedelta()) // _MICROSECOND, ""
        while page := self._page(databases, time, query_id, PAGE_SIZE):
            for finished, _, database, sql in page:
                yield Query(sql, SYSTEM, self._settings.reference(SYSTEM, database), _EPOCH + finished * _MICROSECOND)
            time, query_id = page[-1][:2]
            reached = _EPOCH + time * _MICROSECOND
            if not stored or reached > stored:
                yield Cursor(reached.isoformat())
            if len(page) < PAGE_SIZE:
                break

    def probe(self) -> str | None:
        now = (datetime.now(UTC) - _EPOCH) // _MICROSECOND
        return "the server keeps no query log" if self._page([], now, "", 1) is None else None

    def _page(self, databases: list[str], time: int, query_id: str, size: int) -> Sequence[Sequence[Any]] | None:
        try:
            return self._server.select(
                _PAGE.format(log=self._log),
                cluster=self._settings.cluster or "",
                databases=databases,
                time=time,
                id=query_id,
                size=size,
                copies=_COPIES,
                views=_VIEWS,
            )
        except QueryError as error:
            if error.code == UNKNOWN_TABLE and not self._settings.cluster:  # It is off, or nothing is flushed yet.
                return None
            raise


def _time_in(cursor: str | None) -> datetime | None:
    """A cursor that someone has edited in Atlas counts as none."""
    try:
        return datetime.fromisoformat(cursor or "").astimezone(UTC)
    except ValueError:
        return None
