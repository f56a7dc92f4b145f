"""The table of commands."""

from typing import Annotated

import typer

from bridge.cli import (
    audit,
    check,
    demo,
    doctor,
    export,
    forget,
    history,
    impact,
    init,
    lineage,
    listening,
    sandbox,
    status,
    syncing,
)

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,  # Rich would double the time of --help.
    pretty_exceptions_enable=False,  # Its tracebacks show local variables, secrets among them.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"atlas-bridge {version('atlas-bridge')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Keep Apache Atlas in sync with your cloud catalogs: schemas, tags and lineage.

    \b
    Exit status: 0 done; 1 something failed or could not be read; 2 wrong usage or config; 3 deletes held.
    Start with:
      atlas-bridge init && atlas-bridge doctor && atlas-bridge plan
    """


app.command()(demo.demo)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(syncing.sync)
app.command()(syncing.plan)
app.command()(syncing.backfill)
app.command()(status.status)
app.command()(lineage.lineage)
app.command()(impact.impact)
app.command()(history.history)
app.command()(check.check)
app.command()(audit.audit)
app.command()(listening.events)
app.command(short_help="Apply events from SQS, Pub/Sub and HTTP as they come.")(listening.listen)
app.command()(forget.forget)
app.add_typer(export.app, name="export")
app.add_typer(sandbox.app, name="sandbox")
