"""Finds assets in Atlas by scope or by qualified name. It never asks a source."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple, Protocol

from bridge.atlas.reading import UNREADABLE, Depth, by_guid, by_name, search
from bridge.atlas.stored import Json, Stored, is_live
from bridge.graph.model import Asset
from bridge.graph.reader import GraphReader
from bridge.model import BridgeError, ConfigError, Level, Naming, Scope, Shape
from bridge.model.scope import is_glob, matches
from bridge.model.spelling import respelled
from bridge.state.group import readers_in
from bridge.state.names import is_parked
from bridge.state.ownership import Ownership

MOST_SUGGESTED = 3
MOST_WORDS = 6
MOST_CANDIDATES = 200


class Catalog(Protocol):
    """What is needed of a source to name its entities."""

    name: str
    shape: Shape | None
    naming: Naming

    def covers(self, database: str, table: str | None = None) -> bool: ...


class NotFound(ConfigError):
    """Atlas has nothing by that name."""

    def __init__(self, what: str, nearest: Sequence[str], otherwise: str = "") -> None:
        advice = f"Did you mean {' or '.join(map(repr, nearest))}?" if nearest else otherwise
        super().__init__(f"Atlas has no {what}. {advice}".rstrip())


class _Found(NamedTuple):
    scope: Scope
    guid: str
    type: str


def in_scope(reader: GraphReader, catalogs: Iterable[Catalog], scope: Scope) -> dict[str, Scope]:
    """The exact scope of each table or column in this one, by guid. They are loaded into the reader."""
    passed_over: list[Scope] = []
    listings = (_Listing(reader, catalog, catalog.shape, scope, passed_over) for catalog in catalogs if catalog.shape)
    found = {item.guid: item for listing in listings for item in listing.tables()}
    tables = reader.load({guid: item.type for guid, item in found.items()})
    if not tables:
        nearest = _nearest_scopes(scope, passed_over)
        raise NotFound(f"table in {str(scope)!r}", nearest, "Has it been synced?")
    if scope.column is None:
        return {table.guid: found[table.guid].scope for table in tables}
    columns = {
        guid: found[table.guid].scope._replace(column=reader[guid].name) for table in tables for guid in table.columns
    }
    patterns = (scope.column, f"{scope.column}.*")  # A column stands for its nested fields too.
    chosen = {guid: exact for guid, exact in columns.items() if any(matches(p, exact.column or "") for p in patterns)}
    if not chosen:
        raise NotFound(f"column {str(scope)!r}", _nearest_scopes(scope, columns.values()))
    return chosen


def deleted_in_scope(reader: GraphReader, catalogs: Iterable[Catalog], scope: Scope) -> list[Stored]:
    """The deleted tables in this scope, those of deleted databases too."""
    listings = (_Listing(reader, catalog, catalog.shape, scope, []) for catalog in catalogs if catalog.shape)
    return [table for listing in listings for table in listing.deleted_tables()]


def by_qualified_name(
    reader: GraphReader, name: str, sources: Collection[str] = (), *, guess: bool = True
) -> list[Asset]:
    """In any letter case. `sources` are the config's keys, in case it was meant as a scope."""
    exact = by_name(reader.client, "DataSet", [name]).values()
    if found := reader.load({entity.guid: entity.type for entity in exact}):
        return found
    headers = _similar(reader, name) if guess else ()
    similar = {header["guid"]: header for header in headers if header["guid"] != UNREADABLE}
    names = {guid: str(header["attributes"]["qualifiedName"]) for guid, header in similar.items()}
    if found := reader.load({guid: similar[guid]["typeName"] for guid in names if names[guid].lower() == name.lower()}):
        return found
    source, slash, rest = name.partition("/")
    nearest = [f"{key}{slash}{rest}" for key in _nearest(source, sources)]
    namesakes = [names[guid] for guid in names if str(similar[guid].get("displayText")).lower() == name.lower()]
    nearest += sorted(namesakes) or _nearest(name, names.values())
    advice = f"Write a qualified name, or a scope that starts with a source: {', '.join(sources)}."
    raise NotFound(f"data set named {name[:200]!r}", nearest[:MOST_SUGGESTED], advice if sources else "")


