"""The calls to Dataplex. Search is never used: it is capped, and promises no full recall."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from google.cloud import dataplex_v1
from google.protobuf.json_format import MessageToDict

from bridge.common.batching import batched
from bridge.common.text import counted
from bridge.model import Container, SourceError, Term, Unreadable
from bridge.sources.base import Probe
from bridge.sources.dataplex.aspects import AspectKey, to_entry
from bridge.sources.dataplex.catalog import (
    BIGLAKE_GROUP,
    BIGQUERY_GROUP,
    OWN_GROUP,
    TABLE_GROUPS,
    Catalog,
    Entry,
    Group,
    Listed,
    bigquery_entry_id,
    each,
)
from bridge.sources.dataplex.glossaries import Glossaries
from bridge.sources.dataplex.settings import BaseDataplexSettings
from bridge.sources.shared.free_tags import free_tags
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Missing
from bridge.sources.shared.google.names import database_name
from bridge.sources.shared.google.projects import ProjectSet
from bridge.sources.shared.google.quota import Method, Quota

MOST_ASPECTS = 100  # In one answer; Google drops the rest without a sign.
_BEYOND_REGIONS = ("us", "eu", "global")
_VIEWER = "Enable dataplex.googleapis.com and grant roles/dataplex.catalogViewer in the project."
_PROBED_ENTRIES = 20
_View = dataplex_v1.EntryView


class DataplexCatalog(Catalog):
    def __init__(self, settings: BaseDataplexSettings, folder: Path) -> None:
        self._settings = settings
        self._connection = Connection(settings, folder)
        super().__init__(ProjectSet(self._connection, settings.projects))
        self._entry_reads = Quota(self._connection, 6000, 60)
        self._definition_reads = Quota(self._connection, 100, 60)  # Entry groups and aspect types.
        self._containers: dict[Group, Container] = {}
        self._dataset_groups: dict[str, Group] = {}
        self._glossaries = Glossaries(self, self._connection, self._glossary_places)

    @property
    def _client(self) -> dataplex_v1.CatalogServiceClient:
        return self._connection.client(dataplex_v1.CatalogServiceClient)

    def groups(self, project: str) -> Sequence[Group | Unreadable]:
        return self.once(("groups", project), lambda: list(self._groups(project)))

    def group(self, group: Group) -> Container | None:
        if group in self._containers:
            return self._containers[group]
        try:
            return _container(group, self._definition(self._client.get_entry_group, group.path))
        except Missing:
            return None

    def listing(self, group: Group, *, fresh: bool = False) -> Sequence[Listed]:
        return self._listing(group) if fresh else self.once(group, lambda: self._listing(group))

    def handle(self, group: Group, entry_id: str) -> str:
        return f"{group.path}/entries/{entry_id}"

    def bigquery_handle(self, project: str, dataset: str, table: str | None, location: str = "") -> str | None:
        database = database_name(project, dataset)
        group = _table_group(project, dataset, location) if location else self._dataset_groups.get(database)
        group = group or self.once(("find", database), lambda: self._find(project, dataset))
        return group and self.handle(group, bigquery_entry_id(project, dataset, table))

    def entry(self, handle: str, *, is_listed: bool = False) -> Entry | None:
        try:
            # The default view gives only the keys of optional aspects, and every tag of a user's is optional.
            found = self._entry(handle, _View.ALL)
            aspects = _aspects(found)
            if len(found.aspects) >= MOST_ASPECTS:
                aspects = self._all_aspects(handle, aspects)
        except Missing:
            return None
        entry = to_entry(found, aspects, self._holds_data)
        if not self._settings.terms:
            return entry
        terms = self._glossaries.listed_for(found.name or handle) if is_listed else None
        return entry._replace(marks=(*entry.marks, *(self._glossaries.attached_to(handle) if terms is None else terms)))

    def terms(self) -> Iterable[Term]:
        return self._glossaries.terms() if self._settings.terms else ()

    def visible_glossaries(self) -> Collection[str] | None:
        return self._glossaries.visible() if self._settings.terms else None

    def probes(self) -> Iterator[Probe]:
        for project in self.projects.readable():
            yield Probe(f"list entry groups in {project}", partial(self._probe_groups, project), _VIEWER)
            fix = f"{_VIEWER} Grant it too in the projects that hold aspect types and glossaries."
            yield Probe(f"read an entry in {project}", partial(self._probe_entry, project), fix)
            if self._settings.terms:
                fix = f"{_VIEWER} Put each glossary's project and location in the config, or set `terms: false`."
                yield Probe(f"find the terms of entries in {project}", partial(self._probe_terms, project), fix)

    def _glossary_places(self) -> Iterator[tuple[str, str] | Unreadable]:
        """An entry can take its terms from its own location, or from `global`."""
        for project in self.projects.found():
            if isinstance(project, Unreadable):
                yield project
                continue
            try:
                yield from ((project, place) for place in dict.fromkeys(("global", *self._locations(project))))
            except SourceError as error:
                yield from self._unreadable(project, project, error)

    def _definition(self, method: Method, name: str) -> Any:
        return self._definition_reads.get(method, name, name=name)

    def _entry(self, handle: str, view: int, **request: Any) -> Any:
        return self._entry_reads.get(self._client.get_entry, handle, name=handle, view=view, **request)

    def _entries(self, group: Group) -> Iterator[Any]:
        return self._entry_reads.children(self._client.list_entries, "entries", group.path, page_size=100)

    def _locations(self, project: str) -> Sequence[str]:
        def ask() -> list[str]:
            name = f"projects/{project}"
            regions = self._entry_reads.listed(self._client.list_locations, "locations", name, name=name)
            return list(dict.fromkeys([*_BEYOND_REGIONS, *(region.location_id for region in regions)]))

        return self._settings.locations or self.once(("locations", project), ask)

    def _groups(self, project: str) -> Iterator[Group | Unreadable]:
        try:
            locations = self._locations(project)
        except SourceError as error:
            yield from self._unreadable(project, project, error)
            return
        for found in each(lambda location: list(self._groups_in(project, location)), locations):
            yield from [found] if isinstance(found, Unreadable) else found

    def _groups_in(self, project: str, location: str) -> Iterator[Group | Unreadable]:
        parent = f"projects/{project}/locations/{location}"
        try:
            for found in self._definition_reads.children(self._client.list_entry_groups, "entry_groups", parent):
                # Its name may hold the project's number, so only the last part is taken from it.
                group = Group(project, location, found.name.rpartition("/")[2])
                self._containers[group] = _container(group, found)
                yield group
        except SourceError as error:
            yield from self._unreadable(project, f"{project}.{location}", error)

    def _unreadable(self, project: str, name: str, error: SourceError) -> list[Unreadable]:
        return [] if self.projects.may_skip(project, error) else [Unreadable(name, str(error))]

    def _listing(self, group: Group) -> list[Listed]:
        entries = []
        for found in self._entries(group):
            entry_id = found.name.partition(f"/entryGroups/{group.id}/entries/")[2]
            entries.append(Listed(entry_id, self.handle(group, entry_id), found.fully_qualified_name))
            if group.id in TABLE_GROUPS and (address := entries[-1].bigquery_address()):
                self._dataset_groups[address[0]] = group
        return entries

    def _find(self, project: str, dataset: str) -> Group | None:
        """A data set's name does not tell its location. Asking each spares the small quota for listing groups."""
        failure = None
        for location in self._locations(project):
            group = _table_group(project, dataset, location)
            try:
                self._entry(self.handle(group, bigquery_entry_id(project, dataset, None)), _View.BASIC)
            except SourceError as error:
                failure = failure if isinstance(error, Missing) else error
            else:
                return group
        if failure:
            raise failure
        return None

    def _all_aspects(self, handle: str, first: dict[AspectKey, Any]) -> dict[AspectKey, Any]:
        """Only the keys come whole, so the rest is asked for by type and path, and checked against them."""
        keys = list(_aspects(self._entry(handle, _View.FULL)))
        paths: dict[str, list[str]] = {}
        for key in keys:
            paths.setdefault(key.type_name, []).append(key.path)
        aspects = dict(first)
        for type_name in sorted({key.type_name for key in keys if key not in first}):
            batches = list(batched(sorted(paths[type_name]), MOST_ASPECTS))
            for batch in batches if len(batches) > 1 else [[]]:
                aspects |= _aspects(self._entry(handle, _View.CUSTOM, aspect_types=[type_name], paths=batch))
        if lacking := [key for key in keys if key not in aspects]:
            raise SourceError(f"Reading {handle}: Google left out {len(lacking)} of its {len(keys)} aspects")
        return aspects

    def _holds_data(self, type_name: str) -> bool:
        """Whether the type's owner has declared that its fields hold data, which must not reach Atlas."""
        found = self.once(type_name, lambda: self._definition(self._client.get_aspect_type, type_name))
        return bool(found.data_classification == dataplex_v1.AspectType.DataClassification.METADATA_AND_DATA)

    def _probe_groups(self, project: str) -> str:
        groups = self.groups(project)
        for group in groups:
            if isinstance(group, Unreadable):
                raise SourceError(group.cause)
        return counted(len(groups), "entry group")

    def _probe_entry(self, project: str) -> str | None:
        for group in self.groups(project):
            if isinstance(group, Group) and (found := next(self._entries(group), None)):
                self.entry(found.name)
                return None
        return "no entry to try"

    def _probe_terms(self, project: str) -> str:
        groups = (group for group in self.groups(project) if isinstance(group, Group) and group.id != OWN_GROUP)
        entries = (entry.name for group in groups for entry in islice(self._entries(group), _PROBED_ENTRIES // 2))
        return self._glossaries.compare(islice(entries, _PROBED_ENTRIES))


def _table_group(project: str, dataset: str, location: str) -> Group:
    return Group(project, location, BIGLAKE_GROUP if "." in dataset else BIGQUERY_GROUP)


def _aspects(entry: Any) -> dict[AspectKey, Any]:
    keyed = ((AspectKey.parse(key), aspect) for key, aspect in dataplex_v1.Entry.pb(entry).aspects.items())
    return {key: MessageToDict(aspect.data) for key, aspect in keyed if key.is_wanted}


def _container(group: Group, found: Any) -> Container:
    return Container(
        group.database,
        found.description or None,
        tags=free_tags(found.labels.items(), "label"),
        attributes={"project": group.project, "location": group.location, "friendlyName": found.display_name or None},
    )
