"""The way through for what a source says is gone: read Atlas, plan, guard, apply, report."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Literal

from bridge.atlas import writing
from bridge.atlas.batches import TABLES_PER_DELETE, halving, read_apart
from bridge.atlas.reading import Depth
from bridge.atlas.stored import Stored
from bridge.common.batching import batched
from bridge.context.report import Change
from bridge.context.run import Run
from bridge.model import Scope
from bridge.state.group import check_catalog, timestamp
from bridge.state.store import write_group
from bridge.sync.impact import assess_impact
from bridge.sync.parts import SourceParts
from bridge.sync.passes import Leftovers, Pass, Waiting
from bridge.sync.planning.deletes import plan_deletes
from bridge.sync.planning.holds import recalled
from bridge.sync.planning.losses import WHOLE_ENTITY, Loss


def sync_gone(
    parts: SourceParts, this_pass: Pass, left: Leftovers, database: str, tables: Collection[str | None]
) -> None:
    """None among the tables stands for the database itself."""
    run, gone = parts.run, _ours(parts, database, tables)
    left.has_matched |= bool(gone)
    allowed = {scope for scope in gone if WHOLE_ENTITY in this_pass.allowed.get(scope, ())}
    if this_pass.is_first:
        leaving = [item.change.guid or "" for item in left.waiting.copy().values() if item.change.action == "delete"]
        to_flag, due = plan_deletes(gone, parts.policy(), leaving)
        changes = {scope: _change("delete", scope, entity) for scope, entity in due.items()}
        assess_impact(run, [*(_change("missing", *item) for item in to_flag.items()), *changes.values()])
        run.count("still_missing", len(gone) - len(to_flag) - len(due))
        for scope, change in changes.items():
            left.waiting[scope] = Waiting(change, recalled([Loss(scope)], due[scope].group, parts.source.reader))
    else:
        to_flag = plan_deletes(gone, parts.policy(), ()).to_flag
        _delete(parts, plan_deletes({scope: gone[scope] for scope in gone if scope in allowed}, parts.policy(), ()).due)
    list(run.writers.map(partial(_flag, run), to_flag, to_flag.values()))


def _ours(parts: SourceParts, database: str, tables: Collection[str | None]) -> dict[Scope, Stored]:
    run, shape = parts.run, parts.shape
    names = {table: parts.source.naming.qualified_name(database, table) for table in tables}
    depth = Depth.LINKS if shape.is_nested or None in tables else Depth.BARE
    held: dict[str, Stored] = {}

    def read(some: Sequence[str | None]) -> None:
        typed = (((shape.database if t is None else shape.table_level(t)).type, names[t]) for t in some)
        held.update(parts.lookup.named(typed, depth))

    read_apart(list(names), read, lambda table, error: run.fail(parts.scope(database, table), error))
    ours = {}
    for table, name in names.items():
        if name in held and held[name].group.get("catalog"):
            with run.failing_only(scope := parts.scope(database, table)):
                check_catalog(held[name].group, parts.identity)
                parts.source.confirm_gone(database, table, held[name].attributes)
                ours[scope] = held[name]
    return ours


def _flag(run: Run, scope: Scope, entity: Stored) -> None:
    with run.failing_only(scope):
        run.checkpoint()
        if not run.options.dry_run:
            write_group(run.client, entity.guid, {"missing_since": timestamp(run.client.clock.now())})
        run.record(_change("missing", scope, entity))


def _delete(parts: SourceParts, due: Mapping[Scope, Stored]) -> None:
    run = parts.run

    def send(scopes: Collection[Scope]) -> None:
        run.checkpoint()
        tables = [scope for scope in scopes if scope.table is not None]
        parts.lineage.before_delete(Scope(parts.source.name), {due[scope].guid for scope in tables})
        for scope in tables:
            run.propagation.expect(scope, [due[scope].guid])
        writing.delete(run.client, (due[scope].guid for scope in scopes))
        for scope in scopes:
            run.record(_change("delete", scope, due[scope]))

    for scopes in batched(due, TABLES_PER_DELETE):
        halving(scopes, send, run.fail)


def _change(action: Literal["missing", "delete"], scope: Scope, entity: Stored) -> Change:
    return Change(action, "database" if scope.table is None else "table", scope, entity.qualified_name, entity.guid)
