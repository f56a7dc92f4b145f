"""The command `impact`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bridge.cli.options import ConfigOption, JsonFormatOption, OutputOption


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def impact(
    scopes: Annotated[
        list[str],
        typer.Argument(metavar="SCOPE...", help="source[/database[/table[/column]]], with globs, or a qualified name."),
    ],
    sql: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A migration, or - for standard input. Its tables are looked up in SCOPE."),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: from the extension of --output, or else text.")
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    json: JsonFormatOption = False,
) -> None:
    """Show what a change would break, before it is made. It exits with 1 if something would or may break.

    Without --sql, the change is that the tables or columns in SCOPE are dropped. With --sql, the change is what
    the file's ALTER and DROP statements do, and SCOPE names their source and default database. It reads only Atlas.

    \b
    Examples:
      atlas-bridge impact lake/sales/orders/email
      atlas-bridge impact lake/sales/orders 'lake/sales/tmp_*' --json
      atlas-bridge impact shop/public --sql migration.sql --format markdown
    """
    from bridge.cli.impact_question import assess
    from bridge.cli.impact_report import show_impact
    from bridge.cli.output import Output
    from bridge.config import load_config

    answer = Output(output, format, Format.TEXT, json=json, endings={".md": Format.MARKDOWN})
    assessment = assess(load_config(config), scopes, sql or ())
    show_impact(assessment, answer)
    raise typer.Exit(0 if assessment.is_safe else 1)
