"""A table's history, from Atlas's audit log: its own, its columns' and that of deleted tables of the same name."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal, NamedTuple

from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, by_guid, search_any
from bridge.atlas.stored import Stored
from bridge.atlas.types import TypeRegistry
from bridge.graph.entities import Translator
from bridge.graph.history_diff import Difference, Replay, State, Version, concerning, differences, has_table, tags_lost
from bridge.graph.history_log import read_log
from bridge.model import BridgeError
from bridge.model.scope import matches
from bridge.model.spelling import spellings

READERS = 8  # The log can only be read one entity at a time.
TABLES_AT_ONCE = 4


class NoAuditLog(BridgeError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"Atlas has no audit entries for {name}, not even of its creation. Either this Atlas keeps no audit log "
            "(see atlas.EntityAuditRepository.impl in its properties), or the entries have expired or were lost."
        )


class Subject(NamedTuple):
    """A table, live or deleted, and a pattern if only some of its columns are wanted."""

    type: str
    qualified_name: str
    guid: str
    column: str | None = None


class Revision(NamedTuple):
    """A net difference has no time and no user."""

    event: Literal["created", "changed", "deleted"]
    changes: tuple[Difference, ...]
    time: datetime | None = None
    user: str | None = None


@dataclass(frozen=True)
class History:
    """`since` is inclusive and `until` is not."""

    subject: Subject
    replay: Replay
    is_complete: bool  # The log goes back to the creation of the table and of every column.
    columns: dict[str, set[str]]  # Every name that each has had, by guid.
    classifications: Collection[str] | None = None  # If given, it tells only what concerns these.

    def revisions(self, since: datetime | None = None, until: datetime | None = None) -> Iterator[Revision]:
        """Oldest first."""
        start, end = _bounds(since, until)
        for step in self.replay.steps:
            if start <= step.time < end and (revision := self._revision(step.before, step.after)):
                yield revision._replace(time=datetime.fromtimestamp(step.time / 1000, UTC), user=step.user)

    def net(self, since: datetime | None = None, until: datetime | None = None) -> Revision | None:
        return self._revision(*map(self.replay.state_before, _bounds(since, until)))

    def _revision(self, before: State, after: State) -> Revision | None:
        if pattern := self.subject.column:
            chosen = {
                guid for guid in (*before, *after) if any(matches(pattern, n) for n in self.columns.get(guid, ()))
            }
            before, after = ({guid: state[guid] for guid in state if guid in chosen} for state in (before, after))
        names = self.classifications
        if has_table(before) and not has_table(after):
            revision = Revision("deleted", () if names is None else tuple(tags_lost(names, before)))
        else:
            changes = differences(before, after)
            is_new = has_table(after) and not has_table(before)
            told = tuple(changes if names is None else concerning(names, changes, before))
            revision = Revision("created" if is_new else "changed", told)
        return revision if revision.changes or (names is None and revision.event != "changed") else None


def deleted_tables(client: AtlasClient, type_name: str, qualified_name: str) -> list[Subject]:
    """Only the search index finds a deleted entity by name."""
    names = spellings(type_name, qualified_name)
    headers = search_any(client, type_name, "qualifiedName", names, deleted_too=True)
    return [
        Subject(header["typeName"], qualified_name, header["guid"])
        for header in headers
        if header.get("status") == "DELETED" and (header.get("attributes") or {}).get("qualifiedName") in names
    ]


def read_histories(client: AtlasClient, types: TypeRegistry, subjects: Sequence[Subject]) -> list[History | NoAuditLog]:
    """Several tables are under way at once, so that the readers of the log do not wait for the next one's columns."""
    with ThreadPoolExecutor(READERS, "audit-reader") as readers, ThreadPoolExecutor(TABLES_AT_ONCE, "history") as pool:
        return list(pool.map(partial(_read_history, client, Translator(types), readers), subjects))


def _read_history(
    client: AtlasClient, translator: Translator, readers: Executor, subject: Subject
) -> History | NoAuditLog:
    earlier = deleted_tables(client, subject.type, subject.qualified_name)
    tables = list(by_guid(client, (table.guid for table in (subject, *earlier)), Depth.LINKS))
    columns, live = _members(translator, tables)
    guids = [*(table.guid for table in tables), *columns]
    entries = [entry for log in readers.map(partial(read_log, client), guids) for entry in log]
    if not entries:
        return NoAuditLog(subject.qualified_name)
    created, logged = {entry.guid for entry in entries if entry.creates}, {entry.guid for entry in entries}
    start = {guid: Version(columns.get(guid), {}, from_creation=False) for guid in (live | logged) - created}
    terms = by_guid(client, (guid for entry in entries for guid in entry.term_guids))
    replay = Replay(entries, columns, start, {term.guid: term.qualified_name for term in terms})
    return History(subject, replay, created.issuperset(guids), _names(columns, (step.after for step in replay.steps)))


def _members(translator: Translator, tables: Sequence[Stored]) -> tuple[dict[str, str], set[str]]:
    """The names of all the columns that the tables ever had, by guid; and the guids of all that is live."""
    ends = [
        end
        for table in tables
        for attribute in translator.links(table.type).columns
        for end in table.related(attribute, live=False)
    ]
    live = {end["guid"] for end in ends if end.get("entityStatus") != "DELETED"}
    live |= {table.guid for table in tables if table.active}
    return {end["guid"]: end.get("displayText") or end["guid"] for end in ends}, live


def _names(columns: dict[str, str], states: Iterable[State]) -> dict[str, set[str]]:
    names = {guid: {name} for guid, name in columns.items()}
    for state in states:
        for guid, version in state.items():
            if version.column:
                names[guid].add(version.column)
    return names


def _bounds(since: datetime | None, until: datetime | None) -> tuple[float, float]:
    start = round(since.timestamp() * 1000) if since else -math.inf
    end = round(until.timestamp() * 1000) if until else math.inf
    return start, end
