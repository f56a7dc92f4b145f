"""What every source implements. A source only fetches and normalises; it knows nothing of Atlas but type names."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from bridge.model import (
    Container,
    Cursor,
    Flow,
    Gone,
    Naming,
    Query,
    Reference,
    Scope,
    Shape,
    Table,
    Tag,
    Term,
    Unreadable,
)
from bridge.model.flows import Build
from bridge.model.scope import is_included
from bridge.model.settings import Settings, Texts
from bridge.model.trino import TrinoCatalog


@dataclass(frozen=True)
class Context:
    """What a source is told about its place in the config."""

    name: str  # Its key under `sources`.
    folder: Path  # Relative paths start here.
    storage_namespace: str  # The namespace of every S3 and Cloud Storage path.
    # Opens the config's other sources that have these keys, or all of them if no key is given.
    others: Callable[[Collection[str]], Sequence["Source"]] = field(default=lambda keys: (), compare=False)


class History(NamedTuple):
    """Which lineage to read."""

    cursor: str | None = None  # The last Cursor that this source yielded.
    since: datetime | None = None  # Set by `backfill --since`, in place of a cursor.
    runs: tuple[str, ...] = ()  # Only these queries or jobs, as `scopes_for` named them; yield no Cursor then.


class Hints:
    """What a sync knows that can spare its source some calls.

    `stored` gives the attributes that Atlas has for these tables of a database, by name. In a backfill it gives none.
    """

    def __init__(
        self, scopes: Iterable[Scope], stored: Callable[[str, Collection[str]], Mapping[str, Mapping[str, Any]]]
    ) -> None:
        self.stored = stored
        self._scopes: dict[str | None, list[Scope]] = {}
        for scope in scopes:
            self._scopes.setdefault(scope.database if scope.exact else None, []).append(scope)

    def about(self, database: str, table: str | None = None) -> set[str]:
        """The `hint` of each scope that reaches this table, or into this database. One without a hint gives ""."""
        scopes = (*self._scopes.get(database, ()), *self._scopes.get(None, ()))
        return {scope.hint for scope in scopes if scope.admits(database, table)}


class Probe(NamedTuple):
    """One thing for `doctor` to try. `attempt` raises SourceError, or returns a remark or None."""

    name: str
    attempt: Callable[[], str | None]
    fix: str


class SourceSettings(Settings):
    """The settings that all sources share."""

    type: str
    """Which kind of source this is."""
    enabled: bool = True
    """`false` leaves the source, and what it wrote to Atlas, alone."""
    include: Texts = ()
    """Sync only these, written as `database` or `database/table` with globs. By default, everything is synced."""
    exclude: Texts = ()
    """Never sync these, written like `include`. What is already in Atlas stays."""
    lineage: bool = True
    """Draw lineage from this source."""
    column_lineage: bool = True
    """Draw lineage between columns too. That adds one process in Atlas for each derived column."""
    aliases: Texts = ()
    """Other names by which jobs know this source: OpenLineage namespaces such as `postgres://replica:5432`."""

    @abstractmethod
    def open(self, context: Context) -> Sequence["Source"]:
        """The readers for one run, usually one. This does no I/O, and is where a source's SDK is first imported."""

    def discover(self, configured: Mapping[str, "SourceSettings"]) -> Mapping[str, "SourceSettings"]:
        """Further sources that these settings stand for, by name. It may ask the system, as the config is loaded."""
        return {}

    def sources_named(self) -> Sequence[str]:
        """The keys of the other sources that these settings refer to. The config must have them."""
        return ()

    def storage_namespace(self) -> str | None:
        """The namespace that this source would give to storage paths, if it has a say."""
        return None

    def iam_statements(self) -> Sequence[Mapping[str, Any]]:
        """The statements of the least AWS policy under which this source works."""
        return ()


