"""The outline of a .proto file: its messages, enums and fields with their comments and tags. The rest is skipped.

No library fits: `protoc` is a native binary that needs every import. proto-schema-parser 2.1 fails on a hexadecimal
field number, takes a comment inside a declaration for part of the name, and accepts a file that is cut short.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.sources.shared.schemas.tree import MAX_DEPTH, SchemaError, too_deep

_TOKEN = re.compile(
    r"""(?P<space>[\s\ufeff]+)|(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<open>/\*)"""
    r"""|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(?P<quote>["'])|[\w.]+|.""",
    re.DOTALL,
)
_FIELD = re.compile(
    r"(?:(?P<label>optional|required|repeated) )?"
    r"(?:map < (?P<key>\w+) , (?P<value>[\w.]+) >|(?P<type>[\w.]+)) (?P<name>\w+) = \d\w*"
)
_SKIPPED = ("syntax", "edition", "option", "reserved", "extensions", "service", "extend")


class ProtoField(NamedTuple):
    name: str
    type: str
    repeated: bool
    map_key: str | None
    doc: str | None
    tags: tuple[str, ...]


@dataclass
class ProtoMessage:
    doc: str | None
    fields: list[ProtoField] = field(default_factory=list)


@dataclass
class ProtoFile:
    """Names are full, with the package."""

    package: str = ""
    imports: list[str] = field(default_factory=list)
    messages: dict[str, ProtoMessage] = field(default_factory=dict)
    enums: set[str] = field(default_factory=set)


@dataclass
class _Statement:
    line: int
    words: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # The tokens between its square brackets.
    body: "list[_Statement] | None" = None

    @property
    def doc(self) -> str | None:
        lines = [line.strip().strip("/*").strip() for comment in self.comments for line in comment.splitlines()]
        return "\n".join(lines).strip() or None


def parse_proto(text: str) -> ProtoFile:
    statements = _statements(text)
    file = ProtoFile()
    file.package = next(("".join(item.words[1:]) for item in statements if item.words[0] == "package"), "")
    _collect(statements, file, file.package, None)
    return file


def _invalid(line: int, problem: str) -> SchemaError:
    return SchemaError(f"the Protobuf schema is not valid at line {line}: {problem}")


def _tokens(text: str) -> Iterator[tuple[int, str | None, str]]:
    """Line, kind and text of each token. Those in the square brackets after a field are of the kind `option`."""
    line, brackets = 1, 0
    for match in _TOKEN.finditer(text):
        kind, token = match.lastgroup, match[0]
        if kind in ("open", "quote"):
            raise _invalid(line, "a comment or a string is not closed")
        if token in ("[", "]"):
            brackets += 1 if token == "[" else -1
        elif not brackets:
            yield line, kind, token
        elif kind is None:
            yield line, "option", token
        line += token.count("\n")
    if brackets:
        raise _invalid(line, "the square brackets do not match")


def _statements(text: str) -> list[_Statement]:
    blocks: list[list[_Statement]] = [[]]
    current = ended = _Statement(0)
    for line, kind, token in _tokens(text):
        if kind == "space":
            if not current.words and token.count("\n") > 1:
                current.comments.clear()  # A blank line detaches a comment from what follows.
        elif kind == "comment":
            (ended if line == ended.line and not current.words else current).comments.append(token)
        elif kind == "option":
            current.options.append(token)
        elif token in ("{", ";", "}"):
            current.line = line
            _end_statement(current, token, blocks)
            ended, current = current, _Statement(0)
        else:
            current.words.append(token)
    if len(blocks) > 1 or current.words:
        raise _invalid(text.count("\n") + 1, "the text ends inside a declaration")
    return blocks[0]


def _end_statement(statement: _Statement, mark: str, blocks: list[list[_Statement]]) -> None:
    if statement.words:
        blocks[-1].append(statement)
    if mark == "{":
        statement.body = []
        blocks.append(statement.body)
        if len(blocks) > MAX_DEPTH:
            raise too_deep()
    elif mark == "}":
        blocks.pop()
        if not blocks:
            raise _invalid(statement.line, "a } closes nothing")


def _collect(statements: list[_Statement], file: ProtoFile, scope: str, message: ProtoMessage | None) -> None:
    for statement in statements:
        match statement.words, statement.body:
            case ["message", name], list():
                _add_message(statement, file, f"{scope}.{name}".lstrip("."))
            case ["enum", name], list():
                file.enums.add(f"{scope}.{name}".lstrip("."))
            case ["oneof", _], list(body) if message:
                _collect(body, file, scope, message)
            case ["import", *_, path], None if not message:
                file.imports.append(path[1:-1])
            case [keyword, *_], _ if keyword in _SKIPPED or (keyword == "package" and not message):
                pass
            case _:
                _add_field(statement, file, scope, message)


def _add_message(statement: _Statement, file: ProtoFile, name: str) -> None:
    file.messages[name] = ProtoMessage(statement.doc)
    _collect(statement.body or [], file, name, file.messages[name])


def _add_field(statement: _Statement, file: ProtoFile, scope: str, message: ProtoMessage | None) -> None:
    match = _FIELD.fullmatch(" ".join(statement.words))
    if not message or not match:
        raise _invalid(statement.line, f"expected {'a field' if message else 'a message, an enum or an option'}")
    name, type_name = match["name"], match["type"] or match["value"]
    if type_name == "group":
        _add_message(statement, file, f"{scope}.{name}")
        name, type_name = name.lower(), name
    repeated, tags = match["label"] == "repeated", tuple(_confluent_tags(statement.options))
    message.fields.append(ProtoField(name, type_name, repeated, match["key"], statement.doc, tags))


def _confluent_tags(options: list[str]) -> Iterator[str]:
    """From `(confluent.field_meta).tags = "A"` and `(confluent.field_meta) = {tags: ["A", "B"]}`."""
    depth, option, key = 0, "", ""
    for token in options:
        if token in ("{", "}"):
            depth += 1 if token == "{" else -1
        elif token[0] in "\"'":
            if option == "confluent.field_meta" and key == "tags" and depth <= 1:
                yield token[1:-1]
        elif token == "," and not depth:
            option = ""
        elif token not in "(),:=;":
            key = token.lstrip(".")
            option = option or key
