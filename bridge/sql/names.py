"""Table names and storage paths as written in SQL, brought to one form."""

import re
from collections.abc import Iterable

from bridge.sql.dialects import DIALECTS, Dialect
from bridge.sql.lexing import tokenize
from bridge.sql.records import Location, Name

_PART = r"""(?:`(?:[^`]|``)++`|"(?:[^"]|"")++"|\[[^\]]++\]|[\w$-]++)"""
NAME = rf"{_PART}(?:\s*+\.\s*+{_PART})*+"
"""A pattern for a dotted name."""

_BIGQUERY_DEPTH = 3
_DOMAIN_PROJECT = re.compile(r"[\w-]+(?:\.[\w-]+)+:[\w-]+(?=\.)")
_DECORATOR = re.compile(r"[$@].*")
_URI = re.compile(r"([a-z][a-z0-9+.-]*)://(?:[^/]*@)?([^/]*)(.*)", re.I | re.S)
_BUCKET_HOST = re.compile(r"(?:(?P<name>.+)\.)?(?:(?P<s3>s3)(?:[.-][a-z0-9-]+)*?\.amazonaws|storage\.googleapis)\.com")


def parts_in(text: str, dialect: Dialect) -> Name:
    """The parts of a dotted name, unquoted and folded."""
    parts = []
    for part in re.findall(_PART, text):
        quoted = part[0] in '`"['
        parts.append(dialect.spell(part[1:-1].replace(part[0] * 2, part[0]) if quoted else part, quoted))
    return tuple(parts)


def complete(parts: Name, default: Name, dialect: Dialect) -> Name | None:
    """Fill in the outer parts. None if the name cannot be a table in a catalog."""
    if dialect.name == "bigquery":
        return _complete_bigquery(parts, default)
    if dialect.name == "mysql" and [part.lower() for part in parts] == ["dual"]:
        return None
    missing = max(0, len(default) + 1 - len(parts))
    return (*(dialect.spell(part, quoted=True) for part in default[:missing]), *parts)


def _complete_bigquery(parts: Name, default: Name) -> Name | None:
    text = ".".join(parts)  # one pair of backticks may hold several parts
    if project := _DOMAIN_PROJECT.match(text):
        parts = (project[0], *text[project.end() + 1 :].split("."))
    else:
        parts = tuple(text.replace(":", ".").split("."))
    # A bare name with no default dataset is a temporary table of the session.
    if len(parts) == 1 and len(default) < _BIGQUERY_DEPTH - 1:
        return None
    if parts[0].upper() == "_SESSION" or "INFORMATION_SCHEMA" in (part.upper() for part in parts):
        return None
    return (*default[: max(0, _BIGQUERY_DEPTH - len(parts))], *parts[:-1], _DECORATOR.sub("", parts[-1]))


def wildcards_in(sql: str, default: Name) -> set[Name]:
    """BigQuery's wildcard tables, whether or not the SQL parses. It takes them only in backticks."""
    words = [code for _, _, code in tokenize(sql, "bigquery") if code] if "*`" in sql else []
    found = set()
    for end in (index for index, word in enumerate(words) if word.endswith("*`")):
        start = end
        while start > max(1, end - 2 * _BIGQUERY_DEPTH) and words[start - 1] == ".":
            start -= 2
        found.add(_complete_bigquery(parts_in("".join(words[start : end + 1]), DIALECTS["bigquery"]), default))
    return {name for name in found if name and len(name) == _BIGQUERY_DEPTH}


def matches_wildcard(table: Name, wildcard: Name) -> bool:
    """BigQuery's `sales_*` reads `sales_eu`. A table that ends in `*` itself stands for its date shards."""
    prefix, stem = wildcard[-1].removesuffix("*"), table[-1].removesuffix("*")
    is_shard = stem != table[-1] and prefix.startswith(stem) and prefix[len(stem) :].isdigit()
    return table[:-1] == wildcard[:-1] and (stem.startswith(prefix) or is_shard)


def locations(uris: Iterable[str]) -> tuple[Location, ...]:
    """The paths among `uris` that name their store, without credentials. Bucket URLs become s3:// or gs://."""
    found = []
    for uri in uris:
        if not (match := _URI.fullmatch(uri)):
            continue
        scheme, host, path = match[1].lower(), match[2], match[3]
        if scheme in ("abfs", "abfss", "wasb", "wasbs"):
            found.append(Location(uri.partition("?")[0]))  # here the text before @ is the container
            continue
        if not re.fullmatch(r"[^:]*(?::\d+)?", host):
            continue  # a password with a slash in it
        if scheme in ("http", "https"):
            path = path.partition("?")[0]
            if bucket := _BUCKET_HOST.fullmatch(host):
                scheme = "s3" if bucket["s3"] else "gs"
                host, path = (bucket["name"], path) if bucket["name"] else ("", path[1:])  # else the path names it
        found.append(Location(f"{scheme}://{host}{path}"))
    return tuple(found)
