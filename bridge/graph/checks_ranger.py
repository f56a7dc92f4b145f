"""Reads from Atlas and from Ranger what their comparison needs, for the tables in scope."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from bridge.atlas.reading import by_guid, by_name
from bridge.atlas.stored import Stored
from bridge.common.text import counted
from bridge.graph.findings import Finding
from bridge.graph.model import Asset
from bridge.graph.names import Catalog
from bridge.graph.reader import GraphReader
from bridge.model import Scope
from bridge.model.scope import matches
from bridge.model.shape import HIVE_FIELD
from bridge.model.trino import TrinoCatalog
from bridge.ranger.client import RangerClient
from bridge.ranger.comparison import compare, unclaimed, why_unusable
from bridge.ranger.records import Entity, Gap, Holdings, Subject, Tag, Tagged
from bridge.ranger.resources import default_service, service_type, type_of

_TWIN_TYPES = {"hive_db": "trino_schema", "hive_table": "trino_table", "hive_column": "trino_column"}
_HIVE_TYPES = {twin: hive for hive, twin in _TWIN_TYPES.items()}
_Path = tuple[str, ...]  # A database, and then a table and a column as far as they apply.


class MaskedCatalog(Catalog, Protocol):
    @property
    def trino_catalogs(self) -> tuple[TrinoCatalog, ...]: ...


class Survey(NamedTuple):
    gaps: list[Gap]
    subjects: list[Subject]  # All that was compared: what is classified in Atlas or tagged in Ranger.
    services: dict[str, str | None]  # Each that was needed, and why it cannot be used, if it cannot.
    unmapped: dict[str, str]  # By source, such as `sources.shop`: the types that tagsync has no mapper for.
    assets: Mapping[str, Asset]  # The tables and columns in scope, by guid.

    @property
    def warnings(self) -> list[str]:
        """What no gap tells."""
        told = {gap.subject.service for gap in self.gaps}
        return [f"{name}: {why}" for name, why in (self.services | self.unmapped).items() if why and name not in told]

    def finding(self, gap: Gap) -> Finding:
        entity, name = gap.subject.entity, gap.subject.entity.qualified_name
        # A database is no asset of the graph, and neither is what only Ranger still holds.
        asset = self.assets.get(entity.guid) or Asset(entity.guid, entity.type, name, name, name)
        return Finding("ranger", asset, f"{gap.difference}: {gap.reason}", [gap.subject.service], "ranger")


class _Route(NamedTuple):
    """The way of one namespace's entities into one service."""

    kind: str  # Of the service that the entities themselves are filed under.
    namespace: str
    trino: TrinoCatalog | None = None  # With it, the way leads through their twins.

    @property
    def service_kind(self) -> str:
        return "trino" if self.trino else self.kind


class _Wanted(NamedTuple):
    """An entity to compare along one route."""

    route: _Route
    stock_type: str
    qualified_name: str
    path: _Path


