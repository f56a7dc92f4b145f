"""The command `lineage`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.options import ConfigOption, JsonFormatOption, OutputOption

if TYPE_CHECKING:
    from bridge.graph.lineage import Lineage
    from bridge.graph.reader import GraphReader


class Direction(StrEnum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"
    BOTH = "both"


class Format(StrEnum):
    TREE = "tree"
    JSON = "json"
    CSV = "csv"
    MERMAID = "mermaid"
    HTML = "html"


_ENDINGS = {".mmd": Format.MERMAID, ".htm": Format.HTML}


def lineage(
    scope: Annotated[
        str,
        typer.Argument(metavar="SCOPE", help="source[/database[/table[/column]]], with globs, or a qualified name."),
    ],
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="At most N steps. Default: all.")] = None,
    direction: Annotated[
        Direction, typer.Option(help="Show where the data comes from, where it goes, or both.")
    ] = Direction.BOTH,
    format: Annotated[
        Format | None, typer.Option(help="Default: from the extension of --output, or else tree.")
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    json: JsonFormatOption = False,
) -> None:
    """Show where a table or column comes from and what it feeds. It reads only Atlas.

    \b
    Examples:
      atlas-bridge lineage lake/sales/orders
      atlas-bridge lineage lake/sales/orders/email --direction downstream --depth 2
      atlas-bridge lineage sales.orders@primary --format mermaid
      atlas-bridge lineage lake/sales --output lineage.html
    """
    from bridge.cli.assets import connected, find_assets
    from bridge.cli.output import Output, warn
    from bridge.config import load_config
    from bridge.graph.lineage import Lineage
    from bridge.graph.model import Way

    answer = Output(output, format, Format.TREE, json=json, endings=_ENDINGS)
    ways = list(Way) if direction is Direction.BOTH else [Way(direction.value)]
    settings = load_config(config)
    with connected(settings) as (atlas, reader):
        found = Lineage.read(reader, find_assets(settings, reader, [scope]), ways, depth)
        text = _render(found, answer.format, atlas.link(""), reader)
    answer.write(text, f"lineage between {len(found.graph.assets):,} entities")
    if found.untraced and answer.format not in (Format.TREE, Format.JSON):
        more = f", and in {len(found.untraced) - 1:,} more: see --format tree" if found.untraced[1:] else ""
        warn([f"column lineage is missing in {found.untraced[0]}{more}"])


def _render(found: "Lineage", chosen: Format, link: str, reader: "GraphReader") -> str:
    from bridge.graph import formats, page, tree
    from bridge.graph.page.details import Details

    match chosen:
        case Format.TREE:
            return tree.as_tree(found)
        case Format.JSON:
            return formats.as_json(found, link)
        case Format.CSV:
            return formats.as_csv(found)
        case Format.MERMAID:
            return formats.as_mermaid(found)
        case Format.HTML:
            return page.as_html(found, link, Details.read(reader, found.graph))
