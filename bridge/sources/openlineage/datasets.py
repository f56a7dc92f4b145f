"""What one run says it read and wrote, added up over its events."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from bridge.model import Field, Reference, Use
from bridge.sources.openlineage.events import Dataset, Event, ExplicitLineage, FieldOrigins, Origin
from bridge.sources.shared.dataset_names import STORAGE, reference, table_behind
from bridge.sources.shared.jobs import Write

# Any other indirect use, such as FILTER or CONDITIONAL, chooses among rows or values.
_CLAUSES = {"JOIN": "join", "GROUP_BY": "group", "WINDOW": "group", "SORT": "order"}


@dataclass
class Datasets:
    """The data sets of one run."""

    inputs: set[Reference] = field(default_factory=set)
    tables: dict[Reference, Reference] = field(default_factory=dict)
    observed: dict[Reference, Write] = field(default_factory=dict)  # By output, from its column lineage.
    stated: dict[Reference, Write] = field(default_factory=dict)  # By output, from the explicit lineage facet.
    job_is_stated: bool = False  # The job's own facet lists every edge, so no other is inferred.

    def add(self, event: Event) -> None:
        self.inputs.update(self._meet(dataset) for dataset in event.inputs)
        for dataset in (*event.outputs, *filter(None, [event.dataset])):
            self._add_output(dataset)
        if event.job and event.job.facets and event.job.facets.lineage:
            entries = event.job.facets.lineage.entries
            read_by_job = [origin for entry in entries if _is_own_job(entry) for origin in entry.inputs or ()]
            for entry in filter(_is_dataset, entries):
                self.job_is_stated = True
                write = self._add_stated(reference(entry.namespace, entry.name), entry)
                if any(map(_is_own_job, entry.inputs or ())):
                    _add_origins(write, read_by_job)

    def writes(self) -> Iterator[tuple[Reference, Write]]:
        for output in sorted(self.stated.keys() | (() if self.job_is_stated else self.observed.keys())):
            observed = self.observed.get(output, Write())
            write = Write(outputs={output})
            if output in self.stated:
                write.add(self.stated[output])
                write.edges = write.edges or dict(observed.edges)
                write.uses |= observed.uses
            else:
                write.add(observed)
                # Among several outputs, column lineage tells which inputs feed this one.
                if len(self.observed) == 1 or not write.inputs:
                    write.inputs |= self.inputs
            write.tables = {name: self.tables[name] for name in (output, *write.inputs) if name in self.tables}
            yield output, write

    def _meet(self, dataset: Dataset) -> Reference:
        name = reference(dataset.namespace, dataset.name)
        links = dataset.facets.symlinks.identifiers if dataset.facets and dataset.facets.symlinks else ()
        tables = [table_behind(link.namespace, link.name) for link in links if link.type.upper() == "TABLE"]
        # Spark on Glue may name the table twice, and only Glue's name says which account.
        best = min(filter(None, tables), key=lambda table: table.system != "glue", default=None)
        if best and (name.system in STORAGE or best.system == "glue"):
            self.tables[name] = best
        return name

    def _add_output(self, dataset: Dataset) -> None:
        output, facets = self._meet(dataset), dataset.facets
        if facets and facets.lifecycle_state_change and facets.lifecycle_state_change.lifecycle_state_change == "DROP":
            return
        write = self.observed.setdefault(output, Write())
        if facets and facets.column_lineage:
            _add_fields(write, output, facets.column_lineage.fields)
            _add_origins(write, facets.column_lineage.dataset)
        if facets and facets.lineage and (facets.lineage.inputs is not None or facets.lineage.fields):
            self._add_stated(output, facets.lineage)

    def _add_stated(self, output: Reference, lineage: ExplicitLineage) -> Write:
        write = self.stated.setdefault(output, Write())
        _add_origins(write, lineage.inputs or ())
        _add_fields(write, output, lineage.fields)
        return write

    def __len__(self) -> int:
        writes = (*self.observed.values(), *self.stated.values())
        return len(self.inputs) + len(self.tables) + sum(len(write) + 1 for write in writes)


def _add_origins(write: Write, origins: Iterable[Origin]) -> None:
    for origin in filter(_is_dataset, origins):
        dataset = reference(origin.namespace, origin.name)
        write.inputs.add(dataset)
        for step in origin.transformations:
            if origin.field and step.type.upper() == "INDIRECT":
                write.uses.add(Use(Field(dataset, origin.field), _CLAUSES.get(step.subtype.upper(), "filter")))


def _add_fields(write: Write, output: Reference, fields: Mapping[str, FieldOrigins]) -> None:
    for column, lineage in fields.items():
        origins = (*lineage.input_fields, *lineage.inputs)
        _add_origins(write, origins)
        for origin in origins:
            direct = [step for step in origin.transformations if step.type.upper() == "DIRECT"]
            if not (_is_dataset(origin) and origin.field) or (origin.transformations and not direct):
                continue
            masked = all(step.masking for step in direct) if direct else lineage.transformation_type == "MASKED"
            source = Field(reference(origin.namespace, origin.name), origin.field)
            write.add_edge((Field(output, column), source), masked)


def _is_dataset(named: Origin | ExplicitLineage) -> bool:
    return named.type == "DATASET" and bool(named.name)


def _is_own_job(named: Origin | ExplicitLineage) -> bool:
    return named.type == "JOB" and not named.name
