"""Where a command's answer goes, and in which format."""

import sys
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar

import typer

from bridge.cli.rendering import Line, Printer
from bridge.common.errors import BridgeError, ConfigError
from bridge.common.text import printable

Format = TypeVar("Format", bound=StrEnum)


class Output(Generic[Format]):
    """It refuses wrong options at once, and touches the file only when there is an answer."""

    def __init__(
        self,
        path: Path | None,
        asked: Format | None,
        default: Format,
        *,
        json: bool = False,
        endings: Mapping[str, Format] | None = None,
    ) -> None:
        """Unless a format is asked for, the file's ending decides: a format's name, or one of `endings`."""
        self.path = None if path is None or str(path) == "-" else path.expanduser()
        if json and asked not in (None, "json"):
            raise ConfigError(f"--json and --format {asked} contradict each other. Give one of them.")
        if self.path and not self.path.parent.is_dir():
            raise ConfigError(f"--output {self.path}: there is no folder {self.path.parent}.")
        by_ending = {f".{name}": name for name in type(default)} | dict(endings or {})
        ending = ".json" if json else self.path.suffix.lower() if self.path else ""
        self.format: Format = asked or by_ending.get(ending, default)

    def write(self, answer: str | Iterable[Line], summary: str = "") -> None:
        """Lines are coloured on a terminal. `summary` is told once a file has been written."""
        if self.path is None:
            if isinstance(answer, str):
                typer.echo(answer.encode(), nl=False)  # UTF-8, whatever the locale.
            else:
                Printer(sys.stdout).print(answer)
            return
        text = answer if isinstance(answer, str) else "".join(f"{printable(line)}\n" for _, line in answer)
        try:
            self.path.write_bytes(text.encode())
        except OSError as error:
            raise BridgeError(f"{self.path} cannot be written: {error.strerror}") from None
        print(f"Wrote {self.path}: {summary}.", file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    Printer(sys.stderr).print(("yellow", f"warning: {warning}") for warning in warnings)
