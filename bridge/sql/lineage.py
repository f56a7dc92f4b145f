"""Table and column lineage from SQL text. A wrong edge is worse than a missing one.

A source column is reported only if `columns_of` confirms it; otherwise the edge stays at table level. A target column
is checked too, unless the catalog does not know the target and the statement itself names the column.

`default` holds the catalog and database that complete short names, outermost first. Every function that parses raises
`Unparsed`, and nothing else, for SQL that it cannot read or that is past the limits in `script` and `session`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot import exp

from bridge.sql.dialects import dialect_named
from bridge.sql.parsing import Create, parse
from bridge.sql.records import ColumnsOf, Name, Unparsed, Write
from bridge.sql.session import Session
from bridge.sql.statements import Interpreter


def tables_in(sql: str, dialect: str, default: Name) -> set[Name]:
    """Every table that the other functions would look up for this SQL, the targets it names included."""
    with _interpreter(dialect, default, lambda _: None) as interpreter:
        for statement in parse(sql, dialect):
            interpreter.run(statement)
    return set(interpreter.session.tables)


def view_lineage(sql: str, dialect: str, default: Name, target: Name, columns_of: ColumnsOf) -> Write:
    """The lineage of a view, from its query or its whole CREATE statement. ClickHouse's TO replaces `target`."""
    with _interpreter(dialect, default, columns_of) as interpreter:
        match parse(sql, dialect):
            case [Create(query=exp.Expr() as query) as create]:
                into = create.into and interpreter.session.name(create.into)
                interpreter.define("CREATE_VIEW", into or target, query, create.columns)
            case [exp.Query() | exp.Values() as query]:
                interpreter.define("CREATE_VIEW", target, query)
            case _:
                raise Unparsed("the view's text is not one query or CREATE VIEW statement")
    return interpreter.writes[0]


def selected_names(sql: str, dialect: str) -> tuple[str, ...]:
    """The names of a query's columns. Nothing if its text does not name them all, or cannot be parsed."""
    try:
        statements = parse(sql, dialect)
    except (Unparsed, RecursionError):
        return ()
    match statements:
        case [exp.Query() as query] if not query.is_star and all(query.named_selects):
            return tuple(query.named_selects)
    return ()


def statement_lineage(
    sql: str, dialect: str, default: Name, columns_of: ColumnsOf, destination: Name | None = None
) -> list[Write]:
    """What a statement or script writes, in order, joined through its temporary tables.

    A write that reads no other table or path is left out. `destination` receives the result of a final SELECT.
    One unreadable statement makes the whole script Unparsed, since later ones may depend on it.
    """
    with _interpreter(dialect, default, columns_of) as interpreter:
        statements = parse(sql, dialect)
        for statement in statements:
            if destination and statement is statements[-1] and isinstance(statement, exp.Query):
                interpreter.define("QUERY", destination, statement)
            else:
                interpreter.run(statement)
    return list(dict.fromkeys(write for write in interpreter.writes if write.sources))


@contextmanager
def _interpreter(dialect: str, default: Name, columns_of: ColumnsOf) -> Iterator[Interpreter]:
    try:
        yield Interpreter(Session(dialect_named(dialect), tuple(default), columns_of))
    except RecursionError:
        raise Unparsed("the SQL is nested too deeply") from None
    except (AttributeError, IndexError, KeyError) as error:  # sqlglot accepts some broken SQL and leaves parts out
        raise Unparsed(f"the SQL has an unexpected shape ({type(error).__name__})") from None
