"""Follows the fields of structs through the expressions that build, choose and take apart rows, arrays and maps."""

from collections.abc import Callable, Sequence
from typing import Protocol

from sqlglot import exp

from bridge.sql.calls import arguments, dotted_name, function_name
from bridge.sql.relations import Relation, Scope
from bridge.sql.session import Session
from bridge.sql.values import Column, Value, either, mapping, mixed, struct

Rule = Callable[..., Value]


class Tracing(Protocol):
    """What traces the operands."""

    session: Session

    def value(self, node: exp.Expr, scope: Scope) -> Value: ...

    def columns(self, node: exp.Expr, scope: Scope) -> Relation: ...

    def applied(self, function: exp.Expr, values: Sequence[Value], scope: Scope) -> Value: ...


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


def _entries(value: Value) -> Value:
    return struct([Column("key", value.map_keys()), Column("value", value.map_values())]).in_array()


# What a function makes of its first argument. The other arguments only help to choose.
_OF_FIRST: dict[str, Rule] = {
    **_each("try nullif min max anyvalue any anylast first last firstvalue lastvalue nthvalue", lambda value: value),
    **_each("argmax argmin filter arrayslice arraysort sortarray arraydistinct", lambda value: value),
    **_each("reverse arrayreverse shuffle trimarray arrayremove arrayexcept arraycompact", lambda value: value),
    **_each("arrayconcatagg mapfilter mapunion assumenotnull tonullable", lambda value: value),
    **_each("arrayagg arrayuniqueagg grouparray groupuniqarray repeat arrayrepeat combinations", Value.in_array),
    **_each("explode explodeouter posexplode posexplodeouter inline flatten arrayelement", Value.element),
    **_each("elementat tryelementat arrayfirst arraylast arraymin arraymax", Value.element),
    **_each("arraysize cardinality length is empty notempty mapsize mapcontainskey", Value.outline),
    **_each("anymatch allmatch nonematch arrayany arrayall arrayexists arraycount forall", Value.outline),
    "mapkeys": lambda value: value.map_keys().in_array(),
    "mapvalues": lambda value: value.map_values().in_array(),
    "mapentries": _entries,
    "mapfromentries": lambda value: mapping(*value.spread(2)),
    "multimapfromentries": lambda value: mapping(value.spread(2)[0], value.spread(2)[1].in_array()),
    "histogram": lambda value: mapping(value, value.masked()),
}
# What a function makes of its two arguments.
_OF_TWO: dict[str, Rule] = {
    **_each("map varmap mapfromarrays", lambda keys, values: mapping(keys.element(), values.element())),
    "mapagg": mapping,
    "multimapagg": lambda keys, values: mapping(keys, values.in_array()),
}
# Their result is one of their arguments, or holds the elements of all.
_OF_ANY = frozenset(
    {"coalesce", "greatest", "least", "concat", "dpipe", "mapconcat", "mapcat"}
    | {"arrayconcat", "arrayunion", "arrayintersect", "arrayappend", "arrayprepend"}
)
_BRANCHES = {
    "if": ("true", "false"),
    "nvl2": ("true", "false"),
    "lag": ("this", "default"),
    "lead": ("this", "default"),
}
_OPERATORS = (exp.Struct, exp.Tuple, exp.Bracket, exp.Cast, exp.Case, exp.Array, exp.DPipe, exp.Is)
_WITH_LAMBDA = frozenset({"transform", "zipwith", "arraymap", "transformvalues", "transformkeys", "reduce"})
_FUNCTIONS = frozenset({*_OF_FIRST, *_OF_TWO, *_OF_ANY, *_BRANCHES, *_WITH_LAMBDA, "row", "zip", "arrayszip"})
_FIELD_NAMES = {"postgres": "f{}", "spark": "col{}", "hive": "col{}"}  # of a field that the query does not name


def keeps_fields(node: exp.Expr) -> bool:
    return isinstance(node, _OPERATORS) or (isinstance(node, exp.Func) and function_name(node) in _FUNCTIONS)


