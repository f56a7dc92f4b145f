"""The command `demo`."""

import typer

from bridge.cli.options import ConfigOption
from bridge.cli.sandbox import HomeOption, PortOption, how_to_stop, started


def demo(context: typer.Context, home: HomeOption = None, port: PortOption = None, config: ConfigOption = None) -> None:
    """Take a tour with a real local Atlas and a mock lake.

    It shows a sync, a plan, an event, lineage and an audit. It needs no config and no cloud account, and uses none of
    yours. Atlas stays up afterwards.

    \b
    Examples:
      atlas-bridge demo
      atlas-bridge demo --port 21001 --home /tmp/atlas-demo
    """
    from bridge.common.errors import needs_extra

    with needs_extra("demo"):
        from bridge.cli.tour import give_tour
        from bridge.sandbox import atlas

        sandbox = started(home, port)
    try:
        give_tour(context.find_root().command, sandbox, (sandbox.home or atlas.default_home()) / "demo")
    finally:
        print(how_to_stop(home))
