"""Cuts a script into statements, and refuses what is too large before the parser sees it."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

from bridge.sql.lexing import tokenize
from bridge.sql.records import Unparsed

MAX_LENGTH = 1_048_576  # BigQuery's limit, the largest of the services
MAX_TOKENS = 100_000
# Engines store `a || b || ...` with a bracket for each operator. This is enough for 1,600 columns with separators.
MAX_DEPTH = 4000

_FRAMES_PER_BRACKET = 40  # sqlglot descends through about 25 methods for each
_SHALLOW = 16  # so many brackets fit in Python's default limit
_NESTING = re.compile(r"(?P<opens>[(\[]|\bCASE\b)|[)\]]|\bEND\b", re.I)
_deep = threading.RLock()


@dataclass(frozen=True)
class Text:
    """One statement, in two forms of equal length, so that a match in the outline is a slice of the SQL.

    The outline has only the top level: comments and whatever is in brackets are blank, and a string is all quotes.
    """

    sql: str
    outline: str

    def cut(self, start: int, end: int | None = None) -> "Text":
        outline = self.outline[start:end]
        start += len(outline) - len(outline.lstrip())
        outline = outline.strip()
        return Text(self.sql[start : start + len(outline)], outline)

    def match(self, pattern: str) -> re.Match[str] | None:
        return re.match(pattern, self.outline, re.I | re.S)

    def search(self, pattern: str) -> re.Match[str] | None:
        """Find a pattern that does not begin inside a quoted name."""
        found = re.finditer(rf"""(?P<_name>`[^`]*+`|"[^"]*+")|{pattern}""", self.outline, re.I | re.S)
        return next((match for match in found if not match["_name"]), None)

    def group(self, match: re.Match[str], name: str) -> str:
        return self.sql[match.start(name) : match.end(name)]


def split(sql: str, dialect: str, separator: str = ";") -> list[Text]:
    """The pieces of `sql` between top-level separators, with comments blanked."""
    if len(sql) > MAX_LENGTH:
        raise Unparsed(f"the SQL has {len(sql):,} characters; the limit is {MAX_LENGTH:,}")
    tokens = tokenize(sql, dialect)
    _check_shape([code for gap, _, code in tokens if not gap])
    pieces: list[list[tuple[str, str]]] = [[]]
    depth = 0
    for gap, literal, code in tokens:
        if code == separator and depth == 0:
            pieces.append([])
            continue
        depth -= code in (")", "]")
        text = literal or code or re.sub(r"[^\n]", " ", gap)
        outline = " " * len(text) if gap or depth > 0 else code or _hidden(literal)
        pieces[-1].append((text, outline))
        depth += code in ("(", "[")
    texts = [Text("".join(text for text, _ in piece), "".join(line for _, line in piece)).cut(0) for piece in pieces]
    return [text for text in texts if text.sql]


@contextmanager
def room_to_recurse(sql: str) -> Iterator[None]:
    """Python's recursion limit is the whole process's, so it is raised only while deep SQL is read."""
    steps = (1 if match["opens"] else -1 for match in _NESTING.finditer(sql[:MAX_LENGTH]))
    depth = max(accumulate(steps, lambda depth, step: max(0, depth + step), initial=0))
    if depth <= _SHALLOW:
        yield
        return
    with _deep:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_PER_BRACKET * min(depth, MAX_DEPTH))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def _check_shape(tokens: list[str]) -> None:
    if len(tokens) > MAX_TOKENS:
        raise Unparsed(f"the SQL has more than {MAX_TOKENS:,} tokens")
    depth = 0
    for token in tokens:
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if depth > MAX_DEPTH:
            raise Unparsed(f"the SQL is nested more than {MAX_DEPTH:,} brackets deep")
        if depth < 0:
            raise Unparsed("the SQL closes a bracket that is not open")
    if depth:
        raise Unparsed("the SQL has an unclosed bracket or quote")


def _hidden(literal: str) -> str:
    return literal if literal[0].isdigit() else "'" * len(literal)
