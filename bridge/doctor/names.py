"""Finds out whether Atlas has a source's names from another catalog, or its tables under another namespace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import SEARCH_ALTERNATIVES, by_name, search_any
from bridge.atlas.types import TypeRegistry
from bridge.doctor.checks import Check, role_fix
from bridge.doctor.sample import Sample
from bridge.model import BridgeError
from bridge.sources.base import Source
from bridge.state.group import check_catalog

MOST_NAMESPACES_TOLD = 3
Names = Sequence[tuple[str, str]]  # Database and table.


def name_checks(sample: Sample, sources: Sequence[Source], client: AtlasClient, types: TypeRegistry) -> Iterator[Check]:
    source, section = sample.source, f"sources.{sample.source.name}"
    names = sample.names[: SEARCH_ALTERNATIVES * 2]
    if not (names and source.shape and source.naming.namespace and types.exists(source.shape.table.type)):
        return
    try:
        yield _ownership(section, source, source.shape.database.type, names, client)
        namesakes = _namesakes(source, source.shape.table.type, names, client)
        # The catalogs that one entry of the config stands for are known to be different ones.
        for other in (other for other in sources if other.name.partition(":")[0] == source.name.partition(":")[0]):
            namesakes.pop(other.naming.namespace or "", None)
        yield from _other_namespaces(section, namesakes, len(names))
    except BridgeError as error:
        yield Check(section, "its names can be looked up in Atlas", "failed", str(error), role_fix(error))


def _ownership(section: str, source: Source, database_type: str, names: Names, client: AtlasClient) -> Check:
    name = "no other catalog has its names in Atlas"
    databases = by_name(client, database_type, {source.naming.qualified_name(database) for database, _ in names})
    try:
        for database in databases.values():
            check_catalog(database.group, source.identity())
    except BridgeError as error:
        fix = "Choose another namespace. If this catalog replaces the other, run `atlas-bridge forget` on the other."
        return Check(section, name, "failed", str(error), fix)
    return Check(section, name, "ok")


def _namesakes(source: Source, table_type: str, names: Names, client: AtlasClient) -> dict[str, set[str]]:
    """For each namespace but the source's own, those of the tables that Atlas has under it."""
    stems = {source.naming.stem(database, table) for database, table in names}
    labels = sorted({table.rstrip("/").rpartition("/")[2] for _, table in names})
    found: defaultdict[str, set[str]] = defaultdict(set)
    for header in search_any(client, table_type, "name", labels):
        stem, _, namespace = (header.get("attributes") or {}).get("qualifiedName", "").rpartition("@")
        if stem in stems and namespace != source.naming.namespace:
            found[namespace].add(stem)
    return found


def _other_namespaces(section: str, namesakes: dict[str, set[str]], sampled: int) -> Iterator[Check]:
    if not namesakes:
        yield Check(
            section, "other namespaces", "ok", f"None of {sampled} sampled tables is in Atlas under another namespace."
        )
    fullest_first = sorted(namesakes.items(), key=lambda item: (-len(item[1]), item[0]))
    for namespace, stems in fullest_first[:MOST_NAMESPACES_TOLD]:
        detail = f"{len(stems)} of {sampled} sampled tables are in Atlas under @{namespace}, such as {min(stems)}."
        fix = f"If those are the same tables, set `namespace: {namespace}`, or Atlas will hold each twice."
        yield Check(section, "other namespaces", "warning", detail, fix)
