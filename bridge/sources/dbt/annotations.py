"""Descriptions, owners, `meta` and `tags`, for the tables and columns that one other source writes."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from bridge.model import Column, Container, Gone, Table, Tag
from bridge.model.records import DBT
from bridge.sources.base import Context, Source
from bridge.sources.dbt import manifest
from bridge.sources.dbt.ephemeral import fed_columns
from bridge.sources.dbt.project import Project, Relation, by_table
from bridge.sources.shared.free_tags import free_tags
from bridge.sql.records import Unparsed

MAX_META_DEPTH = 8


class DbtAnnotations(Source):
    def __init__(self, project: Project, context: Context, catalog: Source) -> None:
        super().__init__(project.settings, context)
        self._project, self._catalog = project, catalog
        self.shape = catalog.shape and replace(catalog.shape, annotates=True)
        self.naming = catalog.naming

    def identity(self) -> str:
        return self._catalog.identity()

    def covers(self, database: str, table: str | None = None) -> bool:
        return self._project.covers(database, table, self._catalog)

    def databases(self) -> Iterable[str]:
        return self._tables

    def database(self, name: str) -> Container | Gone:
        return Container(name) if name in self._tables else Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table]:
        return (self._table(name, same) for name, same in self._tables.get(database, {}).items() if wanted(name))

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone]:
        tables = self._tables.get(database, {})
        return (self._table(name, tables[name]) if name in tables else Gone(name) for name in names)

    @cached_property
    def _tables(self) -> dict[str, dict[str, list[Relation]]]:
        return by_table([each for each in self._project.contents().relations if each.warehouse.naming == self.naming])

    def _table(self, name: str, relations: Sequence[Relation]) -> Table:
        nodes = [relation.node for relation in relations]
        columns: defaultdict[str, list[manifest.Column]] = defaultdict(list)
        for column in (column for node in nodes for column in node.columns.values()):
            columns[column.name].append(column)
        ephemeral = [(each, model) for each in relations for model in each.manifest.ephemeral_in(each.node)]
        all_tags = not self._project.contents().uncompiled
        for relation, model in ephemeral:
            try:
                for column in fed_columns(relation.node, model, relation.manifest.metadata.adapter_type):
                    columns[column.name].append(column)
            except Unparsed:
                all_tags = False
        return Table(
            name,
            tuple(map(_column, columns.values())),
            description=_first(node.description for node in nodes),
            owner=_first(map(_owner, relations)),
            tags=_tags([*nodes, *(model for _, model in ephemeral)]),
            all_tags=all_tags,
        )


def _column(same: Sequence[manifest.Column]) -> Column:
    *parents, name = (part.strip('`"') for part in same[0].name.split("."))
    return Column(name, description=_first(each.description for each in same), tags=_tags(same), parents=tuple(parents))


def _meta(item: manifest.Node | manifest.Column) -> dict[str, Any]:
    """dbt 1.10 has moved `meta` and `tags` under `config`, and not every version copies them back."""
    return (item.source_meta if isinstance(item, manifest.Node) else {}) | item.meta | item.config.meta


def _tags(items: Sequence[manifest.Node] | Sequence[manifest.Column]) -> tuple[Tag, ...]:
    pairs = {pair for item in items for key, value in _meta(item).items() for pair in _flattened(key, value)}
    lists = (tags for item in items for tags in (item.tags, item.config.tags))
    names = {name for tags in lists for name in ([tags] if isinstance(tags, str) else tags)}
    return free_tags(pairs | {(name, "") for name in names}, DBT)


def _flattened(key: str, value: Any, depth: int = 0) -> Iterator[tuple[str, str]]:
    """A nested key is dotted, and each item of a list is a value of its own."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, Mapping) else ((None, item) for item in value)
        for name, item in items if depth < MAX_META_DEPTH else ():
            yield from _flattened(key if name is None else f"{key}.{name}", item, depth + 1)
    else:
        yield key, value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _owner(relation: Relation) -> str:
    """`meta.owner` is the convention from before dbt had groups, and is the more specific of the two."""
    node = relation.node
    owner = _meta(node).get("owner")
    groups = (group.owner for group in relation.manifest.groups.values() if group.name == node.config.group)
    owner = owner or next((each.name or each.email for each in groups), None)
    owner = owner.get("name") or owner.get("email") if isinstance(owner, dict) else owner
    return ", ".join(value for _, value in _flattened("owner", owner) if value)


def _first(texts: Iterable[str]) -> str | None:
    return next(filter(None, map(str.strip, texts)), None)
