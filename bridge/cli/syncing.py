"""The commands `sync`, `plan` and `backfill`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from bridge.cli.options import AllowDeletesOption, ConfigOption, JsonOption, ScopesArgument

ShardOption = Annotated[
    str, typer.Option(metavar="I/N", help="Split the databases into N shards, and work on shard I.")
]
VerboseOption = Annotated[bool, typer.Option("--verbose", "-v", help="Show every change, as `plan` does.")]


class FailOn(StrEnum):
    BREAKING = "breaking"
    CHANGES = "changes"


def sync(
    scopes: ScopesArgument = None,
    shard: ShardOption = "1/1",
    allow_deletes: AllowDeletesOption = 0,
    metrics_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write the run's metrics to this file, for Prometheus."),
    ] = None,
    verbose: VerboseOption = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Bring Atlas up to date with the sources. Use it for the first load and on a schedule.

    \b
    Examples:
      atlas-bridge sync
      atlas-bridge sync lake/sales 'lake/hr/people_*'
      atlas-bridge sync --shard 2/8 --json
    """
    _run(config, scopes, shard, as_json=json, diff=verbose, metrics_file=metrics_file, allow_deletes=allow_deletes)


def plan(
    scopes: ScopesArgument = None,
    shard: ShardOption = "1/1",
    allow_deletes: AllowDeletesOption = 0,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(help="Exit with 1 on any change, or only on a breaking one: a drop, a rename or a new type."),
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Show what `sync` would change. It writes nothing.

    \b
    Examples:
      atlas-bridge plan
      atlas-bridge plan lake/sales/orders
      atlas-bridge plan --fail-on breaking
    """
    _run(config, scopes, shard, as_json=json, diff=True, allow_deletes=allow_deletes, dry_run=True, fail_on=fail_on)


def backfill(
    scopes: ScopesArgument = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Read query history from this date or time, or this long ago (7d)."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would change, and write nothing.")] = False,
    shard: ShardOption = "1/1",
    allow_deletes: AllowDeletesOption = 0,
    verbose: VerboseOption = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Compare every table in full, and read query history again.

    A sync skips the tables that have not changed at the source. A backfill does not, so it also repairs what was
    edited in Atlas.

    \b
    Examples:
      atlas-bridge backfill lake/sales --dry-run
      atlas-bridge backfill --since 2026-12-01
    """
    from bridge.cli.moments import parse_moment

    start = parse_moment(since, "--since") if since else None
    options: dict[str, Any] = {"allow_deletes": allow_deletes, "backfill": True, "since": start, "dry_run": dry_run}
    _run(config, scopes, shard, as_json=json, diff=verbose or dry_run, **options)


def _run(
    location: str | None,
    scopes: list[str] | None,
    shard: str,
    *,
    as_json: bool,
    diff: bool,
    metrics_file: Path | None = None,
    **options: Any,
) -> None:
    from bridge.cli.metrics_file import write_metrics
    from bridge.cli.watching import log_end_of_sync, watched
    from bridge.config import load_config
    from bridge.model import ConfigError
    from bridge.sync import Options, Report, Shard, run

    chosen = Options(shard=Shard.parse(shard), **options)
    if metrics_file and not metrics_file.parent.is_dir():
        raise ConfigError(f"--metrics-file {metrics_file}: there is no folder {metrics_file.parent}.")
    try:
        config = load_config(location)
        report = watched(lambda options: run(config, scopes, options), chosen, as_json=as_json, diff=diff)
    except ConfigError as error:
        if metrics_file:  # Otherwise the file would go on showing the last run that worked.
            write_metrics(metrics_file, Report(error=error), chosen.shard)
        raise
    log_end_of_sync(report, chosen, full=not scopes)
    if metrics_file:
        write_metrics(metrics_file, report, chosen.shard)
    raise typer.Exit(report.exit_status)
