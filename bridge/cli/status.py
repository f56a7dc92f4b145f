"""The command `status`."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bridge.cli.options import ConfigOption, JsonOption

if TYPE_CHECKING:
    from bridge.cli.rendering import Line
    from bridge.status.catalogs import Catalog
    from bridge.status.sources import SourceStatus


def status(
    max_age: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Exit with 1 if a source's last complete sync is older, such as 13h."),
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Show each source's last sync, and what is held or failing.

    It reads only Atlas, and also names the catalogs there that no source covers. It exits with 1 if a source has never
    completed a sync.

    \b
    Examples:
      atlas-bridge status
      atlas-bridge status --max-age 13h --json
    """
    from contextlib import closing
    from json import dumps

    from bridge.atlas.connection import Atlas
    from bridge.cli.rendering import Printer
    from bridge.config.lenient import Document, load_leniently
    from bridge.status.catalogs import uncovered
    from bridge.status.sources import statuses

    limit = _seconds(max_age)
    loaded = load_leniently(Document.read(config), discover=False).reaching_atlas()
    atlas = Atlas(loaded.atlas)
    with closing(atlas.client):
        sources = statuses(loaded, atlas)
        catalogs = uncovered(loaded, atlas, sources)
    now = atlas.client.clock.now()
    overdue = {each.source for each in sources if each.completed is None or now - each.completed > limit}
    if json:
        rows = [_as_json(each, now, each.source in overdue) for each in sources]
        others = [{"catalog": each.name, "types": sorted(each.readers)} for each in catalogs]
        print(dumps({"exit_status": int(bool(overdue)), "sources": rows, "uncovered_catalogs": others}))
    else:
        lines = [line for each in sources for line in _source_lines(each, now, each.source in overdue)]
        Printer(sys.stdout).print([*lines, *_catalog_lines(catalogs)])
    raise typer.Exit(int(bool(overdue)))


def _seconds(max_age: str | None) -> float:
    from bridge.model import ConfigError
    from bridge.model.settings import parse_duration

    try:
        return float("inf") if max_age is None else parse_duration(max_age).total_seconds()
    except ValueError as error:
        raise ConfigError(f"--max-age {str(max_age)[:40]!r}: {error}") from None


def _source_lines(status: "SourceStatus", now: float, is_overdue: bool) -> Iterator["Line"]:
    from bridge.cli.rendering import duration
    from bridge.common.text import counted, first_few

    def ago(time: float) -> str:
        return f"{duration(max(now - time, 0))} ago ({_time(time)})"

    if status.completed is None:
        yield "red", f"{status.source}: no complete sync is on record"
    else:
        verdict = ", which is longer ago than --max-age" if is_overdue else ""
        yield "red" if is_overdue else "green", f"{status.source}: last complete sync {ago(status.completed)}{verdict}"
    if status.shards > 1:
        waiting = first_few([str(shard) for shard in status.waiting_for])
        yield (
            "",
            f"    It runs in {status.shards} shards." + (f" These have never completed: {waiting}." if waiting else ""),
        )
    if status.held:
        yield "cyan", f"    Held deletes and removals: {status.held:,}. See `atlas-bridge plan {status.source}`."
    if status.failures and status.ended:
        yield "red", f"    The last full run, {ago(status.ended)}, had {counted(status.failures, 'failure')}:"
        yield from (("red", f"        {cause}") for cause in status.causes)
        if (more := status.failures - len(status.causes)) > 0:
            yield "dim", f"        and {more:,} more: see the run's log"


def _catalog_lines(catalogs: list["Catalog"]) -> Iterator["Line"]:
    if catalogs:
        yield "yellow", "Atlas also holds these catalogs, which no source in this config covers:"
        yield from (("", f"    {each.name} ({', '.join(sorted(each.readers))})") for each in catalogs)
        yield "", "If no other config syncs one, stop managing it with `atlas-bridge forget --catalog NAME`."


def _as_json(status: "SourceStatus", now: float, is_overdue: bool) -> dict[str, Any]:
    return {
        "source": status.source,
        "overdue": is_overdue,
        "last_complete_sync": status.completed and _time(status.completed),
        "age_seconds": status.completed and round(max(now - status.completed, 0)),
        "last_run": status.ended and _time(status.ended),
        "shards": status.shards,
        "shards_never_complete": status.waiting_for,
        "held": status.held,
        "failures": status.failures,
        "causes": status.causes,
    }


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
