"""What `doctor` tries: each permission, and what only a real project can settle."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from bridge.common.text import counted
from bridge.model import SourceError, Table, Unreadable
from bridge.sources.base import Probe
from bridge.sources.bigquery.history import JobHistory
from bridge.sources.bigquery.normalise import UNNAMED_POLICY_TAG, dig
from bridge.sources.bigquery.routines import TABLE_FUNCTION
from bridge.sources.bigquery.tables import DatasetReading, Services
from bridge.sources.shared.google.names import split_database

T = TypeVar("T")

_DATASETS = 3
_TABLES = 20
_METADATA_VIEWER = "Grant roles/bigquery.metadataViewer on {}."
_POLICY_TAGS = "Enable the Data Catalog API, and grant roles/datacatalog.viewer in the project of each taxonomy."
_PROFILES = "Enable the DLP API, and grant roles/dlp.dataProfilesReader on each of `data_profiles`."
_PUBLISHERS = "For edges from the publisher's tables, add its project to `projects` and grant the same roles there."


class ProjectProbes:
    def __init__(self, services: Services, project: str, covers: Callable[..., bool], *, may_be_empty: bool) -> None:
        self._services = services
        self._project = project
        self._covers = covers
        self._may_be_empty = may_be_empty  # A glob also matches projects that hold no data.
        self._databases: list[str] = []
        self._tables: list[Table] = []

    def all(self) -> Iterator[Probe]:
        """Each is tried before the next is asked for. Without a data set, the others have nothing to try."""
        project = self._project
        yield Probe(f"Read tables and tags in {project}", self._read_tables, _METADATA_VIEWER.format(project))
        if not self._databases:
            return
        if self._services.policy_tag:
            yield Probe(f"Name the policy tags in {project}", self._name_policy_tags, _POLICY_TAGS)
        yield Probe(f"List table functions in {project}", self._list_functions, _METADATA_VIEWER.format(project))
        yield Probe(f"Find the publishers of linked data sets in {project}", self._find_publishers, _PUBLISHERS)
        if self._services.profiles:
            yield Probe(f"List data profiles of {project}", self._list_profiles, _PROFILES)

    def _read_tables(self) -> str:
        self._databases = list(filter(self._covers, map(_readable, self._services.datasets.names(self._project))))
        if not (self._databases or self._may_be_empty):
            raise SourceError(f"no data set in {self._project} is visible and included; BigQuery hides those it denies")
        for database in self._databases[:_DATASETS]:
            reading = DatasetReading(self._services._replace(profiles=None), database, None)
            names = list(islice(filter(partial(self._covers, database), reading.listing()), _TABLES))
            self._tables += [table for table in map(_readable, reading.named(names)) if isinstance(table, Table)]
        kinds = {tag.kind for table in self._tables for tag in table.tags}
        kinds |= {tag.kind for table in self._tables for column in table.columns for tag in column.tags}
        return f"data sets: {len(self._databases)}; kinds of tag in a sample: {', '.join(sorted(kinds)) or 'none'}"

    def _name_policy_tags(self) -> str | None:
        for table in self._tables:
            if any(tag.key == UNNAMED_POLICY_TAG for column in table.columns for tag in column.tags):
                return f"Could not name those of {table.name}: {table.warnings[0]}"
        return None

    def _list_functions(self) -> str | None:
        try:
            next(self._services.api.routine_ids(*split_database(self._databases[0]), TABLE_FUNCTION), None)
        except SourceError as error:
            return f"Could not list them, so lineage does not run through them: {error}"
        return None

    def _find_publishers(self) -> str:
        datasets = self._services.datasets
        listed = (each for page in self._services.api.dataset_pages(self._project) for each in page.get("datasets", ()))
        linked = {each["datasetReference"]["datasetId"] for each in listed if each.get("type") == "LINKED"}
        databases = [name for name in self._databases if split_database(name)[1] in linked]
        for database in databases[:_TABLES]:
            source = dig(datasets.known(database) or {}, "linkedDatasetSource", "sourceDataset")
            if not (source and datasets.publisher(source)):
                return f"Could not find the publisher of {database}."
        return counted(len(databases), "linked data set")

    def _list_profiles(self) -> str:
        profiles, count = self._services.profiles, 0
        for database in self._databases[:_TABLES]:
            if profiles and (dataset := self._services.datasets.known(database)):
                for name, found in islice(profiles.in_dataset(dataset).items(), 1):
                    profiles.applied(Table(name), found)
                    count += 1
        return f"found in {counted(count, 'data set')}" if count else "No profile was found in a sample."


def job_probe(history: JobHistory, project: str) -> Probe:
    fix = f"Grant roles/bigquery.resourceViewer on {project}, or set `jobs: false`."
    since = int((time.time() - 3600) * 1000)
    return Probe(f"Read everyone's jobs in {project}", partial(history.check_access, project, since), fix)


def _readable(answer: T | Unreadable) -> T:
    if isinstance(answer, Unreadable):
        raise SourceError(f"{answer.name}: {answer.cause}")
    return answer
