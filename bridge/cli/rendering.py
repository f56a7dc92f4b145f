"""A run's changes and its report, as text for people."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Any, TextIO

from bridge.common.text import counted, printable, shortened
from bridge.context.report import Change, Detail, Problem, Report, by_cause, release_advice

if TYPE_CHECKING:
    from rich.console import Console

Line = tuple[str, str]  # Colour and text.

_ANSI = {"green": 32, "yellow": 33, "red": 31, "cyan": 36, "bold": 1, "dim": 2}
_SIGNS = {
    "add": ("green", "+"),
    "change": ("yellow", "~"),
    "rename": ("yellow", "~"),
    "merge": ("yellow", "~"),
    "remove": ("red", "-"),
    "delete": ("red", "-"),
    "missing": ("red", "?"),
    "keep": ("dim", "="),
    "hold": ("cyan", "!"),
}
_REMARKS = {
    "missing": "missing at the source; it is deleted if it is still missing after deletes.after",
    "rename": "renamed",
    "merge": "merged",
    "keep": "kept for now, since the table was just rebuilt or a column renamed",
    "hold": "held until --allow-deletes",
}
# The report's JSON keeps its own words. People get those of Atlas's pages.
_WORDS = {"tag": "classification", "metadata": "business metadata"}
_ROWS = {
    "servers": "servers",
    "databases": "databases",
    "tables": "tables",
    "columns": "columns",
    "types": "column types",
    "tags": "classifications",
    "terms": "terms",
    "metadata": "business metadata",
    "processes": "processes",
    "column_edges": "column processes",
    "trino_entities": "Trino entities",
    "duplicates": "duplicates",
}
_CATEGORIES = {
    "ENTITY": "entity type",
    "RELATIONSHIP": "relationship type",
    "BUSINESS_METADATA": "business metadata group",
}
_VERBS = ("added", "changed", "renamed", "merged", "missing", "removed", "deleted", "kept", "held")
_TOLD_ELSEWHERE = ("databases_found", "databases_read", "tables_read", "entities_to_create")
# Any other count is a change or a gap.
_ONLY_READ = ("events_read", "events_dropped", "lineage_parsed", "lineage_statements")
_CLEARER = {
    "awaiting_their_source": "tagged entities not yet synced by another source",
    "events_dropped": "events ignored",
    "lineage_parsed": "SQL statements parsed",
    "lineage_unparsed": "SQL statements that could not be parsed",
    "lineage_statements": "statements read from query history",
    "lineage_unresolved": "tables named in lineage but not found",
    "lineage_untraced": "columns with incomplete lineage",
    "lineage_stale_tags": "propagated classifications that no lineage supports",
    "removals_postponed": "removals left to the next full sync",
    "still_missing": "entities still missing at the source",
}
LONGEST_VALUE = 80
MOST_LISTED = 20


class Printer:
    """Writes lines, in colour on a terminal unless NO_COLOR is set."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._colours = stream.isatty() and not os.environ.get("NO_COLOR")
        self._console: Console | None = None

    def print(self, lines: Iterable[Line]) -> None:
        text = "".join(f"{self._coloured(colour, printable(line))}\n" for colour, line in lines)
        if self._console:
            from rich.text import Text

            self._console.print(Text.from_ansi(text.removesuffix("\n")), soft_wrap=True)
        else:
            self._stream.write(text)
            self._stream.flush()

    @contextmanager
    def above(self, console: "Console") -> Iterator[None]:
        """While a progress line is on the same terminal, print through its console."""
        self._console = console if self._stream.isatty() else None
        try:
            yield
        finally:
            self._console = None

    def _coloured(self, colour: str, text: str) -> str:
        return f"\x1b[{_ANSI[colour]}m{text}\x1b[0m" if colour and self._colours else text


def change_lines(change: Change) -> Iterator[Line]:
    colour, sign = _SIGNS[change.action]
    remark = f": {_REMARKS[change.action]}" if change.action in _REMARKS else ""
    yield colour, f"{sign} {_subject(change)}{remark}"
    if change.kind != "process":
        yield from _detail_lines(change)


def _detail_lines(change: Change) -> Iterator[Line]:
    # A classification that columns share with their table is told once.
    tags = [detail for detail in change.details if detail.what == "tag"]
    on_table = {tag for tag in tags if tag.column is None}
    on_columns = Counter(tag._replace(column=None) for tag in tags if tag.column)
    new_columns = {detail.name for detail in change.details if detail[:2] == ("add", "column")}
    for detail in sorted(
        change.details, key=lambda detail: bool(detail.column or detail.part or detail.what == "column")
    ):
        colour, sign = _SIGNS[detail.action]
        if detail.what == "tag" and detail._replace(column=None) in on_table:
            if detail.column is None:
                also = f" (and on {counted(on_columns[detail], 'column')})" if on_columns[detail] else ""
                yield colour, f"    {sign} {_detail(detail)}{also}"
        elif detail.column in new_columns:
            yield colour, f"        {sign} {_detail(detail)}"
        elif (detail.what, change.action) != ("part", "add"):
            yield colour, f"    {sign} " + _place(detail) + _detail(detail)


def _place(detail: Detail) -> str:
    if detail.part and detail.what != "part":
        return f"{detail.part}: "
    return f"column {detail.column}: " if detail.column else ""


