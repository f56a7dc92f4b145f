"""Asks the configured sources what each event is about."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from bridge.config import Config
from bridge.events.envelopes import Event, is_known
from bridge.events.scopes import FOLLOW_UP, in_follow_up
from bridge.model import BridgeError, Flow, Reference, Scope, SourceError, Unreadable
from bridge.model.paths import data_set_path
from bridge.sources.base import Source
from bridge.sources.openlineage import OpenLineageSource, is_openlineage
from bridge.sources.s3 import changed_object

log = logging.getLogger("bridge.events")

MOST_FAULTS_NAMED = 20
CLOCK_SKEW = timedelta(hours=1)
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass
class Work:
    """What one message or file asks for. It grows with the things named, not with the events that name them."""

    scopes: dict[Scope, None] = field(default_factory=dict)
    flows: dict[str, list[Flow]] = field(default_factory=dict)  # By source.
    arrivals: dict[Reference, datetime] = field(default_factory=dict)  # When data last arrived at each location.
    unclaimed: Counter[Reference] = field(default_factory=Counter)  # Events that matter only if a table lies there.
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)  # What can never be read.
    error: str | None = None  # Why a source could not say what an event is about. It may pass.
    is_follow_up: bool = False

    def add_fault(self, fault: Unreadable) -> None:
        self.counts["events_unreadable"] += 1
        if len(self.faults) < MOST_FAULTS_NAMED:
            self.faults.append(f"{fault.name}: {fault.cause}")


class Router:
    """Serves one batch, since sources cache what they read.

    `only` names the sources that a sender's token is for. Such a sender is heard on OpenLineage and nothing else.
    """

    def __init__(self, config: Config, only: Collection[str] | None = None) -> None:
        self.sources = config.open_sources(only)
        self._lineage_only = only is not None
        self._receivers = [s for s in self.sources if isinstance(s, OpenLineageSource) and s.settings.lineage]
        self._errors: dict[tuple[Source, str], str] = {}

    def route(self, events: Iterable[Event | Unreadable]) -> Work:
        work = Work()
        lineage = []
        for event in events:
            if isinstance(event, Unreadable):
                work.add_fault(event)
            elif is_openlineage(event.content):
                lineage.append(event)
            elif self._lineage_only:
                work.counts.update(("events_read", "events_dropped"))
            else:
                self._route_one(event, work)
        if lineage:
            self._receive(lineage, work)
        return work

    def _route_one(self, event: Event, work: Work) -> None:
        try:
            scopes = list(self._scopes(event.content))
            arrival = _arrival_in(event.content)
        except BridgeError as error:
            work.error = f"{event.name}: {error}"
            return
        except Exception as error:
            log.debug("%s could not be routed", event.name, exc_info=True)
            work.add_fault(
                Unreadable(
                    event.name,
                    f"a field is missing or has the wrong type ({type(error).__name__})",
                )
            )
            return
        if not (scopes or is_known(event.content) or FOLLOW_UP in event.content):
            work.add_fault(Unreadable(event.name, "not an event of AWS, Google Cloud or OpenLineage"))
            return
        work.counts["events_read"] += 1
        work.is_follow_up |= FOLLOW_UP in event.content
        work.scopes.update(dict.fromkeys(scopes))
        if arrival:
            location, time = arrival
            work.arrivals[location] = max(time, work.arrivals.get(location, time))
            work.unclaimed[location] += not scopes
        elif not scopes:
            work.counts["events_dropped"] += 1

    def _scopes(self, event: dict[str, Any]) -> Iterator[Scope]:
        if FOLLOW_UP in event:
            # The config may have changed since we sent it.
            names = {source.name for source in self.sources}
            yield from (scope for scope in in_follow_up(event[FOLLOW_UP]) if scope.source in names)
        else:
            for source in self.sources:
                yield from self._ask(source, event)

    def _ask(self, source: Source, event: dict[str, Any]) -> list[Scope]:
        """A source whose service has failed is not asked again: each try would wait out its retries."""
        kind = source, str(event.get("detail-type"))
        if kind not in self._errors:
            try:
                return list(source.scopes_for(event))
            except BridgeError as error:
                self._errors[kind] = str(error)
        raise SourceError(self._errors[kind])

    def _receive(self, events: list[Event], work: Work) -> None:
        """Together, because a run's events add up."""
        work.counts["events_read"] += len(events)
        if not self._receivers:
            work.counts["events_dropped"] += len(events)
        faults: dict[Unreadable, None] = {}
        for source in self._receivers:
            for item in source.receive((event.content for event in events), [event.name for event in events]):
                if isinstance(item, Unreadable):
                    faults[item] = None
                else:
                    work.flows.setdefault(source.name, []).append(item)
                    work.scopes[Scope(source.name, exact=True, runs=())] = None
        work.counts["events_read"] -= len(faults)
        for fault in faults:
            work.add_fault(fault)


def _arrival_in(event: Mapping[str, Any]) -> tuple[Reference, datetime] | None:
    """Where and when an object was written. A delete is no arrival: expiry would make a dead table look fresh."""
    change = changed_object(event)
    if not change or "Created" not in str(event.get("eventName") or event.get("detail-type")):
        return None
    location = Reference.from_uri(f"s3://{change.bucket}/{change.key}")
    # A time in the future would hide every real one until then.
    if location is None or not _EPOCH <= change.time <= datetime.now(UTC) + CLOCK_SKEW:
        return None
    if data_set_path(location.path) != location.path and not change.key.endswith("/"):
        location = location._replace(path=location.path[:-1])  # The part files of one folder are looked up once.
    return location, change.time
