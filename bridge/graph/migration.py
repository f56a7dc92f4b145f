"""Applies a migration's statements, in thought, to the tables that Atlas holds."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from bridge.graph.impact import Affected, Dependents, mentions
from bridge.graph.model import Asset
from bridge.graph.reader import GraphReader
from bridge.sql.alterations import Addition, Alteration, Default, Definition, Step, Unread
from bridge.sql.records import Name
from bridge.sql.widening import is_widening

Place = tuple[str, str]  # Patterns for a database and a table.


class Proposal(NamedTuple):
    """A change that has not been made yet."""

    asset: Asset
    change: str = "dropped"
    breaks: bool | None = True  # False for a widening, and None if that cannot be told.


class Consequence(NamedTuple):
    proposal: Proposal
    affected: list[Affected]


def consequences(reader: GraphReader, proposals: list[Proposal], queries: Mapping[str, str]) -> Iterator[Consequence]:
    """`queries` has the new SQL of the views that are replaced, by guid. Nothing breaks that goes or is mended too."""
    dependents = Dependents.read(reader, [item.asset.guid for item in proposals if item.breaks is not False])
    going = {item.asset.guid for item in proposals if item.change == "dropped"}
    for item in proposals:
        mended = [guid for guid, sql in queries.items() if not mentions(sql, item.asset.name.rpartition(".")[2])]
        spared = going.union(mended) if mended else going
        affected = [] if item.breaks is False else dependents.of(item.asset.guid, spared)
        yield Consequence(item, [each._replace(certain=each.certain and bool(item.breaks)) for each in affected])


class Migration:
    """`find` gives the live tables in a place, and loads them into the reader."""

    def __init__(self, reader: GraphReader, find: Callable[[Place], list[Asset]], place: Callable[[Name, Name], Place]):
        """`place` completes a table's name with the parts of the default database."""
        self._reader, self._find, self._place = reader, find, place
        self._default: Name = ()
        self._proposals: dict[str, Proposal] = {}
        self._created: dict[Place, Definition] = {}  # What the migration itself has made.
        self._additions: dict[str, list[str]] = {}  # By table, the SQL that names its new columns.
        self.queries: dict[str, str] = {}
        self.unchecked: list[str] = []  # What may break something, and could not be judged.
        self.absent: list[str] = []  # What a statement allows not to exist, and Atlas does not have.

    @property
    def proposals(self) -> list[Proposal]:
        return list(self._proposals.values())

    def apply(self, steps: Iterable[Step], default: Name) -> None:
        self._default = default
        for step in steps:
            match step:
                case Unread():
                    self.unchecked.append(f"this statement is not understood: {step.statement}")
                case Default():
                    self._default = step.name
                case Definition():
                    self._define(step)
                case Addition():
                    for table in self._find(self._place(step.name, self._default)):
                        self._additions.setdefault(table.guid, []).append(step.sql)
                case Alteration(is_database=True):
                    self._alter_database(step)
                case Alteration():
                    self._alter(step)

    def _alter_database(self, step: Alteration) -> None:
        tables = self._find(self._place((*step.name, "*"), self._default))
        change = "dropped" if step.action == "drop" else f"moved, as its database is renamed to {step.to}"
        self._proposals.update({table.guid: Proposal(table, change) for table in tables})
        if not tables:
            self._miss(step, f"table in {'.'.join(step.name)}")

    def _alter(self, step: Alteration) -> None:
        place = self._place(step.name, self._default)
        match self._find(place):
            case [table] if step.column:
                self._alter_column(step, table, step.column)
            case [table]:
                self._proposals[table.guid] = Proposal(table, _described(step))
                columns = (self._reader[guid] for guid in table.columns)
                self._follow(step, Definition(step.name, {column.name: column.data_type or "" for column in columns}))
            case [] if place in self._created:
                self._follow(step, self._created[place])
            case []:
                self._miss(step, f"table {'.'.join(step.name)}")
            case tables:
                labels = " and ".join(sorted(table.label for table in tables)[:2])
                self.unchecked.append(f"{'.'.join(step.name)} may be {labels}: give SCOPE as source/database")

    def _follow(self, step: Alteration, definition: Definition) -> None:
        """A table that is renamed may take the place of one that went before."""
        if step.action == "rename" and not step.column:
            name = tuple(step.to.split("."))
            self._define(definition._replace(name=(*step.name[: max(0, len(step.name) - len(name))], *name)))

    def _alter_column(self, step: Alteration, table: Asset, name: str) -> None:
        exact = {self._reader[guid].name: self._reader[guid] for guid in table.columns}
        columns = {spelled.lower(): column for spelled, column in exact.items()}
        # Where Atlas does not list a nested field, its column stands for it.
        column = exact.get(name) or columns.get(name.lower()) or columns.get(name.lower().partition(".")[0])
        added = self._additions.setdefault(table.guid, [])
        if column is None:
            if not any(mentions(sql, name) for sql in added):
                self._miss(step, f"column {table.label}.{name}")
        elif column.name.lower() != name.lower():
            self._propose(Proposal(column, f"changed, as its field {name} is {_described(step)}", None))
        elif step.action == "retype":
            self._retype(column, step.to)
        else:
            self._propose(Proposal(column, _described(step)))
        added += [step.to] * (step.action == "rename")

    def _define(self, definition: Definition) -> None:
        place = self._place(definition.name, self._default)
        self._created[place] = definition
        tables = self._find(place)
        if len(tables) != 1 or not (definition.replaces or tables[0].guid in self._proposals):
            return
        table = tables[0]
        self._proposals.pop(table.guid, None)
        if definition.query:
            self.queries[table.guid] = definition.query
        if definition.columns is None:
            self._propose(Proposal(table, "replaced by one whose columns cannot be told", None))
            return
        self._additions.setdefault(table.guid, []).extend(definition.columns)
        types = {name.lower(): data_type for name, data_type in definition.columns.items()}
        for column in map(self._reader.__getitem__, table.columns):
            name = column.name.lower()
            if name not in types and name.partition(".")[0] not in types:
                self._propose(Proposal(column))
            elif types.get(name):
                self._retype(column, types[name])

    def _retype(self, column: Asset, new: str) -> None:
        old = column.data_type
        if not is_widening(old, new):
            self._propose(Proposal(column, f"retyped from {old} to {new}"))
        elif not is_widening(new, old):
            self._propose(Proposal(column, f"widened from {old} to {new}", breaks=False))

    def _propose(self, proposal: Proposal) -> None:
        """A column that is renamed and then widened is still renamed."""
        earlier = self._proposals.get(proposal.asset.guid)
        if earlier is None or not earlier.breaks or proposal.change == "dropped":
            self._proposals[proposal.asset.guid] = proposal

    def _miss(self, step: Alteration, what: str) -> None:
        (self.absent if step.if_exists else self.unchecked).append(f"Atlas has no {what}")


def _described(step: Alteration) -> str:
    return "dropped" if step.action == "drop" else f"{step.action}d to {step.to}"
