"""Writes what Atlas's Trino extractor does: every table and column, each linked to its Hive entity."""

from tests.trino.world import LEVELS, eventually

HIVE_TYPES = ("hive_db", "hive_table", "hive_column")
_PARENTS = ("catalog", "trinoschema", "table")


def define_links(atlas):
    """Atlas has them from 2.5 on. The other Trino types must exist already."""
    definitions = [
        {
            "name": f"{twin}_{hive}",
            "relationshipCategory": "ASSOCIATION",
            "propagateTags": "BOTH",
            "endDef1": {"type": hive, "name": twin, "cardinality": "SET"},
            "endDef2": {"type": twin, "name": hive, "cardinality": "SINGLE"},
        }
        for twin, hive in zip(LEVELS, HIVE_TYPES, strict=True)
    ]
    atlas.create_typedefs(relationshipDefs=definitions)


def extract(world, table, *columns):
    atlas = world.atlas
    define_links(atlas)
    instance = {"instance": {"guid": atlas.create("trino_instance", world.namespace)["guid"]}}
    parents = {-1: atlas.create("trino_catalog", world.name("hive"), instance, connectorType="iceberg")}
    for path in ("", table, *(f"{table}.{column}" for column in columns)):
        parts = path.split(".") if path else []
        level, hive = len(parts), HIVE_TYPES[len(parts)]
        link = {"guid": world.original(path)["guid"], "relationshipType": f"{LEVELS[level]}_{hive}"}
        ends = {_PARENTS[level]: {"guid": parents[level - 1]["guid"]}, hive: link}
        attributes = ({}, {"table_type": "BASE TABLE"}, {"data_type": "varchar"})[level]
        parents[level] = atlas.create(LEVELS[level], world.name("hive", "db", *parts), ends, **attributes)
    atlas.await_search()


def propagation(world, path):
    """What the twin's link carries. ONE_TO_TWO is from Hive to Trino."""
    end = world.twin(path)["relationshipAttributes"][HIVE_TYPES[len(path.split(".")) if path else 0]]
    return world.atlas.call("GET", f"relationship/guid/{end['relationshipGuid']}")["relationship"]["propagateTags"]


def await_propagated(atlas, entity, names):
    eventually(lambda: set(atlas.classifications(entity, propagated=True)) == names)
