"""The Glue source: databases here, and the rest by the modules that know it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from bridge.model import Container, Flow, Gone, Scope, SourceError, Table, Tag, Unreadable
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.glue import grants
from bridge.sources.glue.access import Access, TableLookup
from bridge.sources.glue.calls import list_databases, list_tables
from bridge.sources.glue.catalog import AUTOMATIC_DATABASE, CatalogSource
from bridge.sources.glue.coverage import Coverage
from bridge.sources.glue.events import change_in
from bridge.sources.glue.lake_formation import LakeFormation
from bridge.sources.glue.lf_tags import LF_TAG, TableTags
from bridge.sources.glue.lineage import GlueLineage
from bridge.sources.glue.normalise import database_record
from bridge.sources.glue.probes import Probes
from bridge.sources.glue.registry import Registry
from bridge.sources.glue.resource_tags import ResourceTags
from bridge.sources.glue.s3_tables import table_at
from bridge.sources.glue.settings import BaseGlueSettings
from bridge.sources.glue.tables import TableReader
from bridge.sources.shared.aws import Json


class GlueSource(CatalogSource):
    settings: BaseGlueSettings

    def __init__(self, settings: BaseGlueSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._access = Access(self.aws, is_declared=settings.sees_everything, may_ask=settings.lake_formation)
        self._lake = LakeFormation(self.aws, self.covers) if settings.lake_formation else None
        self._resource_tags = ResourceTags(self.aws, self.catalog)
        self._lineage = GlueLineage(self.aws)
        self.lists_all_flows = settings.reads_jobs
        self._listed: dict[str, Json] = {}  # Saves a call for each database. An entry serves once.
        self._definitions: dict[str, Json] = {}  # Of the databases, to tell which are links.

    def databases(self) -> Iterator[str]:
        names = set()
        for definition in list_databases(self.aws, self.reference()):
            names.add(name := definition["Name"])
            if self.covers(name):
                self._listed[name] = definition
            if name != AUTOMATIC_DATABASE:
                yield name
        # Alone and empty, it is how the wrong Region looks, and its name in Atlas may be another catalog's.
        is_wanted = AUTOMATIC_DATABASE in names and self.covers(AUTOMATIC_DATABASE)
        if is_wanted and (len(names) > 1 or any(list_tables(self.aws, self.reference(AUTOMATIC_DATABASE)))):
            yield AUTOMATIC_DATABASE

    def database(self, name: str) -> Container | Gone:
        home, listed = self.reference(name), self._listed.pop(name, None)
        definition = listed or self._access.database(home)
        if definition is None:
            return Gone(name)
        self._definitions[name] = definition
        record = database_record(definition, self.settings.namespace, self.settings.parameters)
        try:
            tags = self._resource_tags.of_database(home)
            # For a single database, listing the keys first would cost the call that it could save.
            if self._lake and (not listed or self._lake.may_have_tags()):
                tags += self._lake.of_database(home)
        except SourceError as error:
            return record._replace(tags_error=str(error))
        return record._replace(tags=(*record.tags, *tags))

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        return self._table_reader(database, self._definition(database) or {}).listed(wanted)

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        try:
            definition = self._definition(database)
            return self._table_reader(database, definition).named(names) if definition else [*map(Gone, names)]
        except SourceError as error:
            return [Unreadable.because(name, error) for name in names]

    def confirm_gone(self, database: str, table: str | None, attributes: Mapping[str, Any]) -> None:
        self._access.confirm_gone(database, table, attributes)

    def hidden_columns(self, database: str, table: str, names: Collection[str]) -> Collection[str]:
        with grants.with_advice("lake_formation: false"):
            return grants.hidden_columns(self._access, self.reference(database, table), names) if self._lake else ()

    def visible_tag_keys(self, kind: str) -> Collection[str] | None:
        if kind == LF_TAG:
            return {tag.key for tag in self.visible_tags()}
        return () if kind == "tag" and self._resource_tags.denial else None

    def visible_tags(self) -> Collection[Tag]:
        return self._lake.visible_tags() if self._lake else ()

    def sees_everything(self) -> bool:
        return self._access.sees_everything

    def flows(self, history: History) -> Iterable[Flow | Unreadable]:
        return self._lineage.jobs(self.reference(), history.runs) if self.settings.reads_jobs else ()

    def scopes_for(self, event: Json) -> Iterable[Scope]:
        change = change_in(event)
        if change is None:
            return super().scopes_for(event)
        if change.catalog not in (None, self.catalog) or not self.aws.sent(event):
            return []
        if change.everything:
            return [Scope(self.name, exact=True)]
        if change.job and self.settings.reads_jobs:
            return [Scope(self.name, runs=(change.job,), exact=True)]
        if change.crawler and self.settings.reads_crawlers and not self.aws.reads_other_account:
            crawler = self._lineage.crawlers.get(change.crawler)
            return self.scopes((name.lower(), None) for name in crawler.databases) if crawler else []
        if change.s3_table and (table := table_at(self.aws, *change.s3_table)):
            return self.scopes([(table.path[1], table.path[2])])
        return self.scopes(change.names) if change.account in (None, self.aws.account) else []

    def probes(self) -> Iterable[Probe]:
        return Probes(self, self.settings, self._access).all()

    def coverage(self, sources: Sequence[Source]) -> Iterable[Probe]:
        return Coverage(self, sources).probes()

    def _definition(self, database: str) -> Json | None:
        known = self._definitions.get(database) or self._listed.get(database)
        if definition := known or self._access.database(self.reference(database)):
            self._definitions[database] = definition
        return definition

    def _table_reader(self, database: str, definition: Json) -> TableReader:
        lookup = TableLookup(self._access, self.reference(database), definition)
        tags = TableTags(self._lake.of_database(lookup.home) if lookup.target and self._lake else ())
        registry = Registry(self.aws)
        return TableReader(
            self.settings, self.aws, self._lake, self._lineage, registry, self._resource_tags, lookup, tags
        )
