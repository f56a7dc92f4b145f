"""Losses that were too many to be believed are noted on their tables, so that no smaller run carries them out."""

import json
from collections.abc import Collection, Iterable, Sequence

from bridge.state.group import HELD, Group
from bridge.sync.planning.losses import Loss

HELD_EARLIER = "an earlier run held this, because it would have removed too much at once"


def recalled(losses: Iterable[Loss], group: Group, reader: str) -> list[Loss]:
    """The losses of one table or database, of which those that are noted in its group must wait."""
    note = group.get(reader + HELD) or ""
    return [loss._replace(doubt=HELD_EARLIER) if json.dumps(loss.annotation) in note else loss for loss in losses]


def note_of(losses: Sequence[Loss], held: Collection[Loss], reader: str) -> dict[str, str]:
    """What to store in the group, if anything. A loss that waits for a reason of its own ends with that reason."""
    new = {loss.annotation for loss in losses if loss in held and not loss.always_waits}
    earlier = {loss.annotation for loss in losses if loss.doubt == HELD_EARLIER}
    return {reader + HELD: json.dumps(sorted(new | earlier))} if new else {}
