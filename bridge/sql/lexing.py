"""Tells code from strings and comments in any text, valid SQL or not, in linear time.

sqlglot's tokenizer raises on damaged text and is too slow to run over a whole query history.
"""

import re
from functools import cache

from bridge.sql.dialects import DIALECTS, Dialect, dialect_named

# In standard SQL this string is one backslash. A dialect with backslash escapes reads on past its closing quote.
ESCAPE_CLAUSE = r"\bESCAPE(?:D\s++BY)?\s*+'\\'(?!')"

_CODE_GROUP = 4
_COMMENT_NESTING = 8  # a comment nested deeper runs to the end of the text
_NUMBER = r"""(?:0[xb][0-9a-f_]++|(?:\d[\d_]*+(?:\.\d*+)?|(?<![\w`")\]])\.\d++)(?:e[+-]?\d++)?(?:bd|[lsydf])?)(?!\w)"""
_ATHENA_DDL = re.compile(
    r"(?:[\s\ufeff]|--[^\n]*+|/\*.*?\*/)*+(?:CREATE\s+(?:EXTERNAL|DATABASE|SCHEMA)|ALTER\s+(?:TABLE|DATABASE|SCHEMA))\b",
    re.I | re.S,
)


Token = tuple[str, str, str]
"""(comment or white space, literal, code), of which one is filled."""


def tokenize(sql: str, dialect: str) -> list[Token]:
    """An unclosed string, quoted name or comment takes the rest of the text, and is never code."""
    found = _lexer(_rules(sql, dialect)).findall(sql)
    return [(gap, literal or unclosed, code) for gap, literal, _, code, unclosed in found]


def has_doubtful_quotes(sql: str, dialect: str) -> bool:
    """Whether the author seems to have ended a string with a backslash, which turns strings and code inside out."""
    rules = _rules(sql, dialect)
    if not rules.backslash_escapes or "\\'" not in sql:
        return False
    is_broken = any(unclosed or code == "\\" for *_, code, unclosed in _lexer(rules).findall(sql))
    return is_broken or re.search(ESCAPE_CLAUSE, sql, re.I) is not None


def tokenize_cautiously(sql: str) -> list[Token]:
    """For an unknown dialect: whatever some dialect reads as a literal or comment is not code."""
    doubtful = bytearray(len(sql))
    for rules in set(DIALECTS.values()):
        for match in _lexer(rules).finditer(sql):
            if not match[_CODE_GROUP]:
                doubtful[match.start() : match.end()] = b"\1" * len(match[0])
    if oracle := re.search(r"\bn?q'", sql, re.I):  # q'[it's]' quotes in a way that none of them knows
        doubtful[oracle.end() :] = b"\1" * (len(sql) - oracle.end())
    tokens = []
    end = 0
    for gap, literal, code in tokenize(sql, "trino"):
        start, end = end, end + len(gap or literal or code)
        tokens.append(("", code, "") if code and any(doubtful[start:end]) else (gap, literal, code))
    return tokens


def _rules(sql: str, dialect: str) -> Dialect:
    """Athena hands DDL to Hive, whose quoting differs from that of its queries."""
    return DIALECTS["hive"] if dialect == "athena" and _ATHENA_DDL.match(sql) else dialect_named(dialect)


@cache
def _lexer(dialect: Dialect) -> re.Pattern[str]:
    gap = rf"[\s\ufeff]++|(?:{dialect.line_comment})[^\r\n]*+|{_block_comment(dialect)}|/\*.*"
    tag = r"\$(?:[a-z_]\w*+)?\$" if dialect.dollar_strings else "(?!)"
    literal = "|".join([*_strings(dialect), _NUMBER, rf"(?P<tag>{tag}).*?(?:(?P=tag)|\Z)"])
    escapes = dialect.name == "clickhouse"
    code = [_quoted("`", escapes), r"\w[\w$]*+", r"<=>|->>|[<>!]=|<>|\|\||\|>|::|[-=]>", "[^'\"`]"]
    if not dialect.double_quoted_strings:
        code.insert(0, _quoted('"', escapes))
    if dialect.name == "bigquery":
        code.insert(0, r"(?<!-)[a-z]\w*+(?:-\w++)++(?=\.[a-z_`])")  # a project id, such as shop-123
    return re.compile(rf"({gap})|({literal})|({'|'.join(code)})|(.+)", re.I | re.S)


def _strings(dialect: Dialect) -> list[str]:
    patterns = []
    for quote in "'\"" if dialect.double_quoted_strings else "'":
        if dialect.name == "bigquery":
            patterns.append(rf"[rb]{{0,2}}{quote * 3}(?:\\.|(?!{quote * 3}).)*+(?:{quote * 3})?")
        if dialect.name == "spark":
            patterns.append(f"r{quote}[^{quote}]*+{quote}")
        if dialect.name == "postgres":
            patterns.append("e" + _quoted(quote, escapes=True))
        patterns.append("(?:[rb]{1,2}|[xn]|u&)?" + _quoted(quote, dialect.backslash_escapes))
    return patterns


def _quoted(quote: str, escapes: bool) -> str:
    body = rf"[^{quote}\\]++|\\." if escapes else f"[^{quote}]++"
    return f"{quote}(?:{body}|{quote}{quote})*+{quote}"


def _block_comment(dialect: Dialect) -> str:
    if not dialect.nested_comments:
        return r"/\*.*?\*/"
    pattern = "(?!)"
    for _ in range(_COMMENT_NESTING):
        pattern = rf"/\*(?:[^*/]++|\*(?!/)|/(?!\*)|{pattern})*+\*/"
    return pattern
