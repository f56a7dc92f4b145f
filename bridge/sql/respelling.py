"""Rewrites the valid SQL that sqlglot cannot parse into SQL of the same lineage, token by token."""

from collections.abc import Callable, Iterator

from sqlglot.tokenizer_core import Token, TokenType

UNREADABLE = "\0unreadable"  # the function that stands for an expression which does not parse
DOCUMENT_TABLE = {"JSON_TABLE": "\0json", "XMLTABLE": "\0xml"}

Tokens = list[Token]

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET)
_JSON_CALLS = ("JSON_ARRAY", "JSON_ARRAYAGG", "JSON_OBJECT", "JSON_OBJECTAGG", "JSON_QUERY", "JSON_SERIALIZE")
_READS_TABLES = frozenset({"SELECT", "JOIN", "TABLE", "|>"})


def respelled(tokens: Tokens, dialect: str) -> Tokens:
    if dialect == "trino":
        tokens = _without_external_functions(tokens)
    _mark_constructors(tokens, dialect)
    result: Tokens = []
    opened: list[int] = []
    for token in tokens:
        if _word(token) != "VARYING" or _words(result[-1:]) != ["BIT"]:
            result.append(token)
        if token.token_type in _OPENING:
            opened.append(len(result) - 1)
        elif token.token_type in _CLOSING and opened and (start := opened.pop()):
            _respell_bracket(result, start, dialect)
    return result


def without_expression_at(tokens: Tokens, position: int) -> Iterator[Tokens]:
    """The statement with ever more of the brackets around a token replaced by UNREADABLE, while they read no table.

    Its arguments are the names that were there, since the statement may use those columns.
    """
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.token_type in _OPENING:
            opened.append(index)
        elif token.token_type in _CLOSING and opened and 0 <= (start := opened.pop()) - 1 <= position <= index:
            if _READS_TABLES.intersection(_words(tokens[start:index])):
                return
            stand_in = _call(UNREADABLE, _names(tokens[start : index + 1]))
            yield [*tokens[: start + 1], *stand_in, *tokens[index:]]
            if tokens[start - 1].text.isidentifier() and _word(tokens[start - 1]) not in _READS_TABLES:
                yield [*tokens[: start - 1], *stand_in, *tokens[index + 1 :]]


def _respell_bracket(tokens: Tokens, start: int, dialect: str) -> None:
    """The bracket opens at `start`, and closes with the last token."""
    head = _word(tokens[start - 1])
    if head in DOCUMENT_TABLE and (table := _document_table(head, tokens[start + 1 : -1])):
        tokens[start - 1 :] = table
    elif head == "MATCH_RECOGNIZE":
        tokens[start - 1].token_type = TokenType.MATCH_RECOGNIZE
        tokens[start + 1 : -1] = _without_match_options(tokens[start + 1 : -1])
    elif dialect == "postgres" and head in _JSON_CALLS:  # it stores each with the type and the options of its result
        tokens[start + 1 : -1] = _split(tokens[start + 1 : -1], lambda word: word == "RETURNING")[0]
    elif _words(tokens[max(0, start - 3) : start]) == ["LATERAL", "ROWS", "FROM"]:
        del tokens[start - 3]  # a function is lateral anyway


def _names(tokens: Tokens) -> list[Tokens]:
    """The dotted names that no bracket follows."""
    names: list[Tokens] = []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_name = token.token_type == TokenType.IDENTIFIER or _word(token).isidentifier()
        if is_name and after.token_type != TokenType.L_PAREN:
            name = (
                token if token.token_type == TokenType.IDENTIFIER else Token(TokenType.IDENTIFIER, token.text.lower())
            )
            if before.token_type == TokenType.DOT and names:
                names[-1] += [before, name]
            else:
                names.append([name])
    return names


def _without_external_functions(tokens: Tokens) -> Tokens:
    """Athena's `USING EXTERNAL FUNCTION f(...) RETURNS type LAMBDA 'name', EXTERNAL FUNCTION ...`."""
    words = _words(tokens)
    result: Tokens = []
    is_declaring = False
    for index, token in enumerate(tokens):
        is_declaring |= words[index] in ("USING", ",") and words[index + 1 : index + 3] == ["EXTERNAL", "FUNCTION"]
        if not is_declaring:
            result.append(token)
        elif words[index - 1] in ("LAMBDA", "SAGEMAKER") and token.token_type == TokenType.STRING:
            is_declaring = False
    return result


