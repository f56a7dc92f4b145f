"""Progress: a live line on a terminal, and a log line now and then elsewhere."""

import logging
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from bridge.cli.rendering import Printer, duration
from bridge.sync import Report

LOG_EVERY_SECONDS = 30
log = logging.getLogger("bridge.progress")


def describe_progress(report: Report, seconds: float) -> str:
    """A source does not say how many tables it has, so the time left is judged from the databases that are done."""
    counts = report.counts
    done, total = counts["databases_read"], counts["databases_found"]
    written = counts["tables_added"] + counts["tables_changed"]
    tables = max(counts["tables_read"], written)
    rate = tables / max(seconds, 0.1)
    text = f"{done} of {total} databases, {tables:,} tables ({rate:,.0f}/s), {written:,} new or changed"
    return f"{text}, about {duration(seconds * (total - done) / done)} left" if 0 < done < total else text


def log_now_and_then() -> Callable[..., None]:
    """Like `log.info`, but it drops what comes within LOG_EVERY_SECONDS of the last line."""
    last_logged = time.monotonic()

    def info(message: str, **fields: int) -> None:
        nonlocal last_logged
        if (now := time.monotonic()) - last_logged >= LOG_EVERY_SECONDS:
            last_logged = now
            log.info(message, extra={"fields": fields})

    return info


def _is_piped(stream: TextIO) -> bool:
    """Then `less` or `grep` writes to the same terminal, across a live line."""
    return stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)


@contextmanager
def showing_progress(out: Printer, *, quiet: bool) -> Iterator[Callable[[Report], None]]:
    started = time.monotonic()
    if quiet or not sys.stderr.isatty() or _is_piped(sys.stdout):
        info = log_now_and_then()
        yield lambda report: info(describe_progress(report, time.monotonic() - started), **report.counts)
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), BarColumn(bar_width=20), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        bar.console.show_cursor()  # A second Ctrl-C would leave it hidden.
        task = bar.add_task("Connecting", total=None)

        def redraw(report: Report) -> None:
            text = describe_progress(report, time.monotonic() - started)
            done, total = report.counts["databases_read"], report.counts["databases_found"]
            bar.update(task, description=text, completed=done, total=total + (done == total))

        with out.above(bar.console):
            yield redraw
