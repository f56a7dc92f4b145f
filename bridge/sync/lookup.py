"""Finds what Atlas holds for an asset: the entity itself, the same one under its old name, or its predecessor."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bridge.atlas import claims
from bridge.atlas.errors import AtlasDenied, AtlasError
from bridge.atlas.mapping import Asset
from bridge.atlas.names import true_name
from bridge.atlas.reading import Depth, by_guid, by_name, complete_members, marked_with, reread, scan, search_any
from bridge.atlas.stored import GROUP, Json, Stored, Summary, is_live
from bridge.atlas.writing import read_apart
from bridge.model import Gone, Scope, Shape
from bridge.model.spelling import respelled
from bridge.sources.base import Source
from bridge.sync.adoption import succeed
from bridge.sync.context import Run
from bridge.sync.merging import Merger
from bridge.sync.twins import with_twins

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
    newborn: bool = False  # The database has only just been created and never existed before.


def scan_databases(run: Run, source: Source, shape: Shape) -> list[Stored]:
    """The live databases of a namespace, whoever wrote them, without the search index."""
    found: list[Stored] = []

    def refused(name: str, error: AtlasError) -> None:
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
        self.merger = Merger(run, source, shape, identity)
        self._deleted_databases: dict[str, list[Json]] = {}  # Headers by qualified name, the latest first.
        self._knows_all_databases = False

    def databases(self) -> list[Summary]:
        """The live databases that we wrote for this catalog in this namespace."""
        run, shape = self._run, self._shape
        key = claims.token(self._identity, self._source.naming.suffix)
        if shape.root:
            self.merger.merged(self._marked(shape.root.type, "catalog_key", [key]), children=shape.database.link)
        if not run.types.can_search(shape.database.type):
            return []
        guids, self._deleted_databases = self._search_databases("catalog_key", key)
        self._knows_all_databases = True
        found = scan_databases(run, self._source, shape) if run.options.backfill else []
        found += by_guid(run.client, sorted(set(guids) - {entity.guid for entity in found}))
        ours = [entity.summary for entity in found if entity.active and entity.group.get("catalog_key") == key]
        return self.merger.merged(ours, children=shape.table.link)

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
        if not self._knows_all_databases and not shape.annotates and self._run.types.can_search(shape.database.type):
            _, deleted = self._search_databases("name_key", self._name_key(name))
        return [header["guid"] for header in deleted.get(name, ())[:NAMESAKES_READ]]

    def _name_key(self, name: str) -> str:
        return claims.token(self._identity, self._source.naming.key(name))

    def deleted_with_tables(self, live: Collection[str]) -> list[Summary]:
        """After `databases`: the lately deleted ones, but for these qualified names, that still have a live table."""
        since = 0 if self._run.options.backfill else time.time() - STRANDED_SECONDS
        headers = (header for name, same in self._deleted_databases.items() if name not in live for header in same)
        guids = [header["guid"] for header in headers if _modified(header) > since and not self._shape.file]
        return [
            database.summary
            for database in by_guid(self._run.client, guids, Depth.LINKS)
            if any(end["entityStatus"] == "ACTIVE" for end in self._table_ends(database))
        ]

    def index(self, database: str, guid: str | None, *, was_ours: bool = True) -> Index:
        """`guid` is that of the live database, if there is one."""
        name = self._source.naming.qualified_name(database)
        if self._shape.file or self._shape.table.link is None:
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
        tables = self.merger.merged([table for table in read if table.guid in attached], self._shape.member_links)
        if guid in containers:
            self.merger.unlink_spare(containers[guid], self._shape.table.link, tables)
        index.live = {_name(table): table for table in sorted(tables, key=lambda table: bool(table.group))}
        # A deleted database also goes on listing the tables that moved out of it.
        strays = (table for table in read if table.guid not in attached and self._place(table)[0] == database)
        index.stranded = {_name(table): table for table in strays}
        return index

    def _searched_index(self, bucket: str) -> Index:
        """Keys hang below their directories, not their bucket."""
        shape, key = self._shape, claims.token(self._identity, bucket)
        types = [level.type for level in (shape.table, shape.file) if level]
        found = [entity for type_name in types for entity in self._marked(type_name, "container_key", [key])]
        merged = self.merger.merged(found, children=shape.table.link)
        return Index({entity.qualified_name: entity for entity in merged})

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
                found |= self._merged_by_name(type_name, names, depth)
        return found

    def _merged_by_name(self, type_name: str, names: Collection[str], depth: Depth) -> dict[str, Stored]:
        client, shape = self._run.client, self._shape
        found = by_name(client, type_name, names, depth)
        if not (twins := with_twins(client, type_name, found)):
            return found
        if type_name == shape.database.type:
            self.merger.merged(twins, children=shape.table.link)
        else:
            self.merger.merged(twins, shape.member_links)
        return by_name(client, type_name, names, depth)

    def in_full(self, assets: Sequence[Asset], index: Index) -> dict[str, Stored]:
        """What each asset is to be compared with, by the asset's qualified name. The assets are of one level."""
        depth = Depth.WHOLE if assets[0].table is not None and self._shape.member_links else Depth.LINKS
        guids = {index.live[a.qualified_name].guid: a.qualified_name for a in assets if a.qualified_name in index.live}
        found = {guids[entity.guid]: entity for entity in by_guid(self._run.client, guids, depth) if entity.active}
        found |= self.named(
            ((a.head.level.type, a.qualified_name) for a in assets if a.qualified_name not in found), depth
        )
        absent = [asset for asset in assets if asset.qualified_name not in found]
        if absent and not self._shape.annotates:
            found |= self._earlier(absent, index, depth)
        if depth is Depth.WHOLE:
            complete_members(self._run.client, list(found.values()), self._shape.member_links)
            if not (self._shape.annotates or self._run.options.dry_run or index.is_new_to_us):
                found |= self._adopted(found, assets, index)
            self._add_left_behind(found, assets)
        return found

    def _latest(self, names: Mapping[str, str], depth: Depth, fits: Callable[[Stored], bool]) -> dict[str, Stored]:
        """The one entity that each qualified name goes on from. `names` has those of all candidates, by guid."""
        candidates = sorted(filter(fits, by_guid(self._run.client, names)), key=lambda entity: entity.recency)
        latest = {names[entity.guid]: entity.guid for entity in candidates}
        return {names[entity.guid]: entity for entity in by_guid(self._run.client, latest.values(), depth)}

    def _earlier(self, absent: Sequence[Asset], index: Index, depth: Depth) -> dict[str, Stored]:
        """For assets that Atlas lacks: the same entity under its old name, or its deleted predecessor."""
        deleted = {} if index.newborn else self._predecessors(absent, index, may_search=True)
        renamed = self._renamed(absent, index)

        def fits(entity: Stored) -> bool:
            is_foreign = entity.group.get("catalog", self._identity) != self._identity
            return entity.guid in renamed or (_name(entity) == deleted[entity.guid] and not is_foreign)

        return self._latest(deleted | renamed, depth, fits)

    def _adopted(self, found: Mapping[str, Stored], assets: Sequence[Asset], index: Index) -> dict[str, Stored]:
        """The tables that a hook has created again, once they have taken over from our deleted ones."""
        foreign = {name for name, table in found.items() if table.active and not table.group.get("catalog")}
        heirs = [asset for asset in assets if asset.qualified_name in foreign]
        deleted = self._predecessors(heirs, index, may_search=not index.is_listed)

        def fits(entity: Stored) -> bool:
            return _name(entity) == deleted[entity.guid] and claims.is_ours(entity.group, self._identity)

        earlier = self._latest(deleted, Depth.WHOLE, fits)
        complete_members(self._run.client, list(earlier.values()), self._shape.member_links)
        self._add_left_behind(earlier, heirs)
        for name, predecessor in earlier.items():
            succeed(self._run.client, self._run.glossary, found[name], predecessor, self._shape, self._source.naming)
        return {name: reread(self._run.client, found[name], self._shape.member_links) for name in earlier}

    def _add_left_behind(self, tables: Mapping[str, Stored], assets: Sequence[Asset]) -> None:
        """Fetch the columns that stayed with a deleted predecessor, if the source has one of their name again."""
        heirs: dict[str, Stored] = {}
        for asset in assets:
            if (table := tables.get(asset.qualified_name)) and (behind := self._claim(table.group).left_behind):
                wanted = {node.key for node in asset.members}
                heirs |= {guid: table for guid, key in behind.items() if key in wanted and guid not in table.members}
        for member in by_guid(self._run.client, heirs, Depth.LINKS):
            heirs[member.guid].members[member.guid] = member

    def _claim(self, group: Mapping[str, str]) -> claims.Claim:
        return claims.claim_or_empty(group, self._source.reader)

    def _place(self, table: Summary) -> tuple[str | None, str | None]:
        return self._claim(table.group).place(table.qualified_name, self._source.naming)

    def _predecessors(self, assets: Sequence[Asset], index: Index, *, may_search: bool) -> dict[str, str]:
        """Qualified names by guid. The graph knows a listed database's deleted tables; the search index knows any."""
        names = {guid: asset.qualified_name for asset in assets for guid in index.dead.get(asset.head.label, ())}
        keys = [self._name_key(asset.qualified_name) for asset in assets if may_search]
        for type_name in {asset.head.level.type for asset in assets}:
            found = self._marked(type_name, "name_key", keys, deleted_too=True)
            names |= {entity.guid: _name(entity) for entity in found if not entity.active}
        wanted = {asset.qualified_name for asset in assets}
        return {guid: name for guid, name in names.items() if name in wanted}

    def _renamed(self, assets: Sequence[Asset], index: Index) -> dict[str, str]:
        """New qualified names by guid, also for an entity that was deleted before its new name came to light.

        An entity follows its stable id only if its old name is gone: after a swap, people's work stays by name.
        """
        keys = {claims.token(self._identity, a.head.stable_id): a.qualified_name for a in assets if a.head.stable_id}
        if keys:
            self._run.search.catch_up_with_earlier_runs()
        guids = {}
        listed = [entity for entity in index.live.values() if entity.group.get("stable_key") in keys] if keys else []
        searched = self._marked(self._shape.table.type, "stable_key", list(keys), deleted_too=True)
        for entity in {entity.guid: entity for entity in (*listed, *searched)}.values():
            database, table = self._place(entity)
            if database and table and self._is_gone(database, table):
                guids[entity.guid] = keys[entity.group["stable_key"]]
        return guids

    def _is_gone(self, database: str, table: str) -> bool:
        source = self._source
        return source.covers(database, table) and list(source.tables_named(database, [table])) == [Gone(table)]

    def _marked(self, type_name: str, attribute: str, keys: Sequence[str], deleted_too: bool = False) -> list[Summary]:
        if not keys or not self._run.types.can_search(type_name):
            return []
        return marked_with(self._run.client, type_name, attribute, keys, deleted_too=deleted_too)


def _name(entity: Stored | Summary) -> str:
    return respelled(entity.type, entity.qualified_name)


def _modified(header: Json) -> float:
    return float(header["attributes"].get(_MODIFIED) or 0) / 1000
