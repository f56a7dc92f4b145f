"""A mock of BigQuery's REST API on loopback, with the habits of the real one that can mislead a reader."""

import re
import time
from collections.abc import Mapping, Sequence
from ssl import SSLContext
from typing import Any
from zlib import crc32

from bridge.sandbox.bigquery_fields import selected
from bridge.sandbox.bigquery_server import BROKEN, Refusal, Request, RestServer
from bridge.sandbox.data_profiles import DataProfiles
from bridge.sandbox.policy_tags import Json, Taxonomies
from bridge.sources.shared.google.names import split_database

_ROUTE = re.compile(r"/bigquery/v2/projects/([^/]+)/(.+)")
_TAXONOMY_ROUTE = re.compile(r"/v1/(projects/[^/]+/locations/[^/]+/taxonomies/[^/]+)(/policyTags)?")
_PROFILE_ROUTE = re.compile(r"/v2/([^/]+/[^/]+/locations/[^/]+)/((?:table|column)DataProfiles)")
_LISTED_ROUTINE_KEYS = ("routineReference", "routineType", "language", "creationTime")
_LISTED_TABLE_KEYS = ("tableReference", "type", "labels", "creationTime")  # No schema, and no modification time.


def field(name: str, type: str = "STRING", *members: Json, policy_tag: str | None = None, **more: Any) -> Json:
    nested = {"fields": list(members)} if members else {}
    tagged = {"policyTags": {"names": [policy_tag]}} if policy_tag else {}
    return {"name": name, "type": type, **nested, **tagged, **more}


def table_reference(name: str) -> Json:
    """From `project.dataset.table`, or BigLake's `project.catalog.namespace.table`."""
    dataset, _, table = name.rpartition(".")
    return dict(zip(("projectId", "datasetId", "tableId"), (*split_database(dataset), table), strict=True))


def project_number(project: str) -> str:
    return str(10**11 + crc32(project.encode()))


