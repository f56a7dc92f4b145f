"""Every entry that is no BigQuery table or data set: topics, filesets, models, custom entries."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bridge.common.secrets import redact_patterns
from bridge.model import (
    Container,
    Flow,
    Gone,
    Level,
    Link,
    Reference,
    Scope,
    Shape,
    SourceError,
    Table,
    Term,
    Unreadable,
)
from bridge.model.paths import path_without_people
from bridge.model.scope import is_glob
from bridge.sources.base import Probe
from bridge.sources.dataplex.catalog import BIGQUERY_GROUP, OWN_GROUP, CatalogReader, Entry, Group, Listed, each
from bridge.sources.dataplex.feed import change_in
from bridge.sources.dataplex.tags import place
from bridge.sources.shared.free_tags import free_tags
from bridge.sources.shared.google.names import GoogleNaming, QualifiedName
from bridge.sources.shared.google.references import CATALOG_ENTRY, reference_for

_ENTRY = {
    "friendlyName": "string",
    "entryType": "string",
    "system": "string",
    "resource": "string",
    "fullyQualifiedName": "string",
    "storageUris": "array<string>",
    "createTime": "date",
}
SHAPE = Shape(
    database=Level("dataplex_entry_group", own={"project": "string", "location": "string", "friendlyName": "string"}),
    table=Level("dataplex_entry", Link("dataplex_entry_group_entries", "entryGroup", "entries"), own=_ENTRY),
    column=Level(
        "dataplex_column",
        Link("dataplex_entry_columns", "entry", "columns"),
        own={"type": "string", "position": "int", "mode": "string"},
    ),
)
_INTERNAL_ID = re.compile(r"(?:.*/)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class EntryNaming(GoogleNaming):
    """A custom entry's fully qualified name may be empty, repeated or changed, so its place in the catalog names it."""

    def stem(self, database: str | None, table: str | None = None) -> str:
        group = Group.named(database or "")
        place = tuple(group or [database or ""])
        if table is None:
            return str(QualifiedName("dataplex:entrygroup", place))
        if group and group.holds_topics and "/" not in table:
            return str(QualifiedName("pubsub:topic", (group.project, table)))
        return str(QualifiedName("dataplex:entry", (*place, table)))


