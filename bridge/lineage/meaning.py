"""What a name means as tables change: in a view, what it names today; in a run, what it named when that ran."""

import time
from collections import defaultdict

from bridge.lineage.resolver import Columns, End, Resolver
from bridge.model import Reference
from bridge.state.flows import FlowRecord, end_key

# A table may be created this long after a run was heard of and still be the run's: nightly builds re-create theirs.
REBUILD_SECONDS = 86400
# A statement's event can overtake that of the schema change before it, so its tables' columns are fixed only now.
REORDERING_SECONDS = 3600
_FILL_EXISTING_COLUMNS = ("INSERT", "MERGE")


def table_meant(record: FlowRecord, reference: Reference, resolver: Resolver) -> End | None:
    """The table that was found earlier still counts while its source is off, and, except in a view, after a rename."""
    guid = None if resolver.is_foreign(reference) else record.ends.get(end_key(reference))
    earlier = resolver.with_guid(guid) if guid else None
    is_known_run = record.ran_at is not None and record.ran_at == record.ends_as_of
    if earlier and earlier.was_renamed and is_known_run:
        return earlier  # Another table may have taken the name since.
    match resolver.named(reference):
        case [table]:
            # The run's own time proves nothing: a weekly job is older than a table that is rebuilt every night.
            is_namesake = is_known_run and table != earlier and table.created > record.heard_at + REBUILD_SECONDS
            return None if is_namesake else table
        case []:
            is_view = record.home and record.query
            return None if is_view and resolver.candidates(reference) else earlier
    return None


def columns_meant(record: FlowRecord, reference: Reference, today: Columns | None) -> Columns | None:
    """`*` and an INSERT's positions must not be read against columns that were added or moved after the run."""
    then = record.columns_then.get(end_key(reference))
    if not then:
        return today
    today = today or Columns({})
    live = set(today.guids.values())
    if record.derived is None or not has_final_columns(record.ran_at):
        renamed = {name: guid for name, guid in then.items() if guid in live and today.guid(name) != guid}
        return today.with_earlier_names(renamed)
    guids = {name: guid if guid in live else today.guid(name) or "" for name, guid in then.items()}
    return Columns(guids, is_partitioned=today.is_partitioned)


def columns_to_remember(record: FlowRecord, today: dict[Reference, Columns]) -> dict[str, dict[str, str]]:
    """For `FlowRecord.columns_then`. A statement that defines its table's columns finds them by name, at any time."""
    statement = record.derived
    if record.home or record.ran_at is None:
        return {}
    if statement is None:
        return _named_by_edges(record, today)
    defined = () if statement.operation in _FILL_EXISTING_COLUMNS else statement.outputs
    positional = (table for table, columns in today.items() if columns.is_ordered and table not in defined)
    seen = {end_key(table): dict(today[table].guids) for table in positional}
    return seen | record.columns_then if has_final_columns(record.ran_at) else record.columns_then | seen


def _named_by_edges(record: FlowRecord, today: dict[Reference, Columns]) -> dict[str, dict[str, str]]:
    """A job names its columns, so they are remembered only to follow a rename."""
    seen: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for table, column in (f for flow in record.flows for edge in flow.columns for f in (edge.output, *edge.inputs)):
        if guid := table in today and today[table].guid(column):
            seen[end_key(table)][column] = guid
    return dict(seen)


def has_final_columns(ran_at: float | None) -> bool:
    return time.time() > (ran_at or 0) + REORDERING_SECONDS
