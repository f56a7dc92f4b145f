"""What SQL lineage returns. Importing this does not load the parser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bridge.model.flows import Layout, Untraced

Name = tuple[str, ...]
"""A table's name parts, outermost first."""

ColumnsOf = Callable[[Name], Sequence[str] | None]
"""A table's columns in declared order (partition keys last, nested fields dotted), or None if it is unknown."""

IN_FILES = "files have no columns"
"""The cause of what is untraced because it is read from a path or written to one."""
UNPARSED = "a statement could not be parsed"
"""The cause of what is untraced because only the engine's own list of tables is known."""


class Unordered(tuple[str, ...]):
    """From `ColumnsOf`: columns whose declared order is not known, so that none is matched by position."""


@dataclass(frozen=True)
class Location:
    """A path in storage, without user, password or query string."""

    uri: str


@dataclass(frozen=True)
class ColumnEdge:
    """Where one column's value comes from. `masked`: every source passes through a hash or a count."""

    target: str
    sources: tuple[tuple[Name, str], ...]
    masked: bool = False


class Use(NamedTuple):
    """A column that a statement names, and where: in a join, filter, group, order or select."""

    table: Name
    column: str
    clause: str


@dataclass(frozen=True)
class Write:
    """One statement's effect on one target, which is among its own sources only if one column feeds another.

    Operations: CREATE_VIEW, CTAS, INSERT, MERGE, UPDATE, QUERY, UNLOAD, EXPORT, LOAD, CLONE, COPY, SNAPSHOT, RENAME.
    """

    operation: str
    target: Name | Location
    sources: tuple[Name | Location, ...]
    columns: tuple[ColumnEdge, ...] = ()
    untraced: tuple[Untraced, ...] = ()
    uses: tuple[Use, ...] = ()  # of the columns that feed no edge
    overwrites: bool = False  # nothing that the target held before can be left
    absent: tuple[str, ...] = ()  # the columns that it names, and that none of its tables has

    @property
    def is_complete(self) -> bool:
        """Whether `columns` accounts for every value that is written."""
        return not self.untraced


class Reported(NamedTuple):
    """What an engine says of some SQL, beyond its text."""

    reads: tuple[Name, ...] = ()
    layouts: tuple[Layout, ...] = ()
    variables: tuple[str, ...] = ()  # in lower case


NOTHING_REPORTED = Reported()


class Job(NamedTuple):
    """SQL that has run."""

    sql: str
    destination: Name | None = None  # it also receives the result of a final SELECT
    reported: Reported = NOTHING_REPORTED
    overwrites: bool = False  # that result replaced the destination's rows


class Unparsed(Exception):
    """The lineage of this SQL is unknown. The message names the cause and never quotes the SQL."""