class Entries(CatalogReader):
    shape = SHAPE
    naming = EntryNaming()

    def identity(self) -> str:
        return "dataplex"

    def covers(self, database: str, table: str | None = None) -> bool:
        group = Group.named(database)
        locations = getattr(self.settings, "locations", ())
        if not group or group.project not in self._catalog.projects or (locations and group.location not in locations):
            return False
        # BigLake's data sets are named like groups. Only the scopes of their events have hints.
        if self.hints and (hints := self.hints.about(database)) and "" not in hints:
            return False
        return super().covers(database, table)

    def databases(self) -> Iterator[str | Unreadable]:
        for project in self._catalog.projects.found():
            found = [project] if isinstance(project, Unreadable) else self._catalog.groups(project)
            yield from (item for item in found if isinstance(item, Unreadable))
            groups = [item for item in found if isinstance(item, Group) and self.covers(item.database)]
            yield from filter(None, each(self._database_name, groups, lambda group: group.database))

    def database(self, name: str) -> Container | Gone:
        return self._catalog.group(_group(name)) or self._gone(_group(name), name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        group = _group(database)
        handles = {group.table_name(listed.id): listed.handle for listed in self._listing(group)}
        found = each(lambda name: self._table(group, name, handles[name], is_listed=True), filter(wanted, handles))
        return (table for table in found if not isinstance(table, Gone))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        group = _group(database)
        return each(lambda name: self._table(group, name, self._catalog.handle(group, group.entry_id(name))), names)

    def glossary(self) -> Iterable[Term]:
        return self._catalog.terms()

    def owns(self, reference: Reference) -> bool:
        if reference.system == "pubsub":
            return len(reference.path) == 2 and reference.path[0] in self._catalog.projects
        return reference.system == CATALOG_ENTRY and len(reference.path) == 1

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        if len(path) == 1:
            return self._by_qualified_name.get(path[0])
        if len(path) == 2 and path[0] in self._catalog.projects:
            return Group.of_topics(path[0]).database, path[1]
        return super().address(path)

    def scopes_for(self, event: Mapping[str, Any]) -> Iterator[Scope]:
        change = change_in(event)
        if not change or not _is_ours(change.group, Listed(change.entry_id, "", str(change.name))):
            return
        table: str | None = change.entry_id
        # The feed may give the project's number. Asking each project for the entry by name does no harm.
        project = change.group.project
        projects = self._catalog.projects.with_number(project) if project.isdigit() else (project,)
        if change.name and change.name.system == "pubsub:topic" and change.group.holds_topics:
            projects, table = change.name.segments[:1], change.name.segments[-1]
        elif change.group.id.startswith("@") and _INTERNAL_ID.fullmatch(change.entry_id):
            table = None
        for project in projects:
            group = change.group._replace(project=project)
            name = table and group.table_name(table)
            if self.covers(group.database, name):
                yield Scope(self.name, group.database, name, exact=True)

    def probes(self) -> Iterable[Probe]:
        yield from self._catalog.projects.probes()
        yield from self._catalog.probes()

    def _database_name(self, group: Group) -> str | None:
        """The two groups that mostly hold what is written elsewhere count only if they hold something more."""
        return group.database if group.id not in (BIGQUERY_GROUP, OWN_GROUP) or self._listing(group) else None

    def _listing(self, group: Group) -> list[Listed]:
        return [listed for listed in self._catalog.listing(group) if _is_ours(group, listed)]

    @cached_property
    def _by_qualified_name(self) -> dict[str, tuple[str, str] | None]:
        """None for a name that two entries share."""
        addresses: dict[str, tuple[str, str] | None] = {}
        for database in self.databases():
            if isinstance(database, Unreadable):
                raise SourceError(database.cause)
            group = _group(database)
            for listed in self._listing(group):
                name = listed.fully_qualified_name
                addresses[name] = None if name in addresses else (database, group.table_name(listed.id))
        return addresses

    def _gone(self, group: Group, name: str) -> Gone:
        self._catalog.projects.check_listed(group.project)
        return Gone(name)

    def _table(self, group: Group, name: str, handle: str, *, is_listed: bool = False) -> Table | Gone:
        entry = self._catalog.entry(handle, is_listed=is_listed)
        if entry is None:
            return self._gone(group, name)
        marked = place(entry.marks, entry.columns or ())
        uris = _storage(entry)
        location = _location(uris)
        return Table(
            name,
            marked.columns,
            description=entry.description,
            owner=entry.owner,
            tags=(*marked.own.tags, *free_tags(entry.labels, "label")),
            terms=marked.own.terms,
            attributes={
                "friendlyName": entry.display_name or None,
                "entryType": entry.entry_type or None,
                "system": entry.system or None,
                "resource": path_without_people(redact_patterns(entry.resource)) or None,
                "fullyQualifiedName": entry.fully_qualified_name or None,
                "storageUris": uris or None,
                "createTime": entry.created,
            },
            incarnation=str(entry.created) if entry.created else None,
            location=location,
            flows=(self._storage_flow(group, name, uris),) if uris and not location else (),
            warnings=tuple(
                f"its schema has no column {column!r}, so the aspects and terms on that are left out"
                for column in marked.strays
            ),
        )

    def _storage_flow(self, group: Group, name: str, uris: list[str]) -> Flow:
        inputs = tuple(filter(None, map(Reference.from_uri, uris)))
        output = Reference("source", self.name, (group.database, name))
        return Flow(
            f"fileset:{self.naming.stem(group.database, name)}", f"Files of {name}", "FILESET", inputs, (output,)
        )


def _group(database: str) -> Group:
    if group := Group.named(database):
        return group
    raise SourceError(f"{database!r} is not an entry group: write project.location.group")


def _is_ours(group: Group, listed: Listed) -> bool:
    if group.id == BIGQUERY_GROUP:
        return listed.bigquery_address() is None
    return group.id != OWN_GROUP or "/glossaries/" not in listed.id


def _storage(entry: Entry) -> list[str]:
    named = reference_for(entry.fully_qualified_name)
    uris = entry.storage or ([str(named)] if named.system in ("gs", "s3") else ())
    return sorted({path_without_people(redact_patterns(uri)) for uri in uris})


def _location(uris: list[str]) -> str | None:
    """Only an entry that is all of one folder is its location: jobs that touch `gs://b/x.json` miss `gs://b/*.csv`."""
    folder = uris[0].rstrip("*") if len(uris) == 1 and uris[0].endswith(("/*", "/**")) else "".join(uris[:1])
    path = Reference.from_uri(folder)
    return folder if len(uris) == 1 and path and path.path and not is_glob(folder) else None
