"""What became of one table or database, for the work that follows its write."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from bridge.atlas.stored import Stored
from bridge.model.records import NOTHING


class Outcome(NamedTuple):
    guid: str | None  # It is None if a dry run would create the entity.
    group: Mapping[str, Any]  # Our business metadata as it was read, which is empty for a new entity.
    type: str | None = None  # Of the entity that was found, which may be a hook's subtype.
    stored: Stored | None = None  # The entity before the write, with its members, if it had to be read in full.
    changed: bool = False
    only_annotated: bool = False  # No more than its annotations, or those of its members, have changed.
    is_new: bool = False  # It has just been created, and had no predecessor.
    # In a dry run, the guid that each column would have, by name and in order. That of a new column is None.
    planned_columns: Mapping[str, str | None] | None = None
    # And by column, or "" for the table, the classifications that would propagate from it, with its qualified name.
    planned_origins: Mapping[str, Mapping[str, str]] = NOTHING
