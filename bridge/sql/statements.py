"""Runs through a script's statements and collects what each one writes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from bridge.model.flows import ANY_COLUMN, Untraced
from bridge.sql.calls import file_function_uris
from bridge.sql.masking import mask_literals
from bridge.sql.names import locations
from bridge.sql.parsing import Copy, Create, Drop, Export, Load, Routine, Statement, Truncate, UseDatabase
from bridge.sql.queries import Tracer
from bridge.sql.records import IN_FILES, UNPARSED, Location, Name, Unparsed, Write
from bridge.sql.relations import Derived, Relation, Scope
from bridge.sql.session import Session
from bridge.sql.targets import as_defined, build_write, by_name, by_position, checked, in_order, only_used
from bridge.sql.values import NOTHING, Column, either, untraced

_AFTER_FROM = re.compile(r"\b(?:FROM|JOIN|USING) `?(?:_SESSION\.)?(\w++)(?!`?[.-])", re.I)
_DATE_SHARD = re.compile(r".*\d{8}")  # BigQuery's shards are one table in Atlas, so none is the whole of it


class Interpreter:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.dialect = session.dialect
        self.tracer = Tracer(session)
        self.writes: list[Write] = []
        self._emptied: set[Name | None] = set()

    def run(self, statement: Statement) -> None:
        self.session.begin_statement()
        match statement:
            case Create():
                self._create(statement)
            case Export():
                self.tracer.query(statement.query, Scope(self.dialect))
                self._write_files(statement.operation, statement.targets)
            case Load():
                self._load(statement)
            case Copy():
                self._copy(statement)
            case Drop() | Truncate():
                self._empty(statement)
            case Routine():
                self.session.routines.add(statement.name)
            case UseDatabase():
                self.session.default = (*self.session.default[: -len(statement.parts)], *statement.parts)
            case _:
                self._run_tree(statement)

    def define(
        self, operation: str, name: Name, query: exp.Expr, columns: Sequence[str] = (), *, overwrites: bool = True
    ) -> None:
        """Record a view or table whose columns are those of a query."""
        self.session.begin_statement()
        output, target = self.tracer.query(query, Scope(self.dialect)), self.session.table(name)
        is_view = operation == "CREATE_VIEW"
        if self.dialect.name == "clickhouse" and is_view:
            is_view = False  # it matches a view's columns by name, whatever their order, and fills in the rest
        elif columns and not (self.dialect.name == "mysql" and operation == "CTAS"):
            output = output.renamed(columns)
        elif is_view and not _has_star(query):  # a * may have meant other columns back then
            output = as_defined(output, target, self.dialect)
        self._write_table(operation, name, by_name(output, target, self.dialect, fills_all=is_view), overwrites)

    def assume(self, table: Name, sql: str, *, is_temporary: bool) -> None:
        """Record that a statement which cannot be parsed wrote to a table, from what the engine says that it read."""
        session = self.session
        session.begin_statement()
        session.reads.update(session.reported.reads)
        for name in _AFTER_FROM.findall(mask_literals(sql, self.dialect.name)):  # the engine leaves these out
            if temporary := session.temporary.get(session.temporary_key((name,))):
                session.use(temporary)
        if is_temporary or not (session.name(table) or session.temporary_key(table) in session.temporary):
            self._keep(table, Relation(unknown=UNPARSED))
        else:
            self._write("QUERY", table, Relation(unknown=UNPARSED))

    def _empty(self, statement: Drop | Truncate) -> None:
        key = self.session.temporary_key(statement.table)
        if key not in self.session.temporary:
            self._emptied.add(self.session.name(statement.table))
        elif isinstance(statement, Drop):
            del self.session.temporary[key]

    def _run_tree(self, node: exp.Expr) -> None:
        scope = Scope(self.dialect)
        match node:
            case exp.Insert():
                self._insert(node, self.tracer.with_ctes(node, scope))
            case exp.MultitableInserts():
                scope = self.tracer.with_ctes(node, scope)
                for insert in node.expressions:
                    self.session.begin_statement()
                    self._insert(insert, scope, node.args["source"])
            case exp.Merge():
                self._merge(node, self.tracer.with_ctes(node, scope).child())
            case exp.Update():
                self._update(node, self.tracer.with_ctes(node, scope).child())
            case exp.Select(args={"into": exp.Into(this=exp.Table() as table) as into}):
                self._create(Create("CTAS", self.session.parts(table), (), node, bool(into.args.get("temporary"))))
            case exp.Query() | exp.Values():
                self.tracer.query(node, scope)
            case exp.Delete():
                pass
            case _:
                raise Unparsed("this kind of statement is not supported")

    def _create(self, create: Create) -> None:
        name = None if create.temporary else self.session.name(create.into or create.table)
        if name and create.query:
            self.define(create.operation, name, create.query, create.columns, overwrites=create.overwrites)
            return
        if create.query:
            relation = self.tracer.query(create.query, Scope(self.dialect)).renamed(create.columns)
        else:
            unknown = "" if create.columns else "the columns of a temporary table are not known"
            relation = Relation(tuple(Column(column, NOTHING) for column in create.columns), unknown)
        self._keep(create.table, relation)

    def _load(self, load: Load) -> None:
        self.session.reads.update(load.sources)
        if load.temporary:
            self._keep(load.table, Relation(unknown=IN_FILES))
        else:
            self._write("LOAD", load.table, Relation(unknown=IN_FILES), overwrites=load.overwrites)

    def _copy(self, copy: Copy) -> None:
        relation = self.session.read(copy.source)
        key = self.session.temporary_key(copy.source)
        moved = copy.operation == "RENAME" and self.session.temporary.pop(key, None) is not None
        if moved or copy.temporary:
            self._keep(copy.table, relation)
        else:
            self._write(copy.operation, copy.table, relation, overwrites=copy.overwrites)

    def _insert(self, node: exp.Expr, scope: Scope, shared_from: exp.Expr | None = None) -> None:
        query = node.expression or node.args.get("source")
        if not query:
            return
        output = self.tracer.select(query, scope, shared_from) if shared_from else self.tracer.query(query, scope)
        listed = node.this.expressions if isinstance(node.this, exp.Schema) else []
        target = node.this.this if isinstance(node.this, exp.Schema) else node.this
        if isinstance(target, exp.Directory):
            self._write_files("INSERT", locations([] if target.args.get("local") else [target.name]))
        elif not isinstance(target, exp.Table):
            self._write_files("INSERT", locations(file_function_uris(target)))
        elif (paths := self.session.path(target)) is not None:
            self._write_files("INSERT", paths)
        else:
            parts = self.session.parts(target)
            if node.args.get("by_name"):
                output = by_name(output, self._declared(parts), self.dialect)
            else:
                output = self._by_position(
                    output, parts, self._listed_columns(target, listed), _static_keys(node, target)
                )
            self._write("INSERT", parts, output)

    def _listed_columns(self, table: exp.Table, listed: list[exp.Expr]) -> list[str]:
        return [self._column_name(column) for column in listed] or self.tracer.sources.column_aliases(table)

    def _by_position(self, output: Relation, table: Name, listed: list[str], static: Sequence[str] = ()) -> Relation:
        """The query fills the listed columns, or else all but the static partitions, with dynamic ones last."""
        declared = self._declared(table)
        names = listed or ([] if declared.no_positions else [name for name, _ in declared.columns])
        skipped = set(map(self.dialect.key, static))
        return by_position(output, [n for n in names if self.dialect.key(n) not in skipped], declared.no_positions)

    def _merge(self, node: exp.Expr, scope: Scope) -> None:
        target = self._add_target(node.this, scope)
        parts = self.session.parts(target)
        source = self.tracer.sources.add(node.args["using"], scope)
        source_only = Scope(self.dialect, scope.outer)
        self.tracer.sources.add(node.args["using"], source_only)
        assigned = Relation()
        whens = node.args["whens"].expressions
        for when in whens:
            action = when.args["then"]
            if any(isinstance(item, exp.Star) for item in action.iter_expressions()):
                added = by_name(source, self._declared(parts), self.dialect)
            elif isinstance(action, exp.Insert):
                added = self._merge_insert(action, parts, source, source_only)
            else:
                added = Relation(
                    tuple(self._assignments(action, target, scope) if isinstance(action, exp.Update) else ())
                )
            assigned = assigned.beside(added)
        self._trace_filters([node.args.get("on")], scope, "join")
        self._trace_filters([when.args.get("condition") for when in whens], scope, "filter")
        self._write_changed("MERGE", target, assigned.doubted(assigned.unknown) if assigned.unknown else assigned)

    def _merge_insert(self, action: exp.Expr, target: Name, source: Relation, scope: Scope) -> Relation:
        listed = action.this.expressions if isinstance(action.this, exp.Tuple) else []
        if isinstance(action.expression, exp.Tuple):  # else INSERT ROW
            values = (self.tracer.expressions.value(value, scope) for value in action.expression.expressions)
            source = Relation(tuple(Column("", value) for value in values))
        return self._by_position(source, target, [self._column_name(column) for column in listed])

    def _update(self, node: exp.Expr, scope: Scope) -> None:
        target = self._add_target(node.this, scope)
        if clause := node.args.get("from_"):
            self.tracer.sources.add(clause.this, scope)
        self._trace_filters([node.args.get("where")], scope, "filter")
        self._write_changed("UPDATE", target, Relation(tuple(self._assignments(node, target, scope))))

    def _add_target(self, table: exp.Expr, scope: Scope) -> exp.Table:
        if not isinstance(table, exp.Table):
            raise Unparsed("the statement's target is not a table")
        self.tracer.sources.add(table, scope)
        return table

    def _assignments(self, update: exp.Expr, table: exp.Table, scope: Scope) -> Iterator[Column]:
        own_name = self.dialect.key(table.alias_or_name)
        for assignment in update.expressions:
            if not isinstance(assignment, exp.EQ):
                raise Unparsed("an assignment has a form that is not supported")
            left, right = assignment.this, assignment.expression
            value = self.tracer.expressions.value(right, scope)
            pairs = [(left, value)]
            if isinstance(left, exp.Tuple):
                pairs = [(column, value.field_at(position)) for position, column in enumerate(left.expressions)]
            for column, value in pairs:
                while isinstance(column, exp.Bracket | exp.Paren):  # as in `SET tags[1] = ...`
                    column = column.this
                path = self.session.parts(column) if isinstance(column, exp.Column) else ()
                if len(path) > 1 and self.dialect.key(path[0]) == own_name:
                    path = path[1:]
                elif table.args.get("joins"):
                    raise Unparsed("an UPDATE of several tables is not supported")
                if not path:
                    raise Unparsed("an assignment has a form that is not supported")
                yield Column(".".join(path), value)

    def _trace_filters(self, filters: Iterable[exp.Expr | None], scope: Scope, clause: str) -> None:
        with self.session.clause(clause):
            for condition in filter(None, filters):
                self.tracer.expressions.value(condition, scope)

    def _column_name(self, node: exp.Expr) -> str:
        if not isinstance(node, exp.Column):
            return self.session.spell(node)
        parts = self.session.parts(node)
        return ".".join(parts) if self.dialect.name == "clickhouse" else parts[-1]

    def _declared(self, parts: Name) -> Relation:
        with self.session.reading():
            return self.session.read(parts)

    def _write_changed(self, operation: str, table: exp.Table, assigned: Relation) -> None:
        if (paths := self.session.path(table)) is not None:
            self._write_files(operation, paths)
        else:
            self._write(operation, self.session.parts(table), assigned)

    def _write(self, operation: str, parts: Name, assigned: Relation, *, overwrites: bool = False) -> None:
        if temporary := self.session.temporary.get(self.session.temporary_key(parts)):
            before = self.session.use(temporary)
            more = [untraced(assigned.unknown)] if assigned.unknown else []
            columns = (
                Column(name, either([old, *(assigned.named(name, self.dialect) or more)]))
                for name, old in before.columns
            )
            self._keep(parts, replace(before, columns=tuple(columns)))
        elif name := self.session.name(parts):
            self._write_table(operation, name, assigned, overwrites)

    def _write_table(self, operation: str, name: Name, assigned: Relation, overwrites: bool) -> None:
        session = self.session
        is_shard = self.dialect.name == "bigquery" and _DATE_SHARD.fullmatch(name[-1])
        keeps_rows = name in session.reads or bool(is_shard)
        edges = checked(self._with_hidden_reads(assigned, name), session.table(name), self.dialect)
        write = build_write(operation, name, edges, session.reads, session.uses)
        write = replace(write, absent=tuple(sorted(session.absent)))
        # One that reads nothing has no lineage. One that calls a routine has, though it may not be known.
        if write.sources or operation == "CREATE_VIEW" or (session.routine and write.untraced):
            self.writes.append(replace(write, overwrites=(overwrites or name in self._emptied) and not keeps_rows))

    def _write_files(self, operation: str, targets: Iterable[Location]) -> None:
        self._with_hidden_reads(Relation())
        gaps, uses = (Untraced(ANY_COLUMN, IN_FILES),), only_used(self.session.uses, set())
        for target in targets:
            if sources := in_order(self.session.reads - {target}):
                self.writes.append(Write(operation, target, sources, (), gaps, uses))

    def _keep(self, parts: Name, relation: Relation) -> None:
        session = self.session
        session.spend(len(relation.columns) + len(session.uses))
        relation = self._with_hidden_reads(relation)
        kept = Derived(relation, frozenset(session.reads), frozenset(session.uses))
        session.temporary[session.temporary_key(parts)] = kept

    def _with_hidden_reads(self, written: Relation, target: Name = ()) -> Relation:
        """Where the SQL names no source or calls a routine, add the other tables that the engine says it read."""
        session = self.session
        hidden = set(session.reported.reads) - session.reads - {target}
        if not hidden or (session.reads - {target} and not session.routine):
            return written
        session.reads |= hidden
        return written.doubted(f"the SQL does not show what it takes from {'.'.join(min(hidden)[-2:])!r}")


def _static_keys(insert: exp.Expr, table: exp.Table) -> list[str]:
    partition = table.args.get("partition") or insert.args.get("partition")
    return [key.this.name for key in (partition.expressions if partition else []) if isinstance(key, exp.EQ)]


def _has_star(query: exp.Expr) -> bool:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    return any(item.is_star for item in query.expressions)
