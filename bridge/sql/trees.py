"""One statement's text to sqlglot's tree."""

import logging
from contextvars import ContextVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError

from bridge.sql.dialects import dialect_named
from bridge.sql.records import Unparsed
from bridge.sql.respelling import UNREADABLE, Tokens, respelled, without_expression_at

# sqlglot backtracks, on some shapes exponentially. Real statements build a few nodes for each word.
_NODES_PER_CHARACTER = 4
_MAX_NODES = 400_000
# Parsing again without what cannot be read stops at whichever of these comes first.
_MAX_RETRIES = 60
_MAX_TOKENS_RETRIED = 100_000

_parsing = ContextVar("parsing", default=False)
# sqlglot's warnings quote the SQL. Other users of sqlglot in this process keep theirs.
logging.getLogger("sqlglot").addFilter(lambda _: not _parsing.get())


def tree_of(sql: str, dialect: str) -> exp.Expr:
    """An expression in brackets that does not parse becomes a call of UNREADABLE, so it costs only its own column."""
    name = dialect_named(dialect).name
    token = _parsing.set(True)
    try:
        return _Parser(sql, name).tree()
    except Exception as error:  # on odd input sqlglot also fails with built-in errors
        cause = _cause(error, dialect)
    finally:
        _parsing.reset(token)
    raise Unparsed(cause)  # outside the handler: the original error quotes the SQL and must not be chained


class _Parser:
    def __init__(self, sql: str, dialect: str) -> None:
        self._sql = sql
        self._dialect = sqlglot.Dialect.get_or_raise(dialect)
        self._tokens = respelled(self._dialect.tokenize(sql), dialect)
        self._retries = min(_MAX_RETRIES, _MAX_TOKENS_RETRIED // (len(self._tokens) + 1))

    def tree(self) -> exp.Expr:
        tokens, result = self._tokens, self._parse(self._tokens)
        while isinstance(result, int):
            tokens, result = self._past_error(tokens, result)
        stand_ins = sum(token.text == UNREADABLE for token in tokens)
        if stand_ins and stand_ins != sum(map(_is_unreadable_value, result.find_all(exp.Anonymous))):
            raise ParseError("what cannot be read is not an expression")
        return result

    def _past_error(self, tokens: Tokens, position: int) -> tuple[Tokens, exp.Expr | int]:
        """The first change after which the statement parses, or fails only behind what was changed."""
        for shorter in without_expression_at(tokens, position):
            self._retries -= 1
            if self._retries < 0:
                break
            result = self._parse(shorter)
            if not isinstance(result, int):
                return shorter, result
            if len(shorter) - result < len(tokens) - position and shorter[result].text not in ("(", ")"):
                return shorter, result
        raise ParseError("the statement cannot be read")

    def _parse(self, tokens: Tokens) -> exp.Expr | int:
        """The tree, or the position of the token at which the parser gave up."""
        budget = min(_MAX_NODES, 1000 + _NODES_PER_CHARACTER * len(self._sql))
        try:
            (tree,) = self._dialect.parser(max_nodes=budget).parse(tokens, self._sql)
        except ParseError as error:
            if not error.errors or _is_too_complex(error) or isinstance(error.__cause__, RecursionError):
                raise
            place = error.errors[0]["line"], error.errors[0]["col"]
            return next((index for index, token in enumerate(tokens) if (token.line, token.col) == place), 0)
        if tree is None:
            raise ParseError("the statement is empty")
        return tree


def _is_unreadable_value(call: exp.Expr) -> bool:
    return call.name == UNREADABLE and not isinstance(call.parent, exp.Table | exp.Lateral)


def _is_too_complex(error: Exception) -> bool:
    return str(error).startswith("Maximum number of AST nodes")


def _cause(error: Exception, dialect: str) -> str:
    if isinstance(error.__cause__ or error, RecursionError):
        return "the SQL is nested too deeply"
    return "the SQL is too complex" if _is_too_complex(error) else f"the SQL does not parse as {dialect}"
