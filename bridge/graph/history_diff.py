"""Replays audit entries into states of a table, and tells the difference between two states. It does no I/O."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from bridge.graph.entities import DATA_TYPES
from bridge.graph.history_log import Entry, Fact, Facts, stated

UNKNOWN = "(unknown)"  # A value from before the log begins.
Action = Literal["add", "change", "rename", "remove"]

WITHIN_A_REQUEST_MS = 250  # The longest pause between two of its entries.
_TAGS = ("tag", "propagated tag")
# These follow from other changes.
_SILENT_ON_TABLES = ("name",)
_SILENT_ON_COLUMNS = ("name", "qualifiedName", "position")


class Difference(NamedTuple):
    action: Action
    what: str  # column, type, attribute, tag, propagated tag, term, label, property or metadata
    name: str
    column: str | None = None  # The column that it is on.
    old: Any = None
    new: Any = None


class Version(NamedTuple):
    """A table, or with `column` one of its columns, at one moment."""

    column: str | None
    facts: Facts
    from_creation: bool = True  # Otherwise a fact that is not listed is unknown, not absent.


State = Mapping[str, Version]  # The live entities, by guid.


class Step(NamedTuple):
    """One request to Atlas, with the entities that it touched."""

    time: int
    user: str
    before: State
    after: State


class Replay:
    def __init__(self, entries: Sequence[Entry], columns: Mapping[str, str], start: State, terms: Mapping[str, str]):
        """`columns` has names by guid. `start` holds the entities that are older than the log."""
        self._columns, self._terms, self._start = columns, terms, start
        self.steps = list(self._steps(_requests(_in_order(entries), columns)))

    def state_before(self, time: float) -> State:
        state = dict(self._start)
        for step in self.steps:
            if step.time < time:
                for guid in step.before:
                    del state[guid]
                state.update(step.after)
        return state

    def _steps(self, requests: Iterable[list[Entry]]) -> Iterator[Step]:
        state = dict(self._start)
        for request in requests:
            touched = dict.fromkeys(entry.guid for entry in request)
            before = {guid: state[guid] for guid in touched if guid in state}
            for entry in request:
                self._apply(entry, state)
            after = {guid: state[guid] for guid in touched if guid in state}
            yield Step(request[0].time, request[0].user, before, after)

    def _apply(self, entry: Entry, state: dict[str, Version]) -> None:
        if entry.creates:
            state.setdefault(entry.guid, Version(self._columns.get(entry.guid), {}))
        if entry.deletes:
            state.pop(entry.guid, None)
        elif version := state.get(entry.guid):
            facts = version.facts | stated(entry, version.facts, self._terms)
            column = version.column and (facts.get(("attribute", "name")) or version.column)
            state[entry.guid] = version._replace(column=column, facts=facts)


def _in_order(entries: Sequence[Entry]) -> list[Entry]:
    """Atlas logs a new entity's tags ahead of the entity. Here they follow it."""
    born = {entry.guid: entry.time for entry in reversed(entries) if entry.creates}
    dated = (entry._replace(time=max(entry.time, born.get(entry.guid, 0))) for entry in entries)
    return sorted(dated, key=lambda entry: (entry.time, entry.user, entry.deletes - entry.creates))


def _requests(entries: Iterable[Entry], columns: Mapping[str, str]) -> Iterator[list[Entry]]:
    """The log does not name requests. One that writes several entities does so in a burst, and each of them once."""
    request: list[Entry] = []
    touched: set[str] = set()
    for _, group in groupby(entries, lambda entry: (entry.time, entry.user)):
        moment = list(group)
        # However soon a table comes back, that takes another request.
        is_back = any(e.creates and e.guid not in columns for e in moment) and any(e.deletes for e in request)
        if request and (is_back or not _is_burst(request, moment) or not touched.isdisjoint(e.guid for e in moment)):
            yield request
            request, touched = [], set()
        request += moment
        touched.update(entry.guid for entry in moment)
    if request:
        yield request


