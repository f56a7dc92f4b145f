"""Atlas 2.5 keeps the Trino types that it finds at an upgrade, so ours must equal its own."""

from bridge.state.trino_types import DEFINITIONS


def essentials(definition):
    attributes = {
        each["name"]: [each[key] for key in ("typeName", "cardinality", "isOptional", "isUnique", "isIndexable")]
        for each in definition["attributeDefs"]
    }
    keys = ("type", "name", "isContainer", "cardinality", "isLegacyAttribute")
    ends = [[definition[end].get(key, False) for key in keys] for end in ("endDef1", "endDef2") if end in definition]
    others = ("typeVersion", "superTypes", "relationshipCategory", "propagateTags", "relationshipLabel")
    return attributes, ends, [definition.get(key) for key in others]


def test_our_definitions_equal_those_that_atlas_holds(world, atlas):
    """From 2.5 on those are the stock ones. Before, this shows that Atlas stores ours unchanged."""
    world.add("people", "id")
    world.sync()

    for definition in DEFINITIONS:
        assert essentials(definition) == essentials(atlas.typedef(definition["name"]))
