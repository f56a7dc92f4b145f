"""Glue's own lineage: the OpenLineage events of Glue and EMR jobs, which AWS can keep in a table that Athena reads.

`GetLineageNode` has the same facts, but no listing: it would cost calls for every table on every run.
"""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, TypeGuard

from bridge.common.batching import batched
from bridge.model import Cursor, Flow, Reference, SourceError, Unreadable
from bridge.sources.athena.positions import LINEAGE_TABLE, Positions
from bridge.sources.athena.queries import Queries, Row
from bridge.sources.athena.settings import LINEAGE_BUCKET, BaseAthenaSettings
from bridge.sources.glue.catalog import S3_TABLES, child
from bridge.sources.glue.s3_tables import bucket_in, table_at
from bridge.sources.openlineage.events import Event, is_openlineage
from bridge.sources.openlineage.files import checked
from bridge.sources.openlineage.runs import Runs
from bridge.sources.shared.aws import Aws

LATE_SECONDS = 3600  # An event takes about five minutes to reach the table.
DAY_SECONDS = 86400  # The table is partitioned by day.
EVENTS_AT_ONCE = 1000
_ROWS_A_PAGE = 100  # An event has up to 300 KB.
_TABLE = '"lineage"."events"'
_DRAWN_BY_GLUE_SOURCE = ("glue_manual.", "glue_crawler.")
_NO_EVENTS = f"No column of {_TABLE} holds a whole OpenLineage event. Set `catalog_lineage: false`."


class CatalogLineage:
    def __init__(self, aws: Aws, settings: BaseAthenaSettings) -> None:
        self._queries = Queries(aws, settings, S3_TABLES + LINEAGE_BUCKET)
        self._table_at = cache(partial(table_at, aws))

    def onward(self, positions: Positions, earliest: float) -> Iterator[Flow | Cursor | Unreadable]:
        """A day at a time, with a cursor after each. A day without events costs no query."""
        mark = positions.marks.get(LINEAGE_TABLE)
        try:
            yield from self._read(positions, mark - LATE_SECONDS if mark else earliest)
        except SourceError as error:
            yield Unreadable("Glue's lineage table", str(error))

    def _read(self, positions: Positions, start: float) -> Iterator[Flow | Cursor | Unreadable]:
        runs, read_to = Runs(), 0.0
        for first, last in self._days(start):
            # What a run or a Spark application said the day before adds up with what it says now.
            window = _between(max(first - DAY_SECONDS, read_to), last)
            read_to = last + 1
            for events in batched(
                self._events(f"SELECT * FROM {_TABLE} WHERE {window} ORDER BY event_time"), EVENTS_AT_ONCE
            ):
                yield from (event for event in events if isinstance(event, Unreadable))
                added = [(runs.add(event), event.event_time.timestamp()) for event in events if _is_wanted(event)]
                yield from runs.flows(run_id for run_id, moment in added if moment >= first)
                runs.trim()
            positions.marks[LINEAGE_TABLE] = max(last, positions.marks.get(LINEAGE_TABLE, 0))
            yield positions.cursor()

    def probe(self) -> str:
        now = time.time()
        sql = f"SELECT * FROM {_TABLE} WHERE {_between(now - 7 * DAY_SECONDS, now)} LIMIT 20"
        count = sum(isinstance(event, Event) for event in self._events(sql))
        return "Its events can be read." if count else "No event has arrived in the last 7 days."

    def _days(self, start: float) -> list[tuple[float, float]]:
        """The times of each day's first and last event. One that is dated ahead waits for its time."""
        seconds = "CAST(floor(to_unixtime(event_time)) AS bigint)"
        rows = self._queries.rows(
            f"SELECT min({seconds}), max({seconds}) FROM {_TABLE} WHERE {_between(start, time.time())} "
            f"GROUP BY {seconds} / {DAY_SECONDS} ORDER BY 1"
        )
        return [(float(first or 0), float(last or 0)) for first, last in rows]

    def _events(self, sql: str) -> Iterator[Event | Unreadable]:
        has_events, others = False, 0
        for row in self._queries.stream(sql, _ROWS_A_PAGE):
            if decoded := self._event_in(row):
                has_events = True
                yield checked(decoded, "an event in Glue's lineage table")
            else:
                others += 1
        if others and not has_events:
            raise SourceError(_NO_EVENTS)
        if others:
            yield Unreadable("Glue's lineage table", f"{others:,} of its rows hold no OpenLineage event.")

    def _event_in(self, row: Row) -> object:
        """The event is found by its content, so that nothing depends on the name of its column."""
        for cell in row:
            if cell and cell.lstrip().startswith("{"):
                try:
                    decoded = json.loads(cell, object_hook=self._named_as_in_glue)
                except (ValueError, RecursionError):  # Athena writes a row or a map in braces too.
                    continue
                if is_openlineage(decoded):
                    return decoded
        return None

    def _named_as_in_glue(self, value: dict[str, Any]) -> dict[str, Any]:
        namespace, name = value.get("namespace"), value.get("name")
        if not (isinstance(namespace, str) and isinstance(name, str) and ":s3tables:" in namespace + name):
            return value
        table = self._s3_table(namespace, name)
        if table is None:
            return value
        return {**value, "namespace": f"arn:aws:glue:{table.place}", "name": "/".join(("table", *table.path))}

    def _s3_table(self, namespace: str, name: str) -> Reference | None:
        """From its ARN, whole or divided between the two, or from its bucket's ARN and `namespace.table`."""
        for text in (name, f"{namespace}/{name}", f"{namespace}:{name}", namespace):
            match bucket_in(text):
                case (Reference() as bucket, str(arn)):
                    return self._table_at(bucket, arn)
                case (Reference() as bucket, None) if "." in name:
                    return child(bucket, *name.lower().split(".")[-2:])
        return None


def _is_wanted(event: Event | Unreadable) -> TypeGuard[Event]:
    return isinstance(event, Event) and not (event.job and event.job.name.startswith(_DRAWN_BY_GLUE_SOURCE))


def _between(first: float, last: float) -> str:
    """From the start of the second `first` to the end of the second `last`."""
    start, end = (
        datetime.fromtimestamp(int(moment), UTC).strftime("%Y-%m-%d %H:%M:%S") for moment in (first, last + 1)
    )
    return f"event_time >= TIMESTAMP '{start} UTC' AND event_time < TIMESTAMP '{end} UTC'"
