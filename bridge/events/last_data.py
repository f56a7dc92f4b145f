"""Keeps, on each table, the time at which an object last arrived under its location."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from bridge.atlas.batches import read_apart
from bridge.atlas.connection import Atlas
from bridge.atlas.reading import by_name
from bridge.atlas.stored import Stored
from bridge.config import Config
from bridge.context.report import Stopped
from bridge.events.outcomes import EVENTS, Outcome, Verdict
from bridge.events.routing import Work
from bridge.lineage.locations import tables_at
from bridge.model import Reference, Scope
from bridge.state.flows import Home
from bridge.state.group import timestamp
from bridge.state.store import write_group
from bridge.sync import Options, Report

RESOLUTION = timedelta(minutes=1)  # A steady stream of objects costs its table one write in this time.


class Arrivals:
    """Writes the times that one batch brings, each table once. What goes wrong is added to `report`."""

    def __init__(self, config: Config, atlas: Atlas, report: Report, options: Options) -> None:
        self._config, self._atlas, self._options = config, atlas, options
        self._whole = report
        self._report = Report(error=report.error)  # Only its own troubles decide what becomes of an arrival.
        self._homes: dict[Reference, list[Home]] = {}

    def record(self, works: Sequence[Work]) -> None:
        if locations := list({location for work in works for location in work.arrivals}):
            with self._report.failing_only(EVENTS):
                self._checkpoint()
                self._record(works, locations)
        self._whole.error = self._report.error
        self._whole.failures += self._report.failures
        self._whole.unfinished += self._report.unfinished
        self._causes, self._unfinished = dict(self._report.failures), set(self._report.unfinished)

    def trouble(self, work: Work) -> Outcome | None:
        for location in work.arrivals:
            for scope in (EVENTS, *map(_scope_of, self._homes.get(location, ()))):
                if scope in self._unfinished:
                    return Outcome(Verdict.WAITING, str(self._report.error or "time ran out"))
                if scope in self._causes:
                    return Outcome(Verdict.FAILED, self._causes[scope])
        return None

    def _record(self, works: Sequence[Work], locations: list[Reference]) -> None:
        self._homes = self._covered_tables(locations)
        for work in works:
            unused = (count for place, count in work.unclaimed.items() if not self._homes.get(place))
            work.counts["events_dropped"] += sum(unused)
        times = self._latest(works)
        guids = self._outdated(times)
        # Atlas takes business metadata for one entity at a time.
        with ThreadPoolExecutor(self._config.atlas.max_writers, "atlas-writer") as pool:
            written = pool.map(lambda home: self._write(home, guids[home], times[home]), guids)
            self._whole.counts.update("tables_with_new_data" for is_written in written if is_written)

    def _covered_tables(self, locations: list[Reference]) -> dict[Reference, list[Home]]:
        """The tables that hold each location, as far as this config covers them."""
        sources = self._config.open_sources()

        def is_covered(home: Home) -> bool:
            return any(source.name == home.source and source.covers(home.database, home.table) for source in sources)

        found = tables_at(self._atlas.client, self._atlas.types, self._config.path_namespace, locations)
        return {location: list(filter(is_covered, homes)) for location, homes in found.items()}

    def _latest(self, works: Sequence[Work]) -> dict[Home, datetime]:
        latest: dict[Home, datetime] = {}
        for work in works:
            for location, time in work.arrivals.items():
                for home in self._homes.get(location, ()):
                    latest[home] = max(time, latest.get(home, time))
        return latest

    def _outdated(self, times: Mapping[Home, datetime]) -> dict[Home, str]:
        """The guids of the tables whose stored time is older than this one."""
        guids = {}

        def read(homes: Sequence[Home]) -> None:
            held = by_name(self._atlas.client, homes[0].type, (home.qualified_name for home in homes))
            for home in homes:
                if (table := held.get(home.qualified_name)) and _is_outdated(table, times[home]):
                    guids[home] = table.guid

        for type_name in {home.type for home in times}:
            homes = [home for home in times if home.type == type_name]
            read_apart(homes, read, lambda home, error: self._report.fail(_scope_of(home), error))
        return guids

    def _write(self, home: Home, guid: str, time: datetime) -> bool:
        with self._report.failing_only(_scope_of(home)):
            self._checkpoint()
            write_group(self._atlas.client, guid, {"last_data": timestamp(time.timestamp())})
            return True
        return False

    def _checkpoint(self) -> None:
        if self._report.error or self._options.should_stop():
            raise Stopped


def _scope_of(home: Home) -> Scope:
    return Scope(home.source, home.database, home.table, exact=True)


def _is_outdated(table: Stored, time: datetime) -> bool:
    try:
        return time - datetime.fromisoformat(table.group["last_data"]) >= RESOLUTION
    except (KeyError, ValueError, TypeError):  # Never written, or edited by hand.
        return True
