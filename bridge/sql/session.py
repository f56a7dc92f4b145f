"""The tables that a script can see: the catalog's, and its own temporary ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import exp

from bridge.sql.dialects import Dialect
from bridge.sql.names import complete, locations, matches_wildcard
from bridge.sql.records import NOTHING_REPORTED, ColumnsOf, Location, Name, Unordered, Unparsed, Use
from bridge.sql.relations import Derived, Relation
from bridge.sql.values import Column, Origin, Value, either

MAX_STEPS = 1_000_000  # a few lines of CTEs can double a row's width without end

_FILE_FORMATS = frozenset({"avro", "binaryfile", "csv", "delta", "hudi", "iceberg", "json", "orc", "parquet", "text"})


class Session:
    def __init__(self, dialect: Dialect, default: Name, columns_of: ColumnsOf) -> None:
        self.dialect = dialect
        self.default = default
        self.reported = NOTHING_REPORTED
        self.temporary: dict[Name, Derived] = {}
        self.routines: set[str] = set()  # the script's own functions that read tables
        self.tables: dict[Name, Relation] = {}  # every table that was looked up
        # These four describe the statement that is being traced.
        self.reads: set[Name | Location] = set()
        self.uses: set[Use] = set()
        self.absent: set[str] = set()  # the columns that it names, and that no table has
        self.routine = ""  # one that it calls, and that may read tables
        self._clause = "select"
        self._columns_of = columns_of
        self._steps = 0

    def begin_statement(self) -> None:
        self.reads, self.uses, self.absent, self.routine, self._clause = set(), set(), set(), "", "select"

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Unparsed(f"tracing the SQL takes more than {MAX_STEPS:,} steps")

    @contextmanager
    def reading(self) -> Iterator[set[Name | Location]]:
        """Collect what is read inside the block, apart from what was read before."""
        before, self.reads = self.reads, set()
        try:
            yield self.reads
        finally:
            self.reads = before

    @contextmanager
    def clause(self, clause: str | None) -> Iterator[None]:
        """The columns that are named inside the block are used in this clause. None keeps the present one."""
        before, self._clause = self._clause, clause or self._clause
        yield
        self._clause = before

    def note_use(self, value: Value, clause: str | None = None) -> None:
        self.spend(len(value.origins))
        self.uses.update(Use(table, column, clause or self._clause) for table, column, _ in value.origins if table)

    def spell(self, identifier: exp.Expr) -> str:
        return self.dialect.spell(identifier.name, bool(identifier.args.get("quoted")))

    def parts(self, node: exp.Table | exp.Column) -> Name:
        if isinstance(node, exp.Table) and not all(isinstance(part, exp.Identifier) for part in node.parts):
            raise Unparsed("a table's name holds a variable")
        return tuple(self.spell(part) for part in node.parts)

    def name(self, parts: Name) -> Name | None:
        return complete(parts, self.default, self.dialect)

    def temporary_key(self, parts: Name) -> Name:
        if self.dialect.name == "bigquery":
            return (".".join(parts).removeprefix("_SESSION."),)
        return tuple(self.dialect.key(part) for part in parts)

    def path(self, table: exp.Table) -> tuple[Location, ...] | None:
        """Where Spark's parquet.`s3://...` points; None for an ordinary table."""
        is_path = self.dialect.name == "spark" and table.db.lower() in _FILE_FORMATS and "/" in table.name
        return locations([table.name]) if is_path else None

    def table(self, name: Name) -> Relation:
        if name not in self.tables:
            columns, layout = self._columns_of(name), self.layout(name)
            if columns and set(layout) == set(columns):
                columns = layout
            self.tables[name] = _catalog_relation(name, columns) if columns else _without_columns(name)
        return self.tables[name]

    def layout(self, name: Name) -> Sequence[str]:
        """The order of a table's columns or a type's fields, if the engine has reported it."""
        self.spend(len(self.reported.layouts) // 10)
        return next((layout.columns for layout in self.reported.layouts if layout[:2] == name[-2:]), ())

    def use(self, derived: Derived) -> Relation:
        self.spend(len(derived.reads) + len(derived.uses))
        self.reads.update(derived.reads)
        self.uses.update(derived.uses)
        return derived.relation

    def read(self, parts: Name) -> Relation:
        if temporary := self.temporary.get(self.temporary_key(parts)):
            return self.use(temporary)
        name = self.name(parts)
        if name is None:
            return _without_columns(parts)
        if self.dialect.name == "trino" and "$" in name[-1]:  # "orders$partitions" describes orders
            self.read((*name[:-1], name[-1].partition("$")[0]))
            return _without_columns(name)
        is_wildcard = self.dialect.name == "bigquery" and name[-1].endswith("*")
        if is_wildcard and (matches := [table for table in self.reported.reads if matches_wildcard(table, name)]):
            return self._read_all(matches)
        self.reads.add(name)
        return self.table(name)

    def _read_all(self, names: Sequence[Name]) -> Relation:
        """The tables behind a wildcard line up by name. The newest gives the order, and which that is, is not known."""
        self.reads.update(names)
        relations = [self.table(name) for name in names]
        self.spend(sum(len(relation.columns) for relation in relations))
        columns = tuple(self._by_name([column for relation in relations for column in relation.columns]))
        unknown = next((relation.unknown for relation in relations if relation.unknown), "")
        orders = {tuple(name for name, _ in relation.columns) for relation in relations}
        united = Relation(columns, unknown, is_ordered=len(orders) == 1)
        return united.doubted(unknown) if unknown else united

    def _by_name(self, columns: Sequence[Column]) -> Iterator[Column]:
        groups: dict[str, list[Column]] = {}
        for column in columns:
            groups.setdefault(self.dialect.key(column.name), []).append(column)
        for group in groups.values():
            fields = tuple(self._by_name([field for _, value in group for field in value.fields]))
            origins = either(value.outline() for _, value in group).origins
            yield Column(group[0].name, Value(origins, fields, 1 + sum(value.size for _, value in fields)))


def _without_columns(name: Name) -> Relation:
    return Relation(unknown=f"Atlas has no columns for {'.'.join(name[-2:])!r}")


def _catalog_relation(table: Name, names: Sequence[str]) -> Relation:
    listed = set(names)
    children: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        parent = name.rpartition(".")[0]
        children.setdefault(parent if parent in listed else "", []).append(name)

    def column(name: str, parent: str) -> Column:
        fields = tuple(column(child, name + ".") for child in children.get(name, [])) if name else ()
        size = 1 + sum(value.size for _, value in fields)
        return Column(name.removeprefix(parent), Value(frozenset({Origin(table, name)}), fields, size))

    return Relation(tuple(column(name, "") for name in children[""]), is_ordered=not isinstance(names, Unordered))
