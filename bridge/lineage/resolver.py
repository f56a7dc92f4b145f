"""Resolves references to entities, reading Atlas in bulk. One instance serves one batch of flows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from bridge.atlas.reading import Depth, by_guid, by_name, complete_members
from bridge.atlas.stored import Stored
from bridge.lineage.context import LineageContext
from bridge.lineage.fields import Nesting
from bridge.lineage.locations import STORAGE, Holders, holders_of
from bridge.lineage.naming import HDFS_PATH, Candidate
from bridge.lineage.planned import PLANNED, planned_column_guid, planned_guid
from bridge.model import Reference, Shape
from bridge.model.paths import (
    FILE_SYSTEMS,
    data_set_path,
    is_partition,
    job_outline,
    lasting_path,
    outline,
    without_numbers,
)
from bridge.sql.records import Unordered
from bridge.state import codec, processes
from bridge.state.group import readers_in
from bridge.state.kept import KEPT
from bridge.state.locks import last_write
from bridge.state.ownership import was_renamed

WRITTEN_BY = "outputFromProcesses"


class End(NamedTuple):
    """An entity at one end of an edge."""

    guid: str | None  # None for a path that is created once an edge needs it.
    type: str
    qualified_name: str
    version: str = ""  # Changes whenever its columns may have.
    folder: Reference | None = None  # Set for a path.
    created: float = 0  # In epoch seconds, if its source says when.
    was_renamed: bool = False

    @property
    def identity(self) -> tuple[str, str]:
        return self.type, self.qualified_name


class Columns:
    """A table's live columns, in declared order if Atlas keeps that. `rdbms_column`, for one, has no position."""

    def __init__(self, guids: Mapping[str, str], *, is_ordered: bool = True, is_partitioned: bool = False) -> None:
        self.names = tuple(guids) if is_ordered else Unordered(sorted(guids))
        self.is_ordered, self.is_partitioned = is_ordered, is_partitioned
        self.guids = guids
        self._folded: dict[str, str | None] = {}
        for name, guid in guids.items():
            self._folded[name.lower()] = None if name.lower() in self._folded else guid

    def guid(self, name: str) -> str | None:
        return self.guids.get(name) or self._folded.get(name.lower())

    def with_earlier_names(self, guids: Mapping[str, str]) -> "Columns":
        """With these columns under the names that they had, in their places."""
        earlier = {guid: name for name, guid in guids.items()}
        named = {
            earlier.get(guid, name): guid for name, guid in self.guids.items() if guid in earlier or name not in guids
        }
        return Columns(named, is_ordered=self.is_ordered, is_partitioned=self.is_partitioned) if guids else self