class FakeBigQuery(RestServer):
    """Use it in a `with` block, and give `settings(...)` to a source. Data sets are named `project.dataset`."""

    def __init__(self, port: int = 0, tls: SSLContext | None = None) -> None:
        super().__init__(port, tls)
        self.datasets: dict[str, Json] = {}
        self.tables: dict[str, dict[str, Json]] = {}
        self.routines: dict[str, dict[str, Json]] = {}
        self.jobs: list[Json] = []
        self.profiles = DataProfiles()
        self.taxonomies = Taxonomies()
        self.page_size = 1000
        self.unreachable: set[str] = set()  # Locations.
        self.unlisted: set[str] = set()  # Projects in which the caller has no role.
        self._projects: set[str] = set()
        self._clock = 1_767_225_600_000

    def settings(self, *projects: str) -> Json:
        """A source's section of the config."""
        return {"type": "bigquery", "projects": list(projects), "endpoint": self.url, "credentials": "anonymous"}

    def put_dataset(self, name: str, **properties: Any) -> Json:
        project, dataset = split_database(name)
        self._projects.add(project)
        self.tables.setdefault(name, {})
        self.datasets[name] = {
            "datasetReference": {"projectId": project, "datasetId": dataset},
            "location": "US",
            "creationTime": self.datasets.get(name, {}).get("creationTime") or self._tick(),
            **properties,
        }
        return self.datasets[name]

    def put_table(self, name: str, *fields: Json, **properties: Any) -> Json:
        """Create `project.dataset.table` and its data set, or replace the table's definition."""
        dataset, _, table = name.rpartition(".")
        if dataset not in self.datasets:
            self.put_dataset(dataset)
        now = self._tick()
        self.tables[dataset][table] = {
            "tableReference": table_reference(name),
            "type": "TABLE",
            "creationTime": self.tables[dataset].get(table, {}).get("creationTime", now),
            "lastModifiedTime": now,
            **({"schema": {"fields": list(fields)}} if fields else {}),
            **properties,
        }
        return self.tables[dataset][table]

    def put_view(self, name: str, sql: str, *fields: Json, **properties: Any) -> Json:
        return self.put_table(name, *fields, type="VIEW", view={"query": sql, "useLegacySql": False}, **properties)

    def put_function(self, name: str, sql: str, **properties: Any) -> Json:
        """A table function in a data set that exists."""
        reference = table_reference(name)
        reference["routineId"] = reference.pop("tableId")
        routine = {"routineType": "TABLE_VALUED_FUNCTION", "language": "SQL", "definitionBody": sql, **properties}
        routine |= {"routineReference": reference, "creationTime": self._tick()}
        self.routines.setdefault(name.rpartition(".")[0], {})[reference["routineId"]] = routine
        return routine

    def link_dataset(self, name: str, published: str) -> None:
        """Subscribe to a data set as it is now. The link names the publisher's project by its number."""
        project, dataset = split_database(published)
        source = {"sourceDataset": {"projectId": project_number(project), "datasetId": dataset}}
        self.put_dataset(name, type="LINKED", linkedDatasetSource=source)
        for table_id, table in self.tables[published].items():
            self.put_table(f"{name}.{table_id}", *table["schema"]["fields"], type=table["type"])

    def drop_table(self, name: str) -> None:
        dataset, _, table = name.rpartition(".")
        del self.tables[dataset][table]

    def add_job(self, project: str, configuration: Json, ago: float = 60, **statistics: Any) -> Json:
        """A job that began `ago` seconds ago and succeeded."""
        self._projects.add(project)
        began = int((time.time() - ago) * 1000)
        job = {
            "jobReference": {"projectId": project, "jobId": f"job_{len(self.jobs)}", "location": "US"},
            "configuration": configuration,
            "status": {"state": "DONE"},
            "statistics": {"creationTime": str(began), "endTime": str(began + 1000), **statistics},
        }
        self.jobs.append(job)
        return job

    def add_query(self, project: str, sql: str, statement: str, into: str | None = None, **options: Any) -> Json:
        """`reads` names the referenced tables; other options are those of `add_job`."""
        destination = {"destinationTable": table_reference(into)} if into else {}
        query = {"statementType": statement, "referencedTables": list(map(table_reference, options.pop("reads", ())))}
        configuration = {"query": {"query": sql, "useLegacySql": False, **destination}}
        return self.add_job(project, configuration, query=query, **options)

    def answer(self, request: Request) -> Json:
        if request.path == "/bigquery/v2/projects":
            return self._page("projects", list(map(_project, sorted(self._projects - self.unlisted))), request.query)
        if route := _ROUTE.fullmatch(request.path):
            project = next((name for name in self._projects if project_number(name) == route[1]), route[1])
            reply = self._bigquery(project, route[2].split("/"), request.query)
            return selected(reply, request.query["fields"]) if "fields" in request.query else reply
        if route := _PROFILE_ROUTE.fullmatch(request.path):
            profiles = self.profiles.matching(route[1], route[2], request.query.get("filter", ""))
            return self._page(route[2], profiles, request.query)
        if route := _TAXONOMY_ROUTE.fullmatch(request.path):
            try:
                if route[2]:
                    return self.taxonomies.page(route[1], request.query.get("pageToken", ""))
                return self.taxonomies.taxonomy(route[1])
            except KeyError:
                raise _not_found("Taxonomy", route[1]) from None
        raise Refusal(400, "invalid", f"The mock does not serve {request.path}")

    def _bigquery(self, project: str, path: list[str], query: Mapping[str, str]) -> Json:
        if project not in self._projects:
            raise Refusal(404, "notFound", f"Project {project} is not found. Make sure it references valid GCP project")
        match path:
            case ["datasets"]:
                skipped = {"unreachable": sorted(self.unreachable)} if self.unreachable else {}
                return self._page("datasets", self._visible_datasets(project), query) | skipped
            case ["datasets", dataset]:
                return self._dataset(f"{project}.{dataset}")
            case ["datasets", dataset, "tables"]:
                self._dataset(f"{project}.{dataset}")
                page = self._page("tables", list(self.tables[f"{project}.{dataset}"].values()), query)
                return page | {"tables": [_only(table, _LISTED_TABLE_KEYS) for table in page.get("tables", ())]}
            case ["datasets", dataset, "tables", table]:
                return self._table(f"{project}.{dataset}", table)
            case ["datasets", dataset, "routines", *routine]:
                return self._routines(f"{project}.{dataset}", "".join(routine), query)
            case ["jobs"]:
                return self._page("jobs", self._listed_jobs(project, query), query)
            case ["jobs", job]:
                return self._job(project, job, query.get("location"))
        raise Refusal(400, "invalid", f"The mock does not serve {'/'.join(path)}")

    def _visible_datasets(self, project: str) -> list[Json]:
        """One that is denied vanishes without an error."""
        visible = []
        for dataset in list(self.datasets.values()):
            owner, name = dataset["datasetReference"].values()
            path = f"/bigquery/v2/projects/{owner}/datasets/{name}"
            hidden = name.startswith("_") or self.is_denied(path)
            if owner == project and not hidden and dataset["location"] not in self.unreachable:
                visible.append(_only(dataset, ("datasetReference", "location", "labels", "type")))
        return visible

    def _dataset(self, name: str) -> Json:
        if name not in self.datasets:
            any_case = (key for key, dataset in self.datasets.items() if dataset.get("isCaseInsensitive"))
            name = next((key for key in any_case if key.lower() == name.lower()), name)
        if name not in self.datasets:
            raise _not_found("Dataset", name)
        if self.datasets[name]["location"] in self.unreachable:
            raise Refusal(*BROKEN)
        return self.datasets[name]

    def _table(self, dataset: str, table: str) -> Json:
        if self._dataset(dataset).get("isCaseInsensitive"):
            table = next((name for name in self.tables[dataset] if name.lower() == table.lower()), table)
        if table not in self.tables[dataset]:
            raise _not_found("Table", f"{dataset}.{table}")
        return self.tables[dataset][table]

    def _routines(self, dataset: str, name: str, query: Mapping[str, str]) -> Json:
        self._dataset(dataset)
        routines = self.routines.get(dataset, {})
        if name and name not in routines:
            raise _not_found("Routine", f"{dataset}.{name}")
        kind = query.get("filter", "").removeprefix("routineType:")
        listed = [_only(each, _LISTED_ROUTINE_KEYS) for each in routines.values() if kind in ("", each["routineType"])]
        return routines[name] if name else self._page("routines", listed, query)

    def _listed_jobs(self, project: str, query: Mapping[str, str]) -> list[Json]:
        """Newest first. A script's statements are listed only under their parent."""
        listed = [
            job
            for job in self.jobs
            if job["jobReference"]["projectId"] == project
            and query.get("allUsers", "").lower() == "true"
            and job["statistics"].get("parentJobId") == query.get("parentJobId")
            and int(job["statistics"]["creationTime"]) >= int(query.get("minCreationTime", 0))
            and int(job["statistics"]["creationTime"]) <= int(query.get("maxCreationTime", 2**63))
        ]
        return sorted(listed, key=lambda job: int(job["statistics"]["creationTime"]))[::-1]

    def _job(self, project: str, name: str, location: str | None) -> Json:
        wanted = {"projectId": project, "jobId": name, "location": location or "US"}
        for job in self.jobs:
            if job["jobReference"] == wanted:
                return job
        raise _not_found("Job", f"{project}:{name}")

    def _page(self, key: str, items: Sequence[Json], query: Mapping[str, str]) -> Json:
        start = int(query.get("pageToken", 0))
        end = start + min(self.page_size, int(query.get("maxResults", 50)))
        page: Json = {key: items[start:end]} if items else {}
        return page | ({"nextPageToken": str(end)} if end < len(items) else {})

    def _tick(self) -> str:
        self._clock += 1000
        return str(self._clock)


def _project(name: str) -> Json:
    return {"id": name, "numericId": project_number(name), "projectReference": {"projectId": name}}


def _not_found(kind: str, name: str) -> Refusal:
    return Refusal(404, "notFound", f"Not found: {kind} {name}")


def _only(resource: Json, keys: Sequence[str]) -> Json:
    return {key: resource[key] for key in keys if key in resource}
