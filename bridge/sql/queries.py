"""Traces a query to its output columns, in one pass over sqlglot's tree.

sqlglot's own `lineage` credits unknown names to whichever table is near, merges outputs of one name and stops at
struct fields. Here a name that the catalog does not confirm has no origin.
"""

from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from bridge.sql.expressions import Expressions
from bridge.sql.records import Unparsed
from bridge.sql.relations import Derived, Relation, Scope
from bridge.sql.session import Session
from bridge.sql.sources import Sources
from bridge.sql.values import Column, either

_TRACED_APART = frozenset({"expressions", "from_", "joins", "laterals", "with_", "into", "hint", "settings"})
_CLAUSES = {"group": "group", "distinct": "group"} | dict.fromkeys(("order", "sort", "cluster", "distribute"), "order")
_SPARE_PASSES = 8  # of a recursive CTE, beyond one for each column
_NOT_YET = Derived(Relation(unknown="a CTE is defined by itself"))


class Tracer:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.dialect = session.dialect
        self.expressions = Expressions(session, self.query)
        self.sources = Sources(self.expressions)

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        """A query's columns. The tables that it reads are added to the session's `reads`."""
        outer = self.with_ctes(node, outer)
        match node:
            case exp.Select():
                return self.select(node, outer)
            case exp.SetOperation():
                return self._set_operation(node, outer)
            case exp.Subquery() | exp.Paren():
                return self.query(node.this, outer)
            case exp.Values():
                return self._values(node, outer)
            case exp.Table() | exp.MatchRecognize():
                scope = outer.child()
                self.sources.add(node, scope)
                return scope.row
        raise Unparsed(f"a {node.key} inside a query is not supported")

    def with_ctes(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return outer
        scope = Scope(self.dialect, outer, with_aliases=dict(outer.with_aliases))
        recursive = clause.args.get("recursive") or self.dialect.name == "sqlite"
        ctes = [(self.dialect.key(self.session.spell(cte.args["alias"].this)), cte) for cte in clause.expressions]
        if recursive or self.dialect.name == "clickhouse":
            ctes = self._in_order_of_use(ctes)
        if recursive:
            scope.ctes = {key: _NOT_YET for key, _ in ctes}
        for key, cte in ctes:
            if cte.args.get("scalar"):  # ClickHouse's WITH expression AS name
                scope.with_aliases[key] = cte.this
            elif recursive and isinstance(cte.this.unnest(), exp.Union):
                self._recursive_cte(key, cte, scope)
            else:
                scope.ctes[key] = self._cte(cte, scope)
        return scope

    def select(self, node: exp.Expr, outer: Scope, shared_from: exp.Expr | None = None) -> Relation:
        scope = outer.child()
        if self.dialect.name == "clickhouse":
            scope.aliases = {**outer.with_aliases, **_aliases_in(node)}
        clause = node.args.get("from_")
        if first := clause.this if clause else shared_from:
            self.sources.add(first, scope)
        self.sources.add_joins(node, scope)
        outputs = [self._output(item, scope) for item in node.expressions]
        output = Relation(
            tuple(column for each in outputs for column in each.columns),
            next((each.unknown for each in outputs if each.unknown), ""),
            all(each.is_ordered for each in outputs),
        )
        self._other_clauses(node, scope, output)
        if node.args.get("kind") == "VALUE" and len(output.columns) == 1 and output.columns[0].value.fields:
            return Relation(output.columns[0].value.fields)
        return output

    def _other_clauses(self, select: exp.Expr, scope: Scope, output: Relation) -> None:
        """They give no values, but they use columns and may read tables."""
        with_outputs = scope if self.dialect.name == "clickhouse" else Scope(self.dialect, scope, row=output)
        sees_outputs = ("order", "group", "having", "qualify") if self.dialect.name == "bigquery" else ("order",)
        for other in select.iter_expressions():
            if other.arg_key not in _TRACED_APART:
                is_output = other.arg_key in sees_outputs and not output.unknown
                with self.session.clause(_CLAUSES.get(other.arg_key or "", "filter")):
                    self.expressions.value(other, with_outputs if is_output else scope)

    def _output(self, item: exp.Expr, scope: Scope) -> Relation:
        output = self.expressions.columns(item, scope)
        if isinstance(item, exp.Alias) and self.dialect.name in ("spark", "redshift"):  # later items may use it
            scope.alias_values[self.dialect.key(item.alias)] = output.columns[0].value
        return output

    def _in_order_of_use(self, ctes: list[tuple[str, exp.Expr]]) -> list[tuple[str, exp.Expr]]:
        """For clauses in which a CTE may use a later one."""
        bodies = dict(ctes)
        uses = {
            key: {self.dialect.key(self.session.spell(table.this)) for table in _bare_tables(cte)} - {key}
            for key, cte in ctes
        }
        try:
            return [(key, bodies[key]) for key in TopologicalSorter(uses).static_order() if key in bodies]
        except CycleError:
            raise Unparsed("two CTEs depend on each other") from None

    def _cte(self, cte: exp.Expr, scope: Scope, body: exp.Expr | None = None) -> Derived:
        with self.session.reading() as reads:
            relation = self.query(body or cte.this, scope)
        return Derived(relation.renamed(self.sources.column_aliases(cte)), frozenset(reads))

    def _recursive_cte(self, key: str, cte: exp.Expr, scope: Scope) -> None:
        """Start from the first branch, then feed the result back in until it stops changing."""
        union = cte.this.unnest()
        scope.ctes[key] = self._cte(cte, self.with_ctes(union, scope), union.this)
        for _ in range(len(scope.ctes[key].relation.columns) + _SPARE_PASSES):
            before, scope.ctes[key] = scope.ctes[key], self._cte(cte, scope)
            if before == scope.ctes[key]:
                return
        last = scope.ctes[key]
        scope.ctes[key] = last._replace(relation=last.relation.doubted("a recursive CTE nests its values without end"))

    def _set_operation(self, node: exp.Expr, scope: Scope) -> Relation:
        """A loop, since a chain of UNIONs nests as deep as it is long."""
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        first = chain[-1].this
        branches = [self.query(first, scope)]
        if self.dialect.name == "clickhouse":  # the first branch's WITH reaches the others
            scope = self.with_ctes(first, scope)
        for operation in reversed(chain):
            right = self.query(operation.expression, scope)
            if isinstance(operation, exp.Except):  # the right side only removes rows
                self.session.note_use(right.as_value(), "filter")
            elif operation.args.get("by_name"):
                branches = [self._by_name(_stacked(branches), right, operation)]
            else:
                branches.append(right)
        return _stacked(branches)

    def _by_name(self, left: Relation, right: Relation, operation: exp.Expr) -> Relation:
        columns = [Column(name, either([value, *right.named(name, self.dialect)])) for name, value in left.columns]
        columns += [column for column in right.columns if not left.named(column.name, self.dialect)]
        self.session.spend(len(columns))
        reshaped = any(operation.args.get(option) for option in ("side", "kind", "on"))
        both = left.beside(right)
        united = Relation(tuple(columns), both.unknown, both.is_ordered and not reshaped)
        return united.doubted(both.unknown) if both.unknown else united

    def _values(self, node: exp.Expr, scope: Scope) -> Relation:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        return _stacked([Relation(tuple(Column("", self.expressions.value(c, scope)) for c in row)) for row in rows])


def _stacked(branches: list[Relation]) -> Relation:
    """Line branches up by position. One whose positions are unknown may feed any column."""
    first = branches[0]
    if len(branches) == 1:
        return first
    if first.no_positions:
        return first.doubted(first.no_positions)
    width = len(first.columns)
    uneven = "the branches of a set operation have different numbers of columns in Atlas"
    doubts = [branch.no_positions or (uneven if len(branch.columns) != width else "") for branch in branches]
    rows = zip(*(branch.columns for branch, doubt in zip(branches, doubts, strict=True) if not doubt), strict=True)
    stacked = Relation(tuple(Column(row[0].name, either(value for _, value in row)) for row in rows))
    return stacked.doubted(max(doubts)) if any(doubts) else stacked


def _bare_tables(node: exp.Expr) -> list[exp.Table]:
    return [table for table in node.find_all(exp.Table) if isinstance(table.this, exp.Identifier) and not table.db]


def _aliases_in(select: exp.Expr) -> dict[str, exp.Expr]:
    """ClickHouse lets any expression of a SELECT take an alias, and any other use it."""

    def is_apart(node: exp.Expr) -> bool:
        return node is not select and isinstance(node, exp.Query | exp.Join | exp.With | exp.Star)

    return {node.alias: node.this for node in select.walk(prune=is_apart) if isinstance(node, exp.Alias)}