class Resolver:
    """Each `load` reads what later look-ups need. The entities in `leaving` count as gone."""

    def __init__(self, context: LineageContext, leaving: Collection[str] = ()) -> None:
        self._context = context
        self._run = context.run
        self._leaving = leaving
        self._candidates: dict[Reference, list[Candidate]] = {}
        self._holders: dict[Reference, Holders] = {}
        self._by_name: dict[tuple[str, str], Stored | None] = {}
        self._by_guid: dict[str, Stored | None] = {}
        self._created: dict[str, str] = {}
        self._columns: dict[str, Columns] = {}
        self._processes_into: dict[str, set[str]] = {}  # By guid, ours that ended there when it was read.
        self._classified: set[str] = set()  # The columns that have a propagating classification of their own.
        self.nesting = Nesting()  # Of the tables whose columns have been read.

    def load(self, references: Iterable[Reference], paths: Iterable[tuple[Reference, str]] = ()) -> None:
        """`paths` are locations that stay paths, whatever is stored there, each with the table that names it."""
        namer, asked = self._context.namer, set(references)
        new = {reference for reference in asked if reference not in self._candidates}
        locations = {reference for reference in new if reference.system in STORAGE}
        self._candidates |= {ref: namer.paths(ref) if ref in locations else namer.tables(ref) for ref in new}
        self._load_homes(locations)
        wanted = [candidate for reference in asked for candidate in self._candidates[reference]]
        wanted += [candidate for path in paths for candidate in namer.paths(*path)]
        written = (path for ref in asked if ref.system in STORAGE for path in namer.written(namer.folder(ref)))
        wanted += [candidate for path in written for candidate in namer.entity_at(path)]
        self._load_names(wanted)

    def load_guids(self, guids: Iterable[str]) -> None:
        new = {guid for guid in guids if guid not in self._by_guid and not guid.startswith(PLANNED)}
        self._by_guid |= dict.fromkeys(new)
        self._by_guid |= {entity.guid: entity for entity in by_guid(self._run.client, new) if entity.active}

    def load_columns(self, ends: Iterable[End | None]) -> None:
        types = {end.guid: end.type for end in ends if end and end.guid and not end.folder}
        new = (guid for guid in types.keys() - self._columns.keys() if not guid.startswith(PLANNED))
        shapes = {guid: shape for guid in new if (shape := self._context.namer.shape_of(types[guid]))}
        tables = list(by_guid(self._run.client, shapes, Depth.LINKS))
        complete_members(self._run.client, tables, {s.field.link for s in shapes.values() if s.field and s.field.link})
        for table in tables:
            shape = shapes[table.guid]
            self._processes_into[table.guid] = processes.through([table], [WRITTEN_BY])
            self._columns[table.guid] = _columns(table, shape, self._leaving)
            self.nesting.add(
                self._columns[table.guid].guids, self._holding_more(table, shape), raises=bool(shape.field)
            )
            self._classified.update(guid for guid, member in table.members.items() if _may_keep(member))

    def processes_into(self, ends: Iterable[End]) -> set[str]:
        """The guids of our table-level processes that end at these."""
        guids = {end.guid for end in ends if end.guid and not end.guid.startswith(PLANNED)}
        for entity in by_guid(self._run.client, guids - self._processes_into.keys(), Depth.LINKS):
            self._processes_into[entity.guid] = processes.through([entity], [WRITTEN_BY])
        return {process for guid in guids for process in self._processes_into.get(guid, ())}

    def may_keep(self, guid: str) -> bool:
        """Whether an entity that has been read may have a kept classification. Columns come without our group."""
        entity = self._by_guid.get(guid)
        return guid in self._classified or bool(entity and entity.group.get(KEPT))

    def _holding_more(self, table: Stored, shape: Shape) -> set[str]:
        """The columns that have a propagating classification which their nested fields do not inherit."""
        if shape.field is None:  # A propagated one has reached each field that it belongs to.
            return {guid for guid, member in table.members.items() if _may_keep(member)}
        carried = ((guid, each) for guid, member in table.members.items() for each in member.carried)
        return {guid for guid, each in carried if not self._run.types.allows(each.name, shape.field.type)}

    def create_paths(self, ends: Iterable[End]) -> None:
        missing = {end.folder: end for end in ends if end.folder and not self.guid(end)}
        if self._run.options.dry_run:
            self._created |= {end.qualified_name: PLANNED + end.qualified_name for end in missing.values()}
            return
        files = [folder for folder, end in missing.items() if end.type == self._run.paths.file_type(folder)]
        guids = self._run.paths.ensure(missing.keys() - files) | self._run.paths.ensure_files(files)
        self._created |= {end.qualified_name: guids[folder] for folder, end in missing.items()}

    def guid(self, end: End) -> str | None:
        return end.guid or self._created.get(end.qualified_name)

    def named(self, table: Reference) -> list[End]:
        """The tables that have this name today."""
        found = [(end, each.is_stand_in) for each in self._candidates[table] if (end := self._named(each))]
        return [end for end, is_stand_in in found if not is_stand_in] or [end for end, _ in found]

    def is_foreign(self, table: Reference) -> bool:
        return not self.candidates(table) and self._context.namer.is_foreign(table)

    def is_short_lived(self, table: Reference) -> bool:
        """Whether it has a scratch name, and is not in Atlas under that name."""
        is_scratch = table.system not in FILE_SYSTEMS and self._run.config.lineage.is_scratch("".join(table.path[-1:]))
        return is_scratch and not any(self._named(each) for each in self.candidates(table) if not each.is_stand_in)

    def spelled(self, table: Reference) -> str:
        """The same however a table is named, and for every run of a scratch table."""
        names = (each.qualified_name for each in self._context.namer.tables(table) if not each.is_stand_in)
        return self._run.config.lineage.without_run_ids(min(names, default=str(table)))

    def lasting(self, reference: Reference) -> str:
        """The same for each build, day and shard of one data set."""
        namer = self._context.namer
        if reference.system in STORAGE:
            return str(reference._replace(path=lasting_path(namer.plain(reference).path)))
        stands_in = self.is_short_lived(reference) and not namer.is_adrift(reference)
        name = self.spelled(reference)
        return self._run.config.lineage.without_scratch(name) if stands_in else name

    def stored_at(self, location: Reference) -> End | None:
        """The one table that holds it, or else the path."""
        tables = [end for home in self._holders[location].homes if (end := self.with_guid(home.guid))]
        return tables[0] if len(tables) == 1 else self.path(location)

    def shortened(self, reference: Reference) -> Reference:
        """A path without what lies below its data set and its table: partition values, files and nightly folders."""
        if reference.system not in FILE_SYSTEMS:
            return reference
        holders = self._holders.get(reference, Holders())
        path = self._context.namer.plain(reference, holders.homes[0].table if holders.homes else "").path
        if holders.homes:  # Below a table, every `key=value` is a partition.
            below = takewhile(lambda name: not is_partition(name), without_numbers(path[holders.depth :]))
            path = (*path[: holders.depth], *below)
            path = path[: max(len(data_set_path(path)), holders.depth)]
        elif any(map(self._named, self.candidates(reference))):  # A definition has spelled this path out.
            path = outline(path)
        else:
            path = job_outline(path)
        short = reference._replace(path=path)
        if short not in self._candidates:
            self._holders[short] = holders
            self._candidates[short] = self._context.namer.paths(short) if short.system in STORAGE else []
        return short

    def path(self, location: Reference, table: str = "") -> End | None:
        namer = self._context.namer
        return self._path(namer.folder(location, table), namer.paths(location, table))

    def written(self, output: End) -> list[End]:
        """Where a write to this table or path ends."""
        if output.folder is None or output.type == HDFS_PATH:
            return [output]
        namer = self._context.namer
        return list(filter(None, (self._path(path, namer.entity_at(path)) for path in namer.written(output.folder))))

    def _path(self, folder: Reference, candidates: Sequence[Candidate]) -> End | None:
        if found := next(filter(None, map(self._named, candidates)), None):
            return found._replace(version="", folder=folder)
        if not candidates or candidates[0].type == HDFS_PATH or not candidates[0].is_possible:
            return None
        return End(None, candidates[0].type, candidates[0].qualified_name, folder=folder)

    def with_guid(self, guid: str) -> End | None:
        if guid.startswith(PLANNED):
            type_name, _, name = guid.removeprefix(PLANNED).partition(" ")
            return End(guid, type_name, name)
        return self._end(self._by_guid.get(guid))

    def columns(self, end: End | None) -> Columns | None:
        planned = self._context.planned.get(_mention(end)) if end and self._context.planned else None
        if end and planned is not None and (shape := self._context.namer.shape_of(end.type)):
            columns = codec.unpack(planned).items()
            guids = {name: guid or planned_column_guid(end.qualified_name, name) for name, guid in columns}
            guids = {name: guid for name, guid in guids.items() if guid not in self._leaving}
            self.nesting.add(guids, raises=bool(shape.field))
            is_ordered, stored = bool(shape.column and shape.column.position), self._columns.get(end.guid or "")
            return Columns(guids, is_ordered=is_ordered, is_partitioned=bool(stored and stored.is_partitioned))
        return self._columns.get(end.guid or "") if end else None

    def candidates(self, reference: Reference) -> list[Candidate]:
        return self._candidates.get(reference, [])

    def _named(self, candidate: Candidate) -> End | None:
        entity = self._by_name.get(candidate.identity)
        if entity is None and candidate.mention in self._context.planned:
            return self.with_guid(planned_guid(*candidate.identity))
        return None if entity and candidate.by_hook and entity.group.get("catalog") else self._end(entity)

    def _end(self, entity: Stored | None) -> End | None:
        if entity is None or entity.guid in self._leaving:
            return None
        readers = sorted(readers_in(entity.group))
        fingerprints = " ".join(filter(None, (last_write(entity.group, reader) for reader in readers)))
        is_planned = bool(self._context.planned) and _mention(entity) in self._context.planned
        created = entity.attributes.get("createTime")
        return End(
            entity.guid,
            entity.type,
            entity.qualified_name,
            version=PLANNED if is_planned else fingerprints or str(entity.updated),
            created=created / 1000 if isinstance(created, int) else 0,
            was_renamed=any(was_renamed(entity.group, reader) for reader in readers),
        )

    def _load_names(self, candidates: Iterable[Candidate]) -> None:
        by_type: defaultdict[str, list[str]] = defaultdict(list)
        for candidate in candidates:
            is_new = candidate.identity not in self._by_name
            if is_new and candidate.is_possible and self._run.types.exists(candidate.type):
                self._by_name[candidate.identity] = None
                by_type[candidate.type].append(candidate.qualified_name)
        for type_name, names in by_type.items():
            for name, entity in by_name(self._run.client, type_name, names).items():
                self._by_name[type_name, name] = self._by_guid[entity.guid] = entity

    def _load_homes(self, locations: Collection[Reference]) -> None:
        run, context = self._run, self._context
        plain = {location: context.namer.plain(location) for location in locations}
        spellings = {*locations, *plain.values()}
        found = holders_of(run.client, run.types, run.config.path_namespace, spellings, context.recent.at)
        for location in locations:
            # A folder with a scratch suffix stands for the one without it, unless it has a table of its own.
            both = (found.get(location, Holders()), found.get(plain[location], Holders()))
            self._holders[location] = max(both, key=lambda holders: (bool(holders.homes), holders.depth))
        self.load_guids(home.guid for holders in found.values() for home in holders.homes)


