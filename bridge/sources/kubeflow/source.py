"""One process for each task of a pipeline, between the artifacts of its last successful run.

An artifact at a lasting location is that location. One in a run's own folder moves with every run, so it is an entity
named after the task and the output.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache, cached_property, partial

from bridge.common.text import counted
from bridge.model import Container, Flow, Gone, Level, Link, Naming, Reference, Shape, Table
from bridge.model.settings import is_resolved
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.kubeflow.settings import BaseKubeflowSettings
from bridge.sources.kubeflow.store import Use, first_and_last_runs, last_uses
from bridge.sources.shared.google.names import table_reference
from bridge.sources.shared.jobs import steady
from bridge.sources.sql import SqlSettings
from bridge.sources.sql.urls import open_catalog

_RUN_FOLDER = re.compile(r"/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/")
_BIGQUERY = re.compile(
    r"bq://(.+)\.([^.]+)\.([^.]+)|https://[\w.]+\.googleapis\.com/bigquery/v2/projects/(.+)/datasets/(.+)/tables/(.+)"
)


class KubeflowSource(Source):
    shape = Shape(
        database=Level("kubeflow_pipeline", own={}),
        table=Level(
            "kubeflow_artifact",
            # Atlas's Spark model gives every data set a `pipeline`, which would hide an end of that name.
            Link("kubeflow_pipeline_products", "kubeflowPipeline", "products"),
            own={"artifactType": "string", "uriPattern": "string"},
        ),
    )
    lookalike = "another store at this address, which shares no run with this one"
    settings: BaseKubeflowSettings

    def __init__(self, settings: BaseKubeflowSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = Naming(settings.namespace)
        access = SqlSettings(type="sql", url=settings.url, password=settings.password, namespace=settings.namespace)
        self._store = cache(partial(open_catalog, access, context))
        if is_resolved(settings.url, settings.password):
            self._store()  # A malformed URL is a mistake in the config, so it is told before anything is written.

    def identity(self) -> str:
        return self.settings.identity(self.settings.catalog_id or f"kubeflow:{self._store().catalog_id()}")

    def signs(self) -> Iterable[str]:
        """The store has the same address in every Kubernetes cluster."""
        if self.settings.catalog_id:
            return ()
        with self._store().connect() as connection:
            return first_and_last_runs(connection)

    def _read(self) -> list[Use]:
        with self._store().connect() as connection:
            return list(last_uses(connection))

    @cached_property
    def _uses(self) -> list[Use]:
        return self._read()

    @cached_property
    def _artifacts(self) -> dict[str, dict[str, Table]]:
        return _artifacts(self._uses)

    def databases(self) -> Iterable[str]:
        return sorted(self._artifacts)

    def database(self, name: str) -> Container | Gone:
        return Container(name) if name in self._artifacts else Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterable[Table]:
        return [table for name, table in self._artifacts.get(database, {}).items() if wanted(name)]

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone]:
        found = _artifacts(self._read()).get(database, {})
        return [found.get(name) or Gone(name) for name in names]

    def flows(self, history: History) -> Iterator[Flow]:
        tasks: dict[tuple[str, str], list[Use]] = defaultdict(list)
        for use in self._uses:
            if self.covers(use.pipeline):
                tasks[use.pipeline, use.task].append(use)
        for (pipeline, task), uses in tasks.items():
            inputs = self._references(use for use in uses if not use.is_output)
            outputs = self._references(use for use in uses if use.is_output)
            if inputs and outputs:
                key = f"kubeflow:{self.naming.qualified_name(pipeline, task)}"
                ended = datetime.fromtimestamp(max(use.ended for use in uses) / 1000, UTC)
                yield Flow(key, f"{pipeline}: {task}", "PIPELINE", inputs, outputs, ran_at=ended)

    def _references(self, uses: Iterable[Use]) -> tuple[Reference, ...]:
        return tuple(sorted(set(filter(None, map(self._reference, uses)))))

    def _reference(self, use: Use) -> Reference | None:
        if address := _address(use):
            return Reference("source", self.name, address)
        if table := _BIGQUERY.fullmatch(use.uri):
            return table_reference(*filter(None, table.groups()))
        return Reference.from_uri(use.uri)

    def probes(self) -> Iterable[Probe]:
        return [Probe("Read ML Metadata", self._probe, "Grant SELECT on the ML Metadata database.")]

    def _probe(self) -> str:
        return counted(len(self._artifacts), "pipeline")


def _address(use: Use) -> tuple[str, str] | None:
    """The pipeline and the name of an artifact in a run's folder."""
    location = Reference.from_uri(use.uri)
    if not (use.maker_pipeline and location and location.path and _RUN_FOLDER.search(use.uri)):
        return None
    return use.maker_pipeline, f"{use.maker_task}.{steady(location.path[-1])}"


def _artifacts(uses: Iterable[Use]) -> dict[str, dict[str, Table]]:
    pipelines: dict[str, dict[str, Table]] = defaultdict(dict)
    for use in uses:
        pipelines.setdefault(use.pipeline, {})
        if address := _address(use):
            pipeline, name = address
            attributes = {"artifactType": use.artifact_type, "uriPattern": steady(str(Reference.from_uri(use.uri)))}
            pipelines[pipeline][name] = Table(name, attributes=attributes)
    return dict(pipelines)
