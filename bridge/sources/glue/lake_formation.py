"""Reads LF-tags in as few calls as is safe.

Asking for one table is exact and costs a call. Searching by key gives 100 tables a call, but always for the whole
catalog, whose size is unknown. So the search may spend what asking would have cost, and answers once it has finished.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from threading import Lock
from typing import Any

from bridge.common.batching import batched
from bridge.model import Reference, Table, Tag
from bridge.sources.glue.catalog import DEFAULT_CATALOG, account_of, catalog_id_of, region_of
from bridge.sources.glue.emulator import Emulator
from bridge.sources.glue.lf_tags import TableTags, Tags, tags_of
from bridge.sources.glue.normalise import epoch_millis
from bridge.sources.shared.aws import Aws, AwsError, Json

SEARCH_AFTER_TABLES = 20
SEARCH_SECONDS_PER_TABLE = 0.05
SEARCH_LIFETIME_SECONDS = 300
CLOCK_MARGIN_SECONDS = 5
_VALUES_PER_SEARCH = 50

_Page = tuple[list[tuple[str, str, TableTags]], bool]  # The hits, and whether more follow.

logger = logging.getLogger(__name__)


class LakeFormation:
    """The LF-tags of one catalog, for one run."""

    def __init__(self, aws: Aws, covers: Callable[[str, str], bool]) -> None:
        self._aws = aws
        self._covers = covers
        self._lock = Lock()
        self._search: _Search | AwsError | None = None
        self._seen: set[Tag] = set()  # Some belong to another account or Region, and are in no list here.
        self._emulator = Emulator(aws)

    def defined(self) -> list[Json]:
        """The visible keys, shared ones too, with their values. A reply about one resource hides the same keys."""
        return self._current_search().defined

    def visible_tags(self) -> set[Tag]:
        """Only an administrator sees every value of a key. Any other role sees those that it was granted."""
        return {*tags_of(self.defined())} | self._seen

    def may_have_tags(self) -> bool:
        return bool(self.defined()) or self._aws.reads_other_account

    def of_database(self, database: Reference) -> Tags:
        reply = self._emulator.reply(partial(self._ask, database), "Database", Name=database.path[-1])
        self._seen.update(tags := tags_of(reply.get("LFTagOnDatabase")))
        return tags

    def of_table(self, table: Reference, record: Table) -> TableTags:
        """Always a fresh answer."""
        columns = [column.name for column in record.columns]
        reply = self._emulator.table_reply(partial(self._ask, table), table.path[-2], table.path[-1], columns)
        tags = TableTags.from_reply(reply)
        self._seen.update(tags.database, tags.table, *(own for _, own in tags.columns))
        return tags

    def known(self, database: Reference, definitions: Sequence[Json], pool: Executor) -> list[TableTags | None]:
        """For each table, its tags if the search can vouch for them, or else None: ask `of_table`."""
        search = self._current_search()
        if not self.may_have_tags():
            return [TableTags()] * len(definitions)
        is_searchable = database.path[0] == DEFAULT_CATALOG and not self._aws.reads_other_account
        if not is_searchable or not search.advance(len(definitions), pool):
            return [None] * len(definitions)
        return [search.answer(database.path[-1], definition) for definition in definitions]

    def _ask(self, resource: Reference, kind: str, **names: Any) -> Json:
        return self._aws.call(
            "lakeformation",
            "GetResourceLFTags",
            region_of(resource),
            CatalogId=account_of(resource),
            Resource={kind: {"CatalogId": catalog_id_of(resource), **names}},
        )

    def _current_search(self) -> "_Search":
        with self._lock:
            if self._search is None or (isinstance(self._search, _Search) and self._search.expired):
                try:
                    self._search = _Search(self._aws, self._covers)
                except AwsError as error:
                    if not error.denied:
                        raise
                    self._search = AwsError(f"{error} Or set `lake_formation: false`.", error.code)
            if isinstance(self._search, AwsError):
                raise AwsError(str(self._search), self._search.code)
            return self._search


class _Search:
    """One pass over every value of every visible key."""

    def __init__(self, aws: Aws, covers: Callable[[str, str], bool]) -> None:
        self._started_millis = (time.time() - CLOCK_MARGIN_SECONDS) * 1000
        self._aws = aws
        self._covers = covers
        listing = self._pages("ListLFTags", ResourceShareType="ALL", MaxResults=1000)
        self.defined: list[Json] = [tag for page in listing for tag in page.get("LFTags") or ()]
        self._pending = [
            self._hits(tag["TagKey"], values)
            for tag in self.defined
            for values in batched(tag["TagValues"], _VALUES_PER_SEARCH)
        ]
        self._lock = Lock()
        self._found: dict[str, dict[str, TableTags]] = {}
        self._distinct: dict[TableTags, TableTags] = {}  # Most tables are tagged alike, and share one value.
        self._allowance = 0
        self._demand = 0
        self._failed = False
        self._finds_columns = False
        self._advanced_at = time.monotonic()

    @property
    def expired(self) -> bool:
        return not self._failed and time.monotonic() - self._advanced_at > SEARCH_LIFETIME_SECONDS

    def advance(self, tables: int, pool: Executor) -> bool:
        """Spend the calls and the time that this many tables are worth. True once the search is complete."""
        with self._lock:
            self._demand += tables
            self._allowance += tables
            deadline = time.monotonic() + self._allowance * SEARCH_SECONDS_PER_TABLE
            while self._may_go_on() and time.monotonic() < deadline:
                self._read_a_page_of_each(pool)
            if self._may_go_on():
                self._allowance = 0
            return not self._pending and not self._failed

    def answer(self, database: str, definition: Json) -> TableTags | None:
        changed = epoch_millis(definition.get("UpdateTime") or definition.get("CreateTime")) or 0
        if changed >= self._started_millis:
            return None  # It may have new columns, tagged after the search passed it.
        found = self._found.get(database.lower(), {}).get(definition["Name"].lower())
        # Absence proves nothing until the search has shown that it finds a table by a column's tag alone.
        return found or (TableTags() if self._finds_columns else None)

    def _may_go_on(self) -> bool:
        return not self._failed and self._demand >= SEARCH_AFTER_TABLES and 0 < len(self._pending) <= self._allowance

    def _read_a_page_of_each(self, pool: Executor) -> None:
        self._allowance -= len(self._pending)
        self._failed = True  # Until this round is in, so that no error can leave a gap in a search that looks whole.
        try:
            pages = list(pool.map(next, self._pending))
        except AwsError as error:
            logger.warning("%s LF-tags are read one table at a time instead.", error)
            return
        self._failed = False
        self._pending = [search for search, (_, more) in zip(self._pending, pages, strict=True) if more]
        self._advanced_at = time.monotonic()
        for hits, _ in pages:
            for database, table, tags in hits:
                tables = self._found.setdefault(database, {})
                joined = tables[table].joined(tags) if table in tables else tags
                tables[table] = self._distinct.setdefault(joined, joined)

    def _hits(self, key: str, values: Sequence[str]) -> Iterator[_Page]:
        expression = [{"TagKey": key, "TagValues": values}]
        for page in self._pages("SearchTablesByLFTags", Expression=expression, MaxResults=100):
            hits = []
            for hit in page.get("TableList") or ():
                table, tags = hit["Table"], TableTags.from_reply(hit)
                if tags.columns and all(tag.key.lower() != key.lower() for tag in (*tags.database, *tags.table)):
                    self._finds_columns = True
                name = table["DatabaseName"].lower(), table["Name"].lower()
                if table.get("CatalogId") in (None, self._aws.account) and self._covers(*name):
                    hits.append((*name, tags))
            yield hits, bool(page.get("NextToken"))

    def _pages(self, operation: str, **parameters: Any) -> Iterator[Json]:
        return self._aws.pages("lakeformation", operation, CatalogId=self._aws.caller_account, **parameters)