class Source:
    """A catalog of databases and tables, a supplier of lineage, or both.

    A catalog sets `shape` and `naming`, and implements `databases`, `database`, `tables` and `tables_named`. A supplier
    of lineage implements `flows`. All else is optional.

    One instance serves one run, so it may cache. Several databases are read at once, each in a thread. Any method may
    raise SourceError, which costs what was asked for; yield Unreadable to cost one item only.
    """

    shape: Shape | None = None  # None for a source of lineage alone.
    naming: Naming  # Set it in `__init__`, usually to Naming(NAMESPACE) with a namespace from its settings.
    parallel_databases: ClassVar[int] = 8
    runs_last: ClassVar[bool] = False  # It sees less than another reader of its catalog, which should go first.
    sql_dialect: str = "trino"  # That of its ALTER and DROP statements, as `bridge.sql.dialects` names it.
    lists_all_flows: bool = False  # `flows` yields every flow each time, so one that it leaves out is gone.
    states_builds: ClassVar[bool] = False  # `flows` yields Builds, so it is read before the sources of jobs.
    engines: tuple[str, ...] = ()  # The SQL engines that keep their tables in this catalog, by their dialects' names.
    trino_catalogs: tuple[TrinoCatalog, ...] = ()  # Where Trino shows its tables. Only for the Hive types.
    lookalike: ClassVar[str] = ""  # With `signs`, it completes "the catalog was synced from".
    hints: Hints | None = None  # Set before a sync reads its tables. Other callers, such as `doctor`, leave it.

    def __init__(self, settings: SourceSettings, context: Context) -> None:
        self.name = context.name
        self.settings = settings
        self.warnings: list[str] = []  # What it met that is no failure, such as a glob that matches no file.

    @property
    def reader(self) -> str:
        """The name under which its records are kept. Each reader adds attributes to the `atlas_bridge` group."""
        return self.settings.type

    @property
    def own_shape(self) -> Shape | None:
        """Its shape if it writes those entities itself, and does not only annotate another source's."""
        return self.shape if self.shape and not self.shape.annotates else None

    def identity(self) -> str:
        """Which catalog this is, whatever the config calls it. It is stored in Atlas: keep it stable and public."""
        return f"{self.settings.type}:{self.naming.namespace}"

    def signs(self) -> Iterable[str]:
        """Where two catalogs can have one identity: facts that they would not share. Only hashes are stored.

        Any of them may change, but a sync is refused if it has some, and none is known from earlier syncs.
        """
        return ()

    def covers(self, database: str, table: str | None = None) -> bool:
        """Whether the config asks for this. What is not covered is neither written nor deleted."""
        return is_included(self.settings.include, self.settings.exclude, database, table)

    def root(self) -> Container:
        """The server that holds the databases. Asked only if the shape has a root."""
        raise NotImplementedError

    def databases(self) -> Iterable[str | Unreadable]:
        """The name of every database. An Unreadable, such as a location that did not answer, stops all deletes."""
        return ()

    def database(self, name: str) -> Container | Gone:
        """One database. Gone only if the system says so when asked by name."""
        raise NotImplementedError

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterable[Table | Unreadable]:
        """The database's tables whose name is wanted. A table whose tags cannot be read is Unreadable."""
        raise NotImplementedError

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        """One fresh answer for each name, never from a cache. Denied is Unreadable, not Gone."""
        raise NotImplementedError

    def folder(self, database: str, table: str) -> Reference | None:
        """For a nested shape, the storage folder of a table. Both `a/b/` and `a/b/c.csv` give the folder `a/b/`."""
        is_nested = self.shape and self.shape.is_nested
        return Reference.from_uri(self.naming.stem(database, table.rpartition("/")[0])) if is_nested else None

    def hidden_columns(self, database: str, table: str, names: Collection[str]) -> Collection[str]:
        """Of these columns, which the table no longer shows, those that a grant may hide. Asked only before a drop."""
        return ()

    def visible_tag_keys(self, kind: str) -> Collection[str] | None:
        """For a kind of tag that is hidden without an error when access is lost: the keys that can be seen."""
        return None

    def visible_tags(self) -> Collection[Tag]:
        """Where single values of a visible key can be hidden too: every key with each value that can be seen."""
        return ()

    def sees_everything(self) -> bool:
        """Whether it is known that nothing is hidden from this login. Asked only if it has `visible_tags`."""
        return False

    def confirm_gone(self, database: str, table: str | None, attributes: Mapping[str, Any]) -> None:
        """Given Atlas's attributes of what it called Gone. It raises if they put that answer in doubt."""

    def same_type(self, ours: str, stored: str) -> bool:
        """Whether a column type in Atlas is as good as ours. For a source that sees types less exactly than another."""
        return ours == stored

    def glossary(self) -> Iterable[Term]:
        """The terms that this source defines."""
        return ()

    def flows(self, history: History) -> Iterable[Flow | Query | Build | Cursor | Unreadable]:
        """Lineage that belongs to no table's definition: jobs, crawlers and query history."""
        return ()

    def join_run(self, parts: Sequence[Flow]) -> list[Flow]:
        """For a job's run that is told in pieces, each with `Flow.run`: its flows, or none until it is complete."""
        raise NotImplementedError

    def parts_to_keep(self, parts: Sequence[Flow], stored_form: Callable[[Flow], Flow]) -> list[Flow] | None:
        """What to store of one run's pieces for the events that are still to come. None leaves it as it is stored."""
        raise NotImplementedError

    def owns(self, reference: Reference) -> bool:
        """Whether the reference points into this catalog. `aliases` are matched by the caller."""
        return False

    def sql_home(self) -> Reference:
        """For a source with `engines`: the system and place of any name in SQL that runs on its catalog."""
        raise NotImplementedError

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        """The database and table that the path of a reference into this catalog names."""
        return (path[-2], path[-1]) if len(path) >= 2 else None

    def scopes_for(self, event: Mapping[str, Any]) -> Iterable[Scope]:
        """The exact scopes that a bare change event asks to be read again; none if it is about something else."""
        return ()

    def probes(self) -> Iterable[Probe]:
        """A read-only attempt at each permission that this source needs."""
        return ()

    def coverage(self, sources: Sequence["Source"]) -> Iterable[Probe]:
        """Attempts that tell what exists beside this catalog, and is read by none of the config's `sources`."""
        return ()
