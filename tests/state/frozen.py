"""Copies a namespace out of one Atlas as plain data, and restores it into another. It uses none of the product's code.

Stored state holds guids, and hashes of the namespace and of guids, so it is valid only with those very guids and that
namespace. A restore therefore purges the namespace, and creates the entities through Atlas's import endpoint, which is
the only way to choose a guid. The audit log, the time of the last update and the guids of terms are not restored.
"""

import io
import json
import zipfile

from tests.support.atlas import qualified_name

GROUP = "atlas_bridge"
RECORD = "atlas_bridge_flow"
PARENTS = ("db", "table", "container")
_LINKS = (*PARENTS, "inputs", "outputs")
_ADDED = ("labels", "customAttributes", "businessAttributes")
_CLASSIFICATION_FIELDS = ("typeName", "attributes", "propagate", "removePropagationsOnEntityDelete")
_TYPE_LISTS = {
    "ENTITY": "entityDefs",
    "CLASSIFICATION": "classificationDefs",
    "BUSINESS_METADATA": "businessMetadataDefs",
}
_SERVER_FIELDS = ("guid", "createdBy", "updatedBy", "createTime", "updateTime", "version", "subTypes")


def snapshot(atlas, namespace):
    """Every entity of the namespace by guid, the deleted ones too."""
    return {entity["guid"]: _plain(atlas, entity) for entity in _entities(atlas, namespace)}


def type_definitions(atlas, names):
    definitions = map(atlas.typedef, names)
    return [{key: value for key, value in found.items() if key not in _SERVER_FIELDS} for found in definitions]


def purge(atlas, namespace):
    entities = _entities(atlas, namespace)
    for entity in entities:
        if entity["status"] == "ACTIVE":
            atlas.delete(entity)
    if entities:
        atlas.call("PUT", "admin/purge", [entity["guid"] for entity in entities])


def restore(atlas, frozen):
    """`frozen` has a `namespace`, its `types`, and its `entities` as `snapshot` gives them."""
    entities = frozen["entities"]
    purge(atlas, frozen["namespace"])
    for definition in frozen["types"]:
        _define(atlas, definition)
    # A live entity may have the name of a deleted one, so the deleted ones come and go first.
    deleted = [guid for guid, entity in entities.items() if entity["status"] == "DELETED"]
    first = {ancestor for guid in deleted for ancestor in _ancestry(entities, guid)}
    _create(atlas, entities, first)
    for guid in deleted:
        atlas.delete(guid)
    _create(atlas, entities, entities.keys() - first)
    atlas.await_search()


def _entities(atlas, namespace):
    atlas.await_search()
    named = _read(atlas, _search(atlas, "Asset", "qualifiedName", "contains", namespace))
    named = [entity for entity in named if f"@{namespace}" in qualified_name(entity)]
    # The name of a lineage record is a hash, but it has the same search key as the namespace's processes.
    keys = {entity.get("businessAttributes", {}).get(GROUP, {}).get("lineage") for entity in named} - {None}
    return named + _read(
        atlas, [guid for key in keys for guid in _search(atlas, RECORD, f"{GROUP}.lineage", "eq", key)]
    )


def _search(atlas, type_name, attribute, operator, value):
    criterion = {"attributeName": attribute, "operator": operator, "attributeValue": value}
    search = {"typeName": type_name, "entityFilters": criterion, "excludeDeletedEntities": False, "limit": 1000}
    return [header["guid"] for header in atlas.call("POST", "search/basic", search).get("entities", ())]


def _read(atlas, guids):
    return atlas.call("GET", "entity/bulk", guid=guids)["entities"] if guids else []


