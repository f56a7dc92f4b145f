"""All that differs for a source that only annotates the entities of another.

It creates, merges and deletes nothing, and draws no lineage. It keeps no fingerprint, since the other source may
create a column again at any time.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

from bridge.atlas.stored import Json, Stored, Summary
from bridge.context.outcome import Outcome
from bridge.model import Table
from bridge.state.locks import announcement_of
from bridge.sync.chunk import ChunkSync
from bridge.sync.database import DatabaseSync
from bridge.sync.lookup import Index
from bridge.sync.planning.filling import annotate, offered
from bridge.sync.planning.mapping import Asset
from bridge.sync.planning.plan import Plan, Policy
from bridge.sync.source import SourceSync


class _Chunk(ChunkSync):
    def _is_current(self, asset: Asset) -> bool:
        """With nothing to add, now or earlier, there is nothing to compare."""
        found = self._index.live.get(asset.qualified_name)
        is_idle = found is not None and not found.group.get(self._parts.source.reader)
        return is_idle and not any(node.annotations or offered(node) for node in asset.nodes)

    def _paired(self, assets: Sequence[Asset]) -> list[tuple[Asset, Stored | None]]:
        found = self._parts.lookup.current(assets, self._index)
        self._parts.lookup.complete(found, assets)
        absent = (asset for asset in assets if asset.qualified_name not in found)
        self._run.count("awaiting_their_source", sum(any(node.annotations for node in a.nodes) for a in absent))
        return [(asset, found[asset.qualified_name]) for asset in assets if asset.qualified_name in found]

    def _with_single_members(self, table: Stored) -> Stored:
        return table

    def _is_unfinished(self, group: Json) -> bool:
        return bool(announcement_of(group, self._parts.source.reader))

    def _expected(self, asset: Asset) -> Mapping[str, Collection[str]]:
        return {}

    def _diff(self, asset: Asset, before: Stored | None, policy: Policy) -> Plan:
        assert before is not None
        plan = annotate(asset, before, policy)
        lacking = [repr(node.label[:200]) for node in plan.pairing.lacking(plan.asset) if node.annotations]
        if lacking and self._pass.is_first:
            cause = f"it has no column {', '.join(lacking)}, so that cannot be classified"
            self._run.warn(self._parts.scope_of(asset), cause)
        return plan


class _Database(DatabaseSync):
    chunk_type = _Chunk

    def root_guid(self, _: Asset | None = None) -> None:
        pass

    def _may_work_in(self, container: Summary) -> bool:
        return True

    def _repaired(self, index: Index) -> Index:
        return index

    def _unaccounted(self, wanted: Callable[[str], bool]) -> list[str]:
        return []

    def _gone(self, tables: Collection[str | None]) -> None:
        pass

    def _end_absence(self, tables: Collection[str]) -> None:
        pass

    def _draw_lineage(self, tables: Sequence[tuple[Table, Outcome]]) -> None:
        pass


class AnnotatingSync(SourceSync):
    database_type = _Database

    def _stored_databases(self) -> Sequence[Summary]:
        return []
