"""From a file of declared assets to model records."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bridge.common.errors import suggestion
from bridge.common.secrets import without_credentials
from bridge.common.yaml_file import load_yaml
from bridge.model import (
    Column,
    ColumnEdge,
    ConfigError,
    Container,
    Field,
    Flow,
    Reference,
    Scope,
    SourceError,
    Table,
    Tag,
    Term,
    Unreadable,
)
from bridge.sources.file.document import (
    DataSet,
    DeclaredField,
    DeclaredTerm,
    Described,
    Document,
    Job,
    TermName,
    checked,
    glossary_name,
    term_name,
)
from bridge.sources.shared.dataset_names import STORAGE, reference
from bridge.sources.shared.free_tags import free_tags


class _Asset(NamedTuple):
    dataset: Reference
    column: str | None = None


class Declarations:
    """One reading of the file. Making it raises SourceError if the file as a whole cannot be trusted."""

    def __init__(self, path: Path, source: str) -> None:
        self._path, self._source = path, source
        try:
            self._document = checked(Document, load_yaml(path), str(path))
        except ConfigError as error:
            raise SourceError(str(error)) from None
        if not (self._document.systems or self._document.lineage or self._document.glossaries):
            raise SourceError(f"{path}: declares nothing. Give it `systems`, `lineage` or `glossaries`.")
        self._datasets = {
            (system, name): self._dataset(system, name, value)
            for system, declared in self._document.systems.items()
            for name, value in declared.datasets.items()
        }
        self._fields = {
            key: set(_dotted(found.fields)) for key, found in self._datasets.items() if isinstance(found, DataSet)
        }
        self._assigned: dict[tuple[str, ...], list[TermName]] = defaultdict(list)
        self.terms = [
            self._term(glossary, name, term)
            for glossary, terms in self._document.glossaries.items()
            for name, term in terms.items()
        ]

    @property
    def systems(self) -> Collection[str]:
        return self._document.systems.keys()

    def datasets(self, system: str) -> Collection[str]:
        return self._document.systems[system].datasets.keys() if system in self.systems else ()

    def entries(self) -> Iterator[str]:
        """A name for each data set, lineage entry and term, even for one that has a mistake."""
        yield from (f"systems.{system}.datasets.{name}" for system, name in self._datasets)
        yield from (f"lineage.{name}" for name in self._document.lineage)
        yield from (f"glossaries.{term.glossary}.{term.name}" for term in self.terms)

    def container(self, name: str) -> Container:
        system = self._document.systems[name]
        with self._at(f"systems.{name}.terms"):
            return Container(name, system.description, system.owner, _tags(system), self._terms(system, name))

    def table(self, system: str, name: str) -> Table | Unreadable:
        found = self._datasets[system, name]
        if isinstance(found, Unreadable):
            return found
        try:
            with self._at(f"systems.{system}.datasets.{name}"):
                columns = tuple(self._columns(found.fields, (system, name), ()))
                terms = self._terms(found, system, name)
        except SourceError as error:
            return Unreadable(name, str(error))
        location = found.location and without_credentials(found.location)
        return Table(name, columns, "table", found.description, found.owner, _tags(found), terms, location=location)

    def flows(self) -> Iterator[Flow | Unreadable]:
        for name, value in self._document.lineage.items():
            try:
                with self._at(f"lineage.{name}") as place:
                    flow = self._flow(name, checked(Job, value, place))
            except SourceError as error:
                yield Unreadable(name, str(error))
            else:
                yield flow

    @contextmanager
    def _at(self, key: str) -> Iterator[str]:
        try:
            yield f"{self._path}: {key}"
        except (ValueError, ConfigError) as error:
            raise SourceError(f"{self._path}: {key}: {error}") from None

    def _dataset(self, system: str, name: str, value: object) -> DataSet | Unreadable:
        try:
            return checked(DataSet, value, f"{self._path}: systems.{system}.datasets.{name}")
        except SourceError as error:
            return Unreadable(name, str(error))

    def _columns(
        self, fields: Mapping[str, DeclaredField], dataset: tuple[str, str], parents: tuple[str, ...]
    ) -> Iterator[Column]:
        for name, field in fields.items():
            terms = self._terms(field, *dataset, ".".join((*parents, name)))
            yield Column(name, field.type, field.description, _tags(field), parents=parents, terms=terms)
            yield from self._columns(field.fields, dataset, (*parents, name))

    def _terms(self, item: Described, *address: str) -> tuple[TermName, ...]:
        return tuple(sorted({*map(self._known_term, item.terms), *self._assigned.get(address, ())}))

    def _known_term(self, text: str, home: str | None = None) -> TermName:
        """A term of a glossary that this file does not define is taken on trust."""
        glossary, name = term_name(text, home)
        defined = self._document.glossaries.get(glossary)
        if defined is not None:
            _require(name, defined, f"the glossary {glossary} has no term")
        return glossary, name

    def _term(self, glossary: str, name: str, term: DeclaredTerm) -> Term:
        with self._at(f"glossaries.{glossary}.{name}"):
            full_name = glossary_name(glossary), glossary_name(name)
            for text in term.assigned_to:
                self._assigned[self._own_address(Scope.parse(text))].append(full_name)
            return Term(
                *full_name,
                term.description,
                tuple(map(glossary_name, term.category.split("/"))) if term.category else (),
                tuple(self._known_term(text, glossary) for text in term.synonyms),
                tuple(self._known_term(text, glossary) for text in term.related),
            )

    def _own_address(self, scope: Scope) -> tuple[str, ...]:
        if scope.source != self._source or scope.database is None:
            raise ValueError(
                f"{scope} is not declared in this file. Write {self._source}/SYSTEM[/DATASET[/FIELD]]; "
                "for another source's assets, use a tag rule with `term`."
            )
        _require(scope.database, self.systems, "this file has no system")
        if scope.table is None:
            return (scope.database,)
        _require(scope.table, self.datasets(scope.database), f"the system {scope.database} has no data set")
        if scope.column is None:
            return scope.database, scope.table
        if (fields := self._fields.get((scope.database, scope.table))) is not None:
            _require(scope.column, fields, f"the data set {scope.table} has no field")
        return scope.database, scope.table, scope.column

    def _flow(self, name: str, job: Job) -> Flow:
        inputs, outputs = [list(map(self._asset, texts)) for texts in (job.inputs, job.outputs)]
        feeding = [Field(dataset, column) for dataset, column in inputs if column]
        fed = [Field(dataset, column) for dataset, column in outputs if column]
        if bool(feeding) != bool(fed):
            raise ValueError("name columns in both `from` and `to`, or in neither")
        edges = [ColumnEdge(output, tuple(feeding)) for output in fed]
        edges += [
            ColumnEdge(self._field(output, job.outputs), tuple(self._field(text, job.inputs) for text in texts))
            for output, texts in job.columns.items()
        ]
        read = [asset.dataset for asset in inputs] + [field.dataset for edge in edges for field in edge.inputs]
        written = [asset.dataset for asset in outputs] + [edge.output.dataset for edge in edges]
        return Flow(f"declared:{name}", name, "JOB", _distinct(read), _distinct(written), tuple(edges))

    def _asset(self, text: str) -> _Asset:
        if "://" in text:
            return _Asset(_by_uri(text))
        scope = Scope.parse(text)
        if scope.database is None or scope.table is None:
            without_login = text.rpartition("@")[2]
            raise ValueError(f"{without_login!r} names no data set. Write source/database/table[/column], or a URI.")
        if scope.source == self._source:
            self._own_address(scope)
        return _Asset(Reference("source", scope.source, (scope.database, scope.table)), scope.column)

    def _field(self, text: str, side: tuple[str, ...]) -> Field:
        """A column in full, or by its name alone where its side of the job has one data set."""
        if "/" not in text and len(side) == 1:
            if "://" in side[0]:
                return Field(_by_uri(side[0]), text)
            text = f"{side[0].removesuffix('/')}/{text}"
        dataset, column = self._asset(text) if "/" in text else (None, None)
        if dataset is None or column is None:
            raise ValueError(f"write the column {text!r} as source/database/table/column")
        return Field(dataset, column)


def _by_uri(uri: str) -> Reference:
    """As OpenLineage would name it: the server is the namespace, and the rest is the name."""
    scheme, _, rest = without_credentials(uri).partition("://")
    server, _, name = rest.partition("/")
    if scheme == "bigquery":
        server, name = "", rest
    if scheme.lower() not in STORAGE:
        name = name.replace("/", ".")
    return reference(f"{scheme}://{server}", name)


def _require(name: str, known: Collection[str], problem: str) -> None:
    if name not in known:
        raise ValueError(f"{problem} {name!r}.{suggestion(name, sorted(known))}")


def _dotted(fields: Mapping[str, DeclaredField]) -> Iterator[str]:
    for name, field in fields.items():
        yield name
        yield from (f"{name}.{inner}" for inner in _dotted(field.fields))


def _tags(item: Described) -> tuple[Tag, ...]:
    return free_tags(item.tags.items())


def _distinct(references: list[Reference]) -> tuple[Reference, ...]:
    return tuple(dict.fromkeys(references))
