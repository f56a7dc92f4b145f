"""Stops managing a scope: removes our business metadata from its entities, or deletes them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from bridge.atlas import writing
from bridge.atlas.batches import TABLES_PER_DELETE, halving
from bridge.atlas.connection import Atlas
from bridge.atlas.reading import Depth, by_guid
from bridge.common.batching import batched
from bridge.config import Config
from bridge.context.options import Options
from bridge.context.report import Report
from bridge.context.run import Run
from bridge.forget.survey import Item, Survey, our_paths
from bridge.forget.twins import twins_of
from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.runner import LineageRun
from bridge.model import ConfigError, Scope, SourceError
from bridge.state import processes
from bridge.state.flows import FlowRecord
from bridge.state.group import reader_attributes, readers_in
from bridge.state.signs import forget_signs
from bridge.state.store import write_group
from bridge.state.types import RUN

__all__ = ["Forgetting", "Item"]

# What depends on an entity goes before it.
_KINDS = ("trino_entity", "column_process", "process", "table", "path", "database", "server")


class Forgetting:
    """`preview` reads Atlas only; `carry_out` then does exactly that. A killed run is finished by running it again."""

    def __init__(self, config: Config, scope: Scope, *, delete: bool = False) -> None:
        if scope.column is not None:
            raise ConfigError(f"{scope}: a column is forgotten with its table. Write source[/database[/table]].")
        self._atlas = Atlas(config.atlas)
        self._run = Run(config, Options(), self._atlas)
        self._keys = config.keys_for(scope)
        self._scope = scope
        self._delete = delete
        self._jobs: list[FlowRecord] = []
        self.items: list[Item] = []
        self.left_out: list[str] = []

    @property
    def report(self) -> Report:
        """Its failures and warnings."""
        return self._run.report

    @property
    def counts(self) -> Counter[str]:
        """How many of each kind are deleted or released, as `table_deleted`."""
        return Counter(map(_outcome, self.items))

    @property
    def done(self) -> Counter[str]:
        """What `carry_out` did, as in `counts`."""
        counts = self.report.counts
        lineage = {
            "process_deleted": counts["processes_deleted"],
            "column_process_deleted": counts["column_edges_removed"],
        }
        return +Counter({name: counts[name] for name in counts if name.rpartition("_")[0] in _KINDS} | lineage)

    @property
    def has_work(self) -> bool:
        return bool(self.items or (self._delete and self._jobs))

    def close(self) -> None:
        self._run.writers.shutdown()
        self._atlas.client.close()

    def preview(self, catalog: str | None = None, silent: Collection[str] = (), *, stand_ins: bool = False) -> None:
        """`catalog` is the identity on record in Atlas. The sources in `silent` are not asked for theirs."""
        reading = Run(self._run.config, Options(dry_run=True), self._atlas)
        items: dict[str, Item] = {}
        for source in (source for source in self._run.sources if source.name in self._keys):
            survey = Survey(reading, source, self._scope._replace(source=source.name), is_stand_in=stand_ins)
            found = survey.find(catalog, may_ask=source.name not in silent)
            self._jobs += found.jobs
            self.left_out += found.left_out
            for item in found.items:
                items.setdefault(item.entity.guid, item).readers |= item.readers
        if reading.report.error:
            raise reading.report.error
        self.report.failures += reading.report.failures
        chosen = list(self._sparing(self._choose(items.values())))
        self.items = [*twins_of(reading, chosen), *chosen]

    def returning(self, disabled: Collection[str] = ()) -> list[Scope]:
        """What the next sync would take up again."""
        enabled = self._run.config.sources.keys() - disabled
        scopes = [Scope(job.source) for job in self._jobs if job.source in enabled][:1]
        for item in self.items:
            database, table = item.scope.database, item.scope.table
            for source in self._run.sources if item.readers and database else ():
                if source.name in disabled or source.naming != item.source.naming or source.reader not in item.readers:
                    continue
                with suppress(SourceError):
                    if source.covers(database or "", table):
                        scopes.append(item.scope._replace(source=source.name))
        return sorted(set(scopes), key=str)

    def _choose(self, items: Collection[Item]) -> list[Item]:
        """Decide what may be deleted. A table that another reader describes stays, and so does its lineage."""
        annotators = {source.reader for source in self._run.sources if source.shape and source.shape.annotates}
        shared = set()
        for item in items:
            if others := set(readers_in(item.entity.group)) - item.readers - annotators:
                shared.add(item.entity.guid)
                item.kept_because = f"a source of type {', '.join(sorted(others))} describes it too"
            shape = item.source.shape
            is_annotation = item.readers == {item.source.reader} and bool(shape and shape.annotates)
            item.delete = self._delete and not others and not is_annotation
        chosen = {item.entity.guid: item for item in items if item.home not in shared}
        tables = {
            guid: item for guid, item in chosen.items() if item.kind == "table" and item.delete and not item.children
        }
        through = processes.through(by_guid(self._run.client, tables, Depth.LINKS)) - chosen.keys()
        source = self._run.sources[0]
        for process in by_guid(self._run.client, through):
            chosen[process.guid] = Item("process", self._scope, process.summary, source, delete=True)
        for path in our_paths(self._run.client, [guid for guid, item in chosen.items() if item.kind == "process"]):
            chosen[path.guid] = Item("path", self._scope, path, source, "contained", delete=self._delete)
        return sorted(chosen.values(), key=_dependents_first)

    def _sparing(self, items: Sequence[Item]) -> Iterator[Item]:
        """Spare each container on which something that stays depends. Such a path is not ours alone to release."""
        holders = [item.entity.guid for item in items if item.children and (item.delete or item.kind == "path")]
        entities = {entity.guid: entity for entity in by_guid(self._run.client, holders, Depth.LINKS)}
        leaving: set[str] = set()
        for item in items:
            entity = entities.get(item.entity.guid)
            if entity and (staying := item.ties(entity) - leaving):
                if item.kind == "path":
                    continue
                item.delete, item.kept_because = False, f"other entities still depend on it ({len(staying):,})"
            elif item.delete or not self._delete:
                leaving.add(item.entity.guid)
            yield item

    def carry_out(
        self, should_stop: Callable[[], bool] = lambda: False, on_progress: Callable[[Report], None] = lambda _: None
    ) -> None:
        run = self._run
        run.options, run.listeners = Options(should_stop=should_stop, on_progress=on_progress), []
        lineage = LineageRun(run)
        if self._delete and self._jobs:
            with run.failing_only(self._scope):
                RecordBatch(LineageContext(run)).discard(self._jobs)
        for (_, is_batch), group in groupby(self.items, lambda item: (item.kind, not item.children)):
            some = list(group)
            if run.report.failures and not is_batch:
                break  # A container keeps its ownership, by which the next run finds what failed in it.
            list(run.writers.map(self._release, [item for item in some if not item.delete]))
            doomed = [item for item in some if item.delete and not item.kind.endswith("process")]
            for batch in batched(doomed, TABLES_PER_DELETE if is_batch else 1):
                with run.failing_only(*(item.scope for item in batch)):
                    halving(batch, lambda part: self._remove(part, lineage), self._refused)
        with run.failing_only(self._scope):
            if self._scope.database is None and not (self.left_out or run.report.failures) and run.types.exists(RUN):
                forget_signs(run.client, {item.entity.group.get("catalog") or "" for item in self.items})
            run.entity.delete()
        run.report.unfinished[:] = dict.fromkeys(run.report.unfinished)

    def _refused(self, item: Item, error: Exception) -> None:
        self._run.fail(item.scope, error)

    def _release(self, item: Item) -> None:
        with self._run.failing_only(item.scope):
            self._run.checkpoint()
            (entity,) = by_guid(self._run.client, [item.entity.guid])
            names = list(entity.group)
            if item.kind != "trino_entity" and set(readers_in(entity.group)) - item.readers:
                names = [name for reader in item.readers for name in reader_attributes(reader)]
            write_group(self._run.client, entity.guid, dict.fromkeys(names))
            self._run.count(_outcome(item))

    def _remove(self, items: Sequence[Item], lineage: LineageRun) -> None:
        run, first = self._run, items[0]
        run.checkpoint()
        # Deleting a container can take its children along, and one may have arrived since the preview.
        if first.children and any(map(first.ties, by_guid(run.client, [first.entity.guid], Depth.LINKS))):
            run.warn(first.scope, f"{first.entity.qualified_name} stays, since other entities still depend on it.")
            first.delete = False
            self._release(first)
            return
        if not first.children and first.kind != "trino_entity":
            lineage.before_delete(first.scope, {item.entity.guid for item in items})
        writing.delete(run.client, (item.entity.guid for item in items))
        run.count(_outcome(first), len(items))


def _outcome(item: Item) -> str:
    return f"{item.kind}_{'deleted' if item.delete else 'released'}"


def _dependents_first(item: Item) -> tuple[int, int]:
    """Directories are tables or paths, and one kind may lie inside the other."""
    kind = "path" if item.kind == "table" and item.children else item.kind
    return _KINDS.index(kind), -len(item.entity.qualified_name) if item.children else 0
