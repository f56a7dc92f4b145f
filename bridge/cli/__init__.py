"""The command line. Each command imports what it needs when it runs, which keeps `--help` quick."""

import gc
import io
import sys


def main() -> None:
    from bridge.cli.app import app
    from bridge.common.errors import BridgeError, ConfigError

    gc.set_threshold(50_000)  # Replies are large and hold no cycles, so frequent collections only cost time.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="atlas-bridge")
    except BridgeError as error:
        from bridge.cli.logs import print_error

        print_error(str(error))
        sys.exit(2 if isinstance(error, ConfigError) else 1)
