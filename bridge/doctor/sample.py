"""Reads some of each source, for the checks of names and of tag rules."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from bridge.atlas.reading import SEARCH_ALTERNATIVES
from bridge.common.errors import describe
from bridge.config.tags import Rule
from bridge.model import Container, Table, Tag
from bridge.sources.base import Source
from bridge.sync.planning.rules import rule_matches

SAMPLE_SECONDS = 20
NAMES_PER_DATABASE = 10


class Sample:
    """It reads until it has names to look up and every rule has matched, or its time is up."""

    def __init__(self, source: Source, rules: Sequence[Rule]) -> None:
        self.source = source
        self._rules = rules
        self.tags: set[Tag] = set()
        self.matched: set[int] = set()  # The indexes of the rules.
        self.names: list[tuple[str, str]] = []
        self.tables = 0
        self.is_whole = False
        self.error: str | None = None

    def read(self) -> None:
        deadline = time.monotonic() + SAMPLE_SECONDS
        try:
            for _ in self._reading():
                is_enough = len(self.matched) == len(self._rules) and len(self.names) >= SEARCH_ALTERNATIVES
                if is_enough or time.monotonic() > deadline:
                    return
            self.is_whole = self.error is None
        except Exception as error:
            self.error = describe(error)

    def _reading(self) -> Iterator[None]:
        source = self.source
        for database in source.databases():
            if not isinstance(database, str):
                self.error = f"{database.name}: {database.cause}"
            elif source.covers(database) and isinstance(container := source.database(database), Container):
                self._see(container.tags)
                for count, table in enumerate(source.tables(database, partial(source.covers, database))):
                    if not isinstance(table, Table):
                        self.error = f"{database}/{table.name}: {table.cause}"
                    elif source.covers(database, table.name):
                        self.tables += 1
                        self._see((*table.tags, *(tag for column in table.columns for tag in column.tags)))
                        self.names += [(database, table.name)] if count < NAMES_PER_DATABASE else []
                    yield
            yield

    def _see(self, tags: Iterable[Tag]) -> None:
        for tag in set(tags) - self.tags if len(self.matched) < len(self._rules) else ():
            self.tags.add(tag)
            for index, rule in enumerate(self._rules):
                if rule_matches(rule, tag):
                    self.matched.add(index)
                    if rule.ignore:
                        break
