"""Finds the tables that `history` is asked about, deleted ones too, and prints their histories."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from bridge.cli.assets import connected, find_assets
from bridge.cli.classifications import classifications_like
from bridge.cli.output import Output, warn
from bridge.cli.rendering import Line, Printer, change_lines
from bridge.common.errors import suggestion
from bridge.common.spreadsheet import csv_text
from bridge.common.text import counted
from bridge.config import Config
from bridge.context.report import EXIT_DONE, EXIT_FAILED, Change, Detail, plain
from bridge.graph.history import History, NoAuditLog, Revision, Subject, deleted_tables, read_histories
from bridge.graph.names import NotFound, deleted_in_scope
from bridge.graph.reader import GraphReader
from bridge.model import Scope
from bridge.model.scope import is_glob, matches
from bridge.model.spelling import respelled

CSV_HEADER = ("time_utc", "user", "table", "event", "column", "action", "what", "name", "old", "new")


class Period(NamedTuple):
    since: datetime | None
    until: datetime | None
    net: bool

    def revisions(self, history: History) -> list[Revision]:
        if self.net:
            return list(filter(None, [history.net(self.since, self.until)]))
        return list(history.revisions(self.since, self.until))


def show_history(config: Config, name: str, period: Period, patterns: Sequence[str] | None, answer: Output[Any]) -> int:
    """`patterns` name the only classifications to tell of. Returns the exit status."""
    with connected(config) as (atlas, reader):
        wanted = classifications_like(atlas.types, patterns, "--classification") if patterns else None
        found = read_histories(atlas.client, atlas.types, _subjects(config, reader, name.strip()))
    histories = [replace(item, classifications=wanted) for item in found if isinstance(item, History)]
    failures = [str(item) for item in found if isinstance(item, NoAuditLog)]
    histories = _with_the_column(histories, name) if histories else []
    nothing: list[Line] = (
        [("", f"No such change was found in {counted(len(histories), 'table')}.")] if histories else []
    )
    if wanted:
        histories = [history for history in histories if period.revisions(history) or not history.is_complete]
    summary = counted(len(histories), "table")
    if answer.format == "json":
        tables = [_as_json(history, period) for history in histories]
        answer.write(json.dumps({"tables": tables, "failures": failures}) + "\n", summary)
    elif answer.format == "csv":
        answer.write(csv_text(CSV_HEADER, (row for history in histories for row in _rows(history, period))), summary)
        warn(f"{history.subject.qualified_name}: {_lack(history)}" for history in histories if not history.is_complete)
    else:
        answer.write([line for history in histories for line in _lines(history, period)] or nothing, summary)
    Printer(sys.stderr).print(("red", f"error: {failure}") for failure in failures)
    return EXIT_FAILED if failures else EXIT_DONE


def _subjects(config: Config, reader: GraphReader, name: str) -> list[Subject]:
    """A scope's column is matched later, against the log, since it may have been dropped or renamed."""
    is_scope = any(matches(name.partition("/")[0], key) for key in config.sources)
    scope = Scope.parse(name) if is_scope else None
    column = scope.column if scope else None
    try:
        assets = find_assets(config, reader, [str(scope._replace(column=None)) if scope and column else name])
    except NotFound:
        if gone := _deleted(config, reader, scope) if scope else deleted_tables(reader.client, "DataSet", name)[:1]:
            return sorted(gone)
        raise
    pairs = ((reader[asset.table], asset.name) if asset.table else (asset, column) for asset in assets)
    live = [Subject(table.type, table.qualified_name, table.guid, pattern) for table, pattern in pairs]
    if not scope or (scope.table and not is_glob(f"{scope.source}{scope.database}{scope.table}")):
        return sorted(live)
    # The history of a live table covers the deleted ones of its name.
    taken = {respelled(subject.type, subject.qualified_name) for subject in live}
    return sorted([*live, *(gone for gone in _deleted(config, reader, scope) if gone.qualified_name not in taken)])


def _deleted(config: Config, reader: GraphReader, scope: Scope) -> list[Subject]:
    """One for each name."""
    tables = deleted_in_scope(reader, config.open_sources(config.keys_for(scope)), scope)
    by_name = {respelled(table.type, table.qualified_name): table for table in tables}
    return [Subject(table.type, name, table.guid, scope.column) for name, table in by_name.items()]


def _with_the_column(histories: list[History], name: str) -> list[History]:
    def names(history: History) -> list[str]:
        return sorted(set().union(*history.columns.values()))

    pattern = histories[0].subject.column
    chosen = [h for h in histories if pattern is None or any(matches(pattern, column) for column in names(h))]
    if not chosen:
        raise NotFound(
            f"column {name!r}, now or in the past", (), suggestion(pattern or "", names(histories[0])).strip()
        )
    return chosen


def _as_json(history: History, period: Period) -> dict[str, Any]:
    revisions = [
        {**plain(revision), **({"time": revision.time.isoformat(timespec="milliseconds")} if revision.time else {})}
        for revision in period.revisions(history)
    ]
    return {**plain(history.subject), "complete": history.is_complete, "revisions": revisions}


def _lines(history: History, period: Period) -> Iterator[Line]:
    subject, revisions = history.subject, period.revisions(history)
    yield (
        "bold",
        f"{subject.qualified_name} ({subject.type})" + (f", column {subject.column}" if subject.column else ""),
    )
    if not history.is_complete:
        yield "yellow", _lack(history)
    for revision in revisions:
        if revision.time:
            yield "cyan", f"{_time(revision.time)}  {revision.event} by {revision.user}"
        else:
            start = _time(period.since) if period.since else "the start"
            yield "cyan", f"From {start} to {_time(period.until) if period.until else 'now'}: {revision.event}"
        yield from _change_lines(revision)
    if not revisions:
        yield "", "No difference." if period.net else "No changes."


def _rows(history: History, period: Period) -> Iterator[tuple[object, ...]]:
    """One for each change, or for a revision that has none."""
    for revision in period.revisions(history):
        time = revision.time and _time(revision.time).removesuffix(" UTC")
        head = time, revision.user, history.subject.qualified_name, revision.event
        for action, what, name, column, old, new in revision.changes:
            yield *head, name if what == "column" else column, action, what, name, _flat(old), _flat(new)
        if not revision.changes:
            yield *head, *[None] * (len(CSV_HEADER) - len(head))


def _lack(history: History) -> str:
    first = datetime.fromtimestamp(history.replay.steps[0].time / 1000, UTC)
    return f"The audit log lacks older entries, so some changes are unknown. It starts at {_time(first)}."


def _change_lines(revision: Revision) -> Iterator[Line]:
    """As `plan` shows them, without its heading."""
    details = (Detail(*change[:4], _flat(change.old), _flat(change.new)) for change in revision.changes)
    return islice(change_lines(Change("change", "table", Scope(""), "", details=tuple(details))), 1, None)


def _flat(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
