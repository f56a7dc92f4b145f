"""The BigQuery source: one `tables.get` for each table, in a full load and after an event alike."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from bridge.model import Container, Cursor, Flow, Gone, Query, Reference, Scope, SourceError, Table, Unreadable
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.bigquery import audit_log, jobs
from bridge.sources.bigquery.api import WORKERS, BigQueryApi
from bridge.sources.bigquery.datasets import Datasets
from bridge.sources.bigquery.history import JobHistory
from bridge.sources.bigquery.normalise import to_container
from bridge.sources.bigquery.policy_tags import PolicyTags
from bridge.sources.bigquery.probes import ProjectProbes, job_probe
from bridge.sources.bigquery.profiles import Profiles
from bridge.sources.bigquery.settings import BaseBigQuerySettings
from bridge.sources.bigquery.tables import Answer, DatasetReading, Services
from bridge.sources.shared.google.connection import MAX_CONNECTIONS, Connection
from bridge.sources.shared.google.names import BIGQUERY, BigQueryNaming, database_name, split_database, table_name
from bridge.sources.shared.google.projects import ProjectSet
from bridge.sources.shared.google.shape import BIGQUERY_IDENTITY, BIGQUERY_SHAPE


class BigQuerySource(Source):
    shape = BIGQUERY_SHAPE
    naming = BigQueryNaming()
    sql_dialect = "bigquery"
    engines = ("bigquery",)
    parallel_databases = MAX_CONNECTIONS // WORKERS
    settings: BaseBigQuerySettings

    def __init__(self, settings: BaseBigQuerySettings, context: Context) -> None:
        super().__init__(settings, context)
        connection = Connection(settings, context.folder)
        api = BigQueryApi(connection, settings.projects[0], settings.requests_per_second)
        self._projects = ProjectSet(connection, settings.projects)
        self._datasets = Datasets(api, connection, self._projects)
        self._services = Services(
            api,
            self._datasets,
            PolicyTags(connection).named if settings.policy_tags else None,
            Profiles(connection, settings.data_profiles) if settings.data_profiles else None,
        )
        self._reads_jobs = settings.jobs and settings.lineage
        self._job_projects = ProjectSet(connection, settings.projects + settings.job_projects)
        self._history = JobHistory(api, self._job_projects, settings.job_lookback)

    def identity(self) -> str:
        return BIGQUERY_IDENTITY

    def covers(self, database: str, table: str | None = None) -> bool:
        project, dataset = split_database(database)
        # BigQuery hides data sets that start with an underscore, its own temporary ones among them.
        return project in self._projects and not dataset.startswith("_") and super().covers(database, table)

    def databases(self) -> Iterator[str | Unreadable]:
        for project in self._projects.found():
            try:
                yield from [project] if isinstance(project, Unreadable) else self._datasets.names(project)
            except SourceError as error:
                yield Unreadable(str(project), str(error))

    def database(self, name: str) -> Container | Gone:
        project, dataset_id = split_database(name)
        dataset = self._datasets.fresh(name)
        # A case-insensitive data set answers to any spelling, but only its own names an entity.
        if dataset and dataset["datasetReference"]["datasetId"] == dataset_id:
            return to_container(name, dataset)
        self._projects.check_listed(project)
        return Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        answers = DatasetReading(self._services, database, self.hints).listed(wanted)
        return (answer for answer in answers if not isinstance(answer, Gone))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Answer]:
        return DatasetReading(self._services, database, self.hints).named(names)

    def flows(self, history: History) -> Iterable[Flow | Query | Cursor | Unreadable]:
        if not self._reads_jobs:
            return ()
        return self._history.named(history.runs) if history.runs else self._history.onward(history)

    def owns(self, reference: Reference) -> bool:
        return reference.system == BIGQUERY and len(reference.path) >= 3 and reference.path[0] in self._projects

    def sql_home(self) -> Reference:
        return Reference(BIGQUERY, "", ())

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        match path:
            case (database, table) if split_database(database)[0]:
                pass
            # SQL names a table of BigLake in four parts, and the API its data set `catalog.namespace`.
            case (project, *dataset, table) if dataset and not jobs.is_scratch(dataset[0]):
                database = database_name(project, ".".join(dataset))
            case _:
                return None
        address = database, table_name(table)
        return self._datasets.spelling(*address) if self.covers(*address) else address

    def scopes_for(self, event: Mapping[str, Any]) -> Iterator[Scope]:
        for database, table, shard in audit_log.changed_objects(event):
            if self.covers(database, table):
                yield Scope(self.name, database, table, exact=True, hint=shard)
        job = audit_log.finished_job(event)
        if job and self._reads_jobs and job.project in self._job_projects:
            yield Scope(self.name, exact=True, runs=("/".join(job),))

    def probes(self) -> Iterator[Probe]:
        yield from (self._job_projects if self._reads_jobs else self._projects).probes()
        for project in self._projects.readable():
            probes = ProjectProbes(
                self._services, project, self.covers, may_be_empty=project not in self.settings.projects
            )
            yield from probes.all()
        for project in self._job_projects.readable() if self._reads_jobs else ():
            yield job_probe(self._history, project)
