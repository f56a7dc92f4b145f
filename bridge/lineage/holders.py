"""Finds where in the sources an entity belongs that a classification has reached, and reports what happens to it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from bridge.atlas.reading import by_guid
from bridge.atlas.stored import Stored
from bridge.context.report import Change, Detail
from bridge.context.run import Run
from bridge.model import Scope
from bridge.sources.base import Source
from bridge.state.ownership import ownerships_in


class Holder(NamedTuple):
    """A table, column or path."""

    entity: Stored
    table: Stored  # It is the entity itself, unless that is a column.
    scope: Scope  # The table's. If no source in the config writes that table, it names only a source.
    applied: Collection[str]  # The annotations that a reader has put on it.

    @property
    def column(self) -> str | None:
        return None if self.entity.guid == self.table.guid else str(self.entity.attributes.get("name"))

    def is_applied(self, classification: str) -> bool:
        return f"tag:{classification}" in self.applied


def holders_of(run: Run, entities: Collection[Stored], source: str) -> dict[str, Holder]:
    """By guid. The entities were read with their relationships. `source` answers for those that no source writes."""
    links = {link.up for each in run.sources if each.shape for link in each.shape.member_links}
    parents = {entity.guid: end["guid"] for entity in entities for up in links for end in entity.related(up)}
    tables = {table.guid: table for table in by_guid(run.client, parents.values())}
    members: defaultdict[str, list[Stored]] = defaultdict(list)
    for entity in entities:
        members[tables.setdefault(parents.get(entity.guid, entity.guid), entity).guid].append(entity)
    return {each.entity.guid: each for guid in members for each in _in_table(run, tables[guid], members[guid], source)}


def _in_table(run: Run, table: Stored, entities: Iterable[Stored], fallback: str) -> Iterable[Holder]:
    records = ownerships_in(table.group)

    def places(source: Source) -> Iterable[tuple[Source, str, str]]:
        for database, name in records[source.reader].places if source.shape and source.reader in records else ():
            if source.naming.qualified_name(database, name) == table.qualified_name:
                yield source, database, name

    found = next((place for source in run.sources for place in places(source)), None)
    scope = Scope(found[0].name, *found[1:], exact=True) if found else Scope(fallback)
    for entity in entities:
        if found:
            key = (
                ""
                if entity.guid == table.guid
                else found[0].naming.member_key(table.qualified_name, entity.qualified_name)
            )
            owned = [record.record_of(key, entity) for record in records.values()]
        else:  # Another config's names cannot be told apart here, so what it applied to any column counts.
            owned = [each for record in records.values() for each in record.owned.values()]
        yield Holder(entity, table, scope, {name for each in owned for name in each.annotations})


def record_changes(run: Run, details: Iterable[tuple[Holder, Detail]]) -> None:
    """One change for each table."""
    by_table: defaultdict[tuple[str, str, Scope], list[Detail]] = defaultdict(list)
    for holder, detail in details:
        by_table[holder.table.qualified_name, holder.table.guid, holder.scope].append(
            detail._replace(column=holder.column)
        )
    for (name, guid, scope), some in sorted(by_table.items(), key=lambda item: item[0][:2]):
        ordered = sorted(dict.fromkeys(some), key=lambda detail: (detail.column or "", detail.name))
        run.record(Change("change", "table", scope, name, guid, tuple(ordered)))