def _subject(change: Change) -> str:
    if change.kind == "process":  # A table has several, and a qualified name is only a hash.
        name = _value(change.details[0].name) if change.details else change.qualified_name
        return f"lineage {'of' if change.scope.table else 'in'} {change.scope}: {name}"
    if change.kind == "trino_entity":
        return f"Trino entity {change.qualified_name}"
    return f"{change.kind.replace('_', ' ')} {change.scope if change.scope.database else change.qualified_name}"


def _detail(detail: Detail) -> str:
    if detail.action == "rename":
        return f"column {detail.old} -> {detail.new}"
    remarks = [_REMARKS.get(detail.action) if detail.action != "keep" or not detail.cause else "kept", detail.cause]
    remark = f" ({': '.join(filter(None, remarks))})" if any(remarks) else ""
    if detail.what == "part":
        return f"{detail.part}{remark}"
    if detail.what == "column":
        return f"column {detail.name} {_value(detail.new or detail.old or '')}".rstrip() + remark
    kind = _WORDS.get(detail.what, detail.what)
    subject = detail.name if detail.what in ("type", "attribute") else f"{kind} {detail.name}"
    if detail.action == "change" or (detail.old and detail.new):
        return f"{subject} {_value(detail.old)} -> {_value(detail.new)}{remark}"
    value = detail.new or detail.old
    if value == "propagates":
        return f"{subject} (propagates)"
    return subject + (f" = {_value(value)}" if value else "") + remark


def _value(value: Any) -> str:
    text = "(none)" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return shortened(text, LONGEST_VALUE)


def summary_lines(report: Report) -> Iterator[Line]:
    if report.error and not report.counts:
        return
    yield from _type_lines(report)
    yield from _impact_lines(report)
    for held in report.held:
        yield "cyan", f"Held in {held.source}: {held.reason}. For example: {', '.join(map(str, held.examples))}"
    if report.held:
        yield "cyan", release_advice(report.held_count)
    counts = +report.counts
    rows = {
        name: parts
        for noun, name in _ROWS.items()
        if (parts := [f"{n:,} {verb}" for verb in _VERBS if (n := counts.pop(f"{noun}_{verb}", 0))])
    }
    others = {name: n for name, n in counts.items() if name not in _TOLD_ELSEWHERE}
    remarks = (report.error, report.failures, report.warnings, report.unfinished, report.held, report.impact)
    is_unchanged = not (rows or report.types or others.keys() - _ONLY_READ)
    # A misspelt scope or an empty file of events reads no table.
    verdict = " Atlas is up to date." if is_unchanged and counts["tables_read"] and not any(remarks) else ""
    heading = "Plan for" if report.dry_run else "Stopped after" if report.unfinished else "Synced"
    read = f"{counted(counts['tables_read'], 'table')} in {counted(counts['databases_read'], 'database')}"
    yield "bold", f"{heading} {read}, in {duration(report.seconds)}.{verdict}"
    table = rows | ({"also": [_tally(name, n) for name, n in others.items()]} if others else {})
    width = max(map(len, table), default=0)
    yield from (("", f"  {name:<{width}}  {', '.join(parts)}") for name, parts in table.items())
    if report.dry_run and rows:
        yield "", f"Nothing was written.{_estimate(report)}"


def _tally(name: str, count: int) -> str:
    """A count is named as a plural with what happened to it, such as `events_read`."""
    words = _CLEARER.get(name, name.replace("_", " "))
    singular = re.sub(r"(ie|(?<!s))s\b", lambda match: "y" if match[1] else "", words, count=1)
    return f"{count:,} {singular if count == 1 else words}"


def _estimate(report: Report) -> str:
    if not (entities := report.counts["entities_to_create"]):
        return ""
    time = f", in about {duration(report.estimated_seconds)} on a small Atlas" if report.estimated_seconds >= 1 else ""
    return f" A sync would create {entities:,} {'entity' if entities == 1 else 'entities'}{time}."


def _type_lines(report: Report) -> Iterator[Line]:
    for (new, category), changes in groupby(
        sorted(report.types, key=lambda c: (c.new, c.category)), lambda c: (c.new, c.category)
    ):
        verb = ("Would define" if new else "Would extend") if report.dry_run else ("Defined" if new else "Extended")
        names = [change.name for change in changes]
        kind = _CATEGORIES.get(category, category.lower())
        yield "green", f"{verb} {counted(len(names), kind)}: {', '.join(names)}"


def _impact_lines(report: Report) -> Iterator[Line]:
    for impact in report.impact:
        yield "red", f"Impact: {impact.scope} is {impact.change}. That affects {len(impact.dependents):,} downstream:"
        for dependent in impact.dependents[:MOST_LISTED]:
            yield "", f"    {dependent.name} ({dependent.type}, owner: {dependent.owner or 'none'})"
        if len(impact.dependents) > MOST_LISTED:
            yield "dim", f"    and {len(impact.dependents) - MOST_LISTED:,} more: see --json"


def problem_lines(report: Report) -> Iterator[Line]:
    yield from _grouped("yellow", "warning", report.warnings)
    yield from _grouped("red", "failed", report.failures)
    if report.error:
        yield "red", f"error: {report.error}"
    elif report.unfinished:
        yield "yellow", f"The run stopped with {counted(len(report.unfinished), 'scope')} left. Run it again to go on."
    if report.failed_on:
        yield "red", f"failed: the plan has changes that --fail-on {report.failed_on} does not allow"


def _grouped(colour: str, label: str, problems: list[Problem]) -> Iterator[Line]:
    """One missing permission fails every table, and is told once."""
    for cause, names in by_cause(problems).items():
        more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
        yield colour, f"{label}: {', '.join(names[:MOST_LISTED])}{more}: {cause}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
