"""The command `export neo4j`."""

import typer

from bridge.cli.options import ConfigOption, JsonOption, ScopesArgument

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Copy what Atlas holds into another system.")


@app.command()
def neo4j(scopes: ScopesArgument = None, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Copy schemas, tables, columns and lineage from Atlas to the Neo4j in the config's `neo4j` section.

    It writes only what differs, and removes only its own nodes, once Atlas says that they are deleted.

    \b
    Examples:
      atlas-bridge export neo4j
      atlas-bridge export neo4j lake/sales 'marts/*' --json
    """
    from bridge.common.errors import needs_extra
    from bridge.config import load_config

    with needs_extra("neo4j"):
        from bridge.cli.export_neo4j import export, show_export

    show_export(export(load_config(config), scopes or ()), as_json=json)
