"""Keeps the records in a claim with their columns, as these are renamed, dropped and succeeded. It does no I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bridge.atlas.claims import DELETED, Applied, Claim
from bridge.atlas.mapping import Asset, member_key
from bridge.atlas.marks import mark_on
from bridge.atlas.stored import Stored
from bridge.model import Naming
from bridge.sync.matching import Member, Pairing, last_deleted


def with_records(claim: Claim, head: Stored, members: Iterable[Member], records: Mapping[str, Applied]) -> Claim:
    """Add records that are given by guid."""
    applied = dict(claim.applied)
    for key, entity in [("", head), *((member.key, member.stored) for member in members)]:
        if entity.guid in records:
            place = key if entity.active or not key else DELETED + entity.guid
            applied[place] = claim.record_of(key, entity) | records[entity.guid]
    return replace(claim, applied=applied)


def records_of_absent(claim: Claim, pairing: Pairing) -> dict[str, Applied]:
    """All but the renamed. A dropped column's record later tells our marks on it from people's, should it come back."""
    moved = {member.key for key, member in pairing.same.items() if member.key != key}
    records = {key: applied for key, applied in claim.applied.items() if key not in moved}
    for key, (last, *_) in pairing.displaced.items():
        records[DELETED + last.stored.guid] = claim.record_of(key, last.stored, leaving=True)
    return records


def records_of_namesakes(claim: Claim, pairing: Pairing, term_guids: Mapping[str, str]) -> dict[str, Applied]:
    """For a deleted duplicate with our marks: the record under its key will change with the live member."""
    live = {member.key for member in pairing.members if member.live}
    records = {}
    for key, member in last_deleted(pairing.members).items():
        record = claim.record_of(key, member.stored)
        if key in live and any(mark_on(member.stored, mark, term_guids) for mark in record.marks):
            records[DELETED + member.stored.guid] = record
    return records


def without_spent(records: Mapping[str, Applied], pairing: Pairing, behind: Iterable[str]) -> dict[str, Applied]:
    """Leave out the records of deleted members that nothing can succeed any more. `behind` are guids."""
    reachable = {*behind, *(member.stored.guid for member in pairing.members if member.listed)}
    older = (member for members in pairing.displaced.values() for member in members[1:])
    reachable -= {member.stored.guid for member in (*older, *pairing.same.values())}
    needed = {DELETED + guid for guid in reachable}
    return {key: record for key, record in records.items() if key in needed or not key.startswith(DELETED)}


def left_behind(claim: Claim, asset: Asset, pairing: Pairing, naming: Naming) -> dict[str, str]:
    """The keys, by guid, of the members that the table will not list, or not under a name that tells their key."""
    latest = {member.key: member for member in reversed(pairing.members)}
    kept = {member.stored.guid for member in pairing.same.values()}
    found = {guid: key for guid, key in claim.left_behind.items() if key not in latest}
    for key, member in latest.items():
        is_evident = member.listed and key == member_key(naming, asset.qualified_name, member.stored.qualified_name)
        if not is_evident and member.stored.guid not in kept:
            found[member.stored.guid] = key
    return found


def following_renames(claim: Claim, pairing: Pairing) -> Claim:
    """Another reader's claim, as it has to be once our renames are made."""
    renamed = {key: member for key, member in (pairing.former | pairing.same).items() if member.key != key}
    if not renamed:
        return claim
    touched = {*renamed, *(member.key for member in renamed.values())}
    applied = {key: record for key, record in records_of_absent(claim, pairing).items() if key not in touched}
    applied |= {key: claim.record_of(member.key, member.stored) for key, member in renamed.items()}
    ids = {key: stable_id for key, stable_id in claim.ids.items() if key not in touched}
    ids |= {key: claim.ids[member.key] for key, member in renamed.items() if member.key in claim.ids}
    renaming = {**claim.renaming, **{member.stored.guid: key for key, member in renamed.items()}}
    return replace(claim, applied=non_empty(applied), ids=ids, renaming=renaming)


def non_empty(records: Mapping[str, Applied]) -> dict[str, Applied]:
    return {key: record for key, record in records.items() if record != Applied()}
