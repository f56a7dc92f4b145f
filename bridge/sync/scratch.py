"""Leaves out the tables that a tool makes for one build, and keeps the real ones that are named like them."""

import time
from collections.abc import Sequence

from bridge.model import PARAMETER, Table, Unreadable
from bridge.sync.parts import SourceParts


def without_short_lived(
    parts: SourceParts, database: str, items: Sequence[Table | Unreadable]
) -> Sequence[Table | Unreadable]:
    """A table with a scratch name is real if it is in Atlas already, has lasted, or has a tag of its own."""
    source, shape, settings = parts.source, parts.shape, parts.run.config.lineage
    suspects = [item.name for item in items if not shape.is_nested and settings.is_scratch(item.name)]
    if not suspects:
        return items
    names = {name: source.naming.qualified_name(database, name) for name in suspects}
    held = parts.lookup.named((shape.table_level(table).type, name) for table, name in names.items())

    def is_real(item: Table | Unreadable) -> bool:
        if (entity := held.get(names[item.name])) and entity.group.get("catalog"):
            return True
        if isinstance(item, Unreadable):  # Lake Formation answers "denied" for a table that has just been dropped.
            return False
        effective = (*item.tags, *(tag for column in item.columns for tag in column.tags))
        is_tagged = any(tag.kind != PARAMETER and tag not in item.inherited for tag in effective)
        return is_tagged or (settings.without_run_ids(item.name) == item.name and _has_lasted(parts, item))

    # A build renames the live table to its backup name. By its id, the backup would take the live table's entity along.
    return [
        item._replace(stable_id=None) if item.name in names and isinstance(item, Table) else item
        for item in items
        if item.name not in names or is_real(item)
    ]


def _has_lasted(parts: SourceParts, table: Table) -> bool:
    """A table whose age is unknown has."""
    created = table.attributes.get("createTime") or table.existed_at or 0
    return bool(time.time() - created / 1000 >= parts.run.config.deletes.after.total_seconds())
