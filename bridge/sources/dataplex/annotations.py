"""Aspects and terms of BigQuery's entries, for the entities that the BigQuery source writes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bridge.model import Column, Container, Gone, Scope, SourceError, Table, Unreadable
from bridge.sources.dataplex.catalog import BIGQUERY_GROUP, CatalogReader, Entry, each
from bridge.sources.dataplex.feed import change_in
from bridge.sources.dataplex.tags import place
from bridge.sources.shared.google.names import BigQueryNaming, bigquery_address, is_family, split_database
from bridge.sources.shared.google.shape import BIGQUERY_IDENTITY, BIGQUERY_SHAPE


class _Index(NamedTuple):
    handles: dict[str, dict[str, list[str]]]  # By database and table. A family of date shards has many.
    unreadable: list[Unreadable]


class BigQueryAnnotations(CatalogReader):
    shape = replace(BIGQUERY_SHAPE, annotates=True)
    naming = BigQueryNaming()

    def identity(self) -> str:
        return BIGQUERY_IDENTITY

    def covers(self, database: str, table: str | None = None) -> bool:
        project, dataset = split_database(database)
        return project in self.settings.projects and "." not in dataset and super().covers(database, table)

    def databases(self) -> Iterator[str | Unreadable]:
        for project in self.settings.projects:
            index = self._index(project)
            yield from index.handles
            yield from index.unreadable

    def database(self, name: str) -> Container | Gone:
        handle = self._catalog.bigquery_handle(*split_database(name), None)
        try:
            entry = self._catalog.entry(handle) if handle else None
        except SourceError as error:
            return Container(name, tags_error=str(error))
        if entry is None:
            return Gone(name)
        own = place(entry.marks, ()).own
        return Container(name, tags=own.tags, terms=own.terms)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        handles = self._handles(self._index(split_database(database)[0]), database)
        found = each(lambda name: self._table(name, handles[name]), filter(wanted, handles))
        return (table for table in found if not isinstance(table, Gone))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        project, dataset = split_database(database)
        # Only a listing tells which shards a family has.
        index = self._list(project, fresh=True) if any(map(is_family, names)) else _Index({}, [])

        def read(name: str) -> Table | Gone:
            if is_family(name):
                return self._table(name, self._handles(index, database).get(name, ()))
            handle = self._catalog.bigquery_handle(project, dataset, name)
            return self._table(name, [handle] if handle else ())

        return each(read, names)

    def scopes_for(self, event: Mapping[str, Any]) -> Iterator[Scope]:
        change = change_in(event)
        if not change or not change.name or change.group.id != BIGQUERY_GROUP:
            return
        if (address := bigquery_address(change.name)) and self.covers(*address):
            yield Scope(self.name, *address, exact=True)

    def _table(self, name: str, handles: Sequence[str]) -> Table | Gone:
        entries = [entry for entry in map(self._catalog.entry, handles) if entry]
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
        groups = [item for item in found if not isinstance(item, Unreadable) and item.id == BIGQUERY_GROUP]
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
