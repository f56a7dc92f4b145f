"""Applies events that were saved in files."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from itertools import takewhile
from pathlib import Path

from bridge.atlas.connection import Atlas
from bridge.config import Config
from bridge.events.batch import apply
from bridge.events.envelopes import Event, unwrap
from bridge.events.outcomes import EVENTS
from bridge.events.routing import Router
from bridge.model import ConfigError, Unreadable
from bridge.sources.shared.json_file import MAX_FILE_BYTES, TOO_LARGE, records_in
from bridge.sync import Options, Report

STANDARD_INPUT = "-"


def apply_files(config: Config, names: Iterable[str], options: Options | None = None) -> Report:
    """All files are read first, and make one run. A file that cannot be opened raises ConfigError before any write."""
    started, options = time.monotonic(), options or Options()
    should_stop = options.should_stop
    events = (event for name in names for event in events_in_file(name))
    work = Router(config).route(takewhile(lambda _: not should_stop(), events))
    if should_stop():
        return Report(unfinished=[EVENTS])
    atlas = Atlas(config.atlas)
    with closing(atlas.client):
        report, _ = apply(config, atlas, [work], options)
    report.seconds = round(time.monotonic() - started, 3)
    return report


def events_in_file(name: str) -> Iterator[Event | Unreadable]:
    origin = "standard input" if name == STANDARD_INPUT else name
    try:
        with nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else Path(name).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{origin}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{origin}: {TOO_LARGE}")
    for record in records_in(data, origin):
        yield from [record] if isinstance(record, Unreadable) else unwrap(*record)
