"""BigQuery's read calls. They return the API's own JSON, since the client's classes hide newer fields."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from google.cloud import bigquery

from bridge.model import SourceError
from bridge.sources.shared.google.connection import ONE_TRY, Connection
from bridge.sources.shared.google.paging import pages
from bridge.sources.shared.limiter import RateLimiter

Json = dict[str, Any]
T = TypeVar("T")
R = TypeVar("R")

WORKERS = 16
_PAGE_SIZE = 1000
# A query's plan and timeline are most of a job's size.
JOB_FIELDS = (
    "nextPageToken,unreachable,jobs(jobReference,state,errorResult,status(state,errorResult),configuration,"
    "statistics(creationTime,endTime,parentJobId,sessionInfo,transactionInfo,"
    "query(statementType,referencedTables,referencedRoutines)))"
)
# The client puts names into the URL as they are, where these would name some other resource.
_UNSAFE_IN_URL = re.compile(r"[/\\?#%]|^\.*$")


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    with ThreadPoolExecutor(WORKERS) as pool:
        yield from pool.map(function, items)


@cache
def _limiter(endpoint: str | None, requests_per_second: int) -> RateLimiter:
    """The quota is the account's, so runs and sources in one process share it."""
    return RateLimiter(requests_per_second)


def _checked(name: str) -> str:
    if _UNSAFE_IN_URL.search(name):
        raise SourceError(f"{name[:200]!r} is not a name that BigQuery allows")
    return name


def _dataset(project: str, dataset: str) -> bigquery.DatasetReference:
    return bigquery.DatasetReference(_checked(project), _checked(dataset))


class BigQueryApi:
    def __init__(self, connection: Connection, home_project: str, requests_per_second: int) -> None:
        self._connection = connection
        self._home_project = home_project
        self._limiter = _limiter(connection.access.endpoint, requests_per_second)

    def dataset_pages(self, project: str) -> Iterator[Json]:
        """Whole pages, because each names the locations that it had to skip."""
        return self._pages(f"datasets.list {project}", partial(self._client.list_datasets, project))

    def dataset(self, project: str, dataset: str) -> Json:
        get = partial(self._client.get_dataset, _dataset(project, dataset))
        return self._get(f"datasets.get {project}.{dataset}", get)

    def table_ids(self, project: str, dataset: str) -> Iterator[tuple[str, int]]:
        """Each with its creation time."""
        listing = partial(self._client.list_tables, _dataset(project, dataset))
        for page in self._pages(f"tables.list {project}.{dataset}", listing):
            for table in page.get("tables") or ():
                yield table["tableReference"]["tableId"], int(table.get("creationTime") or 0)

    def table(self, project: str, dataset: str, table: str) -> Json:
        get = partial(self._client.get_table, _dataset(project, dataset).table(_checked(table)))
        return self._get(f"tables.get {project}.{dataset}.{table}", get)

    def routine_ids(self, project: str, dataset: str, routine_type: str) -> Iterator[str]:
        listing = partial(self._client.list_routines, _dataset(project, dataset))
        for page in self._pages(f"routines.list {project}.{dataset}", listing, filter=f"routineType:{routine_type}"):
            yield from (routine["routineReference"]["routineId"] for routine in page.get("routines") or ())

    def routine(self, project: str, dataset: str, routine: str) -> Json:
        get = partial(self._client.get_routine, _dataset(project, dataset).routine(_checked(routine)))  # type: ignore[no-untyped-call]
        return self._get(f"routines.get {project}.{dataset}.{routine}", get)

    def job_pages(self, project: str, start_ms: int, end_ms: int | None = None) -> Iterator[Json]:
        """Everyone's top-level jobs, finished or not, that were created in this span. Both ends count."""
        span = {"minCreationTime": start_ms} | ({} if end_ms is None else {"maxCreationTime": end_ms})
        listing = partial(self._client.list_jobs, project, all_users=True)
        return self._pages(f"jobs.list {project}", listing, fields=JOB_FIELDS, **span)

    def child_jobs(self, project: str, parent: str) -> list[Json]:
        listing = partial(self._client.list_jobs, project, parent_job=parent, all_users=True)
        pages = self._pages(f"jobs.list {project} for script {parent}", listing, fields=JOB_FIELDS)
        return [job for page in pages for job in page.get("jobs") or ()]

    def job(self, project: str, location: str, job: str) -> Json:
        get = partial(self._client.get_job, _checked(job), _checked(project), location or None)
        return self._get(f"jobs.get {project}:{job}", get)

    @property
    def _client(self) -> bigquery.Client:
        return self._connection.once(bigquery.Client, self._new_client)

    def _new_client(self) -> bigquery.Client:
        connection = self._connection
        if connection.access.credentials == "anonymous" and not connection.access.endpoint:
            raise SourceError("BigQuery is read over REST: set `endpoint` to the emulator's URL")
        options = {"api_endpoint": connection.access.endpoint}
        return bigquery.Client(self._home_project, connection.credentials, connection.session, client_options=options)

    def _get(self, what: str, get: Callable[..., Any]) -> Json:
        resource: Json = self._connection.call(what, partial(get, **ONE_TRY), self._limiter)._properties
        return resource

    def _pages(self, what: str, listing: Callable[..., Any], **query: Any) -> Iterator[Json]:
        """`query` holds the parameters that the client's method does not take."""

        def request(token: str) -> Json:
            iterator = listing(page_token=token or None, **ONE_TRY)
            iterator.extra_params.update(query, maxResults=_PAGE_SIZE)
            page: Json = next(iterator.pages).raw_page
            return page

        def read(token: str) -> Json:
            return self._connection.call(what, partial(request, token), self._limiter)

        return pages(what, read, lambda page: page.get("nextPageToken"))
