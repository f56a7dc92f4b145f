"""Business glossaries, and the links that attach their terms to entries and to each other."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from google.cloud import dataplex_v1

from bridge.common.text import counted
from bridge.model import SourceError, Term, Unreadable
from bridge.model.annotations import term_name
from bridge.sources.dataplex.aspects import column_in
from bridge.sources.dataplex.catalog import OWN_GROUP, Catalog, Group, Marks, each
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Denied, Missing
from bridge.sources.shared.google.quota import Quota

_LINK_TYPES = "projects/dataplex-types/locations/global/entryLinkTypes/"
_TERM = re.compile(r"(projects/[^/]+/locations/[^/]+/glossaries/([^/]+))/terms/([^/]+)$")
_PROJECT = re.compile(r"\bprojects/[^/]+")
_NAMES_ITS_PROJECT = re.compile(r"projects/[^/]+(?=/locations/[^/]+/entryGroups/@[^/]+/entries/[^/]+/projects/)")

Place = tuple[str, str]  # A project and a location.


class _Linked(NamedTuple):
    term: Term
    attached: list[tuple[str, Marks]]  # With the name of each entry that it defines.


@dataclass
class _Survey:
    """Every term with its links. Google allows few link calls, and there are far fewer terms than entries."""

    terms: list[Term] = field(default_factory=list)
    # By the entry's name without its projects, which may be ids or numbers, and then by its name as the link has it.
    marks: dict[str, dict[str, list[Marks]]] = field(default_factory=dict)
    causes: list[str] = field(default_factory=list)  # Why it is incomplete.


class Glossaries:
    def __init__(
        self, catalog: Catalog, connection: Connection, places: Callable[[], Iterable[Place | Unreadable]]
    ) -> None:
        self._catalog = catalog
        self._connection = connection
        self._places = places
        self._glossary_reads = Quota(connection, 200, 60)
        self._link_reads = Quota(connection, 400, 60)

    @property
    def _client(self) -> dataplex_v1.BusinessGlossaryServiceClient:
        return self._connection.client(dataplex_v1.BusinessGlossaryServiceClient)

    @property
    def _survey(self) -> _Survey:
        return self._catalog.once("terms", self._read_all)

    def terms(self) -> Iterator[Term]:
        """Those of every place that answers; then raises SourceError if one did not."""
        yield from self._survey.terms
        if causes := self._survey.causes:
            raise SourceError(causes[0] + (f" (and {len(causes) - 1} more like it)" if len(causes) > 1 else ""))

    def listed_for(self, entry: str) -> list[Marks] | None:
        """Its terms, as this run has read them from the terms' side. None if only the entry itself can tell."""
        candidates = self._survey.marks.get(_PROJECT.sub("", entry), {})
        if self._survey.causes:
            return None
        return candidates.get(_spelled_alike(entry)) if candidates else []

    def attached_to(self, entry: str) -> Iterator[Marks]:
        """Its terms, asked for now from its own side."""
        return (marks for link in self._links(entry, "definition") for _, marks in self._marks(link))

    def visible(self) -> set[str]:
        """The names of the glossaries that can be listed, as Atlas has them."""
        places = (place for place in self._places() if not isinstance(place, Unreadable))
        listings = (some for some in each(lambda place: self._listed(*place), places) if isinstance(some, list))
        return {term_name(_title(glossary), "").removesuffix("/") for some in listings for glossary in some}

    def compare(self, entries: Iterable[str]) -> str:
        """For `doctor`: whether a full run finds the terms that these entries themselves name."""
        count = len(list(self.terms()))
        for entry in entries:
            own, listed = set(self.attached_to(entry)), self.listed_for(entry)
            if listed is not None and (missed := own.difference(listed)):
                raise SourceError(f"{entry} has the term {'/'.join(min(missed).terms[0])}, which a full run misses")
        return counted(count, "term")

    def _read_all(self) -> _Survey:
        survey, places = _Survey(), list(self._places())
        readable = (place for place in places if not isinstance(place, Unreadable))
        by_place = list(each(lambda place: self._terms_in(*place), readable))
        pairs = (pair for some in by_place if not isinstance(some, Unreadable) for pair in some)
        for found in (*places, *by_place, *each(lambda pair: self._linked(*pair), pairs)):
            if isinstance(found, Unreadable):
                survey.causes.append(found.cause)
            elif isinstance(found, _Linked):
                survey.terms.append(found.term)
                for entry, marks in found.attached:
                    by_name = survey.marks.setdefault(_PROJECT.sub("", entry), {})
                    by_name.setdefault(_spelled_alike(entry), []).append(marks)
        return survey

    def _listed(self, project: str, location: str) -> list[Any]:
        parent = f"projects/{project}/locations/{location}"
        try:
            return list(self._glossary_reads.children(self._client.list_glossaries, "glossaries", parent))
        except SourceError as error:
            if self._catalog.projects.may_skip(project, error):
                return []
            raise

    def _terms_in(self, project: str, location: str) -> list[tuple[Term, str]]:
        """Each with the name of its entry."""
        group, names = Group(project, location, OWN_GROUP), [item.name for item in self._listed(project, location)]
        # Links know a term by its entry, whose id holds the project's number.
        ids = ((_TERM.search(entry.id), entry) for entry in (self._catalog.listing(group) if names else ()))
        entries = {(match[2], match[3]): entry.id for match, entry in ids if match}
        return [
            (term, self._catalog.handle(group, entries.get((name.rpartition("/")[2], key), f"{name}/terms/{key}")))
            for name in names
            for key, term in self._glossary(name).items()
        ]

    def _linked(self, term: Term, entry: str) -> _Linked:
        others: dict[str, set[tuple[str, str]]] = {"synonym": set(), "related": set()}
        attached: list[tuple[str, Marks]] = []
        for link in self._links(entry, "definition", *others):
            if (kind := link.entry_link_type.rpartition("/")[2]) in others:
                names = {(other.glossary, other.name) for other in self._terms_at(link)}
                others[kind] |= names - {(term.glossary, term.name)}
            else:
                attached += self._marks(link)
        term = term._replace(synonyms=tuple(sorted(others["synonym"])), related=tuple(sorted(others["related"])))
        return _Linked(term, attached)

    def _marks(self, link: Any) -> Iterator[tuple[str, Marks]]:
        """One end of a definition is the term. The other is an entry, with the column as its path."""
        assets = [end for end in link.entry_references if not _TERM.search(end.name)]
        for term in self._terms_at(link):
            yield from ((end.name, Marks(column_in(end.path), terms=((term.glossary, term.name),))) for end in assets)

    def _terms_at(self, link: Any) -> Iterator[Term]:
        for end in link.entry_references:
            if match := _TERM.search(end.name):
                # A term that is newer than this run's copy of its glossary must not pass for no term.
                term = self._glossary(match[1]).get(match[3]) or self._read(match[1]).get(match[3])
                if term:
                    yield term

    def _links(self, entry: str, *types: str) -> Iterator[Any]:
        method = self._connection.client(dataplex_v1.CatalogServiceClient).lookup_entry_links
        place, link_types = entry.partition("/entryGroups/")[0], [_LINK_TYPES + name for name in types]
        try:
            yield from self._link_reads.listed(
                method, "entry_links", entry, name=place, entry=entry, entry_link_types=link_types, page_size=10
            )
        except Missing:  # Others have seen this answer for an entry without links.
            return
        except Denied as error:
            # Unlike the entry itself, its links are not covered by Dataplex's roles.
            advice = "Grant the right to read its metadata in the system that holds it, or set `terms: false`."
            raise Denied(f"{str(error).rstrip('.')}. {advice}") from error

    def _glossary(self, name: str) -> dict[str, Term]:
        return self._catalog.once(name, lambda: self._read(name))

    def _read(self, name: str) -> dict[str, Term]:
        """The glossary's terms by their ids."""
        client, reads = self._client, self._glossary_reads
        glossary = _title(reads.get(client.get_glossary, name, name=name))
        found = reads.children(client.list_glossary_categories, "categories", name)
        categories = {_category_id(category.name): category for category in found}
        return {
            term.name.rpartition("/")[2]: Term(
                glossary, _title(term), term.description or None, _categories_above(term, categories)
            )
            for term in reads.children(client.list_glossary_terms, "terms", name)
        }


def _spelled_alike(entry: str) -> str:
    """Where the entry's id names its project, as in Google's own groups, it does not matter how the rest does."""
    return _NAMES_ITS_PROJECT.sub("", entry, count=1)


def _title(item: Any) -> str:
    return str(item.display_name or item.name.rpartition("/")[2])


def _category_id(name: str) -> str:
    return name.partition("/categories/")[2]


def _categories_above(item: Any, categories: dict[str, Any]) -> tuple[str, ...]:
    titles: list[str] = []
    while (item := categories.get(_category_id(item.parent))) is not None and len(titles) < len(categories):
        titles.insert(0, _title(item))
    return tuple(titles)
