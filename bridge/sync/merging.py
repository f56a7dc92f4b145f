"""Merges the duplicates that a source comes across in Atlas, and reports them."""

from collections.abc import Sequence

from bridge.atlas import claims, writing
from bridge.atlas.duplicates import find_duplicates, merge, spare_links
from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import by_guid, reread
from bridge.atlas.stored import Json, Stored, Summary
from bridge.model import Link, Scope, Shape
from bridge.sources.base import Source
from bridge.sync.context import Run
from bridge.sync.report import Change

MOST_MERGES = 5  # Of one table's members in a row, while other writers merge them too.


class Merger:
    def __init__(self, run: Run, source: Source, shape: Shape, identity: str) -> None:
        self._run, self._source, self._shape, self._identity = run, source, shape, identity

    def merged(
        self, entities: list[Summary], members: Sequence[Link] = (), children: Link | None = None
    ) -> list[Summary]:
        """The same entities, once any duplicates among them have been merged."""
        duplicates = find_duplicates(entities)
        if not duplicates or self._shape.annotates:
            return entities
        for group in duplicates:
            scope = self._scope_of(group[0])
            with self._run.costing(scope):
                for entity in group:
                    claims.check_ownership(entity.group, self._identity)
                if self._run.options.shard.takes(scope.database or ""):
                    self._merge(scope, group, members, children)
        return [entity.summary for entity in by_guid(self._run.client, (e.guid for e in entities)) if entity.active]

    def list_once(self, database: Stored, link: Link, tables: Sequence[Summary]) -> None:
        """Those of the tables that the database lists twice."""
        spare = {} if self._shape.annotates else spare_links(database, [link])
        for table in tables:
            if table.guid in spare and claims.is_ours(table.group, self._identity):
                with self._run.costing(scope := self._scope_of(table)):
                    self._unlink(scope, table, spare[table.guid])

    def with_single_members(self, table: Stored) -> Stored:
        """Raises rather than return duplicates, since a plan would delete them, or the one that a rival keeps."""
        if self._shape.annotates or not table.active or table.group.get("catalog", self._identity) != self._identity:
            return table
        links = self._shape.member_links
        for _ in range(MOST_MERGES):
            duplicates = find_duplicates(member.summary for link in links for member in table.children(link))
            spare = spare_links(table, links)
            if not (duplicates or spare):
                return table
            scope = self._scope_of(table.summary)
            for guid, ends in spare.items():
                self._unlink(scope, table.members[guid].summary, ends)
            for group in duplicates:
                self._merge(scope, group)
            if self._run.options.dry_run:
                return table
            table = reread(self._run.client, table, links)
        raise AtlasError("other writers keep making duplicates of its columns")

    def _merge(
        self, scope: Scope, group: Sequence[Summary], members: Sequence[Link] = (), children: Link | None = None
    ) -> None:
        if not self._run.options.dry_run:
            merge(self._run.client, [entity.guid for entity in group], members, children)
        self._run.record(Change("merge", "duplicate", scope, group[0].qualified_name))

    def _unlink(self, scope: Scope, child: Summary, ends: Sequence[Json]) -> None:
        if not self._run.options.dry_run:
            writing.unlink(self._run.client, ends)
        self._run.record(Change("merge", "duplicate", scope, child.qualified_name))

    def _scope_of(self, entity: Summary) -> Scope:
        claim = claims.claim_or_empty(entity.group, self._source.reader)
        return Scope(self._source.name, claim.database, claim.table, exact=True)
