"""Text to statements.

sqlglot parses queries and DML. The heads of other statements are read here, because sqlglot gives up on a whole
statement at the first storage option that it does not know.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from bridge.sql.dialects import dialect_named
from bridge.sql.lexing import tokenize
from bridge.sql.names import NAME, locations, parts_in
from bridge.sql.records import Location, Name, Unparsed
from bridge.sql.script import Text, split
from bridge.sql.trees import tree_of


@dataclass(frozen=True)
class Create:
    operation: str
    table: Name
    columns: tuple[str, ...]
    query: exp.Expr | None
    temporary: bool = False
    into: Name | None = None  # ClickHouse's TO
    overwrites: bool = True  # IF NOT EXISTS may leave a table as it is


@dataclass(frozen=True)
class Export:
    operation: str
    targets: tuple[Location, ...]
    query: exp.Expr


@dataclass(frozen=True)
class Load:
    table: Name
    sources: tuple[Location, ...]
    temporary: bool = False
    overwrites: bool = False


@dataclass(frozen=True)
class Copy:
    operation: str
    table: Name
    source: Name
    temporary: bool = False
    overwrites: bool = True


@dataclass(frozen=True)
class Drop:
    table: Name


@dataclass(frozen=True)
class Truncate:
    table: Name


@dataclass(frozen=True)
class Routine:
    """A function that a script defines, and that may read tables."""

    name: str


@dataclass(frozen=True)
class UseDatabase:
    parts: Name


Statement = Create | Export | Load | Copy | Drop | Truncate | Routine | UseDatabase | exp.Expr

_HEAD_LENGTH = 20_000  # enough for comments before a statement
_QUERY_START = r"(?:SELECT|WITH|FROM|VALUES|TABLE|USING\s+EXTERNAL)\b|\("
_HARMLESS = (
    r"(?:ALTER|ANALYZE|ASSERT|ATTACH|CHECK|COMMENT|COMMIT|DEALLOCATE|DECLARE|DELETE|DESC|DESCRIBE|DETACH|DROP|EXISTS"
    r"|EXPLAIN|GRANT|KILL|MSCK|OPTIMIZE|PRAGMA|PREPARE|REFRESH|RESET|REVOKE|ROLLBACK|SET|SHOW|START|SYSTEM|TRUNCATE"
    r"|UNCACHE|VACUUM|ADD\s+(?:JAR|FILE))\b|(?:BEGIN|END)(?:\s+TRANSACTION)?$"
)
_OPAQUE = r"(EXECUTE|CALL|IF|CASE|LOOP|WHILE|REPEAT|FOR|EXCEPTION)\b"
_CREATE_KINDS = (
    "TABLE|VIEW|FUNCTION|PROCEDURE|TRIGGER|DATABASE|SCHEMA|INDEX|MODEL|DICTIONARY|POLICY|ROLE|USER|SEQUENCE|MACRO"
)
_QUERY_SUFFIX = r"\b(?:WITH\s+(?:(?:NO\s+)?DATA|NO\s+SCHEMA\s+BINDING|(?:\w+\s+)?CHECK\s+OPTION)|COMMENT\s+'++)$"
_NOT_A_COLUMN = r"(?:CONSTRAINT|PRIMARY\s+KEY|FOREIGN\s+KEY)\b"


@lru_cache(maxsize=32)
def parse(sql: str, dialect: str) -> tuple[Statement, ...]:
    """The statements that can matter to lineage. The trees are shared: never change them."""
    reader = _Reader(dialect)
    return tuple(statement for text in split(sql, dialect) for statement in reader.read(text))


def target_of(sql: str, dialect: str) -> tuple[Name, bool] | None:
    """The table that a statement's first words say it writes, and whether it creates that as a temporary one."""
    pattern = (
        r"(?:CREATE\s+(?:OR\s+REPLACE\s+)?(?P<temporary>TEMP\w*\s+)?TABLE(?:\s+IF\s+NOT\s+EXISTS)?"
        rf"|(?:INSERT|MERGE)(?:\s+INTO)?|UPDATE)\s+(?P<table>{NAME})"
    )
    head = re.match(pattern, "".join(code or " " for _, _, code in tokenize(sql[:_HEAD_LENGTH], dialect)).strip(), re.I)
    return (parts_in(head["table"], dialect_named(dialect)), bool(head["temporary"])) if head else None


