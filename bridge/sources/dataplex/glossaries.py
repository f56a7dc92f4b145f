"""Business glossaries, and the links that attach their terms to entries and to each other."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from google.cloud import dataplex_v1

from bridge.model import SourceError, Term, Unreadable
from bridge.sources.dataplex.aspects import column_in
from bridge.sources.dataplex.catalog import OWN_GROUP, Catalog, Group, Marks, each
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Denied
from bridge.sources.shared.google.quota import Quota

_LINK_TYPES = "projects/dataplex-types/locations/global/entryLinkTypes/"
_TERM = re.compile(r"(projects/[^/]+/locations/[^/]+/glossaries/([^/]+))/terms/([^/]+)$")


class Glossaries:
    def __init__(self, catalog: Catalog, connection: Connection) -> None:
        self._catalog = catalog
        self._connection = connection
        self._glossary_reads = Quota(connection, 200, 60)
        self._link_reads = Quota(connection, 400, 60)

    @property
    def _client(self) -> dataplex_v1.BusinessGlossaryServiceClient:
        return self._connection.client(dataplex_v1.BusinessGlossaryServiceClient)

    def names(self, project: str, location: str) -> list[str]:
        parent = f"projects/{project}/locations/{location}"
        found = self._glossary_reads.children(self._client.list_glossaries, "glossaries", parent)
        return [glossary.name for glossary in found]

    def terms(self, places: Sequence[tuple[str, str]]) -> Iterator[Term]:
        """Those of every place that answers; then raises SourceError if one did not."""
        causes = []
        for found in each(lambda place: list(self._terms_in(*place)), places):
            for term in [found] if isinstance(found, Unreadable) else found:
                if isinstance(term, Unreadable):
                    causes.append(term.cause)
                else:
                    yield term
        if causes:
            raise SourceError(causes[0] + (f" (and {len(causes) - 1} more like it)" if len(causes) > 1 else ""))

    def attached_to(self, entry: str) -> Iterator[Marks]:
        for link in self._links(entry, "definition"):
            # The term is the end that is a term; the other end is this entry, with the column as its path.
            assets = [end for end in link.entry_references if not _TERM.search(end.name)]
            for term in self._terms_at(link):
                yield from (Marks(column_in(asset.path), terms=((term.glossary, term.name),)) for asset in assets)

    def _terms_in(self, project: str, location: str) -> Iterator[Term | Unreadable]:
        names = self.names(project, location)
        if not names:
            return
        # Links know a term by its entry, whose id holds the project's number.
        ids = ((_TERM.search(entry.id), entry) for entry in self._catalog.listing(Group(project, location, OWN_GROUP)))
        entries = {(match[2], match[3]): entry.handle for match, entry in ids if match}
        for name in names:
            glossary_id = name.rpartition("/")[2]
            pairs = [(term, entries.get((glossary_id, key))) for key, term in self._glossary(name).items()]
            yield from each(lambda pair: self._linked(*pair), pairs)

    def _linked(self, term: Term, entry: str | None) -> Term:
        others: dict[str, set[tuple[str, str]]] = {"synonym": set(), "related": set()}
        for link in self._links(entry, *others) if entry else ():
            names = {(other.glossary, other.name) for other in self._terms_at(link)}
            others[link.entry_link_type.rpartition("/")[2]] |= names - {(term.glossary, term.name)}
        return term._replace(synonyms=tuple(sorted(others["synonym"])), related=tuple(sorted(others["related"])))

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


def _title(item: Any) -> str:
    return str(item.display_name or item.name.rpartition("/")[2])


def _category_id(name: str) -> str:
    return name.partition("/categories/")[2]


def _categories_above(item: Any, categories: dict[str, Any]) -> tuple[str, ...]:
    titles: list[str] = []
    while (item := categories.get(_category_id(item.parent))) is not None and len(titles) < len(categories):
        titles.insert(0, _title(item))
    return tuple(titles)
