"""Hands a deleted table's annotations and people's work on to the table that a hook has created in its place."""

from collections.abc import Mapping
from dataclasses import replace

from bridge.atlas import writing
from bridge.atlas.annotations import annotation_on, peoples_work
from bridge.atlas.client import AtlasClient
from bridge.atlas.glossary import Glossary
from bridge.atlas.reading import reread
from bridge.atlas.stored import Stored
from bridge.context.run import Run
from bridge.model import Naming, Shape
from bridge.state.duplicates import take_over
from bridge.state.ownership import Owned, Ownership, new_lock, ownerships_in
from bridge.state.store import write_group
from bridge.sync.planning.attributes import OWNER, typed_over
from bridge.sync.planning.matching import members_of
from bridge.sync.planning.plan import Policy


def adopt(
    run: Run, policy: Policy, found: Mapping[str, Stored], predecessors: Mapping[str, Stored]
) -> dict[str, Stored]:
    """Both are by qualified name. Returns the hook's tables as they are afterwards."""
    for name, predecessor in predecessors.items():
        _succeed(run.client, run.glossary, found[name], predecessor, policy.shape, policy.naming)
    return {name: reread(run.client, found[name], policy.shape.member_links) for name in predecessors}


def _succeed(
    client: AtlasClient, glossary: Glossary, table: Stored, predecessor: Stored, shape: Shape, naming: Naming
) -> None:
    """Safe to repeat. The records go first, so that the cloud tags that come along never count as people's."""
    earlier = ownerships_in(predecessor.group)
    pins = max(earlier.values(), key=lambda ownership: len(ownership.left_behind), default=Ownership())
    old = {"": predecessor} | {m.key: m.stored for m in reversed(members_of(predecessor, shape, naming, pins))}
    new = {"": table} | {m.key: m.stored for m in members_of(table, shape, naming, Ownership()) if m.live}
    inherited = {
        reader: _inherited(ownership, old, new, glossary, client.clock.now())
        for reader, ownership in earlier.items()
        if not table.group.get(reader)
    }
    if inherited:
        write_group(client, table.guid, {reader: ownership.encode() for reader, ownership in inherited.items()})
    for key in old.keys() & new.keys():
        records = [ownership.record_of(key, old[key]) for ownership in earlier.values()]
        for name, value in typed_over(old[key].attributes, records).items():
            writing.set_attribute(client, new[key].guid, name, value)
        ours = {name for record in records for name in record.attributes}
        if peoples_work(old[key], (), ours, {}):
            take_over(client, new[key].guid, old[key], ours)


def _inherited(
    ownership: Ownership, old: Mapping[str, Stored], new: Mapping[str, Stored], glossary: Glossary, now: float
) -> Ownership:
    """The new entities' attributes are the hook's, and the annotations that they have already are people's."""
    owned = dict(ownership.owned)
    for key, entity in new.items():
        record = ownership.record_of(key, old[key]) if key in old else Owned()
        annotations = record.annotations
        glossary.look_up_terms_among(annotations)
        owned[key] = Owned(
            annotations={
                name: annotations[name] for name in annotations if not annotation_on(entity, name, glossary.guids)
            },
            # A steward's owner goes on until the source's changes, while the hook's gives way at once.
            written=record.written if key in old and OWNER in typed_over(old[key].attributes, [record]) else (),
        )
    left_behind = {**ownership.left_behind, **{entity.guid: key for key, entity in old.items() if key not in new}}
    return replace(
        ownership,
        owned=owned,
        ids={},
        renaming={},
        pinned={},
        rebuilt_at=now,
        left_behind=left_behind,
        lineage="",  # None has been drawn for the new table.
        revision=None,
        lock=new_lock(),
    )
