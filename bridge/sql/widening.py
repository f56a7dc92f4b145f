"""Tells a change of a column's type that keeps every value and field from one that can break a reader.

It reads types as the catalogs and their DDL spell them. A change that it does not understand is no widening.
"""

import math
import re
from typing import NamedTuple

from bridge.sql.types import MAX_DEPTH, MAX_LENGTH

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|[<>(),]""", re.S)
_FIELD = re.compile(r"""(`(?:[^`]|``)++`|"(?:[^"]|"")++"|[^:<>()]+?(?=\s*:)|\S++)(?:\s*+:|\s)\s*+(.+)""", re.S)
_SIZED_INTEGER = re.compile(r"(U?)Int(\d{1,3})")  # ClickHouse counts bits, where PostgreSQL's int8 counts bytes.
_INTEGER_BITS = {
    **dict.fromkeys(("tinyint", "byte"), 8),
    **dict.fromkeys(("smallint", "short", "int2"), 16),
    "mediumint": 24,
    **dict.fromkeys(("int", "integer", "int4", "int32"), 32),
    **dict.fromkeys(("bigint", "long", "int8", "int64"), 64),
}
_FLOAT_BITS = {
    **dict.fromkeys(("float", "real", "float4", "float32"), 24),
    **dict.fromkeys(("double", "double precision", "float8", "float64"), 53),
}
# The length of each when none is given.
_TEXTS = {
    **dict.fromkeys(("char", "character", "nchar"), 1),
    **dict.fromkeys(("varchar", "character varying", "nvarchar", "string", "fixedstring", "longtext"), math.inf),
    "tinytext": 255,
    "mediumtext": 2**24,
    "text": math.inf,
}
_BYTES = ("binary", "varbinary", "bytes", "bytea")
_SYNONYMS = {
    **dict.fromkeys(("numeric", "dec", "number"), "decimal"),
    **dict.fromkeys(("bignumeric", "bigdecimal"), "bigdecimal"),
    **dict.fromkeys(("struct", "row", "tuple", "nested", "record"), "struct"),
    **dict.fromkeys(("enum8", "enum16"), "enum"),
    "bool": "boolean",
    "timestamptz": "timestamp with time zone",
    "timestamp without time zone": "timestamp",
    "time without time zone": "time",
}


class _Type(NamedTuple):
    spelled: str  # The words outside its brackets.
    arguments: tuple[str, ...]

    @property
    def name(self) -> str:
        return _SYNONYMS.get(self.spelled.lower(), self.spelled.lower())

    @property
    def sizes(self) -> list[int]:
        return [int(argument) for argument in self.arguments if re.fullmatch(r"[0-9]{1,10}", argument)]


def is_widening(old: object, new: object) -> bool:
    """Whether `new` is `old`, or holds all its values and fields and more."""
    if not isinstance(old, str) or not isinstance(new, str) or max(len(old), len(new)) > MAX_LENGTH:
        return False
    return _holds(old, new, 0)


def _holds(old_text: str, new_text: str, depth: int) -> bool:
    if old_text == new_text:
        return True
    if depth > MAX_DEPTH:
        return False
    old, new = _read(old_text), _read(new_text)
    if old.name == "lowcardinality" and old.arguments:
        return _holds(old.arguments[0], new_text, depth + 1)
    if new.name in ("lowcardinality", "nullable") and new.name != old.name and new.arguments:
        return _holds(old_text, new.arguments[0], depth + 1)
    if old.name == new.name == "struct":
        return _keeps_fields(old, new, depth)
    if old.name == new.name and old.name in ("array", "map", "nullable"):
        pairs = zip(old.arguments, new.arguments, strict=False)
        return len(old.arguments) == len(new.arguments) and all(_holds(*pair, depth + 1) for pair in pairs)
    return _holds_scalar(old, new)


def _read(text: str) -> _Type:
    if (text := text.strip()).endswith("[]"):
        return _Type("array", (text[:-2],))
    words, arguments, level, start = [], [], 0, 0
    for token in _TOKEN.finditer(text):
        opens, closes = token[0] in "<(", token[0] in ">)"
        if opens and level == 0:
            words.append(text[start : token.start()])
            start = token.end()
        elif level == 1 and (closes or token[0] == ","):
            arguments.append(text[start : token.start()].strip())
            start = token.end()
        level += opens - closes
    return _Type(" ".join(" ".join([*words, text[start:]]).split()), tuple(arguments))


def _keeps_fields(old: _Type, new: _Type, depth: int) -> bool:
    """The old fields must stay in their order, since some formats are read by position."""
    remaining = iter(_fields(new))
    for name, text in _fields(old):
        kept = next((other for other_name, other in remaining if other_name == name), None)
        if kept is None or not _holds(text, kept, depth + 1):
            return False
    return True


def _fields(struct: _Type) -> list[tuple[str, str]]:
    """A field with no name goes by its position."""
    fields = []
    for position, text in enumerate(filter(None, struct.arguments)):
        named = _FIELD.fullmatch(text)
        fields.append((named[1].strip('`"').lower(), named[2]) if named else (str(position), text))
    return fields


def _holds_scalar(old: _Type, new: _Type) -> bool:
    if integer := _integer_range(old):
        return _holds_integers(*integer, new)
    if old.name in _FLOAT_BITS and not new.arguments:
        return _FLOAT_BITS[old.name] <= _FLOAT_BITS.get(new.name, 0)
    if (digits := _digits(old)) and (room := _digits(new)):
        return digits[0] <= room[0] and digits[1] <= room[1]
    if old.name in _TEXTS and new.name in _TEXTS:
        return next(iter(old.sizes), _TEXTS[old.name]) <= next(iter(new.sizes), _TEXTS[new.name])
    if old.name in _BYTES and new.name in _BYTES:
        return next(iter(old.sizes), math.inf) <= next(iter(new.sizes), math.inf)
    if old.name != new.name:
        return False
    if old.name in ("enum", "set"):
        return set(old.arguments) <= set(new.arguments)
    is_finer = "time" in old.name and old.sizes and old.sizes < new.sizes and old.arguments[1:] == new.arguments[1:]
    return bool(is_finer) or old.arguments == new.arguments


def _holds_integers(lowest: int, highest: int, new: _Type) -> bool:
    if wider := _integer_range(new):
        return wider[0] <= lowest and highest <= wider[1]
    if room := _digits(new):
        return len(str(highest)) <= room[0]
    return not new.arguments and highest.bit_length() <= _FLOAT_BITS.get(new.name, 0)


def _integer_range(parsed: _Type) -> tuple[int, int] | None:
    name, unsigned, _ = parsed.name.partition(" unsigned")
    bits = _INTEGER_BITS.get(name)
    if sized := _SIZED_INTEGER.fullmatch(parsed.spelled):
        unsigned, bits = sized[1], int(sized[2])
    if not bits:
        return None
    return (0, 2**bits - 1) if unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def _digits(parsed: _Type) -> tuple[float, float] | None:
    """Of a decimal type, before and after the point."""
    if parsed.name not in ("decimal", "bigdecimal"):
        return None
    if not parsed.sizes:  # PostgreSQL's limits, which are far above any that can be written out.
        return (math.inf, math.inf) if parsed.name == "bigdecimal" else (131_072, 16_383)
    precision, scale = [*parsed.sizes, 0][:2]
    return precision - scale, scale
