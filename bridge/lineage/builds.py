"""Turns the queries from which a tool such as dbt builds tables into records, one for each table."""

from collections.abc import Sequence
from dataclasses import replace

from bridge.lineage.batch import Pair
from bridge.lineage.context import LineageContext
from bridge.lineage.definitions import with_query
from bridge.model import BridgeError
from bridge.model.flows import Build
from bridge.sources.base import Source
from bridge.state.flows import Built, build_record_name


def build_records(context: LineageContext, source: Source, builds: Sequence[Build]) -> list[Pair]:
    """Each with the record that Atlas holds. A query that has not changed keeps what was traced for it."""
    named = {_record_name(context, build): build for build in builds}
    held, blank = context.records.named(named), context.blank_record(source, "")
    pairs: list[Pair] = []
    for name, build in named.items():
        built = Built(build.name, build.database, build.table)
        record = with_query(held.get(name) or replace(blank, name=name), build.query)
        if record.built != built:  # Its flow is named when it is traced.
            record = replace(record, built=built, schemas="")
        record = replace(record, source=source.name, recheck_key=blank.recheck_key, with_columns=blank.with_columns)
        context.views[name] = build.query
        pairs.append((record, held.get(name)))
    return pairs


def _record_name(context: LineageContext, build: Build) -> str:
    candidates = context.namer.tables(build.query.destination) if build.query.destination else []
    if not candidates:
        raise BridgeError(f"no source covers {build.database}.{build.table}, the table of the {build.name}")
    return build_record_name(candidates[0].qualified_name)
