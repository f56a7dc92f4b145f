"""The command `history`."""

from enum import StrEnum
from typing import Annotated

import typer

from bridge.cli.options import ClassificationOption, ConfigOption, JsonFormatOption, OutputOption


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def history(
    scope: Annotated[
        str, typer.Argument(metavar="SCOPE", help="source/database/table[/column], with globs; or a qualified name.")
    ],
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="From this date or time (UTC), or this long ago (7d).")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Up to this date or time. A date means the start of that day.")
    ] = None,
    net: Annotated[bool, typer.Option("--net", help="Show only the difference between --since and --until.")] = False,
    classification: ClassificationOption = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: from the extension of --output, or else text.")
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    json: JsonFormatOption = False,
) -> None:
    """Show who changed a table and its columns, and when.

    It reads Atlas's audit log, and finds deleted tables too.

    \b
    Examples:
      atlas-bridge history lake/sales/orders
      atlas-bridge history lake/sales/orders/email --since 30d
      atlas-bridge history sales.orders@primary --since 2026-11-01 --until 2026-12-01 --net
      atlas-bridge history lake --classification PII --since 90d --output pii.csv
    """
    from bridge.cli.history_report import Period, show_history
    from bridge.cli.moments import parse_moment
    from bridge.cli.output import Output
    from bridge.config import load_config
    from bridge.model import ConfigError

    start = None if since is None else parse_moment(since, "--since")
    end = None if until is None else parse_moment(until, "--until")
    if start and end and start >= end:
        raise ConfigError("--since must be earlier than --until.")
    answer = Output(output, format, Format.TEXT, json=json)
    raise typer.Exit(show_history(load_config(config), scope, Period(start, end, net), classification, answer))
