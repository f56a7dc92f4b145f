"""Reads the manifests, once in a run, and finds each of their relations in the sources that write tables."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bridge.model import Reference, SourceError
from bridge.model.scope import is_included
from bridge.sources.base import Context, Source
from bridge.sources.dbt.manifest import Manifest, Node, parse_manifest
from bridge.sources.dbt.settings import S3, BaseDbtSettings
from bridge.sources.shared.aws import Aws, translated
from bridge.sources.shared.dataset_names import name_parts
from bridge.sources.shared.json_file import MAX_FILE_BYTES
from bridge.sql.dialects import dialect_named

NAMES_TOLD = 3
_VIEWS = ("view", "materialized_view")


class Relation(NamedTuple):
    """A node whose table one of the sources writes."""

    node: Node
    manifest: Manifest
    warehouse: Source
    reference: Reference
    database: str  # These two are as that source names them.
    table: str

    @property
    def is_traced(self) -> bool:
        """A view's lineage comes from the warehouse, which has the definition that is really in force."""
        is_drawn = self.node.config.materialized in _VIEWS and self.warehouse.settings.lineage
        return self.node.resource_type in ("model", "snapshot") and not is_drawn


class Contents(NamedTuple):
    relations: list[Relation]  # In each manifest, models come before source tables.
    elsewhere: list[Node]  # Those that no source writes.
    uncompiled: list[Node]  # Of those whose SQL is needed.


class Project:
    """Thread-safe."""

    def __init__(self, settings: BaseDbtSettings, context: Context) -> None:
        self.settings = settings
        self._folder = context.folder
        chosen = (source for source in context.others(settings.warehouse) if source.own_shape and source.engines)
        self._warehouses = sorted(chosen, key=lambda source: source.runs_last)
        self._lock = threading.Lock()
        self._contents: Contents | SourceError | None = None

    @property
    def catalogs(self) -> list[Source]:
        """One source for each set of names. Several may write one catalog, as Glue and Athena do."""
        return list({source.naming: source for source in reversed(self._warehouses)}.values())

    def covers(self, database: str, table: str | None, catalog: Source | None = None) -> bool:
        writers = (each for each in self._warehouses if catalog is None or each.naming == catalog.naming)
        is_asked_for = is_included(self.settings.include, self.settings.exclude, database, table)
        return is_asked_for and any(source.covers(database, table) for source in writers)

    def contents(self) -> Contents:
        """All or nothing: without one of the manifests, what it alone says would look withdrawn."""
        with self._lock:
            if self._contents is None:
                try:
                    self._contents = self._read()
                except SourceError as error:
                    self._contents = error
        if isinstance(self._contents, SourceError):
            raise self._contents
        return self._contents

    def _read(self) -> Contents:
        relations, elsewhere = list[Relation](), list[Node]()
        for location in self.settings.manifest:
            try:
                found, missing = self._placed(parse_manifest(self._fetch(location)))
            except SourceError as error:
                raise SourceError(f"{location}: {str(error).rstrip('.')}. Nothing was changed.") from None
            relations += (each for each in found if self.covers(each.database, each.table, each.warehouse))
            elsewhere += missing
        traced = (each.node for each in relations if each.is_traced and self.settings.lineage)
        return Contents(relations, elsewhere, [node for node in traced if not node.compiled_code.strip()])

    def _fetch(self, location: str) -> bytes:
        if location.startswith(S3):
            bucket, _, key = location.removeprefix(S3).partition("/")
            reply = Aws(self.settings).call("s3", "GetObject", Bucket=bucket, Key=key)
            with reply["Body"], translated("s3", "GetObject"):
                _check_size(reply["ContentLength"])
                return bytes(reply["Body"].read())
        path = self._folder / Path(location).expanduser()
        try:
            _check_size(path.stat().st_size)
            return path.read_bytes()
        except OSError as error:
            raise SourceError(f"{error.strerror}. Paths start at the folder of the config file") from None

    def _placed(self, manifest: Manifest) -> tuple[list[Relation], list[Node]]:
        nodes = [*manifest.nodes.values(), *manifest.sources.values()]
        nodes = [node for node in nodes if node.relation_name and not node.is_ephemeral]
        found, missing = list[Relation](), list[Node]()
        for node in nodes:
            by_catalog = {each.warehouse.naming: each for each in self._candidates(manifest, node)}
            if len(by_catalog) > 1:
                keys = " and ".join(sorted(each.warehouse.name for each in by_catalog.values()))
                raise SourceError(f"the sources {keys} each cover {node.relation_name}. Choose one with `warehouse`")
            found += by_catalog.values()
            missing += [] if by_catalog else [node]
        if missing and not found:
            raise SourceError(
                f"no source in the config covers any of its {manifest.metadata.adapter_type} tables, such as "
                f"{missing[0].relation_name}. Add that source, or compile for the target that it reads"
            )
        return found, missing

    def _candidates(self, manifest: Manifest, node: Node) -> Iterator[Relation]:
        """The best comes last."""
        dialect = manifest.metadata.adapter_type
        for source in (each for each in reversed(self._warehouses) if dialect in each.engines):
            reference = source.sql_home()._replace(path=path_of(node, dialect))
            address = source.address(reference.path) if source.owns(reference) else None
            if address and source.covers(*address):
                yield Relation(node, manifest, source, reference, *address)


def path_of(node: Node, dialect: str) -> tuple[str, ...]:
    """Its name's parts as the engine stores them. Adapters differ in what `database` means, but not in their SQL."""
    spell = dialect_named(dialect).spell
    return tuple(spell(part, quoted) for part, quoted in name_parts(node.relation_name))


def by_table(relations: list[Relation]) -> dict[str, dict[str, list[Relation]]]:
    """By database and table. One project's model may be another's source."""
    tables: defaultdict[str, defaultdict[str, list[Relation]]] = defaultdict(lambda: defaultdict(list))
    for relation in sorted(relations, key=lambda each: each.node.resource_type == "source"):
        tables[relation.database][relation.table].append(relation)
    return {database: dict(some) for database, some in tables.items()}


def some_names(nodes: list[Node]) -> str:
    return ", ".join(node.name[:100] for node in nodes[:NAMES_TOLD]) + (", ..." if len(nodes) > NAMES_TOLD else "")


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise SourceError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
