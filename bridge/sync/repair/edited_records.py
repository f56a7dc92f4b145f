"""Restores, from the audit log, the ownership records that someone has edited or removed in Atlas.

A fingerprint names the lock of its write, which proves that a logged record is the one that was lost. `forget` removes
the fingerprint too, so what it has released is never taken back.
"""

from contextlib import suppress

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.stored import GROUP, Stored
from bridge.state.group import FINGERPRINT, Group
from bridge.state.locks import finished_lock
from bridge.state.ownership import Ownership, ownership_if_readable
from bridge.state.store import write_group
from bridge.sync.repair.lost_ownership import group_writes


def restore_records(client: AtlasClient, entity: Stored, *, dry_run: bool) -> list[str]:
    """Returns the readers whose records it has put back, in `entity` too."""
    group = entity.group
    readers = [name.removesuffix(FINGERPRINT) for name in group if name.endswith(FINGERPRINT) and group[name]]
    restored = {}
    if damaged := [reader for reader in readers if _is_lost(group, reader)]:
        with suppress(AtlasError):  # Without the log, the message about the record names another remedy.
            written = [values for _, values in group_writes(client, entity.guid)]
            for reader in damaged:
                last = next((values for values in reversed(written) if _lock_of(values, reader)), None)
                if last and _lock_of(last, reader) == finished_lock(group, reader):
                    restored[reader] = last[reader]
    if restored:
        if entity.active and not dry_run:
            write_group(client, entity.guid, restored)
        entity.business_metadata[GROUP] = group | restored
    return sorted(restored)


def _is_lost(group: Group, reader: str) -> bool:
    """A record of format 1 has no lock, and is sound all the same."""
    record = ownership_if_readable(group, reader)
    return not record.lock and record == Ownership()


def _lock_of(group: Group, reader: str) -> str:
    return ownership_if_readable(group, reader).lock