class Surveyor:
    """Serves one question. `scopes` say where to look for tags that Ranger holds on what Atlas no longer has."""

    def __init__(
        self, reader: GraphReader, catalogs: Sequence[MaskedCatalog], scopes: Sequence[Scope], assets: Iterable[Asset]
    ) -> None:
        self._reader, self._types = reader, reader.types
        self._catalogs = [catalog for catalog in catalogs if catalog.shape]
        self._scopes = scopes
        self._tables = [reader[guid] for guid in dict.fromkeys(asset.whole for asset in assets)]
        self._assets = {guid: reader[guid] for table in self._tables for guid in (table.guid, *table.columns)}
        self._table_names = {table.qualified_name for table in self._tables}
        self._entities: dict[tuple[str, str], Entity] = {}  # By stock type and qualified name.
        self._renamed: Mapping[str, str | None] = {}

    def survey(self, ranger: RangerClient) -> Survey:
        """Atlas is read first, so that Ranger has had the longer to catch up."""
        self._renamed = ranger.settings.services
        subjects = self._subjects([item for item in self._classified() if self._service(item.route)])
        routes = {route for table in self._tables for route in self._routes_of(table)}
        routes.update(route for catalog in self._catalogs if self._scopes_in(catalog) for route in _routes(catalog))
        routes = set(filter(self._service, routes))
        kinds = dict(sorted((self._service(route), route.service_kind) for route in routes))
        holdings = ranger.read(kinds)
        subjects += self._only_tagged(subjects, routes, holdings)
        services = {name: why_unusable(name, kind, holdings) for name, kind in kinds.items()}
        return Survey(compare(subjects, holdings), subjects, services, dict(self._unmapped()), self._assets)

    def _classified(self) -> list[_Wanted]:
        """The classified databases, tables and columns. They are read again, for their attributes."""
        places: dict[str, tuple[list[_Route], _Path]] = {}
        for table in self._tables:
            if routes := self._routes_of(table):
                path: _Path = (table.parent.name if table.parent else "", table.name)
                if table.parent:
                    known = places.get(table.parent.guid, ([], ()))[0]
                    places[table.parent.guid] = list(dict.fromkeys([*known, *routes])), path[:1]
                for asset in filter(_is_classified, self._with_columns(table)):
                    places[asset.guid] = routes, (*path, asset.name) if asset.table else path
        wanted = []
        for stored in by_guid(self._reader.client, places):
            entity, stock_type = self._entity(stored), self._stock_type(stored.type)
            if stock_type and stored.active and entity.tags:
                self._entities[stock_type, entity.qualified_name] = entity
                routes, path = places[stored.guid]
                wanted += [_Wanted(route, stock_type, entity.qualified_name, path) for route in routes]
        return wanted

    def _only_tagged(self, subjects: Sequence[Subject], routes: Iterable[_Route], holdings: Holdings) -> list[Subject]:
        """What Ranger has tags on within the scope, though Atlas showed no classification there."""
        by_service: defaultdict[str, list[_Route]] = defaultdict(list)
        for route in sorted(routes, key=lambda route: route.namespace):
            by_service[self._service(route)].append(route)
        origins = {
            (service, resource.values): [o for route in by_service[service] for o in self._origin(route, resource)]
            for service, resource in unclaimed(subjects, holdings)
        }
        self._look_up((item.stock_type, item.qualified_name) for found in origins.values() for item in found)

        def likelihood(item: _Wanted) -> tuple[bool, bool]:
            entity = self._entities[item.stock_type, item.qualified_name]
            return bool(entity.tags), bool(entity.guid)

        # Tagsync's settings may send several namespaces to one service.
        chosen = (max(found, key=likelihood) for found in origins.values() if found)
        return self._subjects(list(dict.fromkeys(chosen)))

    def _origin(self, route: _Route, resource: Tagged) -> Iterator[_Wanted]:
        """The entity from which this route would have made the resource, if that is in scope."""
        levels, path = zip(*resource.values, strict=True)
        stock_type = type_of(route.service_kind, levels)
        if route.trino:
            is_ours = path[0].lower() == route.trino.catalog.lower()
            stock_type, path = _HIVE_TYPES.get(stock_type or "") if is_ours else None, path[1:]
        if stock_type and self._is_in_scope(route, path):
            yield _Wanted(route, stock_type, f"{'.'.join(path)}@{route.namespace}", path)

    def _is_in_scope(self, route: _Route, path: _Path) -> bool:
        if any(f"{'.'.join(names)}@{route.namespace}" in self._table_names for names in (path, path[:-1])):
            return True
        database, table = path[0], path[1] if len(path) > 1 else None
        for catalog in (catalog for catalog in self._catalogs if route in _routes(catalog)):
            if route.kind == "kafka":  # A topic's resource does not name its cluster, which is named as the namespace.
                database, table = route.namespace, path[0]
            if catalog.covers(database, table) and any(s.admits(database, table) for s in self._scopes_in(catalog)):
                return True
        return False

    def _subjects(self, wanted: Sequence[_Wanted]) -> list[Subject]:
        twins = [_twin_of(item) for item in wanted]
        self._look_up(filter(None, twins))
        return [
            Subject(
                self._entities[item.stock_type, item.qualified_name],
                self._service(item.route),
                twin[0] if twin else item.stock_type,
                self._entities[twin] if twin else None,
            )
            for item, twin in zip(wanted, twins, strict=True)
        ]

    def _look_up(self, typed_names: Iterable[tuple[str, str]]) -> None:
        """By name, which does not go through the search index."""
        names: defaultdict[str, list[str]] = defaultdict(list)
        for type_name, name in typed_names:
            if (type_name, name) not in self._entities:
                names[type_name].append(name)
        for type_name, some in names.items():
            found = by_name(self._reader.client, type_name, some) if self._types.exists(type_name) else {}
            for name in some:
                entity = self._entity(found[name]) if name in found else Entity("", type_name, name)
                self._entities[type_name, name] = entity

    def _entity(self, stored: Stored) -> Entity:
        """Tagsync is told of each supertype of a classification too, with the attributes that the supertype has."""
        tags = []
        for classification in stored.raw.get("classifications") or ():
            values = classification.get("attributes") or {}
            for name in sorted(self._types.ancestry(classification["typeName"])):
                tags.append(Tag(name, {key: values[key] for key in values.keys() & self._types.attributes(name)}))
        return Entity(stored.guid, stored.type, stored.qualified_name, tuple(tags))

    def _unmapped(self) -> Iterator[tuple[str, str]]:
        types: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for catalog in filter(self._scopes_in, self._catalogs):
            if catalog.shape and not service_type(catalog.shape.table.type):
                types[f"sources.{catalog.name}"][catalog.shape.table.type] = 0
        for table in self._tables:
            owner = next((f"sources.{catalog.name}" for catalog in self._owners(table)), table.qualified_name)
            # A nested field's classifications reach Ranger on its column.
            for asset in (each for each in self._with_columns(table) if each.type != HIVE_FIELD.type):
                # Of a source that Ranger does map, the rest is worth a word only if it is classified.
                if not self._stock_type(asset.type) and (_is_classified(asset) or not self._stock_type(table.type)):
                    types[owner][asset.type] += _is_classified(asset)
        for owner, counts in types.items():
            lost = f"the classifications of {counted(counts.total(), 'asset')} do not reach Ranger"
            outcome = lost if counts.total() else "no classification there would reach Ranger"
            yield owner, f"tagsync has no mapper for {' or '.join(sorted(counts))}, so {outcome}"

    def _routes_of(self, table: Asset) -> list[_Route]:
        kind = service_type(self._stock_type(table.type) or "")
        if kind is None:
            return []
        through_twins = (route for catalog in self._owners(table) for route in _routes(catalog) if route.trino)
        return list(dict.fromkeys([_Route(kind, table.qualified_name.rpartition("@")[2]), *through_twins]))

    def _owners(self, table: Asset) -> Iterator[MaskedCatalog]:
        """The sources that write entities of its type and namespace. Twins are kept only for what a source covers."""
        ancestry = self._types.ancestry(table.type)
        for catalog in self._catalogs:
            levels = (catalog.shape.table, catalog.shape.file) if catalog.shape else ()
            is_alike = any(level.type in ancestry for level in levels if level)
            is_covered = not catalog.trino_catalogs or (table.parent and catalog.covers(table.parent.name, table.name))
            if is_alike and is_covered and table.qualified_name.endswith(catalog.naming.suffix):
                yield catalog

    def _scopes_in(self, catalog: MaskedCatalog) -> list[Scope]:
        return [scope for scope in self._scopes if matches(scope.source, catalog.name)]

    def _service(self, route: _Route) -> str:
        """Its name in Ranger. It is empty if the config says that there is none."""
        name = default_service(route.service_kind, route.trino.instance if route.trino else route.namespace)
        return self._renamed.get(name, name) or ""

    def _stock_type(self, type_name: str) -> str | None:
        """The type or the supertype that tagsync has a mapper for."""
        if service_type(type_name):
            return type_name
        return next(filter(service_type, sorted(self._types.ancestry(type_name))), None)

    def _with_columns(self, table: Asset) -> list[Asset]:
        return [table, *(self._reader[guid] for guid in table.columns)]


def _routes(catalog: MaskedCatalog) -> list[_Route]:
    kind, namespace = service_type(catalog.shape.table.type) if catalog.shape else None, catalog.naming.namespace
    return [_Route(kind, namespace, trino) for trino in (None, *catalog.trino_catalogs)] if kind and namespace else []


def _twin_of(item: _Wanted) -> tuple[str, str] | None:
    """Its type and qualified name."""
    trino = item.route.trino
    return (_TWIN_TYPES[item.stock_type], trino.qualified_name(*item.path)) if trino else None


def _is_classified(asset: Asset) -> bool:
    return bool(asset.classifications or asset.propagated)
