"""Syncs one database: all its tables from a listing, or a few by name."""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence

from bridge.atlas import claims
from bridge.atlas.mapping import Asset, Mapper
from bridge.atlas.stored import Summary
from bridge.atlas.writing import read_apart
from bridge.model import BridgeError, Container, Gone, Level, Reference, Scope, Table, Target, Unreadable
from bridge.sync.deletes import Deletes
from bridge.sync.lineage import Lineage, lineage_digest
from bridge.sync.lookup import Index
from bridge.sync.outcome import Outcome
from bridge.sync.reconcile import Batch, Reconciler
from bridge.sync.streams import chunks, read_ahead
from bridge.sync.unmappable import Unmappable


class Catalog:
    """What the databases of one source share in a run."""

    def __init__(self, reconciler: Reconciler, lineage: Lineage) -> None:
        self.reconciler = reconciler
        self.lineage = lineage
        self.deletes = Deletes(reconciler, lineage)
        self.unmappable = Unmappable(reconciler)
        self.mapper = Mapper(reconciler.shape, reconciler.source.naming, reconciler.run.rules.mark)
        self.databases: dict[str, Summary] = {}  # By qualified name: those already read, which saves a request each.
        self._root: Outcome | None = None
        self._root_lock = threading.Lock()

    def root_guid(self, _: Asset | None = None) -> str | None:
        level = self.reconciler.shape.root
        with self._root_lock:
            if level and self._root is None:
                self._root = self.sync_container(level, None, self.reconciler.source.root())
                if self._root is None and not self.reconciler.shape.annotates:
                    raise BridgeError("its server could not be written to Atlas")
        return self._root.guid if self._root else None

    def sync_container(self, level: Level, database: str | None, container: Container) -> Outcome | None:
        reconciler = self.reconciler
        if container.tags_error and reconciler.first_pass:
            reconciler.run.fail(reconciler.scope(database), container.tags_error)
        asset = self.mapper.container(level, database, container)
        name = asset.qualified_name
        if known := self.databases.pop(name, None):
            held = {name: known}
        else:
            held = {key: entity.summary for key, entity in reconciler.lookup.named([(level.type, name)]).items()}
        parent = self.root_guid if database is not None else lambda _: None
        outcomes = reconciler.reconcile(Batch([asset], parent, Index(held)))
        self.unmappable.note([asset], outcomes)
        outcome = outcomes.get(name)
        reconciler.run.checkpoint()
        if (
            outcome is None
            and held
            and (reconciler.shape.annotates or claims.is_ours(held[name].group, reconciler.identity))
        ):
            return Outcome(held[name].guid, {})  # What it holds can be synced all the same.
        return outcome


