"""Lets a sync of everything skip the past runs, for as long as no table has changed since they were last looked at.

A record is *at rest* if nothing but this config's tables can change it. What such a sync found is kept with the record
of the last sync. If that is missing or out of date, every record is looked at.
"""

import time
from collections.abc import Collection, Iterable

from bridge.atlas.reading import by_guid
from bridge.context.outcome import Outcome
from bridge.lineage.context import LineageContext
from bridge.lineage.duplicates import written_since
from bridge.state.digests import digest
from bridge.state.group import Group, readers_in
from bridge.state.last_sync import LineageCheck
from bridge.state.locks import last_write

LONGEST_REST_SECONDS = 7 * 86400  # In case the search index had lost a record, or a hook has written a table.
SHORTEST_REST_SECONDS = 86400  # What expires within a day goes together.
OVERLAP_SECONDS = 3600  # An entity is dated when its request begins, and found only after that ends.
_RESOLVING = {"aliases", "trino", "include", "exclude", "lineage", "column_lineage"}


class Rest:
    """One instance serves one run."""

    def __init__(self, context: LineageContext) -> None:
        self._context, self._run = context, context.run
        self._versions: dict[int, int] = {}  # Hashes of each table's guid and last write, to spare memory.
        self._written: set[str] = set()  # The guids of the tables that this run may have written.
        self.check = LineageCheck()

    def note(self, outcomes: Iterable[Outcome]) -> None:
        """Called from several threads."""
        for outcome in outcomes:
            if outcome.guid and (outcome.changed or outcome.stored):
                self._written.add(outcome.guid)
            elif outcome.guid:
                self._versions[hash(outcome.guid)] = _version(outcome.guid, outcome.group)

    def goes_on(self, recheck_keys: Collection[str]) -> bool:
        """Whether the records at rest are still up to date. If not, the caller looks at them all."""
        for table in by_guid(self._run.client, self._written):
            self._versions[hash(table.guid)] = _version(table.guid, table.group)
        config = self._run.config
        settings = {s.name: s.settings.model_dump(mode="json", include=_RESOLVING) for s in self._run.sources}
        naming = [config.lineage.model_dump(mode="json"), config.path_namespace, sorted(recheck_keys)]
        tables = digest([sum(self._versions.values()), settings, naming])
        if tables == self.check.tables and time.time() < self.check.until and not self._context.rebuilt:
            return True
        self.check = self.check._replace(tables=tables, until=time.time() + LONGEST_REST_SECONDS)
        return False

    def end_by(self, moment: float) -> None:
        """For a record that expires then."""
        if moment < self.check.until:
            earliest = min(self.check.until, time.time() + SHORTEST_REST_SECONDS)
            self.check = self.check._replace(until=max(moment, earliest))

    def unseen_since(self, namespaces: Collection[str]) -> float | None:
        """From when on the caller has to look at what lineage has written. None if there is nothing new."""
        run, earlier = self._run, self.check
        if self._context.has_written_runs:
            run.search.catch_up()
        elif earlier.since and earlier.written == self._count(namespaces, earlier.since) >= 0:
            return None
        since = run.client.clock.now() - OVERLAP_SECONDS
        self.check = earlier._replace(since=since, written=self._count(namespaces, since))
        return earlier.since

    def _count(self, namespaces: Collection[str], since: float) -> int:
        query = {"typeName": "Referenceable", "excludeDeletedEntities": True, "limit": 1}
        filters = written_since(self._run, namespaces, "__modificationTimestamp", since)
        reply = self._run.client.request("POST", "v2/search/basic", body={**query, "entityFilters": filters})
        return int(reply.get("approximateCount", -1))


def _version(guid: str, group: Group) -> int:
    return int(digest([guid, *(last_write(group, reader) for reader in sorted(readers_in(group)))])[:15], 16)
