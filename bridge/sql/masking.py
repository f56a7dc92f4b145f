"""SQL made safe to store. Importing this does not load the parser."""

import re

from bridge.sql.credentials import mask_credentials
from bridge.sql.dialects import DIALECTS
from bridge.sql.lexing import Token, has_doubtful_quotes, tokenize, tokenize_cautiously

__all__ = ["mask_credentials", "mask_literals", "mask_values"]

_KEYWORDS = frozenset(
    {"ALL", "AND", "AS", "BETWEEN", "BY", "ELSE", "EXCEPT", "EXISTS", "FROM", "HAVING", "IN", "INSERT", "JOIN", "NOT"}
    | {"ON", "OR", "OVER", "SELECT", "THEN", "UNION", "UNLOAD", "USING", "VALUES", "WHEN", "WHERE", "WITH"}
)
_BOOLEANS = frozenset({"true", "True", "TRUE", "false", "False", "FALSE"})
_TIGHT_AFTER = frozenset({"", "(", "[", ".", "::", "@"})
_TIGHT_BEFORE = frozenset({")", "]", ".", ",", ";", "::"})

_SHORT_NUMBER = re.compile(r"\d{1,3}")
_ITEM = r"(?:(?:[a-z]++ )?\?|NULL)"
_ROW = rf"(?:{_ITEM}|\({_ITEM}(?:, {_ITEM})*+\))"
_LIST = re.compile(rf"(\bIN \(|\[)({_ROW})(?:, {_ROW})++(?=[)\]])", re.I)
_ROWS = re.compile(rf"(\bVALUES )({_ROW})(?:, {_ROW})*+", re.I)
# Two places where values stand without quotes: a Hive setting, and the rows of a ClickHouse INSERT.
_SETTING = re.compile(r"((?:^|; )SET [^=;]++=)[^;]*+", re.I)
_INLINE_ROWS = re.compile(r"^(INSERT (?:(?!\bSELECT\b).)*? FORMAT \w++).+", re.I | re.S)


def mask_literals(sql: str, dialect: str | None = None) -> str:
    """Replace literals with `?`, drop comments, and even out spacing and the length of lists. Never raises.

    Paths are literals too, so statements that differ only in a location give the same text.
    Without a known dialect, only what every dialect reads as code is kept.
    """
    dialect = dialect if dialect in DIALECTS else None
    text = _spaced(_masked(_tokens(sql, dialect))).rstrip("; ")
    if dialect in ("hive", "spark", None):
        text = _SETTING.sub(r"\1 ?", text)
    if dialect in ("clickhouse", None):
        text = _INLINE_ROWS.sub(r"\1 ?", text)
    return _ROWS.sub(lambda rows: rows[1] + re.sub("(?i)NULL", "?", rows[2]), _LIST.sub(r"\1\2", text))


def mask_values(sql: str, dialect: str) -> str:
    """For a definition that people read: its layout stays, but no string, comment or long number. Never raises.

    Numbers of up to three digits stay, since they are mostly sizes and positions, as in `varchar(255)` or `GROUP BY 1`.
    """
    pieces = []
    for gap, literal, code in _tokens(sql, dialect):
        if literal:
            pieces.append(literal if _SHORT_NUMBER.fullmatch(literal) else "?")
        else:
            pieces.append(code or (gap if gap.isspace() else " "))
    return "".join(pieces).strip()


def _tokens(sql: str, dialect: str | None) -> list[Token]:
    if dialect is None or dialect not in DIALECTS or has_doubtful_quotes(sql, dialect):
        return tokenize_cautiously(sql)
    return tokenize(sql, dialect)


def _masked(lexed: list[Token]) -> list[str]:
    tokens = [""]
    for gap, literal, code in lexed:
        if gap:
            continue
        if not literal and code not in _BOOLEANS:
            tokens.append(code)
        elif tokens[-1] in ("-", "+") and not _ends_operand(tokens[-2]):
            tokens[-1] = "?"
        elif tokens[-1] != "?":  # adjacent strings are one literal
            tokens.append("?")
    return tokens[1:]


def _ends_operand(token: str) -> bool:
    return (token[-1:].isalnum() or token.endswith(("_", ")", "]", "?", '"', "`"))) and token.upper() not in _KEYWORDS


def _spaced(tokens: list[str]) -> str:
    pieces = []
    previous = ""
    for token in tokens:
        tight = previous in _TIGHT_AFTER or token in _TIGHT_BEFORE or (token in "([" and _ends_operand(previous))
        pieces.append(token if tight else " " + token)
        previous = token
    return "".join(pieces)
