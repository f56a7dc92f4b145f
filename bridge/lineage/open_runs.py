"""Keeps in Atlas what was heard of a pushed run, since its last event may reach another process than its first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from bridge.lineage.batch import RecordBatch
from bridge.lineage.context import LineageContext
from bridge.lineage.locations import STORAGE
from bridge.model import Flow, Reference
from bridge.model.flows import run_time
from bridge.model.paths import name_without_values
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.flows import FlowRecord

# Each job has one record, which its latest runs share: nothing piles up, and nothing has to be deleted.
MOST_RUNS = 100
MOST_NAMES = 50_000  # Data sets, column edges and lines of SQL. The latest run is kept whatever its size.

Shorten = Callable[[Reference], Reference]


def completed(context: LineageContext, source: Source, batch: RecordBatch, parts: Sequence[Flow]) -> list[Flow]:
    """The flows of the runs that these parts complete. Parts that wait for more are stored."""
    resolver = batch.resolver
    resolver.load(end for part in parts for end in (*part.inputs, *part.outputs) if end.system in STORAGE)
    by_record: defaultdict[str, list[Flow]] = defaultdict(list)
    for part in parts:
        by_record[token("open runs", context.recheck_key(source), part.key)].append(part)
    records = context.records.named(by_record)
    flows, changes = [], []
    for name, heard in by_record.items():
        held = records.get(name)
        stored = _by_run(held.parts if held else ())
        for run, news in _by_run(heard).items():
            known = [*_as_heard(stored.get(run, ()), news, resolver.shortened), *news]
            flows += source.join_run(known)
            if kept := source.parts_to_keep(known, partial(_without_values, shortened=resolver.shortened)):
                stored[run] = kept
        if stored:
            record = FlowRecord(name, source.name, context.namespace(source), parts=tuple(_latest(stored.values())))
            changes.append((record, held))
    batch.keep(changes)
    return flows


def _without_values(part: Flow, shortened: Shorten) -> Flow:
    return part.renamed(shortened)._replace(key="", name=name_without_values(part.name))


def _as_heard(stored: Iterable[Flow], news: Sequence[Flow], shortened: Shorten) -> list[Flow]:
    """With the key and the whole paths of the new parts, so that the flows get the keys of a run heard whole."""
    whole = {shortened(end): end for part in news for end in (*part.inputs, *part.outputs)}
    return [part.renamed(lambda end: whole.get(end, end))._replace(key=news[0].key) for part in stored]


def _by_run(parts: Iterable[Flow]) -> dict[str, list[Flow]]:
    runs: dict[str, list[Flow]] = {}
    for part in parts:
        runs.setdefault(part.run, []).append(part)
    return runs


def _latest(runs: Iterable[list[Flow]]) -> Iterator[Flow]:
    names = 0
    for parts in sorted(runs, key=lambda parts: max(map(run_time, parts)), reverse=True)[:MOST_RUNS]:
        yield from parts
        names += sum(len(part.inputs) + len(part.outputs) + len(part.columns) for part in parts)
        names += sum(len(part.sql or "") for part in parts) // 100
        if names > MOST_NAMES:
            return
