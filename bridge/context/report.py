"""What a run did, or would do."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from bridge.atlas.errors import AtlasBusy, AtlasUnavailable
from bridge.atlas.typedefs import TypeChange
from bridge.common.errors import NotGranted, UnreadableTarget, describe
from bridge.common.secrets import redact
from bridge.model import BridgeError, Scope
from bridge.sql.widening import is_widening

log = logging.getLogger("bridge.sync")

EXIT_DONE, EXIT_FAILED, EXIT_HELD = 0, 1, 3
ENTITIES_PER_SECOND = 300  # A first load on a 2-core Atlas: see docs/performance.md.
_PAST = {"add": "added", "change": "changed", "rename": "renamed", "remove": "removed", "delete": "deleted"}
_PAST |= {"missing": "missing", "merge": "merged", "keep": "kept", "hold": "held"}
_PLURALS = {
    "database": "databases",
    "server": "servers",
    "process": "processes",
    "term": "terms",
    "duplicate": "duplicates",
    "trino_entity": "trino_entities",
}
_COUNTED_DETAILS = {"column": "columns", "type": "types", "tag": "tags", "term": "terms", "metadata": "metadata"}


class Stopped(Exception):
    """The run was asked to stop, or Atlas has become unusable."""


class Detail(NamedTuple):
    """One difference inside a table or database."""

    action: Literal["add", "change", "rename", "remove", "keep", "hold"]
    what: str  # column, part, type, attribute, tag, term or metadata
    name: str
    column: str | None = None  # The column that it is on.
    old: Any = None
    new: Any = None
    guid: str | None = None  # Of a column that is dropped or retyped.
    cause: str | None = None  # Why a classification from upstream is kept or lost.
    part: str | None = None  # The storage descriptor, index or other part that it is, or is on.

    @property
    def is_breaking(self) -> bool:
        """Whether it can break a reader downstream."""
        if self.what == "type":
            return not is_widening(self.old, self.new)
        return self.what == "column" and self.action in ("remove", "rename", "hold")

    def breakage(self, show: Callable[[Any], str] = str) -> tuple[str | None, str]:
        """For a breaking detail, the column's earlier name and what has become of it."""
        if self.what == "type":
            return self.column, f"retyped from {show(self.old)} to {show(self.new)}"
        return (self.old, f"renamed to {show(self.new)}") if self.action == "rename" else (self.name, "dropped")


class Change(NamedTuple):
    action: Literal["add", "change", "rename", "missing", "delete", "merge"]
    kind: str  # database, table, view, process, ...
    scope: Scope
    qualified_name: str
    guid: str | None = None
    details: tuple[Detail, ...] = ()

    @property
    def breaking(self) -> tuple[Detail, ...]:
        return tuple(detail for detail in self.details if detail.is_breaking)

    @property
    def breaks(self) -> bool:
        is_table = self.scope.table is not None and self.kind not in ("process", "trino_entity")
        return is_table and (self.action in ("missing", "delete", "rename") or bool(self.breaking))

    @property
    def counted_as(self) -> Iterator[str]:
        """The names of the counts that it adds to."""
        if self.action != "change" or any(detail.action not in ("keep", "hold") for detail in self.details):
            yield f"{_PLURALS.get(self.kind, 'tables')}_{_PAST[self.action]}"
        counted = (detail for detail in self.details if detail.what in _COUNTED_DETAILS)
        yield from (f"{_COUNTED_DETAILS[detail.what]}_{_PAST[detail.action]}" for detail in counted)


class Problem(NamedTuple):
    scope: Scope
    cause: str


class Held(NamedTuple):
    """Deletes or removals that wait for `--allow-deletes`."""

    source: str
    count: int  # type: ignore[assignment]
    reason: str
    examples: tuple[Scope, ...]


class Dependent(NamedTuple):
    name: str  # Its qualified name.
    type: str
    owner: str | None
    distance: int


class Impact(NamedTuple):
    """What lies downstream of a breaking change."""

    scope: Scope
    change: str  # Such as "dropped" or "retyped from int to string".
    dependents: tuple[Dependent, ...]


@dataclass
class Report:
    dry_run: bool = False
    # tables_read, tables_added, columns_removed, tags_added, ...: see docs/sync.md.
    counts: Counter[str] = field(default_factory=Counter)
    changes: list[Change] = field(default_factory=list)
    types: list[TypeChange] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    impact: list[Impact] = field(default_factory=list)
    failures: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    unfinished: list[Scope] = field(default_factory=list)  # Not reached, because the run was stopped.
    error: BridgeError | None = None  # Why Atlas could not be used at all.
    failed_on: str | None = None  # The condition of `Options.fail_on`, if it was met.
    seconds: float = 0.0
    not_granted: set[Problem] = field(default_factory=set)  # Those failures that trying again cannot mend.

    @property
    def estimated_seconds(self) -> float:
        """How long the creates that a dry run found would take."""
        return round(self.counts["entities_to_create"] / ENTITIES_PER_SECOND, 1)

    @property
    def held_count(self) -> int:
        return sum(held.count for held in self.held)

    @property
    def exit_status(self) -> int:
        if self.error or self.failures or self.unfinished or self.failed_on:
            return EXIT_FAILED
        return EXIT_HELD if self.held else EXIT_DONE

    def fail(self, scope: Scope, cause: str | Exception) -> None:
        problem = Problem(scope, redact(cause) if isinstance(cause, str) else describe(cause))
        (self.warnings if isinstance(cause, UnreadableTarget) else self.failures).append(problem)
        if isinstance(cause, NotGranted):
            self.not_granted.add(problem)

    @contextmanager
    def failing_only(self, *scopes: Scope) -> Iterator[None]:
        """Whatever goes wrong in the block is reported for these scopes, and the run goes on with others."""
        try:
            yield
        except Exception as error:
            log.debug("%s failed", ", ".join(map(str, scopes)), exc_info=True)
            if not is_own_fault(error):
                self.unfinished.extend(scopes)
            if is_own_fault(error) or isinstance(error, AtlasBusy):
                for scope in scopes:
                    self.fail(scope, error)
            elif isinstance(error, AtlasUnavailable):
                self.error = self.error or error

    def to_json(self) -> dict[str, Any]:
        estimate = {"estimated_seconds": self.estimated_seconds} if self.dry_run else {}
        return {
            "exit_status": self.exit_status,
            **estimate,
            **{name: plain(value) for name, value in vars(self).items() if name != "not_granted"},
        }


def release_advice(count: int) -> str:
    return f"If the source is right, carry them out with: atlas-bridge sync --allow-deletes {count}"


def by_cause(problems: Iterable[Problem]) -> dict[str, list[str]]:
    """The scopes that have each cause."""
    scopes: dict[str, list[str]] = {}
    for problem in dict.fromkeys(problems):
        scopes.setdefault(problem.cause, []).append(str(problem.scope))
    return scopes


def is_own_fault(error: Exception) -> bool:
    """Whether the item in hand may be the cause. Otherwise any other item would fail in the same way."""
    return not isinstance(error, Stopped | AtlasUnavailable)


def plain(value: Any) -> Any:
    """A record as JSON values, without its empty fields."""
    if isinstance(value, Scope | BridgeError):
        return str(value)
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items() if item is not None}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value
