"""Which part of which source a run is about."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from bridge.common.errors import ConfigError

MAX_SCOPE_LENGTH = 4096


def matches(pattern: str, name: str) -> bool:
    """A glob match in any letter case. A name also matches itself, whatever it holds."""
    pattern, name = pattern.lower(), name.lower()
    return pattern == name or fnmatchcase(name, pattern)


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


class Scope(NamedTuple):
    """`source[/database[/table[/column]]]`. What people type is matched as globs; what events name is `exact`."""

    source: str
    database: str | None = None
    table: str | None = None
    column: str | None = None
    exact: bool = False
    # In place of tables, read lineage: these queries or jobs, or with an empty tuple whatever is new.
    runs: tuple[str, ...] | None = None
    hint: str = ""  # What else its event told, such as which date shard changed. Only its source understands it.

    @classmethod
    def parse(cls, text: str) -> "Scope":
        """A slash inside a name is written %2F."""
        parts = text.strip().removesuffix("/").split("/")
        if len(text) > MAX_SCOPE_LENGTH or len(parts) > 4 or not all(parts):
            raise ConfigError(
                f"{text[:200]!r} is not a scope. Write source[/database[/table[/column]]], with %2F for a / in a name."
            )
        source, database, table, column = [*map(unquote, parts), None, None, None][:4]
        return cls(source or "", database, table, column)

    @property
    def is_whole_source(self) -> bool:
        return self.database is None and self.runs is None

    def names_source(self, key: str) -> bool:
        """A key that is typed alone also names the sources that were discovered through it, which are `KEY:NAME`."""
        is_alone = self.is_whole_source and not self.exact
        return matches(self.source, key) or (is_alone and matches(self.source, key.partition(":")[0]))

    def admits(self, database: str, table: str | None = None) -> bool:
        """Whether the database, or the table in it, is in this scope or holds something that is."""
        return self._admits(self.database, database) and (table is None or self._admits(self.table, table))

    def _admits(self, pattern: str | None, name: str) -> bool:
        return pattern is None or (pattern == name if self.exact else matches(pattern, name))

    def __str__(self) -> str:
        parts = (self.source, self.database, self.table, self.column)
        return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts if part is not None)


def is_included(include: Sequence[str], exclude: Sequence[str], database: str, table: str | None = None) -> bool:
    """Apply a source's `database` and `database/table` patterns. An empty `include` includes everything."""

    def hit(pattern: str, for_database: bool) -> bool:
        database_pattern, _, table_pattern = pattern.partition("/")
        if not matches(database_pattern, database):
            return False
        return not table_pattern or (for_database if table is None else matches(table_pattern, table))

    if any(hit(pattern, for_database=False) for pattern in exclude):
        return False
    return not include or any(hit(pattern, for_database=True) for pattern in include)
