"""The calls to Data Catalog."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from google.cloud import datacatalog_v1

from bridge.model import Column, Container, SourceError, Tag, Unreadable
from bridge.sources.base import Context, Probe
from bridge.sources.dataplex.catalog import (
    Catalog,
    Entry,
    Group,
    Listed,
    Marks,
    bigquery_entry_id,
    each,
    split_entry_name,
)
from bridge.sources.dataplex.tags import aspect_tags
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Denied, Missing
from bridge.sources.shared.google.projects import ProjectSet
from bridge.sources.shared.google.quota import Quota
from bridge.sources.shared.google.settings import GoogleSettings

_SHUT_DOWN = "due to Data Catalog deprecation"


class DataCatalog(Catalog):
    def __init__(self, settings: GoogleSettings, context: Context) -> None:
        self._name = context.name
        self._connection = Connection(settings, context.folder)
        super().__init__(ProjectSet(self._connection, settings.projects))
        self._reads = Quota(self._connection, 100)
        self._searches = Quota(self._connection, 20)

    def groups(self, project: str) -> Sequence[Group | Unreadable]:
        entries, failure = self._searched(project)
        return [*entries, *([Unreadable(project, failure)] if failure else ())]

    def group(self, group: Group) -> Container | None:
        attributes: dict[str, str | None] = {"project": group.project, "location": group.location}
        if group.id.startswith("@"):
            return Container(group.database, attributes=attributes)
        try:
            with self._client() as client:
                found = self._reads.get(client.get_entry_group, group.path, name=group.path)
        except Missing:
            return None
        except Denied:
            if self._lacks_group(group):
                return None
            raise
        attributes["friendlyName"] = found.display_name or None
        return Container(group.database, found.description or None, attributes=attributes)

    def listing(self, group: Group, *, fresh: bool = False) -> Sequence[Listed]:
        entries, failure = self._search(group.project) if fresh else self._searched(group.project)
        if failure and group not in entries:
            raise SourceError(failure)
        return entries.get(group, ())

    def handle(self, group: Group, entry_id: str) -> str:
        return f"//{entry_id}" if ".googleapis.com/" in entry_id else f"{group.path}/entries/{entry_id}"

    def bigquery_handle(self, project: str, dataset: str, table: str | None, location: str = "") -> str:
        return f"//{bigquery_entry_id(project, dataset, table)}"

    def entry(self, handle: str, *, is_listed: bool = False) -> Entry | None:
        with self._client() as client:
            try:
                if handle.startswith("//"):
                    found = self._reads.get(client.lookup_entry, handle, linked_resource=handle)
                else:
                    found = self._reads.get(client.get_entry, handle, name=handle)
            except Missing:
                return None
            except Denied:
                if self._lacks_entry(handle):
                    return None
                raise
            return _entry(found, self._reads.children(client.list_tags, "tags", found.name))

    def _lacks_entry(self, handle: str) -> bool:
        """Data Catalog denies what does not exist, so only a listing tells. It lists no entry of Google's own."""
        named = split_entry_name(handle)
        if not named or named[0].id.startswith("@"):
            return False
        group, entry_id = named
        try:
            with self._client() as client:
                return entry_id not in _ids(self._reads.children(client.list_entries, "entries", group.path))
        except Denied:
            return self._lacks_group(group)

    def _lacks_group(self, group: Group) -> bool:
        parent = group.path.partition("/entryGroups/")[0]
        with self._client() as client:
            return group.id not in _ids(self._reads.children(client.list_entry_groups, "entry_groups", parent))

    def visible_tags(self) -> Collection[Tag]:
        """A private tag is left out without an error. Only a run that would remove a tag pays for this reading."""
        return self.once("visible tags", self._all_tags)

    def _all_tags(self) -> set[Tag]:
        listings = (some for project in self.projects.readable() for some in self._searched(project)[0].values())
        entries = each(self.entry, [listed.handle for listing in listings for listed in listing])
        return {tag for entry in entries if isinstance(entry, Entry) for mark in entry.marks for tag in mark.tags}

    def probes(self) -> Iterator[Probe]:
        fix = "Grant roles/datacatalog.viewer and roles/datacatalog.searchAdmin, or change to `type: dataplex`."
        for project in self.projects.readable():
            yield Probe(f"search {project} and read an entry", partial(self._probe, project), fix)

    def _probe(self, project: str) -> str | None:
        entries, failure = self._searched(project)
        if failure:
            raise SourceError(failure)
        for listing in entries.values():
            self.entry(listing[0].handle)
            return None
        return "no entry to try"

    def _searched(self, project: str) -> tuple[dict[Group, list[Listed]], str | None]:
        return self.once(project, lambda: self._search(project))

    def _search(self, project: str) -> tuple[dict[Group, list[Listed]], str | None]:
        """The entries found, and why there may be more."""
        entries: dict[Group, list[Listed]] = {}
        try:
            for result in self._results(project):
                if named := split_entry_name(result.relative_resource_name):
                    group, entry_id = named[0]._replace(project=project), named[1]
                    # Dataplex names the entries of Google's own groups after their resources.
                    if group.id.startswith("@") and ".googleapis.com/" in result.linked_resource:
                        entry_id = result.linked_resource.removeprefix("//")
                    found = Listed(entry_id, result.relative_resource_name, result.fully_qualified_name)
                    entries.setdefault(group, []).append(found)
        except SourceError as error:
            return entries, str(error)
        return entries, None

    def _results(self, project: str) -> Iterator[Any]:
        """Only an administrator's search in default order is complete."""
        request = {"scope": {"include_project_ids": [project]}, "order_by": "default", "admin_search": True}
        with self._client() as client:
            yield from self._searches.listed(client.search_catalog, "results", project, page_size=1000, **request)

    @contextmanager
    def _client(self) -> Iterator[datacatalog_v1.DataCatalogClient]:
        try:
            yield self._connection.client(datacatalog_v1.DataCatalogClient)
        except SourceError as error:
            if _SHUT_DOWN not in str(error.__cause__):
                raise
            raise SourceError(
                f"Google has shut Data Catalog down. In the source {self._name!r}, change `type: datacatalog` to "
                "`type: dataplex`. What is in Atlas stays, and is taken over."
            ) from error


