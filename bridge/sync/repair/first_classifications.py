"""Repairs the classifications that were damaged as the first of a new Atlas: see `bridge.atlas.first_use`.

It can only ever happen once to an Atlas, so one full run looks at all of it and then leaves a note there.
"""

from collections.abc import Iterator
from dataclasses import replace

from bridge.atlas import writing
from bridge.atlas.annotations import unchanged
from bridge.atlas.reading import IS_CLASSIFIED, Depth, by_guid, by_name, search
from bridge.atlas.stored import Json, Stored
from bridge.context.run import Run
from bridge.model import Scope
from bridge.state.group import readers_in
from bridge.state.ownership import new_lock, ownerships_in
from bridge.state.store import write_group
from bridge.state.types import RUN

NOTE = "first classifications checked"


def are_checked(run: Run) -> bool:
    return bool(by_name(run.client, RUN, [NOTE]))


def repair_first_classifications(run: Run, source: str) -> list[Stored]:
    """Returns the tables and databases that have to be compared again, since their propagation may be wrong."""
    if run.has_written:
        run.search.catch_up()
    query = {"typeName": "Referenceable", "entityFilters": IS_CLASSIFIED, "includeClassificationAttributes": True}
    seen, guids = 0, []
    for header in search(run.client, query | {"excludeDeletedEntities": True}):
        seen += 1
        if _damaged(header):
            guids.append(header["guid"])
    owners = {owner.guid: owner for guid in guids for owner in _repair(run, source, guid)}
    # An Atlas with no classification has its first ones still to come. And an unchanged run writes nothing.
    if seen and (run.has_written or owners):
        writing.upsert(run.client, [{"typeName": RUN, "attributes": {"qualifiedName": NOTE}}])
    return list(owners.values())


def _damaged(entity: Json) -> list[Json]:
    return [each for each in entity.get("classifications") or () if not each.get("entityGuid")]


def _repair(run: Run, source: str, guid: str) -> Iterator[Stored]:
    """Atlas cannot mend one in place. The fingerprint is voided first, so a killed run's job is finished later."""
    for entity in by_guid(run.client, [guid], Depth.LINKS):
        ends = entity.raw["relationshipAttributes"].values()
        parents = by_guid(run.client, (end["guid"] for end in ends if isinstance(end, dict)))
        owner = next((each for each in (entity, *parents) if readers_in(each.group)), entity)
        held = ownerships_in(owner.group)
        ours = {
            annotation
            for ownership in held.values()
            for record in ownership.owned.values()
            for annotation in record.annotations
        }
        # The others are copies, which go with the one that they came from, or are not ours to remove.
        damaged = [
            each for each in _damaged(entity.raw) if f"tag:{each['typeName']}" in ours and _is_attached(run, guid, each)
        ]
        if not damaged:
            return
        voided = {reader: replace(ownership, lock=new_lock()).encode() for reader, ownership in held.items()}
        write_group(run.client, owner.guid, voided)
        ownership = next(iter(held.values()))
        scope = Scope(source, ownership.database, ownership.table, exact=True)
        run.propagation.expect(scope, [guid])
        for each in damaged:
            writing.remove_classification(run.client, guid, each["typeName"])
            # A damaged one reads as propagating, which would pass for a steward's choice. The rules decide next.
            writing.add_classification(run.client, [guid], each | {"propagate": False})
            run.count("classifications_repaired")
        yield owner


def _is_attached(run: Run, guid: str, held: Json) -> bool:
    """Without its entity, only Atlas can tell a classification from a copy: it refuses to update a copy."""
    (entity,) = by_guid(run.client, [guid])
    if held["typeName"] in entity.classifications:
        return False
    with writing.tolerating(*writing.NOT_ATTACHED):
        writing.update_classifications(run.client, guid, [unchanged(held)])
        return True
    return False
