"""Repairs the classifications that were damaged as the first of a new Atlas: see `bridge.atlas.first_use`.

It can only ever happen once to an Atlas, so one full run looks at all of it and then leaves a note there.
"""

from collections.abc import Iterator
from dataclasses import replace

from bridge.atlas import claims, runs, writing
from bridge.atlas.reading import Depth, by_guid, by_name, search
from bridge.atlas.stored import Json, Stored
from bridge.model import Scope
from bridge.sync.context import Run

NOTE = "first classifications checked"


def repair_first_classifications(run: Run, source: str, *, has_written: bool) -> list[Stored]:
    """Returns the tables and databases that have to be compared again, since their propagation may be wrong."""
    if by_name(run.client, runs.RUN, [NOTE]):
        return []
    if has_written:
        run.search.catch_up()
    query = {"typeName": "Referenceable", "classification": "_CLASSIFIED", "includeClassificationAttributes": True}
    seen, guids = 0, []
    for header in search(run.client, query | {"excludeDeletedEntities": True}):
        seen += 1
        if _damaged(header):
            guids.append(header["guid"])
    owners = {owner.guid: owner for guid in guids for owner in _repair(run, source, guid)}
    # An Atlas with no classification has its first ones still to come. And an unchanged run writes nothing.
    if seen and (has_written or owners):
        writing.upsert(run.client, [{"typeName": runs.RUN, "attributes": {"qualifiedName": NOTE}}])
    return list(owners.values())


def _damaged(entity: Json) -> list[Json]:
    return [each for each in entity.get("classifications") or () if not each.get("entityGuid")]


def _repair(run: Run, source: str, guid: str) -> Iterator[Stored]:
    """Atlas cannot mend one in place. The claim is voided first, so that the next run restores it if this one dies."""
    for entity in by_guid(run.client, [guid], Depth.LINKS):
        ends = entity.raw["relationshipAttributes"].values()
        parents = by_guid(run.client, (end["guid"] for end in ends if isinstance(end, dict)))
        owner = next((each for each in (entity, *parents) if claims.readers_in(each.group)), entity)
        held = claims.claims_in(owner.group)
        ours = {mark for claim in held.values() for record in claim.applied.values() for mark in record.marks}
        # The others are copies, which go with the one that they came from, or are not ours to remove.
        damaged = [
            each
            for each in _damaged(entity.raw)
            if f"tag:{each['typeName']}" in ours and _is_attached(run, guid, each["typeName"])
        ]
        if not damaged:
            return
        voided = {reader: replace(claim, turn=claims.new_turn()).encode() for reader, claim in held.items()}
        writing.set_group(run.client, owner.guid, voided)
        claim = next(iter(held.values()))
        scope = Scope(source, claim.database, claim.table, exact=True)
        run.propagation.expect(scope, [guid])
        for each in damaged:
            writing.remove_classification(run.client, guid, each["typeName"])
            writing.add_classification(run.client, [guid], each)
            run.count("classifications_repaired")
        yield owner


def _is_attached(run: Run, guid: str, name: str) -> bool:
    """Without its entity, only Atlas can tell a classification from a copy: it refuses to update a copy."""
    (entity,) = by_guid(run.client, [guid])
    if name in entity.classifications:
        return False
    with writing.tolerating(*writing.NOT_ATTACHED):
        writing.update_classifications(run.client, guid, [{"typeName": name}])
        return True
    return False
