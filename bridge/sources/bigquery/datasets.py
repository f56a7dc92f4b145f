"""What one run knows of data sets: their definitions, their publishers, and how their names are spelled."""

from collections.abc import Iterator
from functools import partial

from bridge.model import SourceError, Unreadable
from bridge.sources.bigquery.api import BigQueryApi
from bridge.sources.bigquery.normalise import Json
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Missing, Unavailable
from bridge.sources.shared.google.names import database_name, split_database, table_name
from bridge.sources.shared.google.once import Once
from bridge.sources.shared.google.projects import ProjectSet, visible_projects


class Datasets:
    def __init__(self, api: BigQueryApi, connection: Connection, projects: ProjectSet) -> None:
        self._api = api
        self._connection = connection
        self.projects = projects
        self._read: dict[str, Json | None] = {}
        self._once = Once()

    def names(self, project: str) -> Iterator[str | Unreadable]:
        unreachable: set[str] = set()
        for page in self._api.dataset_pages(project):
            unreachable.update(page.get("unreachable") or ())
            for dataset in page.get("datasets") or ():
                yield database_name(project, dataset["datasetReference"]["datasetId"])
        if unreachable:
            yield Unreadable(project, f"these locations did not answer: {', '.join(sorted(unreachable))}")

    def fresh(self, database: str) -> Json | None:
        """None if it does not exist. A case-insensitive data set answers to any spelling."""
        try:
            self._read[database] = self._api.dataset(*split_database(database))
        except Missing:
            self._read[database] = None
        return self._read[database]

    def known(self, database: str) -> Json | None:
        """For what cannot change while it exists, such as its location."""
        return self._read[database] if database in self._read else self._once(database, partial(self.fresh, database))

    def publisher(self, source: Json) -> tuple[str, str] | None:
        """The project id and data set behind a link, which names the project by number. None if that is hidden."""
        project, dataset = str(source["projectId"]), source["datasetId"]
        if project.isdigit():
            project = self._once((project, dataset), partial(self._project_id, project, dataset))
        return None if project.isdigit() else (project, dataset)

    def _project_id(self, number: str, dataset: str) -> str:
        """The listing lacks a project in which only single data sets are granted."""
        try:
            listed = visible_projects(self._connection).get(number)
            return listed or str(self._api.dataset(number, dataset)["datasetReference"]["projectId"])
        except Unavailable:
            raise
        except SourceError:
            return number

    def spelling(self, database: str, table: str) -> tuple[str, str]:
        """The names that entities have. SQL may write those of a case-insensitive data set in any case."""
        try:
            dataset = self.known(database)
            if not (dataset and dataset.get("isCaseInsensitive")):
                return database, table
            database = database_name(split_database(database)[0], dataset["datasetReference"]["datasetId"])
            tables = self._once(("tables", database), partial(self._by_lower_case, database))
        except Unavailable:
            raise
        except SourceError:
            return database, table
        return database, tables.get(table.lower(), table)

    def _by_lower_case(self, database: str) -> dict[str, str]:
        names = (table_name(table_id) for table_id, _ in self._api.table_ids(*split_database(database)))
        return {name.lower(): name for name in names}
