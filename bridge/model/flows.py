"""Lineage as sources report it: by name, before anything is resolved to an entity."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from bridge.common.secrets import redact_patterns, without_credentials
from bridge.model.paths import without_people

SCHEME_ALIASES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
JOB, RENAME = "JOB", "RENAME"
BETWEEN_RUNS = ";\n\n"  # In the SQL of runs that add up. Masked SQL has no line break of its own.
MOST_SQL = 100_000  # Characters, for one job.
GUESS = "GUESS"  # The operation of an edge that may not exist. No classification propagates along it.
ANY_COLUMN = "*"


class Reference(NamedTuple):
    """A data set, named the way the outside world names it.

    | system | place | path |
    |---|---|---|
    | glue | `REGION:ACCOUNT`, or `REGION:` if the account is unknown | [catalog,] database, table |
    | bigquery, pubsub | empty | project, data set, table; project, topic |
    | hive, postgres, mysql, redshift, clickhouse, mongodb, kafka, ... | `HOST:PORT` | as that system qualifies it |
    | s3, gs, hdfs | bucket or name node | the path's segments |
    | source | a source's key in the config | database, table |
    """

    system: str
    place: str
    path: tuple[str, ...]

    @classmethod
    def from_uri(cls, uri: str) -> "Reference | None":
        """A storage location, with the spellings of one place made equal. None if the text is no URI.

        It ends before any folder or file that is named after a person's address or number.
        """
        scheme, separator, rest = without_credentials(uri).partition("://")
        if not separator:
            return None
        authority, *segments = rest.split("/")
        system = SCHEME_ALIASES.get(scheme.lower(), scheme.lower())
        # In Azure the part before the @ is the container. Elsewhere it is a login.
        place = authority if system.startswith(("abfs", "wasb")) else authority.rpartition("@")[2]
        return cls(system, place, without_people([segment for segment in segments if segment]))

    def __str__(self) -> str:
        return f"{self.system}://" + "/".join((self.place, *self.path))


class Field(NamedTuple):
    dataset: Reference
    column: str


class ColumnEdge(NamedTuple):
    output: Field
    inputs: tuple[Field, ...]
    masked: bool = False  # The value only passes through a hash or a count.


class Untraced(NamedTuple):
    """An output column that has a source which the SQL does not reveal. It may have edges from others."""

    column: str  # ANY_COLUMN if it is not known which.
    cause: str


class Use(NamedTuple):
    """A column that SQL names, but that feeds no column edge."""

    field: Field
    clause: str  # join, filter, group, order, or select for a value that reaches no column.


class Flow(NamedTuple):
    """One job: its inputs, its outputs and the column edges between them."""

    key: str  # The same on every run of the job. A newer flow with this key replaces the older one.
    name: str
    operation: str  # Such as CRAWL, JOB, COPY or CLONE.
    inputs: tuple[Reference, ...]
    outputs: tuple[Reference, ...]
    columns: tuple[ColumnEdge, ...] = ()
    sql: str | None = None  # With its literals masked.
    ran_at: datetime | None = None
    run: str = ""  # If set, this is only a part of what that run did. It is not drawn until joined to the others.
    untraced: tuple[Untraced, ...] = ()
    overwrites: bool = False  # Nothing that its outputs held before can have survived it.
    possible_inputs: tuple[Reference, ...] = ()  # Read by the same run, which does not say what they fed.
    dialect: str = ""  # Set for a job whose `sql` is to be traced.
    parent: str = ""  # The id of the run that started this one. The runs of a job that share it add up.
    # Each name with another for the same data set, such as its location, in case Atlas has no such table. Not stored.
    other_names: tuple[tuple[Reference, Reference], ...] = ()
    unrelated: frozenset[Reference] = frozenset()  # The run reads these, but only `inputs` can feed this. Not stored.
    uses: tuple[Use, ...] = ()
    absent: tuple[str, ...] = ()  # The columns that its SQL names, and that none of its tables has.

    @property
    def references(self) -> tuple[Reference, ...]:
        return (*self.inputs, *self.outputs, *self.possible_inputs)

    @property
    def takes_columns(self) -> bool:
        """Whether it reads columns of its inputs, even if it cannot tell which."""
        return bool(self.columns or self.untraced)

    @property
    def is_complete(self) -> bool:
        """For a flow that was traced from SQL: whether `columns` accounts for every value that it writes."""
        return not self.untraced

    def renamed(self, rename: Callable[[Reference], Reference]) -> "Flow":
        """With each reference replaced. Those that become equal are one."""

        def field(old: Field) -> Field:
            return Field(rename(old.dataset), old.column)

        edges = (
            ColumnEdge(field(e.output), tuple(dict.fromkeys(map(field, e.inputs))), e.masked) for e in self.columns
        )
        return self._replace(
            inputs=tuple(dict.fromkeys(map(rename, self.inputs))),
            outputs=tuple(dict.fromkeys(map(rename, self.outputs))),
            columns=tuple(dict.fromkeys(edges)),
            possible_inputs=tuple(dict.fromkeys(map(rename, self.possible_inputs))),
            uses=tuple(dict.fromkeys(Use(field(use.field), use.clause) for use in self.uses)),
        )

    def without_secrets(self) -> "Flow":
        """People type the names of jobs and of custom data sets, and may put a login there."""

        def masked(reference: Reference) -> Reference:
            return reference._replace(path=tuple(map(redact_patterns, reference.path)))

        named = (*self.inputs, *self.outputs, *self.possible_inputs)
        flow = self.renamed(masked) if any(masked(reference) != reference for reference in named) else self
        return flow._replace(name=redact_patterns(self.name))


class Layout(NamedTuple):
    """The columns of a table, or the fields of a composite type, in an order that Atlas does not keep."""

    schema: str
    name: str
    columns: tuple[str, ...]


class Query(NamedTuple):
    """SQL whose lineage is still to be worked out: a view's definition, or a statement or script from history."""

    sql: str
    dialect: str  # As sqlglot names it.
    home: Reference  # Where bare names point: the path holds the default catalog and database.
    ran_at: datetime | None = None
    destination: Reference | None = None  # Where the rows of a plain SELECT went.
    # What the system itself says that it read. It counts where the SQL does not tell, as for a wildcard or a routine.
    known_inputs: tuple[Reference, ...] = ()
    layouts: tuple[Layout, ...] = ()  # Of what the SQL takes by position.
    variables: tuple[str, ...] = ()  # In lower case, the names in it that are parameters or variables, not columns.
    # For a view that a Trino cluster made, where each of that cluster's catalogs is. The path stands for its name.
    catalogs: tuple[tuple[str, Reference], ...] = ()
    # These two are not stored.
    overwrites: bool = False  # The rows of a plain SELECT replaced all that the destination held.
    statements: tuple["Query", ...] = ()  # Those of a script, if the system tells of each.

    def table(self, name: tuple[str, ...]) -> Reference:
        """The table that the SQL names, once `home` has completed its name."""
        catalog = dict(self.catalogs).get(name[0]) if len(name) == 3 else None
        return catalog._replace(path=(*catalog.path, *name[1:])) if catalog else self.home._replace(path=name)

    def as_stored(self, masked_sql: str) -> "Query":
        return self._replace(sql=masked_sql, overwrites=False, statements=())


class Build(NamedTuple):
    """The query from which a tool such as dbt fills a table. Jobs that write that table draw only what it does not."""

    name: str
    database: str  # These two are as `Source.covers` takes them.
    table: str
    query: Query  # Its destination is the table. Without SQL, only its known inputs count.


class Cursor(NamedTuple):
    """How far history has been read. It is stored once everything before it is in Atlas."""

    position: str


def run_time(item: Flow | Query) -> float:
    """In epoch seconds, for ordering. What has no time comes first."""
    return item.ran_at.timestamp() if item.ran_at else 0.0


def joined_sql(texts: Iterable[str | None], separator: str = BETWEEN_RUNS) -> str | None:
    """Each distinct piece once, for as long as they fit."""
    pieces = dict.fromkeys(piece for text in texts if text for piece in text.split(separator))
    fitting = (piece for piece, total in zip(pieces, accumulate(map(len, pieces)), strict=True) if total <= MOST_SQL)
    return separator.join(fitting) or None
