"""Finds the strings of view text and engine DDL that hold credentials, and leaves the rest as written.

What a credential looks like is for `bridge.common.secrets` to say. This module adds where SQL puts them.
"""

import re
from collections.abc import Iterator

from bridge.common.secrets import BEFORE_PASSWORD, SECRET_NAME, redact_code, redact_patterns, redact_value
from bridge.sql.lexing import ESCAPE_CLAUSE

HIDDEN = "[HIDDEN]"  # ClickHouse's own marker

_STRING = r"""(?:'(?:[^'\\]++|\\.?|'')*+'?|"(?:[^"\\]++|\\.?|"")*+"?|\$\$.*?(?:\$\$|\Z))"""
_COMMENTS = r"(?:(?:/\*[^*]{0,1000}+\*/|--[^\n]{0,1000}+)\s*+)*+"

# Engines and functions that take secrets by position, with how many leading arguments are safe to show.
_SAFE_ARGUMENTS = {
    r"(?:s3|gcs|oss|cosn|s3queue|(?:iceberg|deltalake|hudi|paimon)(?:s3)?|url|redis|datalakecatalog)": 1,
    r"(?:s3|url|(?:iceberg|deltalake|hudi|paimon)(?:s3)?)cluster|ytsaurus|arrowflight": 2,
    r"(?:materialized)?(?:mysql|postgresql)|mongodb|remote(?:secure)?": 3,
    r"azureblobstorage|azurequeue|(?:iceberg|deltalake|paimon)azure": 3,
    r"externaldistributed|(?:azureblobstorage|(?:iceberg|deltalake|paimon)azure)cluster": 4,
    r"headers?|extra_credentials|hmac\w{0,10}|(?:try_?)?(?:aes_|pgp_sym_)?(?:en|de)crypt(?:_mysql|_string|_bytes)?": 0,
}
_CALL = re.compile(rf"\b(?:{'|'.join(f'({names})' for names in _SAFE_ARGUMENTS)})\s*\(", re.I)
_TOKEN = re.compile(
    rf"{ESCAPE_CLAUSE}|(?P<string>{_STRING})|(?P<comment>--[^\n]*+|/\*.*?(?=\*/|\Z))(?:\*/)?|\w++|\S", re.I | re.S
)
_SAFE_STRING = re.compile(
    r"'(?:(?:CSV|TSV|TabSeparated|JSON|Parquet|ORC|Avro|Arrow|Native|LineAsString)"
    r"(?:Compact|EachRow|WithNames|AndTypes|AsString|Raw|Stream)*|NOSIGN|auto|none|gzip|zstd|lz4)'",
    re.I,
)
_SAFE_KEYS = frozenset({"url", "filename", "format", "structure", "host", "database", "db", "schema", "table"})

_NAMED_STRING = re.compile(
    rf"""((?:{SECRET_NAME}(?:["'`]?\s*+(?:=>|=|:)\s*+|\s++){_COMMENTS}|{BEFORE_PASSWORD}(?=['e]|(?<=\s)"))[erb]?){_STRING}""",
    re.I | re.S,
)


def mask_credentials(ddl: str) -> str:
    """Hide passwords, keys and tokens given by name, by position, in a URL or in a connection string. Never raises."""
    pieces = []
    position = 0
    for start, end in _positional_secrets(ddl):
        pieces += [ddl[position:start], f"'{HIDDEN}'"]
        position = end
    text = "".join(pieces) + ddl[position:]
    text = _NAMED_STRING.sub(rf"\1'{HIDDEN}'", _TOKEN.sub(_without_secrets_inside, text))
    return redact_code(text, HIDDEN)  # This does not depend on where strings start, which the dialects disagree on.


def _without_secrets_inside(token: re.Match[str]) -> str:
    if comment := token["comment"]:
        return comment[:2] + redact_patterns(comment[2:], HIDDEN) + token[0][len(comment) :]
    string = token["string"]
    if not string or len(string) < 2:
        return token[0]
    quote = "$$" if string.startswith("$") else string[0]
    closing = quote if string[len(quote) :].endswith(quote) else ""
    return quote + redact_value(string[len(quote) : len(string) - len(closing)], HIDDEN) + closing


def _positional_secrets(ddl: str) -> Iterator[tuple[int, int]]:
    position = 0
    while call := _CALL.search(ddl, position):
        calls = [_Call(_safe_arguments(call))]
        position = len(ddl)
        recent = ("", "")
        for token in _TOKEN.finditer(ddl, call.end()):
            if token["string"] and calls[-1].hides(token[0], recent):
                yield token.span()
            elif token[0] == "(":
                calls.append(calls[-1].inner(recent))
            elif token[0] == ",":
                calls[-1].safe_left -= 1
            elif token[0] == ")":
                calls.pop()
                if not calls:
                    position = token.end()
                    break
            recent = (recent[1], token[0])


def _safe_arguments(call: re.Match[str]) -> int:
    return next(count for count, name in zip(_SAFE_ARGUMENTS.values(), call.groups(), strict=True) if name)


class _Call:
    """An open bracket in a call that takes secrets."""

    def __init__(self, safe_left: int) -> None:
        self.safe_left = safe_left

    def inner(self, recent: tuple[str, str]) -> "_Call":
        if "=" in recent:  # a named argument that is computed
            return _Call(0)
        known = _CALL.match(recent[1] + "(")
        return _Call(min(self.safe_left, _safe_arguments(known)) if known else self.safe_left)

    def hides(self, string: str, recent: tuple[str, str]) -> bool:
        if recent[1] == "=":
            return recent[0].lower() not in _SAFE_KEYS
        return self.safe_left <= 0 and not _SAFE_STRING.fullmatch(string)
