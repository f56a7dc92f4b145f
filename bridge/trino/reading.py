"""Reads the Hive entities of one namespace, and their twins in one Trino catalog."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import IS_CLASSIFIED, Depth, by_guid, by_name, complete_members, scan, search_namespace
from bridge.atlas.stored import GROUP, Json, Stored
from bridge.context.run import Run
from bridge.model import Naming
from bridge.model.shape import HIVE
from bridge.model.trino import TrinoCatalog
from bridge.state import trino_records
from bridge.state.group import readers_in
from bridge.state.names import true_name
from bridge.state.ownership import ownership_if_readable
from bridge.state.trino_types import EXTRACTED_ATTRIBUTES, HIVE_TYPES, PARENT_LINKS, TWIN_TYPES
from bridge.trino.entities import Original, Path, Twin, path_of
from bridge.trino.plan import View

_RECORD = f"{GROUP}.{trino_records.ATTRIBUTE}"


class Reader:
    def __init__(self, run: Run, naming: Naming, catalog: TrinoCatalog) -> None:
        self._client, self._types, self._readers = run.client, run.types, run.readers
        self._naming, self._catalog = naming, catalog
        self._namespace = naming.namespace or ""
        self._found: dict[Path, list[str]] = {}  # Guids of twins that a read by name could miss: duplicates.

    def searched(self) -> tuple[View, set[Path]]:
        """The classified Hive entities and all twins, as the index lists them; and the twins that cannot be read."""
        view, unreadable, lengths = View(self._namespace), set[Path](), range(1, len(HIVE_TYPES) + 1)
        # The six searches run side by side. Each fills in the paths of its own length.
        searches = [self._readers.submit(self._search_originals, view, length) for length in lengths]
        searches += [self._readers.submit(self._search_twins, view, length, unreadable) for length in lengths]
        for each in searches:
            each.result()
        return view, unreadable

    def _search_originals(self, view: View, length: int) -> None:
        for entity in self._search(HIVE_TYPES[length - 1], self._namespace, [IS_CLASSIFIED]):
            if len(path := path_of(entity)) == length:
                view.originals[path] = Original.of(entity)

    def _search_twins(self, view: View, length: int, unreadable: set[Path]) -> None:
        hive_type, twin_type = HIVE_TYPES[length - 1], TWIN_TYPES[length - 1]
        shown = [_RECORD] if self._has_records() else []
        shown += [hive_type] if self._is_defined(twin_type, "relationshipAttributeDefs", hive_type) else []
        shown += [name for name in EXTRACTED_ATTRIBUTES if self._is_defined(twin_type, "attributeDefs", name)]
        for entity in self._search(twin_type, self._catalog.instance, [], shown):
            if len(path := self._twin_path(entity)) != length:
                continue
            values = entity.attributes
            entity.raw["businessAttributes"] = {GROUP: {trino_records.ATTRIBUTE: values.get(_RECORD)}}
            entity.raw["relationshipAttributes"] = {hive_type: values.get(hive_type)}
            self._found.setdefault(path, []).append(entity.guid)
            try:
                view.twins.setdefault(path, []).append(Twin.of(entity, self._namespace))
            except AtlasError:
                unreadable.add(path)

    def databases(self) -> set[str]:
        """The names of all databases and schemas, from the graph."""
        names = scan(self._client, HIVE_TYPES[0], self._naming.suffix)
        paths = [path_of(_named(name)) for name in names]
        if self._types.exists(TWIN_TYPES[0]):
            names = scan(self._client, TWIN_TYPES[0], f"@{self._catalog.instance}")
            paths += [self._twin_path(_named(name)) for name in names]
        return {path[0] for path in paths if len(path) == 1}

    def database(self, name: str, *, with_link: bool) -> View:
        """A database and its twin, from the graph. Atlas shows the twin's link only along with all its tables."""
        twins = self._twins([(name,)], Depth.LINKS if with_link else Depth.BARE)
        return self._view(self._originals([(name,)], Depth.BARE), twins, {(name,)})

    def tables_in(self, database: str) -> set[str]:
        """The names of a database's tables and of their twins, from the graph."""
        both = (*self._originals([(database,)], Depth.LINKS), *self._twins([(database,)], Depth.LINKS))
        # A relationship shows only a display name, which people can change.
        tables = by_guid(self._client, (end["guid"] for entity in both for end in entity.related("tables")))
        return {path_of(table)[-1] for table in tables}

    def tables(self, paths: Collection[Path]) -> tuple[View, set[Path]]:
        """Tables with their columns and twins, from the graph; and the names that those tables had before."""
        originals, twins = self._originals(paths, Depth.WHOLE), self._twins(paths, Depth.WHOLE)
        complete_members(self._client, twins, PARENT_LINKS[2:])
        held = (ownership_if_readable(t.group, reader) for t in originals for reader in readers_in(t.group))
        former: set[Path] = {
            (database.lower(), table.lower()) for ownership in held for database, table in ownership.former
        }
        originals += [column for table in originals for column in _columns(table)]
        twins += [column for table in twins for column in table.children(PARENT_LINKS[2])]
        return self._view(originals, twins, paths), former

    def _view(self, originals: list[Stored], twins: list[Stored], paths: Collection[Path]) -> View:
        view = View(self._namespace)
        for entity in {entity.guid: entity for entity in twins}.values():
            if path := self._twin_path(entity):
                view.twins.setdefault(path, []).append(Twin.of(entity, self._namespace))
        every = [twin for some in view.twins.values() for twin in some]
        known = {*(twin.original for twin in every), *(twin.link["guid"] for twin in every if twin.link)}
        # An entity that its name no longer finds may have been renamed, or be in the middle of a merge.
        lost = by_guid(self._client, filter(None, known - {entity.guid for entity in originals}))
        namesakes: defaultdict[Path, list[Stored]] = defaultdict(list)
        for entity in (*originals, *lost):
            if entity.active and self._is_in(entity, self._namespace) and 1 <= len(path := path_of(entity)) <= 3:
                view.renamed[entity.guid] = path
                if path[:2] in paths:
                    namesakes[path].append(entity)
        view.originals = {path: Original.of(*some) for path, some in namesakes.items()}
        return view

    def _originals(self, paths: Collection[Path], depth: Depth) -> list[Stored]:
        names = [self._naming.qualified_name(path[0], path[1] if path[1:] else None) for path in paths]
        return list(by_name(self._client, HIVE_TYPES[len(next(iter(paths))) - 1], names, depth).values())

    def _twins(self, paths: Collection[Path], depth: Depth) -> list[Stored]:
        type_name = TWIN_TYPES[len(next(iter(paths))) - 1]
        if not self._types.exists(type_name):
            return []
        named = by_name(self._client, type_name, [self._catalog.qualified_name(*path) for path in paths], depth)
        others = {guid for path in paths for guid in self._found.get(path, ())} - {e.guid for e in named.values()}
        return [*named.values(), *(entity for entity in by_guid(self._client, others, depth) if entity.active)]

    def _twin_path(self, entity: Stored) -> Path:
        """Empty for a twin in another catalog."""
        path = path_of(entity)
        is_ours = path[:1] == (self._catalog.catalog,) and self._is_in(entity, self._catalog.instance)
        return path[1:4] if is_ours else ()

    def _search(self, kind: str, namespace: str, criteria: list[Json], shown: Sequence[str] = ()) -> Iterator[Stored]:
        if not self._types.exists(kind):
            return
        found = search_namespace(self._client, kind, namespace, criteria, shown)
        yield from (entity for entity in found if entity.active and self._is_in(entity, namespace))

    def _has_records(self) -> bool:
        """A dry run only pretends to add the attribute, and Atlas fills in `valuesMaxCount` for a real one."""
        return "valuesMaxCount" in (self._types.metadata_attribute(GROUP, trino_records.ATTRIBUTE) or {})

    def _is_defined(self, type_name: str, kind: str, name: str) -> bool:
        """Atlas refuses a search that asks for an attribute which the type lacks."""
        definition = self._types.get(type_name) or {}
        return self._types.exists(type_name) and any(each["name"] == name for each in definition.get(kind) or ())

    @staticmethod
    def _is_in(entity: Stored, namespace: str) -> bool:
        return true_name(entity.qualified_name).endswith(f"@{namespace}")


def _columns(table: Stored) -> Iterable[Stored]:
    return (member for link in HIVE.member_links for member in table.children(link) if len(path_of(member)) == 3)


def _named(qualified_name: str) -> Stored:
    return Stored({"attributes": {"qualifiedName": qualified_name}})