class _Reader:
    def __init__(self, dialect: str) -> None:
        self.dialect_name = dialect
        self.dialect = dialect_named(dialect)

    def read(self, text: Text) -> list[Statement]:
        if prefix := text.match(r"(?:BEGIN\s++(?!TRANSACTION\b))++|EXPLAIN\s+ANALYZE\s+(?:VERBOSE\s+)?"):
            text = text.cut(prefix.end())  # both run what follows
        if opaque := text.match(_OPAQUE):
            raise Unparsed(f"{opaque[1].upper()} hides which statements ran")
        forms: dict[str, Callable[[Text, re.Match[str]], list[Statement]]] = {
            rf"(?:CREATE|REPLACE(?=\s+TABLE)|CACHE)\b(?P<modifiers>.*?)\s(?P<kind>{_CREATE_KINDS})\b": self._create,
            r"UNLOAD\s*\((?P<query> *)\)\s*TO\s*(?P<uri>'+)": self._unload,
            r"EXPORT\s+DATA\b.*?\bOPTIONS\s*\((?P<options> *)\)\s*AS\b": self._export,
            r"INSERT\s+OVERWRITE\s+DIRECTORY\s*(?P<uri>'+)\s*USING\b.*?\b(?=SELECT\b|WITH\b)": self._directory,
            rf"LOAD\s+DATA\b(?P<path>[\w\s]*?INPATH\s*'+)?\s*(?P<all>OVERWRITE\s+)?(?:INTO\s+)?"
            rf"(?P<temporary>TEMP\w*\s+)?(?:TABLE\s+)?(?P<table>{NAME})": self._load,
            rf"ALTER\s+(?:TABLE|(?:MATERIALIZED\s+)?VIEW)\s+(?:IF\s+EXISTS\s+)?(?P<old>{NAME})\s+RENAME\s+TO\s+"
            rf"(?P<new>{NAME})": self._alter_rename,
            r"RENAME\s+TABLE\b": self._rename,
            rf"EXCHANGE\s+TABLES\s+(?P<one>{NAME})\s+AND\s+(?P<other>{NAME})": self._exchange,
            rf"DROP\s+(?:TABLE|VIEW)\s+(?:IF\s+EXISTS\s+)?(?P<table>{NAME})": self._drop,
            rf"(?:TRUNCATE(?:\s+TABLE)?|DELETE(?:\s+FROM)?)\s+(?P<table>{NAME})"
            r"(?:\s+WHERE\s+(?:TRUE|1\s*=\s*1))?$": self._truncate,
            rf"USE\s+(?:(?:DATABASE|SCHEMA)\s+)?(?P<parts>{NAME})$": self._use,
            r"USE\b|SET\s+(?:@@dataset_\w+|search_path|CATALOG)\b": self._unknown_default,
        }
        for pattern, read in forms.items():
            if match := text.match(pattern):
                return read(text, match)
        if text.match(_HARMLESS) or (text.match(r"INSERT\b.*\bFORMAT\s+\w") and not text.search(r"\bSELECT\b")):
            return []
        return [self._tree(text.sql)]

    def _create(self, text: Text, head: re.Match[str]) -> list[Statement]:
        kind, modifiers = head["kind"].upper(), head["modifiers"].upper().split()
        if kind in ("PROCEDURE", "TRIGGER"):
            raise Unparsed(f"the body of a {kind.lower()} is not read")
        rest = text.cut(head.end())
        named = rest.match(rf"(?P<if>IF\s+NOT\s+EXISTS\s+)?(?P<table>{NAME})(?:\s+ON\s+CLUSTER\s+(?:'+|{NAME}))?")
        if kind == "FUNCTION" and named and re.search(r"\bSELECT\b", rest.sql, re.I):
            return [Routine(self._parts(named["table"])[-1].lower())]
        if kind not in ("TABLE", "VIEW") or rest.match(r"FUNCTION\s+[^\s(]+\s*\("):
            return []
        if not named or rest.outline.startswith("{", named.end()):
            raise Unparsed("CREATE names no table")
        table, rest = self._parts(named["table"]), rest.cut(named.end())
        cached = bool(text.match("CACHE"))
        temporary = cached or "TEMP" in modifiers or "TEMPORARY" in modifiers
        if clone := rest.match(rf"(?:SHALLOW\s+|DEEP\s+)?(?P<how>CLONE|COPY)\s+(?:AS\s+)?(?P<source>{NAME})"):
            operation = "SNAPSHOT" if "SNAPSHOT" in modifiers else clone["how"].upper()
            return [Copy(operation, table, self._parts(clone["source"]), temporary, not named["if"])]
        if "GLOBAL" in modifiers and self.dialect.name == "spark":
            table = ("global_temp", *table)
        header, query = self._header_and_query(rest)
        if query is None and kind == "VIEW" and not temporary:
            raise Unparsed("CREATE VIEW has no query")
        if query is None and (cached or not temporary):
            return []
        into = header.search(rf"\bTO\s+(?!DISK\b|VOLUME\b)(?P<table>{NAME})") if kind == "VIEW" else None
        operation = "CREATE_VIEW" if kind == "VIEW" else "CTAS"
        target = into and self._parts(into["table"])
        return [Create(operation, table, self._columns(header), query, temporary, target, not (named["if"] or into))]

    def _header_and_query(self, text: Text) -> tuple[Text, exp.Expr | None]:
        if text.match(r"\( *\)$") and re.match(r"\(\s*SELECT\s", text.sql, re.I):  # MySQL needs no AS
            return text.cut(0, 0), self._query(text.sql)
        start = text.search(rf"\bAS\s*+(?={_QUERY_START})|\b(?=SELECT\b)")
        if not start:
            return text, None
        query = text.cut(start.end())
        suffix = query.search(_QUERY_SUFFIX)
        return text.cut(0, start.start()), self._query(query.sql[: suffix.start() if suffix else None])

    def _columns(self, header: Text) -> tuple[str, ...]:
        listed = header.match(r"\((?P<columns> *)\)")
        if not listed:
            return ()
        items = split(_without_type_arguments(header.group(listed, "columns")), self.dialect_name, ",")
        names = [item.match(NAME) for item in items if not item.match(_NOT_A_COLUMN)]
        return tuple(".".join(self._parts(name[0])) if name else "" for name in names)

    def _unload(self, text: Text, match: re.Match[str]) -> list[Statement]:
        query = text.group(match, "query")
        if self.dialect.name == "redshift":
            query = self._tree(query).name  # Redshift takes the query as a string
        return [Export("UNLOAD", self._locations(text.group(match, "uri")), self._query(query))]

    def _export(self, text: Text, match: re.Match[str]) -> list[Statement]:
        targets = self._option_locations(text.group(match, "options"), "uri")
        return [Export("EXPORT", targets, self._query(text.sql[match.end() :]))]

    def _directory(self, text: Text, match: re.Match[str]) -> list[Statement]:
        return [Export("INSERT", self._locations(text.group(match, "uri")), self._query(text.sql[match.end() :]))]

    def _load(self, text: Text, match: re.Match[str]) -> list[Statement]:
        files = text.search(r"\bFROM\s+FILES\s*\((?P<options> *)\)")
        if files:
            sources = self._option_locations(text.group(files, "options"), "uris")
        else:
            sources = self._locations(text.group(match, "path"))
        is_whole = not text.cut(match.end()).search(r"\bPARTITIONS?\s*\(") and "$" not in match["table"]
        return [Load(self._parts(match["table"]), sources, bool(match["temporary"]), bool(match["all"]) and is_whole)]

    def _alter_rename(self, _: Text, match: re.Match[str]) -> list[Statement]:
        old, new = self._parts(match["old"]), self._parts(match["new"])
        # These engines keep the table where it is; the others complete the new name from the session.
        if len(new) == 1 and self.dialect.name in ("bigquery", "postgres", "redshift", "spark", "sqlite"):
            new = (*(".".join(old).split(".") if self.dialect.name == "bigquery" else old)[:-1], *new)
        return [Copy("RENAME", new, old)]

    def _rename(self, text: Text, match: re.Match[str]) -> list[Statement]:
        pairs = re.findall(rf"(?<![^\s,])({NAME})\s+TO\s+({NAME})", text.outline[match.end() :], re.I)
        return [Copy("RENAME", self._parts(new), self._parts(old)) for old, new in pairs]

    def _exchange(self, _: Text, match: re.Match[str]) -> list[Statement]:
        one, other = self._parts(match["one"]), self._parts(match["other"])
        aside = (*one[:-1], f"{one[-1]} (exchanged)")
        return [Copy("RENAME", aside, one), Copy("RENAME", one, other), Copy("RENAME", other, aside)]

    def _drop(self, _: Text, match: re.Match[str]) -> list[Statement]:
        return [Drop(self._parts(match["table"]))]

    def _truncate(self, _: Text, match: re.Match[str]) -> list[Statement]:
        return [] if "$" in match["table"] else [Truncate(self._parts(match["table"]))]  # `t$2026` is one partition

    def _use(self, _: Text, match: re.Match[str]) -> list[Statement]:
        return [UseDatabase(self._parts(match["parts"]))]

    def _unknown_default(self, _text: Text, _match: re.Match[str]) -> list[Statement]:
        raise Unparsed("the script changes its default catalog or search path")

    def _parts(self, name: str) -> Name:
        return parts_in(name, self.dialect)

    def _option_locations(self, options: str, key: str) -> tuple[Location, ...]:
        for option in split(options, self.dialect_name, ","):
            if option.match(rf"{key}\s*=\s*(?:'+|\[ *\])$"):
                return self._locations(option.sql)
        raise Unparsed(f"the {key} option is computed or missing")

    def _locations(self, sql: str) -> tuple[Location, ...]:
        return locations(literal.strip("'\"") for _, literal, _ in tokenize(sql, self.dialect_name))

    def _query(self, sql: str) -> exp.Expr:
        tree = self._tree(re.sub(r"^\s*TABLE\b", "SELECT * FROM", sql, flags=re.I))
        if not isinstance(tree, exp.Query | exp.Values):
            raise Unparsed("a query was expected")
        return tree

    def _tree(self, sql: str) -> exp.Expr:
        return tree_of(sql, self.dialect_name)


def _without_type_arguments(columns: str) -> str:
    """Make STRUCT<a, b> a bracket like any other, so that its commas do not separate columns."""
    return columns.replace("<", "(").replace(">", ")") if re.search(r"(?:STRUCT|MAP)\s*<", columns, re.I) else columns