def _mark_constructors(tokens: Tokens, dialect: str) -> None:
    """sqlglot tries `ROW(` and `ARRAY[` as types first, which doubles its time at each level. So they become names."""
    in_type = [False]
    for before, token, after in zip([*tokens[:1], *tokens], tokens, tokens[1:], strict=False):
        if after.token_type == TokenType.L_PAREN:
            starts_type = _word(before) in ("AS", "::", "RETURNS", "RETURNING") or before.token_type == TokenType.VAR
            is_type = dialect != "bigquery" and (in_type[-1] or starts_type) and token.token_type != TokenType.VAR
            in_type.append(is_type and _word(token) in ("ROW", "STRUCT", "TUPLE", "NESTED", "ARRAY", "MAP"))
            if token.token_type == TokenType.STRUCT and not is_type:
                token.token_type = TokenType.VAR
        elif after.token_type == TokenType.R_PAREN and len(in_type) > 1:
            in_type.pop()
        elif after.token_type == TokenType.L_BRACKET and _word(token) == "ARRAY" and _word(before) in ("(", "[", ","):
            token.token_type = TokenType.VAR


def _document_table(function: str, inside: Tokens) -> Tokens | None:
    """JSON_TABLE or XMLTABLE as a call with its inputs in one bracket, and then the name of each column."""
    head, *rest = _split(inside, lambda word: word == "COLUMNS")
    if not rest:
        return None
    given, *passed = _split(head, lambda word: word == "PASSING")
    inputs = [item for part in passed for item in _split(part, _is_comma)]
    if function == "JSON_TABLE":
        inputs.append(_split(given, _is_comma)[0])
    ends = ("AS", "FORMAT", "BY")
    values = [_split(item[2:] if item and _word(item[0]) == "BY" else item, ends.__contains__)[0] for item in inputs]
    columns = _document_columns(rest[0] if function == "XMLTABLE" else _bracket(rest[0]))
    return _call(DOCUMENT_TABLE[function], [_call("", [value for value in values if value]), *columns])


def _document_columns(listed: Tokens) -> list[Tokens]:
    columns: list[Tokens] = []
    for item in filter(None, _split(listed, _is_comma)):
        _, *nested = _split(item[1:], lambda word: word == "COLUMNS")
        name = Token(
            TokenType.IDENTIFIER if item[0].token_type == TokenType.IDENTIFIER else TokenType.VAR, item[0].text
        )
        if nested and _word(item[0]) == "NESTED":
            columns += _document_columns(_bracket(nested[0]))
        else:
            columns.append(_call("", [[name]]) if _word(item[-1]) == "ORDINALITY" else [name])
    return columns


def _without_match_options(inside: Tokens) -> Tokens:
    """Where a match starts and ends says nothing of lineage."""
    result: Tokens = []
    words = _words(inside)
    is_skipping = False
    for index, token in enumerate(inside):
        pair = words[index : index + 2]
        if pair == ["OPTIONS", "("]:
            break
        starts = pair in (["AFTER", "MATCH"], ["INITIAL", "PATTERN"], ["SEEK", "PATTERN"])
        is_skipping = starts or (is_skipping and pair != ["PATTERN", "("])
        if not is_skipping:
            result.append(token)
    return result


def _split(tokens: Tokens, is_separator: Callable[[str], bool]) -> list[Tokens]:
    """At the separators that are outside all brackets."""
    pieces: list[Tokens] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        if depth == 0 and is_separator(_word(token)):
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def _bracket(tokens: Tokens) -> Tokens:
    """What is inside the bracket with which the tokens start."""
    return _split(tokens, lambda word: word == ")")[0][1:]


def _call(name: str, items: list[Tokens]) -> Tokens:
    """Without a name, the items in brackets."""
    separated = [token for item in items for token in (Token(TokenType.COMMA, ","), *item)][1:]
    head = [Token(TokenType.VAR, name)] if name else []
    return [*head, Token(TokenType.L_PAREN, "("), *separated, Token(TokenType.R_PAREN, ")")]


def _is_comma(word: str) -> bool:
    return word == ","


def _words(tokens: Tokens) -> list[str]:
    return [_word(token) for token in tokens]


def _word(token: Token) -> str:
    """Empty for a string or a quoted name, which is never a keyword."""
    return "" if token.token_type == TokenType.IDENTIFIER or "STRING" in token.token_type.name else token.text.upper()
