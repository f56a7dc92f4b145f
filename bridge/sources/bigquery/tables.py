"""Reads the tables of one data set: plain ones, families of date shards, and table functions."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from bridge.common.errors import describe
from bridge.model import Gone, SourceError, Table, Unreadable
from bridge.sources.base import Hints
from bridge.sources.bigquery.api import BigQueryApi, in_parallel
from bridge.sources.bigquery.datasets import Datasets
from bridge.sources.bigquery.normalise import Json, PolicyTagLookup, as_link, dig, to_table
from bridge.sources.bigquery.profiles import Profiles
from bridge.sources.bigquery.routines import TABLE_FUNCTION, to_function
from bridge.sources.bigquery.shards import NOTE, Note, read_family
from bridge.sources.bigquery.wildcards import with_wildcard_tables
from bridge.sources.shared.google.errors import Missing, Unavailable
from bridge.sources.shared.google.names import is_family, split_database, table_name
from bridge.sources.shared.google.once import Once

Answer = Table | Gone | Unreadable
Listing = dict[str, dict[str, int]]  # For each name, the creation time of its table or of each shard, by table id.


class Services(NamedTuple):
    """What the readings of a run share."""

    api: BigQueryApi
    datasets: Datasets
    policy_tag: PolicyTagLookup | None
    profiles: Profiles | None


class DatasetReading:
    """One instance serves one request of the engine, so that each is answered afresh."""

    def __init__(self, services: Services, database: str, hints: Hints | None) -> None:
        self._api, self._datasets, self._policy_tag, self._profiles = services
        self._database = database
        self._place = split_database(database)
        self._hints = hints
        self._once = Once()

    def listed(self, wanted: Callable[[str], bool]) -> Iterator[Answer]:
        listing = self.listing()
        names = [*listing, *(name for name in self._function_names() if name not in listing)]
        return self._answers(list(filter(wanted, names)), listing)

    def named(self, names: Collection[str]) -> Iterator[Answer]:
        try:
            listing = self.listing() if any(map(is_family, names)) else {}
        except SourceError as error:
            yield from (Unreadable(name, str(error)) for name in names if is_family(name))
            names, listing = [name for name in names if not is_family(name)], {}
        yield from self._answers(names, listing)

    def listing(self) -> Listing:
        """Empty if the data set has just gone."""
        listing: Listing = {}
        for table_id, created in self._table_ids(*self._place).items():
            listing.setdefault(table_name(table_id), {})[table_id] = created
        return listing

    def _table_ids(self, project: str, dataset: str) -> dict[str, int]:
        def listed() -> dict[str, int]:
            try:
                return dict(self._api.table_ids(project, dataset)) if project in self._datasets.projects else {}
            except Missing:
                return {}

        return self._once((project, dataset), listed)

    def _answers(self, names: Collection[str], listing: Listing) -> Iterator[Answer]:
        def answer(name: str, read: Callable[[], Table | None]) -> Answer:
            try:
                if table := read():
                    return self._completed(table, is_listed=bool(listing))
                self._datasets.projects.check_listed(self._place[0])
                return Gone(name)
            except Exception as error:
                return Unreadable(name, describe(error))

        single = (name for name in names if not is_family(name))
        yield from in_parallel(lambda name: answer(name, partial(self._single, name)), single)
        families = [name for name in names if is_family(name)]
        stored = self._stored([name for name in families if name in listing])
        for name in families:  # One at a time, since the shards of each are read side by side.
            yield answer(name, partial(self._family, name, listing.get(name, {}), stored.get(name, {}).get(NOTE)))

    def _single(self, name: str) -> Table | None:
        table = self._table(name) if table_name(name) == name else None
        if found := table or self._function(name):
            return found
        if table_name(name) != name and self._stored_type(name) != TABLE_FUNCTION:
            raise SourceError(f"it is read as part of {table_name(name)}: ask for that")
        return None

    def _table(self, table_id: str) -> Table | None:
        with suppress(Missing):
            resource = self._api.table(*self._place, table_id)
            # A case-insensitive data set answers to any spelling, but only its own names an entity.
            if resource["tableReference"]["tableId"] == table_id:
                return to_table(resource, self._policy_tag)
        return None

    def _family(self, name: str, shards: Mapping[str, int], note: str | None) -> Table | None:
        def read(ids: Sequence[str]) -> Iterator[tuple[str, Table]]:
            return ((shard, table) for shard, table in zip(ids, in_parallel(self._table, ids), strict=True) if table)

        if self._hints is None:
            return read_family(shards, read, Note.assuming_read(shards))
        return read_family(shards, read, Note.parse(note), self._hints.about(self._database, name))

    def _function_names(self) -> list[str]:
        """Some data sets, emulators and custom roles have no routines. Any that Atlas has are asked for by name."""
        try:
            return list(self._api.routine_ids(*self._place, TABLE_FUNCTION))
        except Unavailable:
            raise
        except SourceError:
            return []

    def _function(self, name: str) -> Table | None:
        try:
            routine = self._api.routine(*self._place, name)
        except Missing:
            return None
        except SourceError as error:
            if isinstance(error, Unavailable) or self._stored_type(name) == TABLE_FUNCTION:
                raise
            return None  # A dropped table is gone, even to a role that may not read routines.
        return to_function(routine) if routine.get("routineType") == TABLE_FUNCTION else None

    def _completed(self, table: Table, *, is_listed: bool) -> Table:
        """With what only its data set, its profiles and the listings behind its wildcards tell."""
        try:
            table = table._replace(query=table.query and with_wildcard_tables(table.query, self._table_ids))
        except SourceError as error:
            warning = f"its lineage stays as it is, since the tables behind a wildcard cannot be listed: {error}"
            table = table._replace(query=None, flows=None, warnings=(*table.warnings, warning))
        dataset = self._datasets.known(self._database)
        if source := dig(dataset or {}, "linkedDatasetSource", "sourceDataset"):
            table = as_link(table, self._place, self._datasets.publisher(source))
        if self._profiles is None or dataset is None:
            return table
        profiles: Sequence[Json]
        if is_listed:
            profiles = self._once("profiles", partial(self._profiles.in_dataset, dataset)).get(table.name, ())
        else:
            profiles = self._profiles.of_table(dataset, table.name)
        return self._profiles.applied(table, profiles)

    def _stored(self, names: Collection[str]) -> Mapping[str, Mapping[str, Any]]:
        return self._hints.stored(self._database, names) if self._hints and names else {}

    def _stored_type(self, name: str) -> str | None:
        return self._stored([name]).get(name, {}).get("tableType")
