"""One spelling for a column type, whether Glue, Athena or Spark reported it.

Nothing here raises. A type that is invalid, nested deeper than MAX_DEPTH or longer than MAX_LENGTH stays as written.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_DEPTH = 100
MAX_LENGTH = 131_072  # Glue's own limit
UNKNOWN = "unknown"

_CACHE_SIZE = 8192

_PLAIN = frozenset(
    {"tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "boolean", "string", "varchar", "char"}
    | {"binary", "date", "time", "timestamp", "timestamp_ntz", "void", "variant", "uuid", "json"}
)
_SYNONYMS = {
    "integer": "int",
    "long": "bigint",
    "short": "smallint",
    "byte": "tinyint",
    "real": "float",
    "double precision": "double",
    "numeric": "decimal",
    "dec": "decimal",
    "varbinary": "binary",
}
_ARITY = {"array": 1, "map": 2}
# Iceberg and Spark register these in Glue under the nearest Hive type, while Athena reports the real one.
_REGISTERED_AS = {"uuid": "string", "time": "string", "timestamp_ntz": "timestamp"}

_WORD = re.compile(
    r"\s*(double\s+precision|interval\s+(?:year\s+to\s+month|day\s+to\s+second)|[a-z_][a-z0-9_]*)", re.I | re.A
)
_SIZE = re.compile(r"\s*\(\s*(\d{1,10})\s*(?:,\s*(\d{1,10})\s*)?\)", re.A)
_ZONE = re.compile(r"\s+with(?:out)?\s+(?:local\s+)?time\s+zone", re.I)
_MARK = re.compile(r"\s*([<>(),])")
_HIVE_FIELD = re.compile(r"\s*+(?:`((?:[^`]|``)++)`\s*|([^:,<>`]++)):")
_TRINO_FIELD = re.compile(
    r'\s*+(?:"((?:[^"]|"")++)"\s*|([^\s"(),]++)\s++)(?!with(?:out)?\s|precision\b)(?=[a-z])', re.I
)
_NEEDS_QUOTES = re.compile(r"[^A-Za-z0-9_]|^\d+$")


class _Type(NamedTuple):
    name: str
    size: tuple[int, ...] = ()
    members: tuple[tuple[str, "_Type"], ...] = ()  # only a struct's members have names


class _Invalid(Exception):
    pass


@lru_cache(maxsize=_CACHE_SIZE)
def hive_type(text: str) -> str:
    """Spell a Glue or Hive type in lower case, without spaces or synonyms. Struct field names keep their case."""
    parsed = _parse(text, _read_hive)
    return _spell(parsed) if parsed else text


@lru_cache(maxsize=_CACHE_SIZE)
def hive_type_from_trino(text: str) -> str:
    """Spell an Athena or Trino type as `hive_type` spells the same column read from Glue."""
    parsed = _parse(text, _read_trino)
    # Athena's metadata calls and some connectors answer in Hive's syntax.
    return _spell(parsed) if parsed else hive_type(text)


def hive_type_from_spark(json_type: object) -> str:
    """Spell the decoded `type` of a field in Spark or Delta schema JSON. A malformed one gives UNKNOWN."""
    try:
        return _spell(_read_spark(json_type, 0))
    except _Invalid:
        return UNKNOWN


@lru_cache(maxsize=_CACHE_SIZE)
def same_type(a: str | None, b: str | None) -> bool:
    """Whether two Hive spellings can be one column, as Glue and as Athena report it.

    Athena loses the case of field names and shows a union as a struct; Glue shows Iceberg's uuid and time as string.
    """
    if a == b or a is None or b is None:
        return a == b
    left, right = _parse(a, _read_hive), _parse(b, _read_hive)
    return left is not None and right is not None and _blurred(left) == _blurred(right)


@lru_cache(maxsize=256)
def nested_fields(text: str) -> tuple[tuple[tuple[str, ...], str], ...]:
    """The path and type of each struct field in a Hive type, depth first. Arrays and maps add nothing to a path."""
    parsed = _parse(text, _read_hive)
    return tuple(_fields(parsed, ())) if parsed else ()


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def need(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = self.take(pattern)
        if not match:
            raise _Invalid
        return match

    def name(self, depth: int) -> str:
        if depth > MAX_DEPTH:
            raise _Invalid
        word = " ".join(self.need(_WORD)[1].lower().split())
        return _SYNONYMS.get(word, word)

    def size(self) -> tuple[int, ...]:
        match = self.take(_SIZE)
        return tuple(int(number) for number in match.groups() if number) if match else ()

    def another_member(self, brackets: str, members_read: int) -> bool:
        mark = self.need(_MARK)[1]
        if mark not in (("," + brackets[1]) if members_read else brackets[0]):
            raise _Invalid
        return mark != brackets[1]


def _parse(text: str, read: Callable[[_Reader, int], _Type]) -> _Type | None:
    if len(text) > MAX_LENGTH:
        return None
    reader = _Reader(text.strip())
    try:
        parsed = read(reader, 0)
    except _Invalid:
        return None
    return parsed if reader.position == len(reader.text) else None


def _read_hive(reader: _Reader, depth: int) -> _Type:
    name = reader.name(depth)
    if name in _PLAIN:
        return _scalar(name, reader.size())
    if name not in ("array", "map", "struct", "uniontype"):
        raise _Invalid
    members: list[tuple[str, _Type]] = []
    while reader.another_member("<>", len(members)):
        field = ""
        if name == "struct":
            quoted, bare = reader.need(_HIVE_FIELD).groups()
            field = quoted.replace("``", "`") if quoted else bare.rstrip()
        members.append((field, _read_hive(reader, depth + 1)))
    return _nested(name, members)


def _read_trino(reader: _Reader, depth: int) -> _Type:
    name = reader.name(depth)
    if name not in ("array", "map", "row"):
        return _trino_scalar(name, reader)
    members: list[tuple[str, _Type]] = []
    while reader.another_member("()", len(members)):
        field = ""
        if name == "row":
            field = f"field{len(members)}"  # Trino's own name for an anonymous field
            if match := reader.take(_TRINO_FIELD):
                field = match[2] or match[1].replace('""', '"')
        members.append((field, _read_trino(reader, depth + 1)))
    return _nested("struct" if name == "row" else name, members)


def _trino_scalar(name: str, reader: _Reader) -> _Type:
    size = reader.size()
    if name in ("timestamp", "time"):
        reader.take(_ZONE)
        return _Type(name)
    if name == "varchar" and size in ((), (2**31 - 1,)):
        return _Type("string")
    return _scalar(name, size)


def _read_spark(node: object, depth: int) -> _Type:
    if depth > MAX_DEPTH:
        raise _Invalid
    match node:
        case "null":
            return _Type("void")
        case str() if node:
            return _Type(hive_type(node))
        case {"type": "array", "elementType": element}:
            return _nested("array", [("", _read_spark(element, depth + 1))])
        case {"type": "map", "keyType": key, "valueType": value}:
            return _nested("map", [("", _read_spark(key, depth + 1)), ("", _read_spark(value, depth + 1))])
        case {"type": "struct", "fields": list(fields)}:
            return _nested("struct", [_read_spark_field(field, depth + 1) for field in fields])
        case {"type": "udt", "sqlType": stored}:
            return _read_spark(stored, depth + 1)
    raise _Invalid


def _read_spark_field(field: object, depth: int) -> tuple[str, _Type]:
    match field:
        case {"name": str(name), "type": node}:
            return name, _read_spark(node, depth)
    raise _Invalid


def _scalar(name: str, size: tuple[int, ...]) -> _Type:
    if name == "decimal":
        size += (10, 0)[len(size) :]  # Hive's defaults, which Athena spells out
    return _Type(name, size)


def _nested(name: str, members: list[tuple[str, _Type]]) -> _Type:
    if len(members) != _ARITY.get(name, len(members)):
        raise _Invalid
    return _Type(name, members=tuple(members))


def _spell(parsed: _Type) -> str:
    if parsed.name == "struct":
        return f"struct<{','.join([f'{_quoted(field)}:{_spell(member)}' for field, member in parsed.members])}>"
    if parsed.members:
        return f"{parsed.name}<{','.join([_spell(member) for _, member in parsed.members])}>"
    if parsed.size:
        return f"{parsed.name}({','.join(map(str, parsed.size))})"
    return parsed.name


def _quoted(field: str) -> str:
    return f"`{field.replace('`', '``')}`" if _NEEDS_QUOTES.search(field) else field


def _fields(parsed: _Type, around: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for field, member in _as_struct(parsed).members:
        if field:
            yield (*around, field), _spell(member)
        yield from _fields(member, (*around, field) if field else around)


def _as_struct(parsed: _Type) -> _Type:
    """A union as Athena shows it. Any other type stays as it is."""
    if parsed.name != "uniontype":
        return parsed
    fields = [(f"field{index}", member) for index, (_, member) in enumerate(parsed.members)]
    return _Type("struct", members=(("tag", _Type("tinyint")), *fields))


def _blurred(parsed: _Type) -> _Type:
    """The type without the details on which Glue and Athena differ."""
    parsed = _as_struct(parsed)
    members = tuple([(field.lower(), _blurred(member)) for field, member in parsed.members])
    if parsed == _Type("varchar"):
        return _Type("string")
    name = _REGISTERED_AS.get(parsed.name, parsed.name)
    return _Type(name, () if name in ("timestamp", "string") else parsed.size, members)
