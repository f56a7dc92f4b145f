"""Records from a file's bytes: one JSON value, an array of them, or one after another as in JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from bridge.model.records import Unreadable

MAX_FILE_BYTES = 256 * 2**20
MAX_RECORD_BYTES = 16 * 2**20
TOO_LARGE = f"it is larger than {MAX_FILE_BYTES // 2**20} MiB; split it"

_RECORD_START = re.compile(r"^(?=[{\[])", re.MULTILINE)
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


class Decoded(NamedTuple):
    value: object
    name: str  # Where it stands, for messages.


def records_in(data: bytes, origin: str) -> Iterator[Decoded | Unreadable]:
    """A record that is broken costs only itself: reading goes on at the next line that starts one."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        line = 1
        for record in _RECORD_START.split(text.replace("\r\n", "\n").replace("\r", "\n")):
            yield from _values_in(record, origin, line)
            line += record.count("\n")
    else:
        yield from _each(whole, origin)


def not_json(error: ValueError | RecursionError) -> str:
    """The cause, without any of the text."""
    fault = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply or a number too long"
    return f"not JSON: {'not UTF-8 text' if isinstance(error, UnicodeError) else fault}"


def _values_in(record: str, origin: str, line: int) -> Iterator[Decoded | Unreadable]:
    position = 0
    while (space := _SPACE.match(record, position)) and space.end() < len(record):
        line += space[0].count("\n")
        name = f"{origin}, line {line}"
        try:
            decoded, position = _DECODER.raw_decode(record, space.end())
        except (ValueError, RecursionError) as error:
            yield Unreadable(name, not_json(error))
            return
        line += record.count("\n", space.end(), position)
        if isinstance(decoded, dict) and position - space.end() > MAX_RECORD_BYTES:
            yield Unreadable(name, f"the event is larger than {MAX_RECORD_BYTES // 2**20} MiB")
        else:
            yield from _each(decoded, name)


def _each(decoded: object, name: str) -> Iterator[Decoded]:
    if isinstance(decoded, list):
        yield from (Decoded(item, f"{name}, event {number}") for number, item in enumerate(decoded, 1))
    else:
        yield Decoded(decoded, name)