def _mention(entity: End | Stored) -> str:
    return Candidate(entity.type, entity.qualified_name).mention


def _may_keep(column: Stored) -> bool:
    return any(each.get("propagate") for each in column.classifications.values())


def _columns(table: Stored, shape: Shape, leaving: Collection[str]) -> Columns:
    guids: dict[str, str] = {}
    is_ordered = True
    levels = (shape.column, shape.partition_key, shape.field)
    for link, position in ((each.link, each.position or "position") for each in levels if each and each.link):
        ends = [end for end in table.related(link.down) if end["guid"] not in leaving]
        known = {end["guid"]: table.members[end["guid"]].attributes for end in ends if end["guid"] in table.members}
        positions = {end["guid"]: known.get(end["guid"], {}).get(position) for end in ends}
        is_ordered &= None not in positions.values()
        for end in sorted(ends, key=lambda end: positions[end["guid"]] or 0):
            guids[known.get(end["guid"], {}).get("name") or end["displayText"]] = end["guid"]
    return Columns(guids, is_ordered=is_ordered, is_partitioned=_may_be_partitioned(table, shape))


def _may_be_partitioned(table: Stored, shape: Shape) -> bool:
    """Iceberg, Delta and Hudi keep their partitioning in their own files, so the catalog need not show it."""
    keys, values = shape.partition_key and shape.partition_key.link, table.attributes
    if (keys and table.related(keys.down)) or values.get("partitioning") or values.get("partitionKey"):
        return True
    return "table_format" in (values.get("parameters") or {})
