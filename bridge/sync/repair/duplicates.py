"""Merges the duplicates that a source comes across in Atlas, and reports them."""

from collections.abc import Sequence

from bridge.atlas import writing
from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import Depth, by_guid, complete_members, reread
from bridge.atlas.stored import Json, Stored, Summary
from bridge.context.report import Change
from bridge.context.run import Run
from bridge.model import Link, Scope, Shape
from bridge.sources.base import Source
from bridge.state.duplicates import find_duplicates, merge, spare_links, survivor_first
from bridge.state.group import check_catalog, is_ours
from bridge.state.names import due_name, is_parked, parked
from bridge.state.ownership import Ownership, ownership_if_readable, ownerships_in
from bridge.state.store import write_group
from bridge.sync.lookup import Index
from bridge.sync.planning.matching import Member, members_of
from bridge.sync.repair.backticks import hand_on_to_twins

MOST_MERGES = 5  # Of one table's members in a row, while other writers merge them too.


class Merger:
    def __init__(self, run: Run, source: Source, shape: Shape, identity: str) -> None:
        self._run, self._source, self._shape, self._identity = run, source, shape, identity

    def roots(self, roots: Sequence[Summary]) -> Sequence[Summary]:
        return self._merged(roots, children=self._shape.database.link)

    def databases(self, databases: Sequence[Summary]) -> Sequence[Summary]:
        return self._merged(databases, children=self._shape.table.link)

    def tables(self, tables: Sequence[Summary]) -> Sequence[Summary]:
        return self._merged(tables, self._shape.member_links, self._shape.table.link if self._shape.is_nested else None)

    def index(self, index: Index) -> Index:
        """The index once its database lists one table for each name, and lists it once."""
        tables, link = self.tables(index.tables), self._shape.table.link
        spare = spare_links(index.database, [link]) if index.database and link else {}
        for table in tables:
            if table.guid in spare and is_ours(table.group, self._identity):
                with self._run.failing_only(scope := self._scope_of(table)):
                    self._unlink(scope, table, spare[table.guid])
        return index if tables is index.tables else index.having(tables)

    def _merged(
        self, entities: Sequence[Summary], members: Sequence[Link] = (), children: Link | None = None
    ) -> Sequence[Summary]:
        """The same entities, once any duplicates among them have been merged."""
        if not (duplicates := find_duplicates(entities)):
            return entities
        for group in duplicates:
            scope = self._scope_of(max(group, key=lambda entity: self._source.reader in entity.group))
            with self._run.failing_only(scope):
                for entity in group:
                    check_catalog(entity.group, self._identity)
                if self._run.options.shard.takes(scope.database or ""):
                    self._merge(scope, group, members, children)
        return [entity.summary for entity in by_guid(self._run.client, (e.guid for e in entities)) if entity.active]

    def with_single_members(self, table: Stored) -> Stored:
        """The table once its duplicate members are merged. If that fails it raises, since a plan would delete them."""
        if not table.active:
            return table
        check_catalog(table.group, self._identity)
        links = self._shape.member_links
        if not self._run.options.dry_run and hand_on_to_twins(self._run.client, table):
            table = self._read_again(table)
        for _ in range(MOST_MERGES):
            duplicates = find_duplicates(self._members_in_place(table))
            spare = spare_links(table, links)
            if not (duplicates or spare):
                return table
            scope = self._scope_of(table.summary)
            for guid in spare.keys() & table.members.keys():
                self._unlink(scope, table.members[guid].summary, spare[guid])
            for group in duplicates:
                self._merge(scope, group)
            if self._run.options.dry_run:
                return table
            table = self._read_again(table)
        raise AtlasError("other runs keep making duplicates of its columns")

    def _read_again(self, table: Stored) -> Stored:
        """It keeps the members that were fetched for it from a predecessor."""
        fresh = reread(self._run.client, table, self._shape.member_links)
        fresh.members = table.members | fresh.members
        return fresh

    def _members_in_place(self, table: Stored) -> list[Summary]:
        """The live ones, but for those that are parked for a rename: another column may rightly have their name."""
        children = [child.summary for link in self._shape.member_links for child in table.children(link)]
        if not (aside := {child.guid for child in children if is_parked(child.qualified_name)}):
            return children
        ownership = ownership_if_readable(table.group, self._source.reader)
        moving = aside & {
            member.stored.guid for member in members_of(table, self._shape, self._source.naming, ownership)
        }
        return [child for child in children if child.guid not in moving]

    def _merge(
        self, scope: Scope, group: Sequence[Summary], members: Sequence[Link] = (), children: Link | None = None
    ) -> None:
        guids = [entity.guid for entity in group]
        if not self._run.options.dry_run:
            if members:
                self._pair_renamed(guids, members)
            self._run.propagation.expect(scope, guids)  # The survivor takes over classifications and edges.
            merge(self._run.client, guids, members, children)
        self._run.record(Change("merge", "duplicate", scope, group[0].qualified_name))

    def _pair_renamed(self, guids: Sequence[str], links: Sequence[Link]) -> None:
        """Make duplicates of the columns that the copies of a table have under one stable id but different names."""
        client = self._run.client
        tables = survivor_first(table for table in by_guid(client, guids, Depth.WHOLE) if table.active)
        complete_members(client, tables, links)
        first: dict[tuple[str | None, str], Member] = {}
        for table in tables:
            ownership = ownership_if_readable(table.group, self._source.reader)
            for member in members_of(table, self._shape, self._source.naming, ownership):
                if member.live and member.key in ownership.ids:
                    twin = first.setdefault((ownership.incarnation, ownership.ids[member.key]), member)
                    if (twin.key, due_name(twin.stored)) != (member.key, due_name(member.stored)):
                        self._pair(table, member, twin)

    def _pair(self, table: Stored, member: Member, twin: Member) -> None:
        """The records go first, so that the cloud tags that come along never count as people's."""
        (table,) = by_guid(self._run.client, [table.guid])
        values = {
            reader: held.uniting(Ownership(owned={twin.key: held.record_of(member.key, member.stored)})).encode()
            for reader, held in ownerships_in(table.group).items()
        }
        write_group(self._run.client, table.guid, values)
        name = parked(twin.stored.qualified_name, member.stored.guid)
        writing.set_attribute(self._run.client, member.stored.guid, "qualifiedName", name)

    def _unlink(self, scope: Scope, child: Summary, ends: Sequence[Json]) -> None:
        if not self._run.options.dry_run:
            writing.unlink(self._run.client, ends)
        self._run.record(Change("merge", "duplicate", scope, child.qualified_name))

    def _scope_of(self, entity: Summary) -> Scope:
        ownership = ownership_if_readable(entity.group, self._source.reader)
        return Scope(self._source.name, ownership.database, ownership.table, exact=True)
