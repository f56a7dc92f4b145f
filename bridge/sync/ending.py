"""What a run does last, however it went: it records its outcome for `status`, and notifies the targets."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress

from bridge.atlas.errors import AtlasError, AtlasUnavailable
from bridge.context.run import Run
from bridge.model import ConfigError, Scope
from bridge.notify.notifier import Notifier
from bridge.sources.base import Source
from bridge.state import last_sync
from bridge.state.last_sync import LastSync, LineageCheck, Slot
from bridge.sync.last_sync import configured_key, record_last_sync, stored_records
from bridge.sync.source import SourceSync


class Ending:
    """Create it before the run writes, so that the notifier hears of every change."""

    def __init__(self, run: Run, scopes: Mapping[Source, Sequence[Scope]]) -> None:
        self._run, self._notifier = run, Notifier(run)
        # An event's scope is exact. Its run is no full one, and its queue decides what follows a failure.
        whole = {
            scope.source for some in scopes.values() for scope in some if scope.is_whole_source and not scope.exact
        }
        partial = {configured_key(source.name) for source in run.sources if source.name not in whole}
        self._full = set() if run.options.is_part else set(map(configured_key, whole)) - partial
        self.check: LineageCheck | None = None  # What lineage has looked at in this run.
        self._earlier: Future[dict[Slot, LastSync]] | None = None

    def read_early(self) -> None:
        if self._full and last_sync.is_defined(self._run.types):
            self._earlier = self._run.early.start(stored_records, self._run, frozenset(self._full))

    def last_check(self) -> LineageCheck | None:
        """What lineage had looked at by the end of the last full run."""
        with suppress(AtlasError):  # Lineage then looks at everything.
            if self._earlier and (stored := self._earlier.result()):
                return stored[min(stored)].lineage
        return None

    def finish(self, syncs: Sequence[SourceSync]) -> None:
        run = self._run
        for source in run.sources:
            for warning in source.warnings:
                run.warn(Scope(source.name), warning)
        if run.options.dry_run:
            return
        if self._full and not run.report.error:
            self._record(syncs)
        self._notifier.send(is_full=bool(self._full))

    def refuse(self, error: ConfigError) -> None:
        """The config does not fit Atlas, so nothing was synced and nothing may be written."""
        self._run.report.error = error
        if not self._run.options.dry_run:
            self._notifier.send(is_full=bool(self._full))

    def _record(self, syncs: Sequence[SourceSync]) -> None:
        catalogs: dict[str, set[str]] = {key: set() for key in sorted(self._full)}
        for parts in (sync.parts for sync in syncs if sync.parts.source.own_shape):
            name = last_sync.catalog_name(parts.identity, parts.source.naming.suffix)
            catalogs.get(configured_key(parts.source.name), set()).add(name)
        try:
            if last_sync.is_defined(self._run.types):
                record_last_sync(self._run, catalogs, self.check)
        except (AtlasError, AtlasUnavailable) as error:
            for key in catalogs:
                self._run.warn(Scope(key), f"`status` will not show this run, which could not be recorded. {error}")
