"""The BigQuery source: one `tables.get` for each table, in a full load and after an event alike."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from bridge.common.errors import describe
from bridge.model import Container, Cursor, Flow, Gone, Query, Reference, Scope, SourceError, Table, Unreadable
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.bigquery import audit_log, jobs
from bridge.sources.bigquery.api import WORKERS, BigQueryApi, in_parallel
from bridge.sources.bigquery.history import JobHistory
from bridge.sources.bigquery.normalise import Json, to_container, to_table
from bridge.sources.bigquery.policy_tags import PolicyTags
from bridge.sources.bigquery.settings import BaseBigQuerySettings
from bridge.sources.bigquery.shards import with_older_tags
from bridge.sources.shared.google.connection import MAX_CONNECTIONS, Connection
from bridge.sources.shared.google.errors import Missing
from bridge.sources.shared.google.names import (
    BIGQUERY,
    BigQueryNaming,
    database_name,
    is_family,
    split_database,
    table_name,
)
from bridge.sources.shared.google.shape import BIGQUERY_IDENTITY, BIGQUERY_SHAPE

Answer = Table | Gone | Unreadable

_PROBED_DATASETS = 3
_PROBED_TABLES = 20


class BigQuerySource(Source):
    shape = BIGQUERY_SHAPE
    naming = BigQueryNaming()
    parallel_databases = MAX_CONNECTIONS // WORKERS
    settings: BaseBigQuerySettings

    def __init__(self, settings: BaseBigQuerySettings, context: Context) -> None:
        super().__init__(settings, context)
        connection = Connection(settings, context.folder)
        self._api = BigQueryApi(connection, settings.projects[0], settings.requests_per_second)
        self._policy_tag = PolicyTags(connection).named if settings.policy_tags else None
        reads_jobs = settings.jobs and settings.lineage
        self._job_projects = tuple(dict.fromkeys(settings.projects + settings.job_projects)) if reads_jobs else ()

    def identity(self) -> str:
        return BIGQUERY_IDENTITY

    def covers(self, database: str, table: str | None = None) -> bool:
        project, dataset = split_database(database)
        # BigQuery hides data sets that start with an underscore, its own temporary ones among them.
        return project in self.settings.projects and not dataset.startswith("_") and super().covers(database, table)

    def databases(self) -> Iterator[str | Unreadable]:
        for project in self.settings.projects:
            try:
                yield from self._datasets(project)
            except SourceError as error:
                yield Unreadable(project, str(error))

    def _datasets(self, project: str) -> Iterator[str | Unreadable]:
        unreachable: set[str] = set()
        for page in self._api.dataset_pages(project):
            unreachable.update(page.get("unreachable") or ())
            for dataset in page.get("datasets") or ():
                yield database_name(project, dataset["datasetReference"]["datasetId"])
        if unreachable:
            yield Unreadable(project, f"these locations did not answer: {', '.join(sorted(unreachable))}")

    def database(self, name: str) -> Container | Gone:
        project, dataset_id = split_database(name)
        try:
            dataset = self._api.dataset(project, dataset_id)
        except Missing:
            return Gone(name)
        # A case-insensitive data set answers to any spelling, but only its own names an entity.
        return to_container(name, dataset) if dataset["datasetReference"]["datasetId"] == dataset_id else Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        listing = self._listing(database)
        answers = in_parallel(lambda name: self._read(database, name, listing[name]), filter(wanted, listing))
        return (answer for answer in answers if not isinstance(answer, Gone))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Answer]:
        families = [name for name in names if is_family(name)]
        listing = {name: [name] for name in names if not is_family(name)}
        try:
            shards = self._listing(database) if families else {}
        except SourceError as error:
            yield from (Unreadable(name, str(error)) for name in families)
        else:
            listing |= {name: shards.get(name, []) for name in families}
        yield from in_parallel(lambda name: self._read(database, name, listing[name]), listing)

    def _listing(self, database: str) -> dict[str, list[str]]:
        """The table ids behind each name: one, or a family's shards. Empty if the data set has just gone."""
        listing: dict[str, list[str]] = {}
        try:
            for table_id in self._api.table_ids(*split_database(database)):
                listing.setdefault(table_name(table_id), []).append(table_id)
        except Missing:
            return {}
        return listing

    def _read(self, database: str, name: str, table_ids: list[str]) -> Answer:
        if table_name(name) != name:
            return Unreadable(name, f"it is read as part of {table_name(name)}: ask for that")
        try:
            return self._table(database, sorted(table_ids)) or Gone(name)
        except Exception as error:
            return Unreadable(name, describe(error))

    def _table(self, database: str, table_ids: list[str]) -> Table | None:
        """One table, or the family of these shards, oldest first."""
        resource = self._first_existing(database, reversed(table_ids))
        if resource is None:
            return None
        older_ids = table_ids[: table_ids.index(resource["tableReference"]["tableId"])]
        table = to_table(resource, self._policy_tag, shard_count=len(older_ids) + 1)
        # Reading every shard would take a call for each day, so the previous and the oldest speak for the rest.
        for candidates in (reversed(older_ids[1:]), older_ids):
            if older := self._first_existing(database, candidates):
                table = with_older_tags(table, to_table(older, self._policy_tag))
        return table

    def _first_existing(self, database: str, table_ids: Iterable[str]) -> Json | None:
        for table_id in table_ids:
            with suppress(Missing):  # Dropped since it was listed.
                table = self._api.table(*split_database(database), table_id)
                if table["tableReference"]["tableId"] == table_id:
                    return table
        return None

    def flows(self, history: History) -> Iterable[Flow | Query | Cursor | Unreadable]:
        if not self._job_projects:
            return ()
        reader = JobHistory(self._api, self._job_projects, self.settings.job_lookback)
        return reader.named(history.runs) if history.runs else reader.onward(history)

    def owns(self, reference: Reference) -> bool:
        return reference.system == BIGQUERY and len(reference.path) == 3 and reference.path[0] in self.settings.projects

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        match path:
            case (project, dataset, table) if not jobs.is_scratch(dataset):
                return database_name(project, dataset), table_name(table)
            case (database, table) if split_database(database)[0]:
                return database, table_name(table)
        return None

    def scopes_for(self, event: Mapping[str, Any]) -> Iterator[Scope]:
        for database, table in audit_log.changed_objects(event):
            if self.covers(database, table):
                yield Scope(self.name, database, table, exact=True)
        job = audit_log.finished_job(event)
        if job and job.project in self._job_projects:
            yield Scope(self.name, exact=True, runs=("/".join(job),))

    def probes(self) -> Iterator[Probe]:
        for project in self.settings.projects:
            fix = f"Grant roles/bigquery.metadataViewer on {project}."
            if self.settings.policy_tags:
                fix += (
                    " For policy tags, enable the Data Catalog API and grant roles/datacatalog.viewer where they are."
                )
            yield Probe(f"Read tables and tags in {project}", partial(self._probe_tables, project), fix)
        for project in self._job_projects:
            fix = f"Grant roles/bigquery.resourceViewer on {project}, or set `jobs: false`."
            yield Probe(f"Read everyone's jobs in {project}", partial(self._probe_jobs, project), fix)

    def _probe_tables(self, project: str) -> str:
        databases = [name for name in map(_readable, self._datasets(project)) if self.covers(name)]
        if not databases:
            raise SourceError(f"no data set in {project} is visible and included; BigQuery hides those it denies")
        for database in databases[:_PROBED_DATASETS]:
            self.database(database)
            names = (name for name in self._listing(database) if self.covers(database, name))
            for answer in self.tables_named(database, list(islice(names, _PROBED_TABLES))):
                _readable(answer)
        return f"data sets: {len(databases)}"

    def _probe_jobs(self, project: str) -> None:
        page = next(self._api.job_pages(project, int((time.time() - 3600) * 1000)))
        if any(jobs.succeeded(job) and jobs.is_redacted(job) for job in page.get("jobs") or ()):
            raise SourceError("other people's jobs are listed without their content")


def _readable(answer: Any) -> Any:
    if isinstance(answer, Unreadable):
        raise SourceError(f"{answer.name}: {answer.cause}")
    return answer
