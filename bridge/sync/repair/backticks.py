"""Unites what the first release wrote in backticks with the twin that a hook has written under the bare name.

Twins that are both live under one parent need nothing from here: they are merged as any duplicates are.
"""

from collections.abc import Mapping

from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import Depth, holders
from bridge.atlas.stored import Stored, Summary
from bridge.model.spelling import respelled
from bridge.state.duplicates import take_over
from bridge.state.group import FORMAT
from bridge.state.store import write_group


def with_twins(client: AtlasClient, type_name: str, found: Mapping[str, Stored]) -> list[Summary]:
    """Of the entities that were found by name, those in backticks that have a live twin, and these twins."""
    quoted = {name: entity for name, entity in found.items() if entity.qualified_name != name}
    twins = [twin for twin in holders(client, type_name, quoted, Depth.BARE) if twin.active]
    return [entity.summary for twin in twins for entity in (quoted[twin.qualified_name], twin)]


def hand_on_to_twins(client: AtlasClient, table: Stored) -> bool:
    """A hook that lists a table's columns deletes ours as it creates the twin. Returns whether there was such a one."""
    live = {member.qualified_name: member for member in table.members.values() if member.active}
    handed_on = False
    for member in table.members.values():
        twin = live.get(name := respelled(member.type, member.qualified_name))
        if twin and name != member.qualified_name and twin.created == member.updated and not member.group:
            take_over(client, twin.guid, member)
            write_group(client, member.guid, {"format": str(FORMAT)})  # So that it is done only once.
            handed_on = True
    return handed_on
