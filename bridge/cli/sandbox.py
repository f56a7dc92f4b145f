"""The commands `sandbox up` and `sandbox down`."""

import sys
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.options import ConfigOption, JsonOption

if TYPE_CHECKING:
    from bridge.sandbox.atlas import Sandbox

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a real Atlas on this machine, to try things.")

HomeOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where its data is kept. Default: in your user data folder.")
]
PortOption = Annotated[
    int | None, typer.Option(min=1, max=65535, help="The port, on 127.0.0.1 only. Default: 21000, if it is free.")
]
KafkaOption = Annotated[
    bool, typer.Option("--kafka", help="Also run a Kafka broker, which gets the notifications that Ranger follows.")
]


def started(home: Path | None, port: int | None, kafka: bool = False) -> "Sandbox":
    from bridge.sandbox import atlas

    news = "Using the Atlas that is running." if atlas.status(home) else "Starting Atlas. The first start downloads it."
    print(news, file=sys.stderr)
    return atlas.up(home, port, kafka=kafka)


def how_to_stop(home: Path | None) -> str:
    return "Stop Atlas with: atlas-bridge sandbox down" + (f" --home {quote(str(home))}" if home else "")


@app.command()
def up(
    home: HomeOption = None,
    port: PortOption = None,
    kafka: KafkaOption = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Start Atlas 2.1.0 in the background. The first start downloads it and its Java. It needs no config.

    \b
    Example:
      atlas-bridge sandbox up --port 21001
    """
    from json import dumps

    from bridge.common.errors import needs_extra

    with needs_extra("sandbox"):
        sandbox = started(home, port, kafka)
    if json:
        login = {"url": sandbox.url, "username": sandbox.username, "password": sandbox.password}
        print(dumps(login | ({"kafka": sandbox.kafka} if sandbox.kafka else {})))
    else:
        print(f"Atlas is at {sandbox.url} (log in as {sandbox.username} / {sandbox.password}).")
        if sandbox.kafka:
            print(f"Its Kafka broker is at {sandbox.kafka} (topic ATLAS_ENTITIES).")
        print(f"Its data is in {sandbox.home}. {how_to_stop(home)}")


@app.command()
def down(home: HomeOption = None, config: ConfigOption = None) -> None:
    """Stop it. Its data stays for the next start.

    \b
    Example:
      atlas-bridge sandbox down
    """
    from bridge.common.errors import needs_extra

    with needs_extra("sandbox"):
        from bridge.sandbox import atlas

        print("Atlas has stopped; its data is kept." if atlas.down(home) else "Atlas was not running.")