class DatabaseSync:
    def __init__(self, catalog: Catalog, name: str) -> None:
        self._catalog = catalog
        self._reconciler = catalog.reconciler
        self._run = catalog.reconciler.run
        self._source = catalog.reconciler.source
        self._shape = catalog.reconciler.shape
        self._name = name
        self._index = Index()
        self._outcome: Outcome | None = None
        self._container_lock = threading.Lock()
        self._seen: set[str] = set()  # Qualified names and guids of what the source has accounted for.
        self.matched = False  # Whether anything in scope exists, at the source or in Atlas.

    def covers(self, table: str) -> bool:
        is_scratch = not self._shape.file and self._run.config.lineage.is_scratch(table)
        return not is_scratch and self._source.covers(self._name, table)

    def sync_listing(self, scopes: Sequence[Scope]) -> None:
        def wanted(table: str) -> bool:
            in_scope = self.covers(table) and any(scope.admits(self._name, table) for scope in scopes)
            defer = self._run.options.defer
            return in_scope and not (defer and defer(self._reconciler.scope(self._name, table)))

        whole = any(scope.table is None for scope in scopes)
        container = self._source.database(self._name)
        if isinstance(container, Gone):
            self._database_gone(wanted, whole)
            return
        self.matched = whole
        with read_ahead(lambda: self._source.tables(self._name, wanted)) as listing:
            self._outcome = self._catalog.sync_container(self._shape.database, self._name, container)
            if self._outcome is None:
                return
            if self._outcome.guid and not self._outcome.newborn:
                was_ours = bool(self._outcome.group.get("catalog"))
                self._index = self._reconciler.lookup.index(self._name, self._outcome.guid, was_ours=was_ours)
            self._index.newborn = self._outcome.newborn
            for chunk in listing:
                self._sync_chunk([item for item in chunk if wanted(item.name)])
        # Only a complete listing gets here, and even then each absent table is asked for by name.
        if not self._shape.annotates:
            self.sync_named(self._unaccounted(wanted))

    def sync_named(self, names: Collection[str]) -> None:
        for chunk in chunks(self._source.tables_named(self._name, names) if names else ()):
            self._sync_chunk([item for item in chunk if not isinstance(item, Gone)])
            if gone := [item.name for item in chunk if isinstance(item, Gone)]:
                self.matched |= bool(self._catalog.deletes.gone(self._name, gone))

    def sync_container(self) -> None:
        container = self._source.database(self._name)
        if isinstance(container, Gone):
            self._catalog.deletes.gone(self._name, [None])
        else:
            self._outcome = self._catalog.sync_container(self._shape.database, self._name, container)

    def delete_tables(self, names: Collection[str]) -> None:
        """Some systems cannot be asked for the tables of a database that is gone."""
        if isinstance(self._source.database(self._name), Gone):
            self._catalog.deletes.gone(self._name, names)
        else:
            self.sync_named(names)

    def _database_gone(self, wanted: Callable[[str], bool], whole: bool) -> None:
        lookup = self._reconciler.lookup
        name = self._source.naming.qualified_name(self._name)
        entity = lookup.named([(self._shape.database.type, name)]).get(name)
        if entity:
            self.matched = True
            claims.check_ownership(entity.group, self._reconciler.identity)
        self._index = lookup.index(self._name, entity.guid if entity else None)
        self._catalog.deletes.gone(self._name, self._unaccounted(wanted))
        if whole and entity:
            self._catalog.deletes.gone(self._name, [None])

    def _unaccounted(self, wanted: Callable[[str], bool]) -> list[str]:
        """The tables that we wrote here and that the source has not mentioned. Those that Atlas withholds fail."""
        naming = self._source.naming
        for table, cause in self._index.unreadable.items():
            if naming.qualified_name(self._name, table) not in self._seen and wanted(table):
                self._run.fail(self._reconciler.scope(self._name, table), cause)
        tables: dict[str | None, None] = {}
        for name, entity in (self._index.stranded | self._index.live).items():
            is_accounted_for = name in self._seen or entity.guid in self._seen
            if not is_accounted_for and entity.group.get("catalog") == self._reconciler.identity:
                with self._run.costing(self._reconciler.scope(self._name, name)):
                    tables |= {claim.place(name, naming)[1]: None for claim in claims.claims_in(entity.group).values()}
        return [table for table in tables if table and wanted(table)]

    def _sync_chunk(self, items: Sequence[Table | Unreadable]) -> None:
        self._run.checkpoint()
        self.matched |= bool(items)
        tables = {}
        for item in items:
            name = self._source.naming.qualified_name(self._name, item.name)
            scope = self._reconciler.scope(self._name, item.name)
            if isinstance(item, Unreadable):
                self._run.fail(scope, item.cause)
            elif name not in self._seen:  # A listing may repeat a table that moves between its pages.
                tables[name] = item
                for warning in item.warnings if self._reconciler.first_pass else ():
                    self._run.warn(scope, warning)
            self._seen.add(name)
        assets = self._assets(tables.values())
        outcomes = self._reconciler.reconcile(Batch(assets, self._parent, self._index))
        self._catalog.unmappable.note(assets, outcomes)
        self._seen.update(outcome.guid for outcome in outcomes.values() if outcome.guid)
        if self._reconciler.first_pass:
            self._run.count("tables_read", len(tables))
        if outcomes and not self._shape.annotates:
            synced = [(tables[name], outcome) for name, outcome in outcomes.items()]
            self._catalog.lineage.tables_synced(self._source, self._name, synced)

    def _assets(self, tables: Collection[Table]) -> list[Asset]:
        if self._shape.file and not self._run.options.dry_run:
            # Lineage creates directories too, so all of them come from the one place that avoids duplicates.
            self._database_guid()
            self._run.paths.ensure([self._folder(table.name) for table in tables])
        assets = []

        def map_some(some: Sequence[Table]) -> None:
            guids = self._target_guids(some)
            for table in some:
                with self._run.costing(self._reconciler.scope(self._name, table.name)):
                    digest = lineage_digest(self._source, table)
                    assets.append(self._catalog.mapper.table(self._name, table, guids, digest))

        read_apart(
            list(tables),
            map_some,
            lambda t, error: self._run.fail(self._reconciler.scope(self._name, t.name), str(error)),
        )
        return assets

    def _target_guids(self, tables: Iterable[Table]) -> dict[Target, str]:
        mapper, shape = self._catalog.mapper, self._shape
        names = {target: mapper.target_name(target) for t in tables for target in mapper.foreign_targets(self._name, t)}
        typed = (((shape.column if t.column and shape.column else shape.table).type, name) for t, name in names.items())
        held = self._reconciler.lookup.named(typed)
        return {target: held[name].guid for target, name in names.items() if name in held}

    def _folder(self, key: str) -> Reference:
        """The directory that a storage key is, or lies in."""
        folder = Reference.from_uri(self._source.naming.stem(self._name, key.rpartition("/")[0]))
        assert folder is not None
        return folder

    def _parent(self, asset: Asset) -> str | None:
        if self._shape.file and asset.table:
            folder = self._folder(asset.table.removesuffix("/"))
            return self._run.paths.ensure([folder])[folder]
        return self._database_guid()

    def _database_guid(self) -> str | None:
        """A table that is synced by name reads its database only if it has to be attached to it."""
        with self._container_lock:
            if self._outcome is None:
                container = self._source.database(self._name)
                if not isinstance(container, Gone):
                    self._outcome = self._catalog.sync_container(self._shape.database, self._name, container)
            if self._outcome is None:
                raise BridgeError("its database could not be written to Atlas")
            return self._outcome.guid
