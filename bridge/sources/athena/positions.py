"""An Athena source's cursor: how far each workgroup's history, and Glue's lineage table, have been read."""

import json
import time
from typing import NamedTuple

from bridge.model import Cursor
from bridge.sources.shared.cursors import positions_in

LINEAGE_TABLE = "lineage table"  # No workgroup has a space in its name.
_UNFINISHED = " unfinished"
_DAY_SECONDS = 86400


class Unfinished(NamedTuple):
    """A reading that has not yet got back to the mark. Athena lists the newest query first."""

    token: str  # Of its next page.
    mark: float  # What the mark becomes once it is finished.


class Positions:
    def __init__(self, cursor: str | None) -> None:
        stored = positions_in(cursor, lambda position: position)
        # For each workgroup, the submission time up to which every write has been seen.
        self.marks: dict[str, float] = {}
        self.unfinished: dict[str, Unfinished] = {}
        for name, position in stored.items():
            match position:
                case float(mark) | int(mark) if _is_time(mark):
                    self.marks[name] = float(mark)
                case [str(token), float(mark)] if _is_time(mark):
                    self.unfinished[name.removesuffix(_UNFINISHED)] = Unfinished(token, mark)

    def cursor(self) -> Cursor:
        unfinished = {name + _UNFINISHED: position for name, position in self.unfinished.items()}
        return Cursor(json.dumps({**dict(sorted(self.marks.items())), **unfinished}, separators=(",", ":")))


def _is_time(mark: float) -> bool:
    return 0 < mark < time.time() + _DAY_SECONDS
