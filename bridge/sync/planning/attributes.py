"""Keeps what people have put into the attributes that a source sets too: descriptions, the owner and parameters.

An ownership record has a hash of each value that its reader wrote. Any other value is taken for people's.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from bridge.atlas.limits import storable, trimmed
from bridge.atlas.stored import Json
from bridge.common.secrets import is_secret_name
from bridge.model import Level
from bridge.model.records import NOBODY
from bridge.state.digests import token
from bridge.state.ownership import Owned
from bridge.sync.planning.plan import Plan, Step

DESCRIPTION, USER_DESCRIPTION, OWNER, PARAMETERS = "description", "userDescription", "owner", "parameters"


def spare_peoples_attributes(step: Step, theirs: Sequence[Owned], plan: Plan) -> tuple[str, ...]:
    """Amends `step.differing`. Returns the hashes to record."""
    hashes = set(_hashes(step.node.attributes, step.node.level))
    if step.before is not None:
        present, by_others = step.before.attributes, {each for owned in theirs for each in owned.written}
        written = {*step.held.written, *by_others}
        _spare_descriptions(step, present, written)
        _spare_owner(step, present, written, is_adopted=not plan.held.owned and plan.held.database is None)
        _spare_parameters(step, present.get(PARAMETERS) or {}, by_others)
        # What we wrote and do not replace is still ours, also while the tag behind it cannot be read.
        untouched = present.keys() - step.differing.keys() if step.stored else ()
        staying = _hashes({name: present[name] for name in untouched}, step.node.level)
        hashes |= set(step.held.written).intersection(staying) if plan.asset.all_tags else set(step.held.written)
    return tuple(sorted(hashes))


def typed_over(present: Json, records: Sequence[Owned]) -> Json:
    """The descriptions and the owner that people have put in place of a source's."""
    written = {each for record in records for each in record.written}
    kinds = {DESCRIPTION: DESCRIPTION, "comment": DESCRIPTION, OWNER: OWNER}
    names = {name for record in records if record.written for name in record.attributes} & kinds.keys()
    return {
        name: present[name]
        for name in names
        if present.get(name) and value_hash(kinds[name], present[name]) not in written
    }


def _spare_descriptions(step: Step, present: Json, written: Collection[str]) -> None:
    """The source's description takes its place, and a typed one moves to where the UI shows people's own."""
    wanted, before = step.node.attributes, present.get(USER_DESCRIPTION) or ""
    has_room = USER_DESCRIPTION in present and not wanted.get(USER_DESCRIPTION)
    moved = before
    for name in step.node.level.description:
        text = present.get(name)
        if not text or text == wanted.get(name) or value_hash(DESCRIPTION, text) in written:
            continue
        if (masked := storable(text)) == wanted.get(name):  # An earlier release wrote it, and masked less.
            continue
        if not wanted.get(name) or not has_room:
            _keep(step, name, text)
        elif masked not in moved:
            moved = f"{moved}\n\n{masked}" if moved else masked
    if moved != before:
        step.differing[USER_DESCRIPTION] = trimmed(moved)


def _spare_owner(step: Step, present: Json, written: Collection[str], *, is_adopted: bool) -> None:
    """A steward's owner stays until the source's own changes."""
    owner, wanted = present.get(OWNER), step.node.attributes.get(OWNER)
    if owner and owner not in (wanted, NOBODY) and value_hash(OWNER, owner) not in written:
        is_known = not is_adopted and not _is_unhashed(step.held, OWNER)
        if not (wanted and is_known and value_hash(OWNER, wanted) not in step.held.written):
            _keep(step, OWNER, owner)


def _spare_parameters(step: Step, present: Json, by_others: Collection[str]) -> None:
    """Atlas replaces a map as a whole, so the keys that others have set go along."""
    if step.stored and PARAMETERS not in step.differing:
        return

    def is_foreign(key: str) -> bool:
        if _is_unhashed(step.held, PARAMETERS):
            return not is_secret_name(key)  # An earlier release may have let it through.
        return value_hash(PARAMETERS, key) not in step.held.written or value_hash(PARAMETERS, key) in by_others

    if foreign := {key: value for key, value in present.items() if is_foreign(key)}:
        step.differing[PARAMETERS] = foreign | (step.node.attributes.get(PARAMETERS) or {})
        if step.differing[PARAMETERS] == present:
            _keep(step, PARAMETERS, present)


def _keep(step: Step, name: str, value: Any) -> None:
    if step.stored:
        step.differing.pop(name, None)
    else:
        step.differing[name] = value  # A successor takes it over.


def _is_unhashed(record: Owned, name: str) -> bool:
    """Format 1 says that we set the attribute, but not to what."""
    return name in record.attributes and not record.written


def _hashes(attributes: Json, level: Level) -> Iterator[str]:
    yield from (value_hash(DESCRIPTION, attributes[name]) for name in level.description if attributes.get(name))
    yield from [value_hash(OWNER, attributes[OWNER])] if attributes.get(OWNER) else ()
    yield from (value_hash(PARAMETERS, key) for key in attributes.get(PARAMETERS) or ())


def value_hash(kind: str, value: str) -> str:
    return token(kind, value)[-8:]
