"""Reads the tables of one database, each with its schema, its link target, its LF-tags and its crawler."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

from bridge.common.batching import read_ahead
from bridge.model import Gone, Reference, Table, Unreadable
from bridge.sources.glue.access import TableLookup, unreadable_target
from bridge.sources.glue.calls import get_table, link_target, list_tables
from bridge.sources.glue.catalog import NOT_FOUND, child, parent, region_of
from bridge.sources.glue.lake_formation import LakeFormation
from bridge.sources.glue.lf_tags import TableTags
from bridge.sources.glue.lineage import GlueLineage
from bridge.sources.glue.normalise import MALFORMED, as_link, malformed, table_record
from bridge.sources.glue.registry import Registry
from bridge.sources.glue.resource_tags import ResourceTags
from bridge.sources.glue.settings import BaseGlueSettings
from bridge.sources.shared.aws import Aws, AwsError, Json

Answer = Table | Gone | Unreadable


@dataclass(frozen=True)
class TableReader:
    settings: BaseGlueSettings
    aws: Aws
    lake: LakeFormation | None
    lineage: GlueLineage
    registry: Registry
    resource_tags: ResourceTags
    lookup: TableLookup
    link_tags: TableTags  # If the database is a resource link, its own tags, which its tables inherit.

    @property
    def home(self) -> Reference:
        return self.lookup.home

    @property
    def linked_to(self) -> Reference | None:
        return self.lookup.target

    def listed(self, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        listing = read_ahead(self._pages)
        with ThreadPoolExecutor(self.settings.concurrency, "glue") as pool, listing as pages:
            for page in pages:  # The next page is fetched while this one's tags are.
                if definitions := [definition for definition in page if wanted(definition["Name"])]:
                    yield from (answer for answer in self._page(definitions, pool) if not isinstance(answer, Gone))

    def named(self, names: Collection[str]) -> list[Answer]:
        with ThreadPoolExecutor(self.settings.concurrency, "glue") as pool:
            return list(pool.map(self._named, names))

    def _pages(self) -> Iterator[list[Json]]:
        try:
            yield from list_tables(self.aws, self.linked_to or self.home)
        except AwsError as error:
            if self.linked_to and (error.denied or error.code == NOT_FOUND):
                raise unreadable_target(self.linked_to, str(error)) from None
            raise

    def _page(self, definitions: list[Json], pool: Executor) -> Iterator[Answer]:
        try:
            known = self._known_tags(definitions, pool)
        except AwsError as error:
            yield from (Unreadable(definition["Name"], str(error)) for definition in definitions)
            return
        waiting = []
        for definition, tags in zip(definitions, known, strict=True):
            if tags is None or self._needs_a_call(definition):
                waiting.append(pool.submit(self._from_listing, definition, tags))
            else:
                yield self._from_listing(definition, tags)
        yield from (future.result() for future in waiting)

    def _known_tags(self, definitions: list[Json], pool: Executor) -> list[TableTags | None]:
        if self.lake and not self.linked_to:
            return self.lake.known(self.home, definitions, pool)
        return [TableTags()] * len(definitions)

    def _needs_a_call(self, definition: Json) -> bool:
        is_link = self.linked_to or definition.get("TargetTable")
        return bool(is_link or _schema_reference(definition) or self.resource_tags.are_on_tables)

    def _from_listing(self, definition: Json, tags: TableTags | None) -> Answer:
        try:
            return self._record(definition, tags)
        except Exception as error:
            if isinstance(error, AwsError) and (error.code == NOT_FOUND or error.by_lake_formation):
                return self._named(definition["Name"])  # Probably dropped since it was listed.
            return _unreadable(definition["Name"], error)

    def _named(self, name: str) -> Answer:
        try:
            definition = self.lookup.get(name)
            return Gone(name) if definition is None else self._record(definition, None)
        except Exception as error:
            return _unreadable(name, error)

    def _record(self, definition: Json, tags: TableTags | None) -> Table:
        name = definition["Name"]
        if self.linked_to:
            return self._link(Table(name), self.link_tags, child(self.linked_to, name), definition)
        table = self._plain(definition, self.home)
        if tags is None:
            tags = self.lake.of_table(child(self.home, name), table) if self.lake else TableTags()
        if target := link_target(definition.get("TargetTable"), self.home):
            return self._link(table, tags, target, None)
        if self.settings.reads_crawlers:
            table = self.lineage.with_crawl(table, definition.get("Parameters") or {}, self.home)
        return tags.applied_to(self.resource_tags.added_to(table, child(self.home, name)))

    def _plain(self, definition: Json, home: Reference) -> Table:
        reference = _schema_reference(definition)
        registered = self.registry.columns(reference, region_of(home)) if reference else ()
        return table_record(definition, home, self.settings.parameters, registered)

    def _link(self, link: Table, tags: TableTags, target: Reference, definition: Json | None) -> Table:
        """The target's columns are shown only together with their tags."""
        shared, problem = None, "It does not exist."
        try:
            if definition := definition or get_table(self.aws, target):
                plain = self._plain(definition, parent(target))
                shared = self.lake.of_table(target, plain).applied_to(plain) if self.lake else plain
        except AwsError as error:
            if not error.denied and error.code != NOT_FOUND:
                raise
            problem = str(error)
        link = as_link(link, self.home, target, shared)
        if shared is None:
            link = link._replace(
                warnings=(f"Its target {target} cannot be read, so its columns are unknown. {problem}",)
            )
        return tags.applied_to(link)


def _schema_reference(definition: Json) -> Json | None:
    storage = definition.get("StorageDescriptor")
    return storage.get("SchemaReference") if isinstance(storage, dict) else None


def _unreadable(name: str, error: Exception) -> Unreadable:
    return malformed(name, error) if isinstance(error, MALFORMED) else Unreadable.because(name, error)
