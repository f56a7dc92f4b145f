"""A YAML file as a catalog: its systems are databases, and its data sets tables."""

import posixpath
import socket
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path

from bridge.model import Container, Flow, Gone, Level, Link, Naming, Shape, SourceError, Table, Term, Unreadable
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.file.declarations import Declarations
from bridge.sources.shared.servers import ServerSettings


class FileSource(Source):
    shape = Shape(
        database=Level("declared_system", own={}),
        table=Level("declared_dataset", Link("declared_system_datasets", "system", "datasets"), own={}),
        column=Level("declared_field", Link("declared_dataset_fields", "dataset", "fields"), own={}),
    )
    lists_all_flows = True
    lookalike = "another file, which shares no data set, lineage entry or term with this one"
    settings: ServerSettings

    def __init__(self, settings: ServerSettings, context: Context, path: Path) -> None:
        super().__init__(settings, context)
        self.naming = Naming(settings.namespace)
        self._path = context.folder / path.expanduser()
        self._read = partial(Declarations, self._path, context.name)
        # Two files under one namespace must not take each other's data sets for their own dropped ones.
        # The path counts as it is written, since the config's folder differs from one checkout to the next.
        self._identity = settings.identity(settings.catalog_id or f"file:{posixpath.normpath(path.as_posix())}")

    def identity(self) -> str:
        return self._identity

    def signs(self) -> Iterator[str]:
        """Another checkout has some of the same entries, and a file that was rewritten is in the same place."""
        if not self.settings.catalog_id:
            yield f"{socket.gethostname()}:{self._path.resolve()}"
            yield from self._declared.entries()

    @cached_property
    def _declared(self) -> Declarations:
        return self._read()

    def databases(self) -> Iterable[str]:
        return self._declared.systems

    def database(self, name: str) -> Container | Gone:
        return self._declared.container(name) if name in self._declared.systems else Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterable[Table | Unreadable]:
        return (self._declared.table(database, name) for name in self._declared.datasets(database) if wanted(name))

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        fresh = self._read()
        return [fresh.table(database, name) if name in fresh.datasets(database) else Gone(name) for name in names]

    def glossary(self) -> Iterable[Term]:
        return self._declared.terms

    def flows(self, history: History) -> Iterable[Flow | Unreadable]:
        return self._declared.flows()

    def probes(self) -> Iterable[Probe]:
        return [Probe("Read the file", self._probe, "Correct the file.")]

    def _probe(self) -> str:
        systems = [self._declared.container(name).name for name in self.databases()]
        tables = [table for system in systems for table in self.tables(system, lambda _: True)]
        flows = list(self._declared.flows())
        if mistakes := [item.cause for item in (*tables, *flows) if isinstance(item, Unreadable)]:
            raise SourceError("\n".join(mistakes))
        return f"{len(tables)} data sets, {len(flows)} lineage entries, {len(self._declared.terms)} terms"
