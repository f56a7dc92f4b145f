"""Table and column lineage from SQL text. A wrong edge is worse than a missing one.

A source column is reported only if `columns_of` confirms it; otherwise the edge stays at table level, and the write
lists the column as untraced. A target column is checked too, unless the catalog does not know the target and the
statement itself names the column.

`default` holds the catalog and database that complete short names, outermost first. Every function that parses raises
`Unparsed`, and nothing else, for SQL that it cannot read or that is past the limits in `script` and `session`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sqlglot import exp

from bridge.sql.dialects import dialect_named
from bridge.sql.parsing import Create, parse, target_of
from bridge.sql.records import NOTHING_REPORTED, ColumnsOf, Job, Name, Reported, Unparsed, Write
from bridge.sql.relations import Derived, Relation
from bridge.sql.script import room_to_recurse
from bridge.sql.session import Session
from bridge.sql.statements import Interpreter


def tables_in(sql: str, dialect: str, default: Name) -> set[Name]:
    """Every table that the other functions would look up for this SQL, the targets it names included."""
    interpreter = _interpreter(dialect, default, lambda _: None)
    _run(interpreter, Job(sql), dialect)
    return set(interpreter.session.tables)


def tables_in_jobs(jobs: Sequence[Job], dialect: str, default: Name) -> set[Name]:
    """The same for `job_lineage`, and for a view of which the engine reports more. It never raises."""
    tables: set[Name] = set()
    job_lineage(jobs, dialect, default, lambda name: tables.add(name))
    return tables


def view_lineage(
    sql: str, dialect: str, default: Name, target: Name, columns_of: ColumnsOf, reported: Reported = NOTHING_REPORTED
) -> Write:
    """The lineage of a view, from its query or its whole CREATE statement. ClickHouse's TO replaces `target`."""
    interpreter = _interpreter(dialect, default, columns_of)
    interpreter.session.reported = reported
    for parameter in reported.variables:  # a table function may take a table, which is none of the catalog's
        interpreter.session.temporary[parameter,] = Derived(Relation(unknown=f"{parameter!r} is a parameter"))
    with _reading(sql):
        match parse(sql, dialect):
            case [Create(query=exp.Expr() as query) as create]:
                into = create.into and interpreter.session.name(create.into)
                interpreter.define("CREATE_VIEW", into or target, query, create.columns, overwrites=not into)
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
    One unreadable statement makes the whole script Unparsed, since it may decide which of the others ran.
    """
    interpreter = _interpreter(dialect, default, columns_of)
    _run(interpreter, Job(sql, destination), dialect)
    return _writes(interpreter)


def job_lineage(
    jobs: Sequence[Job], dialect: str, default: Name, columns_of: ColumnsOf
) -> tuple[list[Write], dict[Job, str]]:
    """What the jobs of one script or session wrote, and why each that cannot be parsed cannot.

    Each is known to have run, so such a job costs only its own columns: its tables are those that the engine names.
    """
    try:
        interpreter = _interpreter(dialect, default, columns_of)
    except Unparsed as error:
        return [], dict.fromkeys(jobs, str(error))
    unparsed = {}
    for job in jobs:
        written = len(interpreter.writes)
        try:
            _run(interpreter, job, dialect)
        except Unparsed as error:
            unparsed[job] = str(error)
            del interpreter.writes[written:]
            target = (job.destination, False) if job.destination else target_of(job.sql, dialect)
            if target and (job.reported.reads or len(jobs) > 1):
                with suppress(Unparsed):  # the script has used up its steps
                    interpreter.assume(target[0], job.sql, is_temporary=target[1])
    return _writes(interpreter), unparsed


def _interpreter(dialect: str, default: Name, columns_of: ColumnsOf) -> Interpreter:
    return Interpreter(Session(dialect_named(dialect), tuple(default), columns_of))


def _run(interpreter: Interpreter, job: Job, dialect: str) -> None:
    interpreter.session.reported = job.reported
    with _reading(job.sql):
        statements = parse(job.sql, dialect)
        for statement in statements:
            if job.destination and statement is statements[-1] and isinstance(statement, exp.Query):
                interpreter.define("QUERY", job.destination, statement, overwrites=job.overwrites)
            else:
                interpreter.run(statement)


def _writes(interpreter: Interpreter) -> list[Write]:
    return list(
        dict.fromkeys(write for write in interpreter.writes if write.sources or write.operation != "CREATE_VIEW")
    )


@contextmanager
def _reading(sql: str) -> Iterator[None]:
    try:
        with room_to_recurse(sql):
            yield
    except RecursionError:
        raise Unparsed("the SQL is nested too deeply") from None
    except (AttributeError, IndexError, KeyError) as error:  # sqlglot accepts some broken SQL and leaves parts out
        raise Unparsed(f"the SQL has an unexpected shape ({type(error).__name__})") from None
