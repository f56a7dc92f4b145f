"""What the sources of job lineage share: names that last from run to run, and flows built up edge by edge."""

import re
import time
from dataclasses import dataclass, field
from datetime import datetime

from bridge.model import ColumnEdge, Field, Flow, Reference, Use
from bridge.model.flows import JOB
from bridge.model.paths import FILE_SYSTEMS, lasting_path

_DAY = r"20\d\d[-_/]?(?:0[1-9]|1[0-2])[-_/]?(?:0[1-9]|[12]\d|3[01])"
_PER_RUN = re.compile(
    r"(?<![a-z0-9])(?:"
    r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}"  # A UUID.
    r"|[0-9a-f]{32,}"  # Such as the id of a Glue job run.
    r"|\d{8}_\d{6}_\d{5}_[a-z0-9]{5}"  # The id of a Trino query.
    r"|application_\d+_\d+"  # YARN's.
    rf"|{_DAY}(?:[-_/t ]?\d\d(?:[-_:]?\d\d){{0,2}}z?)?"
    r"|1\d{9}(?:\d{3})?"  # Epoch seconds or milliseconds.
    r")(?![a-z0-9])",
    re.IGNORECASE,
)
_READS = re.compile(r"(?<!DELETE )\bFROM\b", re.IGNORECASE)


def steady(name: str) -> str:
    """The name with `*` for each date, time or run id in it."""
    return _PER_RUN.sub("*", name)


def steady_output(output: Reference) -> str:
    """The same for each day's folder, and for each build's. Tables are told apart by their whole names."""
    if output.system not in FILE_SYSTEMS:
        return str(output)
    return str(output._replace(path=tuple(map(steady, lasting_path(output.path)))))


def is_in_the_future(seconds: float) -> bool:
    """A day is allowed for, since some emitters give their local time as UTC."""
    return seconds > time.time() + 86400


@dataclass
class Write:
    """What a job did to one data set. `tables` says which table a location is, where the job told."""

    inputs: set[Reference] = field(default_factory=set)
    edges: dict[tuple[Field, Field], bool] = field(default_factory=dict)  # (output, input): masked
    outputs: set[Reference] = field(default_factory=set)
    tables: dict[Reference, Reference] = field(default_factory=dict)
    uses: set[Use] = field(default_factory=set)  # The columns that only choose, group or order its rows.
    possible_inputs: set[Reference] = field(default_factory=set)
    overwrites: bool = False
    unrelated: frozenset[Reference] = frozenset()

    def add(self, other: "Write") -> None:
        self.inputs |= other.inputs
        self.outputs |= other.outputs
        self.uses |= other.uses
        self.tables |= other.tables
        self.possible_inputs |= other.possible_inputs
        self.unrelated = other.unrelated or self.unrelated
        self.overwrites |= other.overwrites
        for edge, masked in other.edges.items():
            self.add_edge(edge, masked)

    def add_edge(self, edge: tuple[Field, Field], masked: bool) -> None:
        self.edges[edge] = masked and self.edges.get(edge, True)

    def flow(self, key: str, name: str, sql: str | None, ran_at: datetime, dialect: str = "") -> Flow | None:
        """None if the write reads nothing but its own output. With a `dialect`, its SQL may name further inputs."""
        outputs = {self._named(output) for output in self.outputs}
        inputs = {self._named(source) for source in self.inputs} - outputs
        possible = {self._named(source) for source in self.possible_inputs} - outputs - inputs
        if not (inputs or possible or (dialect and _READS.search(sql or ""))):
            return None
        grouped: dict[tuple[Field, bool], set[Field]] = {}
        for (output, source), masked in self.edges.items():
            if self._named(source.dataset) in inputs:
                grouped.setdefault((self._field(output), masked), set()).add(self._field(source))
        columns = tuple(
            ColumnEdge(output, tuple(sorted(grouped[output, masked])), masked) for output, masked in sorted(grouped)
        )
        feeding = set().union(*grouped.values())
        # Spark adds a filter on each join key in some events and not in others, so there the join alone is told.
        named = {Use(self._field(column), clause) for column, clause in self.uses}
        named -= {Use(column, "filter") for column, clause in named if clause == "join"}
        uses = tuple(sorted(use for use in named if use.field.dataset in inputs and use.field not in feeding))
        return Flow(key, name, JOB, tuple(sorted(inputs)), tuple(sorted(outputs)), columns, sql, ran_at)._replace(
            uses=uses,
            possible_inputs=tuple(sorted(possible)),
            overwrites=self.overwrites,
            unrelated=self.unrelated,
            dialect=dialect if sql else "",
            other_names=tuple(sorted((table, other) for other, table in self.tables.items())),
        )

    def _named(self, dataset: Reference) -> Reference:
        return self.tables.get(dataset, dataset)

    def _field(self, column: Field) -> Field:
        return Field(self._named(column.dataset), column.column)

    def __len__(self) -> int:
        return sum(map(len, (self.inputs, self.edges, self.outputs, self.tables, self.uses, self.possible_inputs)))
