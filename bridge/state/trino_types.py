"""The Trino types, which are stock from Atlas 2.5 on and which we define for an earlier Atlas.

An upgrade keeps a type whose version is not lower than the stock one's, and adds the types that are missing. So ours
have the stock version, attributes and ends. The links to the Hive types are left to the upgrade, since we draw none.
"""

from bridge.atlas import typedefs
from bridge.atlas.stored import Json
from bridge.atlas.typedefs import attribute
from bridge.model import Link

INSTANCE, CATALOG = "trino_instance", "trino_catalog"
CATALOG_LINK = Link("trino_instance_catalog", "instance", "catalogs")
# Each of these three has an entry for a database, a table and a column.
TWIN_TYPES = ("trino_schema", "trino_table", "trino_column")
HIVE_TYPES = ("hive_db", "hive_table", "hive_column")  # Also the names of the attributes that link a twin to them.
PARENT_LINKS = (
    Link("trino_schema_catalog", "catalog", "schemas"),
    Link("trino_table_schema", "trinoschema", "tables"),
    Link("trino_table_columns", "table", "columns"),
)
EXTRACTED_ATTRIBUTES = ("table_type", "data_type")  # Atlas's Trino extractor sets these, and we never do.


def _entity(name: str, parent: str, *attributes: Json) -> Json:
    more = {"isUnique": False, "isIndexable": False}
    return typedefs.definition("ENTITY", name, (more | each for each in attributes), superTypes=[parent])


def _relationship(link: Link, category: str, parent: str, child: str, *, parent_first: bool = False) -> Json:
    up = {"type": child, "name": link.up, "isContainer": False, "cardinality": "SINGLE"}
    down = {"type": parent, "name": link.down, "isContainer": True, "cardinality": "SET"}
    ends = {"endDef1": down, "endDef2": up} if parent_first else {"endDef1": up, "endDef2": down}
    return typedefs.definition(
        "RELATIONSHIP", link.relationship, (), relationshipCategory=category, propagateTags="NONE", **ends
    )


_SCHEMA, _TABLE, _COLUMN = TWIN_TYPES
_PARAMETERS = attribute("parameters", "map<string,string>")
DEFINITIONS = (
    _entity(INSTANCE, "DataSet", attribute("hostname"), attribute("port", "int")),
    _entity(CATALOG, "Asset", attribute("connectorType", isOptional=False), attribute("connectionUrl")),
    _entity(_SCHEMA, "Asset", _PARAMETERS),
    _entity(_TABLE, "DataSet", attribute("comment"), _PARAMETERS, attribute("table_type")),
    _entity(
        _COLUMN,
        "DataSet",
        attribute("data_type", isIndexable=True),
        attribute("ordinal_position", "int"),
        attribute("column_default"),
        attribute("comment"),
        attribute("is_nullable", "boolean"),
        attribute("isPrimaryKey", "boolean"),
    ),
    _relationship(CATALOG_LINK, "COMPOSITION", INSTANCE, CATALOG),
    _relationship(PARENT_LINKS[0], "AGGREGATION", CATALOG, _SCHEMA),
    _relationship(PARENT_LINKS[1], "AGGREGATION", _SCHEMA, _TABLE),
    _relationship(PARENT_LINKS[2], "COMPOSITION", _TABLE, _COLUMN, parent_first=True),
)
