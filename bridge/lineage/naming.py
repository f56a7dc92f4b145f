"""Works out which entities a reference could mean. It does not ask Atlas."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote_plus

from bridge.atlas.limits import MAX_QUALIFIED_NAME
from bridge.context.run import Run
from bridge.lineage.locations import STORAGE
from bridge.model import Query, Reference, Scope, Shape, SourceError
from bridge.model.paths import is_file_name, location_outline, outline, written_paths
from bridge.model.shape import HIVE
from bridge.model.spelling import first_spelling
from bridge.sources.base import Source
from bridge.sources.shared.dataset_names import ENGINES, catalogs_of
from bridge.state.digests import token
from bridge.state.paths import MAX_PATH_DEPTH

ITSELF = Reference("itself", "", ())  # The table whose definition this is.
HDFS_PATH = "hdfs_path"
# What engines usually call the catalog of a Hive metastore or of Glue.
_HIVE_CATALOGS = ("hive", "glue", "awsdatacatalog", "spark_catalog", "iceberg", "delta", "delta_lake", "hudi")


class Candidate(NamedTuple):
    type: str
    qualified_name: str
    by_hook: bool = False  # Only an entity that none of our sources wrote will do.
    is_stand_in: bool = False  # The table that a scratch table builds. It counts unless that one is in Atlas itself.

    @property
    def identity(self) -> tuple[str, str]:
        return self.type, self.qualified_name

    @property
    def mention(self) -> str:
        return token(self.type, first_spelling(self.type, self.qualified_name))

    @property
    def is_possible(self) -> bool:
        """Whether Atlas can be asked for it."""
        name = self.qualified_name
        return name.isprintable() and len(quote_plus(name)) <= MAX_QUALIFIED_NAME


class Namer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._settings = run.config.lineage
        self._hook_namespace = self._settings.hook_namespace or run.config.path_namespace
        self._catalogs = [(source, source.own_shape) for source in run.sources if source.own_shape]
        # By source and server, the catalogs that its aliases name there. "" stands for an alias that names none.
        self._aliases: dict[tuple[Source, tuple[str, str]], set[str]] = {}
        self._claims: dict[str, set[Source]] = {}  # By catalog, the sources that the config gives its name.
        for source, _ in self._catalogs:
            aliases = list(catalogs_of(source.settings.aliases))
            for place, catalog in aliases:
                self._aliases.setdefault((source, place), set()).add(catalog)
            for catalog in filter(None, (*(name for _, name in aliases), *(t.catalog for t in source.trino_catalogs))):
                self._claims.setdefault(catalog.lower(), set()).add(source)
        self._silent: set[Source] = set()
        self._shapes = {shape.table.type: shape for shape in (HIVE, *(shape for _, shape in self._catalogs))}

    def shape_of(self, type_name: str) -> Shape | None:
        """That of the sources whose tables have this type, or one of its supertypes."""
        types = (type_name, *sorted(self._run.types.ancestry(type_name)))
        return next((self._shapes[each] for each in types if each in self._shapes), None)

    def tables(self, reference: Reference) -> list[Candidate]:
        """More than one if several sources answer to the name."""
        found = [match for source, shape in self._catalogs for match in self._in_source(source, shape, reference)]
        covered = [candidate for candidate, is_covered in found if is_covered]
        is_hive = len(reference.path) == 2 or (len(reference.path) == 3 and reference.path[0].lower() in _HIVE_CATALOGS)
        if not found and reference.system == "hive" and is_hive:
            name = self._settings.without_scratch(".".join(reference.path[-2:]).lower())
            return [Candidate(HIVE.table.type, f"{name}@{self._hook_namespace}", by_hook=True)]
        return list(dict.fromkeys(covered or (candidate for candidate, _ in found)))

    def is_plain(self, reference: Reference) -> bool:
        """Whether it means one table that this config syncs, or else nothing at all."""
        if reference.system in STORAGE or self._silent:
            return False
        found = (match for source, shape in self._catalogs for match in self._in_source(source, shape, reference))
        tables = self.tables(reference)
        return not tables or (len(tables) == 1 and any(is_covered for _, is_covered in found))

    @property
    def has_asked_in_vain(self) -> bool:
        """Whether a source could not say which names are its own."""
        return bool(self._silent)

    def is_foreign(self, reference: Reference) -> bool:
        """Whether it is on a server that a source lists, in a catalog that no source is known by."""
        place = (reference.system, reference.place.lower())
        return (
            len(reference.path) > 2 and any(place == each for _, each in self._aliases) and not self.tables(reference)
        )

    def has_named_catalogs(self, reference: Reference) -> bool:
        """Whether the config says which catalogs of this server are its sources', so that no other can be."""
        place = (reference.system, reference.place.lower())
        return all("" not in catalogs for (_, each), catalogs in self._aliases.items() if each == place)

    def with_claimed_catalogs(self, query: Query, source: Source) -> Query:
        """The catalog that a view records is its own source's, unless the config gives that name to another."""
        catalogs = dict(query.catalogs)
        for name, sources in self._claims.items() if catalogs else ():
            if any(each.name == source.name for each in sources):
                catalogs[name] = query.catalogs[0][1]
            elif len(names := {each.name for each in sources}) == 1:
                catalogs[name] = Reference("source", names.pop(), ())
            else:
                catalogs.pop(name, None)
        return query._replace(catalogs=tuple(sorted(catalogs.items())))

    def is_adrift(self, table: Reference) -> bool:
        """dbt on Athena may build in a database of its own, so only a later statement tells which table this builds."""
        return table.system == "glue" and self._settings.may_lie_elsewhere("".join(table.path[-1:]))

    def folder(self, location: Reference, table: str = "") -> Reference:
        """The lasting path of a location. `table` is the one whose definition names it as its origin."""
        path = self.plain(location, table).path
        return location._replace(path=location_outline(path, table) if table else outline(path))

    def written(self, folder: Reference) -> list[Reference]:
        """The paths in which a write to this lasting path ends."""
        return [folder._replace(path=path) for path in written_paths(folder.path)]

    def plain(self, location: Reference, table: str = "") -> Reference:
        """Without scratch suffixes, unless it belongs to a table that has one and is synced all the same."""
        if self._settings.is_scratch(table):
            return location
        return location._replace(path=tuple(map(self._settings.without_scratch, location.path)))

    def paths(self, location: Reference, table: str = "") -> list[Candidate]:
        """The path entity for a location; for HDFS, each spelling that a hook may have used, the best first."""
        folder = self.folder(location, table)
        if location.system != "hdfs":
            return self.entity_at(folder)
        spellings = (text for path in (location, folder) for text in (str(path), str(path).lower()))
        return [Candidate(HDFS_PATH, f"{text}@{self._hook_namespace}") for text in dict.fromkeys(spellings)]

    def entity_at(self, folder: Reference) -> list[Candidate]:
        """The one for a lasting path in S3 or Cloud Storage, unless Atlas cannot hold it."""
        paths = self._run.paths
        if folder.system == "hdfs" or not folder.place or len(folder.path) > MAX_PATH_DEPTH:
            return []
        if folder.path and is_file_name(folder.path[-1]):
            return [Candidate(paths.file_type(folder), paths.file_name(folder))]
        return [Candidate(paths.type_of(folder), paths.qualified_name(folder))]

    def _in_source(self, source: Source, shape: Shape, reference: Reference) -> Iterator[tuple[Candidate, bool]]:
        """Each with whether the config covers it."""
        if (address := self._address(source, reference)) is None:
            return
        database, named = address
        built = named if self.is_adrift(reference) else self._settings.without_scratch(named)
        is_covered = source.covers(database, named) or source.covers(database, built)
        for table in dict.fromkeys((named, built)):
            name = source.naming.qualified_name(database, table)
            yield Candidate(shape.table_level(table).type, name, is_stand_in=table != named), is_covered

    def _address(self, source: Source, reference: Reference) -> tuple[str, str] | None:
        if reference.system == "source":
            is_here = reference.place == source.name and len(reference.path) == 2
            return (reference.path[0], reference.path[1]) if is_here else None
        if source in self._silent:
            return None
        try:
            path = self._through_alias(source, reference) or (reference.path if source.owns(reference) else None)
            return source.address(path) if path else None
        except SourceError as error:
            self._silent.add(source)
            self._run.warn(Scope(source.name), f"Lineage into this source is left as it was. {error}")
            return None

    def _through_alias(self, source: Source, reference: Reference) -> tuple[str, ...] | None:
        """Its path within the source, if it is on a server that the source lists."""
        named, path = self._aliases.get((source, (reference.system, reference.place.lower()))), reference.path
        is_hive = source.shape is not None and source.shape.table is HIVE.table
        if named is None or len(path) < 3 or reference.system not in (*ENGINES, "hive", "glue"):
            return None if named is None else path
        catalog = path[0].lower()
        usual = (source.name.lower(), source.settings.type, *(_HIVE_CATALOGS if is_hive else ()))
        is_known = catalog in named or any(catalog == twin.catalog.lower() for twin in source.trino_catalogs)
        return path[1:] if is_known or ("" in named and catalog in usual and catalog not in self._claims) else None
