"""What all the parts of one run share."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor

from bridge.atlas.connection import Atlas
from bridge.atlas.early import EarlyReads
from bridge.atlas.glossary import Glossary
from bridge.atlas.stored import Json
from bridge.atlas.types import TypeRegistry
from bridge.atlas.waiting import Patience
from bridge.common.secrets import redact
from bridge.config import Config
from bridge.context.options import Options
from bridge.context.report import Change, Problem, Report, Stopped
from bridge.model import Scope
from bridge.propagation.verifier import Propagation
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.paths import Paths
from bridge.state.runs import RunEntity
from bridge.state.search_index import SearchIndex

MOST_READERS = 16


class Run:
    """Thread-safe. In a dry run its client cannot write."""

    def __init__(self, config: Config, options: Options, atlas: Atlas) -> None:
        self.config = config
        self.options = options
        self.atlas = atlas
        self.client = atlas.client.read_only() if options.dry_run else atlas.client
        self.types = TypeRegistry(self.client, pretend=True) if options.dry_run else atlas.types
        self.readers = ThreadPoolExecutor(MOST_READERS, "atlas-reader")  # A task may wait only for an earlier one.
        self.early = EarlyReads(self.client, self.readers)
        self.entity = RunEntity(self.client, self.types, token(config.path_namespace))
        seconds = config.atlas.max_wait.total_seconds()
        self.patience = Patience(seconds, self.checkpoint)  # With Atlas's tasks. The search index gets its own.
        for_search = Patience(seconds, self.checkpoint)
        self.search = SearchIndex(self.client, None if options.dry_run else self.entity, for_search)
        self.propagation = Propagation(atlas, self.entity, self.search, self.patience, self.early)
        self.glossary = Glossary(self.client)
        self.paths = Paths(self.client, self.types, config.path_namespace)
        self.sources = config.open_sources()  # Those out of scope too, since lineage may point into any.
        self.writers = ThreadPoolExecutor(config.atlas.max_writers, "atlas-writer")
        self.report = Report(dry_run=options.dry_run)
        self.failing_only = self.report.failing_only
        self.fail = self.report.fail
        self.listeners: list[Callable[[Change], None]] = [options.on_change or self.report.changes.append]
        self.interrupted = False
        self._writes_before = self.client.writes
        self._counted: set[int] = set()  # Hashes, which take less memory than names.
        self._lock = threading.RLock()

    @property
    def has_written(self) -> bool:
        return self.client.writes > self._writes_before

    @property
    def stopping(self) -> bool:
        return self.interrupted or self.report.error is not None or self.options.should_stop()

    def checkpoint(self) -> None:
        if self.stopping:
            raise Stopped

    def warn(self, scope: Scope, cause: str) -> None:
        self.report.warnings.append(Problem(scope, redact(cause)))

    def count(self, name: str, amount: int = 1) -> None:
        if amount:
            with self._lock:
                self.report.counts[name] += amount
                self.options.on_progress(self.report)

    def count_once(self, name: str, source: Source, keys: Iterable[Hashable]) -> None:
        """Sources that share a namespace may read the same table or database, as dbt and its warehouse do.

        Only their keys are remembered, since those of a large catalog take much memory.
        """
        others = (other for other in self.sources if other is not source and other.shape)
        is_shared = any(other.naming.suffix == source.naming.suffix for other in others)
        with self._lock:
            counted = self._counted if is_shared else set()
            before = len(counted)
            counted.update(hash((name, key)) for key in keys)
            self.count(name, len(counted) - before)

    def define(self, definitions: Iterable[Json]) -> None:
        self.report.types.extend(self.types.ensure(definitions))

    def record(self, change: Change) -> None:
        """Report a change that has been written, or that a dry run has planned."""
        with self._lock:
            self.report.counts.update(change.counted_as)
            if self.options.fail_on == "changes" or (self.options.fail_on and change.breaks):
                self.report.failed_on = self.options.fail_on
            for listener in self.listeners:
                listener(change)
            self.options.on_progress(self.report)