def _is_burst(earlier: Sequence[Entry], later: Sequence[Entry]) -> bool:
    is_close = earlier[-1].user == later[0].user and later[0].time - earlier[-1].time <= WITHIN_A_REQUEST_MS
    return is_close and all(any(entry.action.startswith("ENTITY_") for entry in some) for some in (earlier, later))


def has_table(state: State) -> bool:
    return any(version.column is None for version in state.values())


def differences(before: State, after: State) -> Iterator[Difference]:
    """An entity that was deleted and created again under its name counts as the same one."""
    leaving = {version.column: version for guid, version in before.items() if guid not in after}
    for guid, new in sorted(after.items(), key=lambda item: _place(item[1])):
        old = before.get(guid) or leaving.pop(new.column, None)
        if new.column and old is None:
            yield Difference("add", "column", new.column, new=_data_type(new))
        elif new.column and old and old.column != new.column:
            yield Difference("rename", "column", new.column, old=old.column, new=new.column)
        yield from _fact_differences(old, new)
    for old in sorted(leaving.values(), key=_place):
        if old.column:
            yield Difference("remove", "column", old.column, old=_data_type(old))


def concerning(names: Collection[str], changes: Iterable[Difference], before: State) -> Iterator[Difference]:
    """The changes to these classifications, and the renames and drops of the columns that have one."""
    held = {tag.column for tag in tags_lost(names, before)}
    for change in changes:
        is_classified_column = change.what == "column" and change.name in held and change.action == "remove"
        is_renamed = change.what == "column" and change.old in held and change.action == "rename"
        if is_classified_column or is_renamed or (change.what in _TAGS and change.name in names):
            yield change


def tags_lost(names: Collection[str], state: State) -> Iterator[Difference]:
    """What goes of these classifications along with the entities."""
    for version in sorted(state.values(), key=_place):
        for (what, name), value in sorted(version.facts.items()):
            if what in _TAGS and name in names and value is not None:
                yield _difference(what, name, version.column, value, None)


def _fact_differences(before: Version | None, after: Version) -> Iterator[Difference]:
    held = before.facts if before else {}
    absent = UNKNOWN if before and not before.from_creation else None
    facts = sorted(held.keys() | after.facts.keys())
    values = {fact: (held.get(fact, absent), after.facts.get(fact)) for fact in facts}
    for fact, (old, new) in values.items():
        if old == new or _is_silent(fact, values, after):
            continue
        what, name = fact
        if after.column and what == "attribute" and name in DATA_TYPES:
            if before:
                yield Difference("change", "type", name, after.column, old, new)
        else:
            yield _difference(what, name, after.column, old, new)


def _is_silent(fact: Fact, values: Mapping[Fact, tuple[Any, Any]], version: Version) -> bool:
    """`values` holds the old and the new one of each fact."""
    what, name = fact
    old, new = values[fact]
    if what != "attribute":
        return False
    if name == "qualifiedName" and old in (None, UNKNOWN):
        return True
    # Atlas fills an attribute that was never set with 0, false or an empty list.
    is_blank = not new and (not old or old == UNKNOWN)
    is_repeat = name == "comment" and values.get(("attribute", "description")) == (old, new)
    return is_blank or is_repeat or name in (_SILENT_ON_COLUMNS if version.column else _SILENT_ON_TABLES)


def _difference(what: str, name: str, column: str | None, old: Any, new: Any) -> Difference:
    if old == UNKNOWN and what != "attribute":
        old = None
    action: Action = "remove" if new is None else "add" if old is None else "change"
    return Difference(action, what, name, column, None if old == "" else old, None if new == "" else new)


def _data_type(version: Version) -> Any:
    return next(filter(None, (version.facts.get(("attribute", name)) for name in DATA_TYPES)), None)


def _place(version: Version) -> tuple[bool, int, str]:
    position = version.facts.get(("attribute", "position"))
    return version.column is not None, position if isinstance(position, int) else 0, version.column or ""
