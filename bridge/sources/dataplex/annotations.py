"""Aspects and terms of BigQuery's entries, for the entities that the BigQuery source writes."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bridge.model import Column, Container, Gone, Scope, SourceError, Table, Unreadable
from bridge.sources.base import Context
from bridge.sources.dataplex.catalog import TABLE_GROUPS, Catalog, CatalogReader, Entry, Listed, each
from bridge.sources.dataplex.feed import change_in
from bridge.sources.dataplex.tags import place
from bridge.sources.shared.google.names import SHARDED, BigQueryNaming, is_family, split_database, table_name
from bridge.sources.shared.google.settings import GoogleSettings
from bridge.sources.shared.google.shape import BIGQUERY_IDENTITY, BIGQUERY_SHAPE

# `project.location.group` is an entry group, and `project.catalog.namespace` a data set of BigLake.
_IN_A_LOCATION = re.compile(r"(?:us|eu|global|[a-z]+(?:-[a-z]+)?-(?:north|south|east|west|central)+\d+)\.|.*\.@")


class _Index(NamedTuple):
    handles: dict[str, dict[str, list[str]]]  # By database and table. A family of date shards has many.
    unreadable: list[Unreadable]


class _Changed(NamedTuple):
    """The entry that a message of the feed was about. As a scope's hint it is `LOCATION/TABLE_ID`."""

    location: str
    table_id: str  # Empty for the data set.


class BigQueryAnnotations(CatalogReader):
    shape = replace(BIGQUERY_SHAPE, annotates=True)
    naming = BigQueryNaming()

    def __init__(self, settings: GoogleSettings, context: Context, catalog: Catalog) -> None:
        super().__init__(settings, context, catalog)
        self._read_before: set[str] = set()

    def identity(self) -> str:
        return BIGQUERY_IDENTITY

    def covers(self, database: str, table: str | None = None) -> bool:
        project, dataset = split_database(database)
        is_ours = project in self._catalog.projects and not _IN_A_LOCATION.match(dataset)
        return is_ours and super().covers(database, table)

    def databases(self) -> Iterator[str | Unreadable]:
        for project in self._catalog.projects.found():
            index = _Index({}, [project]) if isinstance(project, Unreadable) else self._index(project)
            yield from index.handles
            yield from index.unreadable

    def database(self, name: str) -> Container | Gone:
        project, dataset = split_database(name)
        location = next((change.location for change in self._changes(name)), "")
        handle = self._catalog.bigquery_handle(project, dataset, None, location)
        # A second reading confirms a loss, so it must not rely on the terms that the first one saw.
        is_listed = not location and name not in self._read_before
        self._read_before.add(name)
        try:
            entry = self._catalog.entry(handle, is_listed=is_listed) if handle else None
        except SourceError as error:
            return Container(name, tags_error=str(error))
        if entry is None:  # The tables of a BigLake namespace may have entries when it has none.
            return Container(name) if handle and "." in dataset else Gone(name)
        own = place(entry.marks, ()).own
        return Container(name, tags=own.tags, terms=own.terms)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        if changes := self._changes(database):  # A table inherits nothing from its data set's entry.
            names = {table_name(change.table_id) for change in changes if change.table_id}
            found = self.tables_named(database, sorted(filter(wanted, names)))
        else:
            handles = self._handles(self._index(split_database(database)[0]), database)
            found = each(lambda name: self._table(name, handles[name], is_listed=True), filter(wanted, handles))
        return (table for table in found if not isinstance(table, Gone))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        project, dataset = split_database(database)
        changes = {name: [change for change in self._changes(database, name) if change.table_id] for name in names}
        # Only a listing tells which shards a family has.
        needs_listing = any(is_family(name) and not changes[name] for name in names)
        index = self._list(project, fresh=True) if needs_listing else _Index({}, [])

        def read(name: str) -> Table | Gone:
            if is_family(name) and not changes[name]:
                return self._table(name, self._handles(index, database).get(name, ()))
            changed = changes[name] or [_Changed("", name)]
            handles = (self._catalog.bigquery_handle(project, dataset, one.table_id, one.location) for one in changed)
            table = self._table(name, list(filter(None, handles)))
            # The other shards were not read, so this one can only add to its family.
            return table._replace(all_tags=False) if is_family(name) and isinstance(table, Table) else table

        return each(read, names)

    def scopes_for(self, event: Mapping[str, Any]) -> Iterator[Scope]:
        change = change_in(event)
        if not change or change.group.id not in TABLE_GROUPS:
            return
        address = Listed(change.entry_id, "", str(change.name or "")).bigquery_address()
        if address and self.covers(*address):
            is_one = change.name is not None and change.name.system != SHARDED
            table_id = change.name.segments[-1] if change.name and address[1] else ""
            yield Scope(self.name, *address, exact=True, hint=f"{change.group.location}/{table_id}" if is_one else "")

    def _changes(self, database: str, table: str | None = None) -> list[_Changed]:
        """Nothing, unless the feed's messages are all that this run is about here."""
        hints = self.hints.about(database, table) if self.hints else set()
        return [] if "" in hints else [_Changed(*hint.partition("/")[::2]) for hint in sorted(hints)]

    def _table(self, name: str, handles: Sequence[str], *, is_listed: bool = False) -> Table | Gone:
        entries = [entry for handle in handles if (entry := self._catalog.entry(handle, is_listed=is_listed))]
        return _annotated(name, entries) if entries else Gone(name)

    def _handles(self, index: _Index, database: str) -> dict[str, list[str]]:
        if database not in index.handles and index.unreadable:
            raise SourceError(index.unreadable[0].cause)
        return index.handles.get(database, {})

    def _index(self, project: str) -> _Index:
        return self._catalog.once(("bigquery index", project), lambda: self._list(project, fresh=False))

    def _list(self, project: str, *, fresh: bool) -> _Index:
        found = self._catalog.groups(project)
        index = _Index({}, [item for item in found if isinstance(item, Unreadable)])
        groups = [item for item in found if not isinstance(item, Unreadable) and item.id in TABLE_GROUPS]
        for listing in each(lambda group: self._catalog.listing(group, fresh=fresh), groups, lambda g: g.database):
            if isinstance(listing, Unreadable):
                index.unreadable.append(listing)
                continue
            for listed in listing:
                if address := listed.bigquery_address():
                    tables = index.handles.setdefault(address[0], {})
                    if address[1]:
                        tables.setdefault(address[1], []).append(listed.handle)
        return index


def _annotated(name: str, entries: Sequence[Entry]) -> Table:
    """A family carries the tags of all its shards: tomorrow's shard is untagged, and must not untag the family."""
    schema = [Column(column.name, parents=column.parents) for entry in entries for column in entry.columns or ()]
    marks = [mark for entry in entries for mark in entry.marks]
    # The catalog's copy of the schema may lag behind the table that is in Atlas.
    strays = place(marks, schema).strays
    paths = (stray.split(".") for stray in strays)
    marked = place(marks, [*schema, *(Column(path[-1], parents=tuple(path[:-1])) for path in paths)])
    warnings = tuple(
        f"the catalog's schema has no column {stray!r}, so the aspects and terms on that apply only if BigQuery's has"
        for stray in strays
    )
    return Table(name, marked.columns, tags=marked.own.tags, terms=marked.own.terms, warnings=warnings)
