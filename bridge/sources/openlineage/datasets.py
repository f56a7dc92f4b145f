"""What one run says it read and wrote, added up over its events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from bridge.model import Field, Reference, Use
from bridge.sources.openlineage.events import Dataset, Event, ExplicitLineage, FieldOrigins, Origin
from bridge.sources.openlineage.pairing import Namesakes
from bridge.sources.shared.dataset_names import STORAGE, reference, table_behind
from bridge.sources.shared.jobs import Write, steady_output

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
    # By output, the inputs of its events: `inputs` if it was their only output, and otherwise `possible_inputs`.
    beside: dict[Reference, Write] = field(default_factory=dict)

    def add(self, event: Event) -> None:
        inputs = {self._meet(dataset) for dataset in event.inputs}
        self.inputs |= inputs
        with_columns = not _repeats_column_lineage(event)
        for dataset in (*event.outputs, *filter(None, [event.dataset])):
            self._add_output(dataset, inputs, with_columns=with_columns)
        outputs = {reference(dataset.namespace, dataset.name) for dataset in event.outputs} & self.observed.keys()
        seen = Write(inputs) if _count(outputs) == 1 else Write(possible_inputs=inputs)
        for output in outputs if inputs else ():
            self.beside.setdefault(output, Write()).add(seen)
        if event.job and event.job.facets and event.job.facets.lineage:
            entries = event.job.facets.lineage.entries
            read_by_job = [origin for entry in entries if _is_own_job(entry) for origin in entry.inputs or ()]
            for entry in filter(_is_dataset, entries):
                self.job_is_stated = True
                write = self._add_stated(reference(entry.namespace, entry.name), entry)
                if any(map(_is_own_job, entry.inputs or ())):
                    _add_origins(write, read_by_job)

    def writes(self, *, is_streaming: bool = False) -> Iterator[tuple[Reference, Write]]:
        # A change stream tells of each table and each topic as it meets them, so any of them may be missing yet.
        is_capture = is_streaming and not self.beside
        others = defaultdict(list)
        for other, table in self.tables.items():
            others[other].append(other)
            others[table].append(other)
        read, namesakes = frozenset(self.inputs), Namesakes(self.inputs)
        has_one_output = _count(self.observed) == 1 and not is_capture
        for output in sorted(self.stated.keys() | (() if self.job_is_stated else self.observed.keys())):
            observed = self.observed.get(output, Write())
            write = Write(outputs={output}, overwrites=observed.overwrites)
            if output in self.stated:
                write.add(self.stated[output])
                write.edges = write.edges or dict(observed.edges)
                write.uses |= observed.uses
            else:
                write.add(observed)
                # Among several outputs, column lineage tells which inputs feed this one.
                if has_one_output:
                    write.inputs |= self.inputs
                elif not write.inputs:
                    write.add(self._paired(output, namesakes, is_capture=is_capture))
                    write.unrelated = read if is_capture and write.inputs else frozenset()
            named = (output, *write.inputs, *write.possible_inputs)
            write.tables = {other: self.tables[other] for name in named for other in others.get(name, ())}
            yield output, write

    def _paired(self, output: Reference, namesakes: Namesakes, *, is_capture: bool) -> Write:
        """The inputs that are known to feed one of several outputs, and those that may."""
        beside, named = self.beside.get(output), namesakes.of(output)
        if is_capture:
            return Write(named, possible_inputs=set() if named else set(self.inputs))
        if _count(self.inputs - {output}) == 1:
            return Write(set(self.inputs))
        possible = beside.possible_inputs if beside else self.inputs
        known = (named & possible) | (beside.inputs if beside else set())
        return Write(known, possible_inputs=possible - known)

    def _meet(self, dataset: Dataset) -> Reference:
        name = reference(dataset.namespace, dataset.name)
        links = dataset.facets.symlinks.identifiers if dataset.facets and dataset.facets.symlinks else ()
        tables = [table_behind(link.namespace, link.name) for link in links if link.type.upper() == "TABLE"]
        # Spark on Glue may name the table twice, and only Glue's name says which account.
        best = min(filter(None, tables), key=lambda table: table.system != "glue", default=None)
        if best and (name.system in STORAGE or best.system == "glue"):
            self.tables[name] = best
        for link in links if name.system not in STORAGE else ():
            if link.type.upper() == "LOCATION" and (place := reference(link.namespace, link.name)).system in STORAGE:
                self.tables[place] = best if best and best.system == "glue" else name
        return name

    def _add_output(self, dataset: Dataset, inputs: set[Reference], *, with_columns: bool) -> None:
        output, facets = self._meet(dataset), dataset.facets
        change = facets and facets.lifecycle_state_change and facets.lifecycle_state_change.lifecycle_state_change
        if change == "DROP":
            return
        write = self.observed.setdefault(output, Write())
        write.overwrites |= change == "OVERWRITE"
        if facets and facets.column_lineage and with_columns:
            found = Write()
            _add_fields(found, output, facets.column_lineage.fields)
            _add_origins(found, facets.column_lineage.dataset)
            # dbt names a CTE as if it were a table.
            aliases = {name for name in found.inputs - inputs if _is_bare(name, output)}
            edges = {edge: masked for edge, masked in found.edges.items() if edge[1].dataset not in aliases}
            write.add(Write(found.inputs - aliases, edges, uses=found.uses))
        if facets and facets.lineage and (facets.lineage.inputs is not None or facets.lineage.fields):
            self._add_stated(output, facets.lineage)

    def _add_stated(self, output: Reference, lineage: ExplicitLineage) -> Write:
        write = self.stated.setdefault(output, Write())
        _add_origins(write, lineage.inputs or ())
        _add_fields(write, output, lineage.fields)
        return write

    def __len__(self) -> int:
        writes = (*self.observed.values(), *self.stated.values(), *self.beside.values())
        return len(self.inputs) + len(self.tables) + sum(len(write) + 1 for write in writes)


def _count(datasets: Iterable[Reference]) -> int:
    """The partitions and files of one data set count once."""
    return len(set(map(steady_output, datasets)))


def _is_bare(name: Reference, output: Reference) -> bool:
    return name.system == output.system and name.system not in STORAGE and len(name.path) == 1 < len(output.path)


def _repeats_column_lineage(event: Event) -> bool:
    """Airflow gives every output of a script the same column lineage, whichever statement that came from."""
    facets = [dataset.facets and dataset.facets.column_lineage for dataset in event.outputs]
    has_sql = bool(event.job and event.job.facets and event.job.facets.sql)
    return has_sql and len(facets) > 1 and all(facet == facets[0] for facet in facets)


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