class _Listing:
    """The tables of one source in one scope. What it looked at and did not take goes to `passed_over`."""

    def __init__(
        self, reader: GraphReader, catalog: Catalog, shape: Shape, scope: Scope, passed_over: list[Scope]
    ) -> None:
        self._reader, self._client, self._types = reader, reader.client, reader.types
        self._catalog, self._naming, self._shape = catalog, catalog.naming, shape
        self._scope = scope
        self._passed_over = passed_over

    def tables(self) -> list[_Found]:
        if not self._types.exists(self._shape.database.type):
            return []
        database, table = self._scope.database, self._scope.table
        if database and table and not is_glob(database + table):
            entities = self._named(self._shape.table_level(table), database, table)
            if found := [self._found(entity, self._naming.fold(database), table) for entity in entities]:
                return found
        databases = {guid: name for guid, name in self._databases().items() if self._takes(name)}
        children = self._nested(databases) if self._shape.file else self._children(databases)
        listed = (self._found(entity, name) for name, entity in children)
        return [item for item in listed if self._takes(item.scope.database or "", item.scope.table)]

    def deleted_tables(self) -> Iterator[Stored]:
        """Atlas goes on listing a deleted entity under its parent."""
        link = self._shape.table.link
        if not link or not self._types.exists(self._shape.database.type):
            return
        homes = {guid: name for guid, name in self._databases(deleted_too=True).items() if self._takes(name)}
        level = list(by_guid(self._client, homes, Depth.LINKS))
        while level:
            ends = ((parent, end) for parent in level for end in parent.related(link.down, live=False))
            # A live folder may hold deleted ones.
            homes = {end["guid"]: homes[parent.guid] for parent, end in ends if self._shape.file or not is_live(end)}
            children = list(by_guid(self._client, homes, Depth.LINKS if self._shape.file else Depth.BARE))
            for child in children:
                database = homes[child.guid]
                is_gone = not child.active and not is_parked(child.qualified_name)
                if is_gone and self._takes(database, self._found(child, database).scope.table):
                    yield child
            level = children if self._shape.file else []

    def _takes(self, database: str, table: str | None = None) -> bool:
        """What is named outright is taken even if the config leaves it out."""
        pattern, name = (self._scope.database, database) if table is None else (self._scope.table, table)
        if pattern is None or matches(pattern, name) or matches(pattern, name.removesuffix("/")):
            return bool(pattern and not is_glob(pattern)) or self._catalog.covers(database, table)
        self._passed_over.append(Scope(self._catalog.name, database, table))
        return False

    def _is_likely(self, database: str, end: Json) -> bool:
        """Whether a table will be taken, going by the name that Atlas displays."""
        name = end.get("displayText") or ""
        return matches(self._scope.table or "*", name) and self._catalog.covers(database, name)

    def _named(self, level: Level, database: str, table: str | None = None) -> Iterable[Stored]:
        if not self._types.exists(level.type):
            return ()
        return by_name(self._client, level.type, [self._naming.qualified_name(database, table)]).values()

    def _databases(self, *, deleted_too: bool = False) -> dict[str, str]:
        """Names by guid. One that is named is asked for outright too, since the search index may lag."""
        level, wanted = self._shape.database, self._scope.database
        named = list(self._named(level, wanted)) if wanted and not is_glob(wanted) else []
        if deleted_too or not named:
            headers = search(self._client, {"typeName": level.type, "excludeDeletedEntities": not deleted_too})
            guids = (
                h["guid"]
                for h in headers
                if _qualified_name(h).endswith(self._naming.suffix) and h["guid"] != UNREADABLE
            )
            named += [entity for entity in by_guid(self._client, guids) if entity.active or deleted_too]
        return {
            entity.guid: name
            for entity in named
            for name in (str(entity.attributes.get("name")), *(ownership.database for ownership in _ownerships(entity)))
            if name and self._naming.qualified_name(name) == respelled(entity.type, entity.qualified_name)
        }

    def _children(self, databases: dict[str, str]) -> Iterator[tuple[str, Stored | Asset]]:
        """With the name of their database. Those that will be wanted are read in full at once, and not twice."""
        below = list(self._below(by_guid(self._client, databases, Depth.LINKS), databases))
        homes = {end["guid"]: database for database, end in below}
        likely = {end["guid"]: end["typeName"] for database, end in below if self._is_likely(database, end)}
        yield from ((homes[table.guid], table) for table in self._reader.load(likely))
        others = by_guid(self._client, (guid for guid in homes if guid not in likely))
        yield from ((homes[table.guid], table) for table in others if table.active)

    def _nested(self, buckets: dict[str, str]) -> Iterator[tuple[str, Stored | Asset]]:
        """The folders and files at any depth, with the name of their bucket."""
        homes, level = buckets, list(by_guid(self._client, buckets, Depth.LINKS))
        while level:
            homes = {end["guid"]: bucket for bucket, end in self._below(level, homes)}
            level = list(by_guid(self._client, homes, Depth.LINKS))
            yield from ((homes[child.guid], child) for child in level if child.active)

    def _below(self, parents: Iterable[Stored], homes: dict[str, str]) -> Iterator[tuple[str, Json]]:
        if link := self._shape.table.link:
            yield from ((homes[parent.guid], end) for parent in parents for end in parent.related(link.down))

    def _found(self, entity: Stored | Asset, database: str, table: str | None = None) -> _Found:
        if self._shape.file:
            bucket = f"{self._naming.stem(database)}/"
            table = entity.qualified_name.removeprefix(bucket).removesuffix(self._naming.suffix)
        recorded = (ownership.table for ownership in _ownerships(entity) if ownership.table)
        name = next(recorded, table or str(entity.attributes.get("name")))
        return _Found(Scope(self._catalog.name, database, name, exact=True), entity.guid, entity.type)


