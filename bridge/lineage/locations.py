"""Finds the tables that are stored at a location."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from bridge.atlas.client import AtlasClient
from bridge.atlas.types import TypeRegistry
from bridge.model import Reference
from bridge.model.paths import data_set_path, is_file_name, is_hidden, is_partition, is_slice
from bridge.state.digests import token
from bridge.state.flow_store import FlowStore
from bridge.state.flows import FlowRecord, Home

STORAGE = ("s3", "gs", "hdfs")
DEEPEST_TABLE = 16  # Folders. It bounds the search for a deep key.


class Located(NamedTuple):
    home: Home
    location: Reference


class Holders(NamedTuple):
    """The tables with the longest location that holds a path."""

    depth: int = 0  # How many of the path's folders they account for.
    homes: tuple[Home, ...] = ()


def rolled_up(location: Reference) -> Reference:
    return location._replace(path=data_set_path(location.path))


def location_key(namespace: str, location: Reference) -> str:
    """What a table's record is found by."""
    return _key(namespace, rolled_up(location))


def enclosing_keys(namespace: str, location: Reference) -> list[str]:
    """The keys of every location at which a table could hold this one."""
    depths = range(min(len(location.path), DEEPEST_TABLE) + 1)
    return list(dict.fromkeys(location_key(namespace, location._replace(path=location.path[:n])) for n in depths))


def tables_at(
    client: AtlasClient, types: TypeRegistry, namespace: str, locations: Collection[Reference]
) -> dict[Reference, list[Home]]:
    return {location: list(found.homes) for location, found in holders_of(client, types, namespace, locations).items()}


def holders_of(
    client: AtlasClient,
    types: TypeRegistry,
    namespace: str,
    locations: Collection[Reference],
    just_written: Callable[[str], Iterable[Located]] = lambda _: (),
) -> dict[Reference, Holders]:
    """For each location that lies in a table.

    `just_written` gives the tables under a key that the search index may not show yet, or that a dry run has planned.
    """
    records = FlowStore(client, types)
    keys = {location: enclosing_keys(namespace, location) for location in locations}
    by_key = {key: set(just_written(key)) for some in keys.values() for key in some}
    for record in records.named(records.find("storedAt", sorted(by_key))).values():
        if record.home and record.location:
            by_key.setdefault(record.stored_at, set()).add(Located(record.home, record.location))
    found = {}
    for location, some in keys.items():
        matches = [(_depth(table, location), table.home) for key in some for table in by_key[key]]
        deepest = max((depth for depth, _ in matches), default=-1)
        if deepest >= 0:
            found[location] = Holders(deepest, tuple(sorted(home for depth, home in matches if depth == deepest)))
    return found


def _key(namespace: str, location: Reference) -> str:
    return token(namespace, location.system, location.place, *location.path)


def _depth(table: Located, location: Reference) -> int:
    """How many folders of the location the table accounts for, or -1."""
    exact, rolled = table.location.path, data_set_path(table.location.path)
    if is_hidden(exact) or (not exact and not _lies_loose(location)):
        return -1
    if location.path[: len(exact)] == exact:
        return len(exact)
    # Another build's folder is the table's only below a folder of its name: Athena keeps all in `tables/UUID`.
    is_its_own = bool(rolled) and rolled[-1].lower() == table.home.table.lower()
    is_its_own &= not any(map(is_partition, exact[len(rolled) :]))  # A table of one partition has no others.
    return len(rolled) if is_its_own and location.path[: len(rolled)] == rolled else -1


def _lies_loose(location: Reference) -> bool:
    """Whether it is in no named folder. A table at a bucket's root does not hold the other data sets in that bucket."""
    path = data_set_path(location.path)
    return all(map(is_slice, path)) or (len(path) == 1 and is_file_name(path[0]))


class RecentLocations:
    """The records that this run wrote last, since the search index lags by a moment."""

    MOST = 10_000

    def __init__(self) -> None:
        self._tables: dict[str, tuple[Located, ...]] = {}

    def add(self, record: FlowRecord) -> None:
        if record.home and record.location:
            earlier = self._tables.pop(record.stored_at, ())[-100:]
            self._tables[record.stored_at] = (*earlier, Located(record.home, record.location))
        if len(self._tables) > self.MOST:
            del self._tables[next(iter(self._tables))]

    def at(self, key: str) -> tuple[Located, ...]:
        return self._tables.get(key, ())
