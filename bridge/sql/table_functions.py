"""The functions that stand in a FROM clause, UNNEST among them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sqlglot import exp

from bridge.sql.calls import BIGQUERY_PREFIXES, arguments, file_function_uris, function_name, shown_name
from bridge.sql.expressions import Expressions
from bridge.sql.names import locations
from bridge.sql.records import IN_FILES, Name
from bridge.sql.relations import Relation, Scope, Source
from bridge.sql.respelling import DOCUMENT_TABLE
from bridge.sql.values import NOTHING, Column, Value, mixed, untraced

# BigQuery's functions that return the columns of the table they are given, with the columns that they add.
# None stands for columns that are computed from the others in a way that the SQL does not show.
_PASS_COLUMNS_ON: dict[str, tuple[str, ...] | None] = {
    "appends": ("_CHANGE_TYPE", "_CHANGE_TIMESTAMP"),
    "changes": ("_CHANGE_TYPE", "_CHANGE_TIMESTAMP"),
    "gapfill": (),
    **dict.fromkeys(("rangesessionize", "predict", "generatetext", "generateembedding", "mltranslate", "translate")),
}


class TableFunctions:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._session = expressions.session
        self._dialect = expressions.dialect

    def source(self, node: exp.Expr, alias: Name, names: list[str], scope: Scope) -> Source:
        """`names` are those of the alias's column list."""
        counter = [Column(names.pop(), NOTHING)] if node.args.get("ordinality") and len(names) > 1 else []
        if calls := node.args.get("rows_from"):
            relation = self._side_by_side(calls, names, scope)
        elif (known := self._built_in(node, scope)) is not None:
            relation = known.renamed(names)
        elif not names and alias and self._dialect.name == "postgres":  # the alias also names its one column
            relation = self._expressions.rows_of(node.this, alias, scope)
            return Source(alias, relation, relation.columns[0].value)
        else:
            relation = self._expressions.rows_of(node.this, names, scope)
        return Source(alias or (shown_name(node.this or node).lower(),), relation.beside(Relation((*counter,))))

    def unnest(self, node: exp.Expr, alias: Name, names: list[str], scope: Scope) -> Source:
        arrays = [self._expressions.value(array, scope) for array in node.expressions]
        if self._dialect.name in ("bigquery", "redshift") and len(arrays) == 1:
            source = elements(tuple(names[:1]) or alias, arrays[0])
        elif names:
            source = Source(alias, Relation(tuple(map(Column, names, self._spread(node, arrays, names)))))
        elif len(arrays) == 1 and (arrays[0].fields or self._dialect.name != "trino"):
            source = elements(alias, arrays[0])
        else:
            source = Source(alias, Relation(unknown="UNNEST does not name its columns; list them after its alias"))
        offset = node.args.get("offset")
        counter = (Column(offset.name if isinstance(offset, exp.Expr) else "", NOTHING),) if offset else ()
        relation = source.relation.beside(Relation(counter))
        return Source(source.name, relation, source.element if self._dialect.name != "trino" else None)

    def _spread(self, node: exp.Expr, arrays: Sequence[Value], names: Sequence[str]) -> list[Value]:
        widths = _widths(arrays, len(names))
        if widths is None:
            cause = "which argument of UNNEST gives which column is not known; unnest each by itself"
            return [untraced(cause)] * len(names)
        values: list[Value] = []
        for array, width in zip(arrays, widths, strict=True):
            may_be_map = array.arrays is None and width == len(array.fields) == 2
            own_names = names[len(values) : len(values) + width]
            values += self._rows_or_map(node, array, own_names) if may_be_map else array.spread(width)
        return values

    def _rows_or_map(self, node: exp.Expr, array: Value, names: Sequence[str]) -> list[Value]:
        """The catalog lists the same fields for an array of pairs and for a map of pairs. The query may tell which."""
        key = self._dialect.key
        fields = [key(name) for name, _ in array.fields]
        if fields == [key(name) for name in names]:
            return array.spread(2)
        columns = (node.parent_select or node).find_all(exp.Column)
        paths = [[key(part.name) for part in column.parts] for column in columns]
        self._session.spend(len(paths))
        if any(part == key(names[1]) and after in fields for path in paths for part, after in pairwise(path)):
            return array.entry()
        return [array.outline()] * 2  # the column stands for its fields

    def _side_by_side(self, calls: Sequence[exp.Expr], names: Sequence[str], scope: Scope) -> Relation:
        """PostgreSQL's ROWS FROM."""
        values = []
        for call in calls:
            if isinstance(call, exp.Unnest):
                values += [self._expressions.value(array, scope).element() for array in call.expressions]
            else:
                made = self._expressions.rows_of(call.this if isinstance(call, exp.Table) else call, [""], scope)
                values.append(made.columns[0].value)
        unknown = "" if len(values) == len(names) else "which function of ROWS FROM gives which column is not known"
        return Relation(tuple(Column("", value) for value in values), unknown).renamed(names)

    def _built_in(self, node: exp.Expr, scope: Scope) -> Relation | None:
        """The columns of a function whose meaning is known."""
        call = node.this
        function = function_name(call)
        if isinstance(call, exp.Anonymous) and call.name in DOCUMENT_TABLE.values():
            return self._document_table(call, scope)
        if self._dialect.name == "clickhouse":
            return self._of_clickhouse(call, function, scope)
        if function == "table" and call.expressions:
            return self._of_trino(call.expressions[0], scope)
        if self._dialect.name != "bigquery":
            return None
        name = (*(part.name for part in map(node.args.get, ("catalog", "db")) if part), *shown_name(call).split("."))
        if len(name) > 1 and name[-2].lower() not in BIGQUERY_PREFIXES:
            return self._routine(name, call, scope)
        return self._passed_on(call, _PASS_COLUMNS_ON[function], scope) if function in _PASS_COLUMNS_ON else None

    def _routine(self, name: Name, call: exp.Expr, scope: Scope) -> Relation:
        """BigQuery's table functions are in the catalog, as views with parameters."""
        relation = self._session.read(name)
        if relation.unknown:
            self._session.routine = ".".join(name)
        given = mixed(self._expressions.value(argument, scope) for argument in arguments(call))
        if not given.origins:
            return relation
        return relation.doubted(f"what {'.'.join(name)} makes of the columns that it is given is not known")

    def _document_table(self, call: exp.Expr, scope: Scope) -> Relation:
        """JSON_TABLE or XMLTABLE, as `respelling` leaves it: the inputs, then the columns, a counter in brackets."""
        inputs, *listed = call.expressions
        document = mixed([self._expressions.value(inputs, scope)]).outline()
        columns = (
            Column(self._session.spell(item.unnest().this), NOTHING if isinstance(item, exp.Paren) else document)
            for item in listed
        )
        return Relation(tuple(columns))

    def _passed_on(self, call: exp.Expr, added: tuple[str, ...] | None, scope: Scope) -> Relation | None:
        given = next((item for item in arguments(call) if isinstance(item, exp.TableArgument | exp.Query)), None)
        if given is None:
            return None
        if isinstance(given, exp.Query):
            relation = self._expressions.query(given, scope)
        else:
            relation = self._expressions.table_argument(self._session.parts(given.this), scope)
        if added is None:
            return relation.beside(Relation(unknown=f"the columns that {shown_name(call)} computes are not known"))
        return relation.beside(Relation(tuple(Column(name, NOTHING) for name in added), is_ordered=bool(added)))

    def _of_trino(self, call: exp.Expr, scope: Scope) -> Relation:
        """What TABLE(...) holds."""
        given = [item.expression if isinstance(item, exp.Kwarg) else item for item in call.expressions]
        named = {function_name(item): item.expressions for item in given}
        if function_name(call) != "excludecolumns" or named.keys() != {"table", "descriptor"}:
            return self._expressions.rows_of(call, [], scope)
        table = named["table"][0]
        if isinstance(table, exp.Column):
            relation = self._expressions.table_argument(self._session.parts(table), scope)
        else:
            relation = self._expressions.query(table, scope)
        dropped = {self._dialect.key(item.name) for item in named["descriptor"]}
        return replace(relation, columns=tuple(c for c in relation.columns if self._dialect.key(c.name) not in dropped))

    def _of_clickhouse(self, call: exp.Expr, function: str, scope: Scope) -> Relation | None:
        if uris := file_function_uris(call):
            self._session.reads.update(locations(uris))
            return Relation(unknown=IN_FILES)
        if function == "view" and call.expressions:
            return self._expressions.query(call.expressions[0], scope)
        if function.startswith("numbers"):
            return Relation((Column("number", NOTHING),))
        # remote() is left out: its table is on another server, whatever the name.
        if function in ("cluster", "clusterallreplicas") and (parts := self._cluster_table(call)):
            return self._session.read(parts)
        return None

    def _cluster_table(self, call: exp.Expr) -> Name:
        parts: list[str] = []
        for argument in call.expressions[1:3]:
            if len(parts) < 2 and (argument.is_string or isinstance(argument, exp.Column)):
                parts += self._session.parts(argument) if isinstance(argument, exp.Column) else argument.name.split(".")
        return tuple(parts) if len(parts) == 2 else ()


def elements(alias: Name, array: Value) -> Source:
    """UNNEST as BigQuery has it: the alias is the element, and a struct's fields are columns."""
    element = array.element()
    if element.fields:
        return Source(alias, Relation(element.fields), element)
    return Source(alias, Relation((Column(alias[0] if alias else "", element),)), element)


def _widths(arrays: Sequence[Value], count: int) -> list[int] | None:
    """Share `count` columns among arrays. A map takes two, and an array of rows one for each field."""
    if len(arrays) in (1, count):
        return [count // len(arrays)] * len(arrays)
    widths = [1 if array.arrays and array.element().is_map else len(array.fields) for array in arrays]
    spare, unknown = count - sum(widths), widths.count(0)
    if spare == unknown or (unknown == 1 and spare > 0):
        return [width or spare // unknown for width in widths]
    # One of the catalog's columns with fields may be a map of structs.
    maps = [at for at, array in enumerate(arrays) if array.arrays is None and widths[at] - 2 == unknown - spare]
    return [2 if at == maps[0] else width or 1 for at, width in enumerate(widths)] if len(maps) == 1 else None
