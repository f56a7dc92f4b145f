"""Cursors that hold a position for each workgroup, project or prefix."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

Position = TypeVar("Position")


def positions_in(cursor: str | None, convert: Callable[[Any], Position]) -> dict[str, Position]:
    """A cursor that someone has edited in Atlas counts as none, which only costs reading again."""
    try:
        return {name: convert(position) for name, position in json.loads(cursor or "{}").items()}
    except (ValueError, TypeError, AttributeError, OverflowError):
        return {}
