"""Keeps the entries of an ownership record with their columns, as these are renamed, dropped and succeeded."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bridge.atlas.annotations import annotation_on
from bridge.atlas.stored import Stored
from bridge.model import Naming
from bridge.state.ownership import DELETED, Owned, Ownership
from bridge.sync.planning.mapping import Asset
from bridge.sync.planning.matching import Member, Pairing, last_deleted
from bridge.sync.planning.plan import Plan, Policy

FORMER_NAMES_KEPT = 3


def with_ownership(plan: Plan, policy: Policy) -> Plan:
    """The plan with the records that its write stores. They depend on what the guard has withheld."""
    asset, held, pairing = plan.asset, plan.held, plan.pairing
    owned = {step.node.key: step.owned for step in plan.steps}
    absent = _records_of_namesakes(held, pairing, policy.term_guids) | _records_of_absent(held, pairing)
    still_behind = {guid: key for guid, key in plan.left_behind.items() if key not in owned}
    staying = {member.key for member in plan.staying if held.incarnation == asset.incarnation} | asset.unread.keys()
    ids = {key: stable_id for key, stable_id in held.ids.items() if key in staying}
    former = [place for place in held.places if plan.stored and place != (asset.database, asset.table)]
    # An excerpt has none of the deleted members, so it cannot tell which records are spent.
    records = _non_empty((absent if asset.whole else _without_spent(absent, pairing, still_behind)) | owned)
    present = {*owned, *asset.unread, *(member.key for member in plan.staying)}
    final = Ownership(
        asset.database,
        asset.table,
        owned=records,
        ids=ids | {node.key: node.stable_id for node in asset.members if node.stable_id},
        pinned={guid: key for guid, key in held.pinned.items() if key in asset.unread},
        sections=asset.sections,
        incarnation=asset.incarnation,
        rebuilt_at=plan.rebuilt_at,
        renamed_at=plan.renamed_at,
        inherited=_inherited(plan),
        dropped=tuple(sorted(key for key in records.keys() - present if not key.startswith(DELETED))),
        written_at=policy.now,
        grace_since={
            each.annotation: each.since for each in (*plan.in_grace, *plan.withheld) if each.since is not None
        },
        former=tuple(former[:FORMER_NAMES_KEPT]),
        left_behind=still_behind,
        lineage=asset.lineage,
        revision=_known_revision(plan) if plan.withheld or plan.hidden else asset.revision,
    )
    return replace(plan, final=final, interim=_interim(plan, final, absent))


def _interim(plan: Plan, final: Ownership, absent: dict[str, Owned]) -> Ownership:
    return replace(
        final,
        owned=_non_empty(absent | {step.node.key: step.held | step.owned for step in plan.steps}),
        renaming=_renaming(plan.held, plan.pairing, final.ids),
        left_behind=plan.left_behind,
        revision=_known_revision(plan),
    )


def _inherited(plan: Plan) -> tuple[str, ...]:
    """A database's tag counts as inherited for as long as its classification stays on the table."""
    staying = {origin for each in (*plan.withheld, *plan.in_grace) if not each.key for origin in each.origins}
    return tuple(sorted({*plan.asset.inherited, *staying.intersection(plan.held.inherited)}))


def _known_revision(plan: Plan) -> str | None:
    """A new revision is recorded only once the columns that it dropped are gone."""
    return plan.asset.revision if plan.asset.revision == plan.held.revision else None


def _renaming(held: Ownership, pairing: Pairing, ids: Mapping[str, str]) -> dict[str, str]:
    """What the next run needs if this one is killed, or if another writer renames columns meanwhile."""
    return {
        member.stored.guid: key
        for key, member in (pairing.former | pairing.same).items()
        if member.key != key or member.stored.guid in held.renaming or (member.live and key in ids)
    }


def with_records(
    ownership: Ownership, head: Stored, members: Iterable[Member], records: Mapping[str, Owned]
) -> Ownership:
    """Add records that are given by guid."""
    owned = dict(ownership.owned)
    for key, entity in [("", head), *((member.key, member.stored) for member in members)]:
        if entity.guid in records:
            place = key if entity.active or not key else DELETED + entity.guid
            owned[place] = ownership.record_of(key, entity) | records[entity.guid]
    return replace(ownership, owned=owned)


def _records_of_absent(ownership: Ownership, pairing: Pairing) -> dict[str, Owned]:
    """A dropped column keeps its record, which tells our annotations from people's if the column returns."""
    moved = {member.key for key, member in pairing.same.items() if member.key != key}
    records = {key: owned for key, owned in ownership.owned.items() if key not in moved}
    for key, (last, *_) in pairing.displaced.items():
        records[DELETED + last.stored.guid] = ownership.record_of(key, last.stored, leaving=True)
    return records


def _records_of_namesakes(ownership: Ownership, pairing: Pairing, term_guids: Mapping[str, str]) -> dict[str, Owned]:
    """For a deleted duplicate with our annotations: the record under its key will change with the live member."""
    live = {member.key for member in pairing.members if member.live}
    records = {}
    for key, member in last_deleted(pairing.members).items():
        record = ownership.record_of(key, member.stored)
        if key in live and any(
            annotation_on(member.stored, annotation, term_guids) for annotation in record.annotations
        ):
            records[DELETED + member.stored.guid] = record
    return records


def _without_spent(records: Mapping[str, Owned], pairing: Pairing, behind: Iterable[str]) -> dict[str, Owned]:
    """Leave out the records of deleted members that nothing can succeed any more. `behind` are guids."""
    reachable = {*behind, *(member.stored.guid for member in pairing.members if member.listed)}
    older = (member for members in pairing.displaced.values() for member in members[1:])
    reachable -= {member.stored.guid for member in (*older, *pairing.same.values())}
    needed = {DELETED + guid for guid in reachable}
    return {key: record for key, record in records.items() if key in needed or not key.startswith(DELETED)}


def left_behind(ownership: Ownership, asset: Asset, pairing: Pairing, naming: Naming) -> dict[str, str]:
    """The keys, by guid, of the members that the table will not list, or not under a name that tells their key."""
    latest = {member.key: member for member in reversed(pairing.members)}
    kept = {member.stored.guid for member in pairing.same.values()}
    found = {guid: key for guid, key in ownership.left_behind.items() if key not in latest}
    for key, member in latest.items():
        is_evident = member.listed and key == naming.member_key(asset.qualified_name, member.stored.qualified_name)
        if not is_evident and member.stored.guid not in kept:
            found[member.stored.guid] = key
    return found


def following_renames(ownership: Ownership, pairing: Pairing) -> Ownership:
    """Another reader's ownership, as it has to be once our renames are made."""
    renamed = {key: member for key, member in (pairing.former | pairing.same).items() if member.key != key}
    if not renamed:
        return ownership
    touched = {*renamed, *(member.key for member in renamed.values())}
    owned = {key: record for key, record in _records_of_absent(ownership, pairing).items() if key not in touched}
    owned |= {key: ownership.record_of(member.key, member.stored) for key, member in renamed.items()}
    ids = {key: stable_id for key, stable_id in ownership.ids.items() if key not in touched}
    ids |= {key: ownership.ids[member.key] for key, member in renamed.items() if member.key in ownership.ids}
    renaming = {**ownership.renaming, **{member.stored.guid: key for key, member in renamed.items()}}
    return replace(ownership, owned=_non_empty(owned), ids=ids, renaming=renaming)


def _non_empty(records: Mapping[str, Owned]) -> dict[str, Owned]:
    return {key: record for key, record in records.items() if record != Owned()}
