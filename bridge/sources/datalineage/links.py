"""From a process and the links of one of its runs to flows. No I/O."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from bridge.model import Field, Flow, Reference
from bridge.sources.shared.google.references import reference_for
from bridge.sources.shared.jobs import Write, steady, steady_output

# Their origin is a lasting environment. Dataproc's is a cluster or batch, which may live for one run.
_LASTING_ORIGINS = ("composer", "data_fusion", "custom")


class Job(NamedTuple):
    """A process, named so that the processes that Google makes for the runs of one job are one."""

    origin: str  # Such as "dataproc".
    place: str
    name: str

    @classmethod
    def of(cls, process: Any, project: str, location: str) -> "Job":
        kind = process.origin.source_type
        origin = str(getattr(kind, "name", kind)).lower() if kind else "custom"
        place = f"{project}/{location}"
        if origin in _LASTING_ORIGINS:
            place += "/" + process.origin.name.rpartition("/")[2]
        return cls(origin, place, steady(process.display_name) or process.name.rpartition("/")[2])


def flows_of(job: Job, links: Iterable[Any], ran_at: datetime, *, bigquery_jobs: bool) -> Iterator[Flow]:
    """One for each target."""
    writes: dict[str, Write] = {}
    for link in links:
        if not (link.source.fully_qualified_name and link.target.fully_qualified_name):
            continue
        source, target = (reference_for(end.fully_qualified_name) for end in (link.source, link.target))
        if not bigquery_jobs and job.origin == "composer" and _is_bigquery_job(source, target):
            continue
        write = writes.setdefault(steady_output(target), Write())
        write.inputs.add(source)
        write.outputs.add(target)
        # Google's only other kind of dependency covers filters and joins too, which carry no value.
        is_copy = getattr(link.dependency_info.dependency_type, "name", "") == "EXACT_COPY"
        if is_copy and link.source.field and link.target.field:
            edge = Field(target, ".".join(link.target.field)), Field(source, ".".join(link.source.field))
            write.add_edge(edge, masked=False)
    for output, write in writes.items():
        if flow := write.flow(f"datalineage:{'/'.join(job)}>{output}", job.name, None, ran_at):
            yield flow


def _is_bigquery_job(source: Reference, target: Reference) -> bool:
    """Airflow moves no rows itself here: it starts a query, load, copy or extract, which job history shows."""
    return {source.system, target.system} in ({"bigquery"}, {"bigquery", "gs"})
