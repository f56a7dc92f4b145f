"""What all the parts of one run share."""

import logging
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bridge.atlas.claims import token
from bridge.atlas.connection import Atlas
from bridge.atlas.errors import AtlasBusy, AtlasUnavailable
from bridge.atlas.glossary import Glossary
from bridge.atlas.paths import Paths
from bridge.atlas.propagation import Propagation
from bridge.atlas.runs import RunEntity
from bridge.atlas.search_index import SearchIndex
from bridge.atlas.stored import Json
from bridge.atlas.types import TypeRegistry
from bridge.atlas.waiting import Patience
from bridge.config import Config
from bridge.model import Scope
from bridge.model.errors import describe
from bridge.model.secrets import redact
from bridge.sync.options import Options
from bridge.sync.report import Change, Problem, Report
from bridge.sync.rules import TagRules
from bridge.sync.trino.changes import Changes

log = logging.getLogger("bridge.sync")

_PAST = {"add": "added", "change": "changed", "rename": "renamed", "remove": "removed", "delete": "deleted"}
_PAST |= {"missing": "missing", "merge": "merged", "keep": "kept", "hold": "held"}
_PLURALS = {
    "database": "databases",
    "server": "servers",
    "process": "processes",
    "term": "terms",
    "duplicate": "duplicates",
    "twin": "twins",
}
_COUNTED_DETAILS = {"column": "columns", "type": "types", "tag": "tags", "term": "terms", "metadata": "metadata"}


class Stopped(Exception):
    """The run was asked to stop, or Atlas has become unusable."""


class Run:
    """Thread-safe."""

    def __init__(self, config: Config, options: Options, atlas: Atlas) -> None:
        self.config = config
        self.options = options
        self.atlas = atlas
        self.client = atlas.client
        self.types = TypeRegistry(atlas.client, pretend=True) if options.dry_run else atlas.types
        self.entity = RunEntity(atlas, token(config.path_namespace))
        seconds = config.atlas.max_wait.total_seconds()
        self.patience = Patience(seconds, self.checkpoint)  # With Atlas's tasks.
        for_search = Patience(seconds, self.checkpoint)
        self.search = SearchIndex(self.client, None if options.dry_run else self.entity, for_search)
        self.propagation = Propagation(atlas, self.entity, self.search, self.patience)
        self.rules = TagRules(config.tags)
        self.glossary = Glossary(self.client)
        self.paths = Paths(self.client, self.types, config.path_namespace)
        self.sources = config.open_sources()  # All of them, in scope or not: lineage may point into any.
        self.writers = ThreadPoolExecutor(config.atlas.max_writers, "atlas-writer")
        self.report = Report(dry_run=options.dry_run)
        self.notable: list[Change] = []  # What notifications may tell of.
        self.changes = Changes(is_wanted=any(s.trino_catalogs for s in self.sources), dry_run=options.dry_run)
        self.interrupted = False
        self.single_table = False  # Nothing else is in scope, so the guard need not wait for the end of the run.
        self._lock = threading.RLock()

    @property
    def stopping(self) -> bool:
        return self.interrupted or self.report.error is not None or self.options.should_stop()

    def checkpoint(self) -> None:
        if self.stopping:
            raise Stopped

    @contextmanager
    def costing(self, *scopes: Scope) -> Iterator[None]:
        """Whatever goes wrong inside costs these scopes and nothing else."""
        try:
            yield
        except Stopped:
            self.report.unfinished.extend(scopes)
        except AtlasBusy as error:
            self.report.unfinished.extend(scopes)
            self.report.failures.extend(Problem(scope, str(error)) for scope in scopes)
        except AtlasUnavailable as error:
            self.report.error = self.report.error or error
            self.report.unfinished.extend(scopes)
        except Exception as error:
            log.debug("%s failed", ", ".join(map(str, scopes)), exc_info=True)
            for scope in scopes:
                self.fail(scope, describe(error))

    def fail(self, scope: Scope, cause: str) -> None:
        self.report.failures.append(Problem(scope, redact(cause)))

    def warn(self, scope: Scope, cause: str) -> None:
        self.report.warnings.append(Problem(scope, redact(cause)))

    def count(self, name: str, amount: int = 1) -> None:
        if amount:
            with self._lock:
                self.report.counts[name] += amount
                self.options.on_progress(self.report)

    def define(self, definitions: Iterable[Json]) -> None:
        self.report.types.extend(self.types.ensure(definitions))

    def record(self, change: Change) -> None:
        """Tell of a change that has been written, or in a dry run would be."""
        with self._lock:
            self.changes.note(change)
            counts = self.report.counts
            if change.action != "change" or any(detail.action not in ("keep", "hold") for detail in change.details):
                counts[f"{_PLURALS.get(change.kind, 'tables')}_{_PAST[change.action]}"] += 1
            counts.update(
                f"{_COUNTED_DETAILS[detail.what]}_{_PAST[detail.action]}"
                for detail in change.details
                if detail.what in _COUNTED_DETAILS
            )
            if self.options.fail_on == "changes" or (self.options.fail_on and change.breaks):
                self.report.failed_on = self.options.fail_on
            # On a first load nearly every change has tags, so they are kept only if somebody asks for them.
            wants_tags = any(target.classifications for target in self.config.notifications)
            has_tags = wants_tags and any(detail.what == "tag" for detail in change.details)
            if has_tags or (self.config.notifications and change.breaks):
                self.notable.append(change)
            (self.options.on_change or self.report.changes.append)(change)
            self.options.on_progress(self.report)
