"""What the parts of the lineage engine share in one run."""

import threading
from collections import Counter
from collections.abc import Iterable

from bridge.context.run import Run
from bridge.lineage.keeping import Keeper
from bridge.lineage.locations import RecentLocations
from bridge.lineage.naming import Namer
from bridge.model import Query, Scope
from bridge.sources.base import Source
from bridge.state import processes
from bridge.state.digests import token
from bridge.state.flow_store import FlowStore
from bridge.state.flows import FlowRecord

MOST_WARNINGS = 20  # Of each kind. The counts are complete.


class LineageContext:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.records = FlowStore(run.client, run.types)
        self.keeper = Keeper(run, self.records)
        self.namer = Namer(run)
        self.recent = RecentLocations()
        # In a dry run, the columns that each new or changed table would have, by the table's mention.
        # They are packed, and equal ones shared, since a plan may have 100,000 tables.
        self.planned: dict[str, str] = {}
        self.has_changed_tables = False
        self.has_lost_edges = False
        self.has_written_runs = False  # Whether the record of a statement or job has been written or removed.
        self.retired: set[str] = set()  # The names of processes. A dry run may meet one twice, since it stays.
        self.views: dict[str, Query] = {}  # By record, the queries that this run has seen unmasked.
        self.has_builds = any(source.states_builds and source.settings.lineage for source in run.sources)
        self.foreseen: dict[str, FlowRecord | None] = {}  # In a dry run, the definitions that would be written or go.
        self.rebuilt: set[str] = set()  # The mentions of the tables whose build has been drawn anew, or has gone.
        self.lock = threading.RLock()
        self._told: Counter[str] = Counter()
        self._may_purge = True

    def namespace(self, source: Source) -> str:
        return (source.shape and source.naming.namespace) or self.run.config.path_namespace

    def recheck_key(self, source: Source, identity: str | None = None) -> str:
        """Whose records these are. Without `identity` it may ask the source, which must then be in scope."""
        namespace = source.naming.namespace if source.shape else self.run.config.path_namespace
        return token(identity or source.identity(), source.reader, namespace or "")

    def blank_record(self, source: Source, key: str) -> FlowRecord:
        """For the job or statement with this key."""
        recheck_key, with_columns = self.recheck_key(source), source.settings.column_lineage
        name = token("flow", recheck_key, key)
        return FlowRecord(name, source.name, self.namespace(source), with_columns=with_columns, recheck_key=recheck_key)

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