def _ownerships(entity: Stored | Asset) -> Iterator[Ownership]:
    """They hold a name as its source has it, which an entity's own name need not be."""
    for reader in readers_in(entity.group):
        with suppress(BridgeError):
            yield Ownership.decode(entity.group[reader], reader)


def _qualified_name(header: Json) -> str:
    return str((header.get("attributes") or {}).get("qualifiedName"))


def _similar(reader: GraphReader, name: str) -> Iterator[Json]:
    """Data sets whose qualified name holds all the words of this one but one, which may be misspelt."""
    words = sorted(set(re.findall(r"[^\W_]+", name.lower())), key=lambda word: (-len(word), word))[:MOST_WORDS]
    subsets = [[word for word in words if word != left_out] for left_out in words]
    for subset in [words, *(subsets if len(words) > 1 else [[word[:3]] for word in words])] if words else ():
        criteria = [
            {"attributeName": "qualifiedName", "operator": "contains", "attributeValue": w[:100]} for w in subset
        ]
        query = {
            "typeName": "DataSet",
            "excludeDeletedEntities": True,
            "entityFilters": {"condition": "AND", "criterion": criteria},
            "limit": MOST_CANDIDATES,
        }
        yield from reader.client.request("POST", "v2/search/basic", body=query).get("entities") or ()


def _nearest(word: str, choices: Iterable[str]) -> list[str]:
    known = {choice.lower(): choice for choice in choices}
    return [known[match] for match in get_close_matches(word.lower()[:500], known, MOST_SUGGESTED)]


def _nearest_scopes(scope: Scope, seen: Iterable[Scope]) -> list[str]:
    """The scope with its wrong part put right, judged on that part alone."""
    candidates = list(seen)
    for part in ("column", "table", "database"):
        by_part = {getattr(item, part): item for item in candidates if getattr(item, part)}
        if by_part and getattr(scope, part):
            nearest = (by_part[name] for name in _nearest(getattr(scope, part), by_part))
            return [
                str(item._replace(table=item.table or scope.table, column=item.column or scope.column))
                for item in nearest
            ]
    return []
