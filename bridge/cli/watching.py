"""Shows a run as it goes: its changes, its progress and its summary. Ctrl-C stops it cleanly."""

import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from bridge.cli.logs import log_to_stderr, logs_are_json
from bridge.cli.progress import showing_progress
from bridge.cli.rendering import Printer, change_lines, problem_lines, summary_lines
from bridge.context.report import Change, log, plain
from bridge.sync import Options, Report


def watched(run: Callable[[Options], Report], options: Options, *, as_json: bool = False, diff: bool = False) -> Report:
    """Changes are printed as they come, so that a plan for a whole catalog is never held in memory."""
    log_to_stderr()
    out, errors, stream = Printer(sys.stdout), Printer(sys.stderr), _JsonStream()

    def show(change: Change) -> None:
        if as_json:
            stream.add(change)
        elif diff:
            out.print(change_lines(change))

    with stop_signal() as stop, showing_progress(out, quiet=as_json and sys.stdout.isatty()) as on_progress:
        report = run(replace(options, on_change=show, on_progress=on_progress, should_stop=stop.is_set))
    if as_json:
        stream.close(report)
    else:
        out.print(summary_lines(report))
    if logs_are_json():
        for colour, line in problem_lines(report):
            log.log(logging.ERROR if colour == "red" else logging.WARNING, "%s", line)
    else:
        errors.print(problem_lines(report))
    return report


def log_end_of_sync(report: Report, options: Options, *, full: bool) -> None:
    """The line that a schedule's alarms look for. It is written with JSON logs, whatever their level."""
    if logs_are_json() and not options.dry_run:
        fields = {
            "event": "sync_finished",
            "full": full,
            "completed": not (report.error or report.unfinished),
            "exit_status": report.exit_status,
            "held": report.held_count,
            "failures": len(report.failures),
            "shard": f"{options.shard.number}/{options.shard.total}",
            "seconds": report.seconds,
        }
        schedule = logging.getLogger("bridge.schedule")
        schedule.setLevel(logging.INFO)
        schedule.info("Sync finished", extra={"fields": fields})


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Set by the first Ctrl-C or SIGTERM. A second one ends the process at once, which is safe too."""
    stop = threading.Event()

    def request_stop(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)
        if sys.stderr.isatty():  # Not print, which the signal may have interrupted.
            os.write(sys.stderr.fileno(), b"\nStopping after the current writes. Press Ctrl-C again to end at once.\n")

    previous = {number: signal.signal(number, request_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _JsonStream:
    """One JSON object whose first key, `changes`, is written as it grows."""

    def __init__(self) -> None:
        self._started = False

    def add(self, change: Change) -> None:
        sys.stdout.write((",\n" if self._started else '{"changes": [\n') + json.dumps(plain(change)))
        self._started = True

    def close(self, report: Report) -> None:
        rest = {name: value for name, value in report.to_json().items() if name != "changes"}
        print(("\n" if self._started else '{"changes": [') + "],\n" + json.dumps(rest).removeprefix("{"))
