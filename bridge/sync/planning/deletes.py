"""Decides what becomes of the tables and databases that a source says are gone: each is flagged, and later deleted."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from bridge.atlas.stored import PROCESS_SIDES, Stored
from bridge.model import Scope
from bridge.state.group import missing_since
from bridge.sync.planning.plan import Policy


class DeletePlan(NamedTuple):
    to_flag: dict[Scope, Stored]  # These get `missing_since`.
    due: dict[Scope, Stored]  # Their grace period is over. Children come before their parents.


def plan_deletes(gone: Mapping[Scope, Stored], policy: Policy, leaving: Collection[str]) -> DeletePlan:
    """`leaving` has the guids of the tables that earlier plans delete."""
    since = {scope: missing_since(entity.group) for scope, entity in gone.items()}
    to_flag = {scope: entity for scope, entity in gone.items() if policy.grace and not since[scope]}
    link, due, leaving = policy.shape.table.link, {}, set(leaving)
    for scope, entity in sorted(gone.items(), key=lambda item: -len(item[0].table or "")):
        # A container stays for its live children, and a folder also for the lineage that runs through it.
        ties = [link.down, *PROCESS_SIDES] if link and (scope.table is None or policy.shape.is_nested) else []
        is_needed = any(end["guid"] not in leaving for tie in ties for end in entity.related(tie))
        if policy.now - (since[scope] or policy.now) >= policy.grace and not is_needed:
            leaving.add(entity.guid)
            due[scope] = entity
    return DeletePlan(to_flag, due)
