"""What Ranger's tagsync makes of an Atlas entity, for the types that a sync writes.

Tagsync picks a mapper by the exact name of the type, so a subtype has none. The text after the last `@` of the
qualified name picks the service, and the text before it is cut at every dot. No mapper knows about quoting. Neither
`#` nor an earlier `@` means anything to one, and Ranger's plug-ins match names whatever their case.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_HIVE = ("database", "table", "column")
_TRINO = ("catalog", "schema", "table", "column")
# For each type, the kind of service that it is filed under and the names of its resource's values.
_MAPPERS = {
    "hive_db": ("hive", _HIVE[:1]),
    "hive_table": ("hive", _HIVE[:2]),
    "hive_column": ("hive", _HIVE),
    "kafka_topic": ("kafka", ("topic",)),
    "trino_catalog": ("trino", _TRINO[:1]),
    "trino_schema": ("trino", _TRINO[:2]),
    "trino_table": ("trino", _TRINO[:3]),
    "trino_column": ("trino", _TRINO),
}
LEVELS = ("catalog", "schema", "database", "table", "column", "topic")  # Each comes after those that hold it.
_WILDCARD = re.compile(r"[*?]")


@dataclass(frozen=True, order=True)
class Resource:
    """What a tag is attached to in Ranger."""

    service: str  # As tagsync names it unless its own settings say otherwise, such as "primary_hive".
    values: tuple[tuple[str, str], ...]  # From the top down, such as (("database", "crm"), ("table", "people")).


def service_type(type_name: str) -> str | None:
    """The kind of Ranger service that holds the tags of this type, or None if tagsync has no mapper for it."""
    return _MAPPERS[type_name][0] if type_name in _MAPPERS else None


def type_of(kind: str, levels: Sequence[str]) -> str | None:
    """The type from which tagsync makes a resource with these levels, in a service of this kind."""
    return next((name for name, mapper in _MAPPERS.items() if mapper == (kind, tuple(levels))), None)


def default_service(kind: str, namespace: str) -> str:
    return f"{namespace}_{kind}"


def resource_of(type_name: str, qualified_name: str) -> Resource | None:
    """The resource that tagsync tags for this entity, right or wrong. None if it has no mapper or refuses the name."""
    if type_name not in _MAPPERS:
        return None
    kind, levels = _MAPPERS[type_name]
    stem, at, namespace = qualified_name.rpartition("@")
    if not at and kind == "trino":
        stem = qualified_name  # Trino's mapper then takes the whole name for both the resource and the instance.
    parts = _parts(kind, stem)
    if kind == "hive":
        parts = parts[: len(levels)]  # Hive's mapper drops what is left over, where Trino's refuses the name.
    if not namespace or len(parts) != len(levels) or not all(parts):
        return None
    return Resource(default_service(kind, namespace), tuple(zip(levels, parts, strict=True)))


def why_unmappable(type_name: str, qualified_name: str) -> str | None:
    """Why tagsync maps this name to no resource or to the wrong one. None if it maps it well, or has no mapper."""
    if type_name not in _MAPPERS:
        return None
    kind, levels = _MAPPERS[type_name]
    stem, at, namespace = qualified_name.rpartition("@")
    if not at or not namespace:
        return "its name has no namespace after an @, from which tagsync takes the Ranger service"
    if len(_parts(kind, stem)) > len(levels):
        return "its name holds a dot, and tagsync cuts names at every dot"
    if "`" in stem:
        return "its name is written in backticks, which tagsync takes for part of the name"
    if resource_of(type_name, qualified_name) is None:
        return f"its name is not of the form {'.'.join(levels)}@namespace"
    if wildcard := _WILDCARD.search(stem):
        return f"its name holds {wildcard[0]}, which Ranger takes for a wildcard that covers other names too"
    return None


def _parts(kind: str, stem: str) -> list[str]:
    """A topic's name is taken whole. Others are cut as Java cuts them, which drops empty parts at the end."""
    return [stem] if kind == "kafka" else stem.rstrip(".").split(".")
