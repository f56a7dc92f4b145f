"""What happens once a source says that a table or database does not exist: it is marked, and later deleted."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from bridge.atlas import claims, writing
from bridge.atlas.reading import Depth
from bridge.atlas.stored import Stored
from bridge.model import Scope
from bridge.model.batching import batched
from bridge.sync.guard import DELETE, Loss
from bridge.sync.impact import assess_impact
from bridge.sync.lineage import Lineage
from bridge.sync.outcome import Pending
from bridge.sync.reconcile import Reconciler
from bridge.sync.report import Change

WHOLE_ENTITY = ("", DELETE)


class Deletes:
    def __init__(self, reconciler: Reconciler, lineage: Lineage) -> None:
        self._reconciler = reconciler
        self._run = reconciler.run
        self._shape = reconciler.shape
        self._lineage = lineage

    def gone(self, database: str, tables: Collection[str | None]) -> int:
        """None among the tables stands for the database itself. Returns how many of them are ours in Atlas."""
        if self._shape.annotates:
            return 0
        found = self._ours(database, tables)
        grace, now = self._run.config.deletes.after.total_seconds(), time.time()
        since = {scope: claims.missing_since(entity.group) for scope, entity in found.items()}
        due = self._childless({scope: found[scope] for scope in found if now - (since[scope] or now) >= grace})
        unmarked = {scope: entity for scope, entity in found.items() if grace and not since[scope]}
        if self._reconciler.first_pass:
            changes = [_change("missing", scope, entity) for scope, entity in unmarked.items()]
            changes += [_change("delete", scope, entity) for scope, entity in due.items()]
            if breaking := [change for change in changes if change.breaks]:
                assess_impact(self._run, breaking)
            self._run.count("still_missing", len(found) - len(unmarked) - len(due))
        list(self._run.writers.map(self._mark, unmarked.keys(), unmarked.values()))
        permitted = {scope: due[scope] for scope in due if WHOLE_ENTITY in self._reconciler.permits.get(scope, ())}
        self._delete(permitted)
        for scope in due.keys() - permitted.keys() if self._reconciler.first_pass else ():
            self._reconciler.pending[scope] = Pending(scope, [Loss(scope)], _change("delete", scope, due[scope]))
        return len(found)

    def _ours(self, database: str, tables: Collection[str | None]) -> dict[Scope, Stored]:
        reconciler, shape = self._reconciler, self._shape
        names = {table: reconciler.source.naming.qualified_name(database, table) for table in tables}
        depth = Depth.LINKS if shape.file or None in tables else Depth.BARE
        held: dict[str, Stored] = {}

        def read(some: Sequence[str | None]) -> None:
            typed = (((shape.database if t is None else shape.table_level(t)).type, names[t]) for t in some)
            held.update(reconciler.lookup.named(typed, depth))

        writing.read_apart(
            list(names), read, lambda t, error: self._run.fail(reconciler.scope(database, t), str(error))
        )
        ours = {}
        for table, name in names.items():
            scope = reconciler.scope(database, table)
            if name in held and held[name].group.get("catalog"):
                with self._run.costing(scope):
                    claims.check_ownership(held[name].group, reconciler.identity)
                    claims.missing_since(held[name].group)  # Refuses one that cannot be read.
                    ours[scope] = held[name]
        return ours

    def _childless(self, due: Mapping[Scope, Stored]) -> dict[Scope, Stored]:
        """Leave out a container with a live child that is not leaving too, and a path that lineage runs through."""
        link = self._shape.table.link
        awaited = self._reconciler.pending.copy().values() if self._reconciler.first_pass else ()
        leaving = {item.change.guid for item in awaited if item.change.action == "delete"}
        childless = {}
        for scope, entity in sorted(due.items(), key=lambda item: -len(item[0].table or "")):
            if link and (scope.table is None or self._shape.file):
                ties = [link.down, "inputToProcesses", "outputFromProcesses"]
                if any(end["guid"] not in leaving for tie in ties for end in entity.related(tie)):
                    continue
            if self._reconciler.first_pass or WHOLE_ENTITY in self._reconciler.permits.get(scope, ()):
                leaving.add(entity.guid)
                childless[scope] = entity
        return childless

    def _mark(self, scope: Scope, entity: Stored) -> None:
        with self._run.costing(scope):
            self._run.checkpoint()
            if not self._run.options.dry_run:
                writing.set_group(self._run.client, entity.guid, {"missing_since": claims.timestamp(time.time())})
            self._run.record(_change("missing", scope, entity))

    def _delete(self, permitted: Mapping[Scope, Stored]) -> None:
        def send(scopes: Collection[Scope]) -> None:
            self._run.checkpoint()
            tables = [permitted[scope].summary for scope in scopes if scope.table is not None]
            self._lineage.before_delete(self._reconciler.source, tables)
            for scope in (scope for scope in scopes if scope.table is not None):
                self._run.propagation.expect(scope, [permitted[scope].guid])
            writing.delete(self._run.client, (permitted[scope].guid for scope in scopes))
            for scope in scopes:
                self._run.record(_change("delete", scope, permitted[scope]))

        for scopes in batched(permitted, writing.TABLES_PER_DELETE):
            writing.isolating(scopes, send, lambda scope, error: self._run.fail(scope, str(error)))


def _change(action: Literal["missing", "delete"], scope: Scope, entity: Stored) -> Change:
    return Change(action, "database" if scope.table is None else "table", scope, entity.qualified_name, entity.guid)
