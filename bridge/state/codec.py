"""Builds the codecs of what is stored. Each names its keys, so a change to a class cannot change the format unnoticed.

A key that is absent has its default, and an unknown one is ignored. So a later release can add a key
without a migration.
"""

import base64
import inspect
import json
import zlib
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

# What decoding raises for a value that has been damaged.
DAMAGE = (ValueError, TypeError, KeyError, AttributeError, SyntaxError, zlib.error)


class Codec(NamedTuple):
    encode: Callable[[Any], Any]  # To JSON values.
    decode: Callable[[Any], Any]


def _plain(*kinds: type) -> Codec:
    def checked(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise TypeError(f"expected {kinds[0].__name__}")
        return value

    return Codec(lambda value: value, checked)


TEXT, NUMBER, FLAG = _plain(str), _plain(float, int), _plain(bool)
TIME = Codec(datetime.isoformat, datetime.fromisoformat)


def many(item: Codec, collect: Callable[[Any], Any] = tuple) -> Codec:
    return Codec(lambda values: list(map(item.encode, values)), lambda values: collect(map(item.decode, values)))


def by_key(item: Codec) -> Codec:
    """The order of the keys is kept."""

    def each(convert: Callable[[Any], Any]) -> Callable[[Mapping[str, Any]], Any]:
        return lambda values: {key: convert(value) for key, value in values.items()}

    return Codec(each(item.encode), each(item.decode))


def record(kind: Callable[..., Any], /, **fields: Codec) -> Codec:
    """Each keyword is a field of the class, and the key under which it is stored."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}

    def encode(instance: Any) -> dict[str, Any]:
        values = ((name, getattr(instance, name)) for name in fields)
        return {name: fields[name].encode(value) for name, value in values if value not in (defaults[name], {})}

    def decode(values: Mapping[str, Any]) -> Any:
        return kind(**{name: fields[name].decode(value) for name, value in values.items() if name in fields})

    return Codec(encode, decode)


def pack(values: object) -> str:
    """Packed text is short, and keeps our records out of people's full-text searches."""
    return base64.b64encode(zlib.compress(json.dumps(values, separators=(",", ":")).encode())).decode()


def unpack(text: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(text)))
