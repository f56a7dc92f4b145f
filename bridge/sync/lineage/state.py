"""What the parts of the lineage engine share in one run."""

import threading
from collections import Counter
from collections.abc import Iterable

from bridge.atlas import processes
from bridge.atlas.claims import token
from bridge.atlas.process_records import Record, Records
from bridge.model import Query, Scope
from bridge.sources.base import Source
from bridge.sync.context import Run
from bridge.sync.lineage.locations import RecentLocations
from bridge.sync.lineage.naming import Namer

PLANNED = "planned:"  # Starts the stand-in guid of an entity that a dry run would create.
MOST_WARNINGS = 20  # Of each kind. The counts are complete.


class State:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.records = Records(run.client, run.types)
        self.namer = Namer(run)
        self.recent = RecentLocations()
        self.planned: set[str] = set()  # The mentions of the tables that a dry run would create.
        self.views: dict[str, Query] = {}  # By record, the queries that this run has seen unmasked.
        self.lock = threading.RLock()
        self._told: Counter[str] = Counter()
        self._may_purge = True

    def namespace(self, source: Source) -> str:
        return (source.shape and source.naming.namespace) or self.run.config.path_namespace

    def watcher(self, source: Source) -> str:
        """Whose records these are. It may ask the source, so it is only for one that is in scope."""
        namespace = source.naming.namespace if source.shape else self.run.config.path_namespace
        return token(source.identity(), source.reader, namespace or "")

    def blank_record(self, source: Source, key: str) -> Record:
        """For the job or statement with this key."""
        watcher, with_columns = self.watcher(source), source.settings.column_lineage
        name = token("flow", watcher, key)
        return Record(name, source.name, self.namespace(source), with_columns=with_columns, watcher=watcher)

    def warn(self, kind: str, scope: Scope, cause: str) -> None:
        with self.lock:
            self._told[kind] += 1
            if self._told[kind] <= MOST_WARNINGS:
                last = f" Any more are only counted, as {kind}." if self._told[kind] == MOST_WARNINGS else ""
                self.run.warn(scope, cause + last)

    def purge(self, scope: Scope, guids: Iterable[str]) -> None:
        if self._may_purge and not processes.purge(self.run.client, guids):
            with self.lock:
                if self._may_purge:
                    self.run.warn(
                        Scope(scope.source),
                        "This Atlas user may not purge, so replaced processes are only deleted, and Atlas's lineage "
                        "page goes on drawing them. Grant it admin-purge.",
                    )
                self._may_purge = False
