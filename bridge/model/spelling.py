"""The two spellings of a Hive name that holds `#` or `@`.

The Hive hook writes such a name as it is, and Ranger can map no other spelling. The first release put it in backticks,
and an entity keeps those until it is next synced. Keys and hashes keep them for good, so nothing but the name changes.
"""

import re

from bridge.model.shape import HIVE

HIVE_TYPES = frozenset(level.type for level in (HIVE.database, HIVE.table, *HIVE.members))
_PART = re.compile(r"`(?:[^`]|``)*`|[^.]+")
_NEEDLESSLY_QUOTED = re.compile(r"`([^.`]*[#@][^.`]*)`")
_ONCE_QUOTED = re.compile(r"[^`]*[#@][^`]*")


def unquoted(parts: str) -> str:
    """Dotted parts, without a namespace, as the hook spells them. Only dots and backticks still need quoting."""
    if "`" not in parts:
        return parts
    return _PART.sub(lambda part: inner[1] if (inner := _NEEDLESSLY_QUOTED.fullmatch(part[0])) else part[0], parts)


def backticked(qualified_name: str) -> str:
    """A Hive name as the first release spelled it."""
    stem, at, namespace = qualified_name.rpartition("@")
    if "#" not in stem and "@" not in stem:
        return qualified_name
    return _PART.sub(lambda part: f"`{part[0]}`" if _ONCE_QUOTED.fullmatch(part[0]) else part[0], stem) + at + namespace


def respelled(type_name: str, qualified_name: str) -> str:
    """A stored name as it is spelled today."""
    stem, at, namespace = qualified_name.rpartition("@")
    return unquoted(stem) + at + namespace if type_name in HIVE_TYPES else qualified_name


def first_spelling(type_name: str, qualified_name: str) -> str:
    """A name as the first release spelled it. A DataSet may be a Hive table or column."""
    return backticked(qualified_name) if type_name in HIVE_TYPES or type_name == "DataSet" else qualified_name


def spellings(type_name: str, qualified_name: str) -> list[str]:
    """The names under which an entity may be stored. If there are two, only we can have written the first."""
    return list(dict.fromkeys((first_spelling(type_name, qualified_name), qualified_name)))
