"""Refuses two sources that would undo each other's writes, as far as the config alone tells.

Sources of one type keep one record on an entity, so where both reach it they must describe it alike.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

from bridge.model import ConfigError
from bridge.model.scope import is_glob, is_included, matches
from bridge.model.settings import is_resolved
from bridge.model.trino import TrinoCatalog
from bridge.sources.base import SourceSettings
from bridge.sources.glue.catalog import CatalogSettings

# The settings that change what is written for a table. A server's address counts: it may be another server.
_LINEAGE = ("lineage", "column_lineage")
_SHAPING = {
    "glue": ("lake_formation", "parameters", "crawlers", *_LINEAGE),
    "athena": ("sees_everything", *_LINEAGE),
    "bigquery": ("policy_tags", *_LINEAGE),
    "dataplex": ("type", "terms", *_LINEAGE),
    "clickhouse": ("url", "statistics", "data_marts", *_LINEAGE),
    "sql": ("url", "sees_everything", *_LINEAGE),
    "kafka": ("registry", "glue_registry", "subjects"),
    "mongodb": ("sample", "maps", "records", *_LINEAGE),
    "redis": ("separator", "families", "guess", "max_keys"),
    "dbt": ("manifest",),
    "cdap": ("project", "datasets", *_LINEAGE),
}
_SHAPING_DATABASES = {"type", "terms", "lake_formation", "parameters"}
_ONE_CHARACTER = re.compile(r"\?|\[([^\]])[^\]]*\]")


class _Reach(NamedTuple):
    """What a source writes to."""

    reader: str
    catalog: tuple[Any, ...]
    databases: Sequence[str]  # Globs that its other settings imply, beside `include`.
    include: Sequence[str]
    exclude: Sequence[str]

    def covers(self, database: str, table: str | None) -> bool:
        is_implied = any(matches(pattern, database) for pattern in self.databases)
        return is_implied and is_included(self.include, self.exclude, database, table)


def refuse_overlaps(sources: Mapping[str, SourceSettings], origin: str) -> None:
    _refuse_shared_trino_catalogs(sources, origin)
    reaches = {key: reach for key, settings in sources.items() if (reach := _reach(settings))}
    for (key, reach), (other_key, other) in combinations(reaches.items(), 2):
        if (reach.reader, reach.catalog) != (other.reader, other.catalog):
            continue
        first, second = sources[key], sources[other_key]
        differing = [name for name in _SHAPING[reach.reader] if getattr(first, name, 0) != getattr(second, name, 0)]
        if not differing or _in_other_locations(first, second):
            continue
        if shared := next(_shared(reach, other, whole_databases=not _SHAPING_DATABASES.isdisjoint(differing)), None):
            raise ConfigError(
                f"{origin}: sources.{key} and sources.{other_key} would undo each other's work: both cover names "
                f"such as {shared}, but they differ in `{differing[0]}`. {_advice(differing[0])}"
            )


def _refuse_shared_trino_catalogs(sources: Mapping[str, SourceSettings], origin: str) -> None:
    """A Trino catalog shows one Glue catalog, and each of those has a namespace of its own."""
    first: dict[TrinoCatalog, tuple[str, str]] = {}
    for key, settings in sources.items():
        if not (isinstance(settings, CatalogSettings) and settings.enabled):
            continue
        for catalog in settings.trino_catalogs:
            other_key, namespace = first.setdefault(catalog, (key, settings.namespace))
            if namespace != settings.namespace:
                raise ConfigError(
                    f"{origin}: sources.{other_key} and sources.{key} have different namespaces, but both name the "
                    f"Trino catalog {catalog.qualified_name()}. Give each the name that Trino has for it."
                )


def _advice(setting: str) -> str:
    if setting == "type":
        return "Dataplex takes over what Data Catalog wrote, so keep only one of the two for a project."
    if setting == "manifest":
        return "List both manifests under one source, or give each source its own `warehouse`."
    if setting == "url":
        return "Give each catalog a namespace of its own."
    return "Make that setting the same, or keep them apart with `include` and `exclude`."


def _reach(settings: SourceSettings) -> _Reach | None:
    reader = "dataplex" if settings.type == "datacatalog" else settings.type
    if not settings.enabled or reader not in _SHAPING or not getattr(settings, "tables", True):
        return None
    catalog = tuple(getattr(settings, name, None) for name in ("namespace", "region", "stated_account", "own_catalog"))
    catalog = tuple(settings.sources_named()) if reader == "dbt" else catalog
    databases = [f"{project}.*" for project in getattr(settings, "projects", ())] or ["*"]
    include, exclude = settings.include, settings.exclude
    if reader == "kafka":  # Its patterns name topics.
        include, exclude = (tuple(f"*/{text.rpartition('/')[2]}" for text in texts) for texts in (include, exclude))
    if reader == "redis":
        url = vars(settings)["url"]
        only = re.search(r"://[^/]*/(\d+)", url.get_secret_value()) if is_resolved(url) else None
        databases = [f"db{only[1]}" if only else "db*"]
    return _Reach(reader, catalog, databases, include, exclude)


def _in_other_locations(first: SourceSettings, second: SourceSettings) -> bool:
    ours, theirs = (set(getattr(settings, "locations", ())) for settings in (first, second))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _shared(first: _Reach, second: _Reach, whole_databases: bool) -> Iterator[str]:
    """Examples of what both cover, so that nothing is refused on suspicion alone."""
    for patterns in product(first.include or ["*"], second.include or ["*"]):
        databases, _, tables = zip(*(pattern.partition("/") for pattern in patterns), strict=True)
        table = None if whole_databases else _example([pattern or "*" for pattern in tables])
        for implied in product(first.databases, second.databases):
            database = _example([*databases, *implied])
            if first.covers(database, table) and second.covers(database, table):
                yield database if table is None else f"{database}/{table}"


def _example(globs: Sequence[str]) -> str:
    """A name that all the globs are likely to match."""
    if literal := next((glob for glob in globs if not is_glob(glob)), None):
        return literal
    pieces = [_ONE_CHARACTER.sub(lambda match: match[1] or "x", glob).split("*") for glob in globs]
    if whole := next((some[0] for some in pieces if len(some) == 1), None):
        return whole
    middle = "".join(piece for some in pieces for piece in some[1:-1])
    return max((some[0] for some in pieces), key=len) + (middle or "x") + max((some[-1] for some in pieces), key=len)
