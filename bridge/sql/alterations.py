"""Reads a migration for what it takes away: the databases, tables and columns that it drops, renames or retypes.

A statement that may do so in a way that is not known here is `Unread`, and is never passed over.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from sqlglot import exp

from bridge.common.text import shortened
from bridge.sql.dialects import dialect_named
from bridge.sql.masking import mask_literals
from bridge.sql.names import NAME, parts_in
from bridge.sql.parsing import Create, parse
from bridge.sql.records import Name, Unparsed
from bridge.sql.script import Text, split
from bridge.sql.types import hive_type

LONGEST_QUOTE = 120


class Alteration(NamedTuple):
    """`name` is as written, and so may lack its database."""

    action: Literal["drop", "rename", "retype"]
    name: Name
    column: str | None = None
    to: str = ""  # The new name or type.
    is_database: bool = False
    if_exists: bool = False


class Definition(NamedTuple):
    """A table or view that is created, or that gets a whole new list of columns."""

    name: Name
    columns: dict[str, str] | None  # Each one's type, or "" if it is not stated. None if they are unknown.
    query: str = ""  # The SQL that fills it, if any does.
    replaces: bool = False


class Addition(NamedTuple):
    """Columns that a table gains."""

    name: Name
    sql: str


class Default(NamedTuple):
    """From here on, bare names lie in this database."""

    name: Name


class Unread(NamedTuple):
    statement: str  # Its start, with the literals masked.


Step = Alteration | Definition | Addition | Default | Unread

_END = "the_end"
_IF_EXISTS = r"(?P<optional>IF\s+EXISTS\s+)?"
_RELATION = r"(?:(?:EXTERNAL|FOREIGN|MATERIALIZED|SNAPSHOT|TEMPORARY)\s+)?(?:TABLE|VIEW|DICTIONARY)\s+(?!FUNCTION\b)"
_CLUSTER = rf"(?:\s+ON\s+CLUSTER\s+(?:'+|{NAME}))?"
_COLUMN = rf"(?:COLUMN\s+)?{_IF_EXISTS}(?P<column>{NAME})"
_OTHER_PARTS = (
    r"(?:IF\s+EXISTS\s+)?(?:CONSTRAINT|PARTITION|PART|INDEX|KEY|PRIMARY|FOREIGN|CHECK|PROJECTION|STATISTICS?|DETACHED"
    r"|BRANCH|TAG|FEATURE|IDENTIFIER|ROW|TTL|SETTING|ORDER|SAMPLE|COMMENT(?=\s+')|REFRESH|DISTKEY|SORTKEY|DISTSTYLE)\b"
    r"(?!$|\s+(?:TO|TYPE|CASCADE|RESTRICT)\b)"  # Then it is a column of that name.
)
_HARMLESS_ACTION = (
    r"(?:SET|UNSET|RESET|OWNER|ENABLE|DISABLE|VALIDATE|COMMENT|ATTACH|DETACH|CLUSTER|INHERIT|NO|FORCE|REPLICA|ENGINE"
    r"|AUTO_INCREMENT|ALGORITHM|LOCK|CONVERT|DEFAULT|CHARACTER|UPDATE|DELETE|MATERIALIZE|CLEAR|FREEZE|MOVE|RECOVER"
    rf"|PARTITION|WRITE|EXECUTE|TOUCH|CREATE)\b|(?:DROP|RENAME|ALTER|MODIFY|REPLACE)\s+{_OTHER_PARTS}"
)
_AFTER_TYPE = (
    r"(?:^|\s)(?:USING|COLLATE|NOT|NULL|DEFAULT|COMMENT|FIRST|AFTER|CASCADE|RESTRICT|CHARACTER\s+SET|CHARSET|PRIMARY"
    r"|AUTO_INCREMENT|UNIQUE|REFERENCES|CHECK|CONSTRAINT|CODEC|TTL|MATERIALIZED|ALIAS|GENERATED|OPTIONS|ON|ENCODE"
    r"|SET(?!\()|DROP|ADD|RESET|RESTART|REMOVE|MODIFY|SETTINGS)\b"
)
_NOT_A_COLUMN = r"(?:CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|CHECK|INDEX|KEY|EXCLUDE|PROJECTION)\b"
_OWN_TYPE_NAMES = ("postgres", "bigquery", "clickhouse", "sqlite")  # The others mean by a name what Hive does.


def steps_in(sql: str, dialect: str) -> list[Step]:
    """In their order. Raises Unparsed if the text cannot be cut into statements, or is past the limits in `script`."""
    if dialect == "trino" and "\\'" in sql:
        dialect = "hive"  # Athena and Spark read DDL as Hive does.
    sql = re.sub(r"(?m)^\\.*", "", sql)  # The commands of psql end with their line.
    statements = split(f"{sql}\n;{_END}", dialect)
    if not statements or statements.pop().sql != _END:
        raise Unparsed("the SQL has an unclosed quote or comment")
    reader = _Reader(dialect)
    return [step for statement in statements for step in reader.read(statement)]


class _Reader:
    def __init__(self, dialect: str) -> None:
        self._dialect = dialect

    def read(self, text: Text) -> list[Step]:
        if block := text.match(r"BEGIN\s+(?=(?:ALTER|DROP|CREATE|RENAME)\b)"):
            text = text.cut(block.end())
        forms: dict[str, Callable[[Text, re.Match[str]], Iterator[Step]]] = {
            rf"DROP\s+{_RELATION}{_IF_EXISTS}": self._drop,
            rf"DROP\s+(?P<database>DATABASE|SCHEMA)\s+{_IF_EXISTS}": self._drop,
            rf"ALTER\s+(?P<database>DATABASE|SCHEMA)\s+(?P<name>{NAME})\s+RENAME\s+TO\s+(?P<to>{NAME})": self._rename,
            r"RENAME\s+(?:TABLES?|DICTIONARY|(?P<database>DATABASE))\s+": self._renames,
            rf"ALTER\s+{_RELATION}{_IF_EXISTS}(?:ONLY\s+)?(?P<name>{NAME}){_CLUSTER}": self._alter,
            rf"(?:CREATE\s+(?P<again>OR\s+REPLACE\s+)?|(?P<anew>REPLACE)\s+)(?:\S+\s+){{0,8}}?(?:TABLE|VIEW)\s+"
            rf"(?!FUNCTION\b)(?:IF\s+NOT\s+EXISTS\s+)?(?P<name>{NAME}){_CLUSTER}": self._create,
            rf"(?:USE|SET\s+(?:LOCAL\s+|SESSION\s+)?search_path\s*(?:TO|=))\s*(?P<name>'+|{NAME})": self._use,
        }
        try:
            for pattern, read in forms.items():
                if match := text.match(pattern):
                    return list(read(text, match))
            if _may_hide_a_change(text):
                raise Unparsed
        except Unparsed:
            return [Unread(shortened(mask_literals(text.sql, self._dialect), LONGEST_QUOTE))]
        return []

    def _drop(self, text: Text, head: re.Match[str]) -> Iterator[Step]:
        for item in self._items(text.cut(head.end())):
            name = self._name(_need(item, rf"{NAME}(?=\s|$)")[0])
            yield Alteration("drop", name, is_database=_has(head, "database"), if_exists=_has(head, "optional"))

    def _rename(self, _: Text, match: re.Match[str]) -> Iterator[Step]:
        yield Alteration("rename", self._name(match["name"]), to=self._dotted(match["to"]), is_database=True)

    def _renames(self, text: Text, head: re.Match[str]) -> Iterator[Step]:
        for item in self._items(text.cut(head.end())):
            old, new = _need(item, rf"({NAME})\s+TO\s+({NAME})").groups()
            yield Alteration("rename", self._name(old), to=self._dotted(new), is_database=_has(head, "database"))

    def _use(self, text: Text, match: re.Match[str]) -> Iterator[Step]:
        yield Default(self._name(text.group(match, "name").strip("'").partition(",")[0]))

    def _create(self, text: Text, head: re.Match[str]) -> Iterator[Step]:
        rest, columns = text.cut(head.end()), None
        if listed := rest.match(r"\((?P<columns> *)\)"):
            columns = self._columns(rest.group(listed, "columns"))
            if columns and (keys := rest.search(r"\bPARTITIONED\s+BY\s*\((?P<columns> *)\)")):
                columns = (self._columns(rest.group(keys, "columns")) or {}) | columns
        query = rest.sql if re.search(r"\bSELECT\b", rest.sql, re.I) else ""
        replaces = _has(head, "again") or _has(head, "anew")
        yield Definition(self._name(head["name"]), columns or self._selected(text.sql), query, replaces)

    def _alter(self, text: Text, head: re.Match[str]) -> Iterator[Step]:
        name, rest = self._name(head["name"]), text.cut(head.end())
        if query := rest.match(r"(?:AS|MODIFY\s+QUERY)\s"):
            sql = rest.sql[query.end() :]
            yield Definition(name, self._selected(sql), sql, replaces=True)
            return
        verb = ""
        for action in self._items(rest):
            if verb and action.match(rf"{NAME}$"):  # Spark lists several columns after one DROP.
                action = Text(f"{verb} {action.sql}", f"{verb} {action.outline}")
            steps = list(self._action(name, action))
            verb = "DROP COLUMN" if steps and action.match(r"DROP\b") else ""
            is_optional = _has(head, "optional")
            yield from (s._replace(if_exists=True) if is_optional and isinstance(s, Alteration) else s for s in steps)

    def _action(self, table: Name, text: Text) -> Iterator[Step]:
        if move := text.match(rf"(?:RENAME\s+(?:TO\s+|AS\s+)?|SET\s+SCHEMA\s+(?P<moved>))(?P<to>{NAME})$"):
            kept = [table[-1]] if move["moved"] is not None else []
            yield Alteration("rename", table, to=".".join([self._dotted(move["to"]), *kept]))
        elif text.match(r"ADD\b"):
            yield Addition(table, text.sql)
        elif listed := text.match(r"REPLACE\s+COLUMNS\s*\((?P<columns> *)\)"):
            yield Definition(table, self._columns(text.group(listed, "columns")), replaces=True)
        elif listed := text.match(rf"DROP\s+(?:COLUMNS?\s*)?{_IF_EXISTS}\((?P<columns> *)\)"):
            for column in self._columns(text.group(listed, "columns")) or ():
                yield Alteration("drop", table, column, if_exists=_has(listed, "optional"))
        elif not text.match(_HARMLESS_ACTION) and not text.match(r"(?:PARTITION\s*)?\( *\)|\w+\s*="):
            yield from self._column_action(table, text)

    def _column_action(self, table: Name, text: Text) -> Iterator[Step]:
        match = _need(text, rf"(?P<verb>DROP|RENAME|CHANGE|ALTER|MODIFY)\s+(?:COLUMNS\s+)?{_COLUMN}")
        verb, column, rest = match["verb"].upper(), self._dotted(match["column"]), text.cut(match.end())
        change = Alteration("drop", table, column, if_exists=_has(match, "optional"))
        if verb == "DROP":
            yield change
            return
        if verb in ("RENAME", "CHANGE"):
            renamed = _need(rest, rf"(?:TO\s+)?({NAME})")
            rest, name = rest.cut(renamed.end()), self._dotted(renamed[1])
            if name != column:
                yield change._replace(action="rename", to=name)
        elif stated := rest.match(r"(?:SET\s+DATA\s+)?TYPE\s"):
            rest = rest.cut(stated.end())
        if data_type := self._type(rest):
            yield change._replace(action="retype", to=data_type)

    def _columns(self, listed: str) -> dict[str, str] | None:
        columns = {}
        for item in self._items(Text(listed, listed)):
            if item.match(r"(?:LIKE|SELECT)\b"):
                return None
            if (name := item.match(NAME)) and not item.match(_NOT_A_COLUMN):
                columns[self._dotted(name[0])] = self._type(item.cut(name.end()))
        return columns

    def _selected(self, sql: str) -> dict[str, str] | None:
        """The columns of a query, or of a statement that is made from one."""
        with suppress(Unparsed, RecursionError):
            for statement in parse(sql, self._dialect):
                query = statement.query if isinstance(statement, Create) else statement
                if isinstance(query, exp.Query) and not query.is_star:
                    return dict.fromkeys(query.named_selects, "")
        return None

    def _type(self, text: Text) -> str:
        """The type that the text starts with, if it does."""
        nested = text.match(r"\w+\s*<.*>")
        start = nested.end() if nested else 0
        end = re.compile(_AFTER_TYPE, re.I).search(text.outline, start)
        written = " ".join(text.sql[: end.start() if end else None].split())
        return written if self._dialect in _OWN_TYPE_NAMES else hive_type(written)

    def _items(self, text: Text) -> list[Text]:
        """The pieces between commas, but for those inside a type such as `map<int,int>`."""
        groups: list[list[Text]] = []
        depth = 0
        for piece in split(text.sql, self._dialect, ","):
            if depth > 0:
                groups[-1].append(piece)
            else:
                groups.append([piece])
            opened = len(re.findall(r"\b(?:STRUCT|MAP|ARRAY|UNIONTYPE)\s*<", piece.outline, re.I))
            depth = max(0, depth + opened - piece.outline.count(">"))
        return [Text(",".join(p.sql for p in group), ",".join(p.outline for p in group)) for group in groups]

    def _name(self, written: str) -> Name:
        if parts := parts_in(written, dialect_named(self._dialect)):
            return parts
        raise Unparsed

    def _dotted(self, written: str) -> str:
        return ".".join(self._name(written))


def _may_hide_a_change(text: Text) -> bool:
    """Such as a block of code, or a drop that cascades from a type or a function to columns and views."""
    if text.match(r"(?:COMMENT|INSERT|UPDATE|DELETE|SELECT|GRANT|REVOKE|CREATE)\b"):
        return False
    is_cascade = text.match(r"DROP\s+(?:OWNED\b|(?!INDEX|TRIGGER|POLICY|SEQUENCE).*\bCASCADE$)|EXCHANGE\b")
    names_a_table = re.search(rf"\b(?:DROP|ALTER|RENAME)\s+(?:{_RELATION}|COLUMN\b)", text.sql, re.I)
    return bool(is_cascade or names_a_table or text.match(r"DROP\s+(?:DATABASE|SCHEMA)\b"))


def _need(text: Text, pattern: str) -> re.Match[str]:
    if match := text.match(pattern):
        return match
    raise Unparsed


def _has(match: re.Match[str], group: str) -> bool:
    return bool(match.groupdict().get(group))
