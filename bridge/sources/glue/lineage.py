"""Fetches crawlers, connections and jobs, each list at most once a run and only when it is needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from threading import Lock
from typing import Any, Generic, TypeVar

from bridge.common.errors import describe
from bridge.model import Flow, Reference, SourceError, Table, Unreadable
from bridge.sources.glue.catalog import NOT_FOUND
from bridge.sources.glue.crawlers import Crawler
from bridge.sources.glue.jobs import job_flows
from bridge.sources.glue.normalise import own_flow
from bridge.sources.shared.aws import Aws, AwsError, Json
from bridge.sources.shared.jdbc import Server, server_of

T = TypeVar("T")


class _Listing(Generic[T]):
    """Things by name. A failure is remembered too, so that a denial costs one call and not one for each table."""

    def __init__(self, read: Callable[[], Mapping[str, T]]) -> None:
        self._read = read
        self._lock = Lock()
        self._result: Mapping[str, T] | str | None = None

    def get(self, name: str) -> T | None:
        with self._lock:
            if self._result is None:
                try:
                    self._result = self._read()
                except SourceError as error:
                    self._result = str(error)
        if isinstance(self._result, str):
            raise SourceError(self._result)
        return self._result.get(name)


class GlueLineage:
    """Glue shows only the caller's own jobs and crawlers, so another account's catalog gets no lineage from them."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self.crawlers = _Listing(self._read_crawlers)
        self._servers = _Listing(self._read_servers)

    def with_crawl(self, table: Table, parameters: Mapping[str, str], home: Reference) -> Table:
        """The table with an edge from what its crawler read, if it names one."""
        crawler = parameters.get("UPDATED_BY_CRAWLER")
        if not crawler or not table.location or table.kind != "table":
            return table
        try:
            if self._aws.reads_other_account:
                return table
            origin = self._origin(crawler, table.location, parameters.get("connectionName"))
        except SourceError as error:
            warning = f"Its crawler's lineage is left as it was. {error} Or set `crawlers: false`."
            return table._replace(flows=None, warnings=(*table.warnings, warning))
        return table._replace(flows=(own_flow(home, table.name, "CRAWL", crawler, (origin,)),)) if origin else table

    def jobs(self, catalog: Reference, names: Sequence[str]) -> Iterator[Flow | Unreadable]:
        """The flows of these jobs, or of all."""
        try:
            if self._aws.reads_other_account:
                return
            for job in self._jobs_named(names) if names else self._list("GetJobs", "Jobs", MaxResults=100):
                try:
                    yield from list(job_flows(job, catalog, self._servers.get))
                except Exception as error:
                    yield Unreadable(f"job {job.get('Name')}", describe(error))
        except AwsError as error:
            yield Unreadable("jobs", f"{error} Or set `jobs: false`." if error.denied else str(error))

    def _origin(self, crawler_name: str, location: str, connection: str | None) -> Reference | None:
        if place := Reference.from_uri(location):
            crawler = self.crawlers.get(crawler_name)
            return crawler.origin_of(place) if crawler else None
        server = self._servers.get(connection) if connection else None
        return server.table(location) if server else None

    def _jobs_named(self, names: Sequence[str]) -> Iterator[Json]:
        for name in names:
            try:
                yield self._aws.call("glue", "GetJob", JobName=name)["Job"]
            except AwsError as error:
                if error.code != NOT_FOUND:
                    raise

    def _read_crawlers(self) -> dict[str, Crawler]:
        crawlers = self._list("GetCrawlers", "Crawlers", MaxResults=1000)
        return {crawler["Name"]: Crawler.from_definition(crawler) for crawler in crawlers}

    def _read_servers(self) -> dict[str, Server]:
        connections = self._list("GetConnections", "ConnectionList", CatalogId=self._aws.account, HidePassword=True)
        return {connection["Name"]: server for connection in connections if (server := server_of(connection))}

    def _list(self, operation: str, key: str, **parameters: Any) -> Iterator[Json]:
        for page in self._aws.pages("glue", operation, **parameters):
            yield from page.get(key) or ()
