"""One process for each deployed pipeline. A stage whose real table or path is unknown gets a data set of CDAP's own."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from bridge.common.text import counted
from bridge.model import (
    ColumnEdge,
    ConfigError,
    Container,
    Field,
    Flow,
    Gone,
    Level,
    Link,
    Naming,
    Reference,
    Scope,
    Shape,
    SourceError,
    Table,
    Unreadable,
)
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.cdap.settings import BaseCdapSettings
from bridge.sources.cdap.stages import MADE_UP, Stage, stages_of
from bridge.sources.shared.rest import Absent, RestApi
from bridge.sources.shared.schemas import SchemaError, nested_columns

_PIPELINES = {"artifactName": "cdap-data-pipeline,cdap-data-streams"}
# From the beginning, so that the edges of a pipeline that seldom runs do not lapse.
_ALL_INCOMING = {"direction": "incoming", "start": "0", "end": "now"}


class _Pipeline(NamedTuple):
    name: str
    stages: tuple[Stage, ...]


class CdapSource(Source):
    shape = Shape(
        database=Level("cdap_namespace", own={}),
        table=Level("cdap_dataset", Link("cdap_namespace_datasets", "namespace", "datasets"), own={"plugin": "string"}),
        column=Level("cdap_field", Link("cdap_dataset_fields", "dataset", "fields"), own={}),
    )
    settings: BaseCdapSettings

    def __init__(self, settings: BaseCdapSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = Naming(settings.namespace)
        self._folder = context.folder
        self._stated = {name: self._stated_place(name, text) for name, text in settings.datasets.items()}
        self._read: dict[str, list[_Pipeline | Unreadable]] = {}

    @cached_property
    def _api(self) -> RestApi:
        return RestApi("CDAP", self.settings, self._folder)

    def _stated_place(self, name: str, text: str) -> Reference:
        scope = Scope.parse(text)
        if scope.database is None or scope.table is None or scope.column is not None:
            raise ConfigError(f"sources.{self.name}.datasets.{name}: write source/database/table")
        return Reference("source", scope.source, (scope.database, scope.table))

    def identity(self) -> str:
        address = self.settings.url.partition("://")[2].rstrip("/").lower()
        return self.settings.identity(self.settings.catalog_id or f"cdap:{address}")

    def databases(self) -> list[str]:
        with _expected("the namespaces"):
            return sorted(found["name"] for found in self._api.get("/v3/namespaces"))

    def database(self, name: str) -> Container | Gone:
        found = self._api.find(_path(name))
        if isinstance(found, Absent):
            self.databases()  # A wrong `url` gives 404 too.
            return Gone(name)
        with _expected(f"the namespace {name}"):
            return Container(name, found.get("description") or None)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        pipelines = self._pipelines(database)
        yield from (found for found in pipelines if isinstance(found, Unreadable))
        yield from (_table(name, stages) for name, stages in _unplaced(pipelines).items() if wanted(name))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        self._read.pop(database, None)
        pipelines = self._pipelines(database)
        used = _unplaced(pipelines)
        unsure = next((found for found in pipelines if isinstance(found, Unreadable)), None)
        for name in names:
            if name in used:
                yield _table(name, used[name])
            else:
                yield Unreadable(name, unsure.cause) if unsure else self._unused(database, name)

    def _unused(self, namespace: str, name: str) -> Table | Gone | Unreadable:
        """The list of pipelines leaves out those that are denied, so CDAP is asked by name."""
        pipeline, made_up, _ = name.partition(MADE_UP)
        try:
            found = self._api.find(_path(namespace, *(("apps", pipeline) if made_up else ("data", "datasets", name))))
        except SourceError as error:
            return Unreadable(name, str(error))
        return Gone(name) if isinstance(found, Absent) else Table(name, all_columns=False)

    def _pipelines(self, namespace: str) -> list[_Pipeline | Unreadable]:
        if namespace not in self._read:
            with _expected(f"the pipelines of {namespace}"):
                names = sorted({app["name"] for app in self._api.get(_path(namespace, "apps"), _PIPELINES)})
            self._read[namespace] = [self._pipeline(namespace, name) for name in names]
        return self._read[namespace]

    def _pipeline(self, namespace: str, name: str) -> _Pipeline | Unreadable:
        try:
            with _expected(f"the pipeline {name}"):
                configuration = self._api.get(_path(namespace, "apps", name))["configuration"]
                stages = list(stages_of(name, configuration, self.settings.project))
        except SourceError as error:
            return Unreadable(name, str(error))
        return _Pipeline(name, tuple(map(self._with_stated_place, stages)))

    def _with_stated_place(self, stage: Stage) -> Stage:
        return stage._replace(places=(self._stated[stage.dataset],)) if stage.dataset in self._stated else stage

    def flows(self, history: History) -> Iterator[Flow | Unreadable]:
        for namespace in filter(self.covers, self.databases()):
            try:
                pipelines = self._pipelines(namespace)
            except SourceError as error:
                pipelines = [Unreadable(namespace, str(error))]
            for found in pipelines:
                yield from [found] if isinstance(found, Unreadable) else self._flows(namespace, found)

    def _flows(self, namespace: str, pipeline: _Pipeline) -> Iterator[Flow | Unreadable]:
        """One for each set of sinks that the same sources lead to. Most pipelines have one."""
        sources = [stage for stage in pipeline.stages if not stage.is_sink]
        branches: dict[tuple[Stage, ...], list[Stage]] = defaultdict(list)
        for sink in sorted((stage for stage in pipeline.stages if stage.is_sink), key=lambda stage: stage.name):
            branches[tuple(each for each in sources if each.name in sink.upstream or not sink.upstream)].append(sink)
        for number, (feeding, sinks) in enumerate(branches.items()):
            flow = self._flow(namespace, pipeline._replace(stages=(*feeding, *sinks)))
            yield flow._replace(key=f"{flow.key}>{sinks[0].name}") if number and isinstance(flow, Flow) else flow

    def _flow(self, namespace: str, pipeline: _Pipeline) -> Flow | Unreadable:
        sources: dict[str, list[Reference]] = defaultdict(list)
        sinks: dict[str, list[Reference]] = defaultdict(list)
        for stage in pipeline.stages:
            own = Reference("source", self.name, (namespace, stage.dataset))
            (sinks if stage.is_sink else sources)[stage.dataset] += stage.places or [own]
        try:
            edges = list(self._edges(namespace, sources, sinks)) if self.settings.column_lineage else []
        except SourceError as error:
            return Unreadable(pipeline.name, str(error))
        inputs, outputs = (tuple(sorted(set().union(*side.values()))) for side in (sources, sinks))
        key = f"cdap:{self.naming.qualified_name(namespace, pipeline.name)}"
        return Flow(key, pipeline.name, "PIPELINE", inputs, outputs, tuple(edges))

    def _edges(
        self, namespace: str, sources: dict[str, list[Reference]], sinks: dict[str, list[Reference]]
    ) -> Iterator[ColumnEdge]:
        """A reference name that stands for several tables, as in a join, does not tell whose a field is."""
        single = {name: places[0] for name, places in sources.items() if len(set(places)) == 1}
        for sink, places in sinks.items():
            if len(set(places)) > 1:
                continue
            feeding: dict[str, set[Field]] = defaultdict(set)
            for dataset, source, destination in self._field_relations(namespace, sink):
                if dataset in single:
                    feeding[destination].add(Field(single[dataset], source))
            yield from (ColumnEdge(Field(places[0], name), tuple(sorted(feeding[name]))) for name in sorted(feeding))

    def _field_relations(self, namespace: str, sink: str) -> list[tuple[str, str, str]]:
        if MADE_UP in sink:
            return []
        summary = self._api.get(_path(namespace, "datasets", sink, "lineage", "allfieldlineage"), _ALL_INCOMING)
        with _expected(f"the field lineage of {sink}"):
            return [
                (incoming["entityId"]["dataset"], relation["source"], relation["destination"])
                for incoming in summary.get("incoming") or ()
                if incoming["entityId"]["namespace"] == namespace
                for relation in incoming["relations"]
                if relation.get("source") and relation.get("destination")
            ]

    def probes(self) -> Iterable[Probe]:
        return [Probe("Read pipelines and their lineage", self._probe, "Grant read access to the namespaces.")]

    def _probe(self) -> str:
        flows = list(self.flows(History()))
        for found in flows:
            if isinstance(found, Unreadable):
                raise SourceError(f"{found.name}: {found.cause}")
        return counted(len(flows), "pipeline")


def _path(namespace: str, *segments: str) -> str:
    return "/v3/namespaces/" + "/".join(quote(segment, safe="") for segment in (namespace, *segments))


def _unplaced(pipelines: Sequence[_Pipeline | Unreadable]) -> dict[str, list[Stage]]:
    stages: dict[str, list[Stage]] = defaultdict(list)
    for stage in (stage for found in pipelines if isinstance(found, _Pipeline) for stage in found.stages):
        if not stage.places:
            stages[stage.dataset].append(stage)
    return stages


def _table(name: str, stages: Sequence[Stage]) -> Table:
    """Each pipeline may know only some of the fields, and some pipelines may be hidden, so none is ever dropped."""
    columns, warnings = {}, []
    for stage in stages:
        try:
            columns.update({column.path: column for column in nested_columns(stage.schema or '"null"', "AVRO")})
        except SchemaError as error:
            warnings.append(f"Its fields are unknown: {error}")
    attributes = {"plugin": stages[0].plugin}
    return Table(name, tuple(columns.values()), attributes=attributes, all_columns=False, warnings=tuple(warnings))


@contextmanager
def _expected(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(f"CDAP's answer about {what} has an unknown layout ({type(error).__name__}).") from None