def _ids(resources: Iterable[Any]) -> set[str]:
    return {resource.name.rpartition("/")[2] for resource in resources}


def _entry(found: Any, tags: Iterable[Any]) -> Entry:
    created = found.source_system_timestamps.create_time
    return Entry(
        columns=tuple(_columns(found.schema.columns, ())),
        marks=tuple(Marks(tag.column, aspect_tags(tag.template.rpartition("/")[2], _fields(tag))) for tag in tags),
        description=found.description or None,
        labels=tuple(sorted(found.labels.items())),
        storage=tuple(found.gcs_fileset_spec.file_patterns),
        display_name=found.display_name,
        entry_type=found.user_specified_type or _enum_name(found.type_),
        system=found.user_specified_system or _enum_name(found.integrated_system),
        resource=found.linked_resource,
        fully_qualified_name=found.fully_qualified_name,
        created=int(created.timestamp() * 1000) if created else None,
    )


def _enum_name(value: Any) -> str:
    """A value that is newer than the client is a bare number."""
    return str(getattr(value, "name", value)).lower() if value else ""


def _columns(columns: Iterable[Any], parents: tuple[str, ...]) -> Iterator[Column]:
    for column in columns:
        mode = {"mode": column.mode or None}
        yield Column(column.column, column.type_ or None, column.description or None, parents=parents, attributes=mode)
        yield from _columns(column.subcolumns, (*parents, column.column))


def _fields(tag: Any) -> dict[str, Any]:
    return {name: _value(field) for name, field in tag.fields.items()}


def _value(field: Any) -> Any:
    match datacatalog_v1.TagField.pb(field).WhichOneof("kind"):
        case None:
            return None
        case "enum_value":
            return field.enum_value.display_name
        case "timestamp_value":
            return field.timestamp_value.rfc3339()
        case kind:
            return getattr(field, kind)
