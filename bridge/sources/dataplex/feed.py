"""Messages of the catalog's change feed. They name an entry; what changed in it is found by reading it again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bridge.sources.dataplex.catalog import Group, split_entry_name
from bridge.sources.shared.google.names import QualifiedName


class Change(NamedTuple):
    group: Group  # Its project may be a number.
    entry_id: str  # In Google's own groups this may be an internal id that no call accepts.
    name: QualifiedName | None


def change_in(event: Mapping[str, Any]) -> Change | None:
    entry = split_entry_name(str(event.get("entryName", "")))
    # The documentation has the first spelling, and captured messages the second.
    name = event.get("fullyQualifiedName") or event.get("fullQualifiedName") or ""
    return Change(*entry, QualifiedName.parse(str(name))) if entry else None
