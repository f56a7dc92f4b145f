"""How Ranger tagsync 2.9 turns Atlas's entities into resources, and their classifications into tags."""

import json

from tests.support.ranger_store import Resource, Tag

_HIVE = ("database", "table", "column")
_TRINO = ("catalog", "schema", "table", "column")
# Tagsync goes by the exact type name. Each has a kind of service and the levels of its resources.
MAPPED_TYPES = {
    **{f"hive_{kind}": ("hive", _HIVE[:depth]) for depth, kind in enumerate(["db", "table", "column"], 1)},
    **{f"trino_{kind}": ("trino", _TRINO[:depth]) for depth, kind in enumerate(_TRINO, 1)},
    "kafka_topic": ("kafka", ("topic",)),
}


def resource_of(type_name, qualified_name):
    """The resource that tagsync makes of an entity, or None if it cannot make one."""
    path, _, cluster = qualified_name.rpartition("@")
    if type_name not in MAPPED_TYPES or not path or not cluster:
        return None
    kind, levels = MAPPED_TYPES[type_name]
    parts = [path] if kind == "kafka" else path.rstrip(".").split(".")
    if kind == "hive":
        parts = parts[: len(levels)]  # Only the Hive mapper ignores surplus parts, and so names something else.
    if len(parts) != len(levels) or not all(parts):
        return None
    return Resource(f"{cluster}_{kind}", tuple(zip(levels, parts, strict=True)))


def tag_of(classification):
    attributes = classification.get("attributes") or {}
    periods = classification.get("validityPeriods") or []
    return Tag(classification["typeName"], _pairs(attributes), tuple(_pairs(period) for period in periods))


def _pairs(values):
    return tuple(sorted((key, _java_text(value)) for key, value in values.items() if value is not None))


def _java_text(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_java_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
