"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SENSITIVE = ("pii", "pii_*", "*_pii", "phi", "pci", "*sensitive", "*confidential", "*restricted")

ConfigOption = Annotated[
    str | None,
    typer.Option(
        "--config",
        "-c",
        metavar="FILE",
        help="A file, s3://BUCKET/KEY or ssm:NAME. Default: $ATLAS_BRIDGE_CONFIG, else atlas-bridge.yaml.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
JsonFormatOption = Annotated[bool, typer.Option("--json", help="The same as --format json.")]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="Write to this file.")
]
ScopesArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="SCOPE", help="source[/database[/table]], with globs. Default: everything."),
]
AllowDeletesOption = Annotated[
    int, typer.Option(min=0, metavar="N", help="Carry out held deletes and removals, if there are at most N.")
]
ClassificationOption = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Only these classifications, with their subtypes.")
]
SensitiveOption = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help=f"Count these classifications as sensitive. Default: {' '.join(SENSITIVE)}"),
]
ClearedOption = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Classifications that mark a table or column as reviewed and not sensitive."),
]
