"""Reads some of each source, for the checks of names and of tag rules."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from bridge.atlas.reading import SEARCH_ALTERNATIVES
from bridge.common.errors import describe
from bridge.config.tags import TagSettings
from bridge.model import Container, Scope, Table, Tag, Unreadable, UnreadableTarget
from bridge.sources.base import Source
from bridge.sync.planning.nesting import fields_in
from bridge.sync.planning.rules import TagRules

SAMPLE_SECONDS = 20
NAMES_PER_DATABASE = 10


class Sample:
    """It reads until it has names to look up and every rule has matched, or its time is up."""

    def __init__(self, source: Source, settings: TagSettings) -> None:
        self.source = source
        self._rules = TagRules(settings)
        self._rule_count = len(settings.rules)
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
                is_enough = len(self.matched) == self._rule_count and len(self.names) >= SEARCH_ALTERNATIVES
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
                self._see(Scope(source.name, database), container)
                for count, table in enumerate(self._tables(database)):
                    if not isinstance(table, Table):
                        self.error = f"{database}/{table.name}: {table.cause}"
                    elif source.covers(database, table.name):
                        self.tables += 1
                        self._see(Scope(source.name, database, table.name), table)
                        self.names += [(database, table.name)] if count < NAMES_PER_DATABASE else []
                    yield
            yield

    def _tables(self, database: str) -> Iterator[Table | Unreadable]:
        with suppress(UnreadableTarget):  # The source's own check of its links tells of it.
            yield from self.source.tables(database, partial(self.source.covers, database))

    def _see(self, place: Scope, record: Container | Table) -> None:
        if len(self.matched) == self._rule_count:
            return
        conditions = self._rules.conditions.at(place, annotates=self.source.own_shape is None)
        columns = record.columns if isinstance(record, Table) else ()
        columns += tuple(field for _, field in fields_in(columns, self.source.shape)) if self.source.shape else ()
        of_columns = ((column.tags, conditions.of(column, record.name)) for column in columns)
        for tags, held in {(record.tags, conditions.of_itself), *of_columns}:
            self.tags.update(tags)
            self.matched.update(match.rule for tag in (*tags, None) for match in self._rules.applying(held, tag))