class Nested:
    def __init__(self, tracing: Tracing) -> None:
        self._tracing = tracing
        self._dialect = tracing.session.dialect

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        """Of a node for which `keeps_fields` holds."""
        function = function_name(node) or node.key
        if isinstance(node, exp.Struct | exp.Tuple) or function == "row":
            return self._struct(node, scope)
        match node:
            case exp.Bracket():
                return self._subscript(node, scope)
            case exp.Cast():
                return self._as_type(self._tracing.value(node.this, scope), node.args["to"])
            case exp.Case():
                results = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
                return self._chosen(results, [node.this, *(branch.this for branch in node.args["ifs"])], scope)
            case exp.Array():
                return either(self._values(arguments(node), scope)).in_array()
        if keys := _BRANCHES.get(function):
            others = [other for other in node.iter_expressions() if other.arg_key not in keys]
            return self._chosen([node.args.get(key) for key in keys], others, scope)
        if function in _OF_ANY:
            return either(self._values(_alternatives(node), scope))
        return self._call(function, arguments(node), scope)

    def _values(self, nodes: Sequence[exp.Expr | None], scope: Scope) -> list[Value]:
        return [self._tracing.value(node, scope) for node in nodes if node]

    def _chosen(self, results: Sequence[exp.Expr | None], others: Sequence[exp.Expr | None], scope: Scope) -> Value:
        return either(self._values(results, scope)).depending_on(self._values(others, scope))

    def _call(self, function: str, operands: list[exp.Expr], scope: Scope) -> Value:
        lambdas = [node for node in operands if isinstance(node, exp.Lambda)]
        plain = [node for node in operands if not isinstance(node, exp.Lambda)]
        values = self._values(plain, scope)
        if function in _OF_FIRST and values:
            tests = [self._tracing.applied(test, [values[0].element()] * 2, scope) for test in lambdas]
            return _OF_FIRST[function](values[0]).depending_on([*values[1:], *tests])
        if function in _OF_TWO and len(values) == 2:
            return _OF_TWO[function](*values)
        if function in ("zip", "arrayszip"):
            names = [node.name if isinstance(node, exp.Column) and function != "zip" else "" for node in plain]
            return struct([Column(name, value.element()) for name, value in zip(names, values, strict=True)]).in_array()
        if function in _WITH_LAMBDA and lambdas and values:
            return self._transformed(function, values, lambdas, scope)
        return mixed([*values, *self._values(lambdas, scope)])

    def _transformed(self, function: str, values: list[Value], lambdas: Sequence[exp.Expr], scope: Scope) -> Value:
        applied = self._tracing.applied
        if function == "reduce":
            state = either(values[1:])
            for _ in range(len(state.fields) + 1):  # each step may move a value on by one field
                state = either([state, applied(lambdas[0], [state, values[0].element()], scope)])
            return applied(lambdas[1], [state], scope) if len(lambdas) > 1 else state
        if function in ("transformkeys", "transformvalues"):
            keys, items = values[0].map_keys(), values[0].map_values()
            result = applied(lambdas[0], [keys, items], scope)
            return mapping(result, items) if function == "transformkeys" else mapping(keys, result)
        return applied(lambdas[0], [value.element() for value in values], scope).in_array()

    def _struct(self, node: exp.Expr, scope: Scope) -> Value:
        fields: list[Column] = []
        for item in node.expressions:
            if isinstance(item, exp.PropertyEQ):
                fields.append(Column(item.name, self._tracing.value(item.expression, scope)))
                continue
            given = self._tracing.columns(item, scope)
            if given.no_positions:
                return mixed([*self._values(node.expressions, scope), given.as_value()])._replace(is_blurred=True)
            takes_names = isinstance(item, exp.Alias) or self._dialect.name in ("bigquery", "spark")
            fields += [Column(name if takes_names else "", value) for name, value in given.columns]
        pattern = _FIELD_NAMES.get(self._dialect.name, "")
        return struct([Column(name or pattern.format(at), value) for at, (name, value) in enumerate(fields, 1)])

    def _subscript(self, node: exp.Bracket, scope: Scope) -> Value:
        """The index only picks, as a filter does."""
        value = self._tracing.value(node.this, scope)
        with self._tracing.session.clause("filter"):
            self._values(node.expressions, scope)
        index = node.expressions[0] if node.expressions else exp.Slice()
        if isinstance(index, exp.Slice):
            return value
        if value.arrays == 0 and index.is_int and not value.is_map:
            first = node.args.get("offset") or node.args.get("source_offset") or 0
            return value.field_at(int(index.name) - first)
        is_field = index.is_string and any(name.lower() == index.name.lower() for name, _ in value.fields)
        return value.at([index.name], self._dialect) if is_field else value.element()

    def _as_type(self, value: Value, kind: exp.Expr) -> Value:
        """A cast renames fields by position."""
        members = [
            item.args.get("kind") or item if isinstance(item, exp.ColumnDef) else item for item in kind.expressions
        ]
        self._tracing.session.spend(len(members))
        if kind.this == exp.DType.ARRAY and members:
            return self._as_type(value.element(), members[0]).in_array()
        if kind.this == exp.DType.MAP and len(members) == 2:
            return mapping(self._as_type(value.map_keys(), members[0]), self._as_type(value.map_values(), members[1]))
        if kind.this == exp.DType.STRUCT and members:
            names = [item.name if isinstance(item, exp.ColumnDef) else "" for item in kind.expressions]
            if len(value.fields) == len(members) and not value.is_map:
                given = [inner for _, inner in value.fields]
            else:
                given = [value.at([name], self._dialect) for name in names]
            fields = list(map(Column, names, map(self._as_type, given, members)))
            return struct(fields).depending_on([value.outline()])
        return self._as_composite(value, kind) if kind.this == exp.DType.USERDEFINED else mixed([value])

    def _as_composite(self, value: Value, kind: exp.Expr) -> Value:
        session, written = self._tracing.session, kind.args.get("kind")
        name = tuple(map(session.spell, dotted_name(written))) if isinstance(written, exp.Expr) else ()
        names = session.layout(name)
        if len(names) != len(value.fields):
            return value
        return value._replace(fields=tuple(map(Column, names, (inner for _, inner in value.fields))))


def _alternatives(call: exp.Expr) -> list[exp.Expr]:
    """With a stack, since engines store `a || b || ...` nested as deep as it is long."""
    found = []
    pending = [call]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.Paren | exp.DPipe) or (isinstance(node, exp.Func) and function_name(node) in _OF_ANY):
            pending += reversed(arguments(node))
        else:
            found.append(node)
    return found
