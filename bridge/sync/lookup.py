"""Reads what Atlas holds for an asset: the entity itself, the same one under its old name, or its predecessor."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.atlas.batches import read_apart
from bridge.atlas.errors import AtlasDenied
from bridge.atlas.reading import Depth, by_guid, by_name, complete_members, scan, search_any
from bridge.atlas.stored import GROUP, Json, Stored, Summary, is_live
from bridge.context.run import Run
from bridge.model import Gone, Scope, Shape
from bridge.model.spelling import respelled
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.group import catalog_key, is_ours, name_key
from bridge.state.names import true_name
from bridge.state.ownership import Ownership, ownership_if_readable
from bridge.state.store import find_by_key
from bridge.sync.planning.mapping import Asset

NAMESAKES_READ = 3  # Of the deleted databases that had a live one's name.
STRANDED_SECONDS = 7 * 86400  # For how long a deleted database is checked for tables that a stale writer put under it.
_MODIFIED = "__modificationTimestamp"


@dataclass
class Index:
    """What a database holds in Atlas, read once for all its tables."""

    live: dict[str, Summary] = field(default_factory=dict)  # By qualified name.
    dead: dict[str, list[str]] = field(default_factory=dict)  # Guids by plain name.
    stranded: dict[str, Summary] = field(default_factory=dict)  # Live, but under a deleted database of this name.
    unreadable: dict[str, str] = field(default_factory=dict)  # Atlas's refusals by plain name.
    is_listed: bool = False  # Otherwise tables are synced by name, and nothing is known of the others.
    is_new_to_us: bool = False  # We have never written to this database, or to a deleted one of its name.
    is_new: bool = False  # The database has only just been created, and never existed before.
    # These two are for the repairs.
    tables: Sequence[Summary] = ()  # All the live ones, duplicates too.
    database: Stored | None = None

    def having(self, tables: Sequence[Summary]) -> "Index":
        """Where two have one name, ours stands for both."""
        live = {_name(table): table for table in sorted(tables, key=lambda table: bool(table.group))}
        return replace(self, live=live, tables=tables)


def scan_databases(run: Run, source: Source, shape: Shape) -> list[Stored]:
    """The live databases of a namespace, whoever wrote them, without the search index."""
    found: list[Stored] = []

    def refused(name: str, error: Exception) -> None:
        if not isinstance(error, AtlasDenied):  # A search, too, leaves out what this user may not read.
            run.fail(Scope(source.name, name, exact=True), str(error))

    names = list(scan(run.client, shape.database.type, source.naming.suffix))
    read_apart(names, lambda some: found.extend(by_name(run.client, shape.database.type, some).values()), refused)
    return found


class Lookup:
    def __init__(self, run: Run, source: Source, shape: Shape, identity: str) -> None:
        self._run = run
        self._source = source
        self._shape = shape
        self._identity = identity
        self._deleted_databases: dict[str, list[Json]] = {}  # Headers by qualified name, the latest first.
        self._knows_all_databases = False

    def roots(self) -> list[Summary]:
        root = self._shape.root
        return (
            self._by_key(root.type, "catalog_key", [catalog_key(self._identity, self._source.naming)]) if root else []
        )

    def databases(self) -> list[Summary]:
        """The live databases that we wrote for this catalog in this namespace."""
        run, shape, key = self._run, self._shape, catalog_key(self._identity, self._source.naming)
        if not run.types.can_search(shape.database.type):
            return []
        guids, self._deleted_databases = self._search_databases("catalog_key", key)
        self._knows_all_databases = True
        found = scan_databases(run, self._source, shape) if run.options.backfill else []
        found += by_guid(run.client, sorted(set(guids) - {entity.guid for entity in found}))
        return [entity.summary for entity in found if entity.active and entity.group.get("catalog_key") == key]

    def _search_databases(self, attribute: str, key: str) -> tuple[list[str], dict[str, list[Json]]]:
        """The guids of the live, and the headers of the deleted."""
        kind = self._shape.database.type
        headers = search_any(
            self._run.client, kind, f"{GROUP}.{attribute}", [key], deleted_too=True, showing=[_MODIFIED]
        )
        live: list[str] = []
        deleted: dict[str, list[Json]] = {}
        for header in sorted(headers, key=_modified, reverse=True):
            if header["status"] == "ACTIVE":
                live.append(header["guid"])
            else:
                deleted.setdefault(respelled(kind, true_name(header["attributes"]["qualifiedName"])), []).append(header)
        return live, deleted

    def _namesakes(self, name: str) -> list[str]:
        """The guids of our latest deleted databases of this qualified name."""
        deleted = self._deleted_databases
        shape = self._shape
        if not self._knows_all_databases and self._run.types.can_search(shape.database.type):
            _, deleted = self._search_databases("name_key", self._name_key(name))
        return [header["guid"] for header in deleted.get(name, ())[:NAMESAKES_READ]]

    def _name_key(self, name: str) -> str:
        return name_key(self._identity, self._source.naming, name)

    def deleted_with_tables(self, live: Collection[str]) -> list[Summary]:
        """After `databases`: the lately deleted ones, but for these qualified names, that still have a live table."""
        since = 0 if self._run.options.backfill else time.time() - STRANDED_SECONDS
        headers = (header for name, same in self._deleted_databases.items() if name not in live for header in same)
        guids = [header["guid"] for header in headers if _modified(header) > since and not self._shape.is_nested]
        return [
            database.summary
            for database in by_guid(self._run.client, guids, Depth.LINKS)
            if any(end["entityStatus"] == "ACTIVE" for end in self._table_ends(database))
        ]

    def index(self, database: str, guid: str | None, *, was_ours: bool = True) -> Index:
        """`guid` is that of the live database, if there is one."""
        name = self._source.naming.qualified_name(database)
        if self._shape.is_nested or self._shape.table.link is None:
            return self._searched_index(name) if guid else Index()
        namesakes = self._namesakes(name)
        index = Index(is_listed=True, is_new_to_us=not (was_ours or namesakes))
        labels: dict[str, str] = {}
        attached: set[str] = set()
        containers = {e.guid: e for e in by_guid(self._run.client, filter(None, (guid, *namesakes)), Depth.LINKS)}
        for container in containers.values():
            for end in self._table_ends(container):
                if end.get("entityStatus") == "DELETED":
                    index.dead.setdefault(end.get("displayText", ""), []).append(end["guid"])
                elif container.guid != guid or is_live(end):
                    labels[end["guid"]] = end.get("displayText", "")
                    attached.update([end["guid"]] if container.guid == guid else ())
        read: list[Summary] = []
        read_apart(
            list(labels),
            lambda guids: read.extend([table.summary for table in by_guid(self._run.client, guids)]),
            lambda bad, error: index.unreadable.update({labels[bad]: str(error)}),
        )
        index.database = containers.get(guid or "")
        # A deleted database also goes on listing the tables that moved out of it.
        strays = (table for table in read if table.guid not in attached and self._place(table)[0] == database)
        index.stranded = {_name(table): table for table in strays}
        return index.having([table for table in read if table.guid in attached])

    def _searched_index(self, bucket: str) -> Index:
        """Keys hang below their directories, not their bucket."""
        shape, key = self._shape, token(self._identity, bucket)
        types = [level.type for level in (shape.table, shape.file) if level]
        found = [entity for type_name in types for entity in self._by_key(type_name, "container_key", [key])]
        return Index().having(found)

    def _table_ends(self, database: Stored) -> list[Json]:
        link = self._shape.table.link
        return database.related(link.down, live=False) if link else []

    def named(self, assets: Iterable[tuple[str, str]], depth: Depth = Depth.BARE) -> dict[str, Stored]:
        """The live entities of these (type, qualified name)."""
        by_type: defaultdict[str, list[str]] = defaultdict(list)
        for type_name, qualified_name in assets:
            by_type[type_name].append(qualified_name)
        found: dict[str, Stored] = {}
        for type_name, names in by_type.items():
            if self._run.types.exists(type_name):
                found |= by_name(self._run.client, type_name, names, depth)
        return found

    def attributes(self, database: str, tables: Collection[str]) -> dict[str, Json]:
        """Of these live tables, by name, for a source that keeps notes there. A backfill trusts none."""
        names = {self._source.naming.qualified_name(database, table): table for table in tables}
        found = {} if self._run.options.backfill else self.named((self._shape.table.type, name) for name in names)
        return {names[name]: entity.attributes for name, entity in found.items()}

    def current(self, assets: Sequence[Asset], index: Index) -> dict[str, Stored]:
        """The live entity of each asset that has one, by the asset's qualified name. The assets are of one level."""
        depth = self._depth(assets)
        guids = {index.live[a.qualified_name].guid: a.qualified_name for a in assets if a.qualified_name in index.live}
        found = {guids[entity.guid]: entity for entity in by_guid(self._run.client, guids, depth) if entity.active}
        others = (asset for asset in assets if asset.qualified_name not in found)
        return found | self.named(((asset.head.level.type, asset.qualified_name) for asset in others), depth)

    def complete(self, found: Mapping[str, Stored], assets: Sequence[Asset]) -> None:
        """Fetch the members that Atlas has not sent along with these tables."""
        if self._depth(assets) is Depth.WHOLE:
            complete_members(self._run.client, list(found.values()), self._shape.member_links)
            self._add_left_behind(found, assets)

    def _depth(self, assets: Sequence[Asset]) -> Depth:
        return Depth.WHOLE if self._shape.member_links and any(asset.table for asset in assets) else Depth.LINKS

    def _latest(self, names: Mapping[str, str], depth: Depth, fits: Callable[[Stored], bool]) -> dict[str, Stored]:
        """The one entity that each qualified name goes on from. `names` has those of all candidates, by guid."""
        candidates = sorted(filter(fits, by_guid(self._run.client, names)), key=lambda entity: entity.recency)
        latest = {names[entity.guid]: entity.guid for entity in candidates}
        return {names[entity.guid]: entity for entity in by_guid(self._run.client, latest.values(), depth)}

    def earlier(self, absent: Sequence[Asset], index: Index) -> dict[str, Stored]:
        """For assets that Atlas lacks: the same entity under its old name, or its deleted predecessor."""
        deleted = {} if index.is_new else self._predecessors(absent, index, may_search=True)
        renamed = self._renamed(absent, index)

        def fits(entity: Stored) -> bool:
            is_foreign = entity.group.get("catalog", self._identity) != self._identity
            return entity.guid in renamed or (_name(entity) == deleted[entity.guid] and not is_foreign)

        return self._latest(deleted | renamed, self._depth(absent), fits)

    def replaced_by_hooks(
        self, found: Mapping[str, Stored], assets: Sequence[Asset], index: Index
    ) -> dict[str, Stored]:
        """Our deleted tables in whose place a hook has created one of those that were found."""
        if index.is_new_to_us or self._depth(assets) is not Depth.WHOLE:
            return {}
        foreign = {name for name, table in found.items() if table.active and not table.group.get("catalog")}
        successors = [asset for asset in assets if asset.qualified_name in foreign]
        deleted = self._predecessors(successors, index, may_search=not index.is_listed)

        def fits(entity: Stored) -> bool:
            return _name(entity) == deleted[entity.guid] and is_ours(entity.group, self._identity)

        earlier = self._latest(deleted, Depth.WHOLE, fits)
        self.complete(earlier, successors)
        return earlier

    def _add_left_behind(self, tables: Mapping[str, Stored], assets: Sequence[Asset]) -> None:
        """Fetch the columns that stayed with a deleted predecessor, if the source has one of their name again."""
        owners: dict[str, Stored] = {}
        for asset in assets:
            if (table := tables.get(asset.qualified_name)) and (behind := self._ownership(table.group).left_behind):
                wanted = {node.key for node in asset.members}
                owners |= {guid: table for guid, key in behind.items() if key in wanted and guid not in table.members}
        for member in by_guid(self._run.client, owners, Depth.LINKS):
            owners[member.guid].members[member.guid] = member

    def _ownership(self, group: Mapping[str, str]) -> Ownership:
        return ownership_if_readable(group, self._source.reader)

    def _place(self, table: Summary) -> tuple[str | None, str | None]:
        return self._ownership(table.group).place(table.qualified_name, self._source.naming)

    def _predecessors(self, assets: Sequence[Asset], index: Index, *, may_search: bool) -> dict[str, str]:
        """Qualified names by guid. The graph knows a listed database's deleted tables; the search index knows any."""
        names = {guid: asset.qualified_name for asset in assets for guid in index.dead.get(asset.head.label, ())}
        keys = [self._name_key(asset.qualified_name) for asset in assets if may_search]
        for type_name in {asset.head.level.type for asset in assets}:
            found = self._by_key(type_name, "name_key", keys, deleted_too=True)
            names |= {entity.guid: _name(entity) for entity in found if not entity.active}
        wanted = {asset.qualified_name for asset in assets}
        return {guid: name for guid, name in names.items() if name in wanted}

    def _renamed(self, assets: Sequence[Asset], index: Index) -> dict[str, str]:
        """New qualified names by guid, also for an entity that was deleted before its new name came to light.

        An entity follows its stable id only if its old name is gone: after a swap, people's work stays by name.
        """
        keys = {token(self._identity, a.head.stable_id): a.qualified_name for a in assets if a.head.stable_id}
        guids = {}
        listed = [entity for entity in index.live.values() if entity.group.get("stable_key") in keys] if keys else []
        searched = self._by_key(self._shape.table.type, "stable_key", list(keys), deleted_too=True)
        for entity in {entity.guid: entity for entity in (*listed, *searched)}.values():
            database, table = self._place(entity)
            if database and table and self._is_gone(database, table):
                guids[entity.guid] = keys[entity.group["stable_key"]]
        return guids

    def _is_gone(self, database: str, table: str) -> bool:
        source = self._source
        return source.covers(database, table) and list(source.tables_named(database, [table])) == [Gone(table)]

    def _by_key(self, type_name: str, attribute: str, keys: Sequence[str], deleted_too: bool = False) -> list[Summary]:
        if not keys or not self._run.types.can_search(type_name):
            return []
        return find_by_key(self._run.client, type_name, attribute, keys, deleted_too=deleted_too)


def _name(entity: Stored | Summary) -> str:
    return respelled(entity.type, entity.qualified_name)


def _modified(header: Json) -> float:
    return float(header["attributes"].get(_MODIFIED) or 0) / 1000
