"""What a run has to tell, as JSON and as text. It does no I/O."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from bridge.common.secrets import redact
from bridge.common.text import counted, printable, shortened
from bridge.context.report import Change, Dependent, Detail, Held, Report, by_cause, plain, release_advice
from bridge.model import Scope

FORMAT = 1
MOST_NOTICES = 1000
MOST_DEPENDENTS = 20
DEPENDENTS_IN_TEXT = 3
LONGEST_VALUE = 200
LONGEST_CAUSE = 500

Topic = Literal["failed", "held", "breaking", "classification"]
_HEADINGS: dict[Topic, str] = {
    "failed": "Failures",
    "held": "Held deletes and removals",
    "breaking": "Breaking changes",
    "classification": "Classifications",
}
_NOUNS = {
    "failed": "failure",
    "held": "held delete",
    "breaking": "breaking change",
    "classification": "classification change",
}
_TABLE_CHANGES = {"missing": "missing at the source", "delete": "deleted", "rename": "renamed"}
_TAG_CHANGES = {"add": "added", "change": "changed", "remove": "removed"}


class Notice(NamedTuple):
    topic: Topic
    scope: str
    change: str
    link: str | None = None
    classification: str | None = None
    weight: int = 1  # How many changes it stands for.
    downstream: tuple[Dependent, ...] = ()


@dataclass(frozen=True)
class Digest:
    totals: Counter[Topic]  # Of the whole run, however few notices fit a message.
    notices: Sequence[Notice]
    left_out: int = 0

    @classmethod
    def of(cls, notices: Iterable[Notice]) -> "Digest":
        """What needs a decision comes first, then what has the most downstream, since the end may be cut off."""
        order = list(_HEADINGS)
        ranked = sorted(notices, key=lambda notice: (order.index(notice.topic), -len(notice.downstream), notice.scope))
        totals: Counter[Topic] = Counter()
        for notice in ranked:
            totals[notice.topic] += notice.weight
        return cls(totals, ranked).first(MOST_NOTICES)

    def first(self, count: int) -> "Digest":
        return replace(self, notices=self.notices[:count], left_out=self.left_out + len(self.notices[count:]))

    def within(self, limit: int, render: Callable[["Digest"], str]) -> str:
        """The rendering with the most notices that fits in `limit` bytes."""
        counts = range(1, len(self.notices) + 1)
        return render(self.first(bisect_right(counts, limit, key=lambda n: len(render(self.first(n)).encode()))))

    @property
    def headline(self) -> str:
        """It holds no names, so it is safe in a subject line."""
        parts = (counted(count, _NOUNS[topic]) for topic, count in self.totals.items())
        return f"atlas-bridge: {', '.join(parts)}"

    def text(self) -> str:
        lines = []
        for topic, heading in _HEADINGS.items():
            if notices := [notice for notice in self.notices if notice.topic == topic]:
                lines += [f"{heading}:", *(line for notice in notices for line in _lines(notice))]
        if self.left_out:
            lines.append(f"and {self.left_out:,} more, which do not fit this message")
        return "\n".join(map(printable, lines))

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "summary": self.headline,
            "totals": {topic: self.totals[topic] for topic in _HEADINGS},
            "notices": [_as_json(notice) for notice in self.notices],
            "left_out": self.left_out,
        }


def failure_notices(report: Report) -> Iterator[Notice]:
    """One missing permission fails every table, and is told once."""
    if report.error:
        yield Notice("failed", "the run", shortened(str(report.error), LONGEST_CAUSE))
    elif report.unfinished:
        yield Notice("failed", "the run", f"stopped with {counted(len(report.unfinished), 'scope')} left")
    for cause, scopes in by_cause(report.failures).items():
        more = f" (and {len(scopes) - 1:,} more with this cause)" if len(scopes) > 1 else ""
        yield Notice("failed", scopes[0], shortened(cause, LONGEST_CAUSE) + more, weight=len(scopes))


def held_notices(held: Sequence[Held]) -> Iterator[Notice]:
    remedy = release_advice(sum(item.count for item in held))
    for item in held:
        examples = ", ".join(map(_short, item.examples))
        yield Notice("held", item.source, f"{item.reason}. For example: {examples}. {remedy}", weight=item.count)


def breaking_notices(
    change: Change, link: str | None, downstream: Mapping[Scope, Sequence[Dependent]]
) -> Iterator[Notice]:
    def notice(column: str | None, text: str) -> Notice:
        scope = change.scope._replace(column=column)
        return Notice("breaking", str(scope), text, link, downstream=tuple(dict.fromkeys(downstream.get(scope, ()))))

    if change.action in _TABLE_CHANGES:
        yield notice(None, _TABLE_CHANGES[change.action])
    for detail in change.breaking:
        column, text = detail.breakage(_short)
        yield notice(
            column, "dropped at the source, but its delete in Atlas is held" if detail.action == "hold" else text
        )


def classification_notices(change: Change, link: str | None, is_chosen: Callable[[str], bool]) -> Iterator[Notice]:
    """One that columns share with their table is told once."""
    details = [d for d in change.details if d.what == "tag" and d.action in _TAG_CHANGES and is_chosen(d.name)]
    on_table = {detail for detail in details if detail.column is None}
    on_columns = Counter(detail._replace(column=None) for detail in details if detail.column)
    for detail in details:
        if detail.column is None or detail._replace(column=None) not in on_table:
            count = on_columns[detail]
            text = _tag_change(detail) + (f", also on {count:,} of its columns" if count else "")
            yield Notice("classification", str(change.scope._replace(column=detail.column)), text, link, detail.name)


def _tag_change(detail: Detail) -> str:
    text = f"{detail.name} {_TAG_CHANGES[detail.action]}"
    if detail.action == "change":
        return f"{text} from {_short(detail.old or 'no value')} to {_short(detail.new or 'no value')}"
    return f"{text} ({_short(detail.new)})" if detail.new else text


def _lines(notice: Notice) -> Iterator[str]:
    yield f"- {_short(notice.scope)}: {notice.change}"
    if notice.downstream:
        shown = notice.downstream[:DEPENDENTS_IN_TEXT]
        names = (_short(item.name) + (f" (owner: {_short(item.owner)})" if item.owner else "") for item in shown)
        rest = len(notice.downstream) - len(shown)
        yield f"    downstream: {', '.join(names)}" + (f" and {rest:,} more" if rest else "")


def _as_json(notice: Notice) -> dict[str, Any]:
    values: dict[str, Any] = plain(notice._replace(downstream=notice.downstream[:MOST_DEPENDENTS]))
    values["count"] = values.pop("weight")
    return {**values, "downstream_count": len(notice.downstream)}


def _short(value: object) -> str:
    return shortened(redact(str(value)), LONGEST_VALUE)
