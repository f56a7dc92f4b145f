"""The Glue source: databases here, and the rest by the modules that know it."""

from collections.abc import Callable, Collection, Iterable, Iterator

from bridge.model import Container, Flow, Gone, Reference, Scope, SourceError, Table, Unreadable
from bridge.sources.base import Context, History, Probe
from bridge.sources.glue import grants
from bridge.sources.glue.calls import get_database, get_tags, link_target, list_databases
from bridge.sources.glue.catalog import CatalogSource
from bridge.sources.glue.events import change_in
from bridge.sources.glue.lake_formation import LakeFormation
from bridge.sources.glue.lf_tags import LF_TAG, TableTags
from bridge.sources.glue.lineage import GlueLineage
from bridge.sources.glue.normalise import database_record
from bridge.sources.glue.probes import Probes
from bridge.sources.glue.registry import Registry
from bridge.sources.glue.settings import BaseGlueSettings
from bridge.sources.glue.tables import TableReader
from bridge.sources.shared.aws import Json
from bridge.sources.shared.free_tags import free_tags


class GlueSource(CatalogSource):
    settings: BaseGlueSettings

    def __init__(self, settings: BaseGlueSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._lake = LakeFormation(self.aws, self.covers) if settings.lake_formation else None
        self._lineage = GlueLineage(self.aws)
        self.lists_all_flows = settings.reads_jobs
        self._listed: dict[str, Json] = {}  # Saves a call for each database. An entry serves once.
        self._link_targets: dict[str, Reference | None] = {}

    def databases(self) -> Iterator[str]:
        for definition in list_databases(self.aws, self.reference()):
            if self.covers(definition["Name"]):
                self._listed[definition["Name"]] = definition
            yield definition["Name"]

    def database(self, name: str) -> Container | Gone:
        home, listed = self.reference(name), self._listed.pop(name, None)
        definition = listed or get_database(self.aws, home)
        if definition is None:
            return Gone(name)
        self._link_targets[name] = link_target(definition.get("TargetDatabase"), home)
        record = database_record(definition, self.settings.namespace, self.settings.parameters)
        try:
            tags = free_tags(get_tags(self.aws, home).items())
            # For a single database, listing the keys first would cost the call that it could save.
            if self._lake and (not listed or self._lake.defined()):
                tags += self._lake.of_database(home)
        except SourceError as error:
            return record._replace(tags_error=str(error))
        return record._replace(tags=(*record.tags, *tags))

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        return self._table_reader(database).listed(wanted)

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        try:
            return self._table_reader(database).named(names)
        except SourceError as error:
            return [Unreadable(name, str(error)) for name in names]

    def hidden_columns(self, database: str, table: str, names: Collection[str]) -> Collection[str]:
        with grants.with_advice("lake_formation: false"):
            return grants.hidden_columns(self.aws, self.reference(database, table), names) if self._lake else ()

    def visible_tag_keys(self, kind: str) -> Collection[str] | None:
        if kind != LF_TAG:
            return None
        return self._lake.visible_keys() if self._lake else ()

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
        if change.crawler and self.settings.reads_crawlers:
            crawler = self._lineage.crawlers.get(change.crawler)
            return self.scopes((name.lower(), None) for name in crawler.databases) if crawler else []
        return self.scopes(change.names) if change.account in (None, self.aws.account) else []

    def probes(self) -> Iterable[Probe]:
        return Probes(self, self.settings).all()

    def _table_reader(self, database: str) -> TableReader:
        home = self.reference(database)
        if database not in self._link_targets:
            definition = self._listed.get(database) or get_database(self.aws, home) or {}
            self._link_targets[database] = link_target(definition.get("TargetDatabase"), home)
        target = self._link_targets[database]
        tags = TableTags(self._lake.of_database(home) if target and self._lake else ())
        return TableReader(self.settings, self.aws, self._lake, self._lineage, Registry(self.aws), home, target, tags)