def _plain(atlas, entity):
    related, guid = entity["relationshipAttributes"], entity["guid"]
    classifications = sorted(entity.get("classifications", ()), key=lambda item: (item["typeName"], item["entityGuid"]))
    fields = {
        "typeName": entity["typeName"],
        "status": entity["status"],
        "createTime": entity["createTime"],
        "attributes": {k: v for k, v in entity["attributes"].items() if k not in related and v not in (None, [], {})},
        "links": {name: _ends(atlas, name, related[name]) for name in _LINKS if related.get(name)},
        "classifications": [
            {name: item[name] for name in _CLASSIFICATION_FIELDS if name in item}
            for item in classifications
            if item["entityGuid"] == guid
        ],
        "propagated": [
            [item["typeName"], item["entityGuid"]] for item in classifications if item["entityGuid"] != guid
        ],
        "terms": sorted(_term_path(atlas, end) for end in related.get("meanings") or ()),
        **{name: entity.get(name) for name in _ADDED},
    }
    return {name: value for name, value in fields.items() if value}


def _ends(atlas, name, value):
    ends = []
    for end in sorted(value if isinstance(value, list) else [value], key=lambda end: end["guid"]):
        ends.append({key: end[key] for key in ("guid", "typeName", "relationshipType", "relationshipStatus")})
        if name == "outputs":
            edge = atlas.call("GET", f"relationship/guid/{end['relationshipGuid']}")["relationship"]
            ends[-1]["propagates"] = edge["propagateTags"] != "NONE"
    return ends


def _term_path(atlas, end):
    term, _, glossary = qualified_name(atlas.by_guid(end)).rpartition("@")
    return f"{glossary}/{term}"


def _define(atlas, definition):
    """A server that other tests have used may have the type already, but without some of these attributes."""
    key, held = _TYPE_LISTS[definition["category"]], atlas.typedef(definition["name"])
    if held is None:
        atlas.call("POST", "types/typedefs", {key: [definition]})
        return
    present = {attribute["name"] for attribute in held["attributeDefs"]}
    if lacking := [attribute for attribute in definition["attributeDefs"] if attribute["name"] not in present]:
        atlas.call("PUT", "types/typedefs", {key: [{**held, "attributeDefs": held["attributeDefs"] + lacking}]})


def _ancestry(entities, guid):
    """The entity and all that it links to, with each after those that it needs."""
    ends = (end["guid"] for ends in entities[guid].get("links", {}).values() for end in ends)
    return [*(ancestor for end in ends for ancestor in _ancestry(entities, end)), guid]


def _create(atlas, entities, guids):
    order = dict.fromkeys(each for guid in sorted(guids) for each in _ancestry(entities, guid) if each in guids)
    _import(atlas, {guid: _importable(guid, entities[guid]) for guid in order})
    # Classifications come last, so that they propagate only where they did.
    for guid in order:
        closed = {end["guid"] for end in entities[guid].get("links", {}).get("outputs", ()) if not end["propagates"]}
        for end in atlas.by_guid(guid)["relationshipAttributes"]["outputs"] if closed else ():
            if end["guid"] in closed:
                atlas.stop_propagation(end["relationshipGuid"])
    for guid in order:
        for path in entities[guid].get("terms", ()):
            atlas.add_term(guid, path)
        if classifications := entities[guid].get("classifications"):
            atlas.call("POST", f"entity/guid/{guid}/classifications", classifications, status=204)
            atlas.await_tasks(guid)


def _importable(guid, entity):
    links = {
        name: [{key: end[key] for key in ("guid", "typeName", "relationshipType")} for end in ends]
        for name, ends in entity.get("links", {}).items()
    }
    return {
        "guid": guid,
        **{name: entity[name] for name in ("typeName", "createTime", "attributes", *_ADDED) if name in entity},
        "relationshipAttributes": {name: ends[0] if name in PARENTS else ends for name, ends in links.items()},
    }


def _import(atlas, entities):
    files = {guid: {"entity": entity} for guid, entity in entities.items()}
    files |= {"atlas-export-order": list(entities), "atlas-typesdef": {}, "atlas-export-info": {}}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, value in files.items():
            archive.writestr(f"{name}.json", json.dumps(value))
    parts = {"request": (None, "{}", "application/json"), "data": ("frozen.zip", content.getvalue())}
    reply = atlas.client.session.post(f"{atlas.client.host}/api/atlas/admin/import", files=parts, timeout=300)
    assert reply.json()["operationStatus"] == "SUCCESS", reply.text
