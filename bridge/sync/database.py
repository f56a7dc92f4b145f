"""Syncs one database in one pass: all its tables from a listing, or a few by name."""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

from bridge.atlas.batches import read_apart
from bridge.atlas.errors import AtlasError
from bridge.atlas.stored import Summary
from bridge.common.batching import chunks, read_ahead
from bridge.context.outcome import Outcome
from bridge.lineage.definitions import lineage_digest
from bridge.model import BridgeError, Container, Gone, Level, Scope, Table, Target, Unreadable
from bridge.state.group import check_catalog, is_ours
from bridge.state.ownership import ownerships_in, returning
from bridge.state.store import write_group
from bridge.sync.chunk import ChunkSync
from bridge.sync.deletes import sync_gone
from bridge.sync.lookup import Index
from bridge.sync.parts import SourceParts
from bridge.sync.passes import Leftovers, Pass
from bridge.sync.planning.losses import WHOLE_ENTITY
from bridge.sync.planning.mapping import Asset
from bridge.sync.scratch import without_short_lived
from bridge.sync.writing.creating import Parent


class DatabaseSync:
    """What it cannot finish is in `left`, even if it raises."""

    chunk_type = ChunkSync

    def __init__(self, parts: SourceParts, this_pass: Pass, name: str) -> None:
        self._parts, self._run, self._source, self._shape = parts, parts.run, parts.source, parts.shape
        self._pass, self._name = this_pass, name
        self._index = Index()
        self._outcome: Outcome | None = None  # Of the database itself.
        self._container_lock = threading.Lock()
        self._seen: set[str] = set()  # The qualified names and guids of what the source has accounted for.
        self.left = Leftovers()

    def covers(self, table: str) -> bool:
        return self._source.covers(self._name, table)

    def sync_listing(self, scopes: Sequence[Scope]) -> None:
        def wanted(table: str) -> bool:
            in_scope = self.covers(table) and any(scope.admits(self._name, table) for scope in scopes)
            defer = self._run.options.defer
            return in_scope and not (defer and defer(self._parts.scope(self._name, table)))

        whole = any(scope.table is None for scope in scopes)
        # Atlas is read while the source is.
        held = self._parts.databases.get(self._source.naming.qualified_name(self._name))
        early = held and self._run.readers.submit(self._parts.lookup.index, self._name, held.guid)
        container = self._source.database(self._name)
        if isinstance(container, Gone):
            self._database_gone(wanted, whole)
            return
        self.left.has_matched = whole
        with read_ahead(lambda: chunks(self._source.tables(self._name, wanted))) as listing:
            self._outcome = self._sync_container(self._shape.database, self._name, container)
            if self._outcome is None:
                return
            if held and early and held.guid == self._outcome.guid:
                self._index = self._repaired(early.result())
            elif self._outcome.guid and not self._outcome.is_new:
                self._index = self._read_index(self._outcome.guid, was_ours=bool(self._outcome.group.get("catalog")))
            self._index.is_new = self._outcome.is_new
            for chunk in listing:
                self._sync_chunk([item for item in chunk if wanted(item.name)])
        # Only a complete listing gets here, and even then each absent table is asked for by name.
        self.sync_named(self._unaccounted(wanted))

    def sync_named(self, names: Collection[str]) -> None:
        for chunk in chunks(self._source.tables_named(self._name, names) if names else ()):
            self._sync_chunk([item for item in chunk if not isinstance(item, Gone)])
            self._gone([item.name for item in chunk if isinstance(item, Gone)])

    def sync_again(self, tables: Collection[str | None]) -> None:
        """For a later pass. None stands for the database itself, which comes after its tables."""
        allowed = self._pass.allowed
        doomed = [
            name for name in tables if name and WHOLE_ENTITY in allowed.get(self._parts.scope(self._name, name), ())
        ]
        self.sync_named([name for name in tables if name and name not in doomed])
        container = self._source.database(self._name) if doomed or None in tables else None
        if isinstance(container, Gone):  # Some systems cannot be asked for the tables of a database that is gone.
            self._gone(doomed)
            self._gone([None] if None in tables else [])
            return
        self.sync_named(doomed)
        if container and None in tables:
            self._outcome = self._sync_container(self._shape.database, self._name, container)

    def root_guid(self, _: Asset | None = None) -> str | None:
        """The server that holds the databases is synced once in a run, by whichever needs it first."""
        parts = self._parts
        with parts.root_lock:
            if self._shape.root and parts.root is None:
                parts.root = self._sync_container(self._shape.root, None, self._source.root())
                if parts.root is None:
                    raise BridgeError("its server could not be written to Atlas")
        return parts.root.guid if parts.root else None

    def _sync_container(self, level: Level, database: str | None, container: Container) -> Outcome | None:
        parts = self._parts
        if container.tags_error and self._pass.is_first:
            self._run.fail(parts.scope(database), container.tags_error)
        asset = parts.mapper.container(level, database, container)
        name = asset.qualified_name
        held = parts.databases.pop(name, None)
        held = held or next((entity.summary for entity in parts.lookup.named([(level.type, name)]).values()), None)
        parent = self.root_guid if database is not None else lambda _: None
        outcome = self._sync_assets([asset], Index({name: held} if held else {}), parent).get(name)
        self.left.has_new_database |= outcome is not None and held is None
        self._run.checkpoint()
        if outcome is None and held and self._may_work_in(held):
            return Outcome(held.guid, {})  # What it holds can be synced all the same.
        return outcome

    def _may_work_in(self, container: Summary) -> bool:
        return is_ours(container.group, self._parts.identity)

    def _sync_chunk(self, items: Sequence[Table | Unreadable]) -> None:
        self._run.checkpoint()
        self.left.has_matched |= bool(items)
        tables = {}
        for item in without_short_lived(self._parts, self._name, items):
            name = self._source.naming.qualified_name(self._name, item.name)
            scope = self._parts.scope(self._name, item.name)
            if isinstance(item, Unreadable):
                self._run.fail(scope, item.kind(item.cause))
            elif name not in self._seen:  # A listing may repeat a table that moves between its pages.
                tables[name] = item
                for warning in item.warnings if self._pass.is_first else ():
                    self._run.warn(scope, warning)
            self._seen.add(name)
        outcomes = self._sync_assets(self._assets(list(tables.values())), self._index, self._parent)
        failed = [item.name for item in items if isinstance(item, Unreadable)]
        failed += [table.name for name, table in tables.items() if name not in outcomes]
        if failed and not (self._run.options.dry_run or self._run.stopping):
            self._end_absence(failed)
        self._seen.update(outcome.guid for outcome in outcomes.values() if outcome.guid)
        if self._pass.is_first:
            self._run.count_once("tables_read", self._source, ((self._shape.database.type, name) for name in tables))
        self._draw_lineage([(tables[name], outcome) for name, outcome in outcomes.items()])

    def _sync_assets(self, assets: Sequence[Asset], index: Index, parent: Parent) -> dict[str, Outcome]:
        outcomes = self.chunk_type(self._parts, self._pass, self.left, index, parent, self._reread).sync(assets)
        self._parts.unmappable.note(assets, outcomes)
        return outcomes

    def _reread(self, assets: Sequence[Asset]) -> list[Asset]:
        if names := [asset.table for asset in assets if asset.table]:
            answers = self._source.tables_named(self._name, names)
            return self._assets([answer for answer in answers if isinstance(answer, Table)])
        container = self._source.database(self._name)
        mapper = self._parts.mapper
        return [] if isinstance(container, Gone) else [mapper.container(self._shape.database, self._name, container)]

    def _end_absence(self, tables: Collection[str]) -> None:
        """These could not be synced, but the source no longer says that they are gone. A later absence counts anew."""
        parts, client = self._parts, self._run.client
        names = {self._source.naming.qualified_name(self._name, table): table for table in tables}
        with suppress(AtlasError):  # They have failed already.
            found = [self._index.live[name] for name in names.keys() & self._index.live.keys()]
            if not self._index.is_listed:
                typed = ((self._shape.table_level(table).type, name) for name, table in names.items())
                found = [entity.summary for entity in parts.lookup.named(typed).values()]
            for entity in found:
                if entity.group.get("missing_since") and is_ours(entity.group, parts.identity):
                    values = returning(entity.group, self._source.reader, client.clock.now())
                    write_group(client, entity.guid, values)

    def _draw_lineage(self, tables: Sequence[tuple[Table, Outcome]]) -> None:
        if tables:
            self._parts.lineage.tables_synced(self._source, self._name, tables, is_alone=self._pass.is_single_table)

    def _read_index(self, guid: str | None, *, was_ours: bool = True) -> Index:
        return self._repaired(self._parts.lookup.index(self._name, guid, was_ours=was_ours))

    def _repaired(self, index: Index) -> Index:
        return self._parts.merger.index(index)

    def _gone(self, tables: Collection[str | None]) -> None:
        if tables:
            sync_gone(self._parts, self._pass, self.left, self._name, tables)

    def _database_gone(self, wanted: Callable[[str], bool], whole: bool) -> None:
        name = self._source.naming.qualified_name(self._name)
        entity = self._parts.lookup.named([(self._shape.database.type, name)]).get(name)
        if entity:
            self.left.has_matched = True
            check_catalog(entity.group, self._parts.identity)
        self._index = self._read_index(entity.guid if entity else None)
        self._gone(self._unaccounted(wanted))
        self._gone([None] if whole and entity else [])

    def _unaccounted(self, wanted: Callable[[str], bool]) -> list[str]:
        """The tables that we wrote here and that the source has not mentioned. Those that Atlas withholds fail."""
        naming = self._source.naming
        for table, cause in self._index.unreadable.items():
            if naming.qualified_name(self._name, table) not in self._seen and wanted(table):
                self._run.fail(self._parts.scope(self._name, table), cause)
        tables: dict[str | None, None] = {}
        for name, entity in (self._index.stranded | self._index.live).items():
            is_accounted_for = name in self._seen or entity.guid in self._seen
            if not is_accounted_for and entity.group.get("catalog") == self._parts.identity:
                with self._run.failing_only(self._parts.scope(self._name, name)):
                    tables |= {each.place(name, naming)[1]: None for each in ownerships_in(entity.group).values()}
        return [table for table in tables if table and wanted(table)]

    def _assets(self, tables: Sequence[Table]) -> list[Asset]:
        parts, assets = self._parts, []
        folders = [folder for table in tables if (folder := self._source.folder(self._name, table.name))]
        if folders and not self._run.options.dry_run:
            # Lineage creates folders too, so all of them come from the one place that avoids duplicates.
            self._database_guid()
            self._run.paths.ensure(folders)

        def map_some(some: Sequence[Table]) -> None:
            guids = self._target_guids(some)
            for table in some:
                with self._run.failing_only(parts.scope(self._name, table.name)):
                    assets.append(parts.mapper.table(self._name, table, guids, lineage_digest(self._source, table)))

        read_apart(tables, map_some, lambda table, error: self._run.fail(parts.scope(self._name, table.name), error))
        return assets

    def _target_guids(self, tables: Iterable[Table]) -> dict[Target, str]:
        mapper, shape = self._parts.mapper, self._shape
        names = {target: mapper.target_name(target) for t in tables for target in mapper.foreign_targets(self._name, t)}
        typed = (((shape.column if t.column and shape.column else shape.table).type, name) for t, name in names.items())
        held = self._parts.lookup.named(typed)
        return {target: held[name].guid for target, name in names.items() if name in held}

    def _parent(self, asset: Asset) -> str | None:
        if asset.table and (folder := self._source.folder(self._name, asset.table.removesuffix("/"))):
            return self._run.paths.ensure([folder])[folder]
        return self._database_guid()

    def _database_guid(self) -> str | None:
        """A table that is synced by name reads its database only if it has to be attached to it."""
        with self._container_lock:
            if self._outcome is None and not isinstance(container := self._source.database(self._name), Gone):
                self._outcome = self._sync_container(self._shape.database, self._name, container)
            if self._outcome is None:
                raise BridgeError("its database could not be written to Atlas")
            return self._outcome.guid
