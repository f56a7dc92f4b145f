"""OpenLineage events from a file's bytes."""

from collections.abc import Iterator

from bridge.model import Unreadable
from bridge.sources.openlineage.events import Event, MalformedEventError, parse_event
from bridge.sources.shared.json_file import records_in


def checked(decoded: object, name: str) -> Event | Unreadable:
    try:
        return parse_event(decoded)
    except MalformedEventError as error:
        return Unreadable(name, str(error))


def events_in(data: bytes, origin: str) -> Iterator[Event | Unreadable]:
    for record in records_in(data, origin):
        yield record if isinstance(record, Unreadable) else checked(*record)
