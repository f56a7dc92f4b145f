"""The commands `events` and `listen`."""

from typing import Annotated

import typer

from bridge.cli.options import AllowDeletesOption, ConfigOption, JsonOption
from bridge.cli.syncing import VerboseOption

FilesArgument = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help="One JSON event, an array of them, or JSON Lines. - is standard input."),
]


def events(
    files: FilesArgument,
    allow_deletes: AllowDeletesOption = 0,
    verbose: VerboseOption = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Apply change events and OpenLineage events from files.

    The events may be wrapped in SQS, SNS or Pub/Sub messages.

    \b
    Examples:
      atlas-bridge events glue-update-table.json spark.jsonl
      aws sqs receive-message --queue-url "$DEAD_LETTERS" | atlas-bridge events -
    """
    from bridge.cli.watching import watched
    from bridge.config import load_config
    from bridge.events.files import apply_files
    from bridge.sync import Options

    loaded, chosen = load_config(config), Options(allow_deletes=allow_deletes)
    report = watched(lambda options: apply_files(loaded, files, options), chosen, as_json=json, diff=verbose)
    raise typer.Exit(report.exit_status)


def listen(config: ConfigOption = None) -> None:
    """Apply events from the config's SQS queues and Pub/Sub subscriptions, and take OpenLineage over HTTP.

    It runs until Ctrl-C or SIGTERM, and then gives back the messages that it has not finished. It serves
    /healthz and /metrics on the config's events.http.

    \b
    Examples:
      atlas-bridge listen
      ATLAS_BRIDGE_LOG_FORMAT=json atlas-bridge listen --config ssm:/atlas-bridge/config
    """
    from bridge.cli.logs import log_to_stderr
    from bridge.cli.watching import stop_signal
    from bridge.config import load_config
    from bridge.events import listener

    log_to_stderr()
    with stop_signal() as stop:
        listener.listen(lambda: load_config(config), stop)
