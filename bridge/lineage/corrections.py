"""Tells the edges that were wrong from those that have ended. What a wrong one carried is not kept, and so is a loss.

Where that is in doubt the edge counts as ended, since a classification too many is the smaller harm.
"""

from collections.abc import Collection

from bridge.lineage.drawing import Drawing
from bridge.lineage.locations import STORAGE
from bridge.lineage.naming import Namer
from bridge.model import Reference
from bridge.model.paths import data_set_path, is_file_name, is_partition, location_outline
from bridge.state.flows import FlowRecord, end_key


def was_wrong(drawing: Drawing, earlier: FlowRecord, namer: Namer, unrelated: Collection[Reference]) -> bool:
    """Whether the edges that this drawing takes from the earlier one never carried any data."""
    record = drawing.record
    before, after = ({name for flow in each.all_flows for name in flow.references} for each in (earlier, record))
    if dropped := before - after:
        return all(name in unrelated for name in dropped)
    if any(
        end_key(name) in earlier.ends and namer.is_foreign(name) and namer.has_named_catalogs(name) for name in before
    ):
        return True
    is_same = earlier.is_format_1 and earlier.location == record.location and earlier.ends == drawing.guids()
    read = (name for flow in drawing.flows for name in flow.inputs if name.system in STORAGE)
    # A table of one partition may have been filled by a job that writes the whole folder.
    return is_same and any(not all(map(is_partition, _once_left_off(path, record))) for path in read)


def has_finer_paths(held: FlowRecord) -> bool:
    """Whether release 0.1.0 drew a table's edge from a folder above the one that is used today."""
    origins = (held.location, *(name for flow in held.flows for name in flow.inputs))
    return held.is_format_1 and any(path and path.system in STORAGE and _once_left_off(path, held) for path in origins)


def _once_left_off(path: Reference, record: FlowRecord) -> tuple[str, ...]:
    """The end of a path that release 0.1.0 did not draw. Of a job's path in S3 it did not store that either."""
    if path.system == "gs" and path.path and is_file_name(path.path[-1]):
        return path.path[-1:]
    return location_outline(path.path, record.home.table)[len(data_set_path(path.path)) :] if record.home else ()
