"""The temporary names under which entities are parked during a rename or a merge."""

import re

from bridge.atlas.stored import Stored, Summary
from bridge.model.spelling import respelled
from bridge.state import format_1

_MARKER = "~parked"
_PARKING = re.compile(_MARKER + r"[0-9a-f]{8}(?=(@[^@]*)?\Z)")


def parked(name: str, guid: str) -> str:
    """For an entity that is about to take this name, or has given it up. The guid keeps parked entities apart.

    The namespace stays as it is: it picks Ranger's service, and tagsync drops what it has no service for.
    """
    name, marker = true_name(name), _MARKER + guid[:8]
    stem, at, namespace = name.rpartition("@")
    return stem + marker + at + namespace if at else name + marker


def true_name(qualified_name: str) -> str:
    if "~" not in qualified_name and "#" not in qualified_name:
        return qualified_name
    return format_1.PARKING.sub(r"\1", _PARKING.sub("", qualified_name))


def due_name(entity: Stored | Summary) -> str:
    """The name that it has once it is neither parked nor in an earlier spelling."""
    return respelled(entity.type, true_name(entity.qualified_name))


def is_parked(qualified_name: str) -> bool:
    return true_name(qualified_name) != qualified_name
