"""The parts that serve one source for a whole run."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from bridge.atlas.stored import Summary
from bridge.context.outcome import Outcome
from bridge.context.run import Run
from bridge.lineage.runner import LineageRun
from bridge.model import Scope, Shape
from bridge.model.records import NOTHING
from bridge.sources.base import Source
from bridge.state.origins import kind_and_key, still_stands
from bridge.state.ownership import Owned
from bridge.sync.drift import Drift
from bridge.sync.lookup import Lookup
from bridge.sync.nested import NestedClassifications
from bridge.sync.planning.mapping import Asset, Mapper
from bridge.sync.planning.plan import Policy
from bridge.sync.planning.rules import TagRules
from bridge.sync.repair.duplicates import Merger
from bridge.sync.repair.lost_ownership import OwnershipRecovery
from bridge.sync.unmappable import Unmappable
from bridge.sync.writing.creating import Creator
from bridge.sync.writing.entities import EntityWriter


class SourceParts:
    """Thread-safe. Nothing here tells one pass from another."""

    def __init__(self, run: Run, source: Source, shape: Shape, rules: TagRules, lineage: LineageRun) -> None:
        self.run, self.source, self.shape, self.lineage = run, source, shape, lineage
        self.started = run.client.clock.now()  # No reading of the source is older than this.
        self.identity = source.identity()
        self._policy = Policy(
            source.reader,
            shape,
            source.naming,
            self.identity,
            grace=run.config.deletes.after.total_seconds(),
            term_guids=run.glossary.guids,
            same_type=source.same_type,
            mandatory=run.types.mandatory,
            allows=run.types.allows,
        )
        self.mapper = Mapper(shape, source.naming, rules, source.name)
        self.lookup = Lookup(run, source, shape, self.identity)
        self.drift = Drift(run, source, shape, self.identity)
        self.nested = NestedClassifications(run, shape, source.naming.namespace or "")
        self.merger = Merger(run, source, shape, self.identity)
        self.recovery = OwnershipRecovery(run.client, run.glossary, source.reader, shape, source.naming)
        self.writer = EntityWriter(run, self._policy)
        self.creator = Creator(run, self.writer, self.scope_of)
        self.unmappable = Unmappable(run, source, shape)
        self.databases: dict[str, Summary] = {}  # By qualified name. Each that was listed saves a request.
        self.root: Outcome | None = None
        self.root_lock = threading.Lock()
        self._visible_keys = cache(source.visible_tag_keys)
        self._visible_tags = cache(source.visible_tags)

    def policy(self, recovered: Mapping[str, Owned] = NOTHING) -> Policy:
        return replace(self._policy, now=self.run.client.clock.now(), recovered=recovered)

    def scope(self, database: str | None, table: str | None = None) -> Scope:
        return Scope(self.source.name, database, table, exact=True)

    def scope_of(self, asset: Asset) -> Scope:
        return self.scope(asset.database, asset.table)

    def is_hidden(self, origin: str) -> bool:
        """Whether this cloud tag's key, or its value, can no longer be seen anywhere."""
        kind, key = kind_and_key(origin)
        visible = self._visible_keys(kind)
        if visible is None or key not in visible:
            return visible is not None
        values = [tag for tag in self._visible_tags() if (tag.kind, tag.key) == (kind, key)]
        return bool(values) and not still_stands(origin, values, None)
