"""The clauses that give a table other columns: PIVOT, UNPIVOT and MATCH_RECOGNIZE."""

import re
from dataclasses import replace

from sqlglot import exp

from bridge.sql.expressions import Expressions
from bridge.sql.relations import Relation, Scope, Source
from bridge.sql.values import NOTHING, Column, either


def pivoted(expressions: Expressions, pivot: exp.Expr, source: Source, scope: Scope) -> Relation:
    key = expressions.dialect.key
    inner = scope.child()
    inner.add(source)
    inner.row = source.relation
    consumed = {key(column.name) for column in pivot.find_all(exp.Column)}
    kept = [column for column in source.relation.columns if key(column.name) not in consumed]
    if pivot.args.get("unpivot"):
        made = _unpivoted(expressions, pivot, inner)
    else:
        with expressions.session.clause("group"):
            for field in pivot.args.get("fields") or []:
                expressions.value(field, inner)
        aggregates = [expressions.value(aggregate, inner) for aggregate in pivot.expressions] or [NOTHING]
        names = pivot.args.get("columns") or []
        made = [Column(name.name, aggregates[index % len(aggregates)]) for index, name in enumerate(names)]
    unknown = source.relation.unknown or ("" if made else "the columns that PIVOT gives are not known")
    return replace(source.relation, columns=(*kept, *made), unknown=unknown)


def _unpivoted(expressions: Expressions, pivot: exp.Expr, scope: Scope) -> list[Column]:
    field = pivot.args["fields"][0]
    names = [name.name for item in pivot.expressions for name in item.find_all(exp.Identifier)]
    rows = [[expressions.value(cell, scope) for cell in row.find_all(exp.Column)] for row in field.expressions]
    values = [Column(name, either(row[at] for row in rows if at < len(row))) for at, name in enumerate(names)]
    label = Column(field.this.name, NOTHING)
    return [*values, label] if expressions.dialect.name == "bigquery" else [label, *values]


def matched(expressions: Expressions, node: exp.Expr, scope: Scope) -> Relation:
    """The columns of MATCH_RECOGNIZE. `scope` holds its input, and each pattern variable is another name for that."""
    session, row = expressions.session, scope.row
    variables = re.findall(r"\w+", node.text("pattern")) + [item.this.name for item in node.args.get("subset") or []]
    for variable in dict.fromkeys(variables):
        scope.add(Source((variable,), row))

    def columns(items: list[exp.Expr], clause: str | None) -> list[Column]:
        with session.clause(clause):
            return [column for item in items for column in expressions.columns(item, scope).columns]

    keys = columns(node.args.get("partition_by") or [], "group")
    order = columns([item.this for item in node.args["order"].expressions] if node.args.get("order") else [], "order")
    measures = columns([measure.this for measure in node.args.get("measures") or []], None)
    columns(node.args.get("define") or [], "filter")
    if not node.text("rows").startswith("ALL"):
        return Relation((*keys, *measures))
    first = {expressions.dialect.key(column.name): column for column in (*keys, *order)}
    rest = [column for column in row.columns if expressions.dialect.key(column.name) not in first]
    return replace(row, columns=(*first.values(), *measures, *rest))
