"""Finds what a scope holds in Atlas, from Atlas alone: the source may be out of reach, or no longer include it."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread
from typing import NamedTuple

from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, by_guid, by_name
from bridge.atlas.stored import PROCESS_SIDES, Stored, Summary
from bridge.context.run import Run
from bridge.forget.jobs import jobs_in_namespace, jobs_of_catalog
from bridge.model import ConfigError, Level, Scope, Shape
from bridge.sources.base import Source
from bridge.state import processes
from bridge.state.flow_store import FlowStore
from bridge.state.flows import FlowRecord
from bridge.state.group import check_catalog, readers_in
from bridge.state.ownership import ownership_of, ownerships_in
from bridge.state.types import PROCESS
from bridge.sync.lookup import Lookup, scan_databases

IDENTITY_SECONDS = 10
# Every relationship by which something else hangs on a container or a path.
_TIES = (*PROCESS_SIDES, "contained", "children")


@dataclass
class Item:
    """One entity that is forgotten."""

    kind: str  # table, database, server, path, process, column_process or trino_entity
    scope: Scope
    entity: Summary
    source: Source
    children: str | None = None  # For a container, the attribute that lists them.
    readers: set[str] = field(default_factory=set)  # Whose ownerships go.
    home: str | None = None  # For a process, the guid of the table whose definition it draws.
    delete: bool = False
    kept_because: str | None = None

    def ties(self, entity: Stored) -> set[str]:
        """The guids of the live entities that depend on it."""
        return {end["guid"] for tie in {*_TIES, self.children or ""} for end in entity.related(tie)}


class Findings(NamedTuple):
    items: list[Item]
    jobs: list[FlowRecord]  # The lineage that belongs to no table.
    left_out: list[str]  # What the scope does not reach after all, and how to reach it.


class Survey:
    """One reader in one scope. `run` is a dry run.

    A stand-in reaches all of its catalog, with what other readers added to it.
    """

    def __init__(self, run: Run, source: Source, scope: Scope, *, is_stand_in: bool = False) -> None:
        self._run = run
        self._client = run.client
        self._source = source
        self._scope = scope
        self._is_stand_in = is_stand_in
        self._is_named = is_stand_in or scope.database not in (None, "*")
        self._outside: list[Scope] = []
        self._left_out: list[str] = []
        others = (other for other in run.sources if other.name != source.name and type(other) is type(source))
        self._twins = [other for other in others if other.shape and other.naming == source.naming]
        # An exclusion is a reason to forget. But what `include` or `projects` leave out may be another config's.
        context = run.config.context(source.name)
        readers = source.settings.model_copy(update={"exclude": ()}).open(context)
        self._territory = next(each for each in readers if type(each) is type(source) and each.naming == source.naming)

    def find(self, catalog: str | None, *, may_ask: bool) -> Findings:
        """`catalog` is the identity to look for. Without it, the source is asked if it may be."""
        shape = self._source.shape
        items: list[Item] = []
        if shape and self._run.types.can_search(shape.database.type):
            items += self._entities(shape, catalog, may_ask)
        if self._outside:
            some = ", ".join(map(str, self._outside[:5])) + (", ..." if len(self._outside) > 5 else "")
            self._left_out.append(
                f"Left out, since this source does not include them: {some}. To forget one, name it as SCOPE."
            )
        left_out = [] if self._is_stand_in else self._left_out
        if shape and shape.annotates:
            return Findings(items, [], left_out)
        run, source, jobs = self._run, self._source, []
        if self._scope.database is None and not self._outside:
            jobs = jobs_of_catalog(run, source, catalog) if catalog else jobs_in_namespace(run, source)
            # Other sources may read the same catalog, unless no source covers it.
            jobs = [job for job in jobs if self._is_stand_in or job.source == source.name]
        held = FlowStore(self._client, self._run.types)
        names = [name for item in items for name in held.names_for(item.entity.type, item.entity.qualified_name)]
        records = held.named(names).values()
        items += self._processes([*records, *jobs])
        return Findings(items, jobs, left_out)

    def _reaches(self, database: str, table: str | None = None) -> bool:
        """What the config gives to another source of this type is that one's to forget, even if it is named."""
        if self._source.covers(database, table):
            return True
        if any(twin.covers(database, table) for twin in self._twins):
            return False
        return self._is_named or self._territory.covers(database, table)

    def _entities(self, shape: Shape, catalog: str | None, may_ask: bool) -> Iterator[Item]:
        databases = {name: entity for name, entity in self._databases(shape) if self._scope.admits(name)}
        identity = self._identity(catalog, {entity.group.get("catalog") for entity in databases.values()}, may_ask)
        for name, database in databases.items():
            if database.group.get("catalog", identity) != identity:
                continue
            if not self._reaches(name):
                self._outside += [self._at(name)] if database.group.get(self._source.reader) else []
                continue
            outside = len(self._outside)
            index = Lookup(self._run, self._source, shape, identity).index(name, database.guid)
            for label, cause in index.unreadable.items():
                if self._scope.admits(name, label):
                    self._run.fail(self._at(name, label), cause)
            for table in index.live.values():
                with self._run.failing_only(self._at(name, table.qualified_name)):
                    yield from self._table(shape, table, identity)
            if self._scope.table is None and len(self._outside) == outside:
                yield from self._item("database", self._at(name), database, _children(shape.table))
        if shape.root and self._scope.database is None and not self._outside:
            for root in by_name(self._client, shape.root.type, [self._source.naming.qualified_name(None)]).values():
                if root.group.get("catalog") == identity or not databases:
                    yield from self._item("server", self._at(), root.summary, _children(shape.database))

    def _databases(self, shape: Shape) -> Iterator[tuple[str, Summary]]:
        for entity in scan_databases(self._run, self._source, shape):
            with self._run.failing_only(self._at(entity.qualified_name)):
                named = (ownership.database for ownership in ownerships_in(entity.group).values())
                yield next(filter(None, named), str(entity.attributes.get("name"))), entity.summary

    def _identity(self, given: str | None, held: set[str | None], may_ask: bool) -> str:
        """Two catalogs may share a namespace, and forgetting one must not touch the other."""
        found = sorted(filter(None, held))
        identity = given or (_ask_identity(self._source) if may_ask and found else None)
        if identity is None:
            if len(found) > 1 or (found and self._twins and not self._is_named):
                raise ConfigError(
                    f"{self._source.name} cannot say which catalog it is, and its namespace is shared. "
                    f"Name the one to forget with --catalog: {', '.join(found)}"
                )
            return found[0] if found else ""
        others = [other for other in found if other != identity]
        self._left_out += [f"Left out: the catalog {other}. To forget it, add --catalog {other}" for other in others]
        return identity

    def _table(self, shape: Shape, table: Summary, identity: str) -> Iterator[Item]:
        ownership = ownership_of(table.group, self._source.reader)
        if not (
            ownership
            and ownership.database
            and ownership.table
            and self._scope.admits(ownership.database, ownership.table)
        ):
            return
        if table.group.get("catalog", identity) != identity:
            return
        scope = self._at(ownership.database, ownership.table)
        if self._reaches(ownership.database, ownership.table):
            yield from self._item("table", scope, table, "contained" if shape.file else None)
        else:
            self._outside.append(scope)

    def _item(self, kind: str, scope: Scope, entity: Summary, children: str | None) -> Iterator[Item]:
        with self._run.failing_only(scope):
            check_catalog(entity.group, entity.group.get("catalog", ""))  # Refuses a newer format.
            if entity.group.get(self._source.reader):
                readers = set(readers_in(entity.group)) if self._is_stand_in else {self._source.reader}
                yield Item(kind, scope, entity, self._source, children, readers)

    def _processes(self, records: list[FlowRecord]) -> Iterator[Item]:
        homes = {name: record.home.guid if record.home else None for record in records for name in record.drawn}
        for name, guid in processes.find(self._client, homes).items() if homes else ():
            entity = Summary(guid, processes.type_of(name), name, True, {})
            kind = "process" if entity.type == PROCESS else "column_process"
            yield Item(kind, self._at(), entity, self._source, home=homes[name])

    def _at(self, database: str | None = None, table: str | None = None) -> Scope:
        return Scope(self._source.name, database, table, exact=True)


def _children(level: Level) -> str | None:
    """The attribute in which a parent lists the entities of this level."""
    return level.link.down if level.link else None


def our_paths(client: AtlasClient, process_guids: Iterable[str]) -> Iterator[Summary]:
    """The paths that lineage created for these processes, and those above them."""
    found = by_guid(client, process_guids, Depth.LINKS)
    ends = {end["guid"] for process in found for side in ("inputs", "outputs") for end in process.related(side)}
    seen: set[str] = set()
    while ends := ends - seen:
        seen |= ends
        guids = [entity.guid for entity in by_guid(client, ends) if entity.active and set(entity.group) == {"lineage"}]
        paths = list(by_guid(client, guids, Depth.LINKS))
        yield from (path.summary for path in paths)
        ends = {end["guid"] for path in paths for up in ("container", "parent") for end in path.related(up)}


def _ask_identity(source: Source) -> str | None:
    """None if the source does not answer soon. A daemon thread cannot keep the command waiting."""
    answer: Future[str | None] = Future()

    def ask() -> None:
        try:
            answer.set_result(source.identity())
        except Exception:
            answer.set_result(None)

    Thread(target=ask, daemon=True).start()
    try:
        return answer.result(IDENTITY_SECONDS)
    except TimeoutError:
        return None
