"""Traces an expression to the catalog columns that its value is made of.

Columns that only choose or order rows (filters, join keys, a window's PARTITION BY) are not part of a value.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from bridge.sql.calls import BIGQUERY_PREFIXES, dotted_name, function_name, is_chained_to, masks, shown_name
from bridge.sql.names import parts_in
from bridge.sql.nested import Nested, keeps_fields
from bridge.sql.records import Name
from bridge.sql.relations import Relation, Scope
from bridge.sql.respelling import UNREADABLE
from bridge.sql.session import Session
from bridge.sql.values import NOTHING, Column, Value, either, mixed, untraced

_DICTIONARY_CALL = re.compile(r"dict(?:get\w*|has|isin)|joinget(?:ornull)?")
# What engines offer beside a table's columns, such as `_TABLE_SUFFIX` and `"$path"`.
_PSEUDO_COLUMN = re.compile(
    r"[_$].*|(?:current|session|system)_\w+|user|sysdate|rowid|oid|tableoid|ctid|[cx]m(?:in|ax)|\w+__\w+__\w+|grouping__id",
    re.I,
)
# Their value is that of their first argument, nested fields included.
_TRANSPARENT = (exp.Window, exp.Filter, exp.Order, exp.Limit, exp.IgnoreNulls, exp.RespectNulls, exp.HavingMax)
_SHAPED = (exp.Column, exp.Dot, exp.Identifier, exp.Alias, exp.Query, exp.Exists, exp.Star, exp.Lambda, *_TRANSPARENT)
_GENERATORS = (exp.Apply, exp.Columns, exp.QueryTransform, exp.Inline)
# They make rows from their arguments alone. Any other function in a FROM clause may read tables.
_ROW_MAKER = re.compile(
    r"(?:pos)?explode\w*|inline\w*|stack|unnest|jsonb?\w+|regexp\w+|stringtotable|\w*generate\w+|each|skeys|svals"
    r"|parseurltuple|numbers\w*|zeros\w*|range|sequence|values|xpath"
)


class Expressions:
    def __init__(self, session: Session, query: Callable[[exp.Expr, Scope], Relation]) -> None:
        self.session = session
        self.dialect = session.dialect
        self.query = query
        self._nested = Nested(self)
        self._parameters: dict[str, Value] = {}  # of the lambdas around the node that is being traced

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        while isinstance(node, exp.Paren):
            node = node.this
        match node:
            case exp.Star() | exp.Column(this=exp.Star()) | exp.Dot(expression=exp.Star()):
                return self.star(node, scope).as_value()
            case exp.Column():
                return self._named(self.session.parts(node), scope)
            case exp.Identifier() | exp.Dot(expression=exp.Identifier() | exp.Literal()):
                return self._field(node, scope)
            case exp.Alias():
                return self._aliased(node, scope)
            case exp.Query():
                return self._subquery(node, scope)
            case exp.Exists() if not node.expression:  # Spark also has a function of this name
                with self.session.clause("filter"):
                    self.value(node.this, scope)
                return NOTHING
            case exp.Lambda():
                return self.applied(node, [], scope)
            case exp.Distinct(expressions=[only]):
                return self.value(only, scope)
        return self._operation(node, scope)

    def applied(self, function: exp.Expr, values: Sequence[Value], scope: Scope) -> Value:
        """The result of a lambda. A parameter beyond `values` has no origin."""
        names = [self.dialect.key(parameter.name) for parameter in function.expressions]
        before = self._parameters
        self._parameters = before | dict.fromkeys(names, NOTHING) | dict(zip(names, values, strict=False))
        try:
            return self.value(function.this, scope)
        finally:
            self._parameters = before

    def reference(self, path: Name, scope: Scope) -> Value | None:
        """What a dotted name means; None if nothing known has that name."""
        if (found := self._find(path, scope)) is not None:
            self.session.note_use(found)
        return found

    def columns(self, node: exp.Expr, scope: Scope) -> Relation:
        """The columns that one item of a select list gives."""
        match node:
            case exp.Star() | exp.Column(this=exp.Star()) | exp.Dot(expression=exp.Star()):
                return self.star(node, scope)
            case exp.Aliases():
                names = [self.session.spell(name) for name in node.expressions]
                is_star = node.this.is_star
                return (
                    self.star(node.this, scope).renamed(names) if is_star else self.generated(node.this, names, scope)
                )
        explodes = isinstance(node, exp.Explode) and self.dialect.name in ("hive", "spark")
        if explodes or isinstance(node, _GENERATORS) or function_name(node) == "untuple":
            return self.generated(node, [], scope)
        return Relation((Column(self._output_name(node, scope), self.value(node, scope)),))

    def generated(self, call: exp.Expr, names: Sequence[str], scope: Scope) -> Relation:
        """The columns of a function that makes rows, such as explode."""
        function = function_name(call)
        unknown = f"the columns that {shown_name(call)} gives are not known"
        if not names:
            value = self.value(call, scope)
            return Relation(value.fields) if function == "inline" and value.fields else Relation(unknown=unknown)
        operands = (call.expression if isinstance(call, exp.Dot) else call).iter_expressions()
        given = [self.value(operand, scope) for operand in operands]
        inputs = [value for value in given if value.origins or value.fields]
        if function == "stack":
            values = [either(given[1 + index :: len(names)]) for index in range(len(names))]
        elif isinstance(call, exp.Explode | exp.Inline) and len(given) == 1:
            position = [NOTHING] if function.startswith("pos") else []
            width = len(names) - len(position)
            is_map = width == 2 and isinstance(call, exp.Explode)  # an array gives one column
            values = [*position, *(given[0].entry() if is_map else given[0].spread(width))]
        elif len(names) > 1 and len(inputs) > 1 and not function.startswith(("json", "regexp")):
            values = [untraced(unknown)] * len(names)  # which input feeds which output is not known
        else:
            values = [mixed(inputs)] * len(names)
        return Relation(tuple(map(Column, names, values)))

    def rows_of(self, call: exp.Expr, names: Sequence[str], scope: Scope) -> Relation:
        """The columns of a function in a FROM clause."""
        relation = self.generated(call, names, scope)
        is_built_in = not isinstance(call, exp.Anonymous | exp.Dot) and bool(names)
        if is_built_in or _ROW_MAKER.fullmatch(function_name(call)) or self.dialect.name in ("hive", "spark"):
            return relation
        self.session.routine = shown_name(call)
        cause = f"the function {self.session.routine} may read tables, and its definition is not read"
        return replace(relation.doubted(cause), unknown=relation.unknown and cause)

    def star(self, node: exp.Expr, scope: Scope) -> Relation:
        star = node if isinstance(node, exp.Star) else node.expression or node.this
        relation = self._starred(node, scope)
        key = self.dialect.key
        left_out = star.args.get("except_") or []
        if not all(isinstance(column, exp.Column) for column in left_out):
            return Relation(unknown="it leaves out columns by a pattern; name them")
        dropped = {key(".".join(self.session.parts(column))) for column in left_out}
        dropped |= {key(column.name) for column in left_out if scope.source((column.table,))}
        for name in dropped:
            self.session.note_use(either(relation.named(name, self.dialect)))
        replaced = {key(item.alias): self.value(item.this, scope) for item in star.args.get("replace") or []}
        self.session.spend(len(relation.columns))
        kept = (column for column in relation.columns if key(column.name) not in dropped)
        return replace(relation, columns=tuple(Column(name, replaced.get(key(name), value)) for name, value in kept))

    def table_argument(self, parts: Name, scope: Scope) -> Relation:
        cte = scope.cte(parts[0]) if len(parts) == 1 else None
        return self.session.use(cte) if cte else self.session.read(parts)

    def _operation(self, node: exp.Expr, scope: Scope) -> Value:
        if isinstance(node, _TRANSPARENT) and isinstance(node.this, exp.Expr):
            return self._first_argument(node, scope)
        if not keeps_fields(node):
            return self._computed(node, scope)
        value = self._nested.value(node, scope)
        self.session.spend(value.size + len(value.origins))
        return value

    def _find(self, path: Name, scope: Scope) -> Value | None:
        if (parameter := self._parameters.get(self.dialect.key(path[0]))) is not None:
            return parameter.at(path[1:], self.dialect)
        aliases_first = self.dialect.name == "clickhouse"
        if aliases_first and (found := self._alias(path, scope)) is not None:
            return found
        for level in scope.outwards():
            if (found := level.find(path)) is not None:
                return found
            if level.row.unknown and not any(outer.source(path[:1]) for outer in level.outwards()):
                return None  # it may be a column of the unknown table, which would hide any other meaning
            if level is scope and (found := self._alias(path, scope)) is not None:
                return found
        return None

    def _named(self, path: Name, scope: Scope) -> Value:
        if (found := self.reference(path, scope)) is not None:
            return found
        if unknown := next((level.row.unknown for level in scope.outwards() if level.row.unknown), ""):
            return untraced(unknown)
        if _PSEUDO_COLUMN.fullmatch(path[-1]) or path[0].lower() in self.session.reported.variables:
            return NOTHING
        if any(level.row.columns for level in scope.outwards()):
            self.session.absent.add(".".join(path))
        return untraced(f"{'.'.join(path)!r} is not a column that Atlas has for the tables it reads")

    def _field(self, node: exp.Expr, scope: Scope) -> Value:
        if identifiers := dotted_name(node):
            path = tuple(map(self.session.spell, identifiers))
            is_value = self.dialect.key(path[0]) in self._parameters or is_chained_to(node)
            return self._named(path, scope) if is_value else NOTHING
        value = self.value(node.this, scope).at([node.expression.name], self.dialect)
        self.session.note_use(value)
        return value

    def _starred(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Star):
            return scope.row
        if isinstance(node, exp.Column):
            qualifier = self.session.parts(node)[:-1]
            for level in scope.outwards():
                if source := level.source(qualifier):
                    return source.relation
                if level.find(qualifier) is not None:
                    break
            value = self._named(qualifier, scope)
        else:
            value = self.value(node.this, scope)
        return Relation(value.fields, "" if value.fields else "the fields of a struct that * expands are not known")

    def _output_name(self, node: exp.Expr, scope: Scope) -> str:
        match node:
            case exp.Alias():
                return self.session.spell(node.args["alias"])
            case exp.Column() if self.dialect.name == "clickhouse" and node.table:
                parts = self.session.parts(node)  # a Nested member keeps its dot; a qualifier goes
                qualifiers = (length for length in (2, 1) if length < len(parts) and scope.source(parts[:length]))
                return ".".join(parts[next(qualifiers, 0) :])
            case exp.Column():
                return self.session.spell(node.this)
            case exp.Dot(expression=exp.Identifier()):
                return self.session.spell(node.expression)
            case exp.Paren() | exp.Cast() if self.dialect.name in ("postgres", "redshift"):
                return self._output_name(node.this, scope)
        return ""

    def _aliased(self, node: exp.Alias, scope: Scope) -> Value:
        if self.dialect.name == "clickhouse" and scope.aliases.get(node.alias) is node.this:
            return self._alias((node.alias,), scope) or NOTHING
        return self.value(node.this, scope)

    def _alias(self, path: Name, scope: Scope) -> Value | None:
        """Inside its own definition an alias is not visible, so `a + 1 AS a` reads the column."""
        key = self.dialect.key(path[0])
        if key in scope.aliases and key not in scope.alias_values:
            scope.alias_values[key] = None
            scope.alias_values[key] = self.value(scope.aliases[key], scope)
        value = scope.alias_values.get(key)
        if value is None or (len(path) > 1 and scope.source(path[:1])):
            return None
        return value.at(path[1:], self.dialect)

    def _subquery(self, node: exp.Expr, scope: Scope) -> Value:
        relation = self.query(node, scope)
        if len(relation.columns) == 1 and not relation.unknown and node.unnest().args.get("kind") != "STRUCT":
            return relation.columns[0].value
        return relation.as_value()

    def _first_argument(self, node: exp.Expr, scope: Scope) -> Value:
        for other in node.iter_expressions():
            if other is not node.this:
                clause = "group" if other.arg_key == "partition_by" else "order"
                with self.session.clause("filter" if isinstance(node, exp.Filter) else clause):
                    self.value(other, scope)
        return self.value(node.this, scope)

    def _computed(self, root: exp.Expr, scope: Scope) -> Value:
        """Walks with a stack, since `a + b + ...` nests as deep as it is long."""
        values = []
        pending = [(root, False)]
        while pending:
            node, masked = pending.pop()
            if node is not root and (isinstance(node, _SHAPED) or keeps_fields(node)):
                found = [self.value(node, scope)]
            else:
                function = function_name(node)
                masked = masked or masks(function)
                found, operands = self._operands(node, function, scope)
                pending += [(operand, masked) for operand in operands]
            self.session.spend(1 + sum(value.size + len(value.origins) for value in found))
            values += [value.masked() for value in found] if masked else found
        return mixed(values)

    def _operands(self, node: exp.Expr, function: str, scope: Scope) -> tuple[list[Value], list[exp.Expr]]:
        """What a node takes from a table that it names itself, and the operands that are still to be traced."""
        match node:
            case exp.TableArgument(this=exp.Table() as table):
                return [self.table_argument(self.session.parts(table), scope).as_value()], []
            case exp.Anonymous(expressions=[exp.Column() as table]) if function == "table":  # Trino's spelling
                return [self.table_argument(self.session.parts(table), scope).as_value()], []
            case exp.Table() | exp.DataType() | exp.Count(this=exp.Star() | exp.Column(this=exp.Star())):
                return [], []  # the table is a model's name, as in ML.PREDICT
            case exp.Dot() if prefix := dotted_name(node.this):
                self._note_call([*(part.name for part in prefix), shown_name(node)])
                return [], [node.expression]
            case exp.Anonymous() if node.name == UNREADABLE:
                for name in node.find_all(exp.Column):
                    self.reference(self.session.parts(name), scope)
                return [untraced("the parser cannot read a part of its expression")], []
            case exp.Anonymous():
                self._note_call(node.name.split("."))
        if self.dialect.name == "clickhouse" and (special := self._clickhouse_operands(node, function, scope)):
            return special
        return [], list(node.iter_expressions())

    def _note_call(self, name: Sequence[str]) -> None:
        is_routine = len(name) > 1 and self.dialect.name == "bigquery" and name[-2].lower() not in BIGQUERY_PREFIXES
        if is_routine or name[-1].lower() in self.session.routines:
            self.session.routine = ".".join(name)

    def _clickhouse_operands(
        self, node: exp.Expr, function: str, scope: Scope
    ) -> tuple[list[Value], list[exp.Expr]] | None:
        if _DICTIONARY_CALL.fullmatch(function) and node.expressions:
            return list(self._dictionary(node, scope)), []
        if function == "tupleelement" and len(node.expressions) > 1:
            whole, element, *default = node.expressions
            return [self.value(whole, scope).at([element.name], self.dialect)], default
        if isinstance(node, exp.In) and isinstance(node.args.get("field"), exp.Column):
            return [self._in_table(self.session.parts(node.args["field"]), scope)], [node.this]
        return None

    def _dictionary(self, call: exp.Expr, scope: Scope) -> Iterator[Value]:
        """dictGet(dictionary, attribute, key, default): the key only picks the row."""
        named, *arguments = call.expressions
        values = [self.value(argument, scope) for argument in arguments]
        yield from values[2:]
        if named.is_string:
            parts = parts_in(named.name, self.dialect)
        elif isinstance(named, exp.Column) and named.name not in scope.aliases:
            parts = self.session.parts(named)
        else:
            parts = ()
        dictionary = self.session.read(parts) if parts else Relation(unknown="the name of a dictionary is computed")
        if len(arguments) > 1:
            unknown = dictionary.unknown or "Atlas does not have the attribute that it takes from a dictionary"
            for attribute in arguments[0].find_all(exp.Literal):
                yield from dictionary.named(attribute.name, self.dialect) or [untraced(unknown)]

    def _in_table(self, path: Name, scope: Scope) -> Value:
        """In ClickHouse's `x IN name`, the name is an array, a CTE or a table."""
        if (value := self.reference(path, scope)) is not None:
            return value
        name = self.session.name(path)
        if len(path) == 1 and (cte := scope.cte(path[0])):
            self.session.use(cte)
        elif name and (not self.session.table(name).unknown or not scope.row.unknown):
            self.session.read(path)
        return NOTHING
