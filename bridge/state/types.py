"""The types that only atlas-bridge writes: its business metadata group, and those of lineage and runs."""

from collections.abc import Iterable

from bridge.atlas import typedefs
from bridge.atlas.stored import GROUP, Json
from bridge.state.digests import token
from bridge.state.group import SHARED_ATTRIBUTES, reader_attributes

PROCESS = "atlas_bridge_process"
COLUMN_PROCESS = "atlas_bridge_column_process"
RECORD = "atlas_bridge_flow"
RUN = "atlas_bridge_run"

# A process names its record in `flow`.
LINEAGE_TYPES = (
    typedefs.entity(PROCESS, "Process", dict.fromkeys(("operation", "queryText", "lastRun", "flow"), "string")),
    typedefs.entity(COLUMN_PROCESS, "Process", {"operation": "string", "masked": "boolean", "flow": "string"}),
    typedefs.entity(RECORD, "Referenceable", dict.fromkeys(("content", "watcher", "mentions", "storedAt"), "string")),
)
RUN_TYPE = typedefs.definition(
    "ENTITY",
    RUN,
    map(
        typedefs.attribute,
        ("beacon", "namespaceKey", "unverified", "checkedUntil", "checkedEdits", "syncKey", "lastSync", "signs"),
    ),
    superTypes=["Referenceable", "__internal"],
)


def marker(namespace: str) -> Json:
    """Inline on each new path, process and record, so that one search finds any that racing writers created twice."""
    return {"businessAttributes": {GROUP: {"lineage": token(namespace)}}}


def our_group(readers: Iterable[str]) -> Json:
    attributes = dict(SHARED_ATTRIBUTES)
    for reader in readers:
        attributes.update(reader_attributes(reader))
    description = "atlas-bridge keeps its sync state here. Do not edit or delete it."
    return {**typedefs.metadata_group(GROUP, attributes), "description": description}
