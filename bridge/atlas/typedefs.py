"""Builds the type definitions that we add to Atlas."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bridge.atlas.stored import Json
from bridge.model import Level, Link, Shape

SERVICE_TYPE = "atlas_bridge"  # It marks a definition as ours.
LONGEST_METADATA = 10_000_000


def attribute(name: str, type_name: str = "string", **more: object) -> Json:
    cardinality = "LIST" if type_name.startswith("array<") else "SINGLE"
    return {"name": name, "typeName": type_name, "cardinality": cardinality, "isOptional": True, **more}


def definition(category: str, name: str, attributes: Iterable[Json] = (), **more: object) -> Json:
    return {
        "category": category,
        "name": name,
        "serviceType": SERVICE_TYPE,
        "typeVersion": "1.0",
        "attributeDefs": list(attributes),
        **more,
    }


def entity(name: str, parent: str, attributes: Mapping[str, str], **options: str) -> Json:
    definitions = (attribute(name, type_name) for name, type_name in attributes.items())
    return definition("ENTITY", name, definitions, superTypes=[parent], options=options)


def classification(name: str, attributes: Iterable[str] = (), parent: str | None = None, description: str = "") -> Json:
    parents = [parent] if parent else []
    return definition("CLASSIFICATION", name, map(attribute, attributes), superTypes=parents, description=description)


def metadata_group(name: str, attributes: Mapping[str, str]) -> Json:
    """A business metadata group of text attributes, given with their descriptions, that fits any entity."""
    options = {
        "applicableEntityTypes": json.dumps(["Referenceable", "AtlasGlossaryTerm"]),
        "maxStrLength": str(LONGEST_METADATA),
    }
    definitions = (attribute(name, description=text, options=options) for name, text in attributes.items())
    return definition("BUSINESS_METADATA", name, definitions)


def relationship(link: Link, parent: Level, child: Level, *, owned: bool) -> Json:
    """Deleting the parent deletes owned children only."""
    # The UI's Schema tab reads a plain attribute, which only a "legacy" end also appears as.
    legacy = owned and parent.own is not None
    ends = (
        {
            "type": parent.type,
            "name": link.down,
            "isContainer": True,
            "cardinality": "SET",
            "isLegacyAttribute": legacy,
        },
        {"type": child.type, "name": link.up, "cardinality": "SINGLE", "isLegacyAttribute": legacy},
    )
    # Edges point from end 1, and an edge from the database would load all its tables on every write.
    first, second = ends if owned else reversed(ends)
    return definition(
        "RELATIONSHIP",
        link.relationship,
        relationshipCategory="COMPOSITION" if owned else "AGGREGATION",
        propagateTags="NONE",
        # Without one label, each legacy end would get edges of its own.
        relationshipLabel=f"__{parent.type}.{link.down}" if legacy else None,
        endDef1=first,
        endDef2=second,
    )


def for_shape(shape: Shape) -> Iterator[Json]:
    """The definitions of a shape's own types, and of the links that touch them."""
    for container in (shape.root, shape.database):
        if container and container.own is not None:
            yield entity(container.type, "Asset", container.own)
    if shape.table.own is not None:
        tab = {"schemaElementsAttribute": shape.column.link.down} if shape.column and shape.column.link else {}
        yield entity(shape.table.type, "DataSet", shape.table.own, **tab)
    for member in shape.members:
        if member.own is not None:
            yield _part(member, shape.column) if member in shape.parts else _column(member)
    pairs = [(shape.root, shape.database), (shape.database, shape.table), *((shape.table, m) for m in shape.members)]
    for parent, child in pairs:
        if parent and child.link and (parent.own is not None or child.own is not None):
            yield relationship(child.link, parent, child, owned=parent is shape.table)


def _part(level: Level, column: Level | None) -> Json:
    """A part that lists columns gets a Schema tab of its own."""
    attributes = level.own or {}
    lists = [name for name, type_name in attributes.items() if column and type_name == f"array<{column.type}>"]
    return entity(level.type, "DataSet", attributes, **({"schemaElementsAttribute": lists[0]} if lists else {}))


def _column(level: Level) -> Json:
    attributes = {level.data_type: "string", **({level.position: "int"} if level.position else {}), **(level.own or {})}
    shown = ["name", level.data_type, "description", *filter(None, [level.position])]
    return entity(level.type, "DataSet", attributes, schemaAttributes=json.dumps(shown))


class TypeChange(NamedTuple):
    name: str
    category: str
    new: bool  # Otherwise it gains attributes.
