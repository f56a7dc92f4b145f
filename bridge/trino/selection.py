"""Chooses the tables whose twins may be out of step. Only a read from the graph then decides what is written."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bridge.atlas.reading import Depth, by_guid, by_name
from bridge.context.report import Change
from bridge.context.run import Run
from bridge.model import Scope
from bridge.model.scope import is_glob
from bridge.sources.base import Source
from bridge.state.flow_store import FlowStore
from bridge.trino.entities import Path, path_of
from bridge.trino.plan import plan
from bridge.trino.reading import Reader


@dataclass
class Selection:
    """What to read of one database."""

    tables: set[str] = field(default_factory=set)
    schema: bool = False  # The database's own twin is in doubt.
    listed: list[Scope] = field(default_factory=list)  # All the tables in these scopes.


def is_literal(scope: Scope, name: str | None) -> bool:
    return name is not None and (scope.exact or not is_glob(name))


def select(
    run: Run, reader: Reader, scopes: Sequence[Scope], changed: Iterable[Path], *, has_written: bool
) -> dict[str, Selection]:
    """By database. A scope that names no database is searched, except in a backfill, which trusts no index."""
    chosen: dict[str, Selection] = {}
    paths = set(changed)
    broad = [scope for scope in scopes if not is_literal(scope, scope.database)]
    narrow = [(scope, (scope.database or "").lower()) for scope in scopes if scope not in broad]
    if broad and run.options.backfill:
        narrow += [(scope, name) for name in reader.databases() for scope in broad if scope.admits(name)]
    if broad:
        if has_written:
            run.search.catch_up()
        paths.update(path for path in _in_doubt(reader) if any(scope.admits(*path) for scope in broad))
    for scope, database in narrow:
        if is_literal(scope, scope.table):
            paths.add((database, (scope.table or "").lower()))
        else:
            chosen.setdefault(database, Selection()).listed.append(scope._replace(database=None))
    for path in paths:
        selection = chosen.setdefault(path[0], Selection())
        selection.tables.update(path[1:])
        selection.schema |= len(path) == 1
    return chosen


def _in_doubt(reader: Reader) -> set[Path]:
    view, unreadable = reader.searched()
    # The search finds no unclassified Hive entity, so it cannot tell whether people's work should follow a rename.
    doubtful = (
        step.path
        for step in plan(view, {})
        if not step.is_idle or step.warnings or (step.twin and step.twin.work and step.path not in view.originals)
    )
    return {path[:2] for path in (*doubtful, *unreadable)}


def downstream(
    run: Run, scopes: Mapping[Source, Collection[Scope]], jobs: Collection[str], changes: Iterable[Change]
) -> Iterator[tuple[str, Path]]:
    """The namespace and path of each table that lineage leads to, or once led to, from these tables and jobs."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for source, some in scopes.items():
        for scope in some:
            if source.shape and scope.table and is_literal(scope, scope.table):
                kind = source.shape.table_level(scope.table).type
                names[kind].append(source.naming.qualified_name(scope.database, scope.table))
    named = (by_name(run.client, kind, some) for kind, some in names.items() if run.types.exists(kind))
    ahead = {table.guid for found in named for table in found.values()}
    ahead |= {change.guid for change in changes if change.action == "delete" and change.guid}
    ahead |= {guid for record in FlowStore(run.client, run.types).named(jobs).values() for guid in record.ends.values()}
    seen: set[str] = set()
    while level := ahead - seen:
        run.checkpoint()
        seen |= level
        for entity in by_guid(run.client, level, Depth.LINKS):
            sides = ("inputToProcesses", "outputs")
            ahead.update(end["guid"] for side in sides for end in entity.related(side, live=False))
            if "hive_table" in run.types.ancestry(entity.type) and len(path := path_of(entity)) == 2:
                yield entity.qualified_name.rpartition("@")[2], path
