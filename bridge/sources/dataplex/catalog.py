"""Google's catalog as the two readers see it, whether Dataplex or the old Data Catalog answers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from bridge.model import PARAMETER, Column, Container, SourceError, Tag, Term, Unreadable
from bridge.model.records import GLOSSARY
from bridge.sources.base import Context, Probe, Source
from bridge.sources.shared.google.names import QualifiedName, bigquery_address, database_name, table_name
from bridge.sources.shared.google.once import Once
from bridge.sources.shared.google.settings import GoogleSettings

if TYPE_CHECKING:  # It imports Google's packages, which loading a config must not need.
    from bridge.sources.shared.google.projects import ProjectSet

T = TypeVar("T")
R = TypeVar("R")

ASPECT = "aspect"
BIGQUERY_GROUP = "@bigquery"
BIGLAKE_GROUP = "@biglake"
TABLE_GROUPS = (BIGQUERY_GROUP, BIGLAKE_GROUP)  # Their entries are data sets and tables of BigQuery.
OWN_GROUP = "@dataplex"
AT_ONCE = 16

_ENTRY_NAME = re.compile(r"projects/([^/]+)/locations/([^/]+)/entryGroups/([^/]+)/entries/(.+)", re.DOTALL)
_DATABASE = re.compile(r"((?:[^:]+:)?[^.:]+)\.([a-z0-9-]+)\.(@?[\w-]+)")
_BIGLAKE = re.compile(
    r"biglake\.googleapis\.com/projects/([^/]+)/catalogs/([^/]+)/namespaces/([^/]+)(?:/tables/([^/]+))?"
)
_TOPICS = "pubsub.googleapis.com/projects/{}/topics/"


class Group(NamedTuple):
    """An entry group. As a database it is `project.location.group`."""

    project: str
    location: str
    id: str

    @classmethod
    def named(cls, database: str) -> "Group | None":
        match = _DATABASE.fullmatch(database)
        return cls(*match.groups()) if match else None

    @classmethod
    def of_topics(cls, project: str) -> "Group":
        return cls(project, "global", "@pubsub")

    @property
    def database(self) -> str:
        return ".".join(self)

    @property
    def path(self) -> str:
        return f"projects/{self.project}/locations/{self.location}/entryGroups/{self.id}"

    @property
    def holds_topics(self) -> bool:
        return self == Group.of_topics(self.project)

    def table_name(self, entry_id: str) -> str:
        """A topic goes by its own name, and any other entry by its id."""
        return entry_id.removeprefix(_TOPICS.format(self.project)) if self.holds_topics else entry_id

    def entry_id(self, table: str) -> str:
        return _TOPICS.format(self.project) + table if self.holds_topics and "/" not in table else table


def split_entry_name(name: str) -> tuple[Group, str] | None:
    """The group and the entry's id, which may hold slashes. The project may be a number."""
    match = _ENTRY_NAME.fullmatch(name)
    return (Group(match[1], match[2], match[3]), match[4]) if match else None


class Listed(NamedTuple):
    """What a listing tells of an entry."""

    id: str
    handle: str  # What `Catalog.entry` takes.
    fully_qualified_name: str

    def bigquery_address(self) -> tuple[str, str | None] | None:
        """None for routines and models, although a model is named like a table."""
        if match := _BIGLAKE.fullmatch(self.id):
            return database_name(match[1], f"{match[2]}.{match[3]}"), match[4] and table_name(match[4])
        name = QualifiedName.parse(self.fully_qualified_name)
        return bigquery_address(name) if name and not re.search(r"/datasets/[^/]+/models/", self.id) else None


class Marks(NamedTuple):
    """What is attached to an entry, or to one of its columns."""

    column: str  # A dotted path; empty for the entry itself.
    tags: tuple[Tag, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()


class Entry(NamedTuple):
    columns: tuple[Column, ...] | None  # None if it has no schema.
    marks: tuple[Marks, ...]
    description: str | None = None
    owner: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    storage: tuple[str, ...] = ()  # URIs, perhaps with wildcards.
    display_name: str = ""
    entry_type: str = ""
    system: str = ""
    resource: str = ""
    fully_qualified_name: str = ""
    created: int | None = None


class Catalog(ABC):
    """One run's view. Every method may raise SourceError."""

    def __init__(self, projects: "ProjectSet") -> None:
        self.projects = projects
        self.once = Once()

    @abstractmethod
    def groups(self, project: str) -> Sequence[Group | Unreadable]:
        """Every entry group, and what could not be listed."""

    @abstractmethod
    def group(self, group: Group) -> Container | None:
        """None only if Google says that it does not exist."""

    @abstractmethod
    def listing(self, group: Group, *, fresh: bool = False) -> Sequence[Listed]:
        """The group's entries. No entry is gone for being absent here."""

    @abstractmethod
    def handle(self, group: Group, entry_id: str) -> str:
        """The handle of an entry that may not have been listed."""

    @abstractmethod
    def bigquery_handle(self, project: str, dataset: str, table: str | None, location: str = "") -> str | None:
        """None if the catalog does not know the data set. Its location, if given, spares the search for it."""

    @abstractmethod
    def entry(self, handle: str, *, is_listed: bool = False) -> Entry | None:
        """With all its tags and terms. None only if Google says that it does not exist.

        All is read afresh, but for the terms of an entry that is read with all the others of its listing.
        """

    @abstractmethod
    def probes(self) -> Iterable[Probe]: ...

    def terms(self) -> Iterable[Term]:
        return ()

    def visible_glossaries(self) -> Collection[str] | None:
        """Their names as Atlas has them, if this API may hide the links to others without an error."""
        return None

    def visible_tags(self) -> Collection[Tag] | None:
        """Every tag that can be seen, if this API hides the others without an error."""
        return None


class CatalogReader(Source):
    settings: GoogleSettings

    def __init__(self, settings: GoogleSettings, context: Context, catalog: Catalog) -> None:
        super().__init__(settings, context)
        self._catalog = catalog

    @property
    def reader(self) -> str:
        """One name for both APIs, so that the change from one to the other hands the tags over."""
        return "dataplex"

    def visible_tag_keys(self, kind: str) -> Collection[str] | None:
        if kind == GLOSSARY:
            return self._catalog.visible_glossaries()
        tags = self._catalog.visible_tags() if kind in (ASPECT, PARAMETER) else None
        return None if tags is None else {tag.key for tag in tags if tag.kind == kind}


def bigquery_entry_id(project: str, dataset: str, table: str | None) -> str:
    catalog, _, namespace = dataset.rpartition(".")
    parent = f"bigquery.googleapis.com/projects/{project}/datasets/{dataset}"
    if catalog:
        parent = f"biglake.googleapis.com/projects/{project}/catalogs/{catalog}/namespaces/{namespace}"
    return f"{parent}/tables/{table}" if table else parent


def each(read: Callable[[T], R], items: Iterable[T], name: Callable[[T], str] = str) -> Iterator[R | Unreadable]:
    """Read several at once, in order. One that fails costs only itself."""

    def attempt(item: T) -> R | Unreadable:
        try:
            return read(item)
        except SourceError as error:
            return Unreadable(name(item), str(error))

    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield from pool.map(attempt, items)
