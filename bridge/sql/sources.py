"""Builds a SELECT's scope from its FROM clause: tables, joins, subqueries and lateral views."""

from dataclasses import replace

from sqlglot import exp

from bridge.sql.expressions import Expressions
from bridge.sql.records import IN_FILES, Name
from bridge.sql.relations import Relation, Scope, Source
from bridge.sql.reshaping import matched, pivoted
from bridge.sql.table_functions import TableFunctions, elements
from bridge.sql.values import Column, Value, either, untraced


class Sources:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.session = expressions.session
        self.dialect = expressions.dialect
        self._functions = TableFunctions(expressions)

    def add(self, node: exp.Expr, scope: Scope) -> Relation:
        """Add one FROM item, and whatever is joined to it, to the scope. Returns the item's own columns."""
        relation = self._item(node, scope)
        scope.row = scope.row.beside(relation)
        self.add_joins(node, scope)
        return relation

    def add_joins(self, node: exp.Expr, scope: Scope) -> None:
        # The tree does not keep the order of lateral views and joins. A lateral view comes first if it can.
        laterals = list(node.args.get("laterals") or [])
        while laterals and (not node.args.get("joins") or self._resolves(laterals[0], scope)):
            self.add(laterals.pop(0), scope)
        reordered = bool(node.args.get("laterals") and node.args.get("joins"))
        start = 0  # of the columns after the last comma, which binds less tightly than JOIN
        for join in node.args.get("joins") or []:
            if self.dialect.name != "sqlite" and not any(value for key, value in join.args.items() if key != "this"):
                start = len(scope.row.columns)
            if join.kind == "ARRAY":
                self._array_join(join, scope)
            else:
                nests = join.this.args.get("joins")  # as in `a JOIN b JOIN c ON ... ON ...`
                right = self._joined(join.this, scope) if nests else self._item(join.this, scope)
                self._join(right, scope, join, start)
            if condition := join.args.get("on"):
                with self.session.clause("join"):
                    self.expressions.value(condition, scope)
        for lateral in laterals:
            self.add(lateral, scope)
        if reordered:
            scope.row = replace(scope.row, is_ordered=False)

    def _item(self, node: exp.Expr, scope: Scope) -> Relation:
        """Make its name visible, and return its columns."""
        source = self._source(node, scope)
        for pivot in node.args.get("pivots") or []:
            source = Source(self._alias(pivot) or source.name, pivoted(self.expressions, pivot, source, scope))
        scope.add(source)
        return source.relation

    def _resolves(self, node: exp.Expr, scope: Scope) -> bool:
        return all(scope.find(self.session.parts(column)) is not None for column in node.find_all(exp.Column))

    def _source(self, node: exp.Expr, scope: Scope) -> Source:
        alias, names = self._alias(node), self.column_aliases(node)
        match node:
            case exp.Table(this=exp.Identifier() | exp.Dot()):
                return self._table(node, scope)
            case exp.Final() | exp.Table(this=exp.Unnest() | exp.Lateral() | exp.Values() | exp.MatchRecognize()):
                inner = self._source(node.this, scope)
                return inner._replace(name=alias or inner.name, relation=inner.relation.renamed(names))
            case exp.Unnest() | exp.Lateral(this=exp.Unnest()):
                unnest = node if isinstance(node, exp.Unnest) else node.this
                alias, names = alias or self._alias(unnest), names or self.column_aliases(unnest)
                return self._functions.unnest(unnest, alias, names, scope)
            case exp.Subquery() if item := _item_inside(node):
                relation = self._joined(item, scope, keeps_names=not alias)
            case exp.Lateral(this=exp.Query()):
                relation = self.expressions.query(node.this, scope)
                alias, names = alias or self._alias(node.this), names or self.column_aliases(node.this)
            case exp.Lateral() | exp.Table():
                return self._functions.source(node, alias, names, scope)
            case exp.Query() | exp.Values():
                relation = self.expressions.query(node, scope.around_select())
            case exp.MatchRecognize():
                inner_scope = scope.around_select().child()
                self.add(node.this, inner_scope)
                relation = matched(self.expressions, node, inner_scope)
            case _:  # its input is read, but its columns are not known
                if isinstance(node.this, exp.Expr):
                    self.add(node.this, scope.child())
                relation = Relation(unknown=f"a {node.key} in a FROM clause is not traced")
        return Source(alias, relation.renamed(names))

    def _table(self, node: exp.Table, scope: Scope) -> Source:
        parts, alias = self.session.parts(node), self._alias(node)
        name = parts
        if len(parts) == 1 and (cte := scope.cte(parts[0])):
            relation = self.session.use(cte)
        elif (paths := self.session.path(node)) is not None:
            self.session.reads.update(paths)
            relation = Relation(unknown=IN_FILES)
        elif self._is_array_path(node, parts, scope):
            array = self.expressions.reference(parts, scope) or untraced(f"Atlas has no column {parts[-1]!r}")
            return elements(alias or parts[-1:], array)
        else:
            relation = self.session.read(parts)
            name = self.session.name(parts) or parts
        return Source(alias or name, relation.renamed(self.column_aliases(node)))

    def _is_array_path(self, node: exp.Table, parts: Name, scope: Scope) -> bool:
        """In BigQuery and Redshift, `FROM o.items` is an array when `o` is a visible alias."""
        if self.dialect.name not in ("bigquery", "redshift") or len(parts) < 2 or node.meta.get("quoted_table"):
            return False
        sources = (level.source(parts[:1]) for level in scope.outwards())
        # In Redshift, a schema may share its name with a table that is already there.
        return any(source and (self.dialect.name == "bigquery" or len(source.name) == 1) for source in sources)

    def _joined(self, node: exp.Expr, scope: Scope, *, keeps_names: bool = True) -> Relation:
        """The columns of a join that is one side of another."""
        inner = replace(scope.child(), is_bracket=True)
        self.add(node, inner)
        self.session.spend(len(inner.sources) // 10)
        for sources in inner.sources.values() if keeps_names else ():
            for source in sources:
                scope.add(source)
        return inner.row

    def _array_join(self, join: exp.Expr, scope: Scope) -> None:
        """ARRAY JOIN without an alias keeps the column's name and origin, so only aliases need an entry."""
        for item in [join.this, *join.expressions]:
            if isinstance(item, exp.Alias):
                scope.alias_values[item.alias] = self.expressions.value(item.this, scope)

    def _join(self, right: Relation, scope: Scope, join: exp.Join, start: int) -> None:
        """Join `right` to the scope's columns from `start` on."""
        key = self.dialect.key
        self.session.spend(len(right.columns) + len(scope.row.columns) // 10)
        before, left = scope.row.columns[:start], replace(scope.row, columns=scope.row.columns[start:])
        merged = {
            key(name): Column(name, self._merged(name, left, right, join))
            for name in self._shared_names(left, right, join)
        }
        if join.kind in ("SEMI", "ANTI") and self.dialect.name != "clickhouse":
            return
        both = scope.row.beside(right)
        if merged:
            if self.dialect.name in ("clickhouse", "sqlite"):  # they leave the shared columns in place
                first = [merged.get(key(column.name), column) for column in left.columns]
            else:
                first = [*merged.values(), *(column for column in left.columns if key(column.name) not in merged)]
            rest = [column for column in right.columns if key(column.name) not in merged]
            both = replace(both, columns=(*before, *first, *rest))
        scope.row = both

    def _merged(self, name: str, left: Relation, right: Relation, join: exp.Join) -> Value:
        """A column that USING names."""
        missing = f"Atlas has no column {name!r} on one side of a join"
        on_left, on_right = (
            either(side.named(name, self.dialect) or [untraced(side.unknown or missing)]) for side in (left, right)
        )
        both = either([on_left, on_right])
        self.session.note_use(both, "join")
        return {"LEFT": on_left, "RIGHT": on_right}.get(join.side, both)

    def _shared_names(self, left: Relation, right: Relation, join: exp.Join) -> list[str]:
        if join.method == "NATURAL":
            return [name for name, _ in left.columns if right.named(name, self.dialect)]
        using = join.args.get("using") or []
        return [self.session.spell(item.this if isinstance(item, exp.Column) else item) for item in using]

    def _alias(self, node: exp.Expr) -> Name:
        alias = node.args.get("alias")
        return (self.session.spell(alias.this),) if isinstance(alias, exp.TableAlias) and alias.this else ()

    def column_aliases(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else []
        return [self.session.spell(column.this if isinstance(column, exp.ColumnDef) else column) for column in columns]


def _item_inside(bracket: exp.Expr) -> exp.Expr | None:
    """The item of a FROM clause that brackets hold, with its joins. None if they hold a query."""
    inner: exp.Expr = bracket.this
    while isinstance(inner, exp.Subquery | exp.Values):
        if any(inner.args.get(key) for key in ("alias", "joins", "pivots")):
            return inner
        if isinstance(inner, exp.Values):
            return None
        inner = inner.this
    return None if isinstance(inner, exp.Query) else inner
